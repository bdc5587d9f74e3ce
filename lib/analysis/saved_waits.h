/* saved_waits.h: loads what print/report_waits_json.c writes. It is private to saved_report.c. */
#ifndef MT_ANALYSIS_SAVED_WAITS_H
#define MT_ANALYSIS_SAVED_WAITS_H

#include "analysis/saved_values.h"

/* Loads the members of a row of "tracks" that only a thread has. */
struct mt_error *mt_load_task(struct mt_loader *loader, const json_t *object, mt_track_id id);

/* Loads the findings, the objects and the heap. */
struct mt_error *mt_load_waits(struct mt_loader *loader, const json_t *document);

#endif
