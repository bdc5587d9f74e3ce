#include "print/report_budgets_json.h"

#include "analysis/budget.h"
#include "print/budget_why.h"
#include "print/coverage_json.h"
#include "print/stats_json.h"

void mt_report_put_slowest_json(struct mt_json *json, const struct mt_report *report,
                                const struct mt_report_row *row)
{
    if (!row || (!row->slowest.path && !row->slowest.stack)) {
        mt_json_text(json, "slowest", NULL);
        return;
    }
    mt_json_open(json, "slowest", '{');
    mt_json_int(json, "ts_ns", row->slowest.begin_ns);
    mt_json_int(json, "dur_ns", row->slowest.total_ns);
    mt_json_text(json, "quality", mt_quality_name(row->slowest.quality));
    struct mt_buf stack = {0};
    mt_report_add_stack(&stack, report, &row->slowest);
    struct mt_str rest = mt_buf_str(&stack);
    mt_json_str(json, "track", mt_str_split(&rest, '\0'));
    mt_json_open(json, "stack", '[');
    while (rest.size)
        mt_json_str(json, NULL, mt_str_split(&rest, '\0'));
    mt_json_close(json, ']');
    mt_json_close(json, '}');
    json->buf->failed |= stack.failed;
    mt_buf_deinit(&stack);
}

void mt_value_put_json(struct mt_json *json, const char *key, struct mt_value value)
{
    if (value.is_real)
        mt_json_double(json, key, value.real);
    else
        mt_json_int(json, key, value.integer);
}

static void put_figure(struct mt_json *json, const struct mt_figure *figure,
                       enum mt_budget_unit unit)
{
    static const char *const keys[] = {
        [MT_UNIT_NS] = "value_ns", [MT_UNIT_CALLS] = "calls",     [MT_UNIT_COUNT] = "count",
        [MT_UNIT_BYTES] = "bytes", [MT_UNIT_PERCENT] = "percent", [MT_UNIT_FPS] = "fps",
        [MT_UNIT_NONE] = "value"};
    if (!figure->known)
        mt_json_text(json, keys[unit], NULL);
    else if (unit == MT_UNIT_PERCENT)
        mt_json_rounded(json, keys[unit], figure->value.real, 3);
    else
        mt_value_put_json(json, keys[unit], figure->value);
}

static void put_worst(struct mt_json *json, const struct mt_worst_case *worst)
{
    if (!worst->known)
        return;
    mt_json_open(json, "worst", '{');
    mt_json_int(json, "ts_ns", worst->ts_ns);
    mt_json_known(json, "dur_ns", worst->dur_ns);
    mt_json_text(json, "quality", mt_quality_name(worst->quality));
    mt_json_close(json, '}');
}

static void put_job(struct mt_json *json, const struct mt_budget *budget)
{
    if (budget->job_verdict == MT_MET)
        return;
    mt_json_open(json, "job", '{');
    mt_json_text(json, "verdict", mt_verdict_name(budget->job_verdict));
    put_figure(json, &budget->job, MT_UNIT_NS);
    put_worst(json, &budget->job.worst);
    mt_json_close(json, '}');
}

static void put_why(struct mt_json *json, const struct mt_budget *budget)
{
    struct mt_buf command = {0};
    if (mt_budget_has_case(budget) && mt_budget_why_can_run(budget))
        mt_budget_add_why(&command, budget);
    mt_json_text(json, "why", command.size ? mt_buf_c_str(&command) : NULL);
    json->buf->failed |= command.failed;
    mt_buf_deinit(&command);
}

void mt_report_put_budgets_json(struct mt_json *json, const struct mt_report *report)
{
    struct mt_coverage coverage = mt_coverage_of(report->trace);
    mt_json_open(json, "budgets", '[');
    for (size_t i = 0; report->budgets && i < report->budgets->list.count; i++) {
        const struct mt_budget *budget = &report->budgets->list.items[i];
        mt_json_open(json, NULL, '{');
        mt_json_text(json, "budget", budget->text);
        if (budget->name.data)
            mt_json_str(json, "name", budget->name);
        else
            mt_json_text(json, "name", NULL);
        mt_json_text(json, "verdict", mt_verdict_name(budget->verdict));
        mt_json_text(json, "reason", mt_doubt_text(budget->doubt));
        put_figure(json, &budget->figure, budget->rule->metric->unit);
        mt_coverage_put_json(json, "coverage", &coverage);
        mt_report_put_slowest_json(json, report, budget->row);
        put_worst(json, &budget->figure.worst);
        put_job(json, budget);
        put_why(json, budget);
        mt_json_close(json, '}');
    }
    mt_json_close(json, ']');
}
