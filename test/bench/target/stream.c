/* Streams nested calls of 25 functions, whose events are 300 ticks apart. The sink only counts. */
#include "board.h"

void __cyg_profile_func_enter(void *function, void *call_site);
void __cyg_profile_func_exit(void *function, void *call_site);

#define FUNCTIONS 25U
#define ROUNDS 100U
/* A word of RAM, which only this moves. bench_firmware.py gives it to the port as its counter. */
#define CLOCK (*(volatile uint32_t *)0x20010000U)

static RamTraceEvent_t events[256];
static RamTraceConfig_t config;
static uint32_t bytes;

static RamTraceResult_t count(void *context, const uint8_t *data, size_t length)
{
    (void)context;
    (void)data;
    bytes += length;
    return RAM_TRACE_OK;
}

static __attribute__((noinline)) void begin_measuring(void)
{
    __asm__ volatile("");
}

static __attribute__((noinline)) void end_measuring(void)
{
    __asm__ volatile("nop");
}

/* The functions have uneven sizes. */
static __attribute__((noinline, noclone)) void call(uint32_t function)
{
    void *address = (void *)(0x08001001U + function * 72U + function * function % 7U * 8U);
    CLOCK += 300U;
    __cyg_profile_func_enter(address, NULL);
    for (uint32_t callee = 3U * function + 1U; callee <= 3U * function + 3U; callee++)
        if (callee < FUNCTIONS)
            call(callee);
    CLOCK += 300U;
    __cyg_profile_func_exit(address, NULL);
    __asm__ volatile("");
}

static void print_value(const char *label, uint32_t value)
{
    console_print(label);
    for (int shift = 28; shift >= 0; shift -= 4)
        board_put((uint8_t) "0123456789abcdef"[value >> shift & 15U]);
}

int main(void)
{
    config.buffer = events;
    config.buffer_size = sizeof events;
    config.mode = RAM_TRACE_MODE_STREAM;
    board_init(&config);
    config.timestamp_frequency = 168000000U;
    ram_trace_init(&config);
    ram_trace_start(1U);
    begin_measuring();
    for (uint32_t round = 0U; round < ROUNDS; round++) {
        call(0U);
        ram_trace_stream(count, NULL, RAM_TRACE_BINARY);
    }
    ram_trace_stop();
    ram_trace_stream(count, NULL, RAM_TRACE_BINARY);
    end_measuring();
    print_value("events=", ROUNDS * FUNCTIONS * 2U);
    print_value(" bytes=", bytes);
    console_print("\nready\n");
    for (;;)
        __asm__ volatile("wfi");
}
