/* Reads the output of `perf script`. Each sample is a header line and then its frames, innermost
 * first. */
#include "base/number.h"
#include "import/event_choice.h"
#include "import/import.h"
#include "import/perf_name.h"
#include "import/thread_tracks.h"
#include "io/sorter.h"

enum { PROBE_BYTES = 256 * 1024, TITLE_LINES = 8 };

/* A row in the sorter is this struct, followed by the name ids of the frames. */
struct sample {
    int64_t weight;
    mt_track_id track;
    uint32_t variant; /* of its event, which may not be the chosen one in the end */
};

struct perf {
    struct mt_reader reader;
    struct mt_input *input;
    struct mt_source *source;
    struct mt_sorter sorter;
    struct mt_thread_tracks tracks;
    MT_VEC(int64_t) latest_ns; /* by track */
    struct mt_event_choice choice;
    int64_t reordered;
    struct mt_buf name;

    enum { BETWEEN_SAMPLES, IN_SAMPLE, IN_OTHER_EVENT } place;
    struct sample sample;
    int64_t ts_ns;
    MT_VEC(mt_name_id) frames;
    struct mt_event event;
    bool frame_is_of_header;
    bool after_tab; /* the sample's last frame was indented with a tab */
    bool has_times; /* if set, a line without a time is not a header, even if it ends in a number */
    bool all_read;
};

/* Also matches perf's field "srccode", which takes a line of its own: a bar, a line number and the
 * source text. */
static bool is_comment(struct mt_str line)
{
    if (!mt_str_starts(line, "#") &&
        !(line.size > 1 && line.data[0] == '|' && mt_is_digit(line.data[1])))
        return !mt_str_trim(line).size;
    /* A thread's name can start in the same way. */
    struct mt_perf_header header;
    if (!mt_perf_parse_header(line, &header))
        return true;
    bool spaced = line.data[0] == '|' || mt_str_starts(line, "# ");
    return spaced ? !(header.has_time && header.has_tid && header.event.size)
                  : !header.has_time && !header.event.size;
}

/* A line of a log can look like a header, so a header counts only if it comes with a frame or is a
 * complete tracepoint line. */
static bool starts_sample(const struct mt_perf_header *header, struct mt_str next_line)
{
    struct mt_perf_frame frame;
    bool whole = header->has_time && header->has_tid;
    if (next_line.size && mt_is_space(next_line.data[0]) &&
        mt_perf_parse_frame(next_line, &frame) &&
        (frame.module.size || (whole && header->event.size && next_line.data[0] == '\t')))
        return true;
    if (mt_perf_is_tracepoint(header))
        return whole && header->has_cpu;
    return whole && mt_perf_parse_header_frame(header, &frame) && frame.module.size;
}

/* A sample whose call chain is empty, or was not printed, has nothing after its event. */
static bool lacks_frames(const struct mt_perf_header *header)
{
    return header->event.size && !header->rest.size &&
           header->has_tid + header->has_time + header->has_period > 1;
}

/* Such a header counts if it has many of perf's fields, or if the next line is another one. */
static bool is_empty_sample(const struct mt_perf_header *header, struct mt_str rest)
{
    if (!lacks_frames(header))
        return false;
    if (header->has_tid && header->has_time && (header->has_cpu || header->has_period))
        return true;
    mt_str_take(&rest, mt_is_space);
    struct mt_perf_header next;
    return mt_perf_parse_header(mt_take_line(&rest).text, &next) && lacks_frames(&next) &&
           mt_str_equal(next.event, header->event);
}

/* Looks for a sample near the start of the input, without consuming anything. A title, a shell
 * prompt or perf's warnings may come before it. */
static struct mt_error *find_first_sample(struct mt_input *input, bool *found, bool *has_time)
{
    struct mt_str head;
    MT_TRY(mt_input_peek(input, PROBE_BYTES, &head));
    head = mt_str_head(head, PROBE_BYTES);
    *found = false;
    for (int titles = 0; head.size && !*found && titles <= TITLE_LINES;) {
        struct mt_str line = mt_take_line(&head).text;
        if (is_comment(line))
            continue;
        struct mt_perf_header header;
        struct mt_str rest = head;
        bool parsed = mt_perf_parse_header(line, &header);
        /* After other text, a header must have a time, or it is too easily confused with a line of
         * a log. */
        *found =
            parsed &&
            (starts_sample(&header, mt_take_line(&rest).text) || is_empty_sample(&header, head)) &&
            (!titles || header.has_time);
        *has_time = *found && header.has_time;
        titles += !(parsed && header.has_time && header.has_tid);
    }
    return NULL;
}

static struct mt_error *probe(struct mt_input *input, bool *matches)
{
    return find_first_sample(input, matches, &(bool){false});
}

