// One workflow run on the official SDK, for upgrade_test.go. It takes a step and sleeps, over and
// over, until SIGUSR2. Its result is the number of steps.
import { once } from "node:events";
import http from "node:http";
import { text } from "node:stream/consumers";
import { Client as QStashClient } from "@upstash/qstash";
import { Client, serve } from "@upstash/workflow";

let isLast = false;
process.on("SIGUSR2", () => (isLast = true));

async function untilTold(context) {
  for (let step = 1; ; step++) {
    const ends = await context.run(`step ${step}`, () => {
      console.log(`step ${step}`);
      return isLast;
    });
    if (ends) return step;
    await context.sleep(`pause ${step}`, 1);
  }
}

// It knows one node, and outwaits that node's restarts.
const qstashClient = new QStashClient({ retry: { retries: 600, backoff: () => 100 } });
const { handler } = serve(untilTold, { qstashClient });

const server = http.createServer(async (request, response) => {
  const answer = await handler(new Request(url, { method: "POST", headers: request.headers, body: await text(request) }));
  response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(await answer.text());
});
await once(server.listen(0, "127.0.0.1"), "listening");
const url = `http://127.0.0.1:${server.address().port}/`;

await new Client({ baseUrl: process.env.QSTASH_URL, token: process.env.QSTASH_TOKEN }).trigger({ url, workflowRunId: "long" });
