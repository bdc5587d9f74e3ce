#include "ring/streams.h"

#include "base/base64.h"
#include "ring/stream_order.h"
#include "ring/stream_pieces.h"

/* These count blocks. A live reader does not wait long for one that is missing. */
enum { WINDOW = 64, LIVE_WINDOW = 8, RIVALS_FOR_RESTART = 4 };

/* A patient reader waits for so many blocks for the first entry of a kernel's table, which a
 * firmware may not have, and then for the rest of it. */
enum { BLOCKS_FOR_ENTRY = 32, BLOCKS_FOR_TABLE = 1024 };

/* These count records. A piece grows past its usual size while it waits for a description or for
 * the end of an interrupt. */
enum {
    PIECE_RECORDS = 32 * 1024,
    MOST_RECORDS = 128 * 1024,
    MOST_LIVE_RECORDS = 16 * 1024,
    LIVE_INTERRUPT_RECORDS = 256,
    RECORDS_AFTER_LOSS = 128
};

/* A slow stream is not held back for longer than this after its latest loss, by its own clock. */
enum { SECONDS_AFTER_LOSS = 5 };

struct mt_core_stream {
    unsigned core;
    uint32_t id;
    uint32_t waited;    /* for so many blocks, the piece has awaited the table */
    uint32_t former_id; /* that of the stream before, + 1 */
    bool open;          /* blocks have arrived since its last piece */
    struct mt_stream_order order;
    struct mt_stream_pieces pieces;
    /* These are the latest blocks, if they do not fit. They are strays, unless enough come in a row
     * to show that the device has restarted with an id that it had before. */
    struct mt_held_block rivals[RIVALS_FOR_RESTART];
    size_t rival_count;
};

static struct mt_error *cut(struct mt_streams *self, struct mt_core_stream *stream, bool last)
{
    MT_TRY(MT_VEC_COVER(&self->ready, self->ready.count));
    struct mt_ring_dump *piece = MT_VEC_LAST(&self->ready);
    if (last)
        mt_link_meter_end(&self->meter, stream->core, &stream->pieces.sync,
                          &stream->pieces.piece.link_use);
    MT_TRY(mt_stream_pieces_cut(&stream->pieces, last, piece));
    piece->id = stream->id;
    piece->hurried = self->live && !self->waits_after_loss && !last;
    piece->core = stream->core;
    piece->offset = piece->offset ? piece->offset : self->offset;
    stream->open = !last;
    return NULL;
}

/* Cuts the last piece of a stream that gives way to a new one. */
static struct mt_error *cut_at_restart(struct mt_streams *self, struct mt_core_stream *stream)
{
    stream->pieces.piece.restarts = stream->pieces.synced && !stream->pieces.ended;
    return stream->open ? cut(self, stream, true) : NULL;
}

static size_t records_of(const struct mt_core_stream *stream)
{
    return stream && stream->open ? stream->pieces.piece.records.packed.count : 0;
}

static bool awaits_table(struct mt_core_stream *stream)
{
    struct mt_stream_pieces *pieces = &stream->pieces;
    stream->waited = pieces->has_gap ? stream->waited + 1 : 0;
    if (!pieces->has_gap || records_of(stream) >= MOST_LIVE_RECORDS)
        return false;
    if (!pieces->table.slots.count)
        return !pieces->continues && stream->waited < BLOCKS_FOR_ENTRY;
    return !mt_stream_pieces_are_described(pieces, true) && stream->waited < BLOCKS_FOR_TABLE;
}

/* The first piece shows what the tasks did before their first events. One core of several may be
 * too quiet to fill it. */
static bool awaits_first_records(const struct mt_core_stream *stream)
{
    return !stream->pieces.continues && stream->pieces.sync.cores == 1 &&
           records_of(stream) < PIECE_RECORDS;
}

static bool is_due_live(struct mt_core_stream *stream, const struct mt_stream_block *block)
{
    size_t records = records_of(stream);
    if (!mt_stream_pieces_are_described(&stream->pieces, false))
        return records >= MOST_LIVE_RECORDS;
    if (block->type > MT_STREAM_EVENTS || !stream->pieces.synced)
        return false;
    if (!stream->pieces.continues && !block->number && !block->body.size)
        return false; /* The names are yet to come. */
    return !stream->pieces.decoder.isr || !block->body.size || records >= LIVE_INTERRUPT_RECORDS;
}

static bool has_recent_loss(const struct mt_streams *self)
{
    for (unsigned core = 0; core < self->core_count; core++) {
        if (!records_of(self->cores[core]))
            continue;
        const struct mt_stream_pieces *pieces = &self->cores[core]->pieces;
        uint64_t ticks = pieces->decoder.ticks - MT_MIN(pieces->gap.ticks, pieces->decoder.ticks);
        if (pieces->after_loss && ticks / SECONDS_AFTER_LOSS < pieces->sync.frequency)
            return true;
    }
    return false;
}

