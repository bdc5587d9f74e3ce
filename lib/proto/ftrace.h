/* ftrace.h: turns ftrace events in protobuf into kernel records.
 *
 * The events come in bundles of one CPU each, and the names of their threads can come last. So a
 * reader first adds everything that its input holds, in the input's order, and then takes the
 * records, which come in time order. Events beyond a fixed amount of memory go to a temporary file.
 * Damage inside a message is not an error: it is counted in the source's health. */
#ifndef MT_PROTO_FTRACE_H
#define MT_PROTO_FTRACE_H

#include "hitrace/record.h"

enum mt_proto_schema { MT_SCHEMA_PERFETTO, MT_SCHEMA_SMARTPERF };

struct mt_proto_ftrace;

/* Borrows a reader from mt_records_open(), for its registry and its source. The caller destroys
 * *out even after an error. */
struct mt_error *mt_proto_ftrace_create(struct mt_record_reader *records,
                                        enum mt_proto_schema schema, struct mt_proto_ftrace **out);
void mt_proto_ftrace_destroy(struct mt_proto_ftrace *ftrace); /* accepts NULL */

/* Adds Perfetto's FtraceEventBundle. Its times are put on the boot clock, by the bundles'
 * pairs of readings if it names another clock, and then `shift_ns` is added. */
struct mt_error *mt_proto_ftrace_add_bundle(struct mt_proto_ftrace *ftrace, struct mt_str bundle,
                                            int64_t shift_ns);

/* Adds Perfetto's FtraceStats, for the events that the kernel dropped or overwrote. */
struct mt_error *mt_proto_ftrace_add_stats(struct mt_proto_ftrace *ftrace, struct mt_str stats);

/* Adds Perfetto's ProcessTree, for the names and the processes of threads. */
struct mt_error *mt_proto_ftrace_add_process_tree(struct mt_proto_ftrace *ftrace,
                                                  struct mt_str tree);

/* Adds the kernel symbols in Perfetto's InternedData. Call it before adding the same packet's
 * bundle. It ignores the other tables. */
struct mt_error *mt_proto_ftrace_add_interned(struct mt_proto_ftrace *ftrace, struct mt_str data);

/* Adds Perfetto's SystemInfo, whose kernel version decides how later events' states are read. */
struct mt_error *mt_proto_ftrace_add_system_info(struct mt_proto_ftrace *ftrace,
                                                 struct mt_str info);

/* Adds SmartPerf's TracePluginResult. If that names the kernel's trace clock, such as "boot", it
 * sets *clock, which points into `result`. */
struct mt_error *mt_proto_ftrace_add_result(struct mt_proto_ftrace *ftrace, struct mt_str result,
                                            struct mt_str *clock);

/* Tells of a thread from any other source. `tgid` may be MT_UNKNOWN_ID, and `name` may be empty. */
struct mt_error *mt_proto_ftrace_add_thread(struct mt_proto_ftrace *ftrace, int64_t tid,
                                            int64_t tgid, struct mt_str name);

/* Returns the number of events added so far. */
int64_t mt_proto_ftrace_count(const struct mt_proto_ftrace *ftrace);

/* Works as the `next` of a record reader. Nothing may be added after the first call. */
struct mt_error *mt_proto_ftrace_next(struct mt_proto_ftrace *ftrace,
                                      const struct mt_record **record);

#endif
