// BullMQ behind duepost's publish route, with the same bearer check and the
// same signature on each delivery. It reads duepost's settings.
import { createHmac, hash, randomUUID, timingSafeEqual } from "node:crypto";
import http from "node:http";
import http2 from "node:http2";

import { Queue, Worker } from "bullmq";
import Redis from "ioredis";

const route = "/v2/publish/";
const concurrency = 256;
const bearer = Buffer.from(`Bearer ${process.env.HTTP_TOKENS.split(":")[1]}`);
const signingKey = process.env.SIGNING_KEYS.split(":")[1];
const agent = new http.Agent({ keepAlive: true, maxFreeSockets: concurrency });

const encode = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
const jwtHeader = encode({ alg: "HS256", typ: "JWT" });

function sign(url, body) {
  const iat = Math.floor(Date.now() / 1000);
  const claims = {
    iss: "Upstash",
    sub: url,
    exp: iat + 300,
    nbf: 0,
    iat,
    jti: `jwt_${randomUUID()}`,
    body: `${hash("sha256", body, "base64url")}=`,
  };
  const signed = `${jwtHeader}.${encode(claims)}`;
  return `${signed}.${createHmac("sha256", signingKey).update(signed).digest("base64url")}`;
}

const sessions = new Map();

function postOverHTTP2(url, headers, answered) {
  const { origin, pathname } = new URL(url);
  if (!sessions.has(origin)) sessions.set(origin, http2.connect(origin).on("error", console.error));
  const stream = sessions.get(origin).request({ ":method": "POST", ":path": pathname, ...headers });
  return stream.on("response", (response) => answered(response[":status"])).resume();
}

function postOverHTTP1(url, headers, answered) {
  return http.request(url, { method: "POST", agent, headers }, (response) => answered(response.resume().statusCode));
}

function deliver({ id, data: { url, body } }) {
  const headers = { "Upstash-Signature": sign(url, body), "Upstash-Message-Id": id, "Content-Type": "text/plain" };
  const post = url.startsWith("https:") ? postOverHTTP2 : postOverHTTP1;
  return new Promise((resolve, reject) => {
    const answered = (status) => (status === 200 ? resolve() : reject(new Error(`destination answered ${status}`)));
    post(url, headers, answered).on("error", reject).end(body);
  });
}

const connect = () => new Redis(process.env.REDIS_URL, { maxRetriesPerRequest: null });
const queue = new Queue("bench", { connection: connect() });
const worker = new Worker("bench", deliver, { connection: connect(), concurrency, removeOnComplete: { count: 0 } });
worker.on("error", console.error).on("failed", (_, error) => console.error(error));

function authorized(request) {
  const given = Buffer.from(request.headers.authorization ?? "");
  return given.length === bearer.length && timingSafeEqual(given, bearer);
}

function answer(response, status, body = "") {
  response.writeHead(status, { "Content-Length": Buffer.byteLength(body) }).end(body);
}

function serve(request, response) {
  if (request.url === "/healthz") return answer(response, 200);
  if (!request.url.startsWith(route)) return answer(response, 404);
  if (!authorized(request)) return answer(response, 401);

  let body = "";
  request.setEncoding("utf8").on("data", (chunk) => (body += chunk));
  request.on("end", () => {
    const delay = parseInt(request.headers["upstash-delay"] ?? "0ms", 10);
    queue.add("deliver", { url: request.url.slice(route.length), body }, { delay }).then(
      (job) => answer(response, 201, JSON.stringify({ messageId: job.id })),
      (error) => answer(response, 503, error.message),
    );
  });
}

await Promise.all([queue.waitUntilReady(), worker.waitUntilReady()]);
const [host, port] = process.env.LISTEN_ADDR.split(":");
http.createServer(serve).listen(Number(port), host);
