/* Tests the kernel's events and table, from the tracer's calls to a decoded dump. The expected
 * values come from a model that follows ram_trace(3). Check runs each test in a new process, so
 * each has a tracer that has just booted. */
#include <stdio.h>

#include "ring/block.h"
#include "ring/overlap.h"
#include "unit.h"

#include "../../firmware/ram_trace.c" /* NOLINT(bugprone-suspicious-include) */

enum { TASKS = 7, OBJECTS = 5, BUS = 0x20000400, FILL = 0xA5 };

static RamTraceEvent_t buffer[2048];

static uint32_t read_clock(void)
{
    static uint32_t ticks;
    return ticks += 3;
}

static void boot(size_t slots, RamTraceMode_t mode, uint32_t (*context)(void))
{
    RamTraceConfig_t config = {buffer, slots * sizeof *buffer, 1000,
                               mode,   {read_clock, context},  32};
    ck_assert_int_eq(ram_trace_init(&config), RAM_TRACE_OK);
    ck_assert_int_eq(ram_trace_start(1), RAM_TRACE_OK);
}

struct receiver {
    struct mt_block_set set;
    void (*meanwhile)(void);
    int64_t lost; /* the index + 1 of a block that does not arrive */
};

static RamTraceResult_t receive(void *context, const uint8_t *data, size_t length)
{
    struct receiver *receiver = context;
    struct mt_ring_block block;
    if (!mt_ring_block_parse((struct mt_str){(const char *)data + 2, length - 2}, &block))
        return RAM_TRACE_ERROR_IO;
    if (receiver->meanwhile)
        receiver->meanwhile();
    if (block.number + 1 == receiver->lost)
        return RAM_TRACE_OK;
    return mt_block_set_add(&receiver->set, &block) ? RAM_TRACE_ERROR_IO : RAM_TRACE_OK;
}

static struct mt_ring_dump save_to(struct receiver receiver)
{
    struct mt_ring_dump dump = {0};
    ram_trace_stop();
    ck_assert_int_eq(ram_trace_export_binary(receive, &receiver), RAM_TRACE_OK);
    assert_ok(mt_block_set_decode(&receiver.set, &dump));
    mt_block_set_deinit(&receiver.set);
    ck_assert(!dump.unknown && !dump.unknown_blocks && !dump.torn && !dump.stream_crc_differs);
    return dump;
}

static struct mt_ring_dump save(void)
{
    return save_to((struct receiver){0});
}

static const struct mt_ring_kernel_task *task_in(const struct mt_ring_kernel_table *table,
                                                 uint32_t id)
{
    for (size_t i = 0; i < table->tasks.count; i++)
        if (table->tasks.items[i].id == id)
            return &table->tasks.items[i];
    return NULL;
}

static const struct mt_ring_kernel_object *object_in(const struct mt_ring_kernel_table *table,
                                                     uint32_t id)
{
    for (size_t i = 0; i < table->objects.count; i++)
        if (table->objects.items[i].id == id)
            return &table->objects.items[i];
    return NULL;
}

static const char *name_in(const struct mt_ring_dump *dump, uint32_t id)
{
    for (size_t i = 0; i < dump->names.count; i++)
        if (dump->names.items[i].id == id && !dump->names.items[i].is_isr)
            return dump->names.items[i].text;
    return "";
}

/* Compares all records but contexts and details, and checks the count of slots. */
static void assert_records(const struct mt_ring_dump *dump, const struct mt_ring_record *expected,
                           size_t count)
{
    size_t at = 0;
    int64_t slots = 0;
    struct mt_ring_record record;
    for (struct mt_ring_place place = {0}; mt_ring_records_next(&dump->records, &place, &record);) {
        if (record.kind == MT_RING_CONTEXT)
            continue;
        slots += mt_ring_record_slots(&record);
        if (record.kind == MT_RING_DETAIL)
            continue;
        ck_assert_uint_lt(at, count);
        ck_assert_msg(record.kind == expected[at].kind && record.a == expected[at].a &&
                          record.b == expected[at].b,
                      "record %zu is %d, %u, %lld", at, record.kind, record.a, (long long)record.b);
        at++;
    }
    ck_assert_uint_eq(at, count);
    ck_assert_int_eq(slots, dump->slots);
}

