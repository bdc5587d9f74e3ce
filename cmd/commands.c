/* Finds the command that the words name, and runs it. */
#include "base/suggest.h"
#include "base/version.h"
#include "cli.h"
#include "io/output.h"

static const struct cli_command *const commands[] = {
    &cli_decode_command,
    &cli_export_command,
    &cli_report_command,
    &cli_why_command,
    &cli_diff_command,
    &cli_query_command,
    &cli_symbolize_command,
    &cli_postmortem_command,
    &cli_hitrace_parse_command,
    &cli_hitrace_filter_command,
    &cli_hitrace_index_command,
    &cli_ffrt_agg_command,
    &cli_backtrack_command,
    &cli_record_command,
    &cli_capture_info_command,
    &cli_capture_verify_command,
    &cli_capture_recover_command,
    &cli_capture_note_command,
    &cli_capture_pictures_command,
};

static void add_overview(struct mt_buf *buf)
{
    mt_buf_puts(buf,
                "Usage: mtrace COMMAND [OPTION]... [FILE]\n\n"
                "Analyzes firmware and HarmonyOS traces, and exports them to Perfetto and flame\n"
                "graphs. The input format is detected from the content. With no FILE, or when\n"
                "FILE is -, mtrace reads standard input.\n\nCommands:\n");
    for (size_t i = 0; i < MT_COUNT(commands); i++)
        mt_buf_printf(buf, "  %-17s %s\n", commands[i]->name, commands[i]->summary);
    mt_buf_puts(
        buf, "\nRun 'mtrace COMMAND --help' for the options of a command, and 'mtrace --version'\n"
             "for the version.\n"
             "Exit status: 0 success, 1 failure, 2 wrong usage, 3 a requested check failed\n"
             "(such as --strict, --budget or --fail-over).\n\n"
             "Examples:\n"
             "  mtrace export serial.log --elf fw.elf\n"
             "  mtrace report serial.log --elf fw.elf --strict\n");
}

/* Prints the version, or else the help of a command, or the overview if `command` is NULL. */
static struct mt_error *print_help(struct cli *cli, const struct cli_command *command, bool version)
{
    struct mt_output *output;
    MT_TRY(mt_output_open(&cli->context, NULL, &output));
    if (version)
        mt_buf_puts(&output->buf, "mtrace " MT_VERSION "\n");
    else if (command)
        cli_add_help(&output->buf, command);
    else
        add_overview(&output->buf);
    return mt_output_end(output, NULL);
}

static struct mt_error *unknown_command(char **words)
{
    struct mt_buf two = {0};
    mt_buf_printf(&two, "%s %s", words[0], words[1] ? words[1] : "");
    struct mt_suggestion nearest = {0};
    for (size_t pass = 0; pass < 2; pass++) {
        nearest.typed = pass ? mt_str_of(words[0]) : mt_buf_str(&two);
        for (size_t i = 0; i < MT_COUNT(commands); i++)
            if (pass || strchr(commands[i]->name, ' '))
                mt_suggest(&nearest, commands[i]->name);
    }
    mt_buf_deinit(&two);
    bool is_capture = strcmp(words[0], "capture") == 0;
    if ((is_capture || strcmp(words[0], "hitrace") == 0) && (!nearest.best || nearest.distance > 2))
        return mt_error_usage("%s needs a second word, such as %s; see 'mtrace --help'", words[0],
                              is_capture ? "info or verify" : "parse or filter");
    if (nearest.best)
        return mt_error_usage("'%s' is not a command; did you mean '%s'?", words[0], nearest.best);
    return mt_error_usage("'%s' is not a command; see 'mtrace --help'", words[0]);
}

static bool asks_for(char **words, const char *option, const char *letter)
{
    for (; *words && strcmp(*words, "--") != 0; words++)
        if (strcmp(*words, option) == 0 || strcmp(*words, letter) == 0)
            return true;
    return false;
}

/* A stray -v, meant as "verbose", must not let a gate pass. */
static struct mt_error *misplaced_version(void)
{
    return mt_error_usage("-v and --version only print the version, and take no other arguments; "
                          "leave that option out");
}

struct mt_error *cli_run(struct cli *cli, char **words)
{
    if (!*words)
        return mt_error_usage("no command was given; see 'mtrace --help'");
    if (strcmp(*words, "__complete") == 0)
        return cli_complete(cli, (struct cli_commands){commands, MT_COUNT(commands)}, words + 1);
    bool help = strcmp(*words, "help") == 0;
    words += help;
    help |= asks_for(words, "--help", "-h");
    bool version = asks_for(words, "--version", "-v");

    for (size_t i = 0; *words && i < MT_COUNT(commands); i++) {
        size_t taken = cli_words_of_name(commands[i], words);
        if (!taken)
            continue;
        if (version && (words[taken + 1] || strcmp(words[taken], "--version") != 0))
            return misplaced_version();
        if (help || version)
            return print_help(cli, commands[i], version);
        void *args = mt_arena_alloc(&cli->arena, commands[i]->args_size);
        if (!args)
            return mt_error_no_memory();
        MT_TRY(cli_parse(cli, commands[i], words + taken, args));
        struct mt_error *error = commands[i]->run(cli, args);
        return cli->operands.count == 1 ? mt_error_about(error, cli_file(cli)) : error;
    }
    if (version && words[1])
        return misplaced_version();
    return help || version || !*words ? print_help(cli, NULL, version) : unknown_command(words);
}
