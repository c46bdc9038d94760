// The system's signals: their numbers, and their way to the listeners of `process`.
const native = require("../native");
const { check, coded } = require("./errors");
const loop = require("./loop");

const NAMES =
  "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";

const signals = Object.fromEntries(NAMES.split(" ").map((name, index) => [`SIG${name}`, index + 1]));

/** @param {unknown} signal a name or a number @returns {number} */
function signalNumber(signal) {
  const number = typeof signal === "number" ? signal : signals[String(signal ?? "SIGTERM").toUpperCase()];
  if (!Number.isInteger(number)) throw coded(TypeError, "ERR_UNKNOWN_SIGNAL", `Unknown signal: ${signal}`);
  return number;
}

/** Has the signal emitted, or gives it back its usual effect. @param {any} process @param {string} name @param {boolean} isCaught */
function trap(process, name, isCaught) {
  if (!Object.hasOwn(signals, name)) return;
  check(native.trap(signals[name], Number(isCaught)), "uv_signal_start");
  loop.collectSignals = () => {
    const arrived = native.signals();
    for (const [name, number] of arrived ? Object.entries(signals) : []) {
      if ((arrived >>> number) & 1) loop.completions.push(() => process.emit(name, name, number));
    }
  };
}

module.exports = { signalNumber, signals, trap };
