/* Changes that libFuzzer's own would take long to hit on: numbers at the edges of their types, and
 * another command for the same files. */
#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/str.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);

/* Among them are 2^63 nanoseconds, as seconds and as microseconds. */
static const char *const numerals[] = {"0",
                                       "-1",
                                       "65536",
                                       "2147483647",
                                       "-2147483648",
                                       "4294967295",
                                       "4294967296",
                                       "9223372035",
                                       "9223372036854774",
                                       "-9223372036854774",
                                       "4611686018427387904",
                                       "9223372036854775807",
                                       "-9223372036854775808",
                                       "18446744073709551615",
                                       "ffffffffffffffff",
                                       "1e308"};

static const uint64_t words[] = {0,          INT32_MAX, 1ULL << 31, UINT32_MAX,
                                 1ULL << 62, INT64_MAX, 1ULL << 63, UINT64_MAX};

static size_t below(size_t limit, unsigned *seed)
{
    return (size_t)rand_r(seed) % limit;
}

static size_t replace_numeral(uint8_t *data, size_t size, size_t most, unsigned *seed)
{
    size_t start = below(size, seed);
    while (start < size && !isdigit(data[start]))
        start++;
    size_t end = start;
    while (start && isdigit(data[start - 1]))
        start--;
    while (end < size && isdigit(data[end]))
        end++;
    struct mt_str numeral = mt_str_of(numerals[below(MT_COUNT(numerals), seed)]);
    size_t new_size = size - (end - start) + numeral.size;
    if (end == size || new_size > most)
        return LLVMFuzzerMutate(data, size, most);
    memmove(data + start + numeral.size, data + end, size - end);
    memcpy(data + start, numeral.data, numeral.size);
    return new_size;
}

/* As 4 bytes, 8 bytes or LEB128. It skips zeros, which are mostly padding. */
static void overwrite_word(uint8_t *data, size_t size, unsigned *seed)
{
    size_t at = below(size, seed);
    while (at < size && !data[at])
        at++;
    uint64_t word = words[below(MT_COUNT(words), seed)];
    size_t width = 4 * below(3, seed);
    for (size_t i = 0; i < width && at < size; i++, word >>= 8)
        data[at++] = (uint8_t)word;
    for (; word && !width && at < size; word >>= 7)
        data[at++] = (uint8_t)(word > 127 ? word | 128 : word);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    size_t kind = size && size <= most ? below(10, &seed) : SIZE_MAX;
    if (kind < 3)
        return replace_numeral(data, size, most, &seed);
    if (kind == 3)
        overwrite_word(data, size, &seed);
    else if (kind == 4)
        data[size - 1] = (uint8_t)below(256, &seed);
    else
        return LLVMFuzzerMutate(data, size, most);
    return size;
}
