#include "analysis/kernel_time.h"

struct mt_error *mt_kernel_times_add(struct mt_kernel_times *times, mt_name_id name,
                                     struct mt_kernel_time time)
{
    if (!time.wall_ns && !time.cpu_ns)
        return NULL;
    MT_TRY(MT_VEC_COVER(&times->by_name, name));
    struct mt_kernel_time *sum = &times->by_name.items[name];
    sum->wall_ns = mt_add_clamped(sum->wall_ns, time.wall_ns);
    sum->cpu_ns = mt_add_clamped(sum->cpu_ns, time.cpu_ns);
    return NULL;
}

struct mt_error *mt_kernel_times_add_paths(struct mt_kernel_times *times,
                                           const struct mt_trace *trace)
{
    if (!trace->span_makers.count || !trace->paths.count)
        return NULL;
    /* By path: its innermost span that is the program's. */
    mt_name_id *owners = calloc(trace->paths.count, sizeof *owners);
    if (!owners)
        return mt_error_no_memory();
    struct mt_error *error = NULL;
    for (mt_path_id id = 1; id < trace->paths.count && !error; id++) {
        const struct mt_path *path = &trace->paths.items[id];
        bool is_kernel = !path->sampled && mt_trace_is_kernel_span(trace, path->name);
        owners[id] = is_kernel ? owners[path->parent] : path->name;
        if (is_kernel && owners[id])
            error = mt_kernel_times_add(
                times, owners[id],
                (struct mt_kernel_time){path->self_ns, MT_MAX(path->self_cpu_ns, 0)});
    }
    free(owners);
    return error;
}

void mt_kernel_times_deinit(struct mt_kernel_times *times)
{
    MT_VEC_FREE(&times->by_name);
}
