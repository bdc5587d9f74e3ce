/* crc32.h: zlib's CRC32, for many short pieces. zlib itself goes a byte at a time through most of
 * a piece the size of a ring's block; use it for long ones. */
#ifndef MT_BASE_CRC32_H
#define MT_BASE_CRC32_H

#include <stdint.h>

#include "base/str.h"

/* Continues `crc`, which starts at 0. */
uint32_t mt_crc32(uint32_t crc, struct mt_str bytes);

#endif
