// Colours and patterns for the light and dark themes. A name has the same colour in every view.

/** The width of a character in the 11px monospaced font, in CSS pixels. */
export const COLUMN_WIDTH = 6.7;

const HUES = [212, 28, 150, 338, 262, 48, 184, 8, 96, 296, 232, 168];

/** @param {number} hue @param {number} saturation @param {number} lightness */
function rgbOf(hue, saturation, lightness) {
    return [0, 8, 4].map((shift) => {
        const sector = (shift + hue / 30) % 12;
        const swing = saturation * Math.min(lightness, 1 - lightness);
        return Math.round(255 * (lightness - swing * Math.max(-1, Math.min(sector - 3, 9 - sector, 1))));
    });
}

/** Packs a colour into a 32-bit canvas pixel. @param {number[]} rgb */
function pixelOf(rgb, alpha = 255) {
    return new Uint32Array(Uint8Array.of(...rgb, alpha).buffer)[0];
}

/** Returns the index of a name's colour in the palette. @param {string} name */
export function hueOf(name) {
    let hash = 0x811c9dc5;
    for (let i = 0; i < Math.min(name.length, 200); i++) {
        hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
    }
    return (hash >>> 8) % HUES.length;
}

/**
 * Makes the fill pattern for a quality: stripes for estimated, crosses for degraded, and dots for missing.
 * @param {number} quality @param {string} ink
 */
function patternOf(quality, ink) {
    const size = Math.round(7 * devicePixelRatio);
    const tile = Object.assign(document.createElement("canvas"), { width: size, height: size });
    const context = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
    context.strokeStyle = context.fillStyle = ink;
    context.lineWidth = devicePixelRatio;
    context.globalAlpha = quality === 3 ? 0.5 : 0.3;
    const slopes = [
        [],
        [[0, size, size, 0]],
        [
            [0, size, size, 0],
            [0, 0, size, size],
        ],
        [],
    ][quality];
    for (const [x0, y0, x1, y1] of slopes) {
        context.moveTo(x0, y0);
        context.lineTo(x1, y1);
    }
    context.stroke();
    if (quality === 3) {
        context.fillRect(0, 0, size / 5, size / 5);
        context.fillRect(size / 2, size / 2, size / 5, size / 5);
    }
    const pattern = /** @type {CanvasPattern} */ (context.createPattern(tile, "repeat"));
    pattern.setTransform(new DOMMatrix().scale(1 / devicePixelRatio));
    return pattern;
}

/** @param {boolean} dark */
function makeTheme(dark) {
    document.documentElement.classList.toggle("dark", dark);
    const style = getComputedStyle(document.documentElement);
    const [ink, quiet, line, card, page, accent, mono] = [
        "ink",
        "quiet",
        "line",
        "card",
        "page",
        "accent",
        "mono",
    ].map((name) => style.getPropertyValue(`--${name}`));
    const palette = HUES.map((hue) =>
        dark ? rgbOf(hue, 0.4, hue > 40 && hue < 190 ? 0.33 : 0.43) : rgbOf(hue, 0.66, 0.76),
    );
    return {
        dark,
        ink,
        quiet,
        line,
        card,
        page,
        accent,
        font: `11px ${mono}`,
        stateFont: "italic 10px system-ui, sans-serif",
        plainFont: "12px system-ui, sans-serif",
        colours: palette.map((rgb) => `rgb(${rgb})`),
        pixels: palette.map((rgb) => pixelOf(rgb)),
        fadedPixels: palette.map((rgb) => pixelOf(rgb, 70)),
        mergedPixel: pixelOf(dark ? [84, 92, 104] : [190, 196, 204]),
        idlePixel: pixelOf(dark ? [37, 42, 51] : [238, 240, 243]),
        markPixel: pixelOf(dark ? [154, 164, 177] : [89, 99, 110]),
        runningPixel: pixelOf([52, 160, 96]),
        runnablePixel: pixelOf([110, 160, 235]),
        blockedPixel: pixelOf([226, 120, 50]),
        /** For states that have a label on them, in the order of enum mt_thread_state, from running on. */
        statePixels: ["running", "ready", "sleeping", "blocked"].map((name) =>
            pixelOf(Array.from(style.getPropertyValue(`--${name}`).match(/\d+/g) ?? [], Number)),
        ),
        failurePixel: pixelOf(dark ? [255, 110, 100] : [205, 35, 35]),
        missing: dark ? "#333a46" : "#dfe2e7",
        patterns: [0, 1, 2, 3].map((quality) => patternOf(quality, ink)),
    };
}

/** @typedef {ReturnType<typeof makeTheme>} Theme */

/** @type {Theme} */
export let theme;

/** @param {boolean} dark */
export function useTheme(dark) {
    theme = makeTheme(dark);
}

/** @param {string} name */
export function colourOf(name) {
    return theme.colours[hueOf(name)];
}
