/* joined.h: one reader over several kernel traces of one machine, such as consecutive files.
 *
 * The files may come in any order. A record that two of them hold is given once, and the time that
 * lies between two of them is a loss on every CPU, which no source's health counts. */
#ifndef MT_HITRACE_JOINED_H
#define MT_HITRACE_JOINED_H

#include "hitrace/record.h"

/* Reads all the parts, and sets each source's `extent`. The new reader has the source of the first.
 * It borrows the parts, which must outlive it. The caller closes *out even after an error. */
struct mt_error *mt_records_join(struct mt_record_reader *const *parts, size_t count,
                                 struct mt_record_reader **out);

#endif
