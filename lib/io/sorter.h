/* sorter.h: the shared stage that puts rows in time order, stably. Rows beyond a fixed amount of
 * memory go to a temporary file. Add all the rows, then take them. */
#ifndef MT_IO_SORTER_H
#define MT_IO_SORTER_H

#include "base/buf.h"
#include "base/heap.h"
#include "io/file.h"

struct mt_sorter_row {
    int64_t key;
    uint32_t offset;
    uint32_t size;
};

/* Sorted rows in the file, and the part of them that has been read. */
struct mt_sorter_run {
    uint64_t next;
    uint64_t end;
    struct mt_buf window;
    size_t start;
};

/* The caller sets the first two members and zeroes the rest. */
struct mt_sorter {
    const struct mt_context *context;
    size_t memory_bytes; /* 0 for the usual amount */
    struct mt_buf bytes; /* append a row's content here, then call mt_sorter_add() */
    size_t added_bytes;
    MT_VEC(struct mt_sorter_row) rows;
    bool disordered;
    bool taking;
    size_t taken;
    size_t spilled;
    struct mt_file file;
    MT_VEC(struct mt_sorter_run) runs;
    struct mt_heap heap;
};

/* Makes a row of what was appended to `bytes` since the last one. */
struct mt_error *mt_sorter_add(struct mt_sorter *sorter, int64_t key);

/* Lends the next row until the next call. At the end, row->data is NULL. */
struct mt_error *mt_sorter_take(struct mt_sorter *sorter, int64_t *key, struct mt_str *row);

/* Lets the rows be taken again from the first. */
void mt_sorter_rewind(struct mt_sorter *sorter);

void mt_sorter_deinit(struct mt_sorter *sorter);

#endif
