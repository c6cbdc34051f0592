// Sends the author's exceptions and coverage to mcproof. `harness/src/inside/channel.rs` describes the files.
"use strict";

const fs = require("node:fs");
const inspector = require("node:inspector");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { Script } = require("./script.cjs");

const MAX_MESSAGE = 600;
/** A pause at an exception takes as long as many requests, so after a burst there are only a few in each second. */
const BURST_OF_PAUSES = 200;
const PAUSES_PER_SECOND = 20;
const RESTING_MILLISECONDS = 1000;

/** The folder of an SDK, at the start of the path of a server's file in it. */
const SDK = /^.*node_modules.@modelcontextprotocol.(sdk(?=.dist.*server)|server(?=.dist))/;

const session = new inspector.Session();

/**
 * A session on the same thread answers at once.
 * @param {string} method
 * @param {object} [parameters]
 * @returns {any}
 */
function ask(method, parameters) {
  let answer;
  session.post(method, parameters, (_, result) => {
    answer = result;
  });
  return answer;
}

/**
 * Wraps a listener, since nothing that goes wrong in the hook may reach the server.
 * @template T
 * @param {(value: T) => void} listener
 * @returns {(value: T) => void}
 */
const guarded = (listener) => (value) => {
  try {
    listener(value);
  } catch {}
};

/**
 * @param {string} folder
 * @param {(file: string) => boolean} isAuthors
 */
exports.watch = (folder, isAuthors) => {
  /** @type {Map<string, Script>} */
  const scripts = new Map();
  /** @param {object} event */
  const send = (event) => fs.appendFileSync(path.join(folder, "events"), `${JSON.stringify(event)}\n`);
  const coverage = new Coverage(path.join(folder, `${process.pid}.hits`), scripts, send);
  /** @type {string | undefined} */
  let sdk;

  /** @param {inspector.InspectorNotification<inspector.Debugger.ScriptParsedEventDataType>} message */
  const onScript = ({ params: { scriptId, url, sourceMapURL } }) => {
    const file = url.startsWith("file:") ? fileURLToPath(url) : url;
    if (path.isAbsolute(file) && isAuthors(file)) {
      const source = () => ask("Debugger.getScriptSource", { scriptId }).scriptSource;
      scripts.set(scriptId, new Script(file, source, sourceMapURL, isAuthors));
    } else {
      ask("Debugger.setBlackboxedRanges", { scriptId, positions: [{ lineNumber: 0, columnNumber: 0 }] });
      if (sdk === undefined) sdk = announceSdk(file, send);
    }
  };

  session.connect();
  session.on("Debugger.scriptParsed", guarded(onScript));
  ask("Debugger.enable", { maxScriptsCacheSize: 0 });
  watchExceptions(scripts, send);
  coverage.start();
};

/**
 * @param {string} file
 * @param {(event: object) => void} send
 * @returns {string | undefined} The name of the SDK, if the file is a part of one.
 */
function announceSdk(file, send) {
  const folder = SDK.exec(file)?.[0];
  if (!folder) {
    return undefined;
  }

  const { name, version } = JSON.parse(fs.readFileSync(path.join(folder, "package.json"), "utf8"));
  send({ event: "sdk", name, version });
  return name;
}

/**
 * @param {Map<string, Script>} scripts
 * @param {(event: object) => void} send
 */
function watchExceptions(scripts, send) {
  let pausesLeft = BURST_OF_PAUSES;
  const resume = () => ask("Debugger.setPauseOnExceptions", { state: "all" });
  const { setTimeout } = globalThis;

  /** @param {inspector.InspectorNotification<inspector.Debugger.PausedEventDataType>} message */
  const onPause = ({ params: { reason, data, callFrames } }) => {
    pausesLeft -= 1;
    if (pausesLeft === 0) {
      ask("Debugger.setPauseOnExceptions", { state: "none" });
      pausesLeft = PAUSES_PER_SECOND;
      setTimeout(resume, RESTING_MILLISECONDS).unref();
    }

    const { scriptId, lineNumber, columnNumber = 0 } = callFrames[0].location;
    const script = scripts.get(scriptId);
    const place = script?.placeOf(lineNumber, columnNumber);
    const { className, description } = /** @type {inspector.Runtime.RemoteObject} */ (data ?? {});
    if (!script || !place || !description || !["exception", "promiseRejection"].includes(reason)) {
      return;
    }

    const message = description.split("\n    at ")[0].replace(/^[^:\n]*: /, "");
    const isThrown = /^(throw|reject)\b/.test(script.textAt(lineNumber, columnNumber));
    const text = `${className}: ${message.slice(0, MAX_MESSAGE).toWellFormed()}`;
    send({ event: "exception", text, ...place, raiser: isThrown ? "author" : "runtime", escaped: false });
  };

  session.on("Debugger.paused", guarded(onPause));
  resume();
}

/** Writes the hit map when mcproof asks for it, and when the process exits. */
class Coverage {
  /**
   * @param {string} file
   * @param {Map<string, Script>} scripts
   * @param {(event: object) => void} send
   */
  constructor(file, scripts, send) {
    this.file = file;
    this.scripts = scripts;
    this.send = send;
    /** @type {Map<Script, number>} The place in the map of each script's first site. */
    this.firstSites = new Map();
    this.size = 1;
  }

  start() {
    ask("Profiler.enable");
    ask("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
    fs.writeFileSync(this.file, Buffer.of(0));
    process.on("exit", guarded(this.write.bind(this)));

    const onChange = () => fs.readFileSync(this.file)[0] && this.write();
    fs.watch(this.file, { persistent: false }, guarded(onChange)).on("error", () => {});
    this.send({ event: "asks", map: path.basename(this.file) });
  }

  write() {
    /** @type {inspector.Profiler.ScriptCoverage[]} */
    const results = ask("Profiler.takePreciseCoverage").result;
    for (const script of this.scripts.values()) {
      this.announce(script);
    }

    const hits = Buffer.alloc(this.size);
    fs.readFileSync(this.file).copy(hits);
    for (const { scriptId, functions } of results) {
      const script = this.scripts.get(scriptId);
      for (const site of script?.sitesHit(functions.flatMap((covered) => covered.ranges)) ?? []) {
        hits[(this.firstSites.get(/** @type {Script} */ (script)) ?? 0) + site] = 1;
      }
    }

    // The first byte says that the rest has been written.
    const descriptor = fs.openSync(this.file, "r+");
    fs.writeSync(descriptor, hits, 1, hits.length - 1, 1);
    fs.writeSync(descriptor, Buffer.of(0), 0, 1, 0);
    fs.closeSync(descriptor);
  }

  /** @param {Script} script */
  announce(script) {
    if (this.firstSites.has(script)) {
      return;
    }

    this.firstSites.set(script, this.size);
    for (const [file, sites] of script.files()) {
      const listed = sites.map(({ line, constants }) => ({ line, constants }));
      this.send({ event: "file", path: file, map: path.basename(this.file), first: this.size, sites: listed });
      this.size += sites.length;
    }
  }
}
