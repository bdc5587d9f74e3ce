#include "why/chain.h"

#include "ring/facts.h"

/* A stretch of one thread that is being explained. */
struct frame {
    mt_track_id thread;
    uint32_t link; /* the wait that led here */
    int64_t to_ns;
    int64_t woke_ns; /* when this thread ended that wait */
    enum mt_quality quality;
};

struct walk {
    struct mt_chain *chain;
    const struct mt_history *history;
    MT_VEC(struct frame) frames;
    struct mt_map followed; /* the threads of the frames */
    struct mt_intern activities;
    bool alone;
};

/* Adds a stretch to the link of this activity, which is made if it is new. */
static struct mt_error *charge(struct walk *self, const struct mt_thread_activity *is,
                               struct mt_segment *stretch)
{
    struct mt_chain *chain = self->chain;
    MT_TRY(mt_intern_add(&self->activities, (struct mt_str){(const char *)is, sizeof *is},
                         &stretch->link));
    MT_TRY(MT_VEC_COVER(&chain->links, stretch->link));
    struct mt_link *link = &chain->links.items[stretch->link];
    link->is = *is;
    link->depth = is->parent ? chain->links.items[is->parent].depth + 1 : 0;
    link->count += !link->count || link->end_ns != stretch->ts_ns;
    link->dur_ns += stretch->dur_ns;
    link->end_ns = stretch->ts_ns + stretch->dur_ns;
    link->quality = MT_MAX(link->quality, stretch->quality);
    return NULL;
}

static struct mt_error *add_segment(struct mt_chain *chain, struct mt_segment segment)
{
    if (chain->segments.count) {
        struct mt_segment *last = MT_VEC_LAST(&chain->segments);
        if (last->link == segment.link && last->path == segment.path &&
            last->quality == segment.quality) {
            last->dur_ns += segment.dur_ns;
            return NULL;
        }
    }
    return MT_VEC_PUSH(&chain->segments, segment);
}

static struct mt_error *enter(struct walk *self, struct frame frame)
{
    MT_TRY(mt_map_put(&self->followed, frame.thread, 1));
    return MT_VEC_PUSH(&self->frames, frame);
}

/* A thread cannot have been in a wait when it woke another, and waits that end form no circle. */
static bool is_contradicted(const struct walk *self, const struct mt_activity_stretch *found)
{
    bool waits = found->is.kind == MT_CAUSE_ELSEWHERE ||
                 (found->is.kind == MT_CAUSE_WAITING && !(found->is.flags & MT_NEVER_WOKEN));
    if (waits && found->woken_ns > MT_VEC_LAST(&self->frames)->woke_ns)
        return true;
    return found->is.kind == MT_CAUSE_ELSEWHERE && mt_map_get(&self->followed, found->is.other);
}

/* Explains the time from *now_ns on, or passes the question on to a waker. */
static struct mt_error *step(struct walk *self, int64_t *now_ns)
{
    struct frame frame = *MT_VEC_LAST(&self->frames);
    struct mt_activity_stretch found =
        mt_activity_at(self->history, frame.thread, *now_ns, self->alone);
    if (is_contradicted(self, &found)) {
        found.is = (struct mt_thread_activity){.kind = MT_CAUSE_MISSING, .thread = frame.thread};
        found.quality = MT_MISSING;
    }
    if (found.is.flags & MT_MAY_BE_CHANCE)
        found.quality = MT_MAX(found.quality, MT_ESTIMATED);
    int64_t until_ns = MT_MIN(found.until_ns, frame.to_ns);
    struct mt_segment stretch = {*now_ns, until_ns - *now_ns, 0, found.path,
                                 MT_MAX(found.quality, frame.quality)};
    found.is.parent = frame.link;
    MT_TRY(charge(self, &found.is, &stretch));
    if (found.is.kind != MT_CAUSE_ELSEWHERE) {
        *now_ns = until_ns;
        return add_segment(self->chain, stretch);
    }
    bool is_wakeup = mt_trace_track(self->history->trace, frame.thread)->kind == MT_TRACK_THREAD;
    return enter(self, (struct frame){found.is.other, stretch.link, until_ns,
                                      is_wakeup ? found.woken_ns : INT64_MAX, stretch.quality});
}

