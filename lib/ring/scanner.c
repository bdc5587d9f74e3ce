#include "ring/scanner.h"

#include "base/number.h"
#include "ring/stream_block.h"

static bool is_line_end(char c)
{
    return !mt_is_within_line(c);
}

/* Removes the block from the front of `rest`, along with its line ending if that has arrived. */
static enum mt_ring_scan take_line(struct mt_str *rest, char *decoded, struct mt_ring_block *block)
{
    enum mt_ring_scan result = mt_ring_take_line(rest, decoded, block);
    if (result == MT_RING_WHOLE_BLOCK)
        mt_str_take(rest, is_line_end);
    return result;
}

/* Does the same for a line in UTF-16 of either byte order. */
static enum mt_ring_scan take_wide_line(struct mt_str *rest, char *decoded,
                                        struct mt_ring_block *block)
{
    char line[sizeof MT_RING_LINE_MARKER + MT_RING_INDEX_DIGITS + MT_RING_LINE_CHARS +
              sizeof "\r\r\n"];
    size_t low = !rest->data[0];
    size_t size = 0;
    for (; size < MT_MIN(sizeof line, rest->size / 2); size++)
        line[size] = (char)(rest->data[2 * size + !low] ? '?' : rest->data[2 * size + low]);
    struct mt_str narrow = {line, size};
    enum mt_ring_scan result = take_line(&narrow, decoded, block);
    *rest = mt_str_tail(*rest, 2 * (size - narrow.size));
    return result;
}

static bool may_start_wide_line(struct mt_str bytes)
{
    bytes = mt_str_head(bytes, 2);
    return mt_str_equal(bytes, MT_STR("R\0")) || mt_str_equal(bytes, MT_STR("\0R")) ||
           mt_str_equal(bytes, MT_STR("\0"));
}

static enum mt_ring_scan take_frame(struct mt_str *rest, struct mt_ring_block *block)
{
    if (!mt_str_eat(rest, MT_RING_FRAME_MARKER))
        return rest->size == 1 ? MT_RING_CUT_SHORT : MT_RING_NO_BLOCK;
    if (!rest->size || rest->size < (unsigned char)rest->data[0])
        return MT_RING_CUT_SHORT;
    if (!mt_ring_block_parse(*rest, block))
        return MT_RING_NO_BLOCK;
    *rest = mt_str_tail(*rest, block->bytes.size);
    return MT_RING_WHOLE_BLOCK;
}

static void end_dump(struct mt_dump_scanner *scanner, struct mt_scanned_dump *dump, bool damaged)
{
    if (!dump->seen || dump->ended)
        return;
    dump->ended = true;
    dump->damaged |= damaged;
    scanner->dumps++;
    scanner->damaged_dumps += dump->damaged;
}

/* Returns the dump that the block belongs to, or NULL if it begins a new one. */
static struct mt_scanned_dump *find_dump(struct mt_dump_scanner *scanner,
                                         const struct mt_ring_block *block)
{
    for (size_t i = 0; i < MT_COUNT(scanner->cores->dumps); i++) {
        struct mt_scanned_dump *dump = &scanner->cores[mt_ring_block_core(block)].dumps[i];
        if (dump->seen && dump->id == block->id)
            return block->number || dump->next_block == 1 ? dump : NULL;
    }
    return NULL;
}

bool mt_dump_scanner_in_dump(const struct mt_dump_scanner *scanner)
{
    return scanner->begun_dumps > scanner->dumps;
}

/* Ends the dumps that have had no block since the scanner's count was `at`. */
static void end_silent_dumps(struct mt_dump_scanner *scanner, int64_t at)
{
    for (size_t core = 0; core < MT_RING_CORES; core++)
        if (scanner->cores[core].dumps->latest_at < at)
            end_dump(scanner, scanner->cores[core].dumps, true);
}

/* Cores may send their dumps at once. Another core's dump has lost its end if it was silent
 * throughout this core's previous one. */
static void begin_dump(struct mt_dump_scanner *scanner, const struct mt_ring_block *block,
                       struct mt_scanned_piece *piece)
{
    /* The dumps of one save are read together, and come in the order of their cores. */
    bool begins_save = mt_ring_block_core(block) <= scanner->latest_core;
    scanner->latest_core = mt_ring_block_core(block);
    struct mt_scanned_dump *recent = scanner->cores[scanner->latest_core].dumps;
    piece->begins = true;
    piece->lacks_start = block->number > 0;
    piece->repeats = recent[0].seen && recent[0].id == block->id && !recent[0].damaged;
    end_dump(scanner, &recent[0], true);
    end_silent_dumps(scanner, recent[0].first_at);
    piece->independent = begins_save && !block->number && !mt_dump_scanner_in_dump(scanner);
    /* If a ring is sent again, its blocks replace the ones that were lost the first time. */
    for (size_t i = 0; i < MT_COUNT(scanner->cores->dumps); i++)
        piece->independent &= !recent[i].damaged || recent[i].id != block->id;
    recent[1] = recent[0];
    recent[0] =
        (struct mt_scanned_dump){.seen = true, .id = block->id, .first_at = scanner->blocks};
    scanner->begun_dumps++;
}

void mt_dump_scanner_forget_dump(struct mt_dump_scanner *scanner)
{
    struct mt_scanned_dump *dump = scanner->cores[scanner->latest_core].dumps;
    scanner->begun_dumps -= dump->seen && !dump->ended;
    dump->seen = false;
}

