/* live_analysis.h: runs the ordinary pipeline on its own thread, over a recording's bytes as they
 * are stored. The live table, the budgets and the summary of a stream all build on it.
 *
 *     mt_live_analysis_open(context, &options, &analysis);
 *     mt_live_analysis_put(), _put_arrival() and _flush()    from one thread at a time
 *     mt_live_analysis_end(analysis);                        the caller may then use its state
 *     mt_live_analysis_close(analysis);
 *
 * Bytes wait in a bounded backlog and reach the reader through a pipe, so the recorder never waits
 * for the analysis. If the backlog is full, they are skipped and counted. */
#ifndef MT_RECORD_LIVE_ANALYSIS_H
#define MT_RECORD_LIVE_ANALYSIS_H

#include "analysis/budget_watch.h"
#include "analysis/slowest.h"

/* Until mt_live_analysis_end() has returned, only the hooks may use this. */
struct mt_live_state {
    struct mt_trace trace;
    struct mt_report report;   /* it is not finished */
    struct mt_slowest slowest; /* empty unless `keeps_slowest` is set */
};

/* Each hook may be NULL, and is called on the analysis thread. An error ends the analysis. */
struct mt_live_client {
    /* Gets each event after the report and the slowest calls, and before `broken` is called for
     * it. */
    struct mt_sink sink;
    /* Called once, when the format is known and before the first event. */
    struct mt_error *(*begin)(void *state, struct mt_live_state *live);
    /* Called before the reader is asked for an event, when the sinks have all earlier ones. The
     * reader has consumed `offset` bytes, and may hold events of the latest of them. Skipped bytes
     * do not count. */
    struct mt_error *(*between)(void *state, struct mt_live_state *live, uint64_t offset);
    /* Called when the reader has fetched more bytes, before it decodes them. */
    struct mt_error *(*after_read)(void *state, struct mt_live_state *live);
    struct mt_error *(*broken)(void *state, struct mt_live_state *live,
                               const struct mt_breach *breach);
    void *state;
};

enum { MT_LIVE_CLIENTS = 3 };

/* Everything that this points to must outlive the analysis. */
struct mt_live_analysis_options {
    const char *name; /* of the source, for messages */
    const char *elf_path;
    struct mt_budgets *budgets; /* they are watched, and their calls are counted; may be NULL */
    struct mt_report_options report;
    bool keeps_slowest;
    bool waits;         /* the recorder waits for the analysis, so nothing is skipped */
    bool short_of_room; /* the size limit cannot hold the bytes that would wait after a loss */
    bool unhurried;     /* as in struct mt_read_options */
    bool only_rings;    /* any other input ends the analysis, without an error */
    bool quiet;         /* the trace keeps its warnings without showing them */
    struct mt_live_client clients[MT_LIVE_CLIENTS];
};

struct mt_live_analysis;

/* Starts the thread, and copies the options. A failure of the analysis is shown as a warning at
 * once, if the recording is still going on. */
struct mt_error *mt_live_analysis_open(struct mt_context *context,
                                       const struct mt_live_analysis_options *options,
                                       struct mt_live_analysis **out);

/* These three accept NULL. The first queues a copy of the bytes. */
void mt_live_analysis_put(struct mt_live_analysis *analysis, struct mt_str bytes);
/* Notes that a dump arrived at `host_ns`. It begins `back` bytes before the next ones to be put. */
void mt_live_analysis_put_arrival(struct mt_live_analysis *analysis, size_t back, int64_t host_ns);
/* Hands on as much as the thread can take. Call it several times a second. */
void mt_live_analysis_flush(struct mt_live_analysis *analysis);

/* Any thread may call these two. The first returns how many bytes the analysis did not get. */
int64_t mt_live_analysis_skipped(const struct mt_live_analysis *analysis);
bool mt_live_analysis_has_stopped(const struct mt_live_analysis *analysis);

/* Ends the input and waits for the thread. Returns the error that ended the analysis, which the
 * analysis owns, or NULL. It may be called again. */
const struct mt_error *mt_live_analysis_end(struct mt_live_analysis *analysis);

struct mt_live_state *mt_live_analysis_state(struct mt_live_analysis *analysis);

/* Ends the analysis without its backlog, if it has not ended, and frees it. Accepts NULL. */
void mt_live_analysis_close(struct mt_live_analysis *analysis);

#endif
