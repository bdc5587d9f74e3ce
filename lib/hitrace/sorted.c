#include "hitrace/sorted.h"

#include "base/number.h"

struct cpu {
    int64_t number;
    int64_t last_ns;
    bool has_loss;
    bool disordered;
    bool has_thread;
    bool is_followed; /* a switch or a mark has shown who runs here */
    int64_t records;
    int64_t start_ns; /* of its first record */
    bool starts_with_loss;
    int64_t thread;
    int64_t writer;          /* of the last record; after a switch, its next thread */
    int64_t last_before_ns;  /* the last record of `thread`, if another is the writer */
    int64_t writer_since_ns; /* this writer's first record */
    bool receives;           /* this writer's first record received a binder transaction */
    int64_t wakeups;         /* of threads that were to run here */
};

/* A record's `lost` is INFERRED if the loss is known only from switches that do not match. */
enum { INFERRED = -1, TOLERATED_MISMATCHES = 8 };

/* The state of mt_sorted_read(). */
struct sort_pass {
    struct mt_sorted_records *sorted;
    struct mt_record_reader *records;
    bool has_rules[MT_RECORD_KINDS]; /* the profile may change the fields of that kind */
    struct mt_field values[MT_MAX_PICKS];
    MT_VEC(struct cpu) cpus;
    struct mt_map cpu_index;
    bool has_record;
    int64_t first_ns;
    int64_t latest_ns;
    int64_t reordered;
    int64_t switches;
    int64_t incoming_switches; /* those that their next thread wrote */
    bool has_hongmeng_idle;
    int64_t mismatches;
    int64_t first_mismatch_ns;
    int64_t unfollowed_ns; /* the time in which threads ran on CPUs that were not followed yet */
};

static struct mt_error *store(struct mt_sorted_records *sorted, const struct mt_record *record)
{
    return mt_record_rows_add(&sorted->rows, record);
}

static struct mt_error *end_loss(struct sort_pass *pass, struct cpu *cpu, int64_t end_ns)
{
    if (!cpu->has_loss)
        return NULL;
    cpu->has_loss = cpu->has_thread = false;
    pass->sorted->has_losses = true;
    int64_t begin_ns = MT_MIN(cpu->records ? cpu->last_ns : pass->first_ns, end_ns);
    return store(pass->sorted, &(struct mt_record){.is_loss = true,
                                                   .cpu = cpu->number,
                                                   .ts_ns = begin_ns,
                                                   .lost_ns = end_ns - begin_ns});
}

static struct mt_error *add_known_loss(struct sort_pass *pass, struct cpu *cpu,
                                       const struct mt_record *loss)
{
    MT_TRY(end_loss(pass, cpu, loss->ts_ns));
    cpu->has_thread = false;
    cpu->writer = 0;
    cpu->last_ns = mt_add_clamped(loss->ts_ns, loss->lost_ns);
    cpu->starts_with_loss |= !cpu->records;
    pass->sorted->has_losses = true;
    return store(pass->sorted, loss);
}

static void follow_writer(struct cpu *cpu, const struct mt_record *record)
{
    int64_t writer = mt_record_writer(record);
    if (writer == cpu->writer)
        return;
    if (cpu->writer == cpu->thread)
        cpu->last_before_ns = cpu->last_ns;
    cpu->writer = writer;
    cpu->writer_since_ns = record->ts_ns;
    cpu->receives = record->kind == MT_RECORD_BINDER_RECEIVE;
}

/* Absent switches lie between the last record of the thread that was switched in and the first of
 * the one that is switched out. A thread that got the CPU from a binder call needs no switch. */
