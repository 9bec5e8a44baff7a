import assert from "node:assert/strict";
import { it } from "node:test";
import { endsAs } from "../workflow/support/runs.js";
import { startSleeper } from "../workflow/support/servers.js";
import { assertRefused, client } from "./support/client.js";

it("cancels a workflow run, if there is one with the id", async (t) => {
  const { id } = await startSleeper(t);

  assert.equal(await client.workflow.cancel(id), true);

  await endsAs(id, "RUN_CANCELED");
  await assertRefused(client.workflow.cancel("wfr_unknown"), 404);
});
