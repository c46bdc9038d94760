import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { Files, Sandbox } from "tellin";

import { CLI, project } from "./project.js";

test("a run takes its settings for that call alone", async () => {
  const box = await Sandbox.create();
  const settings = { args: ["$(boom)"], stdin: Uint8Array.of(255), cwd: "/tmp", env: { A: "1" } };
  const outcome = await box.run('echo "$1|$A|$PWD"; cat; npm; exit 3', settings);
  assert.deepEqual([outcome.exitCode, outcome.stdout, outcome.stdoutBytes.at(-1)], [3, "$(boom)|1|/tmp\n\ufffd", 255]);
  assert.equal(outcome.notices[0].kind, "not_found");
  assert.equal((await box.run("sleep 9", { timeoutMs: 5 })).errorClass, "TIMEOUT");
  await assert.rejects(box.run("true", { timeout: 5 }), { code: "INVALID_PARAMS" });
});

test("a bad option is refused, and never a looser policy", async () => {
  const groups = [{ security: { hidden: "a" } }, { persistence: { mode: "always" } }];
  for (const options of [
    { timout: 1 },
    { onAudit() {} },
    { memory: NaN },
    { hide: /env/ },
    { commands: { a: 1 } },
    ...groups,
  ]) {
    await assert.rejects(Sandbox.create(options), { code: "INVALID_PARAMS" });
  }
});

test("calls keep their order, and files, state and history work", async () => {
  const box = await Sandbox.create();
  void box.writeFile("/tmp/d/a", "one");
  void box.setEnv("A", "1");
  const before = await box.snapshot();
  await box.run("rm -r /tmp/d; A=2");
  await assert.rejects(box.readFile("/tmp/d/a"), { code: "ENOENT" });
  await box.restore(before);
  const [fork, later] = [await box.fork(), await Sandbox.create()];
  assert.equal(await fork.editFile("/tmp/d/a", "one", "three"), 1);
  await later.importState(await box.exportState());
  assert.deepEqual(await later.readDir("/tmp/d"), [{ name: "a", type: "file", size: 3 }]);
  assert.deepEqual([await later.getEnv("A"), await fork.readFile("/tmp/d/a", "utf8")], ["1", "three"]);
  assert.equal((await later.getHistory())[0].command, "rm -r /tmp/d; A=2");
  await box.destroy();
  await assert.rejects(box.run("true"), { code: "DESTROYED" });
});

test("a diff is reviewed and applied, and a run is replayed", async () => {
  const directory = project();
  const box = await Sandbox.create({ mounts: { "/repo": directory }, cwd: "/repo", record: `${directory}.journal` });
  const { stdout } = await box.run("sed -i 's/ - / + /' add.sh; echo $RANDOM");
  assert.match((await box.diff()).patch.toString(), /^\+echo \$\(\(\$1 \+ \$2\)\)$/m);
  assert.deepEqual(await box.apply(), [{ path: "/repo/add.sh", kind: "modified" }]);
  assert.match(fs.readFileSync(`${directory}/add.sh`, "utf8"), / \+ /);
  await box.destroy();
  const replayed = [];
  for await (const outcome of (await Sandbox.create({ replay: `${directory}.journal` })).replay())
    replayed.push(outcome.stdout);
  assert.deepEqual(replayed, [stdout]);
});

test("the event loop goes on while scripts spin, and a signal ends them", async () => {
  const [controller, boxes] = [new AbortController(), await Promise.all([..."123456"].map(() => Sandbox.create()))];
  const running = boxes.map((box) => box.run("while :; do :; done", { signal: controller.signal }));
  await fs.promises.readdir(".");
  controller.abort();
  for (const outcome of await Promise.all(running)) assert.equal(outcome.errorClass, "CANCELLED");
  const before = await boxes[0].exportState();
  await boxes[0].run("touch a", { signal: controller.signal });
  assert.deepEqual(await boxes[0].exportState(), before);
  await assert.rejects(boxes[0].run("yes", { onOutput: () => Promise.reject(new RangeError()) }), RangeError);
});

