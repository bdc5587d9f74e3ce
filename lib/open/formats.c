#include "open/formats.h"

#include "chrome/chrome.h"
#include "hiperf/hiperf.h"
#include "hitrace/hitrace.h"
#include "import/import.h"
#include "open/saved.h"
#include "proto/proto.h"
#include "ring/ring.h"
#include "tracedat/tracedat.h"

enum {
    TIMELINE = MT_HAS_NAMES | MT_HAS_TIMES | MT_HAS_CALLS,
    FIRMWARE = TIMELINE | MT_HAS_ADDRESSES | MT_HAS_BUILD_IDS | MT_HAS_RING,
    KERNEL_PROFILE = MT_HAS_NAMES | MT_HAS_TIMES | MT_HAS_SAMPLES | MT_HAS_KERNEL_CLOCK,
};

/* RAM can hold text of any kind, so it is probed before the text formats. */
static const struct row {
    const struct mt_format *format;
    const char *title;
    unsigned features;
} rows[] = {
    {&mt_saved_database_format, "a database", 0},
    {&mt_hitrace_sys_format, "a kernel trace", TIMELINE | MT_HAS_RAW_RECORDS},
    {&mt_tracedat_format, "a kernel trace", TIMELINE | MT_HAS_RAW_RECORDS},
    {&mt_htrace_format, "a SmartPerf trace", TIMELINE | MT_HAS_RAW_RECORDS},
    {&mt_perf_data_format, "a perf.data", KERNEL_PROFILE | MT_HAS_BUILD_IDS | MT_HAS_RAW_RECORDS},
    {&mt_saved_report_format, "a saved report", MT_HAS_NAMES | MT_HAS_CALLS | MT_HAS_RING},
    {&mt_perfetto_format, "a Perfetto trace", TIMELINE | MT_HAS_RAW_RECORDS},
    {&mt_ring_ram_format, "a firmware trace", FIRMWARE},
    {&mt_cpuprofile_format, "a JavaScript CPU profile", MT_HAS_NAMES | MT_HAS_TIMES},
    {&mt_chrome_format, "a Chrome JSON trace", TIMELINE},
    {&mt_function_graph_format, "a kernel trace", TIMELINE},
    {&mt_ftrace_text_format, "a kernel trace", TIMELINE},
    {&mt_hiperf_format, "a hiperf dump", TIMELINE | MT_HAS_SAMPLES | MT_HAS_RAW_RECORDS},
    {&mt_ring_binary_format, "a firmware trace", FIRMWARE},
    {&mt_perf_script_format, "a perf profile", KERNEL_PROFILE},
    {&mt_folded_format, "a folded profile", MT_HAS_NAMES},
    {&mt_chrome_after_banner_format, "a Chrome JSON trace", TIMELINE},
    {&mt_ring_log_format, "a firmware trace", FIRMWARE},
};

const struct mt_format *mt_format_at(size_t index)
{
    return index < MT_COUNT(rows) ? rows[index].format : NULL;
}

const char *mt_format_name_at(size_t index)
{
    for (size_t i = 0; i < MT_COUNT(rows); i++)
        if (rows[i].format->name && index-- == 0)
            return rows[i].format->name;
    return NULL;
}

static const struct row *row_of(const struct mt_format *format)
{
    static const struct row summary = {NULL, "a capture of metrics", FIRMWARE};
    for (size_t i = 0; i < MT_COUNT(rows); i++)
        if (rows[i].format == format)
            return &rows[i];
    return &summary;
}

const char *mt_format_title(const struct mt_format *format)
{
    return row_of(format)->title;
}

unsigned mt_format_features(const struct mt_format *format)
{
    return row_of(format)->features;
}
