#include "capture/moment_keeper.h"

#include <math.h>

#include "event/held.h"
#include "event/words.h"
#include "print/breach.h"

/* A moment leaves room in the history for the events after its case. */
enum {
    HISTORY_EVENTS = 128 * 1024,
    MARGIN_EVENTS = HISTORY_EVENTS / 8,
    MOST_MOMENTS = 16,
    MOST_MARKS = 4
};

#define LEAST_MARGIN_NS (MT_NS_PER_SECOND / 100)
#define MOST_MARGIN_NS MT_NS_PER_SECOND

static struct mt_event *event_at(const struct mt_moment_keeper *self, int64_t number)
{
    return &self->history.items[number % HISTORY_EVENTS];
}

static int64_t oldest_number(const struct mt_moment_keeper *self)
{
    return self->events - (int64_t)self->history.count;
}

static int64_t end_of(const struct mt_event *event)
{
    return event->ts_ns + (event->kind == MT_EVENT_GAP && !event->track ? event->dur_ns : 0);
}

/* Returns the number of the first event in the history that is not earlier than this. */
static int64_t find_event(const struct mt_moment_keeper *self, int64_t ts_ns)
{
    int64_t low = oldest_number(self);
    for (int64_t high = self->events; low < high;) {
        int64_t middle = low + (high - low) / 2;
        if (event_at(self, middle)->ts_ns < ts_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const struct mt_moment_mark *worst_mark(const struct mt_moment *moment)
{
    const struct mt_moment_mark *worst = moment->marks.items;
    for (size_t i = 1; i < moment->marks.count; i++)
        if (moment->marks.items[i].excess > worst->excess)
            worst = &moment->marks.items[i];
    return worst;
}

/* Returns the moment to give up: of the budget that has the most, the mildest but the first. So a
 * budget that breaks all the time cannot crowd out a rare one. */
static size_t find_least_wanted(const struct mt_moments *moments)
{
    size_t found = moments->list.count - 1;
    size_t most_rivals = 0;
    for (size_t i = 0; i < moments->list.count; i++) {
        const struct mt_moment_mark *mark = worst_mark(&moments->list.items[i]);
        size_t rivals = 0;
        bool is_first = true;
        for (size_t k = 0; k < moments->list.count; k++) {
            bool same = k != i && worst_mark(&moments->list.items[k])->rule == mark->rule;
            rivals += same;
            is_first &= !same || k > i;
        }
        bool milder = mark->excess <= worst_mark(&moments->list.items[found])->excess;
        if (!is_first && (rivals > most_rivals || (rivals == most_rivals && milder))) {
            found = i;
            most_rivals = rivals;
        }
    }
    return found;
}

static struct mt_moment take_out(struct mt_moments *moments, size_t index)
{
    struct mt_moment taken = moments->list.items[index];
    memmove(moments->list.items + index, moments->list.items + index + 1,
            (--moments->list.count - index) * sizeof taken);
    return taken;
}

/* Returns whether the moment that was dropped is the one without events. */
static bool drop_least_wanted(struct mt_moments *moments)
{
    struct mt_moment dropped = take_out(moments, find_least_wanted(moments));
    bool was_new = !dropped.events.size;
    mt_moment_deinit(&dropped);
    return was_new;
}

struct event_writer {
    struct mt_coder coder;
    int64_t now_ns;
};

static struct mt_error *write_event(struct event_writer *writer, struct mt_event event)
{
    struct mt_arg args[MT_MOMENT_ARGS];
    event.ts_ns = MT_MAX(event.ts_ns, writer->now_ns);
    mt_code_event(&writer->coder, &event, writer->now_ns, args);
    writer->now_ns = event.ts_ns;
    return mt_buf_error(writer->coder.out);
}

/* Moves an event to the start of the moment, as the pairing does for --from. */
static struct mt_error *write_standing(void *state, const struct mt_event *event)
{
    struct event_writer *writer = state;
    struct mt_event moved = *event;
    moved.quality = MT_MAX(moved.quality, MT_ESTIMATED);
    moved.flags |= MT_EVENT_SYNTHETIC | MT_EVENT_CARRIED_IN;
    if (moved.kind == MT_EVENT_GAP)
        moved.dur_ns -= writer->now_ns - moved.ts_ns;
    return moved.kind == MT_EVENT_GAP && moved.dur_ns <= 0 ? NULL : write_event(writer, moved);
}

static struct mt_error *write_start(struct mt_moment_keeper *self, struct mt_moment *moment,
                                    struct mt_standing *standing)
{
    MT_TRY(mt_standing_visit(&self->before_history, mt_standing_add, standing));
    for (int64_t number = oldest_number(self); number < moment->first_number; number++)
        MT_TRY(mt_standing_add(standing, event_at(self, number)));
    struct event_writer writer = {{.out = &moment->standing, .trace = self->trace},
                                  moment->from_ns};
    return mt_standing_visit(standing, write_standing, &writer);
}

static struct mt_error *write_moment(struct mt_moment_keeper *self, struct mt_moment *moment)
{
    struct mt_standing standing = {0};
    struct mt_error *error = write_start(self, moment, &standing);
    mt_standing_deinit(&standing);
    struct event_writer writer = {{.out = &moment->events, .trace = self->trace}, moment->from_ns};
    for (int64_t number = moment->first_number; number < self->events && !error; number++)
        error = write_event(&writer, *event_at(self, number));
    return error;
}

static size_t total_bytes(const struct mt_moments *moments)
{
    size_t bytes = 0;
    for (size_t i = 0; i < moments->list.count; i++)
        bytes += moments->list.items[i].standing.size + moments->list.items[i].events.size;
    return bytes;
}

static int compare_starts(const void *a, const void *b)
{
    return MT_COMPARE(((const struct mt_moment *)a)->first_number,
                      ((const struct mt_moment *)b)->first_number);
}

/* Ends the pending moment after the latest event, and at `until_ns` at the latest. */
static struct mt_error *keep_pending(struct mt_moment_keeper *self, int64_t until_ns)
{
    struct mt_moments *moments = &self->moments;
    self->pending.to_ns =
        MT_MAX(MT_MIN(self->pending.to_ns, until_ns), end_of(event_at(self, self->events - 1)));
    MT_TRY(MT_VEC_PUSH(&moments->list, self->pending));
    self->pending = (struct mt_moment){0};
    if (moments->list.count > MOST_MOMENTS && drop_least_wanted(moments))
        return NULL;
    MT_TRY(write_moment(self, MT_VEC_LAST(&moments->list)));
    while (total_bytes(moments) > self->most_bytes)
        drop_least_wanted(moments);
    MT_VEC_SORT(&moments->list, compare_starts);
    self->changes++;
    return NULL;
}

/* The pairing makes these again from the other events. */
static bool is_derived(const struct mt_moment_keeper *self, const struct mt_event *event)
{
    if (!(event->flags & MT_EVENT_SYNTHETIC) || event->kind != MT_EVENT_COUNTER)
        return false;
    return mt_trace_track(self->trace, event->track)->derived &&
           mt_str_is(mt_trace_name(self->trace, event->name), MT_HEAP_COUNTER_NAME);
}

static struct mt_error *add_event(void *state, const struct mt_event *event,
                                  const struct mt_span *span)
{
    (void)span;
    struct mt_moment_keeper *self = state;
    if (event->kind == MT_EVENT_SAMPLE || is_derived(self, event))
        return NULL;
    if (self->pending.marks.count && (event->ts_ns > self->pending.to_ns ||
                                      self->events - self->pending.first_number >= HISTORY_EVENTS))
        MT_TRY(keep_pending(self, event->ts_ns));
    if (self->history.count < HISTORY_EVENTS) {
        MT_TRY(MT_VEC_COVER(&self->history, self->history.count));
    } else {
        struct mt_event *oldest = event_at(self, self->events);
        MT_TRY(mt_standing_add(&self->before_history, oldest));
        self->forgotten_ns = end_of(oldest);
        mt_event_release(oldest);
    }
    struct mt_event *kept = event_at(self, self->events++);
    *kept = *event;
    return mt_event_hold(kept);
}

struct mt_sink mt_moment_keeper_sink(struct mt_moment_keeper *keeper)
{
    return (struct mt_sink){add_event, keeper};
}

/* Makes the pending moment start early enough for the case, as far as the history allows. */
static void extend_back(struct mt_moment_keeper *self, int64_t begin_ns, int64_t margin_ns)
{
    int64_t from_ns = MT_MAX(mt_add_clamped(begin_ns, -margin_ns), self->trace->begin_ns);
    int64_t first = MT_MAX(find_event(self, from_ns), find_event(self, begin_ns) - MARGIN_EVENTS);
    first = MT_MAX(first, self->events - (HISTORY_EVENTS - MARGIN_EVENTS));
    first = MT_MIN(first, self->events - 1);
    if (self->pending.marks.count && self->pending.first_number <= first)
        return;
    self->pending.first_number = first;
    self->pending.from_ns = first > oldest_number(self)
                                ? MT_MAX(from_ns, end_of(event_at(self, first - 1)))
                            : first ? MT_MAX(from_ns, self->forgotten_ns)
                                    : from_ns;
    self->pending.from_ns = MT_MIN(self->pending.from_ns, event_at(self, first)->ts_ns);
}

/* Returns the mark that was made while this case was still open, or NULL. */
static struct mt_moment_mark *find_open_mark(const struct mt_moment *moment,
                                             const struct mt_breach *breach)
{
    for (size_t i = 0; breach->stage == MT_BREACH_ENDED && i < moment->marks.count; i++) {
        struct mt_moment_mark *mark = &moment->marks.items[i];
        if (mark->still_open && mark->rule == breach->rule && mark->track == breach->track &&
            mark->ts_ns == breach->begin_ns)
            return mark;
    }
    return NULL;
}

/* A case that was kept while it was open is kept anew up to its end, if its events are still in the
 * history. Otherwise its start and its end are two moments. */
static void reopen(struct mt_moment_keeper *self, const struct mt_breach *breach)
{
    struct mt_moments *moments = &self->moments;
    for (size_t i = 0; i < moments->list.count && !self->pending.marks.count; i++) {
        const struct mt_moment *moment = &moments->list.items[i];
        if (!find_open_mark(moment, breach) ||
            self->events - moment->first_number > HISTORY_EVENTS - MARGIN_EVENTS)
            continue;
        self->pending = take_out(moments, i);
        mt_buf_deinit(&self->pending.standing);
        mt_buf_deinit(&self->pending.events);
    }
}

static double excess_of(const struct mt_breach *breach)
{
    double limit = mt_value_as_real(breach->rule->limit.value);
    return fabs(mt_value_as_real(breach->value) - limit) / (limit != 0 ? fabs(limit) : 1);
}

/* Sets *place to the mark that the case gets, or to NULL if it is milder than all but the first. */
static struct mt_error *find_place(struct mt_moment *moment, const struct mt_breach *breach,
                                   struct mt_moment_mark **place)
{
    *place = find_open_mark(moment, breach);
    if (*place)
        return NULL;
    if (moment->marks.count < MOST_MARKS) {
        MT_TRY(MT_VEC_PUSH(&moment->marks, (struct mt_moment_mark){0}));
        *place = MT_VEC_LAST(&moment->marks);
        return NULL;
    }
    double least = excess_of(breach);
    for (size_t i = 1; i < moment->marks.count; i++) {
        if (moment->marks.items[i].excess < least) {
            *place = &moment->marks.items[i];
            least = (*place)->excess;
        }
    }
    return NULL;
}

struct mt_error *mt_moment_keeper_add(struct mt_moment_keeper *self, const struct mt_breach *breach)
{
    self->moments.cases += breach->stage != MT_BREACH_ENDED;
    if (!self->events)
        return NULL;
    reopen(self, breach);
    int64_t margin_ns =
        MT_MIN(MT_MAX(breach->end_ns - breach->begin_ns, LEAST_MARGIN_NS), MOST_MARGIN_NS);
    extend_back(self, breach->begin_ns, margin_ns);
    int64_t to_ns = mt_add_clamped(breach->end_ns, margin_ns);
    self->pending.to_ns = self->pending.marks.count ? MT_MAX(self->pending.to_ns, to_ns) : to_ns;

    struct mt_moment_mark *mark;
    MT_TRY(find_place(&self->pending, breach, &mark));
    if (!mark)
        return NULL;
    struct mt_breach told = *breach;
    if (told.stage == MT_BREACH_ENDED && find_open_mark(&self->pending, breach))
        told.stage = MT_BREACH_WHOLE;
    mt_buf_deinit(&mark->text);
    *mark = (struct mt_moment_mark){.ts_ns = breach->begin_ns,
                                    .rule = breach->rule,
                                    .track = breach->track,
                                    .still_open = breach->stage == MT_BREACH_STILL_OPEN,
                                    .excess = excess_of(breach)};
    mt_breach_describe(&mark->text, self->report, &told);
    return mt_buf_error(&mark->text);
}

struct mt_error *mt_moment_keeper_finish(struct mt_moment_keeper *keeper)
{
    return keeper->pending.marks.count ? keep_pending(keeper, keeper->trace->end_ns) : NULL;
}

void mt_moment_keeper_deinit(struct mt_moment_keeper *keeper)
{
    for (size_t i = 0; i < keeper->history.count; i++)
        mt_event_release(&keeper->history.items[i]);
    MT_VEC_FREE(&keeper->history);
    mt_standing_deinit(&keeper->before_history);
    mt_moment_deinit(&keeper->pending);
    mt_moments_deinit(&keeper->moments);
}
