#include "open/inputs.h"

#include "event/merge.h"
#include "event/sampling.h"
#include "event/shared_tracks.h"
#include "hitrace/hitrace.h"
#include "hitrace/joined.h"
#include "open/clocks.h"
#include "open/formats.h"

static struct mt_inputs_member *member_at(const struct mt_inputs *inputs, size_t index)
{
    return inputs->members.list.items[index];
}

/* A capture adds annotations when it is opened. They are on its own clock, and its outages must not
 * become gaps of another input, so they wait in its member. */
static struct mt_error *take_annotations(struct mt_trace *trace, struct mt_inputs_member *member)
{
    for (size_t i = 0; i < trace->annotations.count; i++)
        MT_TRY(MT_VEC_PUSH(&member->annotations, trace->annotations.items[i]));
    trace->annotations.count = 0;
    return NULL;
}

struct mt_error *mt_inputs_add(struct mt_inputs *inputs, const struct mt_read_options *options,
                               struct mt_inputs_member **member)
{
    size_t count = inputs->members.list.count;
    if (count)
        MT_TRY(take_annotations(inputs->trace, member_at(inputs, count - 1)));
    MT_TRY(MT_VEC_RESERVE(&inputs->members.list, count + 1));
    *member = malloc(sizeof **member);
    if (!*member)
        return mt_error_no_memory();
    mt_inputs_member_init(*member, options);
    (*member)->spool.first_track = 1;
    return MT_VEC_PUSH(&inputs->members.list, *member);
}

static struct mt_error *open_embedded(struct mt_inputs *inputs, struct mt_inputs_member *outer)
{
    struct mt_source *container = outer->opened.source;
    struct mt_inputs_member *member;
    MT_TRY(mt_inputs_add(inputs, &outer->options, &member));
    member->options.format = NULL;
    member->outer_observer = outer->outer_observer;
    member->embedded_in = outer;
    member->clock = outer->clock;
    member->offset = outer->offset;
    member->mark = outer->mark;
    member->opened.options = &member->options;
    member->opened.input = container->embedded;
    container->embedded = NULL;
    mt_buf_printf(&member->name, "%s (%s)", container->name, container->embedded_name);
    MT_TRY(mt_buf_error(&member->name));
    MT_TRY(mt_trace_add_source(inputs->trace, mt_buf_c_str(&member->name), &member->opened.source));
    member->opened.source->machine = container->machine;
    return mt_open_source_input(&member->opened);
}

/* Gives the member a reader of its own records and those of the members that are joined to it. */
static struct mt_error *open_joined(const struct mt_inputs *inputs, struct mt_inputs_member *first)
{
    MT_VEC(struct mt_record_reader *) parts = {0};
    MT_TRY(MT_VEC_RESERVE(&parts, inputs->members.list.count));
    struct mt_error *error = NULL;
    for (size_t i = 0; !error && i < inputs->members.list.count; i++) {
        struct mt_inputs_member *member = member_at(inputs, i);
        if (member == first || member->joined_to == first) {
            error = mt_open_records(&member->opened);
            parts.items[parts.count++] = member->opened.records;
        }
    }
    struct mt_record_reader *joined = NULL;
    if (!error)
        error = mt_records_join(parts.items, parts.count, &joined);
    MT_VEC_FREE(&parts);
    if (!error)
        return mt_timeline_open(joined, &first->opened.format_reader);
    mt_records_close(joined);
    return error;
}

static bool has_parts(const struct mt_inputs *inputs, const struct mt_inputs_member *first)
{
    for (size_t i = 0; i < inputs->members.list.count; i++)
        if (member_at(inputs, i)->joined_to == first)
            return true;
    return false;
}

