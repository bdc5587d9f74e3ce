#include <stddef.h>

#include "values.h"

struct node {
    struct node *next;
    int16_t items[3];
};

struct flags {
    unsigned ready : 1;
    int trim : 5;
    enum mode mode : 4;
    bool armed : 1;
    unsigned : 3;
    uint64_t serial : 41;
};

struct __attribute__((packed)) packet {
    uint8_t kind;
    uint32_t length;
    unsigned low : 3, spanning : 30;
    double scale;
};

struct config {
    uint32_t rate;
    char name[8];
    const char *unit;
    struct node *head;
    union {
        uint32_t raw;
        struct {
            uint16_t low, high;
        };
    };
    struct point corners[2];
};

struct given given = {-100,
                      65000,
                      -123456789,
                      0xFEDCBA9876543210U,
                      -5000000000,
                      0.1F,
                      -2.5e-300,
                      true,
                      'q',
                      MODE_BROKEN,
                      "given",
                      stop,
                      {-3, 4},
                      {200, -300, 1.5F},
                      {{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}},
                      -77,
                      -0x123456789A,
                      6.25};
volatile uint32_t sink;
struct node nodes[3] = {{&nodes[1], {1, 2, 3}}, {&nodes[2], {-4, 5, 6}}, {NULL, {7, 8, -9}}};
struct config config = {1, "pump", "rpm", nodes, {0x12345678}, {{1, 2}, {3, 4}}};
struct config *current = &config, **indirect = &current, *nothing;
struct flags flags = {1, -11, MODE_BROKEN, true, 0x1FEDCBA9876U};
struct packet packet = {9, 0xAABBCCDD, 5, 0x2BCDEF01, 1.0 / 3};
int64_t extremes[] = {INT64_MIN, INT64_MAX};
float singles[] = {3.4028235e38F, 1e-45F, 16777216.0F, __builtin_inff(), __builtin_nanf("")};
int16_t grid[2][3] = {{1, -2, 3}, {4, 5, -6}};
uint8_t bytes[] = {1, 0, 255, 65};
char full[4] = {'f', 'u', 'l', 'l'};
char escapes[] = "\033[2J\"\\\n";
const char *const names[] = {"zero", "one"};
const uint16_t table[] = {10, 20, 30};
const uint16_t *in_table = &table[1];
int16_t *inside = &nodes[1].items[1];
void *untyped = &config;
enum mode unnamed_mode = (enum mode)3;
uint8_t position = 2;
uint32_t many[1000] = {[999] = 999};
uint32_t discarded[4] = {42}; /* nothing uses it, so the linker removes it */
static int calls = 1;
int shadowed = 1;
static const int limit = -12;
static struct point split; /* Clang makes a variable of each member */

static int count(void)
{
    static int total = 30;
    total += (int)sink + 3;
    return total;
}

int main(void)
{
    static int total = 50;
    static const volatile void *const used[] = {
        &indirect,     &nothing,  &flags,  &packet, extremes,  singles, grid,
        bytes,         full,      escapes, names,   &in_table, &inside, &untyped,
        &unnamed_mode, &position, many,    &calls,  &shadowed, &total,  &handle};
    keep(used);
#ifdef __ARM_FP
    *(volatile uint32_t *)0xE000ED88U = 0xF00000; /* CPACR: turn the FPU on */
    __asm__ volatile("dsb; isb" ::: "memory");
#endif
    config.rate = 48000;
    total++;
    split.x += (int)sink + 5;
    split.y += (int)sink + limit;
    change_calls();
    keep((void *)count());
    use_objects();
    return split.x++ + split.y++;
}
