// Lines from a stream. There is no line editor: a terminal's own editing applies.
const { coded, lacking, onAbort } = require("../runtime/errors");
const EventEmitter = require("./events");
const { StringDecoder } = require("./string_decoder");

class Interface extends EventEmitter {
  closed = false;
  terminal = false;
  /** The pieces of the line so far. @type {string[]} */ #pieces = [];
  #endedInReturn = false;
  #decoder = new StringDecoder();
  /** @type {((line: string) => void) | undefined} */ #answer;
  /** @type {AsyncGenerator<string> | undefined} */ #lines;
  #prompt;
  #onData = (/** @type {unknown} */ chunk) => this.write(chunk);
  #onError = (/** @type {unknown} */ error) => this.emit("error", error);
  #onEnd = () => {
    const last = this.#pieces.join("") + this.#decoder.end();
    if (last) this.emit("line", last);
    this.close();
  };

  /** @param {any} options or the input @param {any} [output] */
  constructor(options, output) {
    super();
    this.input = options.input ?? options;
    this.output = options.output ?? output;
    this.#prompt = options.prompt ?? "> ";
    this.input.on("data", this.#onData).on("end", this.#onEnd).on("error", this.#onError).resume();
    onAbort(options.signal, () => Promise.resolve().then(() => this.close()));
  }

  /** @param {unknown} chunk */
  write(chunk) {
    const text = this.#decoder.write(chunk);
    const fresh = this.#endedInReturn && text.startsWith("\n") ? text.slice(1) : text;
    const lines = fresh.split(fresh.includes("\r") ? /\r\n|\n|\r/ : "\n");
    this.#endedInReturn = text.endsWith("\r");
    if (lines.length > 1) lines[0] = this.#pieces.splice(0).join("") + lines[0];
    this.#pieces.push(lines.pop());
    for (const line of lines) {
      const answer = this.#answer;
      this.#answer = undefined;
      if (answer) answer(line);
      else this.emit("line", line);
    }
  }

  /** @param {string} query @param {any[]} rest @returns {any} */
  question(query, ...rest) {
    if (this.closed) throw coded(Error, "ERR_USE_AFTER_CLOSE", "readline was closed");
    const signal = rest[0]?.signal;
    if (signal?.aborted) return;
    const unwatch = onAbort(signal, () => (this.#answer = undefined));
    this.output?.write(query);
    this.#answer = (/** @type {string} */ line) => {
      unwatch();
      rest.at(-1)(line);
    };
    this.input.resume();
  }

  /** @param {string} prompt */
  setPrompt(prompt) {
    this.#prompt = prompt;
  }
  getPrompt() {
    return this.#prompt;
  }
  prompt() {
    this.output?.write(this.#prompt);
  }

  pause() {
    this.input.pause();
    this.emit("pause");
    return this;
  }

  resume() {
    this.input.resume();
    this.emit("resume");
    return this;
  }

  close() {
    if (this.closed) return;
    this.closed = true;
    this.pause().input.off("data", this.#onData).off("end", this.#onEnd).off("error", this.#onError);
    this.emit("close");
  }

  /** Input is held back while the lines of a chunk are being used. */
  [Symbol.asyncIterator]() {
    if (this.#lines) return this.#lines;
    /** @type {{ waiting: string[], error?: unknown, wake?: (value?: unknown) => void }} */
    const state = { waiting: [] };
    const wake = () => state.wake?.();
    this.on("line", (/** @type {string} */ line) => state.waiting.push(line) === 1 && wake());
    this.on("error", (/** @type {unknown} */ error) => Object.assign(state, { error }))
      .on("error", wake)
      .on("close", wake);
    const owner = this;
    this.#lines = (async function* lines() {
      try {
        while (state.waiting.length > 0 || !owner.closed) {
          if (state.waiting.length === 0 && !state.error)
            await new Promise((wake) => Object.assign(state, { wake }) && owner.input.resume());
          if (state.error) throw state.error;
          owner.input.pause();
          for (const line of state.waiting.splice(0)) yield line;
        }
      } finally {
        owner.close();
      }
    })();
    return this.#lines;
  }
}

class PromisingInterface extends Interface {
  /** @param {string} query @param {{ signal?: unknown }} [options] */
  question(query, options) {
    return new Promise((resolve, reject) => {
      onAbort(options?.signal, reject);
      super.question(query, options, resolve);
    });
  }
}

/** @param {typeof Interface} Kind */
const moduleFor = (Kind) => ({
  Interface: Kind,
  createInterface: (/** @type {unknown} */ options, /** @type {unknown} */ output) => new Kind(options, output),
});

module.exports = lacking(
  { ...moduleFor(Interface), promises: moduleFor(PromisingInterface) },
  "readline.",
  "clearLine clearScreenDown cursorTo emitKeypressEvents moveCursor",
);
