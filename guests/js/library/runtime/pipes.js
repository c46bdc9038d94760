// Streams over descriptors: the standard ones, files, and the pipes of children.
const native = require("../native");
const { Readable, Writable } = /** @type {any} */ (require("../modules/stream"));
const { bytesOf, present } = require("./codecs");
const { check, refuseOptions } = require("./errors");
const loop = require("./loop");

const READ_BLOCK = 1 << 16;
/** What a pipe that is ready takes without blocking. */
const PIPE_BLOCK = 4096;

/** @param {any} stream @param {() => void} action */
function orDestroy(stream, action) {
  try {
    action();
  } catch (error) {
    stream.destroy(error);
  }
}

/** @this {any} @param {unknown} error @param {(error: unknown) => void} done */
function closeDescriptor(error, done) {
  loop.watchers.delete(this._readableState ? this.fd : ~this.fd);
  if (this.fd > 2) native.close(this.fd);
  done(error);
}

/** @param {number} fd @param {any} [options] */
function reader(fd, options) {
  const stream = new Readable({ highWaterMark: READ_BLOCK, ...options, destroy: closeDescriptor });
  let position = options?.start ?? -1;
  const most = (options?.end ?? Number.POSITIVE_INFINITY) + 1 - (options?.start ?? 0);
  const readBlock = () => {
    loop.watchers.delete(fd);
    const block = new Uint8Array(Math.min(stream._readableState.highWaterMark, most - stream.bytesRead));
    const count = check(native.read(fd, block, position), "read");
    stream.bytesRead += count;
    if (position >= 0) position += count;
    stream.push(count > 0 ? present(new Uint8Array(block.buffer.transfer(count))) : null);
  };
  stream._read = () => fd === null || loop.watchers.set(fd, () => orDestroy(stream, readBlock));
  // A paused stream must not keep the program waiting for input.
  stream.on("pause", () => {
    if (stream.listenerCount("readable") === 0 && loop.watchers.delete(fd)) stream._readableState.isBusy = false;
  });
  return Object.assign(stream, { fd, bytesRead: 0 });
}

/** Writes only while the pipe is ready, so that a child that fills its own output cannot block both. @param {number} fd */
function pipeWriter(fd) {
  const stream = new Writable({ destroy: closeDescriptor });
  stream._write = (/** @type {Uint8Array} */ chunk, /** @type {unknown} */ _, /** @type {() => void} */ done) => {
    let offset = 0;
    loop.watchers.set(~fd, () =>
      orDestroy(stream, () => {
        offset += check(native.feed(fd, chunk.subarray(offset, offset + PIPE_BLOCK)), "write");
        if (offset >= chunk.length && loop.watchers.delete(~fd)) done();
      }),
    );
  };
  return Object.assign(stream, { fd });
}

/** @param {number} fd @param {any} [options] */
function writer(fd, options) {
  const stream = new Writable({ ...options, defaultEncoding: options?.encoding, destroy: closeDescriptor });
  let position = options?.start ?? -1;
  stream._write = (/** @type {Uint8Array} */ chunk, /** @type {unknown} */ _, /** @type {() => void} */ done) =>
    orDestroy(stream, () => {
      if (fd === null) return;
      stream.bytesWritten += check(native.write(fd, chunk, position), "write");
      if (position >= 0) position += chunk.length;
      done();
    });
  stream._final = (/** @type {() => void} */ done) => loop.completions.push(done);
  return Object.assign(stream, { fd, bytesWritten: 0 });
}

/** @param {typeof reader} make @param {string} flags @returns {(path: unknown, options?: any) => any} */
const fileStream = (make, flags) => (path, given) => {
  const { files, optionsOf } = require("./files");
  const options = optionsOf(given);
  refuseOptions("a file's stream", { ...options, autoClose: options.autoClose === false }, "autoClose", "fs");
  let stream;
  try {
    stream = make(options.fd?.fd ?? options.fd ?? files.open(path, options.flags ?? flags, options.mode), options);
    loop.completions.push(() => {
      stream.emit("open", stream.fd);
      stream.emit("ready");
    });
  } catch (error) {
    if (!error.syscall) throw error;
    stream = make(null, options);
    loop.completions.unshift(() => stream.destroy(error));
  }
  const close = (/** @type {() => void} */ callback) =>
    (stream.end ?? stream.destroy).call(callback ? stream.once("close", callback) : stream);
  return Object.assign(stream, { path, close });
};

/** @param {any} stream @param {number} fd */
const asStandard = (stream, fd) =>
  Object.assign(stream, { _isStdio: true }, native.isatty(fd) === 1 && { isTTY: true });

const standardInput = () => asStandard(reader(0), 0);

/** As in Node, a write is over when it returns. @param {number} fd */
function standardOutput(fd) {
  const stream = asStandard(writer(fd), fd);
  /** @param {any} chunk @param {any} [encoding] @param {any} [callback] */
  stream.write = (chunk, encoding, callback) => {
    const isNamed = typeof encoding === "string";
    check(
      native.write(
        fd,
        typeof chunk === "string" && !isNamed ? chunk : bytesOf(chunk, isNamed ? encoding : undefined, "chunk"),
        -1,
      ),
      "write",
    );
    const done = isNamed ? callback : (encoding ?? callback);
    if (done) loop.ticks.push(() => done(null));
    return true;
  };
  return stream;
}

const [createReadStream, createWriteStream] = [fileStream(reader, "r"), fileStream(writer, "w")];
module.exports = { PIPE_BLOCK, createReadStream, createWriteStream, pipeWriter, reader, standardInput, standardOutput };
