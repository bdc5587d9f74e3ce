/* The part of a summary that holds the trace: names, health, tracks, call paths and a ring's facts.
 */
#include "capture/summary_parts.h"
#include "ring/facts.h"

static void code_health(struct mt_coder *coder, struct mt_source *source)
{
    struct mt_health *health = &source->health;
    uint32_t items = mt_code_below(coder, MT_HEALTH_ITEMS, MT_HEALTH_ITEMS + 1);
    for (size_t item = 0; item < items; item++) {
        mt_code_count(coder, &health->counts[item]);
        source->warnings_on[item] =
            (int)mt_code_below(coder, (uint64_t)source->warnings_on[item], 256);
    }
    health->elf = mt_code_below(coder, health->elf, MT_ELF_MISMATCH + 1);
    mt_code_bool(coder, &health->elf_by_addresses);
    mt_code_texts(coder, &source->warnings->texts);
}

/* What a kernel tells of a track. */
static void code_kernel_facts(struct mt_coder *coder, struct mt_track *track)
{
    mt_code_name(coder, &track->final_name);
    mt_code_count(coder, &track->state_ns[MT_ABSENT]);
    track->role = mt_code_below(coder, track->role, MT_STANDBY_THREAD + 1);
    mt_code_count(coder, &track->stack_size);
    mt_code_count(coder, &track->stack_used);
    track->object_kind = mt_code_below(coder, track->object_kind, MT_SIGNAL + 1);
    mt_code_count(coder, &track->capacity);
    mt_code_bool(coder, &track->derived);
    mt_code_bool(coder, &track->has_priority);
    mt_code_int32(coder, &track->priority);
    mt_code_int32(coder, &track->own_priority);
}

static void code_tracks(struct mt_coder *coder, struct mt_trace *trace)
{
    bool has_waits = coder->version >= MT_WAITS_SINCE;
    MT_CODE_EACH (coder, &trace->tracks, id) {
        struct mt_track *track = &trace->tracks.items[id];
        track->kind =
            mt_code_below(coder, track->kind, (has_waits ? MT_TRACK_OBJECT : MT_TRACK_CPU) + 1);
        mt_code_name(coder, &track->name);
        mt_code_name(coder, &track->process_name);
        mt_code_near(coder, &track->id, 0);
        mt_code_near(coder, &track->pid, 0);
        track->home = mt_code_below(coder, track->home, id);
        mt_code_count(coder, &track->cpu_ns);
        for (size_t state = 0; state < MT_ABSENT; state++)
            mt_code_count(coder, &track->state_ns[state]);
        if (has_waits)
            code_kernel_facts(coder, track);
    }
    for (size_t id = 0; has_waits && id < trace->tracks.count; id++)
        if (trace->tracks.items[id].kind == MT_TRACK_INTERRUPT)
            mt_code_track_id(coder, &trace->tracks.items[id].on_cpu);
    MT_CODE_EACH (coder, &trace->paths, id) {
        struct mt_path *path = &trace->paths.items[id];
        path->parent = mt_code_below(coder, path->parent, id);
        mt_code_track_id(coder, &path->track);
        mt_code_name(coder, &path->name);
        mt_code_quality(coder, &path->quality);
        mt_code_bool(coder, &path->nested);
        mt_code_calls(coder, &path->calls, 0);
        mt_code_calls(coder, &path->estimated_calls, 0);
        mt_code_near(coder, &path->self_ns, 0);
        mt_code_near(coder, &path->self_cpu_ns, 0);
        mt_coder_require(coder, !id || path->track);
        mt_coder_require(coder,
                         !path->parent || trace->paths.items[path->parent].track == path->track);
        if (path->track && !path->parent)
            mt_trace_track(trace, path->track)->root = (mt_path_id)id;
    }
}

static void code_ring(struct mt_coder *coder, struct mt_source *source)
{
    struct mt_ring_facts *ring;
    mt_coder_attempt(coder, mt_ring_facts_of(source, &ring));
    if (!ring)
        return;
    mt_code_count(coder, &ring->bytes);
    mt_code_count(coder, &ring->dumps);
    mt_code_bool(coder, &source->post_mortem);
    mt_code_bool(coder, &source->cut_stacks);
    mt_code_track_id(coder, &source->last_running);
    mt_code_double(coder, &ring->overhead_ns);
    mt_code_texts(coder, &ring->functions);
    MT_CODE_EACH (coder, &ring->bench, i) {
        mt_code_name(coder, &ring->bench.items[i].key);
        mt_code_double(coder, &ring->bench.items[i].value);
    }
    for (mt_name_id name = 1; name < mt_intern_limit(&coder->trace->names); name++)
        if (mt_code_below(coder, mt_map_get(&ring->unresolved, name), 2))
            mt_coder_attempt(coder, mt_map_put(&ring->unresolved, name, 1));
    if (coder->version < MT_WAITS_SINCE)
        return;
    mt_code_bool(coder, &source->has_waits);
    mt_code_bool(coder, &source->corrected_times);
    MT_CODE_EACH (coder, &ring->learned, id) {
        ring->learned.items[id] = (uint8_t)mt_code_below(coder, ring->learned.items[id], 256);
    }
    for (const struct mt_link_use_member *member = mt_link_use_members; member->key; member++)
        if (member->offset != offsetof(struct mt_link_use, overtime_ns))
            mt_code_count(coder, mt_link_use_at(&ring->link, member));
    if (ring->link.dropped_events) /* Only a drop has overtime. */
        mt_code_count(coder, &ring->link.overtime_ns);
    ring->cores = mt_code_bits(coder, ring->cores);
}

static void code_span_makers(struct mt_coder *coder, struct mt_trace *trace)
{
    MT_CODE_EACH (coder, &trace->span_makers, name) {
        uint8_t *makers = &trace->span_makers.items[name];
        *makers = (uint8_t)mt_code_below(coder, *makers, 2 * MT_MADE_BY_KERNEL);
    }
}

void mt_code_trace(struct mt_coder *coder, struct mt_trace *trace)
{
    mt_name_id format = 0;
    if (coder->out)
        mt_coder_attempt(coder, mt_trace_intern(trace, mt_str_of(coder->source->format), &format));
    mt_code_texts(coder, &trace->names);
    mt_code_name(coder, &format);
    coder->source->format = mt_trace_name(trace, format).data;
    code_health(coder, coder->source);
    mt_code_calls(coder, &trace->events, 0);
    mt_code_bool(coder, &trace->has_cpu_time);
    mt_trace_set_cpu_time(coder->source, trace->has_cpu_time);
    mt_code_bool(coder, &trace->has_states);
    mt_code_bool(coder, &trace->has_time);
    mt_code_near(coder, &trace->begin_ns, 0);
    mt_code_from(coder, &trace->end_ns, trace->begin_ns);
    int64_t duration_ns;
    mt_coder_require(coder, !__builtin_sub_overflow(trace->end_ns, trace->begin_ns, &duration_ns));
    mt_code_count(coder, &trace->missing_ns);
    if (coder->version >= MT_CPU_GAPS_SINCE)
        mt_code_count(coder, &trace->partly_missing_ns);
    mt_coder_require(coder, trace->partly_missing_ns <= trace->missing_ns);
    MT_CODE_EACH (coder, &trace->source_lines, name) {
        struct mt_source_line *place = &trace->source_lines.items[name];
        mt_code_name(coder, &place->file);
        place->line = (uint32_t)mt_code_bits(coder, place->line);
    }
    if (coder->version >= MT_WAITS_SINCE)
        code_span_makers(coder, trace);
    code_tracks(coder, trace);
    code_ring(coder, coder->source);
}