#define RECORD(name, first, second)                                                                \
    {                                                                                              \
        .kind = MT_RING_##name, .a = (first), .b = (second)                                        \
    }
#define CHANGE(before, after) mt_ring_pair((uint32_t)(before), (uint32_t)(after))

static void make_every_event(void)
{
    ram_trace_task_priority(1, -5);
    ram_trace_task_priority(1, -5);
    ram_trace_task_inherit(1, INT32_MAX);
    ram_trace_task_inherit(1, INT32_MAX);
    ram_trace_task_priority(1, 2);
    ram_trace_task_ready(1);
    ram_trace_task_switch(1);
    ram_trace_object_take(BUS, UINT32_MAX);
    ram_trace_object_give(BUS, 7);
    ram_trace_object_full(BUS);
    ram_trace_task_wait(0xFFFFFFFE);
    ram_trace_task_suspend(2);
    for (volatile uint32_t i = 0; i < 2; i++)
        ram_trace_alloc_from(0xF0001234 * i, 0x87654321, (const void *)(ANCHOR + 0x56));
    ram_trace_free(0xF0001234);
    ram_trace_clock(0xDEADBEEF, 32768);
    ram_trace_object_end(BUS);
    ram_trace_task_end(1);
}

static void assert_every_event(void)
{
    const struct mt_ring_record expected[] = {RECORD(PRIORITY, 1, CHANGE(MT_RING_NO_PRIORITY, -5)),
                                              RECORD(INHERIT, 1, CHANGE(-5, INT32_MAX)),
                                              RECORD(PRIORITY, 1, CHANGE(-5, 2)),
                                              RECORD(READY, 1, 0),
                                              RECORD(SWITCH, 0, 1),
                                              RECORD(TAKE, BUS, UINT32_MAX),
                                              RECORD(GIVE, BUS, 7),
                                              RECORD(FULL, BUS, 0),
                                              RECORD(WAIT, 0xFFFFFFFE, 0),
                                              RECORD(SUSPEND, 2, 0),
                                              RECORD(ALLOC, 0, 0x87654321),
                                              RECORD(ALLOC, 0xF0001234, 0x87654321),
                                              RECORD(FREE, 0xF0001234, 0),
                                              RECORD(CLOCK, 0xDEADBEEF, 32768),
                                              RECORD(OBJECT_END, BUS, 0),
                                              RECORD(TASK_END, 1, 0),
                                              RECORD(STOP, 0, 0)};
    ram_trace_task_name(1, "a name that is too long");
    ram_trace_task_role(1, RAM_TRACE_STANDBY_TASK);
    ram_trace_object_name(BUS, RAM_TRACE_QUEUE, NULL);
    ram_trace_object_capacity(BUS, 8);
    ram_trace_object_name(BUS, RAM_TRACE_SAME_KIND, "bus");
    make_every_event();
    struct mt_ring_dump dump = save();
    assert_records(&dump, expected, MT_COUNT(expected));

    const struct mt_ring_kernel_table *table = &dump.kernel;
    ck_assert(table->has_states && !table->tasks.count && !table->objects.count &&
              !dump.names.count);
    ck_assert_uint_eq(table->allocators.count, 1);
    ck_assert_uint_eq(table->allocators.items->caller, (0x38000000 + 0x56) << 1);
    const struct mt_ring_kernel_task *task = table->ended_tasks.items;
    ck_assert_str_eq(task->name, "a name that is too ");
    ck_assert(task->priority == 2 && task->inherited == INT32_MAX &&
              task->role == MT_STANDBY_THREAD);
    const struct mt_ring_kernel_object *object = table->ended_objects.items;
    ck_assert_str_eq(object->name, "bus");
    ck_assert(object->kind == MT_QUEUE && object->capacity == 8 && object->level == 7);
    mt_ring_dump_deinit(&dump);
}

