/* Every thread and every object that a thread can wait for begins with an rt_object, which links it
 * into the list of its class. A thread's second link is in the list of whatever it waits for. */
#include "rtos/rt_thread.h"

#include <inttypes.h>

#include "rtos/kernel_frame.h"
#include "unwind/exception_frame.h"

enum {
    STACK_FILL = 0x23232323, /* '#' */
    STATE_MASK = 7,
    RUNNING_STATE = 3,
    STATIC_OBJECT = 0x80,
    TIMER_IS_ACTIVE = 1,
};

#define THREAD_CLASS "RT_Object_Class_Thread"

struct reader {
    struct mt_device *device;
    struct mt_rtos_tasks *tasks;
    const struct mt_type *classes;
    uint32_t object_link; /* the offsets of a thread's two links */
    uint32_t wait_link;
    /* The members that have moved between versions. */
    const char *state;
    const char *priority;
    bool has_states_of_5;
    bool is_list_whole;
    struct mt_rtos_live_stack live;
};

static const struct wait_list {
    const char *class_name;
    const char *type;
    const char *head;
    const char *words;
} wait_lists[] = {
    {"RT_Object_Class_Mutex", "rt_mutex", "parent.suspend_thread", "mutex"},
    {"RT_Object_Class_Semaphore", "rt_semaphore", "parent.suspend_thread", "semaphore"},
    {"RT_Object_Class_Event", "rt_event", "parent.suspend_thread", "event"},
    {"RT_Object_Class_MailBox", "rt_mailbox", "parent.suspend_thread", "mailbox"},
    {"RT_Object_Class_MailBox", "rt_mailbox", "suspend_sender_thread", "space in mailbox"},
    {"RT_Object_Class_MessageQueue", "rt_messagequeue", "parent.suspend_thread", "queue"},
    {"RT_Object_Class_MessageQueue", "rt_messagequeue", "suspend_sender_thread", "space in queue"},
    {"RT_Object_Class_MemPool", "rt_mempool", "suspend_thread", "memory pool"},
};

static bool is_of_class(const struct reader *reader, uint32_t address, const char *class_name)
{
    int64_t type;
    if (!mt_rtos_number(reader->device, mt_value_at(reader->device, "rt_object", address), "type",
                        &type))
        return false;
    for (size_t i = 0; i < reader->classes->count; i++)
        if (mt_str_equal(reader->classes->enumerators[i].name, mt_str_of(class_name)))
            return reader->classes->enumerators[i].value == (type & ~STATIC_OBJECT);
    return false;
}

/* Whether there is such an object: it has the class, and a neighbour in its list links back. */
static bool is_object(const struct reader *reader, uint32_t address, const char *class_name)
{
    const struct mt_device *device = reader->device;
    struct mt_device_value object = mt_value_at(device, "rt_object", address);
    uint32_t link = address + reader->object_link;
    return is_of_class(reader, address, class_name) &&
           (mt_rtos_word(device, object, "list.next.prev") == link ||
            mt_rtos_word(device, object, "list.prev.next") == link);
}

static bool is_thread_link(const struct mt_device *device, uint32_t link, const void *data)
{
    (void)device;
    const struct reader *reader = data;
    return is_of_class(reader, link - reader->object_link, THREAD_CLASS);
}

static bool learn_layout(struct reader *reader)
{
    const struct mt_device *device = reader->device;
    uint32_t offset;
    uint64_t address;
    bool is_nested = mt_rtos_offset(device, "rt_thread", "sched_thread_ctx", &offset); /* 5.1 */
    reader->state = is_nested ? "sched_thread_ctx.stat" : "stat";
    reader->priority =
        is_nested ? "sched_thread_ctx.sched_thread_priv.current_priority" : "current_priority";
    /* The states were numbered anew when a suspension got a flag. */
    reader->has_states_of_5 =
        mt_rtos_offset(device, "rt_thread", "parent", &offset) ||
        mt_rtos_offset(device, "rt_thread", "taken_object_list", &offset) ||
        mt_image_find_function(device->program->image, "rt_thread_suspend_with_flag", &address);
    reader->classes = mt_value_at(device, "rt_object_class_type", 0).type;
    return reader->classes && reader->classes->kind == MT_TYPE_ENUM &&
           mt_rtos_offset(device, "rt_object", "list", &reader->object_link) &&
           mt_rtos_offset(device, "rt_thread", reader->state, &offset) &&
           mt_rtos_offset(device, "rt_thread",
                          is_nested ? "sched_thread_ctx.thread_list_node" : "tlist",
                          &reader->wait_link);
}

