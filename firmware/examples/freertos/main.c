/* Traces 32 ms of two FreeRTOS tasks. worker-a runs the control loop at every tick, and queues a
 * sample. It preempts worker-b, which collects the samples and sends telemetry in bursts. A mutex
 * guards the state that they share. A third task saves the trace, and then runs a shell.
 *
 * There are two mistakes for mtrace to find. The queue is too short for the pause between bursts,
 * and a sample that does not fit is never freed. */
#include "FreeRTOS.h"
#include "board.h"
#include "queue.h"
#include "semphr.h"
#include "task.h"
#include "workload.h"

enum { SYSTICK = -1, TRACED_TICKS = 32, BURST_FRAMES = 80, BATCH_FRAMES = 20, QUEUE_LENGTH = 3 };

static RamTraceEvent_t events[10240]; /* 80 KiB */
static SemaphoreHandle_t state_lock;
static QueueHandle_t samples;
uint32_t cpu_hz;

/* This file is not instrumented, but mtrace still names the function that allocates. */
__attribute__((noinline)) static void queue_sample(void)
{
    uint32_t *sample = pvPortMalloc(sizeof *sample);
    if (sample) {
        *sample = board_timestamp();
        xQueueSend(samples, (void *)&sample, 0);
    }
}

static void worker_a(void *unused)
{
    (void)unused;
    for (;;) {
        xSemaphoreTake(state_lock, portMAX_DELAY);
        control_step();
        xSemaphoreGive(state_lock);
        queue_sample();
        vTaskDelay(1);
    }
}

static void send_burst(void)
{
    RAM_TRACE_SPAN("telemetry", "burst");
    for (int sent = 0; sent < BURST_FRAMES; sent += BATCH_FRAMES) {
        xSemaphoreTake(state_lock, portMAX_DELAY);
        for (int frame = 0; frame < BATCH_FRAMES; frame++)
            telemetry_step();
        xSemaphoreGive(state_lock);
    }
}

static void worker_b(void *unused)
{
    (void)unused;
    for (;;) {
        for (void *sample; xQueueReceive(samples, (void *)&sample, 0);)
            vPortFree(sample);
        send_burst();
        vTaskDelay(8);
    }
}

static void shell(void *unused)
{
    (void)unused;
    ram_trace_service_start(1U);
    vTaskDelay(TRACED_TICKS);
    ram_trace_service_stop();
    ram_trace_service_save("uart");
    console_print("ready\n> ");
    for (;;) {
        console_poll();
        ram_trace_service_stream(); /* after `trace stream uart` */
        vTaskDelay(1);
    }
}

int main(void)
{
    static RamTraceConfig_t config = {.buffer = events, .buffer_size = sizeof events};
    board_init(&config);
    /* The timestamp clock is the core clock, except in QEMU: a 1 GHz timer and a 168 MHz core. */
    cpu_hz = config.timestamp_frequency == 1000000000U ? 168000000U : config.timestamp_frequency;
    if (ram_trace_service_init(&config) != RAM_TRACE_OK) {
        console_print("the trace configuration is wrong\n");
        return 1;
    }
    ram_trace_service_register_sink(&console_sink);
    ram_trace_isr_name(SYSTICK, "tick");
    ram_trace_bench(console_sink.write, NULL);

    state_lock = xSemaphoreCreateMutex();
    samples = xQueueCreate(QUEUE_LENGTH, sizeof(void *));
    ram_trace_freertos_name(state_lock, "state");
    ram_trace_freertos_name(samples, "samples");
    xTaskCreate(shell, "shell", 2 * configMINIMAL_STACK_SIZE, NULL, 3, NULL);
    xTaskCreate(worker_a, "worker-a", configMINIMAL_STACK_SIZE, NULL, 2, NULL);
    xTaskCreate(worker_b, "worker-b", configMINIMAL_STACK_SIZE, NULL, 1, NULL);
    vTaskStartScheduler();
    console_print("the heap is too small\n");
    return 1;
}
