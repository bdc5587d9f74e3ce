#include "rtos/freertos_port.h"

#include "unwind/unwind.h"

/* A layout's reader returns how well the words fit it, which is 0 if they do not. */

/* Cortex-M */

enum { NONE = -1, BASIC_EXC_RETURN = -3, FPU_EXC_RETURN = -19, XPSR_PADDED = 1 << 9 };
enum { BASIC_FRAME_SIZE = 32, FPU_FRAME_SIZE = 104 };

/* The ports that save on the task's stack. Places are in words from pxTopOfStack. After these words
 * come s16 to s31, if EXC_RETURN says so, and then the processor's frame. */
static const struct stack_layout {
    bool has_mpu;
    int8_t r4;
    int8_t exc_return;
    uint8_t size;
} stack_layouts[] = {
    {false, 0, NONE, 8}, /* ARM_CM3, and ARM_CM0 before 11.1 */
    {false, 0, 8, 9},    /* ARM_CM4F and ARM_CM7 */
    {false, 1, 0, 9},    /* ARM_CM0 */
    {false, 2, 1, 10},   /* Armv8-M */
    {false, 3, 2, 11},   /* with TrustZone */
    {false, 6, 5, 14},   /* with pointer authentication */
    {false, 7, 6, 15},   /* with both */
    {true, 1, NONE, 9},  /* before 10.6: ARM_CM3_MPU */
    {true, 1, 9, 10},    /* ARM_CM4_MPU */
    {true, 3, 2, 11},    /* Armv8-M */
    {true, 4, 3, 12},    /* with TrustZone */
};

/* The MPU ports from 10.6 on, which save in the control block, with a copy of the processor's
 * frame. Places are in words before pxTopOfStack. */
static const struct block_layout {
    uint8_t r4;
    uint8_t frame;
    uint8_t psp;
    uint8_t exc_return;
} block_layouts[] = {
    {18, 8, 9, 10}, /* ARM_CM3_MPU and ARM_CM4_MPU */
    {19, 11, 3, 1}, /* ARM_CM0 */
    {20, 12, 4, 1}, /* Armv8-M */
    {21, 13, 4, 1}, /* with TrustZone */
    {24, 16, 8, 5}, /* with pointer authentication */
    {25, 17, 8, 5}, /* with both */
};

static unsigned read_from_stack(const struct mt_device *device, const struct stack_layout *layout,
                                uint32_t top, struct mt_registers *registers)
{
    uint32_t exc_return = (uint32_t)BASIC_EXC_RETURN, r4 = top + 4U * (uint32_t)layout->r4;
    uint32_t rest = top + 4U * layout->size;
    if (layout->exc_return != NONE &&
        !mt_device_word(device, top + 4U * (uint32_t)layout->exc_return, &exc_return))
        return 0;
    if (!mt_rtos_returns_to_task(exc_return) || !mt_rtos_read_run(device, &r4, 4, 8, registers) ||
        (mt_rtos_saves_fpu(exc_return) &&
         !mt_rtos_read_run(device, &rest, MT_ARM_S0 + 16, 16, registers)) ||
        !mt_unstack_exception(device, rest, exc_return, registers))
        return 0;
    mt_register_set(registers, MT_PSP, rest);
    return layout->exc_return == NONE ? 1 : 2;
}

static unsigned read_from_block(const struct mt_device *device, const struct block_layout *layout,
                                uint32_t top, struct mt_registers *registers)
{
    static const uint8_t frame_order[] = {0, 1, 2, 3, 12, MT_ARM_LR, MT_PC, MT_XPSR};
    uint32_t exc_return, psp, r4 = top - 4U * layout->r4, frame = top - 4U * layout->frame;
    if (!mt_device_word(device, top - 4U * layout->exc_return, &exc_return) ||
        !mt_rtos_returns_to_task(exc_return) ||
        !mt_device_word(device, top - 4U * layout->psp, &psp) ||
        !mt_rtos_read_run(device, &r4, 4, 8, registers) ||
        !mt_rtos_read_saved(device, &frame, frame_order, MT_COUNT(frame_order), registers))
        return 0;
    uint32_t padding = registers->values[MT_XPSR] & XPSR_PADDED ? 4 : 0;
    mt_register_set(registers, MT_PSP, psp);
    mt_register_set(registers, MT_ARM_SP,
                    psp + (mt_rtos_saves_fpu(exc_return) ? FPU_FRAME_SIZE : BASIC_FRAME_SIZE) +
                        padding);
    return 1;
}

/* RISC-V. The pc comes first. Places are in words from pxTopOfStack. */

