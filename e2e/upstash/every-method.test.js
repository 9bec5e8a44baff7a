import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, it } from "node:test";
import { onRedis, unique } from "./support/redis.js";

// The manual's table, which TestManualListsTheAllowedCommands holds to the allow-list.
const manual = readFileSync("docs/key-value.md", "utf8");
const table = manual.split("\n## Commands\n")[1].split("\n#")[0].match(/^\|.*/gm).join();
const documented = new Set(table.match(/(?<=`)[A-Z_]+(?=`)/g));

const fixedRemaining = "823cb2a5a902d69681244f5e28e5ebb8f2a89edd";
const inAnHour = Date.now() + 3600_000;
const sicily = [{ type: "FROMMEMBER", member: "a" }, { type: "BYRADIUS", radius: 500, radiusType: "KM" }, "ASC"];
const anything = Symbol("any reply");

/** Makes keys of each type, and names one that is `free`. */
async function newKeys(redis) {
  const stem = unique();
  const k = Object.fromEntries(["text", "number", "hash", "list", "set", "zset", "geo", "log", "free"].map((name) => [name, `${stem}:${name}`]));
  await redis
    .multi()
    .mset({ [k.text]: "ab", [k.number]: 5 })
    .hset(k.hash, { a: 1 })
    .rpush(k.list, "a", "b")
    .sadd(k.set, "a")
    .zadd(k.zset, { score: 1, member: "a" }, { score: 2, member: "b" })
    .geoadd(k.geo, { longitude: 13.361389, latitude: 38.115556, member: "a" })
    .pfadd(k.log, "a")
    .exec();
  return k;
}

