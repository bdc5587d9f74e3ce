#include "print/crashes.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/utf8.h"
#include "crash/signature.h"
#include "io/csv.h"
#include "io/json_writer.h"

enum { MEMBERS_SHOWN = 10 };

static const char *const status_names[] = {[MT_FRAME_UNRESOLVED] = "unresolved",
                                           [MT_FRAME_MISMATCH] = "mismatch",
                                           [MT_FRAME_SYMBOL_ONLY] = "symbol_only",
                                           [MT_FRAME_RESOLVED] = "resolved"};
static const char *const kind_names[] = {[MT_FRAME_NATIVE] = "native", [MT_FRAME_ARKTS] = "arkts"};

static const char *quality_of(const struct mt_resolved_frame *frame)
{
    return !frame->location_count ? "missing" : frame->estimated ? "estimated" : "valid";
}

static void put_time(struct mt_json *json, const char *key, const char *ns_key,
                     const struct mt_crash_time *time)
{
    mt_json_str_if(json, key, mt_str_of(time->text));
    mt_json_int_if(json, ns_key, time->text[0], time->ns);
}

static void put_frame(struct mt_json *json, const struct mt_resolved_frame *frame)
{
    mt_json_open(json, NULL, '{');
    mt_json_text(json, "kind", kind_names[frame->kind]);
    mt_json_str(json, "text", frame->text);
    mt_json_text(json, "status", status_names[frame->status]);
    mt_json_open(json, "locations", '[');
    for (size_t i = 0; i < frame->location_count; i++) {
        const struct mt_location *location = &frame->locations[i];
        mt_json_open(json, NULL, '{');
        mt_json_str_if(json, "function", location->function);
        mt_json_str_if(json, "file", location->file);
        mt_json_int_if(json, "line", location->line, location->line);
        mt_json_int_if(json, "column", location->column, location->column);
        mt_json_close(json, '}');
    }
    mt_json_close(json, ']');
    mt_json_int(json, "stack", frame->stack);
    mt_json_str_if(json, "note", frame->note);
    mt_json_text(json, "quality", quality_of(frame));
    mt_json_close(json, '}');
}

static void put_fault(struct mt_json *json, const struct mt_fault_status *status)
{
    struct mt_fault_meaning meaning = mt_fault_status_explain(status);
    if (!meaning.reason) {
        mt_json_text(json, "fault", NULL);
        return;
    }
    char hex[sizeof "0x12345678"];
    mt_json_open(json, "fault", '{');
    mt_json_text(json, "reason", meaning.reason);
    snprintf(hex, sizeof hex, "0x%" PRIx32, meaning.address);
    mt_json_text(json, "address", meaning.has_address ? hex : NULL);
    struct mt_buf text = {0};
    mt_fault_meaning_put(&text, meaning);
    mt_json_str(json, "text", mt_buf_str(&text));
    json->buf->failed |= text.failed;
    mt_buf_deinit(&text);
    mt_json_close(json, '}');
}

static void put_rows(struct mt_buf *buf, const char *input, const char *signature,
                     const struct mt_resolved_frame *frame)
{
    for (size_t i = 0; i < MT_MAX(frame->location_count, 1); i++) {
        struct mt_location location =
            i < frame->location_count ? frame->locations[i] : (struct mt_location){0};
        mt_csv_text(buf, mt_str_of(input));
        mt_csv_text(buf, mt_str_of(signature));
        mt_csv_int(buf, frame->stack);
        mt_csv_text(buf, mt_str_of(kind_names[frame->kind]));
        mt_csv_text(buf, mt_str_of(status_names[frame->status]));
        mt_csv_text(buf, frame->text);
        mt_csv_int(buf, (int64_t)i);
        mt_csv_text(buf, location.function);
        mt_csv_text(buf, location.file);
        mt_csv_int_if(buf, location.line, location.line);
        mt_csv_int_if(buf, location.column, location.column);
        mt_csv_text(buf, mt_str_of(quality_of(frame)));
        mt_csv_end_row(buf);
    }
}

void mt_crash_print(const struct mt_crash *crash, const char *input, struct mt_str description,
                    enum mt_text_format format, struct mt_buf *buf)
{
    assert(format == MT_AS_JSON || format == MT_AS_CSV);
    struct mt_label signature = mt_crash_signature(description);
    if (format == MT_AS_CSV) {
        for (size_t i = 0; i < crash->frames.count; i++)
            put_rows(buf, input, signature.text, &crash->frames.items[i]);
        return;
    }
    struct mt_json json = {.buf = buf};
    mt_json_open(&json, NULL, '{');
    mt_json_text(&json, "input", input);
    mt_json_text(&json, "signature", description.size ? signature.text : NULL);
    mt_json_open(&json, "frames", '[');
    for (size_t i = 0; i < crash->frames.count; i++)
        put_frame(&json, &crash->frames.items[i]);
    mt_json_close(&json, ']');
    mt_json_int(&json, "unread_lines", crash->unread_lines);
    mt_json_str_if(&json, "signal", mt_str_of(crash->facts.signal));
    mt_json_str_if(&json, "message", mt_str_of(crash->facts.message));
    put_time(&json, "time", "time_ns", &crash->facts.time);
    put_fault(&json, mt_register_scan_first_status(&crash->printout.registers));
    if (crash->source.size)
        mt_json_str(&json, "source", mt_buf_str(&crash->source));
    mt_json_close(&json, '}');
}