static struct mt_error *check_switch(struct sort_pass *pass, struct cpu *cpu,
                                     const struct mt_record *record)
{
    int64_t previous = 0;
    bool mismatched = cpu->has_thread &&
                      mt_record_number(record, MT_PREV_PID, " prev_pid=", &previous) &&
                      previous != cpu->thread;
    bool wrote = previous == cpu->writer;
    int64_t begin_ns = cpu->writer == cpu->thread ? cpu->last_ns : cpu->last_before_ns;
    cpu->has_thread = mt_record_number(record, MT_NEXT_PID, " next_pid=", &cpu->thread);
    cpu->writer = cpu->thread;
    pass->switches++;
    pass->incoming_switches += cpu->has_thread && mt_record_writer(record) == cpu->thread;
    pass->has_hongmeng_idle |= mt_record_writer(record) != record->pid;
    if (!mismatched || (wrote && cpu->receives))
        return NULL;
    if (!pass->mismatches++)
        pass->first_mismatch_ns = record->ts_ns;
    int64_t end_ns = wrote ? cpu->writer_since_ns : record->ts_ns;
    begin_ns = MT_MIN(begin_ns, end_ns);
    return store(pass->sorted, &(struct mt_record){.is_loss = true,
                                                   .lost = INFERRED,
                                                   .cpu = cpu->number,
                                                   .ts_ns = begin_ns,
                                                   .lost_ns = end_ns - begin_ns});
}

/* Tells whether the trace seems to leave out whole CPUs, because many wakeups target CPUs that have
 * no records. */
static bool lacks_cpus(const struct sort_pass *pass)
{
    int64_t all = 0;
    int64_t unseen = 0;
    for (size_t i = 0; i < pass->cpus.count; i++) {
        all += pass->cpus.items[i].wakeups;
        unseen += pass->cpus.items[i].records ? 0 : pass->cpus.items[i].wakeups;
    }
    return unseen > TOLERATED_MISMATCHES && unseen * 20 > all;
}

static void assess_switches(const struct sort_pass *pass, struct mt_source *source)
{
    bool filtered =
        (pass->mismatches > TOLERATED_MISMATCHES && pass->mismatches * 20 > pass->switches) ||
        (pass->switches && lacks_cpus(pass));
    pass->sorted->has_switches = pass->switches && !filtered;
    pass->sorted->has_losses |= pass->mismatches && !filtered;
    if (filtered)
        mt_source_warn(source, "many sched_switch events are absent, as after a filter, so CPU "
                               "times are unknown; report on the whole capture for those");
    else
        mt_source_count(
            source, MT_LOST_EVENTS, pass->mismatches,
            "%s sched_switch event%s absent, the first before %s s; those stretches are missing",
            mt_label_count(pass->mismatches).text, pass->mismatches == 1 ? " is" : "s are",
            mt_label_seconds(pass->first_mismatch_ns).text);
}

/* Finds or adds a CPU's state. The pointer is valid until the next call. */
static struct mt_error *find_cpu(struct sort_pass *pass, int64_t number, struct cpu **cpu)
{
    uint32_t position = mt_map_get(&pass->cpu_index, (uint64_t)number);
    if (!position) {
        MT_TRY(MT_VEC_PUSH(&pass->cpus, (struct cpu){.number = number}));
        position = (uint32_t)pass->cpus.count;
        MT_TRY(mt_map_put(&pass->cpu_index, (uint64_t)number, position));
    }
    *cpu = &pass->cpus.items[position - 1];
    return NULL;
}

/* After an overwrite, nothing is known about a CPU before its first record. The kernel does not say
 * which CPUs' buffers were full, but they have one size, so one with far fewer records was not. */
static struct mt_error *add_overwrites(struct sort_pass *pass)
{
    enum { FEWEST_IN_FULL_BUFFER = 1000, FAR_FEWER = 8 };
    int64_t most = 0;
    for (size_t i = 0; i < pass->cpus.count; i++)
        most = MT_MAX(most, pass->cpus.items[i].records);
    for (size_t i = 0; i < pass->cpus.count; i++) {
        const struct cpu *cpu = &pass->cpus.items[i];
        if (!cpu->records || cpu->starts_with_loss || cpu->start_ns == pass->first_ns ||
            (most >= FEWEST_IN_FULL_BUFFER && cpu->records < most / FAR_FEWER))
            continue;
        MT_TRY(
            end_loss(pass, &(struct cpu){.number = cpu->number, .has_loss = true}, cpu->start_ns));
    }
    return NULL;
}

