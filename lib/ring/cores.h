/* cores.h: puts the dumps or streams of several cores on one timeline. mtrace-inferences(7) gives
 * the rules.
 *
 * The dumps of one core pass through unchanged. Those of several are merged by time into dumps
 * that are `merged`. In these, MT_RING_CORE says whose records follow, MT_RING_BLIND takes the
 * place of each loss and pause, and identities.h has made the ids unique. A "round" is one dump or
 * stream of each core. It gives one merged dump, or one for each piece of its streams. */
#ifndef MT_RING_CORES_H
#define MT_RING_CORES_H

#include "ring/halts.h"
#include "ring/identities.h"
#include "ring/selection.h"

/* What is kept for one core. */
struct mt_ring_lane {
    MT_VEC(struct mt_ring_dump) dumps; /* still to be merged; each has records */
    struct mt_ring_halts halts;
    bool in_round; /* `shift` is set */
    bool has_head; /* the first of `dumps` is being merged, from `place` on */
    bool is_new;   /* the latest merged dump is the first with records of that one */
    bool sees;     /* the merged records tell what the core is doing */
    bool silent;   /* the others no longer wait for it */
    bool ended;    /* it has no more records in this round, and none are known to be lost */
    struct mt_ring_place place;
    struct mt_ring_record context; /* before `place` */
    int64_t shift;                 /* whole wraps that are added to its ticks */
    struct mt_ring_record next;    /* the record at `place` */
    int64_t next_time;             /* its time on the merged clock, or INT64_MAX for none */
    int64_t last_time;             /* of the latest record that was merged */
    struct mt_ring_table_bases bases;
};

/* The caller sets `selection` and zeroes the rest. */
struct mt_ring_cores {
    struct mt_dump_selection *selection;
    struct mt_ring_lane lanes[MT_RING_CORES];
    unsigned count; /* of the lanes that may be in use */
    struct mt_ring_identities identities;
    bool merges;
    bool input_ended;
    bool in_round;
    bool has_run;  /* `now` and `frequency` are set */
    bool streamed; /* of the latest dump that passed through */
    size_t bytes;  /* in the lanes */
    uint32_t frequency;
    int64_t now; /* the merged clock, in ticks of `frequency` */
    int64_t round_begin;
    unsigned core;
};

/* Gives the next dump, with its halts. The contract is that of next() in struct mt_dump_reader. */
struct mt_error *mt_ring_cores_next(struct mt_ring_cores *cores, struct mt_ring_dump *dump,
                                    bool *found);

/* Returns the core's dump or piece if the latest merged dump is the first to use it, or NULL. */
const struct mt_ring_dump *mt_ring_cores_new_dump(const struct mt_ring_cores *cores, unsigned core);

void mt_ring_cores_deinit(struct mt_ring_cores *cores);

#endif
