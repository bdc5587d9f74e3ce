/* link.c: preloaded into mtrace, it gives a pseudo-terminal modem lines, and replaces the resolver
 * so that no test asks a name server.
 *
 *   LINK_LOG    gets a line for each change to a modem line or to exclusive mode, and each lookup
 *   LINK_HOSTS  the numeric addresses that any name has, separated by spaces; with none, the name
 *               is unknown, and with "hang" the lookup never returns */
#include <dlfcn.h>
#include <netdb.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void note(const char *subject, const char *detail)
{
    const char *path = getenv("LINK_LOG");
    FILE *log = path ? fopen(path, "a") : NULL;
    if (!log)
        abort();
    fprintf(log, "%s %s\n", subject, detail);
    fclose(log);
}

int ioctl(int fd, unsigned long request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    int *argument = va_arg(arguments, int *);
    va_end(arguments);
    if (request == TIOCMBIS || request == TIOCMBIC) {
        note(*argument == TIOCM_DTR   ? "DTR"
             : *argument == TIOCM_RTS ? "RTS"
                                      : "other",
             request == TIOCMBIS ? "on" : "off");
        return 0;
    }
    if (request == TIOCEXCL || request == TIOCNXCL)
        note("exclusive", request == TIOCEXCL ? "on" : "off");
    return (int)syscall(SYS_ioctl, fd, request, argument);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int getaddrinfo(const char *name, const char *port, const struct addrinfo *hints,
                struct addrinfo **found)
{
    __typeof__(getaddrinfo) *real;
    *(void **)&real = dlsym(RTLD_NEXT, "getaddrinfo");
    struct addrinfo numeric = *hints;
    numeric.ai_flags |= AI_NUMERICHOST;
    char hosts[256], *rest;
    const char *given = getenv("LINK_HOSTS");
    snprintf(hosts, sizeof hosts, "%s", given ? given : "");
    note("lookup", name);
    while (strcmp(hosts, "hang") == 0)
        pause();
    *found = NULL;
    struct addrinfo **last = found;
    for (char *host = strtok_r(hosts, " ", &rest); host; host = strtok_r(NULL, " ", &rest))
        if (real(host, port, &numeric, last) == 0)
            last = &(*last)->ai_next;
    return *found ? 0 : EAI_NONAME;
}
