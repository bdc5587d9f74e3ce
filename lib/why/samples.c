#include "why/samples.h"

struct counter {
    struct mt_why_samples *samples;
    const struct mt_history *history;
    struct mt_map number_of; /* (track, name) to an index + 1 */
};

static struct mt_error *add_frame(struct counter *self, mt_track_id track, mt_name_id name,
                                  int64_t own, int64_t total)
{
    struct mt_why_samples *samples = self->samples;
    uint64_t key = mt_map_key(track, name);
    if (!mt_map_get(&self->number_of, key)) {
        MT_TRY(MT_VEC_PUSH(&samples->functions,
                           (struct mt_sampled_function){
                               track, name, mt_trace_name(self->history->trace, name), 0, 0}));
        MT_TRY(mt_map_put(&self->number_of, key, (uint32_t)samples->functions.count));
    }
    struct mt_sampled_function *function =
        &samples->functions.items[mt_map_get(&self->number_of, key) - 1];
    function->self += own;
    function->total += total;
    return NULL;
}

static struct mt_error *add_sample(struct counter *self, mt_track_id track,
                                   const struct mt_sample_change *sample)
{
    const struct mt_path *paths = self->history->trace->paths.items;
    self->samples->count++;
    self->samples->quality = MT_MAX(self->samples->quality, sample->quality);
    if (!sample->stack)
        return add_frame(self, track, 0, 1, 1);
    for (mt_path_id id = sample->stack; paths[id].parent; id = paths[id].parent)
        MT_TRY(add_frame(self, track, paths[id].name, id == sample->stack, !paths[id].nested));
    return NULL;
}

static struct mt_error *add_segment(struct counter *self, const struct mt_thread_activity *is,
                                    const struct mt_segment *segment)
{
    if (is->kind != MT_CAUSE_RUNNING && is->kind != MT_CAUSE_MISSING)
        return NULL;
    const struct mt_track_history *thread = &self->history->tracks.items[is->thread];
    int64_t count_before = self->samples->count;
    for (size_t i = MT_CHANGES_UNTIL(&thread->samples, mt_add_clamped(segment->ts_ns, -1));
         i < thread->samples.count &&
         thread->samples.items[i].ts_ns < segment->ts_ns + segment->dur_ns;
         i++)
        MT_TRY(add_sample(self, is->thread, &thread->samples.items[i]));
    if (self->samples->count > count_before &&
        mt_trace_track_source(self->history->trace, is->thread)->clock.alignment != MT_OWN_CLOCK)
        self->samples->quality = MT_MAX(self->samples->quality, MT_ESTIMATED);
    return NULL;
}

static int compare_functions(const void *left, const void *right)
{
    const struct mt_sampled_function *a = left;
    const struct mt_sampled_function *b = right;
    if (a->self != b->self)
        return MT_COMPARE(b->self, a->self);
    if (a->total != b->total)
        return MT_COMPARE(b->total, a->total);
    return a->name != b->name ? mt_str_compare(a->text, b->text) : MT_COMPARE(a->track, b->track);
}

struct mt_error *mt_why_samples_find(struct mt_why_samples *samples,
                                     const struct mt_history *history, const struct mt_chain *chain)
{
    struct counter counter = {.samples = samples, .history = history};
    struct mt_error *error = NULL;
    for (size_t i = 0; !error && history->trace->has_samples && i < chain->segments.count; i++) {
        const struct mt_segment *segment = &chain->segments.items[i];
        error = add_segment(&counter, &chain->links.items[segment->link].is, segment);
    }
    mt_map_deinit(&counter.number_of);
    MT_VEC_SORT(&samples->functions, compare_functions);
    return error;
}
