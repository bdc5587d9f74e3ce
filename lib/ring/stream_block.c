#include "ring/stream_block.h"

#include "base/cursor.h"

enum { CRC_BYTES = 4, FLAG_FULL = 0x40, MOST_CORES = 64, MOST_SLOTS = 512 };

/* The low two bits of a code's first number. */
enum { CODE_RETURN, CODE_ENTER, CODE_EXIT, CODE_OTHER };

enum { NEW_VALUE = 0x80, A_IS_RECENT = 0x40, B_IS_RECENT = 0x80 };

enum { TABLE_HAS_STATES = 0x01 }; /* an entry block has this in place of MT_RING_TABLE_VALID */
enum { TASK_WORDS = 7, STACK_USED_AT = 9, OBJECT_WORDS = 6, WORD = 4, NAME_BYTES = 48 };

#define SPECIAL 0xF0000000U

static uint64_t read_wide(struct mt_cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 63; shift += 7) {
        uint8_t byte = mt_cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (!(byte & 0x80))
            return value;
    }
    cursor->failed = true;
    return 0;
}

static bool read_sync(struct mt_cursor *cursor, struct mt_stream_sync *sync)
{
    sync->flags = mt_cursor_varint(cursor) & 0xFF;
    sync->dropping = sync->flags & FLAG_FULL;
    sync->frequency = mt_cursor_varint(cursor);
    sync->bits = mt_cursor_varint(cursor);
    sync->cores = mt_cursor_varint(cursor);
    sync->capacity = mt_cursor_varint(cursor);
    sync->ticks = read_wide(cursor);
    sync->dropped = read_wide(cursor);
    sync->idle = read_wide(cursor);
    sync->task = mt_cursor_varint(cursor);
    sync->isr = mt_cursor_varint(cursor) & 0xFFF;
    return sync->bits >= 8 && sync->bits <= 32 && sync->cores && sync->cores <= MOST_CORES &&
           sync->ticks >> 32 < sync->frequency && sync->dropped >> 60 == 0;
}

static bool read_backlog(struct mt_cursor *cursor, struct mt_stream_block *block)
{
    struct mt_stream_backlog *backlog = &block->backlog;
    backlog->ticks = read_wide(cursor);
    backlog->events = block->events + mt_cursor_varint(cursor);
    backlog->dropped = read_wide(cursor);
    backlog->idle = read_wide(cursor);
    backlog->overtime = read_wide(cursor);
    return backlog->dropped >> 60 == 0;
}

bool mt_stream_block_read(struct mt_str bytes, struct mt_stream_block *block)
{
    if (bytes.size < CRC_BYTES)
        return false;
    struct mt_cursor cursor = mt_cursor_at(mt_str_head(bytes, bytes.size - CRC_BYTES), 1);
    uint8_t version_and_type = mt_cursor_u8(&cursor);
    *block = (struct mt_stream_block){.type = version_and_type & 15};
    block->id = (uint32_t)mt_cursor_uint(&cursor, 3);
    block->number = mt_cursor_varint(&cursor);
    block->core = mt_cursor_u8(&cursor);
    block->events = read_wide(&cursor);
    if ((block->type == MT_STREAM_SYNC || block->type == MT_STREAM_END) &&
        !read_sync(&cursor, &block->sync))
        return false;
    if (block->type == MT_STREAM_BACKLOG && !read_backlog(&cursor, block))
        return false;
    block->body = cursor.rest;
    return version_and_type >> 4 == MT_STREAM_VERSION && !cursor.failed &&
           block->core < MOST_CORES && block->events >> 60 == 0;
}

void mt_stream_decoder_sync(struct mt_stream_decoder *decoder, const struct mt_stream_block *block)
{
    *decoder = (struct mt_stream_decoder){.in_step = true,
                                          .events = block->events,
                                          .ticks = block->sync.ticks,
                                          .task = block->sync.task,
                                          .isr = block->sync.isr};
}

static inline uint32_t read_recent(struct mt_stream_decoder *decoder, struct mt_cursor *cursor)
{
    uint8_t place = mt_cursor_u8(cursor);
    if (!(place & NEW_VALUE))
        return decoder->recent[place];
    uint32_t step = mt_cursor_varint(cursor);
    decoder->latest_new += step >> 1 ^ (0U - (step & 1));
    return decoder->recent[place - NEW_VALUE] = decoder->latest_new;
}

/* Returns the word of the function event's slot. */
static inline uint32_t read_call(struct mt_stream_decoder *decoder, struct mt_cursor *cursor,
                                 unsigned code)
{
    if (code == CODE_RETURN)
        return decoder->open[decoder->depth-- % MT_STREAM_DEPTH];
    uint32_t function = read_recent(decoder, cursor);
    cursor->failed |= function & 1 || !mt_ring_is_function(function);
    if (code == CODE_EXIT)
        return function;
    decoder->open[++decoder->depth % MT_STREAM_DEPTH] = function;
    return function | 1;
}

