/* regex.h: regular expressions as users write them, on top of the C library's. */
#ifndef MT_BASE_REGEX_H
#define MT_BASE_REGEX_H

#include <regex.h>

#include "base/str.h"

/* Like regcomp() with REG_EXTENDED and `flags`, but also knows the customary \d, \s, \w, their
 * opposites, \t, \n and \r, which that would take for letters. */
int mt_regex_compile(regex_t *compiled, struct mt_str regex, int flags);

#endif
