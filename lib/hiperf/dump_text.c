/* The lines are those that src/perf_event_record.cpp and src/subcommand_dump.cpp of OpenHarmony's
 * developtools_hiperf print. Indentation and unknown lines are ignored. */
#include "hiperf/dump_text.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/number.h"
#include "event/trace.h"

#define FIRST_LINE "magic: PERFILE2"

enum { PROBE_LINES = 500, TYPE_TRACEPOINT = 2 };

/* An entry of a call chain from PERF_CONTEXT_MAX up is not an address. It marks the context, such
 * as kernel or user, of the frames that follow. */
#define FIRST_CONTEXT ((uint64_t)-4095)

enum record_kind { OUTSIDE, IN_SAMPLE, IN_COMM, IN_LOST, IN_OTHER };
enum list_kind { NO_LIST, ADDRESSES, WORDS, SYMBOLS };

struct chain {
    struct mt_buf text;
    uint64_t declared;
    uint64_t entries; /* including context markers */
};

struct parser {
    struct mt_hiperf_dump *dump;
    int64_t line;
    bool recognized;
    bool in_features;
    uint64_t heads;    /* one for each of the concatenated dumps */
    int64_t uncounted; /* records since the last line that gave their number */
    enum record_kind record;
    enum list_kind list;
    struct mt_map comms; /* each thread's latest name */
    int64_t sample_count;
    struct mt_hiperf_sample sample;
    bool has_thread, has_time, has_cpu, warned_no_cpu;
    uint64_t ip;
    struct chain addresses, symbols;
    struct mt_buf raw;
};

/* Removes "KEY 123" and any comma after it. */
static bool take_value(struct mt_str *text, const char *key, uint64_t limit, uint64_t *value)
{
    struct mt_str rest = *text;
    if (!mt_str_eat(&rest, key))
        return false;
    mt_str_take(&rest, mt_is_space);
    if (!mt_take_uint(&rest, 10, value) || *value > limit ||
        (rest.size && !mt_str_eat(&rest, ",") && !mt_is_space(rest.data[0])))
        return false;
    mt_str_take(&rest, mt_is_space);
    *text = rest;
    return true;
}

static bool take_thread(struct mt_str *text, struct mt_hiperf_stamp *stamp)
{
    uint64_t pid;
    uint64_t tid;
    struct mt_str rest = *text;
    if (!take_value(&rest, "pid", UINT32_MAX, &pid) || !take_value(&rest, "tid", UINT32_MAX, &tid))
        return false;
    stamp->pid = (uint32_t)pid;
    stamp->tid = (uint32_t)tid;
    *text = rest;
    return true;
}

/* "record NAME: type 9, misc 1, size 120" */
static enum record_kind kind_of_header(struct mt_str line)
{
    if (!mt_str_eat(&line, "record "))
        return OUTSIDE;
    struct mt_str name = mt_str_split(&line, ':');
    if (!mt_str_starts(mt_str_trim(line), "type "))
        return OUTSIDE;
    return mt_str_is(name, "sample")     ? IN_SAMPLE
           : mt_str_is(name, "comm")     ? IN_COMM
           : mt_str_starts(name, "lost") ? IN_LOST
                                         : IN_OTHER;
}

bool mt_hiperf_is_dump(struct mt_str head)
{
    for (int i = 0; i < PROBE_LINES && head.size; i++) {
        mt_str_take(&head, mt_is_space);
        struct mt_str line = mt_str_take(&head, mt_is_within_line);
        if (mt_str_starts(line, FIRST_LINE) || kind_of_header(line) != OUTSIDE)
            return true;
    }
    return false;
}