/** Each method that duepost serves: its arguments, and the reply. */
const served = (k) => ({
  append: [[k.text, "c"], 3],
  bitcount: [[k.text, 0, -1], 6],
  bitfield: [[k.text], [97]],
  bitop: [["and", k.free, k.text], 2],
  bitpos: [[k.text, 1], 1],
  copy: [[k.text, k.free], "COPIED"],
  dbsize: [[], anything],
  decr: [[k.number], 4],
  decrby: [[k.number, 2], 3],
  del: [[k.text, k.free], 1],
  echo: [["hello"], "hello"],
  evalsha: [[fixedRemaining, [k.number], [7]], [2, 7]],
  exec: [[["GET", k.text]], "ab"],
  exists: [[k.text, k.free], 1],
  expire: [[k.text, 60], 1],
  expireat: [[k.text, Math.floor(inAnHour / 1000)], 1],
  geoadd: [[k.geo, { longitude: 15, latitude: 37, member: "b" }], 1],
  geodist: [[k.geo, "a", "a"], "0.0000"],
  geohash: [[k.geo, "a"], ["sqc8b49rny0"]],
  geopos: [[k.geo, "a"], anything],
  geosearch: [[k.geo, ...sicily], [{ member: "a" }]],
  geosearchstore: [[k.free, k.geo, ...sicily], 1],
  get: [[k.text], "ab"],
  getbit: [[k.text, 1], 1],
  getdel: [[k.text], "ab"],
  getex: [[k.text, { ex: 60 }], "ab"],
  getrange: [[k.text, 1, 1], "b"],
  getset: [[k.text, "c"], "ab"],
  hdel: [[k.hash, "a"], 1],
  hexists: [[k.hash, "a"], 1],
  hget: [[k.hash, "a"], 1],
  hgetall: [[k.hash], { a: 1 }],
  hincrby: [[k.hash, "a", 2], 3],
  hincrbyfloat: [[k.hash, "a", 0.5], 1.5],
  hkeys: [[k.hash], ["a"]],
  hlen: [[k.hash], 1],
  hmget: [[k.hash, "a", "b"], { a: 1, b: null }],
  hmset: [[k.hash, { b: 2 }], "OK"],
  hrandfield: [[k.hash, 1, true], { a: 1 }],
  hscan: [[k.hash, 0], ["0", ["a", 1]]],
  hset: [[k.hash, { b: 2 }], 1],
  hsetnx: [[k.hash, "a", 2], 0],
  hstrlen: [[k.hash, "a"], 1],
  hvals: [[k.hash], [1]],
  incr: [[k.number], 6],
  incrby: [[k.number, 2], 7],
  incrbyfloat: [[k.number, 0.5], 5.5],
  keys: [[`${k.text}*`], [k.text]],
  lindex: [[k.list, 1], "b"],
  linsert: [[k.list, "before", "b", "c"], 3],
  llen: [[k.list], 2],
  lmove: [[k.list, k.free, "left", "right"], "a"],
  lmpop: [[1, [k.list], "LEFT"], [k.list, ["a"]]],
  lpop: [[k.list], "a"],
  lpos: [[k.list, "b"], 1],
  lpush: [[k.list, "c"], 3],
  lpushx: [[k.free, "c"], 0],
  lrange: [[k.list, 0, -1], ["a", "b"]],
  lrem: [[k.list, 0, "a"], 1],
  lset: [[k.list, 0, "c"], "OK"],
  ltrim: [[k.list, 0, 0], "OK"],
  mget: [[k.text, k.free], ["ab", null]],
  mset: [[{ [k.text]: "c", [k.free]: "d" }], "OK"],
  msetnx: [[{ [k.text]: "c", [k.free]: "d" }], 0],
  persist: [[k.text], 0],
  pexpire: [[k.text, 60_000], 1],
  pexpireat: [[k.text, inAnHour], 1],
  pfadd: [[k.log, "b"], 1],
  pfcount: [[k.log], 1],
  pfmerge: [[k.free, k.log], "OK"],
  ping: [[["hello"]], "hello"],
  psetex: [[k.free, 60_000, "a"], "OK"],
  pttl: [[k.text], -1],
  rename: [[k.text, k.free], "OK"],
  renamenx: [[k.text, k.list], 0],
  rpop: [[k.list], "b"],
  rpush: [[k.list, "c"], 3],
  rpushx: [[k.list, "c"], 3],
  sadd: [[k.set, "a", "b"], 1],
  scan: [[0, { type: "list" }], anything],
  scard: [[k.set], 1],
  sdiff: [[k.set, k.free], ["a"]],
  sdiffstore: [[k.free, k.set], 1],
  set: [[k.free, "a"], "OK"],
  setbit: [[k.text, 1, 0], 1],
  setex: [[k.free, 60, "a"], "OK"],
  setnx: [[k.text, "c"], 0],
  setrange: [[k.text, 2, "c"], 3],
  sinter: [[k.set, k.set], ["a"]],
  sintercard: [[[k.set, k.set]], 1],
  sinterstore: [[k.free, k.set], 1],
  sismember: [[k.set, "a"], 1],
  smembers: [[k.set], ["a"]],
  smismember: [[k.set, ["a", "b"]], [1, 0]],
  smove: [[k.set, k.free, "a"], 1],
  spop: [[k.set], "a"],
  srandmember: [[k.set, -2], ["a", "a"]],
  srem: [[k.set, "a"], 1],
  sscan: [[k.set, 0], ["0", ["a"]]],
  strlen: [[k.text], 2],
  sunion: [[k.set, k.free], ["a"]],
  sunionstore: [[k.free, k.set], 1],
  time: [[], anything],
  touch: [[k.text, k.free], 1],
  ttl: [[k.text], -1],
  type: [[k.zset], "zset"],
  unlink: [[k.text, k.free], 1],
  zadd: [[k.zset, { score: 3, member: "c" }], 1],
  zcard: [[k.zset], 2],
  zcount: [[k.zset, 2, "+inf"], 1],
  zdiffstore: [[k.free, 1, k.zset], 2],
  zincrby: [[k.zset, 2, "a"], 3],
  zinterstore: [[k.free, 2, [k.zset, k.set]], 1],
  zlexcount: [[k.zset, "-", "+"], 2],
  zmscore: [[k.zset, ["b", "c"]], [2, null]],
  zpopmax: [[k.zset], ["b", 2]],
  zpopmin: [[k.zset], ["a", 1]],
  zrange: [[k.zset, 0, -1], ["a", "b"]],
  zrank: [[k.zset, "b"], 1],
  zrem: [[k.zset, "a"], 1],
  zremrangebylex: [[k.zset, "-", "+"], 2],
  zremrangebyrank: [[k.zset, 0, 0], 1],
  zremrangebyscore: [[k.zset, 2, 9], 1],
  zrevrank: [[k.zset, "b"], 0],
  zscan: [[k.zset, 0], ["0", ["a", 1, "b", 2]]],
  zscore: [[k.zset, "b"], 2],
  zunion: [[2, [k.zset, k.free]], ["a", "b"]],
  zunionstore: [[k.free, 1, k.zset], 2],
});

/** These commands are served, but only for the scripts that duepost knows. */
const unknownScripts = { eval: ["return 1", [], []], scriptLoad: ["return 1"] };
const unknownHash = /e0e1f9fabfc9d4800c877a703b823ac0578ff8db/;

