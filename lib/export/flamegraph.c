/* Writes a flame graph as one SVG file. It displays without its script, which adds zoom and search.
 * Text from the trace goes only into escaped character data and attributes, never into the
 * script. */
#include <inttypes.h>

#include "analysis/report.h"
#include "base/number.h"
#include "base/short_name.h"
#include "base/utf8.h"
#include "export/profile.h"
#include "export/script.h"
#include "io/escape.h"

/* Sizes in pixels. viewer/flamegraph.js reads those that it needs from the SVG's attributes. */
enum {
    PAGE_WIDTH = 1200,
    MARGIN = 16,
    GRAPH_WIDTH = PAGE_WIDTH - 2 * MARGIN,
    HEADER_HEIGHT = 76,
    FOOTER_HEIGHT = 58,
    ROW_HEIGHT = 20,
    LABEL_PADDING = 4,
    OUTLINED_WIDTH = 3, /* a narrower frame would vanish under its outline and corners */
    MISSING_MIN_WIDTH = 6,
    MISSING_MAX_WIDTH = GRAPH_WIDTH / 3,
};
#define COLUMN_WIDTH 7.25 /* of the labels' monospaced font */

enum { SMALLEST_SHARE = 10000, TITLE_COLUMNS = 64 };

struct flame {
    const struct mt_calltree *tree;
    const struct mt_export_job *job;
    struct mt_buf *buf;
    struct mt_buf text;         /* printable, and not yet escaped */
    struct mt_name_parts parts; /* of `text`; zeros unless it names a call */
    struct mt_buf label;        /* `text` after shortening */
    MT_VEC(int64_t) starts;     /* by depth: where the next frame of that row begins */
    int64_t total;
    int64_t whole;         /* what shares are of */
    double measured_width; /* the rest of the graph is missing time */
    uint32_t rows;
    int64_t pruned;
    bool has_interrupts;
    bool has_inexact_calls;
};

struct box {
    double x;
    double width;
    uint32_t depth;
    uint32_t colour;
    const char *hatch; /* a pattern's id, or NULL */
};

enum { TRACK_COLOUR = 0xD5DBE3, MISSING_COLOUR = 0xF4F5F7 };
static const uint32_t task_colours[] = {0xF9B872, 0xF7A26B, 0xFBC97F, 0xF59377,
                                        0xFAD58C, 0xF8AE84, 0xF4C063, 0xF6A58F};
static const uint32_t interrupt_colours[] = {0x9CC7F0, 0xB0BDF2, 0x8FD0E8, 0xA9D3F5};

static const char definitions[] =
    "<style>\n"
    ":root{display:block;margin:0 auto;max-width:100%;height:auto}\n"
    "text{font:13px system-ui,'Segoe UI',Helvetica,Arial,sans-serif;fill:#57606a}\n"
    "#title{font-size:19px;font-weight:600;fill:#1f2328}\n"
    "#subtitle.warning{fill:#b42318;font-weight:600}\n"
    ".right{text-anchor:end}\n"
    ".frame text{font:12px ui-monospace,Menlo,'DejaVu Sans Mono',monospace;fill:#1f2328;"
    "pointer-events:none;white-space:pre}\n"
    ".frame rect{stroke:#fff;stroke-width:.6}\n"
    ".frame rect[rx='0']{stroke:none}\n"
    ".live .frame{cursor:pointer}\n"
    ".frame:hover rect{stroke:#1f2328;stroke-width:1}\n"
    ".caller{opacity:.65}\n"
    ".searching .frame:not(.match) rect:not(.hatch){fill:#dde2e8}\n"
    ".match rect:not(.hatch){fill:#d9a7f5}\n"
    ".match text{font-weight:700}\n"
    ".hidden{display:none}\n"
    "#controls{display:flex;gap:8px;justify-content:flex-end;padding:3px}\n"
    "#controls *{font:13px system-ui,sans-serif;color:#1f2328;background:#fff;padding:5px 10px;"
    "border:1px solid #c4ccd6;border-radius:6px}\n"
    "#controls input{width:190px}\n"
    "#controls button{background:#f4f5f7;cursor:pointer}\n"
    "#controls button:disabled{color:#9aa3ad;cursor:default}\n"
    "</style>\n<defs>\n"
    "<pattern id=\"doubt\" width=\"7\" height=\"7\" patternUnits=\"userSpaceOnUse\" "
    "patternTransform=\"rotate(45)\"><path d=\"M3 0v7\" stroke=\"#fff\" stroke-opacity=\".6\" "
    "stroke-width=\"2.5\"/></pattern>\n"
    "<pattern id=\"void\" width=\"6\" height=\"6\" patternUnits=\"userSpaceOnUse\" "
    "patternTransform=\"rotate(45)\"><path d=\"M3 0v6M0 3h6\" stroke=\"#c3cad3\"/></pattern>\n"
    "</defs>\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n";

