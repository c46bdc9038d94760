const { expect, onAbort } = require("../runtime/errors");
const loop = require("../runtime/loop");

const LONGEST_DELAY = 2 ** 31 - 1;

/** The timers whose numbers have been asked for. @type {Map<number, Timeout>} */
const numbered = new Map();

class Timeout {
  /** @type {import("../runtime/loop").Timer} */ #timer;
  /** @type {number | undefined} */ #number;
  #isKept = true;
  #isClosed = false;
  #delay;
  #fire;

  /** @param {Function} callback @param {unknown} delay @param {unknown[]} values @param {boolean} repeats */
  constructor(callback, delay, values, repeats) {
    expect("callback", "function", callback);
    this.#delay = Number(delay) >= 1 && Number(delay) <= LONGEST_DELAY ? Math.trunc(Number(delay)) : 1;
    this.#fire = () => {
      if (repeats) this.refresh();
      callback.apply(this, values);
    };
    this.refresh();
  }

  /** @param {boolean} isKept */
  #keep(isKept) {
    if (this.#timer.fire && this.#timer.isKept !== isKept) loop.keptTimers += isKept ? 1 : -1;
    this.#timer.isKept = this.#isKept = isKept;
    return this;
  }

  #cancel() {
    if (this.#timer?.fire && this.#timer.isKept) loop.keptTimers--;
    if (this.#timer) this.#timer.fire = undefined;
  }

  refresh() {
    if (this.#isClosed) return this;
    this.#cancel();
    this.#timer = loop.schedule(this.#delay, this.#fire);
    return this.#keep(this.#isKept);
  }

  close() {
    this.#cancel();
    this.#isClosed = true;
    numbered.delete(this.#number);
    return this;
  }

  ref() {
    return this.#keep(true);
  }
  unref() {
    return this.#keep(false);
  }
  hasRef() {
    return this.#isKept;
  }

  [Symbol.toPrimitive]() {
    this.#number ??= this.#timer.order + 1;
    numbered.set(this.#number, this);
    return this.#number;
  }
}

class Immediate {
  isKept = true;

  /** @param {Function} callback @param {unknown[]} values */
  constructor(callback, values) {
    expect("callback", "function", callback);
    this.fire = () => callback.apply(this, values);
    loop.immediates.add(this);
  }

  ref() {
    return Object.assign(this, { isKept: true });
  }
  unref() {
    return Object.assign(this, { isKept: false });
  }
  hasRef() {
    return this.isKept;
  }
}

/** @type {(callback: Function, delay?: number, ...values: unknown[]) => Timeout} */
const setTimeout = (callback, delay, ...values) => new Timeout(callback, delay, values, false);
/** @type {typeof setTimeout} */
const setInterval = (callback, delay, ...values) => new Timeout(callback, delay, values, true);
/** @type {(callback: Function, ...values: unknown[]) => Immediate} */
const setImmediate = (callback, ...values) => new Immediate(callback, values);

/** @param {unknown} timer */
function clearTimeout(timer) {
  (timer instanceof Timeout ? timer : numbered.get(Number(timer)))?.close();
}

/** @param {Immediate} immediate */
function clearImmediate(immediate) {
  loop.immediates.delete(immediate);
}

/**
 * @param {(fire: () => void) => any} start @param {(timer: any) => void} cancel
 * @param {unknown} value @param {{ signal?: any, ref?: boolean }} [options]
 */
const promised = (start, cancel, value, { signal, ref } = {}) =>
  new Promise((resolve, reject) => {
    const timer = start(() => {
      unwatch();
      resolve(value);
    });
    if (ref === false) timer.unref();
    const unwatch = onAbort(signal, (error) => {
      cancel(timer);
      reject(error);
    });
  });

const promises = {
  /** @param {number} [delay] @param {unknown} [value] @param {object} [options] */
  setTimeout: (delay, value, options) => promised((fire) => setTimeout(fire, delay), clearTimeout, value, options),
  /** @param {unknown} [value] @param {object} [options] */
  setImmediate: (value, options) => promised(setImmediate, clearImmediate, value, options),
  /** @param {number} [delay] @param {unknown} [value] @param {object} [options] */
  async *setInterval(delay, value, options) {
    for (;;) yield await promises.setTimeout(delay, value, options);
  },
};

setTimeout[Symbol.for("nodejs.util.promisify.custom")] = promises.setTimeout;
setImmediate[Symbol.for("nodejs.util.promisify.custom")] = promises.setImmediate;

module.exports = {
  setTimeout,
  setInterval,
  setImmediate,
  clearTimeout,
  clearInterval: clearTimeout,
  clearImmediate,
  promises,
};
