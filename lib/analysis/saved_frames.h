/* saved_frames.h: loads what print/report_frames_json.c writes. It is private to saved_report.c. */
#ifndef MT_ANALYSIS_SAVED_FRAMES_H
#define MT_ANALYSIS_SAVED_FRAMES_H

#include "analysis/saved_values.h"

/* Loads the frames and the app starts. */
struct mt_error *mt_load_frames(struct mt_loader *loader, const json_t *document);

#endif
