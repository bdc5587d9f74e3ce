/* json_scanner.h: pulls JSON from an input without holding it. The first failure is remembered, and
 * every later call then does nothing. Text that a call gives is valid until the next call.
 * The common cases are inline, since a reader of JSON spends most of its time in them. */
#ifndef MT_IO_JSON_SCANNER_H
#define MT_IO_JSON_SCANNER_H

#include "base/buf.h"
#include "base/simd.h"
#include "io/input.h"

enum { MT_SCAN_DEPTH_LIMIT = 512 };

/* The caller sets the first three members and zeroes the rest. Without an input, it reads the text
 * from `at` to `end`. */
struct mt_scanner {
    struct mt_input *input;
    const char *remedy; /* ends the message about a fault in the syntax */
    bool lenient;       /* allows trailing commas, and control characters in strings */
    bool after_opening;
    bool cut_off; /* the failure is that the input ended */
    int depth;
    struct mt_error *error;
    struct mt_str key;
    const char *at; /* what is left of the last peek; nothing after a failure */
    const char *end;
    size_t peeked;
    int64_t bytes_before; /* the last peek */
    int64_t line_ends;
    struct mt_buf text; /* what has escapes, or lies across two peeks */
};

/* Fails with "expected WHAT" and the place. */
void mt_scan_expected(struct mt_scanner *json, const char *what);

/* Fails with the caller's own error, unless that is NULL. */
void mt_scan_fail(struct mt_scanner *json, struct mt_error *error);

/* Frees the scanner and hands over its failure. */
struct mt_error *mt_scan_finish(struct mt_scanner *json);

/* The bytes of the input that lie before the next character. */
static inline uint64_t mt_scan_offset(const struct mt_scanner *json)
{
    return (uint64_t)json->bytes_before + json->peeked - (size_t)(json->end - json->at);
}

/* Goes on at a later offset of an input that mt_input_share() has shared. The text in between was
 * read elsewhere, and ends at the depth at which it began. */
void mt_scan_jump(struct mt_scanner *json, uint64_t offset, int64_t line_ends);

int mt_scan_look_slowly(struct mt_scanner *json);
bool mt_scan_more_slowly(struct mt_scanner *json, char closing);
struct mt_str mt_scan_string_slowly(struct mt_scanner *json);

/* The next character that is not a space, without taking it; -1 at the end. */
static inline int mt_scan_look(struct mt_scanner *json)
{
    if (json->at != json->end && *json->at > ' ')
        return (unsigned char)*json->at;
    return mt_scan_look_slowly(json);
}

static inline struct mt_str mt_scan_string(struct mt_scanner *json)
{
    if (mt_scan_look(json) == '"') {
        const char *first = json->at + 1;
        const char *stop = mt_json_plain_end(first, json->end);
        if (stop && *stop == '"') {
            json->at = stop + 1;
            return mt_str_between(first, stop);
        }
    }
    return mt_scan_string_slowly(json);
}

void mt_scan_open(struct mt_scanner *json, char bracket);

/* Moves to the next item, or the next member and its `key`. False once it has closed. */
static inline bool mt_scan_more(struct mt_scanner *json, char closing)
{
    const char *at = json->at;
    if (closing != '}' || at == json->end || json->end - at < 3)
        return mt_scan_more_slowly(json, closing);
    if (*at == '}') {
        json->at++;
        json->depth--;
        json->after_opening = false;
        return false;
    }
    if (json->after_opening || *at++ == ',') {
        at += *at == ' ';
        const char *stop = *at == '"' ? mt_json_plain_end(at + 1, json->end) : NULL;
        if (stop && stop[0] == '"' && stop[1] == ':') {
            json->key = mt_str_between(at + 1, stop);
            json->at = stop + 2 + (stop + 2 != json->end && stop[2] == ' ');
            json->after_opening = false;
            return true;
        }
    }
    return mt_scan_more_slowly(json, closing);
}

/* A number or literal as it is spelled. */
struct mt_str mt_scan_word(struct mt_scanner *json);

/* Takes a number of up to 15 digits and `decimals` decimals, 0 to 3, as a count of its smallest
 * unit. Says false and takes nothing if the value is anything else, or has not all been read yet.
 */
static inline bool mt_scan_plain_number(struct mt_scanner *json, int decimals, int64_t *value)
{
    const char *at = json->at;
    if (at == json->end || json->end - at < 24 || !mt_is_digit(*at))
        return false;
    int64_t sum = 0;
    for (const char *limit = at + 15; mt_is_digit(*at) && at < limit; at++)
        sum = sum * 10 + (*at - '0');
    bool fraction = decimals && *at == '.';
    at += fraction;
    for (int i = 0; i < decimals; i++)
        sum = sum * 10 + (fraction && mt_is_digit(*at) ? *at++ - '0' : 0);
    if (*at != ',' && *at != '}')
        return false;
    json->at = at;
    *value = sum;
    return true;
}

void mt_scan_skip(struct mt_scanner *json);

/* A string or a word. null and any other value are passed over as an empty one. */
static inline struct mt_str mt_scan_scalar(struct mt_scanner *json)
{
    int first = mt_scan_look(json);
    if (first == '"')
        return mt_scan_string(json);
    if (first == '{' || first == '[') {
        mt_scan_skip(json);
        return MT_STR("");
    }
    struct mt_str word = mt_scan_word(json);
    return mt_str_is(word, "null") ? MT_STR("") : word;
}

#endif
