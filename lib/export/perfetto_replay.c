#include "export/perfetto_replay.h"

#include "event/stored.h"
#include "event/words.h"
#include "export/perfetto_fields.h"
#include "export/protobuf.h"

enum { PIECE_BYTES = 16 * 1024 };

static inline void put_int(struct mt_buf *buf, unsigned field, int64_t value)
{
    if (value)
        mt_protobuf_int(buf, field, value);
}

/* Unlike mt_protobuf_text(), this keeps bytes that are not UTF-8. */
static void put_bytes(struct mt_buf *buf, unsigned field, struct mt_str bytes)
{
    size_t start = mt_protobuf_open(buf, field);
    mt_buf_add(buf, bytes);
    mt_protobuf_close(buf, start);
}

static void put_item(struct mt_perfetto_replay *self, enum mt_stored_item item,
                     const int64_t values[MT_STORED_FIELDS])
{
    size_t start = mt_protobuf_open(&self->piece, item);
    for (unsigned field = 1; field < MT_STORED_FIELDS; field++)
        put_int(&self->piece, field, values[field]);
    mt_protobuf_close(&self->piece, start);
}

static struct mt_error *write_piece(struct mt_perfetto_replay *self)
{
    if (self->failed || self->piece.failed || self->event.failed)
        return mt_error_no_memory();
    size_t packet = mt_protobuf_open(self->out, TRACE_PACKET);
    put_bytes(self->out, MT_STORED_PIECE, mt_buf_str(&self->piece));
    mt_protobuf_close(self->out, packet);
    self->piece.size = 0;
    return NULL;
}

static uint32_t define_name(struct mt_perfetto_replay *self, mt_name_id name)
{
    const struct mt_trace *trace = self->trace;
    if (MT_VEC_COVER(&self->numbers, name)) {
        self->failed = true;
        return 0;
    }
    struct mt_source_line place = mt_trace_source_line(trace, name);
    size_t start = mt_protobuf_open(&self->piece, MT_ITEM_NAME);
    put_bytes(&self->piece, MT_SN_TEXT, mt_trace_name(trace, name));
    if (name < trace->span_makers.count)
        put_int(&self->piece, MT_SN_MAKERS, trace->span_makers.items[name]);
    if (place.file)
        put_bytes(&self->piece, MT_SN_FILE, mt_trace_name(trace, place.file));
    put_int(&self->piece, MT_SN_LINE, place.line);
    mt_protobuf_close(&self->piece, start);
    return self->numbers.items[name] = ++self->name_count;
}

static inline uint32_t use_name(struct mt_perfetto_replay *self, mt_name_id name)
{
    if (name < self->numbers.count && self->numbers.items[name])
        return self->numbers.items[name];
    return name ? define_name(self, name) : 0;
}

static void put_track(struct mt_perfetto_replay *self, mt_track_id id)
{
    const struct mt_track *track = mt_trace_track(self->trace, id);
    uint32_t name = use_name(self, track->name);
    put_item(self, MT_ITEM_TRACK,
             (int64_t[MT_STORED_FIELDS]){[MT_ST_NUMBER] = id,
                                         [MT_ST_KIND] = track->kind,
                                         [MT_ST_NAME] = name,
                                         [MT_ST_PROCESS_NAME] = use_name(self, track->process_name),
                                         [MT_ST_ID] = track->id,
                                         [MT_ST_PID] = track->pid,
                                         [MT_ST_HOME] = track->home,
                                         [MT_ST_ROLE] = track->role,
                                         [MT_ST_STACK_SIZE] = track->stack_size,
                                         [MT_ST_STACK_USED] = track->stack_used,
                                         [MT_ST_OBJECT_KIND] = track->object_kind,
                                         [MT_ST_CAPACITY] = track->capacity,
                                         [MT_ST_ON_CPU] = track->on_cpu,
                                         [MT_ST_SERVES_INTERRUPTS] = track->serves_interrupts,
                                         [MT_ST_FREQUENCY_OF] = track->frequency_of,
                                         [MT_ST_DERIVED] = track->derived});
}

static inline mt_track_id use_track(struct mt_perfetto_replay *self, mt_track_id id)
{
    if (id && !self->is_defined.items[id]) {
        self->is_defined.items[id] = true;
        put_track(self, id);
    }
    return id;
}

