#include "record/serial.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/str.h"

/* Linux takes a rate as a number only through the kernel's own structure, whose header cannot be
 * mixed with <termios.h>. On the BSDs, speed_t is the rate itself. */
#ifdef __linux__
#include <asm/termbits.h>
#ifdef TCGETS2
typedef struct termios2 port_settings;
#define GET_SETTINGS TCGETS2
#define SET_SETTINGS TCSETS2
#else
typedef struct termios port_settings;
#define GET_SETTINGS TCGETS
#define SET_SETTINGS TCSETS
#endif
#else
#include <termios.h>
typedef struct termios port_settings;
#define GET_SETTINGS TIOCGETA
#define SET_SETTINGS TIOCSETA
#endif

/* If the rate is further off than this, a UART samples the last bits of a byte at the wrong
 * time. */
enum { TOLERANCE_PERCENT = 3 };

const char *mt_serial_line_name(size_t index)
{
    static const char *const names[] = {"default", "on", "off"};
    return index < MT_COUNT(names) ? names[index] : NULL;
}

size_t mt_serial_baud(const struct mt_serial_options *options)
{
    return options->baud ? options->baud : MT_SERIAL_DEFAULT_BAUD;
}

const char *mt_serial_given_option(const struct mt_serial_options *options)
{
    return options->baud        ? "--baud"
           : options->dtr       ? "--dtr"
           : options->rts       ? "--rts"
           : options->no_hangup ? "--no-hangup"
           : options->exclusive ? "--exclusive"
                                : NULL;
}

