/* health.h: the count of everything that was lost, repaired or passed over in an input. */
#ifndef MT_EVENT_HEALTH_H
#define MT_EVENT_HEALTH_H

#include "base/context.h"
#include "base/intern.h"
#include "io/input.h"

/* Summaries store these by number, so a new one goes last. */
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
    MT_HEALTH_ITEMS
};

enum mt_health_weight {
    MT_HARMLESS,
    MT_INCOMPLETE, /* fails --strict */
    MT_DAMAGE,     /* fails --strict and makes the trace degraded */
};

struct mt_health_row {
    const char *key;   /* in JSON */
    const char *label; /* for people */
    enum mt_health_weight weight;
};

const struct mt_health_row *mt_health_row(enum mt_health_item item);

enum mt_elf_check { MT_ELF_UNCHECKED, MT_ELF_MATCH, MT_ELF_MISMATCH };

const char *mt_elf_check_name(enum mt_elf_check check);

struct mt_health {
    struct mt_context *context;
    const char *input_name; /* borrowed; starts each message */
    int64_t counts[MT_HEALTH_ITEMS];
    enum mt_elf_check elf;
    bool elf_by_addresses;  /* there was no build ID to compare */
    struct mt_intern notes; /* numbered from 1 in the order they were made */
    bool input_checked;
    int notes_on[MT_HEALTH_ITEMS];
};

/* Says something once, and keeps it for the report. */
void mt_health_note(struct mt_health *health, const char *format, ...) MT_PRINTF(2, 3);

/* Adds to a count and says why. Past the first few notes on an item it only counts. */
void mt_health_count(struct mt_health *health, enum mt_health_item item, int64_t count,
                     const char *format, ...) MT_PRINTF(4, 5);

/* Counts an input that ended too early, once. Call it after the last read. */
void mt_health_check_input(struct mt_health *health, const struct mt_input *input);

/* Says the totals of the items whose notes were cut short. Call it at the end. */
void mt_health_sum_up(struct mt_health *health);

enum mt_health_weight mt_health_worst(const struct mt_health *health);

void mt_health_deinit(struct mt_health *health);

#endif
