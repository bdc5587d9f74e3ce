/* page_records.h: a reader of records for a format that stores ring buffer pages. The format
 * supplies each CPU's pages in order, and this merges their events by time. */
#ifndef MT_HITRACE_PAGE_RECORDS_H
#define MT_HITRACE_PAGE_RECORDS_H

#include "base/number.h"
#include "hitrace/page.h"
#include "hitrace/record.h"

enum { MT_MAX_PAGE_STREAMS = 1 << 14, MT_CACHED_THREADS = 1024 };

/* The pages of one CPU in one buffer. */
struct mt_page_stream {
    int64_t cpu;
    struct mt_page page;
    uint64_t offset; /* of the page in the file */
    bool is_cut_off; /* the page's damage has been reported, as that of the file */
    uint64_t ts_ns;  /* of the page's current event, after `convert_time` */
};

struct mt_cached_thread {
    int64_t pid, tgid;
    struct mt_str task; /* empty in an unused entry */
};

/* A format embeds this as the first member of its reader, and sets the members of the first group
 * before it calls mt_page_records_start(). */
struct mt_page_records {
    struct mt_record_reader records;
    /* Opens the next page of a stream and sets the stream's `offset`, or clears *found and leaves
     * the stream unchanged. It sets `cpu` too, unless that is the stream's index. */
    struct mt_error *(*load)(struct mt_page_records *pages, size_t index, bool *found);
    /* Optional. Turns a timestamp of a page into nanoseconds. */
    uint64_t (*convert_time)(const struct mt_page_records *pages, int64_t cpu, uint64_t timestamp);
    const struct mt_map *tgids; /* from a thread to its process plus 1; may be NULL */

    struct mt_page_stream *streams;
    size_t current; /* the stream of the latest record */
    /* A tournament tree that finds the stream with the earliest event. The key of stream n is at
     * leaves + n, and node n holds the smaller of nodes 2n and 2n + 1. Unlike a heap, it needs no
     * branches on timestamps, which a processor cannot predict. */
    mt_uint128 *tree;
    size_t leaves;
    bool root_was_used;
    int64_t without_format;
    unsigned first_unknown_id;
    char flags[4];
    struct mt_record record;
    struct mt_cached_thread threads[MT_CACHED_THREADS]; /* by the low bits of the pid */
};

/* Loads the first event of each of `count` streams, at most MT_MAX_PAGE_STREAMS. */
struct mt_error *mt_page_records_start(struct mt_page_records *pages, size_t count);

/* Serves as the `next` of the record reader. */
struct mt_error *mt_page_records_next(struct mt_record_reader *records,
                                      const struct mt_record **record);

void mt_page_records_deinit(struct mt_page_records *pages);

#endif
