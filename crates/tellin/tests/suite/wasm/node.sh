# Each paragraph is a script that must print the same, and end with the same status, under the real Node.
node -e 'console.log(process.argv.slice(1), typeof require, 1 + 1)' a 'b c'; node -p '[1, 2].map(String)'; echo 'console.log(7)' | node

node -e 'console.log({ a: 1, b: "x", c: [1, , 3], d: { e: { f: { g: 1 } } }, h: null, i() {}, [Symbol("s")]: -0, "a-b": 1n })
console.log(new Map([[1, { a: 2 }]]), new Set("ab"), new Date(0), /a/g, [undefined], class A {}, new (class B { x = 1 })(), Object.create(null))
console.log(Array.from({ length: 120 }, (_, index) => index), "a\nb".split(), new Uint8Array(3), Promise.resolve(4), Buffer.from("hi"))
const loop = { name: "x".repeat(80) }; loop.loop = loop; console.log(loop, [["it'"'"'s"]], new Number(1), Object.assign([1], { b: 2 }))
console.log("%s is %d%% %j %o", "it", 4.5, { a: 1 }, 1, "more"); console.table([{ a: 1, b: "two" }]); console.group("in"); console.log("a\nb")'

node -e 'process.exitCode = 3; process.on("exit", (code) => console.log("bye", code))'; echo $?
node -e 'throw new Error("x")' 2> /dev/null; echo $?; node -e 'Promise.reject(1)' 2> /dev/null; echo $?
node -e 'process.exit(9); console.log("no")'; echo $?; node -e '(' 2> /dev/null; echo $?; node missing.js 2> /dev/null; echo $?
A=b node -p 'process.env.A + process.env.MISSING'; echo '(' > bad.js; node --check bad.js 2> /dev/null; echo $?

node -e 'const fs = require("fs");
fs.mkdirSync("a/b", { recursive: true }); fs.writeFileSync("a/b/c.txt", "é\n"); fs.appendFileSync("a/b/c.txt", Buffer.from([65]));
console.log(fs.readFileSync("a/b/c.txt", "utf8"), fs.readFileSync("a/b/c.txt"), fs.statSync("a/b/c.txt").size, fs.existsSync("no"));
fs.symlinkSync("b", "a/l"); fs.copyFileSync("a/l/c.txt", "a/d"); fs.renameSync("a/d", "a/e"); fs.chmodSync("a/e", 0o600); fs.utimesSync("a/e", 1, 2.5);
console.log(fs.readdirSync("a", { withFileTypes: true }).map((entry) => [entry.name, entry.isDirectory(), entry.isSymbolicLink(), entry.isFile()]));
console.log(fs.readlinkSync("a/l"), fs.statSync("a/e").mode.toString(8), fs.statSync("a/e").mtime, fs.realpathSync("a/l").endsWith("/a/b"));
const fd = fs.openSync("a/e", "r+"), block = Buffer.alloc(2); fs.writeSync(fd, "xy", 1); console.log(fs.readSync(fd, block, 0, 2, 1), block); fs.closeSync(fd);
fs.cpSync("a/b", "z/y", { recursive: true }); console.log(fs.readdirSync("z", { recursive: true }));
for (const attempt of [() => fs.readFileSync("no"), () => fs.readFileSync("a"), () => fs.mkdirSync("a"), () => fs.rmdirSync("a"), () => fs.renameSync("no", "x"), () => fs.readFileSync({})])
  try { attempt() } catch (error) { console.log(error.code, error.errno, error.message) }
fs.rmSync("a", { recursive: true }); console.log(fs.readdirSync("."));
fs.promises.readFile("z/y/c.txt", "utf8").then((text) => fs.readFile("no", (error) => console.log(text, error.code)))'

node -e 'const path = require("path");
for (const name of ["", ".", "/", "a/b.c.d", "/a//b/../c/", "../..", ".rc", "a/.."]) console.log(path.normalize(name), path.dirname(name), path.basename(name), path.extname(name), path.parse(name));
console.log(path.join("a", "", "../../b"), path.resolve("/a", "b", "../c"), path.relative("/a/b", "/a/c/d"), path.basename("a.js", ".js"), path.format({ dir: "/a", name: "b", ext: ".c" }), path.sep)'

mkdir -p lib node_modules/pkg; echo 'exports.n = require("./data.json").n; console.log("once")' > lib/index.js; printf '\xef\xbb\xbf{"n": 4}' > lib/data.json
echo '{"main": "m.js"}' > node_modules/pkg/package.json; echo 'module.exports = () => __filename.split("/").pop()' > node_modules/pkg/m.js
printf '#!/usr/bin/env node\r\nconsole.log(require("./lib").n, require("./lib/index.js").n, require("pkg")(), require.main === module)\r\ntry { require("./no") } catch (error) { console.log(error.code) }\r\nconsole.log(/main.js:(\\d+)/.exec(new Error().stack)[1])' > main.js; node main.js
echo 'import fs, { existsSync } from "node:fs"; import lib from "./lib/index.js"; import { two } from "./two.mjs"; console.log(lib.n, two, existsSync === fs.existsSync, import.meta.url.endsWith("/m.mjs"), (await import("pkg")).default())' > m.mjs
echo 'export const two = await 2' > two.mjs; node m.mjs

node -e 'setTimeout(() => console.log("late"), 60); setTimeout(() => { console.log("timer"); setImmediate(() => console.log("immediate")) }, 20);
Promise.resolve().then(() => console.log("job")); process.nextTick(() => console.log("tick")); clearTimeout(setTimeout(console.log, 1, "never"));
let count = 0; const interval = setInterval(() => ++count === 3 && clearInterval(interval), 1); process.on("exit", () => console.log(count)); setTimeout(console.log, 9000).unref()'

printf 'a\r\nb\nc' | node -e 'require("readline").createInterface({ input: process.stdin }).on("line", (line) => console.log(JSON.stringify(line))).on("close", () => console.log("end"))'
seq 3 | node -e 'let text = ""; process.stdin.on("data", (block) => text += block).on("end", () => console.log(text.split("\n")))'
seq 2 | node -p 'require("fs").readFileSync(0, "utf8")'; seq 50000 | node -e 'process.stdin.pipe(require("fs").createWriteStream("out"))'; wc -l < out
seq 2 | node --input-type module -e 'import { createInterface } from "readline"; for await (const line of createInterface({ input: process.stdin })) process.stdout.write(line + ";")'

node -e 'const { execSync, spawnSync, exec, spawn } = require("child_process");
console.log(execSync("echo $A | tr a-z A-Z", { env: { ...process.env, A: "x" } }).toString(), spawnSync("wc", ["-c"], { input: "a".repeat(200000), encoding: "utf8" }).stdout);
try { execSync("exit 4") } catch (error) { console.log(error.status, error.message) } console.log(spawnSync("no-such-command").error.code);
exec("echo a; echo b >&2", (error, out, err) => { console.log(error, out, err); const child = spawn("sleep", ["9"]); child.on("close", (...ending) => console.log(ending)); child.kill() })'

node -e 'const crypto = require("crypto"), zlib = require("zlib"), util = require("util");
console.log(["md5", "sha1", "sha256", "sha512"].map((name) => crypto.createHash(name).update("a").update("é").digest("base64")), crypto.createHmac("sha256", "k").update("m").digest("hex"), crypto.randomUUID().length);
console.log(zlib.gunzipSync(zlib.gzipSync("abc")).toString(), Buffer.from("w6k=", "base64").toString(), Buffer.from("ff00", "hex").readUInt16LE(), Buffer.byteLength("é"), Buffer.from([255]).toString(), btoa("a"));
console.log(util.format("%s:%i", "a", 1.5), util.inspect({ a: { b: { c: { d: 1 } } } }, { depth: null }), util.isDeepStrictEqual([1], ["1"]), structuredClone(new Map([[1, [2]]])));
const url = new URL("../a b?x=1&y=é#z", "https://Example.com:443/p/q/"); url.searchParams.append("k", "a b"); console.log(url.href, url.origin, url.searchParams.get("y"), require("querystring").parse("a=1&a=2"));
console.log((1234567.891).toLocaleString("en-US"), ["b", "A", "a"].sort((a, b) => a.localeCompare(b)), new TextDecoder().decode(new TextEncoder().encode("é")))'

node -e 'const assert = require("assert"), Emitter = require("events"), emitter = new Emitter();
emitter.once("a", console.log).on("a", () => console.log("again")); emitter.emit("a", 1, 2); emitter.emit("a"); try { emitter.emit("error", new Error("x")) } catch (error) { console.log(error.message) }
for (const attempt of [() => assert.equal(1, "1"), () => assert.strictEqual(1, "1"), () => assert.deepStrictEqual({ a: [1] }, { a: [1] }), () => assert.deepStrictEqual([1], [2]), () => assert.throws(() => {}), () => assert(0, "why")])
  try { attempt(); console.log("passed") } catch (error) { console.log(error.code, error.operator) }'
echo 'const { test } = require("node:test"); test("good", () => {}); test("bad", () => require("assert").fail())' > a.test.js; node --test > out; echo $?; grep -E '^(# (pass|fail)|ok|not ok)' out

for zone in UTC Asia/Kolkata America/St_Johns; do TZ=$zone node -p 'const date = new Date(1e12); [date.getHours(), String(date).slice(0, 33)]'; done
TZ=UTC node -p '[new Date(1e12).toLocaleString("en-US"), new Date(1e12).toTimeString()]'

node -e 'const fs = require("fs"), code = (attempt) => { try { console.log(attempt()) } catch (error) { console.log(error.code) } };
fs.writeFileSync("a", "kept"); fs.appendFileSync("a", "!", { flag: undefined }); const fd = fs.openSync("a", "r+"); fs.symlinkSync("a", "l");
[() => fs.truncateSync("a", "x"), () => fs.ftruncateSync(fd, NaN), () => fs.chmodSync("a", "u+x"), () => fs.chmodSync("a", NaN), () => process.umask("g+w"), () => fs.rmdirSync("a", { recursive: true }),
  () => fs.writeSync(undefined, "x"), () => fs.readSync(null, Buffer.alloc(1)), () => fs.fstatSync("a").size, () => fs.writeSync(fd, Buffer.from("xy"), -1), () => fs.writeSync(fd, Buffer.from("xy"), 0, -1),
  () => fs.readlinkSync("l", "buffer"), () => fs.realpathSync("l", { encoding: "hex" }).slice(-4)].forEach(code);
console.log(fs.readFileSync("a", "utf8"), fs.statSync("a").mode & 0o600, fs.readdirSync("."));
fs.promises.writeFile("a", "lost", { signal: AbortSignal.abort() }).catch((error) => fs.readFile("a", { signal: AbortSignal.abort() }, (second) => console.log(error.code, second.name, fs.readFileSync("a", "utf8"))))'

node -e 'const { spawn, spawnSync, exec } = require("child_process"), code = (attempt) => { try { console.log(attempt()) } catch (error) { console.log(error.code) } };
const child = spawn("sleep", ["9"]); [() => child.kill("SIGNOPE"), () => spawnSync("true", { killSignal: "NOPE" }).status, () => process.kill(undefined, 0), () => child.kill("sigkill")].forEach(code);
console.log(spawnSync("cat", { input: "6869", encoding: "hex" }).stdout, typeof require("util").promisify(exec)("true").child?.pid); child.on("exit", (...ending) => console.log(ending))'

mkfifo ready; node -e 'process.once("SIGTERM", (name) => { console.log(name); clearTimeout(timer) }); const timer = setTimeout(() => {}, 9000); require("fs").writeFileSync("ready", "")' & cat ready; kill $!; wait $!; echo $?
node -e 'const listener = () => {}; process.on("SIGUSR2", listener).off("SIGUSR2", listener).kill(process.pid, "SIGUSR2"); setTimeout(() => {}, 9000)'; echo $?
node -e 'process.on("SIGTERM", () => {}).removeAllListeners().kill(process.pid); setTimeout(() => {}, 9000)'; echo $?
node -e 'const timer = setTimeout(() => {}, 9000); process.on("SIGHUP", (...values) => { console.log(values); timer.close() }).kill(process.pid, 1)'

node -e 'process.env.TZ = "Asia/Tokyo"; console.log(new Date(0).getHours(), Intl.DateTimeFormat().resolvedOptions().timeZone); delete process.env.TZ; console.log(process.env.TZ)'
for option in --no-warnings --no-deprecation; do node $option -e 'process.emitWarning("one", "Warning", "W1"); require("util").deprecate(() => {}, "two")()' 2>&1 | grep -o ') .*' ; echo; done

node -e 'const { Readable, Writable, PassThrough, pipeline, promises } = require("stream"), sink = () => new Writable({ objectMode: true, write: (chunk, _, done) => done() });
(async () => {
  console.log(await Readable.from([1, null, 2]).toArray().catch((error) => error.code));
  const source = new PassThrough(); setImmediate(() => source.destroy()); console.log(await promises.pipeline(source, sink()).catch((error) => error.code));
  console.log(new PassThrough({ writableHighWaterMark: 1, readableHighWaterMark: 1 }).write("abc"));
  const waiting = [], slow = new Writable({ highWaterMark: 4, write: (chunk, _, done) => waiting.push(done) }); slow.on("drain", () => console.log("drain"));
  slow.write("abcd"); slow.write("e"); waiting.shift()(); slow.write("f"); waiting.shift()(); waiting.shift()();
  const held = new Writable({ write(chunk, _, done) { console.log("wrote"); done() } }); await new Promise(setImmediate); held.cork(); held.write("a"); console.log("corked"); held.uncork();
})()'

node -e 'const code = (attempt) => { try { console.log(attempt()) } catch (error) { console.log(error.code) } }, { isBuiltin } = require("module"), Emitter = require("events");
const url = new URL("http://a:81/"); url.port = "x"; url.hostname = "b:82";
[() => url.href, () => Buffer.from("abc").copy(Buffer.alloc(3), 0, -1), () => Buffer.alloc(3).fill(1, -1), () => require("zlib").gzipSync("a", { level: -5 }).length, () => ["http", "node:test", "test", "fs"].map(isBuiltin),
  () => new Emitter().on("a", code).on("a", () => {}).listenerCount("a", code), () => require("querystring").parse("a=1&a=2&a=3&b=4", null, null, { maxKeys: 3 }), () => Object.keys(require("querystring").parse(Array.from({ length: 1200 }, (_, key) => key).join("&"))).length,
  () => require("util").isDeepStrictEqual(...[1, 2].map((byte) => new Uint8Array(new SharedArrayBuffer(1)).fill(byte).buffer))].forEach(code);
require("util").callbackify(() => Promise.reject(null))((error) => { console.log(error?.code); require("timers/promises").setImmediate(1, { signal: AbortSignal.abort() }).then(console.log, (error) => console.log(error.code)) })'

echo 'const { describe, it, before, test } = require("node:test");
describe("suite", () => { before(() => { throw new Error("no") }); it("one", () => {}); it("two", () => console.log("ran")) });
test("hook", async (t) => { let isReady = false; t.before(async () => { await new Promise((go) => setTimeout(go, 5)); isReady = true }); await t.test("waits", () => require("assert")(isReady)) })' > a.test.js
node --test > out; echo $?; grep -E '^ *(ok|not ok|.*ran$)' out

for name in a b; do echo "const { test, beforeEach, after } = require('node:test'); beforeEach(() => console.log('said each $name')); after(() => console.log('said after $name')); test('$name', () => {})" > $name.test.js; done
node --test | grep -o 'said.*' | sort

node -e 'const { Duplex, PassThrough } = require("stream"), quiet = new PassThrough({ emitClose: false }); quiet.on("close", () => console.log("close")).destroy();
new Duplex({ allowHalfOpen: false, read() { this.push(null) }, write() {} }).on("finish", () => console.log("finish")).resume()'
echo 'globalThis.first = 1' > first.js; node -r ./first.js -p '[first, require("tty").isatty(1), typeof require("perf_hooks").performance.now()]'

cat > signals.mjs <<'END'
import readline from "readline/promises"; import { PassThrough, Readable } from "stream"; import { finished, pipeline } from "stream/promises";
const later = () => { const control = new AbortController(); setTimeout(() => control.abort(), 1); return control.signal }, named = (error) => error.name;
const lines = readline.createInterface({ input: new PassThrough(), signal: later() });
await new Promise((closed) => lines.on("close", closed));
const input = new PassThrough(), asker = readline.createInterface({ input });
console.log(await asker.question("", { signal: later() }).catch(named), await asker.question("", { signal: AbortSignal.abort() }).catch(named));
const answer = asker.question("", { signal: new AbortController().signal }); input.write("yes\n"); console.log(await answer); asker.close();
const [source, sink] = [new PassThrough(), new PassThrough()];
console.log(await finished(source, { signal: later() }).catch(named), await pipeline(source, sink, { signal: later() }).catch(named), sink.destroyed);
const kept = new PassThrough(); await pipeline(Readable.from(["a"]), kept, { end: false }); console.log(kept.writableEnded, `${kept.end("b").read()}`);
END
node signals.mjs
