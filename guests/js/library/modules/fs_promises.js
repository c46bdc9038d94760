const { lacking } = require("../runtime/errors");
const { constants, files } = require("../runtime/files");
const loop = require("../runtime/loop");

/** The work is done at once, and the promise is settled in the next turn. @param {() => any} work @returns {Promise<any>} */
function later(work) {
  return new Promise((resolve, reject) => {
    try {
      const result = work();
      loop.completions.push(() => resolve(result));
    } catch (error) {
      loop.completions.push(() => reject(error));
    }
  });
}

class FileHandle {
  /** @param {number} fd */
  constructor(fd) {
    this.fd = fd;
  }

  /** @param {any} [buffer] or options @param {unknown[]} rest */
  async read(buffer, ...rest) {
    if (!ArrayBuffer.isView(buffer))
      return this.read(buffer?.buffer ?? require("./buffer").Buffer.alloc(16384), buffer);
    return { __proto__: null, bytesRead: await later(() => files.read(this.fd, buffer, ...rest)), buffer };
  }

  /** @param {unknown} buffer @param {unknown[]} rest */
  async write(buffer, ...rest) {
    return { __proto__: null, bytesWritten: await later(() => files.write(this.fd, buffer, ...rest)), buffer };
  }

  close() {
    const { fd } = this;
    this.fd = -1;
    return later(() => (fd < 0 ? undefined : files.close(fd)));
  }

  /** The stream takes the descriptor over. @param {string} maker @param {object} [options] */
  #stream(maker, options) {
    const pipes = require("../runtime/pipes");
    return pipes[maker](undefined, { ...options, fd: this.fd }).once("close", () => Object.assign(this, { fd: -1 }));
  }

  /** @param {object} [options] */
  createReadStream(options) {
    return this.#stream("createReadStream", options);
  }
  /** @param {object} [options] */
  createWriteStream(options) {
    return this.#stream("createWriteStream", options);
  }
  /** @param {object} [options] */
  readLines(options) {
    return require("./readline").createInterface({ input: this.createReadStream(options) });
  }
}

const ON_HANDLES = {
  readFile: "readFile",
  writeFile: "writeFile",
  appendFile: "appendFile",
  stat: "fstat",
  chmod: "fchmod",
  truncate: "ftruncate",
  sync: "fsync",
  datasync: "fsync",
};
for (const [method, name] of Object.entries(ON_HANDLES)) {
  FileHandle.prototype[method] = function call(/** @type {unknown[]} */ ...values) {
    return later(() => files[name](this.fd, ...values));
  };
}

const promises = {
  constants,
  open: (/** @type {unknown[]} */ ...values) => later(() => new FileHandle(files.open(...values))),
};
const ON_PATHS =
  "access appendFile chmod copyFile cp link lstat mkdir mkdtemp readFile readdir readlink realpath rename rm rmdir stat symlink truncate unlink utimes writeFile";
for (const name of ON_PATHS.split(" "))
  promises[name] = (/** @type {unknown[]} */ ...values) => later(() => files[name](...values));

module.exports = lacking(promises, "fs.promises.", "chown lchown lutimes opendir statfs watch");
