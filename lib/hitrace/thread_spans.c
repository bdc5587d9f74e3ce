#include "hitrace/thread_spans.h"

#include <assert.h>

/* Only spans whose ends were not recorded pile up, so a search need not go deep. */
enum { SEARCHED_SPANS = 16 };

static struct mt_span_thread *writer(const struct mt_thread_spans *self)
{
    mt_track_id id = self->reading->thread;
    return id < self->threads.count ? &self->threads.items[id] : NULL;
}

/* A thread that writes a mark is not waiting for a reply, so a call without one has failed. */
static bool ends_at_mark(const struct mt_thread_spans *self, const struct mt_thread_span *span)
{
    return span->kind == MT_BINDER_CALL &&
           mt_span_fate(self->reading, span->number) & MT_FATE_UNENDED;
}

struct mt_error *mt_thread_span_begin(struct mt_thread_spans *self, struct mt_thread_span span,
                                      const char *category, struct mt_str name, mt_track_id *track)
{
    struct mt_span_reading *reading = self->reading;
    assert(reading->thread);
    MT_TRY(MT_VEC_COVER(&self->threads, reading->thread));
    struct mt_span_thread *thread = writer(self);
    span.number = reading->number;
    span.marks = thread->marks;
    unsigned fate = mt_span_fate(reading, span.number);
    if (fate & MT_FATE_STRADDLES && !(fate & MT_FATE_NESTS_UNTIL && ends_at_mark(self, &span))) {
        if (!thread->overflow)
            MT_TRY(
                mt_side_track(reading->tracks, reading->thread, " (overflow)", &thread->overflow));
        span.track = thread->overflow;
    } else {
        MT_TRY(MT_VEC_PUSH(&thread->nested, span.marks));
        span.level = (uint32_t)thread->nested.count;
        span.track = reading->thread;
    }
    *track = span.track;
    MT_TRY(MT_VEC_PUSH(&thread->spans, span));
    if (!thread->watched)
        MT_TRY(MT_VEC_PUSH(&self->watched, reading->thread));
    thread->watched = true;
    MT_TRY(mt_span_learn(reading, span.number, MT_FATE_UNENDED, 0));
    return mt_span_start(reading, MT_EVENT_BEGIN, span.track, category, name);
}

struct mt_thread_span *mt_thread_span_top(const struct mt_thread_spans *self,
                                          enum mt_thread_span_kind kind)
{
    struct mt_span_thread *thread = writer(self);
    return thread && thread->spans.count && MT_VEC_LAST(&thread->spans)->kind == kind
               ? MT_VEC_LAST(&thread->spans)
               : NULL;
}

/* Takes the span off its track, and returns the track on which to emit its end. That is 0 if it has
 * ended already, or if a mark is open inside it: then it ends with the mark around it. */
static mt_track_id release(struct mt_span_thread *thread, struct mt_thread_span *span)
{
    mt_track_id track = span->track;
    span->track = 0;
    if (!track || !span->level)
        return track;
    if (span->level != thread->nested.count || span->marks != thread->marks)
        return 0;
    thread->nested.count--;
    return track;
}

/* Removes the writer's innermost span, and gives what release() does. */
static struct mt_error *pop(struct mt_thread_spans *self, unsigned cleared_fate, mt_track_id *track)
{
    struct mt_span_thread *thread = writer(self);
    struct mt_thread_span *span = &thread->spans.items[--thread->spans.count];
    bool straddles = span->marks != thread->marks;
    if (self->reading->planning) /* nothing is emitted, so no mark is in the way */
        thread->nested.count = thread->spans.count;
    else
        *track = release(thread, span);
    return mt_span_learn(self->reading, span->number, straddles ? MT_FATE_STRADDLES : 0,
                         cleared_fate);
}

static struct mt_error *give_up(struct mt_thread_spans *self)
{
    mt_track_id track = 0;
    MT_TRY(pop(self, 0, &track));
    return mt_span_cut(self->reading, track, MT_ESTIMATED);
}

struct mt_error *mt_thread_span_give_up(struct mt_thread_spans *self, enum mt_thread_span_kind kind)
{
    return mt_thread_span_top(self, kind) ? give_up(self) : NULL;
}

struct mt_error *mt_thread_span_surface(struct mt_thread_spans *self, enum mt_thread_span_kind kind,
                                        uint64_t id, struct mt_thread_span **span)
{
    struct mt_span_thread *thread = writer(self);
    *span = NULL;
    size_t count = thread ? thread->spans.count : 0;
    for (size_t inside = 0; inside < MT_MIN(count, SEARCHED_SPANS); inside++) {
        struct mt_thread_span *found = &thread->spans.items[count - 1 - inside];
        if (found->kind != kind || found->id != id)
            continue;
        while (thread->spans.count > count - inside)
            MT_TRY(give_up(self));
        *span = found;
        break;
    }
    return NULL;
}

struct mt_error *mt_thread_span_end(struct mt_thread_spans *self, enum mt_quality quality)
{
    if (MT_VEC_LAST(&writer(self)->spans)->near_loss)
        quality = MT_DEGRADED;
    mt_track_id track = 0;
    MT_TRY(pop(self, MT_FATE_UNENDED | MT_FATE_NESTS_UNTIL, &track));
    return mt_span_end(self->reading, track, quality);
}

