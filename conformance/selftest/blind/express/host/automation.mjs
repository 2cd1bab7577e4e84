import { chmodSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { listen, newToken } from "./http.mjs";
import { openbotApp } from "./openbot.mjs";
import { replaceFile } from "./store.mjs";

/** @import { Fleet } from "./fleet.mjs" */

const FILES = ["url", "token", "headers"];

/** OpenBot's listener, and the files through which a script finds it. */
export class Automation {
  #fleet;
  /** @type {{ close: () => void } | null} */
  #listener = null;
  #syncing = Promise.resolve();

  /**
   * @param {string} dataDir
   * @param {Fleet} fleet
   */
  constructor(dataDir, fleet) {
    this.folder = join(dataDir, "automation");
    this.#fleet = fleet;
  }

  /** Opens or closes, so that the API is there just while some agent allows local scripts. */
  sync() {
    const step = async () => {
      const wanted = this.#fleet.agents.some(({ state }) => state.localScripts);
      if (!wanted) this.close();
      else if (!this.#listener) await this.#open();
    };
    this.#syncing = this.#syncing.then(step, step);
    return this.#syncing;
  }

  close() {
    for (const name of FILES) rmSync(join(this.folder, name), { force: true });
    this.#listener?.close();
    this.#listener = null;
  }

  async #open() {
    const token = newToken();
    const listener = await listen(openbotApp(this.#fleet, token));
    this.#listener = listener;
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    chmodSync(this.folder, 0o700);
    replaceFile(join(this.folder, "token"), token);
    replaceFile(join(this.folder, "headers"), `Authorization: Bearer ${token}\n`);
    replaceFile(join(this.folder, "url"), listener.url);
  }
}
