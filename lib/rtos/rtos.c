#include "rtos/rtos.h"

#include "rtos/freertos.h"
#include "rtos/rt_thread.h"
#include "rtos/threadx.h"
#include "rtos/zephyr.h"

/* FreeRTOS comes last, because other kernels have layers that imitate it. */
static const struct mt_rtos_kernel kernels[] = {
    {"ThreadX", "_tx_thread_created_ptr", NULL, mt_threadx_find},
    {"Zephyr", "z_main_thread", NULL, mt_zephyr_find},
    {"RT-Thread", "_object_container", "rt_object_container", mt_rt_thread_find},
    {"FreeRTOS", "pxCurrentTCB", "pxCurrentTCBs", mt_freertos_find},
};

const char *mt_task_state_name(enum mt_task_state state)
{
    static const char *const names[] = {
        [MT_TASK_UNKNOWN] = "unknown",   [MT_TASK_RUNNING] = "running",
        [MT_TASK_READY] = "ready",       [MT_TASK_BLOCKED] = "blocked",
        [MT_TASK_SLEEPING] = "sleeping", [MT_TASK_SUSPENDED] = "suspended",
        [MT_TASK_ENDED] = "ended",
    };
    return names[state];
}

static bool has_type(const struct mt_device *device, const char *variable)
{
    return variable && mt_value_global(device, variable).lack != MT_NO_SUCH_NAME;
}

static bool has_symbol(const struct mt_device *device, const char *variable)
{
    uint64_t address, size;
    return variable && mt_image_find_data(device->program->image, variable, &address, &size);
}

/* A printout seldom has any of the kernel's data, and then one note says it all. */
static struct mt_error *find_in_printout(struct mt_device *device, const struct mt_rtos_kernel *row,
                                         struct mt_rtos_tasks *tasks)
{
    struct mt_intern earlier = device->notes;
    device->notes = (struct mt_intern){0};
    struct mt_error *error = row->find(device, tasks);
    struct mt_intern added = device->notes;
    device->notes = earlier;
    for (uint32_t i = 1; !error && tasks->list.count && i < mt_intern_limit(&added); i++)
        error = mt_device_note(device, "%.*s", MT_STR_ARG(mt_intern_text(&added, i)));
    mt_intern_deinit(&added);
    if (error || tasks->list.count)
        return error;
    return mt_device_note(device,
                          "the printout lacks %s's data, so its tasks cannot be listed; take a "
                          "core file or a crash record",
                          row->name);
}

struct mt_error *mt_rtos_tasks_find(struct mt_device *device, struct mt_rtos_tasks *tasks)
{
    for (const struct mt_rtos_kernel *row = kernels; row < kernels + MT_COUNT(kernels); row++) {
        if (has_type(device, row->variable) || has_type(device, row->other_variable)) {
            tasks->kernel = row->name;
            return strcmp(device->kind, "printout") == 0 ? find_in_printout(device, row, tasks)
                                                         : row->find(device, tasks);
        }
    }
    for (const struct mt_rtos_kernel *row = kernels; row < kernels + MT_COUNT(kernels); row++) {
        if (has_symbol(device, row->variable) || has_symbol(device, row->other_variable)) {
            tasks->kernel = row->name;
            return mt_device_note(device,
                                  "%s has no debug information for %s, so its tasks cannot be "
                                  "listed; compile the kernel with -g",
                                  device->program->path, row->name);
        }
    }
    return NULL;
}

void mt_rtos_tasks_deinit(struct mt_rtos_tasks *tasks)
{
    for (size_t i = 0; i < tasks->list.count; i++) {
        mt_buf_deinit(&tasks->list.items[i].name);
        mt_buf_deinit(&tasks->list.items[i].waits_for);
    }
    MT_VEC_FREE(&tasks->list);
}
