#include "base/number.h"
#include "io/table.h"
#include "print/report.h"
#include "print/report_frames.h"

static void put_startup(struct mt_table *table, const struct mt_startup *startup)
{
    struct mt_buf title = {0};
    mt_buf_puts(&title, startup->name);
    if (startup->kind)
        mt_buf_printf(&title, ", %s start", mt_startup_kind_name(startup->kind));
    if (!startup->complete)
        mt_buf_puts(&title, ", end not seen");
    if (startup->quality != MT_VALID)
        mt_buf_printf(&title, " [%s]", mt_quality_name(startup->quality));
    mt_table_printf(table, "%s", mt_label_seconds(startup->ts_ns).text);
    mt_table_printf(table, "%s%s", startup->complete ? "" : ">",
                    mt_label_duration(startup->dur_ns).text);
    mt_table_text(table, MT_STR(""));
    mt_table_text(table, mt_buf_str(&title));
    table->text.failed |= title.failed;
    mt_buf_deinit(&title);
    for (size_t i = 0; i < startup->phase_count; i++) {
        const struct mt_start_phase *phase = &startup->phases[i];
        mt_table_text(table, MT_STR(""));
        mt_table_duration(table, phase->dur_ns);
        mt_table_percent(table, phase->dur_ns, startup->dur_ns);
        mt_table_printf(table, "  %s", mt_start_step_name(phase->step));
    }
}

/* Sets `shown` to the `count` longest starts, in their own order. */
static struct mt_error *choose(const struct mt_startups *startups, size_t count, bool **shown)
{
    *shown = calloc(startups->rows.count + 1, sizeof **shown);
    if (!*shown)
        return mt_error_no_memory();
    for (; count; count--) {
        size_t longest = SIZE_MAX;
        for (size_t i = 0; i < startups->rows.count; i++)
            if (!(*shown)[i] && (longest == SIZE_MAX || startups->rows.items[i].dur_ns >
                                                            startups->rows.items[longest].dur_ns))
                longest = i;
        (*shown)[longest] = true;
    }
    return NULL;
}

static void put_notes(struct mt_buf *buf, unsigned missing, bool all_complete)
{
    mt_buf_puts(buf, "  A phase lasts until the next one that was seen.\n");
    const char *separator = "  Phases without a mark in at least one start: ";
    for (enum mt_start_step step = 0; step < MT_START_STEPS; step++) {
        if (missing & 1U << step) {
            mt_buf_printf(buf, "%s%s", separator, mt_start_step_name(step));
            separator = ", ";
        }
    }
    mt_buf_puts(buf, missing ? ".\n" : "");
    if (!all_complete)
        mt_buf_puts(buf, "  A start whose end was not seen is measured up to its last mark.\n");
    if (missing & ((1U << MT_STEP_LAUNCHING) - 1))
        mt_buf_puts(buf, "  To see every phase, record the hitrace tags app, ability, ace and "
                         "graphic. A service draws no frame.\n");
}

/* Advises on the slowest start's longest phase that has a thread. */
static void put_hint(struct mt_buf *buf, const struct mt_report *report)
{
    const struct mt_startup *slowest = report->startups.rows.items;
    for (size_t i = 1; i < report->startups.rows.count; i++)
        if (report->startups.rows.items[i].dur_ns > slowest->dur_ns)
            slowest = &report->startups.rows.items[i];
    struct mt_start_phase longest = {0};
    for (size_t i = 0; i < slowest->phase_count; i++)
        if (slowest->phases[i].tid > 0 && slowest->phases[i].dur_ns > longest.dur_ns)
            longest = slowest->phases[i];
    if (!longest.dur_ns)
        return;
    char id[MT_NUMBER_SIZE];
    struct mt_buf subject = {0};
    mt_buf_printf(&subject, "the phase '%s'%s", mt_start_step_name(longest.step),
                  report->startups.rows.count > 1 ? " of the slowest start" : "");
    mt_report_put_why_hint(
        buf, report, mt_buf_c_str(&subject),
        (struct mt_why_command){.track = {id, mt_format_int(id, longest.tid)},
                                .begin_ns = longest.ts_ns,
                                .end_ns = mt_add_clamped(longest.ts_ns, longest.dur_ns)});
    buf->failed |= subject.failed;
    mt_buf_deinit(&subject);
}

struct mt_error *mt_report_put_startups(struct mt_buf *buf, const struct mt_report *report)
{
    const struct mt_startups *startups = &report->startups;
    if (!startups->rows.count && !startups->left_out)
        return NULL;
    size_t count = mt_report_put_title(buf, report, "App starts", MT_STR(""), startups->rows.count);
    if (count) {
        bool *shown;
        MT_TRY(choose(startups, count, &shown));
        struct mt_table table;
        mt_table_init(&table, "at (s)|time|share|<app and phases");
        unsigned missing = 0;
        bool all_complete = true;
        for (size_t i = 0; i < startups->rows.count; i++) {
            if (!shown[i])
                continue;
            put_startup(&table, &startups->rows.items[i]);
            missing |= mt_startup_missing_steps(&startups->rows.items[i]);
            all_complete &= startups->rows.items[i].complete;
        }
        free(shown);
        mt_table_finish_as(&table, report->options.markdown, buf);
        put_notes(buf, missing, all_complete);
        put_hint(buf, report);
    }
    if (startups->left_out)
        mt_buf_printf(buf,
                      "  Possible starts with too few marks to measure, such as a return to the "
                      "foreground without its request: %s.\n",
                      mt_label_count(startups->left_out).text);
    if (report->frames.incomplete)
        mt_buf_puts(buf, "  An input was stored by a version of mtrace that kept no starts.\n");
    return NULL;
}
