/* A mock of Zephyr's data. VERSION is 3 or 4. Without MONITOR, a thread has no name, no link to the
 * next one and no bounds of its stack. */
#include "threads.h"

typedef struct _dnode {
    struct _dnode *next, *prev;
} list;

typedef struct {
    list waitq;
} _wait_q_t;

struct k_thread {
    struct {
        list qnode_dlist;
        _wait_q_t *pended_on;
        uint8_t thread_state;
        union {
            int8_t prio;
            uint16_t preempt;
        };
        struct {
            list node;
        } timeout;
    } base;
    struct {
#ifdef __riscv
        uint32_t s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11, sp, ra;
#else
        uint32_t v1, v2, v3, v4, v5, v6, v7, v8, psp;
#endif
    } callee_saved;
    _wait_q_t join_queue;
#ifdef MONITOR
    struct k_thread *next_thread;
    char name[8];
    struct {
        uintptr_t start, size;
    } stack_info;
#endif
#ifdef SWITCH
    void *switch_handle;
#endif
#ifdef FPU
    struct {
        uint8_t mode_exc_return;
    } arch;
#endif
};

enum { PENDING = 2, SLEEPING = VERSION == 3 ? 16 : 4, DEAD = 8, SUSPENDED = 16, QUEUED = 128 };

struct {
    struct {
        struct k_thread *current;
    } cpus[1];
    struct {
        list runq;
    } ready_q;
#ifdef MONITOR
    struct k_thread *threads;
#endif
} _kernel;
list timeout_list;

struct k_mutex {
    _wait_q_t wait_q;
    struct k_thread *owner;
} bus;
struct k_sem {
    _wait_q_t wait_q;
};
struct k_msgq {
    _wait_q_t wait_q;
    uint32_t used_msgs;
} outbox = {.used_msgs = 1};
struct {
    int number;
    struct k_sem done;
} ports[2];

uint32_t stacks[11][STACK_WORDS] __attribute__((aligned(16)));
struct k_thread z_main_thread, _k_thread_obj_holder, pool[4];
uint32_t heap[6][40];
struct k_thread *sleeper_id;
#define ON_HEAP(n) ((struct k_thread *)heap[n])

const struct _static_thread_data {
    struct k_thread *init_thread;
    uint32_t *init_stack, init_stack_size;
    const char *init_name;
} _k_thread_data_holder = {&_k_thread_obj_holder, stacks[0], sizeof *stacks, "holder"};

static void prepend(list *head, list *node)
{
    if (!head->next)
        head->next = head->prev = head;
    *node = (list){head->next, head};
    head->next = head->next->prev = node;
}

static void save(struct k_thread *thread, const struct context *context)
{
#ifdef __riscv
    thread->callee_saved.sp = context->sp;
    thread->callee_saved.ra = context->pc;
    const int count = 12;
#else
    int has_fpu = 0;
#ifdef FPU
    has_fpu = thread->base.prio & 1;
    thread->arch.mode_exc_return = has_fpu ? 0xED : 0xFD;
#endif
    thread->callee_saved.psp = (uint32_t)stack_exception(context, has_fpu);
    const int count = 8;
#endif
    for (int i = 0; i < count; i++)
        ((volatile uint32_t *)&thread->callee_saved)[i] = context->kept[i];
}

/* Thread number N has priority N - 1, and has used 512 + 4 * N bytes of its stack. */
static void create(struct k_thread *thread, const char *name, void (*entry)(void), int state,
                   _wait_q_t *queue)
{
    static int count;
    uint32_t *stack = stacks[count];
    fill(stack, 0xAAAAAAAA, 512 + 4 * count);
    thread->base.prio = (int8_t)(count++ - 1);
    thread->base.thread_state = state;
    thread->base.pended_on = queue;
    thread->join_queue.waitq = (list){&thread->join_queue.waitq, &thread->join_queue.waitq};
    if (queue || state == QUEUED)
        prepend(queue ? &queue->waitq : &_kernel.ready_q.runq, &thread->base.qnode_dlist);
#ifdef MONITOR
    thread->next_thread = _kernel.threads;
    _kernel.threads = thread;
    copy_name(thread->name, name, sizeof thread->name);
    thread->stack_info.start = (uintptr_t)stack;
    thread->stack_info.size = sizeof *stacks;
#else
    (void)name, (void)copy_name;
#endif
    save(thread, run(entry, stack));
}

THREAD(holder, 100)
THREAD(locker, 101)
THREAD(receiver, 102)
THREAD(sender, 103)
THREAD(joiner, 104)
THREAD(sleeper, 105)
THREAD(paused, 106)
THREAD(next, 107)
THREAD(earlier, 108)

APART static void z_impl_k_mutex_lock(int ticket)
{
    pause(ticket);
    work++;
}

APART static void borrower_main(void)
{
    z_impl_k_mutex_lock(109);
    work++;
}

#ifdef SENTINEL
APART static void z_check_stack_sentinel(void)
{
    for (int i = 0; i < 10; i++)
        stacks[i][0] = 0xF0F0F0F0;
}
#endif

int main(void)
{
    static RamTraceConfig_t config;
    board_init(&config);
    struct k_thread *holder = &_k_thread_obj_holder;
    __asm__ volatile("" ::"r"(&_k_thread_data_holder)); /* keeps it in the image */
    struct k_mutex *unnamed = (struct k_mutex *)&heap[5][1];
    create(holder, "holder", holder_main, SLEEPING, NULL);
    create(&pool[0], "locker", locker_main, PENDING, &bus.wait_q);
    create(&pool[1], "receiver", receiver_main, PENDING, &ports[1].done.wait_q);
    create(ON_HEAP(0), "sender", sender_main, PENDING, &outbox.wait_q);
    create(ON_HEAP(1), "joiner", joiner_main, PENDING, &holder->join_queue);
    create(ON_HEAP(2), "sleeper", sleeper_main, SLEEPING, NULL);
    create(ON_HEAP(3), "paused", paused_main, SUSPENDED, NULL);
    create(ON_HEAP(4), "next", next_main, QUEUED, NULL);
    create(&pool[2], "borrower", borrower_main, PENDING, &unnamed->wait_q);
    create(&z_main_thread, "main", earlier_main, QUEUED, NULL);
    prepend(&timeout_list, &holder->base.timeout.node);
    prepend(&timeout_list, &ON_HEAP(2)->base.timeout.node);
    sleeper_id = ON_HEAP(2);
    bus.owner = unnamed->owner = holder;
    _kernel.cpus[0].current = &z_main_thread;
    DAMAGE;
    run(worker_main, stacks[9]);
    return 0;
}
