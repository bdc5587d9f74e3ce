/* Four threads record at once, and are sent signals whose handler records too. */
#include <pthread.h>
#include <stdio.h>

#include "ports/posix.h"
#include "ram_trace.h"

enum { THREADS = 4, CALLS = 2000, SIGNALS = 50 };

static RamTraceEvent_t events[1 << 16];
static unsigned handled, leaves;

static void leaf(void)
{
    __atomic_add_fetch(&leaves, 1U, __ATOMIC_SEQ_CST);
}

static void on_signal(int number)
{
    (void)number;
    __atomic_add_fetch(&handled, 1U, __ATOMIC_SEQ_CST);
}

static void *worker(void *name)
{
    uint32_t state = RAM_TRACE_LOCK(); /* the calls below take it again */
    ram_trace_task_name(ram_trace_posix_thread(), name);
    RAM_TRACE_UNLOCK(state);
    for (int i = 0; i < CALLS; i++)
        leaf();
    while (__atomic_load_n(&handled, __ATOMIC_SEQ_CST) < SIGNALS)
        sched_yield();
    return NULL;
}

RAM_TRACE_QUIET static RamTraceResult_t print(void *file, const uint8_t *data, size_t length)
{
    return fwrite(data, 1, length, file) == length ? RAM_TRACE_OK : RAM_TRACE_ERROR_IO;
}

RAM_TRACE_QUIET int main(void)
{
    static char names[THREADS][2] = {"a", "b", "c", "d"};
    pthread_t threads[THREADS];
    struct sigaction action = {.sa_handler = on_signal};
    RamTraceConfig_t config = {.buffer = events,
                               .buffer_size = sizeof events,
                               .timestamp_frequency = RAM_TRACE_POSIX_HZ,
                               .platform = {.context = ram_trace_posix_thread}};
    if (sigaction(SIGUSR1, &action, NULL) || ram_trace_init(&config) || ram_trace_start(1U))
        return 1;
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, worker, names[i]))
            return 1;
    for (unsigned sent = 0; sent < SIGNALS; sent++) {
        pthread_kill(threads[sent % THREADS], SIGUSR1);
        while (__atomic_load_n(&handled, __ATOMIC_SEQ_CST) == sent)
            sched_yield();
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    ram_trace_stop();
    return ram_trace_export(print, stdout) != RAM_TRACE_OK;
}
