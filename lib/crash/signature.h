/* signature.h: identifies a crash by the top functions of its stack, whichever build it is of. */
#ifndef MT_CRASH_SIGNATURE_H
#define MT_CRASH_SIGNATURE_H

#include "base/number.h"
#include "crash/crash.h"

/* Appends the text that identifies the crash: one line for each of the top functions in user code,
 * below the code that aborts, throws or panics. Appends nothing for a report without frames. */
struct mt_error *mt_crash_describe(const struct mt_crash *crash, struct mt_buf *description);

/* Whether a function, or a compiler's clone of it, is among `names`. Those are separated by spaces,
 * and a final * in one matches any text. */
bool mt_function_is_among(struct mt_str name, const char *names);

/* Returns the hash of a description as 16 hexadecimal digits. Users' scripts store these
 * signatures, so the hash function must never change. */
struct mt_label mt_crash_signature(struct mt_str description);

#endif