static void read_other(struct mt_stream_decoder *decoder, struct mt_cursor *cursor,
                       struct mt_ring_slots *slots)
{
    uint8_t form = mt_cursor_u8(cursor);
    uint32_t first = SPECIAL | (form & 15U) << 24;
    unsigned continuations = form >> 4 & 3;
    cursor->failed |= first == SPECIAL || continuations > 2;
    if (!continuations) {
        mt_ring_slots_add(slots, first | (mt_cursor_varint(cursor) & 0xFFFFFF), 0);
        return;
    }
    uint32_t a = form & A_IS_RECENT ? read_recent(decoder, cursor) : mt_cursor_varint(cursor);
    uint32_t b = form & B_IS_RECENT ? read_recent(decoder, cursor) : mt_cursor_varint(cursor);
    uint32_t bits = mt_cursor_varint(cursor);
    mt_ring_slots_add(slots, first | a >> 8, 0);
    mt_ring_slots_add(slots, SPECIAL | (bits & 0xFF) << 16 | (bits & 0xFF00) | (a & 0xFF), b);
    if (continuations == 2) {
        uint32_t payload = mt_cursor_varint(cursor) & 0xFFFFFF;
        mt_ring_slots_add(slots, SPECIAL | payload, mt_cursor_varint(cursor));
    }
}

static void follow_context(struct mt_stream_decoder *decoder, const struct mt_ring_slots *slots)
{
    unsigned kind = slots->words[0] >> 24 & 15;
    if (kind == MT_RING_SWITCH && slots->count > 1)
        decoder->task = slots->values[1];
    else if (kind >= MT_RING_ISR_ENTER && kind <= MT_RING_RESUME)
        decoder->isr = slots->words[0] & 0xFFF;
}

struct mt_error *mt_stream_decoder_add(struct mt_stream_decoder *decoder,
                                       const struct mt_stream_block *block,
                                       struct mt_ring_dump *dump)
{
    decoder->in_step &= block->events == decoder->events;
    struct mt_cursor cursor = {.rest = block->body};
    while (decoder->in_step && cursor.rest.size) {
        uint32_t number = mt_cursor_varint(&cursor);
        struct mt_ring_slots slots = {.ticks = decoder->ticks + (number >> 2)};
        bool is_call = (number & 3) != CODE_OTHER;
        if (is_call)
            mt_ring_slots_add(&slots, read_call(decoder, &cursor, number & 3), 0);
        else
            read_other(decoder, &cursor, &slots);
        if (cursor.failed || !mt_ring_ticks_fit(dump, slots.ticks)) {
            decoder->in_step = false;
            break;
        }
        decoder->ticks = slots.ticks;
        decoder->events++;
        if (!is_call)
            follow_context(decoder, &slots);
        MT_TRY(is_call ? mt_ring_dump_add_call(dump, &slots) : mt_ring_dump_add(dump, &slots));
    }
    return NULL;
}

static void read_words(struct mt_cursor *cursor, char *words, size_t first, size_t count)
{
    for (size_t i = first; i < first + count; i++) {
        uint32_t word = mt_cursor_varint(cursor);
        for (size_t byte = 0; byte < WORD; byte++)
            words[i * WORD + byte] = (char)(word >> byte * 8);
    }
}

/* An entry has the words that the details of its end would have, so the same code reads it. */
static struct mt_error *read_entry(struct mt_cursor *cursor, struct mt_stream_entry *entry)
{
    char words[OBJECT_WORDS * WORD + NAME_BYTES] = {0};
    struct mt_str details = {words, sizeof words};
    struct mt_cursor id = {.rest = details};
    struct mt_ring_kernel_table table = {0};
    struct mt_error *error;
    if (entry->kind == MT_STREAM_TASK) {
        read_words(cursor, words, 0, TASK_WORDS);
        read_words(cursor, words, STACK_USED_AT, 1);
        error = mt_ring_kernel_table_end_task(&table, mt_cursor_u32(&id), details);
        if (!error)
            entry->task = table.ended_tasks.items[0];
    } else {
        read_words(cursor, words, 0, OBJECT_WORDS);
        memcpy(words + (size_t)OBJECT_WORDS * WORD, cursor->rest.data,
               MT_MIN(cursor->rest.size, (size_t)NAME_BYTES));
        error = mt_ring_kernel_table_end_object(&table, mt_cursor_u32(&id), details);
        if (!error)
            entry->object = table.ended_objects.items[0];
    }
    mt_ring_kernel_table_deinit(&table);
    return error;
}

struct mt_error *mt_stream_entry_read(const struct mt_stream_block *block,
                                      struct mt_stream_entry *entry, bool *valid)
{
    struct mt_cursor cursor = {.rest = block->body};
    *entry = (struct mt_stream_entry){.events = block->events + mt_cursor_varint(&cursor)};
    entry->ticks = read_wide(&cursor);
    uint32_t flags = mt_cursor_varint(&cursor);
    entry->stale = flags & MT_RING_TABLE_STALE;
    entry->has_states = flags & TABLE_HAS_STATES;
    entry->too_many_tasks = flags & MT_RING_TABLE_NO_TASK;
    entry->too_many_objects = flags & MT_RING_TABLE_NO_OBJECT;
    entry->uses_object_0 = flags & MT_RING_TABLE_OBJECT_0;
    entry->first = mt_cursor_varint(&cursor);
    entry->slot = mt_cursor_varint(&cursor);
    uint32_t kind = mt_cursor_varint(&cursor);
    *valid = kind <= MT_STREAM_OBJECT && entry->first <= entry->slot && entry->slot < MOST_SLOTS;
    if (*valid && kind != MT_STREAM_TABLE_END) {
        entry->kind = kind;
        MT_TRY(read_entry(&cursor, entry));
    }
    *valid &= !cursor.failed;
    return NULL;
}
