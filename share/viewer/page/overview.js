// The top of the page, which shows whether the trace is intact and where the time went.
import { LANE } from "./decode.js";
import { byId, make, refill } from "./dom.js";
import {
    formatCount,
    formatCounted,
    formatDuration,
    formatShare,
    formatExactTime,
    formatTimestamp,
} from "./format.js";
import { shortName, trackRuns } from "./lookup.js";
import { shareBase } from "./profile.js";
import { colourOf } from "./theme.js";

/** @typedef {import("./model.js").Model} Model */
/** @typedef {import("./decode.js").Trace} Trace */

const LEADERS = 5;

/** @type {Record<string, string[]>} */
const VERDICTS = {
    valid: ["✓ The trace is sound", "Nothing was damaged or lost."],
    degraded: ["! The trace is degraded", "Something was damaged or lost, so times may be too low."],
    missing: [
        "! The trace is empty",
        "It has no events. Check that recording was started before the work ran.",
    ],
};

/** Lists what was in the trace but is left out of this page. @param {Trace} trace */
function omissions(trace) {
    return [
        trace.onlySlowest &&
            "The capture kept only its slowest calls, or the moments in which a budget broke, for the timeline. Figures for the whole trace have every call.",
        trace.resolution > 0 &&
            `This page is summarised: the trace has over ${formatCount(trace.rowLimit)} things to draw, so runs of those under ${formatDuration(trace.resolution)} are merged into grey blocks. Figures for the whole trace are exact. Export with --from and --to for all detail.`,
        trace.argsLeftOut > 0 &&
            `The arguments of the last ${formatCounted(trace.argsLeftOut, "event")} did not fit on this page.`,
        trace.picturesLeftOut > 0 &&
            `${formatCounted(trace.picturesLeftOut, "picture")} did not fit on this page; 'mtrace capture pictures' writes all.`,
        trace.extent[1] > Number.MAX_SAFE_INTEGER / 2 &&
            "The trace is longer than 52 days, so this page rounds late times.",
        !trace.weighed &&
            trace.lanes.some(({ kind }) => kind === LANE.samples) &&
            "Samples are only on the timeline. The flame graph and the tables are of spans.",
        trace.report.selection && `This is a selection of the trace: ${trace.report.selection}`,
    ].filter((text) => typeof text === "string");
}

/** @param {Trace} trace */
function showHealth(trace) {
    const { report } = trace;
    const [verdict, meaning] = VERDICTS[report.quality];
    const harms = trace.health
        .filter(({ harmless }) => !harmless)
        .map(({ label, count }) => `${label} (${formatCount(count)})`);
    if (report.health.elf === "mismatch") {
        harms.unshift("the ELF does not match");
    }
    const lacksNames = report.quality === "valid" && harms.length > 0;
    byId("health").className = lacksNames ? "" : report.quality;
    byId("verdict").textContent = lacksNames
        ? "! The trace is sound, but not all of it could be named"
        : verdict;
    const estimated = report.spans.reduce((sum, row) => sum + row.estimated_calls, 0);
    const sentences = [
        report.selection && !report.events ? "Nothing lies in the selection." : meaning,
        harms.length > 0 && `${harms.join(", ").replace(/^./, (first) => first.toUpperCase())}.`,
        report.missing_ns > 0 &&
            `${report.partly_missing_ns ? "At least one CPU has" : "There is"} no data for ${formatDuration(report.missing_ns)} (${formatShare(report.missing_ns, report.duration_ns)} of the trace), which is in no total${report.partly_missing_ns ? " of what ran there" : ""}.`,
        estimated > 0 &&
            `${formatCounted(estimated, trace.weighed ? "sample" : "call")} ${estimated === 1 ? "is" : "are"} estimated or degraded.`,
        report.health.elf === "match" && "The ELF matches.",
    ];
    refill(byId("health-text"), [
        make("p", {}, sentences.filter(Boolean).join(" ")),
        ...omissions(trace).map((text) => make("p", {}, make("strong", {}, text))),
        ...(report.sources ?? []).map(({ name, text }) => make("p", {}, `${name}: ${text}`)),
        make("ul", {}, ...report.notes.map((note) => make("li", {}, note))),
    ]);
}

/**
 * Ranks the functions by self time. An async span's time is also counted on some thread, so a name that has only
 * async spans is ranked only if there are no others.
 * @param {Model} model
 */
