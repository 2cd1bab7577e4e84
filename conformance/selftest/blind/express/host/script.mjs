// The stand-in for a model: it plays the `#script` line of its input.

import { setImmediate, setTimeout } from "node:timers/promises";

/**
 * @typedef {{ id: string, question: string, options?: string[] | null, secret?: boolean }} Ask
 * @typedef {{ note: string, routineId?: string | null }} Await
 * @typedef {{ name: string, output: string }} Tool
 * @typedef {{ say: string } | { think: string } | { tool: Tool } | { sleep: number } | { echo: "input" | "turns" }
 *   | { fail: string } | { repeat: { times: number, steps: Step[] } } | { ask: Ask } | { approve: string }
 *   | { takeover: string } | { await: Await }} Step
 */

/**
 * What a turn knows, and what it can do. A step that the stage lacks fails the turn.
 * @typedef {object} Stage
 * @property {string} input
 * @property {number} turns How many earlier turns the agent remembers.
 * @property {AbortSignal} signal
 * @property {(text: string) => void} say
 * @property {(text: string) => void} [think]
 * @property {(tool: Tool) => void} [tool]
 * @property {(ask: Ask) => Promise<string[]>} [ask]
 * @property {(command: string) => Promise<string[]>} [approve]
 * @property {(reason: string) => Promise<string[]>} [takeover]
 * @property {(wait: Await) => string} [openWait]
 */

const PREFIX = "#script ";
const STEPS_BETWEEN_PAUSES = 256;
const LONGEST_TIMER = 2 ** 31 - 1;

/**
 * @param {string} text
 * @returns {Step[]}
 */
function findScript(text) {
  const line = text.split("\n").find((candidate) => candidate.startsWith(PREFIX));
  if (line === undefined) return [{ say: "Done." }];
  const steps = JSON.parse(line.slice(PREFIX.length));
  if (!Array.isArray(steps)) throw new Error("A script has to be an array of steps.");
  return steps;
}

/**
 * @param {Step[]} steps
 * @returns {Generator<Step>}
 */
function* unroll(steps) {
  for (const step of steps) {
    if (!("repeat" in step)) {
      yield step;
      continue;
    }
    for (let round = 0; round < step.repeat.times; round++) {
      yield step;
      yield* unroll(step.repeat.steps);
    }
  }
}

/**
 * @param {Step} step
 * @param {Stage} stage
 */
async function perform(step, stage) {
  if ("say" in step) stage.say(step.say);
  else if ("think" in step) stage.think?.(step.think);
  else if ("tool" in step) stage.tool?.(step.tool);
  else if ("sleep" in step) await setTimeout(Math.min(step.sleep, LONGEST_TIMER), null, { signal: stage.signal });
  else if ("echo" in step) stage.say(step.echo === "input" ? stage.input : String(stage.turns));
  else if ("fail" in step) throw new Error(step.fail);
  else if ("ask" in step && stage.ask) stage.say((await stage.ask(step.ask)).join(", "));
  else if ("approve" in step && stage.approve) stage.say((await stage.approve(step.approve)).join());
  else if ("takeover" in step && stage.takeover) await stage.takeover(step.takeover);
  else if ("await" in step && stage.openWait) stage.say(stage.openWait(step.await));
  else if (!("repeat" in step)) throw new Error(`The step "${Object.keys(step)}" cannot be played here.`);
}

/**
 * Plays one turn. It rejects if the turn fails or is aborted.
 * @param {string} source The text in which to look for a script.
 * @param {Stage} stage
 */
export async function play(source, stage) {
  let played = 0;
  for (const step of unroll(findScript(source))) {
    // A long script must not keep the listeners from answering.
    if (played++ % STEPS_BETWEEN_PAUSES === 0) await setImmediate();
    stage.signal.throwIfAborted();
    await perform(step, stage);
  }
}

/** @param {unknown} error */
export function reasonOf(error) {
  return error instanceof Error ? error.message : String(error);
}
