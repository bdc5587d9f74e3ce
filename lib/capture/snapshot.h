/* snapshot.h: saves the summary of a trace that is still being read. */
#ifndef MT_CAPTURE_SNAPSHOT_H
#define MT_CAPTURE_SNAPSHOT_H

#include "capture/summary.h"

/* Appends the summary that the recording would have if it ended here, and leaves the original able
 * to go on. The pairing must be between two events, or have ended. */
struct mt_error *mt_snapshot_save(struct mt_summary live, struct mt_buf *out);

#endif
