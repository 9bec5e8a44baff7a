// Imported before the providers' libraries, which must only sign: a connection
// to anything but duepost fails before it is made, and so does the test run.
import assert from "node:assert/strict";
import { Socket } from "node:net";
import process from "node:process";

const server = new URL(process.env.QSTASH_URL).host;
const refused = [];
const { connect } = Socket.prototype;

Socket.prototype.connect = function (...args) {
  const [{ host, port }] = args.flat();
  if (`${host}:${port}` === server) return connect.apply(this, args);
  refused.push(`${host}:${port}`);
  throw new Error(`a connection to ${host}:${port}`);
};

process.on("exit", () => assert.deepEqual(refused, []));
