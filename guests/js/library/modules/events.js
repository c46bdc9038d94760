const { coded, expect, lacking, refuseOptions } = require("../runtime/errors");

/** A function and not a class, since older code inherits with `EventEmitter.call(this)`. @constructor @param {object} [options] */
function EventEmitter(options) {
  if (options) refuseOptions("an EventEmitter", options, "captureRejections");
}

/** Each list is replaced and never changed, so an `emit` under way is not disturbed. @param {any} emitter */
function tableOf(emitter) {
  if (!Object.hasOwn(emitter, "_events")) {
    Object.defineProperty(emitter, "_events", { value: Object.create(null), writable: true, configurable: true });
  }
  return emitter._events;
}

/** @param {any} emitter @param {string | symbol} name @param {any} listener @param {boolean} isFirst */
function add(emitter, name, listener, isFirst) {
  const table = tableOf(emitter);
  expect("listener", "function", listener);
  if (table.newListener) emitter.emit("newListener", name, listener.listener ?? listener);
  table[name] = isFirst ? [listener, ...(table[name] ?? [])] : [...(table[name] ?? []), listener];
  return emitter;
}

/** @param {any} emitter @param {string | symbol} name @param {Function} listener */
function forOneCall(emitter, name, listener) {
  let isSpent = false;
  /** @param {unknown[]} values */
  const wrapper = (...values) => {
    if (isSpent) return undefined;
    isSpent = true;
    emitter.removeListener(name, wrapper);
    return listener.apply(emitter, values);
  };
  wrapper.listener = expect("listener", "function", listener);
  return wrapper;
}

/** @type {Record<string, (this: any, name?: any, ...rest: any[]) => any>} */
const methods = {
  on(name, listener) {
    return add(this, name, listener, false);
  },
  prependListener(name, listener) {
    return add(this, name, listener, true);
  },
  once(name, listener) {
    return this.on(name, forOneCall(this, name, listener));
  },
  prependOnceListener(name, listener) {
    return this.prependListener(name, forOneCall(this, name, listener));
  },
  removeListener(name, listener) {
    const table = tableOf(this);
    const place =
      table[name]?.findLastIndex((/** @type {any} */ own) => own === listener || own.listener === listener) ?? -1;
    if (place < 0) return this;
    if (table[name].length === 1) delete table[name];
    else table[name] = table[name].toSpliced(place, 1);
    if (table.removeListener) this.emit("removeListener", name, listener.listener ?? listener);
    return this;
  },
  removeAllListeners(name) {
    // Those who are told of removals go last.
    for (const own of name === undefined
      ? [...this.eventNames().filter((/** @type {unknown} */ own) => own !== "removeListener"), "removeListener"]
      : [name]) {
      for (const listener of this.rawListeners(own).reverse()) this.removeListener(own, listener);
    }
    return this;
  },
  emit(name, ...values) {
    const listeners = this._events?.[name];
    if (!listeners && name === "error") {
      if (values[0] instanceof Error) throw values[0];
      const shown = require("../format/inspect").inspect(values[0]);
      throw Object.assign(coded(Error, "ERR_UNHANDLED_ERROR", `Unhandled error. (${shown})`), { context: values[0] });
    }
    if (!listeners) return false;
    for (let index = 0; index < listeners.length; index++) listeners[index].apply(this, values);
    return true;
  },
  rawListeners(name) {
    return [...(tableOf(this)[name] ?? [])];
  },
  listeners(name) {
    return this.rawListeners(name).map((/** @type {any} */ own) => own.listener ?? own);
  },
  listenerCount(name, listener) {
    if (!listener) return this._events?.[name]?.length ?? 0;
    return this.rawListeners(name).filter((/** @type {any} */ own) => own === listener || own.listener === listener)
      .length;
  },
  eventNames() {
    return Reflect.ownKeys(tableOf(this));
  },
  setMaxListeners(count) {
    return Object.defineProperty(this, "_maxListeners", { value: count, configurable: true });
  },
  getMaxListeners() {
    return this._maxListeners ?? 10;
  },
};
Object.assign(EventEmitter.prototype, methods, { addListener: methods.on, off: methods.removeListener });

/** @param {any} emitter @param {string | symbol} name @param {object} [options] @returns {Promise<any[]>} */
function once(emitter, name, options) {
  refuseOptions("events.once", options, "signal");
  return new Promise((resolve, reject) => {
    if (!emitter.once)
      return emitter.addEventListener(name, (/** @type {unknown} */ event) => resolve([event]), { once: true });
    emitter.once(name, (/** @type {unknown[]} */ ...values) => {
      emitter.off("error", reject);
      resolve(values);
    });
    if (name !== "error") emitter.once("error", reject);
  });
}

/** Listens from now on. @param {any} emitter @param {string} name @param {{ close?: string[] }} [options] */
function on(emitter, name, options) {
  refuseOptions("events.on", options, "signal");
  /** @type {{ events: unknown[][], wake?: (value?: unknown) => void, ending?: { error?: unknown } }} */
  const state = { events: [] };
  /** @type {[string, (...values: any[]) => void][]} */
  const listeners = [
    [name, (...values) => state.events.push(values)],
    ["error", (error) => Object.assign(state, { ending: { error } })],
    ...(options?.close ?? []).map(
      (closer) => /** @type {any} */ ([closer, () => Object.assign(state, { ending: {} })]),
    ),
  ];
  const wake = () => state.wake?.();
  for (const [own, listener] of listeners) emitter.on(own, listener).on(own, wake);
  return (async function* events() {
    try {
      while (state.events.length > 0 || !state.ending) {
        if (state.events.length === 0) await new Promise((wake) => Object.assign(state, { wake }));
        for (const event of state.events.splice(0)) yield event;
      }
      if ("error" in state.ending) throw state.ending.error;
    } finally {
      for (const [own, listener] of listeners) emitter.off(own, listener).off(own, wake);
    }
  })();
}

/** @type {any} */
const events = Object.assign(EventEmitter, { EventEmitter, once, on, defaultMaxListeners: 10 });
module.exports = lacking(
  events,
  "events.",
  "addAbortListener getEventListeners setMaxListeners EventEmitterAsyncResource",
);
