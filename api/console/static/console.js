// Every page works without this script, apart from copying and the live views.

import { keepLive, load } from "./live.js";

/** The console's address, with a final slash. A proxy may have put it under a path. */
const ROOT = new URL("..", import.meta.url);

/** Tells the server the browser's time zone, and asks again for a page that was written in another. */
function shareZone() {
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  const cookie = `duepost-zone=${encodeURIComponent(timeZone)}`;
  const isSet = () => document.cookie.split("; ").includes(cookie);
  if (isSet()) return;
  document.cookie = `${cookie}; path=${ROOT.pathname.slice(0, -1)}; max-age=31536000; samesite=lax`;
  if (isSet() && document.querySelector("main[data-live]") && document.querySelector("main").dataset.zone !== timeZone) location.reload();
}

/** @param {HTMLButtonElement} button */
async function copy(button) {
  const label = button.textContent;
  try {
    await navigator.clipboard.writeText(button.dataset.copy);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = label), 1500);
  } catch {
    // Browsers keep the clipboard from a page served over plain HTTP.
    const text = Object.assign(document.createElement("pre"), { textContent: button.dataset.copy });
    text.toggleAttribute("data-keep");
    button.parentElement.after(text);
  }
}

/** @param {HTMLInputElement} input */
async function previewCron(input) {
  const expression = input.value;
  const preview = await load(`${ROOT}cron?cron=${encodeURIComponent(expression)}`).then(
    (page) => page.getElementById("timetable").children,
    (error) => [`There is no preview: ${error.message}.`],
  );
  if (input.value === expression) document.getElementById("timetable").replaceChildren(...preview);
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-copy]")) copy(target);
});

document.addEventListener("input", ({ target }) => {
  if (target.matches("[data-preview]")) previewCron(target);
  if (target.matches("[data-select-all]")) {
    for (const box of target.form.querySelectorAll("[name=id]")) box.checked = target.checked;
  }
});

// A filter's URL holds only what was filled in.
document.addEventListener("formdata", ({ target, formData }) => {
  if (target.method !== "get") return;
  for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
  if (!formData.has("from") && !formData.has("to")) formData.delete("zone");
}, true);

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});

document.querySelector("aside [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
document.querySelector("button[data-continue]")?.click();
const counting = document.querySelector("a[data-continue]");
if (counting) location.replace(counting.href);
shareZone();
keepLive();
