/* Instrumented interrupt handlers on a Cortex-M or on RV32, and an instrumented function that
 * sleeps. The timestamp leaves out the time spent in WFI, as a cycle counter does. The counter
 * "true_ns" gives the length of each wait by the timer that runs on. */
#include "board.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))

/* The second clock. QEMU's SysTick loses ticks during WFI, so there it is a slow timer. */
enum { NO_READINGS, FROM_TICKS, FROM_TIMER };
#if !defined READINGS && defined __riscv
#define READINGS FROM_TICKS
#elif !defined READINGS
#define READINGS FROM_TIMER
#endif
#ifndef NUMBER
#define NUMBER 0
#endif

enum { TICK_HZ = 1000, TIMER_HZ = 31250, WAITS = 12, TICKS_PER_WAIT = 4 };

static RamTraceEvent_t ring[4096];
static RamTraceConfig_t config = {.buffer = ring, .buffer_size = sizeof ring};
static volatile uint32_t ticks;
static volatile uint32_t slept;

RAM_TRACE_QUIET static uint32_t awake_timestamp(void)
{
    return board_timestamp() - slept;
}

__attribute__((noinline)) static void compute(uint32_t rounds)
{
    for (volatile uint32_t i = 0; i < rounds; i++)
        continue;
}

__attribute__((noinline)) static void count_tick(void)
{
    ticks++;
    switch (READINGS) {
    case FROM_TICKS:
        ram_trace_clock(ticks, TICK_HZ);
        break;
    case FROM_TIMER:
        ram_trace_clock(board_timestamp() / (config.timestamp_frequency / TIMER_HZ), TIMER_HZ);
        break;
    default:
        break;
    }
}

__attribute__((noinline)) static void yield_from_isr(void)
{
    __asm__ volatile("");
}

#ifdef __riscv
#define MTIMECMP REGISTER(0x02004000U)
#define WITH_CSR(code) ".option push\n\t.option arch, +zicsr\n\t" code "\n\t.option pop"

__attribute__((interrupt, aligned(4))) static void trap(void)
{
    ram_trace_isr_enter(7);
    MTIMECMP += config.timestamp_frequency / TICK_HZ;
    count_tick();
    ram_trace_isr_exit();
    yield_from_isr();
}

RAM_TRACE_QUIET static void start_interrupts(void)
{
    MTIMECMP = board_timestamp() + config.timestamp_frequency / TICK_HZ;
    REGISTER(0x02004004U) = 0;
    __asm__ volatile(WITH_CSR("csrw mtvec, %0\n\tcsrs mie, %1\n\tcsrsi mstatus, 8")::"r"(trap),
                     "r"(1U << 7));
}

RAM_TRACE_QUIET static void raise_interrupt(void)
{
}
#else
void SysTick_Handler(void);
void IRQ0_Handler(void);

/* Only the vector table says that this is an interrupt. */
void SysTick_Handler(void)
{
    count_tick();
}

void IRQ0_Handler(void)
{
    ram_trace_isr_enter(NUMBER);
    compute(10);
    ram_trace_isr_exit();
    yield_from_isr();
}

RAM_TRACE_QUIET static void start_interrupts(void)
{
    REGISTER(0xE000E100U) = 1U;                        /* enables interrupt 0 */
    REGISTER(0xE000E014U) = 168000000U / TICK_HZ - 1U; /* SysTick's reload value */
    REGISTER(0xE000E010U) = 7U;
}

__attribute__((noinline)) static void raise_interrupt(void)
{
    REGISTER(0xE000E200U) = 1U;
    __asm__ volatile("dsb\n\tisb" ::: "memory");
#ifdef POLLED
    SysTick_Handler();
#endif
}
#endif

__attribute__((noinline)) static void doze(void)
{
    uint32_t state = config.platform.lock();
    uint32_t before = board_timestamp();
    __asm__ volatile("wfi");
    slept += board_timestamp() - before;
    config.platform.unlock(state);
}

__attribute__((noinline)) static void wait_ticks(uint32_t count)
{
    for (uint32_t end = ticks + count; ticks != end;)
        doze();
}

RAM_TRACE_QUIET int main(void)
{
    board_init(&config);
    config.platform.timestamp = awake_timestamp;
    ram_trace_service_init(&config);
    ram_trace_service_register_sink(&console_sink);
    start_interrupts();
    ram_trace_service_start(1U);
    doze();
    for (uint32_t i = 0; i < WAITS; i++) {
        raise_interrupt();
        compute(1000U + i % 3U * 5000U);
        uint32_t before = board_timestamp();
        wait_ticks(TICKS_PER_WAIT);
        uint32_t length = board_timestamp() - before;
        ram_trace_counter("true_ns", length * (1000000000U / config.timestamp_frequency));
    }
    ram_trace_service_stop();
    ram_trace_service_save("uart");
    console_print("ready\n");
    return 0;
}
