/* tcp_address.h: parses tcp://HOST:PORT, and looks the host up without blocking. */
#ifndef MT_RECORD_TCP_ADDRESS_H
#define MT_RECORD_TCP_ADDRESS_H

#include <netdb.h>
#include <stdbool.h>

#include "base/error.h"

struct mt_tcp_address {
    char host[256]; /* an IPv6 address is without its brackets */
    char port[6];
};

/* Returns whether the text has the form of a network address, even a wrong or unsupported one. */
bool mt_tcp_address_is_meant(const char *text);

/* Returns a usage error that says what is wrong, if the text is not tcp://HOST:PORT. */
struct mt_error *mt_tcp_address_parse(const char *text, struct mt_tcp_address *out);

struct mt_tcp_lookup;

/* Starts a lookup in a thread of its own. Returns NULL if that is not possible. */
struct mt_tcp_lookup *mt_tcp_lookup_start(const struct mt_tcp_address *address);

/* Returns false while the lookup runs. Otherwise it sets *status to the result of getaddrinfo(),
 * and *found to a list that the caller frees with freeaddrinfo(), or to NULL. */
bool mt_tcp_lookup_take(struct mt_tcp_lookup *lookup, int *status, struct addrinfo **found);

/* Frees the lookup, without waiting for it to finish. Accepts NULL. */
void mt_tcp_lookup_close(struct mt_tcp_lookup *lookup);

#endif