/* Writes as much of flame->text as fits, and then clears it. */
static void put_label(struct flame *flame, size_t columns)
{
    mt_short_name_add(&flame->label, mt_buf_str(&flame->text), &flame->parts, columns);
    mt_escape_xml(flame->buf, mt_buf_str(&flame->label));
    flame->text.size = flame->label.size = 0;
    flame->parts = (struct mt_name_parts){0};
}

static struct mt_label label_weight(const struct flame *flame, int64_t weight)
{
    return flame->tree->of_samples ? mt_label_count(weight) : mt_label_duration(weight);
}

static bool is_drawn(const struct flame *flame, mt_path_id id)
{
    int64_t total = flame->tree->nodes.items[id].total;
    return total && total > (flame->total - 1) / SMALLEST_SHARE;
}

static bool is_interrupt(const struct flame *flame, const struct mt_path *path)
{
    return mt_trace_track(flame->tree->trace, path->track)->kind == MT_TRACK_INTERRUPT;
}

static double missing_width_to_scale(const struct flame *flame)
{
    double missing = (double)flame->tree->trace->missing_ns;
    return GRAPH_WIDTH * missing / (missing + (double)flame->total);
}

/* Takes what shares are of from the report, or applies its rule to wall time if it has CPU time. */
static int64_t share_whole(const struct mt_export_job *job)
{
    const struct mt_report *report = job->report;
    if (report->weighed || mt_export_by_cpu(job) == job->trace->has_cpu_time)
        return report->share_whole;
    int64_t self_ns = 0;
    for (size_t i = 0; i < report->spans.rows.count; i++)
        self_ns = mt_add_clamped(self_ns, report->spans.rows.items[i].self_ns);
    return MT_MAX(self_ns, mt_trace_seen_ns(job->trace));
}

static void compute_layout(struct flame *flame)
{
    const struct mt_calltree *tree = flame->tree;
    flame->total = tree->nodes.items[0].total;
    /* The graph can hold more than the report's rows, such as samples beside calls. */
    flame->whole = MT_MAX(share_whole(flame->job), flame->total);
    flame->rows = 1;
    for (mt_path_id id = 0; (id = mt_calltree_next(tree, 0, id));) {
        const struct mt_path *path = &tree->trace->paths.items[id];
        if (!is_drawn(flame, id)) {
            flame->pruned += path->parent != 0;
            continue;
        }
        flame->rows = MT_MAX(flame->rows, tree->nodes.items[id].depth + 1);
        flame->has_interrupts |= is_interrupt(flame, path);
        flame->has_inexact_calls |= path->quality != MT_VALID;
    }
    flame->measured_width = GRAPH_WIDTH;
    if (tree->trace->missing_ns) { /* keep it visible, but leave room for what was measured */
        double width = missing_width_to_scale(flame);
        flame->measured_width -= MT_MIN(MT_MAX(width, MISSING_MIN_WIDTH), MISSING_MAX_WIDTH);
    }
}

static uint32_t graph_bottom(const struct flame *flame)
{
    return HEADER_HEIGHT + flame->rows * ROW_HEIGHT;
}

/* Opens a frame whose name is in flame->text, and writes its tooltip up to the metrics. */
static void open_frame(struct flame *flame, const char *kind, int64_t start,
                       const struct mt_calltree_node *node, enum mt_quality quality)
{
    mt_buf_printf(flame->buf, "<g class=\"frame %s\" data-name=\"", kind);
    mt_escape_xml(flame->buf, mt_buf_str(&flame->text));
    if (flame->parts.signature.own)
        mt_buf_puts(flame->buf, "\" data-parts=\"");
    mt_name_parts_add(flame->buf, mt_buf_str(&flame->text), &flame->parts);
    mt_buf_printf(
        flame->buf,
        "\" data-depth=\"%" PRIu32 "\" data-start=\"%" PRId64 "\" data-weight=\"%" PRId64
        "\" data-self=\"%" PRId64 "\" data-calls=\"%" PRId64 "\" data-quality=\"%s\"><title>",
        node->depth, start, node->total, node->self, node->calls, mt_quality_name(quality));
    mt_escape_xml(flame->buf, mt_buf_str(&flame->text));
    mt_buf_char(flame->buf, '\n');
}

