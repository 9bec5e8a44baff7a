import { client } from "./client.js";
import { waitFor } from "./wait.js";

/** Lists every dead letter, `count` to a page. */
export async function listDeadLetters(count) {
  const letters = [];
  let cursor;
  do {
    const page = await client.dlq.listMessages({ count, cursor });
    letters.push(...page.messages);
    cursor = page.cursor;
  } while (cursor);
  return letters;
}

/** Returns a message's dead letter, if it has one. */
export async function findDeadLetter(messageId) {
  return (await listDeadLetters()).find((letter) => letter.messageId === messageId);
}

/** Publishes a message, by default without retries, and waits for its dead letter. */
export async function publishUntilDead(request) {
  const { messageId } = await client.publish({ retries: 0, ...request });
  return waitFor(`the dead letter of ${messageId}`, () => findDeadLetter(messageId));
}
