#include "hiperf/dump.h"

#include "base/cursor.h"

struct mt_error *mt_hiperf_name_attr(struct mt_hiperf_dump *dump, struct mt_hiperf_attr *attr,
                                     struct mt_str name)
{
    uint32_t number;
    MT_TRY(mt_intern_add(&dump->names, name, &number));
    attr->full_name = mt_intern_text(&dump->names, number);
    mt_str_split(&name, ':'); /* the tracepoint's group */
    MT_TRY(mt_intern_add(&dump->names, mt_str_split(&name, ':'), &number));
    attr->name = mt_intern_text(&dump->names, number);
    return NULL;
}

struct mt_error *mt_hiperf_add(struct mt_hiperf_dump *dump, struct mt_hiperf_sample *sample)
{
    struct mt_cursor id = {.rest = sample->raw};
    sample->stamp.raw_id = sample->raw.size >= 2 ? mt_cursor_u16(&id) : -1;
    if (!sample->stamp.raw_id) /* the kernel pads a counter's empty payload with zeros */
        sample->stamp.raw_id = -1;
    if (dump->keep_stamps)
        MT_TRY(MT_VEC_PUSH(&dump->stamps, sample->stamp));
    mt_buf_add(&dump->samples.bytes, (struct mt_str){(const char *)sample, sizeof *sample});
    mt_buf_add(&dump->samples.bytes, sample->chain);
    mt_buf_add(&dump->samples.bytes, sample->raw);
    return mt_sorter_add(&dump->samples, 0);
}

struct mt_error *mt_hiperf_take(struct mt_hiperf_dump *dump, struct mt_hiperf_sample *sample)
{
    int64_t key;
    struct mt_str row;
    sample->number = 0;
    MT_TRY(mt_sorter_take(&dump->samples, &key, &row));
    if (!row.data)
        return NULL;
    memcpy(sample, row.data, sizeof *sample);
    sample->chain.data = row.data + sizeof *sample;
    sample->raw.data = sample->chain.data + sample->chain.size;
    uint64_t thread = mt_map_key(sample->stamp.pid, sample->stamp.tid);
    sample->task = mt_intern_text(
        &dump->names, sample->comm ? sample->comm : mt_map_get(&dump->first_comms, thread));
    return NULL;
}

struct mt_hiperf_attr mt_hiperf_attr_of(const struct mt_hiperf_dump *dump,
                                        const struct mt_hiperf_stamp *stamp)
{
    uint32_t number = dump->attrs.count == 1 ? 1 : mt_map_get(&dump->attr_of_id, stamp->counter_id);
    struct mt_hiperf_attr attr =
        number ? dump->attrs.items[number - 1] : (struct mt_hiperf_attr){.raw_id = -1};
    /* The ID in the payload overrides an attr that contradicts it. */
    if (stamp->raw_id >= 0 &&
        (attr.is_counter || (attr.raw_id >= 0 && attr.raw_id != stamp->raw_id)))
        attr = (struct mt_hiperf_attr){0};
    if (stamp->raw_id >= 0)
        attr.raw_id = stamp->raw_id;
    return attr;
}

void mt_hiperf_deinit(struct mt_hiperf_dump *dump)
{
    MT_VEC_FREE(&dump->stamps);
    mt_sorter_deinit(&dump->samples);
    mt_intern_deinit(&dump->names);
    mt_map_deinit(&dump->first_comms);
    MT_VEC_FREE(&dump->attrs);
    mt_map_deinit(&dump->attr_of_id);
}
