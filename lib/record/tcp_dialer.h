/* tcp_dialer.h: makes a TCP connection without ever blocking. It tries each address of the host in
 * turn, and starts over after a pause, for as long as it is called. */
#ifndef MT_RECORD_TCP_DIALER_H
#define MT_RECORD_TCP_DIALER_H

#include <stdint.h>

#include "record/tcp_address.h"

enum {
    MT_TCP_CONNECT_SECONDS = 3, /* the time that one address gets to answer */
    MT_TCP_DEAD_SECONDS = 10,   /* a connection fails when its peer has not responded this long */
};

/* Set `address`, set `fd` to -1, and zero the rest. */
struct mt_tcp_dialer {
    struct mt_tcp_address address;
    int64_t failures;  /* how often every address has failed; the caller may reset it */
    char cause[128];   /* of the last failure */
    bool unknown_host; /* the resolver says that the name does not exist */

    struct mt_tcp_lookup *lookup;
    struct addrinfo *addresses, *next;
    int fd; /* of the attempt in progress */
    int last_error;
    int64_t due_ns, lookup_due_ns;
};

/* Does the next step. Returns a connected, non-blocking socket that the caller owns, or -1. */
int mt_tcp_dial(struct mt_tcp_dialer *dialer, int64_t now_ns);

/* Records that a connection was of no use, and delays the next attempt. */
void mt_tcp_dialer_fail(struct mt_tcp_dialer *dialer, const char *cause, int64_t now_ns);

void mt_tcp_dialer_deinit(struct mt_tcp_dialer *dialer);

#endif
