#include "analysis/quiet_tasks.h"

#include <inttypes.h>
#include <stdio.h>

#include "ring/facts.h"

const char *mt_quiet_tasks_key(enum mt_activity activity)
{
    return activity == MT_NEVER_SEEN ? "tasks_that_never_ran" : "tasks_without_calls";
}

void mt_quiet_tasks_restart(struct mt_quiet_tasks *quiet, const struct mt_trace *trace,
                            mt_source_id source)
{
    for (mt_track_id id = 1; id < MT_MIN(quiet->activity.count, trace->tracks.count); id++)
        if (mt_trace_track(trace, id)->source == source)
            quiet->activity.items[id] = MT_NEVER_SEEN;
}

struct lister {
    struct mt_quiet_tasks *quiet;
    const struct mt_source *source;
    struct mt_map activity_of; /* a task's id to its activity; a renamed one has several tracks */
};

static bool is_task_of(const struct mt_track *track, const struct mt_source *source)
{
    return track->kind == MT_TRACK_THREAD && track->source == source->id;
}

static bool is_selected(const struct mt_selection *selection, uint32_t id, struct mt_str name)
{
    char number[MT_NUMBER_SIZE];
    snprintf(number, sizeof number, "%" PRIu32, id);
    return !selection->tracks.count || mt_names_match(selection->tracks, name.data) ||
           mt_texts_have(selection->tracks, number);
}

static struct mt_error *list_task(struct lister *self, uint32_t id, struct mt_str name, bool named)
{
    const struct mt_source *source = self->source;
    enum mt_activity activity = mt_map_get(&self->activity_of, id);
    /* If no event was overwritten, a call that hangs is in the trace. */
    bool may_hide_a_call = source->health.counts[MT_OVERWRITTEN_EVENTS];
    if (activity == MT_CALLED || !is_selected(&source->trace->selection, id, name) ||
        (!may_hide_a_call && (activity == MT_RAN || !named)))
        return NULL;
    /* Without task switches, a task can run and leave no event. */
    uint32_t number;
    return mt_intern_add(&self->quiet->names[source->has_cpu_time ? activity : MT_RAN], name,
                         &number);
}

static struct mt_error *list_tasks(struct lister *self, const struct mt_ring_facts *facts)
{
    const struct mt_trace *trace = self->source->trace;
    for (mt_track_id id = 1; id < MT_MIN(self->quiet->activity.count, trace->tracks.count); id++) {
        const struct mt_track *track = mt_trace_track(trace, id);
        uint8_t activity =
            self->source->has_waits && (track->role == MT_IDLE_THREAD || track->state_ns[MT_ABSENT])
                ? MT_CALLED
                : self->quiet->activity.items[id];
        if (is_task_of(track, self->source) &&
            activity > mt_map_get(&self->activity_of, (uint32_t)track->id))
            MT_TRY(mt_map_put(&self->activity_of, (uint32_t)track->id, activity));
    }
    for (size_t i = 0; i < facts->tasks.count; i++) {
        const struct mt_ring_task *task = &facts->tasks.items[i];
        MT_TRY(list_task(self, task->id, mt_intern_text(&facts->task_names, task->name), true));
    }
    for (mt_track_id id = 1; id < trace->tracks.count; id++) {
        const struct mt_track *track = mt_trace_track(trace, id);
        if (is_task_of(track, self->source) && !mt_map_get(&facts->task_of, (uint32_t)track->id))
            MT_TRY(list_task(self, (uint32_t)track->id, mt_trace_name(trace, track->name), false));
    }
    return NULL;
}

struct mt_error *mt_quiet_tasks_finish(struct mt_quiet_tasks *quiet, const struct mt_trace *trace)
{
    for (mt_source_id id = 0; id < trace->sources.count; id++) {
        struct lister lister = {.quiet = quiet, .source = mt_trace_source(trace, id)};
        const struct mt_ring_facts *facts = mt_ring_facts_in(lister.source);
        struct mt_error *error = facts && facts->bytes ? list_tasks(&lister, facts) : NULL;
        mt_map_deinit(&lister.activity_of);
        MT_TRY(error);
    }
    return NULL;
}

void mt_quiet_tasks_deinit(struct mt_quiet_tasks *quiet)
{
    MT_VEC_FREE(&quiet->activity);
    for (size_t i = 0; i < MT_COUNT(quiet->names); i++)
        mt_intern_deinit(&quiet->names[i]);
}
