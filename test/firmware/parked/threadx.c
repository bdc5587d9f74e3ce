/* Stands in for the data of ThreadX, with a thread in every state. Only the names are the kernel's.
 * SAVES is the instruction by which a port is recognized. */
#include "park.h"

#ifndef SAVES
#define SAVES "nop"
#endif

struct TX_THREAD_STRUCT {
    void *tx_thread_stack_ptr, *tx_thread_stack_start;
    struct TX_THREAD_STRUCT *tx_thread_created_next, *tx_thread_created_previous;
    uint32_t tx_thread_id, tx_thread_stack_size, tx_thread_state, tx_thread_priority;
    const char *tx_thread_name;
    void *tx_thread_suspend_control_block;
    uint32_t tx_thread_suspend_info, tx_thread_suspend_option;
} blocks[MOST_TASKS], *_tx_thread_created_ptr, *_tx_thread_current_ptr;

struct TX_MUTEX_STRUCT {
    const char *tx_mutex_name;
    void *tx_mutex_owner;
} mutex = {"bus", &blocks[2]};

struct TX_QUEUE_STRUCT {
    const char *tx_queue_name;
    uint32_t tx_queue_enqueued;
} empty = {"samples", 0}, full = {0, 4};

struct TX_EVENT_FLAGS_GROUP_STRUCT {
    const char *tx_event_flags_group_name;
} group = {"events"};

uint32_t _tx_thread_system_state;

#ifdef __riscv
__attribute__((naked)) void _tx_thread_system_return(void)
#else
__attribute__((naked)) void _tx_thread_schedule(void)
#endif
{
    __asm__(SAVES "; nop; nop");
}

static void make_thread(const char *name, uint32_t state, void *object)
{
    static unsigned count;
    struct TX_THREAD_STRUCT *thread = &blocks[count];
    thread->tx_thread_id = 0x54485244;
    thread->tx_thread_name = name;
    thread->tx_thread_state = state;
    thread->tx_thread_priority = 10 + count;
    thread->tx_thread_stack_start = stacks[count];
    thread->tx_thread_stack_size = sizeof stacks[0];
    thread->tx_thread_suspend_control_block = object;
    thread->tx_thread_suspend_info = 6;
    thread->tx_thread_created_next = blocks;
    thread->tx_thread_created_previous = count ? thread - 1 : thread;
    thread->tx_thread_created_previous->tx_thread_created_next = thread;
    blocks->tx_thread_created_previous = thread;
    start(count++, 0xEFEFEFEF);
}

int main(void)
{
    _tx_thread_created_ptr = _tx_thread_current_ptr = blocks;
    make_thread("main", 0, 0);
    make_thread("ready", 0, &mutex); /* the kernel does not clear what it last waited for */
    make_thread("holder", 4, 0);
    make_thread("locker", 13, &mutex);
    make_thread("reader", 5, &empty);
    make_thread("writer", 5, &full);
    make_thread("bits", 7, &group);
    make_thread("paused", 3, 0);
    make_thread("gone", 1, 0);
    finish();
}
