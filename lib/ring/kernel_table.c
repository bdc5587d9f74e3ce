#include "ring/kernel_table.h"

#include "base/cursor.h"

/* "THE KERNEL TABLE" in ram_trace(5) specifies these. */
enum { HEADER_FLAGS, HEADER_LAYOUT, HEADER_HAS_STATES, HEADER_WORDS };
enum { ENTRY_ID, ENTRY_TRAITS };
enum {
    TASK_STATE = 2,
    TASK_OBJECT,
    TASK_PRIORITY,
    TASK_INHERITED,
    TASK_STACK_SIZE,
    TASK_STACK_LOW,
    TASK_STACK_HIGH,
    TASK_WORDS
};
enum { NOTES_STACK_USED, NOTES_NAME };
enum { OBJECT_LATEST = 2, OBJECT_LEVEL, OBJECT_TAKER, OBJECT_CAPACITY, OBJECT_NAME };

enum { TRAIT_USED = 0x01000000, TRAIT_FRESH = 0x02000000, TRAIT_CAPACITY = 0x04000000 };
enum {
    OBJECT_UNTOUCHED = 0x100,
    NEVER_NAMED = 0x100,
    GUARD_WORDS = 2,
    MOST_NAME_WORDS = 12,
    WORD = 4
};

/* The sizes are in bytes. */
struct layout {
    size_t tasks;
    size_t objects;
    size_t object_size;
    size_t notes_size;
    size_t objects_at;
    size_t size; /* without the notes */
};

/* Words beyond the end are 0, since the firmware leaves those out of an end's details. */
static uint32_t word_at(struct mt_str words, size_t index)
{
    struct mt_cursor cursor = mt_cursor_at(words, index * WORD);
    return mt_cursor_u32(&cursor);
}

static struct mt_str part(struct mt_str words, size_t at, size_t size)
{
    return mt_str_head(mt_str_tail(words, at), size);
}

static bool read_layout(struct mt_str words, struct layout *layout)
{
    uint32_t counts = word_at(words, HEADER_LAYOUT);
    size_t name_words = counts >> 16;
    *layout = (struct layout){.tasks = counts & 0xFF,
                              .objects = counts >> 8 & 0xFF,
                              .object_size = (OBJECT_NAME + name_words) * WORD,
                              .notes_size = (NOTES_NAME + name_words) * WORD};
    layout->objects_at = (HEADER_WORDS + layout->tasks * TASK_WORDS) * WORD;
    layout->size = layout->objects_at + layout->objects * layout->object_size;
    return word_at(words, HEADER_FLAGS) & MT_RING_TABLE_VALID && name_words &&
           name_words <= MOST_NAME_WORDS && layout->size <= words.size;
}

static struct mt_str task_at(struct mt_str words, size_t index)
{
    return part(words, (HEADER_WORDS + index * TASK_WORDS) * WORD, (size_t)TASK_WORDS * WORD);
}

static void copy_name(char name[static 48], struct mt_str words, size_t first)
{
    struct mt_str text = part(words, first * WORD, 47);
    text = mt_str_split(&text, '\0');
    if (text.size)
        memcpy(name, text.data, text.size);
}

