#include "ring/stream_pieces.h"

/* Further holes of a piece are added to its last one. */
enum { MOST_HOLES = 64 };

static uint32_t add_counts(uint32_t count, uint64_t more)
{
    return (uint32_t)MT_MIN(count + more, UINT32_MAX);
}

static struct mt_stream_moment now(const struct mt_stream_pieces *self)
{
    return (struct mt_stream_moment){self->decoder.events, self->decoder.ticks};
}

bool mt_stream_pieces_contradict(const struct mt_stream_pieces *pieces,
                                 const struct mt_stream_block *block)
{
    const struct mt_stream_sync *sync = &block->sync;
    return pieces->synced && (block->type == MT_STREAM_SYNC || block->type == MT_STREAM_END) &&
           (block->events < pieces->decoder.events || sync->ticks < pieces->decoder.ticks ||
            sync->dropped < pieces->sync.dropped || sync->frequency != pieces->sync.frequency);
}

void mt_stream_pieces_miss(struct mt_stream_pieces *pieces, uint32_t first, uint32_t count)
{
    pieces->decoder.in_step = false;
    if (!pieces->synced)
        return;
    pieces->hole.first = pieces->hole.count ? pieces->hole.first : first;
    pieces->hole.count = add_counts(pieces->hole.count, count);
}

static struct mt_error *close_hole(struct mt_stream_pieces *self, uint64_t lost, bool open_ended)
{
    struct mt_ring_hole hole = self->hole;
    self->hole = (struct mt_ring_hole){0};
    hole.events = (int64_t)lost;
    hole.open_ended = open_ended;
    if (self->piece.holes.count < MOST_HOLES)
        return MT_VEC_PUSH(&self->piece.holes, hole);
    struct mt_ring_hole *last = MT_VEC_LAST(&self->piece.holes);
    last->count = add_counts(last->count, hole.count);
    last->events += hole.events;
    last->open_ended = open_ended;
    return NULL;
}

static void widen_gap(struct mt_stream_pieces *self, uint64_t events, uint64_t end_ticks)
{
    if (!self->in_gap)
        self->loss = (struct mt_ring_record){.kind = MT_RING_LOSS, .ticks = self->decoder.ticks};
    self->in_gap = true;
    self->loss.a = add_counts(self->loss.a, events);
    self->loss.b = (int64_t)end_ticks;
}

static struct mt_error *add_context(struct mt_stream_pieces *self)
{
    self->gap = now(self);
    self->has_gap = true;
    self->idle_at_gap = self->sync.idle;
    return mt_ring_records_add(&self->piece.records,
                               (struct mt_ring_record){.kind = MT_RING_CONTEXT,
                                                       .ticks = self->decoder.ticks,
                                                       .a = self->decoder.task,
                                                       .b = self->decoder.isr});
}

static struct mt_error *close_gap(struct mt_stream_pieces *self)
{
    self->in_gap = false;
    self->gap = (struct mt_stream_moment){self->decoder.events, (uint64_t)self->loss.b};
    self->after_loss = self->piece.records.packed.count + 1;
    return mt_ring_records_add(&self->piece.records, self->loss);
}

static void count_dropped(struct mt_stream_pieces *self, uint64_t total)
{
    total = MT_MAX(total, self->dropped_counted);
    self->piece.dropped += (int64_t)(total - self->dropped_counted);
    self->dropped_counted = total;
}

/* During a drop, only the calls of ram_trace_stream() count the wraps of the timestamp. Some may
 * have been missed if the calls paused, and the dropped events would take much longer than the gap
 * at the rate of those before it. */
static bool may_hide_wraps(const struct mt_stream_pieces *self, const struct mt_stream_sync *sync)
{
    struct mt_stream_moment start = now(self);
    if (sync->idle <= self->idle_at_gap || start.events <= self->gap.events ||
        start.ticks < self->gap.ticks)
        return false;
    double expected = (double)(sync->dropped - self->sync.dropped) *
                      (double)(start.ticks - self->gap.ticks) /
                      (double)(start.events - self->gap.events);
    uint64_t gap = sync->ticks - start.ticks;
    return sync->idle - self->idle_at_gap >= gap / 2 &&
           expected > (double)gap + (double)(UINT64_C(1) << (sync->bits - 1));
}

