/* Two tasks, preempted by nested interrupts, stream 1,000 times the size of their ring, and then
 * print their own counts. Each task sends what it has recorded before it goes on, so the ring does
 * not overflow however slow the host is. Link with --wrap for ram_trace_isr_enter and
 * ram_trace_task_switch. The settings are:
 *
 *     ENCODING  RAM_TRACE_BINARY or RAM_TRACE_TEXT
 *     REFUSES   the UART's sink refuses about half of the blocks
 *     BURSTS    now and then, a task records more than the ring holds
 *     RTT, ITM  use that sink, and not the UART's */
#include "switcher.h"

#if defined RTT
#include "ports/rtt.h"
#define WRITE ram_trace_rtt_write
#elif defined ITM
#include "model_itm.h"
#define WRITE ram_trace_itm_write
#else
#define WRITE write_uart
#endif
#include "ports/cortex_m.h"

#ifndef ENCODING
#define ENCODING RAM_TRACE_BINARY
#endif
#ifndef RINGS
#define RINGS 1000U
#endif

enum { SLOTS = 64, TICK_US = 200 };
enum { FIRST_BRANCH, FIRST_LEAF, SECOND_BRANCH, SECOND_LEAF, TICK, NESTED, SWITCH, REFUSED, KINDS };

static const char *const names[KINDS] = {"first_branch", "first_leaf", "second_branch",
                                         "second_leaf",  "tick",       "nested",
                                         "switches",     "refused"};
static RamTraceEvent_t events[SLOTS];
static volatile uint32_t counts[KINDS];
static volatile uint32_t second_is_done;

void __real_ram_trace_isr_enter(int32_t number);
void __real_ram_trace_task_switch(uint32_t id);

RAM_TRACE_QUIET void __wrap_ram_trace_isr_enter(int32_t number)
{
    counts[number ? TICK : NESTED]++;
    __real_ram_trace_isr_enter(number);
}

RAM_TRACE_QUIET void __wrap_ram_trace_task_switch(uint32_t id)
{
    counts[SWITCH]++;
    __real_ram_trace_task_switch(id);
}

static void first_leaf(void)
{
    burn(20U + counts[FIRST_LEAF]++ % 7U * 20U);
}

static void first_branch(void)
{
    for (uint32_t i = counts[FIRST_BRANCH]++ % 8U; i; i--)
        first_leaf();
}

static void second_leaf(void)
{
    counts[SECOND_LEAF]++;
}

static void second_branch(uint32_t depth)
{
    counts[SECOND_BRANCH]++;
    second_leaf();
    if (depth)
        second_branch(depth - 1U);
}

RAM_TRACE_QUIET __attribute__((unused)) static RamTraceResult_t
write_uart(void *context, const uint8_t *data, size_t length)
{
#ifdef REFUSES
    static uint32_t noise = 1U;
    noise = noise * 1664525U + 1013904223U;
    if (noise >> 31)
        return noise >> 30 & 1U ? RAM_TRACE_ERROR_BUSY : RAM_TRACE_ERROR_IO;
#endif
    return console_sink.write(context, data, length);
}

/* Returns when the sink has taken all that was new. */
RAM_TRACE_QUIET static void send(void)
{
    static uint32_t sending;
    while (__atomic_exchange_n(&sending, 1U, __ATOMIC_ACQUIRE))
        burn(200);
    while (ram_trace_stream(WRITE, NULL, ENCODING) != RAM_TRACE_OK) {
        counts[REFUSED]++;
#ifdef RTT /* The host reads at its own pace, and ticks would fill the ring meanwhile. */
        uint32_t state = ram_trace_mask_interrupts();
        while (_SEGGER_RTT.read_offset != _SEGGER_RTT.write_offset)
            burn(2000);
        ram_trace_restore_interrupts(state);
#endif
    }
    __atomic_store_n(&sending, 0U, __ATOMIC_RELEASE);
}

RAM_TRACE_QUIET static void print_counts(void)
{
    console_print("\ncounts");
    for (int kind = 0; kind < KINDS; kind++) {
        console_print(" ");
        console_print(names[kind]);
        console_print("=");
        for (uint32_t unit = 1000000U; unit; unit /= 10U)
            board_put((uint8_t)('0' + counts[kind] / unit % 10U));
    }
    console_print("\n");
}

RAM_TRACE_QUIET static void first(void)
{
    while (counts[FIRST_BRANCH] + counts[FIRST_LEAF] < RINGS * SLOTS / 4U || !second_is_done) {
        first_branch();
#ifdef BURSTS
        if (counts[FIRST_BRANCH] % 50U == 0U)
            for (int i = 0; i < 25; i++)
                first_branch();
#endif
        send();
    }
    ram_trace_mask_interrupts();
    ram_trace_stop();
#ifndef ITM
    print_counts(); /* before the end, at which the recorder stops */
#endif
    send();
#ifdef ITM
    while (ram_trace_itm_flush() != RAM_TRACE_OK)
        continue;
    print_counts();
#endif
    console_print("done\n");
    for (;;)
        __asm__ volatile("wfi");
}

RAM_TRACE_QUIET static void second(void)
{
    for (uint32_t turn = 0; counts[SECOND_BRANCH] < RINGS * SLOTS / 8U; turn++) {
        second_branch(turn % 4U);
        send();
    }
    second_is_done = 1U;
    for (;;)
        burn(2000);
}

RAM_TRACE_QUIET int main(void)
{
    static RamTraceConfig_t config = {
        .buffer = events, .buffer_size = sizeof events, .mode = RAM_TRACE_MODE_STREAM};
    board_init(&config);
#ifdef RTT
    static uint8_t rtt_buffer[4099];
    ram_trace_rtt_init(rtt_buffer, sizeof rtt_buffer);
#endif
    ram_trace_init(&config);
    ram_trace_start(1U);
    switcher_run(first, second, TICK_US);
}
