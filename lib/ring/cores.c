#include "ring/cores.h"

#include "base/number.h"
#include "ring/alignment.h"

/* The other cores wait for a silent one until they have this much, or in a live stream, this long.
 */
enum { MOST_BYTES = 12 * 1024 * 1024, MOST_LIVE_SECONDS = 2 };

static bool is_known(const struct mt_ring_cores *self, unsigned core)
{
    return self->selection->facts->cores >> core & 1;
}

static struct mt_error *enqueue(struct mt_ring_cores *self, struct mt_ring_dump *dump)
{
    struct mt_ring_lane *lane = &self->lanes[dump->core];
    lane->silent = false;
    bool has_records = dump->records.packed.count;
    if (!has_records && dump->link != MT_RING_SEAMLESS)
        return NULL;
    MT_TRY(mt_ring_add_halts(&lane->halts, dump));
    /* A piece accounts for the time up to its end, even without events. */
    if (dump->streamed && (!has_records || dump->end_ticks > mt_ring_last_ticks(dump)))
        MT_TRY(
            mt_ring_records_add(&dump->records, (struct mt_ring_record){.kind = MT_RING_DETAIL,
                                                                        .ticks = dump->end_ticks}));
    MT_TRY(MT_VEC_PUSH(&lane->dumps, *dump));
    self->bytes += mt_ring_dump_bytes(dump);
    *dump = (struct mt_ring_dump){0};
    return NULL;
}

static void retire(struct mt_ring_cores *self, struct mt_ring_lane *lane)
{
    struct mt_ring_dump *dumps = lane->dumps.items;
    self->bytes -= mt_ring_dump_bytes(dumps);
    lane->ended = dumps->streamed ? dumps->last_piece : !dumps->dropped;
    mt_ring_dump_deinit(dumps);
    memmove(dumps, dumps + 1, --lane->dumps.count * sizeof *dumps);
    lane->has_head = false;
}

static bool has_waited_enough(const struct mt_ring_cores *self, const struct mt_ring_lane *lane)
{
    if (!self->selection->live || lane->dumps.count < 2)
        return false;
    const struct mt_ring_dump *last = MT_VEC_LAST(&lane->dumps);
    return !last->streamed ||
           mt_ring_last_ticks(last) - mt_ring_first_ticks(&lane->dumps.items[1]) >
               (uint64_t)MOST_LIVE_SECONDS * last->frequency;
}

static bool is_full(const struct mt_ring_cores *self)
{
    bool waited = false;
    size_t most = 0;
    for (unsigned core = 0; core < self->count; core++) {
        waited |= has_waited_enough(self, &self->lanes[core]);
        most = MT_MAX(most, self->lanes[core].dumps.count);
    }
    return waited || (self->bytes > MOST_BYTES && most > 1);
}

/* To tell which saves belong together, it takes two of each core. */
static bool needs_more(const struct mt_ring_cores *self)
{
    bool lacks = !self->bytes;
    for (unsigned core = 0; core < self->count; core++) {
        const struct mt_ring_lane *lane = &self->lanes[core];
        bool saves = lane->dumps.count && !lane->dumps.items[0].streamed && !self->selection->live;
        lacks |= is_known(self, core) && !lane->silent && lane->dumps.count < 1U + saves;
    }
    return lacks && !self->input_ended && !is_full(self);
}

static struct mt_error *gather(struct mt_ring_cores *self)
{
    for (;;) {
        self->count = MT_RING_CORES - (unsigned)__builtin_clzll(self->selection->facts->cores | 1);
        if (!needs_more(self))
            break;
        struct mt_ring_dump dump = {0};
        bool found = false;
        struct mt_error *error = mt_dump_selection_next(self->selection, &dump, &found);
        self->input_ended = !found;
        if (!error && found)
            error = enqueue(self, &dump);
        mt_ring_dump_deinit(&dump);
        MT_TRY(error);
    }
    for (unsigned core = 0; core < self->count; core++)
        self->lanes[core].silent = self->selection->live && !self->lanes[core].dumps.count;
    return NULL;
}

static int64_t time_of(const struct mt_ring_cores *self, const struct mt_ring_lane *lane,
                       uint64_t ticks)
{
    return mt_ring_convert(mt_add_clamped((int64_t)ticks, lane->shift),
                           lane->dumps.items[0].frequency, self->frequency);
}

static int64_t end_of(const struct mt_ring_cores *self, const struct mt_ring_lane *lane)
{
    return time_of(self, lane, mt_ring_last_ticks(lane->dumps.items));
}

