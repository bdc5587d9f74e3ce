#include "ring/dump.h"

#include <assert.h>

#include "base/cursor.h"

enum { MORE = 0x100, NAMES_KEPT = 512, KIND_KERNEL = 12, KIND_ALLOC = 14, DETAIL_BYTES = 12 };

/* Returns MT_RING_SKIPPED for an event that this program does not know. */
static enum mt_ring_kind kind_of(const struct mt_ring_slots *slots)
{
    static const enum mt_ring_kind kernel_kinds[] = {
        MT_RING_SKIPPED,    MT_RING_READY,    MT_RING_WAIT,  MT_RING_SUSPEND, MT_RING_PRIORITY,
        MT_RING_INHERIT,    MT_RING_TASK_END, MT_RING_TAKE,  MT_RING_GIVE,    MT_RING_FULL,
        MT_RING_OBJECT_END, MT_RING_FREE,     MT_RING_CLOCK, MT_RING_DETAIL,  MT_RING_STOP};
    unsigned kind = slots->words[0] >> 24 & 15;
    if (kind <= MT_RING_TRIGGER)
        return kind;
    if (kind != KIND_KERNEL)
        return kind == KIND_ALLOC ? MT_RING_ALLOC : MT_RING_SKIPPED;
    if (slots->count < 2)
        return MT_RING_READY; /* Whichever it was, it is torn. */
    unsigned type = slots->words[1] >> 16 & 0xFF;
    return kernel_kinds[type < MT_COUNT(kernel_kinds) ? type : 0];
}

/* Returns false if the event lacks a continuation. */
static bool read_operands(const struct mt_ring_slots *slots, struct mt_ring_record *record)
{
    uint32_t payload = slots->words[0] & 0xFFFFFF;
    switch (record->kind) {
    case MT_RING_ISR_ENTER:
    case MT_RING_ISR_EXIT:
    case MT_RING_RESUME:
        record->a = payload >> 12;
        record->b = payload & 0xFFF;
        return true;
    case MT_RING_TICK:
    case MT_RING_TRIGGER:
        return true;
    default:
        break;
    }
    if (slots->count < 2 || (slots->words[1] & MORE && slots->count < 3))
        return false;
    record->a = payload << 8 | (slots->words[1] & 0xFF);
    record->b = slots->values[1];
    if (record->kind == MT_RING_COUNTER)
        record->b = slots->words[1] & MORE
                        ? (int64_t)((uint64_t)slots->values[2] << 32 | slots->values[1])
                        : mt_sign_extend(slots->values[1], 32);
    return record->kind < MT_RING_PRIORITY || (int64_t)slots->count >= mt_ring_record_slots(record);
}

/* Returns the number of detail events that came just before the event that is being added. */
static size_t details_before(const struct mt_ring_dump *dump)
{
    return dump->pending.next_record == dump->records.packed.count ? dump->pending.detail_count : 0;
}

static void keep_detail(struct mt_ring_dump *dump, size_t position, const uint32_t words[static 3])
{
    struct mt_ring_pending *pending = &dump->pending;
    bool follows = (!position || position == details_before(dump)) &&
                   position < sizeof pending->details / DETAIL_BYTES;
    for (size_t i = 0; follows && i < DETAIL_BYTES; i++)
        pending->details[position * DETAIL_BYTES + i] = (char)(words[i / 4] >> i % 4 * 8);
    pending->detail_count = follows ? position + 1 : 0;
    pending->next_record = dump->records.packed.count + 1;
}

static struct mt_error *read_end(struct mt_ring_dump *dump, struct mt_ring_record *record)
{
    struct mt_ring_kernel_table *table = &dump->kernel;
    size_t count = record->a == details_before(dump) ? record->a : 0;
    struct mt_str details = {dump->pending.details, count * DETAIL_BYTES};
    record->a = (uint32_t)record->b;
    if (record->kind == MT_RING_TASK_END) {
        record->b = (int64_t)table->ended_tasks.count;
        return mt_ring_kernel_table_end_task(table, record->a, details);
    }
    record->b = (int64_t)table->ended_objects.count;
    return mt_ring_kernel_table_end_object(table, record->a, details);
}

