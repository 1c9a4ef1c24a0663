// Calls every tool, resource and prompt of the Scrim at SCRIM_URL from the
// TypeScript SDK's client, which checks each result against its output schema.
import assert from "node:assert/strict";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const version = process.argv[2];
const client = new Client(
  { name: "scrim-conformance", version: "1" },
  { versionNegotiation: { mode: version >= "2026-07-28" ? { pin: version } : "legacy" } },
);
await client.connect(
  new StreamableHTTPClientTransport(new URL(process.env.SCRIM_URL), {
    requestInit: { headers: { Authorization: `Bearer ${process.env.SCRIM_TOKEN}` } },
  }),
);
assert.equal(client.getNegotiatedProtocolVersion(), version);

const { tools } = await client.listTools();
const uncalled = new Set(tools.map((tool) => tool.name));
for (const tool of tools) assert.ok(tool.outputSchema, `${tool.name} has no output schema`);

async function call(name, args = {}) {
  const result = await client.callTool({ name, arguments: args });
  assert.ok(!result.isError, `${name}: ${JSON.stringify(result.content)}`);
  assert.deepEqual(JSON.parse(result.content[0].text), result.structuredContent, name);
  assert.ok(result._meta["scrim/receipt"].call, `${name} has no receipt`);
  uncalled.delete(name);
  return result.structuredContent;
}

const entity = { name: "CUSTOMER" };
const id = "123";
for (const name of ["listEntityIds", "listMasterEntities", "describe_entity_model"]) await call(name);
for (const name of ["get_entity_context", "compare_entity_sources"]) await call(name, { entityType: entity.name, subjectId: id });
const instance = (await call("listInstanceEntities")).entities.find((listed) => listed.name === entity.name);
await call("getEntity", { entity: instance });
await call("getRecord", { entity: instance, id });
await call("getRecord", { entity, id, provenance: true });

// Some clients send an object as its JSON text, and an id as a number.
assert.deepEqual(await call("getRecord", { entity: JSON.stringify(entity), id: Number(id) }), await call("getRecord", { entity, id }));

const relations = (await call("getEntity", { entity })).relationships.map((relation) => relation.name);
await call("getRecordWithRelation", { entity, id, relations });
await call("getRecordWithRelation", { entity, id, relations, jsonPath: "$..id" });

await call("findRecords", { entity, pagination: { limit: 5, includeTotal: true } });
await call("findRecords", { entity, filter: { conditions: [{ field: "status", operator: "EQ", value: "no such status" }] } });
await call("findDisagreements", { entity });
await call("findRecords", { entity, fields: ["status", "invoices.total"], format: "table" });
await call("aggregateRecords", { entity, groupBy: [{ field: "status" }], measures: [{ op: "sum", of: "invoices.total" }] });
await call("findDuplicates", { entity, minScore: 0.9 });
const two = await call("findRecords", { entity, pagination: { limit: 2 } });
await call("proposeMerge", { entity, ids: two.records.map((record) => record.id) });
await call("search_entity_data", { entityType: entity.name, query: "active" });

const inBackground = { entity, execution: { mode: "ASYNC" } };
const { jobId } = await call("findRecords", inBackground);
let job;
do job = await call("getJob", { jobId });
while (job.state === "RUNNING");
assert.equal(job.state, "DONE");
await call("cancelJob", { jobId: (await call("findRecords", inBackground)).jobId });

const { taskId, draftId } = await call("proposeChange", { entity, id, changes: [{ field: "status", value: "CLOSED" }] });
await call("findTasks");
await call("getTask", { taskId });
await call("getDraft", { draftId });
assert.deepEqual([...uncalled], [], "tools that were not called");

const refusal = await client.callTool({ name: "getRecord", arguments: { entity: { name: "NOTHING" }, id } });
assert.deepEqual([refusal.isError, refusal.content[0].text], [true, "UNKNOWN_ENTITY"]);

const { resources } = await client.listResources();
for (const { uri } of resources) assert.ok((await client.readResource({ uri })).contents.length, uri);
const { prompts } = await client.listPrompts();
for (const { name } of prompts) assert.ok((await client.getPrompt({ name })).messages.length, name);
assert.ok(resources.length && prompts.length, "the configuration's resource and prompt are not listed");

await client.close();
console.log(`${version}: ${tools.length} tools, ${resources.length} resources and ${prompts.length} prompts answer as their schemas say`);
