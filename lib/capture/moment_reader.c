#include "capture/moment_reader.h"

/* What the pairing adds to. */
struct totals {
    MT_VEC(struct mt_path) paths;
    MT_VEC(struct mt_track) tracks;
    int64_t missing_ns;
    int64_t partly_missing_ns;
};

/* One series of coded events. */
struct series {
    struct mt_coder coder;
    int64_t now_ns;
    int64_t number; /* of its next event */
};

struct moment_reader {
    struct mt_reader reader;
    const struct mt_moments *moments;
    struct mt_source *source;
    struct totals whole;
    int64_t unmatched_ends;
    size_t next_moment;
    struct series standing;
    struct series events;
    int64_t next_number; /* the events before this one have been given or left out */
    int64_t now_ns;
    int64_t kept_until_ns;
    bool ended;
    struct mt_event event;
    struct mt_arg args[MT_MOMENT_ARGS];
};

static struct mt_error *read_event(struct moment_reader *self, struct series *series)
{
    self->event = (struct mt_event){0};
    mt_code_event(&series->coder, &self->event, series->now_ns, self->args);
    series->now_ns = self->event.ts_ns;
    series->number++;
    if (mt_coder_is_intact(&series->coder))
        return NULL;
    return mt_error_new("%s: a moment in its summary is damaged; check it with 'mtrace capture "
                        "verify'",
                        self->source->name);
}

static struct series series_of(const struct moment_reader *self, const struct mt_moment *moment,
                               const struct mt_buf *bytes)
{
    return (struct series){{.in = {mt_buf_str(bytes)}, .trace = self->source->trace},
                           moment->from_ns,
                           moment->first_number};
}

/* The gap ends whatever is under way. */
static void make_gap(struct moment_reader *self, int64_t until_ns)
{
    int64_t since_ns = MT_MAX(self->now_ns, self->kept_until_ns);
    self->now_ns = MT_MAX(since_ns, until_ns);
    self->event = (struct mt_event){.kind = MT_EVENT_GAP,
                                    .quality = MT_MISSING,
                                    .flags = MT_EVENT_RESTART,
                                    .ts_ns = since_ns,
                                    .dur_ns = self->now_ns - since_ns};
    self->event.flags |= self->event.dur_ns ? 0 : MT_EVENT_SYNTHETIC;
}

/* Returns whether a gap comes first. It does not if the moment overlaps the previous one. */
static bool begin_moment(struct moment_reader *self)
{
    const struct mt_moment *moment = &self->moments->list.items[self->next_moment];
    bool apart = !self->next_moment++ || moment->first_number > self->next_number ||
                 moment->from_ns > self->kept_until_ns;
    if (apart) {
        make_gap(self, moment->from_ns);
        self->standing = series_of(self, moment, &moment->standing);
        self->next_number = moment->first_number;
    }
    self->events = series_of(self, moment, &moment->events);
    self->kept_until_ns = MT_MAX(self->kept_until_ns, moment->to_ns);
    return apart;
}

static void restore_totals(struct moment_reader *self)
{
    struct mt_trace *trace = self->source->trace;
    self->source->health.counts[MT_UNMATCHED_ENDS] = self->unmatched_ends;
    if (!self->source->summarized)
        return;
    for (size_t id = 0; id < self->whole.paths.count; id++)
        trace->paths.items[id] = self->whole.paths.items[id];
    for (size_t id = 0; id < self->whole.tracks.count; id++)
        trace->tracks.items[id] = self->whole.tracks.items[id];
    trace->missing_ns = self->whole.missing_ns;
    trace->partly_missing_ns = self->whole.partly_missing_ns;
}

