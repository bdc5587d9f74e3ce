#include "sql/arg_sets.h"

static struct mt_error *merge_arg(struct mt_arg_sets *args, struct mt_arg_row arg)
{
    MT_TRY(MT_VEC_COVER(&args->place_of_key, arg.key));
    uint32_t *place = &args->place_of_key.items[arg.key];
    if (*place < args->merged.count && args->merged.items[*place].key == arg.key) {
        args->merged.items[*place] = arg;
        return NULL;
    }
    *place = (uint32_t)args->merged.count;
    return MT_VEC_PUSH(&args->merged, arg);
}

static struct mt_error *merge_text(struct mt_arg_sets *args, struct mt_arg_row arg,
                                   struct mt_str text)
{
    uint32_t number;
    MT_TRY(mt_intern_add(&args->texts, text, &number));
    arg.type = MT_ARG_TEXT;
    arg.integer = number;
    return merge_arg(args, arg);
}

struct mt_error *mt_arg_sets_store(struct mt_arg_sets *args, uint32_t *set)
{
    struct mt_str bytes = {(const char *)args->merged.items,
                           args->merged.count * sizeof *args->merged.items};
    args->merged.count = 0;
    *set = 0;
    return bytes.size ? mt_intern_add(&args->sets, bytes, set) : NULL;
}

struct mt_error *mt_arg_sets_extend(struct mt_arg_sets *args, const struct mt_event *event,
                                    uint32_t *set)
{
    if (!event->arg_count)
        return NULL;
    struct mt_arg_row row;
    struct mt_str known = mt_intern_text(&args->sets, *set);
    for (size_t at = 0; at < known.size; at += sizeof row) {
        memcpy(&row, known.data + at, sizeof row);
        MT_TRY(merge_arg(args, row));
    }
    for (uint32_t i = 0; i < event->arg_count; i++) {
        const struct mt_arg *arg = &event->args[i];
        row = (struct mt_arg_row){.key = arg->key, .type = arg->type};
        if (arg->type == MT_ARG_REAL)
            row.real = arg->real;
        else if (arg->type != MT_ARG_TEXT)
            row.integer = arg->integer;
        MT_TRY(arg->type == MT_ARG_TEXT ? merge_text(args, row, arg->text) : merge_arg(args, row));
    }
    return mt_arg_sets_store(args, set);
}

struct mt_error *mt_arg_sets_add_text(struct mt_arg_sets *args, struct mt_str key,
                                      struct mt_str text)
{
    struct mt_arg_row arg = {.is_bare = true};
    MT_TRY(mt_intern_add(&args->texts, key, &arg.key));
    return merge_text(args, arg, text);
}

struct mt_error *mt_arg_sets_add_int(struct mt_arg_sets *args, struct mt_str key,
                                     enum mt_arg_type type, int64_t value)
{
    struct mt_arg_row arg = {.type = type, .is_bare = true, .integer = value};
    MT_TRY(mt_intern_add(&args->texts, key, &arg.key));
    return merge_arg(args, arg);
}

void mt_arg_sets_deinit(struct mt_arg_sets *args)
{
    mt_intern_deinit(&args->sets);
    mt_intern_deinit(&args->texts);
    MT_VEC_FREE(&args->merged);
    MT_VEC_FREE(&args->place_of_key);
}
