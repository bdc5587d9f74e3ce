// Usage: node page.js page CHROMIUM, with {KEY: {file, fragment, steps}} on standard input.
// Works trace.html with the mouse and keys. A step is [ACTION, ARGUMENT...], where ACTION is a method
// of User; ["keep", LABEL, ACTION, ARGUMENT...] also prints its result under that label.
"use strict";

const fs = require("fs");
const { pathToFileURL } = require("url");
const { serve } = require("./drive.js");

const PATIENCE_MS = 60000;
const PAST_FRAGMENT_DELAY_MS = 160;

function pageState() {
    const all = (selector, root = document) => Array.from(root.querySelectorAll(selector));
    const text = (selector) => document.querySelector(selector)?.textContent ?? null;
    const flameWidth = document.querySelector("#flame").getBoundingClientRect().width;
    const nodes = (side) => all(`#graph .${side} title`).map((title) => title.textContent.split("\n"));
    return {
        fragment: Object.fromEntries(new URLSearchParams(location.hash.slice(1))),
        title: document.title,
        text: Object.fromEntries(["#title", "#verdict", "#health-text", "#scope", "#scope code", "#function-name",
            "#details h3", "#flame-track", "#tip"].map((selector) => [selector, text(selector)])),
        fields: Object.fromEntries(all("input, select").map((field) => [field.id, field.value])),
        visible: all("[id]").filter((node) => node.checkVisibility()).map((node) => node.id),
        table: all("#table tbody tr").map((row) => row.querySelector(".name").title),
        details: Object.fromEntries(all("#details dt").map((term) => [term.textContent, term.nextSibling.textContent])),
        frames: all("#flame .frame").map((frame) => [frame.title.split("\n")[0], frame.getBoundingClientRect().width / flameWidth]),
        findings: all("#finding-list a").map((link) => link.textContent),
        callers: nodes("caller"),
        callees: nodes("callee"),
        images: all("img").map((image) => image.src),
    };
}

// Chromium drops downloads that come in a burst, so this takes each file on its way there.
async function savedForRanges(ranges) {
    const { createObjectURL } = URL;
    const files = [];
    URL.createObjectURL = (file) => files.push(file) && "";
    HTMLAnchorElement.prototype.click = () => {};
    const results = [];
    for (const [from, to] of ranges) {
        await new Promise((done) => {
            addEventListener("hashchange", done, { once: true });
            location.hash = `range=${from}_${to}`;
        });
        document.querySelector("#save").click();
        results.push({ command: document.querySelector("#scope code").textContent, csv: await files.pop().text() });
    }
    URL.createObjectURL = createObjectURL;
    delete HTMLAnchorElement.prototype.click;
    return results;
}

class User {
    constructor(page, url) {
        this.page = page;
        this.url = url;
    }

    painted() {
        return this.page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
    }

    async open(fragment) {
        await this.page.goto(`${this.url}#${fragment}`);
        await this.page.waitForSelector("#page");
    }

    // Goes to a fragment and clicks, both before the page hears of the new address.
    openDuringClick(fragment, selector) {
        return this.page.evaluate(([hash, target]) => new Promise((done) => {
            addEventListener("hashchange", done, { once: true });
            location.hash = hash;
            document.querySelector(target).click();
        }), [fragment, selector]);
    }

    async reload() {
        await this.page.reload();
        await this.page.waitForSelector("#page");
    }

    // Finds where on the screen the view lies: a range before the trace shades all of it.
    async findView() {
        await this.open("range=-2_-1");
        await this.painted();
        this.view = await this.page.locator("#after").boundingBox();
        await this.open("");
    }

    // The point at this share of the view's width, halfway down an element.
    async point(selector, share) {
        await this.page.locator(selector).scrollIntoViewIfNeeded();
        const { y, height } = await this.page.locator(selector).boundingBox();
        return [this.view.x + share * this.view.width, y + height / 2];
    }

    async move(selector, share) {
        await this.page.mouse.move(...await this.point(selector, share));
    }

