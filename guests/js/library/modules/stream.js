// Streams. The constructors are functions, since older code inherits with `Transform.call(this)`.
const { bytesOf, present } = require("../runtime/codecs");
const { coded, lacking, onAbort, refuseOptions, wrongType } = require("../runtime/errors");
const loop = require("../runtime/loop");
const EventEmitter = require("./events");

/** @typedef {Record<string | symbol, (this: any, ...values: any[]) => any>} Methods */

const BYTES_HELD = 16384;
const OBJECTS_HELD = 16;

/** @param {() => void} action */
const soon = (action) => void loop.ticks.push(action);

/** @param {Function} child @param {Function} parent @param {Methods[]} methods @returns {any} */
function inherit(child, parent, ...methods) {
  Object.setPrototypeOf(child.prototype, parent.prototype);
  Object.assign(child.prototype, ...methods);
  return child;
}

/** The state that both sides have. @param {any} stream @param {any} options @param {string} side @param {string[]} hooks */
function makeState(stream, options, side, hooks) {
  refuseOptions("a stream", options, "signal", "construct", "writev");
  for (const hook of [...hooks, "destroy"]) if (options?.[hook]) stream[`_${hook}`] = options[hook];
  const objectMode = Boolean(options?.objectMode || options?.[`${side}ObjectMode`]);
  Object.assign(stream, { destroyed: false, closed: false, errored: null, [side]: true, [`${side}Ended`]: false });
  const highWaterMark =
    options?.highWaterMark ?? options?.[`${side}HighWaterMark`] ?? (objectMode ? OBJECTS_HELD : BYTES_HELD);
  return {
    objectMode,
    highWaterMark,
    queue: [],
    length: 0,
    isBusy: false,
    isOver: false,
    closes: options?.autoDestroy !== false,
    emitsClose: options?.emitClose !== false,
  };
}

/** @param {any} state @param {any} chunk */
const sizeOf = (state, chunk) => (state.objectMode ? 1 : chunk.length);

/** @param {any} stream */
function closeIfDone(stream) {
  const { _readableState: reading, _writableState: writing } = stream;
  if ((reading ?? writing).closes && (!reading || stream.readableEnded) && (!writing || stream.writableFinished))
    stream.destroy();
}

const Stream = inherit(function Stream() {}, EventEmitter, {
  destroy(error) {
    if (this.destroyed) return this;
    Object.assign(
      this,
      { destroyed: true, errored: error ?? null },
      this.readable && { readable: false },
      this.writable && { writable: false },
    );
    this._destroy(error ?? null, (/** @type {unknown} */ failure) =>
      soon(() => {
        this.closed = true;
        if (failure) this.emit("error", failure);
        if ((this._readableState ?? this._writableState)?.emitsClose !== false) this.emit("close");
      }),
    );
    return this;
  },
  _destroy: (error, done) => done(error),
});

/** Asks the source for more, if there is room and no request is open. @param {any} stream */
function refill(stream, wanted = 0) {
  const state = stream._readableState;
  if (state.isBusy || state.isOver || stream.destroyed || state.length >= Math.max(state.highWaterMark, wanted, 1))
    return;
  state.isBusy = true;
  try {
    stream._read(state.highWaterMark);
  } catch (error) {
    stream.destroy(error);
  }
}

/** Hands on what has arrived, on the next tick. @param {any} stream */
function wake(stream) {
  const state = stream._readableState;
  if (state.isWaking) return;
  state.isWaking = true;
  soon(() => {
    state.isWaking = false;
    if (stream.destroyed || stream.readableEnded) return;
    if (state.flowing) while (state.flowing && stream.read() !== null);
    else if (state.length > 0 || state.isOver) stream.emit("readable");
    if (state.isOver && state.length === 0 && state.wasRead && !stream.destroyed) {
      Object.assign(stream, { readable: false, readableEnded: true }).emit("end");
      closeIfDone(stream);
    } else if (state.flowing || stream.listenerCount("readable") > 0) refill(stream);
  });
}

/** @param {any} state @param {number} [size] */
function take(state, size) {
  if (state.length === 0 || (!state.objectMode && size > state.length && !state.isOver)) return null;
  if (!state.objectMode && (size !== undefined || !state.flowing)) {
    const all =
      state.queue.length === 1
        ? state.queue[0]
        : state.decoder
          ? state.queue.join("")
          : require("./buffer").Buffer.concat(state.queue);
    state.queue = size < all.length ? [all.slice(0, size), all.slice(size)] : [all];
  }
  state.length -= sizeOf(state, state.queue[0]);
  return state.queue.shift();
}

