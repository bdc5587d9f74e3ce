#include "perf/losses.h"

#include "base/number.h"
#include "perf/decode.h"

enum { MISC_DROPPED_BY_FILTER = 1 << 15 };

void mt_perf_losses_note(struct mt_perf_losses *losses, const struct mt_perf_record *record)
{
    losses->throttlings += record->type == MT_PERF_RECORD_THROTTLE;
    if (record->kind != MT_PERF_LOST || record->misc & MISC_DROPPED_BY_FILTER)
        return;
    int64_t *sum = record->type == MT_PERF_RECORD_LOST ? &losses->in_buffers
                   : record->ts_ns                     ? &losses->in_hardware
                                                       : &losses->in_summary;
    *sum = mt_add_clamped(*sum, record->lost);
}

void mt_perf_losses_note_statistics(struct mt_perf_losses *losses, struct mt_str statistics)
{
    while (statistics.size) {
        struct mt_str value = mt_str_split(&statistics, ',');
        int64_t count;
        if (mt_str_has(mt_str_split(&value, '='), "_lost_") && mt_parse_int(value, &count) &&
            count > 0)
            losses->in_summary = mt_add_clamped(losses->in_summary, count);
    }
}

void mt_perf_losses_count(const struct mt_perf_losses *losses, enum mt_perf_writer writer,
                          struct mt_source *source)
{
    int64_t lost =
        mt_add_clamped(MT_MAX(losses->in_buffers, losses->in_summary), losses->in_hardware);
    const char *frequency = writer == MT_WRITER_PERF ? "-F" : "-f";
    mt_source_count(source, MT_LOST_EVENTS, lost,
                    "the recording lost %s event%s; record with a larger buffer (-m) or a lower "
                    "frequency (%s)",
                    mt_label_count(lost).text, mt_plural(lost), frequency);
    mt_source_count(source, MT_LOST_EVENTS, losses->throttlings,
                    "the kernel throttled the sampling %s time%s; each counts as one lost event, "
                    "though more samples may be missing. Record with a lower frequency (%s)",
                    mt_label_count(losses->throttlings).text, mt_plural(losses->throttlings),
                    frequency);
}