    // Moves down the tracks until the tip names this.
    async hover(name, share, step = 12) {
        const [x] = await this.point("#lanes", share);
        const { y, height } = await this.page.locator("#lanes").boundingBox();
        for (let down = 8; down < height; down += step) {
            await this.page.mouse.move(x, y + down);
            if ((await this.page.textContent("#tip")).split("\n")[0] === name) {
                return;
            }
        }
        throw new Error(`no tip says ${name}`);
    }

    // Like hover(), for a strip that is only a few pixels high.
    hoverThin(name, share) {
        return this.hover(name, share, 2);
    }

    async pick(name, share) {
        await this.hover(name, share);
        await this.page.mouse.down();
        await this.page.mouse.up();
    }

    async drag(selector, from, to, key) {
        const { mouse, keyboard } = this.page;
        await this.move(selector, from);
        await (key && keyboard.down(key));
        await mouse.down();
        await mouse.move(...await this.point(selector, to), { steps: 2 });
        await mouse.up();
        await (key && keyboard.up(key));
    }

    wheel(down) {
        return this.page.mouse.wheel(0, down);
    }

    press(key) {
        return this.page.keyboard.press(key);
    }

    type(text) {
        return this.page.keyboard.type(text);
    }

    click(selector, clickCount = 1) {
        return this.page.click(selector, { clickCount });
    }

    // Takes a step that moves the view, which reaches the fragment a little later. Null is all.
    async viewAfter(action, ...rest) {
        const view = () => this.page.evaluate(() => new URLSearchParams(location.hash.slice(1)).get("view"));
        const before = await view();
        await this[action](...rest);
        // The page's timers run in order, so a view from the middle of a drag is replaced by then.
        await this.painted();
        await this.page.evaluate((ms) => new Promise((done) => setTimeout(done, ms)), PAST_FRAGMENT_DELAY_MS);
        for (const deadline = Date.now() + PATIENCE_MS; await view() === before; await this.painted()) {
            if (Date.now() > deadline) {
                throw new Error(`${action} ${rest} did not move the view`);
            }
        }
        return (await view())?.split("_").map(Number) ?? null;
    }

    async state() {
        await this.painted();
        return this.page.evaluate(pageState);
    }

    // The colours on the tracks' canvas.
    async colours() {
        await this.painted();
        return this.page.$eval("#lanes", (canvas) => {
            const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
            copy.drawImage(canvas, 0, 0);
            return new Set(new Uint32Array(copy.getImageData(canvas.width / 2, 0, 1, canvas.height).data.buffer)).size;
        });
    }

    async download() {
        const [download] = await Promise.all([this.page.waitForEvent("download"), this.click("#save")]);
        return { name: download.suggestedFilename(), csv: fs.readFileSync(await download.path(), "utf8") };
    }

    ranges(ranges) {
        return this.page.evaluate(savedForRanges, ranges);
    }

    async print(path) {
        await this.page.pdf({ path, preferCSSPageSize: true, tagged: true, outline: true });
    }
}

async function page(tab, { file, fragment = "", steps }, problems) {
    const user = new User(tab, pathToFileURL(file).href);
    tab.setDefaultTimeout(PATIENCE_MS);
    tab.on("console", (message) => message.type() === "error" && problems.push(`console: ${message.text()}`));
    tab.on("request", (request) => {
        if (request.url() !== user.url && !/^(blob|data):/.test(request.url())) {
            problems.push(`request: ${request.url()}`);
        }
    });
    await tab.addInitScript(() => addEventListener("securitypolicyviolation", ({ violatedDirective }) => {
        console.error(`the policy's ${violatedDirective} was violated`);
    }));
    const kept = {};
    try {
        await user.open(fragment);
        for (const step of steps) {
            const [action, ...rest] = step.slice(step[0] === "keep" ? 2 : 0);
            const result = await user[action](...rest);
            if (step[0] === "keep") {
                kept[step[1]] = result;
            }
        }
    } catch (error) {
        problems.push(String(error));
    }
    return kept;
}

serve({ page });
