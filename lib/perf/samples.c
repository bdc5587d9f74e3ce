/* Makes an event of each sample of the chosen kind.
 *
 * A sample weighs its period, except in an off-CPU recording. There, the context switches belong to
 * every event, and weigh the time until their thread is seen again. hiperf weighs the other samples
 * in that way too, and so does simpleperf unless their periods are times already. */
#include "base/number.h"
#include "import/event_choice.h"
#include "import/intervals.h"
#include "import/thread_tracks.h"
#include "perf/perf.h"
#include "perf/symbols.h"

struct samples {
    struct mt_reader reader;
    struct mt_perf_file *file;
    struct mt_source *source;
    struct mt_perf_symbols *symbols;
    struct mt_event_choice choice;
    struct mt_thread_tracks tracks;
    struct mt_intervals intervals;
    int64_t count;
    bool shares_switches;
    bool keeps_periods; /* of the samples on the CPU, in an off-CPU recording */
    bool ended;
    struct mt_event event;
};

/* In a file that is cut off, the tracepoint has lost its name. */
static bool is_switch(const struct mt_perf_file *file, const struct mt_perf_attr *attr)
{
    return file->off_cpu && attr->type == MT_PERF_TYPE_TRACEPOINT &&
           (mt_str_has(attr->name, "sched_switch") || mt_str_starts(attr->name, "tracepoint-"));
}

static bool counts_time(const struct mt_perf_attr *attr)
{
    enum { CPU_CLOCK, TASK_CLOCK };
    return attr->type == MT_PERF_TYPE_SOFTWARE && attr->config <= TASK_CLOCK;
}

/* Settles the choice before any sample is given out. The default is the event that was declared
 * first, so that it does not depend on which one happened to be sampled first. */
static struct mt_error *choose_event(struct samples *self)
{
    const struct mt_perf_file *file = self->file;
    bool has_others = false;
    bool wants_switches = false;
    for (size_t i = 0; i < file->attrs.count; i++) {
        const struct mt_perf_attr *attr = &file->attrs.items[i];
        has_others |= attr->samples && !is_switch(file, attr);
        wants_switches |= is_switch(file, attr) && mt_event_choice_wants(&self->choice, attr->name);
    }
    self->shares_switches = has_others && !wants_switches;
    for (size_t i = 0; i < file->attrs.count; i++) {
        const struct mt_perf_attr *attr = &file->attrs.items[i];
        if (attr->samples && !(self->shares_switches && is_switch(file, attr)))
            MT_TRY(mt_event_choice_count(&self->choice, attr->name, 0, 0, &(bool){false}));
    }
    if (self->choice.variants.count)
        return NULL;
    return mt_error_new("%s: this perf.data has no samples; record for longer, at a higher "
                        "frequency, or while the program is busy",
                        self->source->name);
}

static struct mt_error *measure_intervals(struct samples *self)
{
    for (int64_t count = 0;;) {
        const struct mt_perf_record *record;
        MT_TRY(mt_perf_file_next(self->file, &record));
        if (!record)
            break;
        uint64_t thread = mt_intervals_thread(record->tid, record->cpu);
        if (record->kind == MT_PERF_SAMPLE)
            MT_TRY(mt_intervals_add(&self->intervals, thread, ++count, record->ts_ns));
        else if (record->kind == MT_PERF_SWITCH && !record->switches_out && self->keeps_periods)
            MT_TRY(mt_intervals_add(&self->intervals, thread, 0, record->ts_ns));
    }
    mt_perf_file_rewind(self->file);
    return mt_intervals_measure(&self->intervals);
}

