// The SDK retries every failure for 15 seconds, so refusals are tested in api/kafka.
import assert from "node:assert/strict";
import process from "node:process";
import { describe, it } from "node:test";
import { Kafka } from "@upstash/kafka";
import { assertBetween } from "../sdk/support/assert.js";
import { waitFor } from "../sdk/support/wait.js";
import { unique } from "./support/redis.js";

const kafka = new Kafka({ url: `${process.env.QSTASH_URL}/kafka`, username: "dev", password: process.env.QSTASH_TOKEN });
const [producer, consumer, admin] = [kafka.producer(), kafka.consumer(), kafka.admin()];

const at = (topic, offset) => ({ topic, partition: 0, offset });
const valuesOf = (records) => records.map((record) => record.value);
const append = (topic, ...values) => producer.produceMany(values.map((value) => ({ topic, value })));

async function newTopic(...values) {
  const topic = unique();
  await append(topic, ...values);
  return topic;
}

/** Returns an instance in a new group, unless the options name one. */
function newReader(topic, options) {
  const names = { consumerGroupId: options?.consumerGroupId ?? unique(), instanceId: unique() };
  const request = { ...names, topics: [topic], autoOffsetReset: "earliest", autoCommit: false, timeout: 0, ...options };
  return {
    names,
    read: async (overrides) => valuesOf(await consumer.consume({ ...request, ...overrides })),
    committed: () => consumer.committed({ ...names, topicPartitions: [{ topic, partition: 0 }] }),
    leave: () => admin.removeConsumerInstance(names.consumerGroupId, names.instanceId),
  };
}

const groupOf = async (reader) => (await admin.consumers()).find(({ name }) => name === reader.names.consumerGroupId);

describe("producer", () => {
  it("stores a record whole", async () => {
    const topic = unique();
    const options = { key: "order-7", timestamp: 1_700_000_000_000, headers: [{ key: "trace", value: "é" }] };

    const receipt = await producer.produce(topic, { paid: true }, options);

    assert.deepEqual(receipt, { ...at(topic, 0), timestamp: options.timestamp });
    assert.deepEqual(await consumer.fetch(at(topic, 0)), [{ ...at(topic, 0), ...options, value: '{"paid":true}' }]);
  });

  it("fills in what a record leaves out", async () => {
    const [topic, before] = [unique(), Date.now()];

    const { timestamp } = await producer.produce(topic, "plain");

    assertBetween(timestamp, before, Date.now());
    assert.deepEqual(await consumer.fetch(at(topic, 0)), [{ ...at(topic, 0), timestamp, key: "", value: "plain", headers: [] }]);
  });

  it("numbers each topic's records without gaps", async () => {
    const [a, b] = [unique(), unique()];

    const receipts = await producer.produceMany([a, b, a].map((topic) => ({ topic, value: "v" })));

    assert.deepEqual(receipts.map(({ topic, offset }) => at(topic, offset)), [at(a, 0), at(b, 0), at(a, 1)]);
  });
});

describe("consumer", () => {
  for (const parallel of [true, false]) {
    it(`fetches from several offsets, with parallel: ${parallel}`, async () => {
      const [a, b] = [await newTopic("a0", "a1", "a2"), await newTopic("b0")];

      const records = await consumer.fetch({ topicPartitionOffsets: [at(a, 1), at(b, 0)] }, { parallel });

      assert.deepEqual(valuesOf(records), ["a1", "a2", "b0"]);
    });
  }

  it("gives each group every record once, in order", async () => {
    const topic = await newTopic("one", "two");

    for (const reader of [newReader(topic), newReader(topic)]) {
      assert.deepEqual(await reader.read(), ["one", "two"]);
      assert.deepEqual(await reader.read(), []);
    }
  });

  it("consumes several topics at once", async () => {
    const topics = [await newTopic("a"), await newTopic("b")];

    assert.deepEqual((await newReader(topics[0]).read({ topics })).sort(), ["a", "b"]);
  });

  it("starts at the end by default, and waits for a record", async () => {
    const topic = await newTopic("old");
    const reader = newReader(topic, { autoOffsetReset: undefined });

    const waiting = reader.read({ timeout: 60_000 });
    await waitFor("the instance to join", () => groupOf(reader));
    await append(topic, "new");

    assert.deepEqual(await waiting, ["new"]);
  });

  it("commits what it has read", async () => {
    const topic = await newTopic("one", "two");
    const reader = newReader(topic);
    await reader.read();
    assert.deepEqual(await reader.committed(), [at(topic, 0)]);

    await consumer.commit(reader.names);

    assert.deepEqual(await reader.committed(), [at(topic, 2)]);
  });

  it("auto-commits a page only when it asks for the next", async () => {
    const topic = await newTopic("one", "two");
    const reader = newReader(topic, { autoCommit: true, autoCommitInterval: 0 });

    await reader.read();
    assert.deepEqual(await reader.committed(), [at(topic, 0)]);
    await reader.read();
    assert.deepEqual(await reader.committed(), [at(topic, 2)]);
  });

  it("hands a topic to the next instance at the committed offset", async () => {
    const topic = await newTopic("one", "two", "three");
    const first = newReader(topic);
    const second = newReader(topic, { consumerGroupId: first.names.consumerGroupId });
    await first.read();
    await consumer.commit({ ...first.names, offset: at(topic, 1) });
    assert.deepEqual(await second.read(), []);

    await first.leave();

    assert.deepEqual(await second.read(), ["two", "three"]);
  });
});

describe("admin", () => {
  it("lists a topic with one partition", async () => {
    const topic = await newTopic("one");

    assert.equal((await admin.topics())[topic], 1);
  });

  it("lists an instance until it is removed", async () => {
    const topic = await newTopic("one");
    const reader = newReader(topic);
    await reader.read();

    assert.deepEqual((await groupOf(reader)).instances, [{ name: reader.names.instanceId, topics: [{ topic, partitions: [0] }] }]);
    await reader.leave();
    assert.equal(await groupOf(reader), undefined);
  });

  it("reads a group's committed offsets", async () => {
    const [a, b] = [await newTopic("a0", "a1"), await newTopic("b0")];
    const { names } = newReader(a);
    await consumer.commit({ ...names, offset: [at(a, 2), at(b, 1)] });

    const offsets = await admin.committedOffsets({ ...names, topicPartitions: [a, b].map((topic) => ({ topic, partition: 0 })) });

    assert.deepEqual(offsets, [at(a, 2), at(b, 1)]);
  });

  it("finds an offset by time", async () => {
    const topic = unique();
    await producer.produceMany([1000, 2000, 3000].map((timestamp) => ({ topic, value: "v", timestamp })));

    for (const [timestamp, offset] of [["earliest", 0], [2000, 1], [2001, 2], ["latest", 3]]) {
      const found = await admin.topicPartitionOffsets({ timestamp, topicPartition: { topic, partition: 0 } });
      assert.deepEqual(found, [at(topic, offset)], `at ${timestamp}`);
    }
  });
});