/** @type {Methods} */
const reading = {
  _read() {
    this.destroy(coded(Error, "ERR_METHOD_NOT_IMPLEMENTED", "The _read() method is not implemented"));
  },
  push(given, encoding) {
    const state = this._readableState;
    let chunk = given === null ? state.decoder?.end() : given;
    if (typeof given === "string" && !state.objectMode) chunk = present(bytesOf(given, encoding));
    if (given && state.decoder) chunk = state.decoder.write(chunk);
    Object.assign(state, { isBusy: false }, given === null && { isOver: true });
    if (chunk !== undefined && sizeOf(state, chunk) > 0) {
      state.queue.push(chunk);
      state.length += sizeOf(state, chunk);
    }
    wake(this);
    return state.length < state.highWaterMark && !state.isOver;
  },
  read(size) {
    const state = this._readableState;
    state.wasRead = true;
    if (state.length === 0 || size > state.length) refill(this, size + 1 || 0);
    const chunk = size === 0 || this.destroyed ? null : take(state, size);
    if (state.isOver && state.length === 0) wake(this);
    if (chunk !== null) this.emit("data", chunk);
    return chunk;
  },
  on(name, listener) {
    EventEmitter.prototype.on.call(this, name, listener);
    if (name === "data" && this._readableState.flowing !== false) this.resume();
    if (name === "readable") wake(this.pause());
    return this;
  },
  addListener(name, listener) {
    return this.on(name, listener);
  },
  resume() {
    this._readableState.flowing = this.listenerCount("readable") === 0;
    wake(this);
    return this;
  },
  pause() {
    this._readableState.flowing = false;
    this.emit("pause");
    return this;
  },
  isPaused() {
    return this._readableState.flowing === false;
  },
  setEncoding(encoding) {
    const state = this._readableState;
    state.decoder = new (require("./string_decoder").StringDecoder)(encoding);
    state.queue = state.queue.map((/** @type {unknown} */ chunk) => state.decoder.write(chunk)).filter(Boolean);
    state.length = state.queue.reduce(
      (/** @type {number} */ sum, /** @type {string} */ text) => sum + sizeOf(state, text),
      0,
    );
    return this;
  },
  pipe(target, options) {
    const pass = (/** @type {unknown} */ chunk) => {
      if (target.write(chunk) !== false) return;
      this.pause();
      target.once("drain", () => this.resume());
    };
    const end = () => target.end();
    this._readableState.pipes.set(target, () => this.off("data", pass).off("end", end));
    if (options?.end !== false && !target._isStdio) this.readableEnded ? soon(end) : this.once("end", end);
    target.emit("pipe", this);
    this.on("data", pass).resume();
    return target;
  },
  unpipe(target) {
    const { pipes } = this._readableState;
    for (const [own, detach] of pipes) if ((target ?? own) === own && pipes.delete(own)) detach();
    return pipes.size > 0 ? this : this.pause();
  },
  async *[Symbol.asyncIterator]() {
    /** @type {(value?: unknown) => void} */
    let resolve = () => {};
    for (const name of ["readable", "end", "error", "close"]) this.on(name, () => resolve());
    try {
      while (!this.readableEnded) {
        if (this.destroyed) throw this.errored ?? prematureClose();
        const chunk = this.read();
        if (chunk !== null) yield chunk;
        else
          await new Promise((next) => {
            resolve = next;
          });
      }
    } finally {
      this.destroy();
    }
  },
  toArray() {
    return /** @type {any} */ (Array).fromAsync(this);
  },
};

const prematureClose = () => coded(Error, "ERR_STREAM_PREMATURE_CLOSE", "Premature close");

/** @this {any} @param {any} [options] */
function startReading(options) {
  this._readableState = { ...makeState(this, options, "readable", ["read"]), flowing: null, pipes: new Map() };
  if (options?.encoding) this.setEncoding(options.encoding);
}

const Readable = inherit(
  function Readable(/** @type {object} */ options) {
    startReading.call(this, options);
  },
  Stream,
  reading,
);
lacking(
  Readable.prototype,
  "Readable#",
  "compose drop every filter find flatMap forEach map reduce some take unshift wrap",
);

/** @param {any} source @param {object} [options] */
Readable.from = (source, options) => {
  const items = typeof source === "string" || source instanceof Uint8Array ? [source] : source;
  const iterator = (async function* all() {
    yield* items;
  })();
  const stream = new Readable({ objectMode: true, highWaterMark: 1, ...options });
  stream._read = () =>
    iterator.next().then(
      ({ done, value }) =>
        !done && value === null
          ? stream.destroy(coded(TypeError, "ERR_STREAM_NULL_VALUES", "May not write null values to stream"))
          : stream.push(done ? null : value),
      (error) => stream.destroy(error),
    );
  return stream.once("close", () => iterator.return());
};

