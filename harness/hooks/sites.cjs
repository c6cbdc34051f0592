// Finds the sites of a script, and the constants that each compares with. A site is the start of a statement, or of a
// part of an expression that may be skipped. Tokens are enough for that: a mistake only blurs the guidance.
"use strict";

const MAX_CONSTANTS_PER_SITE = 32;
const MAX_TEXT = 100;

const COMMENT = String.raw`\/\/.*|\/\*[^]*?\*\/|^#!.*`;
const STRING = String.raw`"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\`(?:[^\`\\]|\\[^])*\``;
const PATTERN = String.raw`\/(?<=[(,=:!&|?]\s*\/)(?:[^/\\\n[]|\\.|\[(?:[^\]\\\n]|\\.)*\])+\/`;
const OTHER = String.raw`\d[\w.]*|[\w$]+|[=!]==?|[<>]=|=>|&&|\|\||\?[?.]|\S`;
const TOKEN = new RegExp(`(${COMMENT})|${STRING}|${PATTERN}|${OTHER}`, "g");

const BEFORE_SITE = new Set(["{", "}", ";", "&&", "||", "??", "?", "=>", "else"]);
const BEGINS_SITE = new Set(["return", "throw", "continue", "break"]);
const NEVER_SITE = new Set(["{", "}", ")", "]", ",", ";", ":", "else", "catch", "finally"]);
const COMPARES = new Set(["==", "===", "!=", "!==", "<", "<=", ">", ">=", "in"]);
const MATCHES = new Set(["startsWith", "endsWith", "includes", "indexOf", "has", "test", "match"]);

/** @typedef {string | number} Constant */
/** @typedef {{ offset: number, line: number, column: number, constants: Constant[] }} Site */
/** @typedef {{ text: string, offset: number, line: number, column: number }} Token */

/**
 * Lines and columns count from 0.
 * @param {string} source
 * @returns {Site[]}
 */
exports.findSites = (source) => {
  const parts = splitIntoSites(tokenize(source));
  const named = namedConstants(parts.flat().map((token) => token.text));
  /** @type {Site[]} */
  const sites = [];
  /** @type {Site | undefined} */
  let latestSwitch;

  for (const part of parts) {
    const words = part.map((token) => token.text);
    const values = () => words.flatMap((word, index) => named.get(word) ?? literal(word, words[index - 1]));

    // Another file may compare with this one's named constants.
    const isNaming = words.some((word, index) => words[index - 1] === "const" && /^[A-Z_\d]+$/.test(word));
    const compares = isNaming || words.some((word) => COMPARES.has(word) || MATCHES.has(word));
    const site = { ...part[0], constants: compares ? values() : [] };
    sites.push(site);

    // A label is compared with when its `switch` runs.
    if (words.includes("switch")) {
      latestSwitch = site;
    } else if (words[0] === "case") {
      latestSwitch?.constants.push(...values());
    }
  }

  return sites.map((site) => ({ ...site, constants: [...new Set(site.constants)].slice(0, MAX_CONSTANTS_PER_SITE) }));
};

/**
 * @param {string} source
 * @returns {Token[]}
 */
function tokenize(source) {
  const tokens = [];
  let line = 0;
  let lineStart = 0;
  let lineEnd = source.indexOf("\n");

  for (const { 0: text, 1: comment, index: offset } of source.matchAll(TOKEN)) {
    while (lineEnd >= 0 && lineEnd < offset) {
      line += 1;
      lineStart = lineEnd + 1;
      lineEnd = source.indexOf("\n", lineStart);
    }
    if (!comment) {
      tokens.push({ text, offset, line, column: offset - lineStart });
    }
  }
  return tokens;
}

/**
 * @param {Token[]} tokens
 * @returns {Token[][]} The tokens of each site, up to the next.
 */
function splitIntoSites(tokens) {
  /** @type {Token[][]} */
  const parts = [];
  let openConditions = 0;
  let isDue = true;

  for (const [index, token] of tokens.entries()) {
    isDue ||= BEGINS_SITE.has(token.text) || token.line > tokens[index - 1].line;
    if (isDue && !NEVER_SITE.has(token.text)) {
      parts.push([]);
      isDue = false;
    }
    parts.at(-1)?.push(token);

    const isAlternative = token.text === ":" && openConditions > 0;
    openConditions += Number(token.text === "?") - Number(isAlternative);
    isDue ||= isAlternative || BEFORE_SITE.has(token.text);
  }
  return parts;
}

/**
 * The values of each `const` that is a literal, or a list or set of literals.
 * @param {string[]} words
 * @returns {Map<string, Constant[]>}
 */
function namedConstants(words) {
  const named = new Map();
  for (const [index, word] of words.entries()) {
    if (word !== "=" || !["const", "var", ","].includes(words[index - 2])) {
      continue;
    }

    const values = [];
    for (let next = index + 1; next < words.length; next += 1) {
      const value = literal(words[next], words[next - 1]);
      if (value.length === 0 && !["[", ",", "-", "new", "Set", "("].includes(words[next])) {
        break;
      }
      values.push(...value);
    }
    if (values.length > 0) {
      named.set(words[index - 1], values.slice(0, MAX_CONSTANTS_PER_SITE));
    }
  }
  return named;
}

/**
 * @param {string} word
 * @param {string | undefined} before
 * @returns {Constant[]} Its value, if it is a literal that has no escapes.
 */
function literal(word, before) {
  if (/^\d/.test(word)) {
    const number = Number(word.replaceAll("_", ""));
    return Number.isFinite(number) ? [before === "-" ? -number : number] : [];
  }

  const text = word.slice(1, -1).replace(/^\^|\$$/g, "");
  const isPlain = /^["'`/]./.test(word) && text.length <= MAX_TEXT && !/\\|\$\{/.test(text) && text.isWellFormed();
  return isPlain ? [text] : [];
}
