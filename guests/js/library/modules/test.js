// `node:test`: tests run one at a time, in the order of their declaration, and are reported as TAP.
const native = require("../native");
const { inspect } = require("../format/inspect");
const { lacking, refuseOptions } = require("../runtime/errors");
const loop = require("../runtime/loop");
const process = require("./process");

const totals = { tests: 0, suites: 0, pass: 0, fail: 0, cancelled: 0, skipped: 0, todo: 0 };
const HOOKS = ["before", "after", "beforeEach", "afterEach"];

/** @param {string} margin @param {string[]} lines */
const print = (margin, ...lines) => process.stdout.write(lines.map((line) => `${margin}${line}\n`).join(""));

/** @param {string} name @param {unknown} value */
function field(name, value) {
  const text = typeof value === "string" && value.includes("\n") ? value : inspect(value);
  return text.includes("\n")
    ? [`  ${name}: |-`, ...text.split("\n").map((line) => `    ${line}`)]
    : [`  ${name}: ${text}`];
}

/** A body with a second parameter ends by calling it. @param {Function} body @param {unknown} context */
const call = (body, context) =>
  body.length < 2
    ? body.call(context, context)
    : new Promise((resolve, reject) =>
        body.call(context, context, (/** @type {unknown} */ error) => (error ? reject(error) : resolve())),
      );

/** @returns {Record<string, Function[]>} */
const noHooks = () => Object.fromEntries(HOOKS.map((name) => [name, []]));

class Test {
  hooks = noHooks();
  /** @type {Test[]} */ declared = [];
  /** @type {unknown[]} */ errors = [];
  /** @type {Promise<unknown>} */ latest = Promise.resolve();
  reported = 0;
  failures = 0;

  /** @param {Test | undefined} parent @param {boolean} isSuite @param {any[]} values name, options and body, each optional */
  constructor(parent, isSuite, values) {
    this.parent = parent;
    /** The parent's hooks. The root has a new set for each file. */
    this.outerHooks = parent?.hooks;
    this.isSuite = isSuite;
    this.body = values.find((value) => typeof value === "function") ?? (() => {});
    this.name = typeof values[0] === "string" ? values[0] : this.body.name || "<anonymous>";
    this.options = Object.assign({}, ...values.filter((value) => typeof value === "object"));
    refuseOptions("a test", this.options, "plan", "signal");
    /** The margin of what its children print. @type {string} */
    this.margin = parent ? `${parent.margin}    ` : "";
  }

  /** Runs a child once those before it have ended. @param {Test} child */
  enqueue(child) {
    this.latest = this.latest.then(() => child.run());
    return this.latest;
  }

  context() {
    const mark = (/** @type {string} */ name) => (/** @type {unknown} */ reason) =>
      void Object.assign(this.options, { [name]: reason ?? true });
    return {
      name: this.name,
      assert: require("./assert"),
      mock,
      skip: mark("skip"),
      todo: mark("todo"),
      diagnostic: (/** @type {string} */ message) => print(this.parent?.margin ?? "", `# ${message}`),
      test: (/** @type {unknown[]} */ ...values) => this.enqueue(new Test(this, false, values)),
      ...Object.fromEntries(
        HOOKS.map((name) => [
          name,
          (/** @type {Function} */ hook) => {
            // The test has begun, so this runs now, and its first child waits for it.
            const outcome = name === "before" && call(hook, this.context());
            this.hooks[name].push(name === "before" ? () => outcome : hook);
          },
        ]),
      ),
    };
  }

  /** The hooks of that name around this test, the outermost first. @param {string} name @returns {Function[]} */
  inherited(name) {
    return this.parent ? [...this.parent.inherited(name), ...this.outerHooks[name]] : [];
  }

  /** Runs the steps until one fails, is interrupted by an uncaught exception, or waits for what can never come. @param {Function[]} steps @param {unknown} context */
  async attempt(steps, context) {
    const { timeout } = this.options;
    const outer = interrupt;
    let timer;
    try {
      await new Promise((resolve, reject) => {
        interrupt = reject;
        timer =
          timeout &&
          require("./timers").setTimeout(() => reject(new Error(`test timed out after ${timeout}ms`)), timeout);
        steps
          .reduce((earlier, step) => earlier.then(() => call(step, context)), Promise.resolve())
          .then(resolve, reject);
      });
    } catch (error) {
      this.errors.push(error);
    }
    /** @type {any} */ (timer)?.close();
    interrupt = outer;
  }