/* What a thread waits for */

/* Follows one kind of link from a thread, past other threads, to the head of their list. Returns 0
 * if a link is damaged or absent. */
static uint32_t find_head(const struct reader *reader, uint32_t start, const char *forth,
                          const char *back)
{
    const struct mt_device *device = reader->device;
    uint32_t link = start;
    for (size_t i = 0; i < MT_MOST_LIST_NODES; i++) {
        uint32_t next = mt_rtos_word(device, mt_value_at(device, "rt_list_node", link), forth);
        if (next == start ||
            mt_rtos_word(device, mt_value_at(device, "rt_list_node", next), back) != link)
            return 0;
        link = next;
        uint32_t thread = link - reader->wait_link;
        if (!mt_rtos_task_at(reader->tasks, thread) && !is_object(reader, thread, THREAD_CLASS))
            return link;
    }
    return 0;
}

static struct mt_error *name_wait(const struct reader *reader, struct mt_rtos_task *task)
{
    struct mt_device *device = reader->device;
    uint32_t link = task->address + reader->wait_link;
    uint32_t head = find_head(reader, link, "next", "prev");
    if (!head)
        head = find_head(reader, link, "prev", "next");
    if (!head)
        return mt_device_note(device,
                              "the list in which task '%.*s' waits is damaged or not in the dump",
                              MT_STR_ARG(mt_buf_str(&task->name)));
    for (const struct wait_list *row = wait_lists; row < wait_lists + MT_COUNT(wait_lists); row++) {
        uint32_t offset;
        if (!mt_rtos_offset(device, row->type, row->head, &offset) ||
            !is_object(reader, head - offset, row->class_name))
            continue;
        uint32_t object = head - offset;
        struct mt_buf name = {0};
        mt_rtos_put_name(device, mt_value_at(device, "rt_object", object), "name", &name);
        task->holder = mt_rtos_word(device, mt_value_at(device, row->type, object), "owner");
        struct mt_error *error =
            mt_rtos_put_object(device, row->words, mt_buf_str(&name), object, &task->waits_for);
        mt_buf_deinit(&name);
        return error;
    }
    return mt_rtos_put_object(device, "wait list", MT_STR(""), head, &task->waits_for);
}

static struct mt_error *read_state(const struct reader *reader, struct mt_device_value thread,
                                   struct mt_rtos_task *task)
{
    enum { INVALID, NEW, READY, WAITING, RUNNING, CLOSED };
    static const uint8_t before_5[STATE_MASK + 1] = {NEW, READY, WAITING, RUNNING, CLOSED};
    static const uint8_t from_5[STATE_MASK + 1] = {NEW,     CLOSED,  READY,   RUNNING,
                                                   WAITING, WAITING, WAITING, WAITING};
    const struct mt_device *device = reader->device;
    int64_t number, timer;
    uint32_t link = task->address + reader->wait_link, next;
    if (!mt_rtos_number(device, thread, reader->state, &number))
        return NULL;
    switch ((reader->has_states_of_5 ? from_5 : before_5)[number & STATE_MASK]) {
    case NEW:
        task->state = MT_TASK_SUSPENDED;
        mt_buf_puts(&task->waits_for, "its start");
        break;
    case READY:
        task->state = MT_TASK_READY;
        break;
    case RUNNING:
        task->state = MT_TASK_RUNNING;
        break;
    case CLOSED:
        task->state = MT_TASK_ENDED;
        break;
    case WAITING:
        if (mt_device_word(device, link, &next) && next != link) {
            task->state = MT_TASK_BLOCKED;
            return name_wait(reader, task);
        }
        if (mt_rtos_number(device, thread, "thread_timer.parent.flag", &timer))
            task->state = timer & TIMER_IS_ACTIVE ? MT_TASK_SLEEPING : MT_TASK_SUSPENDED;
        break;
    default:
        break;
    }
    return NULL;
}

