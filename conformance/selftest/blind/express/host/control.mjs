// The control API, through which a test does what a person does in the apps.

import { z } from "zod";
import {
  createApp,
  jsonBody,
  listen,
  localOnly,
  newToken,
  notFound,
  Refusal,
  replyToErrors,
  requireToken,
  validate,
} from "./http.mjs";

/** @import { Automation } from "./automation.mjs" */
/** @import { Conversations } from "./conversations.mjs" */
/** @import { Fleet } from "./fleet.mjs" */

/** @typedef {{ fleet: Fleet, automation: Automation, conversations: Conversations }} Parts */

const BODY_BYTES = 32 * 1024;

/**
 * @template {z.ZodRawShape} Shape
 * @param {Shape} fields
 * @param {(values: z.infer<z.ZodObject<Shape>>) => unknown} perform Gives what the action shows, if anything.
 * @returns {(body: unknown) => unknown}
 */
function action(fields, perform) {
  const schema = z.object(fields);
  return (body) => perform(validate(schema, body));
}

/** @param {Parts} parts */
function actionsOf({ fleet, automation, conversations }) {
  const text = z.string();
  const span = z.int().min(0);
  const agent = text.transform((id) => fleet.get(id));
  return new Map(
    Object.entries({
      "local-scripts": action({ agent, enabled: z.boolean() }, ({ agent, enabled }) => {
        agent.setSwitches({ localScripts: enabled });
        return automation.sync();
      }),
      hide: action({ agent }, ({ agent }) => agent.setSwitches({ hidden: true })),
      unhide: action({ agent }, ({ agent }) => agent.setSwitches({ hidden: false })),
      finish: action({ agent, request: text, answer: z.array(text).default([]) }, ({ agent, request, answer }) => {
        const open = agent.requests.get(request);
        if (!open || open.kind === "approval") throw new Refusal(409, "No such question or takeover is open.");
        open.settle(answer);
      }),
      "stop-turn": action({ agent }, ({ agent }) => agent.stopTurn()),
      "cancel-delivery": action({ agent, delivery: text }, ({ agent, delivery }) => agent.cancelDelivery(delivery)),
      "close-wait": action({ agent, wait: text }, ({ agent, wait }) => agent.closeWait(wait)),
      "set-usage-limit": action({ agent, resetsIn: span }, ({ agent, resetsIn }) =>
        fleet.setUsageLimit(agent.state.settings, resetsIn),
      ),
      "lift-usage-limit": action({ agent }, ({ agent }) => fleet.setUsageLimit(agent.state.settings, 0)),
      "advance-clock": action({ by: span }, ({ by }) => fleet.advanceClock(by)),
      "agent-history": action({ agent }, ({ agent }) => agent.history()),
      "conversation-history": action({ conversation: text }, ({ conversation }) => conversations.get(conversation)),
    }),
  );
}

/**
 * Starts the control API, and gives its entry for the ready line.
 * @param {Parts} parts
 */
export async function startControl(parts) {
  const actions = actionsOf(parts);
  const token = newToken();
  const app = createApp();
  app.use(localOnly(["127.0.0.1", "localhost"]), requireToken(token));
  app.post("/actions", jsonBody(BODY_BYTES), async (req, res) => {
    const perform = actions.get(validate(z.object({ action: z.string() }), req.body).action);
    if (!perform) throw new Refusal(409, "That action is not on offer.");
    res.json((await perform(req.body)) ?? { ok: true });
  });
  app.use(notFound);
  app.use(replyToErrors((error) => ({ error })));
  const { url } = await listen(app);
  return { url, token, actions: [...actions.keys()] };
}
