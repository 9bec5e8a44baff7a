import { cataloguePage } from "./catalogue.js";
import { el, fill } from "./dom.js";
import { editEndpointPage, newEndpointPage } from "./endpoint-form.js";
import { endpointPage } from "./endpoint.js";
import { endpointsPage } from "./endpoints.js";
import { currentPath, customer, hasNewToken, href } from "./link.js";
import { webhookPage } from "./webhook.js";
import { webhooksPage } from "./webhooks.js";
import { empty, failure } from "./widgets.js";

const TABS = { endpoints: "Endpoints", webhooks: "Webhooks", "event-types": "Event types" };

// Each page is given the id in its path, and a function that loads it again.
const PAGES = {
  endpoints: endpointsPage,
  "endpoints/new": newEndpointPage,
  "endpoints/:id": endpointPage,
  "endpoints/:id/edit": editEndpointPage,
  webhooks: webhooksPage,
  "webhooks/:id": webhookPage,
  "event-types": cataloguePage,
};

const nav = document.querySelector("nav");
const main = document.querySelector("main");
let visits = 0;

async function load([tab = "endpoints", id, ...rest]) {
  fill(nav, Object.entries(TABS).map(([path, name]) => el("a", { href: href(path), "aria-current": path === tab && "page" }, name)));
  const pageAt = (...path) => new Map(Object.entries(PAGES)).get(path.filter(Boolean).join("/"));
  const page = pageAt(tab, id, ...rest) ?? pageAt(tab, ":id", ...rest);
  const notFound = () => empty("Not found", "It may have been deleted, or be too old to be kept.");
  try {
    return page ? await page(id, show) : notFound();
  } catch (error) {
    return error.status === 404 ? notFound() : failure(error, show);
  }
}

async function show() {
  const visit = ++visits;
  main.ariaBusy = "true";
  const content = await load(currentPath());
  if (visit !== visits) return;
  replacePage(content);
  // The first page leaves the focus with whatever frames it.
  if (visit > 1) main.querySelector("h1")?.focus();
}

function replacePage(content) {
  document.querySelector("dialog")?.close();
  main.ariaBusy = null;
  fill(main, content);
}

function end(title) {
  visits++;
  fill(nav);
  replacePage(el("div.card.ended", { role: "alert" }, empty(title, "Go back to the page that brought you here, and reload it to get a new link.")));
}

addEventListener("linkexpired", () => end("This link has expired"));
addEventListener("hashchange", () => (hasNewToken() ? location.reload() : show()));

if (customer) show();
else end("This link is incomplete");