static void count_unfollowed(struct sort_pass *pass, struct cpu *cpu,
                             const struct mt_record *record)
{
    if (cpu->records && cpu->writer && record->ts_ns > cpu->last_ns)
        pass->unfollowed_ns = mt_add_clamped(pass->unfollowed_ns, record->ts_ns - cpu->last_ns);
    cpu->is_followed = record->kind == MT_RECORD_SWITCH || record->kind == MT_RECORD_MARK;
}

/* Every trace has a little of this at its start. */
static void warn_unfollowed(const struct sort_pass *pass, struct mt_source *source)
{
    enum { LEAST_NS = 10 * 1000 * 1000, LEAST_FRACTION = 100 };
    int64_t ns = pass->unfollowed_ns;
    if (pass->sorted->has_switches && ns >= LEAST_NS &&
        ns >= pass->latest_ns / LEAST_FRACTION - pass->first_ns / LEAST_FRACTION)
        mt_source_warn(source,
                       "threads ran for about %s before the first sched_switch of their CPUs; "
                       "that is in no thread's CPU time",
                       mt_label_duration(ns).text);
}

static struct mt_error *pick_values(struct sort_pass *pass, struct mt_record *record)
{
    const struct mt_pick *pick = mt_record_classes[record->kind].pick;
    struct mt_registry *registry = pass->records->registry;
    if (record->is_sample || record->given_fields.size || pass->has_rules[record->kind])
        return NULL;
    bool picked;
    if (record->format) {
        mt_registry_set_cpu(registry, (int)record->cpu);
        MT_TRY(mt_registry_pick(registry, record->format, record->payload, pick, pass->values,
                                &picked));
    } else {
        MT_TRY(mt_registry_pick_text(registry, record->name, record->content, pick, pass->values,
                                     &picked));
    }
    record->values = picked ? pass->values : NULL;
    return NULL;
}

/* Sets the record's kind, and its values or its content if the kind needs them. */
static struct mt_error *classify(struct sort_pass *pass, struct mt_record *record)
{
    enum mt_record_kind kind = record->is_loss ? MT_RECORD_OTHER : mt_record_kind_of(record->name);
    bool has_pick = mt_record_classes[kind].pick;
    record->kind = kind;
    record->values = NULL;
    if (has_pick && pass->sorted->checks_switches)
        MT_TRY(pick_values(pass, record));
    if (record->format && !record->values &&
        (has_pick || kind == MT_RECORD_MARK || kind >= MT_RECORD_BINDER_SEND))
        MT_TRY(mt_record_text(pass->records, record, &record->content));
    if (kind >= MT_RECORD_VECTOR_ENTRY && !mt_str_starts(record->content, "vector="))
        record->kind = MT_RECORD_OTHER;
    if (kind == MT_RECORD_MARK && pass->records->defers_text) {
        record->format = NULL; /* the text is all that a mark has */
        record->payload.size = 0;
    }
    return NULL;
}

static struct mt_error *add_record(struct sort_pass *pass, struct mt_record *record)
{
    MT_TRY(classify(pass, record));
    struct cpu *cpu = NULL;
    int64_t target = 0;
    if (pass->sorted->checks_switches && record->kind == MT_RECORD_WAKEUP &&
        mt_record_number(record, MT_WOKEN_CPU, " target_cpu=", &target)) {
        MT_TRY(find_cpu(pass, target, &cpu));
        cpu->wakeups++;
    }
    MT_TRY(find_cpu(pass, record->cpu, &cpu));
    if (record->is_loss && record->lost_ns)
        return add_known_loss(pass, cpu, record);
    cpu->has_loss |= record->is_loss && !record->is_overwrite;
    if (record->is_loss)
        return NULL;

