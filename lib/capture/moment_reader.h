/* moment_reader.h: reads the moments that a summary has kept, as ordinary events. The time outside
 * them is given as gaps. */
#ifndef MT_CAPTURE_MOMENT_READER_H
#define MT_CAPTURE_MOMENT_READER_H

#include "capture/moments.h"
#include "event/reader.h"

/* The source's trace holds the totals of the whole recording. If the source is `summarized`, they
 * are the same again after the pairing. Otherwise they are cleared, and become those of the
 * moments. The reader borrows `moments`. If this sets *out, close that reader even after an error.
 */
struct mt_error *mt_moment_reader_open(const struct mt_moments *moments, struct mt_source *source,
                                       struct mt_reader **out);

#endif