/* Saved registers. Each port declares what it saves, in order to build a new thread's stack. */

static bool read_cortex_m(const struct mt_device *device, uint32_t sp, struct mt_rtos_task *task)
{
    struct mt_device_value frame = mt_value_at(device, "stack_frame", sp);
    struct mt_device_value stacked = mt_value_member(device, frame, "exception_stack_frame");
    if (stacked.lack || !mt_rtos_read_frame(device, frame, &task->registers))
        return false;
    /* Armv8-M ports keep EXC_RETURN. The others keep a flag, if they use the FPU. */
    int64_t exc_return, flag = 0;
    if (!mt_rtos_number(device, frame, "lr", &exc_return)) {
        if (mt_rtos_number(device, frame, "flag", &flag) && flag > 1)
            return false;
        exc_return = flag ? 0xFFFFFFED : 0xFFFFFFFD;
    }
    uint32_t address = stacked.address;
    return mt_rtos_returns_to_task((uint32_t)exc_return) &&
           (!mt_rtos_saves_fpu((uint32_t)exc_return) ||
            mt_rtos_read_run(device, &address, MT_ARM_S0 + 16, 16, &task->registers)) &&
           mt_unstack_exception(device, address, (uint32_t)exc_return, &task->registers);
}

/* The port's fault handler pushes EXC_RETURN and r4 to r11 onto the thread's stack, and leaves PSP
 * below them. This moves it back to the exception frame, where the unwinder expects it. */
static void restore_psp(struct mt_device *device)
{
    struct mt_registers *live = &device->registers;
    uint32_t psp = live->values[MT_PSP], offset, exc_return;
    if (!live->known[MT_PSP] || !live->known[MT_XPSR] ||
        !mt_is_fault_exception(live->values[MT_XPSR]) ||
        !mt_rtos_offset(device, "stack_frame", "exception_stack_frame", &offset) ||
        !mt_device_word(device, psp, &exc_return) || !mt_rtos_returns_to_task(exc_return))
        return;
    /* Later versions push s16 to s31 too. */
    for (uint32_t floats = 0; floats <= (mt_rtos_saves_fpu(exc_return) ? 64 : 0); floats += 64) {
        struct mt_registers stacked = {0};
        uint32_t address = psp + 4 + offset + floats;
        if (mt_unstack_exception(device, address, exc_return, &stacked) &&
            mt_exception_frame_is_possible(device, &stacked)) {
            live->values[MT_PSP] = address;
            return;
        }
    }
}

static bool read_rv32(const struct mt_device *device, uint32_t sp, struct mt_rtos_task *task)
{
    struct mt_registers *registers = &task->registers;
    struct mt_device_value frame = mt_value_at(device, "rt_hw_stack_frame", sp);
    if (!mt_rtos_read_frame(device, frame, registers))
        return false;
    mt_register_set(registers, MT_RV_SP, sp + (uint32_t)frame.type->size);
    /* A thread that calls the switch itself resumes at its return address. */
    task->pc_returns = registers->values[MT_PC] == registers->values[MT_RV_RA];
    return true;
}

static struct mt_error *read_stack(const struct reader *reader, struct mt_rtos_task *task)
{
    struct mt_device *device = reader->device;
    if (task->state == MT_TASK_ENDED || (!task->stack.low && !task->is_current))
        return NULL;
    bool runs = task->state == MT_TASK_RUNNING;
    uint32_t sp = mt_rtos_word(device, mt_value_at(device, "rt_thread", task->address), "sp");
    mt_rtos_measure_stack(device, task, runs ? mt_rtos_live_sp(&reader->live, task) : sp,
                          STACK_FILL, true);
    if (runs)
        return NULL;
    bool is_read = device->program->processor == MT_CORTEX_M ? read_cortex_m(device, sp, task)
                                                             : read_rv32(device, sp, task);
    if (is_read && mt_rtos_is_context(device, &task->registers))
        return NULL;
    task->registers = (struct mt_registers){0};
    return mt_rtos_note_no_context(device, task, sp);
}

