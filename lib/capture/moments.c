#include "capture/moments.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define STORED_FLAGS                                                                               \
    (MT_EVENT_SYNTHETIC | MT_EVENT_NO_HANDOVER | MT_EVENT_RESTART | MT_EVENT_UNMATCHED |           \
     MT_EVENT_TRUNCATED | MT_EVENT_SAME_RUN | MT_EVENT_AFTER_LOSS | MT_EVENT_WOKEN |               \
     MT_EVENT_CARRIED_IN)

static void code_arg(struct mt_coder *coder, struct mt_arg *arg)
{
    mt_code_name(coder, &arg->key);
    arg->type = mt_code_below(coder, arg->type, MT_ARG_BOOL + 1);
    if (arg->type == MT_ARG_TEXT)
        mt_code_text(coder, &arg->text);
    else if (arg->type == MT_ARG_REAL)
        mt_code_double(coder, &arg->real);
    else
        mt_code_near(coder, &arg->integer, 0);
}

static bool is_of_kind(const struct mt_coder *coder, mt_track_id track, enum mt_track_kind kind)
{
    return track && mt_trace_track(coder->trace, track)->kind == kind;
}

/* Codes a track that runs code, or 0. */
static void code_actor(struct mt_coder *coder, mt_track_id *track)
{
    mt_code_track_id(coder, track);
    mt_coder_require(coder, !*track || mt_track_runs(mt_trace_track(coder->trace, *track)));
}

static void code_operands(struct mt_coder *coder, struct mt_event *event)
{
    switch (event->kind) {
    case MT_EVENT_GAP:
        mt_code_count(coder, &event->dur_ns);
        mt_coder_require(coder, mt_coder_is_intact(coder) &&
                                    event->dur_ns <= coder->trace->end_ns - event->ts_ns);
        break;
    case MT_EVENT_SWITCH:
        code_actor(coder, &event->thread);
        mt_coder_require(coder, is_of_kind(coder, event->track, MT_TRACK_CPU));
        break;
    case MT_EVENT_STATE:
        event->state = mt_code_below(coder, event->state, MT_THREAD_STATES);
        mt_code_track_id(coder, &event->object);
        mt_coder_require(coder,
                         !event->object || is_of_kind(coder, event->object, MT_TRACK_OBJECT));
        code_actor(coder, &event->from_track);
        break;
    case MT_EVENT_FLOW:
        mt_code_time(coder, &event->from_ns);
        mt_code_track_id(coder, &event->from_track);
        mt_coder_require(coder, event->from_track);
        break;
    case MT_EVENT_PRIORITY:
        mt_code_int32(coder, &event->priority);
        mt_code_int32(coder, &event->own_priority);
        break;
    case MT_EVENT_TAKE:
    case MT_EVENT_GIVE:
    case MT_EVENT_FULL:
        code_actor(coder, &event->holder);
        mt_code_int32(coder, &event->level);
        code_actor(coder, &event->from_track);
        mt_coder_require(coder, is_of_kind(coder, event->track, MT_TRACK_OBJECT));
        break;
    case MT_EVENT_ALLOC:
    case MT_EVENT_FREE:
        mt_code_word(coder, &event->address);
        mt_code_word(coder, &event->size);
        break;
    default:
        mt_coder_require(coder, event->kind != MT_EVENT_SAMPLE);
    }
}

static bool has_value(const struct mt_event *counter)
{
    const struct mt_arg *value = counter->args;
    return counter->arg_count &&
           (value->type == MT_ARG_INT || (value->type == MT_ARG_REAL && isfinite(value->real)));
}

void mt_code_event(struct mt_coder *coder, struct mt_event *event, int64_t since_ns,
                   struct mt_arg args[MT_MOMENT_ARGS])
{
    event->kind = mt_code_below(coder, event->kind, MT_EVENT_FREE + 1);
    mt_code_quality(coder, &event->quality);
    event->flags = (unsigned)mt_code_bits(coder, event->flags & STORED_FLAGS) & STORED_FLAGS;
    mt_code_track_id(coder, &event->track);
    mt_coder_require(coder, event->track || event->kind == MT_EVENT_GAP);
    mt_code_name(coder, &event->name);
    mt_code_name(coder, &event->category);
    mt_code_from(coder, &event->ts_ns, since_ns);
    mt_coder_require(coder, event->ts_ns <= coder->trace->end_ns);
    code_operands(coder, event);
    event->arg_count =
        mt_code_below(coder, MT_MIN(event->arg_count, MT_MOMENT_ARGS), MT_MOMENT_ARGS + 1);
    for (uint32_t i = 0; i < event->arg_count; i++) {
        args[i] = coder->out ? event->args[i] : (struct mt_arg){0};
        code_arg(coder, &args[i]);
    }
    event->args = args;
    mt_coder_require(coder,
                     event->kind != MT_EVENT_COUNTER ||
                         (is_of_kind(coder, event->track, MT_TRACK_COUNTER) && has_value(event)));
}