static void peek(const struct mt_ring_cores *self, struct mt_ring_lane *lane)
{
    struct mt_ring_place place = lane->place;
    lane->next_time = mt_ring_records_next(&lane->dumps.items[0].records, &place, &lane->next)
                          ? time_of(self, lane, lane->next.ticks)
                          : INT64_MAX;
}

static void pass(const struct mt_ring_cores *self, struct mt_ring_lane *lane)
{
    mt_ring_follow_context(&lane->context, &lane->next);
    lane->place = (struct mt_ring_place){lane->place.next + 1, lane->next.ticks};
    peek(self, lane);
}

static void take_head(const struct mt_ring_cores *self, struct mt_ring_lane *lane)
{
    lane->in_round = lane->has_head = lane->is_new = true;
    lane->place = (struct mt_ring_place){0};
    peek(self, lane);
}

static bool has_running_stream(const struct mt_ring_cores *self)
{
    bool runs = false;
    for (const struct mt_ring_lane *lane = self->lanes; lane < self->lanes + self->count; lane++)
        runs |= lane->in_round && (lane->dumps.count || !lane->ended);
    return runs;
}

/* A stream that appears late joins the round, unless it belongs to a time that has long passed. */
static void join_round(struct mt_ring_cores *self, struct mt_ring_lane *lane)
{
    const struct mt_ring_dump *dump = lane->dumps.items;
    lane->shift = mt_ring_wraps_to(dump, mt_ring_first_ticks(dump),
                                   mt_ring_convert(self->now, self->frequency, dump->frequency));
    if (end_of(self, lane) >= self->now || (self->selection->live && has_running_stream(self)))
        take_head(self, lane);
    else
        mt_source_warn(self->selection->source,
                       "the stream of core %u comes too far behind the others in the input, so it "
                       "is shown after them; record all cores into one file as they arrive",
                       dump->core);
}

/* Takes the next pieces of the round's streams. Returns false if the round is over. */
static bool continue_round(struct mt_ring_cores *self)
{
    bool goes_on = false;
    for (struct mt_ring_lane *lane = self->lanes; lane < self->lanes + self->count; lane++) {
        bool has_piece = !lane->has_head && lane->dumps.count && lane->dumps.items[0].streamed;
        if (has_piece && !lane->in_round)
            join_round(self, lane);
        else if (has_piece && lane->dumps.items[0].link == MT_RING_SEAMLESS)
            take_head(self, lane);
        goes_on |= lane->has_head;
    }
    return goes_on;
}

static bool overlap(const struct mt_ring_cores *self, const struct mt_ring_lane *a,
                    const struct mt_ring_lane *b)
{
    return a->next_time <= end_of(self, b) && b->next_time <= end_of(self, a);
}

/* Takes the first dump of each core, and brings them to one clock. Returns the earliest. */
static struct mt_ring_lane *align_lanes(struct mt_ring_cores *self)
{
    struct mt_ring_lane *reference = NULL;
    struct mt_ring_lane *earliest = NULL;
    for (struct mt_ring_lane *lane = self->lanes; lane < self->lanes + self->count; lane++) {
        lane->sees = lane->ended = false;
        lane->in_round = lane->has_head;
        if (!lane->dumps.count)
            continue;
        if (!reference) {
            reference = earliest = lane;
            self->frequency = lane->dumps.items[0].frequency;
        }
        lane->shift = mt_ring_align(lane->dumps.items, reference->dumps.items);
        if (lane->has_head)
            peek(self, lane);
        else
            take_head(self, lane);
        earliest = lane->next_time < earliest->next_time ? lane : earliest;
    }
    return earliest;
}

/* A dump that lies after the earliest one waits for the next round, if that core has another. */
static void choose_round(struct mt_ring_cores *self, const struct mt_ring_lane *earliest)
{
    struct mt_source *source = self->selection->source;
    for (struct mt_ring_lane *lane = self->lanes; lane < self->lanes + self->count; lane++) {
        if (!lane->has_head)
            continue;
        const struct mt_ring_dump *dump = lane->dumps.items;
        if (dump->frequency != self->frequency)
            mt_source_warn(source,
                           "the cores' timestamps differ in frequency, and are taken to have "
                           "counted from 0 together; if they did not, the cores are out of step");
        if (dump->streamed || earliest->dumps.items[0].streamed || overlap(self, lane, earliest))
            continue;
        if (earliest->dumps.count > 1 || (self->selection->live && !self->input_ended))
            lane->has_head = lane->in_round = lane->is_new = false;
        else
            mt_source_warn(source,
                           "the dumps of cores %u and %u do not overlap in time; if they were "
                           "recorded together, give both cores the same timestamp",
                           earliest->dumps.items[0].core, dump->core);
    }
}