/** Writes what is queued, one chunk at a time, and then finishes if the stream was ended. @param {any} stream */
function advance(stream) {
  const state = stream._writableState;
  while (!state.isBusy && !state.corks && !stream.destroyed && state.queue.length > 0) {
    const { chunk, encoding, callback } = state.queue.shift();
    let isImmediate = true;
    state.isBusy = true;
    stream._write(chunk, encoding, (/** @type {unknown} */ error) => {
      state.isBusy = false;
      state.length -= sizeOf(state, chunk);
      if (callback) soon(() => callback(error ?? null));
      if (error) stream.destroy(error);
      else if (!isImmediate) advance(stream);
    });
    isImmediate = false;
  }
  if (state.isBusy || state.corks || stream.destroyed) return;
  if (state.needsDrain && !stream.writableEnded) soon(() => stream.emit("drain"));
  state.needsDrain = false;
  if (!stream.writableEnded || state.isOver) return;
  state.isOver = true;
  stream._finish((/** @type {unknown} */ error) => {
    if (error) return void stream.destroy(error);
    soon(() => {
      Object.assign(stream, { writableFinished: true }).emit("finish");
      closeIfDone(stream);
    });
  });
}

/** @type {Methods} */
const writing = {
  _write() {
    throw coded(Error, "ERR_METHOD_NOT_IMPLEMENTED", "The _write() method is not implemented");
  },
  _finish(done) {
    this._final ? this._final(done) : done();
  },
  write(given, ...rest) {
    const state = this._writableState;
    const [callback, encoding] = ["function", "string"].map((type) => rest.find((value) => typeof value === type));
    if (!state.objectMode && typeof given !== "string" && !ArrayBuffer.isView(given)) {
      throw wrongType("chunk", "of type string or an instance of Buffer, TypedArray, or DataView", given);
    }
    if (this.writableEnded || this.destroyed) {
      const error = this.writableEnded
        ? coded(Error, "ERR_STREAM_WRITE_AFTER_END", "write after end")
        : coded(Error, "ERR_STREAM_DESTROYED", "Cannot call write after a stream was destroyed");
      if (callback) soon(() => callback(error));
      this.destroy(error);
      return false;
    }
    const isKept = state.objectMode || (typeof given === "string" && !state.decodesStrings);
    const chunk = isKept ? given : present(bytesOf(given, encoding ?? state.encoding));
    state.queue.push({ chunk, encoding: isKept ? (encoding ?? state.encoding) : "buffer", callback });
    state.length += sizeOf(state, chunk);
    advance(this);
    const isFull = state.length > 0 && state.length >= state.highWaterMark;
    state.needsDrain ||= isFull;
    return !isFull;
  },
  end(...values) {
    const callback = typeof values.at(-1) === "function" ? values.pop() : undefined;
    if (values[0] !== undefined && values[0] !== null) this.write(...values);
    if (callback) finished(this, { readable: false }, callback);
    this._writableState.corks = 0;
    advance(Object.assign(this, { writable: false, writableEnded: true }));
    return this;
  },
  setDefaultEncoding(encoding) {
    this._writableState.encoding = encoding;
    return this;
  },
  cork() {
    this._writableState.corks++;
  },
  uncork() {
    if (this._writableState.corks > 0 && --this._writableState.corks === 0) advance(this);
  },
};

/** @this {any} @param {any} [options] */
function startWriting(options) {
  const state = makeState(this, options, "writable", ["write", "final"]);
  this._writableState = {
    ...state,
    corks: 0,
    decodesStrings: options?.decodeStrings !== false,
    encoding: options?.defaultEncoding ?? "utf8",
  };
  this.writableFinished = false;
}

const Writable = inherit(
  function Writable(/** @type {object} */ options) {
    startWriting.call(this, options);
  },
  Stream,
  writing,
);

const Duplex = inherit(
  function Duplex(/** @type {any} */ options) {
    startReading.call(this, options);
    startWriting.call(this, options);
    if (options?.allowHalfOpen === false) reading.on.call(this, "end", () => writing.end.call(this));
  },
  Readable,
  writing,
);

