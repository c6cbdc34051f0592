// Node.js runs this file first, since mcproof has put it in NODE_OPTIONS. It watches the author's scripts through an
// inspector session inside the process, which opens no port.
"use strict";

const fs = require("node:fs");
const path = require("node:path");

/** A command of one of these packages only starts another process. */
const LAUNCHERS = ["npm", "npx", "pnpm", "yarn", "corepack", "tsx", "nodemon", "cross-env", "dotenv-cli"];
/** One of these runs the author's code in its own process. */
const RUNNERS = ["ts-node", "jiti", "vite-node"];
const OLDEST_NODE = 20;

/** @returns {{ name: string, folder: string } | undefined} The installed package that the command runs. */
function mainPackage() {
  const script = fs.existsSync(process.argv[1] || "") ? fs.realpathSync(process.argv[1]) : "";
  const match = /^.*[\\/]node_modules[\\/]((?:@[^\\/]+[\\/])?[^\\/]+)[\\/]/.exec(script);
  return match ? { name: match[1], folder: match[0] } : undefined;
}

function start() {
  const folder = process.env.MCPROOF_HOOK;
  const main = mainPackage();
  const isSupported = Number.parseInt(process.versions.node, 10) >= OLDEST_NODE && !process.versions.bun;
  if (
    !folder ||
    !isSupported ||
    !require("node:worker_threads").isMainThread ||
    (main && LAUNCHERS.includes(main.name))
  ) {
    return;
  }

  const ownFolder = main && !RUNNERS.includes(main.name) ? main.folder : undefined;
  /** @param {string} file */
  const isAuthors = (file) => {
    const rest = ownFolder && file.startsWith(ownFolder) ? file.slice(ownFolder.length) : file;
    return path.dirname(file) !== __dirname && !rest.split(path.sep).includes("node_modules");
  };
  require("./watch.cjs").watch(folder, isAuthors);
}

try {
  start();
} catch (_) {
  // The server runs unobserved, and mcproof says so.
}
