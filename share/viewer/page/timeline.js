// The timeline view: schedules its drawing, moves the cursor, and finds what is under the pointer.
import { LANE } from "./decode.js";
import { byId, sizedContext } from "./dom.js";
import { formatTime } from "./format.js";
import { layOut } from "./layout.js";
import { countBefore } from "./lookup.js";
import { annotationBoxes, nearestRow, paintTracks, stripOf } from "./paint.js";
import { paintAxis, paintLegend, paintMinimap } from "./rulers.js";
import { Scene } from "./scene.js";
import { StripPainter } from "./strips.js";

/** @typedef {import("./lookup.js").Item} Item */

const HIT_SLACK = 3;

export class Timeline {
    /** @param {import("./model.js").Model} model */
    constructor(model) {
        this.model = model;
        this.tracks = byId("tracks");
        this.painter = new StripPainter();
        this.layout = layOut(model.trace, "");
        this.tracks.style.height = `${Math.min(this.layout.height + 2, Math.max(innerHeight - 350, 300))}px`;
        this.scene = this.makeScene();
        const hasWaits = model.trace.tracks.some((track) => track.hasWaits && track.lanes[LANE.waits]);
        byId("task-states").hidden = !hasWaits;
        byId("states").hidden = !model.trace.hasCpu || hasWaits;
        byId("waits").hidden = !model.trace.lanes.some(({ kind }) => kind === LANE.waits);
        this.pending = false;
        /** @type {[number, number] | null} a range that is being dragged */
        this.draft = null;
        /** @type {number | null} */
        this.cursorX = null;
        model.watch(["trackSearch"], () => {
            this.layout = layOut(model.trace, model.choice.trackSearch);
            byId("spacer").style.height = `${this.layout.height}px`;
        });
        model.watch(["name", "item", "search", "look"], () => this.painter.recolour(model));
        model.watch(["item"], () => this.reveal());
        model.watch(["view", "range", "name", "item", "annotation", "search", "trackSearch"], () =>
            this.redraw(),
        );
        model.watch(["look"], () => {
            paintLegend();
            this.draw();
        });
        this.tracks.addEventListener("scroll", () => this.redraw());
        addEventListener("pictureload", () => this.redraw());
        new ResizeObserver(() => this.redraw()).observe(this.tracks);
    }

    makeScene() {
        const { clientWidth: width, clientHeight: height, scrollTop: scroll } = this.tracks;
        return new Scene(this.model, this.layout, { width, height, scroll });
    }

    /** Schedules one redraw for the next animation frame, however often it is called. */
    redraw() {
        if (!this.pending) {
            this.pending = true;
            requestAnimationFrame(() => this.pending && this.draw());
        }
    }

    draw() {
        this.pending = false;
        const scene = (this.scene = this.makeScene());
        byId("cursor-time").style.top = `${byId("axis").offsetTop + 3}px`; // read before any style changes
        const { tooManyArrows } = paintTracks(
            sizedContext(byId("lanes"), scene.width, scene.height),
            scene,
            this.painter,
        );
        const range = this.draft ?? this.model.choice.range;
        paintAxis(scene, range, tooManyArrows ? "Zoom in for arrows" : "");
        paintMinimap(scene);
        const [left, right] = (range ?? [0, 0]).map((time) => scene.clampedX(time));
        for (const [id, from, to] of /** @type {const} */ ([
            ["before", scene.left, left],
            ["after", right, scene.width],
        ])) {
            byId(id).hidden = !range || from === to;
            Object.assign(byId(id).style, {
                left: `${from}px`,
                width: `${to - from}px`,
                height: `${scene.height}px`,
            });
        }
        byId("cursor").style.height = `${scene.height}px`;
        this.moveCursor(this.cursorX);
    }

    /**
     * Moves the cursor. It is a separate element, so the canvas need not be redrawn.
     * @param {number | null} x
     */
    moveCursor(x) {
        const { scene } = this;
        this.cursorX = x !== null && x >= scene.left && x <= scene.width ? x : null;
        const [line, label] = [byId("cursor"), byId("cursor-time")];
        line.hidden = label.hidden = this.cursorX === null;
        if (this.cursorX !== null) {
            line.style.transform = `translateX(${this.cursorX}px)`;
            label.textContent = formatTime(
                scene.time(this.cursorX),
                1 / scene.scale,
                Math.max(scene.to, -scene.from),
            );
            label.style.transform = `translateX(calc(${this.cursorX + 14}px - ${this.cursorX > scene.width - 120 ? 100 : 0}%))`;
        }
    }

    /** Scrolls to the selected row. */
    reveal() {
        const { item } = this.model.choice;
        const strip = item && stripOf(this.layout, item);
        const { scrollTop, clientHeight } = this.tracks;
        if (strip && (strip.top < scrollTop || strip.top + strip.height > scrollTop + clientHeight)) {
            this.tracks.scrollTop = strip.top - clientHeight / 2;
        }
    }

    /** @param {number} x @param {number} y @returns {{item: Item | null, annotation: number, label: string}} */
    hit(x, y) {
        const { scene } = this;
        const time = scene.time(x);
        /** @param {{top: number, height: number}} box */
        const holds = ({ top, height }) => y + scene.scroll >= top && y + scene.scroll < top + height;
        const band = this.layout.bands.find(holds);
        if (!band || x < scene.left) {
            return { item: null, annotation: -1, label: band?.label ?? "" };
        }
        /** @type {Item[]} */
        const candidates = [];
        for (const lane of band.track < 0
            ? []
            : [0, band.track].map((id) => scene.trace.tracks[id].lanes[LANE.gaps])) {
            const index = lane ? countBefore(lane.end, time) : 0;
            if (lane && index < lane.count && lane.start[index] <= time) {
                candidates.push({ lane, index });
            }
        }
        candidates.push(
            ...band.strips
                .filter(holds)
                .map((strip) => ({ lane: strip.lane, index: nearestRow(strip, time) })),
        );
        /** @param {number} slack */
        const within = (slack) =>
            candidates.find(
                ({ lane, index }) =>
                    scene.x(lane.start[index]) - slack <= x &&
                    (lane.kind === LANE.values || x <= scene.x(lane.end[index]) + slack),
            );
        const box = annotationBoxes(scene, band)
            .reverse()
            .find(({ left, right }) => x >= left - HIT_SLACK && x <= right + HIT_SLACK);
        return { item: within(0) ?? within(HIT_SLACK) ?? null, annotation: box?.index ?? -1, label: "" };
    }
}
