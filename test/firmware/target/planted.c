/* An application for scheduler.c. Define FAULT as one of the names below to plant that fault.
 *
 * Every 20 ms the tick wakes `control`, which reads a sensor over a bus and queues the result for
 * `logger`, which writes it over the same bus. After a second, `monitor` saves the trace and prints
 * the response times that `control` has measured. */
#include "scheduler.h"

enum { NONE, INVERSION, INHERITANCE, DEADLOCK, LEAK, STARVATION, STUCK, FULL_QUEUE };
enum { PERIOD = 20, ROUNDS = 50, FAULTY_ROUND = 8 };

#ifndef FAULT
#define FAULT NONE
#endif
#ifndef SLOTS
#define SLOTS 12000
#endif

static RamTraceEvent_t events[SLOTS];
static RamTraceConfig_t config = {.buffer = events, .buffer_size = sizeof events};

static struct task monitor_task, control_task, ui_task, logger_task, first_task, second_task;
static struct mutex bus, spi, flash;
static struct counted sample, readings, reply, redraw;
static volatile uint32_t round, woken_at;
static uint32_t longest, total, responses;

RAM_TRACE_QUIET void on_tick(uint32_t tick)
{
    if (tick % PERIOD == 0U) {
        round++;
        woken_at = board_timestamp();
        counted_give(&sample);
    }
    if (tick % PERIOD == 10U && FAULT == STUCK && round > 2U && round < FAULTY_ROUND)
        counted_give(&reply);
    if (tick % PERIOD == 8U)
        counted_give(&redraw);
}

static void read_sensor(void)
{
    mutex_lock(&bus);
    work(300U + round % 4U * 100U);
    mutex_unlock(&bus);
}

static void control(void)
{
    for (;;) {
        counted_take(&sample);
        read_sensor();
        for (int i = FAULT == FULL_QUEUE && round == FAULTY_ROUND ? 7 : 1; i; i--)
            counted_give(&readings);
        uint32_t response = board_timestamp() - woken_at;
        longest = response > longest ? response : longest;
        total += response;
        responses++;
    }
}

static void ui(void)
{
    for (;;) {
        counted_take(&redraw);
        work(6000);
    }
}

static void flash_write(void)
{
    bool erases = (FAULT == INVERSION || FAULT == INHERITANCE) && round == FAULTY_ROUND;
    mutex_lock(&bus);
    work(erases ? 24000U : 500U);
    mutex_unlock(&bus);
}

/* It has no calls in the trace, so only its return address can name it. */
RAM_TRACE_QUIET __attribute__((noinline)) static void parse(void)
{
    void *block = pool_malloc(48);
    work(50);
    if (FAULT != LEAK)
        pool_free(block);
}

static void logger(void)
{
    for (;;) {
        counted_take(&readings);
        parse();
        flash_write();
    }
}

static void transfer(struct mutex *outer, struct mutex *inner)
{
    mutex_lock(outer);
    task_delay(2);
    mutex_lock(inner);
    mutex_unlock(inner);
    mutex_unlock(outer);
}

static void radio(void)
{
    task_delay(FAULTY_ROUND * PERIOD + 15U);
    transfer(&spi, &flash);
}

static void storage(void)
{
    task_delay(FAULTY_ROUND * PERIOD + 16U);
    transfer(&flash, &spi);
}

static void housekeeping(void)
{
    for (;;) {
        task_delay(PERIOD);
        work(100);
    }
}

static void poller(void)
{
    task_delay(FAULTY_ROUND * PERIOD);
    for (;;)
        work(50000);
}

static void modem(void)
{
    for (;;) {
        counted_take(&reply);
        work(100);
    }
}

static void ota(void)
{
    work(2000);
}

static void scan(void)
{
    work(3000);
}

RAM_TRACE_QUIET static void print_number(const char *label, uint32_t number)
{
    char text[12];
    char *first = &text[sizeof text - 1];
    *first = '\0';
    do
        *--first = (char)('0' + number % 10U);
    while (number /= 10U);
    console_print(label);
    console_print(first);
}

RAM_TRACE_QUIET static void monitor(void)
{
    /* These two follow each other at one address. */
    task_delay(16);
    task_create(&first_task, "ota", 2, ota);
    task_delay(PERIOD);
    task_create(&first_task, "scan", 2, scan);
    task_delay(PERIOD + 4U);
    if (FAULT == DEADLOCK) {
        task_create(&first_task, "radio", 2, radio);
        task_create(&second_task, "storage", 2, storage);
    } else if (FAULT == STARVATION) {
        task_create(&first_task, "housekeeping", 1, housekeeping);
        task_create(&second_task, "poller", 2, poller);
    } else if (FAULT == STUCK) {
        task_create(&first_task, "modem", 2, modem);
    }
    task_delay((ROUNDS - 3U) * PERIOD + 17U);
    ram_trace_stop();
    ram_trace_export(console_sink.write, NULL);
    print_number("responses ", responses);
    print_number(" mean ", total / responses);
    print_number(" max ", longest);
    console_print("\nready\n");
    for (;;)
        continue;
}

RAM_TRACE_QUIET int main(void)
{
    board_init(&config);
    ram_trace_init(&config);
    ram_trace_start(1U);
    mutex_create(&bus, "bus", FAULT != INVERSION);
    mutex_create(&spi, "spi", true);
    mutex_create(&flash, NULL, true); /* The ELF file names it. */
    counted_create(&sample, RAM_TRACE_SEMAPHORE, "sample", 1);
    counted_create(&redraw, RAM_TRACE_SEMAPHORE, "redraw", 1);
    counted_create(&reply, RAM_TRACE_SEMAPHORE, "reply", 1);
    counted_create(&readings, RAM_TRACE_QUEUE, "readings", 4);
    task_create(&monitor_task, "monitor", 6, monitor);
    task_create(&control_task, "control", 5, control);
    task_create(&ui_task, "ui", 4, ui);
    task_create(&logger_task, "logger", 3, logger);
    scheduler_run();
}
