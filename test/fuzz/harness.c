/* The libFuzzer targets; FUZZ_TARGET names one, and without it they are listed.
 *
 * An input is a few files with DIVIDER between them, and then one byte that picks a command. The
 * command runs in this process, on one thread, in a scratch directory. It may refuse the files, but
 * must not crash, leak or hang, and what it writes to out.json must be JSON. */
#include <fcntl.h>
#include <ftw.h>
#include <jansson.h>
#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

#include "../../cmd/cli.h"
#include "base/cursor.h"
#include "base/number.h"
#include "record/image_stream.h"
#include "ring/scanner.h"

#define DIVIDER "\n--8<--\n"
#define JSON " --format=json -o out.json"
#define TEXT " -o /dev/null"

/* Each stage after a reader, and each writer. */
#define ON_EVENTS(input)                                                                           \
    "decode " input TEXT, "decode " input JSON, "report " input " --gaps --stacks" TEXT,           \
        "report " input " --subnames=* --callers=* --budget=*:p99<1ms" JSON,                       \
        "report " input " --from=+1us --to=+5ms --exclude=*e --depth=3 --min-time=2us" JSON,       \
        "why " input " * --top=3" TEXT, "why " input " *" JSON, "why " input " --track=*1" TEXT,   \
        "diff " input " in" JSON, "query " input " --preset=top-spans --format=csv" TEXT,          \
        "export " input " --format=chrome -o out.json",                                            \
        "export " input " --format=speedscope -o out.json",                                        \
        "export " input " --format=perfetto" TEXT, "export " input " --format=callgrind" TEXT,     \
        "export " input " --format=folded --focus=*a* --time=wall" TEXT,                           \
        "export " input " --format=flamegraph" TEXT, "export " input " --format=html" TEXT

#define ON_RECORDS(input)                                                                          \
    "hitrace-parse " input " --header" TEXT, "hitrace-parse " input JSON,                          \
        "hitrace-filter " input " --tgid=10 --format=csv" TEXT, "ffrt-agg " input JSON,            \
        "ffrt-agg " input " --by=label" TEXT, "backtrack " input JSON,                             \
        "backtrack " input " --strategy=legacy" TEXT

/* The firmware that devices.py built for each processor. */
#define ON_DEVICE(options)                                                                         \
    "postmortem in --elf=fixed/arm" options, "postmortem in --elf=fixed/rv32" options
#define ON_DUMP(elf)                                                                               \
    ON_DEVICE(elf " --print=config --print=*config.channels->next" JSON),                          \
        ON_DEVICE(elf " --ignore-build-id" TEXT)

enum { MOST_FILES = 8, MOST_COMMANDS = 40, MOST_WORDS = 16, COMMAND_BYTES = 256 };

struct target {
    const char *name;
    const char *files[MOST_FILES];
    const char *commands[MOST_COMMANDS]; /* the word $ is the text of the last file */
    void (*prepare)(char *bytes, size_t size);
    void (*feed)(struct mt_str bytes, size_t step); /* for parsers that only a recording reaches */
};

/* Gives each ring block its CRC, so that changes get past that check. */
static void seal_blocks(char *bytes, size_t size)
{
    for (size_t at = 2; at < size; at++) {
        size_t length = (unsigned char)bytes[at];
        if (memcmp(bytes + at - 2, "\xB7R", 2) != 0 || length < MT_RING_BLOCK_MIN ||
            length > size - at)
            continue;
        uint32_t crc = mt_ring_block_crc(0, (struct mt_str){bytes + at, length});
        for (size_t i = 0; i < 4; i++)
            bytes[at + length - 4 + i] = (char)(crc >> 8 * i);
        at += length - 1;
    }
}

