/* arg_sets.h: the arguments of slices, flows and kernel events. Equal sets are stored once, and
 * set 0 is the empty one. A zeroed struct is ready for use. */
#ifndef MT_SQL_ARG_SETS_H
#define MT_SQL_ARG_SETS_H

#include "base/intern.h"
#include "base/vec.h"
#include "event/event.h"

/* The struct must have no padding, because arrays of it are
 * interned as bytes. */
struct mt_arg_row {
    uint32_t key;     /* a name; if it is bare, its number in `texts` */
    uint16_t type;    /* an enum mt_arg_type */
    uint16_t is_bare; /* it is not a slice's, so its key gets no prefix */
    union {
        int64_t integer; /* also a bool, or a text's number in `texts` */
        double real;
    };
};

struct mt_arg_sets {
    struct mt_intern sets; /* each string is an unaligned array of struct mt_arg_row */
    struct mt_intern texts;
    /* The rest is private. */
    MT_VEC(struct mt_arg_row) merged; /* the set that is being built */
    /* each key's index in `merged`; it is stale if the entry there has another key */
    MT_VEC(uint32_t) place_of_key;
};

/* Replaces *set with a set that also has the event's arguments. If two arguments have the same key,
 * the later one is kept. */
struct mt_error *mt_arg_sets_extend(struct mt_arg_sets *args, const struct mt_event *event,
                                    uint32_t *set);

/* These add a bare argument to a new set, which mt_arg_sets_store() completes. */
struct mt_error *mt_arg_sets_add_text(struct mt_arg_sets *args, struct mt_str key,
                                      struct mt_str text);
struct mt_error *mt_arg_sets_add_int(struct mt_arg_sets *args, struct mt_str key,
                                     enum mt_arg_type type, int64_t value);
struct mt_error *mt_arg_sets_store(struct mt_arg_sets *args, uint32_t *set);

void mt_arg_sets_deinit(struct mt_arg_sets *args);

#endif