UNIT_TEST(every_event_arrives_with_its_operands)
{
    boot(MT_COUNT(buffer), RAM_TRACE_MODE_WRAP, NULL);
    assert_every_event();
}

static uint32_t running_task(void)
{
    return LIVE.task;
}

UNIT_TEST(the_slow_way_which_a_context_callback_forces_stores_the_same_events)
{
    boot(MT_COUNT(buffer), RAM_TRACE_MODE_WRAP, running_task);
    assert_every_event();
}

/* ---- The model ---- */

static struct model {
    struct mt_ring_kernel_task tasks[TASKS]; /* one with the id 0 does not exist */
    struct mt_ring_kernel_object objects[OBJECTS];
} model, recorded;

static uint32_t model_seed = 1;
static uint32_t model_running;
static uint32_t model_depth;

static uint32_t choose(uint32_t count)
{
    return (next_random(&model_seed) >> 6) % count;
}

/* Returns whether a change that is made now belongs to the recording, if its event fits. */
static bool records(void)
{
    return LIVE.limit != LIMIT_STOPPED && !RING.dropped;
}

static void set_latest(struct mt_ring_kernel_task *task, enum mt_ring_kind kind, uint32_t object)
{
    task->latest = kind;
    task->object = object;
}

static void act_on_task(struct mt_ring_kernel_task *task, uint32_t id)
{
    int32_t priority = (int32_t)choose(5) - 2;
    if (!task->id) {
        *task = (struct mt_ring_kernel_task){.id = id, .priority = priority, .inherited = priority};
        snprintf(task->name, sizeof task->name, "task %u", choose(1000));
        ram_trace_task_name(id, task->name);
        ram_trace_task_priority(id, priority);
        return;
    }
    switch (choose(8)) {
    case 0:
        ram_trace_task_priority(id, priority);
        task->inherited = task->inherited == task->priority ? priority : task->inherited;
        task->priority = priority;
        break;
    case 1:
        ram_trace_task_inherit(id, task->inherited = priority);
        break;
    case 2:
        ram_trace_task_ready(id);
        set_latest(task, MT_RING_READY, 0);
        break;
    case 3:
        ram_trace_task_suspend(id);
        if (id != model_running || !task->object)
            set_latest(task, MT_RING_SUSPEND, 0);
        break;
    case 4:
        if (id != model_running) {
            ram_trace_task_end(id);
            task->id = 0;
        }
        break;
    default:
        ram_trace_task_switch(model_running = id);
        set_latest(task, MT_RING_READY, 0);
    }
}

static void act_on_object(struct mt_ring_kernel_object *object, uint32_t id,
                          struct mt_ring_kernel_task *running)
{
    uint32_t what = choose(12);
    if (!object->id && records()) {
        *object = (struct mt_ring_kernel_object){.id = id, .kind = MT_MUTEX, .level = -1};
        snprintf(object->name, sizeof object->name, "object %u", choose(1000));
        ram_trace_object_name(id, RAM_TRACE_MUTEX, object->name);
    } else if (!what) {
        ram_trace_object_end(id);
        object->id = 0;
    } else if (what < 5 && running) {
        ram_trace_task_wait(what == 1 ? 0 : id);
        set_latest(running, MT_RING_WAIT, what == 1 ? running->object : id);
    } else {
        object->level = choose(4);
        object->taken = what % 2 && !model_depth;
        object->taker = object->taken ? model_running : 0;
        (what % 2 ? ram_trace_object_take : ram_trace_object_give)(id, (uint32_t)object->level);
        if (running && !model_depth && running->object == id)
            set_latest(running, MT_RING_READY, 0);
    }
}

