/* hiperf's table of stacks is defined in include/unique_stack_table.h, and its server processes in
 * src/perf_event_record.cpp, of OpenHarmony's developtools_hiperf. */
#include "perf/chain.h"

#include "base/cursor.h"

/* The highest values are not addresses, but say whose addresses follow. */
#define FIRST_MARKER ((uint64_t)-4095)
#define KERNEL_MARKER ((uint64_t)-128)
#define USER_MARKER ((uint64_t)-512)
#define DEFERRED_MARKER ((uint64_t)-640)

/* No chain that fits in a record is longer. */
enum { MAX_WORDS = 8192 };

/* From its low end, a node has an address, the index of its caller's node, and a bit that sets the
 * rest of the address. Early versions of hiperf have a shorter index, and say so nowhere. But every
 * chain has a marker, which needs that last bit. */
enum { ADDRESS_BITS = 40, INDEX_BITS = 23, EARLY_INDEX_BITS = 20 };

struct mt_error *mt_perf_chains_load(struct mt_perf_chains *chains, struct mt_str table)
{
    chains->table = mt_str_head(table, UINT32_MAX);
    struct mt_cursor cursor = {chains->table, false};
    uint64_t highest = 0;
    for (uint32_t tables = mt_cursor_u32(&cursor); tables && !cursor.failed; tables--) {
        uint32_t pid = mt_cursor_u32(&cursor);
        mt_cursor_u32(&cursor);
        for (uint32_t nodes = mt_cursor_u32(&cursor); nodes && !cursor.failed; nodes--) {
            uint32_t index = mt_cursor_u32(&cursor);
            struct mt_str node = mt_cursor_bytes(&cursor, 8);
            highest = MT_MAX(highest, mt_cursor_u64(&(struct mt_cursor){node, false}));
            if (!cursor.failed)
                MT_TRY(mt_map_put(&chains->node_at, mt_map_key(pid, index),
                                  (uint32_t)(node.data - table.data)));
        }
    }
    chains->index_bits =
        highest >> (ADDRESS_BITS + EARLY_INDEX_BITS) == 1 ? EARLY_INDEX_BITS : INDEX_BITS;
    return NULL;
}

/* Walks from the innermost node of a stack in hiperf's table. */
static struct mt_error *look_up(struct mt_perf_chains *chains, uint64_t stack_id,
                                struct mt_perf_record *record)
{
    const uint64_t address_mask = (UINT64_C(1) << ADDRESS_BITS) - 1;
    unsigned bits = chains->index_bits;
    uint32_t index_mask = (UINT32_C(1) << bits) - 1;
    uint32_t index = (uint32_t)stack_id & index_mask;
    for (uint64_t left = MT_MIN(stack_id >> bits, MAX_WORDS); index && left; left--) {
        uint32_t offset = mt_map_get(&chains->node_at, mt_map_key(record->pid, index));
        if (!offset) {
            record->sample.gap = MT_PERF_NOT_IN_TABLE;
            break;
        }
        struct mt_cursor cursor = mt_cursor_at(chains->table, offset);
        uint64_t node = mt_cursor_u64(&cursor);
        MT_TRY(MT_VEC_PUSH(&chains->words, node >> (ADDRESS_BITS + bits) ? node | ~address_mask
                                                                         : node & address_mask));
        index = (uint32_t)(node >> ADDRESS_BITS) & index_mask;
    }
    return NULL;
}

/* Each branch record is a call: its source, its target, and flags. They replace the user's part of
 * the chain. */
static struct mt_error *add_calls(struct mt_perf_chains *chains, struct mt_str branches)
{
    size_t kept = 0;
    while (kept < chains->words.count && chains->words.items[kept] != USER_MARKER)
        kept++;
    chains->words.count = kept;
    MT_TRY(MT_VEC_PUSH(&chains->words, USER_MARKER));
    struct mt_cursor cursor = mt_cursor_at(branches, 8);
    MT_TRY(MT_VEC_PUSH(&chains->words, mt_cursor_u64(&cursor)));
    for (size_t at = 0; at < branches.size; at += 24) {
        cursor = mt_cursor_at(branches, at);
        MT_TRY(MT_VEC_PUSH(&chains->words, mt_cursor_u64(&cursor)));
    }
    return NULL;
}

static struct mt_error *gather_words(struct mt_perf_chains *chains,
                                     const struct mt_perf_sample_parts *parts,
                                     struct mt_perf_record *record)
{
    MT_TRY(MT_VEC_RESERVE(&chains->words, parts->chain.size / 8));
    chains->words.count = 0;
    for (struct mt_cursor cursor = {parts->chain, false}; cursor.rest.size;)
        chains->words.items[chains->words.count++] = mt_cursor_u64(&cursor);
    if (parts->call_branches.size)
        return add_calls(chains, parts->call_branches);
    struct mt_cursor rest = {parts->rest, false};
    return chains->writer == MT_WRITER_HIPERF && !parts->chain.size
               ? look_up(chains, mt_cursor_u64(&rest), record)
               : NULL;
}

struct mt_error *mt_perf_chains_read(struct mt_perf_chains *chains,
                                     const struct mt_perf_sample_parts *parts,
                                     struct mt_perf_record *record)
{
    MT_TRY(gather_words(chains, parts, record));
    MT_TRY(MT_VEC_RESERVE(&chains->frames, chains->words.count + 1));
    struct mt_cursor servers = {parts->servers, false};
    struct mt_perf_address frame = {parts->ip, record->pid, parts->space};
    if (servers.rest.size)
        frame.pid = (uint32_t)mt_cursor_u64(&servers);
    struct mt_perf_address *frames = chains->frames.items;
    size_t count = 0;
    frames[count++] = frame;
    for (size_t i = 0; i < chains->words.count; i++) {
        frame.address = chains->words.items[i];
        if (frame.address < FIRST_MARKER) {
            frames[count++] = frame;
            continue;
        }
        if (frame.address == DEFERRED_MARKER) {
            record->sample.gap = MT_PERF_NOT_UNWOUND;
            break;
        }
        frame.space = frame.address == KERNEL_MARKER ? MT_PERF_KERNEL
                      : frame.address == USER_MARKER ? MT_PERF_USER
                                                     : MT_PERF_ELSEWHERE;
        if (i)
            frame.pid = servers.rest.size ? (uint32_t)mt_cursor_u64(&servers) : record->pid;
    }
    /* A chain stands for the whole stack, except that simpleperf may leave out the innermost frame.
     */
    bool repeats = count > 1 && (chains->writer != MT_WRITER_SIMPLEPERF ||
                                 frames[1].address == frames[0].address);
    record->sample.frames = frames + repeats;
    record->sample.frame_count = count - repeats;
    return NULL;
}

void mt_perf_chains_deinit(struct mt_perf_chains *chains)
{
    mt_map_deinit(&chains->node_at);
    MT_VEC_FREE(&chains->frames);
    MT_VEC_FREE(&chains->words);
}
