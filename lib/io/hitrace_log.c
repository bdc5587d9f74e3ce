#include "io/hitrace_log.h"

enum mt_hitrace_log mt_hitrace_log_kind(struct mt_str line)
{
    static const char date[] = "9999/99/99 99:99:99 ";
    static const char *const progress[] = {
        "start capture, ",    "capture done, ",    "start to read trace.", "trace read done, ",
        "end capture trace.", "TraceFinish done.", "Trace Closed.",        "args: "};
    static const char *const trouble[] = {"error", "Error", "warning", "Warning", "Failed"};
    for (size_t i = 0; date[i]; i++)
        if (i == line.size || (mt_is_digit(line.data[i]) ? '9' : line.data[i]) != date[i])
            return MT_LOG_UNDATED;
    line = mt_str_tail(line, strlen(date));
    for (size_t i = 0; i < MT_COUNT(progress); i++)
        if (mt_str_starts(line, progress[i]))
            return MT_LOG_PROGRESS;
    for (size_t i = 0; i < MT_COUNT(trouble); i++)
        if (mt_str_starts(line, trouble[i]))
            return MT_LOG_TROUBLE;
    return mt_str_has(line, " enter, running_state is ") ? MT_LOG_PROGRESS : MT_LOG_UNKNOWN;
}
