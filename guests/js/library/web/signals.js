// Events as the web has them, and the abort signals that stand on them.

const { DOMException } = /** @type {any} */ (globalThis);

class Event {
  /** @type {EventTarget | null} */ target = null;
  defaultPrevented = false;

  /** @param {string} type @param {{ cancelable?: boolean }} [options] */
  constructor(type, options) {
    this.type = type;
    this.cancelable = Boolean(options?.cancelable);
  }

  preventDefault() {
    this.defaultPrevented = this.cancelable;
  }
}

class EventTarget {
  /** @type {{ type: string, listener: any, once?: boolean }[]} */ #entries = [];

  /** @param {string} type @param {unknown} listener @param {{ once?: boolean, signal?: AbortSignal }} [options] */
  addEventListener(type, listener, options) {
    if (options?.signal?.aborted || this.#entries.some((entry) => entry.type === type && entry.listener === listener))
      return;
    this.#entries.push({ type, listener, once: options?.once });
    options?.signal?.addEventListener("abort", () => this.removeEventListener(type, listener));
  }

  /** @param {string} type @param {unknown} listener */
  removeEventListener(type, listener) {
    this.#entries = this.#entries.filter((entry) => entry.type !== type || entry.listener !== listener);
  }

  /** @param {Event} event */
  dispatchEvent(event) {
    event.target = this;
    for (const { type, listener, once } of this.#entries.filter((entry) => entry.type === event.type)) {
      if (once) this.removeEventListener(type, listener);
      if (listener.handleEvent) listener.handleEvent(event);
      else listener.call(this, event);
    }
    return !event.defaultPrevented;
  }
}

class AbortSignal extends EventTarget {
  aborted = false;
  /** @type {unknown} */ reason;
  /** @type {((event: Event) => void) | null} */ onabort = null;

  throwIfAborted() {
    if (this.aborted) throw this.reason;
  }

  /** @param {unknown} [reason] */
  static abort(reason) {
    return abort(new AbortSignal(), reason);
  }

  /** @param {number} delay */
  static timeout(delay) {
    const signal = new AbortSignal();
    require("../modules/timers")
      .setTimeout(
        () => abort(signal, new DOMException("The operation was aborted due to timeout", "TimeoutError")),
        delay,
      )
      .unref();
    return signal;
  }
}

/** @param {AbortSignal} signal @param {unknown} reason */
function abort(signal, reason = new DOMException("This operation was aborted", "AbortError")) {
  if (signal.aborted) return signal;
  const event = new Event("abort");
  Object.assign(signal, { aborted: true, reason }).onabort?.(event);
  signal.dispatchEvent(event);
  return signal;
}

class AbortController {
  signal = new AbortSignal();

  /** @param {unknown} [reason] */
  abort(reason) {
    abort(this.signal, reason);
  }
}

module.exports = { AbortController, AbortSignal, Event, EventTarget };
