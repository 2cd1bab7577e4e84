// One probe for each fault of faults-2.toml.

import { readdirSync } from "node:fs";
import { accepted, MINUTE, script, testFaults, until } from "./probing.mjs";

const ECHO_INPUT = { echo: "input" };
const ECHO_TURNS = { echo: "turns" };
const LONG_WORK = { sleep: 10 * MINUTE };

testFaults("faults-2.toml", {
  async "stale-files-kept-after-crash"(host) {
    const token = host.file("token");
    await host.restart("SIGKILL");
    return host.file("token") !== token && (await host.openbot("GET", "/v1/agents")).status === 200;
  },

  async "listener-not-reopened"(host) {
    for (const { id } of accepted(await host.openbot("GET", "/v1/agents"))) {
      await host.control("local-scripts", { agent: id, enabled: false });
    }
    await host.agent().control("local-scripts", { enabled: true });
    return readdirSync(host.ready.automationDir).includes("url") && (await host.agent().get("/pending")).status === 200;
  },

  async "own-origin-allowed"(host) {
    return (await host.openbot("GET", "/v1/agents", undefined, { Origin: host.file("url") })).status === 403;
  },

  async "bound-wait-shadows-unbound"(host) {
    const agent = host.agent();
    await agent.play({ await: { note: "the build", routineId: agent.routineId } });
    await agent.play({ await: { note: "any news" } });
    const input = await agent.answerOf(await agent.run({ payload: script(ECHO_INPUT) }));
    return input.includes("the build") && input.includes("any news");
  },

  async "held-runs-merged"(host) {
    const agent = host.agent();
    await agent.control("set-usage-limit", { resetsIn: 60 * MINUTE });
    await agent.run({ payload: `Build 1 passed.\n${script(ECHO_INPUT)}` });
    const second = await agent.run({ payload: `Build 2 failed.\n${script(ECHO_INPUT)}` });
    await host.control("advance-clock", { by: 61 * MINUTE });
    return (await agent.answerOf(second)).includes("Build 2 failed.");
  },

  async "failure-frees-retry-key"(host) {
    const agent = host.agent();
    const text = script({ say: "The invoice is sent." }, { fail: "The model is offline." });
    const first = await agent.message(text, "invoice");
    await agent.answerOf(first);
    return (await agent.message(text, "invoice")) === first;
  },

  async "key-length-in-bytes"(host) {
    const clientMessageId = "构建报告".repeat(12);
    return (await host.agent().post("/messages", { text: "Any news?", clientMessageId })).status === 202;
  },

  async "answer-shown-while-paused"(host) {
    const agent = host.agent();
    const id = await agent.message(script({ say: "I will push now." }, { approve: "git push" }));
    await agent.pending("approvals");
    return (await agent.delivery(id)).answer === null;
  },

  async "message-runs-forever-after-restart"(host) {
    const agent = host.agent();
    const id = await agent.message(script(LONG_WORK));
    await until(async () => (await agent.delivery(id)).status === "running");
    await host.restart();
    // Once a later message is answered, the earlier turn cannot be under way.
    await agent.play({ say: "I am back." });
    return (await agent.delivery(id)).status !== "running";
  },

  async "model-change-drops-account"(host) {
    const agent = host.agent();
    const { id } = host.ready.target.spareAccount;
    accepted(await agent.post("/settings", { providerAccountId: id }));
    return accepted(await agent.post("/settings", { model: "claude-haiku" })).providerAccountId === id;
  },

  async "refused-settings-take-effect"(host) {
    const agent = host.agent();
    const id = await agent.message(script({ approve: "ls" }));
    const { requestId } = await agent.pending("approvals");
    const { status } = await agent.post("/settings", { provider: "codex" });
    accepted(await agent.post(`/approvals/${requestId}/respond`, { decision: "accept" }));
    await agent.answerOf(id);
    const { provider } = accepted(await agent.post("/settings", { reasoningEffort: "low" }));
    return status === 409 && provider === "claude";
  },

  async "new-chat-not-saved"(host) {
    const agent = host.agent();
    await agent.play({ say: "That job is done." });
    accepted(await agent.post("/context/clear"));
    await host.restart();
    return (await agent.play(ECHO_TURNS)) === "0";
  },

  async "long-command-cut"(host) {
    const agent = host.agent();
    const files = Array.from({ length: 30 }, (_, index) => `reports/week-${index + 1}.csv`);
    const command = `tar -cf reports.tar ${files.join(" ")} && rm -r reports`;
    await agent.message(script({ approve: command }));
    return (await agent.pending("approvals")).command === command;
  },

  async "accepted-command-remembered"(host) {
    const agent = host.agent();
    const decide = async (decision) => {
      const id = await agent.message(script({ approve: "git push" }));
      await until(async () => {
        const [approval] = accepted(await agent.get("/pending")).approvals;
        if (approval) accepted(await agent.post(`/approvals/${approval.requestId}/respond`, { decision }));
        return (await agent.delivery(id)).status === "completed";
      });
      return agent.answerOf(id);
    };
    await decide("accept");
    return (await decide("decline")) === "decline";
  },

  async "requests-outlive-stopped-turn"(host) {
    const agent = host.agent();
    await agent.message(script({ approve: "git push" }));
    const { requestId } = await agent.pending("approvals");
    await agent.control("stop-turn");
    return (await agent.post(`/approvals/${requestId}/respond`, { decision: "accept" })).status === 409;
  },

  async "new-chat-resets-hourly-limit"(host) {
    const agent = host.agent();
    for (let sent = 0; sent < 30; sent++) await agent.play({ say: "Done." });
    accepted(await agent.post("/context/clear"));
    return (await agent.post("/messages", { text: "One more.", clientMessageId: "extra" })).status === 429;
  },

  async "blank-increments-dropped"(host) {
    const pieces = ["Summary", "\n\n", "All", " ", "good."];
    const events = await host.task({ prompt: script(...pieces.map((say) => ({ say }))) });
    const printed = events.filter((event) => event.type === "content").map((event) => event.content);
    return printed.join("") === pieces.join("");
  },

  async "history-flag-hits-every-engine"(host) {
    const [{ topic_id, conversation_id }] = await host.task({ prompt: "List the folder." });
    const events = await host.task({ prompt: script(ECHO_TURNS), topic_id, conversation_id, include_history: false });
    return events.at(-1).content === "1";
  },

  async "config-id-implies-rag"(host) {
    return (await host.task({ prompt: "List the folder.", config_id: "nightly" })).at(-1)?.type === "done";
  },

  async "topic-doubles-as-conversation"(host) {
    const [{ topic_id }] = await host.task({ prompt: "Monday's report." });
    const [tuesday] = await host.task({ prompt: "Tuesday's report.", topic_id });
    const [wednesday] = await host.task({ prompt: "Wednesday's report.", topic_id });
    return tuesday.conversation_id !== wednesday.conversation_id;
  },

  async "cancel-hits-newest-in-conversation"(host) {
    const older = await host.startTask({ prompt: script(LONG_WORK) });
    const { topic_id, conversation_id, request_id } = await until(() => older.events[0]);
    const newer = await host.startTask({ prompt: script(LONG_WORK), topic_id, conversation_id });
    await until(() => newer.events[0]);
    accepted(await host.cancelTask(request_id));
    return (await Promise.race([older.ended, newer.ended])) === older.events;
  },

  async "quiet-stream-timed-out"(host) {
    const task = await host.startTask({ prompt: script({ sleep: 6500 }, { say: "The backup is done." }) });
    const events = await task.ended.catch(() => task.events);
    return events.at(-1).type === "done";
  },

  async "nested-metadata-refused"(host) {
    const metadata = { source: "cron", job: { name: "report", tags: ["daily"] } };
    return (await host.task({ prompt: "Write the report.", metadata })).at(-1)?.type === "done";
  },

  async "stream-left-corked"(host) {
    const task = await host.startTask({ prompt: script({ sleep: 3000 }, { say: "Too late." }) });
    const { request_id } = await until(() => task.events[0]);
    return accepted(await host.cancelTask(request_id)).success;
  },

  async "error-field-left-out"(host) {
    const last = (await host.task({ prompt: script({ fail: "The model is offline." }) })).at(-1);
    return last.type === "error" && typeof last.error === "string";
  },
});
