/* Reads a command's words against its table of options. */
#include "cli.h"

#include "base/number.h"

struct mt_error *cli_list_add(struct cli *cli, struct mt_text_list *list, struct mt_str item)
{
    if (!(list->count & (list->count - 1))) { /* full at each power of two */
        const char **items = mt_arena_alloc(&cli->arena, (list->count * 2 + 1) * sizeof *items);
        if (!items)
            return mt_error_no_memory();
        for (size_t i = 0; i < list->count; i++)
            items[i] = list->items[i];
        list->items = items;
    }
    list->items[list->count] = mt_arena_copy(&cli->arena, item);
    return list->items[list->count++] ? NULL : mt_error_no_memory();
}

const char *cli_file(const struct cli *cli)
{
    return cli->operands.count ? cli->operands.items[0] : NULL;
}

struct mt_error *cli_flag(struct cli *cli, const struct cli_option *option, const char *text,
                          void *field)
{
    (void)cli, (void)option, (void)text;
    *(bool *)field = true;
    return NULL;
}

struct mt_error *cli_choice_index(struct cli *cli, const struct cli_option *option,
                                  const char *text, void *field)
{
    (void)cli;
    struct cli_nearest nearest = {.typed = mt_str_of(text)};
    for (unsigned i = 0; option->choice(i); i++) {
        if (strcmp(option->choice(i), text) == 0) {
            memcpy(field, &i, sizeof i);
            return NULL;
        }
        cli_consider(&nearest, option->choice(i));
    }
    struct mt_buf choices = {0};
    cli_add_choices(&choices, option);
    if (nearest.best)
        mt_buf_printf(&choices, "; did you mean %s?", nearest.best);
    struct mt_error *error = mt_error_usage("--%s cannot be '%s'; it takes %s", option->name, text,
                                            mt_buf_c_str(&choices));
    mt_buf_deinit(&choices);
    return error;
}

struct mt_error *cli_text(struct cli *cli, const struct cli_option *option, const char *text,
                          void *field)
{
    unsigned index;
    *(const char **)field = text;
    return option->choice ? cli_choice_index(cli, option, text, &index) : NULL;
}

struct mt_error *cli_count(struct cli *cli, const struct cli_option *option, const char *text,
                           void *field)
{
    (void)cli;
    int64_t count;
    if (!mt_parse_int(mt_str_of(text), &count) || count < 1)
        return mt_error_usage("--%s cannot be '%s'; it takes a whole number, 1 or more",
                              option->name, text);
    *(size_t *)field = (size_t)count;
    return NULL;
}

struct mt_error *cli_jobs(struct cli *cli, const struct cli_option *option, const char *text,
                          void *field)
{
    (void)field;
    return cli_count(cli, option, text, &cli->context.jobs);
}

struct mt_error *cli_size(struct cli *cli, const struct cli_option *option, const char *text,
                          void *field)
{
    (void)cli;
    int64_t bytes;
    if (!mt_parse_size(mt_str_of(text), &bytes) || bytes < 1)
        return mt_error_usage("--%s cannot be '%s'; it takes a size such as 500MiB or 2GB",
                              option->name, text);
    *(size_t *)field = (size_t)bytes;
    return NULL;
}

struct mt_error *cli_positive(struct cli *cli, const struct cli_option *option, const char *text,
                              void *field)
{
    (void)cli;
    if (!mt_parse_double(mt_str_of(text), field) || *(double *)field <= 0)
        return mt_error_usage("--%s cannot be '%s'; it takes a number above 0, such as 1.5",
                              option->name, text);
    return NULL;
}

struct mt_error *cli_texts(struct cli *cli, const struct cli_option *option, const char *text,
                           void *field)
{
    (void)option;
    for (struct mt_str rest = mt_str_of(text); rest.size;)
        MT_TRY(cli_list_add(cli, field, mt_str_trim(mt_str_split(&rest, ','))));
    return NULL;
}

struct mt_error *cli_whole_texts(struct cli *cli, const struct cli_option *option, const char *text,
                                 void *field)
{
    (void)option;
    return cli_list_add(cli, field, mt_str_of(text));
}

struct mt_error *cli_names(struct cli *cli, const struct cli_option *option, const char *text,
                           void *field)
{
    (void)option;
    int depth = 0;
    for (const char *at = text;; at++) {
        depth += (*at == '(' || *at == '<' || *at == '[') -
                 (depth && (*at == ')' || *at == '>' || *at == ']'));
        if (*at && (*at != ',' || depth))
            continue;
        MT_TRY(cli_list_add(cli, field, mt_str_trim(mt_str_between(text, at))));
        if (!*at)
            return NULL;
        text = at + 1;
    }
}

