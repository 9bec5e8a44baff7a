import { get } from "./api.js";
import { el, fill } from "./dom.js";
import { button, failure } from "./widgets.js";

const PAGE_SIZE = 20;
const FIRST_POLL_MS = 500;
const LAST_POLL_MS = 15_000;

/**
 * A list in pages that keeps itself up to date: often just after something has been
 * done, and seldom later. A row that has not changed is left alone, open and focused.
 */
export function liveList({ path, query = () => ({}), row, empty }) {
  const rows = el("ul.rows");
  const note = el("div", el("p.loading", "Loading…"));
  const newer = button("Newer", () => turnTo(iterators.slice(0, -1)));
  const older = button("Older", () => turnTo([...iterators, page.iterator]));
  const pager = el("div.actions.pager", { hidden: true }, newer, older);
  const element = el("div", note, rows, pager);

  let iterators = []; // of each page that was passed on the way to this one
  let page, timer;
  let shown = new Map();
  let requests = 0;

  function turnTo(newIterators) {
    iterators = newIterators;
    return refresh();
  }

  async function refresh(wait = FIRST_POLL_MS) {
    clearTimeout(timer);
    const request = ++requests;
    const loaded = await get(path, { ...query(), limit: PAGE_SIZE, iterator: iterators.at(-1) }).catch((error) => error);
    if (request !== requests) return;
    if (loaded instanceof Error) {
      fill(note, failure(loaded, () => refresh()));
      return;
    }
    page = loaded;
    draw();
    poll(wait);
  }

  function poll(wait) {
    timer = setTimeout(() => {
      if (!element.isConnected) return;
      if (document.hidden) poll(wait);
      else refresh(Math.min(wait * 1.5, LAST_POLL_MS));
    }, wait);
  }

  function draw() {
    const wanted = new Map(
      page.data.map((item) => {
        const key = JSON.stringify(item);
        return [key, shown.get(key) ?? el("li", row(item))];
      }),
    );
    for (const [key, item] of shown) if (!wanted.has(key)) item.remove();
    [...wanted.values()].forEach((item, i) => rows.children[i] === item || rows.insertBefore(item, rows.children[i] ?? null));
    shown = wanted;

    if (shown.size > 0) fill(note);
    else if (note.firstChild?.textContent !== empty().textContent) fill(note, empty());
    newer.hidden = iterators.length === 0;
    older.hidden = page.done;
    pager.hidden = newer.hidden && older.hidden;
  }

  refresh();
  return { element, refresh: () => refresh(), restart: () => turnTo([]) };
}
