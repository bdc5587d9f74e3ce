/* Reads the dumps that the firmware sent as text lines or binary frames, by grouping their blocks.
 */
#include <inttypes.h>

#include "base/number.h"
#include "ring/crash.h"
#include "ring/itm_input.h"
#include "ring/log.h"
#include "ring/options.h"
#include "ring/reader.h"
#include "ring/ring.h"
#include "ring/stream_probe.h"
#include "ring/streams.h"

enum { PROBE_BYTES = 64 * 1024 };

/* Two dumps of each core are kept open, so that a late line can still join its dump, and so that
 * the dumps of two rings that state the same core may interleave. */
enum { DUMPS_KEPT_OPEN = 2, MIN_UNREADABLE_LINES = 2 };

struct block_reader {
    struct mt_dump_reader dump_reader;
    struct mt_ring_log log; /* also holds the input and source if the input is binary */
    bool binary;
    bool ended;
    bool seen_block;
    MT_VEC(struct mt_block_set) open; /* oldest first */
    int64_t dumps;
    uint32_t previous_ids[MT_RING_CORES]; /* each is the id + 1, or 0 */
    unsigned later_version;
    struct mt_streams streams;
    bool streaming; /* the latest block was a stream's */
    int64_t stream_numbers[MT_RING_CORES];
};

/* Returns the offset of the first intact frame, or MT_STR_NOWHERE. */
static size_t find_frame(struct mt_str bytes, struct mt_ring_block *block)
{
    for (size_t at = 0;; at++) {
        size_t marker = mt_str_find(mt_str_tail(bytes, at), MT_STR(MT_RING_FRAME_MARKER));
        if (marker == MT_STR_NOWHERE)
            return marker;
        at += marker;
        if (mt_ring_block_parse(mt_str_tail(bytes, at + 2), block))
            return at;
    }
}

static bool has_numbered_line(struct mt_str text)
{
    for (size_t at; (at = mt_str_find(text, MT_STR(MT_RING_LINE_MARKER))) != MT_STR_NOWHERE;) {
        text = mt_str_tail(text, at + strlen(MT_RING_LINE_MARKER));
        if (text.size && mt_is_digit(text.data[0]))
            return true;
    }
    return false;
}

/* Skips to the next frame marker, or to the end of the input. */
static struct mt_error *skip_to_marker(struct block_reader *self, struct mt_str *bytes)
{
    for (size_t wanted = 2;;) {
        MT_TRY(mt_input_peek(self->log.input, wanted, bytes));
        if (mt_str_starts(*bytes, MT_RING_FRAME_MARKER))
            return NULL;
        size_t at = mt_str_find(*bytes, MT_STR(MT_RING_FRAME_MARKER));
        if (has_numbered_line(mt_str_head(*bytes, at)))
            mt_source_warn(self->log.source,
                           "it holds a text save too; read that with --input-format ring");
        size_t kept = at != MT_STR_NOWHERE   ? bytes->size - at
                      : bytes->size < wanted ? 0
                                             : MT_MIN(bytes->size, strlen(MT_RING_LINE_MARKER));
        mt_input_skip(self->log.input, bytes->size - kept);
        *bytes = mt_str_tail(*bytes, bytes->size - kept);
        if (at != MT_STR_NOWHERE || !kept)
            return NULL;
        wanted = kept + 1;
    }
}

/* Waits for no more bytes than the frame at the next marker states. */
static struct mt_error *next_frame(struct block_reader *self, struct mt_ring_block *block)
{
    struct mt_input *input = self->log.input;
    for (;; mt_input_skip(input, 2)) {
        struct mt_str bytes;
        MT_TRY(skip_to_marker(self, &bytes));
        *block = (struct mt_ring_block){0};
        if (!bytes.size)
            return NULL;
        MT_TRY(mt_input_peek(input, 3, &bytes));
        if (bytes.size > 2)
            MT_TRY(mt_input_peek(input, 2 + (size_t)(unsigned char)bytes.data[2], &bytes));
        if (mt_ring_block_parse(mt_str_tail(bytes, 2), block)) {
            mt_input_skip(input, 2 + block->bytes.size);
            return NULL;
        }
    }
}

static struct mt_error *nothing_found(const struct block_reader *self)
{
    const char *name = mt_input_name(self->log.input);

