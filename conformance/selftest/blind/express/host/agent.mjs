import { randomUUID } from "node:crypto";
import { runInput, wokenBy } from "./events.mjs";
import { Refusal } from "./http.mjs";
import { play, reasonOf } from "./script.mjs";
import { defaultSettings, resolveSettings } from "./settings.mjs";

/** @import { Profile, Routine } from "./catalog.mjs" */
/** @import { Wait } from "./events.mjs" */
/** @import { Fleet } from "./fleet.mjs" */
/** @import { Need, OpenRequest } from "./pending.mjs" */
/** @import { Await } from "./script.mjs" */
/** @import { Settings } from "./settings.mjs" */
/** @import { Store } from "./store.mjs" */

/**
 * @typedef {object} Delivery
 * @property {string} id
 * @property {"message" | "run"} kind
 * @property {string} messageId
 * @property {string} input All that the agent gets to read.
 * @property {string} request The part of the input that the caller wrote.
 * @property {"queued" | "running" | "completed" | "failed" | "interrupted" | "cancelled"} status
 * @property {string | null} turnId
 * @property {string | null} error
 * @property {string | null} answer
 */

/**
 * All of an agent that outlives the process.
 * @typedef {object} AgentState
 * @property {boolean} localScripts
 * @property {boolean} hidden
 * @property {Settings} settings
 * @property {string} threadId
 * @property {number} turns The turns that have ended since the last new chat.
 * @property {Delivery[]} deliveries
 * @property {{ id: string, role: "user" | "assistant" | "divider", content: string }[]} messages
 * @property {{ id: string, routineId: string, payload: string | null, deliveryId: string | null }[]} runs
 * @property {Wait[]} waits
 * @property {{ key: string, at: number, deliveryId: string }[]} retryKeys
 * @property {number[]} accepted When each request that counts against the hourly limit came.
 */

/** @typedef {{ delivery: Delivery, said: string, abort: AbortController }} Turn */

const HOUR = 60 * 60 * 1000;
const HOURLY_REQUESTS = 30;
const KEY_LIFETIME = 24 * HOUR;
const OPEN_WAITS = 20;
const WAIT_NOTE_CHARS = 500;

/** One OpenBot agent, which takes the work in its queue one turn at a time. */
export class Agent {
  #store;
  #fleet;
  /** @type {Turn | null} */
  #turn = null;
  /** @type {Map<string, OpenRequest>} */
  requests = new Map();

  /**
   * @param {Profile} profile
   * @param {Store<AgentState>} store
   * @param {Fleet} fleet
   */
  constructor(profile, store, fleet) {
    this.id = profile.id;
    this.name = profile.name;
    this.routines = profile.routines;
    this.#store = store;
    this.#fleet = fleet;
    /** @type {AgentState} */
    this.state = store.read(profile.id) ?? {
      localScripts: profile.localScripts,
      hidden: false,
      settings: defaultSettings(),
      threadId: randomUUID(),
      turns: 0,
      deliveries: [],
      messages: [],
      runs: [],
      waits: [],
      retryKeys: [],
      accepted: [],
    };
    this.#recover();
  }

  get threadId() {
    return this.state.threadId;
  }

  get queue() {
    return this.state.deliveries.filter((delivery) => delivery.status === "queued");
  }

  /** @param {string} id */
  delivery(id) {
    const delivery = this.state.deliveries.find((candidate) => candidate.id === id);
    if (!delivery) throw new Refusal(404, "The agent has no such delivery.");
    return delivery;
  }

  /** @param {string} id */
  routine(id) {
    const routine = this.routines.find((candidate) => candidate.id === id);
    if (!routine) throw new Refusal(404, "The agent has no such routine.");
    return routine;
  }

  /** @param {{ localScripts?: boolean, hidden?: boolean }} switches */
  setSwitches(switches) {
    Object.assign(this.state, switches);
    this.#save();
  }

  /**
   * @param {string} text
   * @param {string} key
   */
  sendMessage(text, key) {
    this.#admit();
    const now = this.#fleet.now();
    this.state.retryKeys = this.state.retryKeys.filter((entry) => now - entry.at < KEY_LIFETIME);
    const earlier = this.state.retryKeys.find((entry) => entry.key === key);
    const delivery = earlier ? this.delivery(earlier.deliveryId) : this.#enqueue("message", text, text);
    if (!earlier) this.state.retryKeys.push({ key, at: now, deliveryId: delivery.id });
    this.#save();
    this.startNext();
    const position = this.queue.indexOf(delivery) + 1 || null;
    return {
      messageId: delivery.messageId,
      deliveries: [{ id: delivery.id, recipientAgentId: this.id, status: delivery.status, position }],
    };
  }

  /**
   * @param {Routine} routine
   * @param {string | null} payload
   * @param {string | undefined} waitId
   */
  runRoutine(routine, payload, waitId) {
    this.#admit();
    let deliveryId = null;
    const dropped = routine.skipsAtLimit && this.#fleet.atUsageLimit(this.state.settings);
    if (!dropped) {
      const woken = wokenBy(this.state.waits, routine, waitId);
      this.state.waits = this.state.waits.filter((wait) => !woken.includes(wait));
      deliveryId = this.#enqueue("run", runInput(routine, payload, woken), payload ?? "").id;
    }
    const runId = randomUUID();
    this.state.runs.push({ id: runId, routineId: routine.id, payload, deliveryId });
    this.#save();
    this.startNext();
    return { runId, deliveryId };
  }

