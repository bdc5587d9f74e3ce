#include "print/why_words.h"

#include <inttypes.h>

#include "base/short_name.h"
#include "base/utf8.h"
#include "ring/facts.h"

enum { NAME_WIDTH = 72 };

void mt_why_put_name(struct mt_buf *buf, struct mt_str name)
{
    struct mt_buf text = {0};
    struct mt_name_parts parts = mt_name_parts_of(name);
    mt_short_name_add(&text, name, &parts, NAME_WIDTH);
    mt_utf8_add_printable(buf, mt_str_trim(mt_buf_str(&text)));
    buf->failed |= text.failed;
    mt_buf_deinit(&text);
}

void mt_why_put_span(struct mt_buf *buf, const struct mt_trace *trace, mt_path_id path)
{
    mt_name_id name = mt_trace_path_name(trace, path);
    mt_why_put_name(buf, mt_trace_name(trace, name));
    while (path && mt_trace_is_kernel_span(trace, mt_trace_path_name(trace, path)))
        path = trace->paths.items[path].parent;
    mt_name_id caller = mt_trace_path_name(trace, path);
    if (caller && caller != name) {
        mt_buf_puts(buf, " from ");
        mt_why_put_name(buf, mt_trace_name(trace, caller));
    }
}

void mt_why_put_reason(struct mt_buf *buf, const struct mt_trace *trace, mt_name_id reason)
{
    struct mt_str name = mt_trace_name(trace, reason);
    mt_why_put_name(buf, mt_str_split(&name, '+'));
}

void mt_why_put_track(struct mt_buf *buf, const struct mt_trace *trace, mt_track_id id, bool quoted)
{
    const struct mt_track *track = mt_trace_track(trace, id);
    mt_buf_puts(buf, quoted ? "'" : "");
    mt_why_put_name(buf, mt_trace_track_name(trace, id));
    mt_buf_puts(buf, quoted ? "'" : "");
    if (track->kind == MT_TRACK_ASYNC && track->process_name) {
        mt_buf_puts(buf, " (in ");
        mt_why_put_name(buf, mt_trace_name(trace, track->process_name));
        mt_buf_char(buf, ')');
    }
    if (track->kind != MT_TRACK_THREAD || mt_ring_facts_in(mt_trace_track_source(trace, id)) ||
        (!track->pid && !mt_trace_track_source(trace, id)->has_cpu_time))
        return;
    mt_buf_printf(buf, " (%" PRId64, track->id);
    if (track->pid != track->id && track->process_name) {
        mt_buf_puts(buf, " in ");
        mt_why_put_name(buf, mt_trace_name(trace, track->process_name));
    }
    mt_buf_char(buf, ')');
}

void mt_why_put_cpu_use(struct mt_buf *buf, struct mt_cpu_use use)
{
    mt_buf_printf(buf, "on CPU%s", mt_plural(__builtin_popcountll(use.cpus)));
    const char *separator = " ";
    for (int first = 0; first < 64; first++) {
        if (!(use.cpus >> first & 1))
            continue;
        int last = first;
        while (last < 63 && use.cpus >> (last + 1) & 1)
            last++;
        mt_buf_printf(buf, "%s%d", separator, first);
        if (last > first)
            mt_buf_printf(buf, "-%d", last);
        separator = ", ";
        first = last;
    }
    if (use.mean_khz)
        mt_buf_printf(buf, " at %s MHz", mt_label_count((use.mean_khz + 500) / 1000).text);
}

static void put_thread(struct mt_buf *buf, const struct mt_trace *trace, const char *before,
                       mt_track_id id, const char *after)
{
    mt_buf_puts(buf, before);
    mt_why_put_track(buf, trace, id, true);
    mt_buf_puts(buf, after);
}

static void put_main_span(struct mt_buf *buf, const struct mt_trace *trace,
                          const struct mt_link *link, const char *separator)
{
    if (!link->main_path)
        return;
    if (link->main_ns >= link->dur_ns - link->dur_ns / 20)
        mt_buf_printf(buf, "%s in ", separator);
    else
        mt_buf_puts(buf, link->main_ns > link->dur_ns / 2 ? ", mostly in " : ", partly in ");
    mt_why_put_span(buf, trace, link->main_path);
}

