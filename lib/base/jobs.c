#include "base/jobs.h"

#include <assert.h>

#include "base/buf.h"

enum { MAX_THREADS = 256, SLOTS_PER_THREAD = 2, SLOT_ALIGNMENT = 64, STACK_BYTES = 8 << 20 };

struct mt_jobs {
    struct mt_job_plan plan;
    size_t slot_count;
    char *slots;
    pthread_t threads[MAX_THREADS];
    size_t thread_count;

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t changed;
    size_t started;
    size_t running;
    size_t returned; /* tasks whose slots are free again */
    bool slot_in_use;
    bool closing;
    bool done[MAX_THREADS * SLOTS_PER_THREAD];
};

int mt_thread_start(pthread_t *thread, void *(*run)(void *), void *state)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    /* Some C libraries default to very little. */
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int number = pthread_create(thread, &attributes, run, state);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return number;
}

static void *slot_of(const struct mt_jobs *jobs, size_t task)
{
    return jobs->slots + task % jobs->slot_count * jobs->plan.slot_size;
}

/* Runs one task, or waits for a change if none can start. The caller holds the lock. */
static void work_or_wait(struct mt_jobs *jobs)
{
    size_t task = jobs->started;
    if (task == jobs->plan.tasks || task - jobs->returned == jobs->slot_count ||
        (jobs->plan.serial && jobs->running)) {
        pthread_cond_wait(&jobs->changed, &jobs->lock);
        return;
    }
    jobs->started++;
    jobs->running++;
    pthread_mutex_unlock(&jobs->lock);
    jobs->plan.work(jobs->plan.state, task, slot_of(jobs, task));
    pthread_mutex_lock(&jobs->lock);
    jobs->running--;
    jobs->done[task % jobs->slot_count] = true;
    pthread_cond_broadcast(&jobs->changed);
}

static void *run_thread(void *state)
{
    struct mt_jobs *jobs = state;
    pthread_mutex_lock(&jobs->lock);
    while (!jobs->closing)
        work_or_wait(jobs);
    pthread_mutex_unlock(&jobs->lock);
    return NULL;
}

struct mt_error *mt_jobs_open(struct mt_job_plan plan, struct mt_jobs **out)
{
    assert(plan.work);
    plan.threads = MT_MAX(MT_MIN(MT_MIN(plan.threads, plan.tasks), MAX_THREADS), 1);
    plan.slot_size +=
        2 * SLOT_ALIGNMENT - plan.slot_size % SLOT_ALIGNMENT; /* no shared cache line */
    size_t slot_count = plan.threads == 1 ? 1 : plan.threads * SLOTS_PER_THREAD;
    struct mt_jobs *jobs = malloc(sizeof *jobs);
    char *slots = calloc(slot_count, plan.slot_size);
    if (!jobs || !slots) {
        free(jobs);
        free(slots);
        return mt_error_no_memory();
    }
    *jobs = (struct mt_jobs){.plan = plan,
                             .slot_count = slot_count,
                             .slots = slots,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .changed = PTHREAD_COND_INITIALIZER};
    while (jobs->thread_count + 1 < plan.threads &&
           !mt_thread_start(&jobs->threads[jobs->thread_count], run_thread, jobs))
        jobs->thread_count++;
    *out = jobs;
    return NULL;
}

void *mt_jobs_next(struct mt_jobs *jobs)
{
    pthread_mutex_lock(&jobs->lock);
    if (jobs->slot_in_use) {
        jobs->done[jobs->returned++ % jobs->slot_count] = false;
        pthread_cond_broadcast(&jobs->changed);
    }
    size_t task = jobs->returned;
    jobs->slot_in_use = task < jobs->plan.tasks;
    while (jobs->slot_in_use && !jobs->done[task % jobs->slot_count])
        work_or_wait(jobs);
    pthread_mutex_unlock(&jobs->lock);
    return task < jobs->plan.tasks ? slot_of(jobs, task) : NULL;
}

void mt_jobs_close(struct mt_jobs *jobs)
{
    if (!jobs)
        return;
    pthread_mutex_lock(&jobs->lock);
    jobs->closing = true;
    pthread_cond_broadcast(&jobs->changed);
    pthread_mutex_unlock(&jobs->lock);
    for (size_t i = 0; i < jobs->thread_count; i++)
        pthread_join(jobs->threads[i], NULL);
    for (size_t i = 0; jobs->plan.release && i < jobs->slot_count; i++)
        jobs->plan.release(slot_of(jobs, i));
    free(jobs->slots);
    free(jobs);
}

struct batch_run {
    struct mt_batch batch;
    struct mt_context blank; /* what each input's context starts as */
};

struct batch_slot {
    void (*release)(void *result); /* NULL while the slot is empty */
    struct mt_context context;
    struct mt_buf messages;
    struct mt_error *error;
    max_align_t result[];
};

static void work_on_input(void *state, size_t index, void *place)
{
    const struct batch_run *run = state;
    struct batch_slot *slot = place;
    memset(slot, 0, sizeof *slot + run->batch.result_size);
    slot->release = run->batch.release;
    slot->context = run->blank;
    slot->context.held = &slot->messages;
    slot->error = run->batch.work(run->batch.state, index, &slot->context, slot->result);
}

static void empty_slot(void *place)
{
    struct batch_slot *slot = place;
    if (!slot->release)
        return;
    slot->release(slot->result);
    slot->release = NULL;
    mt_error_destroy(slot->error);
    mt_context_deinit(&slot->context);
    mt_buf_deinit(&slot->messages);
}

static struct mt_error *take_input(struct mt_context *context, const struct mt_batch *batch,
                                   size_t index, struct batch_slot *slot)
{
    for (struct mt_str rest = mt_buf_str(&slot->messages); rest.size;)
        mt_warn(context, "%s", mt_str_split(&rest, '\0').data);
    struct mt_error *error = slot->error;
    slot->error = NULL;
    MT_TRY(error);
    MT_TRY(mt_buf_error(&slot->messages));
    MT_TRY(mt_context_add_inputs_of(context, &slot->context));
    return batch->take(batch->state, index, slot->result);
}

struct mt_error *mt_batch_run(struct mt_context *context, struct mt_batch batch)
{
    assert(batch.work && batch.take && batch.release);
    struct batch_run run = {batch, mt_context_within(context)};
    run.blank.jobs = context->jobs / MT_MAX(batch.count, 1);
    struct mt_jobs *jobs = NULL;
    MT_TRY(mt_jobs_open(
        (struct mt_job_plan){.tasks = batch.count,
                             .threads = context->jobs,
                             .slot_size = sizeof(struct batch_slot) + batch.result_size,
                             .work = work_on_input,
                             .release = empty_slot,
                             .state = &run},
        &jobs));
    struct mt_error *error = NULL;
    for (size_t index = 0; jobs && index < batch.count && !error; index++) {
        mt_context_progress(context, "inputs", index, batch.count);
        struct batch_slot *slot = mt_jobs_next(jobs);
        error = take_input(context, &batch, index, slot);
        empty_slot(slot);
    }
    mt_jobs_close(jobs);
    return error;
}
