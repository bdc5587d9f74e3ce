// Usage: node page_model.mjs, in a directory that holds the page's modules, with [ACTION, ARGUMENT...] on
// standard input. Prints the figures that the page would show, as JSON. No browser is needed.
import { readFileSync } from "node:fs";

const modules = await Promise.all(["callers", "decode", "format", "lookup", "overview", "profile", "short_name"]
    .map((name) => import(`${process.cwd()}/${name}.js`)));
const page = Object.assign({}, ...modules);

// The total length of the timeline's rows of one kind, by their label.
function lengthsOf(trace, wanted) {
    const sums = {};
    for (const lane of trace.lanes.filter(({ kind }) => kind === wanted)) {
        lane.start.forEach((start, index) => {
            const label = page.itemLabel(trace, { lane, index });
            sums[label] = (sums[label] ?? 0) + lane.end[index] - start;
        });
    }
    return sums;
}

function peaksOf(trace) {
    return Object.fromEntries(trace.lanes.filter(({ kind }) => kind === page.LANE.values)
        .map(({ track, value }) => [trace.tracks[track].name, value.reduce((a, b) => Math.max(a, b))]));
}

function figuresOf(trace, range) {
    const profile = page.profileOf(trace, range);
    const model = { trace, profile, choice: { range }, byCpu: false };
    const neighbours = profile.rows.map((row) => [row.name, page.neighboursOf(model, row, Infinity)]);
    const { rows, byCpu, base } = page.leadersOf({ ...model, byCpu: trace.byCpu && profile.hasCpu && !trace.weighed });
    return {
        rows: profile.rows,
        neighbours: Object.fromEntries(neighbours),
        byCpu,
        waits: lengthsOf(trace, page.LANE.waits),
        holds: lengthsOf(trace, page.LANE.holds),
        peaks: peaksOf(trace),
        whole: base.whole,
        shares: Object.fromEntries(rows.map(({ name, amount }) => [name, page.formatShare(amount, base.whole)])),
        missing: page.missingTime(trace, ...(range ?? trace.extent)).anywhere,
    };
}

const actions = {
    // The figures of the whole trace, and then those of each range.
    async figures(file, ranges) {
        const trace = await page.decodeTrace(/id="data"[^>]*>([^<]*)/.exec(readFileSync(file, "utf8"))[1]);
        return [null, ...ranges].map((range) => figuresOf(trace, range));
    },
    durations: (values) => values.map(page.formatDuration),
    shares: (pairs) => pairs.map(([part, whole]) => page.formatShare(part, whole)),
    labels: (cases) => cases.map(([name, columns, parts]) => page.shorten(name, columns, parts)),
};

const [action, ...rest] = JSON.parse(readFileSync(0, "utf8"));
console.log(JSON.stringify(await actions[action](...rest)));
