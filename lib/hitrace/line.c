#include "hitrace/line.h"

#include <inttypes.h>

enum {
    MAX_SECOND_BYTES = 16,
    TASK_COLUMNS = 16,
    PID_COLUMNS = 6,
    TGID_COLUMNS = 5,
    SECOND_COLUMNS = 5
};

static const char *skip_blanks(const char *at, const char *end)
{
    while (at < end && (*at == ' ' || *at == '\t'))
        at++;
    return at;
}

static const char *skip_back(const char *begin, const char *at, char c)
{
    while (at > begin && at[-1] == c)
        at--;
    return at;
}

/* Reads up to 18 digits at *at, and returns how many. */
static size_t read_digits(const char **at, const char *end, int64_t *value)
{
    const char *start = *at;
    const char *next = start;
    int64_t sum = 0;
    for (end = end - start > 18 ? start + 18 : end; next < end && mt_is_digit(*next); next++)
        sum = sum * 10 + (*next - '0');
    *at = next;
    *value = sum;
    return (size_t)(next - start);
}

/* Reads the number that ends at *at, and moves *at to its start. */
static bool read_digits_back(const char *begin, const char **at, int64_t *value)
{
    const char *end = *at;
    while (*at > begin && mt_is_digit((*at)[-1]))
        --*at;
    const char *digits = *at;
    return read_digits(&digits, end, value) && digits == end;
}

/* Parses the task, PID and TGID, which end at `at`. It reads from right to left, because a task's
 * name can contain any character. */
static bool parse_thread(const char *begin, const char *at, struct mt_record *record,
                         size_t *tgid_open)
{
    at = skip_back(begin, at, ' ');
    record->tgid = MT_UNKNOWN_ID;
    *tgid_open = 0;
    if (at > begin && at[-1] == ')') {
        at--;
        if (!read_digits_back(begin, &at, &record->tgid)) {
            record->tgid = MT_UNKNOWN_ID;
            at = skip_back(begin, at, '-');
        }
        at = skip_back(begin, at, ' ');
        if (at == begin || *--at != '(')
            return false;
        *tgid_open = (size_t)(at - begin);
        at = skip_back(begin, at, ' ');
    }
    if (!read_digits_back(begin, &at, &record->pid) || at == begin || *--at != '-')
        return false;
    record->task = mt_str_between(skip_blanks(begin, at), at);
    return true;
}

/* Without a decimal point, a timestamp is a count of the trace clock, which we take as ns. */
static bool parse_timestamp(const char **at, const char *end, int64_t *ts_ns, bool *whole)
{
    static const int64_t scale[] = {1000000000, 100000000, 10000000, 1000000, 100000,
                                    10000,      1000,      100,      10,      1};
    const char *next = *at;
    struct mt_str count = mt_str_between(next, end);
    int64_t seconds;
    if (!read_digits(&next, end, &seconds))
        return false;
    *whole = next == end || *next != '.';
    if (*whole) {
        if (!mt_take_int(&count, ts_ns))
            return false;
        next = count.data;
    } else {
        next++;
        int64_t fraction;
        size_t decimals = read_digits(&next, end, &fraction);
        if (!decimals || decimals >= MT_COUNT(scale) || seconds >= INT64_MAX / MT_NS_PER_SECOND)
            return false;
        *ts_ns = seconds * MT_NS_PER_SECOND + fraction * scale[decimals];
    }
    if (next == end || *next != ':')
        return false;
    *at = next + 1;
    return true;
}

/* Skips the "(+N)" that trace-cmd report --ts-diff puts before the event's name. */
static const char *skip_time_difference(const char *at, const char *end)
{
    struct mt_str rest = mt_str_between(at, end);
    int64_t difference;
    return mt_str_eat(&rest, "(+") && mt_take_int(&rest, &difference) && mt_str_eat(&rest, ")")
               ? skip_blanks(rest.data, end)
               : at;
}

/* Removes the "ip=WRITER buf=" that trace-cmd's raw output puts before the text of a mark. */
static void skip_raw_writer(struct mt_str *content)
{
    struct mt_str rest = *content;
    if (mt_str_eat(&rest, "ip=") && mt_str_take(&rest, mt_is_not_space).size &&
        mt_str_eat(&rest, " buf="))
        *content = rest;
}

static bool parse_event(const char *at, const char *end, struct mt_record *record)
{
    at = skip_blanks(at, end);
    if (at < end && *at == '(')
        at = skip_time_difference(at, end);
    const char *name = at;
    while (at < end && *at != ':' && *at != ' ')
        at++;
    record->name = mt_str_between(name, at);
    at += at < end && *at == ':';
    record->content = mt_str_between(skip_blanks(at, end), end);
    /* trace-cmd prints "print: tracing_mark_write: ...", and old kernels print "0" for the name. */
    if (mt_str_is(record->name, "print") || mt_str_is(record->name, "0")) {
        record->name = MT_STR(MT_MARK_EVENT);
        if (mt_str_eat(&record->content, MT_MARK_EVENT ":"))
            record->content = mt_str_between(skip_blanks(record->content.data, end), end);
        else
            skip_raw_writer(&record->content);
    }
    /* trace-cmd report -w adds the wakeup's latency to a switch. */
    if (mt_str_ends(record->content, " usecs") && mt_str_is(record->name, "sched_switch"))
        record->content =
            mt_str_head(record->content, mt_str_find(record->content, MT_STR(" Latency: ")));
    return record->name.size > 0;
}

