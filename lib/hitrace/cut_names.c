#include "hitrace/cut_names.h"

enum { CUT_BYTES = 8 };

static struct mt_error *learn(struct mt_cut_names *self, const char *name_key, const char *tid_key)
{
    const struct mt_field *name = mt_fields_find(&self->fields, mt_str_of(name_key));
    const struct mt_field *tid = mt_fields_find(&self->fields, mt_str_of(tid_key));
    struct mt_whole_name whole = {0};
    if (!name || !tid || tid->type != MT_FIELD_INT || name->text.size > sizeof whole.text)
        return NULL;
    whole.size = name->text.size;
    mt_copy(whole.text, name->text);
    uint32_t number = mt_map_get(&self->by_tid, (uint64_t)tid->integer);
    if (number) {
        self->names.items[number - 1] = whole;
        return NULL;
    }
    MT_TRY(MT_VEC_PUSH(&self->names, whole));
    return mt_map_put(&self->by_tid, (uint64_t)tid->integer, (uint32_t)self->names.count);
}

struct mt_error *mt_cut_names_restore(struct mt_cut_names *self, struct mt_record_reader *records,
                                      struct mt_record *record)
{
    if (mt_str_is(record->name, "sched_switch")) {
        MT_TRY(mt_record_fields(records, record, &self->fields));
        MT_TRY(learn(self, "prev_comm", "prev_pid"));
        MT_TRY(learn(self, "next_comm", "next_pid"));
    }
    uint32_t number = mt_map_get(&self->by_tid, (uint64_t)record->pid);
    if (!number || record->task.size != CUT_BYTES)
        return NULL;
    const struct mt_whole_name *whole = &self->names.items[number - 1];
    struct mt_str name = {whole->text, whole->size};
    if (mt_str_equal(mt_str_head(name, CUT_BYTES), record->task))
        record->task = name;
    return NULL;
}

void mt_cut_names_deinit(struct mt_cut_names *self)
{
    mt_map_deinit(&self->by_tid);
    MT_VEC_FREE(&self->names);
    mt_fields_deinit(&self->fields);
}