/* Sets the event's weight, and *chosen if the sample belongs in the profile. */
static struct mt_error *weigh(struct samples *self, const struct mt_perf_sample *sample,
                              bool *chosen)
{
    struct mt_event *event = &self->event;
    bool switches = is_switch(self->file, sample->attr);
    event->weight = sample->period;
    if (self->file->off_cpu) {
        int64_t interval_ns;
        MT_TRY(mt_intervals_take(&self->intervals, ++self->count, &interval_ns));
        if (switches || !self->keeps_periods) {
            event->weight = interval_ns;
            event->quality = MT_ESTIMATED;
        }
    }
    *chosen = switches && self->shares_switches;
    if (!*chosen)
        return mt_event_choice_count(&self->choice, sample->attr->name, 1, event->weight, chosen);
    mt_event_choice_share(&self->choice, event->weight);
    return NULL;
}

/* A thread without a name is called what the recorder's own text calls it. */
static struct mt_error *find_track(struct samples *self, const struct mt_perf_record *record)
{
    struct mt_str comm = record->sample.comm;
    char number[MT_NUMBER_SIZE + 1] = ":";
    if (!comm.size && !record->tid)
        comm = MT_STR("swapper");
    else if (!comm.size)
        comm = mt_str_tail(
            (struct mt_str){number, 1 + mt_format_int(number + 1, (int32_t)record->tid)},
            self->file->writer == MT_WRITER_HIPERF);
    return mt_thread_tracks_find(&self->tracks, comm, (int32_t)record->pid, (int32_t)record->tid,
                                 &self->event.track);
}

static struct mt_error *read_sample(struct samples *self, const struct mt_perf_record *record,
                                    bool *chosen)
{
    struct mt_event *event = &self->event;
    *event = (struct mt_event){.kind = MT_EVENT_SAMPLE, .ts_ns = record->ts_ns};
    self->source->trace->events++;
    MT_TRY(weigh(self, &record->sample, chosen));
    if (!*chosen)
        return NULL;
    MT_TRY(find_track(self, record));
    size_t count;
    MT_TRY(mt_perf_symbols_name(self->symbols, &record->sample, &event->frames, &count));
    event->frame_count = (uint32_t)count;
    return NULL;
}

static struct mt_error *finish(struct samples *self)
{
    MT_TRY(mt_event_choice_finish(&self->choice));
    return mt_perf_symbols_finish(self->symbols);
}

static struct mt_error *next(struct mt_reader *reader, const struct mt_event **event)
{
    struct samples *self = (struct samples *)reader;
    *event = NULL;
    while (!self->ended && !*event) {
        const struct mt_perf_record *record;
        MT_TRY(mt_perf_file_next(self->file, &record));
        self->ended = !record;
        if (!record)
            return finish(self);
        bool chosen = false;
        MT_TRY(record->kind == MT_PERF_SAMPLE ? read_sample(self, record, &chosen)
                                              : mt_perf_symbols_follow(self->symbols, record));
        *event = chosen ? &self->event : NULL;
    }
    return NULL;
}

static void close_samples(struct mt_reader *reader)
{
    struct samples *self = (struct samples *)reader;
    mt_perf_symbols_close(self->symbols);
    mt_perf_file_close(self->file);
    mt_event_choice_deinit(&self->choice);
    mt_thread_tracks_deinit(&self->tracks);
    mt_intervals_deinit(&self->intervals);
    free(self);
}

struct mt_error *mt_perf_samples_open(struct mt_perf_file *file,
                                      const struct mt_read_options *options, struct mt_reader **out)
{
    struct samples *self = malloc(sizeof *self);
    if (!self) {
        mt_perf_file_close(file);
        return mt_error_no_memory();
    }
    struct mt_source *source = file->source;
    *self = (struct samples){.reader = {.next = next, .close = close_samples},
                             .file = file,
                             .source = source,
                             .tracks = {.source = source},
                             .keeps_periods = file->writer == MT_WRITER_SIMPLEPERF &&
                                              counts_time(&file->attrs.items[0])};
    *out = &self->reader;
    mt_event_choice_init(&self->choice, options, source);
    mt_intervals_init(&self->intervals, source->context);
    MT_TRY(choose_event(self));
    if (file->off_cpu) {
        source->trace->sampling.by_interval = true;
        MT_TRY(measure_intervals(self));
    }
    return mt_perf_symbols_open(file, options, &self->symbols);
}
