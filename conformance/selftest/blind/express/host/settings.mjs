import { ACCOUNTS, MODELS } from "./catalog.mjs";
import { Refusal } from "./http.mjs";

/**
 * @typedef {{ provider: string, model: string, reasoningEffort: string, providerAccountId: string | null }} Settings
 */

/** @returns {Settings} */
export function defaultSettings() {
  const [{ provider, model, defaultEffort }] = MODELS;
  return { provider, model, reasoningEffort: defaultEffort, providerAccountId: null };
}

/**
 * @param {string} what
 * @param {string[]} valid
 */
function notOnOffer(what, valid) {
  return new Refusal(409, `That ${what} is not on offer. Choose one of: ${[...new Set(valid)].join(", ")}.`);
}

/**
 * @param {Settings} current
 * @param {Partial<Settings>} change
 */
function chooseModel(current, change) {
  const offered = MODELS.filter((entry) => change.provider === undefined || entry.provider === change.provider);
  if (offered.length === 0) {
    const providers = MODELS.map((entry) => entry.provider);
    throw notOnOffer("provider", providers);
  }
  if (change.provider !== undefined && change.model === undefined) return offered[0];
  const chosen = offered.find((entry) => entry.model === (change.model ?? current.model));
  if (chosen) return chosen;
  const models = offered.map((entry) => entry.model);
  throw notOnOffer("model", models);
}

/**
 * @param {Settings} current
 * @param {Partial<Settings>} change
 * @param {string} provider The provider after the change.
 */
function chooseAccount(current, change, provider) {
  const wanted = change.providerAccountId;
  if (wanted === undefined) return provider === current.provider ? current.providerAccountId : null;
  if (wanted === null || wanted === "default") return null;
  const accounts = ACCOUNTS.filter((account) => account.provider === provider).map((account) => account.id);
  if (!accounts.includes(wanted)) throw notOnOffer("account", ["default", ...accounts]);
  return wanted;
}

/**
 * Works out the settings after a change, or refuses it.
 * @param {Settings} current
 * @param {Partial<Settings>} change
 * @returns {Settings}
 */
export function resolveSettings(current, change) {
  const { provider, model, efforts, defaultEffort } = chooseModel(current, change);
  const keptEffort = efforts.includes(current.reasoningEffort) ? current.reasoningEffort : defaultEffort;
  const reasoningEffort = change.reasoningEffort ?? keptEffort;
  if (!efforts.includes(reasoningEffort)) throw notOnOffer("effort", efforts);
  return { provider, model, reasoningEffort, providerAccountId: chooseAccount(current, change, provider) };
}