static const struct rv32_layout {
    uint8_t ra;   /* x5 and the higher registers follow it */
    uint8_t last; /* x31, or x15 for RV32E */
    uint8_t mstatus;
    uint8_t size;
    uint8_t float_size; /* of the registers that come before ra if mstatus says that they changed */
} rv32_layouts[] = {
    {1, 31, 29, 30, 0}, /* before 10.5 */
    {1, 31, 30, 31, 0}, /* before 11.3 */
    {1, 15, 14, 15, 0}, {2, 31, 1, 31, 0}, {2, 31, 1, 31, 1}, {2, 31, 1, 31, 2},
};

enum {
    /* In a trap from machine mode, MPP is 3, and the reserved bits are clear. */
    MSTATUS_CHECKED = 0x7F801815,
    MSTATUS_IN_TRAP = 0x1800,
    MSTATUS_FPU_DIRTY = 0x6000,
    MSTATUS_VECTORS_DIRTY = 0x600,
    FLOAT_WORDS = 33,
    MOST_CRITICAL_NESTING = 255,
};

static unsigned read_rv32(const struct mt_device *device, const struct rv32_layout *layout,
                          uint32_t top, struct mt_registers *registers)
{
    uint32_t mstatus, at = top;
    if (!mt_device_word(device, top + 4U * layout->mstatus, &mstatus) ||
        (mstatus & MSTATUS_CHECKED) != MSTATUS_IN_TRAP ||
        (layout->mstatus == 1 && (mstatus & MSTATUS_VECTORS_DIRTY) == MSTATUS_VECTORS_DIRTY) ||
        !mt_rtos_read_saved(device, &at, &(uint8_t){MT_PC}, 1, registers))
        return 0;
    if ((mstatus & MSTATUS_FPU_DIRTY) == MSTATUS_FPU_DIRTY)
        top += 4U * FLOAT_WORDS * layout->float_size;
    at = top + 4U * layout->ra;
    if (!mt_rtos_read_run(device, &at, MT_RV_RA, 1, registers) ||
        !mt_rtos_read_run(device, &at, 5, layout->last - 4U, registers))
        return 0;
    mt_register_set(registers, MT_RV_SP, top + 4U * layout->size);
    uint32_t nesting = 0;
    if (layout->size % 2 &&
        (!mt_device_word(device, at, &nesting) || nesting > MOST_CRITICAL_NESTING))
        return 0;
    /* Optimized code may keep other things in ra. */
    return mt_image_is_code(device->program->image, registers->values[MT_RV_RA]) ? 2 : 1;
}

/* A task yields with this instruction, and the one after it often belongs to another line. */
static bool follows_ecall(const struct mt_device *device, const struct mt_registers *registers)
{
    enum { ECALL = 0x73 };
    uint32_t word;
    return registers->known[MT_PC] && mt_device_word(device, registers->values[MT_PC] - 4, &word) &&
           word == ECALL;
}

/* Choosing a layout */

enum family { ON_STACK, ON_STACK_WITH_MPU, IN_BLOCK, RISC_V };

static enum family family_of(const struct mt_device *device, const struct mt_rtos_task *task)
{
    struct mt_device_value block = mt_freertos_block(device, task->address);
    if (device->program->processor == MT_RV32)
        return RISC_V;
    if (mt_value_member(device, block, "xMPUSettings").lack)
        return ON_STACK;
    return mt_value_member(device, block, "xMPUSettings.ulContext").lack ? ON_STACK_WITH_MPU
                                                                         : IN_BLOCK;
}

static uint32_t top_of(const struct mt_device *device, const struct mt_rtos_task *task)
{
    return mt_rtos_word(device, mt_freertos_block(device, task->address), "pxTopOfStack");
}

enum { MOST_LAYOUTS = MT_COUNT(stack_layouts) };

static unsigned read_layout(const struct mt_device *device, enum family family, size_t layout,
                            uint32_t top, struct mt_registers *registers)
{
    unsigned fit = 0;
    *registers = (struct mt_registers){0};
    if (family == RISC_V) {
        if (layout < MT_COUNT(rv32_layouts))
            fit = read_rv32(device, &rv32_layouts[layout], top, registers);
    } else if (family == IN_BLOCK) {
        if (layout < MT_COUNT(block_layouts))
            fit = read_from_block(device, &block_layouts[layout], top, registers);
    } else if (stack_layouts[layout].has_mpu == (family == ON_STACK_WITH_MPU)) {
        fit = read_from_stack(device, &stack_layouts[layout], top, registers);
    }
    return fit && mt_rtos_is_context(device, registers) ? fit : 0;
}

