/* Reads a .cpuprofile, which is the type Profiler.Profile of the Chrome DevTools Protocol. "nodes"
 * is a call tree, "samples" names a node for each sample, and "timeDeltas" gives the microseconds
 * before each sample. The nodes' "hitCount" disagrees with "samples", and is not used.
 *
 * The two arrays follow one another, so they wait in sorters. Only the tree stays in memory. */
#include "base/number.h"
#include "event/sampling.h"
#include "import/import.h"
#include "io/json_scanner.h"
#include "io/sorter.h"

enum { PROBE_BYTES = 64 * 1024, SORTER_BYTES = 8 * 1024 * 1024, ARKTS_NAME_BYTES = 2048 };
enum { US_TO_NS_DIGITS = 3 };

#define EVENT_NAME "wall-clock"

struct node {
    mt_name_id name; /* 0 for the root */
    uint32_t parent; /* an index + 1, or 0 */
    bool is_defined;
};

struct sample {
    int64_t ts_ns;
    int64_t node_id;
};

struct profile {
    struct mt_reader reader;
    struct mt_source *source;
    struct mt_scanner json;
    MT_VEC(struct node) nodes;
    struct mt_map node_of; /* id to index + 1 */
    struct mt_buf name;
    struct mt_buf url;
    bool is_arkts;
    int64_t tid;
    int64_t start_ns;
    struct mt_sorter node_ids, deltas; /* in the order of the file */
    int64_t sample_count, delta_count;
    struct mt_sorter by_time;

    bool all_read;
    bool has_upcoming;
    struct sample upcoming;
    mt_track_id track;
    MT_VEC(mt_name_id) frames;
    struct mt_event event;
};

/* The reply to Profiler.stop is {"id":1,"result":{"profile":...}}, and people save it whole. */
static bool is_wrapper(struct mt_scanner *json)
{
    return (mt_str_is(json->key, "profile") || mt_str_is(json->key, "result")) &&
           mt_scan_look(json) == '{';
}

static bool starts_with_node(struct mt_scanner *json)
{
    mt_scan_open(json, '[');
    mt_scan_more(json, ']');
    mt_scan_open(json, '{');
    for (; mt_scan_more(json, '}'); mt_scan_skip(json))
        if (mt_str_is(json->key, "callFrame"))
            return true;
    return false;
}

/* Chrome's traces can hold a profile too, so only the members at the top count. */
static bool starts_profile(struct mt_scanner *json)
{
    mt_scan_open(json, '{');
    while (mt_scan_more(json, '}') && !mt_str_is(json->key, "traceEvents")) {
        if (mt_str_is(json->key, "nodes"))
            return starts_with_node(json);
        if (mt_str_is(json->key, "timeDeltas"))
            return true;
        if (is_wrapper(json))
            mt_scan_open(json, '{');
        else
            mt_scan_skip(json);
    }
    return false;
}

static struct mt_error *probe(struct mt_input *input, bool *matches)
{
    struct mt_str head;
    MT_TRY(mt_input_peek(input, PROBE_BYTES, &head));
    struct mt_scanner json = mt_scan_text(mt_str_head(head, PROBE_BYTES));
    *matches = starts_profile(&json);
    mt_error_destroy(mt_scan_finish(&json));
    return NULL;
}

/* Returns the number times 10^scale. One that the input ends with may have lost digits. */
static int64_t read_number(struct mt_scanner *json, int scale)
{
    struct mt_str word = mt_scan_word(json);
    bool negative = mt_str_eat(&word, "-");
    int64_t value = 0;
    if (!mt_take_scaled(&word, scale, &value) || word.size)
        mt_scan_expected(json, "a number");
    else if (mt_scan_look(json) < 0)
        mt_scan_expected(json, "a comma");
    return negative ? -value : value;
}

