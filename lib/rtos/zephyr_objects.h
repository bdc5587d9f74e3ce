/* zephyr_objects.h: finds Zephyr's objects among a program's variables, by their types. The kernel
 * keeps no list of them, and they have no names but those of their variables. */
#ifndef MT_RTOS_ZEPHYR_OBJECTS_H
#define MT_RTOS_ZEPHYR_OBJECTS_H

#include "rtos/kernel.h"

enum mt_zephyr_part_kind {
    MT_ZEPHYR_THREAD,      /* a k_thread, which may never have been set up */
    MT_ZEPHYR_THREAD_ID,   /* a pointer to one, which may be stale */
    MT_ZEPHYR_THREAD_DATA, /* the arguments of K_THREAD_DEFINE() */
    MT_ZEPHYR_WAIT_QUEUE,
};

/* A variable, or a member or an element of one. */
struct mt_zephyr_part {
    enum mt_zephyr_part_kind kind;
    struct mt_device_value value;
    /* For a wait queue: the kernel object that has it, if any. Its type is NULL otherwise. */
    struct mt_device_value object;
    struct mt_buf path; /* of the object, or else of the part, such as "ports[1].lock" */
};

/* A zeroed struct is empty. */
struct mt_zephyr_parts {
    MT_VEC(struct mt_zephyr_part) list;
};

struct mt_error *mt_zephyr_parts_find(struct mt_device *device, struct mt_zephyr_parts *parts);

/* Returns the part of this kind at an address, or NULL. */
const struct mt_zephyr_part *mt_zephyr_part_at(const struct mt_zephyr_parts *parts,
                                               enum mt_zephyr_part_kind kind, uint32_t address);

void mt_zephyr_parts_deinit(struct mt_zephyr_parts *parts);

#endif