static void close_frame(struct flame *flame, const struct box *box)
{
    struct mt_buf *buf = flame->buf;
    uint32_t y = graph_bottom(flame) - (box->depth + 1) * ROW_HEIGHT;
    mt_buf_puts(buf, "</title>");
    for (int layer = 0; layer < (box->hatch ? 2 : 1); layer++) {
        mt_buf_printf(buf,
                      "<rect x=\"%.2f\" y=\"%" PRIu32 "\" width=\"%.2f\" height=\"%d\" rx=\"%d\" ",
                      box->x, y, box->width, ROW_HEIGHT - 1, box->width < OUTLINED_WIDTH ? 0 : 2);
        if (layer)
            mt_buf_printf(buf, "class=\"hatch\" fill=\"url(#%s)\"/>", box->hatch);
        else
            mt_buf_printf(buf, "fill=\"#%06" PRIx32 "\"/>", box->colour);
    }
    mt_buf_printf(buf, "<text x=\"%.2f\" y=\"%" PRIu32 "\">", box->x + LABEL_PADDING, y + 14);
    double room = box->width - 2 * LABEL_PADDING;
    put_label(flame, room > 0 ? (size_t)(room / COLUMN_WIDTH) : 0);
    mt_buf_puts(buf, "</text></g>\n");
}

static void put_call_metrics(struct flame *flame, const struct mt_path *path,
                             const struct mt_calltree_node *node)
{
    mt_buf_printf(flame->buf, ", self %s", label_weight(flame, node->self).text);
    if (!flame->tree->trace->sampling.uncounted)
        mt_buf_printf(flame->buf, ", %s %s%s", mt_label_count(node->calls).text,
                      path->sampled ? "sample" : "call", mt_plural(node->calls));
    if (path->quality != MT_VALID)
        mt_buf_printf(flame->buf, " (%s %s)", mt_label_count(path->estimated_calls).text,
                      path->quality == MT_ESTIMATED ? "estimated" : "estimated or degraded");
    const struct mt_trace *trace = flame->tree->trace;
    struct mt_source_line source = mt_trace_source_line(trace, path->name);
    if (!source.file)
        return;
    struct mt_buf place = {0};
    mt_profile_add_name(&place, trace, source.file);
    if (source.line)
        mt_buf_printf(&place, ":%" PRIu32, source.line);
    mt_buf_char(flame->buf, '\n');
    mt_escape_xml(flame->buf, mt_buf_str(&place));
    flame->buf->failed |= place.failed;
    mt_buf_deinit(&place);
}

/* The colour is a hash of the name, so a function has the same colour in every graph. */
static uint32_t choose_colour(const struct flame *flame, const struct mt_path *path)
{
    uint64_t hash = mt_hash_mix(mt_hash_text(mt_buf_str(&flame->text)));
    return is_interrupt(flame, path) ? interrupt_colours[hash % MT_COUNT(interrupt_colours)]
                                     : task_colours[hash % MT_COUNT(task_colours)];
}

enum {
    GREW_COLOUR = 0xF2695C,
    SHRANK_COLOUR = 0x62A3E8,
    SAME_COLOUR = 0xE9E9E9,
    ADDED_COLOUR = 0xD9A0E8
};

/* Blends from grey, for no change, to the full colour, for a change of 50% or more. */
static uint32_t colour_of_change(int64_t before, int64_t now)
{
    if (before < 0)
        return ADDED_COLOUR;
    double strength =
        before ? MT_MIN(2 * (double)llabs(now - before) / (double)before, 1) : now > 0;
    uint32_t full = now > before ? GREW_COLOUR : SHRANK_COLOUR;
    uint32_t colour = 0;
    for (int shift = 0; shift < 24; shift += 8)
        colour |= (uint32_t)((SAME_COLOUR >> shift & 255) * (1 - strength) +
                             (full >> shift & 255) * strength)
                  << shift;
    return colour;
}

