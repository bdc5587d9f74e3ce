// Lists the report's findings at the top of the page. Each is a link that zooms the timeline to its time.
import { LANE } from "./decode.js";
import { byId, make, refill } from "./dom.js";
import { formatCount, formatDuration, formatExactTime } from "./format.js";
import { countBefore } from "./lookup.js";

/** @typedef {import("./model.js").Model} Model */
/** @typedef {import("./decode.js").Finding} Finding */

/** Something that happened at one instant is shown with this share of the trace on each side. */
const INSTANT_MARGIN = 0.01;

/**
 * Returns the row in which a finding starts: the wait of its task, or the failure on its object.
 * @param {import("./decode.js").Trace} trace @param {Finding} finding @param {number} from
 */
function itemOf(trace, { track, object, dur_ns: length }, from) {
    const [name, kind] = length ? [track, LANE.waits] : [object, LANE.marks];
    for (const lane of trace.lanes.filter(
        (one) => one.kind === kind && trace.tracks[one.track].name === name,
    )) {
        const index = countBefore(lane.start, from + 0.5) - 1;
        if (index >= 0 && lane.end[index] >= from) {
            return { lane, index };
        }
    }
    return null;
}

/** @param {Model} model @param {Finding} finding */
function findingItem(model, finding) {
    const { trace } = model;
    const { text, count, quality, dur_ns: length } = finding;
    const from = Number(BigInt(finding.ts_ns) - trace.origin);
    const margin = length ? length / 4 : (trace.extent[1] - trace.extent[0]) * INSTANT_MARGIN;
    const view = model.fitView(from - margin, from + length + margin);
    const link = make("a", { href: `#view=${view.map(Math.round).join("_")}` }, text);
    link.onclick = (event) => {
        if (event.ctrlKey || event.metaKey || event.shiftKey) {
            return;
        }
        event.preventDefault();
        model.set({
            view: [...view],
            item: itemOf(trace, finding, from),
            name: null,
            annotation: -1,
            trackSearch: "",
        });
        byId("timeline").scrollIntoView({ block: "nearest" });
    };
    const facts = [
        `at ${formatExactTime(from)}`,
        length > 0 && `for ${formatDuration(length)}`,
        count > 1 && `${formatCount(count)} times in all`,
        quality !== "valid" && quality,
    ];
    return make("li", {}, link, " ", make("span", { class: "quiet" }, facts.filter(Boolean).join(", ")));
}

/** @param {Model} model */
export function startFindings(model) {
    const findings = model.trace.report.findings ?? [];
    byId("findings").hidden = !findings.length;
    byId("finding-count").textContent = `${formatCount(findings.length)}; click one to zoom to it`;
    refill(
        byId("finding-list"),
        findings.map((finding) => findingItem(model, finding)),
    );
}