/* Gives each line of Intel HEX its checksum. */
static void seal_hex(char *bytes, size_t size)
{
    for (size_t start = 0; start < size; start++) {
        if (bytes[start] != ':')
            continue;
        size_t at = start + 1;
        uint64_t sum = 0, byte = 0;
        for (uint64_t next; at + 2 <= size && mt_parse_hex((struct mt_str){bytes + at, 2}, &next);
             at += 2) {
            sum += byte;
            byte = next;
        }
        if (at > start + 1) {
            bytes[at - 2] = "0123456789ABCDEF"[(0 - sum) >> 4 & 15];
            bytes[at - 1] = "0123456789ABCDEF"[(0 - sum) & 15];
        }
    }
}

static void watch_saves(struct mt_str bytes, size_t step)
{
    struct mt_dump_scanner watch = {0};
    for (size_t come = step;;) {
        size_t size = mt_dump_scanner_next(&watch, mt_str_head(bytes, come)).size;
        if (size > MT_MIN(come, bytes.size))
            abort();
        if (!size && come >= bytes.size)
            break;
        bytes = mt_str_tail(bytes, size);
        come = size ? come - size : come + step;
    }
    mt_dump_scanner_finish(&watch);
}

static void find_pictures(struct mt_str bytes, size_t step)
{
    struct mt_context context = {0};
    struct mt_image_stream frames = {.context = &context};
    for (struct mt_picture picture; !frames.ended; bytes = mt_str_tail(bytes, step)) {
        mt_image_stream_add(&frames, mt_str_head(bytes, step), 0);
        frames.ended = bytes.size <= step;
        while (mt_image_stream_next(&frames, &picture))
            continue;
    }
    mt_image_stream_deinit(&frames);
}

