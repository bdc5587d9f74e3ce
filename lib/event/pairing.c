#include "event/pairing.h"

#include <assert.h>

#include "event/measure.h"
#include "event/rename_step.h"
#include "event/repair.h"
#include "event/select.h"
#include "event/subname_step.h"

static struct mt_error *widen_range(struct mt_trace *trace, const struct mt_event *event)
{
    int64_t end_ns = event->ts_ns;
    if (event->kind != MT_EVENT_GAP && trace->has_time && trace->begin_ns >= 0 &&
        end_ns >= trace->begin_ns) {
        trace->end_ns = MT_MAX(trace->end_ns, end_ns);
        return NULL;
    }
    bool overflow =
        event->kind == MT_EVENT_GAP && __builtin_add_overflow(end_ns, event->dur_ns, &end_ns);
    mt_trace_cover(trace, event->ts_ns);
    mt_trace_cover(trace, end_ns);

    /* With this checked once, no later difference of two times can overflow. */
    int64_t duration_ns;
    if (overflow || __builtin_sub_overflow(trace->end_ns, trace->begin_ns, &duration_ns))
        return mt_error_new("%s: the timestamps span more than 292 years; check their unit",
                            trace->name);
    return NULL;
}

static struct mt_error *pump(struct mt_reader *reader, struct mt_repair *repair)
{
    for (;;) {
        const struct mt_event *event;
        MT_TRY(reader->next(reader, &event));
        if (!event)
            return mt_repair_finish(repair);
        MT_TRY(widen_range(repair->trace, event));
        MT_TRY(mt_repair_event(repair, event));
    }
}

/* If the step is needed, inserts it between the repair and the steps that were added earlier. */
static void add_step(struct mt_repair *repair, bool needed, struct mt_select_step *step,
                     mt_visit_fn *visit)
{
    *step = (struct mt_select_step){repair->trace, &repair->trace->selection, repair->emit,
                                    repair->emit_state};
    if (needed) {
        repair->emit = visit;
        repair->emit_state = step; /* `step` is the first member of the stage's own struct */
    }
}

static struct mt_error *record_selection(struct mt_trace *trace, const struct mt_intern *matched)
{
    struct mt_buf words = {0};
    mt_selection_describe(&words, &trace->selection, matched);
    struct mt_error *error = mt_buf_error(&words);
    if (!error && words.size)
        error = mt_trace_intern(trace, mt_buf_str(&words), &trace->selected);
    mt_buf_deinit(&words);
    return error;
}

/* The stages, in the order in which an event passes through them. */
struct pairing {
    struct mt_repair repair;
    struct mt_select_long long_calls;
    struct mt_select_window window;
    struct mt_rename_step rename;
    struct mt_subname_step subnames;
    struct mt_select_shape shape;
    struct mt_measure measure;
};

static struct mt_error *run(struct pairing *self)
{
    struct mt_repair *repair = &self->repair;
    struct mt_trace *trace = repair->trace;
    const struct mt_selection *selection = &trace->selection;
    MT_TRY(mt_annotations_select_phase(trace));
    add_step(repair, mt_selection_shapes(selection), &self->shape.step, mt_select_shape_event);
    add_step(repair, selection->by_subname.count || selection->split.count, &self->subnames.step,
             mt_subname_step_event);
    add_step(repair, mt_renames(&selection->renaming), &self->rename.step, mt_rename_step_event);
    MT_TRY(mt_renamer_init(&self->rename.renamer, &selection->renaming));
    add_step(repair, selection->from.given || selection->to.given, &self->window.step,
             mt_select_window_event);
    add_step(repair, selection->min_time.ns > 0, &self->long_calls.step, mt_select_long_event);

    MT_TRY(mt_measure_start(&self->measure));
    MT_TRY(pump(repair->reader, repair));
    mt_annotations_complete(trace);
    MT_TRY(mt_select_window_finish(&self->window));
    MT_TRY(mt_select_shape_finish(&self->shape));
    mt_subname_step_finish(&self->subnames);
    mt_rename_step_finish(&self->rename);
    MT_TRY(record_selection(trace, &self->shape.used));
    return mt_measure_finish(&self->measure);
}

struct mt_error *mt_pair_events(struct mt_reader *reader, struct mt_trace *trace,
                                const struct mt_sink *sinks, size_t sink_count)
{
    assert(reader->next && trace->sources.count);
    struct pairing self = {
        .repair = {.trace = trace,
                   .reader = reader,
                   .emit = mt_measure_event,
                   .emit_state = &self.measure},
        .measure = {.trace = trace, .sinks = sinks, .sink_count = sink_count},
    };
    trace->measure = &self.measure;
    struct mt_error *error = run(&self);
    trace->measure = NULL;
    mt_select_long_deinit(&self.long_calls);
    mt_select_window_deinit(&self.window);
    mt_rename_step_deinit(&self.rename);
    mt_subname_step_deinit(&self.subnames);
    mt_select_shape_deinit(&self.shape);
    mt_repair_deinit(&self.repair);
    mt_measure_deinit(&self.measure);
    return error;
}

static struct mt_error *end_copy(const struct mt_measure *original, struct mt_measure *measure)
{
    MT_TRY(mt_measure_start(measure));
    MT_TRY(mt_measure_copy_state(measure, original));
    struct mt_event last = {.kind = MT_EVENT_END,
                            .quality = MT_ESTIMATED,
                            .flags = MT_EVENT_SYNTHETIC | MT_EVENT_TRUNCATED,
                            .ts_ns = measure->trace->end_ns};
    for (last.track = 1; last.track < measure->tracks.count; last.track++) {
        last.source = mt_trace_track(measure->trace, last.track)->source;
        while (measure->tracks.items[last.track].stack.count) {
            last.name = MT_VEC_LAST(&measure->tracks.items[last.track].stack)->span.name;
            MT_TRY(mt_measure_event(measure, &last));
        }
    }
    return mt_measure_finish(measure);
}

struct mt_error *mt_pairing_end_copy(const struct mt_trace *trace, struct mt_trace *copy,
                                     const struct mt_sink *sinks, size_t sink_count)
{
    if (!trace->measure)
        return NULL;
    assert(copy->tracks.count == trace->tracks.count && copy->paths.count == trace->paths.count);
    for (size_t id = 0; id < copy->tracks.count; id++)
        copy->tracks.items[id].state_path = trace->tracks.items[id].state_path;
    struct mt_measure measure = {.trace = copy, .sinks = sinks, .sink_count = sink_count};
    struct mt_error *error = end_copy(trace->measure, &measure);
    mt_measure_deinit(&measure);
    return error;
}
