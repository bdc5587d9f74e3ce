/* Prints the verdicts on budgets as sentences. */
#include "analysis/budget.h"
#include "analysis/coverage.h"
#include "base/utf8.h"
#include "io/table.h"
#include "print/budget_why.h"
#include "print/report.h"

void mt_budget_describe_subject(struct mt_buf *buf, const struct mt_budget *budget)
{
    mt_utf8_add_printable(buf, mt_str_of(budget->text));
    if (!mt_fits_by_glob(budget->fit))
        return;
    mt_buf_puts(buf, " for ");
    mt_utf8_add_printable(buf, budget->name);
}

static void put_verdict(struct mt_buf *buf, const struct mt_report *report,
                        const struct mt_budget *budget)
{
    static const char *const absences[] = {
        [MT_SUBJECT_SPAN] = "it never ran",
        [MT_SUBJECT_TASK] = "no task, thread or interrupt of that name ran",
        [MT_SUBJECT_COUNTER] = "no counter of that name had a value",
        [MT_SUBJECT_HEAP] = "only 'heap' has a peak",
        [MT_SUBJECT_FINDINGS] = "that is no kind of finding that the trace can show",
        [MT_SUBJECT_FRAMES] = "no thread of that name drew a frame"};
    enum mt_subject_kind subject = budget->rule->metric->subject;
    bool no_frames = subject == MT_SUBJECT_FRAMES && !report->frames.rows.count;
    if (budget->verdict == MT_UNPROVEN)
        mt_buf_printf(buf, "NOT PROVEN, since %s", mt_doubt_text(budget->doubt));
    else if (budget->verdict == MT_NEVER_RAN)
        mt_buf_printf(buf, "FAILED, since %s%s",
                      no_frames ? "no thread drew a frame" : absences[subject],
                      report->trace->selected ? " in the selection" : "");
    else
        mt_buf_puts(buf, budget->verdict == MT_MET ? "met" : "BROKEN");
}

static void put_figure(struct mt_buf *buf, const struct mt_figure *figure, enum mt_budget_unit unit)
{
    mt_buf_puts(buf, figure->approximate ? ", at about " : ", at ");
    if (unit == MT_UNIT_PERCENT)
        mt_buf_printf(buf, "%.3f%%", figure->value.real);
    else if (unit == MT_UNIT_FPS)
        mt_buf_printf(buf, "%.1f FPS", figure->value.real);
    else if (unit == MT_UNIT_NS)
        mt_buf_puts(buf, mt_label_duration(figure->value.integer).text);
    else
        mt_buf_puts(buf, mt_label_value(figure->value).text);
    if (unit == MT_UNIT_BYTES)
        mt_buf_printf(buf, " byte%s", mt_plural(figure->value.integer));
}

static void put_slowest(struct mt_buf *buf, const struct mt_report *report,
                        const struct mt_budget *budget)
{
    const struct mt_report_call *slowest = &budget->row->slowest;
    if (!slowest->path && !slowest->stack) {
        mt_buf_printf(buf, "; the worst call has no beginning in the trace, and took at least %s",
                      mt_label_duration(slowest->total_ns).text);
        return;
    }
    bool guessed =
        budget->row->guessed_calls > 0 && slowest->total_ns == budget->row->max_guessed_ns;
    mt_buf_printf(buf, "; the worst call took %s%s at %s s in ",
                  slowest->quality == MT_VALID ? ""
                  : guessed                    ? "an estimated "
                                               : "at least ",
                  mt_label_duration(slowest->total_ns).text,
                  mt_label_seconds(slowest->begin_ns).text);
    struct mt_buf stack = {0};
    mt_report_add_stack(&stack, report, slowest);
    for (struct mt_str rest = mt_buf_str(&stack); rest.size;
         mt_buf_puts(buf, rest.size ? " > " : ""))
        mt_utf8_add_printable(buf, mt_str_split(&rest, '\0'));
    mt_buf_deinit(&stack);
}

