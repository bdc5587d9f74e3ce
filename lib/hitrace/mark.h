/* mark.h: what programs write to trace_marker, in atrace's form and hitrace's old and new ones. */
#ifndef MT_HITRACE_MARK_H
#define MT_HITRACE_MARK_H

#include "registry/fields.h"

/* Text that a mark does not have is empty. */
struct mt_mark {
    char type;              /* B, E, S, F, C, or atrace's I, N, G and H; 0 for other text */
    bool is_hitrace;        /* the name had "H:" */
    int64_t pid;            /* -1 if absent */
    struct mt_str name;     /* without "H:" and the chain's id */
    struct mt_str chain;    /* hitrace's "chain,span,parent" */
    struct mt_str number;   /* the cookie or the value */
    struct mt_str tag;      /* such as I13 */
    struct mt_str category; /* or atrace's track */
    struct mt_str args;     /* k=v,k=v */
};

void mt_mark_parse(struct mt_str content, struct mt_mark *mark);

/* Removes the next of a mark's arguments. */
struct mt_field mt_mark_take_arg(struct mt_str *args);

/* Clears `fields` and fills it. */
struct mt_error *mt_mark_fields(struct mt_str content, struct mt_fields *fields);

#endif
