/* One task faults four calls deep while the other waits three deep. With REBOOT, the handler
 * freezes the ring and the next boot saves it. Without, nothing here helps a reader at all. */
#include "switcher.h"

__attribute__((section(".noinit"))) static RamTraceEvent_t events[1024];

static void check_header(void)
{
    burn(100000);
}

static void copy_payload(void)
{
    __asm__ volatile("udf #0");
}

static void parse_packet(int packet)
{
    check_header();
    if (packet == 3)
        copy_payload();
}

static void receive(int packet)
{
    parse_packet(packet);
}

static void radio_task(void)
{
    for (int packet = 0;; packet++)
        receive(packet);
}

static void erase_sector(void)
{
    burn(1000);
}

static void wait_for_flash(void)
{
    for (;;)
        burn(1000);
}

static void write_record(void)
{
    erase_sector();
    wait_for_flash();
}

static void logger_task(void)
{
    write_record();
}

RAM_TRACE_QUIET void HardFault_Handler(void)
{
#ifdef REBOOT
    ram_trace_freeze();
    board_reset();
#endif
    console_print("faulted\n");
    for (;;)
        continue;
}

RAM_TRACE_QUIET int main(void)
{
    static RamTraceConfig_t config = {.buffer = events, .buffer_size = sizeof events};
    board_init(&config);
#ifdef REBOOT
    if (ram_trace_recover(&config) == RAM_TRACE_OK) {
        ram_trace_export(console_sink.write, NULL);
        console_print("recovered\n");
        return 0;
    }
#else
    ram_trace_init(&config);
#endif
    ram_trace_start(1U);
    switcher_run(radio_task, logger_task, 500);
}
