/* script.h: a reader that plays a script, and a sink that records what the pairing makes of it.
 *
 * A script is a list of steps separated by commas. Each step is "TIME TRACK ACTION", with the time
 * in nanoseconds. A track whose name starts with "cpu" is a CPU, "*" is the whole source, and any
 * other name is a thread. The actions are:
 *
 *     begin NAME      end [NAME]      unwind [NAME]      instant NAME      flow FROM_TIME
 *     run THREAD      run             (a switch to that thread, or to idle)
 *     running         runnable        sleeping           (thread states)
 *     gap DURATION    restart DURATION
 *     sample WEIGHT [OUTER/INNER]
 *
 * Check runs each test in its own process, and start_test() resets the one fixture, `test`. */
#ifndef MT_TEST_SCRIPT_H
#define MT_TEST_SCRIPT_H

#include <stdio.h>

#include "event/merge.h"
#include "event/pairing.h"
#include "unit.h"

enum { MAX_SOURCES = 3, MAX_STEPS = 64, MAX_FRAMES = 8, MAX_RECORDED = 256 };

struct script_reader {
    struct mt_reader reader;
    struct mt_source *source;
    struct mt_event events[MAX_STEPS];
    mt_name_id frames[MAX_STEPS][MAX_FRAMES];
    size_t count;
    size_t next;
};

struct recorded {
    struct mt_event event;
    struct mt_span span;
    bool has_span;
};

static struct {
    struct mt_context context;
    struct mt_trace trace;
    struct script_reader scripts[MAX_SOURCES];
    struct recorded recorded[MAX_RECORDED];
    size_t count;
} test;

static inline void start_test(void)
{
    mt_trace_deinit(&test.trace);
    memset(&test, 0, sizeof test);
    mt_trace_init(&test.trace, &test.context, "trace");
}

static inline mt_name_id name_id(const char *name)
{
    mt_name_id id = 0;
    if (*name)
        assert_ok(mt_trace_intern(&test.trace, mt_str_of(name), &id));
    return id;
}

/* Returns the track of this name, or 0. Tests give the tracks of all sources different names. */
static inline mt_track_id find_track(const char *name)
{
    for (mt_track_id id = 1; id < test.trace.tracks.count; id++)
        if (mt_str_is(mt_trace_track_name(&test.trace, id), name))
            return id;
    return 0;
}

static inline struct mt_track *track_named(const char *name)
{
    ck_assert_msg(find_track(name), "there is no track '%s'", name);
    return mt_trace_track(&test.trace, find_track(name));
}

/* Tracks get the numbers 101, 102 and so on, in the order of their first use. */
static inline mt_track_id use_track(struct mt_source *source, const char *name)
{
    mt_track_id id = find_track(name);
    if (id || !*name || strcmp(name, "*") == 0)
        return id;
    enum mt_track_kind kind = strncmp(name, "cpu", 3) == 0 ? MT_TRACK_CPU : MT_TRACK_THREAD;
    assert_ok(mt_trace_add_track(source, kind, 0, mt_str_of(name), &id));
    mt_trace_track(&test.trace, id)->id = 100 + id;
    return id;
}

