/* aliases.h: the second name of an interrupt. One that the vector table names, such as "SysTick",
 * is "irq -1" in an input that was read without that table, and budgets may call it so. Its track
 * and its spans have the same name. */
#ifndef MT_ANALYSIS_ALIASES_H
#define MT_ANALYSIS_ALIASES_H

#include "event/trace.h"

/* A zeroed struct is empty. It serves one trace. */
struct mt_aliases {
    struct mt_map of_name;
    mt_track_id seen; /* the number of tracks that have been looked at */
};

/* Returns the track's alias, or 0. */
static inline mt_name_id mt_track_alias(const struct mt_track *track)
{
    return track->kind == MT_TRACK_INTERRUPT && track->final_name != track->name ? track->final_name
                                                                                 : 0;
}

/* Sets *alias to that of the interrupt with this name, or to 0. The trace may still be growing. */
struct mt_error *mt_aliases_find(struct mt_aliases *aliases, const struct mt_trace *trace,
                                 mt_name_id name, mt_name_id *alias);

void mt_aliases_deinit(struct mt_aliases *aliases);

#endif
