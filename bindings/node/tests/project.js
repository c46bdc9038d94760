import fs from "node:fs";
import os from "node:os";
import { fileURLToPath } from "node:url";

export const CLI = fileURLToPath(new URL("../dist/cli.js", import.meta.url));

/** A directory with a script that is wrong, and its test. */
export function project() {
  const parent = fs.mkdtempSync(`${os.tmpdir()}/tellin-`);
  process.on("exit", () => fs.rmSync(parent, { recursive: true }));
  fs.mkdirSync(`${parent}/project`);
  fs.writeFileSync(`${parent}/project/add.sh`, "echo $(($1 - $2))\n");
  fs.writeFileSync(`${parent}/project/test.sh`, '[ "$(bash add.sh 2 3)" = 5 ] && echo passed\n');
  return `${parent}/project`;
}
