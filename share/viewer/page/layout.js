// Decides which tracks the timeline shows, in what order, and where their strips are. A strip is the
// horizontal area in which one nesting level of one lane is drawn.
import { LANE } from "./decode.js";
import { covered, runsByThread, trackLabel } from "./lookup.js";

/** @typedef {import("./decode.js").Trace} Trace */
/** @typedef {import("./decode.js").Lane} Lane */
/** @typedef {{lane: Lane, level: number, top: number, height: number}} Strip */
/**
 * A heading, a track, or a row of annotations.
 * @typedef {object} Band
 * @property {string} label
 * @property {number} top
 * @property {number} height
 * @property {number} track  or -1
 * @property {Strip[]} strips
 * @property {number[]} annotations
 */

export const LEVEL_HEIGHT = 17;
export const STATE_HEIGHT = 13;
const HEADING_HEIGHT = 20;
const PICTURE_HEIGHT = 52;
const TRACK_PADDING = 3;

/** @param {Trace} trace @param {number} id @param {number} top */
function stripsOf(trace, id, top) {
    const { lanes, kind, hasWaits } = trace.tracks[id];
    /** @type {Strip[]} */
    const strips = [];
    /** @param {Lane | undefined} lane @param {number} height */
    const add = (lane, height) => {
        for (let level = 0; lane && level < lane.levels; level++, top += height) {
            strips.push({ lane, level, top, height });
        }
    };
    // Waits and runs are drawn at the same height. A wait is thinner, so that they differ in more than
    // colour. Where every state is known, one labelled strip has them all.
    const waits = lanes[LANE.waits];
    const runs = kind === "thread" ? runsByThread(trace)[id] : undefined;
    if (waits && hasWaits) {
        add(waits, STATE_HEIGHT);
        top += 2;
    } else {
        if (waits) {
            strips.push({ lane: waits, level: 0, top: top + 2, height: 3 });
        }
        add(runs, 7);
        top += waits && !runs ? 7 : 0;
    }
    add(lanes[LANE.holds], LEVEL_HEIGHT);
    add(lanes[LANE.runs], LEVEL_HEIGHT);
    add(lanes[LANE.spans], LEVEL_HEIGHT);
    add(lanes[LANE.samples], LEVEL_HEIGHT);
    add(lanes[LANE.marks], 9);
    add(lanes[LANE.values], 2 * LEVEL_HEIGHT);
    return { strips, bottom: top };
}

/**
 * Scores a track for sorting: its number of spans and samples, with its share of CPU time breaking ties.
 * @param {Trace} trace @param {number} id
 */
function interest(trace, id) {
    const { lanes } = trace.tracks[id];
    const calls = (lanes[LANE.spans]?.count ?? 0) + (lanes[LANE.samples]?.count ?? 0);
    return calls + covered(runsByThread(trace)[id], ...trace.extent) / (trace.extent[1] - trace.extent[0]);
}

/**
 * Groups the tracks under headings: first CPUs and a firmware's interrupts, then each process, the busiest
 * first, and last a kernel trace's interrupts, which can be hundreds. Each machine has its own groups.
 * @param {Trace} trace
 */
