/* A postmortem as one story: the fault, its backtrace, the other tasks and the last events. */
#include <inttypes.h>

#include "base/number.h"
#include "base/utf8.h"
#include "print/device_value.h"
#include "print/postmortem.h"
#include "rtos/kernel.h"

/* A recursion is abbreviated if a run of up to LONGEST_CYCLE calls repeats FEWEST_ROUNDS times. */
enum { LONGEST_CYCLE = 16, FEWEST_ROUNDS = 6, ROUNDS_SHOWN = 2, FIRST_IRQ = 16 };

static void put_quoted(struct mt_buf *buf, struct mt_str name)
{
    mt_buf_char(buf, '\'');
    mt_utf8_add_printable(buf, name);
    mt_buf_char(buf, '\'');
}

static void put_indented(struct mt_buf *buf, size_t columns, struct mt_str lines)
{
    while (lines.size) {
        mt_buf_repeat(buf, ' ', columns);
        mt_buf_add(buf, mt_str_split(&lines, '\n'));
        mt_buf_char(buf, '\n');
    }
}

static void put_fault(struct mt_buf *buf, const struct mt_postmortem *postmortem)
{
    const struct mt_fault_status *status = &postmortem->threads.fault;
    if (!postmortem->diagnosis.fault.reason) {
        mt_buf_puts(buf, "Fault: none that the input shows.\n");
        return;
    }
    mt_buf_puts(buf, "Fault: ");
    struct mt_str text = mt_buf_str(&postmortem->diagnosis.text);
    put_indented(buf, 0, mt_str_head(text, postmortem->diagnosis.first_sentence));
    put_indented(buf, 1, mt_str_tail(text, postmortem->diagnosis.first_sentence));
    for (enum mt_fault_register number = 0; number < MT_FAULT_REGISTERS; number++) {
        if (!status->known[number] || number == MT_IPSR)
            continue;
        size_t start = buf->size;
        mt_buf_printf(buf, "  %-6s 0x%08" PRIx32 "  ", mt_fault_register_name(number),
                      status->values[number]);
        size_t before_words = buf->size;
        mt_fault_register_put(buf, status, number);
        if (buf->size == before_words)
            buf->size = start;
        else
            mt_buf_char(buf, '\n');
    }
}

static void put_arguments(struct mt_buf *buf, const struct mt_device *device,
                          const struct mt_call_frame *call)
{
    for (size_t i = 0; i < call->argument_count; i++) {
        mt_buf_puts(buf, i ? ", " : " (");
        mt_utf8_add_printable(buf, call->arguments[i].name);
        mt_buf_puts(buf, call->arguments[i].name.size ? "=" : "");
        mt_device_value_put_text(buf, device, call->arguments[i].value, true);
    }
    mt_buf_puts(buf, call->argument_count ? ")" : "");
}

static void put_call(struct mt_buf *buf, const struct mt_device *device,
                     const struct mt_call_frame *call, size_t number)
{
    const struct mt_location *location = &call->location;
    mt_buf_printf(buf, "  #%-3zu 0x%08" PRIx32 "  ", number, call->frame->registers.values[MT_PC]);
    mt_utf8_add_printable(buf, location->function.size ? location->function : MT_STR("??"));
    put_arguments(buf, device, call);
    mt_buf_puts(buf, location->file.size ? " at " : "");
    mt_utf8_add_printable(buf, location->file);
    if (location->line)
        mt_buf_printf(buf, ":%" PRIu32, location->line);
    mt_buf_printf(buf, "%s%s%s\n", call->inlined ? "  [inlined]" : "",
                  call->frame->found_by == MT_BY_TAIL_CALL ? "  [tail call]" : "",
                  call->frame->is_guess ? "  [guess]" : "");
}

static void put_exception(struct mt_buf *buf, const struct mt_device *device, int64_t exception)
{
    static const char *const names[FIRST_IRQ] = {
        [2] = "NMI", [11] = "SVCall", [12] = "DebugMonitor", [14] = "PendSV", [15] = "SysTick"};
    mt_buf_puts(buf, "       -- interrupted");
    if (exception >= 0 && device->program->processor == MT_CORTEX_M) {
        if (exception >= FIRST_IRQ)
            mt_buf_printf(buf, " by IRQ %" PRId64, exception - FIRST_IRQ);
        else if (names[exception])
            mt_buf_printf(buf, " by %s", names[exception]);
    }
    mt_buf_puts(buf, " --\n");
}

static bool is_same_call(const struct mt_call_frame *a, const struct mt_call_frame *b)
{
    return a->frame->lookup == b->frame->lookup && a->inlined == b->inlined &&
           a->location.line == b->location.line;
}

/* Returns how many calls from `at` on only repeat the rounds of a recursion just before them. The
 * last round is not counted, since its arguments show how the recursion began. */
static size_t count_repeats(const struct mt_call_frames *calls, size_t at, size_t *cycle)
{
    const struct mt_call_frame *items = calls->list.items;
    for (*cycle = 1; *cycle <= LONGEST_CYCLE && *cycle * ROUNDS_SHOWN <= at; ++*cycle) {
        size_t end = at - *cycle * (ROUNDS_SHOWN - 1);
        while (end < calls->list.count && is_same_call(&items[end], &items[end - *cycle]))
            end++;
        size_t rounds = end > at ? (end - at) / *cycle : 0;
        if (rounds + ROUNDS_SHOWN >= FEWEST_ROUNDS)
            return (rounds - 1) * *cycle;
    }
    return 0;
}