static void code_bytes(struct mt_coder *coder, struct mt_buf *buf)
{
    struct mt_str bytes = mt_buf_str(buf);
    mt_code_text(coder, &bytes);
    if (!coder->out)
        mt_buf_add(buf, bytes);
    mt_coder_attempt(coder, mt_buf_error(buf));
}

void mt_code_moments(struct mt_coder *coder, struct mt_moments *moments)
{
    mt_code_count(coder, &moments->cases);
    MT_CODE_EACH (coder, &moments->list, i) {
        struct mt_moment *moment = &moments->list.items[i];
        mt_code_time(coder, &moment->from_ns);
        mt_code_time(coder, &moment->to_ns);
        mt_coder_require(coder, moment->from_ns <= moment->to_ns);
        mt_code_calls(coder, &moment->first_number, i ? moment[-1].first_number : 0);
        MT_CODE_EACH (coder, &moment->marks, k) {
            mt_code_time(coder, &moment->marks.items[k].ts_ns);
            code_bytes(coder, &moment->marks.items[k].text);
        }
        code_bytes(coder, &moment->standing);
        code_bytes(coder, &moment->events);
    }
}

int64_t mt_moments_count_marks(const struct mt_moments *moments)
{
    int64_t marks = 0;
    for (size_t i = 0; i < moments->list.count; i++)
        marks += (int64_t)moments->list.items[i].marks.count;
    return marks;
}

/* Returns the end of the moment at *index and of those that overlap it, and moves past them. */
static int64_t join_overlapping(const struct mt_moments *moments, size_t *index)
{
    int64_t to_ns = moments->list.items[*index].to_ns;
    for (; *index < moments->list.count && moments->list.items[*index].from_ns <= to_ns; ++*index)
        to_ns = MT_MAX(to_ns, moments->list.items[*index].to_ns);
    return to_ns;
}

int64_t mt_moments_count(const struct mt_moments *moments)
{
    int64_t count = 0;
    for (size_t i = 0; i < moments->list.count; count++)
        join_overlapping(moments, &i);
    return count;
}

static struct mt_error *annotate(struct mt_trace *trace, enum mt_annotation_kind kind,
                                 struct mt_str text, int64_t from_ns, int64_t to_ns)
{
    struct mt_annotation annotation = {
        .kind = kind, .from = {.given = true, .ns = from_ns}, .to = {.given = true, .ns = to_ns}};
    MT_TRY(mt_trace_intern(trace, text, &annotation.text));
    return MT_VEC_PUSH(&trace->annotations, annotation);
}

struct mt_error *mt_moments_annotate(const struct mt_moments *moments, struct mt_trace *trace)
{
    int64_t number = 0;
    for (size_t i = 0; i < moments->list.count;) {
        char name[32];
        snprintf(name, sizeof name, "moment %" PRId64, ++number);
        int64_t from_ns = moments->list.items[i].from_ns;
        MT_TRY(annotate(trace, MT_PHASE, mt_str_of(name), from_ns, join_overlapping(moments, &i)));
    }
    for (size_t i = 0; i < moments->list.count; i++) {
        const struct mt_moment *moment = &moments->list.items[i];
        for (size_t k = 0; k < moment->marks.count; k++) {
            const struct mt_moment_mark *mark = &moment->marks.items[k];
            int64_t ts_ns = MT_MAX(mark->ts_ns, moment->from_ns);
            MT_TRY(annotate(trace, MT_REMARK, mt_buf_str(&mark->text), ts_ns, ts_ns));
        }
    }
    return NULL;
}

void mt_moment_deinit(struct mt_moment *moment)
{
    for (size_t i = 0; i < moment->marks.count; i++)
        mt_buf_deinit(&moment->marks.items[i].text);
    MT_VEC_FREE(&moment->marks);
    mt_buf_deinit(&moment->standing);
    mt_buf_deinit(&moment->events);
    *moment = (struct mt_moment){0};
}

void mt_moments_deinit(struct mt_moments *moments)
{
    for (size_t i = 0; i < moments->list.count; i++)
        mt_moment_deinit(&moments->list.items[i]);
    MT_VEC_FREE(&moments->list);
}