    if (self->later_version)
        return mt_ring_version_error(name, self->later_version);
    if (self->log.marked_lines)
        return mt_error_new("%s:%" PRId64 ": none of the %s RTRACE lines from here on is intact; "
                            "check the baud rate, that the logger keeps lines of 127 characters "
                            "unchanged, and that the firmware uses mtrace's ram_trace.c",
                            name, self->log.first_marked_line,
                            mt_label_count(self->log.marked_lines).text);
    if (self->binary && !mt_input_damage(self->log.input))
        return mt_error_new(
            "%s: no block of the binary dump is intact; copy the file in binary mode", name);
    return mt_error_of(MT_ERROR_NO_MATCH, "%s: it has no RTRACE lines", name);
}

/* Treats a run of unreadable lines between two dumps as a dump of which no block survived. */
static struct mt_error *add_unreadable_dump(struct block_reader *self,
                                            const struct mt_ring_block *next)
{
    int64_t lines = self->log.unreadable_lines - next->number;
    if (lines >= MIN_UNREADABLE_LINES && self->streaming) {
        mt_source_count(self->log.source, MT_BAD_BLOCKS, lines,
                        "%s lines after the stream's last intact block are damaged, so events may "
                        "be missing there",
                        mt_label_count(lines).text);
        return NULL;
    }
    if (lines < MIN_UNREADABLE_LINES || (self->open.count && !MT_VEC_LAST(&self->open)->length))
        return NULL;
    return MT_VEC_PUSH(
        &self->open,
        (struct mt_block_set){.length = (uint64_t)lines,
                              .core = self->open.count ? MT_VEC_LAST(&self->open)->core : 0});
}

static struct mt_error *take_block(struct block_reader *self, const struct mt_ring_block *block)
{
    if (mt_ring_block_is_streamed(block)) {
        self->seen_block = self->streaming = true;
        self->log.unreadable_lines = 0;
        return mt_streams_add(&self->streams, block, mt_input_offset(self->log.input));
    }
    if (block->version > MT_RING_VERSION) {
        self->later_version = block->version;
        mt_source_count(self->log.source, MT_SKIPPED_LINES, 1,
                        "blocks of format version %u were skipped", block->version);
        return NULL;
    }
    self->seen_block = true;
    self->log.facts->has_crash |= mt_ring_block_is_crash(block);
    size_t at = self->open.count;
    while (at && !mt_block_set_accepts(&self->open.items[at - 1], block))
        at--;
    if (!at) {
        MT_TRY(mt_streams_end(&self->streams, mt_ring_block_core(block)));
        MT_TRY(add_unreadable_dump(self, block));
        MT_TRY(MT_VEC_PUSH(&self->open,
                           (struct mt_block_set){.offset = mt_input_offset(self->log.input)}));
        at = self->open.count;
    }
    self->log.unreadable_lines = 0;
    self->streaming = false;
    self->open.items[at - 1].latest_offset = mt_input_offset(self->log.input);
    return mt_block_set_add(&self->open.items[at - 1], block);
}

static bool is_whole(const struct mt_block_set *set)
{
    return set->length && set->in_order == set->length && set->blocks.count == set->length;
}

/* A live reader gives a dump as soon as all of it has arrived, after the older ones of its core. */
static struct mt_block_set *find_whole(const struct block_reader *self)
{
    struct mt_block_set *sets = self->open.items;
    for (size_t i = 0; i < self->open.count; i++) {
        if (sets[i].given || !is_whole(&sets[i]))
            continue;
        size_t first = 0;
        while (sets[first].core != sets[i].core || sets[first].given)
            first++;
        return &sets[first];
    }
    return NULL;
}

/* Returns the dump to finish now, or NULL. When a core has too many open, its oldest is due, but
 * older dumps of other cores go first unless they are still arriving. A piece of a stream waits
 * for the dumps that came before it. */