static struct mt_error *push_name(struct perf *self)
{
    if (self->frames.count == MT_STACK_LIMIT)
        return mt_error_new("%s: line %lld: a stack is deeper than the limit of %d frames; shorten "
                            "the stacks with perf script --max-stack",
                            mt_input_name(self->input),
                            (long long)mt_input_line_number(self->input), MT_STACK_LIMIT);
    MT_TRY(mt_buf_error(&self->name));
    mt_name_id name;
    MT_TRY(mt_trace_intern(self->source->trace, mt_buf_str(&self->name), &name));
    self->name.size = 0;
    return MT_VEC_PUSH(&self->frames, name);
}

/* Adds a frame from a JIT compiler's map file, which may name inlined code "outer->inlined", and a
 * Java class "Lpackage/Name;". */
static struct mt_error *push_jit_frame(struct perf *self, struct mt_perf_frame frame)
{
    for (struct mt_str rest = frame.symbol; rest.size;) {
        size_t start = rest.size;
        while (start && !mt_str_ends(mt_str_head(rest, start), "->"))
            start--;
        frame.symbol = mt_str_tail(rest, start);
        if (mt_str_has(frame.symbol, "/") &&
            (mt_str_has(frame.symbol, ";") ||
             mt_str_starts(mt_trace_track_name(self->source->trace, self->sample.track), "java")))
            mt_str_eat(&frame.symbol, "L");
        mt_perf_add_name(&self->name, frame);
        mt_buf_puts(&self->name, start ? "_[i]" : "");
        MT_TRY(push_name(self));
        rest.size = start ? start - 2 : 0;
    }
    return NULL;
}

static struct mt_error *push_frame(struct perf *self, struct mt_perf_frame frame)
{
    if (frame.symbol.size && mt_str_ends(frame.module, ".map"))
        return push_jit_frame(self, frame);
    mt_perf_add_name(&self->name, frame);
    return push_name(self);
}

/* Adds a frame of a call chain. A sample with a call chain has no frame in its header, so anything
 * that was taken for one is a data address, and is dropped. */
static struct mt_error *push_chain_frame(struct perf *self, struct mt_perf_frame frame)
{
    if (self->frame_is_of_header)
        self->frames.count = 0;
    self->frame_is_of_header = false;
    return push_frame(self, frame);
}

static struct mt_error *end_sample(struct perf *self)
{
    bool open = self->place == IN_SAMPLE;
    self->place = BETWEEN_SAMPLES;
    self->after_tab = false;
    if (!open)
        return NULL;
    if (!self->frames.count) {
        mt_buf_puts(&self->name, "[no stack]");
        MT_TRY(push_name(self));
    }
    struct mt_buf *row = &self->sorter.bytes;
    mt_buf_add(row, (struct mt_str){(const char *)&self->sample, sizeof self->sample});
    while (self->frames.count) {
        mt_name_id name = self->frames.items[--self->frames.count];
        mt_buf_add(row, (struct mt_str){(const char *)&name, sizeof name});
    }
    return mt_sorter_add(&self->sorter, self->ts_ns);
}

/* Returns whether the line is a PERF_RECORD_ entry, which options such as --show-lost-events add.
 * Lost events are counted. */
static bool skip_record(struct perf *self, const struct mt_perf_header *header)
{
    struct mt_str text = header->event.size ? header->event : mt_str_trim(header->rest);
    if (!mt_str_eat(&text, "PERF_RECORD_"))
        return false;
    int64_t lost;
    if (mt_str_eat(&text, "LOST lost ") && mt_parse_int(text, &lost) && lost > 0)
        mt_source_count(self->source, MT_LOST_EVENTS, lost,
                        "line %lld: perf lost %s events; record with more --mmap-pages",
                        (long long)mt_input_line_number(self->input), mt_label_count(lost).text);
    return true;
}

static struct mt_error *begin_sample(struct perf *self, const struct mt_perf_header *header)
{
    self->place = IN_OTHER_EVENT;
    if (skip_record(self, header))
        return NULL;
    self->source->trace->events++;
    bool chosen;
    MT_TRY(mt_event_choice_count(&self->choice, header->event, 1, header->period, &chosen));
    if (!chosen && !self->choice.variants.items[self->choice.latest].resembles)
        return NULL;

    mt_track_id track;
    MT_TRY(mt_thread_tracks_find(&self->tracks, header->comm, header->pid, header->tid, &track));
    MT_TRY(MT_VEC_COVER(&self->latest_ns, track));
    int64_t *latest_ns = &self->latest_ns.items[track];
    self->reordered += header->ts_ns < *latest_ns;
    *latest_ns = MT_MAX(*latest_ns, header->ts_ns);
    self->place = IN_SAMPLE;
    self->sample = (struct sample){header->period, track, self->choice.latest};
    self->ts_ns = header->ts_ns;
    struct mt_perf_frame frame;
    self->frame_is_of_header = mt_perf_parse_header_frame(header, &frame);
    return self->frame_is_of_header ? push_frame(self, frame) : NULL;
}

