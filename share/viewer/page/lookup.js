// Queries on a decoded trace, and the indexes that they use. Each index is built when it is first needed.
import { FAILURES, LANE, Lane, STATE_BITS } from "./decode.js";
import { shorten } from "./short_name.js";

/** @typedef {import("./decode.js").Trace} Trace */
/** @typedef {{lane: Lane, index: number}} Item */

/**
 * Memoizes a function whose argument is an object.
 * @template {object} Key, Value
 * @param {(key: Key) => Value} compute
 */
export function remembered(compute) {
    const known = /** @type {WeakMap<Key, Value>} */ (new WeakMap());
    return (/** @type {Key} */ key) => {
        if (!known.has(key)) {
            known.set(key, compute(key));
        }
        return /** @type {Value} */ (known.get(key));
    };
}

/**
 * Returns how many of the sorted `times` are earlier than `time`.
 * @param {Float64Array} times @param {number} time
 */
export function countBefore(times, time, low = 0, high = times.length) {
    while (low < high) {
        const middle = (low + high) >>> 1;
        if (times[middle] < time) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

export const LOOK_MERGED = 1;
export const LOOK_UNSURE = 2;

/**
 * Splits a lane by nesting depth. Each level has the indexes of its rows, and copies of what drawing needs:
 * start, end and `look`, which is the row's `ref` shifted left by two bits, plus the LOOK_ flags. The rows of
 * a level do not overlap, so their ends are sorted too.
 */
export const levelsOf = remembered((/** @type {Lane} */ lane) => {
    const { count, depth, start, end, ref, merged, quality } = lane;
    const next = new Uint32Array(lane.levels + 1);
    for (let i = 0; i < count; i++) {
        next[depth[i] + 1]++;
    }
    const [indexes, looks] = [new Uint32Array(count), new Uint32Array(count)];
    const [starts, ends] = [new Float64Array(count), new Float64Array(count)];
    const levels = Array.from({ length: lane.levels }, (_, level) => {
        const [from, to] = [next[level], (next[level + 1] += next[level])];
        return {
            index: indexes.subarray(from, to),
            start: starts.subarray(from, to),
            end: ends.subarray(from, to),
            look: looks.subarray(from, to),
        };
    });
    for (let i = 0; i < count; i++) {
        const at = next[depth[i]]++;
        indexes[at] = i;
        starts[at] = start[i];
        ends[at] = end[i];
        looks[at] = (ref[i] << 2) | (merged[i] ? LOOK_MERGED : 0) | (quality[i] ? LOOK_UNSURE : 0);
    }
    return levels;
});

const elapsedOf = remembered((/** @type {Lane} */ lane) => {
    const sums = new Float64Array(lane.count + 1);
    for (let i = 0; i < lane.count; i++) {
        sums[i + 1] = sums[i] + lane.end[i] - lane.start[i];
    }
    return sums;
});

/**
 * Returns how much of the time between `from` and `to` is covered by the rows of a lane that has no nesting.
 * @param {Lane | undefined} lane @param {number} from @param {number} to
 */
export function covered(lane, from, to) {
    if (!lane) {
        return 0;
    }
    const first = countBefore(lane.end, from);
    const last = countBefore(lane.start, to, first);
    if (first === last) {
        return 0;
    }
    const sums = elapsedOf(lane);
    return (
        sums[last] -
        sums[first] -
        Math.max(from - lane.start[first], 0) -
        Math.max(lane.end[last - 1] - to, 0)
    );
}

/**
 * For each thread, a lane of the intervals in which it ran. A row's `ref` is the track of the CPU that it ran
 * on.
 */
export const runsByThread = remembered((/** @type {Trace} */ trace) => {
    /** @type {Item[][]} */
    const found = [];
    for (const lane of trace.lanes.filter(({ kind }) => kind === LANE.runs)) {
        for (let index = 0; index < lane.count; index++) {
            if (!lane.merged[index]) {
                (found[lane.ref[index]] ??= []).push({ lane, index });
            }
        }
    }
    return found.map((items, thread) => {
        items.sort(
            (a, b) =>
                a.lane.start[a.index] - b.lane.start[b.index] || a.lane.end[a.index] - b.lane.end[b.index],
        );
        const runs = new Lane(thread, LANE.runs, items.length);
        items.forEach(({ lane, index }, i) => {
            runs.start[i] = lane.start[index];
            runs.end[i] = lane.end[index];
            runs.quality[i] = lane.quality[index];
            runs.ref[i] = lane.track;
        });
        return runs;
    });
});

/**
 * Whether a track's spans are work with CPU time of its own. The time of a kernel trace's interrupt is
 * part of that of the thread that it interrupts.
 * @param {Trace} trace @param {number} track
 */
export function trackRuns(trace, track) {
    const { kind, onCpu } = trace.tracks[track];
    return kind === "thread" || (kind === "interrupt" && !onCpu);
}

/**
 * Returns the length of an interval, minus the time in it that is missing for the whole trace or for this track.
 * @param {Trace} trace @param {number} track @param {number} from @param {number} to
 */
export function wallTime(trace, track, from, to) {
    const own = covered(trace.tracks[track].lanes[LANE.gaps], from, to);
    return Math.max(to - from - own - covered(trace.tracks[0].lanes[LANE.gaps], from, to), 0);
}

/**
 * Returns how much of an interval is missing on at least one CPU, and how much on all. A gap of the whole trace
 * counts in both.
 * @param {Trace} trace @param {number} from @param {number} to
 */
export function missingTime(trace, from, to) {
    const cpus = trace.tracks.filter(({ kind }) => kind === "cpu");
    const all = Math.max(cpus.length, 1);
    const changes = [trace.tracks[0], ...cpus].flatMap(({ lanes }, place) => {
        const { start = [], end = [] } = lanes[LANE.gaps] ?? {};
        const weight = place ? 1 : all;
        return [
            ...Array.from(start, (time) => [time, weight]),
            ...Array.from(end, (time) => [time, -weight]),
        ];
    });
    const missing = { anywhere: 0, everywhere: 0 };
    let lost = 0;
    for (const [time, change] of changes.sort((a, b) => a[0] - b[0])) {
        const step = Math.max(Math.min(time, to) - from, 0);
        missing.anywhere += lost > 0 ? step : 0;
        missing.everywhere += lost >= all ? step : 0;
        from += step;
        lost += change;
    }
    return missing;
}

/**
 * Returns a track's CPU time within an interval, or null if it is unknown.
 * @param {Trace} trace @param {number} track @param {number} from @param {number} to
 */
export function cpuTime(trace, track, from, to) {
    const known = trace.hasCpu && trace.complete && trackRuns(trace, track);
    return known ? covered(runsByThread(trace)[track], from, to) : null;
}

/**
 * Returns a track's label. Threads of a process get their ids appended, since they may have the same name.
 * @param {Trace} trace @param {number} id
 */
export function trackLabel(trace, id) {
    const { name, kind, id: number, pid, hasWaits } = trace.tracks[id];
    if (!id) {
        return "Marks";
    }
    return kind === "thread" && pid && !hasWaits && !name.endsWith(String(number))
        ? `${name} ${number}`.trim()
        : name || `${kind} ${number}`;
}

const partsByName = remembered(
    (/** @type {Trace} */ trace) => new Map(trace.names.map((name, id) => [name, trace.nameParts[id]])),
);

/** Shortens a name of the trace for a label. @param {Trace} trace @param {string} name @param {number} columns */
export function shortName(trace, name, columns) {
    return shorten(name || "[unnamed]", columns, partsByName(trace).get(name));
}

/**
 * Returns the id of the name of a row's function, or 0 if it has none.
 * @param {Trace} trace @param {Item} item
 */
export function nameIdOf(trace, { lane, index }) {
    if (lane.merged[index]) {
        return 0;
    }
    const hasPath = lane.kind === LANE.spans || lane.kind === LANE.samples;
    return hasPath ? trace.paths.name[lane.ref[index]] : 0;
}

/** @param {Trace} trace @param {number} track @param {number} ref  of a wait */
function stateLabel(trace, track, ref) {
    const runnable = trace.tracks[track].hasWaits ? "ready" : "runnable";
    const word = ["state unknown", "running", runnable, "sleeping", "blocked"][ref % (1 << STATE_BITS)];
    return ref >> STATE_BITS ? `${word} on ${trackLabel(trace, ref >> STATE_BITS)}` : word;
}

/** @param {Trace} trace @param {Item} item */
export function itemLabel(trace, item) {
    const { lane, index } = item;
    const ref = lane.ref[index];
    if (lane.merged[index] && lane.kind !== LANE.values) {
        return `${lane.merged[index]} merged`;
    }
    switch (lane.kind) {
        case LANE.runs:
            return trace.tracks[ref].kind === "cpu"
                ? `running on ${trackLabel(trace, ref)}`
                : trackLabel(trace, ref);
        case LANE.waits:
            return stateLabel(trace, lane.track, ref);
        case LANE.holds:
            return `held by ${trackLabel(trace, ref)}`;
        case LANE.marks:
            return FAILURES.get(ref) ?? (trace.names[ref] || "[unnamed]");
        case LANE.gaps:
            return trace.onlySlowest ? "not kept" : "missing";
        case LANE.values:
            return trackLabel(trace, lane.track);
        default:
            return trace.names[nameIdOf(trace, item)] || "[unnamed]";
    }
}

/**
 * Calls `visit` for each call of a name that has its own row, passing the part of its wall time that is
 * inside the range.
 * @param {Trace} trace @param {string} name @param {[number, number] | null} range
 * @param {(lane: Lane, index: number, wall: number) => void} visit
 */
export function eachCall(trace, name, range, visit) {
    const [from, to] = range ?? [-Infinity, Infinity];
    const wanted = Uint8Array.from(trace.paths.name, (id) => Number(trace.names[id] === name));
    for (const lane of trace.lanes.filter(({ kind }) => kind === LANE.spans)) {
        for (let i = 0; i < lane.count && lane.start[i] < to; i++) {
            if (wanted[lane.ref[i]] && !lane.merged[i] && (lane.end[i] > from || lane.start[i] >= from)) {
                visit(
                    lane,
                    i,
                    wallTime(trace, lane.track, Math.max(lane.start[i], from), Math.min(lane.end[i], to)),
                );
            }
        }
    }
}
