const { format, formatWithOptions, inspect } = require("../format/inspect");
const { coded, expect, lacking, refuseOptions } = require("../runtime/errors");
const { lazy, lazyFrom } = require("../runtime/lazy");
const loop = require("../runtime/loop");

const CUSTOM_PROMISIFY = Symbol.for("nodejs.util.promisify.custom");

/** @param {Function} original */
function promisify(original) {
  return (
    expect("original", "function", original)[CUSTOM_PROMISIFY] ??
    /** @this {unknown} @param {unknown[]} values */
    function promised(...values) {
      return new Promise((resolve, reject) =>
        original.call(this, ...values, (/** @type {unknown} */ error, /** @type {unknown} */ value) =>
          error ? reject(error) : resolve(value),
        ),
      );
    }
  );
}
promisify.custom = CUSTOM_PROMISIFY;

/** @param {Function} original */
function callbackify(original) {
  /** @this {unknown} @param {any[]} values */
  return function withCallback(...values) {
    const callback = values.pop();
    const report = (/** @type {unknown[]} */ ...outcome) => loop.ticks.push(() => callback(...outcome));
    original.apply(this, values).then(
      (/** @type {unknown} */ value) => report(null, value),
      (/** @type {unknown} */ reason) =>
        report(
          reason ||
            Object.assign(coded(Error, "ERR_FALSY_VALUE_REJECTION", "Promise was rejected with falsy value"), {
              reason,
            }),
        ),
    );
  };
}

/** @param {any} child @param {Function} parent */
function inherits(child, parent) {
  child.super_ = parent;
  Object.setPrototypeOf(child.prototype, parent.prototype);
}

/** @param {Function} original @param {string} message @param {string} [code] */
function deprecate(original, message, code) {
  let isWarned = false;
  /** @this {unknown} @param {unknown[]} values */
  return function deprecated(...values) {
    if (!isWarned) require("./process").emitWarning(message, "DeprecationWarning", code);
    isWarned = true;
    return new.target ? Reflect.construct(original, values, new.target) : original.apply(this, values);
  };
}

/** @param {string} section */
function debuglog(section) {
  const { env, pid, stderr } = /** @type {any} */ (require("./process"));
  const enabled = (env.NODE_DEBUG ?? "").toLowerCase().split(",").includes(section.toLowerCase());
  return Object.assign(
    (/** @type {unknown[]} */ ...values) =>
      void (enabled && stderr.write(`${section.toUpperCase()} ${pid}: ${format(...values)}\n`)),
    { enabled },
  );
}

/** @param {any} [configuration] */
function parseArgs(configuration = {}) {
  refuseOptions("util.parseArgs", configuration, "tokens", "allowNegative");
  const { argv, execArgv } = /** @type {any} */ (require("./process"));
  const isEvaluated = execArgv.some((/** @type {string} */ word) => /^(?:-e|-p|-pe|--eval|--print)(?:=|$)/.test(word));
  const {
    args = argv.slice(isEvaluated ? 1 : 2),
    options = {},
    strict = true,
    allowPositionals = !strict,
  } = configuration;
  const [words, values, positionals] = [[...args], Object.create(null), []];
  const complaint = (/** @type {string} */ code, /** @type {string} */ message) =>
    coded(TypeError, `ERR_PARSE_ARGS_${code}`, message);
  /** @param {string} name @param {string} written @param {string | undefined} attached */
  function take(name, written, attached) {
    const option = Object.hasOwn(options, name) ? options[name] : undefined;
    const value = attached ?? (option?.type === "string" ? words.shift() : undefined);
    const both = `${option?.short ? `-${option.short}, ` : ""}--${name}`;
    const advice = `. To specify a positional argument starting with a '-', place it at the end of the command after '--', as in '-- "${written}"`;
    if (strict && !option)
      throw complaint("UNKNOWN_OPTION", `Unknown option '${written}'${allowPositionals ? advice : ""}`);
    if (strict && option.type === "string" && value === undefined)
      throw complaint("INVALID_OPTION_VALUE", `Option '${both} <value>' argument missing`);
    if (strict && option.type === "boolean" && value !== undefined)
      throw complaint("INVALID_OPTION_VALUE", `Option '${both}' does not take an argument`);
    if (strict && attached === undefined && /^-./.test(value ?? ""))
      throw complaint("INVALID_OPTION_VALUE", `Option '${written}' argument is ambiguous.`);
    values[name] = option?.multiple ? [...(values[name] ?? []), value ?? true] : (value ?? true);
  }
  while (words.length > 0) {
    const word = words.shift();
    const long = /^--(.[^=]*)(?:=(.*))?$/s.exec(word);
    if (word === "--") positionals.push(...words.splice(0));
    else if (long) take(long[1], `--${long[1]}`, long[2]);
    else if (!/^-./.test(word)) positionals.push(word);
    else {
      for (let index = 1; index < word.length; index++) {
        const name = Object.keys(options).find((name) => options[name].short === word[index]) ?? word[index];
        const takesRest = options[name]?.type === "string";
        take(name, `-${word[index]}`, (takesRest && word.slice(index + 1)) || undefined);
        if (takesRest) break;
      }
    }
    if (positionals.length > 0 && !allowPositionals)
      throw complaint(
        "UNEXPECTED_POSITIONAL",
        `Unexpected argument '${positionals[0]}'. This command does not take positional arguments`,
      );
  }
  for (const [name, option] of Object.entries(options))
    if (option.default !== undefined) values[name] ??= option.default;
  return { values, positionals };
}

const util = {
  callbackify,
  debuglog,
  deprecate,
  format,
  formatWithOptions,
  inherits,
  inspect,
  parseArgs,
  promisify,
  isArray: Array.isArray,
  isDeepStrictEqual: (/** @type {unknown} */ one, /** @type {unknown} */ other) =>
    require("../format/equality").isDeepEqual(one, other, true),
  stripVTControlCharacters: (/** @type {string} */ text) => require("../format/layout").withoutEscapes(text),
};
lazy(util, "types", () => require("../format/types"), true);
lazyFrom(util, "TextEncoder TextDecoder", () => require("../web/encoding"), true);

module.exports = lacking(util, "util.", "MIMEType aborted getSystemErrorMap getSystemErrorName parseEnv styleText");
