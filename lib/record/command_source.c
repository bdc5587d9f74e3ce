/* command_source.c: a command's standard output as a source, and the steps that stop it. */
#include <signal.h>
#include <stdlib.h>

#include "record/child.h"
#include "record/source_kind.h"

enum { HALF_ENDED_MS = 1000 }; /* between a command's exit and the end of its output, either way */

static const struct {
    int signal, grace_ms;
} stop_steps[] = {{SIGINT, MT_SOURCE_FLUSH_MS}, {SIGTERM, 2000}, {SIGKILL, 250}};

struct command {
    struct mt_child child;
    size_t steps_taken;
    bool ended_by_us, warned_terminal;
};

/* A command has ended when it has exited and its output is closed. If only one of the two happens,
 * its remaining processes are stopped after a short wait. */
static void watch(struct mt_live_source *source, int64_t now_ns)
{
    struct command *command = source->state;
    bool exited = mt_child_check(&command->child);
    if (exited && source->fd < 0)
        source->ended = true;
    else if ((exited || source->fd < 0) && source->deadline_ns == MT_NEVER && !source->final_read)
        source->deadline_ns = now_ns + MT_MS(HALF_ENDED_MS);
    if (command->child.wants_terminal && !command->warned_terminal) {
        command->warned_terminal = true;
        mt_warn(source->context,
                "%s is waiting for the terminal, which it cannot use during a recording; make it "
                "run without prompting, or pipe its output into mtrace",
                source->options->command.items[0]);
    }
}

static bool stop(struct mt_live_source *source, int64_t now_ns)
{
    struct command *command = source->state;
    bool more = command->steps_taken < MT_COUNT(stop_steps);
    if (more && (!command->steps_taken || now_ns >= source->deadline_ns)) {
        source->awaits_writer = !command->steps_taken;
        command->ended_by_us |= !mt_child_check(&command->child);
        mt_child_signal(&command->child, stop_steps[command->steps_taken].signal);
        source->deadline_ns = now_ns + MT_MS(stop_steps[command->steps_taken++].grace_ms);
    }
    if (source->stopping)
        mt_fd_close(&command->child.input);
    return more;
}

static const char *failure(const struct mt_live_source *source)
{
    const struct command *command = source->state;
    return command->child.failed && !command->ended_by_us ? command->child.outcome : NULL;
}

static int input(const struct mt_live_source *source)
{
    const struct command *command = source->state;
    return command->child.input;
}

static void input_failed(struct mt_live_source *source)
{
    struct command *command = source->state;
    mt_fd_close(&command->child.input);
    mt_warn(source->context, "%s has closed its input; nothing more is sent to it",
            source->options->command.items[0]);
}

static void close_command(struct mt_live_source *source)
{
    struct command *command = source->state;
    mt_fd_close(&source->fd); /* a command that is blocked in a write must be able to exit */
    mt_child_close(&command->child);
}

static const struct mt_source_kind kind = {.watch = watch,
                                           .stop = stop,
                                           .failure = failure,
                                           .input = input,
                                           .input_failed = input_failed,
                                           .close = close_command};

struct mt_error *mt_command_source_open(struct mt_live_source *source)
{
    struct mt_text_list words = source->options->command;
    struct command *command = source->state = calloc(1, sizeof *command);
    const char **argv = command ? calloc(words.count + 1, sizeof *argv) : NULL;
    if (!argv)
        return mt_error_no_memory();
    for (size_t i = 0; i < words.count; i++) {
        argv[i] = words.items[i];
        mt_buf_printf(&source->name, "%s%s", i ? " " : "", argv[i]);
    }
    source->kind = &kind;
    struct mt_error *error = mt_child_start(&command->child, argv, source->options->sends);
    free(argv);
    source->fd = command->child.output;
    command->child.output = -1;
    return error;
}
