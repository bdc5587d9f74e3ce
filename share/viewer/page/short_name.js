// Shortens a name to fit in a label, exactly as lib/base/short_name.c does. The page and the flame graph's
// SVG file both use it.

const WIDE =
    /[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff00-\uff60\u{1f300}-\u{1faff}\u{20000}-\u{3fffd}]/u;
const NARROWEST_LABEL = 3;

/**
 * Returns how many characters, from the first on, fit in the columns.
 * @param {Iterable<string>} characters @param {number} columns
 */
function countFitting(characters, columns) {
    let count = 0;
    for (const character of characters) {
        columns -= character >= "\u1100" && WIDE.test(character) ? 2 : 1;
        if (columns < 0) {
            break;
        }
        count++;
    }
    return count;
}

/** @param {string[]} text @param {number} columns */
function fitsIn(text, columns) {
    return text.length <= columns && countFitting(text, columns) === text.length;
}

/** Returns the text, or its start and an ellipsis. @param {string[]} text @param {number} columns */
function startOf(text, columns) {
    return fitsIn(text, columns) ? text : [...text.slice(0, countFitting(text, columns - 1)), "\u2026"];
}

/**
 * Returns the name from its scope on, with each list of arguments or parameters cut to `most` columns.
 * @param {string[][]} pieces  those at odd indexes are the lists @param {number} most
 */
function withShortLists(pieces, most) {
    return pieces.flatMap((piece, i) => (i % 2 ? startOf(piece, most) : piece));
}

/**
 * Shortens a name to fit in `columns`, keeping the function's own name.
 * @param {string} name @param {number} columns
 * @param {string | null} [parts]  from mt_name_parts_add(); without them, the name loses its end
 */
export function shorten(name, columns, parts) {
    if (2 * name.length <= columns) {
        return name;
    }
    const text = Array.from(parts ? name : name.slice(0, 2 * Math.max(columns, 0) + 2));
    if (fitsIn(text, columns)) {
        return name;
    }
    if (columns < NARROWEST_LABEL) {
        return "";
    }
    const [scope, own, parameters, ...lists] = (parts ?? "").split(" ").map(Number);
    if (!own || fitsIn(text.slice(0, parameters), columns - 1)) {
        return startOf(text, columns).join("");
    }
    const edges = [scope, ...lists, parameters, text.length];
    const pieces = edges.slice(1).map((to, i) => text.slice(edges[i], to));
    pieces[0] = scope ? ["\u2026", ...pieces[0]] : pieces[0];
    if (fitsIn(withShortLists(pieces, 1), columns)) {
        let most = columns;
        while (!fitsIn(withShortLists(pieces, most), columns)) {
            most--;
        }
        return withShortLists(pieces, most).join("");
    }
    const [qualified, ownName] = [scope, own].map((from) => text.slice(from, parameters));
    return fitsIn(ownName, columns - 1)
        ? `\u2026${qualified.slice(-countFitting(qualified.slice(-columns).reverse(), columns - 1)).join("")}`
        : startOf(ownName, columns).join("");
}
