/* notes.h: remarks and phases. They live in a file that no receipt covers, so a sealed capture
 * stays sealed. */
#ifndef MT_CAPTURE_NOTES_H
#define MT_CAPTURE_NOTES_H

#include "capture/capture.h"
#include "event/trace.h"

/* Adds the capture's notes to the trace's annotations, and makes the phase that the trace's
 * selection names, if any, its range. */
struct mt_error *mt_notes_load(struct mt_capture *capture, struct mt_trace *trace);

#endif
