/* What the other files must not see into. */
#include <stddef.h>

#include "values.h"

struct opaque {
    int secret;
};

static struct opaque hidden = {99};
struct opaque *handle = &hidden;
static int calls = 2;
static int shadowed = 2;

void keep(const volatile void *data)
{
    __asm__ volatile("" : : "r"(data) : "memory");
}

void change_calls(void)
{
    keep(&calls);
    keep(&shadowed);
}

void *memcpy(void *to, const void *from, size_t size)
{
    while (size--)
        ((volatile char *)to)[size] = ((const char *)from)[size];
    return to;
}

#ifdef __arm__
void __aeabi_memcpy(void *to, const void *from, size_t size)
{
    memcpy(to, from, size);
}
void __aeabi_memcpy4(void *, const void *, size_t) __attribute__((alias("__aeabi_memcpy")));
#endif

void stop(void)
{
    for (;;)
        sink = 0;
}
