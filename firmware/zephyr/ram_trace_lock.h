/* The module's default port: the kernel's interrupt lock, and the timestamp from its callback. */
#ifndef RAM_TRACE_ZEPHYR_LOCK_H
#define RAM_TRACE_ZEPHYR_LOCK_H

#include <stdint.h>

/* These are functions so that the kernel's many macros stay out of ram_trace.c. */
uint32_t ram_trace_zephyr_lock(void);
void ram_trace_zephyr_unlock(uint32_t key);

#define RAM_TRACE_LOCK() ram_trace_zephyr_lock()
#define RAM_TRACE_UNLOCK(state) ram_trace_zephyr_unlock(state)

#endif
