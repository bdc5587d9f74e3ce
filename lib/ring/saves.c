/* The source of dumps that the firmware saved, as text or as binary blocks. */
#include <inttypes.h>

#include "base/number.h"
#include "ring/formats.h"
#include "ring/log.h"
#include "ring/source.h"

#define FRAME_MARKER "\xB7R"

enum { FRAME_MAX = 2 + MT_RING_BLOCK_MAX, PROBE_BYTES = 64 * 1024 };

struct saves {
    struct mt_ring_source source;
    struct mt_ring_log log; /* has the input in either case */
    bool binary;
    struct mt_ring_save save;
    int64_t dumps;
    uint32_t previous_id;
    unsigned later_version;
};

/* The offset of the first whole frame, or MT_STR_NOWHERE. */
static size_t find_frame(struct mt_str bytes, struct mt_ring_block *block)
{
    for (size_t at = 0;; at++) {
        size_t marker = mt_str_find(mt_str_tail(bytes, at), MT_STR(FRAME_MARKER));
        if (marker == MT_STR_NOWHERE)
            return marker;
        at += marker;
        if (mt_ring_block_parse(mt_str_tail(bytes, at + 2), block))
            return at;
    }
}

static struct mt_error *next_frame(struct mt_input *input, struct mt_ring_block *block)
{
    for (;;) {
        struct mt_str bytes;
        MT_TRY(mt_input_peek(input, 2 * FRAME_MAX, &bytes));
        bytes = mt_str_head(bytes, 2 * FRAME_MAX);
        size_t at = find_frame(bytes, block);
        if (at != MT_STR_NOWHERE) {
            mt_input_skip(input, at + 2 + block->bytes.size);
            return NULL;
        }
        *block = (struct mt_ring_block){0};
        if (bytes.size < 2 * FRAME_MAX)
            return NULL;
        mt_input_skip(input, FRAME_MAX);
    }
}

static struct mt_error *nothing_found(const struct saves *self)
{
    const char *name = mt_input_name(self->log.input);
    const char *damage = mt_input_damage(self->log.input);
    if (self->later_version)
        return mt_error_new("%s: the ring has format version %u, and this mtrace reads version %d; "
                            "install a newer mtrace",
                            name, self->later_version, MT_RING_VERSION);
    if (self->log.marked_lines)
        return mt_error_new("%s:%" PRId64 ": none of the %s RTRACE lines from here on is intact; "
                            "check the baud rate, that the logger keeps lines of 127 characters "
                            "unchanged, and that the firmware uses mtrace's ram_trace.c",
                            name, self->log.first_marked_line,
                            mt_label_count(self->log.marked_lines).text);
    if (damage)
        return mt_error_new("%s: %s before any trace; copy the file again", name, damage);
    if (self->binary)
        return mt_error_new("%s: no intact block of a binary save; copy it in binary mode", name);
    if (!mt_input_line_number(self->log.input))
        return mt_error_new("%s: it is empty; check that the recording wrote to this file", name);
    return mt_error_new("%s: no trace found. A serial log needs the RTRACE lines that 'trace save' "
                        "prints; for other inputs, see --input-format in --help",
                        name);
}

static struct mt_error *finish_save(struct saves *self, struct mt_ring_dump *dump, bool *found)
{
    /* A first line on its own, of the save before, is a repeated line and no new dump. */
    *found = self->save.blocks.count > 1 ||
             (self->save.blocks.count && (!self->dumps || self->save.id != self->previous_id));
    struct mt_error *error = *found ? mt_ring_save_decode(&self->save, dump) : NULL;
    if (*found) {
        dump->number = ++self->dumps;
        self->previous_id = dump->id;
    }
    mt_ring_save_deinit(&self->save);
    return error;
}

static struct mt_error *next_dump(struct mt_ring_source *source, struct mt_ring_dump *dump,
                                  bool *found)
{
    struct saves *self = (struct saves *)source;
    for (*found = false; !*found;) {
        struct mt_ring_block block;
        MT_TRY(self->binary ? next_frame(self->log.input, &block)
                            : mt_ring_log_next(&self->log, &block));
        if (!block.bytes.data) {
            MT_TRY(finish_save(self, dump, found));
            return self->dumps ? NULL : nothing_found(self);
        }
        if (block.version > MT_RING_VERSION) {
            self->later_version = block.version;
            mt_health_count(&self->log.trace->health, MT_SKIPPED_LINES, 1,
                            "blocks of format version %u were skipped", block.version);
        } else if (self->dumps && block.number && block.id == self->previous_id &&
                   block.id != self->save.id) {
            self->save.repeated_lines++;
        } else {
            if (!mt_ring_save_accepts(&self->save, &block))
                MT_TRY(finish_save(self, dump, found));
            MT_TRY(mt_ring_save_add(&self->save, &block));
        }
    }
    return NULL;
}

static void close_saves(struct mt_ring_source *source)
{
    struct saves *self = (struct saves *)source;
    mt_ring_log_deinit(&self->log);
    mt_ring_save_deinit(&self->save);
    free(self);
}

static struct mt_error *open_saves(struct mt_input *input, bool binary,
                                   const struct mt_read_options *options, struct mt_trace *trace,
                                   struct mt_reader **out)
{
    struct saves *self = malloc(sizeof *self);
    if (!self)
        return mt_error_no_memory();
    *self = (struct saves){.source = {next_dump, close_saves},
                           .log = {.input = input, .trace = trace},
                           .binary = binary};
    return mt_ring_reader_open(&self->source, options, trace, out);
}

static struct mt_error *open_log(struct mt_input *input, const struct mt_read_options *options,
                                 struct mt_trace *trace, struct mt_reader **out)
{
    return open_saves(input, false, options, trace, out);
}

static struct mt_error *open_binary(struct mt_input *input, const struct mt_read_options *options,
                                    struct mt_trace *trace, struct mt_reader **out)
{
    return open_saves(input, true, options, trace, out);
}

static struct mt_error *probe_binary(struct mt_input *input, bool *matches)
{
    struct mt_str head;
    MT_TRY(mt_input_peek(input, PROBE_BYTES, &head));
    struct mt_ring_block block;
    *matches = find_frame(mt_str_head(head, PROBE_BYTES), &block) != MT_STR_NOWHERE;
    return NULL;
}

/* A log has no probe, since any amount of other output can come before its first save. */
const struct mt_format mt_ring_log_format = {"ring", NULL, open_log};
const struct mt_format mt_ring_binary_format = {"ring-binary", probe_binary, open_binary};
