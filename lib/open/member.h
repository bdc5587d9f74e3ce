/* member.h: one of the inputs of a timeline, and the storing of its events; see inputs.h. */
#ifndef MT_OPEN_MEMBER_H
#define MT_OPEN_MEMBER_H

#include "event/spool.h"
#include "hitrace/record.h"
#include "open/open.h"

struct mt_inputs_member {
    struct mt_source_input opened;
    /* The caller may change these before it opens the input. */
    struct mt_read_options options;
    struct mt_time_bound offset; /* to add to its timestamps, if one is given */

    /* The rest is private to lib/open. */
    struct mt_inputs_member *clock;     /* the member that stands for all with its clock */
    struct mt_inputs_member *joined_to; /* the member whose reader gives its records too, or NULL */
    struct mt_inputs_member *embedded_in; /* or NULL */
    struct mt_buf name;                   /* of an embedded one */
    bool is_stored;
    struct mt_spool spool;
    struct mt_extent stored; /* it includes the members that are joined to it */
    MT_VEC(struct mt_annotation) annotations;
    const char *mark;
    struct mt_extent marks; /* the spans and instants of that name */
    const struct mt_record_observer *outer_observer;
    struct mt_record_observer observer;
    struct mt_fields fields;
};

struct mt_inputs_members {
    MT_VEC(struct mt_inputs_member *) list;
};

void mt_inputs_member_init(struct mt_inputs_member *member, const struct mt_read_options *options);

/* Reads all the events of an input into its spool, and opens its reader first if that is needed. */
struct mt_error *mt_inputs_member_store(struct mt_inputs_member *member);

void mt_inputs_member_deinit(struct mt_inputs_member *member);

#endif