static void put_node(struct flame *flame, mt_path_id id, int64_t start)
{
    const struct mt_trace *trace = flame->tree->trace;
    const struct mt_calltree_node *node = &flame->tree->nodes.items[id];
    const struct mt_path *path = &trace->paths.items[id];
    double share = (double)node->total / (double)flame->total;
    if (id)
        mt_profile_add_name(&flame->text, trace, mt_calltree_name(flame->tree, id));
    else
        mt_buf_puts(&flame->text, "all");
    if (path->parent)
        flame->parts = mt_name_parts_of(mt_buf_str(&flame->text));
    open_frame(flame, path->parent ? "call" : id ? "track" : "all", start, node, path->quality);
    mt_buf_printf(flame->buf, "%s (%s)", label_weight(flame, node->total).text,
                  flame->whole > 0 ? mt_label_percent(node->total, flame->whole).text : "-");
    uint32_t colour = path->parent ? choose_colour(flame, path) : TRACK_COLOUR;
    if (flame->job->baseline) {
        int64_t before = flame->job->baseline[id];
        colour = colour_of_change(before, node->total);
        mt_buf_printf(flame->buf, ", before %s",
                      before < 0 ? "absent" : label_weight(flame, before).text);
    }
    if (path->parent)
        put_call_metrics(flame, path, node);
    close_frame(flame,
                &(struct box){
                    .x = MARGIN + flame->measured_width * (double)start / (double)flame->total,
                    .width = flame->measured_width * share,
                    .depth = node->depth,
                    .colour = colour,
                    .hatch = path->quality != MT_VALID ? "doubt" : NULL,
                });
}

/* Missing time is drawn beside the root and not above it, because it is not part of any total. */
static void put_missing(struct flame *flame)
{
    int64_t missing_ns = flame->tree->trace->missing_ns;
    double width = missing_width_to_scale(flame);
    mt_buf_puts(&flame->text, MT_MISSING_NAME);
    open_frame(flame, "missing", flame->total,
               &(struct mt_calltree_node){.self = missing_ns, .total = missing_ns}, MT_MISSING);
    mt_buf_printf(flame->buf, "%s without data%s", mt_label_duration(missing_ns).text,
                  width < MISSING_MIN_WIDTH || width > MISSING_MAX_WIDTH ? ", not to scale" : "");
    close_frame(flame, &(struct box){.x = MARGIN + flame->measured_width,
                                     .width = GRAPH_WIDTH - flame->measured_width,
                                     .colour = MISSING_COLOUR,
                                     .hatch = "void"});
}

static struct mt_error *put_frames(struct flame *flame, struct mt_output *output)
{
    const struct mt_calltree *tree = flame->tree;
    mt_buf_printf(flame->buf,
                  "<g id=\"frames\" data-left=\"%d\" data-width=\"%d\" data-padding=\"%d\" "
                  "data-column=\"%.2f\" data-outlined=\"%d\" data-pruned=\"%" PRId64 "\">\n",
                  MARGIN, GRAPH_WIDTH, LABEL_PADDING, COLUMN_WIDTH, OUTLINED_WIDTH, flame->pruned);
    mt_path_id id = 0;
    do {
        const struct mt_calltree_node *node = &tree->nodes.items[id];
        MT_TRY(MT_VEC_COVER(&flame->starts, node->depth + 1));
        int64_t start = flame->starts.items[node->depth];
        flame->starts.items[node->depth] = mt_add_clamped(start, node->total);
        flame->starts.items[node->depth + 1] = start;
        if (is_drawn(flame, id))
            put_node(flame, id, start);
        MT_TRY(mt_output_drain(output));
    } while ((id = mt_calltree_next(tree, 0, id)));
    if (tree->trace->missing_ns)
        put_missing(flame);
    mt_buf_puts(flame->buf, "</g>\n");
    if (!flame->total)
        mt_buf_printf(flame->buf,
                      "<text x=\"%d\" y=\"%" PRIu32
                      "\">No call in this trace took any time.</text>\n",
                      MARGIN, graph_bottom(flame) - 6);
    return NULL;
}

static void put_header(struct flame *flame)
{
    struct mt_buf *buf = flame->buf;
    uint32_t height = graph_bottom(flame) + FOOTER_HEIGHT;
    mt_buf_printf(buf,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%" PRIu32
                  "\" viewBox=\"0 0 %d %" PRIu32 "\">\n%s<text id=\"title\" x=\"%d\" y=\"31\">",
                  PAGE_WIDTH, height, PAGE_WIDTH, height, definitions, MARGIN);
    mt_utf8_add_printable(&flame->text, mt_str_of(flame->job->title));
    put_label(flame, TITLE_COLUMNS);
    mt_buf_printf(buf, "</text>\n<text id=\"subtitle\"%s x=\"%d\" y=\"56\">%s of ",
                  mt_trace_quality(flame->job->trace) == MT_VALID ? "" : " class=\"warning\"",
                  MARGIN, label_weight(flame, flame->total).text);
    mt_profile_describe(buf, flame->tree, flame->job);
    mt_buf_puts(buf, "</text>\n");
}

