// Starts the page: reads its data, and connects the views to one model.
import { isForPage, startControls } from "./controls.js";
import { decodeTrace } from "./decode.js";
import { startDetails } from "./details.js";
import { byId } from "./dom.js";
import { startFindings } from "./findings.js";
import { startFlame } from "./flame.js";
import { startFunction } from "./function.js";
import { Model } from "./model.js";
import { startOverview } from "./overview.js";
import { FunctionTable } from "./table.js";
import { theme, useTheme } from "./theme.js";
import { Timeline } from "./timeline.js";

/** @param {Model} model */
function listenToPage(model) {
    /** @param {boolean} dark */
    const restyle = (dark) => {
        useTheme(dark);
        model.set({ look: model.choice.look + 1 });
    };
    let darkOnScreen = theme.dark;
    byId("theme").addEventListener("click", () => restyle((darkOnScreen = !theme.dark)));
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", ({ matches }) => {
        if (!matchMedia("print").matches) {
            restyle((darkOnScreen = matches));
        }
    });
    addEventListener("resize", () => restyle(theme.dark));
    // The browser does not redraw canvases for printing, so they are drawn at the paper's width beforehand.
    addEventListener("beforeprint", () => {
        byId("page").className = "paper";
        restyle(false);
    });
    addEventListener("afterprint", () => {
        byId("page").className = "";
        restyle(darkOnScreen);
    });
    byId("print").addEventListener("click", () => print());
    addEventListener("keydown", (event) => {
        const { name, item, annotation } = model.choice;
        if (event.key === "Escape" && isForPage(event)) {
            model.set(
                name !== null || item || annotation >= 0
                    ? { name: null, item: null, annotation: -1 }
                    : { range: null, root: 0, search: "" },
            );
        } else if (event.key === "/" && isForPage(event)) {
            event.preventDefault();
            byId("search").focus();
        }
    });
}

async function start() {
    const trace = await decodeTrace(byId("data").textContent ?? "");
    useTheme(matchMedia("(prefers-color-scheme: dark)").matches);
    const hasCalls = trace.report.spans.length > 0;
    const hasTime = trace.lanes.length > 0 && (trace.report.duration_ns > 0 || !trace.weighed);
    document.body.classList.toggle("no-calls", !hasCalls);
    byId("save").hidden = !hasCalls;
    byId("timeline").hidden = !hasTime && !trace.annotations.length;
    byId("loading").hidden = true;
    byId("page").hidden = false;

    const model = new Model(trace);
    startFindings(model);
    startOverview(model);
    if (!byId("timeline").hidden) {
        startControls(new Timeline(model));
        startDetails(model);
    }
    if (hasCalls) {
        new FunctionTable(model);
        startFunction(model);
        startFlame(model);
    }
    listenToPage(model);
    performance.mark("first screen");
}

start().catch((error) => {
    byId("page").hidden = true;
    Object.assign(byId("loading"), {
        hidden: false,
        textContent: `This page could not be read (${error}). If the file was cut or changed on its way, get it again; otherwise use a browser from 2023 or later.`,
    });
    throw error;
});
