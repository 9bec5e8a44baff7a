import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, it } from "node:test";
import { assertNotBefore, pluck } from "../sdk/support/assert.js";
import { client, endsAs, resultOf, waitersOf } from "./support/runs.js";
import { startRun, startServer, startWorkflow } from "./support/servers.js";

describe("steps", { concurrency: true }, () => {
  it("run once each, in order, and keep their results", async (t) => {
    const values = [0, "é ✓ 😀", null, { list: [1] }, false, undefined];
    const ran = [];
    let results;
    const id = await startRun(t, async (context) => {
      results = [];
      for (const [i, value] of values.entries()) {
        results.push(await context.run(`step ${i}`, () => ran.push(value) && value));
      }
    });

    await endsAs(id, "RUN_SUCCESS");
    assert.deepEqual(ran, values);
    assert.deepEqual(results, values);
  });

  it("of every kind run side by side, in one group after another", async (t) => {
    const { url } = await startServer(t, () => new Response("called"));
    const eventId = randomUUID();
    const ran = [];
    const id = await startRun(t, async (context) => {
      const run = (name) => context.run(name, () => ran.push(name) && name);
      const [a, , call, event, b] = await Promise.all([
        run("a"),
        context.sleep("sleep", 1),
        context.call("call", { url }),
        context.waitForEvent("wait", eventId),
        run("b"),
      ]);
      return [a, call.body, event.eventData, b, ...(await Promise.all([run("c"), run("d")]))];
    });
    await waitersOf(eventId);
    await client.notify({ eventId, eventData: "notified" });

    assert.deepEqual(await resultOf(id), ["a", "called", "notified", "b", "c", "d"]);
    assert.deepEqual(ran.toSorted(), ["a", "b", "c", "d"]);
  });

  const sleeps = {
    sleep: (context) => context.sleep("nap", "1s"),
    sleepUntil: (context, due) => context.sleepUntil("nap", new Date(due + 1000)), // the SDK rounds to seconds
  };
  for (const [name, sleep] of Object.entries(sleeps)) {
    it(`are held back by ${name}`, async (t) => {
      const id = await startRun(t, async (context) => {
        const due = await context.run("before", () => Date.now() + 1000);
        await sleep(context, due);
        return [await context.run("after", Date.now), due];
      });

      assertNotBefore(...(await resultOf(id)));
    });
  }

  it("fetch a history of over 64 KiB, each as far as its own entry", async (t) => {
    const ran = [];
    const workflow = await startWorkflow(t, async (context) => {
      const big = await context.run("big", () => "x".repeat(300_000));
      return Promise.all(["a", "b", "c"].map((name) => context.run(name, () => ran.push(name) && big.length)));
    });

    assert.deepEqual(await resultOf(await workflow.trigger()), Array(3).fill(300_000));
    assert.deepEqual(ran.toSorted(), ["a", "b", "c"]);
    assert.deepEqual(new Set(pluck(workflow.requests.slice(1), "body")), new Set([""]));
  });
});
