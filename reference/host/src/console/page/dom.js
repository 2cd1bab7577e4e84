// All changes to the DOM go through here. Strings become text nodes, so text from an agent or client is never HTML.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | boolean | ((event: Event) => unknown)>} attributes A function is an event listener.
 * @param {...(Node | string | false | null | undefined)} children
 */
export function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @type {WeakMap<Element, { id: unknown, json: string }>} */
const drawn = new WeakMap();

/**
 * Makes `parent` show `items`. Unchanged elements are kept, so typing and selections survive an update.
 * @template {{ id: unknown }} Item
 * @param {HTMLElement} parent
 * @param {Item[]} items
 * @param {(item: Item) => HTMLElement} draw
 */
export function sync(parent, items, draw) {
  const wanted = new Set(items.map((item) => item.id));
  for (const child of [...parent.children]) if (!wanted.has(drawn.get(child)?.id)) child.remove();
  let next = parent.firstElementChild;
  for (const item of items) {
    const json = JSON.stringify(item);
    const old = next && drawn.get(next)?.id === item.id ? next : null;
    if (old) next = old.nextElementSibling;
    // Replacing an element while the mouse button is down on it would lose the click.
    if (old && (drawn.get(old)?.json === json || old.matches(":active"))) continue;
    const element = draw(item);
    drawn.set(element, { id: item.id, json });
    if (old) replace(old, element);
    else parent.insertBefore(element, next);
  }
  while (next?.nextElementSibling) next.nextElementSibling.remove();
  next?.remove();
}

/**
 * Replaces an element, and preserves its open `details` and the keyboard focus.
 * @param {Element} old
 * @param {Element} fresh
 */
function replace(old, fresh) {
  const folds = fresh.querySelectorAll("details");
  for (const [place, fold] of old.querySelectorAll("details").entries())
    folds[place]?.toggleAttribute("open", fold.open);
  /** @param {Element} parent */
  const controls = (parent) => [...parent.querySelectorAll("a, button, summary")];
  const focused = controls(old).findIndex((control) => control.matches(":focus"));
  old.replaceWith(fresh);
  /** @type {HTMLElement | undefined} */ (controls(fresh)[focused])?.focus({ preventScroll: true });
}

let fading = 0;

/** @param {string} text */
export function notify(text) {
  byId("notice").textContent = text;
  clearTimeout(fading);
  fading = setTimeout(() => byId("notice").replaceChildren(), 5000);
}
