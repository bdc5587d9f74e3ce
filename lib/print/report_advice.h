/* report_advice.h: prints the report's advice on configuring the tracer: the size of the ring, the
 * speed of a stream's link, the functions to exclude, and the cost of tracing. */
#ifndef MT_PRINT_REPORT_ADVICE_H
#define MT_PRINT_REPORT_ADVICE_H

#include "analysis/report.h"
#include "io/json_writer.h"

void mt_report_put_advice(struct mt_buf *buf, const struct mt_report *report);
void mt_report_put_advice_json(struct mt_json *json, const struct mt_report *report);

#endif
