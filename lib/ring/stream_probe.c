#include "ring/stream_probe.h"

#include "ring/block.h"
#include "ring/ring.h"

enum { SEARCHED_BYTES = 256 * 1024 };

enum finding { NO_BLOCK, NEEDS_MORE, STREAM_BLOCK };

/* These look at the front of `bytes`, and set `size` to that of the frame or line. */
static enum finding try_frame(struct mt_str bytes, bool dumps, size_t *size)
{
    if (bytes.size < 3)
        return NEEDS_MORE;
    if (!mt_str_eat(&bytes, MT_RING_FRAME_MARKER))
        return NO_BLOCK;
    *size = 2 + (size_t)(unsigned char)bytes.data[0];
    if (2 + bytes.size < *size)
        return NEEDS_MORE;
    struct mt_ring_block block;
    return mt_ring_block_parse(bytes, &block) && (dumps || mt_ring_block_is_streamed(&block))
               ? STREAM_BLOCK
               : NO_BLOCK;
}

static enum finding try_line(struct mt_str bytes, bool dumps, size_t *size)
{
    struct mt_str line =
        mt_str_head(bytes, sizeof MT_RING_LINE_MARKER + MT_RING_INDEX_DIGITS + MT_RING_LINE_CHARS);
    char decoded[MT_RING_BLOCK_MAX];
    struct mt_ring_block block;
    enum mt_ring_scan result = mt_ring_take_line(&line, decoded, &block);
    if (result != MT_RING_WHOLE_BLOCK)
        return result == MT_RING_CUT_SHORT ? NEEDS_MORE : NO_BLOCK;
    *size = (size_t)(line.data - bytes.data);
    return dumps || mt_ring_block_is_streamed(&block) ? STREAM_BLOCK : NO_BLOCK;
}

static bool starts_no_marker(char c)
{
    return c != MT_RING_FRAME_MARKER[0] && c != MT_RING_LINE_MARKER[0];
}

/* A copy of RAM may hold blocks too, in the buffer of a link. Unlike a log, it has runs of zeros,
 * and so has an archive. */
static struct mt_error *check_for_memory(struct mt_input *input, struct mt_stream_start *start)
{
    struct mt_str head;
    MT_TRY(mt_input_peek(input, start->match.size, &head));
    static const char zeros[16];
    start->match.follows_zeros =
        mt_str_find(mt_str_head(head, start->match.size), (struct mt_str){zeros, sizeof zeros}) !=
        MT_STR_NOWHERE;
    bool is_ram = false;
    if (start->match.follows_zeros || mt_input_is_regular_file(input))
        MT_TRY(mt_ring_probe_ram_start(input, &is_ram));
    if (is_ram)
        *start = (struct mt_stream_start){0};
    return NULL;
}

struct mt_error *mt_ring_find_stream(struct mt_input *input, bool dumps,
                                     struct mt_stream_start *start)
{
    *start = (struct mt_stream_start){0};
    for (size_t at = 0, wanted = 1; at < SEARCHED_BYTES;) {
        struct mt_str head;
        MT_TRY(mt_input_peek(input, wanted, &head));
        bool ended = head.size < wanted;
        struct mt_str rest = mt_str_tail(head, at);
        at += mt_str_take(&rest, starts_no_marker).size;
        if (at >= SEARCHED_BYTES || (ended && !rest.size))
            break;
        size_t size = 0;
        bool binary = rest.size && rest.data[0] == MT_RING_FRAME_MARKER[0];
        enum finding finding =
            binary ? try_frame(rest, dumps, &size) : try_line(rest, dumps, &size);
        if (finding == STREAM_BLOCK) {
            start->binary = binary;
            start->match.size = at + size;
            return check_for_memory(input, start);
        }
        if (finding == NEEDS_MORE && !ended)
            wanted = head.size + 1;
        else
            at++;
    }
    return NULL;
}
