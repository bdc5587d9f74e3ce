// Draws the tracks' area: grid, lanes, missing time, annotations, arrows and names.
import { LANE } from "./decode.js";
import { QUALITY_SIGNS, formatDuration } from "./format.js";
import { LEVEL_HEIGHT } from "./layout.js";
import { countBefore, itemLabel, levelsOf, remembered } from "./lookup.js";
import { shorten } from "./short_name.js";
import { paintPlot } from "./strips.js";
import { COLUMN_WIDTH, colourOf, theme } from "./theme.js";

/** @typedef {import("./scene.js").Scene} Scene */
/** @typedef {import("./decode.js").Lane} Lane */
/** @typedef {import("./decode.js").Trace} Trace */
/** @typedef {import("./decode.js").Annotation} Annotation */
/** @typedef {import("./layout.js").Band} Band */
/** @typedef {CanvasRenderingContext2D} Context */

const MOST_ARROWS = 300;

/** @param {Context} context @param {number} x @param {number} y @param {number} width @param {number} height */
export function paintMissing(context, x, y, width, height) {
    for (const style of [theme.missing, theme.patterns[3]]) {
        context.fillStyle = style;
        context.fillRect(x, y, width, height);
    }
}

/** @param {Context} context @param {Scene} scene @param {Lane | undefined} lane @param {number} top @param {number} height */
function paintGaps(context, scene, lane, top, height) {
    for (
        let i = lane ? countBefore(lane.end, scene.from) : 0;
        lane && i < lane.count && lane.start[i] <= scene.to;
    ) {
        const left = scene.clampedX(lane.start[i]);
        const right = Math.max(scene.clampedX(lane.end[i]), left + 1);
        paintMissing(context, left, top, right - left, height);
        context.fillStyle = theme.quiet;
        if (right - left > 130) {
            const text = `${itemLabel(scene.trace, { lane, index: i })}: ${formatDuration(lane.end[i] - lane.start[i])}`;
            context.fillStyle = theme.missing;
            context.fillRect((left + right) / 2 - 62, top + height / 2 - 9, 124, 17);
            context.fillStyle = theme.ink;
            context.textAlign = "center";
            context.fillText(text, (left + right) / 2, top + height / 2 + 4, 120);
            context.textAlign = "left";
        } else if (right - left < 4) {
            // The gap is too narrow to show its pattern, so draw a dashed line.
            for (let y = top; y < top + height; y += 24) {
                context.fillRect(left, y, 1, Math.min(12, top + height - y));
            }
        }
        i = countBefore(lane.end, scene.time(right + 1), i + 1);
    }
}

/** @type {Map<Annotation, HTMLImageElement>} */
const loadedPictures = new Map();

/** @param {Trace} trace @param {Annotation} picture */
export function imageOf(trace, picture) {
    let image = loadedPictures.get(picture);
    if (!image) {
        const bytes = trace.pictures.slice(picture.offset, picture.offset + picture.size);
        image = Object.assign(new Image(), {
            src: URL.createObjectURL(new Blob([bytes], { type: picture.text })),
        });
        image.onload = () => dispatchEvent(new Event("pictureload"));
        loadedPictures.set(picture, image);
    }
    return image;
}

/**
 * Returns the box of each visible annotation in a band. An instant that would overlap the previous box is
 * reduced to a tick.
 * @param {Scene} scene @param {Band} band
 */
export function annotationBoxes(scene, band) {
    let free = -Infinity;
    return band.annotations.flatMap((index) => {
        const annotation = scene.trace.annotations[index];
        const left = scene.x(annotation.from);
        const wanted =
            annotation.kind === "picture" ? 70 : Math.min(annotation.text.length, 40) * COLUMN_WIDTH + 22;
        const right = annotation.length
            ? Math.max(scene.x(annotation.from + annotation.length), left + 2)
            : left + (left < free ? 2 : wanted);
        free = Math.max(free, right);
        return right < scene.left || left > scene.width
            ? []
            : [
                  {
                      index,
                      annotation,
                      left: Math.max(left, scene.left),
                      right: Math.min(right, scene.width + 2),
                  },
              ];
    });
}

