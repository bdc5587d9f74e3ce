#include "record/live_summary.h"

#include <poll.h>

#include "capture/journal.h"
#include "capture/moment_keeper.h"
#include "capture/snapshot.h"
#include "capture/summarize.h"

enum {
    MOMENTS_BYTES = 16 * 1024 * 1024,
    MOST_UNREAD_BYTES = 64 * 1024 * 1024, /* more than the analysis lets wait */
    CATCH_UP_MS = 5,
};

/* Offsets count the bytes that the analysis has accepted. */
struct start {
    struct mt_arrival arrival;
    bool begins;
};

struct mt_live_summary {
    struct mt_context *context;
    int64_t every_bytes;
    bool has_size_limit;
    bool has_budgets;
    bool shares_analysis;
    atomic_bool active;

    /* These belong to the analysis thread. */
    struct mt_moment_keeper keeper;
    int64_t delivered; /* the offset at which the reader was when it gave its latest event */
    int64_t saved_changes;
    atomic_llong needed; /* no snapshot will end before this offset */

    /* These belong to the analysis thread while `ready` is false, and else to the writer's. */
    atomic_bool ready;
    struct mt_buf snapshot;
    struct mt_error *refusal; /* why the raw bytes should stay, if no summary is stored yet */
    int64_t covered;          /* the offset up to which the snapshot has the events */
    int64_t moments;
    int64_t cases;

    /* These belong to the writer's thread. */
    struct mt_buf unread;
    int64_t unread_offset;
    MT_VEC(struct start) starts; /* those within `unread` */
    bool wants_arrival;
    int64_t stored_at; /* the bytes received by the time of the latest snapshot */
};

static struct mt_error *take_snapshot(struct mt_live_summary *self, struct mt_live_state *live)
{
    struct mt_moments *moments = &self->keeper.moments;
    mt_error_destroy(self->refusal);
    self->refusal = mt_check_summarizable(&live->trace);
    self->covered = self->delivered;
    self->moments = mt_moments_count(moments);
    self->cases = moments->cases;
    self->saved_changes = self->keeper.changes;
    self->snapshot.size = 0;
    return mt_snapshot_save(
        (struct mt_summary){&live->trace, &live->report, &live->slowest, moments}, &self->snapshot);
}

static struct mt_error *on_begin(void *state, struct mt_live_state *live)
{
    struct mt_live_summary *self = state;
    self->keeper.trace = &live->trace;
    self->keeper.report = &live->report;
    return NULL;
}

static struct mt_error *on_between(void *state, struct mt_live_state *live, uint64_t offset)
{
    (void)live;
    ((struct mt_live_summary *)state)->delivered = (int64_t)offset;
    return NULL;
}

/* The reader has given all events that it decoded, so the counts in the trace match the report. A
 * new moment is saved soon, since the raw bytes would not give it again. */
static struct mt_error *on_read(void *state, struct mt_live_state *live)
{
    struct mt_live_summary *self = state;
    if (self->ready)
        return NULL;
    self->needed = self->delivered;
    int64_t new_bytes = self->delivered - self->covered;
    bool due = new_bytes >= self->every_bytes || self->keeper.changes != self->saved_changes;
    if (!self->active || !due || !new_bytes || !live->trace.has_time)
        return NULL;
    MT_TRY(take_snapshot(self, live));
    self->ready = true;
    return NULL;
}

static struct mt_error *on_breach(void *state, struct mt_live_state *live,
                                  const struct mt_breach *breach)
{
    (void)live;
    return mt_moment_keeper_add(&((struct mt_live_summary *)state)->keeper, breach);
}

enum { ROOM_TO_WAIT_BYTES = 2 * 1024 * 1024 };

struct mt_error *mt_live_summary_open(struct mt_context *context, size_t size_limit,
                                      struct mt_live_analysis_options *options,
                                      struct mt_live_summary **out)
{
    struct mt_live_summary *self = malloc(sizeof *self);
    if (!self)
        return mt_error_no_memory();
    size_t room = size_limit ? size_limit : SIZE_MAX;
    *self =
        (struct mt_live_summary){.context = context,
                                 .every_bytes = (int64_t)MT_MIN(room / 8, MT_SUMMARIZE_EVERY_BYTES),
                                 .has_size_limit = size_limit > 0,
                                 .has_budgets = options->budgets,
                                 .shares_analysis = options->budgets || options->clients[0].state,
                                 .keeper.most_bytes = MT_MIN(room / 2, MOMENTS_BYTES)};
    struct mt_live_client *client = &options->clients[MT_LIVE_CLIENTS - 1];
    *client = (struct mt_live_client){
        .begin = on_begin, .between = on_between, .after_read = on_read, .state = self};
    if (options->budgets) {
        client->sink = mt_moment_keeper_sink(&self->keeper);
        client->broken = on_breach;
    }
    options->keeps_slowest = true;
    options->report.top = MT_SUMMARY_GAPS;
    options->unhurried = !self->shares_analysis && !size_limit;
    options->short_of_room = room < ROOM_TO_WAIT_BYTES;
    options->quiet |= !self->shares_analysis;
    *out = self;
    return NULL;
}

