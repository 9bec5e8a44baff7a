import { randomUUID } from "node:crypto";
import { client } from "./client.js";

/**
 * The filters that logs, dead letters and cancelling share. Each function sends
 * `request` so that it alone matches a filter, and returns `{ messageId, filter }`.
 */
export const sendMatching = {
  async url(request) {
    const url = `${request.url}/${randomUUID()}?sizes=s,m`;
    return { ...(await client.publish({ ...request, url })), filter: { url } };
  },
  async label(request) {
    const label = randomUUID();
    return { ...(await client.publish({ ...request, label: ["first", label] })), filter: { label } };
  },
  async flowControlKey(request) {
    const flowControl = { key: randomUUID(), parallelism: 1 };
    return { ...(await client.publish({ ...request, flowControl })), filter: { flowControlKey: flowControl.key } };
  },
  async queueName(request) {
    const queueName = randomUUID();
    return { ...(await client.queue({ queueName }).enqueue(request)), filter: { queueName } };
  },
  async urlGroup({ url, ...request }) {
    const urlGroup = randomUUID();
    await client.urlGroups.addEndpoints({ name: urlGroup, endpoints: [{ url }] });
    const [{ messageId }] = await client.publish({ ...request, urlGroup });
    return { messageId, filter: { urlGroup } };
  },
};
