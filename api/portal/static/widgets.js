import { el, fill } from "./dom.js";
import { href } from "./link.js";

const TOAST_MS = 6000;
const timeFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

const STATUSES = {
  success: ["good", "Delivered"],
  pending: ["neutral", "Waiting"],
  sending: ["warning", "Retrying"],
  fail: ["bad", "Failed"],
  canceled: ["neutral", "Cancelled"],
};

export const badge = (tone, text) => el(`span.badge.${tone}`, text);
export const statusBadge = ({ statusText }) => badge(...STATUSES[statusText]);
export const endpointBadge = ({ disabled }) => (disabled ? badge("bad", "Disabled") : badge("good", "Enabled"));
/** Hides a URL's password, or a name that stands for one, as the server does in an attempt's. */
export const maskedUrl = (url) => url.replace(/(?<=^\w+:\/\/)(?:([^/?#:]*:)[^/?#]+|[^/?#]+)@/, "$1REDACTED@");
export const time = (text) => el("time", { datetime: text }, timeFormat.format(new Date(text)));
export const chips = (names) => el("span.chips", names.map((name) => el("code.chip", name)));
export const json = (value) => block(JSON.stringify(value, null, 2));
export const facts = (pairs) => el("dl.facts", pairs.filter(Boolean).flatMap(([name, value]) => [el("dt", name), el("dd", value)]));
export const empty = (title, text, action) => el("div.empty", el("p.empty-title", title), el("p.muted", text), action);

/** It takes the focus, so that a keyboard can scroll it. */
export const block = (text) => el("pre", { tabindex: 0 }, text);

/** A page's heading. `back` is the name and path of the page above it. */
export function pageHead({ back, title, about, actions = [] }) {
  return el(
    "header.page-head",
    back && el("a.back", { href: href(...back.path) }, back.name),
    el("div.spread", el("div", el("h1", { tabindex: -1 }, title), about && el("p.muted", about)), el("div.actions", actions)),
  );
}

export function card(title, actions, ...content) {
  return el("section.card", { "aria-label": title }, el("header.spread", el("h2", title), el("div.actions", actions)), ...content);
}

export function failure(error, retry) {
  return el("div.empty", { role: "alert" }, el("p.empty-title", "This could not be loaded"), el("p.muted", error.message), button("Try again", retry));
}

/** A part of a page that loads by itself, so that its failure leaves the rest in use. */
export function lazy(load) {
  const element = el("div", el("p.loading", "Loading…"));
  const reload = () => load(reload).then((content) => fill(element, content), (error) => fill(element, failure(error, reload)));
  reload();
  return element;
}

/** Runs one `action` at a time from `control`, which keeps the focus as a disabled one would not. */
export async function whileBusy(control, action) {
  if (control.ariaDisabled) return;
  control.ariaDisabled = "true";
  try {
    await action();
  } finally {
    control.ariaDisabled = null;
  }
}

/** A button whose action reports its own failure. */
export function button(label, action, kind = "plain") {
  const onclick = () => whileBusy(element, action).catch((error) => toast(error.message, "bad"));
  const element = el(`button.button.${kind}`, { type: "button", onclick }, label);
  return element;
}

export function toast(text, tone = "good") {
  const note = el(`p.toast.${tone}`, text);
  fill(document.getElementById("toasts"), note);
  setTimeout(() => note.remove(), TOAST_MS);
}
