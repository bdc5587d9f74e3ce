#include "base/utf8.h"
#include "io/table.h"
#include "print/why.h"
#include "print/why_words.h"

enum {
    MOST_CAUSES = 10,
    MOST_PARTS = 3,
    MOST_CALLEES = 10,
    MOST_FINDINGS = 5,
    MOST_SIBLINGS = 6,
    MOST_LINKS = 40,
    MOST_LEVELS = 8,   /* of a longer chain, only this many waits and its end are shown */
    LEAST_SHARE = 100, /* less than a hundredth is not worth a row */
    LEAST_LINK_SHARE = 40,
};

struct printer {
    struct mt_buf *buf;
    const struct mt_trace *trace;
    struct mt_table table;
    struct mt_buf cell;
    int64_t whole_ns;
    size_t links;
};

static void end_cell(struct printer *self)
{
    mt_table_text(&self->table, mt_buf_str(&self->cell));
    self->cell.size = 0;
}

static void put_share(struct printer *self, int64_t dur_ns)
{
    mt_table_duration(&self->table, dur_ns);
    mt_table_percent(&self->table, dur_ns, self->whole_ns);
}

static void put_quality(struct printer *self, enum mt_quality quality)
{
    if (quality != MT_VALID && quality != MT_MISSING)
        mt_buf_printf(&self->cell, "%s[%s]", self->cell.size ? " " : "", mt_quality_name(quality));
}

static void put_place(struct printer *self, const struct mt_cause *cause,
                      const struct mt_cause_part *part)
{
    struct mt_buf *cell = &self->cell;
    if (part->track && (cause->several_tracks || cause->kind == MT_CAUSE_MISSING)) {
        mt_why_put_track(cell, self->trace, part->track, false);
        mt_buf_puts(cell, ": ");
    }
    if (part->span)
        mt_why_put_span(cell, self->trace, part->path);
    else
        mt_buf_puts(cell, part->track ? "no span" : "-");
    if (part->object) {
        mt_buf_puts(cell, ", for ");
        mt_why_put_track(cell, self->trace, part->object, true);
    }
    if (part->reason && mt_trace_track(self->trace, part->track)->kind == MT_TRACK_THREAD) {
        mt_buf_puts(cell, ", in the kernel's ");
        mt_why_put_reason(cell, self->trace, part->reason);
    }
}

static void put_cause_track(struct printer *self, const struct mt_cause *cause)
{
    if (cause->several_tracks)
        mt_why_put_name(&self->cell, mt_trace_track_name(self->trace, cause->track));
    else if (cause->track)
        mt_why_put_track(&self->cell, self->trace, cause->track, false);
    else
        mt_buf_puts(&self->cell, cause->kind == MT_CAUSE_PREEMPTED ? "(idle CPU)" : "-");
    end_cell(self);
}

/* `calls` is the number of answers that the causes add up, if there are several. */
static void put_cause(struct printer *self, const struct mt_cause *cause, size_t calls)
{
    for (size_t i = 0; i < MT_MIN(cause->part_count, MOST_PARTS); i++) {
        const struct mt_cause_part *part = &cause->parts[i];
        if (i && part->dur_ns < self->whole_ns / LEAST_SHARE)
            break;
        if (i) {
            for (int column = calls ? 0 : 1; column < 5; column++)
                end_cell(self);
        } else {
            if (calls)
                mt_table_printf(&self->table, "%zu of %zu", cause->chains, calls);
            put_share(self, cause->dur_ns);
            mt_buf_puts(&self->cell, mt_cause_kind_name(cause->kind));
            put_quality(self, cause->quality);
            end_cell(self);
            put_cause_track(self, cause);
        }
        put_place(self, cause, part);
        if (cause->part_count > 1)
            mt_buf_printf(&self->cell, " (%s)", mt_label_duration(part->dur_ns).text);
        end_cell(self);
    }
}

