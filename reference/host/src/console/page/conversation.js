// One conversation, of either API.

/** @import { Act, Agent, Conversation, Doing, Progress, Turn } from "./types.js" */
import { byId, h, sync } from "./dom.js";

/**
 * @param {Agent | undefined} agent
 * @param {Conversation | undefined} conversation
 * @param {Act} act
 */
export function showHeading(agent, conversation, act) {
  sync(byId("heading"), [{ id: "heading", agent, conversation }], () => {
    if (!agent) {
      const about = conversation && h("p", {}, `WinClaw · ${conversation.id}`);
      return h("div", {}, h("hgroup", {}, h("h1", {}, conversation?.title ?? "agentwire"), about));
    }
    const busy = agent.state === "working" || agent.state === "needs-person";
    /** @type {(label: string, action: string, disabled: boolean) => HTMLElement} */
    const button = (label, action, disabled) =>
      h("button", { type: "button", disabled, click: () => act({ action, agent: agent.id }) }, label);
    return h(
      "div",
      {},
      h("hgroup", {}, h("h1", {}, agent.name), h("p", {}, `${agent.id} · ${agent.model}`)),
      button("Stop turn", "stop-turn", !busy),
      button("New chat", "new-chat", busy),
    );
  });
}

/**
 * @param {Turn[]} turns
 * @param {Progress[]} progress The progress of the turns that have not ended.
 * @param {Agent | undefined} agent
 * @param {Act} act
 */
export function showTurns(turns, progress, agent, act) {
  const current = turns.map((turn) => ({ ...turn, ...progress.find(({ seq }) => seq === turn.seq) }));
  sync(byId("turns"), current, (turn) => {
    if (turn.kind === "divider") return h("li", { class: "divider" }, "New chat");
    const click = () => act({ action: "cancel-delivery", agent: agent?.id, delivery: turn.id });
    const cancel =
      agent && turn.status === "queued" && h("button", { type: "button", class: "quiet", click }, "Cancel");
    const outcome = turn.status !== "completed" && [turn.status, turn.error].filter(Boolean).join(": ");
    return h(
      "li",
      {},
      h("div", { class: "input" }, turn.routineId && h("small", {}, `Run of ${turn.routineId}`), text(turn.input)),
      ...turn.activity.map(doing),
      turn.answer && h("div", { class: "answer" }, text(turn.answer)),
      outcome && h("p", { class: `outcome ${turn.status}` }, outcome, cancel),
    );
  });
}

/** @param {string} content */
function text(content) {
  return h("p", { class: "text", dir: "auto" }, content);
}

/** @param {Doing} step */
function doing(step) {
  if (step.kind === "more") return h("p", { class: "doing" }, "Further reasoning and tool calls were not kept.");
  if (step.kind === "reasoning") return fold("Reasoning", step.text, text(step.text));
  const gist = step.output === null ? "no result yet" : step.output;
  const details = [step.arguments !== "{}" && step.arguments, step.output].map((part) => part && h("pre", {}, part));
  return fold(h("code", { class: step.isError && "failed" }, step.name), gist, ...details);
}

/**
 * @param {Node | string} title
 * @param {string} gist
 * @param {...(Node | string | false | null)} details
 */
function fold(title, gist, ...details) {
  const summary = h("summary", {}, h("b", {}, title), h("span", { class: "gist" }, gist.slice(0, 200)));
  return h("details", { class: "doing" }, summary, ...details);
}
