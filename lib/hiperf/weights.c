/* The rules for --offcpu are those of src/subcommand_report.cpp in OpenHarmony's
 * developtools_hiperf. */
#include "hiperf/weights.h"

#include <inttypes.h>

/* What a first pass over the samples learns. */
struct survey {
    bool only_tracepoints;
    bool has_first;
    struct mt_hiperf_stamp first; /* a sample of the event that was declared first */
    uint32_t first_attr;
    struct mt_map counter_of; /* (thread, CPU) to an ID, for samples of an unknown event */
    int64_t mixed_line;       /* where such a pair has its second ID */
};

/* Gives the name of a sample's event, which is valid until the next call. It is empty if nothing is
 * known about the event. */
static struct mt_error *spell_event(struct mt_hiperf_weights *self,
                                    const struct mt_hiperf_stamp *stamp, struct mt_str *spelling)
{
    struct mt_hiperf_attr attr = mt_hiperf_attr_of(self->dump, stamp);
    *spelling = attr.full_name;
    if (spelling->size)
        return NULL;
    const struct mt_event_format *format = NULL;
    const char id[] = {(char)attr.raw_id, (char)(attr.raw_id >> 8)};
    if (attr.raw_id >= 0)
        MT_TRY(mt_registry_find(self->records->registry, (struct mt_str){id, sizeof id}, &format));
    self->spelling.size = 0;
    if (format)
        mt_buf_add(&self->spelling, mt_event_format_name(format));
    else if (attr.raw_id >= 0)
        mt_buf_printf(&self->spelling, "tracepoint-%" PRId32, attr.raw_id);
    *spelling = mt_buf_str(&self->spelling);
    return mt_buf_error(&self->spelling);
}

static bool is_switch(const struct mt_hiperf_weights *self, const struct mt_hiperf_stamp *stamp)
{
    return self->dump->off_cpu &&
           mt_str_is(mt_hiperf_attr_of(self->dump, stamp).name, "sched_switch");
}

static uint64_t thread_of(const struct mt_hiperf_sample *sample)
{
    return mt_hash_mix(mt_intervals_thread(sample->stamp.tid, sample->cpu)) + sample->recording;
}

/* One event has only one counter for a thread on a CPU. */
static struct mt_error *check_counter(struct survey *survey, const struct mt_hiperf_sample *sample)
{
    uint64_t key = mt_hash_mix(thread_of(sample)) + (uint64_t)sample->cpu;
    uint32_t counter = (uint32_t)sample->stamp.counter_id;
    uint32_t earlier = mt_map_get(&survey->counter_of, key);
    if (earlier && earlier != counter && !survey->mixed_line)
        survey->mixed_line = sample->line;
    return earlier ? NULL : mt_map_put(&survey->counter_of, key, counter);
}

static struct mt_error *survey_sample(struct mt_hiperf_weights *self, struct survey *survey,
                                      const struct mt_hiperf_sample *sample)
{
    const struct mt_hiperf_stamp *stamp = &sample->stamp;
    struct mt_hiperf_attr attr = mt_hiperf_attr_of(self->dump, stamp);
    if (!attr.full_name.size && attr.raw_id < 0 && stamp->counter_id)
        MT_TRY(check_counter(survey, sample));
    /* A sample without an attr comes last. */
    uint32_t place = mt_map_get(&self->dump->attr_of_id, stamp->counter_id) - 1;
    if ((!survey->has_first || place < survey->first_attr) && !is_switch(self, stamp) &&
        !(survey->only_tracepoints && attr.raw_id < 0 && attr.is_counter)) {
        survey->has_first = true;
        survey->first = *stamp;
        survey->first_attr = place;
    }
    /* Settle the choice before any sample is given out. */
    if (self->choice.wanted) {
        struct mt_str spelling;
        MT_TRY(spell_event(self, stamp, &spelling));
        if (mt_event_choice_is_exact(&self->choice, spelling))
            MT_TRY(mt_event_choice_count(&self->choice, spelling, 0, 0, &(bool){false}));
    }
    if (!self->dump->off_cpu)
        return NULL;
    return mt_intervals_add(&self->intervals, thread_of(sample), sample->number, stamp->ts_ns);
}

static struct mt_error *run_survey(struct mt_hiperf_weights *self, struct survey *survey)
{
    for (;;) {
        struct mt_hiperf_sample sample;
        MT_TRY(mt_hiperf_take(self->dump, &sample));
        if (!sample.number)
            break;
        MT_TRY(survey_sample(self, survey, &sample));
    }
    mt_sorter_rewind(&self->dump->samples);
    if (!survey->has_first)
        return NULL;
    self->shares_switches = !mt_event_choice_wants(&self->choice, MT_STR("sched:sched_switch"));
    struct mt_str spelling;
    MT_TRY(spell_event(self, &survey->first, &spelling));
    if (!spelling.size && survey->mixed_line)
        return mt_error_new("%s:%" PRId64 ": the samples are of several events, and the dump does "
                            "not say which; run hiperf dump without -d, so that it has its header",
                            self->dump->source->name, survey->mixed_line);
    return mt_event_choice_count(&self->choice, spelling, 0, 0, &(bool){false});
}

struct mt_error *mt_hiperf_weights_start(struct mt_hiperf_weights *weights,
                                         struct mt_hiperf_dump *dump,
                                         const struct mt_record_reader *records,
                                         bool only_tracepoints)
{
    *weights = (struct mt_hiperf_weights){.dump = dump, .records = records};
    mt_intervals_init(&weights->intervals, dump->source->context);
    mt_event_choice_init(&weights->choice, records->options, dump->source);
    dump->source->trace->sampling.by_interval = dump->off_cpu;

    struct survey survey = {.only_tracepoints = only_tracepoints};
    struct mt_error *error = run_survey(weights, &survey);
    mt_map_deinit(&survey.counter_of);
    return error ? error : mt_intervals_measure(&weights->intervals);
}

struct mt_error *mt_hiperf_weigh(struct mt_hiperf_weights *weights, struct mt_hiperf_sample *sample)
{
    if (!weights->dump->off_cpu)
        return NULL;
    return mt_intervals_take(&weights->intervals, sample->number, &sample->period);
}

struct mt_error *mt_hiperf_weights_count(struct mt_hiperf_weights *weights,
                                         const struct mt_hiperf_sample *sample, bool *chosen)
{
    struct mt_event_choice *choice = &weights->choice;
    if (weights->shares_switches && is_switch(weights, &sample->stamp)) {
        mt_event_choice_share(choice, sample->period);
        *chosen = true;
        return NULL;
    }
    struct mt_str spelling;
    MT_TRY(spell_event(weights, &sample->stamp, &spelling));
    return mt_event_choice_count(choice, spelling, 1, sample->period, chosen);
}

struct mt_error *mt_hiperf_weights_finish(struct mt_hiperf_weights *weights)
{
    return mt_event_choice_finish(&weights->choice);
}

void mt_hiperf_weights_deinit(struct mt_hiperf_weights *weights)
{
    mt_event_choice_deinit(&weights->choice);
    mt_buf_deinit(&weights->spelling);
    mt_intervals_deinit(&weights->intervals);
}
