/* print.h: formats the results of the commands as text, JSON or CSV. The formats that other tools
 * open, such as Perfetto's, are in lib/export. This header includes the module's public headers.
 *
 * A command opens a struct mt_output, calls one print function, and passes that function's error to
 * mt_output_end(). A function with "put" or "add" in its name only appends a part to a buffer or a
 * JSON writer. The buffer remembers a failure to allocate, so most of those return nothing.
 *
 *   report.h        mtrace report
 *   why.h           mtrace why
 *   differences.h   mtrace diff
 *   junit.h         the verdicts of both, for a CI system
 *   rows.h          mtrace query
 *   listing.h       mtrace decode; it is a sink, and prints each event as it arrives
 *   records.h       mtrace hitrace parse and filter, and decode of a kernel trace
 *   thread_index.h  mtrace hitrace index
 *   tasks.h         mtrace ffrt-agg
 *   revocations.h   mtrace backtrack
 *   crashes.h       mtrace symbolize, with symbolized.h
 *   annotations.h   a trace's remarks, phases, images and outages
 *   budget_why.h    the command that explains a broken budget
 *   shell_command.h commands to paste into a shell
 *   args.h          the arguments of an event */
#ifndef MT_PRINT_PRINT_H
#define MT_PRINT_PRINT_H

#include "print/annotations.h"
#include "print/args.h"
#include "print/budget_why.h"
#include "print/crashes.h"
#include "print/differences.h"
#include "print/listing.h"
#include "print/records.h"
#include "print/report.h"
#include "print/revocations.h"
#include "print/rows.h"
#include "print/symbolized.h"
#include "print/tasks.h"
#include "print/thread_index.h"

#endif
