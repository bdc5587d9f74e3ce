/* source.h: reads the source lines around a frame, for --source-dir. */
#ifndef MT_CRASH_SOURCE_H
#define MT_CRASH_SOURCE_H

#include "crash/symbolizer.h"

/* Fills the empty `lines` with the numbered lines around a location, or warns that it cannot. */
struct mt_error *mt_source_lines_find(struct mt_context *context, struct mt_text_list directories,
                                      const struct mt_location *location, struct mt_buf *lines);

/* Call this after adding a frame to the crash. It fills crash->source and sets *found if that is
 * still empty, the new frame is user code in the stack that crashed, and its source file is under
 * one of the source directories. */
struct mt_error *mt_crash_find_source(struct mt_symbolizer *symbolizer, struct mt_crash *crash,
                                      bool *found);

#endif
