import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { Client, serve } from "@upstash/workflow";
import { waitFor } from "../../sdk/support/wait.js";

const client = new Client();

/** Serves `workflow` for the length of test `t`, and returns the id of a run of it that has failed. */
export async function runUntilFailed(t, workflow, trigger) {
  const { handler } = serve(workflow);
  const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    const { method, headers } = request;
    const body = await buffer(request).catch(() => null);
    if (!body) return; // cut off by the test's end
    const answer = await handler(new Request(url, { method, headers, body }));
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(await answer.text());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}/workflow`;

  const { workflowRunId } = await client.trigger({ url, retries: 0, ...trigger });
  await waitFor("the run to fail", async () => (await client.logs({ workflowRunId })).runs[0]?.workflowState === "RUN_FAILED");
  return workflowRunId;
}
