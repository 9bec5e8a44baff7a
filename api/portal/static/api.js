import { customer, token } from "./link.js";

// Relative to this file, so that it is right behind a proxy that adds a path.
const ROOT = new URL("../../api/v1/", import.meta.url);
const MAX_PAGE_SIZE = 250;

/** A refusal or a failure. `field` is the input at fault, if the server named one. */
export class ApiError extends Error {
  constructor(status, detail) {
    const problem = Array.isArray(detail) ? detail[0] : { msg: detail };
    super(problem.msg);
    this.status = status;
    this.field = problem.loc?.[1];
  }
}

/** The path of something that belongs to the link's customer. */
export const own = (...path) => ["app", customer, ...path].map(encodeURIComponent).join("/");

async function request(method, path, { query = {}, body, reviver } = {}) {
  const url = new URL(path, ROOT);
  url.search = new URLSearchParams(Object.entries(query).filter(([, value]) => (value ?? "") !== ""));
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };

  let response, text;
  try {
    response = await fetch(url, { method, headers, body: JSON.stringify(body), credentials: "omit", cache: "no-store" });
    text = await response.text();
  } catch {
    throw new ApiError(0, "The server could not be reached. Check your connection and try again.");
  }
  if (response.status === 401) dispatchEvent(new Event("linkexpired"));
  if (response.ok) return text && JSON.parse(text, reviver);

  // What is wrong inside the server is its operator's business, and a proxy's errors are not JSON.
  const isExplained = response.status < 500 && response.headers.get("Content-Type")?.includes("json");
  throw new ApiError(response.status, (isExplained && JSON.parse(text).detail) || "The server could not do this just now. Try again in a moment.");
}

export const get = (path, query) => request("GET", path, { query });
export const post = (path, body) => request("POST", path, { body });
export const patch = (path, body) => request("PATCH", path, { body });
export const remove = (path) => request("DELETE", path);

/** Like get, but numbers keep their digits when shown, which a 64-bit id would not. */
export function getExact(path, query) {
  const reviver = (_, value, context) => (typeof value === "number" && context ? JSON.rawJSON(context.source) : value);
  return request("GET", path, { query, reviver });
}

/** Reads every page of a list. */
export async function getAll(path, query) {
  const items = [];
  let page;
  do {
    page = await get(path, { ...query, limit: MAX_PAGE_SIZE, iterator: page?.iterator });
    items.push(...page.data);
  } while (!page.done);
  return items;
}