static struct mt_error *read_line(struct perf *self, struct mt_str line)
{
    if (is_comment(line))
        return end_sample(self);
    /* perf indents a frame with a tab, and a header, if at all, with spaces. */
    struct mt_perf_header header;
    bool indented = mt_is_space(line.data[0]);
    if (line.data[0] != '\t' && mt_perf_parse_header(line, &header) &&
        (header.has_time || (!self->has_times && (header.event.size || !indented)))) {
        MT_TRY(end_sample(self));
        return begin_sample(self, &header);
    }
    if (indented && self->place != BETWEEN_SAMPLES) {
        struct mt_perf_frame frame;
        bool source_line = mt_str_starts(line, "  ") && !mt_str_starts(line, "   ");
        /* Fields such as phys_addr and insn take the place of the blank line after a chain. */
        if (self->after_tab && line.data[0] == ' ')
            return source_line ? NULL : end_sample(self);
        if (mt_perf_parse_frame(line, &frame)) {
            self->after_tab = line.data[0] == '\t';
            return self->place == IN_SAMPLE ? push_chain_frame(self, frame) : NULL;
        }
        if (source_line)
            return NULL;
    }
    mt_source_count(self->source, MT_SKIPPED_LINES, 1,
                    "line %lld is left out: it is neither a sample's header nor one of its frames",
                    (long long)mt_input_line_number(self->input));
    return indented ? NULL : end_sample(self);
}

static struct mt_error *read_all(struct perf *self)
{
    MT_TRY(find_first_sample(self->input, &(bool){false}, &self->has_times));
    for (;;) {
        struct mt_str line;
        MT_TRY(mt_input_line(self->input, &line));
        if (!line.data)
            break;
        MT_TRY(read_line(self, line));
    }
    MT_TRY(end_sample(self));
    if (!self->source->trace->events)
        return mt_error_new(
            "%s: no line is a sample of perf script; run perf script with the fields comm, tid and "
            "time, or check that --input-format matches the file",
            mt_input_name(self->input));
    struct mt_source *source = self->source;
    if (mt_input_lacks_line_end(self->input))
        mt_source_warn(source, "the last line has no line end, so the last sample may be cut off");
    mt_event_choice_join_consecutive(&self->choice);
    MT_TRY(mt_event_choice_finish(&self->choice));
    mt_source_count(source, MT_REORDERED_EVENTS, self->reordered, "%s sample%s put in time order",
                    mt_label_count(self->reordered).text, mt_plural(self->reordered));
    return NULL;
}

static struct mt_error *next(struct mt_reader *reader, const struct mt_event **event)
{
    struct perf *self = (struct perf *)reader;
    *event = NULL;
    if (!self->all_read)
        MT_TRY(read_all(self));
    self->all_read = true;
    struct mt_str row;
    do {
        MT_TRY(mt_sorter_take(&self->sorter, &self->ts_ns, &row));
        if (!row.data)
            return NULL;
        memcpy(&self->sample, row.data, sizeof self->sample);
    } while (!mt_event_choice_has(&self->choice, self->sample.variant));
    row = mt_str_tail(row, sizeof self->sample);
    /* Every stack has been in this vector before, so it is large enough. */
    memcpy(self->frames.items, row.data, row.size);
    self->event = (struct mt_event){.kind = MT_EVENT_SAMPLE,
                                    .track = self->sample.track,
                                    .ts_ns = self->ts_ns,
                                    .weight = self->sample.weight,
                                    .frames = self->frames.items,
                                    .frame_count = (uint32_t)(row.size / sizeof(mt_name_id))};
    *event = &self->event;
    return NULL;
}

static void close_perf(struct mt_reader *reader)
{
    struct perf *self = (struct perf *)reader;
    mt_sorter_deinit(&self->sorter);
    mt_thread_tracks_deinit(&self->tracks);
    MT_VEC_FREE(&self->latest_ns);
    mt_event_choice_deinit(&self->choice);
    mt_buf_deinit(&self->name);
    MT_VEC_FREE(&self->frames);
    free(self);
}

static struct mt_error *open_perf(struct mt_input *input, const struct mt_read_options *options,
                                  struct mt_source *source, struct mt_reader **out)
{
    struct perf *self = malloc(sizeof *self);
    if (!self)
        return mt_error_no_memory();
    *self = (struct perf){.reader = {.next = next, .close = close_perf},
                          .input = input,
                          .source = source,
                          .tracks = {.source = source},
                          .sorter = {.context = source->context}};
    mt_event_choice_init(&self->choice, options, source);
    *out = &self->reader;
    return NULL;
}

const struct mt_format mt_perf_script_format = {
    .name = "perf",
    .options = {&mt_event_choice_option_group},
    .probe = probe,
    .open = open_perf,
};
