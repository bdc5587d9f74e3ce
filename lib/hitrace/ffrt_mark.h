/* ffrt_mark.h: the marks that FFRT, OpenHarmony's task runtime, writes. Older systems give them no
 * tag, so they are known by their shapes. */
#ifndef MT_HITRACE_FFRT_MARK_H
#define MT_HITRACE_FFRT_MARK_H

#include "hitrace/mark.h"

enum mt_ffrt_event {
    MT_FFRT_NONE,
    MT_FFRT_SUBMIT,
    MT_FFRT_READY,
    MT_FFRT_EXEC_BEGIN,
    MT_FFRT_SWITCH,
    MT_FFRT_BLOCK,
    MT_FFRT_WAKE,
    MT_FFRT_DONE,
    MT_FFRT_QUEUE_EXECUTE, /* a serial queue starts and finishes its item, inside the run */
    MT_FFRT_QUEUE_FINISH,
};

const char *mt_ffrt_event_name(enum mt_ffrt_event event);

struct mt_ffrt_mark {
    bool is_ffrt; /* by its tag or its shape */
    enum mt_ffrt_event event;
    int64_t gid;
    struct mt_str gid_text;
    struct mt_str label; /* of the task, or for a block, the reason */
    struct mt_str name;  /* the mark's, without the gid */
};

void mt_ffrt_mark_parse(const struct mt_mark *mark, struct mt_ffrt_mark *ffrt);

#endif
