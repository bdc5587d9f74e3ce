#include "why/causes.h"

enum { LEAST_SHARE = 10 };

static struct mt_error *find_cause(struct mt_causes *causes, const struct mt_trace *trace,
                                   const struct mt_thread_activity *is, struct mt_cause **out)
{
    mt_track_id track = mt_cause_track(is);
    uint64_t key =
        mt_map_key(is->kind * 2 + !track, track ? mt_trace_track(trace, track)->name : 0);
    uint32_t number = mt_map_get(&causes->cause_of, key);
    if (!number) {
        number = (uint32_t)causes->list.count + 1;
        MT_TRY(MT_VEC_PUSH(&causes->list,
                           (struct mt_cause){.kind = is->kind, .track = track, .number = number}));
        MT_TRY(mt_map_put(&causes->cause_of, key, number));
    }
    *out = &causes->list.items[number - 1];
    (*out)->several_tracks |= (*out)->track != track;
    return NULL;
}

static struct mt_error *add_segment(struct mt_causes *causes, const struct mt_trace *trace,
                                    const struct mt_thread_activity *is,
                                    const struct mt_segment *segment)
{
    struct mt_cause *cause;
    MT_TRY(find_cause(causes, trace, is, &cause));
    cause->dur_ns = mt_add_clamped(cause->dur_ns, segment->dur_ns);
    cause->quality = MT_MAX(cause->quality, segment->quality);

    struct mt_cause_part part = {.cause = cause->number,
                                 .track =
                                     is->kind == MT_CAUSE_MISSING ? is->thread : mt_cause_track(is),
                                 .span = mt_trace_path_name(trace, segment->path),
                                 .object = is->object,
                                 .reason = is->reason,
                                 .path = segment->path};
    struct mt_str key = {(const char *)&part, offsetof(struct mt_cause_part, path)};
    uint32_t number;
    MT_TRY(mt_intern_add(&causes->part_of, key, &number));
    if (number > causes->parts.count)
        MT_TRY(MT_VEC_PUSH(&causes->parts, part));
    int64_t *dur_ns = &causes->parts.items[number - 1].dur_ns;
    *dur_ns = mt_add_clamped(*dur_ns, segment->dur_ns);
    return NULL;
}

struct mt_error *mt_causes_add(struct mt_causes *causes, const struct mt_trace *trace,
                               const struct mt_chain *chain)
{
    for (size_t i = 0; i < chain->segments.count; i++) {
        const struct mt_segment *segment = &chain->segments.items[i];
        MT_TRY(add_segment(causes, trace, &chain->links.items[segment->link].is, segment));
    }
    for (size_t i = 0; i < causes->list.count; i++) {
        struct mt_cause *cause = &causes->list.items[i];
        int64_t added_ns = cause->dur_ns - cause->earlier_ns;
        cause->chains += added_ns && added_ns >= chain->links.items[0].dur_ns / LEAST_SHARE;
        cause->earlier_ns = cause->dur_ns;
    }
    return NULL;
}

static int compare_parts(const void *left, const void *right)
{
    const struct mt_cause_part *a = left;
    const struct mt_cause_part *b = right;
    if (a->cause != b->cause)
        return MT_COMPARE(a->cause, b->cause);
    return a->dur_ns != b->dur_ns ? MT_COMPARE(b->dur_ns, a->dur_ns)
                                  : memcmp(a, b, offsetof(struct mt_cause_part, path));
}

static int compare_causes(const void *left, const void *right)
{
    const struct mt_cause *a = left;
    const struct mt_cause *b = right;
    return a->dur_ns != b->dur_ns ? MT_COMPARE(b->dur_ns, a->dur_ns)
                                  : MT_COMPARE(a->number, b->number);
}

void mt_causes_finish(struct mt_causes *causes)
{
    MT_VEC_SORT(&causes->parts, compare_parts);
    for (size_t i = causes->parts.count; i--;) {
        struct mt_cause *cause = &causes->list.items[causes->parts.items[i].cause - 1];
        cause->parts = &causes->parts.items[i];
        cause->part_count++;
    }
    MT_VEC_SORT(&causes->list, compare_causes);
    mt_map_deinit(&causes->cause_of);
    mt_intern_deinit(&causes->part_of);
}

void mt_causes_deinit(struct mt_causes *causes)
{
    MT_VEC_FREE(&causes->list);
    MT_VEC_FREE(&causes->parts);
    mt_map_deinit(&causes->cause_of);
    mt_intern_deinit(&causes->part_of);
}