static struct mt_error *add_frame(struct parser *parser, struct chain *chain, uint64_t address,
                                  struct mt_str name)
{
    if (++chain->entries > MT_STACK_LIMIT)
        return mt_error_new("%s:%" PRId64 ": a call chain is deeper than the limit of 65,536; "
                            "check that the file is a hiperf dump",
                            parser->dump->source->name, parser->line);
    if (address >= FIRST_CONTEXT)
        return NULL;
    if (chain->text.size)
        mt_buf_char(&chain->text, '\n');
    if (name.size)
        mt_buf_add(&chain->text, name);
    else
        mt_buf_printf(&chain->text, "0x%" PRIx64, address);
    return mt_buf_error(&chain->text);
}

/* Returns the NAME of "NAME[0x1:0x2][+0x3]@FILE:4", where the bracketed parts are optional. Both
 * NAME and FILE may contain an @. */
static struct mt_str symbol_name(struct mt_str text)
{
    size_t end = mt_str_find(text, MT_STR("][+0x"));
    if (end != MT_STR_NOWHERE)
        end = mt_str_find_last(mt_str_head(text, end), '[');
    if (end == MT_STR_NOWHERE)
        end = MT_MIN(mt_str_find(text, MT_STR("@/")), mt_str_find(text, MT_STR("@[")));
    if (end == MT_STR_NOWHERE)
        end = mt_str_find_last(text, '@');
    return mt_str_trim(mt_str_head(text, end));
}

/* "02:0xADDRESS : SYMBOL". Older versions write "ip: " or "va: " before the address. */
static struct mt_error *read_symbol(struct parser *parser, struct mt_str line)
{
    uint64_t address;
    if (!mt_str_take(&line, mt_is_digit).size || !mt_str_eat(&line, ":"))
        return NULL;
    line = mt_str_tail(line, mt_str_find(line, MT_STR("0x")));
    if (!mt_str_eat(&line, "0x") || !mt_take_uint(&line, 16, &address))
        return NULL;
    mt_str_split(&line, ':');
    return add_frame(parser, &parser->symbols, address, symbol_name(line));
}

/* Reads an address or a payload word, whose "0x" the caller has removed. A malformed entry ends the
 * list, which then counts as cut off. */
static struct mt_error *read_entry(struct parser *parser, struct mt_str line)
{
    uint64_t value;
    size_t size = line.size;
    bool whole = mt_take_uint(&line, 16, &value) && (!line.size || mt_is_space(line.data[0]));
    if (whole && parser->list == ADDRESSES)
        return add_frame(parser, &parser->addresses, value, MT_STR(""));
    if (whole && parser->list == WORDS && value <= UINT32_MAX && (line.size || size == 8) &&
        parser->raw.size < parser->sample.raw_size) {
        for (int shift = 0; shift < 32; shift += 8)
            mt_buf_char(&parser->raw, (char)(value >> shift));
        return mt_buf_error(&parser->raw);
    }
    parser->list = NO_LIST;
    return NULL;
}

static struct mt_error *read_sample_line(struct parser *parser, struct mt_str line)
{
    struct mt_hiperf_sample *sample = &parser->sample;
    if (mt_str_eat(&line, "0x"))
        return read_entry(parser, line);
    if (parser->list == SYMBOLS && mt_is_digit(line.data[0]))
        return read_symbol(parser, line);
    uint64_t value;
    parser->list = NO_LIST;
    if (take_thread(&line, &sample->stamp)) {
        parser->has_thread = true;
    } else if (take_value(&line, "time", INT64_MAX, &value)) {
        sample->stamp.ts_ns = (int64_t)value;
        parser->has_time = true;
    } else if (take_value(&line, "cpu", UINT32_MAX, &value)) {
        sample->cpu = (int64_t)value;
        parser->has_cpu = true;
    } else if (take_value(&line, "period", INT64_MAX, &value)) {
        sample->period = (int64_t)value;
    } else if (take_value(&line, "ID", UINT64_MAX, &value) ||
               take_value(&line, "id", UINT64_MAX, &value) ||
               take_value(&line, "stream_id", UINT64_MAX, &value)) {
        sample->stamp.counter_id = sample->stamp.counter_id ? sample->stamp.counter_id : value;
    } else if (take_value(&line, "callchain nr=", UINT64_MAX, &parser->addresses.declared)) {
        parser->list = ADDRESSES;
    } else if (take_value(&line, "callchain:", UINT64_MAX, &parser->symbols.declared)) {
        parser->list = SYMBOLS;
    } else if (take_value(&line, "raw size=", UINT64_MAX, &sample->raw_size)) {
        parser->list = WORDS;
    } else if (mt_str_eat(&line, "ip ") && mt_parse_hex(line, &value)) {
        parser->ip = value;
    }
    return NULL;
}

