#include "ring/crash.h"

#include "base/crc32.h"
#include "base/cursor.h"
#include "ring/block.h"

#define RECORD_MAGIC "CRS\x9E"
#define REPEATS UINT32_C(0x80000000)

enum { WORD = 4, ADDRESS_WORDS = 1 << 30 };

/* Reads the words of a piece, and leaves out one that is cut off or lies beyond 4 GiB. */
static struct mt_error *add_piece(struct mt_ring_crash *crash, struct mt_cursor *cursor,
                                  uint32_t (*read)(struct mt_cursor *cursor),
                                  struct mt_crash_piece piece)
{
    piece.first = crash->words.count;
    cursor->failed |= !piece.count || (uint64_t)piece.address / WORD + piece.count > ADDRESS_WORDS;
    for (uint32_t left = piece.repeats ? 1 : piece.count; left && !cursor->failed; left--) {
        uint32_t word = read(cursor);
        MT_TRY(MT_VEC_PUSH(&crash->words, word));
    }
    return cursor->failed ? NULL : MT_VEC_PUSH(&crash->pieces, piece);
}

static void read_header_block(struct mt_ring_crash *crash, struct mt_cursor cursor)
{
    crash->sent_words = mt_cursor_varint(&cursor);
    crash->overwritten = mt_cursor_varint(&cursor);
    for (size_t at = mt_cursor_varint(&cursor); cursor.rest.size && at < MT_CRASH_MOST_WORDS;
         at++) {
        uint32_t word = mt_cursor_varint(&cursor);
        if (cursor.failed)
            break;
        crash->header[at] = word;
        crash->arrived[at] = true;
    }
}

struct mt_error *mt_ring_crash_add(struct mt_ring_crash *crash, const struct mt_ring_block *block)
{
    if (!crash->number || crash->id != block->id) {
        int64_t number = crash->number + 1;
        mt_ring_crash_deinit(crash);
        crash->number = number;
        crash->id = block->id;
    }
    struct mt_cursor cursor = {.rest = block->body};
    if (block->type == MT_RING_BLOCK_CRASH) {
        read_header_block(crash, cursor);
        return NULL;
    }
    while (cursor.rest.size && !cursor.failed) {
        uint32_t index = mt_cursor_varint(&cursor);
        uint32_t count = mt_cursor_varint(&cursor);
        cursor.failed |= index >= ADDRESS_WORDS;
        struct mt_crash_piece piece = {
            .address = index * WORD, .count = count / 2, .repeats = count % 2};
        MT_TRY(add_piece(crash, &cursor, mt_cursor_varint, piece));
    }
    return NULL;
}

/* A record as it lies in RAM. */
struct stored {
    bool discarded;
    struct mt_str header;
    struct mt_str pieces;
    bool overwritten;
};

/* `bytes` follow a magic number. Returns whether the header is intact. */
static bool parse_stored(struct mt_str bytes, struct stored *stored)
{
    struct mt_cursor cursor = {.rest = bytes};
    stored->discarded = mt_cursor_u32(&cursor);
    uint32_t header_crc = mt_cursor_u32(&cursor);
    size_t used = mt_cursor_u32(&cursor);
    uint32_t pieces_crc = mt_cursor_u32(&cursor);
    struct mt_cursor ahead = mt_cursor_at(cursor.rest, (size_t)MT_CRASH_LENGTH * WORD);
    size_t length = mt_cursor_u32(&ahead);
    if (length < MT_CRASH_REGISTERS || length > MT_CRASH_MOST_WORDS)
        return false;
    stored->header = mt_cursor_bytes(&cursor, length * WORD);
    if (cursor.failed || mt_crc32(0, stored->header) != header_crc)
        return false;
    stored->pieces = mt_cursor_bytes(&cursor, used * WORD);
    stored->overwritten = cursor.failed || mt_crc32(0, stored->pieces) != pieces_crc;
    return true;
}

static bool find_stored(struct mt_str bytes, struct stored *stored)
{
    for (size_t at; (at = mt_str_find(bytes, MT_STR(RECORD_MAGIC))) != MT_STR_NOWHERE;) {
        bytes = mt_str_tail(bytes, at + WORD);
        if (parse_stored(bytes, stored))
            return true;
    }
    return false;
}

static struct mt_error *read_stored(const struct stored *stored, struct mt_ring_crash *crash)
{
    crash->number = 1;
    crash->discarded = stored->discarded;
    crash->overwritten = stored->overwritten;
    struct mt_cursor header = {.rest = stored->header};
    for (size_t at = 0; header.rest.size; at++) {
        crash->header[at] = mt_cursor_u32(&header);
        crash->arrived[at] = true;
    }
    struct mt_cursor pieces = {.rest = stored->pieces};
    while (!crash->overwritten && pieces.rest.size && !pieces.failed) {
        uint32_t address = mt_cursor_u32(&pieces) / WORD * WORD;
        uint32_t count = mt_cursor_u32(&pieces);
        struct mt_crash_piece piece = {
            .address = address, .count = count & ~REPEATS, .repeats = count & REPEATS};
        MT_TRY(add_piece(crash, &pieces, mt_cursor_u32, piece));
    }
    return NULL;
}

bool mt_ring_crash_is_in(struct mt_str bytes)
{
    struct stored stored;
    return find_stored(bytes, &stored) && !stored.discarded;
}

struct mt_error *mt_ring_crash_find(const struct mt_memory *memory, struct mt_ring_crash *crash)
{
    struct stored stored;
    for (size_t i = 0; i < memory->regions.count; i++)
        if (find_stored(memory->regions.items[i].bytes, &stored))
            return read_stored(&stored, crash);
    return NULL;
}

static int compare_pieces(const void *a, const void *b)
{
    const struct mt_crash_piece *left = a;
    const struct mt_crash_piece *right = b;
    return left->address != right->address ? MT_COMPARE(left->address, right->address)
                                           : MT_COMPARE(left->first, right->first);
}

struct mt_error *mt_ring_crash_memory(struct mt_ring_crash *crash, const char *name,
                                      struct mt_memory *memory)
{
    MT_VEC_SORT(&crash->pieces, compare_pieces);
    uint64_t end = 0;
    for (size_t i = 0; i < crash->pieces.count; i++) {
        const struct mt_crash_piece *piece = &crash->pieces.items[i];
        uint64_t piece_end = piece->address + (uint64_t)piece->count * WORD;
        if (piece_end <= end) /* Every piece is sent twice. */
            continue;
        end = MT_MAX(end, piece->address);
        if (memory->storage.size + (piece_end - end) > MT_CRASH_MEMORY_LIMIT)
            return mt_error_new("%s: the crash record describes more than the limit of 64 MiB of "
                                "memory; narrow RAM_TRACE_RAM in the firmware",
                                name);
        for (uint64_t at = (end - piece->address) / WORD; at < piece->count; at++, end += WORD) {
            uint32_t word = crash->words.items[piece->first + (piece->repeats ? 0 : at)];
            MT_TRY(mt_memory_add_word(memory, end, word));
        }
    }
    mt_memory_finish(memory);
    return NULL;
}

void mt_ring_crash_deinit(struct mt_ring_crash *crash)
{
    MT_VEC_FREE(&crash->pieces);
    MT_VEC_FREE(&crash->words);
    *crash = (struct mt_ring_crash){0};
}
