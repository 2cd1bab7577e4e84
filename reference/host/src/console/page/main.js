// Polls the host for changes, and shows them.

/** @import { Act, Subject, View } from "./types.js" */
import { showHeading, showTurns } from "./conversation.js";
import { byId, notify } from "./dom.js";
import { enter, post } from "./host.js";
import { showJournal } from "./journal.js";
import { showRequests } from "./requests.js";
import { showRoutines } from "./routines.js";
import { showAgents, showConversations } from "./sidebar.js";

const PAUSE_MS = { visible: 250, hidden: 2000 };
const PAGE = 50;

const shell = /** @type {HTMLSelectElement} */ (byId("shell"));
const text = /** @type {HTMLTextAreaElement} */ (byId("text"));
const composer = /** @type {HTMLFormElement} */ (byId("composer"));

/** How many of each list to show. */
const most = { turns: PAGE, conversations: PAGE, entries: PAGE };
/** Cached parts of the view, which the host omits until they change. @type {Pick<View, "history" | "journal">} */
const seen = {};
/** Counts local changes. A view that was requested before the latest change is stale. */
let changes = 0;
let wake = () => {};

/** @returns {Subject | null} */
function subject() {
  const place = new URLSearchParams(location.hash.slice(1));
  const [agent, conversation] = [place.get("agent"), place.get("conversation")];
  return agent ? { agent } : conversation ? { conversation } : null;
}

function refresh() {
  seen.history = seen.journal = undefined;
  changes += 1;
  wake();
}

/** @type {Act} */
async function act(action) {
  try {
    await post("act", action);
    return true;
  } catch (error) {
    notify(/** @type {Error} */ (error).message);
    return false;
  } finally {
    refresh();
  }
}

/**
 * @param {View} view
 * @param {Subject | null} shown
 */
function show(view, shown) {
  const { conversations, turns } = seen.history ?? { conversations: [], turns: [] };
  const entries = seen.journal?.entries ?? [];
  const agent = view.agents.find(({ id }) => shown && "agent" in shown && id === shown.agent);
  const id = shown && "conversation" in shown && shown.conversation;
  const conversation = id ? (conversations.find((listed) => listed.id === id) ?? { id, title: id }) : undefined;
  const [first] = view.agents;
  if (first && !agent && !conversation) location.replace(`#${new URLSearchParams({ agent: first.id })}`);

  byId("console").hidden = false;
  const scroller = byId("scroller");
  const wasAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 8;
  showAgents(view.agents, agent, act);
  showConversations(conversations, conversation);
  showHeading(agent, conversation, act);
  showTurns(turns, view.progress, agent, act);
  showRequests(agent, act);
  showRoutines(view.routines, agent, shell.value);
  showJournal(entries);
  byId("more-entries").hidden = entries.length < most.entries;
  byId("more-turns").hidden = turns.length < most.turns;
  byId("more-conversations").hidden = conversations.length < most.conversations;
  composer.hidden = !agent;
  text.ariaLabel = text.placeholder = `Message ${agent?.name}`;
  if (wasAtEnd) scroller.scrollTop = scroller.scrollHeight;

  const waiting = view.agents.filter(({ requests }) => requests.length > 0).length;
  document.title = waiting ? `(${waiting}) agentwire` : "agentwire";
}

async function update() {
  const [asked, shown] = [changes, subject()];
  const query = { subject: shown, most, epoch: seen.history?.epoch, revision: seen.journal?.revision };
  const view = /** @type {View} */ (await post("view", query));
  if (asked !== changes) return;
  seen.history = view.history ?? seen.history;
  seen.journal = view.journal ?? seen.journal;
  show(view, shown);
}

async function follow() {
  const trouble = byId("trouble");
  for (;;) {
    const asked = changes;
    const problem = await update().then(
      () => "",
      (/** @type {Error} */ error) => error.message,
    );
    if (trouble.textContent !== problem) Object.assign(trouble, { textContent: problem, hidden: !problem });
    if (asked !== changes) continue;
    await new Promise((resolve) => {
      wake = () => resolve(null);
      setTimeout(wake, PAUSE_MS[document.visibilityState]);
    });
  }
}

composer.addEventListener("submit", async (event) => {
  event.preventDefault();
  const draft = text.value;
  text.value = "";
  byId("scroller").scrollTop = byId("scroller").scrollHeight;
  if (!(await act({ action: "send-message", ...subject(), text: draft }))) text.value = draft + text.value;
});
text.addEventListener("keydown", (event) => {
  // While an input method (IME) is composing, Enter picks a character and must not submit.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  composer.requestSubmit();
});
for (const list of /** @type {const} */ (["turns", "conversations", "entries"])) {
  byId(`more-${list}`).addEventListener("click", () => {
    most[list] += PAGE;
    refresh();
  });
}
byId("clear-journal").addEventListener("click", () => act({ action: "clear-journal" }));
shell.addEventListener("change", refresh);
document.addEventListener("visibilitychange", refresh);
addEventListener("hashchange", async () => {
  await enter();
  most.turns = PAGE;
  byId("turns").replaceChildren();
  refresh();
});

if (navigator.userAgent.includes("Windows")) shell.value = "powershell";
await enter();
follow();
