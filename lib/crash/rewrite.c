#include "crash/rewrite.h"

#include "base/utf8.h"
#include "crash/fault.h"
#include "crash/location_text.h"
#include "crash/source.h"

/* An ArkTS frame is replaced. A native one is only annotated, so its pc and build ID are kept. */
static void add_frame(struct mt_buf *out, const struct mt_frame *frame,
                      const struct mt_resolved_frame *resolved, struct mt_str separator)
{
    bool replaced = frame->kind == MT_FRAME_ARKTS && resolved->location_count && !frame->annotated;
    const struct mt_location *location = resolved->locations;
    if (replaced && mt_str_equal(location->file, frame->arkts.path) &&
        location->line == frame->arkts.line && location->column == frame->arkts.column &&
        mt_str_equal(location->function, frame->arkts.name))
        replaced = false;
    mt_buf_add(out, replaced ? mt_str_between(frame->text.data, frame->call.data) : frame->text);
    if (replaced) {
        mt_buf_puts(out, "at ");
        mt_utf8_add_printable(out, location->function);
        mt_buf_repeat(out, ' ', frame->arkts.package.size > 0);
        mt_buf_add(out, frame->arkts.package);
        mt_buf_puts(out, location->function.size ? " (" : "(");
        mt_format_position(out, location);
        mt_buf_char(out, ')');
    }
    if (frame->annotated)
        return;
    if (resolved->status == MT_FRAME_MISMATCH) {
        mt_buf_puts(out, MT_ANNOTATION_MARK "mismatch: ");
        mt_utf8_add_printable(
            out, mt_str_head(resolved->note, mt_str_find(resolved->note, MT_STR("; "))));
    } else if (frame->kind == MT_FRAME_NATIVE && resolved->location_count &&
               !frame->position.file.size) {
        mt_buf_puts(out, MT_ANNOTATION_MARK);
        mt_format_locations(out, resolved, separator);
        mt_buf_puts(out, resolved->estimated ? MT_ESTIMATED_MARK : "");
    }
}

/* Lines that are added repeat the line's prefix, so that the columns of a log stay aligned. */
static struct mt_error *set_new_line(struct mt_buf *new_line, const struct mt_finding *found)
{
    new_line->size = 0;
    mt_buf_add(new_line, found->line.end.size ? found->line.end : MT_STR("\n"));
    mt_buf_add(new_line, mt_str_between(found->line.text.data, found->frame.text.data));
    mt_buf_puts(new_line, "    ");
    return mt_buf_error(new_line);
}

static struct mt_error *check_late_id(struct mt_symbolizer *symbolizer,
                                      const struct mt_frame *module, struct mt_crash *crash)
{
    struct mt_library_match match;
    struct mt_library_match by_name;
    struct mt_frame without_id = *module;
    without_id.build_id.size = 0;
    MT_TRY(mt_libraries_match(&symbolizer->libraries, mt_frame_library(module), &match));
    MT_TRY(mt_libraries_match(&symbolizer->libraries, mt_frame_library(&without_id), &by_name));
    crash->has_late_mismatch |= by_name.image && by_name.image != match.image;
    return NULL;
}

struct mt_error *mt_begin_report(struct mt_symbolizer *symbolizer, enum mt_report_kind kind,
                                 struct mt_crash *crash)
{
    if ((crash->kind == MT_REPORT_SYSTEM || crash->kind == MT_REPORT_EVENT) && kind != crash->kind)
        return NULL;
    /* The logs that an event names are read when its file has ended. */
    if (symbolizer->end_report && crash->has_frames && kind != MT_REPORT_EVENT)
        MT_TRY(symbolizer->end_report(symbolizer->end_report_state));
    if (kind == MT_REPORT_EVENT)
        crash->later_reports += crash->kind == kind;
    else
        crash->later_reports += crash->has_fault && kind != MT_REPORT_RESTART;
    crash->kind = kind;
    crash->printout.has_pc = false;
    crash->printout.boots++;
    return NULL;
}

/* Rewrites lines without frames. With an ELF file, any of them may hold addresses. */
static struct mt_error *rewrite_other(struct mt_symbolizer *symbolizer, struct mt_str text,
                                      struct mt_crash *crash, struct mt_buf *out)
{
    while (symbolizer->elf && text.size) {
        struct mt_line_of_text line = mt_take_line(&text);
        if (mt_is_restart(line.text))
            MT_TRY(mt_begin_report(symbolizer, MT_REPORT_RESTART, crash));
        else if (mt_str_has(line.text, "Guru Meditation Error"))
            MT_TRY(mt_begin_report(symbolizer, MT_REPORT_FIRMWARE, crash));
        MT_TRY(mt_rewrite_fault(symbolizer, line.text, crash, out));
        mt_buf_add(out, line.end);
        /* A fault handler may print the reason below the registers. */
        struct mt_str whole = {line.text.data, line.text.size + line.end.size};
        if (!crash->has_frames)
            mt_heading_add_above(&crash->heading, whole);
        else if (!crash->has_stack)
            mt_heading_add_below(&crash->heading, whole);
    }
    if (!crash->has_frames)
        mt_heading_add_above(&crash->heading, text);
    mt_buf_add(out, text);
    return NULL;
}

