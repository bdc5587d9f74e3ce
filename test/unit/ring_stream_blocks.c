/* Tests streams from the tracer's calls to decoded records. The expected values are the calls that
 * each test makes, at times that it chooses. The tracer is the one that ring_kernel_table.c
 * compiles, and Check runs each test in a new process. */
#include "../../firmware/ram_trace.h"
#include "ring/block.h"
#include "ring/stream_block.h"
#include "unit.h"

void __cyg_profile_func_enter(void *function, void *call_site);
void __cyg_profile_func_exit(void *function, void *call_site);

enum { HZ = 1000000, MOST_EVENTS = 40000, BIAS = 0x38000000, FUNCTIONS = 300 };

static RamTraceEvent_t buffer[256];
static uint64_t ticks;
static RamTraceEncoding_t encoding = RAM_TRACE_BINARY;

struct made {
    struct mt_ring_record record;
    uint32_t task; /* what ran before it */
    uint32_t isr;
};

static struct made made[MOST_EVENTS];
static size_t made_count;
static uint32_t task_now;
static uint32_t isr_now;

static struct {
    struct mt_stream_decoder decoder;
    struct mt_ring_dump dump;
    struct mt_stream_block last;
    struct mt_stream_entry entries[8]; /* the latest, by id */
    uint32_t next_block;
    uint64_t dropped;
    int64_t compared;
    int64_t bytes;
    int blocks[16];
    bool only_counts;
    uint32_t seed;
    unsigned refuse_percent;
    unsigned lose_percent;
    void (*meanwhile)(void);
    char refused[128];
    size_t refused_size;
} host;

static uint32_t read_clock(void)
{
    return (uint32_t)ticks;
}

static void boot(size_t slots, unsigned bits)
{
    RamTraceConfig_t config = {
        buffer, slots * sizeof *buffer, HZ, RAM_TRACE_MODE_STREAM, {read_clock}, bits};
    ck_assert_int_eq(ram_trace_init(&config), RAM_TRACE_OK);
    ck_assert_int_eq(ram_trace_start(1), RAM_TRACE_OK);
    host.dump.frequency = HZ;
}

static void expect(enum mt_ring_kind kind, uint32_t a, int64_t b)
{
    if (made_count < MOST_EVENTS)
        made[made_count] = (struct made){{ticks, b, a, kind}, task_now, isr_now};
    made_count++;
}

static void call(uint32_t function, bool enters)
{
    void *address = (void *)((uintptr_t)__cyg_profile_func_enter + function * 44);
    expect(enters ? MT_RING_ENTER : MT_RING_EXIT, (BIAS + function * 44) << 1, 0);
    (enters ? __cyg_profile_func_enter : __cyg_profile_func_exit)(address, NULL);
}

static void calls(unsigned events)
{
    for (unsigned i = 0; i < events; i++, ticks += 7)
        call(1, i % 2 == 0);
}

static void make_any_event(uint32_t *seed)
{
    static uint32_t open[40];
    static unsigned depth;
    uint32_t choice = next_random(seed) % 32;
    uint32_t value = next_random(seed) << (next_random(seed) % 9) >> (next_random(seed) % 20);
    if (choice == 0 && value != task_now) {
        expect(MT_RING_SWITCH, task_now, value);
        ram_trace_task_switch(task_now = value);
    } else if (choice == 1) {
        expect(isr_now ? MT_RING_ISR_EXIT : MT_RING_ISR_ENTER, isr_now, 20 - isr_now);
        isr_now = 20 - isr_now;
        isr_now ? ram_trace_isr_enter(3) : ram_trace_isr_exit();
    } else if (choice == 2) {
        expect(MT_RING_COUNTER, 0, (int64_t)value * -1000);
        ram_trace_counter(NULL, (int64_t)value * -1000);
    } else if (choice == 3) {
        expect(MT_RING_CLOCK, value, ~value);
        ram_trace_clock(value, ~value);
    } else if (choice == 4) {
        call(value % FUNCTIONS, false);
    } else if (depth == MT_COUNT(open) || (depth && choice % 2)) {
        call(open[--depth], false);
    } else {
        call(open[depth++] = value % FUNCTIONS, true);
    }
}