/* Reads an id, and returns the index + 1 of its node, or 0 after a failure. */
static uint32_t read_node_id(struct profile *self)
{
    uint64_t id = (uint64_t)read_number(&self->json, 0);
    if (!self->json.error && !mt_map_get(&self->node_of, id)) {
        mt_scan_fail(&self->json, MT_VEC_PUSH(&self->nodes, (struct node){0}));
        mt_scan_fail(&self->json, mt_map_put(&self->node_of, id, (uint32_t)self->nodes.count));
    }
    return self->json.error ? 0 : mt_map_get(&self->node_of, id);
}

/* ArkTS escapes nothing in a name (StringifyNodes in its samples_record.cpp), so only the member
 * that it writes next shows where the name ends. */
static void read_function_name(struct profile *self)
{
    struct mt_scanner *json = &self->json;
    if (self->is_arkts && mt_scan_look(json) == '"') {
        struct mt_str text = mt_str_tail(mt_scan_peek(json, ARKTS_NAME_BYTES), 1);
        text = mt_str_head(text, ARKTS_NAME_BYTES);
        size_t colon = mt_str_find(text, MT_STR("\":\""));
        text = mt_str_head(text, colon == MT_STR_NOWHERE ? 0 : colon);
        if (mt_str_ends(text, "\",\"moduleName") || mt_str_ends(text, "\",\"scriptId")) {
            text.size = mt_str_find_last(text, ',') - 1;
            mt_buf_add(&self->name, text);
            mt_scan_advance(json, text.size + 2);
            return;
        }
    }
    mt_buf_add(&self->name, mt_scan_scalar(json));
}

/* The directories differ between machines, but too many files are called index to go without. */
static struct mt_str script_of(struct mt_str url)
{
    if (mt_str_starts(url, "node:"))
        return url;
    if (mt_str_starts(url, "data:"))
        return MT_STR("data:");
    url = mt_str_split(&url, '?');
    url.size -= mt_str_ends(url, "/");
    struct mt_str file = mt_str_base_name(url);
    if (file.size == url.size || !(mt_str_starts(file, "index.") || mt_str_starts(file, "Index.")))
        return file;
    struct mt_str directory = mt_str_base_name(mt_str_head(url, url.size - file.size - 1));
    return mt_str_tail(url, url.size - file.size - 1 - directory.size);
}

/* Only a function without a name gets its line, so that the others match after an edit. */
static struct mt_error *name_frame(struct profile *self, int64_t line, int64_t column,
                                   mt_name_id *id)
{
    struct mt_buf *name = &self->name;
    struct mt_str function = mt_buf_str(name);
    struct mt_str script = script_of(mt_buf_str(&self->url));
    if (mt_str_is(function, "(root)") && !script.size)
        return NULL;
    bool is_anonymous =
        !function.size || mt_str_is(function, "anonymous") || mt_str_starts(function, "anonymous(");
    mt_buf_puts(name, function.size ? "" : "(anonymous)");
    if (script.size) {
        mt_buf_printf(name, " (%.*s", MT_STR_ARG(script));
        if (is_anonymous && line >= 0)
            mt_buf_printf(name, ":%llu:%llu", (unsigned long long)line + 1,
                          (unsigned long long)MT_MAX(column, 0) + 1);
        mt_buf_char(name, ')');
    }
    MT_TRY(mt_buf_error(&self->url));
    MT_TRY(mt_buf_error(name));
    return mt_trace_intern(self->source->trace, mt_buf_str(name), id);
}

static mt_name_id read_call_frame(struct profile *self)
{
    struct mt_scanner *json = &self->json;
    int64_t line = -1, column = -1;
    self->name.size = self->url.size = 0;
    for (mt_scan_open(json, '{'); mt_scan_more(json, '}');) {
        if (mt_str_is(json->key, "functionName"))
            read_function_name(self);
        else if (mt_str_is(json->key, "url"))
            mt_buf_add(&self->url, mt_scan_scalar(json));
        else if (mt_str_is(json->key, "lineNumber"))
            mt_parse_int(mt_scan_scalar(json), &line);
        else if (mt_str_is(json->key, "columnNumber"))
            mt_parse_int(mt_scan_scalar(json), &column);
        else
            mt_scan_skip(json);
    }
    mt_name_id name = 0;
    mt_scan_fail(json, name_frame(self, line, column, &name));
    return name;
}