static void add_source(struct mt_buf *out, struct mt_str source, struct mt_str new_line)
{
    while (source.size) {
        mt_buf_add(out, new_line);
        mt_buf_add(out, mt_str_split(&source, '\n'));
    }
}

/* Rewrites one line, which has `count` findings. */
static struct mt_error *rewrite_line(struct mt_symbolizer *symbolizer,
                                     const struct mt_finding *findings, size_t count,
                                     struct mt_crash *crash, struct mt_buf *out)
{
    struct mt_str rest = findings->line.text;
    const struct mt_finding *unread = NULL;
    size_t frames = 0;
    bool has_source = false;
    bool is_built_in = false;
    for (const struct mt_finding *found = findings; found < findings + count; found++) {
        const struct mt_frame *frame = &found->frame;
        if (found->kind == MT_FOUND_LATE_ID)
            MT_TRY(check_late_id(symbolizer, frame, crash));
        if (found->kind == MT_FOUND_UNREAD && !unread)
            unread = found;
        if (found->kind == MT_FOUND_SYSTEM_REPORT)
            MT_TRY(mt_begin_report(symbolizer, MT_REPORT_SYSTEM, crash));
        if (found->kind == MT_FOUND_SANITIZER_REPORT)
            MT_TRY(mt_begin_report(symbolizer, MT_REPORT_SANITIZER, crash));
        is_built_in |= found->kind == MT_FOUND_BUILT_IN;
        if (found->kind != MT_FOUND_FRAME)
            continue;
        if (!crash->has_frames)
            mt_heading_add_below(&crash->heading, mt_str_between(rest.data, frame->text.data));
        MT_TRY(mt_resolve_frame(symbolizer, frame, crash));
        if (!has_source)
            MT_TRY(mt_crash_find_source(symbolizer, crash, &has_source));
        if (!frames++)
            MT_TRY(set_new_line(&symbolizer->new_line, found));
        struct mt_str before = mt_str_between(rest.data, frame->text.data);
        mt_buf_add(out, before);
        add_frame(out, frame, MT_VEC_LAST(&crash->frames),
                  count == 1 ? mt_buf_str(&symbolizer->new_line) : MT_STR(", "));
        rest = mt_str_tail(rest, before.size + frame->text.size);
    }
    size_t frames_before = crash->frames.count;
    struct mt_str end = findings->line.end;
    if (frames) {
        mt_buf_add(out, rest);
        if (has_source)
            add_source(out, mt_buf_str(&crash->source), mt_buf_str(&symbolizer->new_line));
        mt_buf_add(out, end);
    } else {
        MT_TRY(rewrite_other(symbolizer, (struct mt_str){rest.data, rest.size + end.size}, crash,
                             out));
    }
    if (unread && crash->frames.count == frames_before)
        MT_TRY(mt_crash_add_unread(crash, unread->frame.text));
    crash->stack_ended |= !frames && !unread && !is_built_in;
    return NULL;
}

struct mt_error *mt_rewrite_lines(struct mt_symbolizer *symbolizer, struct mt_str text,
                                  const struct mt_scan *scan, struct mt_crash *crash,
                                  struct mt_buf *out)
{
    for (size_t first = 0, end = 0; first < scan->findings.count; first = end) {
        const struct mt_finding *findings = scan->findings.items;
        struct mt_line_of_text line = findings[first].line;
        while (end < scan->findings.count && findings[end].line.text.data == line.text.data)
            end++;
        struct mt_str before = mt_str_between(text.data, line.text.data);
        crash->stack_ended |= before.size > 0;
        MT_TRY(rewrite_other(symbolizer, before, crash, out));
        MT_TRY(rewrite_line(symbolizer, findings + first, end - first, crash, out));
        text = mt_str_tail(text, before.size + line.text.size + line.end.size);
    }
    crash->stack_ended |= text.size > 0;
    return rewrite_other(symbolizer, text, crash, out);
}

struct mt_error *mt_rewrite_address(struct mt_symbolizer *symbolizer, struct mt_str text,
                                    uint64_t address, struct mt_crash *crash, struct mt_buf *out)
{
    bool has_source;
    MT_TRY(mt_resolve_address(symbolizer, text, address, MT_USE_PC, crash));
    MT_TRY(mt_crash_find_source(symbolizer, crash, &has_source));
    if (!out)
        return NULL;
    const struct mt_resolved_frame *frame = MT_VEC_LAST(&crash->frames);
    mt_buf_add(out, text);
    mt_buf_puts(out, frame->location_count ? " " : " ??");
    mt_format_locations(out, frame, MT_STR("\n    "));
    mt_buf_char(out, '\n');
    mt_buf_add(out, mt_buf_str(&crash->source));
    return NULL;
}
