#include "record/live_table.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/jobs.h"
#include "base/utf8.h"
#include "io/escape.h"
#include "io/table.h"
#include "record/live_figures.h"

/* A serial port sends a start bit and a stop bit with each byte. */
enum { BITS_PER_BYTE = 10, STATUS_BYTES = 256, MOST_ALERTS = 3, MOST_ROWS = 200 };

#define INTERVAL_NS (MT_NS_PER_SECOND * 95 / 100) /* updates come at about every quarter */

struct mt_live_table {
    struct mt_context *context;
    const struct mt_screen *screen;
    size_t baud;
    struct mt_live_figures figures;
    pthread_t thread;
    bool running;

    /* These belong to the table's thread. */
    struct mt_live_sum bytes;
    int64_t interval_ns;
    int64_t advanced_ns; /* when the latest interval ended */
    int64_t fresh_ns;    /* when the latest one with events did */

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t changed;
    bool has_news, closing;
    struct mt_live_table_news news;
    char status[STATUS_BYTES];
};

static int64_t per_second(int64_t count, int64_t dur_ns)
{
    return dur_ns > 0 ? (int64_t)((double)count * MT_NS_PER_SECOND / (double)dur_ns + 0.5) : 0;
}

static void put_link(struct mt_buf *out, const struct mt_live_table *self)
{
    const struct mt_live_figures *figures = &self->figures;
    int64_t rate = per_second(self->bytes.recent, self->interval_ns);
    mt_buf_printf(out, "Link    %s/s", mt_label_size(rate).text);
    if (self->baud)
        mt_buf_printf(out, ", %s of %zu baud",
                      mt_label_percent(rate * BITS_PER_BYTE, (int64_t)self->baud).text, self->baud);
    mt_buf_printf(out, "\nEvents  %s/s in the latest %s of data",
                  mt_label_count(per_second(figures->events.recent, figures->seen_ns.recent)).text,
                  mt_label_duration(figures->seen_ns.recent).text);
    if (self->fresh_ns != self->advanced_ns)
        mt_buf_printf(out, ", %" PRId64 " s ago",
                      (self->advanced_ns - self->fresh_ns + MT_NS_PER_SECOND / 2) /
                          MT_NS_PER_SECOND);
    mt_buf_printf(out, "; %s in all\n", mt_label_count(figures->events.total).text);
}

static void put_losses(struct mt_buf *out, const struct mt_live_figures *figures)
{
    const struct {
        const struct mt_live_sum *sum;
        const char *what;
    } losses[] = {{&figures->dropped_events, "dropped on the device"},
                  {&figures->lost_events, "lost on the link"},
                  {&figures->bad_blocks, "bad blocks"}};
    const char *separator = "";
    mt_buf_puts(out, "Losses  ");
    for (size_t i = 0; i < MT_COUNT(losses); i++) {
        if (!losses[i].sum->total)
            continue;
        mt_buf_printf(out, "%s%s %s", separator, mt_label_count(losses[i].sum->total).text,
                      losses[i].what);
        if (losses[i].sum->recent)
            mt_buf_printf(out, " (+%s)", mt_label_count(losses[i].sum->recent).text);
        separator = ", ";
    }
    int64_t missing_ns = figures->missing_ns.total;
    if (missing_ns > 0)
        mt_buf_printf(out, "%s%s of the time missing", separator,
                      mt_label_percent(missing_ns, missing_ns + figures->seen_ns.total).text);
    mt_buf_puts(out, *separator || missing_ns > 0 ? "\n" : "none\n");
}

static void put_cores(struct mt_buf *out, const struct mt_live_figures *figures)
{
    if (!figures->cores.count || figures->seen_ns.recent <= 0)
        return;
    mt_buf_puts(out, "Busy    ");
    for (size_t core = 0; core < figures->cores.count; core++) {
        int64_t busy_ns = 0;
        for (size_t i = 0; i < figures->tasks.count; i++)
            if (figures->tasks.items[i].core == core && !figures->tasks.items[i].idle)
                busy_ns += figures->tasks.items[i].busy_ns.recent;
        mt_buf_printf(out, "%s%s", core ? ", " : "",
                      mt_label_percent(busy_ns, figures->seen_ns.recent).text);
        if (figures->cores.count > 1)
            mt_buf_printf(out, " of core %" PRId64, figures->cores.items[core].id);
    }
    mt_buf_char(out, '\n');
}

