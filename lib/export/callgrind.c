/* Writes the Callgrind profile format, as the Valgrind manual specifies it. */
#include <inttypes.h>

#include "analysis/edges.h"
#include "base/number.h"
#include "base/utf8.h"
#include "base/version.h"
#include "export/profile.h"
#include "export/track_files.h"

struct function {
    mt_name_id name;
    bool is_track;
    bool named; /* its name has been written, so its number is enough from now on */
    uint32_t label;
    struct mt_source_line source;
    int64_t self;
};

struct call {
    uint32_t caller;
    uint32_t callee;
    int64_t count;
    int64_t cost;
};

struct graph {
    const struct mt_calltree *tree;
    const bool *nested_edges;          /* by path */
    MT_VEC(struct function) functions; /* item 0 is unused */
    struct mt_map function_of;         /* (is_track, name) to function */
    struct mt_intern labels;
    struct mt_map file_numbers;
    MT_VEC(struct call) calls;
    int64_t total;
    int64_t estimated_calls;
    bool has_cycle; /* a function is called, at a cost, by one that it has called */
};

/* The tree comes first, because profile.h takes the state for one. */
struct callgrind {
    struct mt_calltree tree;
    bool *nested_edges; /* found once for all the files of a trace */
};

static struct mt_error *find_function(struct graph *graph, mt_path_id node, uint32_t *number)
{
    const struct mt_trace *trace = graph->tree->trace;
    struct function function = {.name = mt_calltree_name(graph->tree, node),
                                .is_track = !trace->paths.items[node].parent};
    uint64_t key = mt_map_key(function.is_track, function.name);
    *number = mt_map_get(&graph->function_of, key);
    if (*number)
        return NULL;
    if (!function.is_track)
        function.source = mt_trace_source_line(trace, function.name);
    *number = (uint32_t)graph->functions.count;
    MT_TRY(MT_VEC_PUSH(&graph->functions, function));
    return mt_map_put(&graph->function_of, key, *number);
}

static struct mt_error *add_node(struct graph *graph, mt_path_id id)
{
    const struct mt_path *path = &graph->tree->trace->paths.items[id];
    const struct mt_calltree_node *node = &graph->tree->nodes.items[id];
    if (!path->parent)
        return NULL;
    struct call call = {0};
    MT_TRY(find_function(graph, path->parent, &call.caller));
    MT_TRY(find_function(graph, id, &call.callee));
    struct function *callee = &graph->functions.items[call.callee];
    callee->self = mt_add_clamped(callee->self, node->self);
    graph->estimated_calls += path->estimated_calls;
    /* A sample passes through an edge once, however often its stack has that edge. */
    bool nested = graph->nested_edges[id];
    call.count = nested && path->sampled ? 0 : node->calls;
    /* Viewers add up all calls into a function, so its calls to itself must have no cost. */
    call.cost = nested || call.caller == call.callee ? 0 : node->total;
    graph->has_cycle |= path->nested && call.cost;
    return MT_VEC_PUSH(&graph->calls, call);
}

static int compare_calls(const void *left, const void *right)
{
    const struct call *a = left;
    const struct call *b = right;
    return MT_COMPARE(mt_map_key(a->caller, a->callee), mt_map_key(b->caller, b->callee));
}

static struct mt_error *build_graph(struct graph *graph, mt_path_id top)
{
    const struct mt_calltree *tree = graph->tree;
    graph->total = tree->nodes.items[top].total;
    MT_TRY(MT_VEC_COVER(&graph->functions, 0));
    for (mt_path_id id = top; (id = mt_calltree_next(tree, top, id));)
        MT_TRY(add_node(graph, id));

    MT_VEC_SORT(&graph->calls, compare_calls);
    struct call *calls = graph->calls.items;
    size_t kept = 0;
    for (size_t i = 0; i < graph->calls.count; i++) {
        if (kept && compare_calls(&calls[kept - 1], &calls[i]) == 0) {
            calls[kept - 1].count += calls[i].count;
            calls[kept - 1].cost = mt_add_clamped(calls[kept - 1].cost, calls[i].cost);
        } else {
            calls[kept++] = calls[i];
        }
    }
    graph->calls.count = kept;
    return NULL;
}