static struct mt_error *share_tracks(const struct mt_inputs *inputs,
                                     struct mt_inputs_member *member)
{
    struct mt_source *source = member->opened.source;
    if (source->machine == source->id)
        return NULL;
    struct mt_shared_threads threads;
    MT_TRY(mt_share_tracks(source, &member->spool, &threads));
    if (threads.own && !threads.shared && !member->embedded_in)
        mt_source_warn(source, "none of its threads is in %s; check that they are of the same run",
                       mt_trace_source(inputs->trace, source->machine)->name);
    return NULL;
}

static struct mt_error *store(struct mt_inputs *inputs, struct mt_inputs_member *member)
{
    struct mt_trace *trace = inputs->trace;
    const struct mt_sampling before = trace->sampling;
    MT_TRY(MT_VEC_COPY(&trace->annotations, &member->annotations));
    if (!member->opened.reader.next)
        member->spool.first_track = (mt_track_id)MT_MAX(trace->tracks.count, 1);
    if (has_parts(inputs, member))
        MT_TRY(open_joined(inputs, member));
    MT_TRY(mt_inputs_member_store(member));
    trace->annotations.count = 0;
    struct mt_str earlier = mt_trace_name(trace, before.event);
    struct mt_str event = mt_trace_name(trace, trace->sampling.event);
    if (before.event && (!mt_sampling_same_event(earlier, event) ||
                         before.by_interval != trace->sampling.by_interval))
        return mt_error_new("%s: its samples of '%s' are weighed differently from those of '%s' in "
                            "an earlier input; choose an event that both have with --event",
                            member->opened.source->name, event.data, earlier.data);
    return share_tracks(inputs, member);
}

/* A machine's first source comes before the others, which then find their threads among its own. */
static struct mt_error *store_all(struct mt_inputs *inputs)
{
    for (int is_guest = 0; is_guest < 2; is_guest++) {
        for (size_t i = 0; i < inputs->members.list.count; i++) {
            struct mt_inputs_member *member = member_at(inputs, i);
            const struct mt_source *source = member->opened.source;
            if (!member->joined_to && (source->machine != source->id) == is_guest)
                MT_TRY(store(inputs, member));
            if (source->embedded && (member->is_stored || member->joined_to))
                MT_TRY(open_embedded(inputs, member));
        }
    }
    return NULL;
}

static struct mt_time_bound place_time(const struct mt_inputs_member *member,
                                       struct mt_time_bound time)
{
    time.ns = mt_add_clamped(time.ns, time.relative ? member->stored.begin_ns : 0);
    time.ns = mt_add_clamped(time.ns, member->opened.source->clock.offset_ns);
    time.relative = false;
    return time;
}

static struct mt_error *place_annotations(struct mt_trace *trace,
                                          const struct mt_inputs_member *member)
{
    for (size_t i = 0; i < member->annotations.count; i++) {
        struct mt_annotation annotation = member->annotations.items[i];
        annotation.from = place_time(member, annotation.from);
        annotation.to = place_time(member, annotation.to);
        if (member->opened.source->clock.alignment != MT_OWN_CLOCK)
            annotation.quality = MT_MAX(annotation.quality, MT_ESTIMATED);
        size_t at = trace->annotations.count;
        MT_TRY(MT_VEC_COVER(&trace->annotations, at));
        for (; at && trace->annotations.items[at - 1].from.ns > annotation.from.ns; at--)
            trace->annotations.items[at] = trace->annotations.items[at - 1];
        trace->annotations.items[at] = annotation;
    }
    return NULL;
}

/* A profile adds samples to the tracks of other inputs. What it lacks takes nothing from those. */
static void sum_up(const struct mt_inputs *inputs)
{
    struct mt_trace *trace = inputs->trace;
    const struct mt_source *first_trace = NULL;
    bool all_have_cpu_time = true;
    for (size_t i = 0; i < inputs->members.list.count; i++) {
        const struct mt_inputs_member *member = member_at(inputs, i);
        const struct mt_source *source = member->opened.source;
        trace->events = mt_add_clamped(trace->events, member->stored.events);
        trace->has_several_machines |= source->machine != mt_trace_source(trace, 0)->machine;
        if (member->stored.events && !source->only_samples) {
            first_trace = first_trace ? first_trace : source;
            all_have_cpu_time &= source->has_cpu_time;
        }
    }
    trace->has_cpu_time = first_trace && all_have_cpu_time;
    for (size_t i = 0; i < inputs->members.list.count; i++)
        member_at(inputs, i)->spool.skips_gaps =
            first_trace && member_at(inputs, i)->opened.source->only_samples;
}