static struct mt_error *read_alloc(struct mt_ring_dump *dump, const struct mt_ring_slots *slots,
                                   struct mt_ring_record *record)
{
    struct mt_ring_allocator allocator = {.site = record->a & ~1U,
                                          .caller =
                                              slots->words[2] << 8 | (slots->words[1] >> 16 & 0xFE),
                                          .least_size = UINT32_MAX};
    uint64_t key = mt_map_key(allocator.site, allocator.caller);
    uint32_t number = (uint32_t)mt_map_get(&dump->pending.allocator_index, key);
    if (!number) {
        MT_TRY(MT_VEC_PUSH(&dump->kernel.allocators, allocator));
        number = (uint32_t)dump->kernel.allocators.count;
        MT_TRY(mt_map_put(&dump->pending.allocator_index, key, number));
    }
    struct mt_ring_allocator *kept = &dump->kernel.allocators.items[number - 1];
    kept->least_size = MT_MIN(kept->least_size, slots->values[2]);
    kept->most_size = MT_MAX(kept->most_size, slots->values[2]);
    record->a = slots->values[1];
    record->b = mt_ring_pair(slots->values[2], number - 1);
    return NULL;
}

/* Turns the operands of a kernel event, as they are stored, into those of its record. */
static struct mt_error *read_kernel_event(struct mt_ring_dump *dump,
                                          const struct mt_ring_slots *slots,
                                          struct mt_ring_record *record)
{
    uint32_t b = slots->values[1];
    switch (record->kind) {
    case MT_RING_READY:
    case MT_RING_WAIT:
    case MT_RING_SUSPEND:
    case MT_RING_FULL:
    case MT_RING_FREE:
        dump->kernel.has_states |= record->kind <= MT_RING_SUSPEND;
        record->a = b;
        record->b = 0;
        return NULL;
    case MT_RING_TAKE:
    case MT_RING_GIVE:
        dump->kernel.uses_object_0 |= !record->a;
        return NULL;
    case MT_RING_PRIORITY:
    case MT_RING_INHERIT:
        record->b = mt_ring_pair(slots->values[2], b);
        return NULL;
    case MT_RING_DETAIL:
        keep_detail(dump, slots->words[1] >> 9 & 0x7F,
                    (uint32_t[]){record->a, b, slots->values[2]});
        return NULL;
    case MT_RING_TASK_END:
    case MT_RING_OBJECT_END:
        return read_end(dump, record);
    case MT_RING_ALLOC:
        return read_alloc(dump, slots, record);
    default:
        return NULL;
    }
}

struct mt_error *mt_ring_dump_add(struct mt_ring_dump *dump, struct mt_ring_slots *slots)
{
    if (!slots->count)
        return NULL;
    uint32_t word = slots->words[0];
    assert(!mt_ring_is_continuation(word));
    if (mt_ring_is_function(word))
        return mt_ring_dump_add_call(dump, slots);
    struct mt_ring_record record = {.ticks = slots->ticks, .kind = kind_of(slots)};
    int64_t *counter = record.kind == MT_RING_SKIPPED  ? &dump->unknown
                       : read_operands(slots, &record) ? &dump->events
                                                       : &dump->torn;
    ++*counter;
    dump->slots += (int64_t)slots->count;
    if (counter != &dump->events)
        record = (struct mt_ring_record){.kind = MT_RING_SKIPPED,
                                         .ticks = slots->ticks,
                                         .a = (uint32_t)slots->count,
                                         .b = counter == &dump->torn};
    else if (record.kind >= MT_RING_PRIORITY)
        MT_TRY(read_kernel_event(dump, slots, &record));
    slots->count = 0;
    return mt_ring_records_add(&dump->records, record);
}