/* Returns whether Qt, and so KCachegrind, treats the character as white space. Control characters
 * are not covered. */
static bool is_blank(uint32_t code)
{
    return code == ' ' || code == 0xA0 || code == 0x1680 || (code >= 0x2000 && code <= 0x200A) ||
           code == 0x2028 || code == 0x2029 || code == 0x202F || code == 0x205F || code == 0x3000;
}

/* Gives a function a unique label. Viewers drop leading blanks, and merge functions of equal names
 * even if their numbers differ. Equal names are common: a perf profile can have a frame [app] on
 * the track app, which is also written as [app]. */
static struct mt_error *assign_label(struct graph *graph, uint32_t number, struct mt_buf *text)
{
    struct function *function = &graph->functions.items[number];
    struct mt_str rest = mt_trace_name(graph->tree->trace, function->name);
    uint32_t first = mt_str_trim(rest).size ? mt_utf8_take(&rest) : 0;
    text->size = 0;
    if (!function->is_track && is_blank(first)) {
        mt_buf_printf(text, first == ' ' ? "\\x%02x" : "\\u%04x", first);
        mt_utf8_add_printable(text, rest);
    } else {
        mt_buf_puts(text, function->is_track ? "[" : "");
        mt_profile_add_name(text, graph->tree->trace, function->name);
        mt_buf_puts(text, function->is_track ? "]" : "");
    }
    while (!text->failed && mt_intern_find(&graph->labels, mt_buf_str(text)))
        mt_buf_printf(text, " #%" PRIu32, number);
    MT_TRY(mt_buf_error(text));
    return mt_intern_add(&graph->labels, mt_buf_str(text), &function->label);
}

/* Tracks are labelled last, so that a function keeps its name if the two collide. */
static struct mt_error *assign_labels(struct graph *graph)
{
    struct mt_buf text = {0};
    struct mt_error *error = NULL;
    for (int tracks = 0; tracks < 2; tracks++)
        for (uint32_t number = 1; !error && number < graph->functions.count; number++)
            if (graph->functions.items[number].is_track == tracks)
                error = assign_label(graph, number, &text);
    mt_buf_deinit(&text);
    return error;
}

static void put_header(struct mt_buf *buf, const struct graph *graph,
                       const struct mt_export_job *job)
{
    const struct mt_trace *trace = job->trace;
    mt_buf_puts(buf, MT_CALLGRIND_OPENING MT_VERSION "\n");
    if (job->only_track) {
        mt_buf_puts(buf, MT_CALLGRIND_TRACK_LINE);
        mt_profile_add_name(buf, trace, mt_trace_track(trace, job->only_track)->name);
        mt_buf_char(buf, '\n');
    }
    mt_buf_puts(buf, "cmd: ");
    mt_utf8_add_printable(buf, mt_str_of(job->title));
    if (graph->has_cycle)
        mt_buf_puts(buf, "\ndesc: Recursion: functions call each other in a cycle; without cycle "
                         "detection, their inclusive costs are too high");
    mt_buf_printf(buf,
                  "\ndesc: Time basis: %s\ndesc: Quality: %s\ndesc: Estimated calls: %" PRId64
                  "\ndesc: Missing time: %" PRId64 " ns\npositions: line\nevents: %s"
                  "\nsummary: %" PRId64 "\n",
                  mt_profile_basis(graph->tree, job), mt_quality_name(mt_trace_quality(trace)),
                  graph->estimated_calls, trace->missing_ns,
                  graph->tree->of_samples ? "weight" : "ns", graph->total);
}

/* Every name gets a number, because a bare name that starts with "(" would be misread as a
 * number. */
