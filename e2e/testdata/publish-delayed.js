// Publishes a job with the official SDK, and prints its message id.
//
//   node publish-delayed.js <URL> <delay>
import process from "node:process";
import { client } from "../sdk/support/client.js";

const [url, delay] = process.argv.slice(2);
const { messageId } = await client.publish({ url, delay, body: "still here" });
console.log(messageId);
