// The agents and WinClaw's conversations.

/** @import { Act, Agent, Conversation, Subject } from "./types.js" */
import { byId, h, sync } from "./dom.js";

const STATES = { idle: "Idle", working: "Working", "needs-person": "Needs you", held: "At its usage limit" };

/** @param {Agent} agent */
function state(agent) {
  const words = [STATES[agent.state], agent.queued > 0 && `${agent.queued} queued`, agent.hidden && "hidden"];
  return h("span", { class: `state ${agent.state}` }, words.filter(Boolean).join(" · "));
}

/**
 * @param {Subject} subject
 * @param {boolean} current
 * @param {...Node} content
 */
function link(subject, current, ...content) {
  return h("a", { href: `#${new URLSearchParams(subject)}`, "aria-current": current && "page" }, ...content);
}

/**
 * @param {Agent[]} agents
 * @param {Agent | undefined} shown
 * @param {Act} act
 */
export function showAgents(agents, shown, act) {
  const rows = agents.map((agent) => ({ ...agent, current: agent === shown }));
  sync(byId("agents"), rows, (agent) =>
    h(
      "li",
      {},
      link({ agent: agent.id }, agent.current, h("span", { class: "name" }, agent.name), state(agent)),
      h("button", {
        type: "button",
        role: "switch",
        "aria-checked": String(agent.localScripts),
        "aria-label": `Local scripts for ${agent.name}`,
        click: () => act({ action: "local-scripts", agent: agent.id, enabled: !agent.localScripts }),
      }),
    ),
  );
}

/**
 * @param {Conversation[]} conversations
 * @param {Conversation | undefined} shown
 */
export function showConversations(conversations, shown) {
  const rows = conversations.map((conversation) => ({ ...conversation, current: conversation.id === shown?.id }));
  sync(byId("conversations"), rows, ({ id, title, current }) =>
    h("li", {}, link({ conversation: id }, current, h("span", { class: "name" }, title))),
  );
}