static uint32_t task_id(uint32_t index)
{
    return 0x20001000 + index * 0x268;
}

static void act(void)
{
    bool was_recording = records();
    uint32_t what = choose(16);
    uint32_t at = choose(what < 8 ? TASKS : OBJECTS);
    if (what < 8) {
        act_on_task(&model.tasks[at], task_id(at));
    } else if (what < 14) {
        act_on_object(&model.objects[at], BUS + at * 0x50,
                      model_running ? &model.tasks[(model_running - task_id(0)) / 0x268] : NULL);
    } else if (what == 14) {
        __cyg_profile_func_enter((void *)ANCHOR, NULL);
    } else if ((model_depth = !model_depth)) {
        ram_trace_isr_enter(3);
    } else {
        ram_trace_isr_exit();
    }
    if (was_recording && !RING.dropped)
        recorded = model;
}

static void assert_table(const struct mt_ring_kernel_table *table)
{
    ck_assert(table->current && !table->too_many_tasks && !table->too_many_objects);
    for (uint32_t i = 0; i < TASKS; i++) {
        const struct mt_ring_kernel_task *expected = &recorded.tasks[i];
        const struct mt_ring_kernel_task *task = task_in(table, task_id(i));
        /* A name that comes just after the last event may be in the table. */
        if (!expected->id)
            ck_assert(!task || (task->priority == MT_RING_NO_PRIORITY && !task->latest));
        else
            ck_assert(task && task->priority == expected->priority &&
                      task->inherited == expected->inherited && task->latest == expected->latest &&
                      task->object == expected->object);
    }
    for (uint32_t i = 0; i < OBJECTS; i++) {
        const struct mt_ring_kernel_object *expected = &recorded.objects[i];
        const struct mt_ring_kernel_object *object = object_in(table, BUS + i * 0x50);
        ck_assert(!object == !expected->id);
        ck_assert(!object ||
                  (!strcmp(object->name, expected->name) && object->level == expected->level &&
                   object->taken == expected->taken && object->taker == expected->taker));
    }
}

static void assert_model(const struct mt_ring_dump *dump)
{
    assert_table(&dump->kernel);
    for (uint32_t i = 0; i < TASKS; i++)
        if (recorded.tasks[i].id)
            ck_assert_str_eq(name_in(dump, task_id(i)), recorded.tasks[i].name);
}

static struct mt_ring_kernel_table table_in_ram(const struct mt_ring_stacks *stacks)
{
    struct mt_ring_kernel_table table = {0};
    struct mt_str words = {(const char *)&TABLE, sizeof TABLE + sizeof SAVED};
    assert_ok(mt_ring_kernel_table_read_ram(&table, words, stacks));
    return table;
}

static void run_model(RamTraceMode_t mode)
{
    static const struct mt_memory no_memory;
    for (int i = 0; i < 50; i++)
        act();
    boot(96, mode, NULL);
    for (int round = 0; round < 150; round++) {
        ram_trace_start(1);
        recorded = model;
        for (uint32_t i = choose(150), end = choose(i + 1); i--; act())
            if (i == end && round % 4 == 1)
                ram_trace_stop();
            else if (i == end && round % 4 == 2)
                ram_trace_freeze();
            else if (i == end && round % 4 == 3)
                ram_trace_trigger(choose(10));
        struct mt_ring_kernel_table table = table_in_ram(&(struct mt_ring_stacks){&no_memory});
        assert_table(&table);
        mt_ring_kernel_table_deinit(&table);
        struct mt_ring_dump dump = save_to((struct receiver){.meanwhile = act});
        assert_model(&dump);
        mt_ring_dump_deinit(&dump);
    }
}

UNIT_TEST(a_wrapped_ring_has_the_table_as_of_its_last_event)
{
    run_model(RAM_TRACE_MODE_WRAP);
}

UNIT_TEST(a_full_ring_has_the_table_as_of_its_last_event)
{
    run_model(RAM_TRACE_MODE_STOP_WHEN_FULL);
}

