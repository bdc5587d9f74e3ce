#include "event/measure_resources.h"

#include "base/number.h"
#include "event/words.h"

/* Returns the innermost call that two paths of one track share, or 0. */
static mt_path_id common_path(const struct mt_trace *trace, mt_path_id a, mt_path_id b)
{
    while (a && b && a != b) {
        mt_path_id *deeper = a > b ? &a : &b;
        *deeper = trace->paths.items[*deeper].parent;
    }
    return a && b && trace->paths.items[a].parent ? a : 0;
}

struct mt_error *mt_measure_object(struct mt_measure *measure, const struct mt_event *event)
{
    struct mt_measure_track *object = &measure->tracks.items[event->track];
    if (event->kind == MT_EVENT_FULL || event->holder == object->partner)
        return mt_measure_deliver(measure, event, NULL);
    struct mt_span hold = {.track = object->partner,
                           .object = event->track,
                           .name = mt_trace_track(measure->trace, event->track)->name,
                           .path = object->path,
                           .quality = MT_MAX(object->quality, event->quality),
                           .begin_ns = object->since_ns,
                           .total_ns = event->ts_ns - object->since_ns};
    if (!(event->flags & MT_EVENT_TRUNCATED)) /* then the calls have been ended first */
        hold.path =
            common_path(measure->trace, hold.path, mt_measure_open_path(measure, hold.track));
    object->partner = event->holder;
    object->since_ns = event->ts_ns;
    object->quality = event->quality;
    object->path = mt_measure_open_path(measure, event->holder);
    object->source->has_holds = true;
    return mt_measure_deliver(measure, event, hold.track ? &hold : NULL);
}

/* A trace that continues from a summary has the track already. */
static struct mt_error *find_heap_counter(struct mt_measure *measure,
                                          struct mt_measure_source *source)
{
    struct mt_trace *trace = measure->trace;
    mt_name_id name;
    MT_TRY(mt_trace_intern(trace, MT_STR(MT_HEAP_COUNTER_NAME), &name));
    MT_TRY(mt_trace_intern(trace, MT_STR("value"), &source->value_key));
    for (mt_track_id id = 1; id < trace->tracks.count; id++) {
        const struct mt_track *track = mt_trace_track(trace, id);
        if (track->derived && track->name == name && track->source == source->source->id)
            source->heap_counter = id;
    }
    if (source->heap_counter)
        return NULL;
    MT_TRY(mt_trace_add_track(mt_trace_source(trace, source->source->id), MT_TRACK_COUNTER, 0,
                              mt_trace_name(trace, name), &source->heap_counter));
    mt_trace_track(trace, source->heap_counter)->derived = true;
    return NULL;
}

static struct mt_error *show_bytes(struct mt_measure *measure, struct mt_measure_source *source,
                                   const struct mt_event *cause)
{
    if (!source->heap_counter)
        MT_TRY(find_heap_counter(measure, source));
    struct mt_arg value = {
        .key = source->value_key, .type = MT_ARG_INT, .integer = source->heap.bytes};
    struct mt_event counter = {.kind = MT_EVENT_COUNTER,
                               .quality = cause->quality,
                               .flags = MT_EVENT_SYNTHETIC,
                               .track = source->heap_counter,
                               .name = mt_trace_track(measure->trace, source->heap_counter)->name,
                               .source = cause->source,
                               .ts_ns = cause->ts_ns,
                               .args = &value,
                               .arg_count = 1};
    return mt_measure_deliver(measure, &counter, NULL);
}

static struct mt_error *end_block(const struct mt_measure *measure, struct mt_event event,
                                  struct mt_block *block)
{
    event.kind = MT_EVENT_FREE;
    event.name = block->life.name;
    event.address = block->address;
    event.size = block->size;
    block->life.quality = MT_MAX(block->life.quality, event.quality);
    block->life.total_ns = event.ts_ns - block->life.begin_ns;
    return mt_measure_deliver(measure, &event, &block->life);
}

/* `allocators` must cover the name. */
static bool is_allocator(struct mt_measure *measure, mt_name_id name)
{
    enum { NOT_ASKED, ALLOCATOR, OTHER };
    uint8_t *answer = &measure->allocators.items[name];
    if (*answer == NOT_ASKED)
        *answer =
            !name || mt_is_allocator(mt_trace_name(measure->trace, name).data) ? ALLOCATOR : OTHER;
    return *answer == ALLOCATOR;
}

