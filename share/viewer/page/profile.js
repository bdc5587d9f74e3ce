// Computes the metrics of the whole trace or of a range, by call path and by name. Spans are clipped to a
// range as in lib/event/select_time.c, so the results equal those of `mtrace report --from --to`.
import { LANE } from "./decode.js";
import { Durations } from "./durations.js";
import { countBefore, cpuTime, missingTime, remembered, wallTime } from "./lookup.js";

/** @typedef {import("./decode.js").Trace} Trace */
/** @typedef {import("./decode.js").Lane} Lane */
/** @typedef {import("./decode.js").Row} Row */
/** @typedef {Trace["paths"]["whole"]} PathFigures */
/** @typedef {ReturnType<typeof summed> & {rows: Row[], hasCpu: boolean, leftOut: number, seen: number}} Profile */

/**
 * Computes each call path's totals, by adding the values of its descendants to its own.
 * @param {Trace} trace @param {PathFigures} figures
 */
function summed(trace, figures) {
    const [total, cpu, passes] = [figures.self, figures.selfCpu, figures.calls].map((own) => own.slice());
    for (let id = trace.paths.count; --id;) {
        const parent = trace.paths.parent[id];
        total[parent] += total[id];
        cpu[parent] += cpu[id];
        passes[parent] += trace.weighed ? passes[id] : 0;
    }
    // `passes` is the number of calls or, in a sampled profile, of samples in the path and its descendants.
    return { ...figures, total, cpu, passes };
}

class RangeTally {
    /** @param {Trace} trace @param {[number, number]} range */
    constructor(trace, [from, to]) {
        this.trace = trace;
        this.from = from;
        this.to = to;
        const zeros = () => new Float64Array(trace.paths.count);
        this.figures = { calls: zeros(), estimated: zeros(), self: zeros(), selfCpu: zeros() };
        /** @type {Durations[]} by name */
        this.durations = [];
        /** @type {Set<number>} */
        this.lackCpu = new Set();
        this.leftOut = 0;
    }

    /** @param {Lane} lane @param {number} i */
    addCall(lane, i) {
        if (lane.merged[i]) {
            this.leftOut += lane.merged[i];
            return;
        }
        const { trace, figures } = this;
        const start = Math.max(lane.start[i], this.from);
        const end = Math.min(lane.end[i], this.to);
        const wall = wallTime(trace, lane.track, start, end);
        const cpu = cpuTime(trace, lane.track, start, end);
        const path = lane.ref[i];
        const name = trace.paths.name[path];
        figures.calls[path]++;
        figures.self[path] += wall;
        figures.selfCpu[path] += cpu ?? 0;
        if (lane.parent[i] >= 0) {
            figures.self[lane.ref[lane.parent[i]]] -= wall;
            figures.selfCpu[lane.ref[lane.parent[i]]] -= cpu ?? 0;
        }
        if (cpu === null) {
            this.lackCpu.add(name);
        }
        const clipped = start !== lane.start[i] || end !== lane.end[i];
        figures.estimated[path] += Number(clipped || lane.quality[i] > 0);
        if (!clipped && (!lane.quality[i] || lane.wholeEstimate[i])) {
            (this.durations[name] ??= new Durations()).add(wall);
        }
    }

    /** @param {Lane} lane */
    addCalls(lane) {
        const first = countBefore(lane.start, this.from);
        for (let i = first - 1; i >= 0; i = lane.parent[i]) {
            if (lane.end[i] > this.from) {
                this.addCall(lane, i);
            }
        }
        for (let i = first; i < lane.count && lane.start[i] < this.to; i++) {
            this.addCall(lane, i);
        }
    }

    /** @param {Lane} lane */
    addSamples(lane) {
        for (let i = countBefore(lane.start, this.from); i < lane.count && lane.start[i] <= this.to; i++) {
            this.leftOut += lane.merged[i];
            if (!lane.merged[i] && lane.ref[i]) {
                this.figures.calls[lane.ref[i]]++;
                this.figures.estimated[lane.ref[i]] += Number(lane.quality[i] > 0);
                this.figures.self[lane.ref[i]] += lane.value[i];
            }
        }
    }
}

