/* arkts.h: resolves ArkTS and JavaScript stack frames to their original source. Source maps give
 * the file, line and column, and the obfuscator's name caches give the function's original name.
 * A frame in a precompiled library goes through two maps: first that of the module which was
 * built, and then the library's own.
 *
 * Call mt_arkts_create(), add the paths of all source maps and name caches, call
 * mt_arkts_resolve() for each frame, and end with mt_arkts_destroy(). Only one thread may use the
 * resolver at a time. The files are, from the top down:
 *
 *   arkts            resolves one frame with the maps and the caches
 *   maps             chooses the map for a frame's path
 *   source_map_json  reads the JSON of one map
 *   source_map       decodes "mappings" and looks up positions
 *   names            chooses the name cache for a frame
 *   name_cache       looks up names and files in one nameCache.json
 *   files            loads JSON files within size limits, and compares paths
 */
#ifndef MT_ARKTS_ARKTS_H
#define MT_ARKTS_ARKTS_H

#include "base/context.h"
#include "symbol/location.h"

struct mt_arkts;

/* A frame as the crash report prints it. */
struct mt_arkts_frame {
    struct mt_str name;    /* may be empty */
    struct mt_str package; /* the word between the name and the position; may be empty */
    struct mt_str path;
    uint32_t line; /* from 1; 0 if unknown */
    uint32_t column;
};

/* The text is valid until the next call of mt_arkts_resolve(). */
struct mt_arkts_result {
    enum mt_frame_status status;
    struct mt_location location; /* may be partly known even if the frame is not resolved */
    struct mt_str note;          /* why it is unresolved, or a caveat; may be empty */
};

/* Borrows the context. */
struct mt_error *mt_arkts_create(struct mt_context *context, struct mt_arkts **out);
void mt_arkts_destroy(struct mt_arkts *arkts);

/* Add all files before resolving the first frame. The paths are copied. The files are read once,
 * when a frame first needs them. A file that cannot be read causes a warning that names it, and the
 * others are still used. */
struct mt_error *mt_arkts_add_source_map(struct mt_arkts *arkts, const char *path);
struct mt_error *mt_arkts_add_name_cache(struct mt_arkts *arkts, const char *path);

/* A frame that cannot be resolved is not an error: the result's status and note describe it. */
struct mt_error *mt_arkts_resolve(struct mt_arkts *arkts, const struct mt_arkts_frame *frame,
                                  struct mt_arkts_result *result);

#endif
