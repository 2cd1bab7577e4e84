// What an agent needs a person for, and how much of it a script may see.

/** @import { Ask } from "./script.mjs" */

/**
 * @typedef {{ kind: "prompt", ask: Ask } | { kind: "approval", command: string } | { kind: "takeover" }} Need
 * @typedef {Need & { id: string, turnId: string, settle: (values: string[]) => void }} OpenRequest
 */

const SECRETS = [
  /(?<=\bBearer\s)[\w.~+/=-]{8,}/gi,
  /(?<=(?:password|passwd|secret|token|api[_-]?key)=)[^\s&"']+/gi,
  /\b(?:sk-|gh[pousr]_|github_pat_|xox[abprs]-|AKIA|AIza)[\w-]{12,}/g,
];

/** @param {string} text */
function redact(text) {
  return SECRETS.reduce((rest, pattern) => rest.replace(pattern, "[redacted]"), text);
}

/**
 * A script has to send ids and labels back as they are, so a secret in one of them makes the whole question secret.
 * @param {Ask} ask
 */
export function isSecret(ask) {
  return ask.secret === true || [ask.id, ...(ask.options ?? [])].some((text) => redact(text) !== text);
}

/**
 * @param {string} requestId
 * @param {Ask} ask
 */
function describePrompt(requestId, ask) {
  if (isSecret(ask)) return { requestId, requiresOpenBot: true, questions: [] };
  const options = ask.options?.length ? ask.options.map((label) => ({ label, description: "" })) : null;
  const question = { id: ask.id, header: "Question", question: redact(ask.question), options };
  return { requestId, requiresOpenBot: false, questions: [question] };
}

/**
 * @param {{ id: string, threadId: string }} agent
 * @param {OpenRequest & { kind: "approval" }} request
 */
function describeApproval(agent, request) {
  return {
    requestId: request.id,
    agentId: agent.id,
    threadId: agent.threadId,
    turnId: request.turnId,
    kind: "command",
    command: redact(request.command),
    cwd: null,
    reason: null,
    grantRoot: null,
    permissions: null,
  };
}

/** @param {{ id: string, threadId: string, requests: Map<string, OpenRequest> }} agent */
export function describePending(agent) {
  const open = [...agent.requests.values()];
  return {
    prompts: open.filter((r) => r.kind === "prompt").map((r) => describePrompt(r.id, r.ask)),
    approvals: open.filter((r) => r.kind === "approval").map((r) => describeApproval(agent, r)),
    browserTakeovers: open
      .filter((r) => r.kind === "takeover")
      .map((r) => ({ requestId: r.id, requiresOpenBot: true })),
  };
}
