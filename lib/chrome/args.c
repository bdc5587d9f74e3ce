#include "chrome/args.h"

#include "base/number.h"

/* A packed argument is its key, one byte for its type, and its value. A number takes 8 bytes, and a
 * text takes a 32-bit size and then its bytes. */
enum { TYPE_AT = sizeof(mt_name_id), VALUE_AT = TYPE_AT + 1, KEY_LIMIT_BYTES = 4096 };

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

void mt_chrome_pack_arg(struct mt_buf *out, const struct mt_arg *arg)
{
    pack(out, arg);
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

/* A value that fits no numeric type, such as NaN or an integer beyond 64 bits, is kept as text. */
static inline void pack_scalar(struct mt_chrome_packer *packer, struct mt_scanner *json,
                               struct mt_intern *names, struct mt_str key)
{
    if (packer->cost <= packer->limit)
        packer->cost += mt_chrome_arg_cost(key);
    if (packer->cost > packer->limit) {
        packer->left_out++;
        mt_scan_skip(json);
        return;
    }
    struct mt_arg arg = {.type = MT_ARG_INT};
    struct mt_error *error = mt_intern_add(names, key, &arg.key);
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
    pack(packer->out, &arg);
}

void mt_chrome_pack_args(struct mt_chrome_packer *packer, struct mt_scanner *json,
                         struct mt_intern *names)
{
    struct mt_buf *path = &packer->path;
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
            pack_scalar(packer, json, names, json->key);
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
            pack_scalar(packer, json, names, mt_buf_str(path));
            continue;
        }
        if (path->size > KEY_LIMIT_BYTES) { /* every nested key would repeat this path */
            packer->left_out++;
            mt_scan_skip(json);
            continue;
        }
        mt_scan_open(json, (char)first);
        if (json->error)
            break;
        levels[depth].path_size = path->size;
        levels[depth++].index = first == '{' ? -1 : 0;
    }
    if (path->failed || packer->out->failed)
        mt_scan_fail(json, mt_error_no_memory());
}

void mt_chrome_rename_keys(char *args, size_t size, const mt_name_id *new_names)
{
    struct mt_str rest = {args, size};
    struct mt_arg arg;
    for (char *at = args; mt_chrome_take_arg(&rest, &arg); at = args + size - rest.size)
        memcpy(at, &new_names[arg.key], sizeof arg.key);
}
