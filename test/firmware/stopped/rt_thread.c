/* A mock of RT-Thread's data. VERSION is 3, 4, 50 or 51. */
#include "threads.h"

struct rt_list_node {
    struct rt_list_node *next, *prev;
};
typedef struct rt_list_node list;

enum rt_object_class_type {
    RT_Object_Class_Thread = 1,
    RT_Object_Class_Semaphore,
    RT_Object_Class_Mutex,
    RT_Object_Class_MailBox = 5,
};

#define OBJECT                                                                                     \
    char name[8];                                                                                  \
    uint8_t type, flag;                                                                            \
    list list
struct rt_object {
    OBJECT;
};

struct rt_thread { /* NOLINT: the padding is the real kernel's */
#if VERSION >= 50
    struct rt_object parent;
#else
    OBJECT;
#endif
    void *sp, *entry, *stack_addr;
    uint32_t stack_size;
#if VERSION >= 51
    struct {
        list thread_list_node;
        uint8_t stat;
        struct {
            uint8_t current_priority;
        } sched_thread_priv;
    } sched_thread_ctx;
#define LINK sched_thread_ctx.thread_list_node
#define STATE sched_thread_ctx.stat
#define PRIORITY sched_thread_ctx.sched_thread_priv.current_priority
#else
    list tlist;
    uint8_t stat, current_priority;
#define LINK tlist
#define STATE stat
#define PRIORITY current_priority
#endif
    struct {
        struct rt_object parent;
        void *parameter;
    } thread_timer;
};

#if VERSION >= 50
enum { INIT, CLOSE, READY, RUNNING, SUSPEND = 7 };
#else
enum { INIT, READY, SUSPEND, RUNNING, CLOSE };
#endif

struct rt_ipc_object {
    struct rt_object parent;
    list suspend_thread;
};
struct rt_semaphore {
    struct rt_ipc_object parent;
} semaphore;
struct rt_mutex {
    struct rt_ipc_object parent;
    struct rt_thread *owner;
} mutex;
struct rt_mailbox {
    struct rt_ipc_object parent;
    list suspend_sender_thread;
} mailbox;
list driver_list;

#if VERSION == 3
#define _object_container rt_object_container
#endif
struct {
    enum rt_object_class_type type;
    list object_list;
} _object_container[6];

#if VERSION >= 51
struct {
    struct rt_thread *current_thread;
} _cpu;
#define rt_current_thread _cpu.current_thread
#else
struct rt_thread *rt_current_thread;
#endif
uint32_t rt_thread_switch_interrupt_flag, rt_interrupt_from_thread, rt_interrupt_to_thread;

#ifdef __riscv
struct rt_hw_stack_frame {
    uint32_t epc, ra, mstatus, others[5], s0_fp, s1, arguments[8];
    uint32_t s2, s3, s4, s5, s6, s7, s8, s9, s10, s11, temporaries[4];
};

static void *save(const struct context *context)
{
    struct rt_hw_stack_frame *frame = (struct rt_hw_stack_frame *)context->sp - 1;
    frame->epc = frame->ra = context->pc;
    for (int i = 0; i < 12; i++)
        ((volatile uint32_t *)frame)[i < 2 ? 8 + i : 16 + i] = context->kept[i];
    return frame;
}
#else
struct stack_frame {
#ifdef FPU
    uint32_t flag;
#endif
    uint32_t r4, r5, r6, r7, r8, r9, r10, r11;
    uint32_t exception_stack_frame[8];
};

static void *save(const struct context *context)
{
#ifdef FPU
    static int has_fpu;
    has_fpu = !has_fpu;
    struct stack_frame *frame = (void *)(stack_exception(context, has_fpu) - 16 * has_fpu - 9);
    frame->flag = has_fpu;
#else
    struct stack_frame *frame = (void *)(stack_exception(context, 0) - 8);
#endif
    for (int i = 0; i < 8; i++)
        ((volatile uint32_t *)frame)[offsetof(struct stack_frame, r4) / 4 + i] = context->kept[i];
    return frame;
}
#endif

