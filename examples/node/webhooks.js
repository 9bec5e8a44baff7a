// Sends a webhook to a customer with the official Svix SDK, and receives it as that customer.
//
//   node examples/node/webhooks.js
import { once } from "node:events";
import { createServer } from "node:http";
import process from "node:process";
import { text } from "node:stream/consumers";
import { Svix, Webhook } from "svix";

const { SVIX_SERVER_URL: serverUrl, SVIX_AUTH_TOKEN: token } = process.env;
// Without a URL, the SDK would send the token to the hosted service.
if (!serverUrl || !token) throw new Error("set SVIX_SERVER_URL and SVIX_AUTH_TOKEN, as printed by `duepost dev`");
const svix = new Svix(token, { serverUrl });

// The customer's server.
const server = createServer().listen(process.env.PORT ?? 3000, "127.0.0.1");
await once(server, "listening");
const url = `http://127.0.0.1:${server.address().port}/webhooks`;

// Your app. The SDK calls a customer an application. Fixed uids make a second run change nothing.
await svix.eventType.upsert("invoice.paid", { description: "An invoice has been paid in full." });
await svix.application.getOrCreate({ name: "Acme", uid: "acme" });
await svix.endpoint.upsert("acme", "billing", { url, uid: "billing", eventTypes: ["invoice.paid"] });

// The customer verifies with the endpoint's secret, which it would copy from the portal.
const verifier = new Webhook((await svix.endpoint.getSecret("acme", "billing")).key);
server.on("request", async (request, response) => {
  let body;
  try {
    // The signature covers the body as it was sent, so verify before parsing.
    body = await text(request);
    verifier.verify(body, request.headers);
  } catch (error) {
    console.error("refused a request:", JSON.stringify(error.message));
    return response.writeHead(401).end();
  }
  // A webhook can arrive twice; its id tells a repeat from a new one.
  console.log("received", request.headers["webhook-id"], body);
  response.writeHead(204).end(); // anything but a 2xx asks for a retry
});
console.log("listening on", url);

const sent = await svix.message.create("acme", { eventType: "invoice.paid", payload: { invoice: 42 } });
console.log("sent", sent.id);

const portal = await svix.authentication.appPortalAccess("acme", {});
console.log("portal", portal.url);