/* Only kernel traces are joined, so a copy of any other input counts again. */
static void warn_of_copies(const struct mt_inputs *inputs)
{
    for (size_t i = 1; i < inputs->members.list.count; i++) {
        const struct mt_inputs_member *copy = member_at(inputs, i);
        for (size_t k = 0; k < i && copy->stored.events; k++) {
            const struct mt_inputs_member *other = member_at(inputs, k);
            if (copy->opened.format == other->opened.format &&
                copy->stored.events == other->stored.events &&
                copy->opened.source->covered.begin_ns == other->opened.source->covered.begin_ns &&
                copy->opened.source->covered.end_ns == other->opened.source->covered.end_ns)
                mt_source_warn(copy->opened.source,
                               "it has as many events as %s over the same time; if it is a copy, "
                               "leave it out, or every figure counts it twice",
                               other->opened.source->name);
        }
    }
}

static struct mt_error *merge(struct mt_inputs *inputs)
{
    struct mt_trace *trace = inputs->trace;
    sum_up(inputs);
    MT_TRY(mt_label_tracks(trace));
    MT_VEC(struct mt_reader *) readers = {0};
    struct mt_error *error = MT_VEC_COVER(&readers, trace->sources.count);
    for (size_t i = 0; !error && i < inputs->members.list.count; i++) {
        struct mt_inputs_member *member = member_at(inputs, i);
        struct mt_source *source = member->opened.source;
        source->covered = mt_extent_moved(member->stored, source->clock.offset_ns);
        source->last_record_ns = source->covered.end_ns;
        source->corrected_times |= source->clock.alignment != MT_OWN_CLOCK;
        readers.items[source->id] = member->stored.events ? &member->spool.reader : NULL;
        error = place_annotations(trace, member);
    }
    if (!error) {
        warn_of_copies(inputs);
        error = mt_merge_readers(trace, readers.items, &inputs->merged);
    }
    MT_VEC_FREE(&readers);
    return error;
}

struct mt_error *mt_inputs_open_events(struct mt_inputs *inputs, struct mt_reader **reader)
{
    struct mt_inputs_member *last = *MT_VEC_LAST(&inputs->members.list);
    if (inputs->members.list.count > 1) {
        MT_TRY(mt_clocks_plan(&inputs->members, inputs->align_mark));
    } else {
        MT_TRY(mt_open_events(&last->opened));
        *reader = &last->opened.reader;
        if (!last->opened.source->embedded)
            return NULL;
        last->clock = last;
    }
    MT_TRY(take_annotations(inputs->trace, last));
    MT_TRY(store_all(inputs));
    MT_TRY(mt_clocks_align(&inputs->members, inputs->align_mark));
    MT_TRY(merge(inputs));
    *reader = inputs->merged;
    return NULL;
}

void mt_inputs_close(struct mt_inputs *inputs)
{
    if (inputs->merged)
        inputs->merged->close(inputs->merged);
    /* An embedded input may read from its container, and a joined reader borrows later ones. */
    for (int is_embedded = 1; is_embedded >= 0; is_embedded--)
        for (size_t i = 0; i < inputs->members.list.count; i++)
            if (!!member_at(inputs, i)->embedded_in == is_embedded)
                mt_inputs_member_deinit(member_at(inputs, i));
    for (size_t i = 0; i < inputs->members.list.count; i++)
        free(member_at(inputs, i));
    MT_VEC_FREE(&inputs->members.list);
}
