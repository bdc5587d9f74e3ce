/* A postmortem as JSON and as CSV. */
#include "crash/signature.h"
#include "io/csv.h"
#include "print/device_value.h"
#include "print/postmortem.h"
#include "rtos/kernel.h"

#include <inttypes.h>
#include <stdio.h>

static struct mt_label label_address(uint32_t address)
{
    struct mt_label label;
    snprintf(label.text, sizeof label.text, "0x%" PRIx32, address);
    return label;
}

static void put_values(struct mt_json *json, const char *key, const char *name_key,
                       const struct mt_device *device, const struct mt_argument *values,
                       size_t count)
{
    mt_json_open(json, key, '[');
    for (size_t i = 0; i < count; i++) {
        mt_json_open(json, NULL, '{');
        mt_json_str_if(json, name_key, values[i].name);
        mt_device_value_put_json(json, device, values[i].value);
        mt_json_close(json, '}');
    }
    mt_json_close(json, ']');
}

static void put_frames(struct mt_json *json, const char *key, const struct mt_device *device,
                       const struct mt_call_frames *calls)
{
    mt_json_open(json, key, '[');
    for (size_t i = 0; i < calls->list.count; i++) {
        const struct mt_call_frame *call = &calls->list.items[i];
        mt_json_open(json, NULL, '{');
        mt_json_str_if(json, "function", call->location.function);
        mt_json_str_if(json, "file", call->location.file);
        mt_json_int_if(json, "line", call->location.line, call->location.line);
        mt_json_text(json, "address", label_address(call->frame->registers.values[MT_PC]).text);
        mt_json_text(json, "found_by", mt_found_by_name(call->frame->found_by));
        mt_json_bool(json, "inlined", call->inlined);
        mt_json_bool(json, "guess", call->frame->is_guess);
        mt_json_bool(json, "in_handler", call->frame->in_handler);
        put_values(json, "arguments", "name", device, call->arguments, call->argument_count);
        mt_json_close(json, '}');
    }
    mt_json_close(json, ']');
}

static void put_thread(struct mt_json *json, const struct mt_postmortem *postmortem,
                       const struct mt_thread *thread)
{
    static const struct mt_rtos_task no_task = {.stack_size = -1, .stack_used = -1};
    const struct mt_rtos_task *task = thread->task ? thread->task : &no_task;
    const struct mt_rtos_task *holder =
        task->holder ? mt_rtos_task_at(&postmortem->threads.tasks, task->holder) : NULL;
    mt_json_open(json, NULL, '{');
    mt_json_str_if(json, "name", thread->name);
    mt_json_text(json, "address", thread->task ? label_address(task->address).text : NULL);
    mt_json_bool(json, "running", thread->running);
    mt_json_text(json, "state", mt_thread_state_word(thread));
    mt_json_int_if(json, "priority", task->has_priority, task->priority);
    mt_json_str_if(json, "waits_for", mt_buf_str(&task->waits_for));
    mt_json_str_if(json, "held_by", holder ? mt_buf_str(&holder->name) : MT_STR(""));
    mt_json_int_if(json, "stack_used", task->stack_used >= 0, task->stack_used);
    mt_json_int_if(json, "stack_size", task->stack_size >= 0, task->stack_size);
    mt_json_bool(json, "stack_used_is_peak", task->used_is_peak);
    mt_json_bool(json, "overflowed",
                 task->overflowed || thread == postmortem->diagnosis.overflowed);
    const struct mt_rtos_task *intruder =
        task->overrun_by ? mt_rtos_task_at(&postmortem->threads.tasks, task->overrun_by) : NULL;
    mt_json_str_if(json, "overrun_by", intruder ? mt_buf_str(&intruder->name) : MT_STR(""));
    mt_json_bool(json, "damaged", task->is_damaged);
    mt_json_str_if(json, "note", mt_buf_str(&thread->stack.note));
    put_frames(json, "frames", &postmortem->device, &thread->calls);
    put_frames(json, "handler_frames", &postmortem->device, &thread->handler_calls);
    mt_json_close(json, '}');
}

