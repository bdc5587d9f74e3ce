/* process_dump.h: the output of `ps` that a systrace page holds under the title PROCESS DUMP. */
#ifndef MT_HITRACE_PROCESS_DUMP_H
#define MT_HITRACE_PROCESS_DUMP_H

#include "event/trace.h"

/* A zeroed struct is empty. Of several rows about one ID, the last counts. */
struct mt_process_dump {
    enum { MT_DUMP_NO_TABLE, MT_DUMP_PROCESSES, MT_DUMP_THREADS } table; /* that is being read */
    struct mt_intern names;
    struct mt_map process_names; /* both give a number in `names`, plus 1 */
    struct mt_map thread_names;
    struct mt_map tgids;
};

/* Reads a heading or a row, and ignores any other line. */
struct mt_error *mt_process_dump_read(struct mt_process_dump *dump, struct mt_str line);

/* These return an empty string, or 0, for an ID that is not in the dump. */
struct mt_str mt_process_dump_process_name(const struct mt_process_dump *dump, int64_t pid);
struct mt_str mt_process_dump_thread_name(const struct mt_process_dump *dump, int64_t tid);
int64_t mt_process_dump_tgid(const struct mt_process_dump *dump, int64_t tid);

void mt_process_dump_deinit(struct mt_process_dump *dump);

#endif
