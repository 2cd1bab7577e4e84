import { join } from "node:path";
import { Agent } from "./agent.mjs";
import { PROFILES } from "./catalog.mjs";
import { Refusal } from "./http.mjs";
import { Store } from "./store.mjs";

/** @import { AgentState } from "./agent.mjs" */
/** @import { Settings } from "./settings.mjs" */

/** @typedef {{ clockOffset: number, usageResets: Record<string, number> }} SharedState */

const QUEUE_CHECK_MS = 1000;

/** @param {Settings} settings */
function accountKey({ provider, providerAccountId }) {
  return `${provider}/${providerAccountId ?? "default"}`;
}

/** All of OpenBot's agents, and what they share: the clock and the usage limits of their accounts. */
export class Fleet {
  /** @type {Store<SharedState>} */
  #store;
  /** @type {SharedState} */
  #shared;

  /** @param {string} dataDir */
  constructor(dataDir) {
    this.#store = new Store(join(dataDir, "shared"));
    this.#shared = this.#store.read("fleet") ?? { clockOffset: 0, usageResets: {} };
    /** @type {Store<AgentState>} */
    const agentStore = new Store(join(dataDir, "agents"));
    this.agents = PROFILES.map((profile) => new Agent(profile, agentStore, this));
    this.#startQueued();
    // Nothing announces that a usage limit has run out.
    setInterval(() => this.#startQueued(), QUEUE_CHECK_MS).unref();
  }

  /** @param {string} id */
  get(id) {
    const agent = this.agents.find((candidate) => candidate.id === id);
    if (!agent) throw new Refusal(404, "There is no such agent.");
    return agent;
  }

  now() {
    return Date.now() + this.#shared.clockOffset;
  }

  /** @param {number} milliseconds */
  advanceClock(milliseconds) {
    this.#shared.clockOffset += milliseconds;
    this.#changed();
  }

  /** @param {Settings} settings */
  atUsageLimit(settings) {
    return this.now() < (this.#shared.usageResets[accountKey(settings)] ?? 0);
  }

  /**
   * @param {Settings} settings
   * @param {number} resetsIn Zero lifts the limit.
   */
  setUsageLimit(settings, resetsIn) {
    this.#shared.usageResets[accountKey(settings)] = this.now() + resetsIn;
    this.#changed();
  }

  #changed() {
    this.#store.write("fleet", this.#shared);
    this.#startQueued();
  }

  #startQueued() {
    for (const agent of this.agents) agent.startNext();
  }
}