static bool is_cut(const struct chain *chain)
{
    return chain->entries < chain->declared;
}

static void count_damaged_sample(struct parser *parser, const char *fault)
{
    mt_source_count(parser->dump->source, MT_BAD_BLOCKS, 1,
                    "sample %" PRId64 ", at line %" PRId64 ", %s; dump the recording again",
                    parser->sample.number, parser->sample.line, fault);
}

static struct mt_error *end_sample(struct parser *parser)
{
    struct mt_hiperf_dump *dump = parser->dump;
    struct mt_hiperf_sample *sample = &parser->sample;
    if (parser->record != IN_SAMPLE)
        return NULL;
    if (!parser->has_thread || !parser->has_time) {
        count_damaged_sample(parser, "lacks its thread or its time and is left out");
        return NULL;
    }
    if (!parser->has_cpu && !parser->warned_no_cpu)
        mt_source_warn(dump->source, "samples that name no CPU are shown on CPU 0");
    parser->warned_no_cpu |= !parser->has_cpu;
    sample->raw = mt_str_head(mt_buf_str(&parser->raw), sample->raw_size);
    if (mt_hiperf_raw_is_cut(sample))
        count_damaged_sample(parser, "has only a part of its raw payload");
    else if (is_cut(&parser->addresses) || is_cut(&parser->symbols))
        count_damaged_sample(parser, "has only a part of its call chain");
    if (!parser->addresses.text.size && parser->ip)
        MT_TRY(add_frame(parser, &parser->addresses, parser->ip, MT_STR("")));
    sample->chain =
        mt_buf_str(parser->symbols.text.size ? &parser->symbols.text : &parser->addresses.text);
    sample->comm = mt_map_get(&parser->comms, mt_map_key(sample->stamp.pid, sample->stamp.tid));
    return mt_hiperf_add(dump, sample);
}

static struct mt_error *begin_record(struct parser *parser, enum record_kind kind)
{
    MT_TRY(end_sample(parser));
    parser->record = kind;
    parser->recognized = true;
    parser->sample_count += kind == IN_SAMPLE;
    parser->uncounted += kind != OUTSIDE;
    memset(&parser->sample, 0, sizeof parser->sample); /* its padding is written out too */
    parser->sample.number = parser->sample_count;
    parser->sample.line = parser->line;
    parser->sample.period = 1;
    parser->sample.recording = parser->heads;
    parser->list = NO_LIST;
    parser->has_thread = parser->has_time = parser->has_cpu = false;
    parser->ip = parser->raw.size = parser->addresses.text.size = parser->symbols.text.size = 0;
    parser->addresses = (struct chain){.text = parser->addresses.text};
    parser->symbols = (struct chain){.text = parser->symbols.text};
    return NULL;
}

static struct mt_error *read_comm(struct parser *parser, struct mt_str line)
{
    struct mt_hiperf_stamp thread;
    if (!take_thread(&line, &thread) || !mt_str_eat(&line, "comm ") || !line.size)
        return NULL;
    uint64_t key = mt_map_key(thread.pid, thread.tid);
    uint32_t name;
    MT_TRY(mt_intern_add(&parser->dump->names, line, &name));
    if (!mt_map_get(&parser->dump->first_comms, key))
        MT_TRY(mt_map_put(&parser->dump->first_comms, key, name));
    return mt_map_put(&parser->comms, key, name);
}

