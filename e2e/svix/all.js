// Every file in one process, so that the SDKs load once and their calls can be counted.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { uncalled } from "./support/methods.js";

const files = readdirSync(new URL(".", import.meta.url)).filter((name) => name.endsWith(".test.js"));
for (const file of files) await import(`./${file}`);

test("every method of the SDK that is served has been called", () => assert.deepEqual([...uncalled], []));