  /** @param {Partial<Settings>} change */
  changeSettings(change) {
    const current = this.state.settings;
    const next = resolveSettings(current, change);
    const movesAccount = next.provider !== current.provider || next.providerAccountId !== current.providerAccountId;
    if (movesAccount && this.#turn) throw new Refusal(409, "A working agent keeps its provider and account.");
    this.state.settings = next;
    this.#save();
    this.startNext();
    return next;
  }

  newChat() {
    if (this.#turn || this.queue.length > 0) throw new Refusal(409, "The agent has work to finish first.");
    this.state.turns = 0;
    this.state.messages.push({ id: randomUUID(), role: "divider", content: "" });
    this.#save();
  }

  stopTurn() {
    if (!this.#turn) throw new Refusal(409, "The agent is not working.");
    this.#endTurn(this.#turn, "interrupted", null);
  }

  /** @param {string} id */
  cancelDelivery(id) {
    const delivery = this.delivery(id);
    if (delivery.status !== "queued") throw new Refusal(409, "That delivery is not in the queue.");
    delivery.status = "cancelled";
    this.#save();
  }

  /** @param {string} id */
  closeWait(id) {
    if (!this.state.waits.some((wait) => wait.id === id)) throw new Refusal(404, "The agent has no such wait.");
    this.state.waits = this.state.waits.filter((wait) => wait.id !== id);
    this.#save();
  }

  history() {
    const runs = this.state.runs.map(({ deliveryId, ...run }) => ({
      ...run,
      status: deliveryId === null ? "cancelled" : this.delivery(deliveryId).status,
    }));
    const waits = this.state.waits.map(({ id, note, routineId }) => ({ id, note, routineId }));
    return { messages: this.state.messages, runs, waits };
  }

  /** Starts the oldest queued delivery, if the agent is free to. */
  startNext() {
    if (this.#turn || this.#fleet.atUsageLimit(this.state.settings)) return;
    const [delivery] = this.queue;
    if (!delivery) return;
    const turn = { delivery, said: "", abort: new AbortController() };
    const turnId = randomUUID();
    this.#turn = turn;
    delivery.status = "running";
    delivery.turnId = turnId;
    if (!this.state.messages.some((message) => message.id === delivery.messageId)) {
      this.state.messages.push({ id: delivery.messageId, role: "user", content: delivery.input });
    }
    this.#save();
    play(delivery.request, {
      input: delivery.input,
      turns: this.state.turns,
      signal: turn.abort.signal,
      say: (text) => {
        turn.said += text;
      },
      ask: (ask) => this.#needPerson(turnId, { kind: "prompt", ask }),
      approve: (command) => this.#needPerson(turnId, { kind: "approval", command }),
      takeover: () => this.#needPerson(turnId, { kind: "takeover" }),
      openWait: (wait) => this.#openWait(wait, delivery),
    }).then(
      () => this.#endTurn(turn, "completed", null),
      (error) => this.#endTurn(turn, "failed", reasonOf(error)),
    );
  }

  /** Deals with a turn that the last process left unfinished: a run is sent again, and a message is not. */
  #recover() {
    for (const delivery of this.state.deliveries) {
      if (delivery.status !== "running") continue;
      if (delivery.kind === "run") Object.assign(delivery, { status: "queued", turnId: null });
      else Object.assign(delivery, { status: "interrupted", error: "The host stopped during the turn." });
    }
  }

  /** Counts a message or run against the hourly limit, or refuses it. */
  #admit() {
    if (this.state.hidden) throw new Refusal(409, "The agent can take no work now.");
    const now = this.#fleet.now();
    const recent = this.state.accepted.filter((at) => now - at < HOUR);
    if (recent.length >= HOURLY_REQUESTS) throw new Refusal(429, "The agent's hourly limit is spent.");
    this.state.accepted = [...recent, now];
  }

  /**
   * @param {Delivery["kind"]} kind
   * @param {string} input
   * @param {string} request
   */
  #enqueue(kind, input, request) {
    /** @type {Delivery} */
    const delivery = {
      id: randomUUID(),
      kind,
      messageId: randomUUID(),
      input,
      request,
      status: "queued",
      turnId: null,
      error: null,
      answer: null,
    };
    this.state.deliveries.push(delivery);
    return delivery;
  }

  /**
   * @param {Turn} turn
   * @param {Delivery["status"]} status
   * @param {string | null} error
   */
  #endTurn(turn, status, error) {
    if (this.#turn !== turn) return;
    this.#turn = null;
    turn.abort.abort();
    this.requests.clear();
    Object.assign(turn.delivery, { status, error, answer: turn.said || null });
    if (turn.said) this.state.messages.push({ id: randomUUID(), role: "assistant", content: turn.said });
    this.state.turns += 1;
    this.#save();
    this.startNext();
  }

  /**
   * @param {string} turnId
   * @param {Need} need
   * @returns {Promise<string[]>}
   */
  #needPerson(turnId, need) {
    return new Promise((resolve) => {
      const id = randomUUID();
      /** @param {string[]} values */
      const settle = (values) => {
        this.requests.delete(id);
        resolve(values);
      };
      this.requests.set(id, { ...need, id, turnId, settle });
    });
  }

  /**
   * @param {Await} wait
   * @param {Delivery} delivery
   */
  #openWait({ note, routineId = null }, delivery) {
    if (this.state.waits.length >= OPEN_WAITS) throw new Error("The agent has too many open waits.");
    if (note.length > WAIT_NOTE_CHARS) throw new Error("The note is too long.");
    if (routineId !== null) this.routine(routineId);
    const id = randomUUID();
    this.state.waits.push({ id, note, routineId, request: delivery.request });
    this.#save();
    return id;
  }

  #save() {
    this.#store.write(this.id, this.state);
  }
}