static struct mt_error *walk(struct walk *self, mt_track_id track, struct mt_window window)
{
    MT_TRY(MT_VEC_COVER(&self->chain->links, 0));
    self->chain->links.items[0].dur_ns = window.to_ns - window.from_ns;
    MT_TRY(enter(self, (struct frame){track, 0, window.to_ns, INT64_MAX, MT_VALID}));
    for (int64_t now_ns = window.from_ns; self->frames.count;) {
        if (now_ns < MT_VEC_LAST(&self->frames)->to_ns)
            MT_TRY(step(self, &now_ns));
        else
            mt_map_remove(&self->followed, self->frames.items[--self->frames.count].thread);
    }
    return NULL;
}

struct share {
    uint32_t link;
    uint32_t item; /* a span's name, or a child */
    mt_path_id path;
    int64_t dur_ns;
};

static int compare_items(const void *left, const void *right)
{
    const struct share *a = left;
    const struct share *b = right;
    if (a->link != b->link)
        return MT_COMPARE(a->link, b->link);
    return a->item != b->item ? MT_COMPARE(a->item, b->item) : MT_COMPARE(a->path, b->path);
}

static int compare_shortest(const void *left, const void *right)
{
    const struct share *a = left;
    const struct share *b = right;
    return a->dur_ns != b->dur_ns ? MT_COMPARE(a->dur_ns, b->dur_ns) : MT_COMPARE(b->item, a->item);
}

/* `shares` has room for each segment. */
static void find_main_paths(struct mt_chain *chain, const struct mt_trace *trace,
                            struct share *shares)
{
    size_t count = chain->segments.count;
    for (size_t i = 0; i < count; i++) {
        const struct mt_segment *segment = &chain->segments.items[i];
        shares[i] = (struct share){segment->link, mt_trace_path_name(trace, segment->path),
                                   segment->path, segment->dur_ns};
    }
    qsort(shares, count, sizeof *shares, compare_items);
    int64_t sum_ns = 0;
    for (size_t i = 0; i < count; i++) {
        bool goes_on =
            i && shares[i].link == shares[i - 1].link && shares[i].item == shares[i - 1].item;
        sum_ns = (goes_on ? sum_ns : 0) + shares[i].dur_ns;
        struct mt_link *link = &chain->links.items[shares[i].link];
        if (sum_ns > link->main_ns) {
            link->main_ns = sum_ns;
            link->main_path = shares[i].path;
        }
    }
}

/* `shares` has room for each link. */
static void order_children(struct mt_chain *chain, struct share *shares)
{
    struct mt_link *links = chain->links.items;
    size_t count = chain->links.count - 1;
    for (uint32_t id = 1; id <= count; id++)
        shares[id - 1] = (struct share){links[id].is.parent, id, 0, links[id].dur_ns};
    qsort(shares, count, sizeof *shares, compare_shortest);
    for (size_t i = 0; i < count; i++) {
        links[shares[i].item].next_sibling = links[shares[i].link].first_child;
        links[shares[i].link].first_child = shares[i].item;
    }
}

static bool runs_alone(const struct mt_trace *trace, mt_track_id track)
{
    const struct mt_source *source = mt_trace_track_source(trace, track);
    const struct mt_ring_facts *facts = mt_ring_facts_in(source);
    if (source->has_cpu_time || source->summarized || !facts || mt_ring_has_several_cores(facts) ||
        !mt_track_runs(mt_trace_track(trace, track)))
        return false;
    size_t threads = 0;
    for (mt_track_id id = 1; id < trace->tracks.count; id++)
        threads += mt_trace_track(trace, id)->kind == MT_TRACK_THREAD &&
                   mt_trace_track(trace, id)->source == source->id;
    return threads <= 1;
}

struct mt_error *mt_chain_follow(struct mt_chain *chain, const struct mt_history *history,
                                 mt_track_id track, struct mt_window window)
{
    struct walk self = {
        .chain = chain, .history = history, .alone = runs_alone(history->trace, track)};
    struct mt_error *error = walk(&self, track, window);
    MT_VEC_FREE(&self.frames);
    mt_map_deinit(&self.followed);
    mt_intern_deinit(&self.activities);
    if (error)
        return error;
    struct share *shares =
        calloc(MT_MAX(chain->segments.count, chain->links.count), sizeof *shares);
    if (!shares)
        return mt_error_no_memory();
    find_main_paths(chain, history->trace, shares);
    order_children(chain, shares);
    free(shares);
    return NULL;
}

void mt_chain_deinit(struct mt_chain *chain)
{
    MT_VEC_FREE(&chain->links);
    MT_VEC_FREE(&chain->segments);
}