/* Threads */

static struct mt_error *note_damage(const struct reader *reader, struct mt_rtos_task *task,
                                    uint32_t size)
{
    /* rt_thread_create() tends to put a thread's stack just above its control block. */
    if (task->is_current && reader->live.innermost < task->address + size &&
        reader->live.outermost > task->address + size)
        task->overflowed = true;
    return mt_device_note(reader->device,
                          "the control block of the task at 0x%08" PRIx32 " is overwritten",
                          task->address);
}

static struct mt_error *read_thread(const struct reader *reader, struct mt_rtos_task *task)
{
    struct mt_device *device = reader->device;
    struct mt_device_value thread = mt_value_at(device, "rt_thread", task->address);
    bool has_class = is_of_class(reader, task->address, THREAD_CLASS);
    if (has_class)
        mt_rtos_put_name(device, mt_value_at(device, "rt_object", task->address), "name",
                         &task->name);
    /* The timer points back to its thread. A stack that grows into the block reaches the timer
     * before the other members that are read here. */
    int64_t self;
    if (!mt_rtos_number(device, thread, "thread_timer.parameter", &self))
        return mt_device_note(device,
                              "the control block of the task at 0x%08" PRIx32 " is not in the dump",
                              task->address);
    if (self != task->address || (!has_class && !task->is_current))
        return note_damage(reader, task, (uint32_t)thread.type->size);
    task->has_priority = mt_rtos_number(device, thread, reader->priority, &task->priority);
    task->stack.low = mt_rtos_word(device, thread, "stack_addr");
    task->stack.high = task->stack.low + mt_rtos_word(device, thread, "stack_size");
    return read_state(reader, thread, task);
}

static struct mt_error *list_threads(struct reader *reader)
{
    struct mt_device *device = reader->device;
    struct mt_device_value lists = mt_value_global(device, "_object_container");
    if (lists.lack == MT_NO_SUCH_NAME)
        lists = mt_value_global(device, "rt_object_container");
    struct mt_device_value head =
        mt_value_member(device, mt_value_index(device, lists, 0), "object_list");
    int64_t first;
    if (!mt_rtos_number(device, head, "next", &first))
        return mt_device_note(device, "RT-Thread's list of threads is not in the dump");
    struct mt_rtos_list list = {.what = "RT-Thread's list of threads",
                                .first = (uint32_t)first,
                                .end = head.address,
                                .last = mt_rtos_word(device, head, "prev"),
                                .previous_offset = 4,
                                .is_node = is_thread_link,
                                .data = reader};
    struct mt_rtos_nodes nodes = {0};
    struct mt_rtos_task *task;
    struct mt_error *error = mt_rtos_walk(device, &list, &nodes);
    /* The newest thread is the first. */
    for (size_t i = nodes.list.count; !error && i--;)
        error = mt_rtos_task_add(reader->tasks, nodes.list.items[i] - reader->object_link, &task);
    reader->is_list_whole = nodes.is_whole;
    MT_VEC_FREE(&nodes.list);
    return error;
}

/* Finds the thread whose registers the processor holds, or 0 before the first one. The port knows
 * that while it has a switch to make, and on a Cortex-M at all times. */
static bool ask_port(const struct mt_device *device, uint32_t *thread)
{
    int64_t is_pending, sp_address;
    uint32_t offset;
    if (!mt_value_integer(device, mt_value_global(device, "rt_thread_switch_interrupt_flag"),
                          &is_pending) ||
        (!is_pending && device->program->processor != MT_CORTEX_M))
        return false;
    const char *name = is_pending ? "rt_interrupt_from_thread" : "rt_interrupt_to_thread";
    if (!mt_value_integer(device, mt_value_global(device, name), &sp_address) ||
        !mt_rtos_offset(device, "rt_thread", "sp", &offset))
        return false;
    *thread = sp_address ? (uint32_t)sp_address - offset : 0;
    return is_pending || sp_address;
}

