#include "rtos/freertos_wait.h"

#include <inttypes.h>

#define QUEUE "QueueDefinition"

enum {
    WAITING_FOR_NOTIFICATION = 1,
    QUEUE_TYPE_SET = 5,
    IS_MESSAGE_BUFFER = 1,
    WAIT_FOR_ALL_BITS = 4, /* in the highest byte of the event list item's value */
    MOST_ENTRIES = 1024,
    SEARCHED_STACK_WORDS = 48,
};

/* The value that ends a list has all bits set. */
static bool is_list(const struct mt_device *device, struct mt_device_value list)
{
    struct mt_device_value end = mt_value_member(device, list, "xListEnd.xItemValue");
    uint32_t value = mt_rtos_word(device, end, NULL);
    return value && value == (end.type->size == 2 ? UINT16_MAX : UINT32_MAX) &&
           mt_rtos_word(device, list, "uxNumberOfItems") <= MT_MOST_LIST_NODES &&
           mt_rtos_word(device, list, "pxIndex");
}

static bool is_queue(const struct mt_device *device, struct mt_device_value queue)
{
    return is_list(device, mt_value_member(device, queue, "xTasksWaitingToSend")) &&
           is_list(device, mt_value_member(device, queue, "xTasksWaitingToReceive"));
}

static void put_registered_name(const struct mt_device *device, uint32_t queue, struct mt_buf *name)
{
    struct mt_device_value registry = mt_value_global(device, "xQueueRegistry");
    for (int64_t i = 0; i < MOST_ENTRIES && !name->size; i++) {
        struct mt_device_value entry = mt_value_index(device, registry, i);
        if (entry.lack)
            return;
        if (mt_rtos_word(device, entry, "xHandle") == queue)
            mt_rtos_put_name(device, entry, "pcQueueName", name);
    }
}

/* With version 2 of the MPU wrappers, the program's handle is an index into a table, plus 1. */
static uint32_t opaque_handle(const struct mt_device *device, uint32_t address)
{
    struct mt_device_value pool = mt_value_global(device, "xKernelObjectPool");
    for (uint32_t i = 0; i < MOST_ENTRIES; i++) {
        struct mt_device_value entry = mt_value_index(device, pool, i);
        if (entry.lack)
            break;
        if (mt_rtos_word(device, entry, "xInternalObjectHandle") == address)
            return i + 1;
    }
    return 0;
}

static struct mt_error *put_object(const struct mt_device *device, const char *kind,
                                   uint32_t address, struct mt_rtos_task *task)
{
    struct mt_buf name = {0};
    put_registered_name(device, address, &name);
    uint32_t handle = name.size ? 0 : opaque_handle(device, address);
    struct mt_error *error = handle ? mt_rtos_name_handle(device, handle, &name) : NULL;
    if (!error)
        error = mt_rtos_put_object(device, kind, mt_buf_str(&name), address, &task->waits_for);
    mt_buf_deinit(&name);
    return error;
}

/* Semaphores and mutexes are queues too. */
static struct mt_error *describe_queue(const struct mt_device *device, struct mt_device_value queue,
                                       struct mt_rtos_task *task)
{
    const char *kind = "queue";
    int64_t number;
    if (mt_rtos_number(device, queue, "pcHead", &number) && !number) {
        kind = "mutex";
        /* Before 10.1, the holder was kept in pcTail. */
        if (mt_rtos_number(device, queue, "u.xSemaphore.xMutexHolder", &number) ||
            mt_rtos_number(device, queue, "pcTail", &number))
            task->holder = (uint32_t)number;
    } else if (mt_rtos_number(device, queue, "uxItemSize", &number) && !number) {
        kind = "semaphore";
    } else if (mt_rtos_word(device, queue, "ucQueueType") == QUEUE_TYPE_SET) {
        kind = "queue set";
    }
    return put_object(device, kind, queue.address, task);
}

/* A crash record may lack a queue and still have the registry, which shows where queues start. */
static bool is_registered(const struct mt_device *device, struct mt_device_value queue)
{
    struct mt_buf name = {0};
    if (!queue.lack)
        put_registered_name(device, queue.address, &name);
    bool found = name.size;
    mt_buf_deinit(&name);
    return found;
}