const Transform = inherit(
  function Transform(/** @type {any} */ options) {
    Duplex.call(this, options);
    Object.assign(
      this,
      options?.transform && { _transform: options.transform },
      options?.flush && { _flush: options.flush },
    );
  },
  Duplex,
  {
    _write(chunk, encoding, done) {
      this._transform(chunk, encoding, (/** @type {unknown} */ error, /** @type {unknown} */ result) => {
        if (!error && result !== undefined && result !== null) this.push(result);
        const state = this._readableState;
        if (error || state.length < state.highWaterMark) done(error);
        else Object.assign(state, { release: done, isBusy: false });
      });
    },
    _read() {
      const { release } = this._readableState;
      this._readableState.release = undefined;
      release?.();
    },
    _finish(done) {
      const last = (/** @type {unknown} */ error, /** @type {unknown} */ result) => {
        if (!error && result !== undefined && result !== null) this.push(result);
        if (!error) this.push(null);
        done(error);
      };
      writing._finish.call(this, (/** @type {unknown} */ error) =>
        this._flush && !error ? this._flush(last) : last(error),
      );
    },
  },
);

const PassThrough = inherit(
  function PassThrough(/** @type {object} */ options) {
    Transform.call(this, options);
  },
  Transform,
  {
    _transform: (chunk, _, done) => done(null, chunk),
  },
);

/** @param {any} stream @param {any} options @param {(error?: unknown) => void} [callback] */
function finished(stream, options, callback) {
  if (!callback) return finished(stream, {}, options);
  let isReported = false;
  const isDone = () =>
    (!stream._readableState || options.readable === false || stream.readableEnded) &&
    (!stream._writableState || options.writable === false || stream.writableFinished);
  const report = (/** @type {unknown} */ error) => {
    if (isReported || !(error || isDone() || stream.closed)) return;
    isReported = true;
    callback(error ?? stream.errored ?? (isDone() ? undefined : prematureClose()));
  };
  for (const name of ["end", "finish", "close", "error"]) stream.on(name, report);
  onAbort(options.signal, (error) => soon(() => report(error)));
  soon(() => report(undefined));
}

/** Stages are streams, iterables, or functions from an iterable to an iterable or, last, to a promise. @param {any[]} values */
function pipeline(...values) {
  let callback = values.pop();
  const options = values.at(-1)?.constructor === Object && !values.at(-1)[Symbol.asyncIterator] ? values.pop() : {};
  const streams = [];
  /** @param {unknown} error @param {unknown} [result] */
  const end = (error, result) => {
    for (const stream of error ? streams : []) if (!stream._isStdio) stream.destroy();
    unwatch();
    const report = callback;
    callback = () => {};
    report(error, result);
  };
  /** @type {any} */
  let last;
  const stages = Array.isArray(values[0]) && values.length === 1 ? values[0] : values;
  const unwatch = onAbort(options.signal, (error) => soon(() => end(error)));
  for (const stage of stages) {
    const made = typeof stage === "function" ? stage(last) : stage;
    if (made instanceof Promise) return void made.then((result) => end(undefined, result), end);
    const next = made instanceof EventEmitter ? made : Readable.from(made);
    const isPiped = last && made === stage;
    // A source that is destroyed with no error would leave the rest waiting.
    if (isPiped) finished(last, { writable: false }, (error) => error && end(error));
    last = isPiped ? last.pipe(next, stage === stages.at(-1) ? options : {}) : next;
    streams.push(last.on("error", end));
  }
  if (last._isStdio || options.end === false) finished(streams.at(-2), end);
  else finished(last._writableState ? last : last.resume(), { readable: !last._writableState }, end);
  return last;
}

/** @param {Function} start */
const promised =
  (start) =>
  (/** @type {unknown[]} */ ...values) =>
    new Promise((resolve, reject) =>
      start(...values, (/** @type {unknown} */ error, /** @type {unknown} */ result) =>
        error ? reject(error) : resolve(result),
      ),
    );

const consumers = {
  /** @param {unknown} stream */
  async buffer(stream) {
    const chunks = await reading.toArray.call(stream);
    return require("./buffer").Buffer.concat(chunks.map((/** @type {unknown} */ chunk) => bytesOf(chunk)));
  },
  text: async (/** @type {unknown} */ stream) => (await consumers.buffer(stream)).toString(),
  json: async (/** @type {unknown} */ stream) => JSON.parse(await consumers.text(stream)),
};

const promises = { pipeline: promised(pipeline), finished: promised(finished) };
Object.assign(Stream, {
  Stream,
  Readable,
  Writable,
  Duplex,
  Transform,
  PassThrough,
  finished,
  pipeline,
  promises,
  consumers,
});
module.exports = lacking(Stream, "stream.", "addAbortSignal compose");