  async run() {
    const [started, context, margin] = [native.monotonic(), this.context(), this.parent.margin];
    const around = (/** @type {string} */ name) => (this.isSuite ? [] : this.inherited(name));
    const name = this.name.replace(/[\\#]/g, "\\$&").replaceAll("\n", "\\n");
    print(margin, `# Subtest: ${name}`);
    await this.attempt(this.outerHooks.before.splice(0), context);
    // What was not set up for this test is not set up for the next one either.
    if (this.errors.length > 0) this.outerHooks.before.push(() => Promise.reject(this.errors[0]));
    else if (!this.options.skip) {
      const children = () => Promise.all(this.declared.map((child) => this.enqueue(child)));
      await this.attempt([...around("beforeEach"), this.body, ...(this.isSuite ? [children] : [])], context);
      await this.latest;
      await this.attempt([...around("afterEach").reverse(), ...this.hooks.after], context);
    }
    if (this.failures > 0) this.errors.push(`${this.failures} subtest${this.failures > 1 ? "s" : ""} failed`);
    if (this.reported > 0) print(this.margin, `1..${this.reported}`);
    const directive = ["skip", "todo"].find((name) => this.options[name]);
    const reason = directive
      ? ` # ${directive.toUpperCase()}${this.options[directive] === true ? "" : ` ${this.options[directive]}`}`
      : "";
    const [error] = /** @type {any[]} */ (this.errors);
    const details =
      this.errors.length === 0
        ? []
        : Object.entries({
            error: error?.message ?? error,
            code: error?.code,
            expected: error?.expected,
            actual: error?.actual,
            stack: error?.stack,
          });
    print(margin, `${this.errors.length > 0 ? "not ok" : "ok"} ${++this.parent.reported} - ${name}${reason}`, "  ---");
    print(
      margin,
      ...field("duration_ms", native.monotonic() - started),
      ...(this.isSuite ? field("type", "suite") : []),
    );
    print(margin, ...details.flatMap(([name, value]) => (value === undefined ? [] : field(name, value))), "  ...");
    totals[this.isSuite ? "suites" : "tests"]++;
    if (!this.isSuite)
      totals[directive === "skip" ? "skipped" : (directive ?? (this.errors.length > 0 ? "fail" : "pass"))]++;
    if (this.errors.length > 0 && !directive) this.parent.failures++;
  }
}

const root = new Test(undefined, true, []);
/** The suite whose body is running. */
let declaring = root;
/** Fails the step that is running. @type {((error: unknown) => void) | undefined} */
let interrupt;
let declarations = 0;

function start() {
  const started = native.monotonic();
  print("", "TAP version 13");
  root.latest = new Promise((resolve) => loop.completions.push(() => resolve(undefined)));
  const { onException, onRejection } = loop;
  loop.onException = (error) => (interrupt ?? onException)(error);
  loop.onRejection = (reason, promise) => (interrupt ?? onRejection)(reason, promise);
  process.on("beforeExit", () => {
    if (interrupt)
      loop.completions.push(() =>
        interrupt(new Error("Promise resolution is still pending but the event loop has already resolved")),
      );
    else if (root.hooks.after.length > 0)
      loop.completions.push(() => root.attempt(root.hooks.after.splice(0), root.context()));
  });
  process.once("exit", () => {
    const counts = Object.entries({ ...totals, duration_ms: native.monotonic() - started }).map(
      ([name, count]) => `# ${name} ${count}`,
    );
    print("", ...root.errors.map((error) => `# ${error}`), `1..${root.reported}`, ...counts);
    if (root.failures + root.errors.length > 0) process.exitCode = 1;
  });
}

/** @param {boolean} isSuite @param {unknown[]} values */
function declare(isSuite, values) {
  if (declarations++ === 0) start();
  const test = new Test(declaring, isSuite, values);
  if (isSuite && !test.options.skip) {
    declaring = test;
    const declared = new Promise((resolve) => resolve(test.body(test.context())));
    declared.catch(() => {});
    test.body = () => declared;
    declaring = test.parent;
  }
  return declaring === root ? root.enqueue(test) : void declaring.declared.push(test);
}

/** The hooks at the top of the file that was loaded last are for its own tests only. */
function endFile() {
  const { after } = root.hooks;
  root.hooks = noHooks();
  root.latest = root.latest.then(() => root.attempt(after, root.context()));
}

/** @param {boolean} isSuite */
function declarer(isSuite) {
  const marked =
    (/** @type {object} */ options) =>
    (/** @type {unknown[]} */ ...values) =>
      declare(isSuite, [...values, options]);
  return Object.assign(marked({}), { only: marked({}), skip: marked({ skip: true }), todo: marked({ todo: true }) });
}

/** @param {Function} original @param {Function} replacement */
function spy(original = () => {}, replacement = original) {
  const calls = [];
  let current = replacement;
  /** @this {unknown} @param {unknown[]} values */
  function spying(...values) {
    const call = { arguments: values, this: this, result: undefined, error: undefined };
    calls.push(call);
    try {
      call.result = current.apply(this, values);
      return call.result;
    } catch (error) {
      call.error = error;
      throw error;
    }
  }
  const mockImplementation = (/** @type {Function} */ next) => {
    current = next;
  };
  return Object.assign(spying, {
    mock: { calls, callCount: () => calls.length, resetCalls: () => void calls.splice(0), mockImplementation },
  });
}

const mock = lacking(
  { fn: spy, timers: lacking({}, "mock.timers.", "enable") },
  "mock.",
  "getter method module setter",
);
const [test, suite] = [declarer(false), declarer(true)];
const hooks = Object.fromEntries(
  HOOKS.map((name) => [name, (/** @type {Function} */ hook) => void declaring.hooks[name].push(hook)]),
);

module.exports = lacking(
  Object.assign(test, hooks, {
    test,
    it: test,
    suite,
    describe: suite,
    mock,
    endFile,
    countDeclared: () => declarations,
  }),
  "test.",
  "run",
);
