#include "postmortem/threads.h"

#include "postmortem/instruction.h"

static bool is_on_stack_of(const struct mt_device *device, const struct mt_stack_frame *frame,
                           const struct mt_rtos_task *task)
{
    unsigned sp = mt_stack_pointer(device->program->processor);
    return frame->registers.known[sp] && frame->registers.values[sp] >= task->stack.low &&
           frame->registers.values[sp] <= task->stack.high;
}

static const struct mt_rtos_task *current_task(const struct mt_rtos_tasks *tasks)
{
    for (size_t i = 0; i < tasks->list.count; i++)
        if (tasks->list.items[i].is_current)
            return &tasks->list.items[i];
    return NULL;
}

static bool is_interrupted(const struct mt_stack_frame *frame)
{
    return frame->found_by == MT_BY_EXCEPTION_FRAME;
}

/* A fault's handler can fault too. The outermost fault is the one that started it all. */
static size_t count_cortex_m_handler(const struct mt_stack *stack, struct mt_threads *threads)
{
    struct mt_fault_status *fault = &threads->fault;
    const struct mt_stack_frame *frames = stack->frames.items;
    for (size_t i = stack->frames.count; i--;)
        if (is_interrupted(&frames[i]) && frames[i].exception >= 0 &&
            mt_is_fault_exception((uint32_t)frames[i].exception)) {
            mt_fault_status_set(fault, MT_IPSR, (uint32_t)frames[i].exception);
            return i;
        }
    const struct mt_registers *first = &frames[0].registers;
    if (first->known[MT_XPSR] && mt_is_fault_exception(first->values[MT_XPSR]))
        mt_fault_status_set(fault, MT_IPSR, first->values[MT_XPSR] & MT_EXCEPTION_NUMBER_MASK);
    else if (!threads->ran_out_of_ram)
        return 0;
    /* The walk found no exception frame, so at most guesses lie beyond the handler. */
    size_t count = 1;
    while (count < stack->frames.count && !frames[count].is_guess && frames[count].in_handler &&
           !is_interrupted(&frames[count]))
        count++;
    return count;
}

static size_t count_rv32_handler(const struct mt_stack *stack, const struct mt_fault_status *fault)
{
    const struct mt_registers *first = &stack->frames.items[0].registers;
    if (!mt_fault_status_explain(fault).reason || !first->known[MT_MEPC])
        return 0;
    for (size_t i = 0; i < stack->frames.count; i++) {
        const struct mt_stack_frame *frame = &stack->frames.items[i];
        if ((!i || is_interrupted(frame)) &&
            frame->registers.values[MT_PC] == first->values[MT_MEPC])
            return i;
    }
    return stack->frames.count;
}

/* GDB leaves mcause out of a core file. */
static struct mt_error *count_unknown_trap(struct mt_device *device, const struct mt_stack *stack,
                                           struct mt_threads *threads, size_t *count)
{
    const struct mt_stack_frame *frames = stack->frames.items;
    size_t at = 0;
    while (at < stack->frames.count && !is_interrupted(&frames[at]))
        at++;
    if (at < stack->frames.count) {
        struct mt_operation operation = mt_operation_at(device, &frames[at].registers);
        threads->in_unknown_trap = operation.is_wild || operation.is_suspect || operation.is_trap;
    }
    *count = threads->in_unknown_trap ? at : 0;
    if (threads->in_unknown_trap || !frames[0].in_handler)
        return NULL;
    return mt_device_note(device,
                          "the device stopped in a trap handler, but the input has no mcause "
                          "to tell a fault from an interrupt; a crash record has it");
}

/* Finds how many of the innermost frames are those of a fault's handler. */
static struct mt_error *count_handler_frames(struct mt_device *device, const struct mt_stack *stack,
                                             struct mt_threads *threads, size_t *count)
{
    if (!stack->frames.count)
        *count = 0;
    else if (device->program->processor == MT_CORTEX_M)
        *count = count_cortex_m_handler(stack, threads);
    else if (threads->fault.known[MT_MCAUSE])
        *count = count_rv32_handler(stack, &threads->fault);
    else if (!device->report)
        return count_unknown_trap(device, stack, threads, count);
    threads->in_fault_handler = *count;
    if (device->report && stack->frames.count && !*count)
        *count = 1;
    return NULL;
}

static struct mt_error *add_calls(const struct mt_device *device, struct mt_threads *threads,
                                  size_t handler_frames)
{
    struct mt_thread *thread = MT_VEC_LAST(&threads->list);
    for (size_t i = 0; i < thread->stack.frames.count; i++)
        MT_TRY(mt_call_frames_add(i < handler_frames ? &thread->handler_calls : &thread->calls,
                                  device, &thread->stack.frames.items[i], &threads->arena));
    return NULL;
}

/* A trap entry that moves to a stack of its own leaves the task's registers with the kernel. They
 * take the place of guesses, if the walk did not get to the task by itself. */
static struct mt_error *resume_in_task(const struct mt_device *device,
                                       const struct mt_rtos_task *task, struct mt_stack *stack)
{
    const struct mt_stack_frame *frames = stack->frames.items;
    uint32_t pc = task->registers.values[MT_PC];
    size_t sure = 0;
    for (; sure < stack->frames.count && !frames[sure].is_guess; sure++)
        if (is_on_stack_of(device, &frames[sure], task) ||
            (is_interrupted(&frames[sure]) && frames[sure].registers.values[MT_PC] == pc))
            return NULL;
    stack->frames.count = sure;
    for (size_t i = 0; i < sure; i++)
        stack->frames.items[i].in_handler = true;
    struct mt_stack rest = {0};
    struct mt_error *error = mt_unwind(device, &task->registers, false, task->stack, &rest);
    for (size_t i = 0; i < rest.frames.count && !error; i++) {
        struct mt_stack_frame frame = rest.frames.items[i];
        if (!i) {
            frame.found_by = MT_BY_EXCEPTION_FRAME;
            frame.exception = -1;
        }
        error = MT_VEC_PUSH(&stack->frames, frame);
    }
    stack->lost_frame = false;
    stack->note.size = 0;
    mt_buf_puts(&stack->note, "the task's frames start from the registers that the kernel saved, "
                              "so those of a nested trap would be missing");
    mt_buf_puts(&stack->note, rest.note.size ? "; " : "");
    mt_buf_add(&stack->note, mt_buf_str(&rest.note));
    mt_stack_deinit(&rest);
    return error ? error : mt_buf_error(&stack->note);
}

