/* name_words.h: finds words in the names of tasks and functions. */
#ifndef MT_RING_NAME_WORDS_H
#define MT_RING_NAME_WORDS_H

#include "base/str.h"

/* Tells whether the name has one of `words`, which are separated by spaces, in any case. A word of
 * a name consists of letters, and a capital starts a new one as in "tIdle" and "OSIdle". */
bool mt_ring_has_word(struct mt_str name, const char *words);

#endif