static struct mt_ring_kernel_task read_task(struct mt_str entry, struct mt_str notes)
{
    static const enum mt_thread_role roles[] = {MT_ORDINARY_THREAD, MT_IDLE_THREAD,
                                                MT_STANDBY_THREAD};
    static const enum mt_ring_kind states[] = {MT_RING_CONTINUATION, MT_RING_READY, MT_RING_WAIT,
                                               MT_RING_SUSPEND};
    uint32_t role = word_at(entry, ENTRY_TRAITS) & 0xFF;
    uint32_t state = word_at(entry, TASK_STATE);
    uint32_t size = word_at(entry, TASK_STACK_SIZE);
    uint32_t used = word_at(notes, NOTES_STACK_USED);
    struct mt_ring_kernel_task task = {
        .id = word_at(entry, ENTRY_ID),
        .priority = (int32_t)mt_sign_extend(word_at(entry, TASK_PRIORITY), 32),
        .inherited = (int32_t)mt_sign_extend(word_at(entry, TASK_INHERITED), 32),
        .role = roles[role < MT_COUNT(roles) ? role : 0],
        .latest = states[state < MT_COUNT(states) ? state : 0],
        .stack_size = size ? (int64_t)size : -1,
        .stack_used =
            size && notes.data && used <= size && used != UINT32_MAX ? (int64_t)used : -1};
    task.object = task.latest == MT_RING_WAIT ? word_at(entry, TASK_OBJECT) : 0;
    task.nameless = word_at(notes, NOTES_NAME) == NEVER_NAMED;
    copy_name(task.name, notes, NOTES_NAME);
    return task;
}

static struct mt_ring_kernel_object read_object(struct mt_str entry)
{
    static const enum mt_object_kind kinds[] = {MT_OBJECT_UNKNOWN, MT_MUTEX, MT_SEMAPHORE, MT_QUEUE,
                                                MT_SIGNAL};
    uint32_t traits = word_at(entry, ENTRY_TRAITS);
    uint32_t latest = word_at(entry, OBJECT_LATEST);
    struct mt_ring_kernel_object object = {
        .id = word_at(entry, ENTRY_ID),
        .kind = kinds[(traits & 0xFF) < MT_COUNT(kinds) ? traits & 0xFF : 0],
        .capacity = traits & TRAIT_CAPACITY ? (int64_t)word_at(entry, OBJECT_CAPACITY) : -1,
        .level = latest != OBJECT_UNTOUCHED ? (int64_t)word_at(entry, OBJECT_LEVEL) : -1,
        .taken = !latest,
        .taker = latest ? 0 : word_at(entry, OBJECT_TAKER)};
    copy_name(object.name, entry, OBJECT_NAME);
    return object;
}

static size_t filled_bytes(struct mt_str stack, size_t from, uint8_t fill)
{
    size_t at = from;
    while (at < stack.size && (uint8_t)stack.data[at] == fill)
        at++;
    return at - from;
}

/* Does what the firmware does at a save. Returns -1 if the stack is absent or was never filled. */
static int64_t measure_stack(struct mt_str entry, const struct mt_ring_stacks *stacks)
{
    uint64_t address =
        (uint64_t)word_at(entry, TASK_STACK_HIGH) << 32 | word_at(entry, TASK_STACK_LOW);
    size_t size = word_at(entry, TASK_STACK_SIZE);
    struct mt_str stack = mt_str_head(mt_memory_at(stacks->memory, address + stacks->shift), size);
    uint8_t fill = word_at(entry, ENTRY_TRAITS) >> 8 & 0xFF;
    size_t first = word_at(entry, ENTRY_TRAITS) >> 16 & 3;
    for (size_t word = 0; !first && word <= GUARD_WORDS; word++)
        if (filled_bytes(stack, word * WORD, fill) >= WORD)
            first = word + 1;
    if (!size || stack.size < size || !first)
        return -1;
    size_t guard = (first - 1) * WORD;
    size_t unused = filled_bytes(stack, guard, fill);
    return (int64_t)(unused ? size - guard - unused : size);
}

/* `now` is the firmware's present table, which says whose stacks are still in place. It is empty,
 * and `stacks` is NULL, if there is no memory to measure them in. */