static void put_causes(struct printer *self, const struct mt_causes *causes, size_t calls)
{
    mt_table_init(&self->table,
                  calls ? "calls|time|share|<cause|<track|<in" : "time|share|<cause|<track|<in");
    size_t shown = 0;
    int64_t rest_ns = 0;
    for (size_t i = 0; i < causes->list.count; i++) {
        const struct mt_cause *cause = &causes->list.items[i];
        bool matters = calls ? cause->chains > 0
                             : causes->list.count <= MOST_CAUSES ||
                                   cause->dur_ns >= self->whole_ns / LEAST_SHARE;
        if (!i || (shown < MOST_CAUSES && matters)) {
            put_cause(self, cause, calls);
            shown++;
        } else {
            rest_ns = mt_add_clamped(rest_ns, cause->dur_ns);
        }
    }
    mt_table_finish(&self->table, self->buf);
    if (shown < causes->list.count)
        mt_buf_printf(self->buf, "  The other %s took %s (%s); --format json lists them.\n",
                      mt_label_count((int64_t)(causes->list.count - shown)).text,
                      mt_label_duration(rest_ns).text,
                      mt_label_percent(rest_ns, self->whole_ns).text);
}

static void start_link_row(struct printer *self, int64_t dur_ns, size_t level)
{
    self->links++;
    put_share(self, dur_ns);
    mt_buf_repeat(&self->cell, ' ', 2 * level);
}

static void put_link(struct printer *self, const struct mt_link *link, size_t level)
{
    start_link_row(self, link->dur_ns, level);
    if (mt_trace_track(self->trace, link->is.thread)->kind == MT_TRACK_ASYNC)
        mt_buf_puts(&self->cell, "it");
    else
        mt_why_put_track(&self->cell, self->trace, link->is.thread, true);
    mt_buf_char(&self->cell, ' ');
    mt_why_put_activity(&self->cell, self->trace, link);
    put_quality(self, link->first_child ? MT_VALID : link->quality);
    end_cell(self);
}

static void put_end_of_chain(struct printer *self, const struct mt_link *links,
                             const struct mt_link *parent, size_t level)
{
    const struct mt_link *last = &links[parent->first_child];
    while (last->first_child)
        last = &links[last->first_child];
    if (last->depth > parent->depth + 1) {
        start_link_row(self, parent->dur_ns, level);
        mt_buf_printf(&self->cell, "... the longest branch goes on through %s more wait%s, to:",
                      mt_label_count(last->depth - parent->depth - 1).text,
                      mt_plural(last->depth - parent->depth - 1));
        end_cell(self);
    }
    put_link(self, last, level);
}

/* NOLINTNEXTLINE(misc-no-recursion): at most MOST_LEVELS deep */
static void put_children(struct printer *self, const struct mt_link *links,
                         const struct mt_link *parent, size_t level)
{
    if (level == MOST_LEVELS) {
        put_end_of_chain(self, links, parent, level);
        return;
    }
    int64_t rest_ns = parent->dur_ns;
    uint32_t id = parent->first_child;
    for (size_t shown = 0; id; id = links[id].next_sibling, shown++) {
        if (shown && (shown == MOST_SIBLINGS || (level && self->links >= MOST_LINKS) ||
                      links[id].dur_ns < self->whole_ns / LEAST_LINK_SHARE))
            break;
        put_link(self, &links[id], level);
        rest_ns -= links[id].dur_ns;
        if (links[id].first_child && links[id].dur_ns >= self->whole_ns / LEAST_LINK_SHARE)
            put_children(self, links, &links[id], level + 1);
    }
    if (!id || rest_ns < self->whole_ns / LEAST_SHARE)
        return;
    int64_t others = 0;
    for (; id; id = links[id].next_sibling)
        others++;
    start_link_row(self, rest_ns, level);
    mt_buf_printf(&self->cell, "%s shorter part%s", mt_label_count(others).text, mt_plural(others));
    end_cell(self);
}

static void put_chain(struct printer *self, const struct mt_chain *chain)
{
    mt_buf_puts(self->buf, "\nChain: under each wait is what its waker did meanwhile\n");
    mt_table_init(&self->table, "time|share|<what happened");
    self->links = 0;
    put_children(self, chain->links.items, chain->links.items, 0);
    mt_table_finish(&self->table, self->buf);
}

static void put_findings(struct printer *self, const struct mt_why_answer *answer)
{
    size_t count = answer->findings.count;
    if (!count)
        return;
    mt_buf_puts(self->buf, "\nFindings");
    if (count > MOST_FINDINGS)
        mt_buf_printf(self->buf, " (top %d of %zu)", MOST_FINDINGS, count);
    for (size_t i = 0; i < MT_MIN(count, MOST_FINDINGS); i++) {
        mt_buf_puts(self->buf, "\n  - ");
        const struct mt_finding *finding = answer->findings.items[i];
        mt_utf8_add_printable(self->buf, mt_buf_str(&finding->text));
        mt_buf_printf(self->buf, " At %s s.", mt_label_seconds(finding->ts_ns).text);
    }
    mt_buf_char(self->buf, '\n');
}

