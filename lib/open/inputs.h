/* inputs.h: puts several inputs on one timeline, and reads a file that holds two sources.
 *
 *     mt_inputs_add(&inputs, &options, &member);      for each input, and then open
 *                                                     member->opened with &member->options
 *     mt_inputs_open_events(&inputs, &reader);
 *     mt_pair_events(reader, &trace, sinks, count);
 *     mt_inputs_close(&inputs);
 *
 * A single source is read as it comes. Several are read one after another into spools
 * (event/spool.h), aligned (clocks.h) and merged (event/merge.h). Kernel traces of one machine are
 * joined before that, as records (hitrace/joined.h). */
#ifndef MT_OPEN_INPUTS_H
#define MT_OPEN_INPUTS_H

#include "open/member.h"

/* The caller sets the first two members and zeroes the rest. */
struct mt_inputs {
    struct mt_trace *trace;
    const char *align_mark; /* the name of a span or an instant that aligns the clocks, or NULL */
    struct mt_inputs_members members;
    struct mt_reader *merged;
};

/* Adds an input, with a copy of the options. The member stays at its address. */
struct mt_error *mt_inputs_add(struct mt_inputs *inputs, const struct mt_read_options *options,
                               struct mt_inputs_member **member);

/* Gives a reader of the events of all sources, which the inputs own. */
struct mt_error *mt_inputs_open_events(struct mt_inputs *inputs, struct mt_reader **reader);

void mt_inputs_close(struct mt_inputs *inputs);

#endif
