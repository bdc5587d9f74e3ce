/* pairs.h: key=value in a text that no format describes. Private to lib/registry. */
#ifndef MT_REGISTRY_PAIRS_H
#define MT_REGISTRY_PAIRS_H

#include "registry/fields.h"

/* If the text starts with "key=" or "key = ", the size of that; otherwise 0. */
size_t mt_pairs_key(struct mt_str text, struct mt_str *key);

/* Adds the pairs to the fields. Of two with one key, the later counts. */
struct mt_error *mt_pairs_read(struct mt_str text, struct mt_fields *fields);

#endif
