/* The threads of a Chrome JSON file, and the packing of its arguments. */
#include "import/chrome_rows.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/number.h"

/* An argument is its key, its type in a byte, and then 8 bytes or a size and a text. */
enum { TYPE_AT = sizeof(mt_name_id), VALUE_AT = TYPE_AT + 1, KEY_LIMIT_BYTES = 4096 };

/* Threads whose hashes collide take the following keys. */
static uint32_t search(const struct mt_chrome_file *file, int64_t pid, int64_t tid, uint64_t *key)
{
    for (*key = mt_hash_mix((uint64_t)pid) + (uint64_t)tid;; ++*key) {
        uint32_t at = mt_map_get(&file->thread_of, *key);
        if (!at || (file->threads.items[at].pid == pid && file->threads.items[at].tid == tid))
            return at;
    }
}

uint32_t mt_chrome_find_thread(const struct mt_chrome_file *file, int64_t pid, int64_t tid)
{
    uint64_t key;
    return search(file, pid, tid, &key);
}

struct mt_error *mt_chrome_add_thread(struct mt_chrome_file *file, int64_t pid, int64_t tid,
                                      uint32_t *thread)
{
    uint64_t key;
    *thread = search(file, pid, tid, &key);
    if (*thread)
        return NULL;
    MT_TRY(MT_VEC_COVER(&file->threads, 0));
    *thread = (uint32_t)file->threads.count;
    MT_TRY(MT_VEC_PUSH(&file->threads,
                       (struct mt_chrome_thread){.pid = pid, .tid = tid, .latest_ns = INT64_MIN}));
    return mt_map_put(&file->thread_of, key, *thread);
}

struct mt_error *mt_chrome_track(struct mt_chrome_file *file, uint32_t thread, mt_track_id *track)
{
    struct mt_chrome_thread *self = &file->threads.items[thread];
    *track = self->track;
    if (*track)
        return NULL;
    /* uftrace names a thread in a record that has the thread's id as its pid. */
    const struct mt_chrome_thread *record =
        &file->threads.items[mt_chrome_find_thread(file, self->tid, self->tid)];
    mt_name_id name = !self->name && record->named_without_tid ? record->name : self->name;
    struct mt_label unnamed;
    snprintf(unnamed.text, sizeof unnamed.text, "thread-%" PRId64, self->tid);
    struct mt_str text = name ? mt_trace_name(file->trace, name) : mt_str_of(unnamed.text);
    int64_t id = self->tid;
    struct mt_str number = text;
    if (self->kind == MT_TRACK_CPU && mt_str_eat(&number, "CPU "))
        mt_take_int(&number, &id);
    MT_TRY(mt_trace_add_track(file->trace, self->kind, id, text, track));
    self->track = *track;
    if (self->kind != MT_TRACK_CPU)
        mt_trace_track(file->trace, *track)->pid = self->pid;
    return NULL;
}

static inline void pack(struct mt_buf *out, const struct mt_arg *arg)
{
    bool text = arg->type == MT_ARG_TEXT;
    uint32_t size = text ? (uint32_t)arg->text.size : 0;
    if (!mt_buf_reserve(out, VALUE_AT + sizeof arg->integer + size))
        return;
    char *at = out->data + out->size;
    memcpy(at, &arg->key, sizeof arg->key);
    at[TYPE_AT] = (char)arg->type;
    if (text) {
        memcpy(at + VALUE_AT, &size, sizeof size);
        mt_copy(at + VALUE_AT + sizeof size, arg->text);
    } else {
        memcpy(at + VALUE_AT, &arg->integer, sizeof arg->integer);
    }
    out->size += VALUE_AT + (text ? sizeof size + size : sizeof arg->integer);
}

