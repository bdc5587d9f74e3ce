#include "rtos/freertos.h"

#include <inttypes.h>
#include <stdio.h>

#include "rtos/freertos_port.h"
#include "rtos/freertos_stack.h"
#include "rtos/freertos_wait.h"
#include "rtos/kernel_frame.h"
#include "unwind/unwind.h"

#define ITEM "xLIST_ITEM"

enum { MOST_PRIORITIES = 1024, MOST_CORES = 32 };

struct reader {
    struct mt_device *device;
    struct mt_rtos_tasks *tasks;
    uint32_t item_offset; /* of xStateListItem in a control block */
    uint32_t owner_offset;
    uint32_t next_offset;
    uint32_t previous_offset;
    struct mt_rtos_nodes nodes;
};

/* Lists */

static bool is_misaligned(const struct mt_device *device, struct mt_device_value block,
                          const char *pointer)
{
    return mt_rtos_word(device, block, pointer) % 4;
}

/* Whether a control block holds something that the kernel never writes. */
static bool is_damaged(const struct mt_device *device, struct mt_device_value block)
{
    struct mt_device_value ready = mt_value_global(device, "pxReadyTasksLists");
    int64_t number;
    return (!ready.lack && ready.type->count &&
            mt_rtos_word(device, block, "uxPriority") >= ready.type->count) ||
           (mt_rtos_number(device, block, "xEventListItem.pvOwner", &number) &&
            (uint32_t)number != block.address) ||
           is_misaligned(device, block, "pxTopOfStack") ||
           is_misaligned(device, block, "pxStack") ||
           is_misaligned(device, block, "xEventListItem.pxContainer") ||
           is_misaligned(device, block, "xEventListItem.pvContainer");
}

static bool is_plain_text(struct mt_str text)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] < ' ' || text.data[i] > '~')
            return false;
    return true;
}

static struct mt_error *add_task(struct reader *reader, uint32_t address, enum mt_task_state state)
{
    const struct mt_device *device = reader->device;
    if (mt_rtos_task_at(reader->tasks, address) || reader->tasks->list.count >= MT_MOST_LIST_NODES)
        return NULL;
    struct mt_rtos_task *task;
    MT_TRY(mt_rtos_task_add(reader->tasks, address, &task));
    struct mt_device_value block = mt_freertos_block(device, address);
    mt_rtos_put_name(device, block, "pcTaskName", &task->name);
    task->is_damaged = is_damaged(device, block);
    if (!task->is_damaged) {
        task->state = state;
        task->has_priority = mt_rtos_number(device, block, "uxPriority", &task->priority);
        task->stack.low = mt_rtos_word(device, block, "pxStack");
    } else if (!is_plain_text(mt_buf_str(&task->name))) {
        task->name.size = 0;
    }
    return mt_buf_error(&task->name);
}

/* A list item points back to the control block that contains it. */
static bool is_task_item(const struct mt_device *device, uint32_t node, const void *data)
{
    const struct reader *reader = data;
    uint32_t owner;
    return mt_device_word(device, (uint64_t)node + reader->owner_offset, &owner) &&
           owner == node - reader->item_offset;
}

static struct mt_error *add_list(struct reader *reader, struct mt_device_value head,
                                 const char *what, enum mt_task_state state)
{
    struct mt_device *device = reader->device;
    if (head.lack) /* the configuration leaves this list out */
        return NULL;
    struct mt_device_value end = mt_value_member(device, head, "xListEnd");
    int64_t first;
    if (!mt_rtos_number(device, end, "pxNext", &first))
        return mt_device_note(device, "%s is not in the dump; tasks may be missing", what);
    struct mt_rtos_list list = {.what = what,
                                .first = (uint32_t)first,
                                .end = end.address,
                                .next_offset = reader->next_offset,
                                .last = mt_rtos_word(device, end, "pxPrevious"),
                                .previous_offset = reader->previous_offset,
                                .is_node = is_task_item,
                                .data = reader};
    MT_TRY(mt_rtos_walk(device, &list, &reader->nodes));
    for (size_t i = 0; i < reader->nodes.list.count; i++)
        MT_TRY(add_task(reader, reader->nodes.list.items[i] - reader->item_offset, state));
    return NULL;
}

