// Publishes three kinds of job with the official QStash SDK.
//
//   node examples/node/publisher.js [receiver URL]
import process from "node:process";
import { Client } from "@upstash/qstash";

const { QSTASH_URL: baseUrl, QSTASH_TOKEN: token } = process.env;
// Without a URL, the SDK would send the token to the hosted service.
if (!baseUrl || !token) throw new Error("set QSTASH_URL and QSTASH_TOKEN, as printed by `duepost dev`");

const client = new Client({ baseUrl, token });
const receiver = process.argv[2] ?? "http://127.0.0.1:3000";

const reminder = await client.publishJSON({
  url: `${receiver}/reminders`,
  body: { user: 7 },
  delay: "3s",
});
console.log("reminder", reminder.messageId);

// The fixed id makes a second run replace the schedule instead of adding one.
const report = await client.schedules.create({
  destination: `${receiver}/reports`,
  body: JSON.stringify({ report: "sales" }),
  cron: "*/5 * * * * *", // with six fields, the first is seconds
  scheduleId: "example-report",
});
console.log("report", report.scheduleId);

// Publishing the same deduplication id within ten minutes returns the first message.
const invoice = await client.publishJSON({
  url: `${receiver}/invoices`,
  body: { invoice: 42 },
  retries: 5,
  deduplicationId: "invoice-42",
});
console.log("invoice", invoice.messageId);
