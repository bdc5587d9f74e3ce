#include "event/trace.h"

#include <assert.h>
#include <stdio.h>

const char *mt_track_kind_name(enum mt_track_kind kind)
{
    static const char *const names[] = {"thread", "interrupt", "async", "counter", "cpu", "object"};
    return names[kind];
}

void mt_trace_init(struct mt_trace *trace, struct mt_context *context, const char *name)
{
    assert(context && name);
    *trace = (struct mt_trace){.context = context, .name = name, .warnings.context = context};
}

void mt_trace_deinit(struct mt_trace *trace)
{
    for (size_t i = 0; i < trace->sources.count; i++)
        mt_source_destroy(trace->sources.items[i]);
    MT_VEC_FREE(&trace->sources);
    mt_warnings_deinit(&trace->warnings);
    mt_intern_deinit(&trace->names);
    MT_VEC_FREE(&trace->source_lines);
    MT_VEC_FREE(&trace->span_makers);
    MT_VEC_FREE(&trace->tracks);
    MT_VEC_FREE(&trace->paths);
    MT_VEC_FREE(&trace->annotations);
    MT_VEC_FREE(&trace->sampling.events);
    mt_map_deinit(&trace->sampling.number_of);
}

struct mt_error *mt_trace_add_source(struct mt_trace *trace, const char *name,
                                     struct mt_source **out)
{
    assert(trace->context && name);
    MT_TRY(MT_VEC_RESERVE(&trace->sources, trace->sources.count + 1));
    struct mt_source *source = *out = malloc(sizeof *source);
    if (!source)
        return mt_error_no_memory();
    *source = (struct mt_source){.trace = trace,
                                 .context = trace->context,
                                 .warnings = &trace->warnings,
                                 .id = (mt_source_id)trace->sources.count,
                                 .machine = (mt_source_id)trace->sources.count,
                                 .name = name,
                                 .format = "",
                                 .last_record_ns = INT64_MIN};
    trace->sources.items[trace->sources.count++] = source;
    trace->warnings.name_inputs = source->id > 0 || trace->has_several_inputs;
    trace->has_cpu_time = false;
    return NULL;
}

void mt_trace_set_cpu_time(struct mt_source *source, bool has_cpu_time)
{
    struct mt_trace *trace = source->trace;
    trace->has_cpu_time = source->has_cpu_time = has_cpu_time;
    for (mt_source_id id = 0; id < trace->sources.count; id++)
        trace->has_cpu_time &= mt_trace_source(trace, id)->has_cpu_time;
}

const char *mt_trace_format(const struct mt_trace *trace)
{
    assert(trace->sources.count);
    const char *format = mt_trace_source(trace, 0)->format;
    for (mt_source_id id = 1; id < trace->sources.count; id++)
        if (strcmp(mt_trace_source(trace, id)->format, format) != 0)
            return MT_MIXED_FORMATS;
    return format;
}

struct mt_health mt_trace_health(const struct mt_trace *trace)
{
    struct mt_health sum = {0};
    for (mt_source_id id = 0; id < trace->sources.count; id++)
        mt_health_add(&sum, &mt_trace_source(trace, id)->health);
    return sum;
}

void mt_trace_warn(struct mt_trace *trace, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    mt_warnings_add(&trace->warnings, trace->name, format, args);
    va_end(args);
}

void mt_trace_warn_totals(struct mt_trace *trace)
{
    for (mt_source_id id = 0; id < trace->sources.count; id++)
        mt_source_warn_totals(mt_trace_source(trace, id));
}

struct mt_error *mt_trace_set_source_line(struct mt_trace *trace, mt_name_id name,
                                          struct mt_str file, uint32_t line)
{
    MT_TRY(MT_VEC_COVER(&trace->source_lines, name));
    trace->source_lines.items[name].line = line;
    return mt_trace_intern(trace, file, &trace->source_lines.items[name].file);
}

struct mt_error *mt_trace_add_track(struct mt_source *source, enum mt_track_kind kind, int64_t id,
                                    struct mt_str name, mt_track_id *track)
{
    struct mt_trace *trace = source->trace;
    struct mt_track added = {.kind = kind, .source = source->id, .id = id};
    MT_TRY(mt_trace_intern(trace, name, &added.name));
    MT_TRY(MT_VEC_COVER(&trace->tracks, 0));
    *track = (mt_track_id)trace->tracks.count;
    return MT_VEC_PUSH(&trace->tracks, added);
}

