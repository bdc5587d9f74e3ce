#include "rtos/zephyr.h"

#include <inttypes.h>

#include "rtos/kernel_frame.h"
#include "rtos/zephyr_threads.h"

#define STACK_FILL 0xAAAAAAAAU
#define STACK_SENTINEL 0xF0F0F0F0U

struct reader {
    struct mt_device *device;
    struct mt_rtos_tasks *tasks;
    struct mt_zephyr_parts parts;
    struct mt_rtos_live_stack live;
};

/* Names and stacks. Without the options that put them into a k_thread, the variables tell some. */

static struct mt_device_value definition_of(const struct reader *reader, uint32_t thread)
{
    for (size_t i = 0; i < reader->parts.list.count; i++) {
        const struct mt_zephyr_part *part = &reader->parts.list.items[i];
        if (part->kind == MT_ZEPHYR_THREAD_DATA &&
            mt_rtos_word(reader->device, part->value, "init_thread") == thread)
            return part->value;
    }
    return (struct mt_device_value){.lack = MT_NO_SUCH_NAME};
}

/* Returns the name of the variable that is the thread, or else of one that is only its ID. */
static struct mt_str variable_of(const struct reader *reader, uint32_t thread)
{
    const struct mt_zephyr_part *part = mt_zephyr_part_at(&reader->parts, MT_ZEPHYR_THREAD, thread);
    for (size_t i = 0; !part && i < reader->parts.list.count; i++) {
        const struct mt_zephyr_part *id = &reader->parts.list.items[i];
        if (id->kind == MT_ZEPHYR_THREAD_ID && !mt_str_has(mt_buf_str(&id->path), ".") &&
            mt_rtos_word(reader->device, id->value, NULL) == thread)
            part = id;
    }
    return part ? mt_buf_str(&part->path) : MT_STR("");
}

static const struct own_thread {
    const char *variable;
    const char *name;
    const char *stack;
} own_threads[] = {
    {"z_main_thread", "main", "z_main_stack"},
    {"z_idle_threads[0]", "idle", "z_idle_stacks"},
    {"k_sys_work_q.thread", "sysworkq", "sys_work_q_stack"},
};

static const struct own_thread *own_thread_of(struct mt_str variable)
{
    for (size_t i = 0; i < MT_COUNT(own_threads); i++)
        if (mt_str_is(variable, own_threads[i].variable))
            return &own_threads[i];
    return NULL;
}

static struct mt_error *identify(const struct reader *reader, struct mt_rtos_task *task)
{
    struct mt_device *device = reader->device;
    struct mt_device_value thread = mt_value_at(device, "k_thread", task->address);
    struct mt_device_value definition = definition_of(reader, task->address);
    struct mt_str variable = variable_of(reader, task->address);
    const struct own_thread *own = own_thread_of(variable);
    bool is_intact = mt_zephyr_is_thread(device, task->address);
    if (is_intact)
        mt_rtos_put_name(device, thread, "name", &task->name);
    if (!task->name.size)
        mt_rtos_put_name(device, definition, "init_name", &task->name);
    if (!task->name.size)
        mt_buf_add(&task->name, own ? mt_str_of(own->name) : variable);

    int64_t low = 0, size = 0;
    if (!is_intact || !mt_rtos_number(device, thread, "stack_info.start", &low) ||
        !mt_rtos_number(device, thread, "stack_info.size", &size)) {
        struct mt_device_value stack = mt_value_global(device, own ? own->stack : "");
        low = stack.lack ? mt_rtos_word(device, definition, "init_stack") : stack.address;
        size = stack.lack ? mt_rtos_word(device, definition, "init_stack_size")
                          : (int64_t)stack.type->size;
    }
    task->stack = (struct mt_stack_bounds){(uint32_t)low, (uint32_t)(low + size)};
    if (is_intact)
        return NULL;
    return mt_device_note(
        device, "the control block of the task at 0x%08" PRIx32 " is %s", task->address,
        mt_device_word(device, task->address, &(uint32_t){0}) ? "overwritten" : "not in the dump");
}

/* Saved registers */

