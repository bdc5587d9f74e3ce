#include "rtos/threadx.h"

#include <inttypes.h>

#include "rtos/kernel_frame.h"

#define THREAD "TX_THREAD_STRUCT"

/* The values of tx_thread_state. */
enum {
    TX_READY,
    TX_COMPLETED,
    TX_TERMINATED,
    TX_SUSPENDED,
    TX_SLEEP,
    TX_QUEUE_SUSP,
    TX_SEMAPHORE_SUSP,
    TX_EVENT_FLAG,
    TX_BLOCK_MEMORY,
    TX_BYTE_MEMORY,
    TX_IO_DRIVER,
    TX_FILE,
    TX_TCP_IP,
    TX_MUTEX_SUSP,
    TX_PRIORITY_CHANGE,
};

enum { THREAD_ID = 0x54485244, WAIT_FOR_ALL_FLAGS = 2 };

static const uint32_t stack_fill = 0xEFEFEFEF;
static const uint32_t initializing = 0xF0F0F0F0; /* _tx_thread_system_state is this or more */

/* What a thread waits for in each state. */
static const struct object {
    const char *kind;
    const char *type;
    const char *name;
} objects[] = {
    [TX_QUEUE_SUSP] = {"queue", "TX_QUEUE_STRUCT", "tx_queue_name"},
    [TX_SEMAPHORE_SUSP] = {"semaphore", "TX_SEMAPHORE_STRUCT", "tx_semaphore_name"},
    [TX_EVENT_FLAG] = {"event group", "TX_EVENT_FLAGS_GROUP_STRUCT", "tx_event_flags_group_name"},
    [TX_BLOCK_MEMORY] = {"block pool", "TX_BLOCK_POOL_STRUCT", "tx_block_pool_name"},
    [TX_BYTE_MEMORY] = {"byte pool", "TX_BYTE_POOL_STRUCT", "tx_byte_pool_name"},
    [TX_IO_DRIVER] = {"driver", NULL, NULL},
    [TX_FILE] = {"FileX object", NULL, NULL},
    [TX_TCP_IP] = {"NetX object", NULL, NULL},
    [TX_MUTEX_SUSP] = {"mutex", "TX_MUTEX_STRUCT", "tx_mutex_name"},
};

/* Saved registers. Nothing in them tells the ports apart, so the code that saves them is read. */

enum port { UNKNOWN_PORT, THUMB_2, THUMB_1, RV32, RV32_FPU };

static enum port find_cortex_m_port(const struct mt_image *image)
{
    enum { REACH = 512 }; /* the PendSV handler follows this function */
    uint64_t address;
    struct mt_code found;
    if (!mt_image_find_function(image, "_tx_thread_schedule", &address) ||
        !mt_image_code_at(image, address, &found))
        return UNKNOWN_PORT;
    struct mt_str code = {(const char *)found.bytes, MT_MIN(found.after, REACH)};
    if (mt_str_has(code, "\x2C\xE9\xF0\x0F")) /* stmdb r12!, {r4-r11} */
        return THUMB_2;
    if (mt_str_has(code, "\xF0\xC3\x44\x46")) /* stm r3!, {r4-r7}; mov r4, r8 */
        return THUMB_1;
    return UNKNOWN_PORT;
}

/* _tx_thread_system_return() has no function symbol, but no compiler writes its first instructions:
 * "addi sp, sp, -64; sw zero, 0(sp); sw ra, 52(sp)", or "addi sp, sp, -116" with an FPU. */
static struct mt_error *find_rv32_port(const struct mt_image *image, enum port *port)
{
    const struct mt_str compressed = MT_STR("\x39\x71\x02\xC0\x06\xDA");
    const struct mt_str plain = MT_STR("\x13\x01\x01\xFC\x23\x20\x01\x00\x23\x2A\x11\x02");
    struct mt_loaded_section section;
    for (size_t at = 0; *port != RV32 && mt_image_next_section(image, &at, &section);) {
        struct mt_str code;
        bool writable;
        if (!section.executable)
            continue;
        MT_TRY(mt_image_bytes_at(image, section.address, section.size, &code, &writable));
        if (mt_str_find(code, compressed) != MT_STR_NOWHERE ||
            mt_str_find(code, plain) != MT_STR_NOWHERE)
            *port = RV32;
        else if (mt_str_has(code, "\x13\x01\xC1\xF8"))
            *port = RV32_FPU;
    }
    return NULL;
}

