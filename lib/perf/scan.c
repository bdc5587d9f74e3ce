#include "perf/scan.h"

#include <inttypes.h>
#ifdef MT_HAVE_ZSTD
#include <zstd.h>
#endif

#include "base/cursor.h"
#include "base/number.h"

enum { HEAD_SIZE = 8, CHUNK_BYTES = 256 * 1024, MAX_RECORD_BYTES = 256 * 1024 * 1024 };

enum {
    ATTR = 64,
    TRACING_DATA = 66,
    BUILD_ID = 67,
    END_OF_ROUND = 68,
    HARDWARE_TRACE = 71,
    EVENT_UPDATE = 78,
    FEATURE = 80,
    COMPRESSED = 81,
    COMPRESSED_PADDED = 83,
    /* These have the upper half of their size in place of `misc`. */
    FIRST_OF_SIMPLEPERF = 32768,
    PIECE = 32772,
    END_OF_PIECES = 32773,
    EVENT_IDS = 32774,
    SIMPLEPERF_TRACING_DATA = 32777,
    LAST_OF_SIMPLEPERF = 65535,
};

/* The bytes of the file, or those that its compressed records unpack to. */
struct layer {
    struct mt_buf bytes;
    size_t start; /* of those that are not consumed */
};

struct scan {
    struct mt_perf_container *container;
    mt_perf_scan_fn *visit;
    void *state;
    uint64_t offset; /* of the current record in the file */
    bool stopped;
    struct layer outer;
    struct layer inner;
    struct mt_buf pieces; /* of a record that simpleperf has split */
    int64_t trace_bytes;
#ifdef MT_HAVE_ZSTD
    ZSTD_DStream *zstd;
#endif
};

static void stop(struct scan *self, const char *cause)
{
    mt_source_count(self->container->source, MT_DAMAGED_INPUTS, 1,
                    "byte %" PRIu64 ": %s, so the records from there on are left out; copy the "
                    "file again, or record again",
                    self->offset, cause);
    self->container->is_incomplete = self->stopped = true;
}

static struct mt_str rest_of(const struct layer *layer)
{
    return mt_str_tail(mt_buf_str(&layer->bytes), layer->start);
}

static void drop_consumed(struct layer *layer)
{
    struct mt_str rest = rest_of(layer);
    if (rest.size)
        memmove(layer->bytes.data, rest.data, rest.size);
    layer->bytes.size = rest.size;
    layer->start = 0;
}

/* Reads the record at the start of `bytes`, and returns its size. That is 0 if it is not all there,
 * or if it is impossible, which stops the scan. */
static size_t frame(struct scan *self, struct mt_str bytes, struct mt_perf_record *record)
{
    struct mt_cursor cursor = {bytes, false};
    record->type = mt_cursor_u32(&cursor);
    record->misc = mt_cursor_u16(&cursor);
    size_t size = mt_cursor_u16(&cursor);
    if (cursor.failed)
        return 0;
    if (record->type > FIRST_OF_SIMPLEPERF && record->type <= LAST_OF_SIMPLEPERF)
        size |= (size_t)record->misc << 16;
    if (size < HEAD_SIZE || size > MAX_RECORD_BYTES || !record->type) {
        stop(self, "a record has an impossible header");
        return 0;
    }
    record->body = mt_cursor_bytes(&cursor, size - HEAD_SIZE);
    return cursor.failed ? 0 : size;
}

static struct mt_error *add_to_feature(struct scan *self, uint64_t number, struct mt_str bytes)
{
    if (number >= MT_PERF_FEATURES || self->container->features[number].size)
        return NULL;
    struct mt_buf *feature = &self->container->features[number].bytes;
    mt_buf_add(feature, bytes);
    return mt_buf_error(feature);
}

static struct mt_error *add_attr(struct scan *self, struct mt_str body)
{
    struct mt_cursor cursor = mt_cursor_at(body, 4);
    uint32_t size = mt_cursor_u32(&cursor);
    if (size >= MT_PERF_LEAST_ATTR_SIZE && size <= body.size)
        return mt_perf_attrs_add(&self->container->attrs, mt_str_head(body, size),
                                 mt_str_tail(body, size));
    stop(self, "the description of an event is corrupt");
    return NULL;
}

static struct mt_error *take_whole(struct scan *self, struct mt_perf_record *record)
{
    struct mt_cursor cursor = {record->body, false};
    switch (record->type) {
    case ATTR:
        return add_attr(self, record->body);
    case EVENT_UPDATE:
        return mt_perf_attrs_update(&self->container->attrs, record->body);
    case EVENT_IDS:
        return mt_perf_attrs_add_ids(&self->container->attrs, record->body);
    case FEATURE:
        return add_to_feature(self, mt_cursor_u64(&cursor), mt_str_tail(record->body, 8));
    case BUILD_ID:
        return add_to_feature(
            self, MT_PERF_FEATURE_BUILD_IDS,
            (struct mt_str){record->body.data - HEAD_SIZE, record->body.size + HEAD_SIZE});
    case TRACING_DATA:
    case SIMPLEPERF_TRACING_DATA:
        return add_to_feature(self, MT_PERF_FEATURE_TRACING_DATA,
                              mt_str_head(mt_str_tail(record->body, 4), mt_cursor_u32(&cursor)));
    case END_OF_ROUND:
        return NULL;
    default:
        if (self->container->attrs.list.count)
            return self->visit(self->state, record, self->offset);
        stop(self, "a record comes before the description of any event");
        return NULL;
    }
}

