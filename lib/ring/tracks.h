/* tracks.h: finds and names the track of each task, interrupt, object and counter of a ring.
 *
 * The id of a task or an object that has ended can become another's. So a lookup takes `at`, the
 * index in the dump's `whole` of the record that has the id. Lookups may come in any order. */
#ifndef MT_RING_TRACKS_H
#define MT_RING_TRACKS_H

#include "ring/identities.h"
#include "ring/interrupts.h"
#include "ring/isr_code.h"
#include "ring/walk.h"

/* Stands for the end of the dump, at which its tables hold. */
#define MT_RING_AT_END SIZE_MAX

/* The time for which an id belongs to one task or object. */
struct mt_ring_life {
    uint64_t key; /* the kind of track, and the id */
    size_t until; /* from this record on, the id is another's; or MT_RING_AT_END */
    const struct mt_ring_kernel_task *task; /* what the dump says of it, or NULL */
    const struct mt_ring_kernel_object *object;
    mt_track_id track; /* 0 until it is needed */
};

/* The caller sets the first five members and zeroes the rest. */
struct mt_ring_tracks {
    struct mt_source *source;
    struct mt_ring_symbols *symbols;      /* of the current core */
    struct mt_ring_symbols *core_symbols; /* by core, for merged dumps */
    const struct mt_ring_identities *identities;
    const struct mt_ring_interrupts *interrupts;
    struct mt_map by_name; /* maps kind, name and id to a track, for all dumps */
    mt_track_id cpus[MT_RING_CORES];
    unsigned core;
    struct mt_map id_of; /* maps a track to its id in merged dumps, plus 1 */
    struct mt_map ended; /* the set of tracks whose task or object has ended at some time */
    /* The remaining members describe the current dump. */
    const struct mt_ring_dump *dump;
    bool has_kernel;                   /* the firmware reports more than who runs */
    MT_VEC(struct mt_ring_life) lives; /* in order of key and end */
    struct mt_map by_id;               /* maps kind and id to a track, for all other ids */
    struct mt_map foreign; /* the small ids that a task with another id has taken or waited for */
    struct mt_map unused;  /* the ids whose task has ended, and that no record has had since */
    struct mt_map latest_objects; /* maps an id to the track of its latest described object */
    struct mt_map presumed;       /* the ids whose object has that track until it is described */
    struct mt_ring_record contexts[MT_RING_CORES]; /* at its end; one core uses only the first */
};

static inline bool mt_ring_has_kernel_table(const struct mt_ring_dump *dump)
{
    const struct mt_ring_kernel_table *table = &dump->kernel;
    return table->has_states || table->tasks.count || table->objects.count ||
           table->allocators.count;
}

/* Takes note of the tracks that the source has from a capture's summary. */
struct mt_error *mt_ring_tracks_resume(struct mt_ring_tracks *tracks);

/* Borrows a dump and makes it the current one, after mt_ring_symbols_bind(). Notes its tasks in the
 * facts, and adds the tracks of the tasks and the named objects in its kernel table. In the next
 * piece of a stream, each id keeps its track, and a track takes a name that has come late. */
struct mt_error *mt_ring_tracks_bind(struct mt_ring_tracks *tracks,
                                     const struct mt_ring_dump *dump);

/* Makes this core of a merged dump the one whose CPU track and symbols are used. */
static inline void mt_ring_tracks_use_core(struct mt_ring_tracks *tracks, unsigned core)
{
    tracks->core = core;
    tracks->symbols = &tracks->core_symbols[core];
}

/* Returns a bit for each core of a merged dump on which the task or interrupt may run. */
uint64_t mt_ring_cores_of_track(const struct mt_ring_tracks *tracks, mt_track_id track);

/* These find a track, and add it if needed. The interrupt code 0 and the object 0 give track 0. */
struct mt_error *mt_ring_task_track(struct mt_ring_tracks *tracks, uint32_t id, size_t at,
                                    mt_track_id *track);
struct mt_error *mt_ring_object_track(struct mt_ring_tracks *tracks, uint32_t id, size_t at,
                                      mt_track_id *track);
struct mt_error *mt_ring_isr_track(struct mt_ring_tracks *tracks, uint32_t code,
                                   mt_track_id *track);
struct mt_error *mt_ring_cpu_track(struct mt_ring_tracks *tracks, mt_track_id *track);

/* Returns the track of an object that ends at this record, or 0 if it has needed none so far. */
mt_track_id mt_ring_ending_object(const struct mt_ring_tracks *tracks, uint32_t id, size_t at);

/* Returns the track of a task that the dump neither lists nor names, or else 0. */
mt_track_id mt_ring_unlisted_task(const struct mt_ring_tracks *tracks, uint32_t id);

/* Returns what the dump says of the task that has this id, or NULL. */
const struct mt_ring_kernel_task *mt_ring_task_entry(const struct mt_ring_tracks *tracks,
                                                     uint32_t id, size_t at);

/* Queues a value of the firmware's counter of this name. */
struct mt_error *mt_ring_add_counter(struct mt_ring_tracks *tracks, struct mt_ring_walk *walk,
                                     mt_name_id name, int64_t value);

/* Queues a value of a counter that draws a property of the track `owner`, such as its "level".
 * *counter is that counter's track, and is set if it is 0. */
struct mt_error *mt_ring_add_derived(struct mt_ring_tracks *tracks, struct mt_ring_walk *walk,
                                     mt_track_id owner, const char *property, mt_track_id *counter,
                                     int64_t value);

static inline struct mt_track *mt_ring_track(const struct mt_ring_tracks *tracks, mt_track_id track)
{
    return mt_trace_track(tracks->source->trace, track);
}

void mt_ring_tracks_deinit(struct mt_ring_tracks *tracks);

#endif
