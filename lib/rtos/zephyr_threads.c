/* Only CONFIG_THREAD_MONITOR keeps a list of all threads. If there is none, or if it is damaged,
 * threads are found among the variables and in every queue that can be reached. */
#include "rtos/zephyr_threads.h"

#include "rtos/kernel_frame.h"

enum { MOST_TREE_DEPTH = 64, MOST_CORES = 32 };

struct lister {
    struct mt_device *device;
    struct mt_rtos_tasks *tasks;
    const struct mt_zephyr_parts *parts;
    struct mt_rtos_nodes nodes;
};

uint32_t mt_zephyr_saved_sp(const struct mt_device *device, struct mt_device_value thread)
{
    bool is_arm = device->program->processor == MT_CORTEX_M;
    return mt_rtos_word(device, thread, is_arm ? "callee_saved.psp" : "callee_saved.sp");
}

bool mt_zephyr_is_thread(const struct mt_device *device, uint32_t address)
{
    struct mt_device_value thread = mt_value_at(device, "k_thread", address);
    int64_t state, less_than;
    if (address % 4 || !mt_rtos_number(device, thread, "base.thread_state", &state) ||
        (state & MT_ZEPHYR_DUMMY) || !mt_zephyr_saved_sp(device, thread))
        return false;
    /* The queue of threads that wait for its end is set up with it. */
    struct mt_device_value queue = mt_value_member(device, thread, "join_queue.waitq");
    if (mt_rtos_number(device, queue, "tree.lessthan_fn", &less_than))
        return mt_image_is_code(device->program->image, (uint64_t)less_than);
    return queue.lack == MT_NO_SUCH_NAME ||
           mt_rtos_word(device, queue, "next.prev") == queue.address;
}

static bool is_node(const struct mt_device *device, uint32_t address, const void *data)
{
    (void)data;
    return mt_zephyr_is_thread(device, address);
}

static struct mt_error *add(struct lister *lister, uint32_t address)
{
    struct mt_rtos_task *task;
    if (mt_rtos_task_at(lister->tasks, address) || lister->tasks->list.count >= MT_MOST_LIST_NODES)
        return NULL;
    return mt_rtos_task_add(lister->tasks, address, &task);
}

static struct mt_error *add_if_thread(struct lister *lister, uint32_t address)
{
    return address && mt_zephyr_is_thread(lister->device, address) ? add(lister, address) : NULL;
}

/* Queues. A thread's node in them is its first member. */

static struct mt_error *add_tree(struct lister *lister, uint32_t root)
{
    uint32_t stack[MOST_TREE_DEPTH] = {root};
    for (size_t depth = 1, steps = 0; depth && steps < MT_MOST_LIST_NODES; steps++) {
        uint32_t node = stack[--depth] & ~1U; /* that bit is the colour */
        if (!node || !mt_zephyr_is_thread(lister->device, node))
            continue;
        MT_TRY(add(lister, node));
        for (unsigned i = 0; i < 2 && depth < MOST_TREE_DEPTH; i++)
            depth += mt_device_word(lister->device, node + 4 * i, &stack[depth]);
    }
    return NULL;
}

/* `node_offset` is that of the link in a thread. Other links are passed over, as is damage. */
static struct mt_error *add_list(struct lister *lister, struct mt_device_value head,
                                 uint32_t node_offset)
{
    static const char *const links[][2] = {{"next", "prev"}, {"prev", "next"}};
    const struct mt_device *device = lister->device;
    for (size_t way = 0; way < MT_COUNT(links); way++) {
        struct mt_device_value node = head;
        for (size_t i = 0; i < MT_MOST_LIST_NODES; i++) {
            uint32_t previous = node.address;
            node = mt_value_pointee(device, mt_value_member(device, node, links[way][0]));
            if (node.lack || mt_rtos_word(device, node, links[way][1]) != previous)
                break;
            if (node.address == head.address)
                return NULL;
            MT_TRY(add_if_thread(lister, node.address - node_offset));
        }
    }
    return NULL;
}

/* A queue is a list, a red-black tree, or a list for each priority. */
static struct mt_error *add_queue(struct lister *lister, struct mt_device_value queue)
{
    const struct mt_device *device = lister->device;
    int64_t root;
    if (mt_rtos_number(device, queue, "tree.root", &root))
        return add_tree(lister, (uint32_t)root);
    struct mt_device_value lists = mt_value_member(device, queue, "queues");
    if (lists.lack || lists.type->kind != MT_TYPE_ARRAY)
        return add_list(lister, queue, 0);
    for (uint64_t i = 0; i < MT_MIN(lists.type->count, 256); i++)
        MT_TRY(add_list(lister, mt_value_index(device, lists, (int64_t)i), 0));
    return NULL;
}

/* Adds what a variable shows. Sets *is_absent if it is not in the dump. */
static struct mt_error *add_part(struct lister *lister, const struct mt_zephyr_part *part,
                                 bool *is_absent)
{
    struct mt_device *device = lister->device;
    uint32_t word, address = part->value.address;
    if (!mt_device_word(device, address, &word)) {
        *is_absent = true;
    } else if (part->kind == MT_ZEPHYR_WAIT_QUEUE) {
        return add_queue(lister, mt_value_member(device, part->value, "waitq"));
    } else if (part->kind == MT_ZEPHYR_THREAD_ID) {
        /* The memory of a thread that has ended may be in use for something else. */
        if (!(mt_rtos_word(device, part->value, "base.thread_state") & MT_ZEPHYR_DEAD))
            return add_if_thread(lister, word);
    } else if (part->kind == MT_ZEPHYR_THREAD) {
        if (mt_zephyr_is_thread(device, address))
            return add(lister, address);
        if (mt_zephyr_saved_sp(device, part->value) &&
            !mt_str_is(mt_buf_str(&part->path), "_thread_dummy"))
            return mt_device_note(device, "the k_thread '%.*s' is overwritten or was never set up",
                                  MT_STR_ARG(mt_buf_str(&part->path)));
    }
    return NULL;
}