/* With a kernel, code that no task is known to have run is "main" only if it came from main(). */
static void name_running(const struct mt_device *device, struct mt_threads *threads)
{
    struct mt_thread *thread = MT_VEC_LAST(&threads->list);
    thread->in_task = thread->task || device->printed_task.size;
    if (thread->in_task) {
        thread->name = mt_buf_str(thread->task ? &thread->task->name : &device->printed_task);
        return;
    }
    bool is_main = !threads->tasks.kernel;
    for (size_t i = 0; i < thread->calls.list.count; i++) {
        const struct mt_call_frame *call = &thread->calls.list.items[i];
        is_main |= !call->frame->is_guess && mt_str_is(call->location.function, "main");
    }
    thread->name = is_main ? MT_STR("main") : MT_STR("");
}

/* A gap between two parts of the input is not the end of RAM. */
static bool has_run_out_of_ram(const struct mt_device *device, const struct mt_stack *stack)
{
    return stack->lost_frame && mt_is_just_below_ram(device, stack->lost_frame_at) &&
           !mt_is_just_below_ram(device, stack->lost_frame_at - MT_OVERFLOW_REACH);
}

static struct mt_error *add_running(struct mt_device *device, struct mt_threads *threads)
{
    const struct mt_rtos_task *current = current_task(&threads->tasks);
    MT_TRY(MT_VEC_PUSH(&threads->list, (struct mt_thread){.task = current, .running = true}));
    struct mt_thread *thread = MT_VEC_LAST(&threads->list);
    MT_TRY(mt_unwind(device, &device->registers, false,
                     current ? current->stack : (struct mt_stack_bounds){0}, &thread->stack));
    if (current && current->registers.known[MT_PC])
        MT_TRY(resume_in_task(device, current, &thread->stack));
    for (size_t i = 0; device->registers_are_suspect && i < thread->stack.frames.count; i++)
        thread->stack.frames.items[i].is_guess = true;
    for (size_t i = device->sure_frames; i && i < thread->stack.frames.count; i++)
        thread->stack.frames.items[i].is_guess = true;
    threads->ran_out_of_ram = has_run_out_of_ram(device, &thread->stack);
    size_t handler_frames = 0;
    MT_TRY(count_handler_frames(device, &thread->stack, threads, &handler_frames));
    MT_TRY(add_calls(device, threads, handler_frames));
    name_running(device, threads);
    return NULL;
}

static struct mt_error *add_task(const struct mt_device *device, struct mt_threads *threads,
                                 const struct mt_rtos_task *task, bool running)
{
    struct mt_thread thread = {
        .task = task, .name = mt_buf_str(&task->name), .in_task = true, .running = running};
    MT_TRY(MT_VEC_PUSH(&threads->list, thread));
    struct mt_stack *stack = &MT_VEC_LAST(&threads->list)->stack;
    if (task->registers.known[MT_PC])
        MT_TRY(mt_unwind(device, &task->registers, task->pc_returns, task->stack, stack));
    else if (running)
        mt_buf_puts(&stack->note, "it was running, and the input has no registers; take a core "
                                  "file or a crash record");
    else if (task->is_damaged)
        mt_buf_puts(&stack->note, "its control block is overwritten");
    else if (task->stack_is_absent)
        mt_buf_puts(&stack->note, "its stack is absent from the crash record; raise "
                                  "RAM_TRACE_CRASH_BYTES");
    else if (task->state != MT_TASK_ENDED)
        mt_buf_puts(&stack->note, "its saved registers are not known");
    MT_TRY(mt_buf_error(&stack->note));
    return add_calls(device, threads, 0);
}

struct mt_error *mt_threads_find(struct mt_device *device, struct mt_threads *threads)
{
    threads->fault = device->fault;
    MT_TRY(mt_rtos_tasks_find(device, &threads->tasks));
    const struct mt_rtos_task *current = current_task(&threads->tasks);
    if (device->registers.known[MT_PC])
        MT_TRY(add_running(device, threads));
    else if (current)
        MT_TRY(add_task(device, threads, current, true));
    else
        MT_TRY(mt_device_note(device, "the input has no registers, so what was running is not "
                                      "known; take a core file or a crash record"));
    const struct mt_rtos_task *listed = threads->list.count ? threads->list.items[0].task : NULL;
    for (size_t i = 0; i < threads->tasks.list.count; i++)
        if (&threads->tasks.list.items[i] != listed)
            MT_TRY(add_task(device, threads, &threads->tasks.list.items[i], false));
    return NULL;
}

void mt_threads_deinit(struct mt_threads *threads)
{
    for (size_t i = 0; i < threads->list.count; i++) {
        struct mt_thread *thread = &threads->list.items[i];
        mt_stack_deinit(&thread->stack);
        MT_VEC_FREE(&thread->calls.list);
        MT_VEC_FREE(&thread->handler_calls.list);
    }
    MT_VEC_FREE(&threads->list);
    mt_rtos_tasks_deinit(&threads->tasks);
    mt_arena_deinit(&threads->arena);
}
