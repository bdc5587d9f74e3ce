// Usage: node page.js time CHROMIUM, with {KEY: {what, file, limit}} on standard input. Prints milliseconds.
"use strict";

const { setTimeout: sleep } = require("timers/promises");
const { pathToFileURL } = require("url");
const { serve } = require("../browser/drive.js");

// A new tab starts processes of the browser's own, which would take the cores from the page.
const SETTLE_MS = 2000;
const WHEEL_STEP = 100;
// From the whole two seconds down to 20 ns, at a third of an octave each.
const ZOOM_STEPS = 80;

// A task that is queued in a frame's callback runs once that frame has been painted.
function notePaintAfterMark() {
    window.painted = new Promise((done) => {
        const mark = performance.mark.bind(performance);
        performance.mark = (name) => {
            if (name === "first screen") {
                requestAnimationFrame(() => setTimeout(() => done(performance.now())));
            }
            return mark(name);
        };
    });
}

async function firstScreen(page, file) {
    await page.addInitScript(notePaintAfterMark);
    await sleep(SETTLE_MS);
    await page.goto(pathToFileURL(file).href);
    return page.evaluate(() => window.painted);
}

// Speedscope names the profile in the title when it has read it, and draws in the next frame.
function notePaintAfterTitle() {
    let chosen;
    addEventListener("change", () => (chosen = performance.now()), true);
    window.painted = new Promise((done) => new MutationObserver(() => {
        if (document.title.endsWith(" - speedscope")) {
            requestAnimationFrame(() => setTimeout(() => done(performance.now() - chosen)));
        }
    }).observe(document.head, { subtree: true, childList: true, characterData: true }));
}

// Null if it takes longer than the limit.
async function speedscope(page, file, limit) {
    await page.goto(pathToFileURL(require.resolve("speedscope/dist/release/index.html")).href);
    await page.evaluate(notePaintAfterTitle);
    await sleep(SETTLE_MS);
    const opened = page.setInputFiles("input[type=file]", file, { timeout: 0 }).then(() => page.evaluate(() => window.painted));
    return Promise.race([opened, sleep(limit, null, { ref: false })]);
}

// The first listener starts the clock. The last asks for a frame after the page has, so it is called
// when the page has drawn. Reading a pixel makes a canvas carry out what it has only recorded.
function noteRedraws() {
    const canvases = ["lanes", "axis", "minimap"].map((id) => document.getElementById(id).getContext("2d"));
    let began;
    window.redraws = { pointermove: [], wheel: [] };
    for (const [type, times] of Object.entries(window.redraws)) {
        addEventListener(type, () => (began = performance.now()), true);
        addEventListener(type, () => {
            const start = began;
            window.drawn = new Promise((done) => requestAnimationFrame(() => {
                canvases.forEach((context) => context.getImageData(0, 0, 1, 1));
                document.body.getBoundingClientRect();
                times.push(performance.now() - start);
                setTimeout(done);
            }));
        });
    }
}

// Zooms all the way in and out at three places, and moves the pointer at each level.
async function redraws(page, file) {
    await firstScreen(page, file);
    await page.evaluate(noteRedraws);
    const box = await page.locator("#lanes").boundingBox();
    const drawn = (type, count) => page.evaluate(async ([key, least]) => {
        while (window.redraws[key].length < least) {
            await new Promise(requestAnimationFrame);
        }
        await window.drawn;
    }, [type, count]);
    let count = 0;
    for (const share of [0.3, 0.55, 0.8]) {
        for (let step = 0; step < 2 * ZOOM_STEPS; step++) {
            count++;
            await page.mouse.move(box.x + share * box.width + (step % 2), box.y + 5 + ((count * 37) % (box.height - 10)));
            await drawn("pointermove", count);
            await page.mouse.wheel(0, step < ZOOM_STEPS ? -WHEEL_STEP : WHEEL_STEP);
            await drawn("wheel", count);
        }
    }
    return page.evaluate(() => window.redraws);
}

serve({ time: (page, { what, file, limit }) => ({ firstScreen, speedscope, redraws })[what](page, file, limit) });
