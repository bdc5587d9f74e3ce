#include "analysis/objects.h"

#include "base/number.h"

struct mt_error *mt_objects_find(struct mt_objects *objects, mt_name_id name, int64_t id,
                                 struct mt_object_row **row)
{
    uint64_t key = mt_map_key(name, (uint32_t)id);
    size_t number = mt_map_get(&objects->index, key);
    if (!number) {
        MT_TRY(MT_VEC_PUSH(&objects->rows, (struct mt_object_row){.name = name,
                                                                  .id = id,
                                                                  .max_level = -1,
                                                                  .last_level = -1,
                                                                  .longest_wait.dur_ns = -1,
                                                                  .longest_hold.dur_ns = -1}));
        number = objects->rows.count;
        MT_TRY(mt_map_put(&objects->index, key, (uint32_t)number));
    }
    *row = &objects->rows.items[number - 1];
    return NULL;
}

/* Moves the figures under a track's former name to the row of its present one. */
static struct mt_error *rename_row(struct mt_objects *objects, const struct mt_track *track,
                                   mt_name_id former)
{
    uint64_t key = mt_map_key(former, (uint32_t)track->id);
    uint32_t number = mt_map_get(&objects->index, key);
    if (!number)
        return NULL;
    struct mt_object_row row = objects->rows.items[number - 1];
    struct mt_object_row last = objects->rows.items[--objects->rows.count];
    objects->rows.items[number - 1] = last;
    MT_TRY(mt_map_put(&objects->index, mt_map_key(last.name, (uint32_t)last.id), number));
    mt_map_remove(&objects->index, key);
    row.name = track->name;
    return mt_objects_merge(objects, &row);
}

static struct mt_error *row_of_track(struct mt_objects *objects, const struct mt_trace *trace,
                                     mt_track_id id, struct mt_object_row **row)
{
    const struct mt_track *track = mt_trace_track(trace, id);
    MT_TRY(MT_VEC_COVER(&objects->names, id));
    mt_name_id former = objects->names.items[id];
    objects->names.items[id] = track->name;
    if (former && former != track->name)
        MT_TRY(rename_row(objects, track, former));
    MT_TRY(mt_objects_find(objects, track->name, track->id, row));
    (*row)->kind = track->object_kind;
    (*row)->capacity = track->capacity;
    return NULL;
}

static void keep_longest(struct mt_object_use *longest, const struct mt_object_use *use)
{
    if (use->dur_ns > longest->dur_ns)
        *longest = *use;
}

static void note_levels(struct mt_object_row *row, int64_t max_level, int64_t last_level)
{
    row->max_level = MT_MAX(row->max_level, max_level);
    row->last_level = last_level < 0 ? row->last_level : last_level;
}

struct mt_error *mt_objects_add_event(struct mt_objects *objects, const struct mt_trace *trace,
                                      const struct mt_event *event, const struct mt_span *hold)
{
    struct mt_object_row *row;
    MT_TRY(row_of_track(objects, trace, event->track, &row));
    if (!(event->flags & MT_EVENT_SYNTHETIC)) {
        row->takes += event->kind == MT_EVENT_TAKE;
        row->gives += event->kind == MT_EVENT_GIVE;
        row->failed_sends += event->kind == MT_EVENT_FULL;
    }
    note_levels(row, event->level, event->level);
    if (!hold)
        return NULL;
    row->holds++;
    row->hold_ns = mt_add_clamped(row->hold_ns, hold->total_ns);
    keep_longest(&row->longest_hold,
                 &(struct mt_object_use){.dur_ns = hold->total_ns,
                                         .ts_ns = hold->begin_ns,
                                         .quality = hold->quality,
                                         .thread = mt_trace_track(trace, hold->track)->name,
                                         .function = mt_trace_path_name(trace, hold->path)});
    return NULL;
}

struct mt_error *mt_objects_add_wait(struct mt_objects *objects, const struct mt_trace *trace,
                                     mt_track_id object, const struct mt_object_use *wait)
{
    struct mt_object_row *row;
    MT_TRY(row_of_track(objects, trace, object, &row));
    row->waits++;
    row->wait_ns = mt_add_clamped(row->wait_ns, wait->dur_ns);
    keep_longest(&row->longest_wait, wait);
    return NULL;
}

struct mt_error *mt_objects_merge(struct mt_objects *sum, const struct mt_object_row *later)
{
    struct mt_object_row *row;
    MT_TRY(mt_objects_find(sum, later->name, later->id, &row));
    row->kind = later->kind ? later->kind : row->kind;
    row->capacity = MT_MAX(row->capacity, later->capacity);
    row->takes = mt_add_clamped(row->takes, later->takes);
    row->gives = mt_add_clamped(row->gives, later->gives);
    row->failed_sends = mt_add_clamped(row->failed_sends, later->failed_sends);
    row->waits = mt_add_clamped(row->waits, later->waits);
    row->wait_ns = mt_add_clamped(row->wait_ns, later->wait_ns);
    row->holds = mt_add_clamped(row->holds, later->holds);
    row->hold_ns = mt_add_clamped(row->hold_ns, later->hold_ns);
    note_levels(row, later->max_level, later->last_level);
    keep_longest(&row->longest_wait, &later->longest_wait);
    keep_longest(&row->longest_hold, &later->longest_hold);
    return NULL;
}

/* Waiting for a queue or an event is what an idle task does, so locks say more. */
static int compare_waits(const void *left, const void *right)
{
    const struct mt_object_row *a = left;
    const struct mt_object_row *b = right;
    if (!a->holds != !b->holds)
        return a->holds ? -1 : 1;
    if (a->wait_ns != b->wait_ns)
        return MT_COMPARE(b->wait_ns, a->wait_ns);
    return a->id != b->id ? MT_COMPARE(a->id, b->id) : mt_str_compare(a->text, b->text);
}

struct mt_error *mt_objects_finish(struct mt_objects *objects, const struct mt_trace *trace)
{
    struct mt_object_row *row;
    for (mt_track_id id = 1; id < trace->tracks.count; id++)
        if (mt_trace_track(trace, id)->kind == MT_TRACK_OBJECT)
            MT_TRY(row_of_track(objects, trace, id, &row));
    for (size_t i = 0; i < objects->rows.count; i++)
        objects->rows.items[i].text = mt_trace_name(trace, objects->rows.items[i].name);
    MT_VEC_SORT(&objects->rows, compare_waits);
    mt_map_deinit(&objects->index);
    return NULL;
}

void mt_objects_deinit(struct mt_objects *objects)
{
    MT_VEC_FREE(&objects->rows);
    MT_VEC_FREE(&objects->names);
    mt_map_deinit(&objects->index);
}
