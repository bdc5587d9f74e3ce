#include "record/record.h"
#include "input.h"
#include "screen.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

struct args {
    struct mt_recorder_options recorder;
    struct mt_text_list budget_texts;
    bool no_table;
};

#define FIELD(name) offsetof(struct args, recorder.name)

static const struct mt_option options[] = {
    {"output", "DIR", mt_option_text, FIELD(directory), "the capture's directory, new or empty",
     NULL, 'o'},
    {"baud", "N", mt_option_count, FIELD(source.serial.baud),
     "the serial port's baud rate (default: 115200)", NULL, 0},
    {"dtr", "STATE", mt_option_choice, FIELD(source.serial.dtr), "set the serial port's DTR line",
     mt_serial_line_name, 0},
    {"rts", "STATE", mt_option_choice, FIELD(source.serial.rts), "set the serial port's RTS line",
     mt_serial_line_name, 0},
    {"no-hangup", NULL, mt_option_flag, FIELD(source.serial.no_hangup),
     "leave DTR and RTS as they are when the port is closed", NULL, 0},
    {"exclusive", NULL, mt_option_flag, FIELD(source.serial.exclusive),
     "keep other programs from opening the port", NULL, 0},
    {"wait", "DURATION", mt_option_duration, FIELD(source.wait),
     "how long to wait for a TCP server to start (default: 10s)", NULL, 0},
    {"elf", "FILE", mt_option_text, FIELD(elf_path),
     "the firmware's ELF file; the capture keeps the parts that it needs", NULL, 0},
    {"send", "LINE", mt_option_whole_texts, FIELD(lines),
     "send this to the source; repeat it for more lines", NULL, 0},
    {"every", "DURATION", mt_option_duration, FIELD(every), "send the lines again this often", NULL,
     0},
    {"duration", "DURATION", mt_option_duration, FIELD(duration), "stop after this long", NULL, 0},
    {"dumps", "N", mt_option_count, FIELD(dumps), "stop after this many dumps", NULL, 0},
    {"max-size", "SIZE", mt_option_size, FIELD(max_bytes),
     "stop before the directory is larger than this", NULL, 0},
    {"budget", "BUDGET|@FILE", mt_option_whole_texts, offsetof(struct args, budget_texts),
     "say at once when this budget of 'mtrace report' is broken, and exit with 3 unless it is met",
     NULL, 0},
    {"no-table", NULL, mt_option_flag, offsetof(struct args, no_table),
     "on a terminal, show only a status line instead of the live table", NULL, 0},
    {"keep", "WHAT", mt_option_choice, FIELD(keep),
     "keep every byte, or only metrics and the slowest calls", mt_keep_name, 0},
    {"checkpoint", "DURATION", mt_option_duration, FIELD(checkpoint),
     "how often to sync the data to disk (default: 1s; 0 for only at the end)", NULL, 0},
    {"images", "COMMAND", mt_option_text, FIELD(images_command),
     "run this helper, and keep the pictures that it prints; see mtrace-frames(5)", NULL, 0},
    {"max-images-size", "SIZE", mt_option_size, FIELD(max_images_bytes),
     "the size limit for all pictures (default: 256MiB, or half of --max-size)", NULL, 0},
    {0},
};

static struct mt_error *choose_source(const struct cli *cli, struct mt_live_source_options *source)
{
    size_t paths = cli->operands.count - cli->operands_after_dashes;
    if (paths > 1 || (paths && cli->operands_after_dashes))
        return mt_error_usage("record takes one SOURCE, or -- and then a command; see 'mtrace "
                              "record --help'");
    if (cli->operands_after_dashes) {
        source->command = cli->operands;
        return NULL;
    }
    source->path = cli_file(cli);
    return source->path ? NULL : cli_refuse_terminal(NULL);
}

/* By default, glibc raises this threshold as large blocks are freed, and then no longer returns
 * such blocks to the system. Setting the threshold prevents that. */
static void return_freed_memory(void)
{
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, 128 * 1024);
#endif
}

static struct mt_error *record(struct cli *cli, const struct args *given,
                               struct mt_budgets *budgets)
{
    struct mt_recorder_options args = given->recorder;
    if (!args.directory || strcmp(args.directory, "-") == 0)
        return mt_error_usage("record needs -o DIR, the directory for the capture");
    if (args.every.given && (!args.lines.count || !args.every.ns))
        return mt_error_usage("--every needs a duration above 0, and a line to --send");
    MT_TRY(choose_source(cli, &args.source));
    args.source.sends = args.lines.count > 0;
    for (size_t i = 0; i < given->budget_texts.count; i++)
        MT_TRY(mt_budget_rules_add(&budgets->rules, &cli->context, given->budget_texts.items[i]));
    args.budgets = budgets->rules.list.count ? budgets : NULL;
    args.screen = given->no_table ? NULL : cli_screen_open(&cli->context);
    return_freed_memory();
    return mt_recorder_run(&cli->context, &args, &cli->gate_failed);
}

static struct mt_error *run(struct cli *cli, void *state)
{
    struct mt_budgets budgets = {0};
    struct mt_error *error = record(cli, state, &budgets);
    mt_budgets_deinit(&budgets);
    return error;
}

const struct cli_command cli_record_command = {
    .name = "record",
    .operands = "[SOURCE] -o DIR [-- COMMAND...]",
    .max_operands = SIZE_MAX,
    .summary = "record from a serial port, TCP, a command or a pipe",
    .description =
        "Records into a capture directory, which every other command takes as its input. It "
        "stops on Ctrl-C, a limit or the end of input, and says when the directory is ready.",
    .examples =
        "  mtrace record /dev/ttyUSB0 --baud 921600 --elf fw.elf -o run1\n"
        "  mtrace record /dev/ttyUSB0 --elf fw.elf -o night --keep derived --every 10s \\\n"
        "      --send 'trace stop' --send 'trace save uart' --send 'trace start'\n"
        "  mtrace record tcp://localhost:9090 --elf fw.elf -o rtt --budget 'step:max<=2ms'\n"
        "  mtrace record -o run2 -- hdc shell hitrace -t 10 sched\n",
    .options = options,
    .args_size = sizeof(struct args),
    .run = run,
};
