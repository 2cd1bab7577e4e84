// A scripted host of OpenBot's Local scripts API and WinClaw's task API.
//
//   node host/main.mjs DATA_DIR
//
// WinClaw's API takes a free port, or the one in WINCLAW_PORT. Its clients look at 9199 by default.

import { resolve } from "node:path";
import { Automation } from "./automation.mjs";
import { TARGET } from "./catalog.mjs";
import { startControl } from "./control.mjs";
import { Conversations } from "./conversations.mjs";
import { Fleet } from "./fleet.mjs";
import { listen } from "./http.mjs";
import { winclawApp } from "./winclaw.mjs";

if (process.argv.length !== 3) {
  console.error("Usage: node host/main.mjs DATA_DIR");
  process.exit(2);
}

const dataDir = resolve(process.argv[2]);
const fleet = new Fleet(dataDir);
const conversations = new Conversations(dataDir);
const automation = new Automation(dataDir, fleet);

// Every change is saved as it is made, so only the discovery files need cleaning up.
process.on("exit", () => automation.close());
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => process.exit(0));

await automation.sync();
const winclaw = await listen(winclawApp(conversations), Number(process.env.WINCLAW_PORT ?? 0));
const control = await startControl({ fleet, automation, conversations });

console.log(JSON.stringify({ automationDir: automation.folder, winclawUrl: winclaw.url, control, target: TARGET }));
