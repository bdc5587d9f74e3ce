// Lists the report's findings at the top of the page. Each is a link that zooms the timeline to its time.
import { byId, make, refill } from "./dom.js";
import { formatDuration, formatExactTime } from "./format.js";

/** @typedef {import("./model.js").Model} Model */
/** @typedef {import("./decode.js").Finding} Finding */

/** Something that happened at one instant is shown with this share of the trace on each side. */
const INSTANT_MARGIN = 0.01;

/** @param {Model} model @param {Finding} finding */
function findingItem(model, { kind, text, ts_ns: timestamp, dur_ns: length }) {
    const { origin, extent } = model.trace;
    const title = kind.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());
    if (timestamp === null) {
        return make("li", {}, make("b", {}, title), " ", text);
    }
    const from = Number(BigInt(timestamp) - origin);
    const margin = length ? length / 4 : (extent[1] - extent[0]) * INSTANT_MARGIN;
    const view = model.fitView(from - margin, from + (length ?? 0) + margin);
    const when = `at ${formatExactTime(from)}${length ? `, for ${formatDuration(length)}` : ""}`;
    const link = make(
        "a",
        { href: `#view=${view.map(Math.round).join("_")}` },
        make("b", {}, title),
        ` ${when}`,
    );
    link.onclick = (event) => {
        if (event.ctrlKey || event.metaKey || event.shiftKey) {
            return;
        }
        event.preventDefault();
        model.set({ view: [...view], trackSearch: "" });
        byId("timeline").scrollIntoView({ block: "nearest" });
    };
    return make("li", {}, link, " ", text);
}

/** @param {Model} model */
export function startFindings(model) {
    const findings = model.trace.report.findings ?? [];
    byId("findings").hidden = !findings.length;
    refill(
        byId("finding-list"),
        findings.map((finding) => findingItem(model, finding)),
    );
}
