import { client } from "./client.js";
import { waitFor } from "./wait.js";

/** Waits until a message has reached `state`, and returns its log, oldest first. */
export function logUntil(messageId, state) {
  return waitFor(`${messageId} to be ${state}`, async () => {
    const { logs } = await client.logs({ filter: { messageId } });
    return logs.some((entry) => entry.state === state) && logs.toReversed();
  });
}