static void put_legend_entry(struct flame *flame, size_t *x, uint32_t colour, const char *hatch,
                             const char *label)
{
    uint32_t y = graph_bottom(flame) + 12;
    mt_buf_printf(flame->buf,
                  "<g transform=\"translate(%zu %" PRIu32 ")\">"
                  "<rect width=\"22\" height=\"13\" rx=\"2\" fill=\"#%06" PRIx32 "\"/>",
                  *x, y, colour);
    if (hatch)
        mt_buf_printf(flame->buf, "<rect width=\"22\" height=\"13\" rx=\"2\" fill=\"url(#%s)\"/>",
                      hatch);
    mt_buf_printf(flame->buf, "<text x=\"28\" y=\"11\">%s</text></g>\n", label);
    *x += 50 + 7 * strlen(label);
}

static void put_footer(struct flame *flame)
{
    struct mt_buf *buf = flame->buf;
    size_t x = MARGIN;
    mt_buf_puts(buf, "<g id=\"legend\">\n");
    if (flame->job->baseline) {
        put_legend_entry(flame, &x, GREW_COLOUR, NULL, "grew");
        put_legend_entry(flame, &x, SAME_COLOUR, NULL, "same");
        put_legend_entry(flame, &x, SHRANK_COLOUR, NULL, "shrank");
        put_legend_entry(flame, &x, ADDED_COLOUR, NULL, "new; stacks that are gone are not drawn");
    } else {
        put_legend_entry(flame, &x, TRACK_COLOUR, NULL, "track");
        put_legend_entry(flame, &x, task_colours[0], NULL, "call");
    }
    if (flame->has_interrupts && !flame->job->baseline)
        put_legend_entry(flame, &x, interrupt_colours[0], NULL, "in an interrupt");
    if (flame->has_inexact_calls)
        put_legend_entry(flame, &x, task_colours[0], "doubt", "estimated or degraded");
    if (flame->tree->trace->missing_ns)
        put_legend_entry(flame, &x, MISSING_COLOUR, "void", "missing");
    mt_buf_puts(buf, "</g>\n");
    if (flame->pruned)
        mt_buf_printf(buf,
                      "<text id=\"pruned\" class=\"right\" x=\"%d\" y=\"%" PRIu32
                      "\">%s frame%s under %g%% not drawn</text>\n",
                      PAGE_WIDTH - MARGIN, graph_bottom(flame) + 23,
                      mt_label_count(flame->pruned).text, mt_plural(flame->pruned),
                      100.0 / SMALLEST_SHARE);
    mt_buf_printf(buf,
                  "<text id=\"details\" x=\"%d\" y=\"%" PRIu32 "\">Each frame stands on its "
                  "caller, in order of name. Shares are of the %s %s.</text>\n"
                  "<script><![CDATA[\n",
                  MARGIN, graph_bottom(flame) + 46, label_weight(flame, flame->whole).text,
                  flame->job->report->weighed ? "in all samples"
                  : flame->whole > mt_trace_seen_ns(flame->job->trace)
                      ? "in all spans, on all tracks"
                      : "with data");
    mt_script_add_module(buf, "viewer/page/short_name.js");
    mt_script_add_module(buf, "viewer/flamegraph.js");
    mt_buf_puts(buf, "]]></script>\n</svg>\n");
}

static struct mt_error *finish(struct mt_export_file *file)
{
    MT_TRY(mt_profile_build(file->state, file->job));
    struct flame flame = {.tree = file->state, .job = file->job, .buf = &file->output->buf};
    compute_layout(&flame);
    put_header(&flame);
    struct mt_error *error = put_frames(&flame, file->output);
    put_footer(&flame);
    error = mt_error_first(error, mt_buf_error(&flame.text));
    error = mt_error_first(error, mt_buf_error(&flame.label));
    mt_buf_deinit(&flame.text);
    mt_buf_deinit(&flame.label);
    MT_VEC_FREE(&flame.starts);
    return error;
}

const struct mt_writer mt_flamegraph_writer = {
    .name = "flamegraph",
    .suffix = "flamegraph.svg",
    .needs_report = true,
    .state_size = sizeof(struct mt_calltree),
    .event = mt_profile_event,
    .finish = finish,
    .release = mt_profile_release,
};
