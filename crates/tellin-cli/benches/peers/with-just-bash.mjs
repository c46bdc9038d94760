// Runs a script in just-bash, with its limits raised. Takes the directory for /data and the script.
import { Bash, InMemoryFs, MountableFs, OverlayFs } from "just-bash";

const [data, script] = process.argv.slice(2);
const fs = new MountableFs({ base: new InMemoryFs() });
fs.mount("/data", new OverlayFs({ root: data, mountPoint: "/", readOnly: true, maxFileReadSize: 2 ** 30 }));
await fs.mkdir("/work");
const limits = `CommandCount LoopIterations AwkIterations SedIterations JqIterations QueryElements WorkUnits LiveBytes
  InputBytes GlobOperations StringLength ArrayElements BraceExpansionResults OutputSize`.split(/\s+/);
const executionLimits = Object.fromEntries(limits.map((limit) => [`max${limit}`, 2 ** 31 - 1]));
const shell = new Bash({ fs, cwd: "/work", executionLimits });
const started = performance.now();
const { stdout, stderr } = await shell.exec(script);
console.log(JSON.stringify({ seconds: (performance.now() - started) / 1000, stdout, stderr }));
