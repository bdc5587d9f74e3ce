/* assertion.h: reads what a failed assertion passed to the function that reports it. */
#ifndef MT_POSTMORTEM_ASSERTION_H
#define MT_POSTMORTEM_ASSERTION_H

#include "postmortem/backtrace.h"

/* `failure` is the call of that function, and `caller` the next one, or NULL. Corrects the caller's
 * `place`, whose file may then be in `file`, and appends the expression if it is known. */
void mt_assertion_read(const struct mt_device *device, const struct mt_call_frame *failure,
                       const struct mt_call_frame *caller, struct mt_location *place,
                       struct mt_buf *file, struct mt_buf *expression);

#endif
