/* The packets are those of "Debug ITM and DWT Packet Protocol" in the Armv7-M Architecture
 * Reference Manual. */
#include "ring/itm.h"

#include "ring/block.h"

enum {
    LONGEST_LINE = sizeof MT_RING_LINE_MARKER + MT_RING_INDEX_DIGITS + MT_RING_LINE_CHARS,
    /* One block's packets, and all that other sources put between them, must fit in this. */
    LONGEST_SPREAD = 8 * 1024,
    MARKER_SPREAD = 256, /* how soon a marker must go on, so that a false start is cheap */
    FILTER_HOLDS = 8 * LONGEST_SPREAD,
};

static bool is_stimulus_header(unsigned char header)
{
    return header & 3 && !(header & 4);
}

/* A synchronization packet needs no state: its zeros outlast any packet that was misread, and its
 * last byte is no header of a longer packet. A page number is ignored, because a Cortex-M has one
 * page of ports, and a misread one would hide the trace for good. */
static void start_packet(struct mt_itm_decoder *decoder, unsigned char header)
{
    enum { GLOBAL_TIME_LOW = 0x94, GLOBAL_TIME_HIGH = 0xB4 };
    unsigned size = header & 3;
    bool local_time = (header & 0xCF) == 0xC0;
    bool extension = (header & 0x8B) == 0x88;
    decoder->wanted = is_stimulus_header(header) && header >> 3 == decoder->port;
    decoder->continues = !size;
    if (size)
        decoder->left = 1U << (size - 1);
    else if (header == GLOBAL_TIME_HIGH)
        decoder->left = 6;
    else if (header == GLOBAL_TIME_LOW || local_time || extension)
        decoder->left = 4;
}

/* Returns whether the byte is one of the port's. */
static bool take_byte(struct mt_itm_decoder *decoder, unsigned char byte)
{
    if (!decoder->left) {
        start_packet(decoder, byte);
        return false;
    }
    decoder->left = decoder->continues && byte < 0x80 ? 0 : decoder->left - 1;
    return decoder->wanted;
}

size_t mt_itm_decode(struct mt_itm_decoder *decoder, struct mt_str packets, char *out)
{
    struct mt_itm_decoder state = *decoder; /* a copy, which stores to `out` cannot alias */
    size_t size = 0;
    for (size_t i = 0; i < packets.size; i++)
        if (take_byte(&state, (unsigned char)packets.data[i]))
            out[size++] = packets.data[i];
    *decoder = state;
    return size;
}

enum match { NOTHING, ONLY_MARKER, CUT_SHORT, BLOCK };

static enum match match_frame(struct mt_str bytes)
{
    struct mt_ring_block block;
    if (!bytes.size || bytes.size < (unsigned char)bytes.data[0])
        return CUT_SHORT;
    return mt_ring_block_parse(bytes, &block) ? BLOCK : ONLY_MARKER;
}

static enum match match_line(struct mt_str bytes)
{
    char decoded[MT_RING_BLOCK_MAX];
    struct mt_ring_block block;
    enum mt_ring_scan result = mt_ring_take_line(&bytes, decoded, &block);
    return result == MT_RING_WHOLE_BLOCK ? BLOCK
           : result == MT_RING_CUT_SHORT ? CUT_SHORT
                                         : ONLY_MARKER;
}

/* Tells whether the bytes start with a block. */
static enum match match_plain(struct mt_str bytes)
{
    bytes = mt_str_head(bytes, LONGEST_LINE);
    if (mt_str_eat(&bytes, MT_RING_FRAME_MARKER))
        return match_frame(bytes);
    if (mt_str_starts(bytes, MT_RING_LINE_MARKER))
        return match_line(bytes);
    return mt_str_equal(bytes, mt_str_head(MT_STR(MT_RING_FRAME_MARKER), bytes.size)) ||
                   mt_str_equal(bytes, mt_str_head(MT_STR(MT_RING_LINE_MARKER), bytes.size))
               ? CUT_SHORT
               : NOTHING;
}

