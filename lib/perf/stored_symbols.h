/* stored_symbols.h: what a perf.data stores about the files that were mapped. Every writer may
 * store build IDs. hiperf and simpleperf also store the symbols that the samples hit. */
#ifndef MT_PERF_STORED_SYMBOLS_H
#define MT_PERF_STORED_SYMBOLS_H

#include "base/intern.h"
#include "perf/file.h"
#include "perf/symbol_table.h"
#include "symbol/libraries.h"

#define MT_PERF_KERNEL_PATH "[kernel.kallsyms]"

/* What the addresses of a file's symbols count from. */
enum mt_perf_origin {
    MT_FROM_ZERO, /* they are those in memory */
    MT_FROM_MAP,  /* the start of the map */
    MT_FROM_FILE, /* the start of the file */
};

struct mt_perf_stored_file {
    struct mt_build_id build_id;
    enum mt_perf_origin origin;
    uint64_t bias; /* is added to the distance from the origin */
    struct mt_perf_symbol_table table;
};

/* It starts zeroed. */
struct mt_perf_stored {
    struct mt_intern paths;
    MT_VEC(struct mt_perf_stored_file) files; /* by the number of the path */
};

/* Reads the feature sections, whose bytes the symbols borrow. Damage is counted in the source's
 * health, and what comes before it is kept. */
struct mt_error *mt_perf_stored_read(struct mt_perf_stored *stored, struct mt_perf_file *file);

/* Returns what is stored for the path of a map, which may be nothing. */
const struct mt_perf_stored_file *mt_perf_stored_find(const struct mt_perf_stored *stored,
                                                      struct mt_str path);

/* Returns "name" for "/lib/name.ko" or "/lib/name.ko.xz", and nothing for any other path. */
struct mt_str mt_perf_kernel_module_name(struct mt_str path);

void mt_perf_stored_deinit(struct mt_perf_stored *stored);

#endif