static struct mt_error *add_lists(struct reader *reader)
{
    static const struct {
        const char *variable;
        const char *what;
        enum mt_task_state state;
    } lists[] = {
        {"xDelayedTaskList1", "the first list of delayed tasks", MT_TASK_SLEEPING},
        {"xDelayedTaskList2", "the second list of delayed tasks", MT_TASK_SLEEPING},
        {"xSuspendedTaskList", "the list of suspended tasks", MT_TASK_SUSPENDED},
        {"xTasksWaitingTermination", "the list of deleted tasks", MT_TASK_ENDED},
    };
    const struct mt_device *device = reader->device;
    struct mt_device_value ready = mt_value_global(device, "pxReadyTasksLists");
    for (int priority = MOST_PRIORITIES - 1; priority >= 0; priority--) {
        struct mt_device_value head = mt_value_index(device, ready, priority);
        if (head.lack)
            continue;
        char what[64];
        snprintf(what, sizeof what, "the list of ready tasks of priority %d", priority);
        MT_TRY(add_list(reader, head, what, MT_TASK_READY));
    }
    for (size_t i = 0; i < MT_COUNT(lists); i++)
        MT_TRY(add_list(reader, mt_value_global(device, lists[i].variable), lists[i].what,
                        lists[i].state));
    return NULL;
}

static struct mt_error *check_count(struct reader *reader)
{
    struct mt_device *device = reader->device;
    int64_t count;
    if (!mt_rtos_number(device, mt_value_global(device, "uxCurrentNumberOfTasks"), NULL, &count) ||
        count == (int64_t)reader->tasks->list.count)
        return NULL;
    return mt_device_note(device, "FreeRTOS counts %" PRId64 " tasks, but %zu were found", count,
                          reader->tasks->list.count);
}

/* The running task */

/* xSchedulerRunning is set before the port checks the interrupt priorities. The port's count of
 * critical sections stays near 0xAAAAAAAA until it starts the first task. */
static bool has_started(const struct mt_device *device)
{
    static const char *const counts[] = {"uxCriticalNesting", "ulCriticalNesting",
                                         "xCriticalNesting"};
    int64_t running;
    if (mt_rtos_number(device, mt_value_global(device, "xSchedulerRunning"), NULL, &running) &&
        !running)
        return false;
    for (size_t i = 0; i < MT_COUNT(counts); i++)
        if (mt_rtos_word(device, mt_value_global(device, counts[i]), NULL) >> 16 == 0xAAAA)
            return false;
    return !device->registers.known[MT_PSP] || device->registers.values[MT_PSP];
}

/* It is on no list while it moves from one to another. */
static struct mt_error *add_running(struct reader *reader, uint32_t address)
{
    if (!mt_rtos_task_at(reader->tasks, address) &&
        is_task_item(reader->device, address + reader->item_offset, reader))
        MT_TRY(add_task(reader, address, MT_TASK_RUNNING));
    struct mt_rtos_task *task = mt_rtos_task_at(reader->tasks, address);
    if (!task)
        return mt_device_note(reader->device,
                              "the running task's control block at 0x%08" PRIx32
                              " is damaged or not in the dump",
                              address);
    task->state = MT_TASK_RUNNING;
    return NULL;
}

static uint32_t live_sp(const struct mt_device *device)
{
    const struct mt_registers *registers = &device->registers;
    unsigned number = device->program->processor == MT_RV32 ? MT_RV_SP : MT_PSP;
    return registers->known[number] ? registers->values[number] : 0;
}

/* With several cores, the registers are those of the task whose stack they point into. */
static struct mt_error *choose_core(struct reader *reader)
{
    uint32_t sp = live_sp(reader->device);
    for (size_t i = 0; i < reader->tasks->list.count; i++) {
        struct mt_rtos_task *task = &reader->tasks->list.items[i];
        if (task->state != MT_TASK_RUNNING)
            continue;
        task->is_current = sp >= task->stack.low && sp < task->stack.high;
        if (!task->is_current)
            MT_TRY(mt_device_note(reader->device,
                                  "task '%.*s' was running on a core whose registers are not known",
                                  MT_STR_ARG(mt_buf_str(&task->name))));
    }
    return NULL;
}

