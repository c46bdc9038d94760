// Children, which are the sandbox's own commands.
const native = require("../native");
const { bytesOf, present } = require("../runtime/codecs");
const { check, expect, failureOf, lacking, linuxNumber, refuseOptions, unsupported } = require("../runtime/errors");
const { signalNumber, signals } = require("../runtime/interrupts");
const loop = require("../runtime/loop");
const { PIPE_BLOCK, pipeWriter, reader } = require("../runtime/pipes");
const { Buffer } = require("./buffer");
const EventEmitter = require("./events");
const process = require("./process");

const MOST_OUTPUT = 1 << 20;
/** Milliseconds between looks at a child whose end nothing else would tell of. */
const LOOK_INTERVAL = 1;

/** Sorts out `(file, [args], [options], [callback])`. @param {string} command @param {any[]} rest */
function callOf(command, rest) {
  const options = rest.find((value) => value && typeof value === "object" && !Array.isArray(value)) ?? {};
  refuseOptions("a child process", options, "detached", "uid", "gid", "signal");
  // A bad name must be found before there is a child to end.
  signalNumber(options.killSignal);
  const words = [expect("file", "string", command), ...(Array.isArray(rest[0]) ? rest[0].map(String) : [])];
  const [file, ...args] = options.shell
    ? [options.shell === true ? "/bin/sh" : options.shell, "-c", words.join(" ")]
    : words;
  return { file, args, options, line: words.join(" "), callback: rest.find((value) => typeof value === "function") };
}

/** @typedef {ReturnType<typeof callOf>} Call */

/** @param {string} code @param {string} verb @param {Call} call */
const spawnError = (code, verb, { file, args }) =>
  Object.assign(new Error(`${verb} ${file} ${code}`), {
    errno: linuxNumber(code),
    code,
    syscall: `${verb} ${file}`,
    path: file,
    spawnargs: args,
  });

