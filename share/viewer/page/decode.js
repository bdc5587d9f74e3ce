// Decodes the data that lib/export/html_data.c writes. Times are nanoseconds from the trace's start.

/**
 * A row of the report, as mtrace-report(5) has it.
 * @typedef {object} Row
 * @property {string} name
 * @property {number} calls
 * @property {number} estimated_calls
 * @property {number} [whole_calls]
 * @property {number} total_ns
 * @property {number} self_ns
 * @property {number | null} cpu_ns
 * @property {number | null} self_cpu_ns
 * @property {number | null} min_ns
 * @property {number | null} max_ns
 * @property {number | null} mean_ns
 * @property {number | null} stddev_ns
 * @property {number | null} p50_ns
 * @property {number | null} p95_ns
 * @property {number | null} p99_ns
 * @property {[number, number][]} histogram
 * @property {string | null} [file]
 * @property {number | null} [line]
 *
 * @typedef {object} Report
 * @property {string} input
 * @property {string} unit
 * @property {string | null} event
 * @property {string | null} weighted_by
 * @property {string} quality
 * @property {string | null} selection
 * @property {number} events
 * @property {number} duration_ns
 * @property {number} missing_ns
 * @property {{name: string, text: string}[]} [sources]
 * @property {number} partly_missing_ns
 * @property {number | null} share_of_ns
 * @property {number | null} weight
 * @property {{elf: string}} health
 * @property {string[]} notes
 * @property {Row[]} spans
 * @property {Finding[] | null} findings null if an older mtrace stored the input
 *
 * @typedef {object} Finding
 * @property {string} text
 * @property {string | null} track
 * @property {string | null} object
 * @property {number} count
 * @property {number} ts_ns  on the trace's own clock
 * @property {number} dur_ns
 * @property {string} quality
 *
 * @typedef {object} Annotation
 * @property {"remark" | "phase" | "picture" | "outage"} kind
 * @property {string} text
 * @property {number} from
 * @property {number} length
 * @property {number} quality
 * @property {number} offset
 * @property {number} size
 *
 * @typedef {object} Track
 * @property {"thread" | "interrupt" | "async" | "counter" | "cpu" | "object"} kind
 * @property {string} name
 * @property {string} process
 * @property {number} id
 * @property {number} pid
 * @property {number} home
 * @property {string} [machine]  with several machines: the input that stands for its own
 * @property {string} [input]  with several inputs: the one that it is from
 * @property {number} [onCpu]  of a kernel trace's interrupt: the track of its CPU
 * @property {boolean} [hasWaits]  its source records what tasks wait for, so all their states are drawn
 * @property {string} [objectKind]
 * @property {number} [priority]
 * @property {boolean} [idle]
 * @property {boolean} [derived]  a counter of a level, a priority or the heap
 * @property {(Lane | undefined)[]} lanes  by kind
 *
 * @typedef {object} Head
 * @property {string} title
 * @property {string} origin
 * @property {boolean} hasCpu
 * @property {boolean} byCpu
 * @property {boolean} onlySlowest
 * @property {number} resolution
 * @property {number} rowLimit
 * @property {number} argsLeftOut
 * @property {number} picturesLeftOut
 * @property {{label: string, count: number, harmless: boolean}[]} health
 * @property {string[]} names
 * @property {string[]} nameParts  for each name, what short_name.js needs
 * @property {Track[]} tracks
 * @property {string[][]} args
 * @property {Annotation[]} annotations
 * @property {number} paths
 * @property {[number, number, number][]} lanes
 * @property {number[]} sections
 *
 * @typedef {Awaited<ReturnType<typeof decodeTrace>>} Trace
 */

/** The kinds of lane, numbered as in lib/analysis/level_of_detail.h. */
export const LANE = {
    spans: 0,
    runs: 1,
    waits: 2,
    holds: 3,
    gaps: 4,
    marks: 5,
    values: 6,
    samples: 7,
    flows: 8,
};

/** The `ref` of a wait has the state in this many low bits, and the object's track above them. */
export const STATE_BITS = 3;

/** The marks that have no name in the trace, by their `ref`. */
export const FAILURES = new Map([
    [0x3ffffffe, "full"],
    [0x3fffffff, "out of memory"],
]);

/**
 * The items of one kind on one track, such as its spans or its counter values. Each item is a row, and the
 * rows are stored column by column, in order of start time.
 */
export class Lane {
    /** @param {number} track @param {number} kind @param {number} count */
    constructor(track, kind, count) {
        this.track = track;
        this.kind = kind;
        this.count = count;
        this.start = new Float64Array(count);
        this.end = kind < LANE.values ? new Float64Array(count) : this.start;
        this.value = new Float64Array(kind < LANE.values ? 0 : count);
        this.ref = new Uint32Array(count);
        this.args = new Uint32Array(count);
        this.merged = new Uint32Array(count);
        this.parent = new Int32Array(count);
        this.depth = new Uint16Array(count);
        this.quality = new Uint8Array(count);
        /** Nonzero for a call that is not valid, but counts in the statistics. */
        this.wholeEstimate = new Uint8Array(count);
        this.levels = 1;
    }
}

class Varints {
    /** @param {Uint8Array} bytes */
    constructor(bytes) {
        this.bytes = bytes;
        this.at = 0;
    }

