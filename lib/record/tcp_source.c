/* tcp_source.c: a TCP server as a source.
 *
 * A tunnel accepts a connection even if the server behind it is down, and ser2net accepts one only
 * to say that its port is busy. Both then close it. A new connection is therefore on trial until it
 * delivers data or has lasted a while, so that such attempts do not end an outage. */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "record/child.h"
#include "record/source_kind.h"
#include "record/tcp_dialer.h"
#include "record/telnet.h"

enum {
    DEFAULT_WAIT_SECONDS = 10,
    TRIAL_MS = 250,
    STEP_MS = 5,
    FAILURES_BEFORE_WARNING = 25,
    READ_BYTES = 32 * 1024,
};

/* The beginnings of the messages with which ser2net turns a client away. */
static const char *const refusals[] = {"Port already in use", "Port's device already in use",
                                       "Device open failure", "Access denied due to",
                                       "Accessed denied due to"};

struct tcp {
    struct mt_tcp_dialer dialer;
    int trial_fd;
    int64_t trial_end_ns, heard_ns;
    struct mt_telnet telnet;
    struct mt_buf data; /* received, but not yet handed on */
    struct mt_buf replies;
    bool closed;
    int error; /* why the connection closed, or 0 if the server closed it */
    bool said_telnet, said_altered;
};

static void describe_telnet(struct mt_live_source *source)
{
    struct tcp *tcp = source->state;
    const struct mt_telnet *telnet = &tcp->telnet;
    source->sender.telnet = telnet->mode == MT_TELNET_STANDARD || telnet->mode == MT_TELNET_QEMU;
    if (source->sender.telnet && !tcp->said_telnet) {
        tcp->said_telnet = true;
        mt_warn(source->context, "%s: the server speaks Telnet; its commands are not recorded",
                source->options->path);
    }
    if ((telnet->refused_binary || telnet->unescaped) && !tcp->said_altered) {
        tcp->said_altered = true;
        mt_warn(source->context,
                "%s: the Telnet server %s, so binary data may be damaged; set it to raw TCP, or "
                "send the trace as text",
                source->options->path,
                telnet->unescaped ? "does not escape its data" : "refuses binary mode");
    }
}

static void receive(struct mt_live_source *source, int fd)
{
    struct tcp *tcp = source->state;
    char bytes[READ_BYTES];
    ssize_t size = read(fd, bytes, sizeof bytes);
    if (size > 0) {
        tcp->heard_ns = mt_clock_steady_ns();
        mt_telnet_receive(&tcp->telnet, (struct mt_str){bytes, (size_t)size}, &tcp->data,
                          &tcp->replies);
        describe_telnet(source);
    } else if (size == 0 || (errno != EAGAIN && errno != EINTR)) {
        tcp->closed = true;
        tcp->error = size ? errno : 0;
        mt_telnet_finish(&tcp->telnet, &tcp->data);
    }
    /* The replies to all options together are smaller than any socket's buffer. */
    if (tcp->replies.size)
        send(fd, tcp->replies.data, tcp->replies.size, MSG_NOSIGNAL);
    tcp->replies.size = 0;
}

static ssize_t read_data(struct mt_live_source *source, char *out, size_t room)
{
    struct tcp *tcp = source->state;
    if (!tcp->data.size && !tcp->closed)
        receive(source, source->fd);
    size_t size = MT_MIN(room, tcp->data.size);
    if (!size) {
        errno = EAGAIN;
        return tcp->closed ? 0 : -1;
    }
    memcpy(out, tcp->data.data, size);
    tcp->data.size -= size;
    memmove(tcp->data.data, tcp->data.data + size, tcp->data.size);
    return (ssize_t)size;
}

static bool is_refusal(struct mt_str text)
{
    for (size_t i = 0; i < MT_COUNT(refusals); i++)
        if (mt_str_starts(text, refusals[i]))
            return true;
    return false;
}

static void fail_trial(struct tcp *tcp, int64_t now_ns)
{
    char cause[sizeof tcp->dialer.cause] = "the server closed the connection at once";
    const char *text = mt_buf_c_str(&tcp->data);
    int size = 0;
    while (text[size] >= ' ' && text[size] <= '~')
        size++;
    if (size)
        snprintf(cause, sizeof cause, "the server says \"%.*s\"", MT_MIN(size, 100), text);
    mt_fd_close(&tcp->trial_fd);
    mt_tcp_dialer_fail(&tcp->dialer, cause, now_ns);
}