/** Gives the child's id or a negated `errno`, and our ends of its pipes. @param {Call} call */
function start({ file, args, options }) {
  const wishes = Array.isArray(options.stdio) ? options.stdio : [options.stdio, options.stdio, options.stdio];
  if (wishes.length > 3) throw unsupported("a child's fourth stream");
  /** @type {(number | undefined)[][]} */
  const [ours, borrowed] = [[], []];
  const theirs = [0, 1, 2].map((fd) => {
    const wish = (fd === 0 && options.input !== undefined ? undefined : wishes[fd]) ?? "pipe";
    if (wish === "inherit" || typeof (wish.fd ?? wish) === "number") return wish === "inherit" ? fd : (wish.fd ?? wish);
    if (wish !== "pipe" && wish !== "ignore") throw unsupported(`the stream '${wish}' for a child`);
    const ends =
      wish === "pipe"
        ? check(native.pipe(), "pipe")
        : [check(native.open("/dev/null", native.flags.O_RDWR, 0), "open")];
    if (fd > 0) ends.reverse();
    ours[fd] = ends[1];
    borrowed.push(ends[0]);
    return ends[0];
  });
  const environment = Object.entries(options.env ?? process.env)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}=${value}`);
  const directory = require("./path").resolve(require("../runtime/files").pathOf(options.cwd ?? "."));
  const pid = native.spawn(file, [options.argv0 ?? file, ...args], environment, directory, theirs);
  for (const fd of borrowed) native.close(fd);
  return { pid, ours };
}

/** The exit status and the signal's name, of which one is `null`. @param {number} status @returns {[number, string]} */
const endingOf = (status) =>
  status & 127 ? [null, Object.keys(signals)[(status & 127) - 1]] : [(status >> 8) & 255, null];

/** @param {string} command @param {any[]} rest @returns {any} */
function spawnSync(command, ...rest) {
  const call = callOf(command, rest);
  const { encoding, input = "", killSignal, maxBuffer = MOST_OUTPUT, timeout } = call.options;
  let unsent = bytesOf(input, encoding === "buffer" ? undefined : encoding);
  const { pid, ours } = start(call);
  const open = new Map(ours.flatMap((fd, stream) => (fd === undefined ? [] : [[stream === 0 ? ~fd : fd, stream]])));
  const close = (/** @type {number} */ key) => open.delete(key) && native.close(key < 0 ? ~key : key);
  const [chunks, sizes] = [
    [[], [], []],
    [0, 0, 0],
  ];
  const deadline = timeout ? native.monotonic() + timeout : undefined;
  let [failure, status] = [failureOf(pid), undefined];
  if (unsent.length === 0 && ours[0] !== undefined) close(~ours[0]);
  while (!failure && status === undefined) {
    const keys = [...open.keys()];
    const left = deadline ? Math.max(Math.ceil(deadline - native.monotonic()), 0) : -1;
    if (keys.length === 0) status = native.wait(pid, deadline ? 0 : 1);
    for (const index of status === undefined
      ? check(native.poll(keys, keys.length > 0 ? left : LOOK_INTERVAL), "poll")
      : []) {
      const [key, stream] = [keys[index], open.get(keys[index])];
      const block = key < 0 ? unsent.subarray(0, PIPE_BLOCK) : new Uint8Array(1 << 16);
      const count = key < 0 ? native.feed(~key, block) : native.read(key, block, -1);
      if (key < 0) unsent = unsent.subarray(count);
      else chunks[stream].push(block.slice(0, Math.max(count, 0)));
      if (count <= 0 || (key < 0 && unsent.length === 0)) close(key);
      sizes[stream] += count;
      if (stream > 0 && sizes[stream] > maxBuffer) failure = "ENOBUFS";
    }
    if (left === 0 && status === undefined) failure = "ETIMEDOUT";
  }
  if (failure && pid > 0) native.kill(pid, signalNumber(killSignal));
  for (const key of [...open.keys()]) close(key);
  const error = failure && { error: spawnError(failure, "spawnSync", call) };
  if (pid < 0) return { ...error, status: null, signal: null, output: null, pid: 0, stdout: null, stderr: null };
  const [code, signal] = endingOf(status ?? native.wait(pid, 1));
  const [stdout, stderr] = [1, 2].map((stream) =>
    ours[stream] === undefined ? null : present(Buffer.concat(chunks[stream]), encoding),
  );
  return { ...error, status: code, signal, output: [null, stdout, stderr], pid, stdout, stderr };
}

/** @param {string} command @param {any[]} rest */
function execFileSync(command, ...rest) {
  const { line, options } = callOf(command, rest);
  const result = spawnSync(command, ...rest);
  if (!options.stdio && result.stderr?.length) process.stderr.write(result.stderr);
  if (result.status === 0 && !result.error) return result.stdout;
  throw Object.assign(
    result.error ?? new Error(`Command failed: ${line}${result.stderr?.length ? `\n${result.stderr}` : ""}`),
    result,
  );
}

class ChildProcess extends EventEmitter {
  /** @type {number | null} */ exitCode = null;
  /** @type {string | null} */ signalCode = null;
  killed = false;
  #isRunning = true;

  /** @param {Call} call */
  constructor(call) {
    super();
    const { pid, ours } = start(call);
    this.pid = pid > 0 ? pid : undefined;
    this.stdio = [0, 1, 2].map((stream) =>
      ours[stream] === undefined ? null : (stream === 0 ? pipeWriter : reader)(ours[stream]),
    );
    [this.stdin, this.stdout, this.stderr] = this.stdio;
    Object.assign(this, { spawnfile: call.file, spawnargs: [call.file, ...call.args] });
    const { setInterval, setTimeout } = require("./timers");
    const outputs = this.stdio.slice(1).filter(Boolean);
    let unfinished = outputs.length + 1;
    const finishOne = () => --unfinished === 0 && this.emit("close", this.exitCode, this.signalCode);
    /** @param {() => void} announce */
    const end = (announce) => {
      this.#isRunning = false;
      this.stdin?.destroy();
      announce();
      for (const stream of outputs) if (stream._readableState.flowing === null) stream.resume();
      finishOne();
    };
    for (const stream of outputs) stream.once("close", finishOne);
    if (pid < 0) {
      this.exitCode = linuxNumber(failureOf(pid));
      loop.ticks.push(() => end(() => this.emit("error", spawnError(failureOf(pid), "spawn", call))));
      return;
    }
    loop.ticks.push(() => this.emit("spawn"));
    const limit = call.options.timeout && setTimeout(() => this.kill(call.options.killSignal), call.options.timeout);
    const watch = setInterval(() => {
      const status = native.wait(pid, 0);
      if (status === undefined) return;
      for (const timer of [watch, limit]) if (timer) timer.close();
      [this.exitCode, this.signalCode] = endingOf(status);
      end(() => this.emit("exit", this.exitCode, this.signalCode));
    }, LOOK_INTERVAL);
    Object.assign(this, { ref: () => void watch.ref(), unref: () => void watch.unref() });
  }

  /** @param {string | number} [signal] */
  kill(signal) {
    const isSent = this.#isRunning && this.pid !== undefined && native.kill(this.pid, signalNumber(signal)) === 0;
    this.killed ||= isSent;
    return isSent;
  }
}

/** @param {string} command @param {any[]} rest */
const spawn = (command, ...rest) => new ChildProcess(callOf(command, rest));

/** @param {string} command @param {any[]} rest */
function execFile(command, ...rest) {
  const call = callOf(command, rest);
  const { encoding = "utf8", maxBuffer = MOST_OUTPUT } = call.options;
  const child = new ChildProcess({ ...call, options: { ...call.options, stdio: "pipe" } });
  let failure;
  const chunks = ["stdout", "stderr"].map((name) => {
    const all = [];
    child[name].on("data", (/** @type {unknown} */ chunk) => {
      all.push(bytesOf(chunk));
      if (child[name].bytesRead <= maxBuffer) return;
      failure = Object.assign(new RangeError(`${name} maxBuffer length exceeded`), {
        code: "ERR_CHILD_PROCESS_STDIO_MAXBUFFER",
      });
      child.kill();
      child[name].destroy();
    });
    return all;
  });
  child.on("error", (/** @type {Error} */ error) => {
    failure = error;
  });
  return child.on("close", (/** @type {number} */ code, /** @type {string} */ signal) => {
    const [stdout, stderr] = chunks.map((all) => present(Buffer.concat(all), encoding));
    if (code !== 0)
      failure ??= Object.assign(new Error(`Command failed: ${call.line}\n${stderr}`), {
        code,
        killed: child.killed,
        signal,
      });
    call.callback?.(failure ? Object.assign(failure, { cmd: call.line }) : null, stdout, stderr);
  });
}

/** @param {Function} run @returns {(line: string, options?: any, callback?: Function) => any} */
const inShell = (run) => (line, options, callback) =>
  run(line, { ...options, shell: options?.shell ?? true }, typeof options === "function" ? options : callback);

const [exec, execSync] = [inShell(execFile), inShell(execFileSync)];
for (const run of /** @type {Function[]} */ ([exec, execFile])) {
  run[Symbol.for("nodejs.util.promisify.custom")] = (/** @type {unknown[]} */ ...values) => {
    const { promise, resolve, reject } = Promise.withResolvers();
    const child = run(
      ...values,
      (/** @type {Error} */ error, /** @type {unknown} */ stdout, /** @type {unknown} */ stderr) =>
        error ? reject(Object.assign(error, { stdout, stderr })) : resolve({ stdout, stderr }),
    );
    return Object.assign(promise, { child });
  };
}

module.exports = lacking(
  { ChildProcess, exec, execFile, execFileSync, execSync, spawn, spawnSync },
  "child_process.",
  "fork",
);
