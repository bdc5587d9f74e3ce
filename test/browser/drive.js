// Usage: node drive.js speedscope|flamegraph CHROMIUM, with a JSON request on standard input.
// Opens files in headless Chromium as a user would, and prints what the page shows as JSON.
"use strict";

const fs = require("fs");
const { pathToFileURL } = require("url");
const { chromium } = require("playwright-core");

// The title, and the rows of the Sandwich view as {name: [total, self]}.
async function speedscope(page, file) {
    await page.goto(pathToFileURL(require.resolve("speedscope/dist/release/index.html")).href);
    await page.setInputFiles("input[type=file]", file);
    await page.waitForFunction(() => document.title.endsWith(" - speedscope"));
    await page.getByText("Sandwich").click();
    await page.getByText("Symbol Name").waitFor();
    await page.evaluate(() => new Promise((done) => {
        requestAnimationFrame(() => requestAnimationFrame(done));
    }));
    const rows = await page.$$eval("tr", (all) => all
        .map((row) => Array.from(row.querySelectorAll("td"), (cell) => cell.textContent))
        .filter((cells) => /%\)$/.test(cells[0]))
        .map(([total, self, name]) => [name, [total, self]]));
    return { title: await page.title(), rows: Object.fromEntries(rows) };
}

function flamegraphState() {
    const frames = Array.from(document.querySelectorAll(".frame"))
        .filter((frame) => getComputedStyle(frame).display !== "none")
        .map((frame) => ({
            name: frame.dataset.name,
            label: frame.querySelector("text").textContent,
            width: frame.querySelector("rect").getBBox().width,
            overflow: frame.querySelector("text").getBBox().width >
                frame.querySelector("rect").getBBox().width,
            match: frame.classList.contains("match"),
        }));
    return {
        frames,
        matched: document.querySelector("#matched").textContent,
        details: document.querySelector("#details").textContent,
        tags: [...new Set(Array.from(document.querySelectorAll("*"), (node) => node.localName))],
    };
}

// Each step is ["click", SELECTOR], ["type", TEXT] or ["press", KEY].
async function flamegraph(page, { file, steps }) {
    await page.goto(pathToFileURL(file).href);
    const states = [await page.evaluate(flamegraphState)];
    for (const [action, argument] of steps) {
        await (action === "click" ? page.click(argument) : page.keyboard[action](argument));
        states.push(await page.evaluate(flamegraphState));
    }
    return states;
}

// Gives each request a tab of its own, and the viewer that the command line names.
async function serve(viewers) {
    const visit = viewers[process.argv[2]];
    const browser = await chromium.launch({
        executablePath: process.argv[3], args: ["--enable-unsafe-swiftshader"],
    });
    try {
        const results = {};
        for (const [key, request] of Object.entries(JSON.parse(fs.readFileSync(0, "utf8")))) {
            const page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
            const problems = [];
            page.on("pageerror", (error) => problems.push(String(error)));
            page.on("dialog", (dialog) => {
                problems.push(`dialog: ${dialog.message()}`);
                return dialog.dismiss();
            });
            results[key] = { shown: await visit(page, request, problems), problems };
            await page.close();
        }
        console.log(JSON.stringify(results));
    } finally {
        await browser.close();
    }
}

module.exports = { serve };
if (require.main === module) {
    serve({ speedscope, flamegraph });
}
