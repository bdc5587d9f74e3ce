/* report_budgets_json.h: prints the verdicts on budgets as JSON. */
#ifndef MT_PRINT_REPORT_BUDGETS_JSON_H
#define MT_PRINT_REPORT_BUDGETS_JSON_H

#include "analysis/report.h"
#include "io/json_writer.h"

/* Writes the member "budgets" of the report's object. */
void mt_report_put_budgets_json(struct mt_json *json, const struct mt_report *report);

/* A verdict shares these two with other parts of the report. The first writes the member "slowest",
 * which is null if `row` is NULL. */
void mt_report_put_slowest_json(struct mt_json *json, const struct mt_report *report,
                                const struct mt_report_row *row);
void mt_value_put_json(struct mt_json *json, const char *key, struct mt_value value);

#endif
