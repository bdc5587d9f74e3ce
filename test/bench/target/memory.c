/* Paints the ring and the stack of a Cortex-M, and prints how much of each was used. */
#include "board.h"

#define PAINT 0xA5C35A3CU
enum { SLOTS = 256, EVENTS = 100, STACK_WORDS = 512 };

void __cyg_profile_func_enter(void *function, void *call_site);
void __cyg_profile_func_exit(void *function, void *call_site);

static uint32_t ring[SLOTS * 2];
static RamTraceConfig_t config;

/* At -O2 it uses no stack. */
static RamTraceResult_t discard(void *context, const uint8_t *data, size_t length)
{
    (void)context, (void)data, (void)length;
    return RAM_TRACE_OK;
}

static const RamTraceSink_t sink = {.name = "none", .write = discard};

static void print(const char *label, uint32_t number)
{
    console_print(label);
    for (int shift = 28; shift >= 0; shift -= 4)
        board_put((uint8_t) "0123456789abcdef"[number >> shift & 15U]);
    console_print("\n");
}

static void call(void)
{
    __cyg_profile_func_enter((void *)call, NULL);
    __cyg_profile_func_exit((void *)call, NULL);
}

static uint32_t ring_bytes(void)
{
    for (int i = 0; i < SLOTS * 2; i++)
        ring[i] = PAINT;
    ram_trace_start(1U);
    for (int i = 0; i < EVENTS / 2; i++)
        call();
    uint32_t bytes = 0;
    for (int i = 0; i < SLOTS * 2; i++)
        bytes += ring[i] != PAINT ? 4U : 0U;
    return bytes;
}

static __attribute__((noinline)) void print_stack(const char *label, int by_service)
{
    volatile uint32_t *top;
    __asm__ volatile("mov %0, sp" : "=r"(top));
    volatile uint32_t *at = top;
    while (at > top - STACK_WORDS)
        *--at = PAINT;
    RamTraceResult_t result =
        by_service ? ram_trace_service_save("none") : ram_trace_export(discard, NULL);
    while (at < top && *at == PAINT)
        at++;
    if (result == RAM_TRACE_OK)
        print(label, (uint32_t)(top - at) * 4U);
}

int main(void)
{
    config.buffer = ring;
    config.buffer_size = sizeof ring;
    board_init(&config);
    ram_trace_service_init(&config);
    ram_trace_service_register_sink(&sink);
    print("events=", EVENTS);
    print("ring=", ring_bytes());
    for (uint32_t i = 0; i < SLOTS; i++) {
        ram_trace_task_name(i % 8U, "a task");
        ram_trace_task_switch(i % 8U);
        ram_trace_isr_enter(1);
        ram_trace_counter("wide", INT64_MAX);
        ram_trace_isr_exit();
        call();
    }
    ram_trace_stop();
    print_stack("export=", 0);
    print_stack("service=", 1);
    ram_trace_task_stack(1U, ring, sizeof ring, 0U);
    print_stack("kernel=", 1);
    console_print("ready\n");
    return 0;
}