/* `list` is the list of waiting tasks that the task is on. */
static struct mt_error *describe_object(const struct mt_device *device,
                                        struct mt_device_value block, uint32_t list,
                                        struct mt_rtos_task *task)
{
    struct mt_device_value item = mt_value_member(device, block, "xEventListItem.xItemValue");
    struct mt_device_value group =
        mt_value_container(device, "EventGroup_t", "xTasksWaitingForBits", list);
    int64_t value;
    if (!group.lack && mt_value_integer(device, item, &value) && item.type->size - 2 <= 6) {
        /* The highest bit says that the value holds the awaited bits, and not a priority. */
        uint64_t shift = 8 * (item.type->size - 1), flags = (uint64_t)value >> shift;
        if (flags & 0x80) {
            mt_buf_printf(&task->waits_for, "%s of the bits 0x%" PRIx64 " of ",
                          flags & WAIT_FOR_ALL_BITS ? "all" : "any",
                          (uint64_t)value - (flags << shift));
            return put_object(device, "event group", group.address, task);
        }
    }
    struct mt_device_value queue =
        mt_value_container(device, QUEUE, "xTasksWaitingToReceive", list);
    if (is_queue(device, queue))
        return describe_queue(device, queue, task);
    if (is_registered(device, queue))
        return put_object(device, "queue, semaphore or mutex", queue.address, task);
    queue = mt_value_container(device, QUEUE, "xTasksWaitingToSend", list);
    bool is_known = is_queue(device, queue);
    if (!is_known && !is_registered(device, queue))
        return put_object(device, "wait list", list, task);
    mt_buf_puts(&task->waits_for, "space in ");
    return is_known ? describe_queue(device, queue, task)
                    : put_object(device, "queue", queue.address, task);
}

/* Describes the stream buffer at an address, if there is one that names the task as its waiter. */
static struct mt_error *try_stream_buffer(const struct mt_device *device, uint32_t address,
                                          struct mt_rtos_task *task)
{
    struct mt_device_value stream = mt_value_at(device, "StreamBuffer_t", address);
    bool sends = mt_rtos_word(device, stream, "xTaskWaitingToSend") == task->address;
    if (address % 4 ||
        (!sends && mt_rtos_word(device, stream, "xTaskWaitingToReceive") != task->address))
        return NULL;
    uint32_t length = mt_rtos_word(device, stream, "xLength");
    uint32_t storage = mt_rtos_word(device, stream, "pucBuffer");
    if (mt_rtos_word(device, stream, "xHead") >= length ||
        mt_rtos_word(device, stream, "xTail") >= length || length >= storage ||
        mt_rtos_word(device, stream, "xTriggerLevelBytes") - 1 >= length)
        return NULL;
    bool has_messages = mt_rtos_word(device, stream, "ucFlags") & IS_MESSAGE_BUFFER;
    mt_buf_puts(&task->waits_for, sends ? "space in " : "");
    return put_object(device, has_messages ? "message buffer" : "stream buffer", address, task);
}

/* A stream buffer wakes its task with a notification, and no list leads to it. The task keeps its
 * address in a register or in one of its innermost frames. */
static struct mt_error *find_stream_buffer(const struct mt_device *device,
                                           struct mt_rtos_task *task)
{
    const struct mt_registers *registers = &task->registers;
    if (!registers->known[MT_PC] || mt_value_at(device, "StreamBuffer_t", task->address).lack)
        return NULL;
    for (unsigned i = 0; i < MT_RV_F0 && !task->waits_for.size; i++)
        if (registers->known[i])
            MT_TRY(try_stream_buffer(device, registers->values[i], task));
    uint32_t word, sp = registers->values[mt_stack_pointer(device->program->processor)];
    for (uint32_t i = 0; i < SEARCHED_STACK_WORDS && !task->waits_for.size; i++)
        if (mt_device_word(device, sp + 4 * i, &word))
            MT_TRY(try_stream_buffer(device, word, task));
    return NULL;
}

/* Returns the index of the notification that the task waits for, or -1. */
static int64_t awaited_notification(const struct mt_device *device, struct mt_device_value block)
{
    struct mt_device_value states = mt_value_member(device, block, "ucNotifyState");
    if (states.lack)
        return -1;
    if (states.type->kind != MT_TYPE_ARRAY) /* before 10.4 */
        return mt_rtos_word(device, states, NULL) == WAITING_FOR_NOTIFICATION ? 0 : -1;
    for (int64_t i = 0; i < (int64_t)MT_MIN(states.type->count, MOST_ENTRIES); i++)
        if (mt_rtos_word(device, mt_value_index(device, states, i), NULL) ==
            WAITING_FOR_NOTIFICATION)
            return i;
    return -1;
}

struct mt_error *mt_freertos_find_wait(const struct mt_device *device, struct mt_device_value block,
                                       struct mt_rtos_task *task)
{
    int64_t list;
    if (!mt_rtos_number(device, block, "xEventListItem.pxContainer", &list) &&
        !mt_rtos_number(device, block, "xEventListItem.pvContainer", &list)) {
        task->state = MT_TASK_UNKNOWN;
        return NULL;
    }
    if (list && list == mt_value_global(device, "xPendingReadyList").address) {
        task->state = MT_TASK_READY; /* it was woken while the scheduler was suspended */
        return NULL;
    }
    if (list) {
        task->state = MT_TASK_BLOCKED;
        return describe_object(device, block, (uint32_t)list, task);
    }
    int64_t index = awaited_notification(device, block);
    if (index < 0)
        return NULL;
    task->state = MT_TASK_BLOCKED;
    MT_TRY(find_stream_buffer(device, task));
    if (!task->waits_for.size && index)
        mt_buf_printf(&task->waits_for, "notification %" PRId64, index);
    else if (!task->waits_for.size)
        mt_buf_puts(&task->waits_for, "a notification");
    return mt_buf_error(&task->waits_for);
}