static struct mt_error *not_a_tree(const struct profile *self, const char *reason)
{
    return mt_error_new("%s: its nodes are not a call tree, because %s; save the profile again",
                        self->source->name, reason);
}

static void link_nodes(struct profile *self, uint32_t parent, uint32_t child)
{
    if (!parent || !child)
        return;
    uint32_t *known = &self->nodes.items[child - 1].parent;
    if (*known && *known != parent)
        mt_scan_fail(&self->json, not_a_tree(self, "one has two parents"));
    *known = parent;
}

/* A node names its children or its parent, and may do so before its own id. */
static void read_node(struct profile *self)
{
    struct mt_scanner *json = &self->json;
    MT_VEC(uint32_t) children = {0};
    uint32_t number = 0, parent = 0;
    mt_name_id name = 0;
    for (mt_scan_open(json, '{'); mt_scan_more(json, '}');) {
        if (mt_str_is(json->key, "id")) {
            number = read_node_id(self);
        } else if (mt_str_is(json->key, "parent")) {
            parent = read_node_id(self);
        } else if (mt_str_is(json->key, "callFrame")) {
            name = read_call_frame(self);
        } else if (mt_str_is(json->key, "children") && mt_scan_look(json) == '[') {
            for (mt_scan_open(json, '['); mt_scan_more(json, ']');) {
                uint32_t child = read_node_id(self);
                mt_scan_fail(json, MT_VEC_PUSH(&children, child));
            }
        } else {
            mt_scan_skip(json);
        }
    }
    if (!json->error && (!number || self->nodes.items[number - 1].is_defined))
        mt_scan_fail(json, not_a_tree(self, number ? "two have the same id" : "one has no id"));
    if (!json->error) {
        self->nodes.items[number - 1].name = name;
        self->nodes.items[number - 1].is_defined = true;
        link_nodes(self, parent, number);
        for (size_t i = 0; i < children.count; i++)
            link_nodes(self, number, children.items[i]);
    }
    MT_VEC_FREE(&children);
}

static struct mt_error *put_number(struct mt_sorter *sorter, int64_t key, int64_t value)
{
    mt_buf_add(&sorter->bytes, (struct mt_str){(const char *)&value, sizeof value});
    return mt_sorter_add(sorter, key);
}

static struct mt_error *take_number(struct mt_sorter *sorter, int64_t *key, int64_t *value,
                                    bool *found)
{
    struct mt_str row;
    MT_TRY(mt_sorter_take(sorter, key, &row));
    *found = row.data;
    if (*found)
        memcpy(value, row.data, sizeof *value);
    return NULL;
}

static void read_numbers(struct mt_scanner *json, int scale, struct mt_sorter *sorter,
                         int64_t *count)
{
    for (mt_scan_open(json, '['); mt_scan_more(json, ']');) {
        int64_t value = read_number(json, scale);
        if (!json->error)
            mt_scan_fail(json, put_number(sorter, (*count)++, value));
    }
}

static void read_members(struct profile *self)
{
    struct mt_scanner *json = &self->json;
    for (mt_scan_open(json, '{'); mt_scan_more(json, '}');) {
        if (mt_str_is(json->key, "nodes")) {
            for (mt_scan_open(json, '['); mt_scan_more(json, ']');)
                read_node(self);
        } else if (mt_str_is(json->key, "samples")) {
            read_numbers(json, 0, &self->node_ids, &self->sample_count);
        } else if (mt_str_is(json->key, "timeDeltas")) {
            read_numbers(json, US_TO_NS_DIGITS, &self->deltas, &self->delta_count);
        } else if (mt_str_is(json->key, "startTime")) {
            self->start_ns = read_number(json, US_TO_NS_DIGITS);
        } else if (mt_str_is(json->key, "tid")) {
            self->tid = read_number(json, 0);
        } else if (mt_str_is(json->key, "gcTime")) {
            self->is_arkts = true;
            mt_scan_skip(json);
        } else if (is_wrapper(json)) {
            read_members(self); /* the scanner limits the depth */
        } else {
            mt_scan_skip(json);
        }
    }
}