/* Returns whether the event is for the pairing, which has once derived some of them itself. */
static bool prepare(struct moment_reader *self)
{
    struct mt_event *event = &self->event;
    event->ts_ns = self->now_ns = MT_MAX(event->ts_ns, self->now_ns);
    if (event->kind == MT_EVENT_GAP) {
        event->dur_ns = MT_MIN(event->dur_ns, self->source->trace->end_ns - event->ts_ns);
        self->now_ns += event->track ? 0 : event->dur_ns;
        if (event->flags & MT_EVENT_SAME_RUN) /* the calls that end here have their events */
            event->flags &= ~(unsigned)MT_EVENT_RESTART;
    }
    return event->kind != MT_EVENT_FREE || !(event->flags & MT_EVENT_SYNTHETIC);
}

static struct mt_error *next(struct mt_reader *reader, const struct mt_event **event)
{
    struct moment_reader *self = (struct moment_reader *)reader;
    *event = &self->event;
    while (!self->ended) {
        if (self->standing.coder.in.rest.size) {
            MT_TRY(read_event(self, &self->standing));
            if (prepare(self))
                return NULL;
        } else if (self->events.coder.in.rest.size) {
            MT_TRY(read_event(self, &self->events));
            bool is_new = self->events.number > self->next_number;
            self->next_number += is_new;
            if (is_new && prepare(self))
                return NULL;
        } else if (self->next_moment == self->moments->list.count) {
            self->ended = true;
            make_gap(self, self->source->trace->end_ns);
            if (self->event.dur_ns)
                return NULL;
        } else if (begin_moment(self)) {
            return NULL;
        }
    }
    restore_totals(self);
    *event = NULL;
    return NULL;
}

static void close_reader(struct mt_reader *reader)
{
    struct moment_reader *self = (struct moment_reader *)reader;
    MT_VEC_FREE(&self->whole.paths);
    MT_VEC_FREE(&self->whole.tracks);
    free(self);
}

static struct mt_error *set_totals_aside(struct mt_trace *trace, struct totals *whole)
{
    for (size_t id = 0; id < trace->paths.count; id++)
        MT_TRY(MT_VEC_PUSH(&whole->paths, trace->paths.items[id]));
    for (size_t id = 0; id < trace->tracks.count; id++) {
        struct mt_track *track = &trace->tracks.items[id];
        MT_TRY(MT_VEC_PUSH(&whole->tracks, *track));
        track->cpu_ns = 0;
        track->has_priority = false;
        memset(track->state_ns, 0, sizeof track->state_ns);
    }
    whole->missing_ns = trace->missing_ns;
    whole->partly_missing_ns = trace->partly_missing_ns;
    trace->missing_ns = trace->partly_missing_ns = 0;
    return NULL;
}

/* A time window scales the facts by its share of the events that it sees. */
static struct mt_error *narrow_to_moments(struct moment_reader *self)
{
    struct mt_trace *trace = self->source->trace;
    struct moment_reader counter = *self;
    int64_t recorded = 0;
    for (const struct mt_event *event = &counter.event; event;) {
        MT_TRY(next(&counter.reader, &event));
        recorded += event && event->kind != MT_EVENT_GAP && !(event->flags & MT_EVENT_SYNTHETIC);
    }
    mt_source_narrow(self->source, MT_MIN(recorded, trace->events), trace->events);
    MT_VEC_FREE(&trace->paths);
    for (size_t id = 0; id < trace->tracks.count; id++)
        trace->tracks.items[id].root = 0;
    return NULL;
}

struct mt_error *mt_moment_reader_open(const struct mt_moments *moments, struct mt_source *source,
                                       struct mt_reader **out)
{
    struct moment_reader *self = malloc(sizeof *self);
    if (!self)
        return mt_error_no_memory();
    *self = (struct moment_reader){.reader = {.next = next, .close = close_reader},
                                   .moments = moments,
                                   .source = source,
                                   .unmatched_ends = source->health.counts[MT_UNMATCHED_ENDS],
                                   .now_ns = source->trace->begin_ns,
                                   .kept_until_ns = source->trace->begin_ns};
    *out = &self->reader;
    MT_TRY(set_totals_aside(source->trace, &self->whole));
    return source->summarized ? NULL : narrow_to_moments(self);
}