/** @param {Trace} trace @param {RangeTally} tally @param {ReturnType<typeof summed>} figures */
function rowsByName(trace, tally, figures) {
    /** @type {Map<number, Row>} */
    const rows = new Map();
    const { count, name: names, nested, parent, track } = trace.paths;
    for (let path = 1; path < count; path++) {
        const timed = trace.weighed || trace.tracks[track[path]].lanes[LANE.spans];
        if (!parent[path] || !figures.passes[path] || !timed) {
            continue;
        }
        const name = names[path];
        const cpu = trace.weighed || tally.lackCpu.has(name) ? null : 0;
        const row = rows.get(name) ?? {
            name: trace.names[name],
            calls: 0,
            estimated_calls: 0,
            total_ns: 0,
            self_ns: 0,
            cpu_ns: cpu,
            self_cpu_ns: cpu,
            ...(tally.durations[name] ?? new Durations()).figures(),
        };
        rows.set(name, row);
        row.calls += figures.calls[path];
        row.estimated_calls += figures.estimated[path];
        row.self_ns += figures.self[path];
        row.total_ns += nested[path] ? 0 : figures.total[path];
        if (row.cpu_ns !== null && row.self_cpu_ns !== null) {
            row.self_cpu_ns += figures.selfCpu[path];
            row.cpu_ns += nested[path] ? 0 : figures.cpu[path];
        }
    }
    return [...rows.values()];
}

const wholeProfile = remembered((/** @type {Trace} */ trace) => ({
    ...summed(trace, trace.paths.whole),
    rows: trace.report.spans,
    hasCpu: trace.hasCpu,
    leftOut: 0,
    seen: trace.report.duration_ns - trace.report.missing_ns + trace.report.partly_missing_ns,
}));

/** @param {Trace} trace @param {[number, number] | null} range @returns {Profile} */
export function profileOf(trace, range) {
    if (!range) {
        return wholeProfile(trace);
    }
    const tally = new RangeTally(trace, range);
    for (const lane of trace.lanes) {
        if (lane.kind === LANE.spans) {
            tally.addCalls(lane);
        } else if (lane.kind === LANE.samples && trace.weighed) {
            tally.addSamples(lane);
        }
    }
    const figures = summed(trace, tally.figures);
    const rows = rowsByName(trace, tally, figures);
    const [from, to] = range.map((time) => Math.min(Math.max(time, 0), trace.report.duration_ns));
    const seen = to - from - missingTime(trace, from, to).everywhere;
    return { ...figures, rows, hasCpu: trace.hasCpu && trace.complete, leftOut: tally.leftOut, seen };
}

/**
 * Returns what shares are of, and the words for it. The report has that for the whole trace and its own kind of
 * time. For anything else, this applies the report's rule.
 * @param {Trace} trace @param {Profile} profile @param {boolean} byCpu
 */
export function shareBase(trace, profile, byCpu) {
    const { report } = trace;
    const reported = profile.rows === report.spans && (trace.weighed || byCpu === trace.hasCpu);
    const own = profile.rows.reduce((sum, row) => sum + ((byCpu ? row.self_cpu_ns : row.self_ns) ?? 0), 0);
    if (trace.weighed) {
        return { whole: reported ? (report.weight ?? 0) : profile.total[0], words: "in all samples" };
    }
    const whole = reported ? (report.share_of_ns ?? 0) : Math.max(own, profile.seen);
    return { whole, words: whole > profile.seen ? "in all spans" : "with data" };
}

/** The report's rows for the whole trace, by name. They include the source positions. */
export const wholeRows = remembered(
    (/** @type {Trace} */ trace) => new Map(trace.report.spans.map((row) => [row.name, row])),
);
