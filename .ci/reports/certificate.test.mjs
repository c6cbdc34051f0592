// Opens the certificates that samples.py has written in headless Chromium, and leaves screenshots beside them.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
after(() => browser.close());

/** @param {string} run @param {string} name */
const path = (run, name) => `${process.env.SAMPLES}/${run}/${name}`;

/**
 * Opens a page, which has to load nothing else, raise no dialog and log nothing.
 * @param {string} run
 * @param {(page: import("playwright-core").Page) => Promise<void>} look
 * @param {import("playwright-core").BrowserContextOptions} [options]
 */
async function open(run, look, options) {
  const page = await browser.newPage(options);
  const url = pathToFileURL(path(run, "report.html")).href;
  /** @type {string[]} */
  const events = [];
  page.on("request", (request) => events.push(request.url()));
  page.on("console", (message) => events.push(message.text()));
  page.on("dialog", (dialog) => dialog.dismiss().then(() => events.push("a dialog")));
  await page.goto(url);
  await look(page);
  assert.deepEqual(events, [url]);
  await page.close();
}

/** Runs in the page: the lowest contrast of any text against what is behind it, as WCAG reckons it. */
function leastContrast() {
  /** @param {string} colour */
  const luminance = (colour) => {
    const scale = colour.startsWith("color(") ? 1 : 255;
    const channels = (colour.match(/[\d.]+/g) ?? []).map((channel) => Number(channel) / scale);
    const [red, green, blue] = channels.map((own) => (own <= 0.04045 ? own / 12.92 : ((own + 0.055) / 1.055) ** 2.4));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  /** @param {Element | null} element @returns {string} */
  const behind = (element) => {
    const colour = element ? getComputedStyle(element).backgroundColor : "rgb(255, 255, 255)";
    return colour === "rgba(0, 0, 0, 0)" ? behind(element?.parentElement ?? null) : colour;
  };
  const texts = [...document.querySelectorAll("body *")].filter((element) => element.textContent?.trim());
  const pairs = texts.map((element) => [getComputedStyle(element).color, behind(element)].map(luminance));
  return Math.min(...pairs.map((pair) => Math.max(...pair) / Math.min(...pair)));
}

test("it says who was tested, how, and what was left out", () =>
  open("faulty", async (page) => {
    assert.match(await page.locator("h1").innerText(), /^mcproof-reference \d/);
    assert.equal(await page.locator("#standing").innerText(), "FAILED");
    assert.match(await page.locator("#facts").innerText(), /2026-07-28.*stdio.*mcproof \d.*check --call report -- /s);
    assert.match(await page.locator("#limits").innerText(), /\d+ tools not called: add/);
    assert.match(await page.locator("#untested").innerText(), /2024-11-05.*needs --call/is);
  }));

test("the matrix has every verdict of every run", () =>
  open("merged", async (page) => {
    /** @type {{runs: {verdicts: Record<string, string>}[]}} */
    const { runs } = JSON.parse(readFileSync(path("merged", "report.json"), "utf8"));
    const rows = await page
      .locator(".matrix tbody tr:not(.topic)")
      .evaluateAll((rows) =>
        rows.map((row) => [
          row.querySelector("th a")?.textContent,
          [...row.querySelectorAll("td")].map((cell) => cell.textContent),
        ]),
      );
    const verdicts = Object.keys(runs[0].verdicts).map((id) => [
      id,
      runs.map((run) => run.verdicts[id].replace("-", " ")),
    ]);
    assert.equal(runs.length, 10);
    assert.deepEqual(Object.fromEntries(rows), Object.fromEntries(verdicts));
  }));

test("a failed cell leads to a timeline with the model's state, though the baseline lists it", () =>
  open("faulty", async (page) => {
    await page.getByText("Failed", { exact: true }).click();
    assert.equal(
      await page.locator(".matrix tbody tr:not(.topic):visible").count(),
      await page.locator("[data-verdict=fail]").count(),
    );
    await page.getByRole("link", { name: "fail, known" }).click();
    const finding = page.locator(":target");
    assert.match(await finding.innerText(), /^Known failure.*jsonrpc\/response-id-matches.*The SDK's fault/s);
    assert.equal(await finding.locator("mark").innerText(), "7");
    for (const event of await page.locator(".timeline > li").all()) {
      assert.match(await event.locator(".state").innerText(), /in flight: /);
    }
  }));

test("it is readable in light, in dark and in print", async () => {
  const backgrounds = new Set();
  for (const [name, options] of Object.entries({
    light: { colorScheme: /** @type {const} */ ("light") },
    dark: { colorScheme: /** @type {const} */ ("dark") },
    print: { colorScheme: /** @type {const} */ ("dark"), media: /** @type {const} */ ("print") },
  })) {
    await open("faulty", async (page) => {
      await page.getByText("Failed", { exact: true }).click();
      await page.emulateMedia(options);
      assert.ok((await page.evaluate(leastContrast)) >= 4.5, name);
      backgrounds.add(await page.locator("header").evaluate((header) => getComputedStyle(header).backgroundColor));
      // Paper has no filter, so it gets every rule.
      assert.equal((await page.locator(".matrix tbody tr:visible").count()) > 100, name === "print");
      await page.screenshot({ path: path("faulty", `${name}.png`), fullPage: name !== "print" });
    });
  }
  assert.equal(backgrounds.size, 2);
});

test("it fits a phone", async () => {
  for (const run of ["faulty", "stdio", "merged", "poisoned"]) {
    const look = async (/** @type {import("playwright-core").Page} */ page) => {
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, run);
      const overflow = await page.locator(".matrix").evaluate((matrix) => matrix.scrollWidth - matrix.clientWidth);
      assert.equal(overflow > 0, run === "merged", `only ten columns may have to be scrolled: ${run}`);
    };
    await open(run, look, { viewport: { width: 360, height: 740 }, isMobile: true });
  }
});

test("a server's markup stays text, even without the content security policy", async () => {
  for (const run of ["hostile", "poisoned"]) {
    const look = async (/** @type {import("playwright-core").Page} */ page) => {
      const ownLinks = ["#", "https://modelcontextprotocol.io/", "https://github.com/modelcontextprotocol/"];
      const otherLinks = `a:not(${ownLinks.map((start) => `[href^='${start}']`).join(", ")})`;
      assert.equal(await page.locator(`script, img, [onerror], ${otherLinks}`).count(), 0);
      assert.match(await page.title(), /TRAP<\/pre><\/title>/);
      assert.match(await page.locator("#findings").innerText(), /<script>alert\(1\)<\/script>/);
    };
    await open(run, look, { bypassCSP: true });
  }
});

test("the badge's words fit in it", async () => {
  const page = await browser.newPage();
  await page.goto(pathToFileURL(path("faulty", "report.svg")).href);
  const [badge, words] = await Promise.all([
    page.locator("svg").boundingBox(),
    page.getByText("broken").last().boundingBox(),
  ]);
  assert.match(
    (await page.locator("text").allTextContents()).join(": "),
    /^MCP 2026-07-28: 3 rules broken · \d+ tools not called$/,
  );
  assert.ok(badge && words && words.x + words.width < badge.x + badge.width);
});
