/* hitrace_log.h: the dated lines that hitrace prints around a trace on its standard output. */
#ifndef MT_IO_HITRACE_LOG_H
#define MT_IO_HITRACE_LOG_H

#include "base/str.h"

enum mt_hitrace_log {
    MT_LOG_UNDATED,
    MT_LOG_UNKNOWN, /* it may as well be a part of the trace */
    MT_LOG_PROGRESS,
    MT_LOG_TROUBLE,
};

enum mt_hitrace_log mt_hitrace_log_kind(struct mt_str line);

#endif
