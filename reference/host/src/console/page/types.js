// What the host sends. Only the type checker reads this file.

/**
 * @typedef {{ label: string, description: string }} Option
 * @typedef {{ id: string, header: string, question: string, options: Option[] | null }} Question
 * @typedef {{ kind: "question", id: string, secret: boolean, questions: Question[] }} Prompt
 * @typedef {{ kind: "approval", id: string, details: Record<string, unknown> }} Approval
 * @typedef {{ kind: "takeover", id: string, reason: string }} Takeover
 * @typedef {Prompt | Approval | Takeover} Attention
 *
 * @typedef {object} Agent
 * @property {string} id
 * @property {string} name
 * @property {string} model
 * @property {"idle" | "working" | "needs-person" | "held"} state
 * @property {boolean} localScripts
 * @property {boolean} hidden
 * @property {number} queued
 * @property {Attention[]} requests
 *
 * @typedef {{ id: string, name: string, active: boolean, commands: Record<string, string> }} Routine
 * @typedef {{ id: string, title: string }} Conversation
 *
 * @typedef {{ kind: "reasoning", text: string }} Reasoning
 * @typedef {{ kind: "tool", name: string, arguments: string, output: string | null, isError: boolean }} Tool
 * @typedef {Reasoning | Tool | { kind: "more" }} Doing
 * @typedef {{ seq: number, answer: string, activity: Doing[] }} Progress
 * @typedef {object} Work
 * @property {string} id
 * @property {"message" | "run" | "task" | "divider"} kind
 * @property {string} status
 * @property {string | null} routineId
 * @property {string} input
 * @property {string | null} error
 * @typedef {Work & Progress} Turn
 *
 * @typedef {object} Entry
 * @property {number} number
 * @property {number} at
 * @property {number} times
 * @property {string} method
 * @property {string} path
 * @property {number} status
 * @property {string} [body]
 * @property {{ message: string, requirement: string, sentence: string }} [refusal]
 * @property {string | Record<string, number>} [fault]
 *
 * @typedef {{ agent: string } | { conversation: string }} Subject
 *
 * @typedef {object} View `history` and `journal` are absent if the page already has their latest version.
 * @property {Agent[]} agents
 * @property {Routine[]} routines
 * @property {Progress[]} progress
 * @property {{ epoch: number, conversations: Conversation[], turns: Turn[] }} [history]
 * @property {{ revision: number, entries: Entry[] }} [journal]
 *
 * @typedef {(action: { action: string } & Record<string, unknown>) => Promise<boolean>} Act
 */

export {};
