#include "postmortem/deadlock.h"

#include "rtos/kernel.h"

enum { LONGEST_CIRCLE = 32 };

static const struct mt_rtos_task *holder_of(const struct mt_rtos_tasks *tasks,
                                            const struct mt_rtos_task *task)
{
    bool waits = task->state == MT_TASK_BLOCKED && !task->is_current && task->holder;
    return waits ? mt_rtos_task_at(tasks, task->holder) : NULL;
}

static int compare_names(const void *left, const void *right)
{
    const struct mt_rtos_task *a = ((const struct mt_deadlocked_task *)left)->task;
    const struct mt_rtos_task *b = ((const struct mt_deadlocked_task *)right)->task;
    int order = mt_str_compare(mt_buf_str(&a->name), mt_buf_str(&b->name));
    return order ? order : MT_COMPARE(a->address, b->address);
}

struct mt_error *mt_deadlock_find(const struct mt_rtos_tasks *tasks, struct mt_deadlock *deadlock)
{
    for (size_t i = 0; i < tasks->list.count; i++) {
        const struct mt_rtos_task *task = &tasks->list.items[i];
        const struct mt_rtos_task *holder = holder_of(tasks, task), *next = holder;
        for (int steps = 1; next && next != task && steps < LONGEST_CIRCLE; steps++)
            next = holder_of(tasks, next);
        if (next == task)
            MT_TRY(MT_VEC_PUSH(&deadlock->list, (struct mt_deadlocked_task){task, holder}));
    }
    MT_VEC_SORT(&deadlock->list, compare_names);
    return NULL;
}