static struct mt_error *take(struct scan *self, struct mt_perf_record *record)
{
    if (record->type == PIECE) {
        mt_buf_add(&self->pieces, record->body);
        if (self->pieces.size > MAX_RECORD_BYTES)
            stop(self, "a split record does not end");
        return mt_buf_error(&self->pieces);
    }
    if (record->type == END_OF_PIECES) {
        size_t size = frame(self, mt_buf_str(&self->pieces), record);
        self->pieces.size = 0;
        if (!size && !self->stopped)
            stop(self, "a split record is incomplete");
    }
    return self->stopped ? NULL : take_whole(self, record);
}

#ifdef MT_HAVE_ZSTD
/* The compressed records are pieces of one stream, which may be cut anywhere. */
static struct mt_error *unpack(struct scan *self, struct mt_str packed)
{
    if (!self->zstd && !(self->zstd = ZSTD_createDStream()))
        return mt_error_no_memory();
    struct layer *inner = &self->inner;
    ZSTD_inBuffer in = {packed.data, packed.size, 0};
    for (bool full = true; !self->stopped && (full || in.pos < in.size);) {
        MT_TRY(mt_context_check(self->container->source->context));
        if (inner->start)
            drop_consumed(inner);
        if (!mt_buf_reserve(&inner->bytes, CHUNK_BYTES))
            return mt_error_no_memory();
        ZSTD_outBuffer out = {inner->bytes.data + inner->bytes.size, CHUNK_BYTES, 0};
        if (ZSTD_isError(ZSTD_decompressStream(self->zstd, &out, &in)))
            stop(self, "the compressed data is corrupt");
        inner->bytes.size += out.pos;
        full = out.pos == out.size;
        struct mt_perf_record record;
        for (size_t size; !self->stopped && (size = frame(self, rest_of(inner), &record));) {
            inner->start += size;
            MT_TRY(take(self, &record));
        }
    }
    return NULL;
}
#else
static struct mt_error *unpack(struct scan *self, struct mt_str packed)
{
    (void)packed;
    return mt_error_new("%s: its records are compressed with zstd, and this mtrace was built "
                        "without libzstd; record without -z, or install libzstd-dev (libzstd-devel "
                        "on Fedora), then run ./configure and make again",
                        self->container->source->name);
}
#endif

/* Takes a record of the file itself, and gives the size of the data that follows it without being
 * counted in its header. */
static struct mt_error *take_outer(struct scan *self, struct mt_perf_record *record, uint64_t end,
                                   uint64_t *extra)
{
    struct mt_perf_container *container = self->container;
    struct mt_cursor cursor = {record->body, false};
    *extra = 0;
    if (record->type == COMPRESSED)
        return unpack(self, record->body);
    if (record->type == COMPRESSED_PADDED)
        return unpack(self, mt_str_head(mt_str_tail(record->body, 8), mt_cursor_u64(&cursor)));
    bool has_formats = record->type == TRACING_DATA && container->is_pipe;
    if (record->type != HARDWARE_TRACE && !has_formats)
        return take(self, record);
    *extra = mt_cursor_uint(&cursor, has_formats ? 4 : 8);
    if (*extra > container->data_end - end) {
        stop(self, "the file ends inside a record");
    } else if (has_formats) {
        container->features[MT_PERF_FEATURE_TRACING_DATA].offset = end;
        container->features[MT_PERF_FEATURE_TRACING_DATA].size = *extra;
    } else {
        self->trace_bytes += (int64_t)*extra;
    }
    return NULL;
}

static struct mt_error *scan_all(struct scan *self)
{
    struct mt_perf_container *container = self->container;
    const struct mt_context *context = container->source->context;
    struct layer *outer = &self->outer;
    while (!self->stopped && self->offset < container->data_end) {
        struct mt_perf_record record;
        size_t size = frame(self, rest_of(outer), &record);
        if (size) {
            uint64_t extra;
            MT_TRY(take_outer(self, &record, self->offset + size, &extra));
            outer->start += MT_MIN(size + extra, rest_of(outer).size);
            self->offset += size + extra;
            continue;
        }
        uint64_t next = self->offset + rest_of(outer).size;
        if (next == container->data_end)
            break;
        MT_TRY(mt_context_check(context));
        mt_context_progress(context, container->source->name, next, container->data_end);
        drop_consumed(outer);
        MT_TRY(mt_file_read_into(&container->file, next,
                                 MT_MIN(container->data_end - next, CHUNK_BYTES), &outer->bytes));
    }
    if (!container->is_incomplete &&
        (rest_of(outer).size || rest_of(&self->inner).size || self->pieces.size))
        stop(self, "the data ends inside a record");
    if (self->trace_bytes)
        mt_source_warn(container->source,
                       "left out %s bytes of a hardware trace, such as Intel PT or Arm SPE; 'perf "
                       "inject --itrace' makes samples of it",
                       mt_label_count(self->trace_bytes).text);
    return NULL;
}

struct mt_error *mt_perf_scan(struct mt_perf_container *container, mt_perf_scan_fn *visit,
                              void *state)
{
    struct scan self = {
        .container = container, .visit = visit, .state = state, .offset = container->data_offset};
    struct mt_error *error = scan_all(&self);
    mt_buf_deinit(&self.outer.bytes);
    mt_buf_deinit(&self.inner.bytes);
    mt_buf_deinit(&self.pieces);
#ifdef MT_HAVE_ZSTD
    ZSTD_freeDStream(self.zstd);
#endif
    return error;
}