static struct mt_error *read_table(struct mt_ring_kernel_table *table, struct mt_str words,
                                   struct mt_str now, const struct mt_ring_stacks *stacks)
{
    struct layout layout;
    uint32_t flags = word_at(words, HEADER_FLAGS);
    if (!read_layout(words, &layout) ||
        (flags & MT_RING_TABLE_NOTES &&
         words.size < layout.size + layout.tasks * layout.notes_size))
        return NULL;
    table->has_states |= word_at(words, HEADER_HAS_STATES) != 0;
    table->current = !(flags & MT_RING_TABLE_STALE);
    table->too_many_tasks |= (flags & MT_RING_TABLE_NO_TASK) != 0;
    table->uses_object_0 |= (flags & MT_RING_TABLE_OBJECT_0) != 0;
    table->too_many_objects |= (flags & MT_RING_TABLE_NO_OBJECT) != 0;
    for (size_t i = 0; i < layout.tasks; i++) {
        struct mt_str entry = task_at(words, i);
        if (!(word_at(entry, ENTRY_TRAITS) & TRAIT_USED))
            continue;
        struct mt_str notes = {0};
        if (flags & MT_RING_TABLE_NOTES)
            notes = part(words, layout.size + i * layout.notes_size, layout.notes_size);
        struct mt_ring_kernel_task task = read_task(entry, notes);
        uint32_t traits_now = word_at(task_at(now, i), ENTRY_TRAITS);
        bool lives =
            now.data == words.data || (traits_now & (TRAIT_USED | TRAIT_FRESH)) == TRAIT_USED;
        if (stacks && lives && !(flags & MT_RING_TABLE_MEASURED))
            task.stack_used = measure_stack(entry, stacks);
        MT_TRY(MT_VEC_PUSH(&table->tasks, task));
    }
    for (size_t i = 0; i < layout.objects; i++) {
        struct mt_str entry =
            part(words, layout.objects_at + i * layout.object_size, layout.object_size);
        if (word_at(entry, ENTRY_TRAITS) & TRAIT_USED)
            MT_TRY(MT_VEC_PUSH(&table->objects, read_object(entry)));
    }
    return NULL;
}

struct mt_error *mt_ring_kernel_table_read(struct mt_ring_kernel_table *table, struct mt_str words)
{
    return read_table(table, words, MT_STR(""), NULL);
}

struct mt_error *mt_ring_kernel_table_read_ram(struct mt_ring_kernel_table *table,
                                               struct mt_str words,
                                               const struct mt_ring_stacks *stacks)
{
    struct layout layout;
    if (!read_layout(words, &layout))
        return NULL;
    struct mt_str snapshot = mt_str_tail(words, layout.size);
    if (!snapshot.size)
        return NULL;
    return read_table(table, word_at(snapshot, HEADER_FLAGS) ? snapshot : words, words, stacks);
}

struct mt_error *mt_ring_kernel_table_end_task(struct mt_ring_kernel_table *table, uint32_t id,
                                               struct mt_str details)
{
    struct mt_ring_kernel_task task = {.id = id,
                                       .priority = MT_RING_NO_PRIORITY,
                                       .inherited = MT_RING_NO_PRIORITY,
                                       .stack_size = -1,
                                       .stack_used = -1};
    if (details.size && word_at(details, ENTRY_ID) == id)
        task = read_task(details, mt_str_tail(details, (size_t)TASK_WORDS * WORD));
    return MT_VEC_PUSH(&table->ended_tasks, task);
}

struct mt_error *mt_ring_kernel_table_end_object(struct mt_ring_kernel_table *table, uint32_t id,
                                                 struct mt_str details)
{
    struct mt_ring_kernel_object object = {.id = id, .capacity = -1, .level = -1};
    if (details.size && word_at(details, ENTRY_ID) == id)
        object = read_object(details);
    return MT_VEC_PUSH(&table->ended_objects, object);
}

void mt_ring_kernel_table_deinit(struct mt_ring_kernel_table *table)
{
    MT_VEC_FREE(&table->tasks);
    MT_VEC_FREE(&table->objects);
    MT_VEC_FREE(&table->ended_tasks);
    MT_VEC_FREE(&table->ended_objects);
    MT_VEC_FREE(&table->allocators);
    *table = (struct mt_ring_kernel_table){0};
}
