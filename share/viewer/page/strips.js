// Draws the rows of lanes. Each strip is computed as one line of pixels and then stretched to its height, so
// the cost depends on the width of the screen and not on the number of rows.
import { FAILURES, LANE, STATE_BITS } from "./decode.js";
import { QUALITY_SIGNS, formatValue } from "./format.js";
import { LEVEL_HEIGHT, STATE_HEIGHT } from "./layout.js";
import {
    LOOK_MERGED,
    LOOK_UNSURE,
    countBefore,
    itemLabel,
    levelsOf,
    remembered,
    shortName,
    trackLabel,
} from "./lookup.js";
import { COLUMN_WIDTH, hueOf, theme } from "./theme.js";

/** @typedef {import("./scene.js").Scene} Scene */
/** @typedef {import("./layout.js").Strip} Strip */
/** @typedef {import("./decode.js").Lane} Lane */
/** @typedef {{strip: Strip, index: number, left: number, right: number}} Box  in CSS pixels */

const LEAST_LABEL_WIDTH = 28;

/**
 * A faster countBefore() for when the result is at or shortly after `k`. It reads memory sequentially, and
 * its last steps have no branches, because the processor would mispredict half of them.
 * @param {Float64Array} times @param {number} time @param {number} k
 */
function countBeforeNear(times, time, k) {
    if (k === times.length || times[k] >= time) {
        return k;
    }
    while (k + 16 <= times.length && times[k + 15] < time) {
        k += 16;
    }
    if (k + 16 > times.length) {
        return countBefore(times, time, k);
    }
    k += +(times[k + 7] < time) << 3;
    k += +(times[k + 3] < time) << 2;
    k += +(times[k + 1] < time) << 1;
    return k + +(times[k] < time);
}

export class StripPainter {
    constructor() {
        this.lines = document.createElement("canvas");
        this.image = new ImageData(1, 1);
        this.pathPixels = new Uint32Array(0);
        this.trackPixels = new Uint32Array(0);
        this.statePixels = new Uint32Array(0);
    }

    /**
     * Chooses the colours. A search fades the spans that do not match. Selecting a function, but no
     * particular call, fades all other functions.
     * @param {import("./model.js").Model} model
     */
    recolour(model) {
        const { trace, choice } = model;
        const lone = !choice.item && choice.name;
        /** @type {number[]} */
        const byName = [];
        this.pathPixels = trace.paths.name.map((id) => {
            const name = trace.names[id];
            return (byName[id] ??= (
                (choice.search ? model.matches(name) : !lone || name === lone)
                    ? theme.pixels
                    : theme.fadedPixels
            )[hueOf(name)]);
        });
        // An RTOS's idle task is pale, so that it does not look like the busiest.
        this.trackPixels = Uint32Array.from(trace.tracks, ({ kind, name, idle }, id) =>
            kind === "cpu"
                ? theme.runningPixel
                : idle || /^t?idle\d*$/i.test(name)
                  ? theme.idlePixel
                  : theme.pixels[hueOf(trackLabel(trace, id))],
        );
        const states = [theme.mergedPixel, ...theme.statePixels];
        const objects = trace.tracks.reduce((last, { kind }, id) => (kind === "object" ? id : last), 0);
        this.statePixels = new Uint32Array((objects + 1) << STATE_BITS).map(
            (_, ref) => states[ref % (1 << STATE_BITS)],
        );
    }

    /**
     * Returns a lane's colours, indexed by a row's `ref`, or null if all rows have the same colour.
     * @param {import("./decode.js").Trace} trace @param {Lane} lane
     */
    palette(trace, { kind, track }) {
        if (kind === LANE.waits && trace.tracks[track].hasWaits) {
            return this.statePixels;
        }
        if (kind === LANE.waits) {
            return Uint32Array.of(theme.mergedPixel, 0, theme.runnablePixel, 0, theme.blockedPixel); // by mt_thread_state
        }
        return kind === LANE.marks
            ? null
            : kind === LANE.runs || kind === LANE.holds
              ? this.trackPixels
              : this.pathPixels;
    }

    /**
     * Fills a line of pixels for a strip, and lists in `boxes` the rows that are wide enough for a label or a
     * pattern.
     * @param {Scene} scene @param {Strip} strip @param {Uint32Array} line @param {Box[]} boxes
     */
    scan(scene, strip, line, boxes) {
        const { lane } = strip;
        const { index, start, end, look } = levelsOf(lane)[strip.level];
        const palette = this.palette(scene.trace, lane);
        const { markPixel, mergedPixel, failurePixel } = theme;
        const ratio = devicePixelRatio;
        const { from } = scene;
        const scale = scene.scale * ratio;
        const least = Math.round(lane.kind >= LANE.marks ? 2 * ratio : ratio) | 0;
        const [count, width] = [end.length, line.length];
        let drawn = 0;
        for (let k = countBefore(end, from); k < count && drawn < width;) {
            const first = (start[k] - from) * scale;
            if (first >= width + 1) {
                break;
            }
            const last = (end[k] - from) * scale + 0.5;
            const left = first > drawn ? Math.max(Math.min(first | 0, width - least), drawn) : drawn;
            drawn = last < width ? Math.min(Math.max(last | 0, left + least), width) : width;
            const pixel = !palette
                ? FAILURES.has(look[k] >>> 2)
                    ? failurePixel
                    : markPixel
                : look[k] & LOOK_MERGED
                  ? mergedPixel
                  : palette[look[k] >>> 2];
            for (let x = left, stop = drawn - left > 3 * least ? drawn - 1 : drawn; x < stop; x++) {
                line[x] = pixel;
            }
            if (drawn - left >= (look[k] & LOOK_UNSURE ? 3 : LEAST_LABEL_WIDTH) * ratio) {
                boxes.push({
                    strip,
                    index: index[k],
                    left: scene.left + left / ratio,
                    right: scene.left + drawn / ratio,
                });
            }
            k = countBeforeNear(end, from + drawn / scale, k + 1);
        }
    }