static bool try_to_connect(struct mt_live_source *source, int64_t now_ns)
{
    struct tcp *tcp = source->state;
    if (tcp->trial_fd < 0) {
        tcp->trial_fd = mt_tcp_dial(&tcp->dialer, now_ns);
        if (tcp->trial_fd < 0)
            return false;
        tcp->trial_end_ns = now_ns + MT_MS(TRIAL_MS);
        tcp->heard_ns = now_ns;
        tcp->telnet = (struct mt_telnet){0};
        tcp->data.size = 0;
        tcp->closed = source->sender.telnet = false;
    }
    receive(source, tcp->trial_fd);
    bool delivers = tcp->data.size && !is_refusal((struct mt_str){tcp->data.data, tcp->data.size});
    if (!delivers && tcp->closed)
        fail_trial(tcp, now_ns);
    if (!delivers && (tcp->closed || now_ns < tcp->trial_end_ns))
        return false;
    source->fd = tcp->trial_fd;
    tcp->trial_fd = -1;
    return true;
}

static void disconnect(struct mt_live_source *source, int64_t now_ns)
{
    struct tcp *tcp = source->state;
    bool timed_out = tcp->error && tcp->error != ECONNRESET && tcp->error != EPIPE;
    if (timed_out)
        source->unnoticed_ns =
            MT_MIN(now_ns - tcp->heard_ns, MT_TCP_DEAD_SECONDS * MT_NS_PER_SECOND);
    mt_fd_close(&source->fd);
    mt_tcp_dialer_fail(&tcp->dialer, "", now_ns);
    tcp->dialer.failures = 0;
}

static bool reconnect(struct mt_live_source *source, int64_t now_ns)
{
    struct tcp *tcp = source->state;
    int64_t failures = tcp->dialer.failures;
    bool connected = try_to_connect(source, now_ns);
    if (failures < tcp->dialer.failures && tcp->dialer.failures == FAILURES_BEFORE_WARNING)
        mt_warn(source->context, "still trying to reconnect: %s: %s", source->options->path,
                tcp->dialer.cause);
    return connected;
}

static void close_tcp(struct mt_live_source *source)
{
    struct tcp *tcp = source->state;
    mt_fd_close(&tcp->trial_fd);
    mt_tcp_dialer_deinit(&tcp->dialer);
    mt_buf_deinit(&tcp->data);
    mt_buf_deinit(&tcp->replies);
}

static const struct mt_source_kind kind = {
    .read = read_data, .disconnect = disconnect, .reconnect = reconnect, .close = close_tcp};

/* A script often starts the server and the recording together, so the server gets time to start.
 * However short that time is, the first attempt is allowed to finish. */
static struct mt_error *wait_for_server(struct mt_live_source *source)
{
    struct tcp *tcp = source->state;
    const struct mt_tcp_dialer *dialer = &tcp->dialer;
    const char *path = source->options->path;
    struct mt_time_bound wait = source->options->wait;
    int64_t wait_ns = wait.given ? wait.ns : DEFAULT_WAIT_SECONDS * MT_NS_PER_SECOND;
    int64_t start_ns = mt_clock_steady_ns();
    bool said = false;
    for (int64_t now_ns = start_ns; !try_to_connect(source, now_ns);
         now_ns = mt_clock_steady_ns()) {
        const char *cause = dialer->failures    ? dialer->cause
                            : dialer->addresses ? "no answer"
                                                : "no answer from the name server";
        bool tried =
            dialer->failures || (now_ns - start_ns > MT_TCP_CONNECT_SECONDS * MT_NS_PER_SECOND &&
                                 tcp->trial_fd < 0 && !dialer->next);
        if (dialer->unknown_host)
            return mt_error_new("%s: cannot find the host: %s; check its name, or give its address",
                                path, cause);
        if (source->context->cancelled && *source->context->cancelled)
            return mt_error_new("%s: interrupted before the server answered; nothing was recorded",
                                path);
        if (tried && now_ns - start_ns >= wait_ns && tcp->trial_fd < 0)
            return mt_error_new("%s: cannot connect: %s; check the address and the server, or "
                                "give it more time with --wait",
                                path, cause);
        if (tried && !said)
            mt_warn(source->context, "%s: %s; waiting up to %s for the server", path, cause,
                    mt_label_duration(wait_ns).text);
        said |= tried;
        poll(NULL, 0, STEP_MS);
    }
    return NULL;
}

struct mt_error *mt_tcp_source_open(struct mt_live_source *source)
{
    struct tcp *tcp = source->state = calloc(1, sizeof *tcp);
    if (!tcp)
        return mt_error_no_memory();
    tcp->trial_fd = tcp->dialer.fd = -1;
    source->kind = &kind;
    /* Behind the server there is usually a UART, of a rate that we cannot know. */
    source->sender.baud = MT_SERIAL_DEFAULT_BAUD;
    mt_buf_puts(&source->name, source->options->path);
    MT_TRY(mt_tcp_address_parse(source->options->path, &tcp->dialer.address));
    return wait_for_server(source);
}
