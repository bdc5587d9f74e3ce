/* jobs.h: numbered tasks that several threads work on, and whose results one thread takes in order.
 * So the outcome never depends on the number of threads. */
#ifndef MT_BASE_JOBS_H
#define MT_BASE_JOBS_H

#include <pthread.h>

#include "base/context.h"

/* Starts a thread that gets no signals. Returns 0 or an errno. */
int mt_thread_start(pthread_t *thread, void *(*run)(void *), void *state);

struct mt_job_plan {
    size_t tasks;
    size_t threads; /* the taker's too; fewer are used if the system has no more */
    bool serial;    /* each task starts after the one before has ended */
    /* A task fills a slot of this size. Slots start zeroed, and later tasks get them again. */
    size_t slot_size;
    void (*work)(void *state, size_t task, void *slot);
    void (*release)(void *slot); /* for each slot, at the close; may be NULL */
    void *state;
};

struct mt_jobs;

struct mt_error *mt_jobs_open(struct mt_job_plan plan, struct mt_jobs **out);

/* Lends the next task's slot until the next call; NULL after the last. It works while it waits. */
void *mt_jobs_next(struct mt_jobs *jobs);

/* Waits for the tasks that have started. Accepts NULL. */
void mt_jobs_close(struct mt_jobs *jobs);

/* Work on many inputs. Each is worked on with a context of its own, whose messages are said when
 * its turn comes, and then taken. The first error ends the batch. */
struct mt_batch {
    size_t count;
    size_t result_size; /* a result starts zeroed */
    struct mt_error *(*work)(void *state, size_t index, struct mt_context *context, void *result);
    struct mt_error *(*take)(void *state, size_t index, void *result);
    void (*release)(void *result);
    void *state;
};

struct mt_error *mt_batch_run(struct mt_context *context, struct mt_batch batch);

#endif
