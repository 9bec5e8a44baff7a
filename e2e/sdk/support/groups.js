import { randomUUID } from "node:crypto";
import { client } from "./client.js";
import { startEndpoint } from "./endpoint.js";

/** Creates a URL group of two endpoints, named "north" and "south". Only north is given `answers`. */
export async function startGroup(t, answers) {
  const name = randomUUID();
  const north = await startEndpoint(t, answers);
  const south = await startEndpoint(t);
  const endpoints = [
    { name: "north", url: north.url },
    { name: "south", url: south.url },
  ];
  await client.urlGroups.addEndpoints({ name, endpoints });
  return { name, endpoints, north, south };
}
