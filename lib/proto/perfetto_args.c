#include "proto/perfetto_args.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/number.h"
#include "chrome/args.h"
#include "io/protobuf_reader.h"

enum { MOST_ARGS = 4096, MOST_DEPTH = 32, LONGEST_KEY = 4096 };

/* What a field of a DebugAnnotation or of its NestedValue means. */
enum meaning {
    NOTHING,
    KEY_ID,
    KEY,
    BOOL,
    UNSIGNED,
    SIGNED,
    REAL,
    TEXT,
    TEXT_ID,
    POINTER,
    MESSAGE,
    NESTED,
    MEMBER,
    ITEM,
    NESTED_KEY,
    NESTED_MEMBER,
};

/* A message whose fields are being read. */
struct level {
    struct mt_cursor fields;
    struct mt_cursor keys; /* of a NestedValue, whose keys and values are separate lists */
    size_t path_size;
    int64_t items;
    mt_name_id key; /* the whole path, if that is known as a name */
    bool is_nested;
};

static enum meaning meaning_of(const struct level *level, uint32_t number)
{
    static const uint8_t in_annotation[] = {
        [1] = KEY_ID,  [2] = BOOL,    [3] = UNSIGNED, [4] = SIGNED,  [5] = REAL,
        [6] = TEXT,    [7] = POINTER, [8] = NESTED,   [9] = TEXT,    [10] = KEY,
        [11] = MEMBER, [12] = ITEM,   [14] = MESSAGE, [17] = TEXT_ID};
    static const uint8_t in_nested[MT_COUNT(in_annotation)] = {
        [2] = NESTED_KEY, [3] = NESTED_MEMBER, [4] = ITEM, [5] = SIGNED,
        [6] = REAL,       [7] = BOOL,          [8] = TEXT};
    if (number >= MT_COUNT(in_annotation))
        return NOTHING;
    return (level->is_nested ? in_nested : in_annotation)[number];
}

/* Finds the next field that has a key. */
static bool take_key(const struct mt_perfetto_args *self,
                     const struct mt_perfetto_sequence *sequence, struct level *level,
                     struct mt_str *text, mt_name_id *name)
{
    for (struct mt_protobuf_field field; mt_protobuf_next(&level->keys, &field);) {
        enum meaning meaning = meaning_of(level, field.number);
        *text = field.bytes;
        if (meaning == KEY || meaning == NESTED_KEY)
            return true;
        if (meaning == KEY_ID) {
            bool unknown = false;
            *name = mt_perfetto_name(sequence, MT_PERFETTO_ARG_NAMES, field.value, &unknown);
            *text = mt_trace_name(self->trace, *name);
            return !unknown;
        }
    }
    return false;
}

/* A value that fits no numeric type is kept as text. */
static struct mt_error *add_value(struct mt_perfetto_args *self,
                                  const struct mt_perfetto_sequence *sequence,
                                  const struct level *level, const struct mt_protobuf_field *field)
{
    enum meaning meaning = meaning_of(level, field->number);
    struct mt_arg arg = {level->key, MT_ARG_INT, .integer = (int64_t)field->value};
    struct mt_label label;
    bool unusable = self->count++ >= MOST_ARGS || meaning == MESSAGE;
    if (meaning == BOOL) {
        arg = (struct mt_arg){arg.key, MT_ARG_BOOL, .integer = field->value != 0};
    } else if (meaning == REAL && isfinite(arg.real)) {
        arg.type = MT_ARG_REAL;
    } else if (meaning == REAL) {
        const char *word = isnan(arg.real) ? "NaN" : arg.real > 0 ? "Infinity" : "-Infinity";
        arg = (struct mt_arg){arg.key, MT_ARG_TEXT, .text = mt_str_of(word)};
    } else if (meaning == POINTER || (meaning == UNSIGNED && arg.integer < 0)) {
        snprintf(label.text, sizeof label.text, meaning == POINTER ? "0x%" PRIx64 : "%" PRIu64,
                 field->value);
        arg = (struct mt_arg){arg.key, MT_ARG_TEXT, .text = mt_str_of(label.text)};
    } else if (meaning == TEXT || meaning == TEXT_ID) {
        arg.type = MT_ARG_TEXT;
        arg.text =
            meaning == TEXT ? field->bytes : mt_perfetto_text(sequence, field->value, &unusable);
    }
    self->left_out += unusable;
    if (unusable)
        return NULL;
    if (!arg.key)
        MT_TRY(mt_trace_intern(self->trace, mt_buf_str(&self->path), &arg.key));
    mt_chrome_pack_arg(&self->packed, &arg);
    return NULL;
}

/* Starts to read a message inside `outer`, or an annotation if that is NULL. The path is that of
 * `outer`, and becomes that of the message. Returns false if the message must be left out. */
static bool enter(struct mt_perfetto_args *self, const struct mt_perfetto_sequence *sequence,
                  struct level *outer, enum meaning meaning, struct level *level)
{
    struct mt_buf *path = &self->path;
    level->keys = level->fields;
    level->is_nested = meaning == NESTED || (outer && outer->is_nested);
    if (meaning == ITEM) {
        mt_buf_char(path, '[');
        mt_buf_int(path, outer->items++);
        mt_buf_char(path, ']');
    } else if (meaning != NESTED) {
        struct mt_str key;
        mt_name_id name = 0;
        if (!take_key(self, sequence, meaning == MEMBER ? level : outer, &key, &name))
            return false;
        level->key = outer ? 0 : name;
        mt_buf_repeat(path, '.', outer != NULL);
        mt_buf_add(path, key);
    }
    level->path_size = path->size;
    return path->size <= LONGEST_KEY;
}

struct mt_error *mt_perfetto_args_add(struct mt_perfetto_args *args,
                                      const struct mt_perfetto_sequence *sequence,
                                      struct mt_str annotation)
{
    struct level levels[MOST_DEPTH];
    args->path.size = 0;
    levels[0] = (struct level){.fields = {.rest = annotation}};
    size_t depth = enter(args, sequence, NULL, MEMBER, levels);
    args->left_out += !depth;
    while (depth && !args->path.failed) {
        struct level *level = &levels[depth - 1];
        struct mt_protobuf_field field;
        if (!mt_protobuf_next(&level->fields, &field)) {
            args->left_out += level->fields.failed;
            depth--;
            continue;
        }
        enum meaning meaning = meaning_of(level, field.number);
        args->path.size = level->path_size;
        if (meaning >= BOOL && meaning <= MESSAGE) {
            MT_TRY(add_value(args, sequence, level, &field));
        } else if (meaning >= NESTED && meaning != NESTED_KEY) {
            bool fits = depth < MOST_DEPTH;
            if (fits)
                level[1] = (struct level){.fields = {.rest = field.bytes}};
            fits = fits && enter(args, sequence, level, meaning, &level[1]);
            depth += fits;
            args->left_out += !fits;
        }
    }
    return mt_error_first(mt_buf_error(&args->path), mt_buf_error(&args->packed));
}