static const struct mt_source *machine_of(const struct mt_trace *trace,
                                          const struct mt_track *track)
{
    return mt_trace_source(trace, mt_trace_source(trace, track->source)->machine);
}

const char *mt_trace_machine_name(const struct mt_trace *trace, const struct mt_track *track)
{
    const struct mt_source *machine = machine_of(trace, track);
    struct mt_str name = mt_str_base_name(mt_str_of(machine->name));
    for (mt_source_id id = 0; id < trace->sources.count; id++)
        if (id != machine->id &&
            mt_str_equal(name, mt_str_base_name(mt_str_of(mt_trace_source(trace, id)->name))))
            return machine->name;
    return name.size ? name.data : machine->name;
}

uint64_t mt_trace_process_key(const struct mt_trace *trace, const struct mt_track *track,
                              int64_t pid)
{
    if (!trace->has_several_machines)
        return (uint64_t)pid;
    return mt_hash_mix((uint64_t)pid) + machine_of(trace, track)->id;
}

int64_t mt_trace_track_seen_ns(const struct mt_trace *trace, mt_track_id track)
{
    if (!trace->has_several_machines)
        return mt_trace_seen_ns(trace);
    const struct mt_source *machine = machine_of(trace, mt_trace_track(trace, track));
    int64_t begin_ns = MT_MAX(machine->covered.begin_ns, trace->begin_ns);
    int64_t end_ns = MT_MIN(machine->covered.end_ns, trace->end_ns);
    return end_ns > begin_ns ? MT_MAX(end_ns - begin_ns - machine->missing_ns, 0) : 0;
}

enum mt_quality mt_trace_quality(const struct mt_trace *trace)
{
    if (!trace->events && !trace->windowed)
        return MT_MISSING;
    struct mt_health health = mt_trace_health(trace);
    return mt_health_worst(&health) == MT_DAMAGE ? MT_DEGRADED : MT_VALID;
}

enum mt_quality mt_source_quality(const struct mt_source *source)
{
    if (source->trace->sources.count == 1)
        return mt_trace_quality(source->trace);
    if (!source->extent.events)
        return MT_MISSING;
    if (mt_health_worst(&source->health) == MT_DAMAGE)
        return MT_DEGRADED;
    return source->clock.alignment == MT_OWN_CLOCK ? MT_VALID : MT_ESTIMATED;
}

struct mt_extent mt_source_extent(const struct mt_source *source)
{
    const struct mt_trace *trace = source->trace;
    if (trace->sources.count == 1)
        return (struct mt_extent){trace->events, trace->begin_ns, trace->end_ns};
    return mt_extent_moved(source->extent, source->clock.offset_ns);
}

struct mt_error *mt_trace_overflow_error(const struct mt_trace *trace)
{
    return mt_error_new("%s: its times or weights add up to more than the limit of 2^63, which in "
                        "nanoseconds is 292 years; check that all timestamps have the same unit "
                        "and origin, or select a part with --from, --to or --track",
                        trace->name);
}

struct mt_error *mt_trace_check_sums(const struct mt_trace *trace)
{
    int64_t sums[2] = {0};
    for (mt_path_id id = 1; id < trace->paths.count; id++) {
        const struct mt_path *path = &trace->paths.items[id];
        sums[path->sampled] = mt_add_clamped(sums[path->sampled], path->self_ns);
    }
    return MT_MAX(sums[0], sums[1]) == INT64_MAX ? mt_trace_overflow_error(trace) : NULL;
}

struct mt_error *mt_trace_subname(struct mt_trace *trace, const struct mt_event *event,
                                  mt_name_id span_name, mt_name_id *subname)
{
    for (uint32_t i = 0; i < event->arg_count; i++) {
        const struct mt_arg *arg = &event->args[i];
        if (arg->key != span_name)
            continue;
        if (arg->type == MT_ARG_TEXT)
            return mt_trace_intern(trace, arg->text, subname);
        struct mt_label label;
        if (arg->type == MT_ARG_INT)
            label.text[mt_format_int(label.text, arg->integer)] = '\0';
        else if (arg->type == MT_ARG_REAL)
            snprintf(label.text, sizeof label.text, "%.15g", arg->real);
        else
            snprintf(label.text, sizeof label.text, "%s", arg->integer ? "true" : "false");
        return mt_trace_intern(trace, mt_str_of(label.text), subname);
    }
    return NULL;
}