static void put_increase(struct printer *self, int64_t extra_ns)
{
    mt_table_printf(&self->table, "%s%s", extra_ns > 0 ? "+" : "",
                    mt_label_duration(extra_ns).text);
}

static void put_callee(struct printer *self, const struct mt_callee_difference *row, bool compares)
{
    if (compares) {
        put_increase(self, row->here.total_ns - row->typical.total_ns);
        put_increase(self, row->here.self_ns - row->typical.self_ns);
    }
    mt_table_duration(&self->table, row->here.total_ns);
    mt_table_duration(&self->table, !compares            ? row->here.self_ns
                                    : row->typical.calls ? row->typical.total_ns
                                                         : -1);
    mt_table_count(&self->table, row->here.calls);
    if (compares)
        mt_table_count(&self->table, row->typical.calls);
    mt_why_put_name(&self->cell, row->name.size ? row->name : MT_STR("(the call itself)"));
    mt_buf_puts(&self->cell, compares && !row->typical.calls ? " (only here)" : "");
    end_cell(self);
}

static void put_callees(struct printer *self, const struct mt_why_answer *answer)
{
    const struct mt_span *typical = answer->typical;
    if (answer->callees.rows.count < 2)
        return;
    if (typical) {
        mt_buf_printf(self->buf, "\nCompared with a typical call: the one of %s at %s s",
                      mt_label_duration(typical->total_ns).text,
                      mt_label_seconds(typical->begin_ns).text);
        if (typical->track != answer->call.span.track) {
            mt_buf_puts(self->buf, " on ");
            mt_why_put_track(self->buf, self->trace, typical->track, true);
        }
        mt_buf_printf(self->buf, ", out of %s", mt_label_count(answer->peer_count).text);
        mt_buf_puts(self->buf, answer->peer_name.size ? " named " : "");
        mt_why_put_name(self->buf, answer->peer_name);
        mt_buf_char(self->buf, '\n');
    } else {
        mt_buf_puts(self->buf, "\nCallees\n");
    }
    size_t count = 0;
    while (count < answer->callees.rows.count &&
           answer->callees.rows.items[count].here.total_ns -
                   answer->callees.rows.items[count].typical.total_ns >
               self->whole_ns / LEAST_SHARE)
        count++;
    if (!count) {
        mt_buf_puts(self->buf, "  No callee adds more than 1% to it.\n");
        return;
    }
    mt_table_init(&self->table, typical ? "more|more self|here|typical|calls|typical|<name"
                                        : "total|self|calls|<name");
    /* Past the first rows, only a callee with time of its own says something new. */
    size_t shown = 0;
    for (size_t i = 0; i < count && shown < MOST_CALLEES + MOST_PARTS; i++) {
        const struct mt_callee_difference *row = &answer->callees.rows.items[i];
        if (shown < MOST_CALLEES ||
            row->here.self_ns - row->typical.self_ns > self->whole_ns / LEAST_LINK_SHARE) {
            put_callee(self, row, typical);
            shown++;
        }
    }
    mt_table_finish(&self->table, self->buf);
    if (shown < count)
        mt_buf_printf(self->buf, "  --format json lists %zu more.\n", count - shown);
}

/* On a device with one CPU, there is nothing to tell. */
static void put_cpus(struct printer *self, const struct mt_why_answer *answer)
{
    struct mt_cpu_use use = answer->cpu_use;
    if (!use.cpus || ((use.cpus | answer->typical_cpu_use.cpus) == 1 && !use.mean_khz))
        return;
    mt_buf_puts(self->buf, "  Its own thread ran ");
    mt_why_put_cpu_use(self->buf, use);
    if (answer->typical_cpu_use.cpus) {
        mt_buf_puts(self->buf, ", and that of a typical call ");
        mt_why_put_cpu_use(self->buf, answer->typical_cpu_use);
    }
    mt_buf_puts(self->buf, ".\n");
}

