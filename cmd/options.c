/* Parses a command's arguments according to its tables of options. */
#include "cli.h"

#include <assert.h>

#include "base/suggest.h"
#include "open/formats.h"
#include "shared_options.h"

const char *cli_file(const struct cli *cli)
{
    return cli->operands.count ? cli->operands.items[0] : NULL;
}

/* A command's own option takes the place of a shared one with the same name. */
static bool is_replaced(const struct cli_options *options, const struct mt_option *option)
{
    for (size_t i = 0; i < options->own_count; i++)
        if (strcmp(options->items[i].option->name, option->name) == 0)
            return true;
    return false;
}

static void list_table(struct cli_options *options, const struct mt_option *table,
                       struct cli_listed_option listed)
{
    for (listed.option = table; listed.option->name; listed.option++) {
        if (is_replaced(options, listed.option))
            continue;
        assert(options->count < CLI_MAX_OPTIONS);
        options->items[options->count++] = listed;
        listed.heading = NULL;
    }
}

static bool is_listed(const struct cli_options *options, const struct mt_option_group *group)
{
    for (size_t i = 0; i < options->count; i++)
        if (options->items[i].of_format == group)
            return true;
    return false;
}

/* A group that a format without kernel records has too is about events, and not about records. */
static bool is_about_records(const struct mt_option_group *group)
{
    const struct mt_format *format;
    for (size_t i = 0; (format = mt_format_at(i)); i++)
        for (size_t k = 0; k < MT_COUNT(format->options); k++)
            if (format->options[k] == group && !format->open_records)
                return false;
    return true;
}

static void list_formats(struct cli_options *options, const struct cli_option_group *shared)
{
    const struct mt_format *format;
    for (size_t i = 0; (format = mt_format_at(i)); i++) {
        for (size_t k = 0; k < MT_COUNT(format->options) && format->options[k]; k++) {
            const struct mt_option_group *group = format->options[k];
            if (!is_listed(options, group) &&
                (shared->formats != CLI_RECORD_FORMATS || is_about_records(group)))
                list_table(options, group->options,
                           (struct cli_listed_option){NULL, group->heading, group, shared->offset});
        }
    }
}

void cli_list_options(const struct cli_command *command, struct cli_options *options)
{
    options->count = options->own_count = 0;
    list_table(options, command->options, (struct cli_listed_option){0});
    options->own_count = options->count;
    for (size_t i = 0; i < MT_COUNT(command->shared); i++) {
        const struct cli_option_group *shared = &command->shared[i];
        if (shared->group)
            list_table(options, shared->group->options,
                       (struct cli_listed_option){.heading = shared->group->heading,
                                                  .offset = shared->offset});
        else if (shared->formats != CLI_NO_FORMATS)
            list_formats(options, shared);
    }
}

static bool is_in(const struct mt_option_group *group, const struct mt_option *option)
{
    const struct mt_option *row = group->options;
    while (row->name && row != option)
        row++;
    return row == option;
}

static bool is_about_reading(const struct cli_listed_option *listed)
{
    return listed->of_format || is_in(&cli_elf_options, listed->option) ||
           is_in(&cli_renaming_options, listed->option) ||
           strcmp(listed->option->name, "input-format") == 0;
}

static struct mt_error *store(struct cli *cli, const struct cli_listed_option *listed,
                              const char *value, void *args)
{
    void *owner = (char *)args + listed->offset;
    if (listed->of_format)
        owner = mt_option_values_add(owner, &cli->arena, listed->of_format);
    if (!owner)
        return mt_error_no_memory();
    const struct mt_option *option = listed->option;
    MT_TRY(cli_given_add(&cli->given, &cli->arena, option->name, listed->of_format));
    if (is_about_reading(listed))
        MT_TRY(cli_given_add_reading(
            &cli->given, &cli->arena,
            (struct cli_typed_option){NULL, option->name, value, listed->of_format}));
    return option->parse(&(struct mt_option_env){&cli->context, &cli->arena}, option, value,
                         (char *)owner + option->offset);
}