/* A round continues the one before only as far as each core does. */
static enum mt_ring_link link_of_round(const struct mt_ring_cores *self)
{
    enum mt_ring_link link = MT_RING_CONTINUES;
    for (const struct mt_ring_lane *lane = self->lanes; lane < self->lanes + self->count; lane++)
        if (lane->has_head)
            link = MT_MIN(link, lane->dumps.items[0].link);
    return self->has_run ? link : MT_RING_UNRELATED;
}

static void start_round(struct mt_ring_cores *self, struct mt_ring_dump *out)
{
    const struct mt_ring_lane *earliest = align_lanes(self);
    choose_round(self, earliest);
    out->link = link_of_round(self);
    if (out->link == MT_RING_CONTINUES)
        out->pause_ticks =
            mt_ring_ticks_between(self->now, earliest->next_time, earliest->dumps.items[0].bits);
    /* No time may be negative. */
    int64_t lift = -MT_MIN(earliest->next_time, 0);
    for (struct mt_ring_lane *lane = self->lanes; lift && lane < self->lanes + self->count;
         lane++) {
        if (!lane->has_head)
            continue;
        lane->shift += mt_ring_convert(lift, self->frequency, lane->dumps.items[0].frequency);
        peek(self, lane);
    }
    self->now = MT_MAX(earliest->next_time, 0);
    self->round_begin = self->now;
    self->in_round = self->has_run = true;
}

/* Goes on from a stream that has passed through so far, when a second core appears. */
static void take_over(struct mt_ring_cores *self)
{
    self->merges = true;
    self->in_round = self->has_run && self->streamed;
    self->lanes[self->core].in_round = self->in_round;
    self->identities.first_core =
        self->has_run ? self->core : (unsigned)__builtin_ctzll(self->selection->facts->cores);
}

/* The merged dump that is being made. */
struct merger {
    struct mt_ring_cores *cores;
    struct mt_ring_dump *out;
    const struct mt_ring_lane *current;
    int64_t end;
    int64_t late_events;
};

static struct mt_error *add(struct merger *self, const struct mt_ring_lane *lane,
                            struct mt_ring_record record)
{
    struct mt_ring_records *records = &self->out->records;
    record.ticks = (uint64_t)self->cores->now;
    if (lane != self->current)
        MT_TRY(mt_ring_records_add(
            records, (struct mt_ring_record){.kind = MT_RING_CORE,
                                             .ticks = record.ticks,
                                             .a = (uint32_t)(lane - self->cores->lanes)}));
    self->current = lane;
    return mt_ring_records_append(records, record);
}

/* Cores are stopped one after the other, which leaves no gap worth the name. */
static bool ends_with_the_rest(const struct merger *self, const struct mt_ring_lane *lane)
{
    enum { MOST_US = 100, MOST_PERCENT = 1 };
    const struct mt_ring_cores *cores = self->cores;
    return lane->sees && (!lane->has_head || lane->next_time == INT64_MAX) &&
           self->end - lane->last_time <=
               MT_MIN(mt_ring_convert(MOST_US, 1000000, cores->frequency),
                      (self->end - cores->round_begin) / 100 * MOST_PERCENT);
}

/* Says that the core has no data from now until its next record. Passes the losses before that, and
 * the records that have come too late. */
static struct mt_error *go_blind(struct merger *self, struct mt_ring_lane *lane, bool lost)
{
    int64_t now = self->cores->now;
    if (!lost && ends_with_the_rest(self, lane))
        return NULL;
    while (lane->has_head && lane->next_time != INT64_MAX &&
           (lane->next.kind == MT_RING_LOSS || lane->next_time < now)) {
        enum mt_ring_kind kind = lane->next.kind;
        self->late_events += kind != MT_RING_LOSS && kind != MT_RING_CONTEXT &&
                             kind != MT_RING_DETAIL && kind < MT_RING_HALT;
        lost = true;
        pass(self->cores, lane);
    }
    int64_t until = MT_MIN(lane->has_head ? lane->next_time : INT64_MAX, self->end);
    bool saw = lane->sees;
    lane->sees = false;
    if (until <= now && !saw)
        return NULL;
    return add(self, lane,
               (struct mt_ring_record){.kind = MT_RING_BLIND, .a = lost, .b = MT_MAX(until, now)});
}

