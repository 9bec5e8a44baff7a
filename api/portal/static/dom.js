/**
 * Makes an element from a tag with classes, such as "p.muted". A child that is a string
 * becomes text and never markup; one that is false, null or undefined is left out.
 */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (typeof value === "function") element.addEventListener(name.replace(/^on/, ""), value);
      else if (isPresent(value)) element.setAttribute(name, value === true ? "" : value);
    }
  }
  return fill(element, ...children);
}

/** Replaces an element's children, which are given as they are to el. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter(isPresent));
  return element;
}

const isPresent = (value) => value !== false && value !== null && value !== undefined;
