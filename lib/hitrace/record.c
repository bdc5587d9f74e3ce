#include "hitrace/record.h"

#include <assert.h>
#include <inttypes.h>

#include "base/cursor.h"
#include "base/number.h"
#include "hitrace/mark_fields.h"
#include "hitrace/options.h"
#include "hitrace/sys_index.h"

struct mt_error *mt_records_open(struct mt_record_reader kind, size_t size, struct mt_input *input,
                                 const struct mt_read_options *options, struct mt_source *source,
                                 struct mt_record_reader **out)
{
    assert(kind.next && kind.close && size >= sizeof kind);
    struct mt_record_reader *records = *out = calloc(1, size);
    if (!records)
        return mt_error_no_memory();
    *records = kind;
    records->input = input;
    records->options = options;
    records->source = source;
    struct mt_kernel_options kernel;
    mt_option_values_get(&options->of_formats, &mt_kernel_option_group, &kernel);
    MT_TRY(mt_registry_create(source->context, &records->registry));
    MT_TRY(
        mt_profile_open(source->context, kernel.profile, !kernel.no_readable, &records->profile));
    if (kernel.op_flags_path)
        MT_TRY(mt_profile_add_bits(records->profile, kernel.op_flags_path));
    for (size_t i = 0; i < kernel.format_paths.count; i++)
        MT_TRY(mt_hitrace_add_formats(source->context, records->registry,
                                      kernel.format_paths.items[i]));
    return NULL;
}

void mt_records_close(struct mt_record_reader *records)
{
    if (!records)
        return;
    records->close(records);
    mt_registry_destroy(records->registry);
    mt_profile_destroy(records->profile);
    mt_buf_deinit(&records->rendered);
    mt_buf_deinit(&records->text);
    free(records);
}

void mt_records_count_loss(struct mt_record_reader *records, int64_t cpu, int64_t lost)
{
    mt_source_count(records->source, MT_LOST_EVENTS, MT_MAX(lost, 1),
                    "the kernel lost %s event%s on CPU %" PRId64 "; record with a larger buffer",
                    lost ? mt_label_count(lost).text : "an unknown number of", mt_plural(lost),
                    cpu);
}

struct mt_error *mt_record_text(struct mt_record_reader *records, const struct mt_record *record,
                                struct mt_str *text)
{
    *text = record->content;
    if (text->size || !record->format)
        return NULL;
    records->text.size = 0;
    mt_registry_set_cpu(records->registry, (int)record->cpu);
    MT_TRY(mt_registry_render(records->registry, record->format, record->payload, &records->text,
                              NULL));
    *text = mt_buf_str(&records->text);
    return mt_buf_error(&records->text);
}

struct mt_error *mt_records_next(struct mt_record_reader *records, const struct mt_record **record)
{
    MT_TRY(records->next(records, record));
    if (records->is_joined)
        records->has_records |= *record != NULL;
    else if (!*record)
        mt_source_check_input(records->source, records->input);
    else if (!(*record)->is_loss)
        records->has_records = true;
    else if ((*record)->is_overwrite)
        mt_source_count(records->source, MT_OVERWRITTEN_EVENTS,
                        !records->source->health.counts[MT_OVERWRITTEN_EVENTS],
                        "the kernel's buffer overwrote an unknown number of older events, so "
                        "the CPUs' data starts at different times");
    else
        mt_records_count_loss(records, (*record)->cpu, (*record)->lost);
    records->has_records |= records->left_out > 0;
    if (records->defers_text || !*record || (*record)->is_loss || !(*record)->format ||
        (*record)->content.size)
        return NULL;
    records->with_text = **record;
    *record = &records->with_text;
    return mt_record_text(records, *record, &records->with_text.content);
}

struct mt_str mt_record_string(const struct mt_record *record, size_t position, const char *label)
{
    if (record->values)
        return record->values[position].text;
    struct mt_str text =
        mt_str_tail(record->content, mt_str_find(record->content, mt_str_of(label)));
    mt_str_eat(&text, label);
    return text;
}

bool mt_record_number(const struct mt_record *record, size_t position, const char *label,
                      int64_t *number)
{
    if (record->values) {
        *number = record->values[position].integer;
        return true;
    }
    struct mt_str text = mt_record_string(record, position, label);
    if (!mt_str_eat(&text, "0x"))
        return mt_take_int(&text, number);
    uint64_t bits = 0;
    bool found = mt_take_uint(&text, 16, &bits);
    *number = (int64_t)bits;
    return found;
}

