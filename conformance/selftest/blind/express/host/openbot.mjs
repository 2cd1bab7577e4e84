// The routes of OpenBot's Local scripts API.

import { z } from "zod";
import { EFFORTS } from "./catalog.mjs";
import {
  createApp,
  jsonBody,
  localOnly,
  notFound,
  Refusal,
  replyToErrors,
  requireToken,
  validate,
  wrongMethod,
} from "./http.mjs";
import { describePending, isSecret } from "./pending.mjs";

/** @import { Response } from "express" */
/** @import { Agent } from "./agent.mjs" */
/** @import { Fleet } from "./fleet.mjs" */

const BODY_BYTES = 32 * 1024;
const PAYLOAD_CHARS = 4000;
const ID_CHARS = 128;
const ANSWER_ITEMS = 32;

const NotBlank = z.string().regex(/\S/, "must not be blank");
const Id = NotBlank.max(ID_CHARS);
const RunRequest = z.object({ payload: z.string().nullish(), waitId: Id.optional() });
const MessageRequest = z.object({ text: NotBlank, clientMessageId: Id });
const DecisionRequest = z.object({ decision: z.enum(["accept", "decline"]) });
const AnswerRequest = z.object({
  answers: z
    .record(z.string(), z.array(z.string()).max(ANSWER_ITEMS))
    .refine((answers) => Object.keys(answers).length <= ANSWER_ITEMS, "has too many keys"),
});
const SettingsRequest = z
  .strictObject({
    provider: NotBlank,
    model: NotBlank,
    reasoningEffort: z.enum(EFFORTS),
    providerAccountId: z
      .string()
      .regex(/^(default|a[0-9a-f]{16})$/)
      .nullable(),
  })
  .partial()
  .refine((change) => Object.keys(change).length > 0, "names no setting");

/**
 * The agent that the path names.
 * @param {Response} res
 * @returns {Agent}
 */
function agentOf(res) {
  return res.locals.agent;
}

function notOpen() {
  return new Refusal(409, "That request is not open to scripts.");
}

/**
 * @param {Fleet} fleet
 * @param {string} token
 */
export function openbotApp(fleet, token) {
  const app = createApp();
  const json = jsonBody(BODY_BYTES);
  app.use(localOnly(["127.0.0.1"]), requireToken(token));

  app.param("agentId", (_req, res, next, id) => {
    const agent = fleet.get(id);
    if (!agent.state.localScripts) throw new Refusal(403, "Local scripts is off for this agent.");
    res.locals.agent = agent;
    next();
  });

  app
    .route("/v1/agents")
    .get((_req, res) => {
      const listed = fleet.agents.filter(({ state }) => state.localScripts && !state.hidden);
      res.json(
        listed.map((agent) => ({
          id: agent.id,
          name: agent.name,
          routines: agent.routines.map(({ id, name, active }) => ({ id, name, active })),
        })),
      );
    })
    .all(wrongMethod);

  app
    .route("/v1/agents/:agentId/routines/:routineId/run")
    .post(json, (req, res) => {
      const agent = agentOf(res);
      const routine = agent.routine(req.params.routineId);
      const { payload = null, waitId } = validate(RunRequest, req.body);
      if (payload !== null && payload.length > PAYLOAD_CHARS) throw new Refusal(413, "The payload is too long.");
      res.status(202).json(agent.runRoutine(routine, payload, waitId));
    })
    .all(wrongMethod);

  app
    .route("/v1/agents/:agentId/messages")
    .post(json, (req, res) => {
      const { text, clientMessageId } = validate(MessageRequest, req.body);
      res.status(202).json(agentOf(res).sendMessage(text, clientMessageId));
    })
    .all(wrongMethod);

  app
    .route("/v1/agents/:agentId/deliveries/:deliveryId")
    .get((req, res) => {
      const { id, status, turnId, error, answer } = agentOf(res).delivery(req.params.deliveryId);
      res.json({ id, status, turnId, error, answer });
    })
    .all(wrongMethod);

  app
    .route("/v1/agents/:agentId/settings")
    .post(json, (req, res) => {
      const agent = agentOf(res);
      const settings = agent.changeSettings(validate(SettingsRequest, req.body));
      res.json({ id: agent.id, name: agent.name, ...settings });
    })
    .all(wrongMethod);

  app
    .route("/v1/agents/:agentId/context/clear")
    .post((_req, res) => {
      agentOf(res).newChat();
      res.json({ ok: true });
    })
    .all(wrongMethod);

  app
    .route("/v1/agents/:agentId/pending")
    .get((_req, res) => {
      res.json(describePending(agentOf(res)));
    })
    .all(wrongMethod);

  app
    .route("/v1/agents/:agentId/prompts/:requestId/answer")
    .post(json, (req, res) => {
      const { answers } = validate(AnswerRequest, req.body);
      const request = agentOf(res).requests.get(validate(Id, req.params.requestId));
      if (request?.kind !== "prompt" || isSecret(request.ask)) throw notOpen();
      request.settle(Object.hasOwn(answers, request.ask.id) ? answers[request.ask.id] : []);
      res.json({ ok: true });
    })
    .all(wrongMethod);

  app
    .route("/v1/agents/:agentId/approvals/:requestId/respond")
    .post(json, (req, res) => {
      const { decision } = validate(DecisionRequest, req.body);
      const request = agentOf(res).requests.get(validate(Id, req.params.requestId));
      if (request?.kind !== "approval") throw notOpen();
      request.settle([decision]);
      res.json({ ok: true });
    })
    .all(wrongMethod);

  app.use(notFound);
  app.use(replyToErrors((error) => ({ error })));
  return app;
}
