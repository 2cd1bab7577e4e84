// Drives both APIs through types that are generated from the OpenAPI documents.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import createClient from "openapi-fetch";
import type * as OpenBot from "./openbot.js";
import type * as WinClaw from "./winclaw.js";

type TaskEvent = WinClaw.components["schemas"]["Event"];

const script = (...steps: object[]): string => `#script ${JSON.stringify(steps)}`;
const file = (name: string): string =>
  readFileSync(join(process.env.OPENBOT_AUTOMATION_DIR ?? "", name), "utf8").trim();

async function eventually<T>(read: () => Promise<T | null | undefined>): Promise<T> {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; ) {
    const value = await read();
    if (value) return value;
  }
  assert.fail("nothing came");
}

async function anApprovalIsAccepted(): Promise<void> {
  const host = createClient<OpenBot.paths>({
    baseUrl: file("url"),
    headers: { Authorization: `Bearer ${file("token")}` },
  });
  const agentId = (await host.GET("/v1/agents")).data?.[0]?.id;
  assert(agentId);
  const params = { path: { agentId } };

  const body = { text: script({ approve: "git push" }), clientMessageId: "typescript-1" };
  const deliveryId = (await host.POST("/v1/agents/{agentId}/messages", { params, body })).data?.deliveries[0]?.id;
  assert(deliveryId);
  const { requestId, command } = await eventually(
    async () => (await host.GET("/v1/agents/{agentId}/pending", { params })).data?.approvals[0],
  );
  assert.equal(command, "git push");

  const respond = (decision: OpenBot.components["schemas"]["DecisionRequest"]["decision"]) =>
    host.POST("/v1/agents/{agentId}/approvals/{requestId}/respond", {
      params: { path: { agentId, requestId } },
      body: { decision },
    });
  // @ts-expect-error The types rule out what the host refuses.
  assert((await respond("maybe")).error?.error);
  assert((await respond("accept")).data?.ok);

  const delivery = { params: { path: { agentId, deliveryId } } };
  const answer = await eventually(
    async () => (await host.GET("/v1/agents/{agentId}/deliveries/{deliveryId}", delivery)).data?.answer,
  );
  assert.equal(answer, "accept");
}

async function eventsAreToldApartByType(): Promise<void> {
  const host = createClient<WinClaw.paths>({ baseUrl: process.env.WINCLAW_LOCAL_BASE_URL });
  const body = { prompt: script({ think: "hm" }, { say: "你" }, { say: "好" }) };
  const { data } = await host.POST("/api/external/tasks/stream", { body, parseAs: "text" });
  const events = Array.from((data ?? "").matchAll(/^data: (.*)$/gm), ([, json]): TaskEvent => JSON.parse(json ?? ""));

  assert.equal(events.flatMap((event) => (event.type === "content" ? event.content : [])).join(""), "你好");
  assert.equal(events.find((event) => event.type === "done")?.content, "你好");

  const task = events.find((event) => event.type === "task");
  assert(task);
  const late = await host.POST("/api/external/tasks/cancel", { body: { request_id: task.request_id } });
  assert.equal(late.data?.success, false);
}

await anApprovalIsAccepted();
await eventsAreToldApartByType();
