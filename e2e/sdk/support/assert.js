import assert from "node:assert/strict";

/** Asserts that `actual` has these fields, whatever else it has. */
export function assertFields(actual, expected) {
  const fields = Object.keys(expected).map((name) => [name, actual[name]]);
  assert.deepEqual(Object.fromEntries(fields), expected);
}

/** Asserts that `low <= value <= high`. */
export function assertBetween(value, low, high) {
  assert.ok(low <= value && value <= high, `${value} is not between ${low} and ${high}`);
}

/** Asserts that one Unix time in milliseconds is not before another. */
export function assertNotBefore(time, due) {
  assert.ok(time >= due, `${due - time} ms early`);
}

/** Returns one field of each item. */
export function pluck(items, field) {
  return items.map((item) => item[field]);
}
