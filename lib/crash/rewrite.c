#include "crash/rewrite.h"

#include "base/utf8.h"

static void add_position(struct mt_buf *out, const struct mt_location *location)
{
    mt_utf8_add_printable(out, location->file);
    const uint32_t numbers[] = {location->line, location->column};
    for (size_t i = 0; i < MT_COUNT(numbers) && numbers[i]; i++) {
        mt_buf_char(out, ':');
        mt_buf_int(out, numbers[i]);
    }
}

void mt_add_locations(struct mt_buf *out, const struct mt_resolved_frame *frame,
                      struct mt_str between)
{
    for (size_t i = 0; i < frame->location_count; i++) {
        const struct mt_location *location = &frame->locations[i];
        if (i) {
            mt_buf_add(out, between);
            mt_buf_puts(out, "inlined into ");
        }
        mt_utf8_add_printable(out, location->function.size ? location->function : MT_STR("??"));
        mt_buf_puts(out, location->file.size ? " at " : "");
        add_position(out, location);
    }
}

/* A native frame keeps its text, since the pc and the build ID are evidence. */
static void add_frame(struct mt_buf *out, const struct mt_frame *frame,
                      const struct mt_resolved_frame *resolved, struct mt_str new_line)
{
    bool replaced = frame->kind == MT_FRAME_ARKTS && resolved->location_count && !frame->answered;
    const struct mt_location *location = resolved->locations;
    if (replaced && mt_str_equal(location->file, frame->arkts.path) &&
        location->line == frame->arkts.line && mt_str_equal(location->function, frame->arkts.name))
        replaced = false;
    mt_buf_add(out, replaced ? mt_str_between(frame->text.data, frame->call.data) : frame->text);
    if (replaced) {
        mt_buf_puts(out, "at ");
        mt_utf8_add_printable(out, location->function);
        mt_buf_repeat(out, ' ', frame->arkts.package.size > 0);
        mt_buf_add(out, frame->arkts.package);
        mt_buf_puts(out, location->function.size ? " (" : "(");
        add_position(out, location);
        mt_buf_char(out, ')');
    }
    if (frame->answered)
        return;
    if (resolved->status == MT_FRAME_MISMATCH) {
        mt_buf_puts(out, MT_ANSWER_MARK "mismatch: ");
        mt_utf8_add_printable(
            out, mt_str_head(resolved->note, mt_str_find(resolved->note, MT_STR("; "))));
    } else if (frame->kind == MT_FRAME_NATIVE && resolved->location_count) {
        mt_buf_puts(out, MT_ANSWER_MARK);
        mt_add_locations(out, resolved, new_line);
    }
}

static struct mt_error *rewrite_line(struct mt_symbolizer *symbolizer, struct mt_str line,
                                     struct mt_str line_end, struct mt_crash *crash,
                                     struct mt_buf *out)
{
    struct mt_frame frame;
    if (!mt_frame_find(line, &frame)) {
        crash->stack_ended = true;
        if (symbolizer->elf)
            return mt_rewrite_fault(symbolizer, line, crash, out);
        mt_buf_add(out, line);
        return NULL;
    }
    MT_TRY(mt_resolve_frame(symbolizer, &frame, crash));
    bool has_source = false;
    MT_TRY(mt_crash_find_source(symbolizer, crash, &has_source));

    /* Lines that we add start as this one does, so that a log's columns hold. */
    struct mt_str prefix = mt_str_between(line.data, frame.text.data);
    struct mt_buf new_line = {0};
    mt_buf_add(&new_line, line_end.size ? line_end : MT_STR("\n"));
    mt_buf_add(&new_line, prefix);
    mt_buf_puts(&new_line, "    ");
    mt_buf_add(out, prefix);
    add_frame(out, &frame, MT_VEC_LAST(&crash->frames), mt_buf_str(&new_line));
    mt_buf_add(out, mt_str_tail(line, prefix.size + frame.text.size));
    for (struct mt_str source = crash->source; has_source && source.size;) {
        mt_buf_add(out, mt_buf_str(&new_line));
        mt_buf_add(out, mt_str_split(&source, '\n'));
    }
    out->failed |= new_line.failed;
    mt_buf_deinit(&new_line);
    return NULL;
}

struct mt_error *mt_rewrite_lines(struct mt_symbolizer *symbolizer, struct mt_str text,
                                  struct mt_crash *crash, struct mt_buf *out)
{
    while (text.size) {
        struct mt_str line = mt_str_take(&text, mt_is_within_line);
        struct mt_str line_end = mt_str_head(text, mt_str_starts(text, "\r\r\n") ? 3
                                                   : mt_str_starts(text, "\r\n") ? 2
                                                                                 : 1);
        text = mt_str_tail(text, line_end.size);
        MT_TRY(rewrite_line(symbolizer, line, line_end, crash, out));
        mt_buf_add(out, line_end);
    }
    return NULL;
}
