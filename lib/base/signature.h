/* signature.h: the parts of a function's name as C++, Rust, Go and Java tools print it. */
#ifndef MT_BASE_SIGNATURE_H
#define MT_BASE_SIGNATURE_H

#include "base/str.h"

/* Offsets in the text. In "int ns::Sum<long>::add(int) const" they are those of "ns", "add" and
 * "(int)". A plain name or a sentence has 0, 0 and its size. */
struct mt_signature {
    size_t scope;
    size_t own;
    size_t parameters;
};

struct mt_signature mt_signature_parse(struct mt_str text);

#endif
