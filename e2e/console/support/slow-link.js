import { once } from "node:events";
import { connect, createServer } from "node:net";
import process from "node:process";

const LATENCY_MS = 100;

/**
 * Starts a proxy to duepost that belongs to test `t`, and holds back all that
 * duepost sends for 100 ms. Use it as `openSignedIn(t, await slowLink(t))`.
 */
export async function slowLink(t) {
  const { hostname, port } = new URL(process.env.QSTASH_URL);
  const sockets = new Set();
  const proxy = createServer((browser) => {
    const server = connect(port, hostname);
    // Timers of one length fire in the order in which they were set.
    server.on("data", (bytes) => setTimeout(() => browser.write(bytes), LATENCY_MS));
    server.on("close", () => setTimeout(() => browser.end(), LATENCY_MS));
    browser.on("close", () => server.destroy()).pipe(server);
    for (const socket of [browser, server]) sockets.add(socket.on("error", () => socket.destroy()));
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    proxy.close();
    for (const socket of sockets) socket.destroy();
  });
  return { baseURL: `http://127.0.0.1:${proxy.address().port}` };
}