static bool read_cortex_m(const struct mt_device *device, struct mt_device_value thread,
                          uint32_t sp, struct mt_registers *registers)
{
    int64_t low_byte = 0xFD;
    struct mt_device_value stored = mt_value_member(device, thread, "arch.mode_exc_return");
    if (stored.lack != MT_NO_SUCH_NAME && !mt_value_integer(device, stored, &low_byte))
        return false;
    uint32_t exc_return = 0xFFFFFF00 | (uint32_t)low_byte;
    if (mt_rtos_saves_fpu(exc_return))
        mt_rtos_read_frame(device, mt_value_member(device, thread, "arch.preempt_float"),
                           registers);
    return mt_rtos_returns_to_task(exc_return) &&
           mt_unstack_exception(device, sp, exc_return, registers);
}

static bool read_rv32(const struct mt_device *device, uint32_t sp, struct mt_rtos_task *task)
{
    struct mt_registers *registers = &task->registers;
    uint64_t resume;
    if (!mt_image_find_function(device->program->image, "z_riscv_thread_start", &resume) ||
        registers->values[MT_RV_RA] != resume) {
        mt_register_set(registers, MT_PC, registers->values[MT_RV_RA]);
        task->pc_returns = true;
        return true;
    }
    /* A new thread and a preempted one go on by returning from an exception. */
    struct mt_device_value frame = mt_value_at(device, "arch_esf", sp);
    if (frame.lack)
        frame = mt_value_at(device, "__esf", sp);
    if (!mt_rtos_read_frame(device, frame, registers))
        return false;
    mt_register_set(registers, MT_RV_SP, sp + (uint32_t)frame.type->size);
    return true;
}

static struct mt_error *read_registers(struct mt_device *device, struct mt_device_value thread,
                                       uint32_t sp, struct mt_rtos_task *task)
{
    if (device->program->processor == MT_CORTEX_M &&
        !mt_value_member(device, thread, "switch_handle").lack)
        return mt_device_note(device, "waiting tasks have no backtrace, because the way in which "
                                      "CONFIG_USE_SWITCH saves registers is not known");
    if (mt_rtos_read_frame(device, mt_value_member(device, thread, "callee_saved"),
                           &task->registers) &&
        (device->program->processor == MT_CORTEX_M
             ? read_cortex_m(device, thread, sp, &task->registers)
             : read_rv32(device, sp, task)) &&
        mt_rtos_is_context(device, &task->registers))
        return NULL;
    task->registers = (struct mt_registers){0};
    return mt_rtos_note_no_context(device, task, sp);
}

/* What a thread waits for */

static const struct object_kind {
    const char *type;
    const char *words;
    const char *function; /* that waits for it, if its queue is the member wait_q */
} object_kinds[] = {
    {"k_mutex", "mutex", "z_impl_k_mutex_lock"},
    {"k_sem", "semaphore", "z_impl_k_sem_take"},
    {"k_msgq", "queue", "z_impl_k_msgq_get"},
    {"k_msgq", "queue", "z_impl_k_msgq_put"},
    {"k_queue", "queue", "z_impl_k_queue_get"},
    {"k_fifo", "FIFO", NULL},
    {"k_lifo", "LIFO", NULL},
    {"k_stack", "k_stack", "z_impl_k_stack_pop"},
    {"k_event", "event", "k_event_wait_internal"},
    {"k_condvar", "condition variable", "z_impl_k_condvar_wait"},
    {"k_timer", "timer", "z_impl_k_timer_status_sync"},
    {"k_mem_slab", "memory slab", "k_mem_slab_alloc"},
    {"k_heap", "space in heap", NULL},
    {"k_mbox", "mailbox", NULL},
    {"k_pipe", "pipe", NULL},
    {"k_work_q", "work queue", NULL},
    {NULL, "the events of k_poll()", "z_impl_k_poll"}, /* all its callers share one queue */
};

static const struct object_kind *kind_of_type(const struct mt_type *type)
{
    for (size_t i = 0; i < MT_COUNT(object_kinds); i++)
        if (object_kinds[i].type && mt_str_is(type->name, object_kinds[i].type))
            return &object_kinds[i];
    return NULL;
}

