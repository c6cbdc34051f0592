// A script of the author's, and the way from a place in it to a line of the file that the author wrote.
"use strict";

const fs = require("node:fs");
const { SourceMap } = require("node:module");
const path = require("node:path");
const { fileURLToPath, pathToFileURL } = require("node:url");
const { findSites } = require("./sites.cjs");

/** Without a source map, nothing tells the author's code from the SDK in a script of this size that has both. */
const BUNDLE_CHARACTERS = 200_000;

/** @typedef {import("./sites.cjs").Site} Site */
/** @typedef {{ path: string, line: number }} Place */

/**
 * @template T
 * @param {() => T} compute
 * @returns {() => T}
 */
function once(compute) {
  /** @type {[T] | undefined} */
  let kept;
  return () => {
    kept ??= [compute()];
    return kept[0];
  };
}

exports.Script = class Script {
  /**
   * Nothing is read until it is needed, so that the server starts no later.
   * @param {string} file
   * @param {() => string} source
   * @param {string | undefined} mapUrl
   * @param {(file: string) => boolean} isAuthors
   */
  constructor(file, source, mapUrl, isAuthors) {
    this.file = file;
    this.isAuthors = isAuthors;
    this.source = once(source);
    this.lines = once(() => this.source().split("\n"));
    this.map = once(() => readSourceMap(file, mapUrl));
    this.files = once(() => this.findFiles());
    this.isBundle = once(() => this.source().length > BUNDLE_CHARACTERS && this.source().includes("tools/list"));
    /** @type {Map<string, string | undefined>} The file for each source of the map, or "" where it is not there. */
    this.originals = new Map();
  }

  /**
   * @param {number} line
   * @param {number} column
   */
  textAt(line, column) {
    return this.lines()[line].slice(column, column + 20);
  }

  /**
   * Both numbers count from 0. A library's code in a bundle has no place.
   * @param {number} line
   * @param {number} column
   * @returns {Place | undefined}
   */
  placeOf(line, column) {
    const here = { path: this.file, line: line + 1 };
    const map = this.map();
    if (!map) {
      return this.isBundle() ? undefined : here;
    }

    const entry = map.entries.findEntry(line, column);
    if (!("originalSource" in entry) || !entry.originalSource) {
      return undefined;
    }

    if (!this.originals.has(entry.originalSource)) {
      const url = new URL(entry.originalSource, map.base);
      const file = url.protocol === "file:" ? fileURLToPath(url) : path.normalize(url.pathname);
      this.originals.set(entry.originalSource, this.isAuthors(file) ? (fs.existsSync(file) ? file : "") : undefined);
    }

    const original = this.originals.get(entry.originalSource);
    if (original === undefined) {
      return undefined;
    }
    return original ? { path: original, line: entry.originalLine + 1 } : here;
  }

  /** @returns {Map<string, Site[]>} The sites, by the file that the author wrote and with its line numbers. */
  findFiles() {
    const files = new Map();
    for (const site of this.map() || !this.isBundle() ? findSites(this.source()) : []) {
      const place = this.placeOf(site.line, site.column);
      if (place) {
        files.set(place.path, files.get(place.path) ?? []);
        files.get(place.path).push({ ...site, line: place.line });
      }
    }
    return files;
  }

  /**
   * The numbers of the sites whose innermost range has run, counting through all of `files`.
   * @param {import("node:inspector").Profiler.CoverageRange[]} ranges
   */
  sitesHit(ranges) {
    const hasRun = new Uint8Array(this.source().length);
    ranges.sort((one, other) => one.startOffset - other.startOffset || other.endOffset - one.endOffset);
    for (const { startOffset, endOffset, count } of ranges) {
      hasRun.fill(count > 0 ? 1 : 0, startOffset, endOffset);
    }

    const sites = [...this.files().values()].flat();
    return [...sites.keys()].filter((index) => hasRun[sites[index].offset]);
  }
};

/**
 * @param {string} file
 * @param {string | undefined} mapUrl
 */
function readSourceMap(file, mapUrl) {
  if (!mapUrl) {
    return undefined;
  }

  try {
    const url = new URL(mapUrl, pathToFileURL(file));
    const isInline = url.protocol === "data:";
    const bytes = isInline ? Buffer.from(mapUrl.slice(mapUrl.indexOf(",") + 1), "base64") : fs.readFileSync(url);
    const payload = JSON.parse(bytes.toString());

    const root = payload.sourceRoot ? `${payload.sourceRoot}/` : "";
    return { entries: new SourceMap(payload), base: new URL(root, isInline ? pathToFileURL(file) : url) };
  } catch {
    // Many packages are published without the maps that they name.
    return undefined;
  }
}