/* Follows the priorities through the events, each of which must start from the one before. */
static void replay(const struct mt_ring_dump *dump, struct model *state)
{
    struct mt_ring_record record;
    for (struct mt_ring_place place = {0}; mt_ring_records_next(&dump->records, &place, &record);) {
        if (record.kind != MT_RING_PRIORITY && record.kind != MT_RING_INHERIT &&
            record.kind != MT_RING_TASK_END)
            continue;
        struct mt_ring_kernel_task *task = &state->tasks[(record.a - task_id(0)) / 0x268];
        if (!task->id)
            task->priority = task->inherited = MT_RING_NO_PRIORITY;
        task->id = record.kind == MT_RING_TASK_END ? 0 : record.a;
        if (!task->id) {
            ck_assert_int_eq(dump->kernel.ended_tasks.items[record.b].priority, task->priority);
            continue;
        }
        int32_t *changed = record.kind == MT_RING_PRIORITY ? &task->priority : &task->inherited;
        ck_assert_uint_eq(mt_ring_first(record.b), (uint32_t)*changed);
        if (task->inherited == *changed)
            task->inherited = (int32_t)mt_ring_second(record.b);
        *changed = (int32_t)mt_ring_second(record.b);
    }
}

UNIT_TEST(repeated_dumps_join_and_tell_what_changed_in_each_pause)
{
    struct mt_ring_overlap overlap = {0};
    struct model replayed = {0};
    boot(512, RAM_TRACE_MODE_WRAP, NULL);
    for (int round = 0; round < 100; round++) {
        recorded = model;
        for (int i = 0; i < 30; i++, act())
            ram_trace_alloc_from(8, 8, (const void *)(ANCHOR + choose(50)));
        struct mt_ring_dump dump = save_to((struct receiver){.meanwhile = act});
        assert_model(&dump);
        assert_ok(mt_ring_overlap_remove(&overlap, &dump));
        ck_assert_int_eq(dump.link, round ? MT_RING_CONTINUES : MT_RING_UNRELATED);
        replay(&dump, &replayed);
        for (uint32_t i = 0; i < TASKS; i++) {
            const struct mt_ring_kernel_task *task = &recorded.tasks[i];
            ck_assert_uint_eq(replayed.tasks[i].id, task->id);
            ck_assert(!task->id || (replayed.tasks[i].priority == task->priority &&
                                    replayed.tasks[i].inherited == task->inherited));
        }
        mt_ring_dump_deinit(&dump);
        ram_trace_start(0);
    }
    MT_VEC_FREE(&overlap.trails);
}

/* ---- Single cases ---- */

static void plant_a_wait(void)
{
    boot(64, RAM_TRACE_MODE_WRAP, NULL);
    ram_trace_task_name(1, "waiter");
    ram_trace_object_name(BUS, RAM_TRACE_MUTEX, "bus");
    ram_trace_task_switch(2);
    ram_trace_object_take(BUS, 0);
    ram_trace_task_switch(1);
    ram_trace_task_wait(BUS);
    ram_trace_task_switch(2);
    for (int i = 0; i < 100; i++)
        ram_trace_tick();
}

UNIT_TEST(the_table_outlasts_its_events_and_the_loss_of_any_block)
{
    plant_a_wait();
    for (int64_t lost = 0; lost < 50; lost++) {
        struct mt_ring_dump dump = save_to((struct receiver){.lost = lost});
        ck_assert(dump.kernel.has_states && dump.kernel.current);
        ck_assert(task_in(&dump.kernel, 1)->object == BUS &&
                  object_in(&dump.kernel, BUS)->taker == 2);
        mt_ring_dump_deinit(&dump);
    }
}

