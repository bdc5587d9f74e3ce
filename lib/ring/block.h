/* block.h: parses the checksummed blocks that a device sends, and collects those of one dump. */
#ifndef MT_RING_BLOCK_H
#define MT_RING_BLOCK_H

#include "base/buf.h"
#include "base/map.h"
#include "ring/stream_block.h"

#define MT_RING_LINE_MARKER "RTRACE:"
#define MT_RING_FRAME_MARKER "\xB7R"

enum {
    MT_RING_BLOCK_MIN = 12,
    MT_RING_BLOCK_MAX = 255,
    MT_RING_INDEX_DIGITS = 10,
    MT_RING_LINE_CHARS = MT_RING_BLOCK_MAX / 3 * 4
};

enum mt_ring_block_type {
    MT_RING_BLOCK_INFO,
    MT_RING_BLOCK_EVENTS,
    MT_RING_BLOCK_NAMES,
    MT_RING_BLOCK_IMAGE,
    MT_RING_BLOCK_END,
    MT_RING_BLOCK_TABLE,
    MT_RING_BLOCK_CRASH,
    MT_RING_BLOCK_CRASH_MEMORY,
};

struct mt_ring_block {
    struct mt_str bytes; /* the whole block; `data` is NULL if there is no block */
    struct mt_str body;  /* the bytes between the common fields and the CRC */
    unsigned version;
    unsigned type;
    uint32_t id;
    uint32_t number; /* its position in the dump, which ram_trace(5) calls its index */
    uint32_t flags;
    uint32_t frequency;
    bool repaired; /* its line was interrupted or wrapped, and has been rejoined */
};

/* Of a stream's block, only the version, the type, the id, the number and the core are read. */
static inline bool mt_ring_block_is_streamed(const struct mt_ring_block *block)
{
    return block->version == MT_STREAM_VERSION;
}

static inline bool mt_ring_block_is_crash(const struct mt_ring_block *block)
{
    return block->version == MT_RING_VERSION &&
           (block->type == MT_RING_BLOCK_CRASH || block->type == MT_RING_BLOCK_CRASH_MEMORY);
}

static inline unsigned mt_ring_block_core(const struct mt_ring_block *block)
{
    return block->flags >> 8 & 63;
}

/* Reads a block from the front of `bytes`. Returns false if its length, CRC or common fields are
 * invalid. If the block has an unknown format version, only `bytes` and `version` are meaningful.
 */
bool mt_ring_block_parse(struct mt_str bytes, struct mt_ring_block *block);

/* Like mt_ring_block_parse(), but `bytes` must be exactly one block whose CRC has been checked. */
bool mt_ring_block_read(struct mt_str bytes, struct mt_ring_block *block);

/* Returns the length of a block's Base64 text, given the first two characters of that text. */
size_t mt_ring_stated_length(char first, char second);

/* Reads a block from the front of Base64 text, and returns whether it is valid. The block points
 * into `decoded`, which must hold MT_RING_BLOCK_MAX bytes. */
bool mt_ring_block_decode(struct mt_str text, char *decoded, struct mt_ring_block *block);

enum mt_ring_scan { MT_RING_NO_BLOCK, MT_RING_CUT_SHORT, MT_RING_WHOLE_BLOCK };

/* Reads a line's marker, index and block from the front of text that may still be arriving. After
 * MT_RING_WHOLE_BLOCK, `rest` is what follows the block. `decoded` is as above. */
enum mt_ring_scan mt_ring_take_line(struct mt_str *rest, char *decoded,
                                    struct mt_ring_block *block);

/* Returns `crc` updated with all bytes of the block except its own CRC field. */
uint32_t mt_ring_block_crc(uint32_t crc, struct mt_str block);

struct mt_stored_block {
    uint32_t number;
    size_t offset; /* in the set's `bytes` */
};

/* Collects the blocks of one dump. They may arrive in any order, more than once, or not at all. A
 * zeroed set is empty. */
struct mt_block_set {
    struct mt_buf bytes;
    MT_VEC(struct mt_stored_block) blocks;
    size_t in_order;         /* the count of leading blocks whose number equals their index */
    struct mt_map by_number; /* maps the number of any other block to its index + 1 */
    uint32_t id;
    unsigned core;
    uint64_t offset;        /* as in struct mt_ring_dump */
    uint64_t latest_offset; /* likewise, for the block that arrived last */
    uint64_t length;        /* the dump's length in blocks, or 0 until its end block has arrived */
    bool given;             /* it has been decoded, and is kept only to recognize repeated lines */
    int64_t repeated_lines;
    int64_t repaired_lines;
};

/* Returns whether the block belongs to this dump. If an unchanged ring is sent again, its blocks
 * are accepted, so that they replace the ones that were lost the first time. */
bool mt_block_set_accepts(const struct mt_block_set *set, const struct mt_ring_block *block);

/* Copies the block into the set, or counts it if it is a duplicate. The set must be empty or accept
 * the block. */
struct mt_error *mt_block_set_add(struct mt_block_set *set, const struct mt_ring_block *block);

/* Returns the bytes of the block that is stored at this index of `blocks`. */
struct mt_str mt_block_set_at(const struct mt_block_set *set, size_t index);

/* Decodes a set, which must not be empty, into a zeroed dump. Afterwards the set may only be
 * released, unless all its blocks came in order. */
struct mt_error *mt_block_set_decode(struct mt_block_set *set, struct mt_ring_dump *dump);

/* Frees the set's memory and zeroes it. */
void mt_block_set_deinit(struct mt_block_set *set);

#endif
