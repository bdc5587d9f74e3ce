#include "ring/log.h"

#include <inttypes.h>

#include "base/base64.h"
#include "base/number.h"
#include "io/json_value.h"

#define MARKER MT_RING_LINE_MARKER

enum { MAX_INTERRUPTING_LINES = 32, MAX_BENCH_VALUES = 64 };

/* A serial monitor's NDJSON has the device's output in `text`, in chunks that are not lines. */
static bool add_monitor_record(struct mt_ring_log *log, struct mt_str line)
{
    line = mt_str_trim(line);
    if (!mt_str_starts(line, "{") || !mt_str_has(line, "\"text\"")) /* It is not device output. */
        return log->from_monitor && (!line.size || mt_str_starts(line, "{")) &&
               !mt_str_has(line, MARKER);
    json_t *record =
        json_loadb(line.data, line.size, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
    const json_t *text = json_object_get(record, "text");
    const char *source = json_string_value(json_object_get(record, "source"));
    bool is_record = json_is_string(text);
    bool serial = source && strcmp(source, "serial") == 0;
    log->has_serial_source |= serial;
    if (is_record && (serial || !source || !log->has_serial_source))
        mt_buf_add(&log->device, mt_json_text_of(text));
    json_decref(record);
    log->from_monitor |= is_record;
    return is_record;
}

/* This is the fast path for the usual line, which holds one block and nothing else. */
static bool read_clean_line(struct mt_ring_log *log, struct mt_str line,
                            struct mt_ring_block *block)
{
    return log->marked_lines && mt_str_eat(&line, MARKER) && mt_str_take(&line, mt_is_digit).size &&
           mt_str_eat(&line, ":") && line.size >= 2 &&
           line.size <= mt_ring_stated_length(line.data[0], line.data[1]) &&
           mt_ring_block_decode(line, log->decoded, block) && ++log->marked_lines;
}

/* Reads the next line of the device's output. Sets line->data to NULL at the end of the input, and
 * also if the fast path has already decoded the line into `block`. */
static struct mt_error *read_device_line(struct mt_ring_log *log, struct mt_str *line,
                                         struct mt_ring_block *block)
{
    for (;;) {
        struct mt_str pending = mt_str_tail(mt_buf_str(&log->device), log->device_start);
        struct mt_str unsearched = mt_str_tail(pending, log->device_searched);
        log->device_searched += mt_str_take(&unsearched, mt_is_within_line).size;
        if (unsearched.size) {
            *line = mt_str_head(pending, log->device_searched);
            log->device_start += line->size + 1;
            log->device_searched = 0;
            return NULL;
        }
        if (pending.size > MT_INPUT_LINE_LIMIT)
            return mt_error_new("%s:%" PRId64 ": a line of device output exceeds the limit of "
                                "64 MiB; check that this file is a serial log",
                                mt_input_name(log->input), mt_input_line_number(log->input));
        if (log->device_start)
            memmove(log->device.data, pending.data, pending.size);
        log->device.size = pending.size;
        log->device_start = 0;

        MT_TRY(mt_input_line(log->input, line));
        if (line->data && !pending.size && read_clean_line(log, *line, block))
            line->data = NULL;
        else
            *block = (struct mt_ring_block){0};
        if (!line->data && !pending.size)
            return NULL;
        if (!line->data) {
            mt_buf_char(&log->device, '\n');
        } else if (!add_monitor_record(log, *line)) {
            mt_buf_add(&log->device, *line);
            mt_buf_char(&log->device, '\n');
        }
        MT_TRY(mt_buf_error(&log->device));
    }
}

static bool is_content(char c)
{
    return c != '\0' && c != '\x1B';
}

static bool is_escape_parameter(char c)
{
    return c >= ' ' && c <= '?';
}

static void add_without_escapes(struct mt_buf *buf, struct mt_str text)
{
    for (;;) {
        mt_buf_add(buf, mt_str_take(&text, is_content));
        if (!text.size)
            return;
        if (mt_str_eat(&text, "\x1B["))
            mt_str_take(&text, is_escape_parameter);
        text = mt_str_tail(text, 1);
    }
}

static struct mt_error *read_bench(struct mt_ring_log *log, struct mt_str text)
{
    while (text.size) {
        struct mt_str value = mt_str_trim(mt_str_split(&text, ' '));
        struct mt_str key = mt_str_take(&value, mt_is_word);
        value.size -= mt_str_ends(value, "%");
        struct mt_bench_value entry;
        if (!key.size || !mt_str_eat(&value, "=") || !mt_parse_double(value, &entry.value))
            continue;
        MT_TRY(mt_trace_intern(log->source->trace, key, &entry.key));
        size_t at = 0;
        while (at < log->facts->bench.count && log->facts->bench.items[at].key != entry.key)
            at++;
        if (at == MAX_BENCH_VALUES)
            break;
        MT_TRY(MT_VEC_COVER(&log->facts->bench, at));
        log->facts->bench.items[at] = entry;
    }
    return NULL;
}

/* Tries to complete an interrupted block with the end of this line. The interrupting output may
 * itself look like Base64, so it is unknown where the first part ends and where the second begins.
 * Since a block states its own length, only one candidate has to be checked for each possible cut.
 */
static bool rejoin(struct mt_ring_log *log, struct mt_str line, struct mt_ring_block *block)
{
    line = mt_str_trim_end(line);
    size_t tail_size = 0;
    while (tail_size < MT_MIN(line.size, MT_RING_LINE_CHARS) &&
           mt_is_base64(line.data[line.size - 1 - tail_size]))
        tail_size++;

    char joined[MT_RING_LINE_CHARS];
    for (size_t size = mt_base64_length(MT_RING_BLOCK_MIN);
         size <= MT_MIN(sizeof joined, log->broken_size + tail_size); size += 4) {
        for (size_t cut = size - MT_MIN(size, tail_size); cut < size && cut <= log->broken_size;
             cut++) {
            const char *tail = line.data + line.size - (size - cut);
            if (mt_ring_stated_length(*(cut ? log->broken : tail),
                                      *(cut > 1 ? log->broken + 1 : tail + 1 - cut)) != size)
                continue;
            memcpy(joined, log->broken, cut);
            memcpy(joined + cut, tail, size - cut);
            if (mt_ring_block_decode((struct mt_str){joined, size}, log->decoded, block))
                return true;
        }
    }
    return false;
}

/* Replaces the benchmark values, which were read from the first parts of wrapped lines. */
static struct mt_error *read_wrapped_bench(struct mt_ring_log *log)
{
    struct mt_buf values = {0};
    mt_ring_unwrap_bench(&log->unwrap, &values);
    log->facts->bench.count = 0;
    struct mt_error *error = mt_buf_error(&values);
    if (!error)
        error = read_bench(log, mt_buf_str(&values));
    mt_buf_deinit(&values);
    return error;
}

/* Tries to complete a block with the rest of a line, which has no marker. */
static struct mt_error *read_unmarked(struct mt_ring_log *log, struct mt_ring_block *block,
                                      bool *found)
{
    bool wrapped = log->rest.data == log->line.data &&
                   mt_ring_unwrap_add(&log->unwrap, log->rest, log->decoded, block);
    *found = wrapped || rejoin(log, log->rest, block);
    log->rest.size = 0;
    if (!*found) {
        if (log->broken_size && ++log->broken_age > MAX_INTERRUPTING_LINES)
            log->broken_size = 0;
        return NULL;
    }
    block->repaired = true;
    log->unreadable_lines -= log->unreadable_lines > 0;
    log->broken_size = 0;
    log->unwrap.collecting = false;
    bool bench_wrapped = wrapped && mt_ring_unwrap_has_bench(&log->unwrap);
    return bench_wrapped ? read_wrapped_bench(log) : NULL;
}

/* Reads the block or the benchmark values that follow "RTRACE:". */
static struct mt_error *read_marked(struct mt_ring_log *log, struct mt_ring_block *block,
                                    bool *found)
{
    if (mt_str_eat(&log->rest, "BENCH "))
        return read_bench(log, mt_str_head(log->rest, mt_str_find(log->rest, MT_STR(MARKER))));
    if (!log->marked_lines++)
        log->first_marked_line = mt_input_line_number(log->input);

    struct mt_str text = log->rest;
    if (!mt_str_take(&text, mt_is_digit).size || !mt_str_eat(&text, ":"))
        return NULL;
    text = mt_str_head(text, MT_RING_LINE_CHARS);
    text = mt_str_take(&text, mt_is_base64);
    *found = mt_ring_block_decode(text, log->decoded, block);
    if (*found) {
        /* If a line ending was lost, another block follows. Skip any text before it. */
        log->rest = mt_str_tail(log->rest, mt_str_find(log->rest, MT_STR(MARKER)));
    } else {
        memcpy(log->broken, text.data, text.size);
        log->broken_size = text.size;
        log->broken_age = 0;
        mt_ring_unwrap_start(&log->unwrap, text);
        log->unreadable_lines++;
    }
    return NULL;
}

/* A block may hold a line feed, so only the type of a dump's first block is asked for. A stream has
 * so many blocks that some are whole. */
static bool starts_binary_trace(struct mt_str bytes)
{
    struct mt_ring_block block;
    return mt_str_starts(mt_str_tail(bytes, 1), "\x10") ||
           (mt_ring_block_parse(bytes, &block) && mt_ring_block_is_streamed(&block));
}

struct mt_error *mt_ring_log_next(struct mt_ring_log *log, struct mt_ring_block *block)
{
    for (bool found = false; !found;) {
        size_t marker = mt_str_find(log->rest, MT_STR(MARKER));
        if (marker != MT_STR_NOWHERE) {
            log->rest = mt_str_tail(log->rest, marker + strlen(MARKER));
            MT_TRY(read_marked(log, block, &found));
        } else if (log->rest.size) {
            MT_TRY(read_unmarked(log, block, &found));
        } else {
            struct mt_str line = {0};
            MT_TRY(read_device_line(log, &line, block));
            if (!line.data)
                break;
            size_t frame = mt_str_find(line, MT_STR(MT_RING_FRAME_MARKER));
            if (frame != MT_STR_NOWHERE && starts_binary_trace(mt_str_tail(line, frame + 2)))
                mt_source_warn(log->source, "it seems to hold a binary save too; read that "
                                            "with --input-format ring-binary");
            log->line.size = 0;
            add_without_escapes(&log->line, line);
            MT_TRY(mt_buf_error(&log->line));
            MT_TRY(mt_ring_unwrap_line(&log->unwrap, &log->line));
            log->rest = mt_buf_str(&log->line);
        }
    }
    return NULL;
}

void mt_ring_log_deinit(struct mt_ring_log *log)
{
    mt_buf_deinit(&log->device);
    mt_buf_deinit(&log->line);
    mt_buf_deinit(&log->unwrap.bench);
}
