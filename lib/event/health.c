#include "event/health.h"

#include "base/number.h"

const struct mt_health_row *mt_health_row(enum mt_health_item item)
{
    static const struct mt_health_row rows[MT_HEALTH_ITEMS] = {
        [MT_BAD_BLOCKS] = {"bad_blocks", "blocks damaged or missing", MT_DAMAGE},
        [MT_LOST_EVENTS] = {"lost_events", "events lost", MT_DAMAGE},
        [MT_OVERWRITTEN_EVENTS] = {"overwritten_events", "older events overwritten", MT_HARMLESS},
        [MT_STACK_MISMATCHES] = {"stack_mismatches", "stack mismatches", MT_DAMAGE},
        [MT_UNRESOLVED_ADDRESSES] = {"unresolved_addresses", "addresses without a name",
                                     MT_INCOMPLETE},
        [MT_SKIPPED_LINES] = {"skipped_lines", "unreadable lines", MT_DAMAGE},
        [MT_DAMAGED_INPUTS] = {"damaged_inputs", "inputs cut off or corrupt", MT_DAMAGE},
        [MT_CLOCK_FAULTS] = {"clock_faults", "faulty clocks", MT_DAMAGE},
        [MT_DROPPED_EVENTS] = {"dropped_events", "events after the ring was full", MT_HARMLESS},
        [MT_UNKNOWN_EVENTS] = {"unknown_events", "events of an unknown kind", MT_HARMLESS},
        [MT_TORN_EVENTS] = {"torn_events", "events caught half written", MT_HARMLESS},
        [MT_REPEATED_LINES] = {"repeated_lines", "repeated lines ignored", MT_HARMLESS},
        [MT_REPAIRED_LINES] = {"repaired_lines", "interrupted lines rejoined", MT_HARMLESS},
        [MT_CONTINUED_LINES] = {"continued_lines", "lines that continue an event", MT_HARMLESS},
        [MT_REORDERED_EVENTS] = {"reordered_events", "events put in time order", MT_HARMLESS},
        [MT_UNMATCHED_ENDS] = {"unmatched_ends", "ends without a beginning", MT_HARMLESS},
        [MT_UNDECODED_SAMPLES] = {"undecoded_samples", "undecoded samples left out", MT_INCOMPLETE},
        [MT_OVERLAPPING_SPANS] = {"overlapping_spans", "spans moved to an overflow track",
                                  MT_HARMLESS},
        [MT_INHERITED_DAMAGE] = {"inherited_damage", "exports of a damaged trace", MT_DAMAGE},
        [MT_OUTAGES] = {"outages", "times the source was away", MT_DAMAGE},
        [MT_OVERFLOWED_STREAMS] = {"overflowed_streams", "streams that overflowed", MT_DAMAGE},
        [MT_UNFINISHED_STREAMS] = {"unfinished_streams", "streams that break off", MT_HARMLESS},
        [MT_RESTARTS] = {"restarts", "restarts of the device", MT_INCOMPLETE},
        [MT_LATE_JOINS] = {"late_joins", "streams joined late", MT_HARMLESS},
    };
    return &rows[item];
}

const char *mt_health_label(const struct mt_health *health, enum mt_health_item item)
{
    return item == MT_OVERWRITTEN_EVENTS && health->counts[MT_LATE_JOINS]
               ? "events before the stream was joined"
               : mt_health_row(item)->label;
}

const char *mt_elf_check_name(enum mt_elf_check check)
{
    static const char *const names[] = {"unchecked", "match", "mismatch"};
    return names[check];
}

void mt_health_add(struct mt_health *sum, const struct mt_health *part)
{
    for (int item = 0; item < MT_HEALTH_ITEMS; item++)
        sum->counts[item] = mt_add_clamped(sum->counts[item], part->counts[item]);
    sum->elf = MT_MAX(sum->elf, part->elf);
    sum->elf_by_addresses |= part->elf != MT_ELF_UNCHECKED && part->elf_by_addresses;
}

enum mt_health_severity mt_health_worst(const struct mt_health *health)
{
    enum mt_health_severity worst = health->elf == MT_ELF_MISMATCH ? MT_INCOMPLETE : MT_HARMLESS;
    for (int item = 0; item < MT_HEALTH_ITEMS; item++)
        if (health->counts[item])
            worst = MT_MAX(worst, mt_health_row(item)->severity);
    return worst;
}