static struct mt_str text_or_empty(const char *text)
{
    return mt_str_of(text ? text : "");
}

static void put_group_json(struct mt_buf *buf, const struct mt_crash_group *group,
                           const char *signature)
{
    struct mt_json json = {.buf = buf};
    mt_json_open(&json, NULL, '{');
    mt_json_text(&json, "signature", signature);
    mt_json_int(&json, "count", (int64_t)group->members.count);
    mt_json_text(&json, "example", group->members.items[0]);
    mt_json_open(&json, "functions", '[');
    for (struct mt_str lines = group->description; lines.size;)
        mt_json_str(&json, NULL, mt_str_split(&lines, '\n'));
    mt_json_close(&json, ']');
    mt_json_str_if(&json, "signal", text_or_empty(group->signal));
    mt_json_str_if(&json, "message", text_or_empty(group->message));
    mt_json_int(&json, "other_reasons", group->other_reasons);
    put_time(&json, "first_time", "first_ns", &group->first);
    put_time(&json, "last_time", "last_ns", &group->last);
    mt_json_int(&json, "without_time", group->without_time);
    mt_json_open(&json, "members", '[');
    for (size_t i = 0; i < group->members.count; i++)
        mt_json_text(&json, NULL, group->members.items[i]);
    mt_json_close(&json, ']');
    mt_json_close(&json, '}');
}

static void put_group_csv(struct mt_buf *buf, const struct mt_crash_group *group,
                          const char *signature)
{
    mt_csv_text(buf, text_or_empty(signature));
    mt_csv_int(buf, (int64_t)group->members.count);
    mt_csv_text(buf, mt_str_of(group->members.items[0]));
    mt_csv_text(buf, mt_str_trim_end(group->description));
    mt_csv_text(buf, text_or_empty(group->signal));
    mt_csv_text(buf, text_or_empty(group->message));
    mt_csv_int(buf, group->other_reasons);
    mt_csv_text(buf, mt_str_of(group->first.text));
    mt_csv_text(buf, mt_str_of(group->last.text));
    mt_csv_int(buf, group->without_time);
    struct mt_buf members = {0};
    for (size_t i = 0; i < group->members.count; i++)
        mt_buf_printf(&members, "%s%s", i ? "\n" : "", group->members.items[i]);
    mt_csv_text(buf, mt_buf_str(&members));
    buf->failed |= members.failed;
    mt_buf_deinit(&members);
    mt_csv_end_row(buf);
}

static void put_reason_text(struct mt_buf *buf, const struct mt_crash_group *group)
{
    mt_buf_printf(buf, "  Reason:  %s%s", group->signal,
                  group->signal[0] && group->message[0] ? ": " : "");
    mt_utf8_add_printable(buf, mt_str_of(group->message));
    if (group->other_reasons)
        mt_buf_printf(buf, " (another in %s report%s)", mt_label_count(group->other_reasons).text,
                      mt_plural(group->other_reasons));
    mt_buf_char(buf, '\n');
}

static void put_group_text(struct mt_buf *buf, const struct mt_crash_group *group,
                           const char *signature)
{
    int64_t count = (int64_t)group->members.count;
    mt_buf_printf(buf, "%s report%s  %s  such as ", mt_label_count(count).text, mt_plural(count),
                  signature ? signature : "without frames");
    mt_utf8_add_printable(buf, mt_str_of(group->members.items[0]));
    mt_buf_char(buf, '\n');
    for (struct mt_str lines = group->description; lines.size;) {
        struct mt_str line = mt_str_split(&lines, '\n');
        mt_buf_printf(buf, "    %.*s\n", MT_STR_ARG(line));
    }
    if (group->signal)
        put_reason_text(buf, group);
    if (group->first.text[0]) {
        mt_buf_printf(buf, "  First:   %s\n  Last:    %s", group->first.text, group->last.text);
        if (group->without_time)
            mt_buf_printf(buf, " (no time in %s report%s)",
                          mt_label_count(group->without_time).text, mt_plural(group->without_time));
        mt_buf_char(buf, '\n');
    }
    for (int64_t i = 0; i < MT_MIN(count, MEMBERS_SHOWN); i++) {
        mt_buf_puts(buf, i ? "           " : "  Reports: ");
        mt_utf8_add_printable(buf, mt_str_of(group->members.items[i]));
        mt_buf_char(buf, '\n');
    }
    if (count > MEMBERS_SHOWN)
        mt_buf_printf(buf, "           and %s more, which --format json lists\n",
                      mt_label_count(count - MEMBERS_SHOWN).text);
}

void mt_groups_print(const struct mt_crash_groups *groups, enum mt_text_format format,
                     struct mt_buf *buf)
{
    if (format == MT_AS_CSV)
        mt_buf_puts(buf, "signature,count,example,functions,signal,message,other_reasons,"
                         "first_time,last_time,without_time,members\n");
    for (size_t i = 0; i < groups->groups.count; i++) {
        const struct mt_crash_group *group = &groups->groups.items[i];
        struct mt_label hash = mt_crash_signature(group->description);
        const char *signature = group->description.size ? hash.text : NULL;
        if (format == MT_AS_JSON) {
            put_group_json(buf, group, signature);
        } else if (format == MT_AS_CSV) {
            put_group_csv(buf, group, signature);
        } else {
            mt_buf_puts(buf, i ? "\n" : "");
            put_group_text(buf, group, signature);
        }
    }
}
