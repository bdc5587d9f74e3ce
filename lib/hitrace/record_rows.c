#include "hitrace/record_rows.h"

/* What follows the head. The short forms, from TEXT on, start with the task, flags and name. */
enum form {
    WHOLE,   /* the result of mt_record_pack() */
    LOSS,    /* a struct loss */
    TEXT,    /* the content */
    PAYLOAD, /* a struct binary, the content and the payload */
    VALUES,  /* each as an int64_t, or as a byte for its size and its text */
};

struct head {
    int32_t pid, tgid;
    uint16_t cpu;
    uint8_t form, kind;
    uint8_t task_size, flags_size;
    uint16_t name_size; /* 0 if the kind tells the name */
};

struct loss {
    int64_t cpu, lost, lost_ns;
};

struct binary {
    const struct mt_event_format *format;
    size_t content_size;
};

#define BYTES_OF(object) ((struct mt_str){(const char *)&(object), sizeof(object)})

static inline char *put(char *at, struct mt_str bytes)
{
    mt_copy(at, bytes);
    return at + bytes.size;
}

static inline struct mt_str take(const char **at, size_t size)
{
    *at += size;
    return (struct mt_str){*at - size, size};
}

static struct mt_error *add_long(struct mt_record_rows *rows, const struct mt_record *record)
{
    struct head head = {.form = record->is_loss ? LOSS : WHOLE, .kind = (uint8_t)record->kind};
    struct loss loss = {record->cpu, record->lost, record->lost_ns};
    struct mt_str body = BYTES_OF(loss);
    if (!record->is_loss) {
        rows->packed.size = 0;
        mt_record_pack(&rows->packed, record);
        MT_TRY(mt_buf_error(&rows->packed));
        body = mt_buf_str(&rows->packed);
    }
    char *at;
    MT_TRY(mt_run_sorter_add(&rows->sorter, record->ts_ns, sizeof head + body.size, &at));
    put(put(at, BYTES_OF(head)), body);
    return NULL;
}

static bool has_short_form(const struct mt_record *record)
{
    return !record->is_loss && !record->is_sample && !record->chain.size &&
           !record->given_fields.size && record->pid == (int32_t)record->pid &&
           record->tgid == (int32_t)record->tgid && record->cpu == (uint16_t)record->cpu &&
           (record->task.size | record->flags.size | record->name.size) <= UINT8_MAX;
}

bool mt_record_rows_hold_values(const struct mt_record *record)
{
    const struct mt_pick *pick = mt_record_classes[record->kind].pick;
    size_t sizes = 0;
    for (size_t i = 0; i < pick->count; i++)
        sizes |= pick->fields[i].is_text ? record->values[i].text.size : 0;
    return sizes <= UINT8_MAX && has_short_form(record);
}

static size_t size_of_values(const struct mt_pick *pick, const struct mt_field *values)
{
    size_t size = 0;
    for (size_t i = 0; i < pick->count; i++)
        size += pick->fields[i].is_text ? 1 + values[i].text.size : sizeof(int64_t);
    return size;
}