static struct mt_error *read_document(struct profile *self)
{
    struct mt_source *source = self->source;
    const struct mt_input *input = self->json.input;
    read_members(self);
    if (!self->json.error && mt_scan_look(&self->json) >= 0)
        mt_source_count(source, MT_DAMAGED_INPUTS, 1,
                        "other text follows the profile and was not read; give each profile a "
                        "file of its own");
    bool cut_off = self->json.cut_off;
    struct mt_error *error = mt_scan_finish(&self->json);
    if (error && !cut_off)
        return error;
    mt_error_destroy(error);

    int64_t whole = MT_MIN(self->sample_count, self->delta_count);
    if (!whole && cut_off)
        return mt_error_new("%s: the profile is cut off before the times of its samples; copy or "
                            "save it again",
                            source->name);
    if (!whole)
        return mt_error_new("%s: the profile has no \"samples\" with \"timeDeltas\"; record for "
                            "longer, or check that --input-format matches the file",
                            source->name);
    if (cut_off && !mt_input_damage(input))
        mt_source_count(source, MT_DAMAGED_INPUTS, 1,
                        "the profile is cut off; what came before was read. Copy the file again "
                        "for the rest");
    mt_source_count(source, MT_LOST_EVENTS, MT_MAX(self->sample_count, self->delta_count) - whole,
                    "it has %s samples and %s time deltas; only the first %s are used",
                    mt_label_count(self->sample_count).text, mt_label_count(self->delta_count).text,
                    mt_label_count(whole).text);
    source->trace->events += whole;
    return NULL;
}

/* A delta can be negative. */
static struct mt_error *sort_samples(struct profile *self)
{
    int64_t count = MT_MIN(self->sample_count, self->delta_count);
    int64_t ts_ns = self->start_ns, first_ns = INT64_MAX, last_ns = 0, reordered = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t node_id = 0, delta_ns = 0;
        MT_TRY(take_number(&self->node_ids, &(int64_t){0}, &node_id, &(bool){false}));
        MT_TRY(take_number(&self->deltas, &(int64_t){0}, &delta_ns, &(bool){false}));
        if (__builtin_add_overflow(ts_ns, delta_ns, &ts_ns) || ts_ns < 0)
            return mt_error_new("%s: the time of sample %s is negative or too large; check that "
                                "\"startTime\" and \"timeDeltas\" are in microseconds",
                                self->source->name, mt_label_count(i + 1).text);
        reordered += ts_ns < last_ns;
        first_ns = MT_MIN(first_ns, ts_ns);
        last_ns = MT_MAX(last_ns, ts_ns);
        MT_TRY(put_number(&self->by_time, ts_ns, node_id));
    }
    mt_source_count(self->source, MT_REORDERED_EVENTS, reordered, "%s sample%s put in time order",
                    mt_label_count(reordered).text, mt_plural(reordered));
    return mt_sampling_add(self->source->trace, MT_STR(EVENT_NAME), count, last_ns - first_ns);
}

static struct mt_error *take_upcoming(struct profile *self)
{
    return take_number(&self->by_time, &self->upcoming.ts_ns, &self->upcoming.node_id,
                       &self->has_upcoming);
}

static struct mt_error *read_all(struct profile *self)
{
    struct mt_trace *trace = self->source->trace;
    MT_TRY(read_document(self));
    MT_TRY(sort_samples(self));
    MT_TRY(mt_trace_intern(trace, MT_STR(EVENT_NAME), &trace->sampling.event));
    trace->sampling.by_interval = true;
    MT_TRY(mt_trace_add_track(self->source, MT_TRACK_THREAD, self->tid,
                              self->is_arkts ? MT_STR("ArkTS") : MT_STR("JavaScript"),
                              &self->track));
    return take_upcoming(self);
}

