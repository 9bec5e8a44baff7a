import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

/** Starts a server that belongs to test `t`, asks for no signature, and gives every request `answer`. */
export async function startPlainServer(t, answer = { status: 200 }) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const { url, method, headers } = request;
    requests.push({ url, method, headers, body: await text(request) });
    response.writeHead(answer.status, answer.headers).end(answer.body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}
