// The way to the host.

const KEY = "key";

/**
 * Moves the link's key out of the address bar. Unlike a cookie, session storage is closed to other ports.
 */
export function takeKey() {
  const key = new URLSearchParams(location.hash.slice(1)).get(KEY);
  if (key) {
    sessionStorage.setItem(KEY, key);
    history.replaceState(null, "", location.pathname);
  }
}

/**
 * @param {string} path
 * @param {object} body
 * @returns {Promise<unknown>} The reply. An error's message is fit to show.
 */
export async function post(path, body) {
  const headers = { authorization: `Bearer ${sessionStorage.getItem(KEY)}`, "content-type": "application/json" };
  const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The host does not answer. If it was started again, open the new link that it printed.");
  });
  if (response.status === 401) throw new Error("Open the link that “agentwire ctl console” prints. It holds the key.");
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.error);
  return reply;
}
