/* health.h: counts of everything that was lost, repaired or skipped in an input.
 *
 * A struct mt_health is a plain value. Each source has one, which readers fill through
 * mt_source_count(), and mt_trace_health() adds them up. */
#ifndef MT_EVENT_HEALTH_H
#define MT_EVENT_HEALTH_H

#include <stdbool.h>
#include <stdint.h>

/* A capture's summary stores these by number, so a new item must go last. */
enum mt_health_item {
    MT_BAD_BLOCKS,
    MT_LOST_EVENTS,
    MT_OVERWRITTEN_EVENTS,
    MT_STACK_MISMATCHES,
    MT_UNRESOLVED_ADDRESSES,
    MT_SKIPPED_LINES,
    MT_DAMAGED_INPUTS,
    MT_CLOCK_FAULTS,
    MT_DROPPED_EVENTS,
    MT_UNKNOWN_EVENTS,
    MT_TORN_EVENTS,
    MT_REPEATED_LINES,
    MT_REPAIRED_LINES,
    MT_CONTINUED_LINES,
    MT_REORDERED_EVENTS,
    MT_UNMATCHED_ENDS,
    MT_UNDECODED_SAMPLES,
    MT_OVERLAPPING_SPANS,
    MT_INHERITED_DAMAGE,
    MT_OUTAGES,
    MT_OVERFLOWED_STREAMS,
    MT_UNFINISHED_STREAMS,
    MT_RESTARTS,
    MT_LATE_JOINS,
    MT_HEALTH_ITEMS
};

enum mt_health_severity {
    MT_HARMLESS,
    MT_INCOMPLETE, /* fails --strict */
    MT_DAMAGE,     /* fails --strict and makes the trace degraded */
};

struct mt_health_row {
    const char *key;   /* in JSON and SQL */
    const char *label; /* in text */
    enum mt_health_severity severity;
};

const struct mt_health_row *mt_health_row(enum mt_health_item item);

/* Whether the ELF file is the program that made the trace. The greater of two values wins. */
enum mt_elf_check { MT_ELF_UNCHECKED, MT_ELF_MATCH, MT_ELF_MISMATCH };

const char *mt_elf_check_name(enum mt_elf_check check);

struct mt_health {
    int64_t counts[MT_HEALTH_ITEMS];
    enum mt_elf_check elf;
    bool elf_by_addresses; /* there was no build ID, so function addresses were compared */
};

/* Returns the item's label, in the words that suit this input. */
const char *mt_health_label(const struct mt_health *health, enum mt_health_item item);

void mt_health_add(struct mt_health *sum, const struct mt_health *part);

/* Returns the highest severity among the items whose count is not zero. */
enum mt_health_severity mt_health_worst(const struct mt_health *health);

#endif