static void put_samples(struct printer *self, const struct mt_why_samples *samples)
{
    enum { MOST_FUNCTIONS = 10 };
    if (!samples->count) {
        mt_buf_puts(self->buf, "\nNo sample was taken while these threads ran.\n");
        return;
    }
    mt_buf_printf(self->buf, "\n%s sample%s while running%s\n", mt_label_count(samples->count).text,
                  mt_plural(samples->count), samples->quality == MT_VALID ? "" : "  [estimated]");
    mt_table_init(&self->table, "self|share|total|<thread|<function");
    int64_t rest = samples->count;
    for (size_t i = 0; rest && i < MT_MIN(samples->functions.count, MOST_FUNCTIONS); i++) {
        const struct mt_sampled_function *function = &samples->functions.items[i];
        mt_table_count(&self->table, function->self);
        mt_table_percent(&self->table, function->self, samples->count);
        mt_table_count(&self->table, function->total);
        mt_why_put_name(&self->cell, mt_trace_track_name(self->trace, function->track));
        end_cell(self);
        mt_why_put_name(&self->cell, function->name ? function->text : MT_STR("[no call chain]"));
        end_cell(self);
        rest -= function->self;
    }
    mt_table_finish(&self->table, self->buf);
    if (rest)
        mt_buf_printf(self->buf, "  %s more in other functions; --format json lists all.\n",
                      mt_label_count(rest).text);
}

static void put_answer(struct printer *self, const struct mt_why *why,
                       const struct mt_why_answer *answer)
{
    self->whole_ns = answer->call.end_ns - answer->call.span.begin_ns;
    mt_why_put_summary(self->buf, why, answer);
    mt_buf_char(self->buf, '\n');
    put_findings(self, answer);
    if (!mt_why_knows_no_cause(answer)) {
        mt_buf_puts(self->buf, "\nCauses\n");
        put_causes(self, &answer->causes, 0);
        put_cpus(self, answer);
    }
    if (answer->chain.links.count > 2 && !mt_why_knows_no_cause(answer))
        put_chain(self, &answer->chain);
    if (self->trace->has_samples)
        put_samples(self, &answer->samples);
    put_callees(self, answer);
}

static void put_shared(struct printer *self, const struct mt_why *why)
{
    size_t calls = why->answers.count;
    self->whole_ns = why->dur_ns;
    mt_buf_printf(self->buf, "\nWhat the %zu calls share\n", calls);
    bool has_causes =
        why->shared.list.count > 1 ||
        (why->shared.list.count && why->shared.list.items[0].kind != MT_CAUSE_MISSING);
    if (has_causes)
        put_causes(self, &why->shared, calls);
    if (why->shared_callees.count) {
        mt_buf_puts(self->buf, has_causes ? "\n" : "");
        mt_table_init(&self->table, "calls|more than typical|<callee");
        for (size_t i = 0; i < MT_MIN(why->shared_callees.count, MOST_CALLEES); i++) {
            const struct mt_shared_callee *callee = &why->shared_callees.items[i];
            mt_table_printf(&self->table, "%zu of %zu", callee->calls, calls);
            put_increase(self, callee->extra_ns);
            mt_why_put_name(&self->cell, callee->name);
            end_cell(self);
        }
        mt_table_finish(&self->table, self->buf);
    }
    if (why->overlapping)
        mt_buf_printf(
            self->buf,
            "  %zu of the calls overlap an earlier one, so one event can count several times.\n",
            why->overlapping);
    mt_buf_puts(self->buf, has_causes || why->shared_callees.count
                               ? "  A row counts the calls in which it takes a tenth or more.\n"
                               : "  No callee adds a tenth to any of them.\n");
}

struct mt_error *mt_why_print_text(const struct mt_why *why, struct mt_output *output)
{
    struct printer self = {.buf = &output->buf, .trace = why->trace};
    size_t count = why->answers.count;
    for (size_t i = 0; i < count; i++) {
        if (count > 1)
            mt_buf_printf(self.buf, "%s== %zu of %zu ==\n", i ? "\n" : "", i + 1, count);
        put_answer(&self, why, &why->answers.items[i]);
    }
    if (count > 1)
        put_shared(&self, why);
    const char *advice;
    for (size_t i = 0; (advice = mt_why_advice(why, i)); i++)
        mt_buf_printf(self.buf, "%s  - %s\n", i ? "" : "\nTo learn more\n", advice);
    struct mt_error *error = mt_buf_error(&self.cell);
    mt_buf_deinit(&self.cell);
    return error ? error : mt_output_drain(output);
}