/* The RISC-V port saves the task's registers on every trap, and then moves to another stack. */
static bool is_in_rv32_trap(const struct mt_device *device, const struct mt_rtos_task *task)
{
    uint32_t sp = live_sp(device), saved = mt_freertos_saved_sp(device, task);
    uint32_t top = mt_rtos_word(device, mt_value_global(device, "xISRStackTop"), NULL);
    return device->program->processor == MT_RV32 && sp && sp <= top &&
           (top <= task->stack.low || sp >= MT_MAX(task->stack.high, saved));
}

/* After an exception, the port saves the address at which it would go on. */
static void correct_rv32_pc(const struct mt_device *device, struct mt_registers *saved)
{
    const struct mt_registers *live = &device->registers;
    if (saved->known[MT_PC] && live->known[MT_MEPC] &&
        saved->values[MT_PC] == live->values[MT_MEPC] + 4)
        saved->values[MT_PC] -= 4;
}

/* Between vTaskSwitchContext() and the end of PendSV, pxCurrentTCB names the next task, but the
 * process stack still has the frame of the one that was just saved. Returns that one, or NULL. */
static struct mt_rtos_task *find_switched_out(const struct reader *reader)
{
    const struct mt_device *device = reader->device;
    uint32_t psp = live_sp(device), pc;
    if (device->program->processor != MT_CORTEX_M || !psp ||
        !mt_device_word(device, (uint64_t)psp + 24, &pc))
        return NULL;
    for (size_t i = 0; i < reader->tasks->list.count; i++) {
        struct mt_rtos_task *task = &reader->tasks->list.items[i];
        if (task->registers.values[MT_PSP] == psp && task->registers.values[MT_PC] == pc)
            return task;
    }
    return NULL;
}

static struct mt_error *choose_current(struct reader *reader, uint32_t address)
{
    struct mt_rtos_task *named = mt_rtos_task_at(reader->tasks, address);
    struct mt_rtos_task *old = find_switched_out(reader);
    if (!named)
        return NULL;
    if (!old || old == named) {
        named->is_current = true;
        return NULL;
    }
    named->state = MT_TASK_READY;
    old->state = MT_TASK_RUNNING;
    old->is_current = true;
    return mt_device_note(reader->device, "FreeRTOS was switching from task '%.*s' to '%.*s'",
                          MT_STR_ARG(mt_buf_str(&old->name)), MT_STR_ARG(mt_buf_str(&named->name)));
}

/* Whether the processor was in the kernel's check for a stack overflow, or in the hook that it
 * calls. That check comes after the running task has been saved, and before the next is chosen. */
static struct mt_error *is_in_overflow_check(const struct mt_device *device,
                                             const struct mt_rtos_task *task, bool *found)
{
    struct mt_stack stack = {0};
    struct mt_error *error = mt_unwind(device, &device->registers, false, task->stack, &stack);
    for (size_t i = 0; !error && !*found && i < stack.frames.count; i++) {
        const struct mt_stack_frame *frame = &stack.frames.items[i];
        struct mt_function function;
        error = mt_image_function_at(device->program->image, frame->lookup, &function);
        *found = !error && !frame->is_guess &&
                 (mt_str_is(function.name, "vApplicationStackOverflowHook") ||
                  (task->overflowed && mt_str_is(function.name, "vTaskSwitchContext")));
    }
    mt_stack_deinit(&stack);
    return error;
}

/* Many core files lack the PSP, without which a walk cannot get from PendSV to the task. */
static struct mt_error *recover_psp(struct mt_device *device, const struct mt_rtos_task *task)
{
    bool is_saved = false;
    if (device->registers.known[MT_PC] && !device->registers.known[MT_PSP] &&
        task->registers.known[MT_PSP])
        MT_TRY(is_in_overflow_check(device, task, &is_saved));
    if (is_saved)
        mt_register_set(&device->registers, MT_PSP, task->registers.values[MT_PSP]);
    return NULL;
}

/* Putting it together */