static void put_worst(struct mt_buf *buf, const struct mt_report *report,
                      const struct mt_budget *budget)
{
    const struct mt_worst_case *worst = &budget->figure.worst;
    if (worst->finding)
        mt_buf_puts(buf, "; the gravest is");
    else if (worst->dur_ns == MT_UNKNOWN_NS)
        mt_buf_puts(buf, "; the peak was");
    else if (worst->is_interval)
        mt_buf_printf(buf, "; the longest interval between frames took %s",
                      mt_label_duration(worst->dur_ns).text);
    else
        mt_buf_printf(buf, "; the worst %s took %s%s", worst->frames ? "frame" : "one",
                      worst->quality == MT_VALID ? "" : "at least ",
                      mt_label_duration(worst->dur_ns).text);
    mt_buf_printf(buf, " at %s s", mt_label_seconds(worst->ts_ns).text);
    if (worst->frames) {
        mt_buf_puts(buf, " on ");
        mt_utf8_add_printable(buf, mt_trace_name(report->trace, worst->frames->name));
    }
    if (budget->slowest_input) {
        mt_buf_puts(buf, " in ");
        mt_utf8_add_printable(buf, mt_str_of(budget->slowest_input));
    }
    if (worst->finding) {
        struct mt_str text = mt_buf_str(&worst->finding->text);
        text.size -= mt_str_ends(text, ".");
        mt_buf_puts(buf, " (");
        mt_utf8_add_printable(buf, text);
        mt_buf_char(buf, ')');
    }
}

static void put_job(struct mt_buf *buf, const struct mt_budget *budget)
{
    mt_buf_printf(buf,
                  "; a response ends at a wait for a lock, and the same limit on 'job' would %s",
                  budget->job_verdict == MT_BROKEN ? "be broken" : "not be proven");
    if (budget->job.known)
        put_figure(buf, &budget->job, MT_UNIT_NS);
}

static void put_frames(struct mt_buf *buf, const struct mt_budget *budget)
{
    const struct mt_budget_frames *frames = &budget->frames;
    int64_t all = mt_add_clamped(frames->whole, frames->cut);
    mt_buf_printf(buf, "; %s of %s frame%s late", mt_label_count(frames->late).text,
                  mt_label_count(all).text, mt_plural(all));
    if (frames->assumed)
        mt_buf_puts(buf, " (estimated, for 60 Hz)");
    if (frames->delayed)
        mt_buf_printf(buf, "; %s more began too long after the vsync",
                      mt_label_count(frames->delayed).text);
    if (frames->cut)
        mt_buf_printf(buf, "; %s not seen from start to end", mt_label_count(frames->cut).text);
    if (frames->idle_stretches && budget->rule->metric->unit == MT_UNIT_FPS)
        mt_buf_printf(buf, "; %s in %s pause%s between frames left out",
                      mt_label_duration(frames->idle_ns).text,
                      mt_label_count(frames->idle_stretches).text,
                      mt_plural(frames->idle_stretches));
}

/* A trace does not tell how long the program went on after its last event. */
static void put_unseen_end(struct mt_buf *buf, const struct mt_report *report,
                           const struct mt_budget *budget)
{
    int64_t unfinished = budget->row->unfinished_calls;
    const char *end =
        report->trace->selection.to.given ? "the end of the window" : "the last event";
    if (unfinished > 0)
        mt_buf_printf(buf, "; %s unfinished call%s open at %s, and time after that is not seen",
                      mt_label_count(unfinished).text, unfinished == 1 ? " was" : "s were", end);
    else if (budget->verdict == MT_MET && budget->rule->metric->is_about_periods)
        mt_buf_printf(buf, "; time after %s is not seen", end);
}

