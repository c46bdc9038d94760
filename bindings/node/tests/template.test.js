import assert from "node:assert/strict";
import { test } from "node:test";

import { Sandbox, ShellError } from "tellin";

const box = await Sandbox.create();
const { $ } = box;

/** `§` is the hole. */
function fill(script, value) {
  const raw = script.split("§");
  return $(Object.assign([...raw], { raw }), ...raw.slice(1).map(() => value));
}

const PIECES = [
  ..."'\"\\`$ \t\n\r;&|<>()[]{}*?~#!=,-%aé😀\x01\x7f",
  "$(touch hit)",
  "a[$(touch hit)]",
  "EOF",
  "hole_0z",
  "${x}",
];

/** Each prints the value between brackets. Only a here-document may refuse, and only for its delimiter or tabs. */
const POSITIONS = [
  "printf [%s] §",
  'printf %s "[§]"',
  "printf %s '[§]'",
  "printf %s \\[§\\]",
  'x=§; printf %s "[$x]"',
  'declare x=§; printf %s "[$x]"',
  'a=(§); printf [%s] "${a[@]}"',
  'printf %s "$(printf %s "[§]")"',
  "f() { shift; printf [%s] §; }; f 1",
  'for x in §; do printf %s "[$x]"; done',
  "case § in §) printf [%s] §;; esac",
  "[[ § == § && x§ =~ ^x§$ ]] && printf [%s] §",
  "unset u; printf [%s] ${u:-§}",
  'x=.; printf %s "[${x/./§}]"',
  "head -c -1 <<< [§]",
  "head -c -1 <<EOF\n[§]\nEOF",
  "head -c -1 <<'EOF'\n[§]\nEOF",
  "head -c -1 <<-EOF\n\t[§]\n\tEOF",
  'printf %s "$(cat <<EOF\n[§]\nEOF\n)"',
];

test("any string arrives unchanged, or its position is refused", async () => {
  let seed = 7;
  const random = (count) => (seed = (seed * 48271) % 2147483647) % count;
  const made = () => Array.from({ length: random(7) }, () => PIECES[random(PIECES.length)]).join("");
  for (const value of ["", "\nEOF\ntouch hit\n", "\nEOF)\n", "\n\t", ...PIECES, ...Array.from({ length: 150 }, made)]) {
    for (const script of POSITIONS) {
      const printed = await fill(script, value)
        .text()
        .catch((error) => error);
      const mayRefuse = script.includes("EOF") && /\n(EOF|\t)/.test(value);
      if (!(mayRefuse && printed.code === "INVALID_PARAMS"))
        assert.equal(printed, `[${value}]`, JSON.stringify([script, value]));
    }
  }
  assert.equal(await $`ls`.text(), "");
});

test("a position where a value could be code is refused", async () => {
  const arithmetic = [
    "echo $((§))",
    "((§))",
    "a[§]=1",
    "echo ${a[§]} ${a:§}",
    "[[ § -eq 1 ]]",
    "let x=§",
    "for ((§;0;)); do :; done",
  ];
  const others = [
    "echo $§",
    "echo \\§",
    'echo "\\§"',
    "echo $'§'",
    "echo `echo §`",
    "# §",
    "§=1",
    "§() { :; }",
    "cat <<§\nx",
    "echo ~§",
    "[[ -v § ]]",
    'echo "${u:-§}"',
    "cat <<E\n\\§\nE",
    "echo '§",
  ];
  for (const script of [...arithmetic, ...others]) {
    await assert.rejects(fill(script, "a[$(touch hit)]").text(), { code: "INVALID_PARAMS" }, script);
  }
  for (const value of ["a\0", "\ud800", undefined, null, {}, [[]]]) {
    await assert.rejects($`echo ${value}`.text(), { code: "INVALID_PARAMS" });
  }
  assert.equal(await $`echo $((${-6} * ${7}))`.text(), "-42\n");
});

test("an array is several words", async () => {
  const words = ["a b", "", "*"];
  assert.equal(await $`printf [%s] ${words} ${[]} "x${words}" '${[]}'`.text(), "[a b][][*][xa b][][*][]");
  await assert.rejects($`echo > ${words}`.text(), { code: "INVALID_PARAMS" });
});

test("the result has its readers and settings, and a failure throws with the outcome", async () => {
  assert.deepEqual(await $`jq -n --arg a ${"'"} '{$a, b: env.B}'`.env({ B: "2" }).json(), { a: "'", b: "2" });
  assert.deepEqual(await $`pwd; echo 1 | grep -P '\d'; echo \${HOME}`.cwd("/tmp").lines(), ["/tmp", "1", "/home/user"]);
  assert.deepEqual(await $`printf '\377'`.bytes(), Buffer.of(255));
  assert.equal((await $`exit 3`.nothrow().quiet()).exitCode, 3);
  const error = await $`echo out; echo oops >&2; exit 3`.quiet().catch((error) => error);
  assert.ok(error instanceof ShellError);
  assert.deepEqual([error.message, error.outcome.stdout], ["exit code 3: oops", "out\n"]);
  await assert.rejects($`seq 999999`.lines(), /was cut/);
});
