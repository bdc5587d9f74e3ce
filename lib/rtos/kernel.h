/* kernel.h: a row of the table of RTOS kernels, and what the kernels' readers share. */
#ifndef MT_RTOS_KERNEL_H
#define MT_RTOS_KERNEL_H

#include "device/value.h"
#include "rtos/task_model.h"

struct mt_rtos_kernel {
    const char *name;
    const char *variable;       /* a global that shows that the program has this kernel */
    const char *other_variable; /* its name in other versions, or NULL */
    /* Adds the tasks. Damage and absent memory are notes on the device, and not errors. */
    struct mt_error *(*find)(struct mt_device *device, struct mt_rtos_tasks *tasks);
};

/* Returns the task with this control block, or NULL. */
struct mt_rtos_task *mt_rtos_task_at(const struct mt_rtos_tasks *tasks, uint32_t address);

/* Adds a task of which nothing but its address is known. *task is valid until the next call. */
struct mt_error *mt_rtos_task_add(struct mt_rtos_tasks *tasks, uint32_t address,
                                  struct mt_rtos_task **task);

/* Reads the integer or pointer in a member of `value`, or in `value` itself if `path` is NULL. */
bool mt_rtos_number(const struct mt_device *device, struct mt_device_value value, const char *path,
                    int64_t *number);

/* Does the same, but returns 0 if the number cannot be had. */
uint32_t mt_rtos_word(const struct mt_device *device, struct mt_device_value value,
                      const char *path);

/* Finds the offset of a member in a struct. It needs no memory of the device. */
bool mt_rtos_offset(const struct mt_device *device, const char *type_name, const char *path,
                    uint32_t *offset);

/* Appends the name in an array of characters, or at a pointer to them, if it can be read. */
void mt_rtos_put_name(const struct mt_device *device, struct mt_device_value value,
                      const char *path, struct mt_buf *text);

/* Appends "mutex 'bus'". If `name` is empty, the object is named after the variable that contains
 * it, or else the one that points to it, or else by its address: "mutex at 0x20000100". */
struct mt_error *mt_rtos_put_object(const struct mt_device *device, const char *kind,
                                    struct mt_str name, uint32_t address, struct mt_buf *text);

/* Sets `name` to the simplest pointer variable that has this value, if there is one. */
struct mt_error *mt_rtos_name_handle(const struct mt_device *device, uint32_t address,
                                     struct mt_buf *name);

/* Finds the size of the array of numbers that starts at an address, within a variable. It is 0 if
 * there is none. */
struct mt_error *mt_rtos_array_size(const struct mt_device *device, uint32_t address,
                                    uint32_t *size);

enum { MT_MOST_LIST_NODES = 4096 };

/* A linked list. Its nodes are the addresses that its links hold. */
struct mt_rtos_list {
    const char *what; /* for notes, such as "the list of suspended tasks" */
    uint32_t first;
    /* The link that ends it: its head's address, 0, or `first` for a ring that has no head. */
    uint32_t end;
    bool is_ring; /* `first` is a node although it equals `end` */
    uint32_t next_offset;
    /* If these are given, the nodes behind a damaged link are found from the other end. */
    uint32_t last;
    uint32_t previous_offset;
    /* If it is given, a node for which it returns false is damage, and is left out. */
    bool (*is_node)(const struct mt_device *device, uint32_t node, const void *data);
    const void *data;
};

/* A zeroed struct is empty. The caller frees `list`. */
struct mt_rtos_nodes {
    MT_VEC(uint32_t) list;
    bool is_whole; /* the walk reached the end */
};

/* Replaces the content of `nodes` with the list's nodes, each once. A link that is null, is
 * misaligned, leads back into the list or leads out of the dump ends the walk with a note. */
struct mt_error *mt_rtos_walk(struct mt_device *device, const struct mt_rtos_list *list,
                              struct mt_rtos_nodes *nodes);

/* Sets the size and use of a task's stack, and whether it overflowed, from task->stack, of which
 * `high` may be 0. `sp` is its saved stack pointer, or 0 if that is stale or unknown. `fill` is the
 * word with which the kernel may have filled the stack. `is_filled` says that it is known to have
 * done so, in which case a stack whose lowest word has changed has overflowed. */
void mt_rtos_measure_stack(const struct mt_device *device, struct mt_rtos_task *task, uint32_t sp,
                           uint32_t fill, bool is_filled);

/* Whether the stack of any task still begins with `fill`, which shows that the kernel fills them.
 */
bool mt_rtos_fills_stacks(const struct mt_device *device, const struct mt_rtos_tasks *tasks,
                          uint32_t fill);

enum { MT_SKIP_WORD = MT_REGISTERS };

/* Reads consecutive words into the registers that `order` names, and moves *address past them.
 * Returns false if one is absent. */
bool mt_rtos_read_saved(const struct mt_device *device, uint32_t *address, const uint8_t *order,
                        size_t count, struct mt_registers *registers);

/* Does the same for `count` registers with consecutive numbers, such as r4 to r11. */
bool mt_rtos_read_run(const struct mt_device *device, uint32_t *address, unsigned first,
                      size_t count, struct mt_registers *registers);

/* Whether these can be a task's saved registers: the pc is in code, and on a Cortex-M an xPSR, if
 * there is one, has the Thumb bit and no exception number. */
bool mt_rtos_is_context(const struct mt_device *device, const struct mt_registers *registers);

/* Whether a word is the EXC_RETURN of a Cortex-M that returns to a task on its own stack. */
bool mt_rtos_returns_to_task(uint32_t exc_return);

/* Whether the frame that an EXC_RETURN describes has floating-point registers. */
static inline bool mt_rtos_saves_fpu(uint32_t exc_return)
{
    return !(exc_return & 0x10);
}

/* Notes that a task has no backtrace, because what it saved at `sp` is absent or makes no sense.
 * If a crash record had no room for it, this sets task->stack_is_absent instead. */
struct mt_error *mt_rtos_note_no_context(struct mt_device *device, struct mt_rtos_task *task,
                                         uint32_t sp);

#endif
