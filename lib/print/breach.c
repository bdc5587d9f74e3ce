#include "print/breach.h"

#include "base/utf8.h"
#include "print/report.h"

static void put_case(struct mt_buf *buf, const struct mt_breach *breach)
{
    const struct mt_budget_metric *metric = breach->rule->metric;
    const char *what = metric->single == MT_SINGLE_CALL ? "call" : metric->name;
    const char *bound = breach->at_least ? "at least " : "";
    struct mt_label figure = metric->unit == MT_UNIT_NS ? mt_label_duration(breach->value.integer)
                                                        : mt_label_value(breach->value);
    if (breach->stage == MT_BREACH_ENDED)
        mt_buf_printf(buf, "the %s that was open took %s%s", what, bound, figure.text);
    else if (breach->stage == MT_BREACH_STILL_OPEN)
        mt_buf_printf(buf, "BROKEN by a %s that is still open after %s", what, figure.text);
    else if (metric->single == MT_SINGLE_CALL_CPU)
        mt_buf_printf(buf, "BROKEN by a call with %s%s of CPU time", bound, figure.text);
    else if (metric->single == MT_SINGLE_STACK)
        mt_buf_printf(buf, "BROKEN by a stack of %s bytes", figure.text);
    else
        mt_buf_printf(buf, "BROKEN by a %s of %s%s", what, bound, figure.text);
}

static void put_place(struct mt_buf *buf, const struct mt_report *report,
                      const struct mt_breach *breach)
{
    struct mt_buf stack = {0};
    struct mt_report_call call = {.path = breach->path,
                                  .stack = mt_trace_track(report->trace, breach->track)->name};
    mt_report_add_stack(&stack, report, &call);
    const char *separator = " in ";
    for (struct mt_str rest = mt_buf_str(&stack); rest.size; separator = " > ") {
        mt_buf_puts(buf, separator);
        mt_utf8_add_printable(buf, mt_str_split(&rest, '\0'));
    }
    mt_buf_deinit(&stack);
}

void mt_breach_describe(struct mt_buf *buf, const struct mt_report *report,
                        const struct mt_breach *breach)
{
    const struct mt_budget_metric *metric = breach->rule->metric;
    mt_budget_describe_subject(
        buf, &(struct mt_budget){.text = breach->rule->text,
                                 .name = mt_trace_name(report->trace, breach->name),
                                 .fit = breach->by_glob ? MT_FITS_GLOB : MT_FITS_EXACTLY});
    mt_buf_puts(buf, ": ");
    put_case(buf, breach);
    mt_buf_printf(buf, ", %s %s s",
                  metric->unit == MT_UNIT_NS          ? "from"
                  : metric->single == MT_SINGLE_STACK ? "reported at"
                                                      : "at",
                  mt_label_seconds(breach->begin_ns).text);
    if (metric->single != MT_SINGLE_VALUE && metric->single != MT_SINGLE_STACK)
        put_place(buf, report, breach);
}
