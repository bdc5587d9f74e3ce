/* Between two drawings, the cursor rests on an empty line above the screen's lines. So one sequence
 * erases them however the window was resized, and an echoed key or another program's message lands
 * on a clean line. No mode of the terminal is changed. */
#include "screen.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/utf8.h"

#define ERASE_LINE "\x1B[K"
#define ERASE_BELOW "\x1B[J"
/* Some terminals save the window to their history when all is erased from its top left corner. */
#define ERASE_SCREEN "\r" ERASE_LINE " " ERASE_BELOW "\r"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct mt_context plain; /* as it was without the screen */
static struct mt_buf shown;
static atomic_bool is_shown;
static void (*plain_handler)(int);

static struct winsize window_size(void)
{
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    return window.ws_col && window.ws_row ? window : (struct winsize){.ws_row = 24, .ws_col = 80};
}

static size_t count_rows(void)
{
    return window_size().ws_row - 1U;
}

static void erase(void)
{
    if (atomic_exchange(&is_shown, false))
        (void)!write(STDERR_FILENO, ERASE_SCREEN, sizeof ERASE_SCREEN - 1);
}

/* Writes over the previous lines in one piece, which does not flicker. */
static void draw(void)
{
    struct winsize window = window_size();
    struct mt_buf out = {0};
    unsigned rows = 0;
    mt_buf_puts(&out, "\r" ERASE_LINE);
    for (struct mt_str rest = mt_buf_str(&shown); rest.size && rows + 1 < window.ws_row; rows++) {
        mt_buf_puts(&out, "\r\n");
        mt_buf_add(&out, mt_utf8_fit(mt_str_split(&rest, '\n'), window.ws_col - 1U));
        mt_buf_puts(&out, ERASE_LINE);
    }
    mt_buf_printf(&out, ERASE_BELOW "\r\x1B[%uA", rows);
    if (rows && !out.failed) {
        fputs(mt_buf_c_str(&out), stderr);
        is_shown = true;
    }
    mt_buf_deinit(&out);
}

static void show(const char *lines)
{
    pthread_mutex_lock(&lock);
    plain.status("");
    mt_buf_deinit(&shown);
    if (*lines)
        mt_buf_puts(&shown, lines);
    else
        erase();
    draw();
    pthread_mutex_unlock(&lock);
}

static void say(const char *message)
{
    pthread_mutex_lock(&lock);
    erase();
    plain.say(message);
    draw();
    pthread_mutex_unlock(&lock);
}

/* The plain handler may end the program. */
static void catch_signal(int number)
{
    erase();
    plain_handler(number);
}

const struct mt_screen *cli_screen_open(struct mt_context *context)
{
    static const struct mt_screen screen = {count_rows, show};
    static const int numbers[] = {SIGINT, SIGTERM};
    if (!context->status)
        return NULL;
    plain = *context;
    context->say = say;
    for (size_t i = 0; i < MT_COUNT(numbers); i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) || action.sa_handler == SIG_IGN)
            continue;
        plain_handler = action.sa_handler;
        action.sa_handler = catch_signal;
        sigaction(numbers[i], &action, NULL);
    }
    return &screen;
}
