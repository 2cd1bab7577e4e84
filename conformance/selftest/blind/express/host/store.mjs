import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/**
 * Replaces a private file in one step, so that neither a reader nor a kill meets half of it.
 * @param {string} path
 * @param {string} text
 */
export function replaceFile(path, text) {
  const draft = `${path}.${process.pid}.tmp`;
  writeFileSync(draft, text, { mode: 0o600 });
  renameSync(draft, path);
}

/**
 * A folder with one JSON file for each record. Writes are synchronous: what a reply promises is already saved.
 * @template T
 */
export class Store {
  #folder;

  /** @param {string} folder */
  constructor(folder) {
    this.#folder = folder;
    mkdirSync(folder, { recursive: true, mode: 0o700 });
  }

  /**
   * @param {string} key
   * @returns {T | undefined}
   */
  read(key) {
    const path = this.#path(key);
    return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : undefined;
  }

  /**
   * @param {string} key
   * @param {T} record
   */
  write(key, record) {
    replaceFile(this.#path(key), JSON.stringify(record));
  }

  /**
   * Callers choose some of the keys, so a key is never used as a file name.
   * @param {string} key
   */
  #path(key) {
    return join(this.#folder, `${createHash("sha256").update(key).digest("hex")}.json`);
  }
}
