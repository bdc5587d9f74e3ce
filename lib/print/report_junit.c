/* Prints the verdicts of a report's gates as JUnit XML. */
#include "analysis/budget.h"
#include "print/budget_why.h"
#include "print/junit.h"
#include "print/report.h"

static void add_case(struct mt_junit *junit, struct mt_buf *name, enum mt_junit_result result,
                     struct mt_buf *message)
{
    mt_junit_add(junit, mt_buf_str(name), result, mt_buf_str(message));
    junit->cases.failed |= name->failed || message->failed;
    name->size = message->size = 0;
}

struct mt_error *mt_report_print_junit(const struct mt_report *report, struct mt_output *output)
{
    struct mt_junit junit = {.suite = "mtrace.report"};
    struct mt_buf name = {0};
    struct mt_buf message = {0};
    if (report->input_gates) {
        mt_buf_puts(&name, report->input_gates);
        mt_report_describe_input(&message, report);
        add_case(&junit, &name, report->input_failed ? MT_JUNIT_FAILED : MT_JUNIT_PASSED, &message);
    }
    for (size_t i = 0; i < report->budgets->list.count; i++) {
        const struct mt_budget *budget = &report->budgets->list.items[i];
        mt_budget_describe_subject(&name, budget);
        mt_budget_describe(&message, report, budget);
        if (mt_budget_has_case(budget)) {
            mt_buf_puts(&message, "; ");
            mt_budget_add_why_hint(&message, budget);
        }
        add_case(&junit, &name, budget->verdict == MT_MET ? MT_JUNIT_PASSED : MT_JUNIT_FAILED,
                 &message);
    }
    for (int activity = 0; activity < MT_CALLED; activity++) {
        if (!report->quiet.names[activity].strings.count)
            continue;
        mt_buf_puts(&name, activity == MT_NEVER_SEEN ? "tasks that never ran"
                                                     : "tasks that made no traced call");
        mt_report_describe_quiet_tasks(&message, report, activity);
        add_case(&junit, &name, MT_JUNIT_SKIPPED, &message);
    }
    mt_buf_deinit(&name);
    mt_buf_deinit(&message);
    return mt_junit_print(&junit, output);
}