test("commands stream, fail alone, and cannot call their own sandbox", async () => {
  const commands = {
    async shout({ stdin, stdout }) {
      for await (const line of stdin.lines()) await stdout.write(`${line.toUpperCase()}\n`);
    },
    greet: ({ args, env }) => `hello ${args} ${env.USER}\n`,
    boom: () => JSON.parse("{"),
    own: () => setTimeout(1).then(() => box.run("true")),
    hang: () => new Promise(() => {}),
  };
  const box = await Sandbox.create({ commands });
  const outcome = await box.run("yes | shout | head -n 2; greet a; boom; echo $?; own; timeout 0.01 hang; echo $?");
  assert.equal(outcome.stdout, "Y\nY\nhello a user\n1\n124\n");
  assert.match(outcome.stderr, /^own: REENTERED: a callback cannot call its own sandbox$/m);
});

test("providers, stores, audit and approval may be async", async () => {
  const [events, stored] = [[], new Map()];
  let loads = 0;
  const store = {
    load: async (namespace) => stored.get(namespace),
    save: async (namespace, _, state) => stored.set(namespace, { state, revision: "r" }) && "r",
  };
  const options = {
    mounts: { "/m": new Files({ "a/lazy": async () => `load ${++loads}\n`, plain: "" }) },
    security: { onAuditEvent: async (event) => events.push(event.type) },
    onApproval: async ({ grant }) => grant === "--allow-run dash",
    persistence: { mode: "persistent", store },
  };
  const box = await Sandbox.create(options);
  const outcome = await box.run("kept=1; cat /m/a/lazy /m/a/lazy /m/none; dash -c 'echo ran'; perl");
  assert.deepEqual([outcome.stdout, outcome.exitCode], ["load 1\nload 1\nran\n", 126]);
  await box.destroy();
  const middle = "command.start process.spawn capability.denied command.complete";
  assert.equal(events.join(" "), `sandbox.create ${middle} sandbox.destroy`);
  assert.equal(await (await Sandbox.create(options)).getEnv("kept"), "1");
});

test("a process with a forgotten sandbox ends, and the package has the command", () => {
  const script = `import { Sandbox } from "tellin";
    await Sandbox.create({ onAuditEvent() {} }); gc(); await new Promise((done) => setTimeout(done, 20));
    globalThis.kept = await Sandbox.create({ onAuditEvent() {} }); await kept.$\`echo hi\`;`;
  assert.equal(`${execFileSync(process.execPath, ["--expose-gc", "--input-type=module", "-e", script])}`, "hi\n");
  assert.equal(`${execFileSync(process.execPath, [CLI, "-c", "tr a b"], { input: "a" })}`, "b");
});

test("the manual's examples run", () => {
  const directory = project();
  const pages = ["README.md", "docs/node-sdk.md"].map((page) => fs.readFileSync(page, "utf8"));
  const blocks = [...pages.join("").matchAll(/```js\n(.*?)```/gs)];
  assert.ok(blocks.length >= 4);
  for (const [, block] of blocks) {
    execFileSync(process.execPath, ["--input-type=module", "-e", block.replace("./project", directory)]);
  }
});

test("a plugin's tools are listed and called, and packages follow their policy", async () => {
  const security = { packagePolicy: { enabled: true, allowedHosts: [] } };
  const box = await Sandbox.create({ plugins: ["target/plugins/summarise.wasm:shell"], security });
  assert.deepEqual((await box.pluginTools())[0].grants, ["shell"]);
  assert.match((await box.callPlugin("summarise", {}, { cwd: "/etc" })).stdout, /^3 text files/);
  assert.match((await box.run("pkg install http://127.0.0.1:9/a.wasm")).stderr, /^E_PKG_HOST_DENIED/);
});