static void note_block(struct mt_dump_scanner *scanner, const struct mt_ring_block *block,
                       struct mt_scanned_piece *piece)
{
    struct mt_scanned_dump *dump = find_dump(scanner, block);
    if (!dump) {
        begin_dump(scanner, block, piece);
        dump = scanner->cores[scanner->latest_core].dumps;
    }
    dump->latest_at = scanner->blocks;
    dump->damaged |= block->number > dump->next_block;
    dump->next_block = MT_MAX(dump->next_block, block->number + 1);
    piece->ends = block->type == MT_RING_BLOCK_END && !dump->ended;
    if (piece->ends)
        end_dump(scanner, dump, false);
}

/* A device that restarts may use the same id again. */
static bool begins_stream(const struct mt_scanned_stream *stream,
                          const struct mt_stream_block *block)
{
    return !stream->seen || stream->id != block->id ||
           (!block->number && !block->events && stream->next_block > 1);
}

static void begin_stream(struct mt_dump_scanner *scanner, const struct mt_stream_block *block)
{
    struct mt_scanned_core *core = &scanner->cores[block->core];
    end_dump(scanner, core->dumps, true);
    bool joins = scanner->streams && scanner->stream_id == block->id &&
                 !(core->stream.seen && core->stream.id == block->id);
    if (!joins) {
        /* Cores that do not share a clock have ids of their own, and go on. */
        for (size_t i = 0; i < MT_RING_CORES; i++) {
            struct mt_scanned_stream *other = &scanner->cores[i].stream;
            if (!core->stream.seen || !other->seen || other->id != core->stream.id ||
                other == &core->stream)
                continue;
            scanner->open_cores -= !other->ended;
            other->seen = false;
        }
        scanner->streams++;
        scanner->stream_id = block->id;
    }
    scanner->open_cores += !core->stream.seen || core->stream.ended;
    core->stream = (struct mt_scanned_stream){
        .seen = true, .id = block->id, .next_block = block->number, .events = block->events};
}

/* Adds how far a count of the firmware has grown to the scanner's sum. */
static void follow_count(int64_t *sum, uint64_t *latest, uint64_t count)
{
    if (count <= *latest)
        return;
    *sum = mt_add_clamped(*sum, (int64_t)(count - *latest));
    *latest = count;
}

static void note_stream_block(struct mt_dump_scanner *scanner, const struct mt_stream_block *block,
                              struct mt_scanned_piece *piece)
{
    struct mt_scanned_stream *stream = &scanner->cores[block->core].stream;
    piece->streamed = true;
    int64_t streams = scanner->streams;
    if (begins_stream(stream, block))
        begin_stream(scanner, block);
    piece->opens = scanner->streams > streams;
    piece->sync = block->type == MT_STREAM_SYNC;
    if (piece->sync)
        piece->sync_ns =
            (int64_t)((mt_uint128)block->sync.ticks * MT_NS_PER_SECOND / block->sync.frequency);
    if (piece->sync && !stream->synced && block->number) /* earlier drops were not recorded */
        stream->dropped = block->sync.dropped;
    stream->synced |= piece->sync;
    uint32_t skipped = block->number - stream->next_block;
    if (skipped > INT32_MAX || stream->ended) /* the block is late or repeated */
        return;
    scanner->lost_blocks += skipped;
    stream->next_block = block->number + 1;
    follow_count(&scanner->streamed_events, &stream->events, block->events);
    if (stream->synced)
        follow_count(&scanner->dropped_events, &stream->dropped, block->sync.dropped);
    stream->ended = block->type == MT_STREAM_END;
    piece->ends = stream->ended && !--scanner->open_cores;
    scanner->ended_streams += piece->ends;
}

struct mt_scanned_piece mt_dump_scanner_next(struct mt_dump_scanner *scanner, struct mt_str bytes)
{
    struct mt_scanned_piece piece = {0};
    while (piece.size < bytes.size && !piece.begins && !piece.ends && !piece.streamed) {
        char first = bytes.data[piece.size];
        bool binary = first == MT_RING_FRAME_MARKER[0];
        struct mt_str rest = mt_str_tail(bytes, piece.size);
        char decoded[MT_RING_BLOCK_MAX];
        struct mt_ring_block block = {0};
        bool wide = (!first || first == MT_RING_LINE_MARKER[0]) && piece.size % 2 == scanner->odd &&
                    may_start_wide_line(rest);
        enum mt_ring_scan result = binary ? take_frame(&rest, &block)
                                   : wide ? take_wide_line(&rest, decoded, &block)
                                   : first == MT_RING_LINE_MARKER[0]
                                       ? take_line(&rest, decoded, &block)
                                       : MT_RING_NO_BLOCK;
        struct mt_stream_block streamed;
        bool of_dump = block.version == MT_RING_VERSION;
        if (result == MT_RING_NO_BLOCK || (result == MT_RING_WHOLE_BLOCK && !of_dump &&
                                           !mt_stream_block_read(block.bytes, &streamed))) {
            piece.size++;
            continue;
        }
        if (result != MT_RING_WHOLE_BLOCK ||
            (piece.size && (!of_dump || !find_dump(scanner, &block))))
            break;
        scanner->binary |= binary && !scanner->blocks;
        scanner->utf16 |= wide;
        scanner->blocks++;
        if (of_dump)
            note_block(scanner, &block, &piece);
        else
            note_stream_block(scanner, &streamed, &piece);
        piece.size = bytes.size - rest.size;
    }
    scanner->odd ^= piece.size % 2;
    return piece;
}

void mt_dump_scanner_finish(struct mt_dump_scanner *scanner)
{
    end_silent_dumps(scanner, INT64_MAX);
}