static void put_facts(struct mt_perfetto_replay *self, bool is_final)
{
    const struct mt_trace *trace = self->trace;
    struct mt_health health = mt_trace_health(trace);
    int64_t facts[MT_STORED_FIELDS] = {[MT_SF_SOURCES] = (int64_t)trace->sources.count,
                                       [MT_SF_EVENTS] = is_final ? trace->events : 0,
                                       [MT_SF_HAS_TIME] = is_final && trace->has_time,
                                       [MT_SF_BEGIN_NS] = is_final ? trace->begin_ns : 0,
                                       [MT_SF_END_NS] = is_final ? trace->end_ns : 0,
                                       [MT_SF_HAS_CPU_TIME] = trace->has_cpu_time,
                                       [MT_SF_ELF_CHECK] = health.elf,
                                       [MT_SF_ELF_BY_ADDRESSES] = health.elf_by_addresses,
                                       [MT_SF_SAMPLED_EVENT] =
                                           use_name(self, trace->sampling.event),
                                       [MT_SF_BY_INTERVAL] = trace->sampling.by_interval,
                                       [MT_SF_UNCOUNTED] = trace->sampling.uncounted};
    for (mt_source_id id = 0; id < trace->sources.count; id++) {
        const struct mt_source *source = mt_trace_source(trace, id);
        facts[MT_SF_HAS_WAITS] |= source->has_waits;
        facts[MT_SF_NEGATED_PRIORITIES] |= source->negated_priorities;
        facts[MT_SF_CORRECTED_TIMES] |= source->corrected_times;
        facts[MT_SF_POST_MORTEM] |= source->post_mortem;
        facts[MT_SF_CUT_STACKS] |= source->cut_stacks;
        facts[MT_SF_HIDES_INTERRUPTS] |= source->hides_interrupts;
        if (source->last_running)
            facts[MT_SF_LAST_RUNNING] = source->last_running;
    }
    put_item(self, MT_ITEM_FACTS, facts);
    self->has_facts = true;
}

static void put_union(struct mt_perfetto_replay *self, const struct mt_event *event)
{
    int64_t first = 0;
    int64_t second = 0;
    switch (event->kind) {
    case MT_EVENT_GAP:
        first = event->dur_ns;
        break;
    case MT_EVENT_SAMPLE:
        first = event->weight;
        break;
    case MT_EVENT_FLOW:
        first = event->from_ns;
        break;
    case MT_EVENT_SWITCH:
        first = use_track(self, event->thread);
        break;
    case MT_EVENT_STATE:
        first = event->state;
        second = use_track(self, event->object);
        break;
    case MT_EVENT_PRIORITY: /* these may be negative, and take half the room as unsigned numbers */
        first = (uint32_t)event->priority;
        second = (uint32_t)event->own_priority;
        break;
    case MT_EVENT_TAKE:
    case MT_EVENT_GIVE:
    case MT_EVENT_FULL:
        first = use_track(self, event->holder);
        second = (uint32_t)event->level;
        break;
    case MT_EVENT_ALLOC:
    case MT_EVENT_FREE:
        first = event->address;
        second = event->size;
        break;
    case MT_EVENT_WAIT_REASON:
        first = event->io_wait;
        break;
    default:
        return;
    }
    put_int(&self->event, MT_SE_FIRST, first);
    put_int(&self->event, MT_SE_SECOND, second);
}

static void put_lists(struct mt_perfetto_replay *self, const struct mt_event *event)
{
    struct mt_buf *buf = &self->event;
    for (uint32_t i = 0; i < event->arg_count; i++) {
        const struct mt_arg *arg = &event->args[i];
        size_t start = mt_protobuf_open(buf, MT_SE_ARG);
        put_int(buf, MT_SA_KEY, use_name(self, arg->key));
        put_int(buf, MT_SA_TYPE, arg->type);
        if (arg->type == MT_ARG_TEXT)
            put_bytes(buf, MT_SA_VALUE, arg->text);
        else
            put_int(buf, MT_SA_VALUE, arg->integer);
        mt_protobuf_close(buf, start);
    }
    if (event->kind != MT_EVENT_SAMPLE)
        return;
    size_t start = mt_protobuf_open(buf, MT_SE_FRAMES);
    for (uint32_t i = 0; i < event->frame_count; i++)
        mt_buf_varint(buf, use_name(self, event->frames[i]));
    mt_protobuf_close(buf, start);
}

/* The pairing makes these events again. The end of one of several sources has been passed on as
 * the ends of its calls and states, and must not become the end of all of them. */
static bool is_left_out(const struct mt_trace *trace, const struct mt_event *event)
{
    if (event->kind == MT_EVENT_GAP)
        return !event->track && !event->dur_ns && trace->sources.count > 1;
    if (event->kind == MT_EVENT_FREE)
        return event->flags & MT_EVENT_TRUNCATED;
    return event->kind == MT_EVENT_COUNTER && mt_trace_track(trace, event->track)->derived &&
           mt_str_is(mt_trace_track_name(trace, event->track), MT_HEAP_COUNTER_NAME);
}

