#include "ring/handlers.h"

/* One reason why an interrupt is active. Neighbors with the same code are one run of it. */
struct level {
    uint32_t code;
    bool is_call; /* a handler's call, and not a ram_trace_isr_enter() */
};

struct rewriter {
    const struct mt_ring_records *from;
    const struct mt_handler_calls *calls;
    struct mt_ring_records to;
    struct mt_ring_place place;
    size_t next_edge;
    MT_VEC(struct level) levels; /* outermost first */
};

static uint32_t running(const struct rewriter *self)
{
    return self->levels.count ? MT_VEC_LAST(&self->levels)->code : 0;
}

/* Returns edge number *next and advances, if that edge is the record before `place`. */
static const struct mt_handler_edge *take_edge(const struct rewriter *self, size_t *next,
                                               struct mt_ring_place place)
{
    bool found =
        *next < self->calls->edges.count && self->calls->edges.items[*next].index + 1 == place.next;
    return found ? &self->calls->edges.items[(*next)++] : NULL;
}

/* Works out the levels at the start of a stretch from the ends that have no beginning in it. `code`
 * is that of the innermost interrupt, as the device knew it. */
static struct mt_error *find_open_levels(struct rewriter *self, uint32_t code)
{
    self->levels.count = 0;
    struct mt_ring_place place = self->place;
    struct mt_ring_record record;
    size_t next_edge = self->next_edge;
    size_t depth = 0;
    while (mt_ring_records_next(self->from, &place, &record) && !mt_ring_is_gap(record.kind)) {
        const struct mt_handler_edge *edge = take_edge(self, &next_edge, place);
        if (edge && edge->unmatched) {
            MT_TRY(MT_VEC_PUSH(&self->levels, (struct level){edge->code, true}));
        } else if (record.kind == MT_RING_ISR_ENTER) {
            depth++;
        } else if (record.kind == MT_RING_ISR_EXIT && depth) {
            depth--;
        } else if (record.kind == MT_RING_ISR_EXIT) {
            MT_TRY(MT_VEC_PUSH(&self->levels, (struct level){code, false}));
            code = (uint32_t)record.b;
        }
    }
    if (code)
        MT_TRY(MT_VEC_PUSH(&self->levels, (struct level){code, false}));
    for (size_t i = 0, last = self->levels.count - 1; i < self->levels.count / 2; i++) {
        struct level inner = self->levels.items[i];
        self->levels.items[i] = self->levels.items[last - i];
        self->levels.items[last - i] = inner;
    }
    return NULL;
}

static struct mt_error *add_change(struct rewriter *self, enum mt_ring_kind kind, uint32_t before,
                                   uint64_t ticks)
{
    return mt_ring_records_add(
        &self->to,
        (struct mt_ring_record){.kind = kind, .ticks = ticks, .a = before, .b = running(self)});
}

static struct mt_error *enter(struct rewriter *self, struct level level, uint64_t ticks)
{
    uint32_t before = running(self);
    MT_TRY(MT_VEC_PUSH(&self->levels, level));
    return mt_ring_is_same_interrupt(before, level.code)
               ? NULL
               : add_change(self, MT_RING_ISR_ENTER, before, ticks);
}

/* Ends the innermost level of this kind. */
static struct mt_error *leave(struct rewriter *self, bool is_call, uint64_t ticks)
{
    uint32_t before = running(self);
    size_t above = self->levels.count;
    while (above && self->levels.items[above - 1].is_call != is_call)
        above--;
    if (!above)
        return NULL;
    bool innermost = above == self->levels.count;
    memmove(&self->levels.items[above - 1], &self->levels.items[above],
            (self->levels.count - above) * sizeof *self->levels.items);
    self->levels.count--;
    return !innermost || mt_ring_is_same_interrupt(before, running(self))
               ? NULL
               : add_change(self, MT_RING_ISR_EXIT, before, ticks);
}

/* A record that changes nothing is kept as an empty one, since recording it took time. */
static struct mt_error *change_interrupt(struct rewriter *self, struct mt_ring_record record)
{
    size_t count = self->to.packed.count;
    MT_TRY(record.kind == MT_RING_ISR_ENTER
               ? enter(self, (struct level){(uint32_t)record.b, false}, record.ticks)
               : leave(self, false, record.ticks));
    struct mt_ring_record empty = {.kind = MT_RING_DETAIL, .ticks = record.ticks};
    return self->to.packed.count > count ? NULL : mt_ring_records_add(&self->to, empty);
}

static struct mt_error *rewrite(struct rewriter *self, struct mt_ring_record record)
{
    const struct mt_handler_edge *edge = take_edge(self, &self->next_edge, self->place);
    if (record.kind == MT_RING_ISR_ENTER || record.kind == MT_RING_ISR_EXIT)
        return change_interrupt(self, record);
    if (record.kind == MT_RING_CONTEXT || record.kind == MT_RING_RESUME) {
        MT_TRY(find_open_levels(self, (uint32_t)record.b));
        record.b = running(self);
    }
    if (edge && record.kind == MT_RING_ENTER)
        MT_TRY(enter(self, (struct level){edge->code, true}, record.ticks));
    MT_TRY(mt_ring_records_append(&self->to, record));
    return edge && record.kind == MT_RING_EXIT ? leave(self, true, record.ticks) : NULL;
}

bool mt_ring_has_interrupts(const struct mt_ring_records *records)
{
    for (size_t i = 0; i < records->whole.count; i++)
        if (records->whole.items[i].kind == MT_RING_ISR_ENTER ||
            records->whole.items[i].kind == MT_RING_ISR_EXIT)
            return true;
    return false;
}

static struct mt_error *rewrite_all(struct mt_ring_dump *dump, const struct mt_handler_calls *calls)
{
    struct rewriter self = {.from = &dump->records, .calls = calls};
    struct mt_error *error = NULL;
    struct mt_ring_record record;
    while (!error && mt_ring_records_next(self.from, &self.place, &record))
        error = rewrite(&self, record);
    MT_VEC_FREE(&self.levels);
    mt_ring_records_deinit(&dump->records);
    dump->records = self.to;
    dump->flags |= MT_RING_SCHEDULED; /* as after the firmware's first ram_trace_isr_enter() */
    return error;
}

struct mt_error *mt_ring_move_handlers(struct mt_ring_dump *dump,
                                       const struct mt_handler_program *program,
                                       struct mt_handler_remarks *remarks)
{
    struct mt_handler_calls calls = {0};
    struct mt_error *error = mt_ring_find_handler_calls(&dump->records, program, &calls, remarks);
    if (!error && (calls.edges.count || calls.enters_twice))
        error = rewrite_all(dump, &calls);
    MT_VEC_FREE(&calls.edges);
    return error;
}
