#include "postmortem/postmortem.h"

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

/* The signature is that which `symbolize` gives to a printout of the same backtrace. */
static struct mt_error *describe(struct mt_postmortem *postmortem)
{
    const struct mt_thread *thread = mt_running_thread(&postmortem->threads);
    if (!thread)
        return NULL;
    const struct mt_call_frame *calls = thread->calls.list.items;
    const struct mt_call_frame *culprit = postmortem->diagnosis.culprit;
    struct mt_crash crash = {0};
    struct mt_error *error = NULL;
    for (size_t i = culprit ? (size_t)(culprit - calls) : 0; i < thread->calls.list.count && !error;
         i++)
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
    const struct mt_call_frame *call = postmortem->diagnosis.culprit;
    if (!call || !call->location.line || !directories.count)
        return NULL;
    return mt_source_lines_find(postmortem->device.context, directories, &call->location,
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
    mt_buf_deinit(&postmortem->diagnosis.text);
    MT_VEC_FREE(&postmortem->values);
    mt_buf_deinit(&postmortem->source);
    mt_buf_deinit(&postmortem->description);
}