static bool read_cortex_m(const struct mt_device *device, enum port port, uint32_t at,
                          struct mt_registers *registers)
{
    static const uint8_t thumb_1[] = {8, 9, 10, 11, 4, 5, 6, 7};
    uint32_t exc_return;
    if (!mt_device_word(device, at, &exc_return) || !mt_rtos_returns_to_task(exc_return))
        return false;
    at += 4;
    if (mt_rtos_saves_fpu(exc_return) &&
        !mt_rtos_read_run(device, &at, MT_ARM_S0 + 16, 16, registers))
        return false;
    return (port == THUMB_1 ? mt_rtos_read_saved(device, &at, thumb_1, 8, registers)
                            : mt_rtos_read_run(device, &at, 4, 8, registers)) &&
           mt_unstack_exception(device, at, exc_return, registers);
}

/* The first word says whether an interrupt stopped the thread. It and s1 to s11 are written only
 * when the interrupt ends with a switch. */
static bool read_rv32(const struct mt_device *device, enum port port, uint32_t sp,
                      struct mt_rtos_task *task)
{
    static const uint8_t kept[] = {27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 9, 8};
    static const uint8_t others[] = {31, 30, 29, 28, 7,  6,  5,        17,           16,
                                     15, 14, 13, 12, 11, 10, MT_RV_RA, MT_SKIP_WORD, MT_PC};
    struct mt_registers *registers = &task->registers;
    uint32_t interrupted = 1, at = sp + 4;
    if ((!task->is_current && !mt_device_word(device, sp, &interrupted)) || interrupted > 1 ||
        !mt_rtos_read_saved(device, &at, kept, MT_COUNT(kept), registers))
        return false;
    for (size_t i = 0; task->is_current && i + 1 < MT_COUNT(kept); i++)
        registers->known[kept[i]] = false;
    if (interrupted) {
        mt_register_set(registers, MT_RV_SP, sp + (port == RV32_FPU ? 260 : 128));
        return mt_rtos_read_saved(device, &at, others, MT_COUNT(others), registers);
    }
    task->pc_returns = true;
    mt_register_set(registers, MT_RV_SP, sp + (port == RV32_FPU ? 116 : 64));
    return mt_rtos_read_saved(device, &at, &(uint8_t){MT_PC}, 1, registers);
}

static struct mt_error *read_context(struct mt_device *device, enum port port, uint32_t sp,
                                     struct mt_rtos_task *task)
{
    if (port == UNKNOWN_PORT)
        return mt_device_note(device, "this port of ThreadX saves registers in a way that is not "
                                      "known, so waiting tasks have no backtrace");
    if ((device->program->processor == MT_RV32
             ? read_rv32(device, port, sp, task)
             : read_cortex_m(device, port, sp, &task->registers)) &&
        mt_rtos_is_context(device, &task->registers))
        return NULL;
    task->registers = (struct mt_registers){0};
    return mt_rtos_note_no_context(device, task, sp);
}

/* Threads */

static struct mt_error *describe_wait(const struct mt_device *device, struct mt_device_value thread,
                                      uint32_t state, struct mt_rtos_task *task)
{
    const struct object *row = &objects[state];
    uint32_t address = mt_rtos_word(device, thread, "tx_thread_suspend_control_block");
    if (!address)
        return NULL;
    struct mt_buf name = {0};
    if (row->type) {
        struct mt_device_value object = mt_value_at(device, row->type, address);
        mt_rtos_put_name(device, object, row->name, &name);
        if (state == TX_MUTEX_SUSP)
            task->holder = mt_rtos_word(device, object, "tx_mutex_owner");
        if (state == TX_QUEUE_SUSP && mt_rtos_word(device, object, "tx_queue_enqueued"))
            mt_buf_puts(&task->waits_for, "space in ");
    }
    if (state == TX_EVENT_FLAG) {
        bool all = mt_rtos_word(device, thread, "tx_thread_suspend_option") & WAIT_FOR_ALL_FLAGS;
        mt_buf_printf(&task->waits_for, "%s of the bits 0x%" PRIx32 " of ", all ? "all" : "any",
                      mt_rtos_word(device, thread, "tx_thread_suspend_info"));
    }
    struct mt_error *error =
        mt_rtos_put_object(device, row->kind, mt_buf_str(&name), address, &task->waits_for);
    mt_buf_deinit(&name);
    return error;
}

static enum mt_task_state state_of(int64_t state)
{
    switch (state) {
    case TX_READY:
    case TX_PRIORITY_CHANGE:
        return MT_TASK_READY;
    case TX_COMPLETED:
    case TX_TERMINATED:
        return MT_TASK_ENDED;
    case TX_SUSPENDED:
        return MT_TASK_SUSPENDED;
    case TX_SLEEP:
        return MT_TASK_SLEEPING;
    default:
        return state >= TX_QUEUE_SUSP && state <= TX_MUTEX_SUSP ? MT_TASK_BLOCKED : MT_TASK_UNKNOWN;
    }
}