static struct mt_block_set *find_due(const struct block_reader *self)
{
    struct mt_block_set *sets = self->open.items;
    const struct mt_ring_dump *piece = mt_streams_peek(&self->streams);
    for (size_t i = 0; piece && i < self->open.count; i++)
        if (sets[i].latest_offset < piece->offset)
            return &sets[i];
    if (piece)
        return NULL;
    if (self->ended || !self->open.count)
        return self->open.count ? sets : NULL;
    struct mt_block_set *whole = self->streams.live ? find_whole(self) : NULL;
    if (whole)
        return whole;
    size_t count = 0;
    size_t oldest = 0;
    for (size_t i = self->open.count; i--;) {
        if (sets[i].core == MT_VEC_LAST(&self->open)->core) {
            count++;
            oldest = i;
        }
    }
    if (count <= DUMPS_KEPT_OPEN)
        return NULL;
    size_t due = 0;
    while (due < oldest && !sets[due].length &&
           sets[due].latest_offset > sets[oldest].latest_offset)
        due++;
    return &sets[due];
}

static struct mt_error *finish_dump(struct block_reader *self, struct mt_block_set *set,
                                    struct mt_ring_dump *dump, bool *found)
{
    /* A single block with the previous dump's id is a repeated line, not a new dump. */
    *found =
        !set->given && (set->blocks.count != 1 || set->id + 1 != self->previous_ids[set->core]);
    struct mt_error *error = NULL;
    if (*found && set->blocks.count) {
        error = mt_block_set_decode(set, dump);
    } else if (*found) {
        dump->frequency = 1;
        dump->core = set->core;
        error = MT_VEC_PUSH(&dump->holes, (struct mt_ring_hole){.count = (uint32_t)set->length});
    }
    self->dumps += *found;
    dump->number = self->log.facts->dumps = self->dumps;
    dump->offset = set->offset;
    if (set->given)
        mt_source_count(self->log.source, MT_REPEATED_LINES, set->repeated_lines,
                        "ignored %s repeated line%s", mt_label_count(set->repeated_lines).text,
                        mt_plural(set->repeated_lines));
    else
        self->previous_ids[set->core] = set->id + 1;
    if (*found && self->streams.live && is_whole(set)) {
        set->given = true;
        set->repeated_lines = 0;
        return error;
    }
    mt_block_set_deinit(set);
    self->open.count--;
    memmove(set, set + 1, (self->open.count - (size_t)(set - self->open.items)) * sizeof *set);
    return error;
}

static void take_piece(struct block_reader *self, struct mt_ring_dump *piece)
{
    *piece = mt_streams_take(&self->streams);
    if (piece->link != MT_RING_SEAMLESS)
        self->stream_numbers[piece->core] = self->log.facts->dumps = ++self->dumps;
    piece->number = self->stream_numbers[piece->core];
}

static struct mt_error *end_input(struct block_reader *self)
{
    self->ended = true;
    if (!self->seen_block)
        return nothing_found(self);
    for (unsigned core = 0; core < MT_RING_CORES; core++)
        MT_TRY(mt_streams_end(&self->streams, core));
    int64_t ignored = self->streams.ignored_blocks;
    mt_source_count(self->log.source, MT_REPEATED_LINES, ignored,
                    "ignored %s block%s after the end of a stream", mt_label_count(ignored).text,
                    mt_plural(ignored));
    return add_unreadable_dump(self, &(struct mt_ring_block){0});
}

static struct mt_error *next_dump(struct mt_dump_reader *dump_reader, struct mt_ring_dump *dump,
                                  bool *found)
{
    struct block_reader *self = (struct block_reader *)dump_reader;
    for (*found = false; !*found;) {
        struct mt_block_set *due = find_due(self);
        if (due) {
            MT_TRY(finish_dump(self, due, dump, found));
            continue;
        }
        *found = mt_streams_peek(&self->streams);
        if (*found)
            take_piece(self, dump);
        if (*found || self->ended)
            break;
        struct mt_ring_block block;
        MT_TRY(self->binary ? next_frame(self, &block) : mt_ring_log_next(&self->log, &block));
        MT_TRY(block.bytes.data ? take_block(self, &block) : end_input(self));
    }
    return NULL;
}

static void close_block_reader(struct mt_dump_reader *dump_reader)
{
    struct block_reader *self = (struct block_reader *)dump_reader;
    mt_ring_log_deinit(&self->log);
    for (size_t i = 0; i < self->open.count; i++)
        mt_block_set_deinit(&self->open.items[i]);
    MT_VEC_FREE(&self->open);
    mt_streams_deinit(&self->streams);
    free(self);
}

