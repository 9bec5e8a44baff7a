import { setTimeout as sleep } from "node:timers/promises";

const PATIENCE_MS = 120_000;
const POLL_MS = 20;

/** Calls `check` until it gives something truthy, and returns that. */
export async function waitFor(what, check) {
  const deadline = Date.now() + PATIENCE_MS;
  do {
    const result = await check();
    if (result) return result;
    await sleep(POLL_MS);
  } while (Date.now() < deadline);
  throw new Error(`gave up waiting for ${what}`);
}