static void read_lost(struct parser *parser, struct mt_str line)
{
    uint64_t count;
    line = mt_str_tail(line, mt_str_find(line, MT_STR("lost ")));
    if (take_value(&line, "lost", INT64_MAX, &count))
        mt_source_count(parser->dump->source, MT_LOST_EVENTS, (int64_t)count,
                        "line %" PRId64 ": the kernel lost %s sample%s; record with a larger "
                        "buffer or at a lower rate",
                        parser->line, mt_label_count((int64_t)count).text,
                        mt_plural((int64_t)count));
}

static bool is_not_digit(char c)
{
    return !mt_is_digit(c);
}

static bool take_id(struct mt_str *list, uint64_t *id)
{
    mt_str_take(list, is_not_digit);
    return mt_take_uint(list, 10, id);
}

static struct mt_error *give_ids_to_last_attr(struct mt_hiperf_dump *dump, struct mt_str list)
{
    for (uint64_t id; dump->attrs.count && take_id(&list, &id);)
        MT_TRY(mt_map_put(&dump->attr_of_id, id, (uint32_t)dump->attrs.count));
    return NULL;
}

/* "0]: sched:sched_switch ids: 7,8" */
static struct mt_error *read_description(struct mt_hiperf_dump *dump, struct mt_str line)
{
    mt_str_split(&line, ' ');
    size_t end = mt_str_find(line, MT_STR(" ids:"));
    struct mt_str name = mt_str_head(line, end);
    struct mt_str list = mt_str_tail(line, end);
    struct mt_str first = list;
    uint64_t id;
    if (!take_id(&first, &id))
        return NULL;
    if (!mt_map_get(&dump->attr_of_id, id)) {
        MT_TRY(MT_VEC_PUSH(&dump->attrs, (struct mt_hiperf_attr){.raw_id = -1}));
        MT_TRY(give_ids_to_last_attr(dump, list));
    }
    return mt_hiperf_name_attr(dump, &dump->attrs.items[mt_map_get(&dump->attr_of_id, id) - 1],
                               name);
}

/* "======= there are 12 records ========" follows the last record. */
static void check_count(struct parser *parser, struct mt_str line)
{
    uint64_t count;
    if (!take_value(&line, "======= there are", INT64_MAX, &count))
        return;
    if (parser->uncounted < (int64_t)count)
        mt_source_warn(parser->dump->source,
                       "line %" PRId64 " counts %s records, but the dump has only %s of them",
                       parser->line, mt_label_count((int64_t)count).text,
                       mt_label_count(parser->uncounted).text);
    parser->uncounted = 0;
}

/* The descriptions that name the events come last, so a dump that is cut off lacks them. Until
 * then, an event is named after its numbers in linux/perf_event.h. */
static struct mt_error *add_attr(struct mt_hiperf_dump *dump, uint64_t type, uint64_t config)
{
    static const char *const names[][7] = {
        {"hw-cpu-cycles", "hw-instructions", "hw-cache-references", "hw-cache-misses",
         "hw-branch-instructions", "hw-branch-misses", "hw-bus-cycles"},
        {"sw-cpu-clock", "sw-task-clock", "sw-page-faults", "sw-context-switches",
         "sw-cpu-migrations", "sw-page-faults-min", "sw-page-faults-maj"}};
    struct mt_hiperf_attr attr = {.is_counter = type != TYPE_TRACEPOINT, .raw_id = -1};
    if (type == TYPE_TRACEPOINT && config <= UINT16_MAX) {
        attr.raw_id = (int32_t)config;
    } else if (type < MT_COUNT(names) && config < MT_COUNT(names[0])) {
        attr.full_name = mt_str_of(names[type][config]);
    } else {
        char text[2 * MT_NUMBER_SIZE];
        snprintf(text, sizeof text, "type-%" PRIu64 "-config-%" PRIu64, type, config);
        uint32_t number;
        MT_TRY(mt_intern_add(&dump->names, mt_str_of(text), &number));
        attr.full_name = mt_intern_text(&dump->names, number);
    }
    return MT_VEC_PUSH(&dump->attrs, attr);
}

