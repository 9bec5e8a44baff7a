import { el, fill } from "./dom.js";
import { button, whileBusy } from "./widgets.js";

let fields = 0;

export function field(label, control, hint) {
  control.id = `field-${++fields}`;
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  return el("div.field", el("label", { for: control.id }, label), control, hint && el("p.hint", { id: `${control.id}-hint` }, hint));
}

export const input = (name, attributes) => el("input", { name, autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });

/** `options` are pairs of a value and its label. */
export const select = (name, options, attributes) => el("select", { name, ...attributes }, options.map(([value, label]) => el("option", { value }, label)));

/** A form that gives its FormData to `submit`, and shows a refusal without losing what was typed. */
export function form({ content, label, kind = "primary", submit, cancel }) {
  const problem = el("div", { role: "alert" });
  const send = el(`button.button.${kind}`, label);
  const element = el("form", { onsubmit }, content, problem, el("div.actions.form-actions", button("Cancel", cancel), send));

  async function onsubmit(event) {
    event.preventDefault();
    fill(problem);
    for (const control of element.elements) control.ariaInvalid = null;
    await whileBusy(send, () => submit(new FormData(element))).catch(refuse);
  }

  function refuse(error) {
    const control = [...element.elements].find(({ name }) => name === error.field);
    const name = control?.type !== "checkbox" && control?.labels[0].textContent;
    fill(problem, el("p.notice.bad", name ? `${name}: ${error.message}` : error.message));
    if (!control) return;
    control.ariaInvalid = "true";
    control.closest("details")?.setAttribute("open", "");
    control.focus();
  }

  return element;
}

/** Asks before acting. It stands in for confirm(), which a browser blocks in another site's frame. */
export function ask({ title, text, content = [], submit, ...rest }) {
  const dialog = el("dialog", { "aria-label": title, onclose: () => dialog.remove() }, el("h2", title), el("p.muted", text));
  const cancel = () => dialog.close();
  dialog.append(form({ ...rest, content, cancel, submit: (values) => submit(values).then(cancel) }));
  document.body.append(dialog);
  dialog.showModal();
}
