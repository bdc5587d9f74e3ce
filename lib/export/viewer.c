#include "export/viewer.h"

/* Synthetic ids are above any real ones, and below 2^31 for viewers that store ids as signed. */
enum { FIRST_SYNTHETIC_ID = 2000000000 };

struct mt_error *mt_viewer_claim_id(struct mt_viewer_ids *ids, uint32_t pid, int64_t wanted,
                                    uint32_t *id)
{
    *id = wanted > 0 && wanted <= UINT32_MAX ? (uint32_t)wanted : 0;
    for (;; *id = FIRST_SYNTHETIC_ID + ids->synthetic_ids++) {
        uint64_t key = pid ? mt_map_key(pid, *id) : mt_map_key(*id, 0);
        if (*id && !mt_map_get(&ids->taken, key))
            return mt_map_put(&ids->taken, key, 1);
    }
}

struct mt_error *mt_viewer_pid(struct mt_viewer_ids *ids, const struct mt_trace *trace,
                               const struct mt_track *track, uint32_t *pid)
{
    int64_t wanted = track->on_cpu ? INT64_MAX : track->pid ? track->pid : 1;
    uint64_t key = mt_trace_process_key(trace, track, wanted);
    *pid = mt_map_get(&ids->pid_of, key);
    if (*pid)
        return NULL;
    MT_TRY(mt_viewer_claim_id(ids, 0, wanted, pid));
    return mt_map_put(&ids->pid_of, key, *pid);
}

static struct mt_str own_process_name(const struct mt_viewer_ids *ids,
                                      const struct mt_export_job *job, const struct mt_track *track,
                                      int64_t input_pid)
{
    if (track->on_cpu)
        return MT_STR("Interrupts");
    if (track->pid != input_pid)
        return MT_STR("");
    if (track->process_name || track->pid)
        return mt_trace_name(job->trace, track->process_name);
    return ids->pid_of.count == 1 ? mt_str_of(job->title) : MT_STR("");
}

struct mt_str mt_viewer_process_name(struct mt_viewer_ids *ids, const struct mt_export_job *job,
                                     const struct mt_track *track, int64_t input_pid)
{
    struct mt_str name = own_process_name(ids, job, track, input_pid);
    if (!job->trace->has_several_machines)
        return name;
    ids->name.size = 0;
    mt_buf_puts(&ids->name, mt_trace_machine_name(job->trace, track));
    if (name.size && (track->process_name || track->on_cpu)) {
        mt_buf_puts(&ids->name, ": ");
        mt_buf_add(&ids->name, name);
    }
    return mt_buf_str(&ids->name);
}

void mt_viewer_ids_deinit(struct mt_viewer_ids *ids)
{
    mt_buf_deinit(&ids->name);
    mt_map_deinit(&ids->pid_of);
    mt_map_deinit(&ids->taken);
}

bool mt_viewer_quality_is_taken(const struct mt_trace *trace, const struct mt_event *event)
{
    for (uint32_t i = 0; i < event->arg_count; i++)
        if (mt_str_is(mt_trace_name(trace, event->args[i].key), "quality"))
            return true;
    return false;
}
