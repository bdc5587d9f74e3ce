/* The module's record of allocations. The kernel's trace macros do not pass the size of a block,
 * and run several calls away from the function that asked for it, so the linker sends calls of the
 * allocators here. It drops the wrappers that nothing calls, so a kernel may lack some of them. */
#include "../ports/zephyr.h"

/* k_malloc() and its like take their blocks from this heap, and have recorded them already. */
extern struct k_heap _system_heap __attribute__((weak));
#define OWN(heap) ((heap) != &_system_heap)

#define ALLOCATOR(name, parameters, arguments, recorded, bytes)                                    \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters                                                                 \
    {                                                                                              \
        void *block = __real_##name arguments;                                                     \
        if ((recorded) && (block || (bytes) != 0U))                                                \
            ram_trace_alloc(RAM_TRACE_Z_ID(block), bytes);                                         \
        return block;                                                                              \
    }

/* No other thread may be given the old block before its release has been recorded. */
#define REALLOCATOR(name, parameters, arguments, recorded)                                         \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters                                                                 \
    {                                                                                              \
        bool in_thread = !k_is_in_isr() && !k_is_pre_kernel();                                     \
        if (in_thread)                                                                             \
            k_sched_lock();                                                                        \
        void *block = __real_##name arguments;                                                     \
        if ((recorded) && old && (block || !size))                                                 \
            ram_trace_free(RAM_TRACE_Z_ID(old));                                                   \
        if ((recorded) && (block || size))                                                         \
            ram_trace_alloc(RAM_TRACE_Z_ID(block), size);                                          \
        if (in_thread)                                                                             \
            k_sched_unlock();                                                                      \
        return block;                                                                              \
    }

#define RELEASER(name, parameters, arguments, recorded)                                            \
    void __real_##name parameters;                                                                 \
    void __wrap_##name parameters                                                                  \
    {                                                                                              \
        if ((recorded) && block)                                                                   \
            ram_trace_free(RAM_TRACE_Z_ID(block));                                                 \
        __real_##name arguments;                                                                   \
    }

/* clang-format off */
ALLOCATOR(k_malloc, (size_t size), (size), true, size)
ALLOCATOR(k_calloc, (size_t count, size_t size), (count, size), true, count * size)
ALLOCATOR(k_aligned_alloc, (size_t align, size_t size), (align, size), true, size)
REALLOCATOR(k_realloc, (void *old, size_t size), (old, size), true)
RELEASER(k_free, (void *block), (block), true)

ALLOCATOR(k_heap_alloc, (struct k_heap *heap, size_t size, k_timeout_t timeout),
          (heap, size, timeout), OWN(heap), size)
ALLOCATOR(k_heap_calloc, (struct k_heap *heap, size_t count, size_t size, k_timeout_t timeout),
          (heap, count, size, timeout), OWN(heap), count * size)
ALLOCATOR(k_heap_aligned_alloc, (struct k_heap *heap, size_t align, size_t size, k_timeout_t timeout),
          (heap, align, size, timeout), OWN(heap), size)
REALLOCATOR(k_heap_realloc, (struct k_heap *heap, void *old, size_t size, k_timeout_t timeout),
            (heap, old, size, timeout), OWN(heap))
RELEASER(k_heap_free, (struct k_heap *heap, void *block), (heap, block), OWN(heap))

#if defined(CONFIG_COMMON_LIBC_MALLOC) || defined(CONFIG_NEWLIB_LIBC)
ALLOCATOR(malloc, (size_t size), (size), true, size)
ALLOCATOR(calloc, (size_t count, size_t size), (count, size), true, count * size)
ALLOCATOR(aligned_alloc, (size_t align, size_t size), (align, size), true, size)
REALLOCATOR(realloc, (void *old, size_t size), (old, size), true)
RELEASER(free, (void *block), (block), true)
#endif
/* clang-format on */