static const struct target targets[] = {
    {"ring",
     {"in"},
     {ON_EVENTS("in"), "report in --dump=all --subtract-overhead" JSON},
     .feed = watch_saves},
    {"blocks", {"in"}, {ON_EVENTS("in"), "report in --dump=all" JSON}, seal_blocks, watch_saves},
    {"streams",
     {"in"},
     {ON_EVENTS("in"), "decode in --dump=all" JSON, "report in --dump=2" JSON},
     seal_blocks,
     watch_saves},
    {"ftrace",
     {"in", "word"},
     {ON_EVENTS("in"), ON_RECORDS("in"), "hitrace-filter in --where $" JSON,
      "hitrace-filter in --task $ --from=+1us --count" TEXT},
     .feed = NULL},
    {"sys",
     {"in", "formats", "text", "profile", "flags"},
     {ON_RECORDS("in"), "hitrace-index in --include-unknown -o out.json", "report in" JSON,
      "export in --format=perfetto" TEXT, "hitrace-parse in --formats=formats" JSON,
      "hitrace-parse text --formats=formats" JSON,
      "hitrace-parse text --profile=profile --op-flags=flags" JSON},
     .feed = NULL},
    {"htrace", {"in"}, {ON_EVENTS("in"), ON_RECORDS("in")}, .feed = NULL},
    {"bundles", {"in"}, {ON_EVENTS("in"), ON_RECORDS("in")}, .feed = NULL},
    {"perfetto", {"in"}, {ON_EVENTS("in"), "hitrace-parse in" JSON}, .feed = NULL},
    {"perf_data",
     {"in"},
     {ON_EVENTS("in"), "report in --event=sched_switch" JSON, "hitrace-parse in" JSON},
     .feed = NULL},
    {"tracedat", {"in"}, {ON_EVENTS("in"), ON_RECORDS("in")}, .feed = NULL},
    {"funcgraph", {"in"}, {ON_EVENTS("in"), ON_RECORDS("in")}, .feed = NULL},
    {"hiperf",
     {"in", "formats", "sidecar"},
     {ON_EVENTS("in"), "hitrace-parse in --formats=formats" JSON,
      "hitrace-parse in --sidecar=sidecar --task-names=sidecar" JSON,
      "hitrace-parse in --formats=formats --sidecar=sidecar --merge=overlay" TEXT,
      "backtrack in --sidecar=sidecar --skip-undecoded" JSON},
     .feed = NULL},
    {"chrome", {"in"}, {ON_EVENTS("in")}, .feed = NULL},
    {"profiles",
     {"in", "other", "budgets"},
     {ON_EVENTS("in"), "report in other --budget=@budgets" JSON, "report in other --gaps" TEXT,
      "diff in other --fail-over=5% --format=markdown" TEXT,
      "diff in other --format=flamegraph" TEXT},
     .feed = NULL},
    {"cpuprofile", {"in"}, {ON_EVENTS("in")}, .feed = NULL},
    {"archives",
     {"in"},
     {"report in" JSON, "report in/d/a" JSON, "symbolize in --symbols=in" TEXT},
     .feed = NULL},
    {"crash",
     {"in", "sourceMaps.map", "nameCache.json"},
     {"symbolize in -s sourceMaps.map -n nameCache.json" TEXT,
      "symbolize in -s sourceMaps.map -n nameCache.json" JSON,
      "symbolize in -n nameCache.json --format=csv" TEXT, "symbolize in --symbols=. --group" JSON},
     .feed = NULL},
    {"elf",
     {"lib.so", "in", "log", "lib.dwo"},
     {"symbolize in --elf=lib.so" JSON, "symbolize in --symbols=. --ignore-build-id" TEXT,
      "decode log --elf=lib.so --ignore-build-id" JSON},
     .feed = NULL},
    {"capture",
     {"in/manifest.json", "in/summary.gz", "in/raw.gz", "in/journal.jsonl", "in/notes.jsonl",
      "in/arrivals.jsonl", "in/SHA256SUMS", "in/pictures.bin"},
     {ON_EVENTS("in"), "report in --phase=warm" JSON, "capture-info in" JSON,
      "capture-verify in" TEXT, "capture-note in" JSON, "capture-recover in -o new",
      "capture-pictures in -o new"},
     .feed = find_pictures},
    {"core", {"in"}, {ON_DUMP(".elf"), ON_DEVICE(".elf --group" JSON)}, .feed = NULL},
    {"hex",
     {"in"},
     {ON_DUMP(".elf"), ON_DEVICE(".elf --base=0x20000000" JSON)},
     .prepare = seal_hex},
    {"printout",
     {"in"},
     {ON_DUMP(".elf"), "symbolize in --elf=fixed/arm.elf" TEXT,
      "symbolize in --elf=fixed/rv32.elf" JSON},
     .feed = NULL},
    {"record",
     {"in"},
     {ON_DUMP("-tracer.elf"), ON_DEVICE("-tracer.elf --format=csv" TEXT), "report in" JSON},
     .prepare = seal_blocks},
    {"expression",
     {"word"},
     {"postmortem fixed/arm.core --elf=fixed/arm.elf --print $" JSON,
      "postmortem fixed/rv32.core --elf=fixed/rv32.elf --print $" TEXT},
     .feed = NULL},
    {"dwarf",
     {"fw.elf"},
     {"postmortem fixed/arm.core --elf=fw.elf --ignore-build-id --print=config "
      "--print=channels" JSON,
      "postmortem fixed/rv32.core --elf=fw.elf --ignore-build-id --print=config "
      "--print=channels" JSON},
     .feed = NULL},
};

static const struct target *target;
static char *directory;
static char *fixed; /* the directory of files that are not changed, beside this program */

static size_t count_commands(const struct target *of)
{
    size_t count = 1;
    while (count < MOST_COMMANDS && of->commands[count])
        count++;
    return count;
}

static void must(bool done, const char *what)
{
    if (done)
        return;
    perror(what);
    abort();
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind;
    return place->level ? remove(path) : 0;
}

static void remove_directory(void)
{
    rmdir(directory);
}

