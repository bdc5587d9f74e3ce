#include "hitrace/page_records.h"

#include <assert.h>
#include <inttypes.h>

#define NO_EVENT (~(mt_uint128)0)

static inline bool next_event(const struct mt_page_records *self, struct mt_page_stream *stream)
{
    if (!mt_page_next(&stream->page))
        return false;
    stream->ts_ns = self->convert_time ? self->convert_time(self, stream->cpu, stream->page.ts_ns)
                                       : stream->page.ts_ns;
    stream->page.cursor.failed |= stream->ts_ns > INT64_MAX;
    return stream->ts_ns <= INT64_MAX;
}

/* Moves a stream to its next event. A loss before it stays in the page until it is reported. */
static inline struct mt_error *advance(struct mt_page_records *self, size_t index, bool *found)
{
    struct mt_page_stream *stream = &self->streams[index];
    struct mt_page *page = &stream->page;
    while (!(*found = next_event(self, stream))) {
        if (page->cursor.failed && !stream->is_cut_off)
            mt_source_count(self->records.source, MT_BAD_BLOCKS, 1,
                            "the page at offset %" PRIu64
                            " is corrupt, and the rest of its events are lost",
                            stream->offset);
        struct mt_page before = *page;
        bool loaded = true;
        MT_TRY(self->load(self, index, &loaded));
        if (!loaded) {
            if (page->has_loss) /* no later event will report this loss */
                mt_records_count_loss(&self->records, stream->cpu, page->lost);
            break;
        }
        page->has_loss |= before.has_loss || before.cursor.failed;
        page->lost = mt_add_clamped(page->lost, before.has_loss ? before.lost : 0);
    }
    return NULL;
}

/* Moves a stream to its next event, and updates the tree. The key holds the time, then the page's
 * offset, then the stream, so events with equal times keep the order of the file. */
static struct mt_error *advance_in_tree(struct mt_page_records *self, size_t index)
{
    const struct mt_page_stream *stream = &self->streams[index];
    bool found = false;
    MT_TRY(advance(self, index, &found));
    mt_uint128 key =
        found ? (mt_uint128)stream->ts_ns << 64 | (stream->offset * MT_MAX_PAGE_STREAMS + index)
              : NO_EVENT;
    size_t node = self->leaves + index;
    for (self->tree[node] = key; node > 1; node /= 2) {
        key = MT_MIN(key, self->tree[node ^ 1]);
        self->tree[node / 2] = key;
    }
    return NULL;
}

static const struct mt_cached_thread *find_thread(struct mt_page_records *self, int64_t pid)
{
    struct mt_cached_thread *thread = &self->threads[(uint64_t)pid % MT_CACHED_THREADS];
    if (thread->pid != pid || !thread->task.size) {
        struct mt_str task =
            pid ? mt_registry_task_name(self->records.registry, pid) : MT_STR("<idle>");
        thread->pid = pid;
        thread->tgid =
            self->tgids ? (int64_t)mt_map_get(self->tgids, (uint64_t)pid) - 1 : MT_UNKNOWN_ID;
        thread->task = task.size ? task : MT_STR("<...>");
    }
    return thread;
}

/* Leaves *record NULL for an event that has no format or is not wanted. */
static struct mt_error *make_record(struct mt_page_records *self,
                                    const struct mt_page_stream *stream,
                                    const struct mt_record **record)
{
    struct mt_registry *registry = self->records.registry;
    const struct mt_page *page = &stream->page;
    struct mt_record *out = &self->record;
    MT_TRY(mt_registry_find(registry, page->payload, &out->format));
    if (!out->format) {
        struct mt_cursor id = {.rest = page->payload};
        if (!self->without_format++)
            self->first_unknown_id = mt_cursor_u16(&id);
        return NULL;
    }
    struct mt_common_fields common = mt_event_format_common(out->format, page->payload);
    const struct mt_cached_thread *thread = find_thread(self, common.pid);
    out->tgid = thread->tgid;
    if (mt_records_leave_out(&self->records, out->tgid))
        return NULL;
    out->is_loss = false;
    out->pid = common.pid;
    out->task = thread->task;
    out->cpu = stream->cpu;
    out->flags = mt_record_flags(self->flags, common);
    out->ts_ns = (int64_t)stream->ts_ns;
    out->name = mt_event_format_name(out->format);
    out->payload = page->payload;
    out->content = MT_STR("");
    *record = out;
    /* This saves mt_records_next() a copy of the record. */
    return self->records.defers_text ? NULL : mt_record_text(&self->records, out, &out->content);
}

struct mt_error *mt_page_records_next(struct mt_record_reader *records,
                                      const struct mt_record **record)
{
    struct mt_page_records *self = (struct mt_page_records *)records;
    for (*record = NULL; !*record && self->tree[1] != NO_EVENT;) {
        self->current = (size_t)(self->tree[1] % MT_MAX_PAGE_STREAMS);
        struct mt_page_stream *stream = &self->streams[self->current];
        struct mt_page *page = &stream->page;
        if (self->root_was_used) {
            MT_TRY(advance_in_tree(self, self->current));
            self->root_was_used = false;
        } else if (page->has_loss) {
            self->record =
                (struct mt_record){.is_loss = true, .cpu = stream->cpu, .lost = page->lost};
            page->has_loss = false;
            *record = &self->record;
        } else {
            MT_TRY(make_record(self, stream, record));
            self->root_was_used = true;
        }
    }
    if (!*record) {
        mt_source_count(
            records->source, MT_UNKNOWN_EVENTS, self->without_format,
            "left out %s event%s without a format, the first with ID %u; --formats can supply them",
            mt_label_count(self->without_format).text, mt_plural(self->without_format),
            self->first_unknown_id);
        self->without_format = 0;
    }
    return NULL;
}

struct mt_error *mt_page_records_start(struct mt_page_records *self, size_t count)
{
    assert(self->load && count <= MT_MAX_PAGE_STREAMS);
    for (self->leaves = 1; self->leaves < count;)
        self->leaves *= 2;
    self->streams = calloc(self->leaves, sizeof *self->streams);
    self->tree = malloc(2 * self->leaves * sizeof *self->tree);
    if (!self->streams || !self->tree)
        return mt_error_no_memory();
    memset(self->tree, 0xFF, 2 * self->leaves * sizeof *self->tree);
    for (size_t i = 0; i < count; i++) {
        self->streams[i].cpu = (int64_t)i;
        MT_TRY(advance_in_tree(self, i));
    }
    return NULL;
}

void mt_page_records_deinit(struct mt_page_records *self)
{
    free(self->streams);
    free(self->tree);
}