export function leadersOf(model) {
    const { trace, profile } = model;
    const { count, parent, track, name } = trace.paths;
    const running = new Set();
    for (let path = 1; path < count; path++) {
        if (parent[path] && profile.calls[path] && trackRuns(trace, track[path])) {
            running.add(trace.names[name[path]]);
        }
    }
    const byCpu = model.byCpu && running.size > 0;
    const rows = profile.rows
        .filter((row) => trace.weighed || !running.size || running.has(row.name))
        .map((row) => ({ name: row.name, amount: (byCpu ? row.self_cpu_ns : row.self_ns) ?? -1 }))
        .filter(({ amount }) => amount >= 0);
    return {
        rows: rows.sort((a, b) => b.amount - a.amount),
        byCpu,
        base: shareBase(trace, profile, byCpu),
        leavesAsync: rows.length < profile.rows.length,
    };
}

/** @param {Model} model */
function showLeaders(model) {
    const { range, name } = model.choice;
    const { rows, byCpu, base, leavesAsync } = leadersOf(model);
    const basis = model.trace.weighed ? "self weight" : `self ${byCpu ? "CPU" : "wall"} time`;
    const unranked = model.trace.tracks.some(({ onCpu }) => onCpu) ? "interrupts and async" : "async";
    byId("leaders-basis").textContent =
        `${basis}, of the ${model.formatAmount(base.whole)} ${base.words}${range ? " in the range" : ""}${leavesAsync ? `; ${unranked} spans are not ranked` : ""}`;
    const leaders = rows.slice(0, LEADERS);
    const columns = Math.floor(((byId("leader-rows").clientWidth - 172) * 5) / 8 / 7.3);
    refill(
        byId("leader-rows"),
        leaders.map((row) => {
            const { amount } = row;
            const bar = make("i");
            Object.assign(bar.style, {
                width: `${(100 * amount) / (leaders[0].amount || 1)}%`,
                background: colourOf(row.name),
            });
            const button = make(
                "button",
                {
                    "class": `leader${row.name === name ? " chosen" : ""}`,
                    "title": row.name,
                    "data-key": row.name,
                },
                make("span", { class: "name" }, shortName(model.trace, row.name, columns)),
                bar,
                make("span", {}, model.formatAmount(amount)),
                make("span", {}, formatShare(amount, base.whole)),
            );
            button.onclick = () => model.set({ name: row.name === name ? null : row.name, item: null });
            return button;
        }),
    );
}

/** Shows whether the values below apply to the whole trace or to the selected range. @param {Model} model */
function showScope({ trace, profile, choice: { range } }) {
    if (!range) {
        refill(byId("scope"), [
            make("b", {}, "Figures for the whole trace"),
            make(
                "span",
                { class: "quiet hint" },
                byId("timeline").hidden ? "" : " Drag along the axis to select a range.",
            ),
        ]);
        return;
    }
    const [from, to] = range.map((time) => formatTimestamp(trace.origin, time));
    const caveat = trace.onlySlowest
        ? " Only the calls that the capture kept are counted here."
        : profile.leftOut
          ? ` ${formatCount(profile.leftOut)} short ones are merged on this page and not counted here; this command counts them:`
          : "";
    refill(byId("scope"), [
        make("b", {}, `Range of ${formatDuration(range[1] - range[0])}`),
        make("span", {}, `, from ${formatExactTime(range[0])} to ${formatExactTime(range[1])}.`),
        make("strong", {}, caveat),
        make("code", {}, trace.onlySlowest ? "" : `mtrace report --from ${from} --to ${to}`),
        make("span", { class: "quiet" }, trace.onlySlowest ? "" : " with this page's input and options"),
    ]);
}

/** @param {Model} model */
export function startOverview(model) {
    const { trace } = model;
    const { events, duration_ns: duration, input } = trace.report;
    document.title = `${trace.title} - mtrace`;
    byId("title").textContent = trace.title;
    byId("facts").textContent = [
        input,
        trace.report.event,
        formatCounted(events, trace.counted ? "event" : "stack"),
        duration > 0 && formatDuration(duration),
    ]
        .filter(Boolean)
        .join(" · ");
    showHealth(trace);
    model.watch(["range", "name", "byCpu", "look"], () => showLeaders(model));
    model.watch(["range"], () => showScope(model));
}