bool mt_live_summary_shares_analysis(const struct mt_live_summary *summary)
{
    return summary->shares_analysis;
}

void mt_live_summary_start(struct mt_live_summary *summary, bool streamed)
{
    if (streamed || summary->has_budgets)
        summary->active = true;
}

bool mt_live_summary_is_active(const struct mt_live_summary *summary)
{
    return summary && summary->active;
}

static int64_t next_offset(const struct mt_live_summary *self)
{
    return self->unread_offset + (int64_t)self->unread.size;
}

static void forget_before(struct mt_live_summary *self, int64_t offset)
{
    size_t size = (size_t)(offset - self->unread_offset);
    if (size)
        memmove(self->unread.data, self->unread.data + size, self->unread.size -= size);
    self->unread_offset = offset;
    size_t kept = 0;
    for (size_t i = 0; i < self->starts.count; i++)
        if (self->starts.items[i].arrival.offset >= offset)
            self->starts.items[kept++] = self->starts.items[i];
    self->starts.count = kept;
}

struct mt_error *mt_live_summary_add_bytes(struct mt_live_summary *self, struct mt_str bytes)
{
    int64_t needed = MT_MAX(self->needed, next_offset(self) - MOST_UNREAD_BYTES);
    needed = MT_MIN(needed, next_offset(self));
    if (needed - self->unread_offset > (int64_t)self->unread.size / 2)
        forget_before(self, needed);
    mt_buf_add(&self->unread, bytes);
    return mt_buf_error(&self->unread);
}

struct mt_error *mt_live_summary_add_arrival(struct mt_live_summary *self, size_t back,
                                             int64_t host_ns, bool begins, bool *wanted)
{
    *wanted = self->wants_arrival;
    self->wants_arrival = false;
    return MT_VEC_PUSH(&self->starts,
                       (struct start){{next_offset(self) - (int64_t)back, host_ns}, begins});
}

/* Fills the new raw file with the bytes that the snapshot does not cover. */
static struct mt_error *store_rest(struct mt_live_summary *self, struct mt_store *store)
{
    forget_before(self, self->covered);
    MT_TRY(mt_store_pack(store, mt_buf_str(&self->unread)));
    self->wants_arrival = !self->starts.count;
    for (size_t i = 0; i < self->starts.count; i++) {
        struct mt_arrival arrival = self->starts.items[i].arrival;
        arrival.offset = self->starts.items[i].begins ? arrival.offset - self->covered : 0;
        if (!i || self->starts.items[i].begins)
            MT_TRY(mt_journal_add_arrival(store, arrival));
    }
    return NULL;
}

static struct mt_error *store_snapshot(struct mt_live_summary *self,
                                       const struct mt_live_analysis *analysis,
                                       struct mt_store *store, bool more_follows)
{
    struct mt_manifest *manifest = &store->manifest;
    if (self->refusal && !*manifest->files[MT_ROLE_SUMMARY].name) {
        mt_capture_keep_raw(self->context, store, self->refusal);
        self->active = false;
        return NULL;
    }
    manifest->counts.moments = self->moments;
    manifest->counts.broken_limits = self->cases;
    manifest->counts.skipped_bytes = mt_live_analysis_skipped(analysis);
    return mt_capture_store_summary(store, mt_buf_str(&self->snapshot), more_follows);
}

struct mt_error *mt_live_summary_store(struct mt_live_summary *self,
                                       struct mt_live_analysis *analysis, struct mt_store *store,
                                       int64_t *raw_bytes)
{
    if (!self->ready && self->has_size_limit && *raw_bytes >= 3 * self->every_bytes &&
        !mt_live_analysis_has_stopped(analysis)) {
        mt_live_analysis_flush(analysis);
        poll(NULL, 0, CATCH_UP_MS);
    }
    if (!self->ready)
        return NULL;
    if (store->manifest.counts.received_bytes == self->stored_at) /* its files are named so */
        return NULL;
    if (self->covered >= self->unread_offset && self->covered <= next_offset(self)) {
        self->stored_at = store->manifest.counts.received_bytes;
        MT_TRY(store_snapshot(self, analysis, store, true));
        if (!self->active)
            return NULL;
        MT_TRY(store_rest(self, store));
        *raw_bytes = (int64_t)self->unread.size;
        MT_TRY(mt_store_checkpoint(store));
    }
    self->ready = false;
    return NULL;
}

struct mt_error *mt_live_summary_finish(struct mt_live_summary *self,
                                        struct mt_live_analysis *analysis, struct mt_store *store)
{
    struct mt_live_state *live = mt_live_analysis_state(analysis);
    if (mt_live_analysis_end(analysis) || !live->trace.events)
        return NULL;
    MT_TRY(mt_moment_keeper_finish(&self->keeper));
    MT_TRY(take_snapshot(self, live));
    return store_snapshot(self, analysis, store, false);
}

void mt_live_summary_close(struct mt_live_summary *summary)
{
    if (!summary)
        return;
    mt_moment_keeper_deinit(&summary->keeper);
    mt_buf_deinit(&summary->snapshot);
    mt_error_destroy(summary->refusal);
    mt_buf_deinit(&summary->unread);
    MT_VEC_FREE(&summary->starts);
    free(summary);
}