/* Of the records of one instant, causes go first: a wait precedes its wake-up, which precedes the
 * switch to the task, and a task leaves one core before it comes to another. */
static int rank(const struct mt_ring_cores *self, const struct mt_ring_lane *lane)
{
    enum mt_ring_kind kind = lane->next.kind;
    if (!lane->sees)
        return -1;
    if (kind != MT_RING_SWITCH)
        return kind == MT_RING_READY || kind == MT_RING_TAKE || kind == MT_RING_ALLOC;
    for (const struct mt_ring_lane *other = self->lanes; other < self->lanes + self->count; other++)
        if (other != lane && other->sees && other->context.a == lane->next.b)
            return 3;
    return 2;
}

static struct mt_ring_lane *pick(struct mt_ring_cores *self, int64_t end)
{
    struct mt_ring_lane *best = NULL;
    for (struct mt_ring_lane *lane = self->lanes; lane < self->lanes + self->count; lane++)
        if (lane->has_head && lane->next_time <= end &&
            (!best || lane->next_time < best->next_time ||
             (lane->next_time == best->next_time && rank(self, lane) < rank(self, best))))
            best = lane;
    return best;
}

/* Returns the task that a switch puts in the place of the next record's at the same time, or 0. A
 * core that the kernel starts with a task has never run anything else. */
static uint32_t task_at_once(const struct mt_ring_lane *lane)
{
    struct mt_ring_record after =
        mt_ring_records_peek(&lane->dumps.items[0].records,
                             (struct mt_ring_place){lane->place.next + 1, lane->next.ticks});
    return after.kind == MT_RING_SWITCH && after.ticks == lane->next.ticks ? (uint32_t)after.b : 0;
}

static struct mt_error *merge_record(struct merger *self, struct mt_ring_lane *lane)
{
    struct mt_ring_record record = lane->next;
    lane->last_time = self->cores->now = MT_MAX(self->cores->now, lane->next_time);
    if (record.kind == MT_RING_LOSS)
        return go_blind(self, lane, true);
    bool is_context = record.kind == MT_RING_CONTEXT || record.kind == MT_RING_RESUME;
    if (is_context || !lane->sees) {
        struct mt_ring_record context = lane->context;
        if (is_context)
            mt_ring_follow_context(&context, &record);
        context.kind = MT_RING_CONTEXT;
        if (is_context && !context.a)
            context.a = task_at_once(lane);
        MT_TRY(add(self, lane, context));
        lane->sees = true;
        if (!is_context) /* Another core's record may have to come first. */
            return NULL;
    } else {
        mt_ring_rebase(&record, lane->bases);
        MT_TRY(record.kind == MT_RING_DETAIL ? NULL : add(self, lane, record));
    }
    pass(self->cores, lane);
    const struct mt_ring_dump *dump = lane->dumps.items;
    if (lane->next_time != INT64_MAX)
        return lane->next.kind == MT_RING_RESUME ? go_blind(self, lane, false) : NULL;
    return !dump->streamed && self->cores->now < self->end ? go_blind(self, lane, dump->dropped)
                                                           : NULL;
}

/* A merged piece ends with the first of the pieces in it. */
static int64_t find_end(const struct mt_ring_cores *self)
{
    int64_t first = INT64_MAX;
    int64_t last = self->now;
    for (const struct mt_ring_lane *lane = self->lanes; lane < self->lanes + self->count; lane++) {
        if (lane->has_head && lane->dumps.items[0].streamed)
            first = MT_MIN(first, end_of(self, lane));
        if (lane->has_head)
            last = MT_MAX(last, end_of(self, lane));
    }
    return MT_MAX(MT_MIN(first, last), self->now);
}

static void describe(struct mt_ring_dump *out, const struct mt_ring_lane *lane)
{
    const struct mt_ring_dump *dump = lane->dumps.items;
    out->number = MT_MAX(out->number, dump->number);
    out->offset = out->offset ? MT_MIN(out->offset, dump->offset) : dump->offset;
    out->flags |= dump->flags;
    out->streamed |= dump->streamed;
    out->overhead_ns = MT_MAX(out->overhead_ns, dump->overhead_ns);
    if (!lane->is_new)
        return;
    out->events += dump->events;
    out->slots += dump->slots;
    out->overwritten += dump->overwritten;
    out->first_event |= dump->first_event;
}

static bool may_have_lost(const struct mt_ring_lane *lane)
{
    if (!lane->has_head)
        return !lane->ended;
    const struct mt_ring_dump *dump = lane->dumps.items;
    return dump->overwritten || dump->first_event || dump->link == MT_RING_SEAMLESS ||
           !lane->is_new;
}