static struct mt_error *put_file(struct mt_buf *buf, struct graph *graph, const char *key,
                                 mt_name_id file)
{
    uint32_t number = mt_map_get(&graph->file_numbers, file);
    if (number) {
        mt_buf_printf(buf, "%s=(%" PRIu32 ")\n", key, number);
        return NULL;
    }
    number = (uint32_t)graph->file_numbers.count + 1;
    mt_buf_printf(buf, "%s=(%" PRIu32 ") ", key, number);
    if (file)
        mt_profile_add_name(buf, graph->tree->trace, file);
    else
        mt_buf_puts(buf, "???");
    mt_buf_char(buf, '\n');
    return mt_map_put(&graph->file_numbers, file, number);
}

static void put_function(struct mt_buf *buf, struct graph *graph, const char *key, uint32_t number)
{
    struct function *function = &graph->functions.items[number];
    mt_buf_printf(buf, "%s=(%" PRIu32 ")", key, number);
    if (!function->named) {
        mt_buf_char(buf, ' ');
        mt_buf_add(buf, mt_intern_text(&graph->labels, function->label));
    }
    function->named = true;
    mt_buf_char(buf, '\n');
}

static struct mt_error *put_call(struct mt_buf *buf, struct graph *graph, const struct call *call)
{
    struct mt_source_line from = graph->functions.items[call->caller].source;
    struct mt_source_line to = graph->functions.items[call->callee].source;
    if (to.file != from.file)
        MT_TRY(put_file(buf, graph, "cfi", to.file));
    put_function(buf, graph, "cfn", call->callee);
    /* With calls=0, callgrind_annotate would count the cost as the caller's own. */
    mt_buf_printf(buf, "calls=%" PRId64 " %" PRIu32 "\n%" PRIu32 " %" PRId64 "\n",
                  MT_MAX(call->count, 1), to.line, from.line, call->cost);
    return NULL;
}

static struct mt_error *write_graph(struct graph *graph, struct mt_export_file *file)
{
    struct mt_buf *buf = &file->output->buf;
    MT_TRY(assign_labels(graph));
    put_header(buf, graph, file->job);
    size_t call = 0;
    for (uint32_t number = 1; number < graph->functions.count; number++) {
        const struct function *function = &graph->functions.items[number];
        mt_buf_char(buf, '\n');
        MT_TRY(put_file(buf, graph, "fl", function->source.file));
        put_function(buf, graph, "fn", number);
        mt_buf_printf(buf, "%" PRIu32 " %" PRId64 "\n", function->source.line, function->self);
        for (; call < graph->calls.count && graph->calls.items[call].caller == number; call++)
            MT_TRY(put_call(buf, graph, &graph->calls.items[call]));
        MT_TRY(mt_output_drain(file->output));
    }
    mt_buf_printf(buf, "\ntotals: %" PRId64 "\n", graph->total);
    return NULL;
}

static struct mt_error *finish(struct mt_export_file *file)
{
    const struct mt_export_job *job = file->job;
    struct callgrind *callgrind = file->state;
    MT_TRY(mt_profile_build(&callgrind->tree, job));
    if (!callgrind->nested_edges)
        MT_TRY(mt_edges_find_nested(job->trace, &callgrind->nested_edges));
    struct graph graph = {.tree = &callgrind->tree, .nested_edges = callgrind->nested_edges};
    mt_path_id top = job->only_track ? mt_trace_root(job->trace, job->only_track) : 0;
    struct mt_error *error = build_graph(&graph, top);
    if (!error)
        error = write_graph(&graph, file);
    MT_VEC_FREE(&graph.functions);
    MT_VEC_FREE(&graph.calls);
    mt_map_deinit(&graph.function_of);
    mt_intern_deinit(&graph.labels);
    mt_map_deinit(&graph.file_numbers);
    return error;
}

static void release(void *state)
{
    struct callgrind *callgrind = state;
    mt_calltree_deinit(&callgrind->tree);
    free(callgrind->nested_edges);
}

const struct mt_writer mt_callgrind_writer = {
    .name = "callgrind",
    .suffix = "callgrind",
    .per_track = true,
    .state_size = sizeof(struct callgrind),
    .event = mt_profile_event,
    .finish = finish,
    .release = release,
};
