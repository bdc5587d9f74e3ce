/* weights.h: decides which samples of a dump belong in its profile, and what each one weighs.
 *
 * A profile has the samples of one event (import/event_choice.h), and each weighs its period. A
 * recording made with --offcpu is weighed as hiperf's own report does it: a sample weighs the time
 * to its thread's next sample, and the context switches belong to every event. */
#ifndef MT_HIPERF_WEIGHTS_H
#define MT_HIPERF_WEIGHTS_H

#include "hiperf/dump.h"
#include "hitrace/record.h"
#include "import/event_choice.h"
#include "import/intervals.h"

/* A zeroed struct can be released. */
struct mt_hiperf_weights {
    struct mt_hiperf_dump *dump;
    const struct mt_record_reader *records;
    struct mt_event_choice choice;
    bool shares_switches;
    struct mt_buf spelling;
    struct mt_intervals intervals;
};

/* Looks through the samples of a dump that has been read, and rewinds it. With `only_tracepoints`,
 * the default event is not a counter. Borrows the dump and the reader. */
struct mt_error *mt_hiperf_weights_start(struct mt_hiperf_weights *weights,
                                         struct mt_hiperf_dump *dump,
                                         const struct mt_record_reader *records,
                                         bool only_tracepoints);

/* Replaces the sample's period by its weight. Call it for every sample, in the order of the dump.
 */
struct mt_error *mt_hiperf_weigh(struct mt_hiperf_weights *weights,
                                 struct mt_hiperf_sample *sample);

/* Counts a sample that has been weighed, and sets *chosen if it belongs in the profile. */
struct mt_error *mt_hiperf_weights_count(struct mt_hiperf_weights *weights,
                                         const struct mt_hiperf_sample *sample, bool *chosen);

/* Call it after the last sample. Fails as mt_event_choice_finish() does. */
struct mt_error *mt_hiperf_weights_finish(struct mt_hiperf_weights *weights);

void mt_hiperf_weights_deinit(struct mt_hiperf_weights *weights);

#endif