struct mt_error *mt_record_rows_add(struct mt_record_rows *rows, const struct mt_record *record)
{
    if (!has_short_form(record))
        return add_long(rows, record);
    const struct mt_record_class *class = &mt_record_classes[record->kind];
    struct mt_str name = class->name.size ? MT_STR("") : record->name;
    struct binary binary = {record->format, record->content.size};
    enum form form = VALUES;
    size_t size = record->values ? size_of_values(class->pick, record->values) : 0;
    if (!record->values) {
        form = record->format ? PAYLOAD : TEXT;
        size = record->content.size + (record->format ? sizeof binary + record->payload.size : 0);
    }
    struct head head = {(int32_t)record->pid,        (int32_t)record->tgid,
                        (uint16_t)record->cpu,       (uint8_t)form,
                        (uint8_t)record->kind,       (uint8_t)record->task.size,
                        (uint8_t)record->flags.size, (uint16_t)name.size};
    char *at;
    size += sizeof head + record->task.size + record->flags.size + name.size;
    MT_TRY(mt_run_sorter_add(&rows->sorter, record->ts_ns, size, &at));
    at = put(put(put(put(at, BYTES_OF(head)), record->task), record->flags), name);
    if (form == TEXT)
        put(at, record->content);
    else if (form == PAYLOAD)
        put(put(put(at, BYTES_OF(binary)), record->content), record->payload);
    for (size_t i = 0; form == VALUES && i < class->pick->count; i++) {
        const struct mt_field *value = &record->values[i];
        if (class->pick->fields[i].is_text) {
            *at = (char)value->text.size;
            at = put(at + 1, value->text);
        } else {
            at = put(at, BYTES_OF(value->integer));
        }
    }
    return NULL;
}

static void take_values(const char *at, const struct mt_pick *pick, struct mt_field *values)
{
    for (size_t i = 0; i < pick->count; i++) {
        if (pick->fields[i].is_text) {
            size_t size = (uint8_t)*at++;
            values[i].type = MT_FIELD_TEXT;
            values[i].text = take(&at, size);
        } else {
            values[i].type = MT_FIELD_INT;
            memcpy(&values[i].integer, take(&at, sizeof(int64_t)).data, sizeof(int64_t));
        }
    }
}

static void take_short(struct mt_record_rows *rows, const struct head *head, struct mt_str row)
{
    struct mt_record *record = &rows->record;
    const struct mt_record_class *class = &mt_record_classes[head->kind];
    const char *at = row.data, *end = row.data + row.size;
    record->pid = head->pid;
    record->tgid = head->tgid;
    record->cpu = head->cpu;
    record->task = take(&at, head->task_size);
    record->flags = take(&at, head->flags_size);
    record->name = class->name.size ? class->name : take(&at, head->name_size);
    record->content = record->payload = MT_STR("");
    record->format = NULL;
    record->values = NULL;
    if (head->form == TEXT) {
        record->content = mt_str_between(at, end);
    } else if (head->form == VALUES) {
        take_values(at, class->pick, rows->values);
        record->values = rows->values;
    } else {
        struct binary binary;
        memcpy(&binary, take(&at, sizeof binary).data, sizeof binary);
        record->format = binary.format;
        record->content = take(&at, binary.content_size);
        record->payload = mt_str_between(at, end);
    }
}

struct mt_error *mt_record_rows_take(struct mt_record_rows *rows, const struct mt_record **record)
{
    int64_t ts_ns;
    struct mt_str row;
    *record = NULL;
    MT_TRY(mt_run_sorter_take(&rows->sorter, &ts_ns, &row));
    if (!row.data)
        return NULL;
    struct head head;
    memcpy(&head, row.data, sizeof head);
    row = mt_str_tail(row, sizeof head);
    if (rows->is_whole && head.form != WHOLE)
        rows->record = (struct mt_record){0};
    rows->is_whole = head.form == WHOLE;
    if (head.form == WHOLE) {
        mt_record_unpack(row.data, &rows->record);
    } else if (head.form == LOSS) {
        struct loss loss;
        memcpy(&loss, row.data, sizeof loss);
        rows->loss.is_loss = true;
        rows->loss.cpu = loss.cpu;
        rows->loss.ts_ns = ts_ns;
        rows->loss.lost = loss.lost;
        rows->loss.lost_ns = loss.lost_ns;
        *record = &rows->loss;
        return NULL;
    } else {
        take_short(rows, &head, row);
    }
    rows->record.kind = head.kind;
    rows->record.ts_ns = ts_ns;
    *record = &rows->record;
    return NULL;
}

void mt_record_rows_deinit(struct mt_record_rows *rows)
{
    mt_run_sorter_deinit(&rows->sorter);
    mt_buf_deinit(&rows->packed);
}
