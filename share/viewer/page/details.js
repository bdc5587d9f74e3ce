// Shows the details of the row or annotation that is selected in the timeline.
import { FAILURES, LANE } from "./decode.js";
import { byId, make, refill } from "./dom.js";
import { QUALITY_NAMES, formatCount, formatDuration, formatExactTime, formatTimestamp } from "./format.js";
import { cpuTime, eachCall, itemLabel, shortName, trackLabel, wallTime } from "./lookup.js";
import { imageOf } from "./paint.js";
import { wholeRows } from "./profile.js";

/** @typedef {import("./model.js").Model} Model */
/** @typedef {import("./decode.js").Trace} Trace */
/** @typedef {import("./lookup.js").Item} Item */
/** @typedef {[string, string | null | undefined | false][]} Facts  those without a value are not shown */

const QUALITY_WORDS = [
    "measured",
    "estimated: its start or end was derived",
    "degraded: something nearby was lost",
    "no data",
];

/** The headings of the details that lib/print/details.c and lib/export/html_data.c give. */
const DETAIL_WORDS = new Map([
    ["object", "Object"],
    ["function", "In function"],
    ["waker", "Woken by"],
    ["blocked_function", "In kernel function"],
    ["io_wait", "Waits for I/O"],
    ["by", "Sender"],
    ["holder", "Holder"],
    ["level", "Level"],
    ["size", "Bytes"],
]);

/** Whether a row's arguments come from mtrace, and not from the traced program. @param {Item} item */
function isWorkedOut({ lane: { kind, ref }, index }) {
    return kind === LANE.waits || kind === LANE.holds || (kind === LANE.marks && FAILURES.has(ref[index]));
}

/** @param {Trace} trace @param {Item} item @returns {[string, string][]} */
function argsOf(trace, item) {
    const args = trace.args[item.lane.args[item.index]];
    const pairs = new Map(args.flatMap((key, i) => (i % 2 ? [] : [[key, args[i + 1]]])));
    return [...pairs].map(([key, value]) => [(isWorkedOut(item) && DETAIL_WORDS.get(key)) || key, value]);
}

/** Describes a row, for its tooltip. @param {Model} model @param {Item} item */
export function describeItem({ trace }, item) {
    const { lane, index } = item;
    const [start, end, quality] = [lane.start[index], lane.end[index], lane.quality[index]];
    const figure =
        lane.kind >= LANE.values
            ? String(lane.value[index])
            : lane.kind === LANE.marks
              ? formatExactTime(start)
              : formatDuration(
                    lane.kind === LANE.spans ? wallTime(trace, lane.track, start, end) : end - start,
                );
    return [
        shortName(trace, itemLabel(trace, item), 300),
        `${figure}${quality % 3 ? `, ${QUALITY_NAMES[quality]}` : ""}`,
        ...(isWorkedOut(item) ? argsOf(trace, item) : [])
            .filter(([key]) => key !== "Object")
            .map(([key, value]) => `${key}: ${shortName(trace, value, 100)}`),
    ].join("\n");
}

/** @param {import("./decode.js").Annotation} annotation */
export function describeAnnotation({ kind, text }) {
    return kind === "picture" ? "Picture" : text;
}

/** @param {Trace} trace @param {string} name */
export function sourceOf(trace, name) {
    const row = wholeRows(trace).get(name);
    return row?.file && (row.line ? `${row.file}:${row.line}` : row.file);
}

