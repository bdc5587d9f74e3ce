#include "ring/handlers.h"

/* A handler that has not returned after so many records of later pieces is taken to have left. */
enum { LONGEST_CARRIED_CALL = 4096, MOST_LEVELS = 256 };

struct rewriter {
    const struct mt_ring_records *from;
    const struct mt_handler_calls *calls;
    struct mt_ring_records to;
    struct mt_ring_place place;
    size_t next_edge;
    struct mt_handler_carry *carry;
    bool carried; /* the levels are from the piece before, since there has been no gap */
};

static uint32_t running(const struct rewriter *self)
{
    return self->carry->levels.count ? MT_VEC_LAST(&self->carry->levels)->code : 0;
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
    self->carry->levels.count = 0;
    struct mt_ring_place place = self->place;
    struct mt_ring_record record;
    size_t next_edge = self->next_edge;
    size_t depth = 0;
    while (mt_ring_records_next(self->from, &place, &record) && !mt_ring_is_gap(record.kind)) {
        const struct mt_handler_edge *edge = take_edge(self, &next_edge, place);
        if (edge && edge->unmatched) {
            MT_TRY(MT_VEC_PUSH(&self->carry->levels,
                               (struct mt_handler_level){.code = edge->code, .is_call = true}));
        } else if (record.kind == MT_RING_ISR_ENTER) {
            depth++;
        } else if (record.kind == MT_RING_ISR_EXIT && depth) {
            depth--;
        } else if (record.kind == MT_RING_ISR_EXIT) {
            MT_TRY(MT_VEC_PUSH(&self->carry->levels, (struct mt_handler_level){.code = code}));
            code = (uint32_t)record.b;
        }
    }
    if (code)
        MT_TRY(MT_VEC_PUSH(&self->carry->levels, (struct mt_handler_level){.code = code}));
    for (size_t i = 0, last = self->carry->levels.count - 1; i < self->carry->levels.count / 2;
         i++) {
        struct mt_handler_level inner = self->carry->levels.items[i];
        self->carry->levels.items[i] = self->carry->levels.items[last - i];
        self->carry->levels.items[last - i] = inner;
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

static struct mt_error *enter(struct rewriter *self, struct mt_handler_level level, uint64_t ticks)
{
    uint32_t before = running(self);
    MT_TRY(MT_VEC_PUSH(&self->carry->levels, level));
    return mt_ring_is_same_interrupt(before, level.code)
               ? NULL
               : add_change(self, MT_RING_ISR_ENTER, before, ticks);
}

/* Ends the innermost level of this kind. */
static struct mt_error *leave(struct rewriter *self, bool is_call, uint64_t ticks)
{
    uint32_t before = running(self);
    size_t above = self->carry->levels.count;
    while (above && self->carry->levels.items[above - 1].is_call != is_call)
        above--;
    if (!above)
        return NULL;
    bool innermost = above == self->carry->levels.count;
    memmove(&self->carry->levels.items[above - 1], &self->carry->levels.items[above],
            (self->carry->levels.count - above) * sizeof *self->carry->levels.items);
    self->carry->levels.count--;
    return !innermost || mt_ring_is_same_interrupt(before, running(self))
               ? NULL
               : add_change(self, MT_RING_ISR_EXIT, before, ticks);
}

/* The piece that began in nested interrupts may have ended before it showed the outer one. */
static struct mt_error *add_outer_level(struct mt_handler_carry *carry, uint32_t code)
{
    size_t count = carry->levels.count;
    size_t entered = 0;
    for (size_t i = 0; i < count; i++)
        entered += !carry->levels.items[i].is_call;
    if (entered != 1)
        return NULL;
    MT_TRY(MT_VEC_COVER(&carry->levels, count));
    memmove(carry->levels.items + 1, carry->levels.items, count * sizeof *carry->levels.items);
    carry->levels.items[0] = (struct mt_handler_level){.code = code};
    return NULL;
}

/* A record that changes nothing is kept as an empty one, since recording it took time. */
static struct mt_error *change_interrupt(struct rewriter *self, struct mt_ring_record record)
{
    size_t count = self->to.packed.count;
    if (self->carried && record.kind == MT_RING_ISR_EXIT && record.b)
        MT_TRY(add_outer_level(self->carry, (uint32_t)record.b));
    MT_TRY(record.kind == MT_RING_ISR_ENTER
               ? enter(self, (struct mt_handler_level){.code = (uint32_t)record.b}, record.ticks)
               : leave(self, false, record.ticks));
    struct mt_ring_record empty = {.kind = MT_RING_DETAIL, .ticks = record.ticks};
    return self->to.packed.count > count ? NULL : mt_ring_records_add(&self->to, empty);
}

static struct mt_handler_level *innermost_call(const struct mt_handler_carry *carry)
{
    for (size_t i = carry->levels.count; i--;)
        if (carry->levels.items[i].is_call)
            return &carry->levels.items[i];
    return NULL;
}

/* A call that began in an earlier piece is a handler's if it was taken for one there. */
static bool ends_handler(const struct rewriter *self, const struct mt_handler_edge *edge,
                         uint32_t word)
{
    if (!self->carried || (edge && !edge->unmatched))
        return edge;
    const struct mt_handler_level *call = innermost_call(self->carry);
    return call && call->age && call->word == word;
}

static struct mt_error *rewrite(struct rewriter *self, struct mt_ring_record record)
{
    const struct mt_handler_edge *edge = take_edge(self, &self->next_edge, self->place);
    if (record.kind == MT_RING_ISR_ENTER || record.kind == MT_RING_ISR_EXIT)
        return change_interrupt(self, record);
    if (record.kind == MT_RING_CONTEXT || record.kind == MT_RING_RESUME) {
        MT_TRY(find_open_levels(self, (uint32_t)record.b));
        record.b = running(self);
        self->carried = false;
    }
    if (edge && record.kind == MT_RING_ENTER)
        MT_TRY(enter(
            self, (struct mt_handler_level){.code = edge->code, .is_call = true, .word = record.a},
            record.ticks));
    MT_TRY(mt_ring_records_append(&self->to, record));
    return record.kind == MT_RING_EXIT && ends_handler(self, edge, record.a)
               ? leave(self, true, record.ticks)
               : NULL;
}

bool mt_ring_has_interrupts(const struct mt_ring_records *records)
{
    for (size_t i = 0; i < records->whole.count; i++)
        if (records->whole.items[i].kind == MT_RING_ISR_ENTER ||
            records->whole.items[i].kind == MT_RING_ISR_EXIT)
            return true;
    return false;
}

static bool has_exit(const struct mt_ring_records *records, uint32_t word)
{
    struct mt_ring_record record;
    for (struct mt_ring_place place = {0};
         mt_ring_records_next(records, &place, &record) && !mt_ring_is_gap(record.kind);)
        if (record.kind == MT_RING_EXIT && record.a == word)
            return true;
    return false;
}

static struct mt_error *end_stale_calls(struct rewriter *self)
{
    for (size_t i = 0; i < self->carry->levels.count; i++)
        self->carry->levels.items[i].age += self->from->packed.count;
    for (const struct mt_handler_level *call; (call = innermost_call(self->carry));) {
        if (call->age <= LONGEST_CARRIED_CALL || has_exit(self->from, call->word))
            break;
        MT_TRY(leave(self, true, mt_ring_records_peek(self->from, self->place).ticks));
    }
    return NULL;
}

/* This is the fast path for the function events up to the next edge or other record. */
static struct mt_error *copy_plain_calls(struct rewriter *self)
{
    if (self->carried && innermost_call(self->carry))
        return NULL;
    size_t end = self->next_edge < self->calls->edges.count
                     ? self->calls->edges.items[self->next_edge].index
                     : self->from->packed.count;
    const struct mt_ring_packed *packed = self->from->packed.items;
    struct mt_ring_place place = self->place;
    for (; place.next < end && packed[place.next].word != MT_RING_KEPT_WHOLE; place.next++) {
        place.ticks = place.ticks >> 32 << 32 | packed[place.next].value;
        MT_TRY(mt_ring_records_add_call(&self->to, packed[place.next].word, place.ticks));
    }
    self->place = place;
    return NULL;
}

static struct mt_error *rewrite_all(struct mt_handler_carry *carry, struct mt_ring_dump *dump,
                                    const struct mt_handler_calls *calls)
{
    struct rewriter self = {.from = &dump->records,
                            .calls = calls,
                            .carry = carry,
                            .carried = dump->link == MT_RING_SEAMLESS};
    struct mt_error *error = end_stale_calls(&self);
    struct mt_ring_record record;
    while (!error && !(error = copy_plain_calls(&self)) &&
           mt_ring_records_next(self.from, &self.place, &record))
        error = rewrite(&self, record);
    mt_ring_records_deinit(&dump->records);
    dump->records = self.to;
    carry->rewritten = true;
    return error;
}

/* Keeps the levels up to date through a piece that needs no rewriting. */
static struct mt_error *follow_levels(struct mt_handler_carry *carry,
                                      const struct mt_ring_records *records)
{
    for (size_t i = 0; i < records->whole.count; i++) {
        const struct mt_ring_record *record = &records->whole.items[i];
        if (record->kind == MT_RING_CONTEXT || record->kind == MT_RING_RESUME)
            carry->levels.count = 0;
        else if (record->kind == MT_RING_ISR_EXIT)
            carry->levels.count -= carry->levels.count > 0;
        else if (record->kind != MT_RING_ISR_ENTER)
            continue;
        if (!record->b)
            carry->levels.count = 0;
        else if (carry->levels.count < MOST_LEVELS &&
                 (record->kind == MT_RING_ISR_ENTER || !carry->levels.count))
            MT_TRY(MT_VEC_PUSH(&carry->levels,
                               (struct mt_handler_level){.code = (uint32_t)record->b}));
    }
    return NULL;
}

struct mt_error *mt_ring_move_handlers(struct mt_handler_carry *carry, struct mt_ring_dump *dump,
                                       const struct mt_handler_program *program,
                                       struct mt_handler_remarks *remarks)
{
    struct mt_handler_calls calls = {0};
    struct mt_error *error =
        mt_ring_find_handler_calls(&carry->finder, dump, program, &calls, remarks);
    if (!error && (calls.edges.count || calls.enters_twice || innermost_call(carry)))
        error = rewrite_all(carry, dump, &calls);
    else if (!error && dump->streamed)
        error = follow_levels(carry, &dump->records);
    if (carry->rewritten)
        dump->flags |= MT_RING_SCHEDULED; /* as after the firmware's first ram_trace_isr_enter() */
    carry->levels.count = MT_MIN(carry->levels.count, MOST_LEVELS);
    MT_VEC_FREE(&calls.edges);
    return error;
}

void mt_handler_carry_deinit(struct mt_handler_carry *carry)
{
    mt_handler_finder_destroy(carry->finder);
    MT_VEC_FREE(&carry->levels);
    *carry = (struct mt_handler_carry){0};
}