static struct mt_error *read_outside(struct parser *parser, struct mt_str line)
{
    struct mt_hiperf_dump *dump = parser->dump;
    if (mt_str_starts(line, FIRST_LINE)) { /* several dumps may be concatenated */
        parser->recognized = true;
        parser->heads++;
        parser->in_features = false;
    }
    check_count(parser, line);
    if (mt_str_eat(&line, "event name["))
        return read_description(dump, line);
    if (mt_str_starts(line, "==== features")) /* the attrs that follow are repeats */
        parser->in_features = true;
    if (mt_str_starts(line, "feature ") && mt_str_has(line, ":hiperf_cpu_off"))
        dump->off_cpu = true;
    if (parser->in_features)
        return NULL;
    if (mt_str_eat(&line, "ids:"))
        return give_ids_to_last_attr(dump, line);
    uint64_t type;
    uint64_t size;
    uint64_t config;
    if (!take_value(&line, "type", UINT32_MAX, &type) ||
        !take_value(&line, "size", UINT32_MAX, &size) ||
        !take_value(&line, "config", UINT64_MAX, &config))
        return NULL;
    return add_attr(dump, type, config);
}

static struct mt_error *read_line(struct parser *parser, struct mt_str line)
{
    enum record_kind kind = kind_of_header(line);
    if (kind != OUTSIDE)
        return begin_record(parser, kind);
    if (parser->record != OUTSIDE && mt_str_starts(line, "===="))
        MT_TRY(begin_record(parser, OUTSIDE));
    if (parser->record == IN_SAMPLE) {
        /* A second thread line starts a sample whose header was damaged. */
        struct mt_str rest = line;
        if (parser->has_thread && take_thread(&rest, &(struct mt_hiperf_stamp){0})) {
            MT_TRY(begin_record(parser, IN_OTHER));
            mt_source_count(parser->dump->source, MT_BAD_BLOCKS, 1,
                            "the record at line %" PRId64
                            " has no header and is left out; dump the recording again",
                            parser->line);
            return NULL;
        }
        return read_sample_line(parser, line);
    }
    if (parser->record == IN_COMM)
        return read_comm(parser, line);
    if (parser->record == IN_LOST)
        read_lost(parser, line);
    return parser->record == OUTSIDE ? read_outside(parser, line) : NULL;
}

static struct mt_error *read_lines(struct parser *parser, struct mt_input *input)
{
    for (;;) {
        struct mt_str lines;
        MT_TRY(mt_input_lines(input, parser->line, &lines));
        if (!lines.size)
            break;
        while (lines.size) {
            struct mt_str line = mt_str_trim(mt_input_split_line(&lines));
            parser->line++;
            if (line.size)
                MT_TRY(read_line(parser, line));
        }
    }
    if (parser->line && !parser->recognized)
        return mt_error_new("%s: no hiperf records found; expected the text of 'hiperf dump', with "
                            "lines like 'record sample: type 9, misc 1, size 120'",
                            mt_input_name(input));
    if (parser->heads && parser->uncounted)
        mt_source_warn(parser->dump->source,
                       "the count of records that ends a dump is absent, so it may be cut off");
    return end_sample(parser);
}

struct mt_error *mt_hiperf_read(struct mt_hiperf_dump *dump, struct mt_input *input)
{
    assert(dump->source);
    dump->samples.context = dump->source->context;
    struct parser parser = {.dump = dump};
    struct mt_error *error = read_lines(&parser, input);
    mt_map_deinit(&parser.comms);
    mt_buf_deinit(&parser.addresses.text);
    mt_buf_deinit(&parser.symbols.text);
    mt_buf_deinit(&parser.raw);
    return error;
}
