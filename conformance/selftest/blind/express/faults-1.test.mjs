// One probe for each fault of faults-1.toml.

import { readdirSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { accepted, MINUTE, script, testFaults, until } from "./probing.mjs";

const ECHO_INPUT = { echo: "input" };
const ECHO_TURNS = { echo: "turns" };
const LONG_WORK = { sleep: 10 * MINUTE };
const TOKEN = "k3J9x0Qm7Vb2Lp5Zr8Tn1Wc4Yd6Hf0Gs";

testFaults("faults-1.toml", {
  async "files-left-after-interrupt"(host) {
    await host.stop("SIGINT");
    return readdirSync(host.ready.automationDir).length === 0;
  },

  async "switch-reset-at-start"(host) {
    await host.agent().control("local-scripts", { enabled: false });
    await host.restart();
    return (await host.agent().get("/pending")).status === 403;
  },

  async "open-request-bypasses-switch"(host) {
    const agent = host.agent();
    await agent.message(script({ approve: "git push" }));
    const { requestId } = await agent.pending("approvals");
    await agent.control("local-scripts", { enabled: false });
    return (await agent.post(`/approvals/${requestId}/respond`, { decision: "accept" })).status === 403;
  },

  async "host-port-unchecked"(host) {
    return (await host.openbot("GET", "/v1/agents", undefined, { Host: "127.0.0.1:1" })).status === 403;
  },

  async "payload-dollar-patterns"(host) {
    const agent = host.agent();
    const line = "The job failed at: echo $$ > job.pid";
    const input = await agent.answerOf(await agent.run({ payload: `${line}\n${script(ECHO_INPUT)}` }));
    return input.includes(line);
  },

  async "stale-wait-id-wakes-others"(host) {
    const agent = host.agent();
    const waitId = await agent.play({ await: { note: "the build" } });
    await agent.run({ waitId });
    await agent.play({ await: { note: "the deploy" } });
    const input = await agent.answerOf(await agent.run({ waitId, payload: script(ECHO_INPUT) }));
    return !input.includes("the deploy");
  },

  async "reminder-lost-on-resend"(host) {
    const agent = host.agent();
    await agent.play({ await: { note: "publish the site" } });
    const id = await agent.run({ payload: script({ approve: "ls" }, ECHO_INPUT) });
    await agent.pending("approvals");
    await host.restart();
    const { requestId } = await agent.pending("approvals");
    accepted(await agent.post(`/approvals/${requestId}/respond`, { decision: "accept" }));
    return (await agent.answerOf(id)).includes("publish the site");
  },

  async "usage-limit-per-provider"(host) {
    const agent = host.agent(2);
    accepted(await agent.post("/settings", { providerAccountId: host.ready.target.spareAccount.id }));
    await host.agent(1).control("set-usage-limit", { resetsIn: 60 * MINUTE });
    return (await agent.delivery(await agent.run({}))).status !== "queued";
  },

  async "retry-keys-capped-at-hourly-limit"(host) {
    const agent = host.agent();
    const first = await agent.message("Ship it.", "ship");
    for (let sent = 0; sent < 30; sent++) {
      await host.control("advance-clock", { by: 5 * MINUTE });
      await agent.message("Any news?");
    }
    return (await agent.message("Ship it.", "ship")) === first;
  },

  async "silent-turn-repeats-last-answer"(host) {
    await host.agent().play({ say: "The tests pass." });
    return (await host.agent().play({ think: "There is nothing to add." })) === null;
  },

  async "null-account-ignored"(host) {
    const agent = host.agent();
    accepted(await agent.post("/settings", { providerAccountId: host.ready.target.spareAccount.id }));
    return accepted(await agent.post("/settings", { providerAccountId: null })).providerAccountId === null;
  },

  async "model-moves-busy-provider"(host) {
    const agent = host.agent();
    await agent.message(script({ approve: "ls" }));
    await agent.pending("approvals");
    return (await agent.post("/settings", { model: "codex-mini" })).status === 409;
  },

  async "new-chat-ignores-held-queue"(host) {
    const agent = host.agent();
    await agent.control("set-usage-limit", { resetsIn: 60 * MINUTE });
    await agent.message("Go on with that.");
    return (await agent.post("/context/clear")).status === 409;
  },

  async "only-first-secret-redacted"(host) {
    const agent = host.agent();
    const call = `curl -H 'Authorization: Bearer ${TOKEN}'`;
    await agent.message(script({ approve: `${call} "$API/build" && ${call} "$API/deploy"` }));
    return !(await agent.pending("approvals")).command.includes(TOKEN);
  },

  async "request-id-from-provider"(host) {
    const agent = host.agent();
    const ask = (question) => ({ ask: { id: "confirm", question } });
    await agent.message(script(ask("Run the tests?"), ask("Drop the database?")));
    const { requestId } = await agent.pending("prompts");
    const answer = () => agent.post(`/prompts/${requestId}/answer`, { answers: { confirm: ["yes"] } });
    accepted(await answer());
    await agent.pending("prompts");
    return (await answer()).status === 409;
  },

  async "redacted-prompt-answerable"(host) {
    const agent = host.agent();
    await agent.message(script({ ask: { id: "key", question: "Which key?", options: [`Bearer ${TOKEN}`] } }));
    const { requestId } = await agent.pending("prompts");
    return (await agent.post(`/prompts/${requestId}/answer`, { answers: { key: ["none"] } })).status >= 400;
  },

  async "refused-attempts-extend-limit"(host) {
    const agent = host.agent();
    const attempt = () => agent.post(`/routines/${agent.routineId}/run`, {});
    for (let sent = 0; sent < 30; sent++) accepted(await attempt());
    for (let minute = 0; minute < 59; minute++) {
      await host.control("advance-clock", { by: MINUTE });
      await attempt();
    }
    await host.control("advance-clock", { by: 2 * MINUTE });
    return (await attempt()).status === 202;
  },

  async "astral-characters-halved"(host) {
    const events = await host.task({ prompt: script({ say: "Shipped 🚀" }) });
    return events.at(-1).content === "Shipped 🚀";
  },

  async "zero-temperature-refused"(host) {
    return (await host.task({ prompt: "Hello.", temperature: 0 })).at(-1)?.type === "done";
  },

  async "topic-needs-conversation"(host) {
    const [{ topic_id }] = await host.task({ prompt: "Monday's report." });
    const [second] = await host.task({ prompt: "Tuesday's report.", topic_id });
    return second.topic_id === topic_id;
  },

  async "overlapping-tasks-lose-turns"(host) {
    const slow = await host.startTask({ prompt: script({ sleep: 1000 }, { say: "Slow." }) });
    const { topic_id, conversation_id } = await until(() => slow.events[0]);
    await host.task({ prompt: "Quick.", topic_id, conversation_id });
    await slow.ended;
    const events = await host.task({ prompt: script(ECHO_TURNS), topic_id, conversation_id });
    return events.at(-1).content === "2";
  },

  async "rag-history-off-by-default"(host) {
    const rag = { engine: "rag", config_id: host.ready.target.knowledgeBase };
    const [{ topic_id, conversation_id }] = await host.task({ ...rag, prompt: "Who may deploy?" });
    const events = await host.task({ ...rag, prompt: script(ECHO_TURNS), topic_id, conversation_id });
    return events.at(-1).content === "1";
  },

  async "cancel-waits-for-step"(host) {
    const task = await host.startTask({ prompt: script({ say: "Working." }, LONG_WORK), request_id: "job" });
    await until(() => task.events.some((event) => event.type === "content"));
    accepted(await host.cancelTask("job"));
    return Promise.race([task.ended.then(() => true), setTimeout(3000, false, { ref: false })]);
  },

  async "done-drops-text-before-tool"(host) {
    const tool = { name: "shell", output: "41%" };
    const events = await host.task({ prompt: script({ say: "I will look. " }, { tool }, { say: "It is 41%." }) });
    return events.at(-1).content === "I will look. It is 41%.";
  },

  async "partial-failure-sent-as-done"(host) {
    const events = await host.task({ prompt: script({ say: "First, " }, { fail: "The model is offline." }) });
    return events.at(-1).type === "error";
  },
});
