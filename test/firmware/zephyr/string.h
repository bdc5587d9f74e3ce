/* The tests' firmware has no C library. */
#include <stddef.h>

#define strcmp(a, b) strncmp(a, b, (size_t)-1)

static inline int strncmp(const char *a, const char *b, size_t count)
{
    for (; count && *a && *a == *b; count--)
        a++, b++;
    return count ? *a - *b : 0;
}
