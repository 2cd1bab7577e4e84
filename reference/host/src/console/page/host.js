// Requests to the host.

const KEY = "key";

/**
 * Exchanges the link's ticket for the key. The key goes in session storage, because other ports could read a cookie.
 */
export async function enter() {
  const ticket = new URLSearchParams(location.hash.slice(1)).get(KEY);
  if (!ticket) return;
  history.replaceState(null, "", location.pathname);
  // If the ticket is refused, the tab may still have the key. If not, the next request shows a helpful error.
  const key = await post("enter", { ticket }).catch(() => null);
  if (key) sessionStorage.setItem(KEY, String(key));
}

/**
 * @param {string} path
 * @param {object} body
 * @returns {Promise<unknown>} The reply. The message of an error can be shown to the user.
 */
export async function post(path, body) {
  const headers = { authorization: `Bearer ${sessionStorage.getItem(KEY)}`, "content-type": "application/json" };
  const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The host does not answer. If it was started again, open the new link that it printed.");
  });
  if (response.status === 401) throw new Error("This tab has no key. “agentwire ctl console” prints a fresh link.");
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.error);
  return reply;
}