bool mt_chrome_take_arg(struct mt_str *args, struct mt_arg *arg)
{
    if (!args->size)
        return false;
    const char *at = args->data;
    memcpy(&arg->key, at, sizeof arg->key);
    arg->type = (enum mt_arg_type)at[TYPE_AT];
    size_t used = sizeof arg->integer;
    if (arg->type == MT_ARG_TEXT) {
        uint32_t size;
        memcpy(&size, at + VALUE_AT, sizeof size);
        arg->text = (struct mt_str){at + VALUE_AT + sizeof size, size};
        used = sizeof size + size;
    } else {
        memcpy(&arg->integer, at + VALUE_AT, sizeof arg->integer);
    }
    *args = mt_str_tail(*args, VALUE_AT + used);
    return true;
}

/* A word that no type holds, such as NaN or an integer past 64 bits, stays as it is spelled. */
static inline void pack_scalar(struct mt_scanner *json, struct mt_trace *trace, struct mt_str key,
                               struct mt_buf *out)
{
    struct mt_arg arg = {.type = MT_ARG_INT};
    struct mt_error *error = mt_trace_intern(trace, key, &arg.key);
    if (error) {
        mt_scan_fail(json, error);
    } else if (mt_scan_look(json) == '"') {
        arg.type = MT_ARG_TEXT;
        arg.text = mt_scan_string(json);
    } else if (!mt_scan_plain_number(json, 0, &arg.integer)) {
        struct mt_str word = mt_scan_word(json);
        struct mt_str fraction = mt_str_tail(word, mt_str_starts(word, "-"));
        mt_str_take(&fraction, mt_is_digit);
        if (mt_str_is(word, "null"))
            return;
        if (mt_str_is(word, "true") || mt_str_is(word, "false"))
            arg = (struct mt_arg){arg.key, MT_ARG_BOOL, .integer = word.data[0] == 't'};
        else if (fraction.size && mt_parse_double(word, &arg.real))
            arg.type = MT_ARG_REAL;
        else if (!mt_parse_int(word, &arg.integer))
            arg = (struct mt_arg){arg.key, MT_ARG_TEXT, .text = word};
    }
    pack(out, &arg);
}

void mt_chrome_pack_args(struct mt_scanner *json, struct mt_trace *trace, struct mt_buf *path,
                         struct mt_buf *out)
{
    struct {
        size_t path_size;
        int64_t index; /* negative in an object */
    } levels[MT_SCAN_DEPTH_LIMIT];
    size_t depth = 1;
    levels[0].path_size = 0;
    levels[0].index = -1;
    mt_scan_open(json, '{');
    while (depth && !json->error) {
        bool object = levels[depth - 1].index < 0;
        if (!mt_scan_more(json, object ? '}' : ']')) {
            depth--;
            continue;
        }
        if (depth == 1 && json->at != json->end && (*json->at == '"' || mt_is_digit(*json->at))) {
            pack_scalar(json, trace, json->key, out);
            continue;
        }
        path->size = levels[depth - 1].path_size;
        if (object) {
            mt_buf_repeat(path, '.', depth > 1);
            mt_buf_add(path, json->key);
        } else {
            mt_buf_char(path, '[');
            mt_buf_int(path, levels[depth - 1].index++);
            mt_buf_char(path, ']');
        }
        int first = mt_scan_look(json);
        if (first != '{' && first != '[') {
            pack_scalar(json, trace, mt_buf_str(path), out);
            continue;
        }
        if (path->size > KEY_LIMIT_BYTES) /* every key below would repeat it */
            mt_scan_expected(json, "nested keys within the limit of 4 KiB");
        mt_scan_open(json, (char)first);
        levels[depth].path_size = path->size;
        levels[depth++].index = first == '{' ? -1 : 0;
    }
    if (path->failed || out->failed)
        mt_scan_fail(json, mt_error_no_memory());
}

void mt_chrome_file_deinit(struct mt_chrome_file *file)
{
    mt_sorter_deinit(&file->sorter);
    MT_VEC_FREE(&file->threads);
    mt_map_deinit(&file->thread_of);
    mt_map_deinit(&file->process_names);
}