UNIT_TEST(an_unchanged_ring_gives_the_same_blocks_while_the_kernel_runs_on)
{
    struct receiver saves[2] = {0};
    plant_a_wait();
    ram_trace_stop();
    for (size_t i = 0; i < MT_COUNT(saves); i++) {
        ck_assert_int_eq(ram_trace_export_binary(receive, &saves[i]), RAM_TRACE_OK);
        ram_trace_object_give(BUS, 1);
        ram_trace_task_ready(1);
        ram_trace_object_end(BUS);
    }
    ck_assert(mt_str_equal(mt_buf_str(&saves[0].set.bytes), mt_buf_str(&saves[1].set.bytes)));
    for (size_t i = 0; i < MT_COUNT(saves); i++)
        mt_block_set_deinit(&saves[i].set);
}

UNIT_TEST(a_task_that_starts_after_the_stop_renames_no_event)
{
    boot(64, RAM_TRACE_MODE_WRAP, NULL);
    ram_trace_task_name(1, "old");
    ram_trace_task_priority(2, 0);
    ram_trace_stop();
    for (uint32_t id = 1; id <= 2; id++) {
        ram_trace_task_end(id);
        ram_trace_task_name(id, "new");
    }
    struct mt_ring_dump dump = save();
    ck_assert_str_eq(name_in(&dump, 1), "old");
    ck_assert_str_eq(name_in(&dump, 2), "");
    mt_ring_dump_deinit(&dump);
}

UNIT_TEST(tasks_that_end_themselves_leave_no_entry_and_no_name)
{
    boot(64, RAM_TRACE_MODE_WRAP, NULL);
    for (uint32_t id = 1; id < 100; id++) {
        ck_assert_int_eq(ram_trace_task_name(id, "worker"), RAM_TRACE_OK);
        ram_trace_task_priority(id, 1);
        ram_trace_task_switch(id);
        ram_trace_task_suspend(id - 1);
        ram_trace_task_end(id);
        ram_trace_task_wait(0);
    }
    struct mt_ring_dump dump = save();
    ck_assert(!dump.kernel.tasks.count && !dump.names.count && !dump.kernel.too_many_tasks);
    mt_ring_dump_deinit(&dump);
}

UNIT_TEST(an_end_whose_details_were_overwritten_has_only_its_id)
{
    boot(8, RAM_TRACE_MODE_WRAP, NULL);
    ram_trace_task_name(1, "worker");
    ram_trace_task_priority(1, 1);
    ram_trace_task_end(1);
    struct mt_ring_dump dump = save();
    const struct mt_ring_kernel_task *task = dump.kernel.ended_tasks.items;
    ck_assert(task->id == 1 && !task->name[0] && task->priority == MT_RING_NO_PRIORITY);
    mt_ring_dump_deinit(&dump);
}

UNIT_TEST(a_name_that_does_not_fit_is_reported_without_the_table)
{
    boot(64, RAM_TRACE_MODE_WRAP, NULL);
    for (uint32_t id = 1; id <= 17; id++) {
        ck_assert_int_eq(ram_trace_task_name(id, "task"),
                         id <= 16 ? RAM_TRACE_OK : RAM_TRACE_ERROR_FULL);
        ram_trace_start(1);
        struct mt_ring_dump dump = save();
        ck_assert(dump.kernel.too_many_tasks == (id > 16) && dump.names.count == MT_MIN(id, 16));
        mt_ring_dump_deinit(&dump);
    }
}

UNIT_TEST(only_named_objects_fill_the_table_and_each_is_found)
{
    uint32_t seed = 5;
    boot(64, RAM_TRACE_MODE_WRAP, NULL);
    for (int round = 0; round < 200; round++) {
        uint32_t ids[17];
        for (uint32_t i = 0; i < 16 + (round == 199); i++) {
            ids[i] = next_random(&seed) << 8 | (i + 1);
            ram_trace_object_take(ids[i] + 64, 0);
            ck_assert_int_eq(ram_trace_object_name(ids[i], RAM_TRACE_EVENT, NULL),
                             i < 16 ? RAM_TRACE_OK : RAM_TRACE_ERROR_FULL);
        }
        for (uint32_t i = 0; i < 16; i++)
            ram_trace_object_give(ids[i], i);
        struct mt_ring_dump dump = save();
        ck_assert(dump.kernel.too_many_objects == (round == 199));
        for (uint32_t i = 0; i < 16; i++) {
            ck_assert_int_eq(object_in(&dump.kernel, ids[i])->level, i);
            ram_trace_object_end(ids[i]);
        }
        mt_ring_dump_deinit(&dump);
        ram_trace_start(1);
    }
}

