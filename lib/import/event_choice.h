/* event_choice.h: chooses one of the events that a profile has samples of, for the readers of perf
 * and hiperf.
 *
 * One event has several variants if it runs on several kinds of core, such as "cpu_core/cycles/"
 * and "cpu_atom/cycles/". Call mt_event_choice_count() for each sample, and
 * mt_event_choice_finish() after the last. The chosen event is the one that --event spells exactly,
 * or else the first one seen that --event allows. So a caller either counts that spelling first, or
 * holds its samples back and asks mt_event_choice_has() at the end. */
#ifndef MT_IMPORT_EVENT_CHOICE_H
#define MT_IMPORT_EVENT_CHOICE_H

#include "event/format.h"
#include "event/trace.h"

/* --event, for the row of each format that uses this file. */
extern const struct mt_option_group mt_event_choice_option_group;

struct mt_event_variant {
    uint32_t event;  /* the number of the event's first variant, or 0 if this one is not seen yet */
    bool has_others; /* it is the first of several variants */
    bool resembles;  /* it differs from the first event only in its modifiers or its kind of core */
    int64_t first_place; /* of the event's samples among all; only its first variant has them */
    int64_t last_place;
    int64_t samples;
    int64_t weight;
};

struct mt_event_choice {
    struct mt_source *source;
    const char *wanted; /* or NULL */
    uint32_t chosen;    /* an event, or 0 if there is none yet */
    uint32_t latest;    /* the variant that was counted last */
    int64_t places;
    struct mt_intern spellings;
    MT_VEC(struct mt_event_variant) variants; /* by spelling, from 1 */
    struct mt_map first_variant;              /* by what variants of one event have in common */
    struct mt_map cores;                      /* by event and kind of core */
    struct mt_map events_counting;            /* the number of events, by what they count */
    int64_t shared_samples;
    int64_t shared_weight;
};

/* Borrows the options and the source. */
void mt_event_choice_init(struct mt_event_choice *choice, const struct mt_read_options *options,
                          struct mt_source *source);

/* Tells whether --event was given, and names the event that the input spells so. */
bool mt_event_choice_wants(const struct mt_event_choice *choice, struct mt_str spelling);

/* Tells whether --event was given in exactly this spelling. */
static inline bool mt_event_choice_is_exact(const struct mt_event_choice *choice,
                                            struct mt_str spelling)
{
    return choice->wanted && mt_str_is(spelling, choice->wanted);
}

/* Counts samples of the event that the input spells so, and sets *chosen if they are to be used.
 * The spelling is empty if the input has none. */
struct mt_error *mt_event_choice_count(struct mt_event_choice *choice, struct mt_str spelling,
                                       int64_t samples, int64_t weight, bool *chosen);

/* Counts a context switch of an off-CPU recording, which belongs to every event. */
void mt_event_choice_share(struct mt_event_choice *choice, int64_t weight);

/* Recordings that were joined into one text may have different modifiers. Without --event, this
 * makes such an event part of the chosen one if all its samples come later, since the two were then
 * not recorded side by side. Only a variant that `resembles` can be affected. */
void mt_event_choice_join_consecutive(struct mt_event_choice *choice);

/* Tells whether a variant belongs to the chosen event. */
static inline bool mt_event_choice_has(const struct mt_event_choice *choice, uint32_t variant)
{
    return choice->variants.items[variant].event == choice->chosen;
}

/* Lists the events in the trace, and warns about what was left out or added up. Returns an error if
 * --event matches none. */
struct mt_error *mt_event_choice_finish(struct mt_event_choice *choice);

void mt_event_choice_deinit(struct mt_event_choice *choice);

#endif