static struct mt_error *add_thread(const struct mt_device *device, uint32_t address,
                                   bool is_current, struct mt_rtos_tasks *tasks)
{
    struct mt_rtos_task *task;
    MT_TRY(mt_rtos_task_add(tasks, address, &task));
    struct mt_device_value thread = mt_value_at(device, THREAD, address);
    task->is_current = is_current;
    mt_rtos_put_name(device, thread, "tx_thread_name", &task->name);
    task->has_priority = mt_rtos_number(device, thread, "tx_thread_priority", &task->priority);
    task->stack.low = mt_rtos_word(device, thread, "tx_thread_stack_start");
    task->stack.high = task->stack.low + mt_rtos_word(device, thread, "tx_thread_stack_size");
    int64_t state;
    if (is_current)
        task->state = MT_TASK_RUNNING;
    else if (mt_rtos_number(device, thread, "tx_thread_state", &state))
        task->state = state_of(state);
    if (task->state == MT_TASK_BLOCKED)
        MT_TRY(describe_wait(device, thread, (uint32_t)state, task));
    return mt_buf_error(&task->name);
}

static bool is_thread(const struct mt_device *device, uint32_t node, const void *data)
{
    (void)data;
    return mt_rtos_word(device, mt_value_at(device, THREAD, node), "tx_thread_id") == THREAD_ID;
}

static struct mt_error *add_threads(struct mt_device *device, uint32_t first, uint32_t current,
                                    struct mt_rtos_tasks *tasks)
{
    struct mt_rtos_list list = {.what = "ThreadX's list of threads",
                                .first = first,
                                .end = first,
                                .is_ring = true,
                                .is_node = is_thread};
    if (!mt_rtos_offset(device, THREAD, "tx_thread_created_next", &list.next_offset) ||
        !mt_rtos_offset(device, THREAD, "tx_thread_created_previous", &list.previous_offset))
        return mt_device_note(device, "this version of ThreadX has a TX_THREAD that is not known, "
                                      "so its tasks cannot be listed");
    mt_device_word(device, (uint64_t)first + list.previous_offset, &list.last);
    struct mt_rtos_nodes nodes = {0};
    struct mt_error *error = mt_rtos_walk(device, &list, &nodes);
    for (size_t i = 0; !error && i < nodes.list.count; i++)
        error = add_thread(device, nodes.list.items[i], nodes.list.items[i] == current, tasks);
    MT_VEC_FREE(&nodes.list);
    if (error || !current || mt_rtos_task_at(tasks, current))
        return error;
    if (is_thread(device, current, NULL))
        return add_thread(device, current, true, tasks);
    return mt_rtos_note_no_current(device, current);
}

struct mt_error *mt_threadx_find(struct mt_device *device, struct mt_rtos_tasks *tasks)
{
    int64_t first;
    if (!mt_rtos_number(device, mt_value_global(device, "_tx_thread_created_ptr"), NULL, &first))
        return mt_device_note(device, "ThreadX's variables are not in the dump, so its tasks "
                                      "cannot be listed");
    uint32_t current =
        mt_rtos_word(device, mt_value_global(device, "_tx_thread_current_ptr"), NULL);
    uint32_t nesting =
        mt_rtos_word(device, mt_value_global(device, "_tx_thread_system_state"), NULL);
    if (nesting >= initializing)
        MT_TRY(mt_device_note(device, "the scheduler had not started"));
    MT_TRY(add_threads(device, (uint32_t)first, current, tasks));
    MT_TRY(mt_rtos_settle_by_stack(device, tasks));
    enum port port = UNKNOWN_PORT;
    if (device->program->processor == MT_RV32)
        MT_TRY(find_rv32_port(device->program->image, &port));
    else
        port = find_cortex_m_port(device->program->image);
    bool trap_saved = device->program->processor == MT_RV32 && nesting && nesting < initializing;
    bool is_filled = mt_rtos_fills_stacks(device, tasks, stack_fill);
    for (size_t i = 0; i < tasks->list.count; i++) {
        struct mt_rtos_task *task = &tasks->list.items[i];
        struct mt_device_value thread = mt_value_at(device, THREAD, task->address);
        uint32_t sp = 0;
        if (!task->is_current || trap_saved) {
            sp = mt_rtos_word(device, thread, "tx_thread_stack_ptr");
            MT_TRY(read_context(device, port, sp, task));
        }
        int64_t fill = stack_fill;
        bool is_random = mt_rtos_number(device, thread, "tx_thread_stack_fill_value", &fill);
        mt_rtos_measure_stack(device, task, sp, (uint32_t)fill, is_filled || is_random);
    }
    return NULL;
}