UNIT_TEST(a_name_is_not_read_beyond_its_limit)
{
    char name[RAM_TRACE_NAME_LENGTH];
    memset(name, 'x', sizeof name);
    boot(64, RAM_TRACE_MODE_WRAP, NULL);
    ram_trace_task_name(1, name);
    ram_trace_object_name(BUS, RAM_TRACE_MUTEX, name);
    struct mt_ring_dump dump = save();
    ck_assert_uint_eq(strlen(name_in(&dump, 1)), RAM_TRACE_NAME_LENGTH);
    const struct mt_ring_kernel_object *bus = object_in(&dump.kernel, BUS);
    ck_assert_uint_eq(bus ? strlen(bus->name) : 0, RAM_TRACE_NAME_LENGTH);
    mt_ring_dump_deinit(&dump);
}

UNIT_TEST(the_firmware_and_the_host_measure_stacks_alike)
{
    enum { SIZE = 200, PLAIN = 0, GUARDED, FILLED_LATE, UNFILLED, OVERFLOWED, ENDED, STACKS };
    const int64_t expected[STACKS] = {37, 37, 37, -1, SIZE, 37};
    static char stacks[STACKS][SIZE];
    boot(64, RAM_TRACE_MODE_WRAP, NULL);
    for (uint32_t i = 0; i < STACKS; i++) {
        memset(stacks[i], i == UNFILLED || i == FILLED_LATE ? 0 : FILL, SIZE);
        memset(stacks[GUARDED], 0xCC, 4);
        ram_trace_task_stack(i + 1, stacks[i], SIZE, FILL);
        memset(stacks[FILLED_LATE], FILL, SIZE - 37);
        memset(&stacks[i][SIZE - 37], 1, 37);
    }
    memset(stacks[OVERFLOWED], 1, 4);
    ram_trace_stop();
    ram_trace_task_end(ENDED + 1);
    memset(stacks[ENDED], 2, SIZE);

    struct mt_memory_region region = {0x1000, {stacks[0], sizeof stacks}};
    struct mt_memory memory = {.regions = {.items = &region, .count = 1}};
    struct mt_ring_kernel_table table =
        table_in_ram(&(struct mt_ring_stacks){&memory, 0x1000 - (uintptr_t)stacks});
    struct mt_ring_dump dump = save();
    for (uint32_t i = 0; i < STACKS; i++) {
        ck_assert_int_eq(task_in(&table, i + 1)->stack_used, expected[i]);
        ck_assert_int_eq(task_in(&dump.kernel, i + 1)->stack_used, expected[i]);
        ck_assert_int_eq(task_in(&dump.kernel, i + 1)->stack_size, SIZE);
    }
    mt_ring_kernel_table_deinit(&table);
    mt_ring_dump_deinit(&dump);
}

UNIT_TEST(a_table_that_is_cut_off_is_not_trusted)
{
    plant_a_wait();
    struct mt_ring_dump dump = save();
    mt_ring_dump_deinit(&dump);
    for (size_t size = 0; size <= sizeof SAVED; size++) {
        struct mt_ring_kernel_table table = {0};
        assert_ok(mt_ring_kernel_table_read(&table, (struct mt_str){(const char *)&SAVED, size}));
        if (table.current != (size == sizeof SAVED) || table.objects.count != table.current)
            ck_abort_msg("%zu bytes", size);
        mt_ring_kernel_table_deinit(&table);
    }
}
