/* heap_use.h: the peak of the heap, its live blocks by function, and the finding that it only
 * grows.
 *
 * Only blocks that were allocated since the data began, or since its latest gap, are followed. The
 * others may have been freed unseen. */
#ifndef MT_ANALYSIS_HEAP_USE_H
#define MT_ANALYSIS_HEAP_USE_H

#include "analysis/findings.h"

/* The blocks that one function allocated in one thread, since the latest gap. */
struct mt_heap_growth {
    int64_t max_life_ns; /* of those that were freed */
    /* The rest is set when the data ends or has a gap. It describes the live blocks that have
     * outlasted the freed ones by far. */
    int64_t count;
    int64_t bytes;
    int64_t occasions;   /* blocks that are allocated together count as one */
    int64_t occasion_ns; /* when the latest began */
    int64_t first_ns;
    struct mt_span last;
};

struct mt_heap_row {
    mt_name_id function; /* 0 if it is unknown */
    struct mt_str text;  /* of `function`, once the rows are sorted */
    int64_t allocations;
    int64_t allocated_bytes;
    int64_t live_count; /* at the end */
    int64_t live_bytes;
};

/* A zeroed struct is empty. */
struct mt_heap_use {
    int64_t allocations;
    int64_t failed_allocations;
    int64_t frees;
    int64_t unmatched_frees;   /* of blocks that were not followed */
    int64_t unfollowed_blocks; /* they were live at a gap */
    int64_t unfollowed_bytes;
    int64_t peak_bytes;
    int64_t peak_ts_ns;
    int64_t live_bytes;
    MT_VEC(struct mt_heap_row) rows;
    struct mt_map index; /* function to row + 1, until the rows are sorted */
    MT_VEC(struct mt_heap_growth) growths;
    struct mt_map growth_index; /* (function, name of the thread) to index + 1 */
};

static inline bool mt_heap_use_is_known(const struct mt_heap_use *heap)
{
    return heap->allocations || heap->failed_allocations || heap->frees;
}

/* Sets *row to the function's row, and adds an empty one if there is none. */
struct mt_error *mt_heap_use_find(struct mt_heap_use *heap, mt_name_id function,
                                  struct mt_heap_row **row);

/* Adds an ALLOC or a FREE. The data has had no gap since `since_ns`. */
struct mt_error *mt_heap_use_add(struct mt_heap_use *heap, const struct mt_trace *trace,
                                 const struct mt_event *event, const struct mt_span *block,
                                 int64_t since_ns);

/* Adds a finding if a function's blocks kept piling up until `active_until_ns`, when their thread
 * last ran. Call it for each of `growths` when the data ends or has a gap. */
struct mt_error *mt_heap_use_judge(const struct mt_heap_growth *growth,
                                   const struct mt_trace *trace, int64_t since_ns,
                                   int64_t active_until_ns, struct mt_findings *findings);

/* Stops following the live blocks, because the data has a gap. */
void mt_heap_use_lose(struct mt_heap_use *heap);

/* Add the totals and a row of another input. The sum's live blocks are those of all inputs. */
void mt_heap_use_merge(struct mt_heap_use *sum, const struct mt_heap_use *part);
struct mt_error *mt_heap_use_merge_row(struct mt_heap_use *sum, const struct mt_heap_row *part);

/* Sorts the rows by live bytes. */
void mt_heap_use_finish(struct mt_heap_use *heap, const struct mt_trace *trace);

void mt_heap_use_deinit(struct mt_heap_use *heap);

#endif
