// Prints the jobs that duepost delivers, and refuses every other request.
//
//   node examples/node/receiver.js
import { once } from "node:events";
import { createServer } from "node:http";
import process from "node:process";
import { Receiver } from "@upstash/qstash";

const MAX_BODY_BYTES = 10 * 2 ** 20;

const { QSTASH_CURRENT_SIGNING_KEY: currentSigningKey, QSTASH_NEXT_SIGNING_KEY: nextSigningKey } = process.env;
if (!currentSigningKey || !nextSigningKey) {
  throw new Error("set QSTASH_CURRENT_SIGNING_KEY and QSTASH_NEXT_SIGNING_KEY, as printed by `duepost dev`");
}
const receiver = new Receiver({ currentSigningKey, nextSigningKey });

const server = createServer().listen(process.env.PORT ?? 3000, "127.0.0.1");
await once(server, "listening");
// Behind a proxy, this is the public address that jobs are published to.
const baseUrl = `http://127.0.0.1:${server.address().port}`;

server.on("request", async (request, response) => {
  let body;
  try {
    body = await readBody(request);
    await receiver.verify({ signature: request.headers["upstash-signature"], body, url: baseUrl + request.url });
  } catch (error) {
    console.error("refused a request:", JSON.stringify(error.message));
    return response.writeHead(401).end();
  }
  // A job can arrive twice; its message id tells a repeat from a new one.
  console.log(request.headers["upstash-message-id"], request.url, body);
  response.writeHead(204).end(); // anything but a 2xx asks for a retry
});
console.log("listening on", baseUrl);

// The signature covers the body as it was sent, so verify before parsing.
async function readBody(request) {
  const chunks = [];
  let size = 0;
  for await (const chunk of request) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) throw new Error("the body is too large");
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}
