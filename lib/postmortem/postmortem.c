#include "postmortem/postmortem.h"

#include "base/utf8.h"
#include "crash/signature.h"
#include "crash/source.h"
#include "postmortem/expression.h"

static struct mt_error *add_to_crash(const struct mt_call_frame *call, struct mt_crash *crash)
{
    return mt_crash_add(crash, (struct mt_resolved_frame){.use = MT_USE_LISTED,
                                                          .is_user_code = true,
                                                          .locations = &call->location,
                                                          .location_count = 1});
}

static void put_task_line(struct mt_buf *description, const char *what, struct mt_str name)
{
    mt_buf_printf(description, "%s '", what);
    mt_utf8_add_printable(description, name);
    mt_buf_puts(description, "'\n");
}

/* Returns the index of the first call from `start` on that is the task's own, and not that of a
 * handler or of the kernel's function in which the task gave up the processor. */
static size_t skip_kernel(const struct mt_call_frames *calls, size_t start)
{
    static const char kernel[] = "vTask* xTask* ulTask* xQueue* xEventGroup* xStreamBuffer* vPort* "
                                 "_tx_* _txe_* z_* k_* arch_*";
    for (size_t i = start; i < calls->list.count; i++)
        if (!calls->list.items[i].frame->in_handler &&
            !mt_function_is_among(calls->list.items[i].location.function, kernel))
            return i;
    return start;
}

/* The signature is that which `symbolize` gives to a printout of the same backtrace, unless that
 * backtrace only shows who noticed the failure. */
static struct mt_error *describe(struct mt_postmortem *postmortem)
{
    const struct mt_diagnosis *diagnosis = &postmortem->diagnosis;
    if (diagnosis->is_deadlock) {
        for (size_t i = 0; i < diagnosis->deadlock.list.count; i++)
            put_task_line(&postmortem->description, "deadlock of task",
                          mt_buf_str(&diagnosis->deadlock.list.items[i].task->name));
        return mt_buf_error(&postmortem->description);
    }
    const struct mt_thread *thread = mt_running_thread(&postmortem->threads);
    if (!thread)
        return NULL;
    size_t start = diagnosis->culprit ? (size_t)(diagnosis->culprit - thread->calls.list.items) : 0;
    if (diagnosis->kernel_noticed && diagnosis->overflowed) {
        start =
            skip_kernel(&diagnosis->overflowed->calls, diagnosis->overflowed == thread ? start : 0);
        thread = diagnosis->overflowed;
        if (thread->in_task)
            put_task_line(&postmortem->description, "overflow of task", thread->name);
    }
    const struct mt_call_frame *calls = thread->calls.list.items;
    struct mt_crash crash = {0};
    struct mt_error *error = NULL;
    for (size_t i = start; i < thread->calls.list.count && !error; i++)
        if (calls[i].location.function.size)
            error = add_to_crash(&calls[i], &crash);
    if (!error)
        error = mt_crash_describe(&crash, &postmortem->description);
    mt_crash_deinit(&crash);
    return error;
}

static struct mt_error *find_source(struct mt_postmortem *postmortem,
                                    struct mt_text_list directories)
{
    const struct mt_location *place = &postmortem->diagnosis.place;
    if (!place->line || !directories.count)
        return NULL;
    return mt_source_lines_find(postmortem->device.context, directories, place,
                                &postmortem->source);
}

struct mt_error *mt_postmortem_examine(struct mt_postmortem *postmortem,
                                       const struct mt_postmortem_options *options)
{
    struct mt_device *device = &postmortem->device;
    for (size_t i = 0; i < options->expressions.count; i++) {
        struct mt_argument value = {.name = mt_str_of(options->expressions.items[i])};
        MT_TRY(mt_expression_value(device, value.name.data, &value.value));
        MT_TRY(MT_VEC_PUSH(&postmortem->values, value));
    }
    MT_TRY(mt_threads_find(device, &postmortem->threads));
    MT_TRY(mt_diagnose(device, &postmortem->threads, &postmortem->diagnosis));
    MT_TRY(find_source(postmortem, options->source_directories));
    return describe(postmortem);
}

void mt_postmortem_deinit(struct mt_postmortem *postmortem)
{
    mt_threads_deinit(&postmortem->threads);
    mt_device_deinit(&postmortem->device);
    mt_diagnosis_deinit(&postmortem->diagnosis);
    MT_VEC_FREE(&postmortem->values);
    mt_buf_deinit(&postmortem->source);
    mt_buf_deinit(&postmortem->description);
}