static struct mt_error *read_sync(struct mt_stream_pieces *self,
                                  const struct mt_stream_block *block)
{
    const struct mt_stream_sync *sync = &block->sync;
    uint64_t lost = block->events - self->decoder.events;
    uint64_t dropped = sync->dropped - self->sync.dropped;
    bool joins = !self->synced;
    count_dropped(self, sync->dropped);
    self->piece.may_hide_wraps |= !joins && dropped && may_hide_wraps(self, sync);
    self->piece.frequency = sync->frequency;
    if (joins)
        self->piece.overwritten = (int64_t)lost;
    else if (self->hole.count || lost)
        MT_TRY(close_hole(self, lost, false));
    if (!joins && (lost || dropped || self->in_gap))
        widen_gap(self, lost + dropped, sync->ticks);

    self->synced = true;
    self->sync = *sync;
    self->ended = block->type == MT_STREAM_END;
    mt_stream_decoder_sync(&self->decoder, block);
    if (joins)
        MT_TRY(add_context(self));
    if (sync->dropping && !block->body.size) {
        widen_gap(self, 0, sync->ticks);
    } else if (self->in_gap) {
        MT_TRY(close_gap(self));
        MT_TRY(add_context(self));
    }
    return NULL;
}

static struct mt_error *read_events(struct mt_stream_pieces *self,
                                    const struct mt_stream_block *block)
{
    bool was_in_step = self->decoder.in_step;
    self->decoder.in_step &= !self->in_gap || !block->body.size;
    MT_TRY(mt_stream_decoder_add(&self->decoder, block, &self->piece));
    if (was_in_step && !self->decoder.in_step)
        mt_stream_pieces_miss(self, block->number, 1);
    return NULL;
}

static struct mt_error *read_entry(struct mt_stream_pieces *self,
                                   const struct mt_stream_block *block)
{
    struct mt_stream_entry entry;
    bool valid;
    MT_TRY(mt_stream_entry_read(block, &entry, &valid));
    self->piece.unknown_blocks += !valid;
    mt_stream_table_reach(&self->table, now(self));
    return valid ? mt_stream_table_add(&self->table, &entry) : NULL;
}

struct mt_error *mt_stream_pieces_add(struct mt_stream_pieces *pieces,
                                      const struct mt_stream_block *block)
{
    pieces->events_seen = MT_MAX(pieces->events_seen, block->events);
    if (pieces->synced && !pieces->continues && !pieces->piece.records.packed.count)
        MT_TRY(add_context(pieces));
    switch (block->type) {
    case MT_STREAM_SYNC:
    case MT_STREAM_END:
        MT_TRY(read_sync(pieces, block));
        return read_events(pieces, block);
    case MT_STREAM_EVENTS:
        return read_events(pieces, block);
    case MT_STREAM_NAMES:
        mt_ring_dump_make_room_for_names(&pieces->described);
        return mt_ring_dump_read_names(&pieces->described, block->body);
    case MT_STREAM_IMAGE:
        mt_ring_dump_read_image(&pieces->described, block->body);
        return NULL;
    case MT_STREAM_ENTRY:
        return read_entry(pieces, block);
    case MT_STREAM_BACKLOG:
        if (block->backlog.ticks >> 32 < pieces->sync.frequency)
            pieces->backlog = block->backlog;
        return NULL;
    default:
        pieces->piece.unknown_blocks++;
        return NULL;
    }
}

bool mt_stream_pieces_are_described(struct mt_stream_pieces *pieces, bool table)
{
    mt_stream_table_reach(&pieces->table, now(pieces));
    return pieces->described.has_anchor &&
           (!table || !pieces->has_gap || !pieces->table.slots.count ||
            mt_stream_table_is_fresh(&pieces->table, pieces->gap));
}

static bool ends_in_backlog(const struct mt_stream_pieces *self)
{
    return self->backlog.dropped > self->dropped_counted;
}