    next() {
        const { bytes } = this;
        let at = this.at;
        let byte = bytes[at++];
        let value = byte & 127;
        for (let scale = 128; byte & 128; scale *= 128) {
            byte = bytes[at++];
            value += (byte & 127) * scale;
        }
        this.at = at;
        return value;
    }

    step() {
        const odd = this.bytes[this.at] & 1;
        const value = this.next();
        return odd ? (value - 1) / 2 : value * 500;
    }
}

/**
 * Fills in a lane's columns, and returns its number of nesting levels. A column that is all zeros is never
 * written to, so it takes no physical memory.
 * @param {Lane} lane @param {Varints[]} columns @param {Varints} values
 */
function decodeLane(lane, [flagsIn, refs, starts, ends, extras], values) {
    const doubles = new DataView(values.bytes.buffer, values.bytes.byteOffset);
    const { count, start, end, ref, parent, depth, quality, wholeEstimate, args, merged, value } = lane;
    const hasEnds = lane.kind < LANE.values;
    let now = 0;
    let open = -1;
    let level = 0;
    let deepest = 0;
    for (let i = 0; ; i++) {
        const flags = i < count ? flagsIn.next() : level << 5;
        for (let closes = flags >> 5; closes; closes--, level--, open = parent[open]) {
            end[open] = now += ends.step();
        }
        if (i === count) {
            return deepest + 1;
        }
        ref[i] = refs.next();
        start[i] = now += starts.step();
        if (flags & 15) {
            quality[i] = flags & 3;
            wholeEstimate[i] = flags & 16;
            args[i] = flags & 4 ? extras.next() : 0;
            merged[i] = flags & 8 ? extras.next() : 0;
        }
        parent[i] = open;
        depth[i] = level;
        deepest = Math.max(deepest, level);
        if (hasEnds) {
            open = i;
            level++;
        } else {
            value[i] = doubles.getFloat64(values.at, true);
            values.at += 8;
        }
    }
}

/**
 * Decodes the tree of call paths. A parent always comes before its children. `nested` is set if the path's
 * name is among its callers, and `nestedEdge` as lib/analysis/edges.h describes.
 * @param {number} count @param {Varints} input
 */
function decodePaths(count, input) {
    const [parent, track, name, nested, nestedEdge] = [0, 1, 2, 3, 4].map(() => new Uint32Array(count));
    const [calls, estimated, self, selfCpu] = [0, 1, 2, 3].map(() => new Float64Array(count));
    const columns = [parent, track, name, nested, nestedEdge, calls, estimated, self, selfCpu];
    for (let id = 1; id < count; id++) {
        for (const column of columns) {
            column[id] = input.next();
        }
    }
    return { count, parent, track, name, nested, nestedEdge, whole: { calls, estimated, self, selfCpu } };
}

/** @param {string} base64 */
function bytesOf(base64) {
    const { fromBase64 } = /** @type {{fromBase64?: (text: string) => BufferSource}} */ (
        /** @type {unknown} */ (Uint8Array)
    );
    if (fromBase64) {
        return fromBase64(base64);
    }
    const text = atob(base64);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) {
        bytes[i] = text.charCodeAt(i);
    }
    return bytes;
}

/** @param {string} base64 */
async function unpack(base64) {
    // A stream is used here because a Blob would copy the bytes to another process and back.
    const packed = new ReadableStream({
        start(controller) {
            controller.enqueue(bytesOf(base64));
            controller.close();
        },
    });
    const stream = packed.pipeThrough(new DecompressionStream("gzip"));
    const reader = stream.getReader();
    const chunks = [];
    for (let read = await reader.read(); !read.done; read = await reader.read()) {
        chunks.push(read.value);
    }
    const bytes = new Uint8Array(chunks.reduce((size, chunk) => size + chunk.length, 0));
    chunks.reduce((at, chunk) => (bytes.set(chunk, at), at + chunk.length), 0);
    return bytes;
}

/** @param {string} base64 */
export async function decodeTrace(base64) {
    const bytes = await unpack(base64);
    const utf8 = new TextDecoder();
    let at = bytes.indexOf(10) + 1;
    const head = /** @type {Head} */ (JSON.parse(utf8.decode(bytes.subarray(0, at))));
    const sections = head.sections.map((size) => bytes.subarray(at, (at += size)));
    const [paths, ...columns] = sections.slice(0, 7).map((section) => new Varints(section));
    const report = /** @type {Report} */ (JSON.parse(utf8.decode(sections[7])));
    head.tracks.forEach((track) => (track.lanes = []));
    const lanes = head.lanes.map(([track, kind, count]) => {
        const lane = new Lane(track, kind, count);
        lane.levels = decodeLane(lane, columns, columns[5]);
        return (head.tracks[track].lanes[kind] = lane);
    });
    /** @type {[number, number]} */
    const extent = [0, Math.max(report.duration_ns, 1)];
    for (const { from, length } of head.annotations) {
        extent[0] = Math.min(extent[0], from);
        extent[1] = Math.max(extent[1], from + length);
    }
    return {
        ...head,
        origin: BigInt(head.origin),
        paths: decodePaths(head.paths, paths),
        lanes,
        report,
        pictures: sections[8],
        extent,
        weighed: report.unit === "weight",
        /** False for folded stacks, which have no number of samples. */
        counted: report.weighted_by !== "stack",
        /** True if every call has its own row, so that none was merged or left out. */
        complete: !head.resolution && !head.onlySlowest,
    };
}
