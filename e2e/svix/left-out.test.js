import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertRefused, clientOf, svix } from "./support/client.js";
import { leftOut } from "./support/methods.js";

describe("the server", () => {
  test("is healthy for anyone, and refuses a wrong token", async () => {
    await clientOf("wrong").health.get();
    await assertRefused(clientOf("wrong").application.list(), 401, /token/);
  });

  test("refuses by name each method that it does not serve", async () => {
    assert.ok(leftOut.length > 50);
    // Whether a method wants an id or a body at some place, this will do.
    const anything = Object.assign(["x"], { toString: () => "x" });
    const fields = new Proxy(anything, { get: (target, name) => (name === "events" ? [] : target[name]) });
    for (const { path, call } of leftOut) {
      await assertRefused(call(svix, fields, fields, fields, fields), 404, /^duepost does not have /).catch((error) => assert.fail(`${path}: ${error.message}`));
    }
  });
});
