import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { Refusal } from "./http.mjs";
import { Store } from "./store.mjs";

/**
 * @typedef {{ id: string, role: "user" | "assistant", content: string, metadata: Record<string, unknown> }} Message
 * @typedef {{ id: string, topicId: string, title: string | null, messages: Message[] }} Conversation
 */

/** The history of WinClaw's tasks. */
export class Conversations {
  /** @type {Store<Conversation>} */
  #store;

  /** @param {string} dataDir */
  constructor(dataDir) {
    this.#store = new Store(join(dataDir, "conversations"));
  }

  /** @param {string} id */
  get(id) {
    const conversation = this.#store.read(id);
    if (!conversation) throw new Refusal(404, "There is no such conversation.");
    return conversation;
  }

  /**
   * Continues the conversation that a task names, or begins one.
   * @param {{ id?: string | null, topicId?: string | null, title?: string | null }} wanted
   * @returns {Conversation}
   */
  open({ id, topicId, title }) {
    const known = id ? this.#store.read(id) : undefined;
    if (known && topicId && known.topicId !== topicId) {
      throw new Refusal(409, "That conversation belongs to another topic.");
    }
    const conversation = known ?? {
      id: id || randomUUID(),
      topicId: topicId || randomUUID(),
      title: null,
      messages: [],
    };
    conversation.title = title ?? conversation.title;
    this.#store.write(conversation.id, conversation);
    return conversation;
  }

  /**
   * Saves a message, and gives its id.
   * @param {string} conversationId
   * @param {Message["role"]} role
   * @param {string} content
   * @param {Message["metadata"]} metadata
   */
  append(conversationId, role, content, metadata = {}) {
    const conversation = this.get(conversationId);
    const id = randomUUID();
    conversation.messages.push({ id, role, content, metadata });
    this.#store.write(conversationId, conversation);
    return id;
  }
}
