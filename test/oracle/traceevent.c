/* Renders events with libtraceevent, for the tests to compare with.
 *
 *   traceevent LONG_SIZE < CASES
 *
 * The input is items of a kind byte, a u32 size and the bytes: K kallsyms, P printk formats,
 * F a format block, E an event of the last block. Each event gives one line: its text in
 * hexadecimal, or a dash where the library cannot parse the block, crashes or hangs. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <traceevent/event-parse.h>
#include <unistd.h>

enum { MAX_ITEM = 1 << 20 };

static void render(struct tep_handle *tep, const char *block, char *data, uint32_t size)
{
    struct tep_event *event = NULL;
    alarm(10);
    if (tep_parse_format(tep, &event, block, strlen(block), "test") || !event ||
        (event->flags & TEP_EVENT_FL_FAILED))
        _exit(1);
    struct tep_record record = {.data = data, .size = (int)size};
    struct trace_seq text;
    trace_seq_init(&text);
    tep_print_event(tep, &text, &record, "%s", TEP_PRINT_INFO);
    if (event->flags & TEP_EVENT_FL_FAILED)
        _exit(1);
    for (unsigned i = 0; i < text.len; i++)
        printf("%02x", (unsigned char)text.buffer[i]);
    _exit(fflush(stdout) != 0);
}

static void render_apart(struct tep_handle *tep, const char *block, char *data, uint32_t size)
{
    int status = 1;
    pid_t child = fork();
    if (child == 0)
        render(tep, block, data, size);
    if (child < 0 || waitpid(child, &status, 0) < 0)
        exit(1);
    if (puts(status ? "-" : "") < 0 || fflush(stdout))
        exit(1);
}

int main(int argc, char **argv)
{
    static char block[MAX_ITEM], item[MAX_ITEM];
    struct tep_handle *tep = tep_alloc();
    if (argc != 2 || !tep)
        return 2;
    tep_set_loglevel(TEP_LOG_NONE);
    tep_set_long_size(tep, (int)strtol(argv[1], NULL, 10));
    tep_set_file_bigendian(tep, TEP_LITTLE_ENDIAN);
    tep_set_local_bigendian(tep, TEP_LITTLE_ENDIAN);
    for (int kind; (kind = getchar()) != EOF;) {
        uint32_t size;
        char *into = kind == 'F' ? block : item;
        if (fread(&size, sizeof size, 1, stdin) != 1 || size >= MAX_ITEM ||
            fread(into, 1, size, stdin) != size)
            return 1;
        into[size] = '\0';
        if (kind == 'K')
            tep_parse_kallsyms(tep, item);
        else if (kind == 'P')
            tep_parse_printk_formats(tep, item);
        else if (kind == 'E')
            render_apart(tep, block, item, size);
    }
    tep_free(tep);
    return 0;
}
