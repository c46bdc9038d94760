// The sandbox as a machine: one processor, one user, and the budget for memory.
const { readSource } = require("../runtime/contents");
const { SYSTEM_ERRORS, lacking } = require("../runtime/errors");
const { signals } = require("../runtime/interrupts");
const process = require("./process");

/** @param {string} label */
const memory = (label) => 1024 * Number(new RegExp(`${label}: *(\\d+)`).exec(readSource("/proc/meminfo"))[1]);

const os = {
  EOL: "\n",
  devNull: "/dev/null",
  constants: {
    signals,
    errno: Object.fromEntries(Object.entries(SYSTEM_ERRORS).map(([name, [number]]) => [name, number])),
  },
  arch: () => process.arch,
  availableParallelism: () => 1,
  cpus: () => [{ model: "tellin virtual processor", speed: 0, times: { user: 0, nice: 0, sys: 0, idle: 0, irq: 0 } }],
  endianness: () => "LE",
  freemem: () => memory("MemAvailable"),
  homedir: () => process.env.HOME ?? "/home/user",
  hostname: () => readSource("/etc/hostname").trim(),
  loadavg: () => [0, 0, 0],
  machine: () => "x86_64",
  networkInterfaces: () => ({}),
  platform: () => process.platform,
  release: () => require("./child_process").execFileSync("/usr/bin/uname", ["-r"], { encoding: "utf8" }).trim(),
  tmpdir: () => (process.env.TMPDIR || process.env.TMP || process.env.TEMP || "/tmp").replace(/(.)\/$/, "$1"),
  totalmem: () => memory("MemTotal"),
  type: () => "Linux",
  uptime: () => Number.parseFloat(readSource("/proc/uptime")),
  userInfo: () => ({
    uid: process.getuid(),
    gid: process.getgid(),
    username: "user",
    homedir: "/home/user",
    shell: "/bin/bash",
  }),
};

module.exports = lacking(os, "os.", "getPriority setPriority version");
