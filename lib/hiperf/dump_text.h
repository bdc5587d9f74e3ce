/* dump_text.h: fills a dump from the text of `hiperf dump`. */
#ifndef MT_HIPERF_DUMP_TEXT_H
#define MT_HIPERF_DUMP_TEXT_H

#include "hiperf/dump.h"

/* Tells whether the first bytes of an input look like the text of a dump. */
bool mt_hiperf_is_dump(struct mt_str head);

/* Reads the whole input. Damaged samples are counted in the source's health. Returns an error if
 * the text is not a dump. Call mt_hiperf_deinit() in either case. */
struct mt_error *mt_hiperf_read(struct mt_hiperf_dump *dump, struct mt_input *input);

#endif