/* Parses the part of the line that starts at the CPU's opening bracket. */
static bool parse_rest(struct mt_str line, const char *at, struct mt_record *record,
                       struct mt_line_layout *layout)
{
    const char *end = line.data + line.size;
    layout->cpu_open = (size_t)(at++ - line.data);
    if (!read_digits(&at, end, &record->cpu) || at == end || *at != ']')
        return false;
    layout->cpu_close = (size_t)(at - line.data);
    at = skip_blanks(at + 1, end);
    record->flags = mt_str_between(at, at);
    if (!parse_timestamp(&at, end, &record->ts_ns, &layout->whole_timestamp)) {
        while (at < end && *at != ' ')
            at++;
        record->flags = mt_str_between(record->flags.data, at);
        at = skip_blanks(at, end);
        if (record->flags.size > 8 ||
            !parse_timestamp(&at, end, &record->ts_ns, &layout->whole_timestamp))
            return false;
    }
    return parse_event(at, end, record);
}

/* Parses a line of trace-cmd report -l, supposing that its PID follows the dash at `at`. */
static bool parse_latency_columns(struct mt_str line, const char *at, struct mt_record *record,
                                  struct mt_line_layout *layout)
{
    const char *end = line.data + line.size;
    record->task = mt_str_between(skip_blanks(line.data, at), at);
    record->tgid = MT_UNKNOWN_ID;
    at++;
    if (!read_digits(&at, end, &record->pid) || at == end || *at != ' ')
        return false;
    at = skip_blanks(at, end);
    *layout = (struct mt_line_layout){.cpu_open = (size_t)(at - line.data), .cuts_names = true};
    if (!read_digits(&at, end, &record->cpu))
        return false;
    layout->cpu_close = (size_t)(at - line.data);
    struct mt_str rest = mt_str_between(at, end);
    record->flags = mt_str_take(&rest, mt_is_not_space);
    at = skip_blanks(rest.data, end);
    /* The kernel's own latency format has these columns too, but whole, relative times. */
    return record->flags.size >= 4 && record->flags.size <= 8 &&
           mt_str_find_char(MT_STR(".dDbX"), record->flags.data[0]) != MT_STR_NOWHERE &&
           parse_timestamp(&at, end, &record->ts_ns, &layout->whole_timestamp) &&
           !layout->whole_timestamp && parse_event(at, end, record);
}

bool mt_line_parse(struct mt_str line, struct mt_record *record, struct mt_line_layout *layout)
{
    record->line = line;
    record->format = NULL;
    record->payload = MT_STR("");
    record->is_loss = false;
    struct mt_str head = mt_str_head(line, MT_LINE_MAX_HEAD);
    for (size_t at; (at = mt_str_find_char(head, '[')) != MT_STR_NOWHERE;
         head = mt_str_tail(head, at + 1)) {
        struct mt_line_layout found = {0};
        if (parse_thread(line.data, head.data + at, record, &found.tgid_open) &&
            parse_rest(line, head.data + at, record, &found)) {
            *layout = found;
            return true;
        }
    }
    head = mt_str_head(line, MT_LINE_MAX_HEAD);
    for (size_t at; (at = mt_str_find_char(head, '-')) != MT_STR_NOWHERE;
         head = mt_str_tail(head, at + 1)) {
        struct mt_line_layout found;
        if (parse_latency_columns(line, head.data + at, record, &found)) {
            *layout = found;
            return true;
        }
    }
    return false;
}

bool mt_line_parse_loss(struct mt_str line, struct mt_record *record)
{
    *record = (struct mt_record){.is_loss = true, .line = line};
    /* After a full buffer, the kernel marks the first event that each CPU still has. */
    struct mt_str marker = mt_str_trim(line);
    record->is_overwrite = mt_str_eat(&marker, "##### CPU ") &&
                           mt_take_int(&marker, &record->cpu) && record->cpu >= 0 &&
                           mt_str_is(marker, " buffer started ####");
    if (record->is_overwrite)
        return true;
    /* A logger's prefix may precede it. */
    size_t start = mt_str_find(mt_str_head(line, MT_LINE_MAX_HEAD), MT_STR("CPU:"));
    struct mt_str rest = mt_str_trim(mt_str_tail(line, start));
    if (!mt_str_eat(&rest, "CPU:") || !mt_take_int(&rest, &record->cpu) || record->cpu < 0 ||
        !mt_str_eat(&rest, " ["))
        return false;
    /* The kernel prints "[LOST 12 EVENTS]", and trace-cmd prints "[12 EVENTS DROPPED]". Both omit
     * the number if it is unknown. */
    mt_str_eat(&rest, "LOST ");
    if (mt_take_int(&rest, &record->lost))
        mt_str_eat(&rest, " ");
    return record->lost >= 0 && (mt_str_is(rest, "EVENTS]") || mt_str_is(rest, "EVENTS DROPPED]"));
}

