/* deadlock.h: finds the tasks that wait in a circle for mutexes that they hold. */
#ifndef MT_POSTMORTEM_DEADLOCK_H
#define MT_POSTMORTEM_DEADLOCK_H

#include "rtos/task_model.h"

struct mt_deadlocked_task {
    const struct mt_rtos_task *task;
    const struct mt_rtos_task *holder;
};

/* A zeroed struct is empty. The caller frees `list`. */
struct mt_deadlock {
    MT_VEC(struct mt_deadlocked_task) list; /* by name */
};

/* A task that only waits for one in a circle is left out. Borrows the tasks. */
struct mt_error *mt_deadlock_find(const struct mt_rtos_tasks *tasks, struct mt_deadlock *deadlock);

#endif
