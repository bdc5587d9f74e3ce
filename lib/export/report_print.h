/* report_print.h: a finished report as text, JSON or CSV. */
#ifndef MT_EXPORT_REPORT_PRINT_H
#define MT_EXPORT_REPORT_PRINT_H

#include "analysis/report.h"
#include "export/writer.h"

struct mt_error *mt_report_print_text(const struct mt_report *report, struct mt_output *output);
struct mt_error *mt_report_print_json(const struct mt_report *report, struct mt_output *output);
struct mt_error *mt_report_print_csv(const struct mt_report *report, struct mt_output *output);

extern const struct mt_writer mt_report_text_writer;
extern const struct mt_writer mt_report_json_writer;

#endif
