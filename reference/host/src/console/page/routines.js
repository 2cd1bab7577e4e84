// An agent's routines, and the commands that run them.

/** @import { Agent, Routine } from "./types.js" */
import { byId, h, notify, sync } from "./dom.js";

/**
 * @param {Routine[]} routines
 * @param {Agent | undefined} agent
 * @param {string} shell
 */
export function showRoutines(routines, agent, shell) {
  byId("routines-panel").hidden = !agent;
  const rows = routines.map((routine) => ({ ...routine, command: agent?.localScripts && routine.commands[shell] }));
  sync(byId("routines"), rows, ({ id, name, active, command }) => {
    const summary = h("summary", {}, h("b", {}, name), h("span", { class: "gist" }, active ? id : `${id} · paused`));
    const details = h(
      "details",
      {},
      summary,
      h("pre", {}, command || "Turn Local scripts on to run it from a script."),
    );
    const copy = () =>
      navigator.clipboard.writeText(command || "").then(
        () => notify(`Copied the command that runs ${name}.`),
        () => {
          details.open = true;
          notify("The browser would not copy. Select the command instead.");
        },
      );
    const attributes = { type: "button", disabled: !command, "aria-label": `Copy run command of ${name}`, click: copy };
    return h("li", {}, details, h("button", attributes, "Copy run command"));
  });
}
