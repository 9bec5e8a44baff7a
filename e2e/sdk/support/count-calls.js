// Loaded before each test file. It finds the methods of the SDK's client
// classes, counts the calls that succeed, and leaves the counts for sdk_test.go.
import { AsyncLocalStorage } from "node:async_hooks";
import { writeFileSync } from "node:fs";
import process from "node:process";
import { Client, Receiver } from "@upstash/qstash";
import { client } from "./client.js";

// Only the SDK's type declarations say what is private.
const NOT_PUBLIC = new Set(["constructor", "verifyWithKey", "verifyBodyAndUrl"]);

const calls = {};
const insideSDK = new AsyncLocalStorage();

// Most classes are not exported, but the client's getters give an instance of each.
const parts = Object.values(Object.getOwnPropertyDescriptors(Client.prototype))
  .filter(({ get }) => get)
  .map(({ get }) => get.call(client));

for (const type of new Set([Client, Receiver, ...[client.queue(), ...parts].map((part) => part.constructor)])) {
  const typeName = type.name.replace(/^_/, "");
  for (const owner of [type, type.prototype]) {
    for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(owner))) {
      if (typeof value === "function" && !NOT_PUBLIC.has(name)) owner[name] = counted(`${typeName}.${name}`, value);
    }
  }
}

process.on("exit", () => writeFileSync(process.env.SDK_CALLS_FILE, JSON.stringify(calls)));

/** Wraps a method. A call that one method makes to another does not count. */
function counted(name, method) {
  calls[name] = 0;
  return function (...args) {
    if (insideSDK.getStore()) return method.apply(this, args);
    const count = (result) => {
      calls[name]++;
      return result;
    };
    const result = insideSDK.run(true, () => method.apply(this, args));
    return result instanceof Promise ? result.then(count) : count(result);
  };
}