bool mt_line_is_broken_record(struct mt_str line)
{
    struct mt_str head = mt_str_head(line, MT_LINE_MAX_HEAD);
    for (size_t at = 1; at < head.size; at++) {
        const char *next = head.data + at;
        const char *end = head.data + head.size;
        int64_t number;
        bool whole;
        char before = next[-1];
        if (before == ' ' && parse_timestamp(&next, end, &number, &whole) && !whole &&
            next - (head.data + at) > 8)
            return true;
        next = head.data + at;
        size_t digits = read_digits(&next, end, &number);
        if (before == '[' && digits == 3 && next < end && *next == ']')
            return true;
        const char *after = skip_blanks(next, end);
        if (before == '-' && digits && after > next && after < end &&
            (*after == '(' || *after == '['))
            return true;
    }
    return false;
}

static inline char *put_text(char *out, struct mt_str text)
{
    mt_copy(out, text);
    return out + text.size;
}

/* Appends `count` copies of `fill`, 16 at most. It always writes 16 bytes, which is faster, so the
 * buffer needs room for them. */
static char *put_fill(char *out, char fill, size_t count)
{
    memset(out, fill, TASK_COLUMNS);
    return out + count;
}

static inline char *put_right(char *out, int64_t value, size_t columns, char fill)
{
    if (value < 0 || value >= MT_DIGIT_GROUP)
        return out + mt_format_int(out, value);
    return out + mt_format_digits(out, (uint32_t)value, columns, fill);
}

static char *put_timestamp(char *out, int64_t ts_ns, struct mt_line_cache *cache)
{
    /* Round to the nearest microsecond, as hitrace's own converter does. */
    uint64_t us = ((uint64_t)ts_ns + 500) / 1000, second = us / 1000000;
    if (second != cache->second || !cache->second_size) {
        char *end = put_right(cache->second_text, (int64_t)second, SECOND_COLUMNS, ' ');
        cache->second = second;
        cache->second_size = (size_t)(end - cache->second_text);
    }
    memcpy(out, cache->second_text, MAX_SECOND_BYTES);
    out += cache->second_size;
    *out++ = '.';
    mt_format_digits(out, (uint32_t)(us % 1000000) * 100, 8, '0');
    return out + 6;
}

static size_t task_indent(const struct mt_record *record)
{
    return TASK_COLUMNS - MT_MIN(record->task.size, TASK_COLUMNS);
}

static char *put_new_head(char *out, const struct mt_record *record)
{
    out = put_text(put_fill(out, ' ', task_indent(record)), record->task);
    *out++ = '-';
    size_t digits = mt_format_int(out, record->pid);
    out = put_fill(out + digits, ' ', digits < PID_COLUMNS ? PID_COLUMNS - digits : 1);
    *out++ = '(';
    out = record->tgid == MT_UNKNOWN_ID ? put_fill(out, '-', TGID_COLUMNS)
                                        : put_right(out, record->tgid, TGID_COLUMNS, ' ');
    return put_text(out, MT_STR(") ["));
}

static char *put_head(char *out, const struct mt_record *record, struct mt_line_cache *cache)
{
    struct mt_line_head *head = &cache->heads[(uint64_t)record->pid % MT_LINE_THREADS];
    if (head->size && head->pid == record->pid && head->tgid == record->tgid &&
        mt_str_equal(record->task,
                     (struct mt_str){head->text + task_indent(record), head->task_size})) {
        memcpy(out, head->text, sizeof head->text);
        return out + head->size;
    }
    size_t size = (size_t)(put_new_head(out, record) - out);
    if (size <= sizeof head->text) {
        *head = (struct mt_line_head){record->pid, record->tgid, (uint32_t)record->task.size,
                                      (uint32_t)size, ""};
        memcpy(head->text, out, size);
    }
    return out + size;
}

void mt_line_add(struct mt_buf *buf, const struct mt_record *record, bool nanoseconds,
                 struct mt_line_cache *cache)
{
    if (record->is_loss) {
        mt_buf_printf(buf, "CPU:%" PRId64 " [LOST ", record->cpu);
        if (record->lost)
            mt_buf_printf(buf, "%" PRId64 " ", record->lost);
        mt_buf_puts(buf, "EVENTS]");
        return;
    }
    if (!mt_buf_reserve(buf, 6 * MT_NUMBER_SIZE + record->task.size + record->flags.size +
                                 record->name.size + record->content.size))
        return;
    char *out = put_right(put_head(buf->data + buf->size, record, cache), record->cpu, 3, '0');
    out =
        put_text(put_text(out, MT_STR("] ")), record->flags.size ? record->flags : MT_STR("...."));
    *out++ = ' ';

    out = nanoseconds ? out + mt_format_fixed(out, record->ts_ns, 9)
                      : put_timestamp(out, record->ts_ns, cache);
    out = put_text(put_text(out, MT_STR(": ")), record->name);
    if (record->content.size)
        out = put_text(put_text(out, MT_STR(": ")), record->content);
    buf->size = (size_t)(out - buf->data);
}
