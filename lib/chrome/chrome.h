/* chrome.h: reads JSON in Chrome's Trace Event Format. mtrace-inputs(7) describes what is accepted.
 *
 * The entry points are two rows of the table in open/formats.c. The probe
 * recognizes the JSON (start.h), and the open function returns a reader. The events of a file can
 * come in any order, so opening reads the whole input. The steps are:
 *
 * 1. document.h scans the events with members.h and args.h, on several threads if it can
 *    (scan_ahead.h), and gets past invalid JSON with damage.h. parse.h turns each event into a
 *    compact row, and puts the rows in a sorter (rows.h).
 *    mtrace_events.h handles the special events in files that mtrace exported.
 * 2. prepass.h goes over the sorted rows once, for files that need a look-ahead.
 * 3. As the caller asks for events, order.h orders the rows that share a timestamp, row_reader.h
 *    converts them, and nest.h makes the spans of each thread nest.
 *
 * The comments here name events by their phase, the "ph" member: B and E begin and end a span, X is
 * a complete span with a duration, and b and e begin and end an asynchronous span. */
#ifndef MT_CHROME_CHROME_H
#define MT_CHROME_CHROME_H

#include "event/format.h"

extern const struct mt_format mt_chrome_format;

/* The same JSON after other text. Other formats can hold such JSON, so they are probed first. */
extern const struct mt_format mt_chrome_after_banner_format;

#endif