/* The number of events and drops before a block says exactly which events it must hold. */
static void compare(const struct mt_stream_block *block)
{
    size_t at = block->events + host.dropped;
    if (block->type == MT_STREAM_SYNC && at < made_count)
        ck_assert(block->sync.task == made[at].task && block->sync.isr == made[at].isr &&
                  block->sync.ticks <= made[at].record.ticks);
    struct mt_ring_record record;
    for (struct mt_ring_place place = {0};
         mt_ring_records_next(&host.dump.records, &place, &record); at++, host.compared++) {
        const struct mt_ring_record *wanted = &made[at].record;
        if (at >= made_count || memcmp(&record, wanted, sizeof record) != 0)
            ck_abort_msg("event %zu is %d, %x at %llu, and not %d, %x at %llu", at, record.kind,
                         record.a, (unsigned long long)record.ticks, wanted->kind, wanted->a,
                         (unsigned long long)wanted->ticks);
    }
    mt_ring_records_deinit(&host.dump.records);
}

static void take(const struct mt_stream_block *block)
{
    host.decoder.in_step &= block->number == host.next_block;
    host.next_block = block->number + 1;
    host.blocks[block->type]++;
    host.last = *block;
    if (block->type == MT_STREAM_SYNC || block->type == MT_STREAM_END) {
        mt_stream_decoder_sync(&host.decoder, block);
        host.dropped = block->sync.dropped;
    }
    if (block->type == MT_STREAM_SYNC || block->type == MT_STREAM_EVENTS) {
        assert_ok(mt_stream_decoder_add(&host.decoder, block, &host.dump));
        if (!host.only_counts)
            compare(block);
    } else if (block->type == MT_STREAM_ENTRY) {
        struct mt_stream_entry entry;
        bool valid;
        assert_ok(mt_stream_entry_read(block, &entry, &valid));
        ck_assert(valid);
        host.entries[(entry.task.id | entry.object.id) % 8] = entry;
    }
}

static RamTraceResult_t receive(void *context, const uint8_t *data, size_t length)
{
    ck_assert(length <= 127 && (!host.refused_size || (length == host.refused_size &&
                                                       !memcmp(data, host.refused, length))));
    if (host.meanwhile)
        host.meanwhile();
    host.refused_size = next_random(&host.seed) % 100 < host.refuse_percent ? length : 0;
    memcpy(host.refused, data, length);
    if (host.refused_size)
        return RAM_TRACE_ERROR_IO;
    host.bytes += (int64_t)length;

    struct mt_str bytes = {(const char *)data, length};
    char decoded[MT_RING_BLOCK_MAX];
    struct mt_ring_block checked;
    if (mt_str_eat(&bytes, MT_RING_LINE_MARKER)) {
        mt_str_split(&bytes, ':');
        ck_assert(mt_ring_block_decode(bytes, decoded, &checked));
    } else {
        ck_assert(mt_str_eat(&bytes, MT_RING_FRAME_MARKER) && mt_ring_block_parse(bytes, &checked));
    }
    struct mt_stream_block block;
    ck_assert(mt_stream_block_read(checked.bytes, &block));
    if (block.type == MT_STREAM_END || next_random(&host.seed) % 100 >= host.lose_percent)
        take(&block);
    return RAM_TRACE_OK;
}

static RamTraceResult_t pump(void)
{
    return ram_trace_stream(receive, NULL, encoding);
}

static void finish(void)
{
    int ends = host.blocks[MT_STREAM_END];
    ck_assert_int_eq(ram_trace_stop(), RAM_TRACE_OK);
    host.refuse_percent /= 2;
    while (pump() != RAM_TRACE_OK) {
    }
    ck_assert_int_eq(pump(), RAM_TRACE_OK);
    ck_assert_int_eq(host.blocks[MT_STREAM_END], ends + 1);
    ck_assert_int_eq(host.last.type, MT_STREAM_END);
    ck_assert(host.only_counts || host.last.events + host.last.sync.dropped == made_count);
}

static void start_over(void)
{
    mt_ring_dump_deinit(&host.dump);
    memset(&host, 0, sizeof host);
    made_count = 0;
    ticks = 0;
}

UNIT_TEST(every_event_arrives_or_is_counted)
{
    for (uint32_t round = 0; round < 96; round++) {
        uint32_t seed = round;
        unsigned bits = (unsigned[]){32, 16, 24}[round % 3];
        size_t slots = (size_t[]){4, 7, 64, 256}[round / 3 % 4];
        start_over();
        boot(slots, bits);
        encoding = round / 12 % 2;
        host.seed = round;
        host.refuse_percent = round / 24 % 2 * 70;
        host.lose_percent = round / 48 * 5;
        make_any_event(&seed);
        for (int burst = 0; burst < 150; burst++) {
            for (uint32_t left = next_random(&seed) % (slots * 9 / 8); left--;) {
                ticks += next_random(&seed) % 200;
                make_any_event(&seed);
            }
            pump();
            for (uint32_t left = next_random(&seed) % 64; left < 6; left++, pump())
                ticks += (UINT64_C(1) << bits) / 16 * 3;
        }
        finish();
        ck_assert(host.compared > 0);
        ck_assert(host.lose_percent || (uint64_t)host.compared == host.last.events);
    }
}

