#include "rtos/kernel_frame.h"

#include <inttypes.h>

#include "base/number.h"

/* Registers whose names are a prefix and consecutive numbers, or one whose name has no number. */
struct register_names {
    const char *prefix;
    unsigned first; /* the number in the first name */
    unsigned count; /* 0 if the prefix is the whole name */
    unsigned number;
};

static const struct register_names arm_names[] = {
    {"r", 0, 13, 0}, {"v", 1, 8, 4}, {"s", 16, 16, MT_ARM_S0 + 16}, {0}};

static const struct register_names rv32_names[] = {{"epc", 0, 0, MT_PC},
                                                   {"mepc", 0, 0, MT_PC},
                                                   {"ra", 0, 0, MT_RV_RA},
                                                   {"sp", 0, 0, MT_RV_SP},
                                                   {"t", 0, 3, 5},
                                                   {"s0_fp", 0, 0, 8},
                                                   {"s", 0, 2, 8},
                                                   {"a", 0, 8, 10},
                                                   {"s", 2, 10, 18},
                                                   {"t", 3, 4, 28},
                                                   {0}};

static bool find_register(enum mt_processor processor, struct mt_str name, unsigned *number)
{
    const struct register_names *row = processor == MT_CORTEX_M ? arm_names : rv32_names;
    for (; row->prefix; row++) {
        struct mt_str digits = name;
        uint64_t index = 0;
        if (!mt_str_eat(&digits, row->prefix))
            continue;
        if (row->count ? mt_take_uint(&digits, 10, &index) && !digits.size &&
                             index - row->first < row->count
                       : !digits.size) {
            *number = row->number + (unsigned)index - row->first;
            return true;
        }
    }
    return false;
}

bool mt_rtos_read_frame(const struct mt_device *device, struct mt_device_value frame,
                        struct mt_registers *registers)
{
    if (frame.lack || frame.type->kind != MT_TYPE_STRUCT)
        return false;
    for (size_t i = 0; i < frame.type->count; i++) {
        struct mt_device_value member = mt_value_field(frame, i);
        unsigned number;
        uint32_t word;
        if (!find_register(device->program->processor, frame.type->members[i].name, &number))
            continue;
        if (member.lack || member.type->size != 4 || !mt_device_word(device, member.address, &word))
            return false;
        mt_register_set(registers, number, word);
    }
    return true;
}

struct mt_error *mt_rtos_find_live_stack(const struct mt_device *device,
                                         struct mt_rtos_live_stack *live)
{
    *live = (struct mt_rtos_live_stack){0};
    if (!device->registers.known[MT_PC])
        return NULL;
    struct mt_stack stack = {0};
    struct mt_error *error =
        mt_unwind(device, &device->registers, false, (struct mt_stack_bounds){0}, &stack);
    unsigned sp = mt_stack_pointer(device->program->processor);
    live->is_whole = !stack.note.size;
    for (size_t i = 0; i < stack.frames.count; i++) {
        const struct mt_stack_frame *frame = &stack.frames.items[i];
        if (frame->is_guess) {
            live->is_whole = false;
        } else if (!frame->in_handler && frame->registers.known[sp]) {
            live->outermost = frame->registers.values[sp];
            live->start = frame->has_cfa ? frame->cfa : 0;
            if (!live->innermost)
                live->innermost = live->outermost;
        }
    }
    mt_stack_deinit(&stack);
    return error;
}

static bool ends_in(const struct mt_rtos_live_stack *live, const struct mt_rtos_task *task)
{
    struct mt_stack_bounds stack = task->stack;
    /* A large local of the task's first function can put all its stack pointers in another stack.
     */
    if (task->is_current && live->start <= stack.high &&
        live->start > stack.low + (stack.high - stack.low) / 2)
        return true;
    return live->outermost > stack.low && live->outermost <= stack.high;
}

uint32_t mt_rtos_live_sp(const struct mt_rtos_live_stack *live, const struct mt_rtos_task *task)
{
    return task->is_current && ends_in(live, task) ? live->innermost : 0;
}

struct mt_error *mt_rtos_note_no_current(struct mt_device *device, uint32_t address)
{
    return mt_device_note(
        device, "the running task's control block at 0x%08" PRIx32 " is damaged or not in the dump",
        address);
}

struct mt_error *mt_rtos_undo_switch(struct mt_device *device, struct mt_rtos_task *from,
                                     struct mt_rtos_task *to)
{
    from->is_current = true;
    to->is_current = false;
    if (to->state == MT_TASK_RUNNING)
        to->state = MT_TASK_READY;
    return mt_device_note(device, "the kernel was switching from task '%.*s' to '%.*s'",
                          MT_STR_ARG(mt_buf_str(&from->name)), MT_STR_ARG(mt_buf_str(&to->name)));
}

struct mt_error *mt_rtos_settle_current(struct mt_device *device, struct mt_rtos_tasks *tasks,
                                        const struct mt_rtos_live_stack *live)
{
    /* A stack that has overflowed reaches into another, but its first frame does not. */
    if (!live->is_whole)
        return NULL;
    struct mt_rtos_task *owner = NULL, *current = NULL;
    for (size_t i = 0; i < tasks->list.count; i++) {
        struct mt_rtos_task *task = &tasks->list.items[i];
        if (task->is_current)
            current = task;
        if (task->state != MT_TASK_ENDED && ends_in(live, task) && (!owner || !owner->is_current))
            owner = task;
    }
    if (!owner || owner == current)
        return NULL;
    if (current)
        return current->stack.high ? mt_rtos_undo_switch(device, owner, current) : NULL;
    owner->is_current = true;
    return NULL;
}

struct mt_error *mt_rtos_settle_by_stack(struct mt_device *device, struct mt_rtos_tasks *tasks)
{
    struct mt_rtos_live_stack live;
    MT_TRY(mt_rtos_find_live_stack(device, &live));
    return mt_rtos_settle_current(device, tasks, &live);
}
