// Takes an order from payment to review, with the official Workflow SDK.
//
//   node examples/node/workflow.js
import { once } from "node:events";
import { createServer } from "node:http";
import process from "node:process";
import { serve, WorkflowNonRetryableError } from "@upstash/workflow";

// Without these the SDK would call the hosted service, and accept unsigned requests.
for (const name of ["QSTASH_URL", "QSTASH_TOKEN", "QSTASH_CURRENT_SIGNING_KEY", "QSTASH_NEXT_SIGNING_KEY"]) {
  if (!process.env[name]) throw new Error(`set ${name}, as printed by \`duepost dev\``);
}

// The function is replayed from the top for each step, so every effect goes inside one.
async function fulfil(context) {
  const receipt = await context.run("charge", () => {
    const cents = context.requestPayload?.cents;
    if (!Number.isInteger(cents) || cents <= 0) throw new WorkflowNonRetryableError("the order has no price");
    report(context, `charged ${cents} cents`);
    return { cents };
  });

  // Nothing runs while it waits: this process and duepost may both restart.
  const { timeout } = await context.waitForEvent("await shipping", "shipped", { timeout: "3d" });
  if (timeout) return context.run("refund", () => report(context, `refunded ${receipt.cents} cents`));

  await context.sleep("let it arrive", "2s");
  await context.run("ask for a review", () => report(context, "asked for a review"));
}

const report = (context, news) => console.log(context.workflowRunId, news);

const { handler } = serve(fulfil, {
  failureFunction: ({ context, failResponse }) => report(context, `failed: ${failResponse}`),
});

const server = createServer().listen(process.env.PORT ?? 3000, "127.0.0.1");
await once(server, "listening");
const baseUrl = `http://127.0.0.1:${server.address().port}`;

// The SDK has adapters that do this for Next.js, Express, Hono and others.
server.on("request", async (request, response) => {
  try {
    const { url, method, headers } = request;
    const answer = await handler(new Request(baseUrl + url, { method, headers, body: request, duplex: "half" }));
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(await answer.text());
  } catch (error) {
    response.writeHead(400, { "Content-Type": "text/plain" }).end(error.message);
  }
});
console.log("listening on", baseUrl);