UNIT_TEST(a_ring_holds_all_its_slots_between_calls)
{
    boot(50, 32);
    for (unsigned burst = 0; burst < 40; burst++) {
        calls(burst % 2 ? 50 : burst);
        ck_assert_int_eq(pump(), RAM_TRACE_OK);
    }
    finish();
    ck_assert_uint_eq(host.dropped, 0);
}

UNIT_TEST(the_first_call_may_come_after_the_ring_has_filled)
{
    boot(16, 32);
    calls(100);
    pump();
    ck_assert(host.compared == 16 && host.dropped == 84 && host.last.sync.ticks == ticks);
    calls(16);
    finish();
    ck_assert_int_eq(host.compared, 32);
}

UNIT_TEST(a_burst_is_sent_at_once_and_a_trickle_in_full_blocks)
{
    boot(64, 32);
    calls(10);
    pump();
    ck_assert_int_eq(host.compared, 10);
    for (int i = 0; i < 5000; i++) {
        calls(2);
        pump();
    }
    ck_assert_int_lt(host.bytes, 3 * 10000);
    ticks += HZ / 20;
    pump();
    ck_assert_int_eq(host.compared, 10010);
}

UNIT_TEST(silences_of_many_wraps_keep_their_length_while_the_sink_refuses)
{
    boot(64, 16);
    calls(2);
    pump();
    host.refuse_percent = 100;
    for (int silence = 0; silence < 10; silence++) {
        calls(2);
        for (int i = 0; i < 40; i++, ticks += 10000)
            pump();
    }
    finish();
    ck_assert_int_ge(host.compared, 10);
}

static void be_slow(void)
{
    static unsigned blocks;
    ticks += 30000;
    if (++blocks % 5 == 0)
        calls(2);
}

UNIT_TEST(a_call_may_outlast_many_wraps)
{
    boot(256, 16);
    for (uint32_t task = 1; task <= 16; task++)
        ram_trace_task_name(task, "a name of some size");
    host.meanwhile = be_slow;
    for (int i = 0; i < 30; i++) {
        calls(200);
        pump();
    }
    host.meanwhile = NULL;
    finish();
    ck_assert_uint_eq(host.dropped, 0);
}

UNIT_TEST(a_heartbeat_has_the_time_and_is_no_event)
{
    boot(64, 32);
    for (; ticks < UINT64_C(5) << 32; ticks += 1U << 31)
        pump();
    pump();
    ck_assert(host.decoder.ticks == ticks && host.decoder.events == 0);
    ck_assert_uint_eq(host.last.sync.idle, ticks);
}

static void make_events_and_reenter(void)
{
    calls(40);
    ck_assert_int_eq(pump(), RAM_TRACE_ERROR_BUSY);
}

UNIT_TEST(a_sink_that_makes_events_does_not_keep_a_call_going)
{
    boot(256, 32);
    host.meanwhile = make_events_and_reenter;
    for (int i = 0; i < 20; i++)
        ck_assert_int_eq(pump(), RAM_TRACE_OK);
    host.meanwhile = NULL;
    finish();
}

UNIT_TEST(a_restart_ends_the_stream_and_counts_what_was_not_sent)
{
    boot(64, 32);
    calls(10);
    pump();
    uint32_t id = host.last.id;
    calls(70);
    ram_trace_reset();
    pump();
    ck_assert(host.last.type == MT_STREAM_END && host.last.events == 10 && host.dropped == 70);
    made_count = 0;
    ram_trace_start(1);
    calls(4);
    finish();
    ck_assert(host.last.id != id && host.compared == 14);
}

UNIT_TEST(a_pause_continues_the_stream_unless_its_end_was_sent)
{
    boot(64, 32);
    calls(4);
    pump();
    ram_trace_stop();
    ticks += 500;
    expect(MT_RING_RESUME, 0, 0);
    ram_trace_start(0);
    finish();
    made_count = 0;
    ram_trace_start(0);
    calls(2);
    finish();
    ck_assert_int_eq(host.compared, 7);
}

