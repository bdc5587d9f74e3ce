#include "base/base64.h"

#include "base/simd.h"

/* Each value plus one, so that characters outside the alphabet are 0. */
#define RUN2(c, n) [c] = (n), [(c) + 1] = (n) + 1
#define RUN8(c, n)                                                                                 \
    RUN2(c, n), RUN2((c) + 2, (n) + 2), RUN2((c) + 4, (n) + 4), RUN2((c) + 6, (n) + 6)
#define RUN26(c, n)                                                                                \
    RUN8(c, n), RUN8((c) + 8, (n) + 8), RUN8((c) + 16, (n) + 16), RUN2((c) + 24, (n) + 24)
const unsigned char mt_base64_values[256] = {
    RUN26('A', 1), RUN26('a', 27), RUN8('0', 53), RUN2('8', 61), ['+'] = 63, ['/'] = 64,
};

void mt_base64_add(struct mt_buf *buf, struct mt_str bytes)
{
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (; bytes.size; bytes = mt_str_tail(bytes, 3)) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (i < bytes.size ? (unsigned char)bytes.data[i] : 0);
        char text[] = "====";
        for (size_t i = 0; i < 4 && i <= bytes.size; i++)
            text[i] = alphabet[group >> (18 - 6 * i) & 63];
        mt_buf_add(buf, (struct mt_str){text, 4});
    }
}

bool mt_base64_decode(struct mt_str text, char *out)
{
    uint32_t seen = 0; /* an invalid character sets the high bits */
    size_t at = mt_kernels(0)->decode_base64(text, out);
    for (out += at / 4 * 3; at + 4 <= text.size; at += 4) {
        uint32_t group = 0;
        for (size_t i = 0; i < 4; i++) {
            uint32_t value = (uint32_t)mt_base64_value(text.data[at + i]);
            seen |= value;
            group = group << 6 | value;
        }
        *out++ = (char)(group >> 16);
        *out++ = (char)(group >> 8);
        *out++ = (char)group;
    }
    for (uint32_t group = 0, bits = 0; at < text.size; at++) {
        uint32_t value = (uint32_t)mt_base64_value(text.data[at]);
        seen |= value;
        group = group << 6 | value;
        bits += 6;
        if (bits >= 8) {
            bits -= 8;
            *out++ = (char)(group >> bits);
        }
    }
    return seen < 64;
}