/* An object that is no variable has no type, but the function that waits for it tells its kind. */
static struct mt_error *find_kind_by_caller(const struct mt_device *device,
                                            const struct mt_rtos_task *task,
                                            const struct object_kind **kind)
{
    *kind = NULL;
    if (!task->registers.known[MT_PC])
        return NULL;
    struct mt_stack stack = {0};
    struct mt_error *error =
        mt_unwind(device, &task->registers, task->pc_returns, task->stack, &stack);
    const struct mt_stack_frame *frames = stack.frames.items;
    for (size_t i = 0; !error && !*kind && i < stack.frames.count && !frames[i].is_guess; i++) {
        struct mt_function function;
        error = mt_image_function_at(device->program->image, frames[i].lookup, &function);
        for (size_t k = 0; !error && k < MT_COUNT(object_kinds); k++)
            if (object_kinds[k].function && mt_str_is(function.name, object_kinds[k].function))
                *kind = &object_kinds[k];
    }
    mt_stack_deinit(&stack);
    return error;
}

static struct mt_error *name_wait(const struct reader *reader, uint32_t queue,
                                  struct mt_rtos_task *task)
{
    struct mt_device *device = reader->device;
    struct mt_device_value owner = mt_value_container(device, "k_thread", "join_queue", queue);
    const struct mt_rtos_task *joined =
        owner.lack ? NULL : mt_rtos_task_at(reader->tasks, owner.address);
    if (joined)
        return mt_rtos_put_object(device, "the end of task", mt_buf_str(&joined->name),
                                  joined->address, &task->waits_for);
    const struct mt_zephyr_part *part =
        mt_zephyr_part_at(&reader->parts, MT_ZEPHYR_WAIT_QUEUE, queue);
    struct mt_str name = part ? mt_buf_str(&part->path) : MT_STR("");
    struct mt_device_value object = part ? part->object : (struct mt_device_value){0};
    const struct object_kind *kind = object.type ? kind_of_type(object.type) : NULL;
    if (!object.type)
        MT_TRY(find_kind_by_caller(device, task, &kind));
    if (kind && !kind->type) {
        mt_buf_puts(&task->waits_for, kind->words);
        return NULL;
    }
    if (kind && !object.type)
        object = mt_value_container(device, kind->type, "wait_q", queue);
    if (!kind || object.lack)
        return mt_rtos_put_object(device, "object", name, queue, &task->waits_for);
    task->holder = mt_rtos_word(device, object, "owner");
    if (mt_rtos_word(device, object, "used_msgs"))
        mt_buf_puts(&task->waits_for, "space in ");
    return mt_rtos_put_object(device, kind->words, name, object.address, &task->waits_for);
}

/* Threads */

/* Up to version 4.0 a sleeping thread is suspended, with a timeout. These rules fit both ways. */
static enum mt_task_state state_of(const struct mt_device *device, struct mt_device_value thread)
{
    uint32_t bits = mt_rtos_word(device, thread, "base.thread_state");
    int64_t link = 0;
    bool knows_timeout = mt_rtos_number(device, thread, "base.timeout.node.next", &link);
    bool has_timeout = link;
    if (bits & MT_ZEPHYR_DEAD)
        return MT_TASK_ENDED;
    if (bits & MT_ZEPHYR_SUSPENDED)
        return has_timeout && !(bits & (MT_ZEPHYR_DORMANT | MT_ZEPHYR_PENDING)) ? MT_TASK_SLEEPING
                                                                                : MT_TASK_SUSPENDED;
    if (bits & MT_ZEPHYR_PENDING)
        return MT_TASK_BLOCKED;
    if (bits & MT_ZEPHYR_DORMANT)
        return knows_timeout && !has_timeout ? MT_TASK_SUSPENDED : MT_TASK_SLEEPING;
    return MT_TASK_READY;
}

static void mark_unstarted(const struct mt_device *device, struct mt_rtos_task *task)
{
    uint64_t entry;
    if (task->state == MT_TASK_READY || !task->registers.known[MT_PC] ||
        !mt_image_find_function(device->program->image, "z_thread_entry", &entry) ||
        task->registers.values[MT_PC] != entry)
        return;
    mt_buf_puts(&task->waits_for, "its start");
}

