// The routes of WinClaw's task API.

import { randomUUID } from "node:crypto";
import { z } from "zod";
import { KNOWLEDGE_BASES } from "./catalog.mjs";
import { createApp, jsonBody, localOnly, notFound, Refusal, replyToErrors, validate, wrongMethod } from "./http.mjs";
import { play, reasonOf } from "./script.mjs";

/** @import { Response } from "express" */
/** @import { Conversation, Conversations } from "./conversations.mjs" */

/** @typedef {z.infer<typeof TaskRequest>} Task */
/** @typedef {(type: string, fields: object) => void} Send */

const BODY_BYTES = 8 * 1024 * 1024;

const NotBlank = z.string().regex(/\S/, "must not be blank");
const CancelRequest = z.object({ request_id: NotBlank });
const TaskRequest = z.object({
  prompt: NotBlank,
  engine: z.enum(["pc_manager", "rag"]).nullish(),
  config_id: z.string().nullish(),
  topic_id: z.string().nullish(),
  conversation_id: z.string().nullish(),
  conversation_title: z.string().nullish(),
  model_override: z.string().nullish(),
  request_id: z.string().nullish(),
  metadata: z.record(z.string(), z.unknown()).nullish(),
  include_history: z.boolean().nullish(),
  temperature: z.number().min(0).nullish(),
  max_tokens: z.uint32().min(1).nullish(),
});

/**
 * JSON in ASCII alone, which every client decodes and splits into lines in the same way.
 * @param {object} value
 */
function asciiJson(value) {
  const escaped = (/** @type {string} */ unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value).replace(/[\u0080-\uffff]/g, escaped);
}

/**
 * @param {Response} res
 * @returns {Send}
 */
function openStream(res) {
  res.status(200).type("text/event-stream");
  return (type, fields) => {
    res.write(`data: ${asciiJson({ type, ...fields })}\n\n`);
  };
}

/**
 * @param {Task} task
 * @param {Conversation} conversation
 */
function rememberedTurns(task, conversation) {
  if (task.engine === "rag" && task.include_history === false) return 0;
  return conversation.messages.filter((message) => message.role === "assistant").length;
}

/**
 * Plays a task to its last event, and saves how it ended.
 * @param {Task} task
 * @param {{ conversations: Conversations, conversation: Conversation, send: Send, signal: AbortSignal }} context
 */
async function runTask(task, { conversations, conversation, send, signal }) {
  let answer = "";
  try {
    await play(task.prompt, {
      input: task.prompt,
      turns: rememberedTurns(task, conversation),
      signal,
      say(content) {
        answer += content;
        send("content", { content });
      },
      think(content) {
        send("reasoning", { content });
      },
      tool({ name, output }) {
        const id = randomUUID();
        send("tool_call", { id, name, arguments: {} });
        send("tool_result", { id, name, output, is_error: false });
      },
    });
    const messageId = conversations.append(conversation.id, "assistant", answer);
    send("done", { content: answer, assistant_message_id: messageId });
  } catch (error) {
    const reason = signal.aborted ? "The task was cancelled." : reasonOf(error);
    conversations.append(conversation.id, "assistant", answer || reason, { status: "error", error: reason });
    send("error", { message: reason, error: reason });
  }
}

/** @param {Conversations} conversations */
export function winclawApp(conversations) {
  /** @type {Map<string, AbortController>} */
  const running = new Map();
  const app = createApp();
  const json = jsonBody(BODY_BYTES);
  app.use(localOnly(["127.0.0.1", "localhost"]));

  app
    .route("/api/external/tasks/stream")
    .post(json, async (req, res) => {
      const task = validate(TaskRequest, req.body);
      if (task.engine === "rag" && !KNOWLEDGE_BASES.includes(task.config_id ?? "default")) {
        throw new Refusal(404, "There is no such knowledge base.");
      }
      const requestId = task.request_id || randomUUID();
      if (running.has(requestId)) throw new Refusal(409, "A task with that request_id is running.");
      const conversation = conversations.open({
        id: task.conversation_id,
        topicId: task.topic_id,
        title: task.conversation_title,
      });
      const userMessageId = conversations.append(conversation.id, "user", task.prompt, task.metadata ?? {});

      const abort = new AbortController();
      running.set(requestId, abort);
      res.on("close", () => abort.abort());
      const send = openStream(res);
      send("task", {
        topic_id: conversation.topicId,
        conversation_id: conversation.id,
        user_message_id: userMessageId,
        request_id: requestId,
      });
      send("connection", { status: "connected" });
      try {
        await runTask(task, { conversations, conversation, send, signal: abort.signal });
      } finally {
        running.delete(requestId);
        res.end();
      }
    })
    .all(wrongMethod);

  app
    .route("/api/external/tasks/cancel")
    .post(json, (req, res) => {
      const { request_id } = validate(CancelRequest, req.body);
      const abort = running.get(request_id);
      abort?.abort();
      const success = abort !== undefined;
      res.json({ success, request_id, message: success ? "The task is cancelled." : "No such task is running." });
    })
    .all(wrongMethod);

  app.use(notFound);
  app.use(replyToErrors((message) => ({ type: "error", message, error: message })));
  return app;
}