static struct mt_error *push_frame(struct profile *self, struct mt_str text)
{
    mt_name_id name;
    MT_TRY(mt_trace_intern(self->source->trace, text, &name));
    return MT_VEC_PUSH(&self->frames, name);
}

static struct mt_error *find_frames(struct profile *self, int64_t node_id)
{
    self->frames.count = 0;
    uint32_t number = mt_map_get(&self->node_of, (uint64_t)node_id);
    bool is_known = number;
    for (size_t depth = 0; number && is_known; depth++) {
        const struct node *node = &self->nodes.items[number - 1];
        if (depth == self->nodes.count)
            return not_a_tree(self, "one is its own ancestor");
        if (node->name)
            MT_TRY(MT_VEC_PUSH(&self->frames, node->name));
        is_known = node->is_defined;
        number = node->parent;
    }
    if (!is_known)
        mt_source_count(self->source, MT_BAD_BLOCKS, 1,
                        "the stack of node %lld is not in the profile", (long long)node_id);
    if (!is_known || !self->frames.count)
        MT_TRY(push_frame(self, is_known ? MT_STR("[no stack]") : MT_STR("[unknown]")));
    if (self->frames.count > MT_STACK_LIMIT)
        return mt_error_new("%s: the stack of node %lld is deeper than the limit of %d frames; "
                            "check that this is the right file",
                            self->source->name, (long long)node_id, MT_STACK_LIMIT);
    for (mt_name_id *a = self->frames.items, *b = MT_VEC_LAST(&self->frames); a < b; a++, b--) {
        mt_name_id inner = *a;
        *a = *b;
        *b = inner;
    }
    return NULL;
}

static struct mt_error *next(struct mt_reader *reader, const struct mt_event **event)
{
    struct profile *self = (struct profile *)reader;
    *event = NULL;
    if (!self->all_read)
        MT_TRY(read_all(self));
    self->all_read = true;
    if (!self->has_upcoming)
        return NULL;
    struct sample sample = self->upcoming;
    MT_TRY(take_upcoming(self));
    MT_TRY(find_frames(self, sample.node_id));
    self->event =
        (struct mt_event){.kind = MT_EVENT_SAMPLE,
                          .track = self->track,
                          .ts_ns = sample.ts_ns,
                          .weight = self->has_upcoming ? self->upcoming.ts_ns - sample.ts_ns : 0,
                          .frames = self->frames.items,
                          .frame_count = (uint32_t)self->frames.count};
    *event = &self->event;
    return NULL;
}

static void close_profile(struct mt_reader *reader)
{
    struct profile *self = (struct profile *)reader;
    MT_VEC_FREE(&self->nodes);
    mt_map_deinit(&self->node_of);
    mt_buf_deinit(&self->name);
    mt_buf_deinit(&self->url);
    mt_sorter_deinit(&self->node_ids);
    mt_sorter_deinit(&self->deltas);
    mt_sorter_deinit(&self->by_time);
    MT_VEC_FREE(&self->frames);
    free(self);
}

static struct mt_error *open_profile(struct mt_input *input, const struct mt_read_options *options,
                                     struct mt_source *source, struct mt_reader **out)
{
    (void)options;
    struct profile *self = malloc(sizeof *self);
    if (!self)
        return mt_error_no_memory();
    const struct mt_sorter sorter = {.context = source->context, .memory_bytes = SORTER_BYTES};
    *self = (struct profile){
        .reader = {.next = next, .close = close_profile},
        .source = source,
        .json = {.input = input, .remedy = "save the profile again", .lenient = true},
        .tid = 1,
        .node_ids = sorter,
        .deltas = sorter,
        .by_time = sorter};
    *out = &self->reader;
    return NULL;
}

const struct mt_format mt_cpuprofile_format = {
    .name = "cpuprofile", .probe = probe, .open = open_profile};