    /** @param {CanvasRenderingContext2D} context @param {Scene} scene @param {Strip[]} strips */
    paint(context, scene, strips) {
        const width = Math.max(Math.round((scene.width - scene.left) * devicePixelRatio), 1);
        if (this.image.width !== width || this.image.height < strips.length) {
            this.image = new ImageData(width, strips.length + 8);
            Object.assign(this.lines, { width, height: this.image.height });
        }
        const pixels = new Uint32Array(this.image.data.buffer).fill(0);
        /** @type {Box[]} */
        const boxes = [];
        strips.forEach((strip, row) =>
            this.scan(scene, strip, pixels.subarray(row * width, (row + 1) * width), boxes),
        );
        this.lines.getContext("2d")?.putImageData(this.image, 0, 0);
        context.imageSmoothingEnabled = false;
        strips.forEach(({ top, height, lane }, row) => {
            const inset = lane.kind === LANE.marks ? 2 : 0;
            context.drawImage(
                this.lines,
                0,
                row,
                width,
                1,
                scene.left,
                top + inset,
                width / devicePixelRatio,
                height - 1 - inset + Number(height < 4),
            );
        });
        paintBoxes(context, scene, boxes);
    }
}

/** @param {CanvasRenderingContext2D} context @param {Scene} scene @param {Box[]} boxes */
function paintBoxes(context, scene, boxes) {
    for (const quality of [1, 2, 3]) {
        context.fillStyle = theme.patterns[quality];
        for (const { strip, index, left, right } of boxes) {
            if (strip.lane.quality[index] === quality) {
                context.fillRect(left, strip.top, right - left, strip.height - 1);
            }
        }
    }
    context.fillStyle = theme.ink;
    let font = "";
    for (const {
        strip: { lane, top, height },
        index,
        left,
        right,
    } of boxes) {
        if (height >= STATE_HEIGHT && right - left >= LEAST_LABEL_WIDTH) {
            // States are set apart, so that they are not taken for calls.
            const wanted = height === LEVEL_HEIGHT ? theme.font : theme.stateFont;
            if (font !== wanted) {
                context.font = font = wanted;
            }
            const sign = QUALITY_SIGNS[lane.quality[index]];
            const columns = Math.floor((right - left - 6) / COLUMN_WIDTH) - sign.length;
            context.fillText(
                sign + shortName(scene.trace, itemLabel(scene.trace, { lane, index }), columns),
                left + 3,
                top + (height + 7) / 2,
                right - left - 5,
            );
        }
    }
}

/** The minimum and maximum of a counter, overall and for each block of 64 consecutive values. */
const extremesOf = remembered((/** @type {Lane} */ lane) => {
    const low = new Float64Array((lane.count >> 6) + 1).fill(Infinity);
    const high = low.map(() => -Infinity);
    lane.value.forEach((value, i) => {
        low[i >> 6] = Math.min(low[i >> 6], value);
        high[i >> 6] = Math.max(high[i >> 6], value);
    });
    return {
        low,
        high,
        min: low.reduce((a, b) => Math.min(a, b)),
        max: high.reduce((a, b) => Math.max(a, b)),
    };
});

/**
 * Draws a counter as a step plot. A peak is visible even if it is narrower than a pixel.
 * @param {CanvasRenderingContext2D} context @param {Scene} scene @param {Strip} strip
 */
export function paintPlot(context, scene, { lane, top, height }) {
    const { low, high, min, max } = extremesOf(lane);
    const [floor, ceiling] =
        min < max && !scene.trace.tracks[lane.track].derived
            ? [min, max]
            : [Math.min(min, 0), Math.max(max, 0)];
    /** @param {number} value */
    const y = (value) => top + height - 1.5 - ((value - floor) / (ceiling - floor || 1)) * (height - 3);
    const end = Math.min(scene.to, scene.trace.report.duration_ns);
    let i = Math.max(countBefore(lane.start, scene.from) - 1, 0);
    const [area, line] = [new Path2D(), new Path2D()];
    while (i < lane.count && lane.start[i] <= end) {
        const x = Math.floor(scene.clampedX(lane.start[i]));
        const stop = Math.max(countBefore(lane.start, scene.time(x + 1), i), i + 1);
        let least = lane.value[Math.max(i - 1, 0)];
        let most = least;
        for (; i < stop; i += i & 63 || i + 64 > stop ? 1 : 64) {
            const whole = !(i & 63) && i + 64 <= stop;
            least = Math.min(least, whole ? low[i >> 6] : lane.value[i]);
            most = Math.max(most, whole ? high[i >> 6] : lane.value[i]);
        }
        const level = y(lane.value[i - 1]);
        const width = Math.max(Math.floor(scene.clampedX(i < lane.count ? lane.start[i] : end)) - x, 1);
        area.rect(x, level, width, y(floor) - level);
        line.rect(x, y(most), 1, y(least) - y(most) + 1);
        line.rect(x, level, width, 1);
    }
    context.fillStyle = theme.accent;
    context.fill(line);
    context.globalAlpha = 0.16;
    context.fill(area);
    context.globalAlpha = 1;
    return min === max ? formatValue(min) : `${formatValue(min)} to ${formatValue(max)}`;
}