/* Returns the index of a name, or the number of names if there is no such name. */
static size_t find_name(const struct mt_ring_dump *dump, bool is_isr, uint32_t id)
{
    size_t at = 0;
    while (at < dump->names.count &&
           (dump->names.items[at].id != id || dump->names.items[at].is_isr != is_isr))
        at++;
    return at;
}

struct mt_error *mt_ring_dump_set_name(struct mt_ring_dump *dump, unsigned kind, uint32_t id,
                                       struct mt_str text)
{
    bool is_isr = kind & 1;
    size_t at = find_name(dump, is_isr, id);
    if (at == NAMES_KEPT) /* This is twice as many as the firmware can hold. */
        return NULL;
    MT_TRY(MT_VEC_COVER(&dump->names, at));
    struct mt_ring_name *name = &dump->names.items[at];
    *name = (struct mt_ring_name){.id = id, .is_isr = is_isr, .changed = kind & 2};
    memcpy(name->text, text.data, MT_MIN(text.size, sizeof name->text - 1));
    return NULL;
}

void mt_ring_dump_read_image(struct mt_ring_dump *dump, struct mt_str body)
{
    struct mt_cursor cursor = {.rest = body};
    uint64_t anchor = mt_cursor_varint(&cursor);
    anchor |= (uint64_t)mt_cursor_varint(&cursor) << 32;
    struct mt_str build_id = mt_cursor_bytes(&cursor, mt_cursor_varint(&cursor));
    if (cursor.failed)
        return;
    dump->has_anchor = true;
    dump->anchor = anchor;
    dump->build_id_size = MT_MIN(build_id.size, sizeof dump->build_id);
    memcpy(dump->build_id, build_id.data, dump->build_id_size);
    dump->kernel.too_many_tasks |= mt_cursor_varint(&cursor) & 1;
}

struct mt_error *mt_ring_dump_read_names(struct mt_ring_dump *dump, struct mt_str body)
{
    for (struct mt_cursor cursor = {.rest = body}; cursor.rest.size;) {
        uint8_t kind = mt_cursor_u8(&cursor);
        uint32_t id = mt_cursor_varint(&cursor);
        struct mt_str text = mt_str_split(&cursor.rest, '\0');
        if (!cursor.failed && kind <= 3)
            MT_TRY(mt_ring_dump_set_name(dump, kind, id, text));
    }
    return NULL;
}

void mt_ring_dump_make_room_for_names(struct mt_ring_dump *dump)
{
    enum { ROOM = 96 }; /* A name takes at least three bytes of a block. */
    if (dump->names.count <= NAMES_KEPT - ROOM)
        return;
    dump->names.count -= ROOM;
    memmove(dump->names.items, dump->names.items + ROOM,
            dump->names.count * sizeof *dump->names.items);
}

struct mt_error *mt_ring_dump_adopt_names(struct mt_ring_dump *dump)
{
    for (size_t i = 0; i < dump->kernel.tasks.count; i++) {
        const struct mt_ring_kernel_task *task = &dump->kernel.tasks.items[i];
        size_t at = find_name(dump, false, task->id);
        if (task->nameless && at < dump->names.count)
            dump->names.items[at] = dump->names.items[--dump->names.count];
        else if (task->name[0] &&
                 (at == dump->names.count || strcmp(dump->names.items[at].text, task->name) != 0))
            MT_TRY(mt_ring_dump_set_name(dump, 0, task->id, mt_str_of(task->name)));
    }
    return NULL;
}

struct mt_error *mt_ring_version_error(const char *input_name, unsigned version)
{
    return mt_error_new("%s: the ring has format version %u, and this mtrace reads version %d; "
                        "install a newer mtrace",
                        input_name, version, MT_RING_VERSION);
}

void mt_ring_dump_deinit(struct mt_ring_dump *dump)
{
    MT_VEC_FREE(&dump->names);
    mt_ring_kernel_table_deinit(&dump->kernel);
    mt_map_deinit(&dump->pending.allocator_index);
    mt_ring_records_deinit(&dump->records);
    MT_VEC_FREE(&dump->holes);
    *dump = (struct mt_ring_dump){0};
}