static bool ends_soon_after_loss(const struct mt_core_stream *stream)
{
    size_t after_loss = stream->pieces.after_loss;
    return after_loss && records_of(stream) < after_loss + RECORDS_AFTER_LOSS;
}

/* All cores are cut at about the same place, because a reader that merges them can only go as far
 * as the quietest has come. */
static struct mt_error *cut_large_pieces(struct mt_streams *self)
{
    size_t records = 0;
    for (unsigned core = 0; core < self->core_count; core++)
        records += records_of(self->cores[core]);
    if (records < PIECE_RECORDS)
        return NULL;
    for (unsigned core = 0; core < self->core_count && records < MOST_RECORDS; core++) {
        struct mt_core_stream *stream = self->cores[core];
        if (records_of(stream) && (stream->pieces.decoder.isr || ends_soon_after_loss(stream) ||
                                   !mt_stream_pieces_are_described(&stream->pieces, true)))
            return NULL;
    }
    for (unsigned core = 0; core < self->core_count; core++)
        if (self->cores[core] && self->cores[core]->open && self->cores[core]->pieces.synced)
            MT_TRY(cut(self, self->cores[core], false));
    return NULL;
}

static size_t size_on_link(const struct mt_streams *self, const struct mt_ring_block *block)
{
    if (self->binary)
        return strlen(MT_RING_FRAME_MARKER) + block->bytes.size;
    size_t digits = 1;
    for (uint32_t number = block->number; number >= 10; number /= 10)
        digits++;
    return strlen(MT_RING_LINE_MARKER ":\n") + digits + mt_base64_length(block->bytes.size);
}

static struct mt_error *decode(struct mt_streams *self, struct mt_core_stream *stream,
                               const struct mt_ring_block *framed)
{
    struct mt_stream_pieces *pieces = &stream->pieces;
    struct mt_stream_block block;
    if (!mt_stream_block_read(framed->bytes, &block)) {
        mt_stream_pieces_miss(pieces, framed->number, 1);
        return NULL;
    }
    if (pieces->ended || mt_stream_pieces_contradict(pieces, &block)) {
        MT_TRY(cut_at_restart(self, stream));
        mt_stream_pieces_deinit(pieces);
    }
    stream->open = true;
    struct mt_ring_dump *piece = &pieces->piece;
    piece->offset = piece->offset ? piece->offset : self->offset;
    piece->repaired_lines += framed->repaired;
    MT_TRY(mt_stream_pieces_add(pieces, &block));
    mt_link_meter_add(&self->meter,
                      (struct mt_link_block){&block, &pieces->decoder, &pieces->sync,
                                             size_on_link(self, framed),
                                             strlen(MT_RING_FRAME_MARKER) + framed->bytes.size},
                      &piece->link_use);
    if (pieces->ended)
        return cut(self, stream, true);
    if (!self->live || (self->waits_after_loss && has_recent_loss(self)))
        return cut_large_pieces(self);
    if ((self->patient && awaits_table(stream)) ||
        (self->unhurried && awaits_first_records(stream)))
        return NULL;
    return is_due_live(stream, &block) ? cut(self, stream, false) : NULL;
}

static struct mt_error *decode_held(struct mt_streams *self, struct mt_core_stream *stream,
                                    bool ending)
{
    struct mt_ring_block block;
    for (uint32_t missed; mt_stream_order_take(&stream->order, ending, &block, &missed);) {
        if (missed)
            mt_stream_pieces_miss(&stream->pieces, block.number - missed, missed);
        MT_TRY(decode(self, stream, &block));
    }
    return NULL;
}

static struct mt_error *place(struct mt_streams *self, struct mt_core_stream *stream,
                              const struct mt_ring_block *block, enum mt_stream_fit fit)
{
    if (fit == MT_STREAM_DUE) {
        mt_stream_order_pass(&stream->order, block);
        MT_TRY(decode(self, stream, block));
    } else if (fit == MT_STREAM_EARLY) {
        MT_TRY(mt_stream_order_hold(&stream->order, block));
    } else if (fit == MT_STREAM_REPEATED) {
        stream->pieces.piece.repeated_lines++;
    } else if (fit == MT_STREAM_FOREIGN) {
        stream->pieces.piece.stray_blocks++;
    }
    return decode_held(self, stream, false);
}

