/* location_text.h: formats source locations for the text of a rewritten report. */
#ifndef MT_CRASH_LOCATION_TEXT_H
#define MT_CRASH_LOCATION_TEXT_H

#include "crash/crash.h"
#include "crash/words.h"

/* Appends "a.cpp:3:9", leaving out a column or a line that is unknown. */
void mt_format_position(struct mt_buf *out, const struct mt_location *location);

/* Appends "f(int) at a.cpp:3:9". Each function that it was inlined into follows, after `separator`
 * and the words "inlined into". Appends nothing for a frame without locations. */
void mt_format_locations(struct mt_buf *out, const struct mt_resolved_frame *frame,
                         struct mt_str separator);

#endif