static inline void parse_step(struct script_reader *script, const char *step)
{
    static const struct {
        const char *word;
        struct mt_event event;
    } actions[] = {
        {"begin", {.kind = MT_EVENT_BEGIN}},
        {"end", {.kind = MT_EVENT_END}},
        {"unwind", {.kind = MT_EVENT_END, .flags = MT_EVENT_UNWIND}},
        {"instant", {.kind = MT_EVENT_INSTANT}},
        {"flow", {.kind = MT_EVENT_FLOW}},
        {"run", {.kind = MT_EVENT_SWITCH}},
        {"running", {.kind = MT_EVENT_STATE, .state = MT_RUNNING}},
        {"runnable", {.kind = MT_EVENT_STATE, .state = MT_RUNNABLE}},
        {"sleeping", {.kind = MT_EVENT_STATE, .state = MT_SLEEPING}},
        {"gap", {.kind = MT_EVENT_GAP, .quality = MT_MISSING}},
        {"restart", {.kind = MT_EVENT_GAP, .quality = MT_MISSING, .flags = MT_EVENT_RESTART}},
        {"sample", {.kind = MT_EVENT_SAMPLE}},
    };
    long long ts_ns;
    char track[32], word[32], operand[32] = "", stack[64] = "";
    ck_assert_int_ge(sscanf(step, "%lld %31s %31s %31s %63s", &ts_ns, track, word, operand, stack),
                     3);
    size_t action = 0;
    while (action < MT_COUNT(actions) && strcmp(actions[action].word, word) != 0)
        action++;
    ck_assert_msg(action < MT_COUNT(actions), "there is no action '%s'", word);
    ck_assert_uint_lt(script->count, MAX_STEPS);

    mt_name_id *frames = script->frames[script->count];
    struct mt_event *event = &script->events[script->count++];
    *event = actions[action].event;
    event->ts_ns = ts_ns;
    event->track = use_track(script->source, track);
    if (event->kind == MT_EVENT_SWITCH) {
        event->thread = use_track(script->source, operand);
        mt_trace_set_cpu_time(script->source, true);
    } else if (event->kind == MT_EVENT_GAP) {
        event->dur_ns = atoll(operand);
    } else if (event->kind == MT_EVENT_FLOW) {
        event->from_ns = atoll(operand);
        event->from_track = event->track;
    } else if (event->kind == MT_EVENT_SAMPLE) {
        event->weight = atoll(operand);
        event->frames = frames;
        for (char *rest = stack, *frame; (frame = strsep(&rest, "/")) && *frame;) {
            ck_assert_uint_lt(event->frame_count, MAX_FRAMES);
            frames[event->frame_count++] = name_id(frame);
        }
    } else {
        event->name = name_id(operand);
    }
    test.trace.events += event->kind != MT_EVENT_GAP;
}

static inline struct mt_error *script_next(struct mt_reader *reader, const struct mt_event **event)
{
    struct script_reader *script = (struct script_reader *)reader;
    *event = script->next < script->count ? &script->events[script->next++] : NULL;
    return NULL;
}

static inline struct mt_error *script_look_ahead(struct mt_reader *reader, mt_visit_fn *visit,
                                                 void *state)
{
    const struct script_reader *script = (struct script_reader *)reader;
    ck_assert_int_eq(script->events[script->next - 1].kind, MT_EVENT_GAP);
    for (size_t i = script->next; i < script->count && script->events[i].kind != MT_EVENT_GAP; i++)
        MT_TRY(visit(state, &script->events[i]));
    return NULL;
}

/* Adds a source that plays the script. The sources are named "first", "second" and "third". */
static inline struct mt_source *add_script(const char *steps)
{
    static const char *const names[MAX_SOURCES] = {"first", "second", "third"};
    size_t id = test.trace.sources.count;
    ck_assert_uint_lt(id, MAX_SOURCES);
    struct script_reader *script = &test.scripts[id];
    script->reader.next = script_next;
    assert_ok(mt_trace_add_source(&test.trace, names[id], &script->source));
    char *copy = strdup(steps);
    for (char *rest = copy, *step; (step = strsep(&rest, ",")) && *step;)
        parse_step(script, step);
    free(copy);
    return script->source;
}

static inline struct mt_source *add_script_with_look_ahead(const char *steps)
{
    struct mt_source *source = add_script(steps);
    test.scripts[source->id].reader.look_ahead = script_look_ahead;
    return source;
}

/* Records an event, after checking that it is in time order and names the source of its track. */
static inline struct mt_error *record_event(void *state, const struct mt_event *event,
                                            const struct mt_span *span)
{
    ck_assert_uint_lt(test.count, MAX_RECORDED);
    if (test.count)
        ck_assert_int_ge(event->ts_ns, test.recorded[test.count - 1].event.ts_ns);
    if (event->track)
        ck_assert_uint_eq(event->source, mt_trace_track(&test.trace, event->track)->source);
    test.recorded[test.count++] =
        (struct recorded){*event, span ? *span : (struct mt_span){0}, span};
    return NULL;
}

/* Pairs the scripts, through mt_merge_readers() if there are several. */
static inline struct mt_error *try_pairing(void)
{
    const struct mt_sink sink = {record_event};
    if (test.trace.sources.count == 1)
        return mt_pair_events(&test.scripts[0].reader, &test.trace, &sink, 1);
    struct mt_reader *readers[MAX_SOURCES], *merged;
    for (size_t id = 0; id < MAX_SOURCES; id++)
        readers[id] = &test.scripts[id].reader;
    MT_TRY(mt_merge_readers(&test.trace, readers, &merged));
    struct mt_error *error = mt_pair_events(merged, &test.trace, &sink, 1);
    merged->close(merged);
    return error;
}