static void dismiss_rivals(struct mt_core_stream *stream)
{
    for (; stream->rival_count; stream->rival_count--) {
        struct mt_ring_block block = mt_held_block_get(&stream->rivals[stream->rival_count - 1]);
        bool repeats = block.id == stream->id &&
                       mt_stream_order_fit(&stream->order, &block) == MT_STREAM_REPEATED;
        ++*(repeats ? &stream->pieces.piece.repeated_lines : &stream->pieces.piece.stray_blocks);
    }
}

static struct mt_error *finish(struct mt_streams *self, struct mt_core_stream *stream)
{
    MT_TRY(decode_held(self, stream, true));
    if (stream->open)
        return cut(self, stream, true);
    struct mt_ring_dump *rest = &stream->pieces.piece;
    self->ignored_blocks += rest->repeated_lines + rest->stray_blocks;
    rest->repeated_lines = rest->stray_blocks = 0;
    return NULL;
}

static struct mt_error *restart(struct mt_streams *self, struct mt_core_stream *stream, uint32_t id)
{
    MT_TRY(decode_held(self, stream, true));
    MT_TRY(cut_at_restart(self, stream));
    MT_TRY(finish(self, stream));
    mt_stream_pieces_deinit(&stream->pieces);
    MT_VEC_FREE(&stream->order.held);
    stream->former_id = stream->order.started ? stream->id + 1 : 0;
    stream->order = (struct mt_stream_order){.window = self->live ? LIVE_WINDOW : WINDOW};
    stream->id = id;
    return NULL;
}

static struct mt_error *add_rival(struct mt_streams *self, struct mt_core_stream *stream,
                                  const struct mt_ring_block *block)
{
    if (stream->rival_count && mt_held_block_get(stream->rivals).id != block->id)
        dismiss_rivals(stream);
    mt_held_block_set(&stream->rivals[stream->rival_count++], block);
    if (stream->rival_count < RIVALS_FOR_RESTART)
        return NULL;
    stream->rival_count = 0;
    MT_TRY(restart(self, stream, block->id));
    for (size_t i = 0; i < RIVALS_FOR_RESTART; i++) {
        struct mt_ring_block rival = mt_held_block_get(&stream->rivals[i]);
        MT_TRY(place(self, stream, &rival, mt_stream_order_fit(&stream->order, &rival)));
    }
    return NULL;
}

/* A device that restarts may send the very same blocks again. Those that start from block 0 and go
 * on in order are not taken for repeats. */
static bool may_start_again(const struct mt_core_stream *stream, const struct mt_ring_block *block)
{
    if (stream->rival_count)
        return block->number == stream->rivals[stream->rival_count - 1].number + 1;
    return !block->number && (stream->pieces.ended || stream->order.passed > RIVALS_FOR_RESTART);
}

struct mt_error *mt_streams_add(struct mt_streams *streams, const struct mt_ring_block *block,
                                uint64_t offset)
{
    unsigned core = mt_ring_block_core(block);
    streams->offset = offset;
    streams->core_count = MT_MAX(streams->core_count, core + 1);
    if (!streams->cores[core])
        streams->cores[core] = calloc(1, sizeof *streams->cores[core]);
    struct mt_core_stream *stream = streams->cores[core];
    if (!stream)
        return mt_error_no_memory();
    stream->core = core;
    if (block->id != stream->id && block->id + 1 == stream->former_id)
        return add_rival(streams, stream, block);
    if (block->id != stream->id || !stream->order.started) {
        dismiss_rivals(stream);
        MT_TRY(restart(streams, stream, block->id));
    }
    enum mt_stream_fit fit = mt_stream_order_fit(&stream->order, block);
    if (fit == MT_STREAM_FOREIGN || (fit == MT_STREAM_REPEATED && may_start_again(stream, block)))
        return add_rival(streams, stream, block);
    dismiss_rivals(stream);
    return place(streams, stream, block, fit);
}

struct mt_error *mt_streams_end(struct mt_streams *streams, unsigned core)
{
    if (!streams->cores[core])
        return NULL;
    dismiss_rivals(streams->cores[core]);
    return finish(streams, streams->cores[core]);
}

struct mt_ring_dump mt_streams_take(struct mt_streams *streams)
{
    struct mt_ring_dump piece = streams->ready.items[streams->taken++];
    if (streams->taken == streams->ready.count)
        streams->taken = streams->ready.count = 0;
    return piece;
}

void mt_streams_deinit(struct mt_streams *streams)
{
    for (unsigned core = 0; core < streams->core_count; core++) {
        if (!streams->cores[core])
            continue;
        mt_stream_pieces_deinit(&streams->cores[core]->pieces);
        MT_VEC_FREE(&streams->cores[core]->order.held);
        free(streams->cores[core]);
    }
    for (size_t i = streams->taken; i < streams->ready.count; i++)
        mt_ring_dump_deinit(&streams->ready.items[i]);
    MT_VEC_FREE(&streams->ready);
}
