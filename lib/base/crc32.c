#include "base/crc32.h"

#include <pthread.h>
#include <zlib.h>

#include "base/simd.h"

/* What a byte adds to the CRC when so many zero bytes follow it. */
static uint32_t tables[8][256];

static void fill_tables(void)
{
    const z_crc_t *first = get_crc_table();
    for (size_t byte = 0; byte < 256; byte++) {
        uint32_t crc = (uint32_t)first[byte];
        for (size_t zeros = 0; zeros < MT_COUNT(tables); zeros++) {
            tables[zeros][byte] = crc;
            crc = (uint32_t)first[crc & 0xFF] ^ crc >> 8;
        }
    }
}

static inline uint32_t look_up(uint32_t four_bytes, size_t zeros)
{
    return (tables[zeros + 3][four_bytes & 0xFF] ^ tables[zeros + 2][four_bytes >> 8 & 0xFF]) ^
           (tables[zeros + 1][four_bytes >> 16 & 0xFF] ^ tables[zeros][four_bytes >> 24]);
}

uint32_t mt_crc32(uint32_t crc, struct mt_str bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_tables);
    crc = ~crc;
    size_t at = 0;
    for (; at + 8 <= bytes.size; at += 8) {
        uint64_t word = mt_little_endian_word(bytes.data + at);
        crc = look_up((uint32_t)(word >> 32), 0) ^ look_up((uint32_t)word ^ crc, 4);
    }
    for (; at < bytes.size; at++)
        crc = tables[0][(crc ^ (unsigned char)bytes.data[at]) & 0xFF] ^ crc >> 8;
    return ~crc;
}
