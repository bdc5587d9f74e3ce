"""A priority inversion that is recorded call by call, so that arithmetic predicts every time in it."""
import scripted

# The comments give the time in microseconds.
INVERSION = r"""
enum { CONTROL = 1, UI, LOGGER, BUS = 0x100, RX = 0x200 };
#define BEGIN(name) ram_trace_span_begin(name, NULL)
#define END(name) ram_trace_span_end(name, NULL)
#define TIMER_WAKES(id) do { ram_trace_isr_enter(5); ram_trace_task_ready(id); WORK(2); ram_trace_isr_exit(); \
    ram_trace_task_switch(id); } while (0)
#define WAIT(object, next) do { ram_trace_task_wait(object); ram_trace_task_switch(next); } while (0)
static uint8_t stack[256];
void parse(uint32_t address, uint32_t size) { ram_trace_alloc(address, size); }
void scenario(void) {
    ram_trace_stop();
    ram_trace_task_name(CONTROL, "control"); ram_trace_task_name(UI, "ui"); ram_trace_task_name(LOGGER, HOLDER);
    for (int id = CONTROL; id <= LOGGER; id++) { ram_trace_task_priority(id, 4 - id); ram_trace_task_ready(id); }
    stack[200] = 1; ram_trace_task_stack(CONTROL, stack, sizeof stack, 0);
    ram_trace_isr_name(5, "timer");
    ram_trace_object_name(BUS, RAM_TRACE_MUTEX, MUTEX);
    ram_trace_object_name(RX, RAM_TRACE_QUEUE, "rx"); ram_trace_object_capacity(RX, 1);
    ram_trace_task_switch(CONTROL);
    ram_trace_start(1);
    ram_trace_mark("start");
    WORK(10); WAIT(0, UI);                                                                 /*   10 */
    WORK(10); WAIT(0, LOGGER); BEGIN("flash_write");                                       /*   20 */
    WORK(10); ram_trace_object_take(BUS, 0);                                               /*   30 */
    WORK(70); TIMER_WAKES(CONTROL); BEGIN("read_sensor");                                  /*  102 */
    WORK(8); WAIT(BUS, LOGGER);                                                            /*  110 */
    WORK(90); TIMER_WAKES(UI); BEGIN("redraw");                                            /*  202 */
    WORK(6000); END("redraw"); WAIT(0, LOGGER);                                            /* 6202 */
    WORK(298); ram_trace_object_give(BUS, 1); ram_trace_task_ready(CONTROL);               /* 6500 */
    WORK(5); ram_trace_task_switch(CONTROL); ram_trace_object_take(BUS, 0);                /* 6505 */
    WORK(95); ram_trace_object_give(BUS, 1); END("read_sensor");                           /* 6600 */
    WORK(100); ram_trace_object_give(RX, 1); parse(0x1000, 64);                            /* 6700 */
    WORK(100); ram_trace_object_full(RX); parse(0x2000, 32);                               /* 6800 */
    WORK(100); ram_trace_free(0x1000); ram_trace_free(0x3000); parse(0, 4096);             /* 6900 */
    WORK(100); WAIT(0, LOGGER);                                                            /* 7000 */
    WORK(900); END("flash_write");                                                         /* 7900 */
    WORK(100); ram_trace_mark("end");                                                      /* 8000 */
    SAVE();
}"""


def inversion(mutex="bus", holder="logger"):
    """The names must not need escapes in C."""
    return scripted.record(INVERSION, MUTEX=f'"{mutex}"', HOLDER=f'"{holder}"').args