static struct mt_error *merge(struct mt_ring_cores *self, struct mt_ring_dump *out)
{
    struct merger merger = {.cores = self, .out = out, .end = find_end(self)};
    struct mt_ring_part parts[MT_RING_CORES];
    out->frequency = self->frequency;
    out->merged = true;
    for (unsigned core = 0; core < self->count; core++) {
        struct mt_ring_lane *lane = &self->lanes[core];
        if (lane->has_head) {
            describe(out, lane);
            MT_TRY(mt_ring_add_indexed(&out->kernel, &lane->dumps.items[0].kernel, &lane->bases));
        }
        if (is_known(self, core) && (!lane->sees || !lane->has_head))
            MT_TRY(go_blind(&merger, lane, may_have_lost(lane)));
    }
    for (struct mt_ring_lane *lane; (lane = pick(self, merger.end));)
        MT_TRY(merge_record(&merger, lane));
    self->now = merger.end;
    out->end_ticks = (uint64_t)merger.end;
    out->events -= merger.late_events;
    mt_source_count(self->selection->source, MT_LOST_EVENTS, merger.late_events,
                    "left out events of one core that came long after those of the others; send "
                    "the streams of all cores equally often");
    size_t count = 0;
    for (const struct mt_ring_lane *lane = self->lanes; lane < self->lanes + self->count; lane++)
        if (lane->has_head)
            parts[count++] = (struct mt_ring_part){lane->dumps.items, lane->place};
    return mt_ring_identities_unify(&self->identities, parts, count, out);
}

static struct mt_error *next_merged(struct mt_ring_cores *self, struct mt_ring_dump *out,
                                    bool *found)
{
    for (struct mt_ring_lane *lane = self->lanes; lane < self->lanes + self->count; lane++) {
        lane->is_new = false;
        if (lane->has_head && lane->next_time == INT64_MAX)
            retire(self, lane);
    }
    MT_TRY(gather(self));
    *found = self->bytes > 0;
    if (!*found)
        return NULL;
    bool was_merged = self->identities.is_started;
    if (self->in_round && continue_round(self))
        out->link = was_merged ? MT_RING_SEAMLESS : MT_RING_CONTINUES;
    else
        start_round(self, out);
    if (!was_merged)
        mt_source_warn(self->selection->source,
                       "%d cores are shown on one timeline, as if their timestamps came from one "
                       "clock",
                       __builtin_popcountll(self->selection->facts->cores));
    return merge(self, out);
}

static struct mt_error *pass_through(struct mt_ring_cores *self, struct mt_ring_dump *dump)
{
    struct mt_ring_lane *lane = &self->lanes[dump->core];
    MT_TRY(mt_ring_add_halts(&lane->halts, dump));
    lane->ended = !dump->streamed || dump->last_piece;
    if (!dump->records.packed.count)
        return NULL;
    lane->context = lane->halts.context;
    self->identities.firmware = mt_ring_firmware_of(dump);
    self->has_run = true;
    self->streamed = dump->streamed;
    self->core = dump->core;
    self->frequency = dump->frequency;
    self->now = (int64_t)MT_MAX(mt_ring_last_ticks(dump), dump->end_ticks);
    return NULL;
}

struct mt_error *mt_ring_cores_next(struct mt_ring_cores *cores, struct mt_ring_dump *dump,
                                    bool *found)
{
    if (!cores->merges) {
        MT_TRY(mt_dump_selection_next(cores->selection, dump, found));
        if (!*found || !mt_ring_has_several_cores(cores->selection->facts))
            return *found ? pass_through(cores, dump) : NULL;
        take_over(cores);
        MT_TRY(enqueue(cores, dump));
        mt_ring_dump_deinit(dump);
    }
    return next_merged(cores, dump, found);
}

const struct mt_ring_dump *mt_ring_cores_new_dump(const struct mt_ring_cores *cores, unsigned core)
{
    return cores->lanes[core].is_new ? cores->lanes[core].dumps.items : NULL;
}

void mt_ring_cores_deinit(struct mt_ring_cores *cores)
{
    for (struct mt_ring_lane *lane = cores->lanes; lane < cores->lanes + MT_RING_CORES; lane++) {
        for (size_t i = 0; i < lane->dumps.count; i++)
            mt_ring_dump_deinit(&lane->dumps.items[i]);
        MT_VEC_FREE(&lane->dumps);
    }
    mt_ring_identities_deinit(&cores->identities);
}