static void put_alerts(struct mt_buf *out, const struct mt_live_figures *figures)
{
    for (size_t i = 0; i < MT_MIN(figures->broken.count, MOST_ALERTS); i++) {
        const struct mt_live_limit *limit = &figures->broken.items[i];
        mt_buf_puts(out, "BROKEN  ");
        mt_escape_line(out, mt_str_of(limit->rule->text));
        mt_buf_printf(out, ": %s time%s, last at %s s\n", mt_label_count(limit->cases).text,
                      mt_plural(limit->cases), mt_label_seconds(limit->latest_ns).text);
    }
    if (figures->broken.count > MOST_ALERTS)
        mt_buf_printf(out, "BROKEN  and %zu more\n", figures->broken.count - MOST_ALERTS);
    size_t count = 0;
    for (struct mt_str rest = mt_buf_str(&figures->findings); rest.size;) {
        struct mt_str line = mt_str_split(&rest, '\n');
        if (count++ >= MOST_ALERTS)
            continue;
        mt_buf_puts(out, "Finding ");
        mt_escape_line(out, line);
        mt_buf_char(out, '\n');
    }
    if (count > MOST_ALERTS)
        mt_buf_printf(out, "Finding and %zu more\n", count - MOST_ALERTS);
}

static bool is_busier(const struct mt_live_row *a, const struct mt_live_row *b)
{
    return a->busy_ns.recent != b->busy_ns.recent ? a->busy_ns.recent > b->busy_ns.recent
                                                  : a->busy_ns.before > b->busy_ns.before;
}

/* Fills `top` with the `wanted` busiest rows, of which there must be that many. */
static void find_busiest(const struct mt_live_row *rows, size_t count,
                         const struct mt_live_row **top, size_t wanted)
{
    for (size_t i = 0; i < count; i++) {
        size_t at = MT_MIN(i, wanted);
        for (; at && is_busier(&rows[i], top[at - 1]); at--)
            if (at < wanted)
                top[at] = top[at - 1];
        if (at < wanted)
            top[at] = &rows[i];
    }
}

/* The name comes last, so that a narrow window cuts nothing else. */
static void put_rows(struct mt_buf *out, const struct mt_live_figures *figures, bool of_tasks,
                     size_t shown)
{
    if (!shown)
        return;
    const struct mt_live_row *top[MOST_ROWS];
    size_t count = of_tasks ? figures->tasks.count : figures->functions.count;
    find_busiest(of_tasks ? figures->tasks.items : figures->functions.items, count, top, shown);
    bool has_cores = of_tasks && figures->cores.count > 1;
    char titles[128];
    int size = snprintf(titles, sizeof titles, "%s|overall|%s",
                        of_tasks                ? "CPU"
                        : figures->has_cpu_time ? "self CPU"
                                                : "self",
                        has_cores  ? "core|<task"
                        : of_tasks ? "<task"
                                   : "calls/s|longest|<function");
    if (shown < count)
        snprintf(titles + size, sizeof titles - (size_t)size, " (top %zu of %zu)", shown, count);
    struct mt_table table;
    mt_table_init(&table, titles);
    for (size_t i = 0; i < shown; i++) {
        mt_table_percent(&table, top[i]->busy_ns.recent, figures->seen_ns.recent);
        mt_table_percent(&table, top[i]->busy_ns.before, figures->seen_ns.before);
        if (has_cores)
            mt_table_count(&table, figures->cores.items[top[i]->core].id);
        if (!of_tasks) {
            mt_table_count(&table, per_second(top[i]->calls.recent, figures->seen_ns.recent));
            mt_table_duration(&table, top[i]->longest_ns ? top[i]->longest_ns : MT_UNKNOWN_NS);
        }
        mt_table_text(&table, mt_buf_str(&top[i]->name));
    }
    mt_buf_char(out, '\n');
    mt_table_finish(&table, out);
}

