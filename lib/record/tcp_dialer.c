#include "record/tcp_dialer.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "base/number.h"
#include "record/child.h"

#define PAUSE_NS (MT_NS_PER_SECOND / 5)
#define LOOKUP_EVERY_NS (5 * MT_NS_PER_SECOND) /* a host may come back with another address */

enum { PROBES = 3, PROBE_SECONDS = 2 };

void mt_tcp_dialer_fail(struct mt_tcp_dialer *dialer, const char *cause, int64_t now_ns)
{
    snprintf(dialer->cause, sizeof dialer->cause, "%s", cause);
    dialer->failures++;
    dialer->next = NULL;
    dialer->due_ns = now_ns + PAUSE_NS;
}

/* The addresses of an earlier lookup stay in use while a new one runs, and if it fails. */
static void update_addresses(struct mt_tcp_dialer *dialer, int64_t now_ns)
{
    int status;
    struct addrinfo *found;
    if (!dialer->lookup && now_ns >= dialer->lookup_due_ns)
        dialer->lookup = mt_tcp_lookup_start(&dialer->address);
    if (!dialer->lookup || !mt_tcp_lookup_take(dialer->lookup, &status, &found))
        return;
    mt_tcp_lookup_close(dialer->lookup);
    dialer->lookup = NULL;
    dialer->lookup_due_ns = now_ns + LOOKUP_EVERY_NS;
    if (found) {
        if (dialer->addresses)
            freeaddrinfo(dialer->addresses);
        dialer->addresses = found;
    } else if (!dialer->addresses) {
        dialer->unknown_host = status != EAI_AGAIN;
        mt_tcp_dialer_fail(dialer, gai_strerror(status), now_ns);
    }
}

/* Keepalive finds a dead peer while the connection is idle, and the user timeout finds it while
 * sent bytes wait to be acknowledged. */
static void set_options(int fd)
{
    static const int options[][3] = {
        {IPPROTO_TCP, TCP_NODELAY, 1},
        {SOL_SOCKET, SO_KEEPALIVE, 1},
        {IPPROTO_TCP, TCP_KEEPIDLE, MT_TCP_DEAD_SECONDS - PROBES * PROBE_SECONDS},
        {IPPROTO_TCP, TCP_KEEPINTVL, PROBE_SECONDS},
        {IPPROTO_TCP, TCP_KEEPCNT, PROBES},
#ifdef TCP_USER_TIMEOUT
        {IPPROTO_TCP, TCP_USER_TIMEOUT, MT_TCP_DEAD_SECONDS * 1000},
#endif
    };
    for (size_t i = 0; i < MT_COUNT(options); i++)
        setsockopt(fd, options[i][0], options[i][1], &options[i][2], sizeof options[i][2]);
}

/* If nothing listens on a local port, the system may pick that same port for our end. The socket
 * then connects to itself, and keeps the server from starting. */
static bool is_connected_to_itself(int fd)
{
    struct sockaddr_storage near = {0}, far = {0};
    socklen_t near_size = sizeof near, far_size = sizeof far;
    return getsockname(fd, (struct sockaddr *)&near, &near_size) == 0 &&
           getpeername(fd, (struct sockaddr *)&far, &far_size) == 0 &&
           memcmp(&near, &far, near_size) == 0;
}

/* This and the next function return 0, EINPROGRESS, or the cause of a failure. */
static int check_attempt(const struct mt_tcp_dialer *dialer, int64_t now_ns)
{
    struct pollfd request = {.fd = dialer->fd, .events = POLLOUT};
    if (poll(&request, 1, 0) <= 0)
        return now_ns < dialer->due_ns ? EINPROGRESS : ETIMEDOUT;
    int error = 0;
    socklen_t size = sizeof error;
    if (getsockopt(dialer->fd, SOL_SOCKET, SO_ERROR, &error, &size) != 0)
        return errno;
    /* The server accepted and has already closed; what it sent can still be read. */
    if (error == EPIPE || error == ECONNRESET)
        return 0;
    return !error && is_connected_to_itself(dialer->fd) ? ECONNREFUSED : error;
}

static int start_attempt(struct mt_tcp_dialer *dialer, int64_t now_ns)
{
    const struct addrinfo *address = dialer->next;
    dialer->next = address->ai_next;
    dialer->due_ns = now_ns + MT_TCP_CONNECT_SECONDS * MT_NS_PER_SECOND;
    dialer->fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (dialer->fd < 0)
        return errno;
    set_options(dialer->fd);
    if (connect(dialer->fd, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS)
        return errno;
    return check_attempt(dialer, now_ns);
}

int mt_tcp_dial(struct mt_tcp_dialer *dialer, int64_t now_ns)
{
    if (dialer->fd < 0 && !dialer->next) {
        if (now_ns < dialer->due_ns)
            return -1;
        update_addresses(dialer, now_ns);
        dialer->next = dialer->addresses;
        dialer->last_error = 0;
        if (!dialer->next)
            return -1;
    }
    int error = dialer->fd < 0 ? start_attempt(dialer, now_ns) : check_attempt(dialer, now_ns);
    if (error == EINPROGRESS)
        return -1;
    if (!error) {
        int fd = dialer->fd;
        dialer->fd = -1;
        dialer->next = NULL;
        return fd;
    }
    mt_fd_close(&dialer->fd);
    /* A refusal says more than the failure of an address family that this machine lacks. */
    if (dialer->last_error != ECONNREFUSED)
        dialer->last_error = error;
    if (!dialer->next)
        mt_tcp_dialer_fail(dialer, strerror(dialer->last_error), now_ns);
    return -1;
}

void mt_tcp_dialer_deinit(struct mt_tcp_dialer *dialer)
{
    mt_fd_close(&dialer->fd);
    mt_tcp_lookup_close(dialer->lookup);
    if (dialer->addresses)
        freeaddrinfo(dialer->addresses);
}
