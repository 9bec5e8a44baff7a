// Finds every method of the current SDK, and counts the calls that succeed.
import { svix } from "./client.js";

const LEFT_OUT =
  /^(autoconfigSubscription|connector|destination|environment|ingest|integration|statistics|streaming)\.|[sS]tream|\.(poller|transformation|importOpenapi)/;

/** The methods that duepost does not serve: `{ path, call(client, ...args) }`. */
export const leftOut = [];

/** The paths of the other methods, until a call to one succeeds. */
export const uncalled = new Set();

function visit(owner, names) {
  const prototype = Object.getPrototypeOf(owner);
  for (const [name, { get, value }] of Object.entries(Object.getOwnPropertyDescriptors(prototype))) {
    const path = [...names, name].join(".");
    if (get) {
      visit(owner[name], [...names, name]);
    } else if (name !== "constructor" && LEFT_OUT.test(path)) {
      leftOut.push({ path, call: (client, ...args) => names.reduce((part, next) => part[next], client)[name](...args) });
    } else if (name !== "constructor") {
      uncalled.add(path);
      prototype[name] = async function (...args) {
        const result = await value.apply(this, args);
        uncalled.delete(path);
        return result;
      };
    }
  }
}

visit(svix, []);