struct mt_error *mt_serial_open(const char *path, bool writes, int *fd)
{
    *fd = open(path, (writes ? O_RDWR : O_RDONLY) | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (*fd >= 0)
        return NULL;
    if (errno == EACCES)
        return mt_error_new("%s: cannot open: %s; join the group that owns it (often dialout or "
                            "uucp) and log in again",
                            path, strerror(errno));
    if (errno == EBUSY)
        return mt_error_new("%s: another program has the port open; close that one first", path);
    return mt_error_system(errno, "open", path);
}

static void set_rate(port_settings *settings, speed_t baud)
{
#ifdef __linux__
    settings->c_cflag |= BOTHER;
    /* Use a B constant where there is one, because programs that open the port later may not
     * understand a numeric rate. */
    static const speed_t named[][2] = {{9600, B9600},       {19200, B19200},    {38400, B38400},
                                       {57600, B57600},     {115200, B115200},  {230400, B230400},
                                       {460800, B460800},   {921600, B921600},  {1000000, B1000000},
                                       {1500000, B1500000}, {2000000, B2000000}};
    for (size_t i = 0; i < MT_COUNT(named); i++)
        if (named[i][0] == baud)
            settings->c_cflag = (settings->c_cflag & ~(tcflag_t)CBAUD) | named[i][1];
#endif
    settings->c_ispeed = settings->c_ospeed = baud;
}

/* Emulators and sandboxes may lack termios2. The older struct termios is a prefix of it, without
 * the numeric rates. */
static int get_settings(int fd, port_settings *settings)
{
#ifdef TCGETS2
    tcflag_t asked = settings->c_cflag & CBAUD;
    if (ioctl(fd, GET_SETTINGS, settings) == 0)
        return 0;
    int result = ioctl(fd, TCGETS, settings);
    if ((settings->c_cflag & CBAUD) != asked)
        settings->c_ospeed = 0;
    return result;
#else
    return ioctl(fd, GET_SETTINGS, settings);
#endif
}

static int set_settings(int fd, const port_settings *settings)
{
    int result = ioctl(fd, SET_SETTINGS, settings);
#ifdef TCGETS2
    if (result && (errno == ENOSYS || errno == ENOTTY) && (settings->c_cflag & CBAUD) != BOTHER)
        result = ioctl(fd, TCSETS, settings);
#endif
    return result;
}

static struct mt_error *set_up(int fd, const char *path, size_t baud, bool no_hangup)
{
    port_settings settings = {0};
    if (get_settings(fd, &settings) != 0)
        return mt_error_system(errno, "read the port's settings", path);
    settings.c_iflag = IGNBRK;
    settings.c_oflag = settings.c_lflag = 0;
    settings.c_cflag = (no_hangup ? 0 : settings.c_cflag & HUPCL) | CS8 | CREAD | CLOCAL;
    settings.c_cc[VMIN] = 1; /* a read of 0 bytes then means a hang-up */
    settings.c_cc[VTIME] = 0;
    set_rate(&settings, (speed_t)baud);
    if (set_settings(fd, &settings) != 0 || get_settings(fd, &settings) != 0)
        return mt_error_new("%s: cannot set %zu baud: %s; choose another --baud", path, baud,
                            strerror(errno));
    uint64_t taken = settings.c_ospeed;
    if ((MT_MAX(taken, baud) - MT_MIN(taken, baud)) * 100 > (uint64_t)baud * TOLERANCE_PERCENT)
        return mt_error_new("%s: the driver set %zu baud in place of %zu; choose a --baud that the "
                            "adapter supports",
                            path, (size_t)taken, baud);
    return NULL;
}

/* The usual circuit of an ESP32 board resets the chip while RTS is on and DTR is off. The lines are
 * changed one at a time, in an order that never passes through that state. */
static struct mt_error *set_lines(int fd, const char *path, const struct mt_serial_options *options)
{
    static const struct {
        int line;
        enum mt_serial_line state;
    } steps[] = {{TIOCM_RTS, MT_SERIAL_LINE_OFF},
                 {TIOCM_DTR, MT_SERIAL_LINE_ON},
                 {TIOCM_DTR, MT_SERIAL_LINE_OFF},
                 {TIOCM_RTS, MT_SERIAL_LINE_ON}};
    for (size_t i = 0; i < MT_COUNT(steps); i++) {
        bool is_dtr = steps[i].line == TIOCM_DTR;
        if (steps[i].state != (is_dtr ? options->dtr : options->rts))
            continue;
        if (ioctl(fd, steps[i].state == MT_SERIAL_LINE_ON ? TIOCMBIS : TIOCMBIC, &steps[i].line))
            return mt_error_new("%s: cannot set %s: %s; leave out %s", path, is_dtr ? "DTR" : "RTS",
                                errno == ENOTTY ? "the port has no such line" : strerror(errno),
                                is_dtr ? "--dtr" : "--rts");
    }
    return NULL;
}

struct mt_error *mt_serial_claim(int fd, const char *path, const struct mt_serial_options *options)
{
    assert(fd >= 0);
    size_t baud = mt_serial_baud(options);
    if (baud > INT32_MAX)
        return mt_error_usage("%s: no port runs at %zu baud; check --baud", path, baud);
    /* In raw mode, Ctrl-C would no longer stop the recording. */
    pid_t group;
    if (ioctl(fd, TIOCGPGRP, &group) == 0 && group > 0 && getsid(group) == getsid(0))
        return mt_error_usage("%s: this is the terminal that mtrace runs in; name the device's "
                              "port, or - for standard input",
                              path);
    if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return mt_error_new("%s: another program has locked the port, and each would get only some "
                            "of the bytes; close that one first",
                            path);
    MT_TRY(set_up(fd, path, baud, options->no_hangup));
    /* This comes after the rate, because a driver turns both lines on when the rate was 0. */
    MT_TRY(set_lines(fd, path, options));
    if (options->exclusive && ioctl(fd, TIOCEXCL) != 0)
        return mt_error_system(errno, "reserve the port", path);
    return NULL;
}

void mt_serial_release(int fd, const struct mt_serial_options *options)
{
    if (options->exclusive)
        ioctl(fd, TIOCNXCL);
}

bool mt_serial_is_pseudo(int fd)
{
    char name[64];
    return ttyname_r(fd, name, sizeof name) == 0 && mt_str_starts(mt_str_of(name), "/dev/pts/");
}