/* Cuts short the span at this index, and those inside it. */
static struct mt_error *cut_from(struct mt_thread_spans *self, struct mt_span_thread *thread,
                                 size_t index, enum mt_quality quality)
{
    for (size_t at = thread->spans.count; at > index; at--)
        MT_TRY(mt_span_cut(self->reading, release(thread, &thread->spans.items[at - 1]), quality));
    return NULL;
}

/* Forgets that the spans above this level are open on the thread's own track. */
static void drop_levels(struct mt_span_thread *thread, size_t level)
{
    thread->nested.count = level;
    for (size_t i = 0; i < thread->spans.count; i++)
        if (thread->spans.items[i].level > level)
            thread->spans.items[i].track = 0;
}

static struct mt_error *learn_from_mark(struct mt_thread_spans *self, struct mt_span_thread *thread,
                                        bool ends)
{
    struct mt_span_reading *reading = self->reading;
    struct mt_thread_span *top = MT_VEC_LAST(&thread->spans);
    if (!top->holds_marks && top->marks == thread->marks &&
        !(mt_map_get(reading->fates, top->number) & MT_FATE_STRADDLES))
        MT_TRY(mt_span_learn(reading, top->number, MT_FATE_NESTS_UNTIL, 0));
    top->holds_marks = true;
    for (size_t at = thread->spans.count; ends && thread->marks && at; at--) {
        struct mt_thread_span *span = &thread->spans.items[at - 1];
        if (span->marks < thread->marks)
            break;
        span->marks = thread->marks - 1;
        MT_TRY(mt_span_learn(reading, span->number, MT_FATE_STRADDLES, 0));
    }
    return NULL;
}

/* The thread has exited, or a loss has ended all that is open on its track. */
static struct mt_error *unwind(struct mt_thread_spans *self, struct mt_span_thread *thread)
{
    drop_levels(thread, 0);
    thread->marks = 0;
    return cut_from(self, thread, 0, MT_ESTIMATED);
}

/* Makes the innermost mark the innermost span of the thread's track. */
static struct mt_error *uncover_mark(struct mt_thread_spans *self, mt_track_id id)
{
    struct mt_span_thread *thread = &self->threads.items[id];
    size_t level = thread->nested.count;
    for (; level && thread->nested.items[level - 1] == thread->marks; level--)
        MT_TRY(mt_span_cut(self->reading, id, MT_ESTIMATED));
    if (level < thread->nested.count)
        drop_levels(thread, level);
    return NULL;
}

struct mt_error *mt_thread_spans_see_mark(struct mt_thread_spans *self, struct mt_event *mark)
{
    MT_TRY(MT_VEC_COVER(&self->threads, mark->track));
    struct mt_span_thread *thread = &self->threads.items[mark->track];
    if (mark->flags & MT_EVENT_UNWIND)
        return unwind(self, thread);
    bool ends = mark->kind == MT_EVENT_END;
    if (thread->spans.count && self->reading->planning)
        MT_TRY(learn_from_mark(self, thread, ends));
    else if (thread->spans.count && ends_at_mark(self, MT_VEC_LAST(&thread->spans)))
        MT_TRY(cut_from(self, thread, thread->spans.count - 1, MT_ESTIMATED));
    if (!ends) {
        thread->marks++;
    } else if (!thread->marks) {
        mark->flags |= thread->nested.count ? MT_EVENT_UNMATCHED : 0;
    } else {
        if (!self->reading->planning)
            MT_TRY(uncover_mark(self, mark->track));
        thread->marks--;
    }
    return NULL;
}

static struct mt_error *lose_sight(struct mt_thread_spans *self, struct mt_span_thread *thread)
{
    size_t first_unended = thread->spans.count;
    for (size_t at = thread->spans.count; at && !thread->spans.items[at - 1].near_loss; at--) {
        struct mt_thread_span *span = &thread->spans.items[at - 1];
        span->near_loss = true;
        if (mt_span_fate(self->reading, span->number) & MT_FATE_UNENDED)
            first_unended = at - 1;
    }
    return cut_from(self, thread, first_unended, MT_DEGRADED);
}

struct mt_error *mt_thread_spans_lose(struct mt_thread_spans *self,
                                      const struct mt_scheduler *scheduler)
{
    size_t running = 0;
    for (size_t i = 0; i < self->watched.count; i++) {
        mt_track_id id = self->watched.items[i];
        struct mt_span_thread *thread = &self->threads.items[id];
        thread->watched = mt_scheduler_state(scheduler, id) == MT_RUNNING;
        if (thread->watched)
            self->watched.items[running++] = id;
        else
            MT_TRY(lose_sight(self, thread));
    }
    self->watched.count = running;
    return NULL;
}

void mt_thread_spans_deinit(struct mt_thread_spans *self)
{
    for (size_t i = 0; i < self->threads.count; i++) {
        MT_VEC_FREE(&self->threads.items[i].spans);
        MT_VEC_FREE(&self->threads.items[i].nested);
    }
    MT_VEC_FREE(&self->threads);
    MT_VEC_FREE(&self->watched);
}