static inline void pair(void)
{
    assert_ok(try_pairing());
}

static inline void assert_pairing_fails(const char *words)
{
    struct mt_error *error = try_pairing();
    ck_assert_ptr_nonnull(error);
    ck_assert_msg(strstr(error->message, words), "'%s' lacks '%s'", error->message, words);
    mt_error_destroy(error);
}

static inline size_t count_events(enum mt_event_kind kind)
{
    size_t count = 0;
    for (size_t i = 0; i < test.count; i++)
        count += test.recorded[i].event.kind == kind;
    return count;
}

/* Returns the recorded event of this kind with this index, counting from 0. */
static inline const struct recorded *nth_event(enum mt_event_kind kind, size_t index)
{
    for (size_t i = 0; i < test.count; i++)
        if (test.recorded[i].event.kind == kind && !index--)
            return &test.recorded[i];
    ck_abort_msg("there are too few events of the kind '%s'", mt_event_kind_name(kind));
    return NULL;
}

/* Returns the span of the call that ended with this index, counting from 0. */
static inline const struct mt_span *nth_call(size_t index)
{
    return &nth_event(MT_EVENT_END, index)->span;
}

/* Checks all calls, in the order of their ends. Each is written "NAME BEGIN..END TOTAL/SELF",
 * followed by its quality unless that is valid, and commas separate them. */
#define assert_calls(expected) ck_assert_str_eq(describe_calls(), expected)

static inline const char *describe_calls(void)
{
    static char text[2048];
    size_t size = 0;
    text[0] = '\0';
    for (const struct recorded *one = test.recorded; one < test.recorded + test.count; one++) {
        const struct mt_span *span = &one->span;
        if (one->event.kind != MT_EVENT_END || !one->has_span)
            continue;
        bool valid = span->quality == MT_VALID;
        size += snprintf(text + size, sizeof text - size, "%s%s %lld..%lld %lld/%lld%s%s",
                         size ? ", " : "", mt_trace_name(&test.trace, span->name).data,
                         (long long)span->begin_ns, (long long)one->event.ts_ns,
                         (long long)span->total_ns, (long long)span->self_ns, valid ? "" : " ",
                         valid ? "" : mt_quality_name(span->quality));
        ck_assert_uint_lt(size, sizeof text);
    }
    return text;
}

/* Returns the call path that is written "TRACK/OUTER/INNER", or NULL if there is none. */
static inline const struct mt_path *find_path(const char *names)
{
    char copy[128], *rest = copy;
    snprintf(copy, sizeof copy, "%s", names);
    const struct mt_path *paths = test.trace.paths.items;
    const struct mt_track *track = track_named(strsep(&rest, "/"));
    mt_path_id path = test.trace.has_calls ? track->root : track->sample_root;
    while (path && rest) {
        mt_name_id name = name_id(strsep(&rest, "/"));
        mt_path_id child = (mt_path_id)test.trace.paths.count - 1;
        while (child && (paths[child].parent != path || paths[child].name != name))
            child--;
        path = child;
    }
    return path ? &paths[path] : NULL;
}

#define assert_path(names, expected_calls, expected_self_ns)                                       \
    do {                                                                                           \
        ck_assert_ptr_nonnull(find_path(names));                                                   \
        ck_assert_int_eq(find_path(names)->calls, expected_calls);                                 \
        ck_assert_int_eq(find_path(names)->self_ns, expected_self_ns);                             \
    } while (0)

static inline bool has_warning(const char *words)
{
    const struct mt_intern *texts = &test.trace.warnings.texts;
    for (uint32_t id = 1; id <= texts->strings.count; id++)
        if (mt_str_has(mt_intern_text(texts, id), words))
            return true;
    return false;
}

/* Values for the members of test.trace.selection. */
#define AT(time) ((struct mt_time_bound){.given = true, .ns = (time)})
#define AFTER_START(time) ((struct mt_time_bound){.given = true, .relative = true, .ns = (time)})
#define NAMES(...)                                                                                 \
    ((struct mt_text_list){(const char *[]){__VA_ARGS__},                                          \
                           sizeof((const char *[]){__VA_ARGS__}) / sizeof(const char *)})

static inline void select_window(int64_t from_ns, int64_t to_ns)
{
    test.trace.selection.from = AT(from_ns);
    test.trace.selection.to = AT(to_ns);
}

#endif
