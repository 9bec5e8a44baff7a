import assert from "node:assert/strict";
import process from "node:process";
import { describe, it } from "node:test";
import { Index } from "@upstash/vector";
import { unique } from "./support/redis.js";

const { UPSTASH_VECTOR_REST_URL: printed, UPSTASH_VECTOR_REST_TOKEN: token } = process.env;
const { origin } = new URL(printed);

const films = [
  { id: "alien", vector: [1, 0], metadata: { genre: "horror", year: 1979, cast: ["Weaver", "Hurt"], studio: { city: "London" } }, data: "In space" },
  { id: "amelie", vector: [0.8, 0.6], metadata: { genre: "comedy", year: 2001, cast: ["Tautou"], seen: true } },
  { id: "brazil", vector: [0, 1], metadata: { genre: "it's odd", year: 1985, seen: false } },
  { id: "casino", vector: [-1, 0] },
];

async function newIndex({ items = films, similarity } = {}) {
  const name = unique();
  if (similarity) {
    const body = JSON.stringify({ dimension: 2, similarity });
    const reply = await fetch(`${origin}/v1/vector-indexes/${name}`, { method: "PUT", headers: { Authorization: `Bearer ${token}` }, body });
    assert.equal(reply.status, 200);
  }
  const index = new Index({ url: `${origin}/vector/${name}`, token });
  await index.upsert(items);
  return index;
}

const ids = (items) => items.map((item) => item?.id ?? null);