/* Without a further sync block, only the blocks' counts tell what was lost after the last event. */
static struct mt_error *settle_losses(struct mt_stream_pieces *self)
{
    uint64_t lost = self->events_seen - MT_MIN(self->events_seen, self->decoder.events);
    self->decoder.events += lost;
    self->decoder.in_step &= !lost && !self->in_gap;
    if (!self->synced) {
        self->piece.overwritten = (int64_t)lost;
        return NULL;
    }
    if (self->hole.count || lost) {
        MT_TRY(close_hole(self, lost, true));
        widen_gap(self, lost, self->decoder.ticks);
    }
    if (ends_in_backlog(self)) {
        widen_gap(self, self->backlog.dropped - self->dropped_counted,
                  MT_MAX(self->backlog.ticks, self->decoder.ticks));
        count_dropped(self, self->backlog.dropped);
    }
    return self->in_gap ? close_gap(self) : NULL;
}

static struct mt_error *describe(struct mt_stream_pieces *self, struct mt_ring_dump *piece)
{
    struct mt_ring_dump *described = &self->described;
    piece->has_anchor = described->has_anchor;
    piece->anchor = described->anchor;
    piece->build_id_size = described->build_id_size;
    memcpy(piece->build_id, described->build_id, sizeof piece->build_id);
    piece->kernel.too_many_tasks |= described->kernel.too_many_tasks;
    piece->kernel.has_states = described->kernel.has_states |= piece->kernel.has_states;
    MT_TRY(MT_VEC_RESERVE(&piece->names, described->names.count));
    for (size_t i = 0; i < described->names.count; i++)
        MT_TRY(MT_VEC_PUSH(&piece->names, described->names.items[i]));

    /* The last pass over the table may be later than the last event. */
    mt_stream_table_reach(
        &self->table, (struct mt_stream_moment){self->decoder.events,
                                                self->ended ? UINT64_MAX : self->decoder.ticks});
    piece->kernel.current =
        !self->in_gap &&
        mt_stream_table_is_fresh(&self->table, self->has_gap ? self->gap : self->start);
    return mt_stream_table_describe(&self->table, self->gap, piece);
}

struct mt_error *mt_stream_pieces_cut(struct mt_stream_pieces *pieces, bool last,
                                      struct mt_ring_dump *out)
{
    bool ends_in_loss = last && (pieces->in_gap || pieces->hole.count || ends_in_backlog(pieces));
    if (last)
        MT_TRY(settle_losses(pieces));
    *out = pieces->piece;
    pieces->piece = (struct mt_ring_dump){.frequency = out->frequency};
    /* The details of an end event may be in one piece, and the event in the next. */
    if (out->pending.next_record == out->records.packed.count) {
        memcpy(pieces->piece.pending.details, out->pending.details, sizeof out->pending.details);
        pieces->piece.pending.detail_count = out->pending.detail_count;
    }
    out->streamed = true;
    out->frequency = MT_MAX(out->frequency, 1);
    out->bits = pieces->sync.bits;
    /* Only at its end does a stream that is running tell of a crash. */
    out->flags = pieces->sync.flags & (MT_RING_RELATIVE | MT_RING_SCHEDULED | MT_RING_POLLED |
                                       (pieces->ended ? MT_RING_RUNNING | MT_RING_FROZEN : 0));
    out->cores = MT_MAX(pieces->sync.cores, 1);
    out->link = pieces->continues ? MT_RING_SEAMLESS : MT_RING_UNRELATED;
    out->end_ticks = pieces->in_gap ? pieces->loss.ticks : pieces->decoder.ticks;
    out->last_piece = last;
    out->lacks_end = last && !pieces->ended;
    MT_TRY(describe(pieces, out));
    out->kernel.current &= !ends_in_loss;
    pieces->continues = !last;
    pieces->start = now(pieces);
    pieces->has_gap = false;
    pieces->after_loss = 0;
    return NULL;
}

void mt_stream_pieces_deinit(struct mt_stream_pieces *pieces)
{
    mt_ring_dump_deinit(&pieces->piece);
    mt_ring_dump_deinit(&pieces->described);
    mt_stream_table_deinit(&pieces->table);
    *pieces = (struct mt_stream_pieces){0};
}