static void put_end_of_wait(struct mt_buf *buf, const struct mt_trace *trace,
                            const struct mt_thread_activity *is)
{
    if (is->holder && is->holder != is->thread)
        put_thread(buf, trace, ", which ", is->holder, " held");
    if (is->flags & MT_MAY_BE_CHANCE)
        put_thread(buf, trace, ", until it was woken by ", is->other,
                   " or by an interrupt on its CPU");
    else if (is->other && is->other != is->holder)
        put_thread(buf, trace, ", until ", is->other, " woke it");
    else if (is->flags & MT_WOKEN_BY_INTERRUPT && !is->other)
        mt_buf_puts(buf, ", until an interrupt woke it");
    else if (is->flags & MT_NEVER_WOKEN)
        mt_buf_puts(buf, ", and was not seen to wake");
    else if (!is->other)
        mt_buf_puts(buf, ", until a timer or something unrecorded woke it");
}

static void put_wait(struct mt_buf *buf, const struct mt_trace *trace, const struct mt_link *link)
{
    const struct mt_thread_activity *is = &link->is;
    mt_buf_puts(buf, is->flags & MT_MAYBE_READY ? "was off the CPU" : "waited");
    if (link->count > 1)
        mt_buf_printf(buf, " %s times", mt_label_count(link->count).text);
    if (is->path) {
        mt_buf_puts(buf, " in ");
        mt_why_put_span(buf, trace, is->path);
    }
    if (is->flags & MT_MAYBE_READY) {
        if (is->other)
            put_thread(buf, trace, ", while ", is->other, " ran");
        return;
    }
    if (is->object)
        put_thread(buf, trace, " for ", is->object, "");
    mt_buf_puts(buf, is->flags & MT_FOR_IO ? " for I/O" : "");
    if (is->reason) {
        mt_buf_puts(buf, " (in the kernel's ");
        mt_why_put_reason(buf, trace, is->reason);
        mt_buf_char(buf, ')');
    } else if (is->flags & MT_UNINTERRUPTIBLE && !(is->flags & MT_FOR_IO)) {
        mt_buf_puts(buf, " (blocked in the kernel)");
    }
    put_end_of_wait(buf, trace, is);
}

static void put_dependency(struct mt_buf *buf, const struct mt_trace *trace,
                           const struct mt_thread_activity *is)
{
    mt_why_put_name(buf, mt_trace_name(trace, is->reason));
    if (is->other)
        put_thread(buf, trace, " ", is->other, "");
    else
        mt_buf_puts(buf, " something that was not recorded");
}

static const char *unknown_state(const struct mt_thread_activity *is)
{
    if (is->flags & MT_LOST)
        return "was in a gap of the data";
    if (is->flags & MT_OUTSIDE_TRACE)
        return "was outside the trace";
    if (is->flags & MT_NOT_CREATED)
        return "did not exist";
    if (is->flags & MT_KNOWN_READY)
        return "was ready, but what had its CPU is unknown";
    return is->flags & MT_NOT_SEEN_YET ? "had not appeared in the trace yet"
                                       : "was in an unknown state";
}

void mt_why_put_activity(struct mt_buf *buf, const struct mt_trace *trace,
                         const struct mt_link *link)
{
    const struct mt_thread_activity *is = &link->is;
    if (is->kind == MT_CAUSE_RUNNING) {
        mt_buf_puts(buf, "ran");
        put_main_span(buf, trace, link, "");
    } else if (is->kind == MT_CAUSE_INTERRUPTED) {
        put_thread(buf, trace, "was held up by the interrupt ", is->other, "");
    } else if (is->kind == MT_CAUSE_PREEMPTED && is->other) {
        put_thread(buf, trace, "was ready, but ", is->other, " had the CPU");
        put_main_span(buf, trace, link, ",");
    } else if (is->kind == MT_CAUSE_PREEMPTED) {
        mt_buf_puts(buf, "was ready, while the CPU that it next ran on was idle");
    } else if (is->kind == MT_CAUSE_MISSING) {
        mt_buf_puts(buf, unknown_state(is));
        put_main_span(buf, trace, link, ",");
    } else if (mt_trace_track(trace, is->thread)->kind == MT_TRACK_ASYNC) {
        put_dependency(buf, trace, is);
    } else if (is->flags & MT_NOT_CREATED) {
        put_thread(buf, trace, "did not exist, until ", is->other, " created it");
    } else {
        put_wait(buf, trace, link);
    }
}
