#include "rtos/freertos_stack.h"

#include "rtos/freertos_port.h"

/* Returns the end of a block of heap_2, heap_4 or heap_5, whose header has its size, or 0. */
static uint32_t heap_block_end(const struct mt_device *device, uint32_t address, uint32_t alignment)
{
    const uint32_t in_use = 0x80000000;
    uint32_t header = address - alignment;
    struct mt_device_value block = mt_value_at(device, "A_BLOCK_LINK", header);
    uint32_t size = mt_rtos_word(device, block, "xBlockSize");
    return size & in_use && size % alignment == 0 ? header + (size - in_use) : 0;
}

/* A block can be longer than the stack, whose last word keeps its fill, and the rest does not. */
static uint32_t trim_block(const struct mt_device *device, uint32_t end, uint32_t alignment)
{
    uint32_t word;
    for (uint32_t extra = 0; end && extra <= 3 * alignment; extra += alignment)
        if (mt_device_word(device, end - extra - 4, &word) && word == MT_FREERTOS_FILL)
            return end - extra;
    return end;
}

/* Whether no other stack and no control block begins inside these bounds. */
static bool is_private(const struct mt_rtos_tasks *tasks, uint32_t low, uint32_t high)
{
    for (size_t i = 0; i < tasks->list.count; i++) {
        const struct mt_rtos_task *task = &tasks->list.items[i];
        if ((task->stack.low > low && task->stack.low < high) ||
            (task->address >= low && task->address < high))
            return false;
    }
    return high > low;
}

/* Returns portBYTE_ALIGNMENT. Of the RISC-V ports, only that for RV32E has 8. */
static uint32_t alignment_of(const struct mt_device *device, const struct mt_rtos_tasks *tasks)
{
    enum { X16 = 16 };
    if (device->program->processor != MT_RV32)
        return 8;
    for (size_t i = 0; i < tasks->list.count; i++)
        if (tasks->list.items[i].registers.known[MT_PC])
            return tasks->list.items[i].registers.known[X16] ? 16 : 8;
    return 16;
}

/* The control block has the end of the stack only with configRECORD_STACK_HIGH_ADDRESS, and then
 * rounded down. Otherwise it is the end of the array or of the allocation. */
struct mt_error *mt_freertos_find_stack_end(struct mt_device *device,
                                            const struct mt_rtos_tasks *tasks,
                                            struct mt_rtos_task *task)
{
    uint32_t low = task->stack.low, alignment = alignment_of(device, tasks);
    uint32_t last = mt_rtos_word(device, mt_freertos_block(device, task->address), "pxEndOfStack");
    uint32_t size;
    MT_TRY(mt_rtos_array_size(device, low, &size));
    if (last) {
        bool array_fits = low + size - last - 1 < alignment;
        task->stack.high = low + (array_fits ? size : ((last - low) | (alignment - 1)) + 1);
        return NULL;
    }
    /* The control block is allocated right after the stack. That gives the end in heap_1, which has
     * no headers, and where an overflow has destroyed the stack's header. */
    bool is_heap_1 = !mt_value_global(device, "xNextFreeByte").lack &&
                     mt_value_at(device, "A_BLOCK_LINK", low).lack;
    uint32_t word, next_header = task->address - alignment;
    bool is_next = heap_block_end(device, task->address, alignment) &&
                   mt_device_word(device, next_header - 4, &word) && word == MT_FREERTOS_FILL;
    uint32_t ends[] = {low + size,
                       trim_block(device, heap_block_end(device, low, alignment), alignment),
                       is_next ? next_header : 0, is_heap_1 ? task->address : 0};
    for (size_t i = 0; i < MT_COUNT(ends) && !task->stack.high; i++)
        if (is_private(tasks, low, ends[i]))
            task->stack.high = ends[i];
    if (task->stack.high || !low)
        return NULL;
    return mt_device_note(device, "the size of some stacks is not known; set "
                                  "configRECORD_STACK_HIGH_ADDRESS to 1 to record it");
}
