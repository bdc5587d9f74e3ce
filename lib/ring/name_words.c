#include "ring/name_words.h"

#include <ctype.h>
#include <strings.h>

static int char_at(struct mt_str name, size_t at)
{
    return at < name.size ? (unsigned char)name.data[at] : 0;
}

static bool is_boundary(struct mt_str name, size_t at)
{
    int before = at ? char_at(name, at - 1) : 0;
    int after = char_at(name, at);
    return !isalpha(before) || !isalpha(after) ||
           (isupper(after) && (islower(before) || islower(char_at(name, at + 1))));
}

bool mt_ring_has_word(struct mt_str name, const char *words)
{
    for (struct mt_str rest = mt_str_of(words); rest.size;) {
        struct mt_str word = mt_str_split(&rest, ' ');
        for (size_t at = 0; at + word.size <= name.size; at++)
            if (strncasecmp(name.data + at, word.data, word.size) == 0 && is_boundary(name, at) &&
                is_boundary(name, at + word.size))
                return true;
    }
    return false;
}
