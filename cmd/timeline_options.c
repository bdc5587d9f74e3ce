#include "timeline_options.h"

#include <unistd.h>

#include "base/number.h"

static const struct mt_option timeline_table[] = {
    {"offset", "INPUT=TIME", mt_option_whole_texts, offsetof(struct cli_timeline_args, offsets),
     "add TIME, such as 2.5s or -40ms, to the timestamps of this input; --elf takes INPUT=FILE too",
     NULL, 0},
    {"align", "MARK", mt_option_text, offsetof(struct cli_timeline_args, align),
     "move each input so that its first span or instant of this name meets that of the first "
     "input",
     NULL, 0},
    {0},
};

const struct mt_option_group cli_timeline_options = {
    "Several inputs on one timeline", timeline_table, sizeof(struct cli_timeline_args)};

bool cli_names_input(const char *operand)
{
    return strcmp(operand, "-") == 0 || access(operand, F_OK) == 0;
}

static struct mt_str without_last_slash(struct mt_str path)
{
    while (path.size > 1 && path.data[path.size - 1] == '/')
        path.size--;
    return path;
}

/* Returns how many of the inputs have this name, and sets *index to one of them. */
static size_t find_input(struct mt_text_list paths, struct mt_str name, size_t *index)
{
    size_t found = 0;
    for (int by_base_name = 0; by_base_name < 2 && !found; by_base_name++) {
        for (size_t i = 0; i < paths.count; i++) {
            struct mt_str path = without_last_slash(mt_str_of(paths.items[i]));
            if (mt_str_equal(by_base_name ? mt_str_base_name(path) : path,
                             without_last_slash(name))) {
                *index = i;
                found++;
            }
        }
    }
    return found;
}

/* Splits INPUT=VALUE. Either may contain '='. *rest is NULL if the text starts with no input. */
static struct mt_error *split(struct mt_text_list paths, const char *option, const char *text,
                              size_t *index, const char **rest)
{
    *rest = NULL;
    for (const char *sign = text; !*rest && (sign = strchr(sign, '=')); sign++) {
        size_t found = find_input(paths, mt_str_between(text, sign), index);
        if (found > 1)
            return mt_error_usage(
                "--%s %s fits several inputs; name one by a path that only it has", option, text);
        *rest = found ? sign + 1 : NULL;
    }
    return NULL;
}

static struct mt_error *parse_offset(struct mt_text_list paths, const char *text, size_t *index,
                                     int64_t *ns)
{
    const char *rest;
    MT_TRY(split(paths, "offset", text, index, &rest));
    if (!rest)
        return mt_error_usage("--offset %s names none of the inputs; it takes INPUT=TIME, as in "
                              "--offset %s=-40ms",
                              text, paths.items[paths.count - 1]);
    struct mt_str time = mt_str_of(rest);
    bool negative = mt_str_eat(&time, "-");
    if (!negative)
        mt_str_eat(&time, "+");
    if (!(mt_parse_duration(time, ns) || (mt_take_scaled(&time, 9, ns) && !time.size)) || *ns < 0)
        return mt_error_usage("--offset cannot be '%s'; it takes a time such as 2.5s, -40ms or "
                              "2500.81 after the input",
                              text);
    *ns = negative ? -*ns : *ns;
    return NULL;
}

struct mt_error *cli_timeline_check(struct mt_text_list paths, const struct cli_timeline_args *args)
{
    if (paths.count < 2 && (args->offsets.count || args->align))
        return mt_error_usage("--%s moves one input against another; give two or more, or leave it "
                              "out",
                              args->align ? "align" : "offset");
    size_t pipes = 0;
    for (size_t i = 0; i < paths.count; i++)
        pipes += strcmp(paths.items[i], "-") == 0;
    return pipes > 1 ? mt_error_usage("only one input can be standard input; name the others")
                     : NULL;
}

static struct mt_error *find_elf(struct mt_text_list paths, size_t index,
                                 const struct cli_typed_option *typed, const char **elf_path)
{
    bool is_own = false;
    const char *for_all = NULL;
    for (; typed; typed = typed->next) {
        if (strcmp(typed->name, "elf") != 0)
            continue;
        size_t named = 0;
        const char *rest;
        MT_TRY(split(paths, "elf", typed->value, &named, &rest));
        if (!rest && for_all && strcmp(for_all, typed->value) != 0)
            return mt_error_usage("--elf is given for all inputs twice; say which input each file "
                                  "is for, as in --elf %s=%s",
                                  paths.items[0], for_all);
        for_all = rest ? for_all : typed->value;
        if (rest ? named == index : !is_own)
            *elf_path = rest ? rest : typed->value;
        is_own |= rest && named == index;
    }
    return NULL;
}

struct mt_error *cli_timeline_options_of(struct mt_text_list paths, size_t index,
                                         const struct cli_timeline_args *args,
                                         const struct cli_typed_option *typed,
                                         struct cli_input_options *out)
{
    *out = (struct cli_input_options){0};
    for (size_t i = 0; i < args->offsets.count; i++) {
        size_t named = 0;
        int64_t ns = 0;
        MT_TRY(parse_offset(paths, args->offsets.items[i], &named, &ns));
        if (named == index && out->offset.given)
            return mt_error_usage("--offset is given twice for %s; keep one", paths.items[index]);
        if (named == index)
            out->offset = (struct mt_time_bound){.given = true, .ns = ns};
    }
    return find_elf(paths, index, typed, &out->elf_path);
}

void cli_timeline_add_name(struct mt_buf *buf, struct mt_text_list paths)
{
    enum { MOST_NAMED = 3 };
    size_t named = paths.count > MOST_NAMED ? 1 : paths.count;
    for (size_t i = 0; i < named; i++) {
        mt_buf_puts(buf, i ? " + " : "");
        mt_buf_add(
            buf, mt_str_base_name(without_last_slash(mt_str_of(mt_input_name_of(paths.items[i])))));
    }
    if (named < paths.count)
        mt_buf_printf(buf, " + %zu others", paths.count - named);
}