/* The two lists share the lines that are left. Each needs two for a blank line and its titles. */
static void put_lists(struct mt_buf *out, const struct mt_live_figures *figures, size_t rows)
{
    size_t used = figures->tasks.count ? 4 : 2;
    for (size_t i = 0; i < out->size; i++)
        used += out->data[i] == '\n';
    size_t room = MT_MIN(rows - MT_MIN(rows, used), MOST_ROWS);
    size_t for_functions = MT_MIN(figures->functions.count, room / 2);
    size_t tasks = MT_MIN(figures->tasks.count, room - for_functions);
    put_rows(out, figures, true, tasks);
    put_rows(out, figures, false, MT_MIN(figures->functions.count, room - tasks));
}

/* Leaves `out` empty until an interval has had events. */
static void put_table(struct mt_buf *out, struct mt_live_table *self,
                      struct mt_live_table_news news, size_t rows)
{
    struct mt_live_figures *figures = &self->figures;
    int64_t now_ns = mt_clock_steady_ns();
    if (now_ns - self->advanced_ns >= INTERVAL_NS) {
        self->interval_ns = now_ns - self->advanced_ns;
        self->advanced_ns = now_ns;
        self->bytes.total = news.received_bytes;
        mt_live_sum_advance(&self->bytes);
        if (mt_live_figures_advance(figures))
            self->fresh_ns = now_ns;
    }
    if (!self->fresh_ns)
        return;
    mt_buf_printf(out, "%s\n", news.status);
    if (news.analysis_stopped)
        mt_buf_puts(out, "The live analysis has stopped, so these figures are old.\n");
    else if (news.skipped_bytes)
        mt_buf_printf(out, "The live analysis has skipped %s, which shows here as losses.\n",
                      mt_label_size(news.skipped_bytes).text);
    put_link(out, self);
    put_losses(out, figures);
    put_cores(out, figures);
    put_alerts(out, figures);
    put_lists(out, figures, rows);
}

static void draw(struct mt_live_table *self, struct mt_live_table_news news)
{
    struct mt_buf lines = {0};
    size_t rows = self->screen->rows();
    pthread_mutex_lock(&self->figures.lock);
    put_table(&lines, self, news, rows);
    pthread_mutex_unlock(&self->figures.lock);
    if (lines.size)
        self->screen->show(mt_buf_c_str(&lines));
    else
        self->context->status(news.status);
    mt_buf_deinit(&lines);
}

static void *run(void *state)
{
    struct mt_live_table *self = state;
    for (;;) {
        char status[STATUS_BYTES];
        pthread_mutex_lock(&self->lock);
        while (!self->has_news && !self->closing)
            pthread_cond_wait(&self->changed, &self->lock);
        struct mt_live_table_news news = self->news;
        news.status = memcpy(status, self->status, sizeof status);
        bool closing = self->closing;
        self->has_news = false;
        pthread_mutex_unlock(&self->lock);
        if (closing)
            return NULL;
        draw(self, news);
    }
}

struct mt_error *mt_live_table_open(struct mt_context *context, const struct mt_screen *screen,
                                    size_t baud, struct mt_live_table **out)
{
    struct mt_live_table *self = malloc(sizeof *self);
    if (!self)
        return mt_error_no_memory();
    *self = (struct mt_live_table){.context = context,
                                   .screen = screen,
                                   .baud = baud,
                                   .figures.lock = PTHREAD_MUTEX_INITIALIZER,
                                   .running = true,
                                   .advanced_ns = mt_clock_steady_ns(),
                                   .lock = PTHREAD_MUTEX_INITIALIZER,
                                   .changed = PTHREAD_COND_INITIALIZER};
    int number = mt_thread_start(&self->thread, run, self);
    if (number) {
        free(self);
        return mt_error_system(number, "start a thread", "the live table");
    }
    *out = self;
    return NULL;
}

struct mt_live_client mt_live_table_client(struct mt_live_table *self)
{
    return mt_live_figures_client(&self->figures);
}

void mt_live_table_update(struct mt_live_table *self, struct mt_live_table_news news)
{
    pthread_mutex_lock(&self->lock);
    snprintf(self->status, sizeof self->status, "%s", news.status);
    self->news = news;
    self->has_news = true;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

void mt_live_table_hide(struct mt_live_table *self)
{
    if (!self || !self->running)
        return;
    pthread_mutex_lock(&self->lock);
    self->closing = true;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
    self->running = false;
    self->screen->show("");
}

void mt_live_table_close(struct mt_live_table *self)
{
    if (!self)
        return;
    mt_live_table_hide(self);
    mt_live_figures_deinit(&self->figures);
    free(self);
}
