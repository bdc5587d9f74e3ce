/* A chain of calls. Most functions use their parameters after the call, and so must keep them. */
#include "values.h"

#define APART __attribute__((noinline))
#define USE(value)                                                                                 \
    do {                                                                                           \
        volatile __typeof__(value) copy = value;                                                   \
        (void)copy;                                                                                \
    } while (0)

APART void innermost(int32_t word, float single, uint64_t wide, double real)
{
    __asm__ volatile(".global here\nhere: nop" ::: "memory");
    USE(word);
    USE(single);
    USE(wide);
    USE(real);
}

APART void forgets(int32_t word, uint16_t half)
{
    USE(word);
    USE(half);
    innermost(given.word, given.single, given.wide, given.real);
    keep(&sink); /* or GCC sees which registers the calls leave alone */
}

static inline __attribute__((always_inline)) void inlined(int32_t constant, int64_t wide_constant,
                                                          double real_constant, int32_t word)
{
    forgets(given.word, given.half);
    USE(constant);
    USE(wide_constant);
    USE(real_constant);
    USE(word);
}

APART void structs(struct point point, struct sample sample, struct block block, int32_t word)
{
    inlined(-77, -0x123456789A, 6.25, word);
    USE(point.x);
    USE(point.y);
    USE(sample.level);
    USE(block.words[3]);
}

APART void floats(float single, double real, int64_t negative)
{
    structs(given.point, given.sample, given.block, given.word);
    USE(single);
    USE(real);
    USE(negative);
}

APART void integers(int8_t tiny, uint16_t half, uint64_t wide, bool flag, char letter,
                    enum mode mode, const char *text, void (*callback)(void), int32_t word)
{
    floats(given.single, given.real, given.negative);
    USE(tiny);
    USE(half);
    USE(wide);
    USE(flag);
    USE(letter);
    USE(mode);
    USE(text);
    USE(callback);
    USE(word);
}

void first_call(void)
{
    integers(given.tiny, given.half, given.wide, given.flag, given.letter, given.mode, given.text,
             given.callback, given.word);
    stop();
}
