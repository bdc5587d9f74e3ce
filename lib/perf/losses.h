/* losses.h: adds up what a perf.data says that its recording has lost. */
#ifndef MT_PERF_LOSSES_H
#define MT_PERF_LOSSES_H

#include "event/source.h"
#include "perf/record.h"

/* It starts zeroed. */
struct mt_perf_losses {
    int64_t in_buffers;  /* as the kernel reported them, one loss at a time */
    int64_t in_summary;  /* the same losses, as the recorder added them up at its end */
    int64_t in_hardware; /* samples that the processor dropped */
    int64_t throttlings;
};

/* Takes any decoded record. */
void mt_perf_losses_note(struct mt_perf_losses *losses, const struct mt_perf_record *record);

/* Takes the value of "record_stat" in simpleperf's meta information. */
void mt_perf_losses_note_statistics(struct mt_perf_losses *losses, struct mt_str statistics);

/* Counts them in the source's health, with warnings. */
void mt_perf_losses_count(const struct mt_perf_losses *losses, enum mt_perf_writer writer,
                          struct mt_source *source);

#endif