/** @param {Context} context @param {Scene} scene @param {Band} band */
function paintAnnotations(context, scene, band) {
    const [top, height] = [band.top + 3, band.height - 7];
    for (const { index, annotation, left, right } of annotationBoxes(scene, band)) {
        const width = right - left;
        if (annotation.kind === "outage") {
            paintMissing(context, left, top, width, height);
        } else if (annotation.kind === "phase") {
            context.fillStyle = colourOf(annotation.text);
            context.fillRect(left, top, width, height);
            context.fillStyle = theme.patterns[annotation.quality];
            context.fillRect(left, top, width, height);
        }
        const image = annotation.kind === "picture" && width > 8 && imageOf(scene.trace, annotation);
        if (image && image.naturalWidth) {
            const fit = Math.min((width - 4) / image.naturalWidth, height / image.naturalHeight);
            context.imageSmoothingEnabled = true;
            context.drawImage(image, left + 2, top, image.naturalWidth * fit, image.naturalHeight * fit);
        }
        context.fillStyle = annotation.length ? theme.quiet : theme.accent;
        context.fillRect(left - 1, top, 2, height);
        context.fillStyle = context.strokeStyle = theme.ink;
        if (annotation.kind !== "picture" && width > 28) {
            context.fillText(
                shorten(
                    QUALITY_SIGNS[annotation.quality] + annotation.text,
                    Math.floor((width - 6) / COLUMN_WIDTH),
                ),
                left + 4,
                top + 12,
                width - 6,
            );
        }
        if (index === scene.model.choice.annotation) {
            context.strokeRect(left - 1, top, width + 1, height);
        }
    }
}

/**
 * Returns the y coordinate at which an arrow attaches: the middle of the innermost span at that time.
 * @param {Scene} scene @param {Band} band @param {number} time
 */
function anchorY(scene, band, time) {
    const lane = scene.trace.tracks[band.track].lanes[LANE.spans];
    let i = lane ? countBefore(lane.start, time + 0.5) - 1 : -1;
    while (lane && i >= 0 && lane.end[i] < time) {
        i = lane.parent[i];
    }
    const strip =
        lane && i >= 0 && band.strips.find((one) => one.lane === lane && one.level === lane.depth[i]);
    return strip ? strip.top + LEVEL_HEIGHT / 2 : band.top + 10;
}

const longestFlow = remembered((/** @type {Lane} */ lane) => lane.value.reduce((a, b) => Math.max(a, b), 0));

/** @param {Context} context @param {Scene} scene */
function paintFlows(context, scene) {
    const { item } = scene.model.choice;
    const [lines, heads] = [new Path2D(), new Path2D()];
    const arrows = [];
    for (const lane of scene.trace.lanes) {
        const band = lane.kind === LANE.flows && scene.layout.bandOf.get(lane.track);
        const last = band ? countBefore(lane.start, scene.to + longestFlow(lane) + 0.5) : 0;
        for (
            let i = band ? countBefore(lane.start, scene.from) : 0;
            band && i < last && arrows.length < 20 * MOST_ARROWS;
            i++
        ) {
            const origin = scene.layout.bandOf.get(lane.ref[i]);
            if (origin && lane.start[i] - lane.value[i] <= scene.to && scene.visible([band, origin]).length) {
                arrows.push({ origin, band, from: lane.start[i] - lane.value[i], to: lane.start[i] });
            }
        }
    }
    /** @param {Band} band @param {number} time */
    const selected = (band, time) =>
        item?.lane.track === band.track &&
        time >= item.lane.start[item.index] &&
        time <= item.lane.end[item.index];
    const own = arrows.filter(
        (arrow) => selected(arrow.band, arrow.to) || selected(arrow.origin, arrow.from),
    );
    const shown = own.length || arrows.length > MOST_ARROWS ? own.slice(0, MOST_ARROWS) : arrows;
    for (const { origin, band, from, to } of shown) {
        const [x0, y0, x1, y1] = [
            scene.x(from),
            anchorY(scene, origin, from),
            scene.x(to),
            anchorY(scene, band, to),
        ];
        const states = band.strips[0];
        if (scene.trace.tracks[band.track].hasWaits && states?.lane.kind === LANE.waits) {
            // A wakeup takes no time, so it goes straight to the edge of the task's states.
            const down = y0 < states.top;
            const [tip, back] = down ? [states.top, -6] : [states.top + states.height, 6];
            lines.moveTo(x1, y0);
            lines.lineTo(x1, tip + back);
            heads.moveTo(x1, tip);
            heads.lineTo(x1 - 3, tip + back);
            heads.lineTo(x1 + 3, tip + back);
            heads.closePath();
            continue;
        }
        lines.moveTo(x0, y0);
        lines.bezierCurveTo(x0 + 24, y0, x1 - 28, y1, x1 - 4, y1);
        heads.moveTo(x1, y1);
        heads.lineTo(x1 - 6, y1 - 3);
        heads.lineTo(x1 - 6, y1 + 3);
        heads.closePath();
    }
    context.strokeStyle = context.fillStyle = theme.ink;
    context.globalAlpha = own.length ? 0.9 : shown.length > 20 ? 0.18 : 0.5;
    context.stroke(lines);
    context.fill(heads);
    context.globalAlpha = 1;
    return !own.length && arrows.length > MOST_ARROWS;
}