void mt_budget_describe(struct mt_buf *buf, const struct mt_report *report,
                        const struct mt_budget *budget)
{
    mt_budget_describe_subject(buf, budget);
    mt_buf_puts(buf, ": ");
    put_verdict(buf, report, budget);
    if (budget->figure.known)
        put_figure(buf, &budget->figure, budget->rule->metric->unit);
    if (budget->figure.in_kernel_ns)
        mt_buf_printf(buf, ", of which %s in kernel spans",
                      mt_label_duration(budget->figure.in_kernel_ns).text);
    if (budget->figure.cut_delays)
        mt_buf_printf(buf, "; %s of %s not seen from start to end",
                      mt_label_count(budget->figure.cut_delays).text,
                      mt_label_count(budget->figure.delays).text);
    if (budget->frames.whole || budget->frames.cut)
        put_frames(buf, budget);
    if (budget->job_verdict != MT_MET)
        put_job(buf, budget);
    const struct mt_report_row *row = budget->row;
    if (row && row->estimated_calls)
        mt_buf_printf(buf, "; %s of %s calls not valid", mt_label_count(row->estimated_calls).text,
                      mt_label_count(row->calls).text);
    if (row)
        put_unseen_end(buf, report, budget);
    if (mt_trace_quality(report->trace) != MT_VALID)
        mt_buf_printf(buf, "; the trace is %s", mt_quality_name(mt_trace_quality(report->trace)));
    if (row && mt_budget_blames_slowest(budget))
        put_slowest(buf, report, budget);
    if (mt_budget_blames_worst(budget) && budget->figure.worst.known)
        put_worst(buf, report, budget);
    if (mt_budget_blames_worst(budget) && budget->worst_case.not_kept)
        mt_buf_puts(buf, "; the capture has not kept its events");
    struct mt_coverage coverage = mt_coverage_of(report->trace);
    mt_buf_puts(buf, "; covers ");
    mt_coverage_describe(buf, &coverage);
}

void mt_report_describe_input(struct mt_buf *buf, const struct mt_report *report)
{
    struct mt_coverage coverage = mt_coverage_of(report->trace);
    mt_buf_printf(buf, "the trace is %s, and covers ",
                  mt_quality_name(mt_trace_quality(report->trace)));
    mt_coverage_describe(buf, &coverage);
    const struct mt_intern *notes = &report->trace->warnings.texts;
    for (size_t i = 0; report->input_failed && i < notes->strings.count; i++) {
        mt_buf_puts(buf, "; ");
        mt_utf8_add_printable(buf, notes->strings.items[i]);
    }
}

static void put_markdown_table(struct mt_buf *buf, const struct mt_report *report)
{
    struct mt_table table;
    struct mt_buf line = {0};
    bool has_cases = false;
    for (size_t i = 0; i < report->budgets->list.count; i++)
        has_cases |= mt_budget_has_case(&report->budgets->list.items[i]);
    mt_table_init(&table, has_cases ? "verdict|<budget|<to see why" : "verdict|<budget");
    if (report->input_gates) {
        mt_buf_printf(&line, "%s: ", report->input_gates);
        mt_report_describe_input(&line, report);
        mt_table_text(&table, report->input_failed ? MT_STR("**FAILED**") : MT_STR("passed"));
        mt_table_text(&table, mt_buf_str(&line));
        if (has_cases)
            mt_table_text(&table, MT_STR(""));
    }
    for (size_t i = 0; i < report->budgets->list.count; i++) {
        const struct mt_budget *budget = &report->budgets->list.items[i];
        line.size = 0;
        mt_budget_describe(&line, report, budget);
        mt_table_text(&table, budget->verdict == MT_MET ? MT_STR("passed") : MT_STR("**FAILED**"));
        mt_table_text(&table, mt_buf_str(&line));
        line.size = 0;
        if (mt_budget_has_case(budget))
            mt_budget_add_why(&line, budget);
        if (has_cases)
            mt_table_text(&table, mt_buf_str(&line));
    }
    mt_buf_puts(buf, "\nBudgets\n");
    mt_table_finish_as(&table, true, buf);
    buf->failed |= line.failed;
    mt_buf_deinit(&line);
}

void mt_report_put_budgets(struct mt_buf *buf, const struct mt_report *report)
{
    if (report->options.markdown && report->budgets &&
        (report->budgets->list.count || report->input_gates)) {
        put_markdown_table(buf, report);
        return;
    }
    for (size_t i = 0; report->budgets && i < report->budgets->list.count; i++) {
        mt_buf_puts(buf, i ? "  " : "\nBudgets\n  ");
        const struct mt_budget *budget = &report->budgets->list.items[i];
        mt_budget_describe(buf, report, budget);
        if (mt_budget_has_case(budget)) {
            mt_buf_puts(buf, "\n    ");
            mt_budget_add_why(buf, budget);
        }
        mt_buf_char(buf, '\n');
    }
}