static void clear(list *head)
{
    head->next = head->prev = head;
}

static void prepend(list *head, list *node)
{
    if (!head->next)
        clear(head);
    *node = (list){head->next, head};
    head->next = head->next->prev = node;
}

static void name_object(void *address, enum rt_object_class_type type, const char *name)
{
    struct rt_object *object = address;
    copy_name(object->name, name, sizeof object->name);
    object->type = type | 0x80;
    prepend(&_object_container[type - 1].object_list, &object->list);
}

struct rt_thread threads[11];
uint32_t stacks[11][STACK_WORDS] __attribute__((aligned(16)));

/* Thread number N has priority N, and has used 512 + 4 * N bytes of its stack. */
static struct rt_thread *create(const char *name, void (*entry)(void), int state, list *waits)
{
    static unsigned count;
    struct rt_thread *thread = &threads[count];
    name_object(thread, RT_Object_Class_Thread, name);
    fill(stacks[count], 0x23232323, 512 + 4 * count);
    thread->entry = entry;
    thread->stack_addr = stacks[count];
    thread->stack_size = sizeof *stacks;
    thread->STATE = state;
    thread->PRIORITY = count++;
    thread->thread_timer.parameter = thread;
    clear(&thread->LINK);
    if (waits)
        prepend(waits, &thread->LINK);
    if (entry != worker_main)
        thread->sp = save(run(entry, thread->stack_addr));
    return thread;
}

THREAD(holder, 100)
THREAD(locker, 101)
THREAD(second, 102)
THREAD(receiver, 103)
THREAD(sender, 104)
THREAD(driver, 105)
THREAD(paused, 106)
THREAD(next, 107)
THREAD(unborn, 108)
THREAD(ended, 109)

#ifdef RECORD
/* As the kernel's handler does, this moves PSP below what it saves, and loses EXC_RETURN. */
APART void on_fault(void)
{
    ram_trace_fault();
    ram_trace_export(console_sink.write, NULL);
    spin();
}

__attribute__((naked)) void HardFault_Handler(void)
{
    __asm__("mrs r0, psp; stmdb r0!, {r4-r11}; str lr, [r0, #-4]!; msr psp, r0; bl on_fault");
}

APART static void faulty_main(void)
{
    __asm__ volatile("mov r0, sp; msr psp, r0; movs r0, #2; msr control, r0; isb\n"
                     "ldr r0, =stack_top - 256; msr msp, r0; udf" ::
                         : "r0");
}
#endif

int main(void)
{
    static RamTraceConfig_t config;
    board_init(&config);
    name_object(&mutex, RT_Object_Class_Mutex, "bus");
    name_object(&semaphore, RT_Object_Class_Semaphore, "rx_ready");
    name_object(&mailbox, RT_Object_Class_MailBox, "outbox");
    mutex.owner = create("holder", holder_main, SUSPEND, NULL);
    mutex.owner->thread_timer.parent.flag = 1;
    create("locker", locker_main, SUSPEND, &mutex.parent.suspend_thread);
    create("second", second_main, SUSPEND, &mutex.parent.suspend_thread);
    create("receiver", receiver_main, SUSPEND, &semaphore.parent.suspend_thread);
    create("sender", sender_main, SUSPEND, &mailbox.suspend_sender_thread);
    create("driver", driver_main, SUSPEND, &driver_list);
    create("paused", paused_main, SUSPEND, NULL);
    create("next", next_main, READY | 8, NULL); /* it has yielded */
    create("unborn", unborn_main, INIT, NULL);
    create("ended", ended_main, CLOSE, NULL);
    rt_current_thread = create("worker", worker_main, VERSION == 3 ? READY : RUNNING, NULL);
    DAMAGE;
    run(worker_main, stacks[10]);
    return 0;
}