struct packed_field {
    int64_t integer;
    uint32_t type, key_size, text_size, unused;
};

void mt_fields_pack(struct mt_buf *buf, const struct mt_fields *fields)
{
    for (size_t i = 0; i < fields->list.count; i++) {
        const struct mt_field *field = &fields->list.items[i];
        struct packed_field head = {field->integer, field->type, (uint32_t)field->key.size,
                                    (uint32_t)field->text.size, 0};
        mt_buf_add(buf, (struct mt_str){(const char *)&head, sizeof head});
        mt_buf_add(buf, field->key);
        mt_buf_add(buf, field->text);
    }
}

struct mt_error *mt_fields_unpack(struct mt_str bytes, struct mt_fields *fields)
{
    mt_fields_clear(fields);
    for (struct mt_cursor cursor = {.rest = bytes}; cursor.rest.size;) {
        struct packed_field head;
        memcpy(&head, mt_cursor_bytes(&cursor, sizeof head).data, sizeof head);
        struct mt_field field = {.key = mt_cursor_bytes(&cursor, head.key_size),
                                 .type = head.type,
                                 .integer = head.integer};
        field.text = mt_cursor_bytes(&cursor, head.text_size);
        MT_TRY(MT_VEC_PUSH(&fields->list, field));
    }
    return NULL;
}

struct mt_error *mt_record_fields(struct mt_record_reader *records, const struct mt_record *record,
                                  struct mt_fields *fields)
{
    if (record->given_fields.size)
        return mt_fields_unpack(record->given_fields, fields);
    if (mt_str_is(record->name, MT_MARK_EVENT))
        return mt_mark_fields(record->content, fields);
    records->rendered.size = 0;
    mt_registry_set_cpu(records->registry, (int)record->cpu);
    if (record->format)
        MT_TRY(mt_registry_render(records->registry, record->format, record->payload,
                                  &records->rendered, fields));
    else
        MT_TRY(mt_registry_parse(records->registry, record->name, record->content, fields));
    return mt_profile_apply(records->profile, record->name, !fields->guessed, fields);
}

bool mt_records_know(const struct mt_record_reader *records, struct mt_str name)
{
    return mt_str_is(name, MT_MARK_EVENT) || mt_registry_has_name(records->registry, name) ||
           mt_profile_has_event(records->profile, name);
}

/* The header of a packed record. The texts follow it, in the order of `sizes`. */
struct packed_record {
    int64_t pid, tgid, cpu, ts_ns, lost, lost_ns, weight;
    const struct mt_event_format *format;
    uint32_t sizes[7];
    uint8_t is_loss, is_sample, weight_quality;
};

void mt_record_pack(struct mt_buf *buf, const struct mt_record *record)
{
    const struct mt_str texts[] = {record->task,        record->flags,   record->name,
                                   record->content,     record->payload, record->chain,
                                   record->given_fields};
    struct packed_record head = {
        record->pid,  record->tgid,    record->cpu,       record->ts_ns,
        record->lost, record->lost_ns, record->weight,    record->format,
        {0},          record->is_loss, record->is_sample, (uint8_t)record->weight_quality};
    for (size_t i = 0; i < MT_COUNT(texts); i++)
        head.sizes[i] = (uint32_t)texts[i].size;
    mt_buf_add(buf, (struct mt_str){(const char *)&head, sizeof head});
    for (size_t i = 0; i < MT_COUNT(texts); i++)
        mt_buf_add(buf, texts[i]);
}

void mt_record_unpack(const char *bytes, struct mt_record *record)
{
    struct packed_record head;
    memcpy(&head, bytes, sizeof head);
    *record = (struct mt_record){.pid = head.pid,
                                 .tgid = head.tgid,
                                 .cpu = head.cpu,
                                 .ts_ns = head.ts_ns,
                                 .format = head.format,
                                 .is_loss = head.is_loss,
                                 .lost = head.lost,
                                 .lost_ns = head.lost_ns,
                                 .weight = head.weight,
                                 .weight_quality = head.weight_quality,
                                 .is_sample = head.is_sample};
    struct mt_str *texts[] = {&record->task,        &record->flags,   &record->name,
                              &record->content,     &record->payload, &record->chain,
                              &record->given_fields};
    bytes += sizeof head;
    for (size_t i = 0; i < MT_COUNT(texts); i++) {
        *texts[i] = (struct mt_str){bytes, head.sizes[i]};
        bytes += head.sizes[i];
    }
}
