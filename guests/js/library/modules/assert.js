const { isDeepEqual } = require("../format/equality");
const { inspect } = require("../format/inspect");
const { expect, lacking } = require("../runtime/errors");

/** @param {unknown} value */
const show = (value) =>
  inspect(value, {
    compact: false,
    depth: 1000,
    maxArrayLength: null,
    breakLength: Number.POSITIVE_INFINITY,
    sorted: true,
  });

/** Marks the lines that differ, leaving out those that the two share at the start and at the end. @param {string[]} actual @param {string[]} expected */
function difference(actual, expected) {
  let shared = 0;
  while (shared < Math.min(actual.length, expected.length) && actual.at(-1 - shared) === expected.at(-1 - shared))
    shared++;
  const [own, wanted] = [actual, expected].map((lines) => lines.slice(0, lines.length - shared));
  const [lines, missing] = [[], []];
  for (let index = 0; index < Math.max(own.length, wanted.length); index++) {
    if (own[index]?.replace(/,$/, "") === wanted[index]?.replace(/,$/, "")) {
      lines.push(...missing.splice(0), `  ${own[index].endsWith(",") ? own[index] : wanted[index]}`);
      continue;
    }
    if (index < own.length) lines.push(`+ ${own[index]}`);
    if (index < wanted.length) missing.push(`- ${wanted[index]}`);
  }
  return [...lines, ...missing, ...actual.slice(own.length).map((line) => `  ${line}`)].join("\n");
}

/** @param {string} manner @param {unknown} actual @param {unknown} expected */
function describeMismatch(manner, actual, expected) {
  const [own, wanted] = [show(actual), show(expected)];
  const areObjects = [actual, expected].map((value) => typeof value === "object" && value !== null);
  if (own === wanted) return `Values have same structure but are not reference-equal:\n\n${own}\n`;
  const title =
    manner === "equal" && !areObjects.includes(false)
      ? 'Expected "actual" to be reference-equal to "expected":'
      : `Expected values to be strictly ${manner}:`;
  if (own.length + wanted.length <= 12 && !areObjects.includes(true) && (actual !== 0 || expected !== 0))
    return `${title}\n\n${own} !== ${wanted}\n`;
  const parting = [...own].findIndex((character, index) => character !== wanted[index]);
  const isPointed =
    !`${own}${wanted}`.includes("\n") &&
    own.length + wanted.length > 12 &&
    own.length + wanted.length < 80 &&
    parting > 2;
  return `${title}\n+ actual - expected\n\n${difference(own.split("\n"), wanted.split("\n"))}${isPointed ? `\n  ${" ".repeat(parting)}^` : ""}`;
}

/** @param {string} title @param {unknown} value */
const titled = (title, value) =>
  `${title}${show(value).length > 5 ? "\n\n" : " "}${show(value)}${show(value).includes("\n") ? "\n" : ""}`;

/** @type {Record<string, [(actual: any, expected: any) => boolean, (actual: any, expected: any) => string, string?]>} */
const COMPARISONS = {
  equal: [isLooselyEqual, (actual, expected) => `${show(actual)} == ${show(expected)}`, "=="],
  notEqual: [
    (actual, expected) => !isLooselyEqual(actual, expected),
    (actual, expected) => `${show(actual)} != ${show(expected)}`,
    "!=",
  ],
  strictEqual: [Object.is, (actual, expected) => describeMismatch("equal", actual, expected)],
  notStrictEqual: [
    (actual, expected) => !Object.is(actual, expected),
    (actual) => titled('Expected "actual" to be strictly unequal to:', actual),
  ],
  deepEqual: [
    (actual, expected) => isDeepEqual(actual, expected, false),
    (actual, expected) =>
      `Expected values to be loosely deep-equal:\n\n${show(actual)}\n\nshould loosely deep-equal\n\n${show(expected)}`,
  ],
  notDeepEqual: [
    (actual, expected) => !isDeepEqual(actual, expected, false),
    (actual) => `Expected "actual" not to be loosely deep-equal to:\n\n${show(actual)}`,
  ],
  deepStrictEqual: [
    (actual, expected) => isDeepEqual(actual, expected, true),
    (actual, expected) => describeMismatch("deep-equal", actual, expected),
  ],
  notDeepStrictEqual: [
    (actual, expected) => !isDeepEqual(actual, expected, true),
    (actual) => titled('Expected "actual" not to be strictly deep-equal to:', actual),
  ],
  match: [
    (text, pattern) => typeof text === "string" && pattern.test(text),
    (text, pattern) => `The input did not match the regular expression ${pattern}. Input:\n\n${show(text)}\n`,
  ],
  doesNotMatch: [
    (text, pattern) => typeof text === "string" && !pattern.test(text),
    (text, pattern) =>
      `The input was expected to not match the regular expression ${pattern}. Input:\n\n${show(text)}\n`,
  ],
};

/** @param {unknown} actual @param {unknown} expected */
function isLooselyEqual(actual, expected) {
  // biome-ignore lint/suspicious/noDoubleEquals: this is what loose equality means
  return actual == expected || Object.is(actual, expected);
}

