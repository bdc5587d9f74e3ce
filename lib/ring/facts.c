#include "ring/facts.h"

static void narrow(void *state, int64_t kept, int64_t seen)
{
    struct mt_ring_facts *facts = state;
    facts->bytes = seen ? (int64_t)((double)facts->bytes * (double)kept / (double)seen) : 0;
}

static void release(void *state)
{
    struct mt_ring_facts *facts = state;
    MT_VEC_FREE(&facts->bench);
    mt_intern_deinit(&facts->functions);
    mt_map_deinit(&facts->unresolved);
    MT_VEC_FREE(&facts->overlap.trails);
    MT_VEC_FREE(&facts->tasks);
    MT_VEC_FREE(&facts->learned);
    mt_intern_deinit(&facts->task_names);
    mt_map_deinit(&facts->task_of);
}

static const struct mt_facts_type type = {sizeof(struct mt_ring_facts), narrow, release};

struct mt_error *mt_ring_facts_of(struct mt_source *source, struct mt_ring_facts **facts)
{
    struct mt_error *error = mt_source_add_facts(source, &type);
    *facts = mt_source_facts(source, &type);
    return error;
}

struct mt_error *mt_ring_facts_name_task(struct mt_ring_facts *facts, uint32_t id,
                                         struct mt_str name)
{
    uint32_t number = mt_map_get(&facts->task_of, id);
    if (!number) {
        MT_TRY(MT_VEC_PUSH(&facts->tasks, (struct mt_ring_task){.id = id}));
        number = (uint32_t)facts->tasks.count;
        MT_TRY(mt_map_put(&facts->task_of, id, number));
    }
    return mt_intern_add(&facts->task_names, name, &facts->tasks.items[number - 1].name);
}

const struct mt_ring_facts *mt_ring_facts_in(const struct mt_source *source)
{
    return mt_source_facts(source, &type);
}

const struct mt_ring_facts *mt_ring_facts(const struct mt_trace *trace)
{
    static const struct mt_ring_facts none;
    for (mt_source_id id = 0; id < trace->sources.count; id++) {
        const struct mt_ring_facts *facts = mt_ring_facts_in(mt_trace_source(trace, id));
        if (facts)
            return facts;
    }
    return &none;
}

const struct mt_ring_facts *mt_ring_facts_if_alone(const struct mt_trace *trace)
{
    static const struct mt_ring_facts none;
    return trace->sources.count > 1 ? &none : mt_ring_facts(trace);
}