/** @param {Context} context @param {Scene} scene */
function paintSelected(context, scene) {
    const { item } = scene.model.choice;
    const strip = item && stripOf(scene.layout, item);
    if (item && strip) {
        const left = scene.x(item.lane.start[item.index]);
        context.strokeStyle = theme.ink;
        context.lineWidth = 2;
        context.strokeRect(
            left,
            strip.top,
            Math.max(scene.x(item.lane.end[item.index]) - left, 2),
            strip.height - 1,
        );
        context.lineWidth = 1;
    }
}

/** @param {Scene["layout"]} layout @param {import("./lookup.js").Item} item */
export function stripOf(layout, { lane, index }) {
    return layout.bandOf
        .get(lane.track)
        ?.strips.find((strip) => strip.lane === lane && strip.level === lane.depth[index]);
}

/**
 * Returns the index of the row in a strip that is nearest to a time.
 * @param {import("./layout.js").Strip} strip @param {number} time
 */
export function nearestRow({ lane, level }, time) {
    const { index, end } = levelsOf(lane)[level];
    const k = Math.min(countBefore(end, time), end.length - 1);
    const before =
        k > 0 &&
        (lane.kind === LANE.values ? end[k] > time : time - end[k - 1] < lane.start[index[k]] - time);
    return index[k - Number(before)];
}

/** @param {Context} context @param {Scene} scene @param {Band} band @param {string} [remark] */
function paintName(context, scene, band, remark) {
    const heading = band.track < 0 && !band.annotations.length;
    context.fillStyle = heading ? theme.page : theme.card;
    context.fillRect(0, band.top, heading ? scene.width : scene.left, band.height);
    context.fillStyle = theme.line;
    context.fillRect(0, band.top + band.height - 1, scene.width, 1 / devicePixelRatio);
    context.fillStyle = theme.ink;
    context.font = `${heading ? "bold " : ""}${theme.plainFont}`;
    const y = Math.min(Math.max(band.top, scene.scroll) + 14, band.top + band.height - 6);
    const [, name, number] = /^(.*?)( \d+)?$/s.exec(band.label) ?? [];
    context.fillText(
        shorten(name, (heading ? 120 : Math.floor(scene.left / 6.8)) - (number?.length ?? 0)) +
            (number ?? ""),
        4,
        y,
        heading ? undefined : scene.left - 8,
    );
    const { kind, objectKind, priority } = scene.trace.tracks[band.track] ?? {};
    remark ??= priority === undefined ? objectKind : `priority ${priority}`;
    const taken = remark ? context.measureText(band.label).width : 0;
    context.fillStyle = theme.quiet;
    context.font = theme.font;
    if (band.height > 36 && (remark || kind === "interrupt" || kind === "async")) {
        context.fillText(remark ?? kind, 4, Math.max(y, band.top + 14) + 15, scene.left - 8);
    } else if (remark && taken + (remark.length + 2) * COLUMN_WIDTH < scene.left) {
        context.fillText(remark, scene.left - 4 - remark.length * COLUMN_WIDTH, y);
    }
}

/** @param {Context} context @param {Scene} scene @param {import("./strips.js").StripPainter} painter */
export function paintTracks(context, scene, painter) {
    const { trace, width, height, scroll } = scene;
    context.fillStyle = theme.card;
    context.fillRect(0, 0, width, height);
    context.fillStyle = theme.page;
    scene.ticks().times.forEach((time) => context.fillRect(Math.round(scene.x(time)), 0, 1, height));
    context.translate(0, -scroll);

    const bands = scene.visible(scene.layout.bands);
    const strips = scene.visible(bands.flatMap((band) => band.strips));
    painter.paint(
        context,
        scene,
        strips.filter(({ lane }) => lane.kind !== LANE.values),
    );
    const remarks = new Map(
        strips
            .filter(({ lane }) => lane.kind === LANE.values)
            .map((strip) => [strip.lane.track, paintPlot(context, scene, strip)]),
    );

    context.font = theme.font;
    const top = Math.max(bands.find((band) => !band.annotations.length)?.top ?? Infinity, scroll);
    const rest = Math.max(Math.min(scroll + height, scene.layout.height) - top, 0);
    for (const band of bands) {
        paintGaps(
            context,
            scene,
            band.track > 0 ? trace.tracks[band.track].lanes[LANE.gaps] : undefined,
            band.top,
            band.height,
        );
        paintAnnotations(context, scene, band);
    }
    if (rest) {
        paintGaps(context, scene, trace.tracks[0].lanes[LANE.gaps], top, rest);
        paintMissing(context, scene.left, top, scene.clampedX(0) - scene.left, rest);
        paintMissing(context, scene.clampedX(Math.max(trace.report.duration_ns, 1)), top, width, rest);
    }
    paintSelected(context, scene);
    const tooManyArrows = paintFlows(context, scene);
    bands.forEach((band) => paintName(context, scene, band, remarks.get(band.track)));
    context.translate(0, scroll);
    context.fillStyle = theme.line;
    context.fillRect(scene.left - 1, 0, 1, height);
    return { tooManyArrows };
}
