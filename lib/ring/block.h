/* block.h: the checksummed unit of a save, and the set of blocks that make one. */
#ifndef MT_RING_BLOCK_H
#define MT_RING_BLOCK_H

#include "base/buf.h"
#include "base/map.h"
#include "ring/dump.h"

#define MT_RING_LINE_MARKER "RTRACE:"
#define MT_RING_FRAME_MARKER "\xB7R"

enum {
    MT_RING_BLOCK_MIN = 12,
    MT_RING_BLOCK_MAX = 255,
    MT_RING_LINE_CHARS = MT_RING_BLOCK_MAX / 3 * 4
};

enum mt_ring_block_type {
    MT_RING_BLOCK_INFO,
    MT_RING_BLOCK_EVENTS,
    MT_RING_BLOCK_NAMES,
    MT_RING_BLOCK_IMAGE,
    MT_RING_BLOCK_END,
};

struct mt_ring_block {
    struct mt_str bytes; /* all of it; data is NULL for "no block" */
    struct mt_str body;  /* between the common fields and the CRC */
    unsigned version;
    unsigned type;
    uint32_t id;
    uint32_t number;
    uint32_t flags;
    uint32_t frequency;
    bool repaired; /* rejoined from an interrupted line */
};

/* Reads a block from the front of `bytes`. False if its length or CRC is wrong.
 * Of a later version, only `bytes` and `version` mean anything. */
bool mt_ring_block_parse(struct mt_str bytes, struct mt_ring_block *block);

/* The same for exactly one block whose CRC was checked before. */
bool mt_ring_block_read(struct mt_str bytes, struct mt_ring_block *block);

/* How many Base64 characters a block has that starts with these two. */
size_t mt_ring_stated_length(char first, char second);

/* Reads a block from the front of Base64 text, into `decoded` of MT_RING_BLOCK_MAX bytes. */
bool mt_ring_block_decode(struct mt_str text, char *decoded, struct mt_ring_block *block);

/* Continues a CRC32 over a block, less the block's own CRC. */
uint32_t mt_ring_block_crc(uint32_t crc, struct mt_str block);

struct mt_ring_stored {
    uint32_t number;
    size_t offset;
};

/* The blocks of one save as they arrive: in any order, some twice, some never. Starts zeroed. */
struct mt_ring_save {
    struct mt_buf bytes;
    MT_VEC(struct mt_ring_stored) blocks;
    size_t in_order;         /* the first so many have their index as their number */
    struct mt_map by_number; /* for the others, to an index + 1 */
    uint32_t id;
    uint64_t offset; /* as in its dump */
    uint64_t length; /* in blocks, once the last one has come; until then 0 */
    int64_t repeated_lines;
    int64_t repaired_lines;
};

/* False if the block is of another save. A second save of one ring fills the holes of the first. */
bool mt_ring_save_accepts(const struct mt_ring_save *save, const struct mt_ring_block *block);
struct mt_error *mt_ring_save_add(struct mt_ring_save *save, const struct mt_ring_block *block);

struct mt_str mt_ring_save_block(const struct mt_ring_save *save, size_t index);

/* Decodes a save that has blocks into a zeroed dump. The save can then only be released. */
struct mt_error *mt_ring_save_decode(struct mt_ring_save *save, struct mt_ring_dump *dump);

/* Leaves a zeroed save. */
void mt_ring_save_deinit(struct mt_ring_save *save);

#endif
