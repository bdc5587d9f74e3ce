/* Decodes a set of blocks into a dump, and works out which blocks and events are missing. */
#include <assert.h>

#include "base/cursor.h"
#include "ring/block.h"

/* Holds the state that is carried from one block to the next. */
struct progress {
    struct mt_ring_dump *dump;
    uint64_t next_block;
    uint32_t stream_crc;
    uint32_t next_event;
    bool has_table;
    bool has_ticks;
    uint64_t ticks; /* the time of the last event so far */
    uint64_t first_ticks;
    uint64_t last_ticks;
};

enum { MOST_TABLE_WORDS = 16384 };

struct table_word {
    uint32_t value;
    bool arrived;
};

/* Collects the words of the kernel's table, which a dump has twice. */
struct table_words {
    MT_VEC(struct table_word) words;
    struct mt_buf bytes; /* those up to the first that is missing */
};

static uint64_t read_wide(struct mt_cursor *cursor)
{
    uint64_t low = mt_cursor_varint(cursor);
    return (uint64_t)mt_cursor_varint(cursor) << 32 | low;
}

/* Reads the body of an info or end block, and returns the stream CRC that it states. */
static uint32_t read_totals(struct progress *progress, struct mt_str body)
{
    struct mt_cursor cursor = {.rest = body};
    progress->dump->bits = mt_cursor_varint(&cursor);
    uint64_t slots_ever = mt_cursor_varint(&cursor) & 0x0FFFFFFF;
    slots_ever *= mt_cursor_varint(&cursor);
    slots_ever += mt_cursor_varint(&cursor);
    uint32_t continuations = mt_cursor_varint(&cursor);
    uint32_t events = mt_cursor_varint(&cursor);
    uint32_t dropped = mt_cursor_varint(&cursor);
    uint64_t first_ticks = mt_cursor_varint(&cursor);
    uint64_t last_ticks = read_wide(&cursor);
    uint32_t stream_crc = mt_cursor_varint(&cursor);
    if (!cursor.failed && first_ticks <= last_ticks &&
        mt_ring_ticks_fit(progress->dump, last_ticks)) {
        progress->dump->has_totals = true;
        progress->dump->sent_events = events;
        progress->first_ticks = first_ticks;
        progress->last_ticks = last_ticks;
        progress->dump->dropped = dropped;
        progress->dump->overwritten = MT_MAX((int64_t)slots_ever - continuations - events, 0);
        progress->dump->first_event = progress->dump->overwritten;
    }
    return stream_crc;
}

static struct mt_error *add_hole(struct progress *progress, uint64_t up_to, bool open_ended)
{
    struct mt_ring_hole hole = {.first = (uint32_t)progress->next_block,
                                .count = (uint32_t)(up_to - progress->next_block),
                                .open_ended = open_ended};
    return MT_VEC_PUSH(&progress->dump->holes, hole);
}

/* Records the loss of all events from the next expected one until event `up_to`, which happened at
 * `ticks`. */
static struct mt_error *lose_events(struct progress *progress, uint32_t up_to, uint64_t ticks)
{
    struct mt_ring_dump *dump = progress->dump;
    if (!dump->holes.count)
        MT_TRY(add_hole(progress, progress->next_block + 1, false));
    MT_VEC_LAST(&dump->holes)->events += up_to - progress->next_event;
    MT_VEC_LAST(&dump->holes)->events_end = up_to;
    uint64_t since = progress->has_ticks ? progress->ticks
                     : dump->has_totals  ? progress->first_ticks
                                         : ticks;
    return mt_ring_records_add(&dump->records,
                               (struct mt_ring_record){.kind = MT_RING_LOSS,
                                                       .ticks = MT_MIN(since, ticks),
                                                       .a = up_to - progress->next_event,
                                                       .b = (int64_t)ticks});
}

static struct mt_error *read_slots(struct progress *progress, struct mt_str bytes, uint64_t ticks)
{
    struct mt_ring_dump *dump = progress->dump;
    struct mt_cursor cursor = {.rest = bytes};
    struct mt_ring_slots slots = {.ticks = ticks};
    for (uint32_t previous = 0; cursor.rest.size;) {
        uint32_t word = mt_cursor_varint(&cursor) ^ previous;
        uint32_t value = mt_cursor_varint(&cursor);
        bool starts = !mt_ring_is_continuation(word);
        if (cursor.failed || (starts && !mt_ring_ticks_fit(dump, slots.ticks + value)))
            break;
        if (starts) {
            MT_TRY(slots.count && mt_ring_is_function(slots.words[0])
                       ? mt_ring_dump_add_call(dump, &slots)
                       : mt_ring_dump_add(dump, &slots));
            slots.ticks += value;
            progress->next_event++;
        }
        if (starts || slots.count)
            mt_ring_slots_add(&slots, word, value);
        previous = mt_ring_is_function(word) ? word : previous;
    }
    progress->ticks = slots.ticks;
    return mt_ring_dump_add(dump, &slots);
}

