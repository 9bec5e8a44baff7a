// Every page works without this script, apart from copying and the live views.

const PAGE_ROWS = 50;
/** The console's address, with a final slash. A proxy may have put it under a path. */
const ROOT = new URL("..", import.meta.url);

/**
 * Fetches a page of the console. A parsed document runs no script.
 * @param {string} url
 * @returns {Promise<Document>}
 */
async function load(url) {
  const response = await fetch(url, { headers: { "X-Refresh": "1" } });
  if (response.redirected) location.reload(); // the session has ended
  if (!response.ok) throw new Error(`${response.status} from ${url}`);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/**
 * Whether replacing an element would take something from under the reader.
 * @param {HTMLElement} element
 */
function isInUse(element) {
  return !getSelection().isCollapsed || element.querySelector(":popover-open, details[open], :focus-visible, :active") !== null;
}

/** Keeps the page's live part fresh for as long as the server says that it may change. */
async function refresh() {
  for (let live; (live = document.querySelector("#live[data-refresh]")); ) {
    await new Promise((resolve) => setTimeout(resolve, Number(live.dataset.refresh)));
    if (document.hidden) continue;
    try {
      const fresh = (await load(location.href)).getElementById("live");
      if (fresh && !isInUse(live)) live.replaceWith(fresh);
    } catch {
      live.classList.add("stale");
    }
  }
}

/** Goes on with a search that ran out of time, until the page is full or there is no more. */
async function searchOn() {
  const rows = document.getElementById("rows");
  for (let link; (link = document.querySelector("[data-search-on]")) && rows.children.length < PAGE_ROWS; ) {
    link.textContent = "Searching…";
    const next = await load(link.href);
    rows.append(...(next.getElementById("rows")?.children ?? []));
    document.getElementById("more").replaceWith(next.getElementById("more"));
    if (!rows.children.length && !document.querySelector("#more a")) document.getElementById("more").textContent = "Nothing matches.";
  }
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
    button.parentElement.after(Object.assign(document.createElement("pre"), { textContent: button.dataset.copy }));
  }
}

/** @param {HTMLInputElement} input */
async function previewCron(input) {
  const expression = input.value;
  const page = await load(`${ROOT}cron?cron=${encodeURIComponent(expression)}`);
  if (input.value === expression) document.getElementById("timetable").replaceChildren(...page.getElementById("timetable").children);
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
refresh();
searchOn();