static void put_calls(struct mt_buf *buf, const struct mt_postmortem *postmortem,
                      const struct mt_call_frames *calls)
{
    for (size_t i = 0; i < calls->list.count; i++) {
        size_t cycle;
        size_t repeats = count_repeats(calls, i, &cycle);
        if (repeats)
            mt_buf_printf(buf, "       ... %s more frames that repeat the %zu above\n",
                          mt_label_count((int64_t)repeats).text, cycle);
        i += repeats;
        const struct mt_call_frame *call = &calls->list.items[i];
        if (i && call->frame->found_by == MT_BY_EXCEPTION_FRAME && call[-1].frame != call->frame)
            put_exception(buf, &postmortem->device, call->frame->exception);
        put_call(buf, &postmortem->device, call, i);
        if (call == postmortem->diagnosis.culprit)
            put_indented(buf, 7, mt_buf_str(&postmortem->source));
    }
}

static void put_task_heading(struct mt_buf *buf, const struct mt_postmortem *postmortem,
                             const struct mt_thread *thread)
{
    const struct mt_rtos_task *task = thread->task;
    const struct mt_rtos_task *holder =
        task->holder ? mt_rtos_task_at(&postmortem->threads.tasks, task->holder) : NULL;
    mt_buf_puts(buf, "Task ");
    if (task->name.size)
        put_quoted(buf, thread->name);
    else
        mt_buf_printf(buf, "at 0x%08" PRIx32, task->address);
    mt_buf_printf(buf, ": %s", mt_thread_state_word(thread));
    mt_buf_puts(buf, task->waits_for.size ? ", waits for " : "");
    mt_utf8_add_printable(buf, mt_buf_str(&task->waits_for));
    if (holder) {
        mt_buf_puts(buf, " held by ");
        put_quoted(buf, mt_buf_str(&holder->name));
    }
    if (task->has_priority)
        mt_buf_printf(buf, "; priority %" PRId64, task->priority);
    mt_buf_puts(buf, task->is_damaged ? "; control block DAMAGED" : "");
    if (task->overflowed) {
        mt_buf_puts(buf, "; stack OVERFLOWED");
        if (task->stack_size >= 0)
            mt_buf_printf(buf, " its %s bytes", mt_label_count(task->stack_size).text);
    } else if (task->stack_used >= 0) {
        mt_buf_printf(buf, "; stack %s %s", task->used_is_peak ? "peak" : "now",
                      mt_label_count(task->stack_used).text);
        if (task->stack_size >= 0)
            mt_buf_printf(buf, " of %s", mt_label_count(task->stack_size).text);
        mt_buf_puts(buf, " bytes");
    }
    if (task->overrun_by) {
        mt_buf_puts(buf, "; reached by the overflow of ");
        put_quoted(
            buf, mt_buf_str(&mt_rtos_task_at(&postmortem->threads.tasks, task->overrun_by)->name));
    }
    mt_buf_char(buf, '\n');
}

static void put_thread(struct mt_buf *buf, const struct mt_postmortem *postmortem,
                       const struct mt_thread *thread)
{
    mt_buf_char(buf, '\n');
    if (thread->task) {
        put_task_heading(buf, postmortem, thread);
    } else if (thread->in_task) {
        mt_buf_puts(buf, "Task ");
        put_quoted(buf, thread->name);
        mt_buf_puts(buf, ": running\n");
    } else {
        mt_buf_puts(buf, "Backtrace\n");
    }
    put_calls(buf, postmortem, &thread->calls);
    if (thread->stack.note.size) {
        mt_buf_puts(buf, thread->calls.list.count ? "  Note: " : "  No frames: ");
        mt_utf8_add_printable(buf, mt_buf_str(&thread->stack.note));
        mt_buf_puts(buf, ".\n");
    }
    if (thread->handler_calls.list.count && !thread->calls.list.count) {
        mt_buf_puts(buf, "  The fault's handler:\n");
        put_calls(buf, postmortem, &thread->handler_calls);
    }
}

void mt_postmortem_put_text(struct mt_buf *buf, const struct mt_postmortem *postmortem,
                            const struct mt_last_events *last)
{
    const struct mt_device *device = &postmortem->device;
    put_fault(buf, postmortem);
    for (size_t i = 0; i < postmortem->threads.list.count; i++)
        put_thread(buf, postmortem, &postmortem->threads.list.items[i]);
    for (size_t i = 0; i < postmortem->values.count; i++) {
        mt_buf_puts(buf, i ? "  " : "\nValues\n  ");
        mt_utf8_add_printable(buf, postmortem->values.items[i].name);
        mt_buf_puts(buf, " = ");
        mt_device_value_put_text(buf, device, postmortem->values.items[i].value, false);
        mt_buf_char(buf, '\n');
    }
    struct mt_str events = mt_last_events_lines(last);
    mt_buf_puts(buf, events.size ? "\nLast events, the oldest first\n" : "");
    mt_buf_add(buf, events);
    for (uint32_t number = 1; number < mt_intern_limit(&device->notes); number++) {
        mt_buf_puts(buf, number > 1 ? "  - " : "\nNotes\n  - ");
        mt_utf8_add_printable(buf, mt_intern_text(&device->notes, number));
        mt_buf_char(buf, '\n');
    }
}
