#include "event/shared_tracks.h"

/* The earlier tracks of the machine. Those with the same kind and number form a list. */
struct candidates {
    struct mt_map latest;
    MT_VEC(mt_track_id) previous;
};

static bool can_be_shared(const struct mt_track *track)
{
    return (track->kind == MT_TRACK_THREAD && !track->home) || track->kind == MT_TRACK_CPU;
}

static uint64_t key_of(const struct mt_track *track)
{
    return (uint64_t)track->id << 1 | (track->kind == MT_TRACK_CPU);
}

static struct mt_error *list_candidates(struct candidates *self, const struct mt_source *source,
                                        mt_track_id limit)
{
    MT_TRY(MT_VEC_COVER(&self->previous, limit));
    for (mt_track_id id = 1; id < limit; id++) {
        const struct mt_track *track = mt_trace_track(source->trace, id);
        if (!can_be_shared(track) ||
            mt_trace_track_source(source->trace, id)->machine != source->machine)
            continue;
        self->previous.items[id] = mt_map_get(&self->latest, key_of(track));
        MT_TRY(mt_map_put(&self->latest, key_of(track), id));
    }
    return NULL;
}

/* A kernel reuses the ID of a thread that has ended, so the process and the name decide. */
static mt_track_id find_same(const struct candidates *self, const struct mt_trace *trace,
                             const struct mt_track *track)
{
    mt_track_id best = 0;
    int best_score = 0;
    for (mt_track_id id = can_be_shared(track) ? mt_map_get(&self->latest, key_of(track)) : 0; id;
         id = self->previous.items[id]) {
        const struct mt_track *other = mt_trace_track(trace, id);
        if (track->pid && other->pid && track->pid != other->pid)
            continue;
        int score = 1 + (track->name == other->name) + 2 * (track->pid == other->pid);
        if (score >= best_score) {
            best = id;
            best_score = score;
        }
    }
    return best;
}

static struct mt_error *share(const struct candidates *candidates, struct mt_trace *trace,
                              struct mt_spool *spool, struct mt_shared_threads *threads)
{
    mt_track_id kept = spool->first_track;
    for (mt_track_id id = kept; id < trace->tracks.count; id++) {
        struct mt_track track = *mt_trace_track(trace, id);
        mt_track_id same = find_same(candidates, trace, &track);
        MT_TRY(MT_VEC_PUSH(&spool->new_tracks, same ? same : kept));
        if (track.kind == MT_TRACK_THREAD)
            ++*(same ? &threads->shared : &threads->own);
        if (!same) {
            *mt_trace_track(trace, kept++) = track;
            continue;
        }
        struct mt_track *other = mt_trace_track(trace, same);
        other->pid = other->pid ? other->pid : track.pid;
        other->name = other->name ? other->name : track.name;
        other->process_name = other->process_name ? other->process_name : track.process_name;
    }
    trace->tracks.count = MT_MIN(trace->tracks.count, kept);
    for (mt_track_id id = spool->first_track; id < kept; id++) {
        struct mt_track *track = mt_trace_track(trace, id);
        track->home = mt_spool_new_track(spool, track->home);
        track->on_cpu = mt_spool_new_track(spool, track->on_cpu);
    }
    return NULL;
}

struct mt_error *mt_share_tracks(struct mt_source *source, struct mt_spool *spool,
                                 struct mt_shared_threads *threads)
{
    struct candidates candidates = {0};
    *threads = (struct mt_shared_threads){0};
    struct mt_error *error = list_candidates(&candidates, source, spool->first_track);
    if (!error)
        error = share(&candidates, source->trace, spool, threads);
    mt_map_deinit(&candidates.latest);
    MT_VEC_FREE(&candidates.previous);
    return error;
}

struct mt_error *mt_label_tracks(struct mt_trace *trace)
{
    struct mt_buf text = {0};
    struct mt_error *error = NULL;
    for (mt_track_id id = 1; !error && trace->has_several_machines && id < trace->tracks.count;
         id++) {
        text.size = 0;
        mt_buf_printf(&text, "%s: ", mt_trace_machine_name(trace, mt_trace_track(trace, id)));
        mt_buf_add(&text, mt_trace_track_name(trace, id));
        error = mt_buf_error(&text);
        if (!error)
            error = mt_trace_intern(trace, mt_buf_str(&text), &mt_trace_track(trace, id)->label);
    }
    mt_buf_deinit(&text);
    return error;
}
