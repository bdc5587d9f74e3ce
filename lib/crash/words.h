/* words.h: splits a line of a fault printout into words and the gaps between them. */
#ifndef MT_CRASH_WORDS_H
#define MT_CRASH_WORDS_H

#include "symbol/image.h"

/* Follows locations whose address was inferred. */
#define MT_ESTIMATED_MARK " (estimated)"

/* Removes what precedes the next word, including the escape sequences that set colors. */
struct mt_str mt_take_gap(struct mt_str *line);

/* Removes the next word. Programs that print a backtrace may leave out the spaces in it, so within
 * one, pass the program. Otherwise pass NULL. */
struct mt_str mt_take_word(struct mt_str *line, const struct mt_image *backtrace_of);

/* Removes the " <function at file:line>" of an earlier run, so that its words label nothing. */
struct mt_str mt_take_annotation(struct mt_str *line);

/* Parses a word that is hexadecimal by its look: it has 0x, or 8 or 16 digits. */
bool mt_parse_padded(struct mt_str word, uint64_t *value);

/* Whether a list with spaces between its items has the word, in any case. */
bool mt_is_one_of(struct mt_str word, const char *list);

/* Returns "Size" for "StackSize", and "pc" for "stacked_pc". */
struct mt_str mt_last_part(struct mt_str word);

#endif