static void write_file(const char *name, struct mt_str bytes)
{
    if (mt_str_starts(mt_str_of(name), "in/"))
        mkdir("in", 0700);
    int fd = open(name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    must(fd >= 0 && write(fd, bytes.data, bytes.size) == (ssize_t)bytes.size && !close(fd), name);
}

/* Returns the last file's bytes. An empty file is left out. */
static struct mt_str write_files(struct mt_str rest)
{
    struct mt_str part = rest;
    for (size_t i = 0; i < MOST_FILES && target->files[i] && rest.size; i++) {
        const char *end = memmem(rest.data, rest.size, DIVIDER, strlen(DIVIDER));
        part = mt_str_head(rest, end ? (size_t)(end - rest.data) : rest.size);
        rest = mt_str_tail(rest, part.size + strlen(DIVIDER));
        if (part.size)
            write_file(target->files[i], part);
    }
    return part;
}

/* Any number of values. What is beyond only this parser's limits passes. */
static void check_json(void)
{
    enum {
        FLAGS = JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL,
    };
    FILE *file = fopen("out.json", "r");
    if (!file)
        return;
    for (char next; fscanf(file, " %c", &next) == 1;) {
        ungetc((unsigned char)next, file);
        json_error_t error;
        json_t *value = json_loadf(file, FLAGS, &error);
        if (!value) {
            enum json_error_code code = json_error_code(&error);
            must(code == json_error_null_byte_in_key || code == json_error_numeric_overflow,
                 error.text);
            break;
        }
        json_decref(value);
    }
    fclose(file);
}

/* Reads the message, so that the sanitizer sees it. */
static void say(const char *message)
{
    if (strlen(message) && getenv("FUZZ_VERBOSE"))
        fprintf(stderr, "%s\n", message);
}

static void run_command(const char *command, struct mt_str last_file)
{
    char line[COMMAND_BYTES];
    char word[COMMAND_BYTES];
    char *words[MOST_WORDS + 1] = {0};
    say(command);
    snprintf(line, sizeof line, "%s", command);
    snprintf(word, sizeof word, "%.*s", MT_STR_ARG(last_file));
    char *rest = line;
    for (size_t i = 0; rest && i < MOST_WORDS; i++) {
        words[i] = strsep(&rest, " ");
        if (strcmp(words[i], "$") == 0)
            words[i] = word;
    }
    struct cli cli = {.context = {.say = say, .jobs = 1}};
    struct mt_error *error = cli_run(&cli, words);
    if (error)
        say(error->message);
    mt_error_destroy(error);
    mt_context_deinit(&cli.context);
    mt_arena_deinit(&cli.arena);
}

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    (void)argc;
    const char *name = getenv("FUZZ_TARGET");
    for (size_t i = 0; i < MT_COUNT(targets); i++)
        if (!name)
            printf("%s %zu\n", targets[i].name, count_commands(&targets[i]));
        else if (strcmp(name, targets[i].name) == 0)
            target = &targets[i];
    if (name && !target)
        fprintf(stderr, "%s is not a target; unset FUZZ_TARGET to list them\n", name);
    if (!target)
        exit(name != NULL);
    const char *parent = getenv("TMPDIR");
    must(asprintf(&directory, "%s/mtrace-fuzz-XXXXXX", parent ? parent : "/tmp") > 0, "asprintf");
    must(mkdtemp(directory) && !atexit(remove_directory), directory);
    char *program = realpath((*argv)[0], NULL);
    must(program && asprintf(&fixed, "%s/fixed", dirname(program)) > 0, (*argv)[0]);
    free(program);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    size_t choice = data[--size];
    char *bytes = malloc(size);
    int home = open(".", O_RDONLY);
    must(bytes && home >= 0 && !chdir(directory), directory);
    memcpy(bytes, data, size);
    if (target->prepare)
        target->prepare(bytes, size);

    struct mt_str last_file = write_files((struct mt_str){bytes, size});
    const char *command = target->commands[choice % count_commands(target)];
    must(!strstr(command, "fixed/") || !symlink(fixed, "fixed"), fixed);
    run_command(command, last_file);
    check_json();
    if (target->feed)
        target->feed(last_file, 1 + choice * 16);

    must(!nftw(".", remove_entry, 4, FTW_DEPTH | FTW_PHYS) && !fchdir(home), directory);
    close(home);
    free(bytes);
    return 0;
}
