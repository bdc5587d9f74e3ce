/* parser.h: the parser's state, and the helpers that document.c, parse.c and mtrace_events.c share.
 * Private to those files. */
#ifndef MT_CHROME_PARSER_H
#define MT_CHROME_PARSER_H

#include <assert.h>
#include <inttypes.h>

#include "chrome/members.h"
#include "chrome/rows.h"

struct mt_chrome_parser {
    struct mt_chrome_scan scan;
    struct mt_chrome_file *file;
    struct mt_source *source;
    int64_t line;    /* the line of the current event */
    uint32_t thread; /* the thread of the current event */
    mt_name_id async_name;
    uint32_t async_thread; /* of the last async event whose id is not local */
    int64_t gap_begin_ns;
    struct mt_annotation annotation; /* it is open if from.given is set */
    int64_t reordered;
    int64_t unknown;
    bool phases_skipped[128];
    struct mt_map skipped_begins; /* by thread and depth: the B events that were left out */
    int64_t strings_as_written;   /* the number of events that have such a string */
    int64_t args_left_out;
    int64_t first_line_of_many_args;
    size_t names_before;           /* the limit of the name ids before the current event */
    size_t key_bytes;              /* the cost of the keys that events with many arguments added */
    struct mt_error *syntax_error; /* the first one that was passed over */
    bool has_events;               /* the top-level object has "traceEvents" */
    bool is_cut;
};

/* Discards any unfinished row, and leaves room for the head of the next one. The scanner then packs
 * the event's arguments directly after that head. */
static inline struct mt_error *mt_chrome_start_row(struct mt_sorter *sorter)
{
    sorter->bytes.size = sorter->added_bytes;
    if (!mt_buf_reserve(&sorter->bytes, sizeof(struct mt_chrome_head)))
        return mt_error_no_memory();
    sorter->bytes.size += sizeof(struct mt_chrome_head);
    return NULL;
}

/* Completes the row of the current event, and adds it to the sorter. The sorter's buffer must
 * already hold room for the row's head, followed by the event's packed arguments. */
static inline struct mt_error *mt_chrome_add_row(struct mt_chrome_parser *self,
                                                 const struct mt_chrome_members *event,
                                                 enum mt_chrome_kind kind, int64_t value)
{
    struct mt_sorter *sorter = &self->file->sorter;
    assert(sorter->bytes.size >= sorter->added_bytes + sizeof(struct mt_chrome_head));
    struct mt_chrome_head head = {kind, self->thread, event->name, event->category, value};
    memcpy(sorter->bytes.data + sorter->added_bytes, &head, sizeof head);
    self->source->trace->events++;
    return mt_sorter_add(sorter, event->ts_ns);
}

/* Returns the packed arguments of the current event. */
static inline struct mt_str mt_chrome_args(const struct mt_chrome_parser *self)
{
    const struct mt_sorter *sorter = &self->file->sorter;
    return mt_str_tail(mt_buf_str(&sorter->bytes),
                       sorter->added_bytes + sizeof(struct mt_chrome_head));
}

/* Looks up an argument of the current event. Returns false if it has none with that key. */
static inline bool mt_chrome_find_arg(const struct mt_chrome_parser *self, const char *key,
                                      struct mt_arg *arg)
{
    return mt_chrome_search_args(self->source->trace, mt_chrome_args(self), key, arg);
}

/* Returns the argument "track" of the current event, or 0 if it has no valid one. */
static inline uint32_t mt_chrome_track_number(const struct mt_chrome_parser *self)
{
    struct mt_arg arg;
    bool valid = mt_chrome_find_arg(self, "track", &arg) && arg.type == MT_ARG_INT &&
                 arg.integer > 0 && arg.integer <= UINT32_MAX;
    return valid ? (uint32_t)arg.integer : 0;
}

/* Counts the current event as skipped, with a warning that names what it lacks. Always returns
 * NULL. */
static inline struct mt_error *mt_chrome_skip_unreadable(struct mt_chrome_parser *self,
                                                         const char *missing)
{
    mt_source_count(self->source, MT_SKIPPED_LINES, 1,
                    "line %" PRId64 ": an event without %s is left out; check what wrote the file",
                    self->line, missing);
    return NULL;
}

#endif