static void put_fault(struct mt_json *json, const struct mt_postmortem *postmortem)
{
    static const char *const accesses[] = {
        [MT_READS] = "read", [MT_WRITES] = "write", [MT_FETCHES] = "fetch"};
    struct mt_fault_meaning fault = postmortem->diagnosis.fault;
    const struct mt_fault_status *status = &postmortem->threads.fault;
    if (!fault.reason) {
        mt_json_text(json, "fault", NULL);
        return;
    }
    mt_json_open(json, "fault", '{');
    mt_json_text(json, "reason", fault.reason);
    mt_json_text(json, "address", fault.has_address ? label_address(fault.address).text : NULL);
    mt_json_text(json, "access", accesses[fault.access]);
    mt_json_bool(json, "imprecise", fault.traits & MT_FAULT_IMPRECISE);
    mt_json_text(json, "quality",
                 mt_quality_name(postmortem->diagnosis.estimated ? MT_ESTIMATED : MT_VALID));
    mt_json_str(json, "text", mt_buf_str(&postmortem->diagnosis.text));
    mt_json_open(json, "registers", '{');
    for (enum mt_fault_register number = 0; number < MT_FAULT_REGISTERS; number++)
        if (status->known[number])
            mt_json_text(json, mt_fault_register_name(number),
                         label_address(status->values[number]).text);
    mt_json_close(json, '}');
    mt_json_close(json, '}');
}

static void put_last_events(struct mt_json *json, const struct mt_last_events *last)
{
    if (!last->is_known) {
        mt_json_text(json, "last_events", NULL);
        return;
    }
    mt_json_open(json, "last_events", '[');
    for (struct mt_str lines = mt_last_events_lines(last); lines.size;)
        mt_json_raw(json, NULL, mt_str_split(&lines, '\n'));
    mt_json_close(json, ']');
}

void mt_postmortem_put_json(struct mt_buf *buf, const struct mt_postmortem *postmortem,
                            const struct mt_last_events *last)
{
    const struct mt_device *device = &postmortem->device;
    struct mt_str description = mt_buf_str(&postmortem->description);
    struct mt_json json = {.buf = buf};
    mt_json_open(&json, NULL, '{');
    mt_json_text(&json, "schema", "mtrace-postmortem/1");
    mt_json_text(&json, "input", device->name);
    mt_json_text(&json, "input_kind", device->kind);
    mt_json_bool(&json, "elf_proven", device->elf_proven);
    mt_json_text(&json, "kernel", postmortem->threads.tasks.kernel);
    mt_json_text(&json, "signature",
                 description.size ? mt_crash_signature(description).text : NULL);
    put_fault(&json, postmortem);
    mt_json_open(&json, "deadlock", '[');
    for (size_t i = 0; i < postmortem->diagnosis.deadlock.list.count; i++)
        mt_json_str(&json, NULL,
                    mt_buf_str(&postmortem->diagnosis.deadlock.list.items[i].task->name));
    mt_json_close(&json, ']');
    mt_json_open(&json, "threads", '[');
    for (size_t i = 0; i < postmortem->threads.list.count; i++)
        put_thread(&json, postmortem, &postmortem->threads.list.items[i]);
    mt_json_close(&json, ']');
    put_values(&json, "values", "expression", device, postmortem->values.items,
               postmortem->values.count);
    mt_json_str_if(&json, "source", mt_buf_str(&postmortem->source));
    put_last_events(&json, last);
    mt_json_open(&json, "notes", '[');
    for (uint32_t number = 1; number < mt_intern_limit(&device->notes); number++)
        mt_json_str(&json, NULL, mt_intern_text(&device->notes, number));
    mt_json_close(&json, ']');
    mt_json_close(&json, '}');
}

static void put_row(struct mt_buf *buf, const char *input, const struct mt_thread *thread,
                    size_t index)
{
    mt_csv_text(buf, mt_str_of(input));
    mt_csv_text(buf, thread->name);
    mt_csv_int(buf, thread->running);
    mt_csv_text(buf, mt_str_of(mt_thread_state_word(thread)));
    if (index == thread->calls.list.count) {
        mt_buf_puts(buf, ",,,,,,,,");
        mt_csv_end_row(buf);
        return;
    }
    const struct mt_call_frame *call = &thread->calls.list.items[index];
    mt_csv_int(buf, (int64_t)index);
    mt_csv_text(buf, call->location.function);
    mt_csv_text(buf, call->location.file);
    mt_csv_int_if(buf, call->location.line, call->location.line);
    mt_csv_text(buf, mt_str_of(label_address(call->frame->registers.values[MT_PC]).text));
    mt_csv_text(buf, mt_str_of(mt_found_by_name(call->frame->found_by)));
    mt_csv_int(buf, call->inlined);
    mt_csv_int(buf, call->frame->is_guess);
    mt_csv_end_row(buf);
}

void mt_postmortem_put_csv(struct mt_buf *buf, const struct mt_postmortem *postmortem)
{
    for (size_t i = 0; i < postmortem->threads.list.count; i++) {
        const struct mt_thread *thread = &postmortem->threads.list.items[i];
        for (size_t k = 0; k < MT_MAX(thread->calls.list.count, 1); k++)
            put_row(buf, postmortem->device.name, thread, k);
    }
}