static struct mt_error *finish_task(struct mt_device *device, struct mt_rtos_task *task,
                                    bool is_filled)
{
    struct mt_device_value block = mt_freertos_block(device, task->address);
    if (task->is_damaged) {
        task->registers = (struct mt_registers){0};
        return NULL;
    }
    bool in_trap = task->is_current && is_in_rv32_trap(device, task);
    bool is_stale = task->state == MT_TASK_RUNNING && !in_trap;
    uint32_t sp =
        task->registers.known[MT_PC] && !is_stale ? mt_freertos_saved_sp(device, task) : 0;
    mt_rtos_measure_stack(device, task, sp, MT_FREERTOS_FILL, is_filled);
    if (is_stale) {
        struct mt_error *error = task->is_current ? recover_psp(device, task) : NULL;
        task->registers = (struct mt_registers){0};
        return error;
    }
    if (in_trap)
        correct_rv32_pc(device, &task->registers);
    else if (!task->registers.known[MT_PC])
        MT_TRY(mt_rtos_note_no_context(device, task, mt_rtos_word(device, block, "pxTopOfStack")));
    if (task->state == MT_TASK_SLEEPING || task->state == MT_TASK_SUSPENDED)
        MT_TRY(mt_freertos_find_wait(device, block, task));
    return mt_freertos_leave_system_call(device, task);
}

/* `current` is pxCurrentTCB, or an array with one for each core. */
static struct mt_error *find_tasks(struct reader *reader, struct mt_device_value current)
{
    struct mt_device *device = reader->device;
    struct mt_rtos_tasks *tasks = reader->tasks;
    bool started = has_started(device), has_cores = current.type->kind == MT_TYPE_ARRAY;
    if (!started) {
        MT_TRY(mt_device_note(device, "the scheduler had not started"));
        /* The lists are set up when the first task is created. */
        if (!mt_rtos_word(device, mt_value_global(device, "xDelayedTaskList1"), "pxIndex"))
            return NULL;
    }
    MT_TRY(add_lists(reader));
    uint64_t cores = has_cores ? MT_MIN(current.type->count, MOST_CORES) : 1;
    for (int64_t core = 0; started && core < (int64_t)cores; core++) {
        struct mt_device_value one = has_cores ? mt_value_index(device, current, core) : current;
        MT_TRY(add_running(reader, mt_rtos_word(device, one, NULL)));
    }
    MT_TRY(check_count(reader));
    mt_freertos_read_contexts(device, tasks);
    for (size_t i = 0; i < tasks->list.count; i++)
        if (!tasks->list.items[i].is_damaged)
            MT_TRY(mt_freertos_find_stack_end(device, tasks, &tasks->list.items[i]));
    if (started)
        MT_TRY(has_cores ? choose_core(reader)
                         : choose_current(reader, mt_rtos_word(device, current, NULL)));
    MT_TRY(mt_rtos_settle_by_stack(device, tasks));
    bool is_filled = mt_rtos_fills_stacks(device, tasks, MT_FREERTOS_FILL);
    for (size_t i = 0; i < tasks->list.count; i++)
        MT_TRY(finish_task(device, &tasks->list.items[i], is_filled));
    return NULL;
}

struct mt_error *mt_freertos_find(struct mt_device *device, struct mt_rtos_tasks *tasks)
{
    struct reader reader = {.device = device, .tasks = tasks};
    if (!mt_rtos_offset(device, "tskTaskControlBlock", "xStateListItem", &reader.item_offset) ||
        !mt_rtos_offset(device, ITEM, "pvOwner", &reader.owner_offset) ||
        !mt_rtos_offset(device, ITEM, "pxNext", &reader.next_offset) ||
        !mt_rtos_offset(device, ITEM, "pxPrevious", &reader.previous_offset))
        return mt_device_note(device, "this version of FreeRTOS has a control block that is not "
                                      "known, so its tasks cannot be listed");
    struct mt_device_value current = mt_value_global(device, "pxCurrentTCB");
    if (current.lack)
        current = mt_value_global(device, "pxCurrentTCBs");
    uint32_t word;
    if (current.lack || !mt_device_word(device, current.address, &word))
        return mt_device_note(device, "FreeRTOS's variables are not in the dump, so its tasks "
                                      "cannot be listed");
    struct mt_error *error = find_tasks(&reader, current);
    MT_VEC_FREE(&reader.nodes.list);
    return error;
}