struct mt_error *mt_perfetto_replay_add(struct mt_perfetto_replay *replay,
                                        const struct mt_event *event)
{
    if (is_left_out(replay->trace, event))
        return NULL;
    if (!replay->has_facts)
        put_facts(replay, false);
    MT_TRY(MT_VEC_COVER(&replay->is_defined, replay->trace->tracks.count));
    struct mt_buf *buf = &replay->event;
    buf->size = 0;
    put_int(buf, MT_SE_KIND, event->kind);
    put_int(buf, MT_SE_STEP_NS, (int64_t)((uint64_t)event->ts_ns - (uint64_t)replay->last_ns));
    replay->last_ns = event->ts_ns;
    put_int(buf, MT_SE_TRACK, use_track(replay, event->track));
    /* The pairing names an end after the call that it ends. */
    if (event->kind != MT_EVENT_END || event->flags & MT_EVENT_UNMATCHED)
        put_int(buf, MT_SE_NAME, use_name(replay, event->name));
    put_int(buf, MT_SE_CATEGORY, use_name(replay, event->category));
    put_int(buf, MT_SE_QUALITY, event->quality);
    put_int(buf, MT_SE_FLAGS, event->flags);
    put_int(buf, MT_SE_FROM_TRACK, use_track(replay, event->from_track));
    put_union(replay, event);
    put_lists(replay, event);
    put_bytes(&replay->piece, MT_ITEM_EVENT, mt_buf_str(buf));
    return replay->piece.size >= PIECE_BYTES ? write_piece(replay) : NULL;
}

struct mt_error *mt_perfetto_replay_start(struct mt_perfetto_replay *replay)
{
    mt_protobuf_int(&replay->piece, MT_ITEM_VERSION, MT_STORED_VERSION);
    return write_piece(replay);
}

/* A report also lists tracks that have no events. After a selection, the file must not name the
 * threads that were left out. */
static struct mt_error *put_final_tracks(struct mt_perfetto_replay *self)
{
    const struct mt_trace *trace = self->trace;
    MT_TRY(MT_VEC_COVER(&self->is_defined, trace->tracks.count));
    for (mt_track_id id = 1; id < trace->tracks.count; id++) {
        enum mt_track_kind kind = mt_trace_track(trace, id)->kind;
        if (self->is_defined.items[id] || !trace->selection.tracks.count || kind == MT_TRACK_CPU ||
            kind == MT_TRACK_OBJECT)
            put_track(self, id);
        if (self->piece.size >= PIECE_BYTES)
            MT_TRY(write_piece(self));
    }
    return NULL;
}

struct mt_error *mt_perfetto_replay_finish(struct mt_perfetto_replay *replay)
{
    const struct mt_trace *trace = replay->trace;
    MT_TRY(put_final_tracks(replay));
    for (size_t i = 0; i < trace->annotations.count; i++) {
        const struct mt_annotation *annotation = &trace->annotations.items[i];
        if (annotation->kind != MT_PICTURE) /* the file does not hold the image */
            put_item(replay, MT_ITEM_ANNOTATION,
                     (int64_t[MT_STORED_FIELDS]){[MT_SO_KIND] = annotation->kind,
                                                 [MT_SO_QUALITY] = annotation->quality,
                                                 [MT_SO_TEXT] = use_name(replay, annotation->text),
                                                 [MT_SO_FROM_NS] = annotation->from.ns,
                                                 [MT_SO_TO_NS] = annotation->to.ns});
    }
    for (size_t i = 0; i < trace->sampling.events.count; i++) {
        const struct mt_sampled_event *sampled = &trace->sampling.events.items[i];
        put_item(replay, MT_ITEM_SAMPLED,
                 (int64_t[MT_STORED_FIELDS]){[MT_SS_NAME] = use_name(replay, sampled->name),
                                             [MT_SS_SAMPLES] = sampled->samples,
                                             [MT_SS_WEIGHT] = sampled->weight});
    }
    struct mt_health health = mt_trace_health(trace);
    for (int item = 0; item < MT_HEALTH_ITEMS; item++)
        if (health.counts[item])
            put_item(replay, MT_ITEM_HEALTH,
                     (int64_t[MT_STORED_FIELDS]){
                         [MT_SH_ITEM] = item, [MT_SH_COUNT] = health.counts[item]});
    put_facts(replay, true);
    mt_protobuf_int(&replay->piece, MT_ITEM_END, 1);
    return write_piece(replay);
}

void mt_perfetto_replay_deinit(struct mt_perfetto_replay *replay)
{
    mt_buf_deinit(&replay->piece);
    mt_buf_deinit(&replay->event);
    MT_VEC_FREE(&replay->numbers);
    MT_VEC_FREE(&replay->is_defined);
}
