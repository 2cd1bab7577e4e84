// An agent's pending requests: questions, approvals and takeovers.

/** @import { Act, Agent, Approval, Prompt, Question, Takeover } from "./types.js" */
/** @typedef {(action: string, fields?: object) => Promise<void>} Settle */
import { byId, h, sync } from "./dom.js";

/**
 * @param {Agent | undefined} agent
 * @param {Act} act
 */
export function showRequests(agent, act) {
  sync(byId("requests"), agent?.requests ?? [], (request) => {
    /** @type {Settle} */
    const settle = async (action, fields) => {
      // The card is about to be removed, so move the keyboard focus out of it.
      if (await act({ action, agent: agent?.id, request: request.id, ...fields })) byId("scroller").focus();
    };
    if (request.kind === "question") return prompt(request, settle);
    return request.kind === "approval" ? approval(request, settle) : takeover(request, settle);
  });
}

/**
 * @param {string} title
 * @param {Node[]} content
 * @param {Node[]} buttons
 */
function card(title, content, buttons) {
  return h("form", { class: "card", "aria-label": title }, h("h2", {}, title), ...content, h("footer", {}, ...buttons));
}

/**
 * @param {Prompt} request
 * @param {Settle} settle
 */
function prompt({ questions, secret }, settle) {
  const fields = questions.map((question, place) => field(question, `choice-${place}`, secret));
  const answer = h("button", { type: "submit", class: "primary" }, "Answer");
  const form = card(
    secret ? "Secret question" : "Question",
    fields.map(({ element }) => element),
    [answer],
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    settle("answer", { answers: Object.fromEntries(fields.map(({ id, value }) => [id, [value()]])) });
  });
  return form;
}

/**
 * @param {Question} question
 * @param {string} name
 * @param {boolean} secret
 */
function field({ id, question, options }, name, secret) {
  const placeholder = options?.length ? "Or another answer" : "Your answer";
  const type = secret ? "password" : "text";
  const typed = h("input", { type, placeholder, required: true, autocomplete: "off", "aria-label": question });
  const choices = (options ?? []).map(({ label, description }) => {
    const radio = h("input", { type: "radio", name, value: label });
    radio.addEventListener("change", () => Object.assign(typed, { value: "", required: false }));
    typed.addEventListener("input", () => Object.assign(radio, { checked: false }));
    return h("label", {}, radio, label, description && h("small", {}, description));
  });
  typed.addEventListener("input", () => Object.assign(typed, { required: true }));
  const element = h("fieldset", {}, h("legend", { class: "text" }, question), ...choices, typed);
  const chosen = () => /** @type {HTMLInputElement | null} */ (element.querySelector(":checked"));
  return { id, element, value: () => (chosen() ?? typed).value };
}

/**
 * @param {Approval} request
 * @param {Settle} settle
 */
function approval({ details: { kind, ...details } }, settle) {
  const rows = Object.entries(details).flatMap(([name, value]) => [
    h("dt", {}, name),
    h("dd", {}, h("code", { class: "text" }, unveil(typeof value === "string" ? value : JSON.stringify(value)))),
  ]);
  const accept = () => settle("decide", { decision: "accept" });
  const decline = () => settle("decide", { decision: "decline" });
  const buttons = [
    h("button", { type: "button", class: "primary", click: accept }, "Accept"),
    h("button", { type: "button", click: decline }, "Decline"),
  ];
  return card(`Approval: ${kind}`, [h("dl", {}, ...rows)], buttons);
}

/**
 * Escapes invisible characters, which could hide or reorder part of the text that is being approved.
 * @param {string} text
 */
function unveil(text) {
  return text.replace(/(?![\n\t])[\p{Cc}\p{Cf}]/gu, (unseen) => `\\u{${unseen.codePointAt(0)?.toString(16)}}`);
}

/**
 * @param {Takeover} request
 * @param {Settle} settle
 */
function takeover({ reason }, settle) {
  const done = h("button", { type: "button", class: "primary", click: () => settle("finish") }, "I have finished");
  return card("Browser takeover", [h("p", { class: "text" }, reason)], [done]);
}
