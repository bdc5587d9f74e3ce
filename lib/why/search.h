/* search.h: finds the calls to explain while the trace is read, and keeps the history that they and
 * their typical peers need. */
#ifndef MT_WHY_SEARCH_H
#define MT_WHY_SEARCH_H

#include "base/heap.h"
#include "why/peers.h"

/* Either `name` is set, or `track` and a stretch. */
struct mt_why_question {
    const char *name;  /* a name or a glob */
    const char *track; /* optional with `name`; a name, a glob or a number */
    struct mt_time_bound at;
    struct mt_time_bound from;
    struct mt_time_bound to;
    size_t top;    /* how many calls to explain; 0 for one */
    bool finished; /* only calls whose start and end are in the trace */
};

struct mt_found_call {
    struct mt_span span;
    int64_t end_ns;
    bool begin_seen;
    bool end_seen;
};

static inline struct mt_window mt_found_call_window(const struct mt_found_call *call)
{
    return (struct mt_window){call->span.begin_ns, call->end_ns};
}

struct mt_search_name {
    bool known;
    bool matches;
    bool is_exact;
    /* Indexes + 1 into the search's peers, or 0: the calls of this name, and if it has numbers, of
     * all names that differ from it only in those. */
    uint32_t peers;
    uint32_t family;
};

struct mt_search_track {
    MT_VEC(bool) begins_seen; /* of its open calls whose names are of interest */
    int64_t open_since_ns;
    mt_name_id judged_name; /* the track's name when `wanted` was worked out */
    bool wanted;
};

/* The caller sets `question` and the history's trace, and zeroes the rest. */
struct mt_search {
    struct mt_why_question question;
    struct mt_history history;
    MT_VEC(struct mt_found_call) found; /* the slowest first, once finished */
    int64_t matches;                    /* calls of the name, on any track and at any time */
    int64_t unmatched_ends;             /* of the name */

    /* The rest is private. */
    struct mt_heap fastest; /* of `found` */
    MT_VEC(struct mt_search_name) names;
    MT_VEC(struct mt_search_track) tracks;
    MT_VEC(struct mt_peers) peers;
    struct mt_intern families;
    MT_VEC(uint32_t) peers_of_family;
    struct mt_buf scratch;
    int64_t allowance;
    int64_t offers;
    bool has_exact;
    MT_VEC(struct mt_window) windows;
};

struct mt_error *mt_search_add(struct mt_search *search, const struct mt_event *event,
                               const struct mt_span *span);

/* Returns the stretch of a question that has no name. An edge that is not given is the trace's. */
struct mt_window mt_search_stretch(const struct mt_search *search);

/* Sets `windows` to the times that may still have to be explained, and forgets the others. */
struct mt_error *mt_search_trim(struct mt_search *search);

void mt_search_finish(struct mt_search *search);

/* Returns the calls with which this one is compared, or NULL if there are none. If their names
 * differ in numbers, it sets *name to the form that they share. */
const struct mt_peers *mt_search_peers(const struct mt_search *search, const struct mt_span *call,
                                       struct mt_str *name);

/* Returns the one of those calls whose callees are compared with this one's, or NULL. */
const struct mt_peer *mt_search_typical(const struct mt_search *search,
                                        const struct mt_peers *peers, const struct mt_span *call);

void mt_search_deinit(struct mt_search *search);

#endif