class AssertionError extends Error {
  /** @param {{ message?: string, actual?: unknown, expected?: unknown, operator?: string, generatedMessage?: boolean }} details */
  constructor({ message, actual, expected, operator, generatedMessage = message === undefined }) {
    super(message ?? COMPARISONS[operator]?.[1](actual, expected) ?? `${show(actual)} ${operator} ${show(expected)}`);
    Object.assign(this, { generatedMessage, code: "ERR_ASSERTION", actual, expected, operator });
    this.stack = this.stack.replace(/^\w+/, "AssertionError [ERR_ASSERTION]");
  }

  toString() {
    return `${this.name} [ERR_ASSERTION]: ${this.message}`;
  }
}
Object.defineProperty(AssertionError.prototype, "name", {
  value: "AssertionError",
  writable: true,
  configurable: true,
});

/** @param {any} message the user's @param {string} fallback @param {string} operator @param {unknown} [actual] @param {unknown} [expected] @returns {never} */
function fail(message, fallback, operator, actual, expected) {
  if (message instanceof Error) throw message;
  throw new AssertionError({
    message: message ?? fallback,
    actual,
    expected,
    operator,
    generatedMessage: message === undefined,
  });
}

/** @param {unknown} value @param {unknown} [message] */
function ok(value, message) {
  if (!value) fail(message, `${show(value)} == true`, "==", value, true);
}

/** Why `error` is not what was expected, if it is not. @param {any} error @param {any} expected */
function objection(error, expected) {
  if (expected === undefined) return undefined;
  if (expected instanceof RegExp)
    return expected.test(String(error)) ? undefined : COMPARISONS.match[1](String(error), expected);
  if (typeof expected !== "function") {
    const keys = [...Object.keys(expected), ...(expected instanceof Error ? ["name", "message"] : [])];
    const fits = (/** @type {string} */ key) =>
      expected[key] instanceof RegExp && typeof error?.[key] === "string"
        ? expected[key].test(error[key])
        : isDeepEqual(error?.[key], expected[key], true);
    const part = (/** @type {any} */ whole) => Object.fromEntries(keys.map((key) => [key, whole?.[key]]));
    return keys.every(fits) ? undefined : describeMismatch("deep-equal", part(error), part(expected));
  }
  if (expected.prototype && error instanceof expected) return undefined;
  if (expected === Error || expected.prototype instanceof Error) {
    return `The error is expected to be an instance of "${expected.name}". Received "${error?.name ?? error}"\n\nError message:\n\n${error?.message}`;
  }
  const verdict = expected(error);
  return verdict === true
    ? undefined
    : `The validation function is expected to return "true". Received ${show(verdict)}\n\nCaught error:\n\n${error}`;
}

/** @param {string} operator @param {string} noun @param {unknown[]} thrown what was thrown, if anything @param {any[]} rest */
function judge(operator, noun, thrown, rest) {
  const [expected, message] = typeof rest[0] === "string" ? [undefined, rest[0]] : rest;
  const ending = message ? `: ${message}` : ".";
  if (operator.startsWith("doesNot")) {
    if (thrown.length > 0 && objection(thrown[0], expected)) throw thrown[0];
    if (thrown.length > 0)
      fail(
        undefined,
        `Got unwanted ${noun}${ending}\nActual message: "${/** @type {any} */ (thrown[0])?.message}"`,
        operator,
        thrown[0],
        expected,
      );
  } else if (thrown.length === 0) {
    fail(
      undefined,
      `Missing expected ${noun}${expected?.name ? ` (${expected.name})` : ""}${ending}`,
      operator,
      undefined,
      expected,
    );
  } else {
    const reason = objection(thrown[0], expected);
    if (reason) fail(message, reason, operator, thrown[0], expected);
  }
}

/** @type {Record<string, any>} */
const functions = {
  AssertionError,
  ok,
  fail: (/** @type {unknown} */ message) => fail(message, "Failed", "fail"),
  /** @param {any} value */
  ifError(value) {
    if (value !== undefined && value !== null)
      fail(undefined, `ifError got unwanted exception: ${value.message ?? show(value)}`, "ifError", value, null);
  },
};
for (const [name, [holds, describe, operator = name]] of Object.entries(COMPARISONS)) {
  functions[name] = (
    /** @type {unknown} */ actual,
    /** @type {unknown} */ expected,
    /** @type {unknown} */ message,
  ) => {
    if (!holds(actual, expected)) fail(message, describe(actual, expected), operator, actual, expected);
  };
}
for (const name of ["throws", "doesNotThrow"]) {
  functions[name] = (/** @type {Function} */ action, /** @type {unknown[]} */ ...rest) => {
    const thrown = [];
    expect("fn", "function", action);
    try {
      action();
    } catch (error) {
      thrown.push(error);
    }
    judge(name, "exception", thrown, rest);
  };
}
for (const name of ["rejects", "doesNotReject"]) {
  functions[name] = async (/** @type {any} */ action, /** @type {unknown[]} */ ...rest) => {
    const promise = typeof action === "function" ? action() : action;
    judge(
      name,
      "rejection",
      await promise.then(
        () => [],
        (/** @type {unknown} */ error) => [error],
      ),
      rest,
    );
  };
}
lacking(functions, "assert.", "CallTracker");

const {
  strictEqual: equal,
  notStrictEqual: notEqual,
  deepStrictEqual: deepEqual,
  notDeepStrictEqual: notDeepEqual,
} = functions;
const strict = Object.assign(ok.bind(undefined), functions, { equal, notEqual, deepEqual, notDeepEqual });
module.exports = Object.assign(ok, functions, { strict: Object.assign(strict, { strict }) });