static struct mt_error *open_block_reader(struct mt_input *input, bool binary,
                                          const struct mt_read_options *options,
                                          struct mt_source *source, struct mt_reader **out)
{
    struct mt_ring_facts *facts;
    MT_TRY(mt_ring_facts_of(source, &facts));
    struct mt_read_options own = *options;
    if (own.live && own.only_streams_live) {
        struct mt_stream_start start;
        MT_TRY(mt_ring_find_stream(input, false, &start));
        own.live = start.match.size && !mt_input_is_regular_file(input);
    }
    struct block_reader *self = malloc(sizeof *self);
    if (!self)
        return mt_error_no_memory();
    *self = (struct block_reader){.dump_reader = {next_dump, close_block_reader},
                                  .log = {.input = input, .source = source, .facts = facts},
                                  .binary = binary,
                                  .streams = {.live = own.live,
                                              .patient = own.patient,
                                              .unhurried = own.unhurried,
                                              .waits_after_loss = own.waits_after_loss,
                                              .binary = binary},
                                  .seen_block = facts->dumps > 0,
                                  .dumps = facts->dumps};
    return mt_ring_reader_open(&self->dump_reader, &own, source, out);
}

static struct mt_error *open_log(struct mt_input *input, const struct mt_read_options *options,
                                 struct mt_source *source, struct mt_reader **out)
{
    return open_block_reader(input, false, options, source, out);
}

static struct mt_error *open_binary(struct mt_input *input, const struct mt_read_options *options,
                                    struct mt_source *source, struct mt_reader **out)
{
    return open_block_reader(input, true, options, source, out);
}

static struct mt_error *probe_binary(struct mt_input *input, bool *matches)
{
    struct mt_str head;
    MT_TRY(mt_input_peek(input, PROBE_BYTES, &head));
    struct mt_ring_block block;
    *matches = find_frame(mt_str_head(head, PROBE_BYTES), &block) != MT_STR_NOWHERE;
    return NULL;
}

static struct mt_error *read_crash_blocks(struct block_reader *self, struct mt_ring_crash *crash)
{
    MT_TRY(mt_ring_facts_of(self->log.source, &self->log.facts));
    MT_TRY(probe_binary(self->log.input, &self->binary));
    for (;;) {
        struct mt_ring_block block;
        MT_TRY(self->binary ? next_frame(self, &block) : mt_ring_log_next(&self->log, &block));
        if (!block.bytes.data)
            return NULL;
        if (mt_ring_block_is_crash(&block))
            MT_TRY(mt_ring_crash_add(crash, &block));
    }
}

struct mt_error *mt_ring_crash_read(struct mt_context *context, struct mt_input *input,
                                    struct mt_ring_crash *crash)
{
    struct mt_trace trace;
    mt_trace_init(&trace, context, mt_input_name(input));
    struct block_reader self = {.log = {.input = input}};
    struct mt_error *error = mt_trace_add_source(&trace, mt_input_name(input), &self.log.source);
    if (!error)
        error = read_crash_blocks(&self, crash);
    mt_ring_log_deinit(&self.log);
    mt_trace_deinit(&trace);
    return error;
}

static struct mt_error *probe_early(struct mt_input *input, const struct mt_read_options *options,
                                    bool binary, struct mt_early_match *match)
{
    struct mt_stream_start start;
    MT_TRY(mt_ring_find_stream(input, options->live && !options->only_streams_live, &start));
    *match = start.binary == binary ? start.match : (struct mt_early_match){0};
    return NULL;
}

static struct mt_error *probe_log_early(struct mt_input *input,
                                        const struct mt_read_options *options,
                                        struct mt_early_match *match)
{
    return probe_early(input, options, false, match);
}

static struct mt_error *probe_binary_early(struct mt_input *input,
                                           const struct mt_read_options *options,
                                           struct mt_early_match *match)
{
    return probe_early(input, options, true, match);
}

const struct mt_format mt_ring_log_format = {
    .name = "ring",
    .searches = true,
    .options = {&mt_ring_option_group},
    .probe_early = probe_log_early,
    .open = open_log,
};

const struct mt_format mt_ring_binary_format = {
    .name = "ring-binary",
    .family = "ring",
    .binary = true,
    .options = {&mt_ring_option_group},
    .unwrap = mt_itm_unwrap,
    .probe_early = probe_binary_early,
    .probe = probe_binary,
    .open = open_binary,
};
