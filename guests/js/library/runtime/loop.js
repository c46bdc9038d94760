// Node's event loop. A turn runs the timers that are due, then input and output, then the immediates.
const native = require("../native");
const { check } = require("./errors");

/** @typedef {{ due: number, order: number, fire: (() => void) | undefined, isKept: boolean }} Timer */

const loop = {
  /** @type {(() => void)[]} */ ticks: [],
  /** Results of work that Node would do on a thread. @type {(() => void)[]} */ completions: [],
  /** @type {Set<{ fire: () => void, isKept: boolean }>} */ immediates: new Set(),
  /** By descriptor, or by `~descriptor` for writing. @type {Map<number, () => void>} */ watchers: new Map(),
  /** How many timers keep the program alive. */ keptTimers: 0,
  /** @type {(error: unknown) => void} */ onException: undefined,
  /** @type {(reason: unknown, promise: Promise<unknown>) => void} */ onRejection: undefined,
  /** Set once a signal is caught. Adds those that have arrived to the completions. @type {() => void} */
  collectSignals: undefined,
  guard,
  isAlive,
  run,
  schedule,
};

/** A binary heap. A cancelled timer has no `fire`, and stays until it comes to the top. @type {Timer[]} */
const timers = [];
let timersMade = 0;
/** The time that new timers count from, so that those of one callback fire in the order of their delays. */
let turnTime;

/** @type {Map<Promise<unknown>, unknown>} */
const rejections = new Map();
native.hooks.rejection = (promise, reason, isHandled) => {
  if (isHandled) rejections.delete(promise);
  else rejections.set(promise, reason);
};

/** @param {Timer} one @param {Timer} other */
const isBefore = (one, other) => one.due < other.due || (one.due === other.due && one.order < other.order);

/** @param {number} delay in milliseconds @param {() => void} fire @returns {Timer} */
function schedule(delay, fire) {
  const now = native.monotonic();
  if (turnTime === undefined || now - turnTime >= 1) turnTime = now;
  const timer = { due: turnTime + delay, order: timersMade++, fire, isKept: true };
  let place = timers.length;
  for (; place > 0 && isBefore(timer, timers[(place - 1) >> 1]); place = (place - 1) >> 1) {
    timers[place] = timers[(place - 1) >> 1];
  }
  timers[place] = timer;
  loop.keptTimers++;
  return timer;
}

function takeFirstTimer() {
  const [first, last] = [timers[0], timers.pop()];
  let place = 0;
  for (let child = 1; child < timers.length; child = 2 * place + 1) {
    if (child + 1 < timers.length && isBefore(timers[child + 1], timers[child])) child++;
    if (!isBefore(timers[child], last)) break;
    timers[place] = timers[child];
    place = child;
  }
  if (timers.length > 0) timers[place] = last;
  return first;
}

/** Tells whether the action ended without an exception. @param {() => void} action */
function attempt(action) {
  try {
    action();
    return true;
  } catch (error) {
    loop.onException(error);
    return false;
  }
}

/** Runs a callback, and then all the ticks and promise jobs that follow from it. @param {() => void} action */
function guard(action) {
  attempt(action);
  for (let isDrained = false; !isDrained || loop.ticks.length > 0 || rejections.size > 0;) {
    while (loop.ticks.length > 0) for (const tick of loop.ticks.splice(0)) attempt(tick);
    isDrained = attempt(native.drain);
    if (isDrained && loop.ticks.length === 0 && rejections.size > 0) {
      const [[promise, reason]] = rejections;
      rejections.delete(promise);
      attempt(() => loop.onRejection(reason, promise));
      isDrained = false;
    }
  }
}

function isAlive() {
  return (
    loop.keptTimers + loop.watchers.size + loop.completions.length > 0 ||
    [...loop.immediates].some((immediate) => immediate.isKept)
  );
}

function fireTimers() {
  const now = timers.length > 0 ? native.monotonic() : 0;
  while (timers.length > 0 && (timers[0].due <= now || !timers[0].fire)) {
    const timer = takeFirstTimer();
    const { fire } = timer;
    if (!fire) continue;
    timer.fire = undefined;
    if (timer.isKept) loop.keptTimers--;
    guard(fire);
  }
}

function awaitInput() {
  loop.collectSignals?.();
  const isBusy = loop.completions.length + loop.immediates.size > 0 || !isAlive();
  const patience = isBusy ? 0 : timers.length > 0 ? Math.max(Math.ceil(timers[0].due - native.monotonic()), 0) : -1;
  const watched = [...loop.watchers.keys()];
  if (watched.length === 0 && patience <= 0) return;
  for (const index of check(native.poll(watched, patience), "poll")) {
    const watcher = loop.watchers.get(watched[index]);
    if (watcher) guard(watcher);
  }
}

function run() {
  for (let isFirst = true; isAlive(); isFirst = false) {
    // Node takes over a millisecond to reach its loop, so scripts expect the shortest timers to come first.
    const early = isFirst && timers.length > 0 && timers[0].due - native.monotonic();
    if (early > 0 && early <= 1) native.poll([], 1);
    fireTimers();
    const completions = loop.completions.length;
    if (isFirst) runImmediates();
    awaitInput();
    for (const completion of loop.completions.splice(0, completions)) guard(completion);
    if (!isFirst || completions > 0) runImmediates();
  }
}

function runImmediates() {
  for (const immediate of [...loop.immediates]) if (loop.immediates.delete(immediate)) guard(immediate.fire);
}

module.exports = loop;