/** Arguments for the refused methods that the client checks before it sends them. Others get `loose`. */
const loose = ["key", ["a"], ["b"], ["c"], ["d"]];
const refusedWith = {
  argrep: ["key", 0, 1, { predicates: [{ exact: "a" }] }],
  arop: ["key", 0, 1, "sum"],
  xackdel: ["key", "g", "KEEPREF", "0-1"],
  xdelex: ["key", "KEEPREF", "0-1"],
  xgroup: ["key", { type: "DESTROY", group: "g" }],
  xinfo: ["key", { type: "GROUPS" }],
  xread: ["key", "0"],
  xreadgroup: ["g", "c", "key", "0"],
  "json.mset": [{ key: "key", path: "$", value: 1 }],
  "search.createIndex": [{ name: "i", dataType: "hash", prefix: "p", schema: { a: "TEXT" } }],
  "vector.createIndex": [{ name: "i", dimension: 2, metric: "cosine" }],
};

/** Methods that send no command of their own. */
const local = ["constructor", "use", "addTelemetry", "pipeline", "autoPipeline", "multi", "createScript", "search.index", "vector.index"];

function methodsOf(redis) {
  const namesIn = (object, stem) =>
    Object.keys(object).flatMap((name) => (typeof object[name] === "function" ? `${stem}.${name}` : namesIn(object[name], `${stem}.${name}`)));
  const inherited = Object.getOwnPropertyNames(Object.getPrototypeOf(Object.getPrototypeOf(redis)));
  return [
    ...Object.keys(redis).filter((name) => typeof redis[name] === "function"),
    ...inherited.flatMap((name) => (typeof redis[name] === "function" ? name : typeof redis[name] === "object" ? namesIn(redis[name], name) : [])),
  ].filter((name) => !local.includes(name));
}

/** Calls a method, and returns the name of the command that it sent with its reply or error. */
async function call(method, args) {
  const redis = onRedis({ enableAutoPipelining: false });
  const outcome = {};
  redis.use((request, next) => {
    outcome.command = (request.path?.[0] ?? request.body[0]).toUpperCase();
    return next(request);
  });
  const path = method.split(".");
  const owner = path.slice(0, -1).reduce((object, name) => object[name], redis);
  try {
    const started = owner[path.at(-1)](...args);
    if (method === "bitfield") {
      outcome.reply = await started.get("u8", 0).exec();
    } else if (method.endsWith("subscribe")) {
      await new Promise((_, reject) => started.on("error", reject));
    } else {
      outcome.reply = await started;
    }
  } catch (error) {
    // The client quotes the request, which would name the command whatever duepost said.
    outcome.error = error.message.split(", command was:")[0];
  }
  assert.ok(outcome.command, `the client sent nothing: ${outcome.error}`);
  return outcome;
}

const redis = onRedis({ enableAutoPipelining: false });
const methods = methodsOf(redis);
const servedMethods = Object.keys(served({}));

describe("each method of the client", () => {
  it("is found", () => {
    assert.deepEqual(servedMethods.filter((method) => !methods.includes(method)), []);
    assert.ok(methods.includes("json.get"));
  });

  for (const method of methods) {
    if (servedMethods.includes(method)) {
      it(`${method} is served`, async () => {
        const [args, expected] = served(await newKeys(redis))[method];
        const { command, reply, error } = await call(method, args);
        assert.equal(error, undefined);
        assert.ok(documented.has(command), `the manual does not list ${command}`);
        assert.deepEqual(reply, expected === anything ? (reply ?? "a reply") : expected);
      });
    } else if (method in unknownScripts) {
      it(`${method} names a script that it does not know`, async () => {
        assert.match((await call(method, unknownScripts[method])).error, unknownHash);
      });
    } else {
      it(`${method} is refused by name`, async () => {
        const { command, error } = await call(method, refusedWith[method] ?? loose);
        assert.ok(error?.includes(command) && error.includes("allow-list"), `${command}: ${error}`);
        assert.ok(command === "SCRIPT" || !documented.has(command), `the manual lists ${command}`);
      });
    }
  }
});

it("gives the client a sync token, and takes it back", async () => {
  const [client, key] = [onRedis({ enableAutoPipelining: false }), unique()];
  await client.set(key, "value");
  assert.ok(client.readYourWritesSyncToken);
  assert.equal(await client.get(key), "value");
});
