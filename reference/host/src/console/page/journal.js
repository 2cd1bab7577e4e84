// The journal of clients' requests, newest first.

/** @import { Entry } from "./types.js" */
import { byId, h, sync } from "./dom.js";

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

/** @param {Entry[]} entries */
export function showJournal(entries) {
  const rows = entries.map((entry) => ({ ...entry, id: entry.number })).reverse();
  sync(byId("journal"), rows, ({ at, times, method, path, status, body, refusal, fault }) => {
    const summary = h(
      "summary",
      {},
      h("b", { class: status >= 400 ? "failed" : "completed" }, String(status)),
      h("code", { class: "gist" }, `${method} ${path}`),
      times > 1 && h("small", {}, `×${times}`),
      h("time", {}, CLOCK.format(at)),
    );
    const basis = refusal && h("p", {}, h("code", {}, refusal.requirement), " ", ...prose(refusal.sentence));
    return h(
      "li",
      {},
      h("details", {}, summary, h("pre", {}, [`${method} ${path}`, body].filter(Boolean).join("\n\n"))),
      refusal && h("div", { class: "refusal" }, h("p", {}, ...prose(refusal.message)), basis),
      fault && h("p", { class: "fault" }, `Injected fault: ${describe(fault)}`),
    );
  });
}

/** @param {string} sentence Text in which backticks mark code. */
function prose(sentence) {
  return sentence.split("`").map((part, place) => (place % 2 ? h("code", {}, part) : part));
}

/** @param {string | Record<string, number>} fault */
function describe(fault) {
  return typeof fault === "string" ? fault : Object.entries(fault).flat().join("=");
}
