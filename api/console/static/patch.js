// Changes a page in place, so that what is expanded, typed, ticked, scrolled or focused stays so.

/** What tells an element from its siblings, for the kinds that hold such state or act on something. */
const NAMES = {
  TR: (row) => row.querySelector("a")?.getAttribute("href") ?? row.cells[0]?.textContent,
  SECTION: (section) => section.querySelector("h2")?.firstChild?.textContent,
  DETAILS: (details) => details.querySelector("summary strong")?.textContent,
  FORM: (form) => form.getAttribute("action"),
  INPUT: (input) => input.name,
  BUTTON: (button) => button.dataset.copy ?? button.textContent,
};

/**
 * Returns a text that is the same for a node and for its next version.
 * @param {Node} node
 */
export function identify(node) {
  return [node.nodeName, node.classList?.[0], isKept(node), NAMES[node.nodeName]?.(node)].join(" ");
}

/** Whether a node stays although the server does not send it again. */
const isKept = (node) => node instanceof Element && node.hasAttribute("data-keep");

/**
 * Makes `node` look like `fresh`, from which it takes the parts that are new.
 * @param {Node} node
 * @param {Node} fresh
 */
export function patch(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (!(node instanceof Element)) {
    node.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of node.getAttributeNames()) if (name !== "open" && !fresh.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (name !== "open" && node.getAttribute(name) !== value) node.setAttribute(name, value);

  const rest = [...node.childNodes];
  const drop = (count) => rest.splice(0, count).forEach((child) => isKept(child) || child.remove());
  for (const next of [...fresh.childNodes]) {
    const identity = identify(next);
    // Text is never sought further on, where any white space would match.
    const place = (next instanceof Element ? rest : rest.slice(0, 1)).findIndex((child) => identify(child) === identity);
    if (place < 0) {
      node.insertBefore(next, rest.find((child) => !isKept(child)) ?? null);
    } else {
      drop(place);
      patch(rest.shift(), next);
    }
  }
  drop(rest.length);
}