static struct mt_error *search(struct lister *lister, struct mt_device_value kernel)
{
    struct mt_device *device = lister->device;
    const struct mt_zephyr_parts *parts = lister->parts;
    bool is_absent = false;
    for (size_t i = 0; i < parts->list.count; i++)
        MT_TRY(add_part(lister, &parts->list.items[i], &is_absent));
    if (is_absent)
        MT_TRY(mt_device_note(device, "some of Zephyr's threads and objects are not in the dump"));
    MT_TRY(add_queue(lister, mt_value_member(device, kernel, "ready_q.runq")));
    uint32_t offset;
    if (mt_rtos_offset(device, "k_thread", "base.timeout.node", &offset))
        MT_TRY(add_list(lister, mt_value_global(device, "timeout_list"), offset));
    /* The list grows during this loop. */
    for (size_t i = 0; i < lister->tasks->list.count; i++) {
        struct mt_device_value thread =
            mt_value_at(device, "k_thread", lister->tasks->list.items[i].address);
        MT_TRY(add_queue(lister, mt_value_member(device, thread, "join_queue.waitq")));
        MT_TRY(add_queue(lister, mt_value_member(device, thread, "base.pended_on.waitq")));
        MT_TRY(add_if_thread(lister, mt_rtos_word(device, thread, "next_thread")));
    }
    return NULL;
}

static struct mt_error *add_monitored(struct lister *lister, struct mt_device_value kernel)
{
    struct mt_device *device = lister->device;
    struct mt_rtos_list list = {.what = "Zephyr's list of threads", .is_node = is_node};
    int64_t first;
    if (!mt_rtos_offset(device, "k_thread", "next_thread", &list.next_offset))
        return mt_device_note(
            device, "without CONFIG_THREAD_MONITOR, a thread is missed if it is on a heap "
                    "or a stack and is suspended or waits for an object that is also there");
    if (!mt_rtos_number(device, kernel, "threads", &first))
        return mt_device_note(device, "Zephyr's list of threads is not in the dump");
    list.first = (uint32_t)first;
    MT_TRY(mt_rtos_walk(device, &list, &lister->nodes));
    /* The newest thread is the first. */
    for (size_t i = lister->nodes.list.count; i--;)
        MT_TRY(add(lister, lister->nodes.list.items[i]));
    return NULL;
}

static struct mt_error *add_running(struct lister *lister, struct mt_device_value cpu, bool is_smp)
{
    struct mt_device *device = lister->device;
    int64_t current;
    if (!mt_rtos_number(device, cpu, "current", &current))
        return mt_device_note(device, "Zephyr's current thread is not in the dump");
    /* A dummy stands in for a thread that has ended, and on a core that has not started. */
    uint32_t address = (uint32_t)current;
    struct mt_device_value thread = mt_value_at(device, "k_thread", address);
    bool is_dummy = address && address % 4 == 0 &&
                    mt_rtos_word(device, thread, "base.thread_state") == MT_ZEPHYR_DUMMY;
    if (is_dummy || (!address && is_smp))
        return NULL;
    if (!mt_zephyr_is_thread(device, address) &&
        !mt_zephyr_part_at(lister->parts, MT_ZEPHYR_THREAD, address))
        return mt_rtos_note_no_current(device, address);
    MT_TRY(add(lister, address));
    struct mt_rtos_task *task = mt_rtos_task_at(lister->tasks, address);
    if (task) {
        task->state = MT_TASK_RUNNING;
        task->is_current = !is_smp;
    }
    return NULL;
}

static struct mt_error *add_current(struct lister *lister, struct mt_device_value kernel)
{
    struct mt_device *device = lister->device;
    struct mt_device_value first = mt_value_global(device, "z_main_thread");
    struct mt_device_value cpus = mt_value_member(device, kernel, "cpus");
    int64_t state;
    if (mt_rtos_number(device, first, "base.thread_state", &state) && !state &&
        !mt_zephyr_saved_sp(device, first) && !lister->tasks->list.count)
        return mt_device_note(device, "the scheduler had not started");
    if (cpus.lack || !mt_rtos_offset(device, "k_thread", "base.is_idle", &(uint32_t){0}))
        return add_running(lister, mt_value_index(device, cpus, 0), false);
    for (uint64_t i = 0; i < MT_MIN(cpus.type->count, MOST_CORES); i++)
        MT_TRY(add_running(lister, mt_value_index(device, cpus, (int64_t)i), true));
    return mt_device_note(device, "tasks that ran on other cores have no backtrace");
}

struct mt_error *mt_zephyr_list_threads(struct mt_device *device,
                                        const struct mt_zephyr_parts *parts,
                                        struct mt_rtos_tasks *tasks)
{
    struct lister lister = {.device = device, .tasks = tasks, .parts = parts};
    struct mt_device_value kernel = mt_value_global(device, "_kernel");
    struct mt_error *error = add_monitored(&lister, kernel);
    if (!error)
        error = add_current(&lister, kernel);
    if (!error && !lister.nodes.is_whole)
        error = search(&lister, kernel);
    MT_VEC_FREE(&lister.nodes.list);
    return error;
}
