/* sha256.h: the hash of FIPS 180-4. A zeroed state is that of no bytes. */
#ifndef MT_BASE_SHA256_H
#define MT_BASE_SHA256_H

#include <stdint.h>

#include "base/str.h"

struct mt_sha256 {
    uint64_t size;
    uint32_t words[8];
    char block[64];
};

struct mt_sha256_text {
    char hex[65];
};

void mt_sha256_add(struct mt_sha256 *hash, struct mt_str bytes);

/* Of the bytes so far. More may be added afterwards. */
struct mt_sha256_text mt_sha256_text(const struct mt_sha256 *hash);

#endif