static struct mt_error *read_thread(const struct reader *reader, struct mt_rtos_task *task)
{
    struct mt_device *device = reader->device;
    struct mt_device_value thread = mt_value_at(device, "k_thread", task->address);
    if (task->is_current)
        task->state = MT_TASK_RUNNING;
    if (!mt_zephyr_is_thread(device, task->address))
        return NULL;
    task->has_priority = mt_rtos_number(device, thread, "base.prio", &task->priority);
    if (task->state != MT_TASK_RUNNING)
        task->state = state_of(device, thread);
    if (task->state == MT_TASK_RUNNING || task->state == MT_TASK_ENDED)
        return NULL;
    MT_TRY(read_registers(device, thread, mt_zephyr_saved_sp(device, thread), task));
    mark_unstarted(device, task);
    uint32_t queue = mt_rtos_word(device, thread, "base.pended_on");
    bool is_pending = mt_rtos_word(device, thread, "base.thread_state") & MT_ZEPHYR_PENDING;
    return queue && is_pending ? name_wait(reader, queue, task) : NULL;
}

static void measure_stacks(const struct reader *reader)
{
    const struct mt_device *device = reader->device;
    struct mt_rtos_tasks *tasks = reader->tasks;
    uint64_t address;
    /* The sentinel is a stack's lowest word, and the fill begins above it. */
    uint32_t skip =
        mt_image_find_function(device->program->image, "z_check_stack_sentinel", &address) ? 4 : 0;
    for (size_t i = 0; i < tasks->list.count; i++)
        tasks->list.items[i].stack.low += tasks->list.items[i].stack.low ? skip : 0;
    bool is_filled = mt_rtos_fills_stacks(device, tasks, STACK_FILL);
    for (size_t i = 0; i < tasks->list.count; i++) {
        struct mt_rtos_task *task = &tasks->list.items[i];
        struct mt_device_value thread = mt_value_at(device, "k_thread", task->address);
        if (task->state == MT_TASK_ENDED || !task->stack.low)
            continue;
        uint32_t word, sp = mt_zephyr_saved_sp(device, thread);
        if (task->state == MT_TASK_RUNNING)
            sp = mt_rtos_live_sp(&reader->live, task);
        /* In a system call, a user thread is on a second stack. */
        if (task->state == MT_TASK_UNKNOWN ||
            (sp < task->stack.low && mt_rtos_word(device, thread, "arch.priv_stack_start")))
            sp = 0;
        mt_rtos_measure_stack(device, task, sp, STACK_FILL, is_filled);
        task->stack.low -= skip;
        if (task->stack_size >= 0)
            task->stack_size += skip;
        if (task->used_is_peak) /* as the kernel counts it */
            task->stack_used += skip;
        if (skip && mt_device_word(device, task->stack.low, &word) && word != STACK_SENTINEL)
            task->overflowed = true;
    }
}

static struct mt_error *read_threads(struct reader *reader)
{
    struct mt_device *device = reader->device;
    struct mt_rtos_tasks *tasks = reader->tasks;
    MT_TRY(mt_zephyr_parts_find(device, &reader->parts));
    MT_TRY(mt_zephyr_list_threads(device, &reader->parts, tasks));
    for (size_t i = 0; i < tasks->list.count; i++)
        MT_TRY(identify(reader, &tasks->list.items[i]));
    MT_TRY(mt_rtos_find_live_stack(device, &reader->live));
    MT_TRY(mt_rtos_settle_current(device, tasks, &reader->live));
    for (size_t i = 0; i < tasks->list.count; i++)
        MT_TRY(read_thread(reader, &tasks->list.items[i]));
    measure_stacks(reader);
    return NULL;
}

struct mt_error *mt_zephyr_find(struct mt_device *device, struct mt_rtos_tasks *tasks)
{
    if (!mt_rtos_offset(device, "k_thread", "base.thread_state", &(uint32_t){0}))
        return mt_device_note(device, "this version of Zephyr is not known, so its threads cannot "
                                      "be listed");
    struct reader reader = {.device = device, .tasks = tasks};
    struct mt_error *error = read_threads(&reader);
    mt_zephyr_parts_deinit(&reader.parts);
    return error;
}
