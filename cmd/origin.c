#include "origin.h"

#include <sys/stat.h>

#include "io/directory.h"
#include "print/shell_command.h"
#include "ring/facts.h"

/* A path such as /dev/stdin or /dev/fd/63 means something else to the next command. */
static bool can_be_read_again(const struct mt_context *context, const char *path)
{
    struct stat file;
    return path && strcmp(path, "-") != 0 && strcmp(path, "/dev/stdin") != 0 &&
           !mt_str_starts(mt_str_of(path), "/dev/fd/") && mt_path_status(context, path, &file) &&
           (S_ISREG(file.st_mode) || S_ISDIR(file.st_mode));
}

static enum mt_origin_kind kind_of(const struct cli_input_report *input, const char *path)
{
    if (input->saved)
        return MT_FROM_SAVED_REPORT;
    if (!can_be_read_again(input->input.trace.context, path))
        return MT_FROM_PIPE;
    return input->input.opened->source->summarized ? MT_FROM_SUMMARY : MT_FROM_TRACE;
}

struct mt_error *cli_origin_of(const struct cli_input_report *input, const char *path,
                               struct mt_buf *options, struct mt_origin *origin)
{
    struct cli_read_input read = {.format = input->input.opened->format,
                                  .lacks = input->input.lacks};
    bool picks_dump = false;
    for (const struct cli_typed_option *typed = input->trace.given.reading; typed;
         typed = typed->next) {
        if (!input->saved && !cli_option_applies(typed->name, typed->of_format, read))
            continue;
        picks_dump |= strcmp(typed->name, "dump") == 0;
        mt_buf_printf(options, " --%s", typed->name);
        if (typed->value)
            mt_shell_add_word(options, mt_str_of(typed->value));
    }
    /* A gate reads every dump of a file, while other commands read only the last. */
    if (!picks_dump && input->trace.read.all_recordings && !(path && mt_is_directory(path)) &&
        mt_ring_facts(&input->input.trace)->dumps > 1)
        mt_buf_puts(options, " --dump all");
    *origin =
        (struct mt_origin){kind_of(input, path), mt_input_name_of(path), mt_buf_c_str(options)};
    return mt_buf_error(options);
}

void cli_suggest_postmortem(struct cli *cli, const struct cli_input_report *input, const char *path)
{
    if (!mt_ring_facts(&input->input.trace)->has_crash)
        return;
    const char *elf = input->trace.read.elf_path;
    struct mt_buf command = {0};
    mt_shell_add_word(&command, mt_str_of(can_be_read_again(&cli->context, path) ? path : "FILE"));
    if (elf || !(path && mt_is_directory(path))) { /* a capture has its own ELF file */
        mt_buf_puts(&command, " --elf");
        mt_shell_add_word(&command, mt_str_of(elf ? elf : "FIRMWARE.elf"));
    }
    if (input->trace.read.ignore_build_id)
        mt_buf_puts(&command, " --ignore-build-id");
    mt_warn(&cli->context, "%s: for the fault and the full backtraces, run: mtrace postmortem%s",
            mt_input_name_of(path), mt_buf_c_str(&command));
    mt_buf_deinit(&command);
}
