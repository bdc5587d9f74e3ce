#include "event/spool.h"

#include "base/cursor.h"

/* The first byte of a row. An event is followed by its arguments, their texts and its frames. */
enum row_kind { EVENT, SEEN_AHEAD, NOTE };

static void add_bytes(struct mt_buf *buf, const void *data, size_t size)
{
    if (size)
        mt_buf_add(buf, (struct mt_str){data, size});
}

static struct mt_error *store(struct mt_spool *spool, enum row_kind kind,
                              const struct mt_event *event, int64_t key)
{
    struct mt_buf *buf = &spool->sorter.bytes;
    mt_buf_char(buf, (char)kind);
    add_bytes(buf, event, sizeof *event);
    add_bytes(buf, event->args, event->arg_count * sizeof *event->args);
    for (uint32_t i = 0; i < event->arg_count; i++)
        if (event->args[i].type == MT_ARG_TEXT)
            add_bytes(buf, event->args[i].text.data, event->args[i].text.size);
    add_bytes(buf, event->frames, event->frame_count * sizeof *event->frames);
    return mt_sorter_add(&spool->sorter, key);
}

static struct mt_error *store_seen_ahead(void *state, const struct mt_event *event)
{
    struct mt_spool *spool = state;
    return store(spool, SEEN_AHEAD, event, spool->least_key);
}

/* The key is the event's time, unless that would let it overtake an event of its own track, or
 * cross a gap or a switch. */
static struct mt_error *find_key(struct mt_spool *spool, const struct mt_event *event, int64_t *key)
{
    while (spool->track_keys.count <= event->track)
        MT_TRY(MT_VEC_PUSH(&spool->track_keys, INT64_MIN));
    int64_t *track_key = &spool->track_keys.items[event->track];
    *key = MT_MAX(event->ts_ns, MT_MAX(*track_key, spool->least_key));
    spool->greatest_key = MT_MAX(spool->greatest_key, *key);
    if (event->kind == MT_EVENT_GAP || event->kind == MT_EVENT_SWITCH)
        *key = spool->least_key = spool->greatest_key;
    *track_key = *key;
    return NULL;
}

struct mt_error *mt_spool_fill(struct mt_spool *spool, struct mt_reader *reader)
{
    if (!reader->look_ahead)
        spool->reader.look_ahead = NULL;
    for (;;) {
        const struct mt_event *event;
        MT_TRY(reader->next(reader, &event));
        if (!event)
            return NULL;
        if (spool->watch)
            MT_TRY(spool->watch(spool->state, event));
        int64_t key = 0;
        MT_TRY(find_key(spool, event, &key));
        MT_TRY(store(spool, EVENT, event, key));
        if (event->kind == MT_EVENT_GAP && reader->look_ahead &&
            (!event->track || event->flags & MT_EVENT_SEEN_AGAIN))
            MT_TRY(reader->look_ahead(reader, store_seen_ahead, spool));
    }
}

struct mt_buf *mt_spool_start_note(struct mt_spool *spool)
{
    mt_buf_char(&spool->sorter.bytes, NOTE);
    return &spool->sorter.bytes;
}

struct mt_error *mt_spool_end_note(struct mt_spool *spool, int64_t ts_ns)
{
    return mt_sorter_add(&spool->sorter, MT_MAX(ts_ns, spool->least_key));
}

static void renumber(const struct mt_spool *spool, struct mt_event *event)
{
    event->track = mt_spool_new_track(spool, event->track);
    event->from_track = mt_spool_new_track(spool, event->from_track);
    if (event->kind == MT_EVENT_SWITCH)
        event->thread = mt_spool_new_track(spool, event->thread);
    else if (event->kind == MT_EVENT_STATE)
        event->object = mt_spool_new_track(spool, event->object);
    else if (event->kind >= MT_EVENT_TAKE && event->kind <= MT_EVENT_FULL)
        event->holder = mt_spool_new_track(spool, event->holder);
}

static void take_bytes(struct mt_cursor *cursor, void *data, size_t size)
{
    if (size)
        memcpy(data, mt_cursor_bytes(cursor, size).data, size);
}

static struct mt_error *load(struct mt_spool *spool, struct mt_str bytes, struct mt_event *event)
{
    struct mt_cursor cursor = {.rest = bytes};
    take_bytes(&cursor, event, sizeof *event);
    MT_TRY(MT_VEC_RESERVE(&spool->args, event->arg_count));
    MT_TRY(MT_VEC_RESERVE(&spool->frames, event->frame_count));
    struct mt_arg *args = spool->args.items;
    take_bytes(&cursor, args, event->arg_count * sizeof *args);
    for (uint32_t i = 0; i < event->arg_count; i++)
        if (args[i].type == MT_ARG_TEXT)
            args[i].text = mt_cursor_bytes(&cursor, args[i].text.size);
    take_bytes(&cursor, spool->frames.items, event->frame_count * sizeof *event->frames);
    event->args = args;
    event->frames = spool->frames.items;
    if (spool->new_tracks.count)
        renumber(spool, event);
    return NULL;
}

/* Makes `row` the next row, unless it is unused. At the end, its data is NULL. */
static struct mt_error *peek(struct mt_spool *spool)
{
    int64_t key;
    return spool->row.data ? NULL : mt_sorter_take(&spool->sorter, &key, &spool->row);
}

static struct mt_error *next(struct mt_reader *reader, const struct mt_event **event)
{
    struct mt_spool *spool = (struct mt_spool *)reader;
    for (*event = NULL; !*event;) {
        MT_TRY(peek(spool));
        if (!spool->row.data)
            break;
        enum row_kind kind = (enum row_kind)spool->row.data[0];
        struct mt_str bytes = mt_str_tail(spool->row, 1);
        spool->row.data = NULL;
        if (kind == NOTE)
            MT_TRY(spool->take_note(spool->state, bytes));
        if (kind != EVENT)
            continue;
        MT_TRY(load(spool, bytes, &spool->event));
        if (!spool->skips_gaps || spool->event.kind != MT_EVENT_GAP)
            *event = &spool->event;
    }
    return NULL;
}

static struct mt_error *look_ahead(struct mt_reader *reader, mt_visit_fn *visit, void *state)
{
    struct mt_spool *spool = (struct mt_spool *)reader;
    for (;;) {
        MT_TRY(peek(spool));
        if (!spool->row.data || spool->row.data[0] != SEEN_AHEAD)
            return NULL;
        struct mt_event event;
        MT_TRY(load(spool, mt_str_tail(spool->row, 1), &event));
        spool->row.data = NULL;
        MT_TRY(visit(state, &event));
    }
}

void mt_spool_init(struct mt_spool *spool, const struct mt_context *context)
{
    *spool = (struct mt_spool){.reader = {.next = next, .look_ahead = look_ahead},
                               .sorter.context = context,
                               .least_key = INT64_MIN,
                               .greatest_key = INT64_MIN};
}

void mt_spool_deinit(struct mt_spool *spool)
{
    mt_sorter_deinit(&spool->sorter);
    MT_VEC_FREE(&spool->new_tracks);
    MT_VEC_FREE(&spool->track_keys);
    MT_VEC_FREE(&spool->args);
    MT_VEC_FREE(&spool->frames);
}