    pass->first_ns = pass->has_record ? MT_MIN(pass->first_ns, record->ts_ns) : record->ts_ns;
    pass->reordered += record->ts_ns < pass->latest_ns;
    pass->latest_ns = MT_MAX(pass->latest_ns, record->ts_ns);
    cpu->starts_with_loss |= !cpu->records && cpu->has_loss;
    cpu->start_ns = cpu->records ? MT_MIN(cpu->start_ns, record->ts_ns) : record->ts_ns;
    MT_TRY(end_loss(pass, cpu, record->ts_ns));
    if (!cpu->is_followed)
        count_unfollowed(pass, cpu, record);
    struct mt_sorted_records *sorted = pass->sorted;
    /* If a CPU's lines are out of order, a mismatch does not show that a switch was lost. */
    cpu->disordered |= cpu->records && record->ts_ns < cpu->last_ns;
    cpu->has_thread &= !cpu->disordered;
    if (sorted->checks_switches && !record->is_sample && record->kind == MT_RECORD_SWITCH)
        MT_TRY(check_switch(pass, cpu, record));
    else
        follow_writer(cpu, record);
    pass->has_record = true;
    cpu->records++;
    cpu->last_ns = record->ts_ns;
    bool wanted = true;
    if (sorted->preview)
        MT_TRY(sorted->preview(sorted->preview_state, record, &wanted));
    if (record->values && !(sorted->keeps_only_values && mt_record_rows_hold_values(record))) {
        record->values = NULL;
        if (record->kind >= MT_RECORD_BINDER_SEND)
            MT_TRY(mt_record_text(pass->records, record, &record->content));
    }
    return wanted ? store(sorted, record) : NULL;
}

static struct mt_error *add_all_records(struct sort_pass *pass, struct mt_record_reader *records)
{
    for (;;) {
        const struct mt_record *record;
        MT_TRY(mt_records_next(records, &record));
        if (!record)
            break;
        struct mt_record copy = *record;
        MT_TRY(add_record(pass, &copy));
    }
    for (size_t i = 0; i < pass->cpus.count && pass->has_record; i++)
        MT_TRY(end_loss(pass, &pass->cpus.items[i], pass->latest_ns));
    if (records->source->health.counts[MT_OVERWRITTEN_EVENTS] && !records->is_joined)
        MT_TRY(add_overwrites(pass));
    assess_switches(pass, records->source);
    /* On Linux, a switch is written by the thread that leaves. */
    records->is_hongmeng = pass->has_hongmeng_idle || pass->incoming_switches * 2 > pass->switches;
    records->source->negated_priorities = !records->is_hongmeng;
    warn_unfollowed(pass, records->source);
    mt_source_count(records->source, MT_REORDERED_EVENTS, pass->reordered,
                    "put %s event%s back in time order", mt_label_count(pass->reordered).text,
                    mt_plural(pass->reordered));
    return NULL;
}

struct mt_error *mt_sorted_read(struct mt_sorted_records *sorted, struct mt_record_reader *records)
{
    sorted->rows.sorter.others.context = records->source->context;
    struct sort_pass pass = {.sorted = sorted, .records = records};
    for (size_t kind = 0; kind < MT_RECORD_KINDS; kind++)
        pass.has_rules[kind] = mt_record_classes[kind].pick &&
                               mt_profile_has_event(records->profile, mt_record_classes[kind].name);
    struct mt_error *error = add_all_records(&pass, records);
    MT_VEC_FREE(&pass.cpus);
    mt_map_deinit(&pass.cpu_index);
    return error;
}

struct mt_error *mt_sorted_next(struct mt_sorted_records *sorted, const struct mt_record **record)
{
    do
        MT_TRY(mt_record_rows_take(&sorted->rows, record));
    while (*record && (*record)->is_loss && (*record)->lost == INFERRED && !sorted->has_switches);
    return NULL;
}

void mt_sorted_rewind(struct mt_sorted_records *sorted)
{
    mt_run_sorter_rewind(&sorted->rows.sorter);
}

struct mt_error *mt_sorted_restart(struct mt_sorted_records *sorted)
{
    mt_sorted_rewind(sorted);
    for (;;) {
        const struct mt_record *record;
        bool wanted;
        MT_TRY(mt_sorted_next(sorted, &record));
        if (!record)
            break;
        if (!record->is_loss)
            MT_TRY(sorted->preview(sorted->preview_state, record, &wanted));
    }
    mt_sorted_rewind(sorted);
    return NULL;
}

void mt_sorted_deinit(struct mt_sorted_records *sorted)
{
    mt_record_rows_deinit(&sorted->rows);
}