/** @param {Trace} trace @param {Item} item @returns {Facts} */
function callFacts(trace, item) {
    const { lane, index } = item;
    const name = itemLabel(trace, item);
    const wall = wallTime(trace, lane.track, lane.start[index], lane.end[index]);
    const cpu = cpuTime(trace, lane.track, lane.start[index], lane.end[index]);
    let self = wall;
    for (let i = index + 1; i < lane.count && lane.depth[i] > lane.depth[index]; i++) {
        self -= lane.parent[i] === index ? wallTime(trace, lane.track, lane.start[i], lane.end[i]) : 0;
    }
    let [slower, calls] = [0, 0];
    eachCall(trace, name, null, (_, __, other) => {
        calls++;
        slower += Number(other > wall);
    });
    return [
        ["Wall time", formatDuration(wall)],
        ["Self time", formatDuration(self)],
        ["CPU time", cpu === null ? "not known" : formatDuration(cpu)],
        [
            "Missing",
            wall < lane.end[index] - lane.start[index] &&
                formatDuration(lane.end[index] - lane.start[index] - wall),
        ],
        [
            "Rank, slowest first",
            `${formatCount(slower + 1)} of ${formatCount(calls)}${trace.complete ? "" : " on this page"}`,
        ],
        ["Source", sourceOf(trace, name)],
    ];
}

/** @param {Trace} trace @param {Item} item @returns {Facts} */
function ownFacts(trace, item) {
    const { lane, index } = item;
    if (lane.kind === LANE.spans && !lane.merged[index]) {
        return callFacts(trace, item);
    }
    if (lane.kind === LANE.samples && !lane.merged[index]) {
        const stack = [];
        for (let path = lane.ref[index]; trace.paths.parent[path]; path = trace.paths.parent[path]) {
            stack.push(trace.names[trace.paths.name[path]]);
        }
        return [
            ["Weight", formatCount(lane.value[index])],
            ["Stack, innermost first", stack.join("\n")],
        ];
    }
    return [
        ["Value", lane.kind === LANE.values && String(lane.value[index])],
        ["Length", lane.kind < LANE.marks && formatDuration(lane.end[index] - lane.start[index])],
        [
            "Stands for",
            lane.merged[index] > 0 && `${formatCount(lane.merged[index])} rows that the page has no room for`,
        ],
    ];
}

/** @param {Facts} facts */
function factList(facts) {
    const known = facts.filter(([, value]) => typeof value === "string");
    return make(
        "dl",
        {},
        ...known.map(([term, value]) => make("div", {}, make("dt", {}, term), make("dd", {}, String(value)))),
    );
}

/** @param {Trace} trace @param {number} time @param {number} quality @returns {Facts} */
function timeFacts(trace, time, quality) {
    return [
        ["Start", `${formatExactTime(time)} (${formatTimestamp(trace.origin, time)} s)`],
        ["Quality", QUALITY_WORDS[quality]],
    ];
}

/** @param {Model} model @returns {Node[]} */
function detailsOf({ trace, choice: { item, annotation } }) {
    const note = trace.annotations[annotation];
    if (note) {
        const facts = factList([
            ["Kind", note.kind],
            ["Length", note.length > 0 && formatDuration(note.length)],
            ...timeFacts(trace, note.from, note.quality),
        ]);
        const picture =
            note.kind === "picture"
                ? [make("img", { src: imageOf(trace, note).src, alt: "The picture taken at this time" })]
                : [];
        return [make("h3", {}, describeAnnotation(note)), facts, ...picture];
    }
    if (!item) {
        return [];
    }
    const { lane, index } = item;
    const args = argsOf(trace, item);
    const facts = factList([
        ...ownFacts(trace, item),
        ["Input", lane.kind !== LANE.samples && (trace.tracks[lane.track].input ?? false)],
        ...(isWorkedOut(item) ? args : []),
        ["Track", lane.track > 0 && trackLabel(trace, lane.track)],
        ...timeFacts(trace, lane.start[index], lane.quality[index]),
    ]);
    const own = args.length && !isWorkedOut(item) ? [factList(args)] : [];
    return [make("h3", {}, itemLabel(trace, item)), facts, ...own];
}

/** @param {Model} model */
export function startDetails(model) {
    model.watch(["item", "annotation"], () => refill(byId("details"), detailsOf(model)));
}