UNIT_TEST(a_trigger_or_a_freeze_ends_the_stream)
{
    boot(64, 32);
    host.only_counts = true;
    pump();
    ram_trace_trigger(3);
    calls(10);
    pump();
    ck_assert(host.last.type == MT_STREAM_END && host.last.events == 4);
    ram_trace_start(1);
    calls(6);
    ram_trace_freeze();
    pump();
    ck_assert(host.last.type == MT_STREAM_END && host.last.events == 6);
    ck_assert(host.last.sync.flags & MT_RING_FROZEN);
}

UNIT_TEST(entries_say_as_of_which_event_they_hold)
{
    static uint8_t stack[64];
    memset(stack, 0xA5, 40);
    boot(64, 32);
    host.only_counts = true;
    ram_trace_task_stack(1, stack, sizeof stack, 0xA5);
    ram_trace_object_name(2, RAM_TRACE_MUTEX, "bus");
    ram_trace_task_switch(1);
    ram_trace_object_take(2, 0);
    ram_trace_task_wait(3);
    pump();
    const struct mt_stream_entry *task = &host.entries[1];
    const struct mt_stream_entry *object = &host.entries[2];
    ck_assert(task->events == 3 && !task->stale && task->has_states);
    ck_assert(task->task.latest == MT_RING_WAIT && task->task.object == 3);
    ck_assert(task->task.stack_size == 64 && task->task.stack_used == 24);
    ck_assert(object->object.taken && object->object.taker == 1);
    ck_assert_str_eq(object->object.name, "bus");

    ram_trace_stop();
    ram_trace_object_give(2, 1);
    pump();
    ck_assert(object->events == 4 && object->object.taken && !object->stale);
}

UNIT_TEST(an_end_during_a_drop_is_told_after_it)
{
    boot(32, 32);
    host.only_counts = true;
    ram_trace_task_name(5, "worker");
    pump();
    calls(40);
    ram_trace_task_end(5);
    pump();
    ck_assert_uint_eq(host.dump.kernel.ended_tasks.count, 0);
    calls(2);
    finish();
    ck_assert_uint_eq(host.dump.kernel.ended_tasks.count, 1);
    ck_assert_str_eq(host.dump.kernel.ended_tasks.items[0].name, "worker");
    mt_ring_dump_deinit(&host.dump);
}

static RamTraceResult_t run_command(const char *verb, const char *sink)
{
    return ram_trace_command_execute(sink ? 2 : 1, ((const char *[]){verb, sink}), NULL, NULL);
}

UNIT_TEST(the_shell_streams_in_any_mode_and_then_goes_back_to_it)
{
    static const RamTraceSink_t sink = {.name = "uart", .write = receive};
    RamTraceConfig_t config = {buffer, 16 * sizeof *buffer, HZ, RAM_TRACE_MODE_WRAP, {read_clock}};
    host.dump.frequency = HZ;
    ram_trace_service_init(&config);
    ram_trace_service_register_sink(&sink);
    ck_assert_int_eq(run_command("stream", NULL), RAM_TRACE_ERROR_STATE);
    ck_assert_int_eq(ram_trace_service_stream(), RAM_TRACE_OK);
    ck_assert_int_eq(run_command("stream", "file"), RAM_TRACE_ERROR_NOT_FOUND);
    ck_assert_int_eq(run_command("stream-binary", "uart"), RAM_TRACE_OK);
    for (int i = 0; i < 10; i++) {
        calls(16);
        ram_trace_service_stream();
    }
    run_command("stop", NULL);
    ram_trace_service_stream();
    ck_assert(host.last.type == MT_STREAM_END && host.compared == 160);
    ck_assert_int_eq(pump(), RAM_TRACE_ERROR_STATE);
}

UNIT_TEST(random_codes_and_entries_are_read_or_refused)
{
    uint32_t seed = 1;
    int refused = 0;
    for (int round = 0; round < 5000; round++) {
        char body[40];
        for (size_t i = 0; i < sizeof body; i++)
            body[i] = (char)next_random(&seed);
        struct mt_stream_block block = {.body = {body, next_random(&seed) % sizeof body}};
        struct mt_stream_decoder decoder;
        struct mt_ring_dump dump = {.frequency = HZ};
        mt_stream_decoder_sync(&decoder, &block);
        assert_ok(mt_stream_decoder_add(&decoder, &block, &dump));
        ck_assert_uint_eq(decoder.events, dump.events + dump.unknown + dump.torn);
        mt_ring_dump_deinit(&dump);
        struct mt_stream_entry entry;
        bool valid;
        assert_ok(mt_stream_entry_read(&block, &entry, &valid));
        refused += !decoder.in_step && !valid;
    }
    ck_assert_int_gt(refused, 1000);
}
