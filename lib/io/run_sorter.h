/* run_sorter.h: a stable sort like that of sorter.h, for rows that are in order already, or that
 * interleave a few sequences that are, such as the events of each CPU.
 *
 * A row is appended to the first run whose last key is not above its own. So ordered input makes
 * one run, which is written once and read back as it is, and n sequences make at most n. Of two
 * rows with one key, the later cannot go to an earlier run, which keeps the merge stable. Rows that
 * fit no run go to an mt_sorter. Add all the rows first, and then take them. */
#ifndef MT_IO_RUN_SORTER_H
#define MT_IO_RUN_SORTER_H

#include "io/sorter.h"

enum { MT_SORTER_RUNS = 64 };

/* Whole rows of one run, in `held` or in the temporary file. */
struct mt_run_chunk {
    uint64_t offset;
    size_t size;
    bool in_file;
};

struct mt_ordered_run {
    int64_t last_key;
    MT_VEC(struct mt_run_chunk) chunks;
    struct mt_buf tail; /* the rows after the chunks */

    /* The state of taking. */
    size_t next_chunk;
    struct mt_buf window;
    struct mt_str unread;
    struct mt_str row;
};

/* The caller sets `others.context`, may set `memory_bytes`, and zeroes the rest. */
struct mt_run_sorter {
    struct mt_sorter others;
    size_t memory_bytes;                            /* for `held`; 0 for the default, 4 MiB */
    struct mt_ordered_run runs[MT_SORTER_RUNS + 1]; /* the last one stands for `others` */
    size_t run_count;
    struct mt_buf held;
    struct mt_file file;
    uint64_t bytes_read;
    bool taking;
    struct mt_heap heap;
};

/* Adds a row of `size` bytes. The caller fills them in at *row, before its next call. */
struct mt_error *mt_run_sorter_add(struct mt_run_sorter *sorter, int64_t key, size_t size,
                                   char **row);

/* Returns the next row, which is valid until the next call. At the end, row->data is NULL. */
struct mt_error *mt_run_sorter_take(struct mt_run_sorter *sorter, int64_t *key, struct mt_str *row);

/* Lets the rows be taken again from the first. */
void mt_run_sorter_rewind(struct mt_run_sorter *sorter);

void mt_run_sorter_deinit(struct mt_run_sorter *sorter);

#endif