struct mt_error *cli_ids(struct cli *cli, const struct cli_option *option, const char *text,
                         void *field)
{
    struct mt_id_list *list = field;
    struct mt_text_list words = {0};
    MT_TRY(cli_texts(cli, option, text, &words));
    int64_t *ids = mt_arena_alloc(&cli->arena, (list->count + words.count) * sizeof *ids);
    if (!ids)
        return mt_error_no_memory();
    for (size_t i = 0; i < list->count; i++)
        ids[i] = list->items[i];
    list->items = ids;
    for (size_t i = 0; i < words.count; i++, list->count++)
        if (!mt_parse_int(mt_str_of(words.items[i]), &ids[list->count]) || ids[list->count] < 0)
            return mt_error_usage("--%s cannot be '%s'; it takes whole numbers", option->name,
                                  words.items[i]);
    return NULL;
}

struct mt_error *cli_duration(struct cli *cli, const struct cli_option *option, const char *text,
                              void *field)
{
    (void)cli;
    struct mt_time_bound *bound = field;
    *bound = (struct mt_time_bound){.given = true};
    if (!mt_parse_duration(mt_str_of(text), &bound->ns) || bound->ns < 0)
        return mt_error_usage(
            "--%s cannot be '%s'; it takes a duration with a unit, such as 250us or 1.5s",
            option->name, text);
    return NULL;
}

struct mt_error *cli_time(struct cli *cli, const struct cli_option *option, const char *text,
                          void *field)
{
    (void)cli;
    struct mt_time_bound *bound = field;
    *bound = (struct mt_time_bound){.given = true, .relative = text[0] == '+'};
    struct mt_str seconds = mt_str_of(text);
    if (mt_parse_duration(seconds, &bound->ns) ||
        (mt_take_scaled(&seconds, 9, &bound->ns) && !seconds.size))
        return NULL;
    return mt_error_usage("--%s cannot be '%s'; it takes a timestamp such as 2500.81 or 250ms, or "
                          "a time after the first event such as +1.5s",
                          option->name, text);
}

static struct mt_error *unknown_option(const struct cli_command *command, struct mt_str word)
{
    struct cli_nearest nearest = {.typed = word};
    while (mt_str_eat(&nearest.typed, "-"))
        continue;
    cli_consider(&nearest, "help");
    for (const struct cli_option *option = command->options; option->name; option++)
        cli_consider(&nearest, option->name);
    if (nearest.best)
        return mt_error_usage("%s has no option %.*s; did you mean --%s?", command->name,
                              MT_STR_ARG(word), nearest.best);
    return mt_error_usage("%s has no option %.*s; see 'mtrace %s --help'", command->name,
                          MT_STR_ARG(word), command->name);
}

/* Reads the option at **words, and leaves *words at its last word. */
static struct mt_error *parse_option(struct cli *cli, const struct cli_command *command,
                                     char ***words, void *args)
{
    const char *word = **words;
    struct mt_str name = {word, strcspn(word, "=")};
    const char *value = word[name.size] ? word + name.size + 1 : NULL;
    bool is_long = word[1] == '-';
    const struct cli_option *option = command->options;
    while (option->name &&
           !(is_long ? mt_str_is(mt_str_tail(name, 2), option->name) : word[1] == option->letter))
        option++;
    if (!option->name)
        return unknown_option(command, name);

    if (!is_long && name.size > 2)
        value = word + 2;
    if (!option->value && value)
        return mt_error_usage("--%s takes no value", option->name);
    if (option->value && !value && (*words)[1])
        value = *++*words;
    if (option->value && (!value || !*value))
        return mt_error_usage("--%s needs a value: %s", option->name, option->value);
    return option->parse(cli, option, value, (char *)args + option->offset);
}

struct mt_error *cli_parse(struct cli *cli, const struct cli_command *command, char **words,
                           void *args)
{
    for (bool options_ended = false; *words; words++) {
        cli->operands_after_dashes += options_ended;
        if (options_ended || (*words)[0] != '-' || !(*words)[1])
            MT_TRY(cli_list_add(cli, &cli->operands, mt_str_of(*words)));
        else if (strcmp(*words, "--") == 0)
            options_ended = true;
        else
            MT_TRY(parse_option(cli, command, &words, args));
    }
    if (cli->operands.count > command->max_operands)
        return mt_error_usage("%s takes %s, so '%s' is one too many; see 'mtrace %s --help'",
                              command->name, command->operands,
                              cli->operands.items[command->max_operands], command->name);
    return NULL;
}