static struct mt_error *unknown_option(const struct cli_command *command,
                                       const struct cli_options *options, struct mt_str word)
{
    struct mt_suggestion nearest = {.typed = word};
    while (mt_str_eat(&nearest.typed, "-"))
        continue;
    mt_suggest(&nearest, "help");
    for (size_t i = 0; i < options->count; i++)
        mt_suggest(&nearest, options->items[i].option->name);
    if (nearest.best)
        return mt_error_usage("%s has no option %.*s; did you mean --%s?", command->name,
                              MT_STR_ARG(word), nearest.best);
    return mt_error_usage("%s has no option %.*s; see 'mtrace %s --help'", command->name,
                          MT_STR_ARG(word), command->name);
}

static bool is_option(const char *word)
{
    return word[0] == '-' && word[1];
}

/* Reads the option at **words, and leaves *words at its last word. */
static struct mt_error *parse_option(struct cli *cli, const struct cli_command *command,
                                     char ***words, void *args)
{
    const char *word = **words;
    struct mt_str name = {word, strcspn(word, "=")};
    const char *value = word[name.size] ? word + name.size + 1 : NULL;
    bool is_long = word[1] == '-';
    struct cli_options options;
    cli_list_options(command, &options);
    const struct cli_listed_option *listed = options.items;
    while (listed < options.items + options.count &&
           !(is_long ? mt_str_is(mt_str_tail(name, 2), listed->option->name)
                     : word[1] == listed->option->letter))
        listed++;
    if (listed == options.items + options.count)
        return unknown_option(command, &options, name);
    const struct mt_option *option = listed->option;

    if (!is_long && name.size > 2)
        value = word + 2;
    if (!option->value && value)
        return mt_error_usage("--%s takes no value", option->name);
    if (option->value && !value && (*words)[1])
        value = *++*words;
    if (option->value && (!value || !*value))
        return mt_error_usage("--%s needs a value: %s", option->name, option->value);
    MT_TRY(store(cli, listed, value, args));
    while (option->parse == mt_option_paths && (*words)[1] && !is_option((*words)[1]))
        MT_TRY(store(cli, listed, *++*words, args));
    return NULL;
}

struct mt_error *cli_parse(struct cli *cli, const struct cli_command *command, char **words,
                           void *args)
{
    for (bool options_ended = false; *words; words++) {
        cli->operands_after_dashes += options_ended;
        if (options_ended || !is_option(*words))
            MT_TRY(mt_text_list_add(&cli->arena, &cli->operands, mt_str_of(*words)));
        else if (strcmp(*words, "--") == 0)
            options_ended = true;
        else
            MT_TRY(parse_option(cli, command, &words, args));
    }
    for (size_t i = 0; i < MT_COUNT(command->shared); i++)
        if (command->shared[i].group == &cli_input_options)
            ((struct cli_trace_args *)((char *)args + command->shared[i].offset))->given =
                cli->given;
    if (cli->operands.count > command->max_operands)
        return mt_error_usage("%s takes %s, so '%s' is one too many; see 'mtrace %s --help'",
                              command->name, command->operands,
                              cli->operands.items[command->max_operands], command->name);
    return NULL;
}

size_t cli_words_of_name(const struct cli_command *command, char **words)
{
    struct mt_str second = mt_str_of(command->name);
    struct mt_str first = mt_str_split(&second, ' ');
    struct mt_str word = mt_str_of(words[0]);
    if (!mt_str_equal(mt_str_head(word, first.size), first))
        return 0;
    word = mt_str_tail(word, first.size);
    if (!second.size)
        return !word.size;
    if (!word.size)
        return words[1] && mt_str_is(second, words[1]) ? 2 : 0;
    return mt_str_eat(&word, "-") && mt_str_equal(word, second);
}