function groupsOf(trace) {
    /** @type {Map<string, {heading: string, rank: number, machine?: string, ids: number[]}>} */
    const groups = new Map();
    const withProcesses = new Set(trace.tracks.filter(({ pid }) => pid).map(({ machine }) => machine));
    const scores = trace.tracks.map((_, id) => interest(trace, id));
    trace.tracks.forEach(({ kind, pid, process, lanes, onCpu, machine }, id) => {
        const drawn = lanes.some(
            (lane) => lane && lane.kind !== LANE.flows && (id || lane.kind !== LANE.gaps),
        );
        if (!drawn && !runsByThread(trace)[id]) {
            return;
        }
        const fixed = !id || kind === "cpu" || kind === "interrupt";
        const key = onCpu ? "Interrupts" : fixed || !withProcesses.has(machine) ? "" : String(pid);
        const group = groups.get(`${machine} ${key}`) ?? {
            heading: onCpu ? key : key && "No process",
            rank: !key ? Infinity : pid ? 0 : onCpu ? -Infinity : -Number.MAX_VALUE,
            machine,
            ids: [],
        };
        groups.set(`${machine} ${key}`, group);
        group.heading =
            key && pid && (process || !group.ids.length) ? `${process || "Process"} ${pid}` : group.heading;
        group.rank += scores[id];
        group.ids.push(id);
    });
    const order = ["cpu", "interrupt", "thread", "object", "async", "counter"];
    for (const { ids } of groups.values()) {
        ids.sort((a, b) => {
            const [first, second] = [a, b].map((id) => trace.tracks[id].home || id);
            const [x, y] = [trace.tracks[first], trace.tracks[second]];
            const busier = x.kind === "thread" && x.pid ? scores[second] - scores[first] : 0;
            return (
                Math.sign(a) - Math.sign(b) ||
                order.indexOf(x.kind) - order.indexOf(y.kind) ||
                busier ||
                (x.onCpu && y.onCpu ? trace.tracks[x.onCpu].id - trace.tracks[y.onCpu].id : 0) ||
                (x.kind === "async" || x.kind === "counter" ? 0 : x.id - y.id) ||
                first - second ||
                a - b
            );
        });
    }
    const machines = [...new Set(trace.tracks.map(({ machine }) => machine))];
    return [...groups.values()]
        .sort((a, b) => machines.indexOf(a.machine) - machines.indexOf(b.machine) || b.rank - a.rank)
        .map(({ machine, heading, ids }) => ({
            heading: [machine, heading].filter(Boolean).join(": "),
            ids,
        }));
}

/**
 * Distributes the annotations of one kind over rows, so that no two in a row overlap.
 * @param {Trace} trace @param {string} kind
 */
function annotationRows(trace, kind) {
    /** @type {{end: number, indexes: number[]}[]} */
    const rows = [];
    trace.annotations.forEach((annotation, index) => {
        if (annotation.kind !== kind) {
            return;
        }
        const row =
            rows.find(({ end }) => end <= annotation.from) ?? rows[rows.push({ end: 0, indexes: [] }) - 1];
        row.end = annotation.from + annotation.length;
        row.indexes.push(index);
    });
    return rows.map(({ indexes }) => indexes);
}

/** @param {Trace} trace @param {string} search */
export function layOut(trace, search) {
    /** @type {Band[]} */
    const bands = [];
    let top = 0;
    /** @param {string} label @param {number} height @param {Partial<Band>} rest */
    const add = (label, height, rest = {}) => {
        bands.push({ label, top, height, track: -1, strips: [], annotations: [], ...rest });
        top += height;
    };
    for (const [kind, label] of Object.entries({
        phase: "Phases",
        remark: "Notes",
        outage: "Outages",
        picture: "Pictures",
    })) {
        for (const annotations of annotationRows(trace, kind)) {
            add(label, (kind === "picture" ? PICTURE_HEIGHT : LEVEL_HEIGHT) + 2 * TRACK_PADDING, {
                annotations,
            });
        }
    }
    for (const { heading, ids } of groupsOf(trace)) {
        const wanted = ids.filter((id) =>
            `${heading} ${trackLabel(trace, id)}`.toLowerCase().includes(search.toLowerCase()),
        );
        if (heading && wanted.length) {
            add(heading, HEADING_HEIGHT);
        }
        for (const track of wanted) {
            const { strips, bottom } = stripsOf(trace, track, top + TRACK_PADDING);
            add(trackLabel(trace, track), Math.max(bottom - top + TRACK_PADDING, HEADING_HEIGHT), {
                track,
                strips,
            });
        }
    }
    if (search && !bands.some(({ track }) => track >= 0)) {
        add("No track has this in its name", HEADING_HEIGHT);
    }
    return { bands, height: top, bandOf: new Map(bands.map((band) => [band.track, band])) };
}
