// Runs probes against a clean copy of the host and against a copy with one fault.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { parse } from "smol-toml";

/** @typedef {{ file: string, old: string, new: string }} Edit */

const ROOT = fileURLToPath(new URL(".", import.meta.url));
const PATIENCE_MS = 10_000;

export const MINUTE = 60_000;

/** @param {...object} steps */
export function script(...steps) {
  return `#script ${JSON.stringify(steps)}`;
}

/** Polls until `look` gives something truthy, and gives that. */
export async function until(look) {
  const deadline = Date.now() + PATIENCE_MS;
  while (Date.now() < deadline) {
    const found = await look();
    if (found) return found;
    await setTimeout(10);
  }
  throw new Error(`Waited in vain for ${look}`);
}

/** Sends a request on a connection of its own, and gives the reply once its headers are in. */
async function send(method, url, body, headers = {}) {
  const type = body === undefined ? {} : { "Content-Type": "application/json" };
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const outgoing = request(url, { method, headers: { ...type, ...headers }, agent: false, signal });
  outgoing.end(JSON.stringify(body));
  const [reply] = await once(outgoing, "response");
  return reply;
}

async function exchange(method, url, body, headers) {
  const reply = await send(method, url, body, headers);
  return { status: reply.statusCode, body: await json(reply) };
}

/** The body of a reply that a probe needs to have succeeded. */
export function accepted({ status, body }) {
  assert.ok(status < 300, `Refused with ${status}: ${JSON.stringify(body)}`);
  return body;
}

/** One OpenBot agent, as a script sees it. */
class AgentClient {
  constructor(host, number) {
    this.host = host;
    this.id = `agent-${number}`;
    this.routineId = `wake-${number}`;
  }

  get(path) {
    return this.host.openbot("GET", `/v1/agents/${this.id}${path}`);
  }

  post(path, body) {
    return this.host.openbot("POST", `/v1/agents/${this.id}${path}`, body);
  }

  control(action, fields) {
    return this.host.control(action, { agent: this.id, ...fields });
  }

  /** Sends a message, and gives the id of its delivery. */
  async message(text, clientMessageId = randomUUID()) {
    return accepted(await this.post("/messages", { text, clientMessageId })).deliveries[0].id;
  }

  /** Runs a routine, and gives the id of its delivery. */
  async run(body) {
    return accepted(await this.post(`/routines/${this.routineId}/run`, body)).deliveryId;
  }

  async delivery(id) {
    return accepted(await this.get(`/deliveries/${id}`));
  }

  /** Waits for a delivery to end, and gives its answer. */
  async answerOf(id) {
    await until(async () => !["queued", "starting", "running"].includes((await this.delivery(id)).status));
    return (await this.delivery(id)).answer;
  }

  /** Plays a turn to its end, and gives its answer. */
  async play(...steps) {
    return this.answerOf(await this.message(script(...steps)));
  }

  /** Waits for the first entry of one of the pending lists. */
  pending(list) {
    return until(async () => accepted(await this.get("/pending"))[list][0]);
  }
}

/** A copy of the host in a temporary folder, with its own data. */
export class Host {
  #folder = mkdtempSync(join(tmpdir(), "express-host-"));
  #child;

  /** @param {Edit[]} edits */
  install(edits) {
    cpSync(join(ROOT, "host"), join(this.#folder, "host"), { recursive: true });
    symlinkSync(join(ROOT, "node_modules"), join(this.#folder, "node_modules"));
    for (const edit of edits) {
      const path = join(this.#folder, edit.file);
      const pieces = readFileSync(path, "utf8").split(edit.old);
      assert.equal(pieces.length, 2, `This has to occur once in ${edit.file}: ${edit.old}`);
      writeFileSync(path, pieces.join(edit.new));
    }
  }

  async start() {
    const options = { cwd: this.#folder, stdio: ["ignore", "pipe", "inherit"] };
    this.#child = spawn(process.execPath, ["host/main.mjs", "data"], options);
    for await (const line of createInterface({ input: this.#child.stdout })) {
      this.ready = JSON.parse(line);
      return;
    }
    throw new Error("The host ended before it was ready.");
  }

  async stop(signal = "SIGTERM") {
    const child = this.#child;
    if (!child || child.exitCode !== null || child.signalCode !== null) return;
    child.kill(signal);
    await once(child, "exit");
  }

  kill() {
    return this.stop("SIGKILL");
  }

  async restart(signal) {
    await this.stop(signal);
    await this.start();
  }

  async remove() {
    await this.kill();
    rmSync(this.#folder, { recursive: true, force: true });
  }

  /** Reads one of the discovery files. */
  file(name) {
    return readFileSync(join(this.ready.automationDir, name), "utf8").trim();
  }

  agent(number = 1) {
    return new AgentClient(this, number);
  }

  openbot(method, path, body, headers) {
    const authorized = { Authorization: `Bearer ${this.file("token")}`, ...headers };
    return exchange(method, this.file("url") + path, body, authorized);
  }

  async control(action, fields) {
    const { url, token } = this.ready.control;
    const headers = { Authorization: `Bearer ${token}` };
    return accepted(await exchange("POST", `${url}/actions`, { action, ...fields }, headers));
  }

  /** Starts a WinClaw task. `events` grows as they come, and `ended` gives them all when the stream is over. */
  async startTask(body) {
    const reply = await send("POST", `${this.ready.winclawUrl}/api/external/tasks/stream`, body);
    const events = [];
    const lines = createInterface({ input: reply });
    lines.on("line", (line) => line.startsWith("data: ") && events.push(JSON.parse(line.slice(6))));
    const ended = once(lines, "close").then(() => events);
    // A probe may leave a stream open, which then breaks when the host is removed.
    ended.catch(() => {});
    return { status: reply.statusCode, events, ended };
  }

  /** Runs a WinClaw task, and gives its events. */
  async task(body) {
    return (await this.startTask(body)).ended;
  }

  cancelTask(requestId) {
    return exchange("POST", `${this.ready.winclawUrl}/api/external/tasks/cancel`, { request_id: requestId });
  }
}

async function verdict(probe, edits) {
  const host = new Host();
  try {
    host.install(edits);
    await host.start();
    return await probe(host);
  } finally {
    await host.remove();
  }
}

/**
 * Adds a test for each fault of a file. A probe gives true if the host keeps the vendor's word, and false if not.
 * One that throws fails its test on either host, so a fault that merely crashes the host proves nothing.
 * @param {string} file
 * @param {Record<string, (host: Host) => Promise<boolean>>} probes By the name of the fault.
 */
export function testFaults(file, probes) {
  const faults = parse(readFileSync(join(ROOT, file), "utf8")).fault;
  assert.deepEqual(Object.keys(probes).sort(), faults.map((fault) => fault.name).sort());
  for (const { name, edit } of faults) {
    test(name, async () => {
      assert.equal(await verdict(probes[name], []), true, "The probe has to hold on the clean host.");
      assert.equal(await verdict(probes[name], edit), false, "The probe must not hold on the faulty host.");
    });
  }
}
