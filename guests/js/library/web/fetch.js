// `fetch`, through the sandbox's own `curl`, so that the same grants, secrets and journal apply.
const native = require("../native");
const { bytesOf, codecOf } = require("../runtime/codecs");
const { refuseOptions, unsupported } = require("../runtime/errors");
const { URL, URLSearchParams } = require("./address");

class Headers {
  /** @type {Map<string, string>} */ #fields = new Map();

  /** @param {any} [source] */
  constructor(source = {}) {
    for (const [name, value] of source[Symbol.iterator] ? source : Object.entries(source)) this.append(name, value);
  }

  /** @param {string} name @param {unknown} value */
  set(name, value) {
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name) || /[\r\n\0]/.test(`${value}`.trim()))
      throw new TypeError(`Headers: "${name}" has an invalid name or value.`);
    this.#fields.set(name.toLowerCase(), `${value}`.trim());
  }

  /** @param {string} name @param {unknown} value */
  append(name, value) {
    this.set(name, this.has(name) ? `${this.get(name)}, ${`${value}`.trim()}` : value);
  }
  /** @param {string} name */
  get(name) {
    return this.#fields.get(name.toLowerCase()) ?? null;
  }
  /** @param {string} name */
  has(name) {
    return this.#fields.has(name.toLowerCase());
  }
  /** @param {string} name */
  delete(name) {
    this.#fields.delete(name.toLowerCase());
  }
  /** @param {Function} visit */
  forEach(visit) {
    for (const [name, value] of this) visit(value, name, this);
  }
  keys() {
    return [...this.#fields.keys()].sort().values();
  }
  values() {
    return [...this.keys()].map((name) => this.get(name)).values();
  }
  entries() {
    return [...this.keys()].map((name) => [name, this.get(name)]).values();
  }
  [Symbol.iterator]() {
    return this.entries();
  }
}

class Response {
  url = "";
  redirected = false;
  bodyUsed = false;
  #bytes;

  /** @param {unknown} [body] @param {{ status?: number, statusText?: string, headers?: unknown }} [details] */
  constructor(body, { status = 200, statusText = "", headers } = {}) {
    this.#bytes = bytesOf(body ?? "");
    this.status = status;
    this.statusText = statusText;
    this.headers = new Headers(headers);
    this.ok = status >= 200 && status < 300;
  }

  /** @returns {never} */
  get body() {
    throw unsupported("Response#body");
  }

  async arrayBuffer() {
    if (this.bodyUsed) throw new TypeError("Body is unusable: Body has already been read");
    this.bodyUsed = true;
    return new Uint8Array(this.#bytes).buffer;
  }

  async text() {
    return new (require("./encoding").TextDecoder)().decode(await this.arrayBuffer());
  }
  async json() {
    return JSON.parse(await this.text());
  }
}

/** Splits curl's output, which has the head of every hop before the last body. @param {any} output @param {string} url @param {boolean} follows */
function responseOf(output, url, follows) {
  for (let [start, place] = [0, url]; ;) {
    const end = output.indexOf("\r\n\r\n", start);
    const [first, ...lines] = codecOf("latin1").decode(output.subarray(start, end)).split("\r\n");
    const [, code, statusText] = /^\S+ (\d+) ?(.*)$/.exec(first);
    const headers = new Headers(lines.map((line) => /^([^:]*):(.*)$/s.exec(line).slice(1)));
    const status = Number(code);
    start = end + 4;
    if (follows && status >= 300 && status < 400 && headers.has("location"))
      place = new URL(headers.get("location"), place).href;
    else if (status >= 200)
      return Object.assign(new Response(output.subarray(start), { status, statusText, headers }), {
        url: place,
        redirected: place !== url,
      });
  }
}

/** @param {unknown} resource @param {any} [options] */
async function fetch(resource, options = {}) {
  refuseOptions("fetch", { ...options, redirect: options.redirect === "error" }, "dispatcher", "integrity", "redirect");
  const { method = "GET", body = null, signal } = options;
  const [url, headers, follows] = [new URL(resource).href, new Headers(options.headers), options.redirect !== "manual"];
  if (!/^https?:/.test(url)) throw unsupported(`fetch of a URL that starts with '${url.split(":", 1)[0]}:'`);
  const isText = typeof body === "string" || body instanceof URLSearchParams;
  const type =
    typeof body === "string"
      ? "text/plain;charset=UTF-8"
      : isText
        ? "application/x-www-form-urlencoded;charset=UTF-8"
        : "";
  const verb = method.toUpperCase();
  const words = ["-sSig", "--compressed", "-A", "node", ...(follows ? ["-L"] : []), "--url", url];
  if (body !== null || verb === "POST")
    words.push("--data-binary", "@-", ...(headers.has("content-type") ? [] : ["-H", `Content-Type: ${type}`]));
  if (verb === "HEAD") words.push("-I");
  else if (verb !== "GET" && verb !== "POST") words.push("-X", verb);
  else if (verb === "GET" && body !== null) throw new TypeError("Request with GET/HEAD method cannot have body.");
  for (const [name, value] of headers) words.push("-H", value ? `${name}: ${value}` : `${name};`);
  signal?.throwIfAborted();
  return new Promise((resolve, reject) => {
    const settings = { encoding: "buffer", maxBuffer: Number.POSITIVE_INFINITY, env: {} };
    const child = require("../modules/child_process").execFile(
      "/usr/bin/curl",
      words,
      settings,
      (/** @type {unknown} */ error, /** @type {unknown} */ output, /** @type {Uint8Array} */ complaint) => {
        if (error) reject(new TypeError("fetch failed", { cause: new Error(native.decode(complaint).trim()) }));
        else resolve(responseOf(output, url, follows));
      },
    );
    child.stdin.on("error", () => {}).end(bytesOf(isText ? `${body}` : (body ?? "")));
    signal?.addEventListener("abort", () => {
      child.kill();
      reject(signal.reason);
    });
  });
}

module.exports = { Headers, Response, fetch };