/* Sets `usable` to false for a block that passed its CRC but contradicts the ones before it. */
static struct mt_error *read_events(struct progress *progress, struct mt_str body, bool *usable)
{
    struct mt_ring_dump *dump = progress->dump;
    struct mt_cursor cursor = {.rest = body};
    uint32_t first_event = mt_cursor_varint(&cursor);
    struct mt_ring_record context = {.kind = MT_RING_CONTEXT, .ticks = read_wide(&cursor)};
    context.a = mt_cursor_varint(&cursor);
    context.b = mt_cursor_varint(&cursor) & 0xFFF;
    *usable = !cursor.failed && first_event >= progress->next_event &&
              context.ticks >= progress->ticks && mt_ring_ticks_fit(dump, context.ticks);
    if (!*usable)
        return NULL;
    if (first_event > progress->next_event)
        MT_TRY(lose_events(progress, first_event, context.ticks));
    if (first_event > progress->next_event || !progress->has_ticks)
        MT_TRY(mt_ring_records_add(&dump->records, context));
    progress->has_ticks = true;
    progress->next_event = first_event;

    return read_slots(progress, cursor.rest, context.ticks);
}

static struct mt_error *read_block(struct progress *progress, const struct mt_ring_block *block)
{
    struct mt_ring_dump *dump = progress->dump;
    if (block->number > progress->next_block)
        MT_TRY(add_hole(progress, block->number, false));
    progress->next_block = block->number;

    bool usable = true;
    if (block->type == MT_RING_BLOCK_EVENTS)
        MT_TRY(read_events(progress, block->body, &usable));
    else if (block->type == MT_RING_BLOCK_NAMES)
        MT_TRY(mt_ring_dump_read_names(dump, block->body));
    else if (block->type == MT_RING_BLOCK_IMAGE)
        mt_ring_dump_read_image(dump, block->body);
    else if (block->type == MT_RING_BLOCK_END && !dump->holes.count)
        dump->stream_crc_differs = read_totals(progress, block->body) != progress->stream_crc;
    progress->has_table |= block->type == MT_RING_BLOCK_TABLE;
    dump->has_crash |= mt_ring_block_is_crash(block);
    dump->unknown_blocks += block->type > MT_RING_BLOCK_CRASH_MEMORY;
    if (!usable)
        MT_TRY(add_hole(progress, (uint64_t)block->number + 1, false));
    progress->stream_crc = mt_ring_block_crc(progress->stream_crc, block->bytes);
    progress->next_block++;
    return NULL;
}

static struct mt_error *collect_table(const struct mt_block_set *set, struct table_words *table)
{
    for (size_t i = 0; i < set->blocks.count; i++) {
        struct mt_ring_block block;
        mt_ring_block_read(mt_block_set_at(set, i), &block);
        if (block.type != MT_RING_BLOCK_TABLE)
            continue;
        struct mt_cursor cursor = {.rest = block.body};
        for (size_t at = mt_cursor_varint(&cursor); cursor.rest.size && at < MOST_TABLE_WORDS;
             at++) {
            uint32_t value = mt_cursor_varint(&cursor);
            if (cursor.failed)
                break;
            MT_TRY(MT_VEC_COVER(&table->words, at));
            assert(table->words.items);
            table->words.items[at] = (struct table_word){value, true};
        }
    }
    for (size_t i = 0; i < table->words.count && table->words.items[i].arrived; i++) {
        uint32_t value = table->words.items[i].value;
        char bytes[] = {(char)value, (char)(value >> 8), (char)(value >> 16), (char)(value >> 24)};
        mt_buf_add(&table->bytes, (struct mt_str){bytes, sizeof bytes});
    }
    return mt_buf_error(&table->bytes);
}

static struct mt_error *read_table(const struct mt_block_set *set, struct mt_ring_dump *dump)
{
    struct table_words table = {0};
    struct mt_error *error = collect_table(set, &table);
    if (!error && table.bytes.size)
        error = mt_ring_kernel_table_read(&dump->kernel, mt_buf_str(&table.bytes));
    MT_VEC_FREE(&table.words);
    mt_buf_deinit(&table.bytes);
    return error ? error : mt_ring_dump_adopt_names(dump);
}

static int compare_numbers(const void *a, const void *b)
{
    return MT_COMPARE(((const struct mt_stored_block *)a)->number,
                      ((const struct mt_stored_block *)b)->number);
}

struct mt_error *mt_block_set_decode(struct mt_block_set *set, struct mt_ring_dump *dump)
{
    assert(set->blocks.count && !dump->records.packed.count);
    if (set->in_order < set->blocks.count)
        MT_VEC_SORT(&set->blocks, compare_numbers);
    struct mt_ring_block block;
    mt_ring_block_read(mt_block_set_at(set, 0), &block);
    *dump = (struct mt_ring_dump){.id = block.id,
                                  .frequency = block.frequency,
                                  .flags = block.flags & 0xFF,
                                  .core = set->core,
                                  .repeated_lines = set->repeated_lines,
                                  .repaired_lines = set->repaired_lines};
    struct progress progress = {.dump = dump};
    if (block.type != MT_RING_BLOCK_INFO)
        mt_ring_block_read(mt_block_set_at(set, set->blocks.count - 1), &block);
    if (block.type == MT_RING_BLOCK_INFO || block.type == MT_RING_BLOCK_END)
        read_totals(&progress, block.body);

    for (size_t i = 0; i < set->blocks.count; i++) {
        mt_ring_block_read(mt_block_set_at(set, i), &block);
        MT_TRY(read_block(&progress, &block));
    }
    bool lost_last = dump->sent_events > progress.next_event;
    if (!set->length)
        MT_TRY(add_hole(&progress, progress.next_block + 1, true));
    if (lost_last)
        MT_TRY(lose_events(&progress, (uint32_t)dump->sent_events,
                           MT_MAX(progress.last_ticks, progress.ticks)));
    return progress.has_table ? read_table(set, dump) : NULL;
}
