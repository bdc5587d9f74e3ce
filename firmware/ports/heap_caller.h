/* Finds out who called an allocator, from a hook that the allocator calls through a pointer.
 *
 * The hook's own return address is in the allocator. The allocator's return address is on the
 * stack, at a distance from the hook's frame that is fixed for each place that calls the hook.
 * ram_trace_caller_learn() measures that distance once, by calling the allocator from a known
 * place. An allocator that calls another, as calloc() does, must be learned after that one. */
#ifndef RAM_TRACE_PORT_HEAP_CALLER_H
#define RAM_TRACE_PORT_HEAP_CALLER_H

#include "../ram_trace.h"

#define RAM_TRACE_CALLER_FRAMES 6U

/* Any function that takes up to three integers or pointers, and returns a pointer. */
typedef void *(*RamTraceAllocator_t)(uintptr_t, uintptr_t, uintptr_t);

static struct {
    struct {
        uintptr_t site; /* a return address in an allocator */
        uintptr_t distance;
    } frames[RAM_TRACE_CALLER_FRAMES];
    uint32_t count;
    uintptr_t probe_return; /* the address to which the probe's call returns */
    uintptr_t probe_frame;  /* 0 unless that call is under way */
} ram_trace_caller;

RAM_TRACE_QUIET static inline void *ram_trace_caller_locate(uintptr_t a, uintptr_t b, uintptr_t c)
{
    (void)a;
    (void)b;
    (void)c;
    ram_trace_caller.probe_return = (uintptr_t)__builtin_return_address(0);
    return NULL;
}

RAM_TRACE_QUIET static inline void *ram_trace_caller_probe(RamTraceAllocator_t allocator,
                                                           uintptr_t a, uintptr_t b, uintptr_t c)
{
    volatile uintptr_t frame = 0U;
    ram_trace_caller.probe_frame = (uintptr_t)&frame;
    void *block = allocator(a, b, c);
    ram_trace_caller.probe_frame = frame;
    return block;
}

/* Calls `allocator` with these arguments, and returns its block for the caller to free. */
RAM_TRACE_QUIET static inline void *ram_trace_caller_learn(void (*allocator)(void), uintptr_t a,
                                                           uintptr_t b, uintptr_t c)
{
    /* The pointer is volatile so that both calls run the same copy of the probe. */
    void *(*volatile probe)(RamTraceAllocator_t, uintptr_t, uintptr_t, uintptr_t) =
        ram_trace_caller_probe;
    probe(ram_trace_caller_locate, a, b, c);
    return probe((RamTraceAllocator_t)allocator, a, b, c);
}

/* Returns the outermost return address that can be known. `site` is the hook's own, and `frame` is
 * the address of one of its variables. `learning` says that this is the thread that is in
 * ram_trace_caller_learn(). */
RAM_TRACE_QUIET static inline const void *ram_trace_caller_find(const void *site, uintptr_t frame,
                                                                int learning)
{
    uintptr_t caller = (uintptr_t)site;
    for (uint32_t i = 0U; i < ram_trace_caller.count; i++) {
        if (caller == ram_trace_caller.frames[i].site)
            caller = *(const volatile uintptr_t *)(frame + ram_trace_caller.frames[i].distance);
    }
    if (!learning || caller == ram_trace_caller.probe_return ||
        ram_trace_caller.count == RAM_TRACE_CALLER_FRAMES)
        return (const void *)caller;
    /* A return address is saved at the top of a frame, so any copy below it is a stale one. */
    for (uintptr_t at = ram_trace_caller.probe_frame; at > frame; at -= sizeof at) {
        if (*(const volatile uintptr_t *)at == ram_trace_caller.probe_return) {
            ram_trace_caller.frames[ram_trace_caller.count].site = caller;
            ram_trace_caller.frames[ram_trace_caller.count++].distance = at - frame;
            break;
        }
    }
    return (const void *)caller;
}

/* Use this in the hook itself. */
#define RAM_TRACE_CALLER(learning)                                                                 \
    __extension__({                                                                                \
        volatile uintptr_t ram_trace_frame = 0U;                                                   \
        ram_trace_caller_find(__builtin_return_address(0), (uintptr_t)&ram_trace_frame, learning); \
    })

#endif
