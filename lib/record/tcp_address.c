#include "record/tcp_address.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/number.h"
#include "base/str.h"

#define SCHEME "tcp://"
#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

bool mt_tcp_address_is_meant(const char *text)
{
    size_t word = strspn(text, LETTERS DIGITS);
    if (word && strncmp(text + word, "://", 3) == 0)
        return true;
    const char *colon = strrchr(text, ':');
    return colon && colon[1] && !colon[1 + strspn(colon + 1, DIGITS)] && !strchr(text, '/');
}

static struct mt_error *refuse(const char *text, const char *cause)
{
    return mt_error_usage("%s: %s; write tcp://HOST:PORT, as in tcp://localhost:9090 or "
                          "tcp://[::1]:9090",
                          text, cause);
}

/* The resolver would take "192.168.1" for 192.168.0.1, and "010" for 8. */
static const char *find_host_fault(const char *host, bool bracketed)
{
    unsigned char bytes[sizeof(struct in6_addr)];
    char bare[INET6_ADDRSTRLEN + 1];
    snprintf(bare, sizeof bare, "%.*s", (int)strcspn(host, "%"), host); /* without the interface */
    if (!*host)
        return "the host is missing";
    if (bracketed)
        return inet_pton(AF_INET6, bare, bytes) == 1 ? NULL : "the IPv6 address is not valid";
    if (!host[strspn(host, DIGITS ".")])
        return inet_pton(AF_INET, host, bytes) == 1 ? NULL : "the IPv4 address is not valid";
    if (strchr(host, ':'))
        return "an IPv6 address needs square brackets";
    return host[strspn(host, LETTERS DIGITS ".-_")] ? "the host's name is not valid" : NULL;
}

struct mt_error *mt_tcp_address_parse(const char *text, struct mt_tcp_address *out)
{
    if (strncasecmp(text, SCHEME, strlen(SCHEME)) != 0)
        return refuse(text, "this is neither a file nor an address that mtrace understands");
    const char *host = text + strlen(SCHEME);
    bool bracketed = *host == '[';
    const char *host_end = bracketed ? strchr(++host, ']') : strrchr(host, ':');
    if (bracketed && !host_end)
        return refuse(text, "the closing bracket is missing");
    if (!host_end || host_end[bracketed] != ':' || !host_end[bracketed + 1])
        return refuse(text, "the port is missing");
    if ((size_t)(host_end - host) >= sizeof out->host)
        return refuse(text, "the host's name is too long");
    snprintf(out->host, sizeof out->host, "%.*s", (int)(host_end - host), host);
    const char *fault = find_host_fault(out->host, bracketed);
    if (fault)
        return refuse(text, fault);
    const char *port = host_end + bracketed + 1;
    size_t digits = strspn(port, DIGITS);
    int64_t number;
    if ((port[digits] && strcmp(port + digits, "/") != 0) ||
        !mt_parse_int((struct mt_str){port, digits}, &number) || number < 1 || number > UINT16_MAX)
        return refuse(text, "the port must be a number from 1 to 65535");
    snprintf(out->port, sizeof out->port, "%u", (uint16_t)number);
    return NULL;
}

struct mt_tcp_lookup {
    struct mt_tcp_address address;
    int status;
    struct addrinfo *found;
    atomic_int owners; /* the caller and the thread; the last one frees it */
};

void mt_tcp_lookup_close(struct mt_tcp_lookup *lookup)
{
    if (!lookup || atomic_fetch_sub(&lookup->owners, 1) > 1)
        return;
    if (lookup->found)
        freeaddrinfo(lookup->found);
    free(lookup);
}

static void *look_up(void *state)
{
    struct mt_tcp_lookup *lookup = state;
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    lookup->status =
        getaddrinfo(lookup->address.host, lookup->address.port, &hints, &lookup->found);
    if (lookup->status)
        lookup->found = NULL;
    mt_tcp_lookup_close(lookup);
    return NULL;
}

struct mt_tcp_lookup *mt_tcp_lookup_start(const struct mt_tcp_address *address)
{
    struct mt_tcp_lookup *lookup = calloc(1, sizeof *lookup);
    if (!lookup)
        return NULL;
    lookup->address = *address;
    atomic_init(&lookup->owners, 2);
    pthread_t thread;
    if (pthread_create(&thread, NULL, look_up, lookup) != 0) {
        free(lookup);
        return NULL;
    }
    pthread_detach(thread);
    return lookup;
}

bool mt_tcp_lookup_take(struct mt_tcp_lookup *lookup, int *status, struct addrinfo **found)
{
    if (atomic_load(&lookup->owners) > 1)
        return false;
    *status = lookup->status;
    *found = lookup->found;
    lookup->found = NULL;
    return true;
}