void mt_freertos_read_contexts(const struct mt_device *device, struct mt_rtos_tasks *tasks)
{
    if (!tasks->list.count)
        return;
    enum family family = family_of(device, tasks->list.items);
    struct mt_registers registers;
    unsigned scores[MOST_LAYOUTS] = {0}, best = 0;
    for (size_t i = 0; i < tasks->list.count; i++) {
        uint32_t top = top_of(device, &tasks->list.items[i]);
        for (size_t layout = 0; layout < MOST_LAYOUTS; layout++) {
            scores[layout] += read_layout(device, family, layout, top, &registers);
            best = MT_MAX(best, scores[layout]);
        }
    }
    /* Where several layouts fit equally well, they must agree. */
    for (size_t i = 0; i < tasks->list.count; i++) {
        struct mt_rtos_task *task = &tasks->list.items[i];
        for (size_t layout = 0; layout < MOST_LAYOUTS; layout++) {
            if (scores[layout] != best ||
                !read_layout(device, family, layout, top_of(device, task), &registers))
                continue;
            if (task->registers.known[MT_PC] &&
                memcmp(task->registers.values, registers.values, sizeof registers.values) != 0) {
                task->registers = (struct mt_registers){0};
                break;
            }
            task->registers = registers;
        }
        task->pc_returns = family == RISC_V && follows_ecall(device, &task->registers);
    }
}

/* Returns the end of the frame that the processor stacked for the task's system call, or 0. */
static uint32_t system_call_sp(const struct mt_device *device, const struct mt_rtos_task *task)
{
    return mt_rtos_word(device, mt_freertos_block(device, task->address),
                        "xMPUSettings.xSystemCallStackInfo.pulTaskStack");
}

/* Finds r4 to r11 as they were when the outermost function of a walk was called. */
static struct mt_error *restore_kept(const struct mt_device *device, const struct mt_stack *stack,
                                     struct mt_registers *registers)
{
    if (!stack->frames.count || stack->note.size)
        return NULL;
    const struct mt_stack_frame *frame = MT_VEC_LAST(&stack->frames);
    struct mt_frame_rules rules;
    bool found;
    MT_TRY(mt_debug_frame_rules(device->program->debug, frame->lookup, &rules, &found));
    for (unsigned i = 4; found && frame->has_cfa && !frame->is_guess && i <= 11; i++) {
        const struct mt_frame_rule *rule = &rules.registers[i];
        uint32_t at = frame->cfa + (uint32_t)rule->offset;
        if (rule->kind == MT_RULE_AT_OFFSET)
            mt_rtos_read_run(device, &at, i, 1, registers);
        else if (rule->kind == MT_RULE_NONE && frame->registers.known[i])
            mt_register_set(registers, i, frame->registers.values[i]);
    }
    return NULL;
}

struct mt_error *mt_freertos_leave_system_call(struct mt_device *device, struct mt_rtos_task *task)
{
    const struct mt_registers *inner = &task->registers;
    uint32_t frame = system_call_sp(device, task);
    if (!frame || !inner->known[MT_PC])
        return NULL;
    bool has_fpu = inner->values[MT_ARM_SP] - inner->values[MT_PSP] >= FPU_FRAME_SIZE;
    frame -= has_fpu ? FPU_FRAME_SIZE : BASIC_FRAME_SIZE;
    struct mt_registers outer = {0};
    if (!mt_unstack_exception(device, frame,
                              (uint32_t)(has_fpu ? FPU_EXC_RETURN : BASIC_EXC_RETURN), &outer) ||
        !mt_rtos_is_context(device, &outer))
        return mt_device_note(device, "the backtrace of task '%.*s' ends at its system call",
                              MT_STR_ARG(mt_buf_str(&task->name)));
    struct mt_stack stack = {0};
    struct mt_error *error = mt_unwind(device, inner, false, (struct mt_stack_bounds){0}, &stack);
    if (!error)
        error = restore_kept(device, &stack, &outer);
    mt_stack_deinit(&stack);
    task->registers = outer;
    return error
               ? error
               : mt_device_note(device,
                                "the backtrace of task '%.*s' leaves out the kernel's side of its "
                                "system call",
                                MT_STR_ARG(mt_buf_str(&task->name)));
}

uint32_t mt_freertos_saved_sp(const struct mt_device *device, const struct mt_rtos_task *task)
{
    if (family_of(device, task) != IN_BLOCK)
        return top_of(device, task);
    uint32_t caller = system_call_sp(device, task);
    return caller ? caller : task->registers.values[MT_PSP];
}