/* Where the reader knows only an allocator, or nothing, the open calls tell who asked. */
static struct mt_error *find_asking_function(struct mt_measure *measure, struct mt_event *alloc)
{
    MT_TRY(MT_VEC_COVER(&measure->allocators, measure->trace->names.strings.count));
    const struct mt_measure_track *track = &measure->tracks.items[alloc->track];
    for (size_t depth = track->stack.count; depth-- && is_allocator(measure, alloc->name);)
        if (!is_allocator(measure, track->stack.items[depth].span.name))
            alloc->name = track->stack.items[depth].span.name;
    return NULL;
}

struct mt_error *mt_measure_alloc(struct mt_measure *measure, const struct mt_event *event)
{
    struct mt_measure_source *source = measure->tracks.items[event->track].source;
    struct mt_event alloc = *event;
    struct mt_block block;
    if (mt_heap_remove(&source->heap, event->address, &block)) { /* as realloc() does in place */
        alloc.flags = MT_EVENT_SYNTHETIC;
        alloc.quality = MT_MAX(alloc.quality, MT_ESTIMATED);
        MT_TRY(end_block(measure, alloc, &block));
        alloc = *event;
    }
    MT_TRY(find_asking_function(measure, &alloc));
    block = (struct mt_block){
        .life = {.track = event->track,
                 .name = alloc.name,
                 .path = mt_measure_open_path(measure, event->track),
                 .quality = event->quality,
                 .begin_ns = event->ts_ns,
                 .cpu_clock_ns = mt_measure_cpu_clock(measure, event->track, event->ts_ns)},
        .address = event->address,
        .size = event->size};
    MT_TRY(mt_measure_deliver(measure, &alloc, &block.life));
    if (!event->address)
        return NULL;
    MT_TRY(mt_heap_add(&source->heap, block));
    return show_bytes(measure, source, event);
}

struct mt_error *mt_measure_free(struct mt_measure *measure, const struct mt_event *event)
{
    struct mt_measure_source *source = measure->tracks.items[event->track].source;
    struct mt_block block;
    if (mt_heap_remove(&source->heap, event->address, &block)) {
        MT_TRY(end_block(measure, *event, &block));
        return show_bytes(measure, source, event);
    }
    struct mt_event unmatched = *event;
    unmatched.flags |= MT_EVENT_UNMATCHED;
    unmatched.size = 0;
    return mt_measure_deliver(measure, &unmatched, NULL);
}

struct mt_error *mt_measure_end_resources(struct mt_measure *measure,
                                          struct mt_measure_source *source, int64_t ts_ns,
                                          enum mt_quality quality)
{
    struct mt_event last = {.kind = MT_EVENT_GIVE,
                            .quality = quality,
                            .flags = MT_EVENT_SYNTHETIC | MT_EVENT_TRUNCATED,
                            .source = source->source->id,
                            .ts_ns = ts_ns,
                            .level = -1};
    for (last.track = 1; source->has_holds && last.track < measure->tracks.count; last.track++) {
        const struct mt_track *track = mt_trace_track(measure->trace, last.track);
        last.name = track->name;
        if (track->kind == MT_TRACK_OBJECT && track->source == last.source &&
            measure->tracks.items[last.track].partner)
            MT_TRY(mt_measure_object(measure, &last));
    }
    return mt_measure_end_blocks(measure, source, ts_ns, quality);
}

struct mt_error *mt_measure_end_blocks(struct mt_measure *measure, struct mt_measure_source *source,
                                       int64_t ts_ns, enum mt_quality quality)
{
    struct mt_event last = {.quality = quality,
                            .flags = MT_EVENT_SYNTHETIC | MT_EVENT_TRUNCATED,
                            .source = source->source->id,
                            .ts_ns = ts_ns};
    mt_heap_sort(&source->heap);
    for (struct mt_block block; source->heap.blocks.count;) {
        mt_heap_remove(&source->heap, MT_VEC_LAST(&source->heap.blocks)->address, &block);
        last.track = block.life.track;
        MT_TRY(end_block(measure, last, &block));
    }
    return NULL;
}
