#!/usr/bin/env node
// Starts the program of this platform's package, and stands in for it: same streams, same signals, same exit status.
const { spawn } = require("node:child_process");
const { constants } = require("node:os");

/** The status with which mcproof says that it could not test. */
const COULD_NOT_TEST = 2;
/** @type {NodeJS.Signals[]} */
const SIGNALS = process.platform === "win32" ? ["SIGINT"] : ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM"];

/** @type {(message: string) => never} */
const fail = (message) => {
  console.error(`error: ${message}`);
  process.exit(COULD_NOT_TEST);
};

/** @type {() => string} */
const findProgram = () => {
  const name = `@mcproof/${process.platform}-${process.arch}`;
  const file = process.platform === "win32" ? "mcproof.exe" : "mcproof";

  // An older npm installs both packages for Linux. The one for musl is static, so it runs with either C library.
  for (const candidate of [`${name}-musl`, name]) {
    try {
      return require.resolve(`${candidate}/${file}`);
    } catch {
      // It is not installed.
    }
  }
  return fail(`the package ${name}, which has the program, is not installed. Install it beside mcproof.`);
};

const program = spawn(findProgram(), process.argv.slice(2), { stdio: "inherit" });

for (const signal of SIGNALS) {
  // On Windows, the console gives Ctrl-C to the program too, and passing it on would kill the program outright.
  process.on(signal, () => process.platform === "win32" || program.kill(signal));
}

program.on("error", (error) => fail(`mcproof could not be started: ${error.message}`));
program.on("exit", (status, signal) => {
  if (!signal) process.exit(status);

  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
  // Node.js ignores some signals. A shell would report those with this status.
  process.exitCode = 128 + constants.signals[signal];
});
