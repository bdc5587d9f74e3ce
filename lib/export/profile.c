#include "export/profile.h"

#include <assert.h>

#include "base/long_name.h"
#include "base/number.h"
#include "base/utf8.h"

struct mt_error *mt_profile_event(void *file, const struct mt_event *event,
                                  const struct mt_span *span)
{
    (void)span;
    return mt_calltree_note(((struct mt_export_file *)file)->state, event);
}

void mt_profile_release(void *tree)
{
    mt_calltree_deinit(tree);
}

struct mt_error *mt_profile_build(struct mt_calltree *tree, const struct mt_export_job *job)
{
    assert(!tree->trace || tree->trace == job->trace);
    return tree->trace ? NULL : mt_calltree_build(tree, job->trace, mt_export_by_cpu(job));
}

const char *mt_profile_basis(const struct mt_calltree *tree, const struct mt_export_job *job)
{
    if (tree->of_samples && !job->trace->has_calls)
        return "sample weight";
    return mt_export_by_cpu(job) ? "CPU time" : "wall time";
}

void mt_profile_describe(struct mt_buf *buf, const struct mt_calltree *tree,
                         const struct mt_export_job *job)
{
    const struct mt_trace *trace = job->trace;
    int64_t estimated = 0;
    for (size_t i = 1; i < trace->paths.count; i++)
        if (!mt_trace_sets_aside(trace, &trace->paths.items[i]))
            estimated += trace->paths.items[i].estimated_calls;
    mt_buf_printf(buf, "%s, %s, %s estimated %s%s", mt_profile_basis(tree, job),
                  mt_quality_name(mt_trace_quality(trace)), mt_label_count(estimated).text,
                  tree->has_samples && !trace->has_calls ? "sample" : "call", mt_plural(estimated));
    if (trace->missing_ns)
        mt_buf_printf(buf, ", %s missing", mt_label_duration(trace->missing_ns).text);
}

void mt_profile_add_name(struct mt_buf *buf, const struct mt_trace *trace, mt_name_id name)
{
    char room[MT_SHORT_NAME_SIZE];
    struct mt_str text = mt_shorten_long_name(mt_trace_name(trace, name), room);
    mt_utf8_add_printable(buf, mt_str_trim(text).size ? text : MT_STR("[unnamed]"));
}

void mt_profile_warn_long_names(const struct mt_trace *trace)
{
    for (size_t i = 1; i < trace->paths.count; i++) {
        const struct mt_path *path = &trace->paths.items[i];
        struct mt_str name = path->parent ? mt_trace_name(trace, path->name)
                                          : mt_trace_track_name(trace, path->track);
        if (name.size > MT_LONG_NAME_BYTES) {
            mt_warn(trace->context,
                    "%s: names of more than 4 KiB, such as '%.*s...', are shortened in stacks and "
                    "profiles; the timeline formats have them in full",
                    trace->name, MT_STR_ARG(mt_utf8_fit(name, 40)));
            return;
        }
    }
}