/* Tells whether the port of the first packet carries a block from there on. */
static enum match match_packets(struct mt_str packets)
{
    struct mt_itm_decoder decoder = {.port = (unsigned char)packets.data[0] >> 3};
    char bytes[LONGEST_LINE];
    size_t size = 0;
    for (size_t i = 0; i < MT_MIN(packets.size, LONGEST_SPREAD) && size < sizeof bytes; i++) {
        if (i == MARKER_SPREAD && size < strlen(MT_RING_LINE_MARKER))
            return NOTHING;
        if (!take_byte(&decoder, (unsigned char)packets.data[i]))
            continue;
        bytes[size++] = packets.data[i];
        if (size < sizeof MT_RING_LINE_MARKER &&
            match_plain((struct mt_str){bytes, size}) == NOTHING)
            return NOTHING;
    }
    enum match match = match_plain((struct mt_str){bytes, size});
    return match == CUT_SHORT && packets.size >= LONGEST_SPREAD ? NOTHING : match;
}

/* Examines a byte that can start a marker, and returns whether more bytes are needed to tell. */
static bool examine(struct mt_itm_search *search, struct mt_str head, size_t at)
{
    enum match plain = match_plain(mt_str_tail(head, at));
    if (plain == BLOCK)
        search->verdict = MT_ITM_ABSENT;
    if (plain == BLOCK || !at || !is_stimulus_header((unsigned char)head.data[at - 1]))
        return plain == CUT_SHORT;
    enum match wrapped = match_packets(mt_str_tail(head, at - 1));
    unsigned port = (unsigned char)head.data[at - 1] >> 3;
    /* The trace starts at the first marker, which can be that of an RTRACE:BENCH line. */
    size_t *first = &search->first_marker[port];
    if ((wrapped == ONLY_MARKER || wrapped == BLOCK) && (!*first || at < *first))
        *first = at;
    if (wrapped == BLOCK) {
        search->verdict = MT_ITM_FOUND;
        search->port = port;
        search->start = *first - 1;
    }
    return plain == CUT_SHORT || wrapped == CUT_SHORT;
}

void mt_itm_search(struct mt_itm_search *search, struct mt_str head)
{
    size_t undecided = head.size;
    for (size_t at = search->settled; at < head.size && !search->verdict; at++)
        if ((head.data[at] == MT_RING_LINE_MARKER[0] || head.data[at] == MT_RING_FRAME_MARKER[0]) &&
            examine(search, head, at))
            undecided = MT_MIN(undecided, at);
    search->settled = undecided;
}

/* Drops all held bytes but those in which a block can still begin. */
static void forget_settled(struct mt_itm_filter *filter)
{
    struct mt_str kept = mt_str_tail(mt_buf_str(&filter->bytes), filter->search.settled - 1);
    memmove(filter->bytes.data, kept.data, kept.size);
    filter->bytes.size = kept.size;
    filter->search = (struct mt_itm_search){0};
}

struct mt_error *mt_itm_filter_take(struct mt_itm_filter *filter, struct mt_str *bytes)
{
    struct mt_itm_search *search = &filter->search;
    if (search->verdict == MT_ITM_ABSENT || !bytes->size)
        return NULL;
    if (search->verdict == MT_ITM_FOUND)
        filter->bytes.size = search->start = 0;
    else if (search->settled > FILTER_HOLDS)
        forget_settled(filter);
    mt_buf_add(&filter->bytes, *bytes);
    MT_TRY(mt_buf_error(&filter->bytes));
    struct mt_str held = mt_buf_str(&filter->bytes);
    mt_itm_search(search, held);
    if (search->verdict != MT_ITM_FOUND)
        return NULL;
    filter->decoder.port = search->port;
    bytes->data = held.data;
    bytes->size =
        mt_itm_decode(&filter->decoder, mt_str_tail(held, search->start), filter->bytes.data);
    return NULL;
}

void mt_itm_filter_deinit(struct mt_itm_filter *filter)
{
    mt_buf_deinit(&filter->bytes);
}
