// A person uses the console in headless Chromium. AGENTWIRE, CHROMIUM and PWSH name the programs.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, afterEach, before, beforeEach, test } from "node:test";

const { chromium } = createRequire(import.meta.url)("playwright-core");
const { AGENTWIRE, CHROMIUM, PWSH } = process.env;
const ADA = "agent-1";

const scratch = mkdtempSync(join(tmpdir(), "console-"));
const folder = join(scratch, `我的 "data" it's ‘so’ $HOME [1] !x`);
const file = (name) => readFileSync(join(folder, name), "utf8");
const ctl = (...words) => execFileSync(AGENTWIRE, ["ctl", "--data-dir", folder, ...words], { encoding: "utf8" });
const plan = (steps) => ctl("next-turn", ADA, JSON.stringify(steps));

let host, link, winclaw, browser, page, errors;

before(async () => {
  const options = ["--data-dir", folder, "--winclaw-port", "0", "--log", "warn"];
  host = spawn(AGENTWIRE, ["serve", ...options], { stdio: ["ignore", "pipe", "inherit"] });
  for await (const line of createInterface(host.stdout)) {
    link ??= line.match(/console: (\S+)/)?.[1];
    winclaw = line.match(/WINCLAW_LOCAL_BASE_URL.*(http:[\d/.:]+)/)?.[1];
    if (winclaw) break;
  }
  browser = await chromium.launch({ executablePath: CHROMIUM });
});

after(async () => {
  await browser?.close();
  host.kill();
  await once(host, "exit");
  rmSync(scratch, { recursive: true });
});

beforeEach(async () => {
  ctl("reset");
  page = await browser.newPage({ permissions: ["clipboard-read", "clipboard-write"] });
  page.setDefaultTimeout(120_000);
  errors = [];
  page.on("pageerror", (error) => errors.push(error));
  await page.goto(link);
});

afterEach(async () => {
  await page.close();
  assert.deepEqual(errors, []);
});

const role = (kind, name) => page.getByRole(kind, { name });
const shows = (selector, text) => page.locator(selector, { hasText: text }).first().waitFor();

async function send(text) {
  await role("textbox", "Message Ada").fill(text);
  await page.keyboard.press("Enter");
}

function openbot(path, options) {
  const headers = { authorization: `Bearer ${file("automation/token")}`, ...options?.headers };
  return fetch(`${file("automation/url")}/v1/agents/${path}`, { ...options, headers });
}

test("a message, and all that an agent can ask of a person, by keyboard", async () => {
  plan([
    { think: "Weighing it" },
    { approve: "make \u202edeploy" },
    { ask: { id: "pin", question: "Your PIN?", secret: true } },
    { ask: { id: "build", question: "Which build?", options: ["Debug", "Release"] } },
    { takeover: "Solve the puzzle" },
  ]);
  await send("Ship it");
  await shows("#agents li", /Ada.*Needs you/);
  await shows(".doing", "Weighing it");
  await shows(".card", "make \\u{202e}deploy");
  await role("button", "Accept").press("Enter");

  const secret = page.locator("input[type=password]");
  await secret.pressSequentially("48");
  await openbot(`${ADA}/pending`);
  await shows("#journal", "/pending");
  await page.keyboard.type("15\n");

  await role("radio", "Release").press("Space");
  await page.keyboard.press("Enter");
  await shows(".card", "Solve the puzzle");
  await role("button", "I have finished").press("Enter");
  await shows("#agents li", /Ada.*Idle/);
  await shows(".answer", "accept4815Release");

  await role("button", "New chat").press("Enter");
  await shows(".divider", "New chat");
});

test("the switch turns Local scripts off and on", async () => {
  for (const [checked, status] of [
    [false, 403],
    [true, 200],
  ]) {
    await role("switch", "Local scripts for Ada").press("Space");
    await page.getByRole("switch", { name: "Local scripts for Ada", checked }).and(page.locator(":focus")).waitFor();
    assert.equal((await openbot(`${ADA}/pending`)).status, status);
  }
  await shows(".refusal", /Local scripts is off.*openbot\.guard\./);
});

for (const [name, shell] of [
  ["curl", ["sh", "-c"]],
  ["PowerShell", [PWSH, "-NoProfile", "-Command"]],
]) {
  test(`the copied ${name} command runs the routine, after a restart and past a proxy`, async () => {
    await role("combobox", "Shell").selectOption(name);
    await role("button", "Copy run command of Wake").click();
    await shows("#notice", "Copied");
    const command = await page.evaluate(() => navigator.clipboard.readText());
    assert.ok(command.includes(name === "curl" ? "curl" : "Invoke-RestMethod"));
    assert.ok(!command.includes(file("automation/token")));
    ctl("restart");
    // As a proxy, WinClaw's port would refuse the request.
    const proxy = { http_proxy: winclaw, HTTP_PROXY: winclaw, no_proxy: "", NO_PROXY: "" };
    const env = { ...process.env, ...proxy, POWERSHELL_TELEMETRY_OPTOUT: "1" };
    assert.doesNotMatch(execFileSync(shell[0], [...shell.slice(1), command], { env, encoding: "utf8" }), /warning/i);
    await shows(".input", /Run of routine-1.*The job has ended/s);
  });
}

test("a task's conversation shows, and markup from anywhere stays text", async () => {
  const markup = "<img src=x onerror=alert(1)>";
  const steps = [{ think: markup }, { tool: { name: markup, output: markup } }, { say: markup }, { fail: markup }];
  ctl("next-task", JSON.stringify(steps));
  const body = JSON.stringify({ prompt: markup, conversation_id: `${markup}&agent=#`, conversation_title: markup });
  const request = { method: "POST", headers: { "content-type": "application/json" }, body };
  await (await fetch(`${winclaw}/api/external/tasks/stream`, request)).text();
  await role("link", markup).click();
  for (const part of ["h1", ".input", ".doing .gist", ".doing code", ".answer", ".outcome", "#journal summary + pre"]) {
    await page.locator(part, { hasText: markup }).first().waitFor({ state: "attached" });
  }
  assert.equal(await page.locator("img").count(), 0);
});

test("the link is not the control token, leaves the address bar, and is needed", async () => {
  await shows("h1", "Ada");
  assert.equal(ctl("console").trim(), link);
  assert.ok(!link.includes(JSON.parse(file("control.json")).token) && !page.url().includes("key"));
  await page.reload();
  await shows("h1", "Ada");
  await page.evaluate(() => sessionStorage.clear());
  await page.reload();
  await shows("#trouble", "agentwire ctl console");
});
