#include "chrome/mtrace_events.h"

#include "chrome/replay.h"

static struct mt_error *take_kernel_span(struct mt_chrome_parser *self)
{
    struct mt_arg arg;
    if (!mt_chrome_find_arg(self, "name", &arg) || arg.type != MT_ARG_TEXT)
        return NULL;
    mt_name_id name;
    MT_TRY(mt_trace_intern(self->source->trace, arg.text, &name));
    return mt_trace_note_maker(self->source->trace, name, MT_MADE_BY_KERNEL);
}

struct mt_error *mt_chrome_take_mtrace_metadata(struct mt_chrome_parser *self,
                                                const struct mt_chrome_members *event,
                                                struct mt_str name)
{
    if (mt_str_is(name, "mtrace.corrected_times"))
        self->source->corrected_times = true;
    if (mt_str_is(name, "mtrace.uncounted_samples"))
        self->source->trace->sampling.uncounted = true;
    if (mt_str_is(name, "mtrace.negated_priorities"))
        self->source->negated_priorities = true;
    if (mt_str_is(name, "mtrace.hides_interrupts"))
        self->source->hides_interrupts = true;
    if (mt_str_is(name, "mtrace.bound") && event->ts_ns != MT_CHROME_ABSENT)
        mt_trace_cover_record(self->source, event->ts_ns);
    if (mt_str_is(name, "mtrace.kernel_span"))
        return take_kernel_span(self);
    bool unfinished = mt_str_is(name, "mtrace.unfinished");
    if ((unfinished || mt_str_is(name, "mtrace.inferred")) && event->ts_ns != MT_CHROME_ABSENT) {
        self->file->from_mtrace = true;
        self->source->trace->events--;
        return mt_chrome_add_row(self, event, MT_CHROME_INFERRED, unfinished);
    }
    bool of_waits = mt_str_is(name, "mtrace.event");
    if (!of_waits && !mt_str_is(name, "mtrace.sched"))
        return NULL;
    if (event->ts_ns == MT_CHROME_ABSENT)
        return mt_chrome_skip_unreadable(self, "a readable time in microseconds");
    self->file->from_mtrace = true;
    self->source->has_waits |= of_waits;
    self->source->trace->events -= !of_waits; /* a state is derived from a record, and is not one */
    return mt_chrome_add_row(self, event, MT_CHROME_REPLAY, 0);
}

struct mt_error *mt_chrome_take_track_facts(struct mt_chrome_parser *self)
{
    struct mt_chrome_thread *thread = &self->file->threads.items[self->thread];
    thread->number = mt_chrome_track_number(self);
    if (!thread->number)
        return NULL;
    mt_chrome_replay_track(self->source->trace, mt_chrome_args(self), thread);
    return mt_map_put(&self->file->numbered, thread->number, self->thread);
}

/* These only draw what the events named "mtrace.event" say, or what mtrace works out from them. */
static bool is_drawing(struct mt_str what)
{
    return mt_str_is(what, "state") || mt_str_is(what, "hold") || mt_str_is(what, "wakeup") ||
           mt_str_is(what, "failure") || mt_str_is(what, "finding") || mt_str_is(what, "heap");
}

struct mt_error *mt_chrome_drop_open_annotation(struct mt_chrome_parser *self)
{
    bool open = self->annotation.from.given;
    self->annotation.from.given = false;
    return open ? mt_chrome_skip_unreadable(self, "the end of its phase or outage") : NULL;
}

/* The end of an annotation directly follows its beginning in the file. Pictures are dropped,
 * because the file does not hold their image data. */
static struct mt_error *take_annotation(struct mt_chrome_parser *self,
                                        const struct mt_chrome_members *event,
                                        enum mt_annotation_kind kind)
{
    struct mt_annotation *annotation = &self->annotation;
    struct mt_time_bound time = {.given = true, .ns = event->ts_ns};
    if (event->phase != 'E') {
        MT_TRY(mt_chrome_drop_open_annotation(self));
        *annotation = (struct mt_annotation){.kind = kind, .text = event->name, .from = time};
        struct mt_arg arg;
        if (mt_chrome_find_arg(self, "quality", &arg) && arg.type == MT_ARG_TEXT)
            for (enum mt_quality quality = MT_ESTIMATED; quality <= MT_MISSING; quality++)
                if (mt_str_is(arg.text, mt_quality_name(quality)))
                    annotation->quality = quality;
        if (mt_annotation_lasts(kind))
            return NULL;
    } else if (!annotation->from.given || annotation->kind != kind) {
        return mt_chrome_skip_unreadable(self, "the beginning of its phase or outage");
    }
    annotation->to = time;
    if (kind != MT_PICTURE)
        MT_TRY(MT_VEC_PUSH(&self->source->trace->annotations, *annotation));
    annotation->from.given = false;
    return NULL;
}

struct mt_error *mt_chrome_take_mtrace_event(struct mt_chrome_parser *self,
                                             struct mt_chrome_members *event, struct mt_str what,
                                             enum mt_chrome_action *action)
{
    struct mt_chrome_thread *thread = &self->file->threads.items[self->thread];
    bool begin = event->phase == 'B';
    bool paired = begin || event->phase == 'E';
    *action = MT_CHROME_DONE;
    self->file->from_mtrace = true;
    for (enum mt_annotation_kind kind = 0; kind < MT_ANNOTATION_KINDS; kind++)
        if (mt_str_is(what, mt_annotation_kind_name(kind)))
            return take_annotation(self, event, kind);
    if (is_drawing(what) || (paired && mt_str_is(what, "flow")))
        return NULL;
    event->category = 0;
    if (mt_str_is(what, "derived") && event->phase == 'C')
        return mt_chrome_add_row(self, event, MT_CHROME_DERIVED_COUNTER, 0);
    if (mt_str_is(what, "interrupt"))
        thread->kind = MT_TRACK_INTERRUPT;
    if (mt_str_is(what, "sample") && event->phase == 'i') {
        *action = MT_CHROME_ADD_SAMPLE;
        return NULL;
    }
    if (mt_str_is(what, "cpu") && paired) {
        thread->kind = MT_TRACK_CPU;
        self->file->has_runs = true;
        uint32_t number = begin ? mt_chrome_track_number(self) : 0;
        self->file->has_runs_by_name |= begin && !number;
        return mt_chrome_add_row(self, event, begin ? MT_CHROME_RUN : MT_CHROME_IDLE, number);
    }
    bool in_calls = mt_str_is(what, "unseen");
    if ((!in_calls && !mt_str_is(what, "missing")) || !paired) {
        *action = MT_CHROME_ADD_EVENT;
        return NULL;
    }
    int64_t end_ns = event->ts_ns;
    event->ts_ns = self->gap_begin_ns;
    self->gap_begin_ns = begin ? end_ns : MT_CHROME_ABSENT;
    int64_t dur_ns;
    if (begin)
        return NULL;
    if (event->ts_ns == MT_CHROME_ABSENT || __builtin_sub_overflow(end_ns, event->ts_ns, &dur_ns) ||
        dur_ns < 0)
        return mt_chrome_skip_unreadable(self, "the beginning of its missing time");
    return mt_chrome_add_row(self, event, in_calls ? MT_CHROME_THREAD_GAP : MT_CHROME_GAP, end_ns);
}