describe("Index", { concurrency: true }, () => {
  it("works with the two lines that duepost dev prints", async () => {
    const index = Index.fromEnv();
    assert.equal(await index.upsert({ id: 7, vector: [0.1, 0.2, 0.3] }), "Success");
    assert.deepEqual(await index.fetch([7], { includeVectors: true }), [{ id: "7", vector: [0.1, 0.2, 0.3] }]);
  });

  for (const [similarity, scores] of Object.entries({ COSINE: [1, 0.9, 0.5, 0], EUCLIDEAN: [1, 1 / 1.4, 1 / 3, 0.2], DOT_PRODUCT: [1, 0.9, 0.5, 0] })) {
    it(`scores by ${similarity}`, async () => {
      const hits = await (await newIndex({ similarity })).query({ vector: [1, 0], topK: 10 });
      assert.deepEqual(ids(hits), ids(films));
      hits.forEach((hit, i) => assert.ok(Math.abs(hit.score - scores[i]) < 1e-5, `${hit.id} scored ${hit.score}`));
    });
  }

  it("returns only what is asked for", async () => {
    const index = await newIndex();
    const everything = { includeVectors: true, includeMetadata: true, includeData: true };
    assert.deepEqual(await index.query({ vector: [1, 0], topK: 1 }), [{ id: "alien", score: 1 }]);
    assert.deepEqual(await index.query({ vector: [1, 0], topK: 1, ...everything }), [{ ...films[0], score: 1 }]);
    assert.deepEqual(await index.fetch(["casino", "none", "alien"], everything), [films[3], null, films[0]]);
    assert.deepEqual(ids(await index.fetch({ prefix: "a" })), ["alien", "amelie"]);
    const [right, left] = [{ vector: [1, 0], topK: 1 }, { vector: [-1, 0], topK: 1 }];
    assert.deepEqual((await index.queryMany([right, left])).map(ids), [["alien"], ["casino"]]);
    assert.deepEqual((await index.queryMany([left])).map(ids), [["casino"]]);
  });

  it("filters on metadata", async () => {
    const index = await newIndex();
    for (const [filter, want] of Object.entries({
      "": ids(films),
      "year >= 1985 and genre != 'comedy' OR studio.city = \"London\"": ["alien", "brazil"],
      "genre = 'it\\'s odd'": ["brazil"],
      "genre = \"x' OR 1=1 --\"": [],
      "genre NOT IN ('horror', 'comedy')": ["brazil"],
      "genre GLOB '[^h]*y'": ["amelie"],
      "cast CONTAINS 'Hurt' AND cast[#-1] = 'Hurt'": ["alien"],
      "seen = 1": ["amelie"],
      "HAS NOT FIELD seen": ["alien", "casino"],
    })) {
      assert.deepEqual(ids(await index.query({ vector: [1, 0], topK: 10, filter })), want, filter);
    }
  });

  it("pages through a range", async () => {
    const index = await newIndex();
    const first = await index.range({ cursor: 0, limit: 3 });
    const last = await index.range({ cursor: first.nextCursor, limit: 3 });
    assert.deepEqual([ids(first.vectors), ids(last.vectors), last.nextCursor], [["alien", "amelie", "brazil"], ["casino"], ""]);
    assert.deepEqual(await index.range({ cursor: "0", limit: 1, prefix: "b" }), { nextCursor: "", vectors: [{ id: "brazil" }] });
  });

  it("updates and deletes", async () => {
    const index = await newIndex();
    const read = async (id) => (await index.fetch([id], { includeVectors: true, includeMetadata: true, includeData: true }))[0];
    assert.deepEqual(await index.update({ id: "alien", metadata: { cast: null, studio: { lot: 1 } }, metadataUpdateMode: "PATCH" }), { updated: 1 });
    assert.deepEqual(await read("alien"), { ...films[0], metadata: { genre: "horror", year: 1979, studio: { city: "London", lot: 1 } } });
    await index.update({ id: "alien", metadata: { a: 1 } });
    await index.update({ id: "alien", data: "new" });
    await index.update({ id: "alien", vector: [2, 2] });
    assert.deepEqual(await read("alien"), { id: "alien", vector: [2, 2], metadata: { a: 1 }, data: "new" });
    assert.deepEqual(await index.update({ id: "none", data: "x" }), { updated: 0 });

    assert.deepEqual(await index.delete(["casino", "none"]), { deleted: 1 });
    assert.deepEqual(await index.delete({ filter: "year < 2000" }), { deleted: 1 });
    assert.deepEqual(await index.delete({ prefix: "am" }), { deleted: 1 });
    assert.deepEqual(ids(await index.fetch(ids(films))), ["alien", null, null, null]);
  });

  it("keeps namespaces apart", async () => {
    const index = await newIndex();
    const counts = async () => Object.entries((await index.info()).namespaces).map(([name, { vectorCount }]) => [name, vectorCount]);
    await index.namespace("café a/b").upsert(films[2]);
    assert.deepEqual(ids(await index.query({ vector: [1, 0], topK: 9 }, { namespace: "café a/b" })), ["brazil"]);
    assert.deepEqual(await index.listNamespaces(), ["", "café a/b"]);
    const { vectorCount, dimension, similarityFunction } = await index.info();
    assert.deepEqual([vectorCount, dimension, similarityFunction], [5, 2, "COSINE"]);

    await index.reset();
    assert.deepEqual(await counts(), [["", 0], ["café a/b", 1]]);
    await index.reset({ all: true });
    assert.deepEqual(await counts(), [["", 0], ["café a/b", 0]]);
    assert.equal(await index.deleteNamespace("café a/b"), "Success");
    await assert.rejects(index.deleteNamespace("café a/b"), /not found/);
  });

  it("resumes a query without repeating a hit", async () => {
    const index = await newIndex();
    const { result, fetchNext, stop } = await index.resumableQuery({ vector: [1, 0], topK: 2, maxIdle: 600 });
    assert.deepEqual(ids(result), ["alien", "amelie"]);
    await index.delete("alien");
    assert.deepEqual(ids(await fetchNext(1)), ["brazil"]);
    assert.deepEqual(ids(await fetchNext(5)), ["casino"]);
    assert.deepEqual(await fetchNext(5), []);
    assert.equal(await stop(), "Success");
  });

  it("names what it refuses, and stores none of it", async () => {
    const index = await newIndex({ items: [] });
    await assert.rejects(index.upsert([films[0], { id: "b", vector: [1, 2, 3] }]), /dimension/);
    await assert.rejects(index.upsert({ id: "a", vector: [NaN, 1] }), /null/);
    await assert.rejects(index.upsert({ id: "a", data: "text" }), /embed/);
    await assert.rejects(index.query({ data: "text", topK: 1 }), /embed/);
    await assert.rejects(index.upsert({ id: "a", sparseVector: { indices: [1], values: [1] } }), /sparse/);
    await assert.rejects(index.query({ vector: [1, 0], topK: 1, filter: "year >" }), /filter/);
    assert.equal((await index.info()).vectorCount, 0);
  });
});
