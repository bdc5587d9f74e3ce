/* report_waits.h: prints a report's findings, tasks, objects and heap. */
#ifndef MT_PRINT_REPORT_WAITS_H
#define MT_PRINT_REPORT_WAITS_H

#include "analysis/report.h"
#include "io/json_writer.h"

/* These append sections of the text report, or nothing if the report has no such data. */
void mt_report_put_findings(struct mt_buf *buf, const struct mt_report *report);
void mt_report_put_waits(struct mt_buf *buf, const struct mt_report *report);

/* These write members of the report's JSON object, and of a row of its "tracks". */
void mt_report_put_findings_json(struct mt_json *json, const struct mt_report *report);
void mt_report_put_resources_json(struct mt_json *json, const struct mt_report *report);
void mt_report_put_task_json(struct mt_json *json, const struct mt_report *report,
                             const struct mt_report_track *track);

#endif