/* From version 4 on, the current thread has a state of its own. */
static struct mt_error *mark_by_state(const struct reader *reader)
{
    for (size_t i = 0; i < reader->tasks->list.count; i++) {
        struct mt_rtos_task *task = &reader->tasks->list.items[i];
        struct mt_device_value thread = mt_value_at(reader->device, "rt_thread", task->address);
        if ((mt_rtos_word(reader->device, thread, reader->state) & STATE_MASK) == RUNNING_STATE) {
            task->is_current = true;
            return NULL;
        }
    }
    return mt_device_note(reader->device, "RT-Thread's current thread is not in the dump");
}

static struct mt_error *mark_current(const struct reader *reader)
{
    struct mt_device *device = reader->device;
    if (mt_value_global(device, "_cpus").lack != MT_NO_SUCH_NAME &&
        mt_rtos_offset(device, "rt_cpu", "priority_table", &(uint32_t){0}))
        return mt_device_note(device, "tasks that ran on other cores have no backtrace");
    struct mt_device_value current = mt_value_global(device, "rt_current_thread");
    if (current.lack == MT_NO_SUCH_NAME)
        current = mt_value_member(device, mt_value_global(device, "_cpu"), "current_thread");
    int64_t address;
    if (!mt_value_integer(device, current, &address))
        return mark_by_state(reader);
    uint32_t from;
    if (!address || (ask_port(device, &from) && !from))
        return mt_device_note(device, "the scheduler had not started");
    struct mt_rtos_task *task = mt_rtos_task_at(reader->tasks, (uint32_t)address);
    if (!task && (address % 4 || !mt_device_word(device, (uint64_t)address, &from) ||
                  (reader->is_list_whole && !is_of_class(reader, (uint32_t)address, THREAD_CLASS))))
        return mt_rtos_note_no_current(device, (uint32_t)address);
    if (!task)
        MT_TRY(mt_rtos_task_add(reader->tasks, (uint32_t)address, &task));
    task->is_current = true;
    return NULL;
}

static struct mt_error *settle_current(const struct reader *reader)
{
    struct mt_rtos_tasks *tasks = reader->tasks;
    struct mt_rtos_task *named = NULL, *left = NULL;
    for (size_t i = 0; i < tasks->list.count; i++)
        if (tasks->list.items[i].is_current)
            named = &tasks->list.items[i];
    uint32_t from;
    if (named && ask_port(reader->device, &from))
        left = mt_rtos_task_at(tasks, from);
    if (left && left != named)
        return mt_rtos_undo_switch(reader->device, left, named);
    return mt_rtos_settle_current(reader->device, tasks, &reader->live);
}

struct mt_error *mt_rt_thread_find(struct mt_device *device, struct mt_rtos_tasks *tasks)
{
    struct reader reader = {.device = device, .tasks = tasks};
    if (!learn_layout(&reader))
        return mt_device_note(device, "this version of RT-Thread is not known, so its threads "
                                      "cannot be listed");
    restore_psp(device);
    MT_TRY(mt_rtos_find_live_stack(device, &reader.live));
    MT_TRY(list_threads(&reader));
    MT_TRY(mark_current(&reader));
    for (size_t i = 0; i < tasks->list.count; i++)
        MT_TRY(read_thread(&reader, &tasks->list.items[i]));
    MT_TRY(settle_current(&reader));
    for (size_t i = 0; i < tasks->list.count; i++) {
        struct mt_rtos_task *task = &tasks->list.items[i];
        if (task->is_current) {
            task->state = MT_TASK_RUNNING;
            task->waits_for.size = task->holder = 0;
        }
        MT_TRY(read_stack(&reader, task));
    }
    return NULL;
}
