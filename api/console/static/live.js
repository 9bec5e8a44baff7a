// Keeps a page up to date, and says how old it is when it cannot.

import { identify, patch } from "./patch.js";

const PAGE_ROWS = 50;
const REFRESH_MS = 5000;
const PATIENCE_MS = 20_000;
/** A page waits this many times as long as its last update took, so that a long search is seldom repeated. */
const REST_FACTOR = 5;
/** How long after a touch or a click the reader may still be aiming at a row. */
const AIM_MS = 2000;

const main = document.querySelector("main");
const freshness = document.getElementById("freshness");

let updatedAt = Date.now();
let pressedAt = 0;
let submittedAt = 0;
/** Why the page is not being updated, if it is not. */
let obstacle = "";

/**
 * Fetches a page of the console. A parsed document runs no script.
 * @param {string} url
 * @returns {Promise<Document>}
 * @throws {Error} whose message is a clause for the reader
 */
export async function load(url) {
  let response, html;
  try {
    response = await fetch(url, { headers: { "X-Refresh": "1" }, signal: AbortSignal.timeout(PATIENCE_MS) });
    html = await response.text();
  } catch {
    throw new Error("the server does not answer");
  }
  if (response.redirected || response.status === 403) {
    location.reload(); // to sign in, or to read why
    throw new Error("the session is refused");
  }
  if (!response.ok) throw new Error(response.status === 404 ? "what it shows no longer exists" : `the server answers with status ${response.status}`);
  return new DOMParser().parseFromString(html, "text/html");
}

/**
 * Goes on with a search that ran out of time, until the page is full or there is no more.
 * @param {Document} page
 */
async function searchOn(page) {
  const rows = page.getElementById("rows");
  for (let link; (link = page.querySelector("[data-search-on]")) && rows.children.length < PAGE_ROWS; ) {
    link.textContent = "Searching…";
    const next = await load(link.getAttribute("href"));
    rows.append(...(next.getElementById("rows")?.children ?? []));
    page.getElementById("more").replaceWith(next.getElementById("more"));
    if (!rows.children.length && !page.querySelector("#more a")) page.getElementById("more").textContent = "Nothing matches.";
  }
}

/** Finishes the search that the page came with. After a failure, the reader may try again. */
async function finishSearch() {
  for (;;) {
    try {
      return await searchOn(document);
    } catch (error) {
      const retry = Object.assign(document.createElement("button"), { type: "button", textContent: "Try again" });
      const problem = Object.assign(document.createElement("span"), { role: "alert", className: "error-text", textContent: `The search stopped: ${error.message}.` });
      const link = document.querySelector("[data-search-on]");
      link.replaceWith(problem, retry);
      await new Promise((resolve) => retry.addEventListener("click", resolve));
      problem.remove();
      retry.replaceWith(link);
    }
  }
}

/**
 * Says what showing `fresh` would take from under the reader, if anything.
 * @param {HTMLElement} fresh
 */
function reasonToHold(fresh) {
  // The second click of a double click must send the same form as the first.
  if (Date.now() - submittedAt < PATIENCE_MS) return "a form is being sent";
  if (main.querySelector(":popover-open, dialog[open]")) return "a dialog is open";
  if (!getSelection().isCollapsed) return "text is selected";

  const rowsOf = (root) => [...root.querySelectorAll("tbody :is(tr, button)")].map(identify).join("\n");
  if (rowsOf(main) === rowsOf(fresh)) return "";
  if (main.querySelector("tbody :checked")) return "rows are ticked";
  if (main.querySelector("tbody :focus-visible")) return "a row has the focus";
  // A touch screen leaves :hover wherever it was last touched.
  const isHovered = matchMedia("(hover: hover)").matches && main.querySelector("tbody:hover");
  return isHovered || Date.now() - pressedAt < AIM_MS ? "the pointer is on the list" : "";
}

async function update() {
  try {
    const askedAt = Date.now();
    const page = await load(location.href);
    await searchOn(page);
    const fresh = page.querySelector("main");
    const reason = reasonToHold(fresh);
    obstacle = reason && `Paused while ${reason}.`;
    if (reason) return;
    patch(main, fresh);
    freshness.nextElementSibling.replaceWith(page.getElementById("freshness").nextElementSibling);
    updatedAt = askedAt;
  } catch (error) {
    obstacle = `Not updating: ${error.message}.`;
  }
}

function showAge() {
  const age = Date.now() - updatedAt;
  const seconds = Math.floor(age / 1000);
  const isOld = obstacle !== "" || age > 3 * REFRESH_MS;
  const [why, when] = freshness.children;
  if (why.textContent !== obstacle) why.textContent = obstacle; // or a screen reader would repeat it
  when.textContent = isOld ? `Updated ${seconds < 120 ? `${seconds} s` : `${Math.floor(seconds / 60)} min`} ago.` : "Live.";
  freshness.className = isOld ? "notice warn" : "";
}

/** Updates a live page for as long as it is open. An element's data-refresh asks for a shorter period. */
export async function keepLive() {
  if (!main.hasAttribute("data-live") || !freshness) return;
  for (const type of ["pointerdown", "touchmove"]) {
    main.addEventListener(type, ({ target }) => target.closest("tbody") && (pressedAt = Date.now()), { passive: true });
  }
  main.addEventListener("submit", () => (submittedAt = Date.now()));
  setInterval(showAge, 1000);
  showAge();

  await finishSearch();
  for (let took = 0; ; ) {
    const period = Number(main.querySelector("[data-refresh]")?.dataset.refresh ?? REFRESH_MS);
    await new Promise((resolve) => setTimeout(resolve, Math.max(period, took * REST_FACTOR)));
    if (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    const start = performance.now();
    await update();
    took = obstacle.startsWith("Not") ? 0 : performance.now() - start;
    showAge();
  }
}
