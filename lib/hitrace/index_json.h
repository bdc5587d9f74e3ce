/* index_json.h: pulls JSON from an input without holding it. The first failure is remembered, and
 * every later call then does nothing. */
#ifndef MT_HITRACE_INDEX_JSON_H
#define MT_HITRACE_INDEX_JSON_H

#include "base/buf.h"
#include "io/input.h"

/* The caller sets the input, zeroes the rest, and in the end takes the error and frees `text`. */
struct mt_index_json {
    struct mt_input *input;
    struct mt_error *error;
    struct mt_buf text;   /* the last key or scalar */
    struct mt_str window; /* what is left of the last peek */
    size_t peeked;
    int64_t line_ends;
    bool after_opening;
};

/* Fails with "expected WHAT" and the place. */
void mt_index_json_expected(struct mt_index_json *json, const char *what);

/* The next character that is not a space, without taking it; -1 at the end. */
int mt_index_json_look(struct mt_index_json *json);

void mt_index_json_open(struct mt_index_json *json, char bracket);

/* Moves to the next item or member, whose key is then the text. False once it has closed. */
bool mt_index_json_more(struct mt_index_json *json, char closing);

/* A string's value, or a number or literal as it is spelled. Valid until the next call. */
struct mt_str mt_index_json_string(struct mt_index_json *json);
struct mt_str mt_index_json_word(struct mt_index_json *json);

void mt_index_json_skip(struct mt_index_json *json);

#endif
