// What this host has on offer: models, accounts, knowledge bases and agents.

/**
 * @typedef {{ provider: string, model: string, efforts: string[], defaultEffort: string }} Model
 * @typedef {{ id: string, name: string, active: boolean, instruction: string, skipsAtLimit: boolean }} Routine
 * @typedef {{ id: string, name: string, localScripts: boolean, routines: Routine[] }} Profile
 */

export const EFFORTS = ["low", "medium", "high", "xhigh", "max"];

/**
 * The first model of a provider is its default.
 * @type {Model[]}
 */
export const MODELS = [
  { provider: "claude", model: "claude-opus-5-5", efforts: EFFORTS, defaultEffort: "medium" },
  { provider: "claude", model: "claude-haiku", efforts: ["low", "medium"], defaultEffort: "low" },
  { provider: "codex", model: "codex-large", efforts: ["low", "medium", "high", "xhigh"], defaultEffort: "high" },
  { provider: "codex", model: "codex-mini", efforts: ["low", "medium", "high"], defaultEffort: "medium" },
];

/** The accounts besides each provider's own sign-in. */
export const ACCOUNTS = [{ provider: "claude", id: "a0123456789abcdef" }];

export const KNOWLEDGE_BASES = ["handbook", "recipes"];

const AGENT_COUNT = 100;

/** @type {Profile[]} */
export const PROFILES = Array.from({ length: AGENT_COUNT }, (_, index) => {
  const number = index + 1;
  return {
    id: `agent-${number}`,
    name: `Agent ${number}`,
    localScripts: number !== AGENT_COUNT,
    routines: [
      { id: `wake-${number}`, name: "Wake", active: false, instruction: "Look into the event.", skipsAtLimit: false },
      { id: `report-${number}`, name: "Report", active: true, instruction: "Write the report.", skipsAtLimit: false },
      { id: `poll-${number}`, name: "Poll", active: true, instruction: "Check for news.", skipsAtLimit: true },
    ],
  };
});

/** What the ready line tells a test suite about this host. */
export const TARGET = {
  offAgent: PROFILES.find((profile) => !profile.localScripts)?.id,
  models: MODELS,
  spareAccount: ACCOUNTS[0],
  skippingRoutines: PROFILES.flatMap(({ routines }) => routines.filter((r) => r.skipsAtLimit).map((r) => r.id)),
  knowledgeBase: KNOWLEDGE_BASES[0],
};
