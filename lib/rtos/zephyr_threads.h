/* zephyr_threads.h: finds the control blocks of Zephyr's threads. */
#ifndef MT_RTOS_ZEPHYR_THREADS_H
#define MT_RTOS_ZEPHYR_THREADS_H

#include "rtos/zephyr_objects.h"

/* The bits of thread_state. */
enum {
    MT_ZEPHYR_DUMMY = 1 << 0,
    MT_ZEPHYR_PENDING = 1 << 1,
    MT_ZEPHYR_DORMANT = 1 << 2, /* not yet started; from version 4.1 also asleep */
    MT_ZEPHYR_DEAD = 1 << 3,
    MT_ZEPHYR_SUSPENDED = 1 << 4,
};

/* Returns 0 if it cannot be had. */
uint32_t mt_zephyr_saved_sp(const struct mt_device *device, struct mt_device_value thread);

/* Whether the kernel has set up a thread at this address, and nothing shows damage to it. */
bool mt_zephyr_is_thread(const struct mt_device *device, uint32_t address);

/* Adds the threads, of which only the address is then known, and which one is current. */
struct mt_error *mt_zephyr_list_threads(struct mt_device *device,
                                        const struct mt_zephyr_parts *parts,
                                        struct mt_rtos_tasks *tasks);

#endif
