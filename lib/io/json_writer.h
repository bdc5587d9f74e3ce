/* json_writer.h: writes JSON into a buffer, always as valid UTF-8.
 *
 * Every function that writes a value takes its key, which is NULL inside an array and at the top
 * level. Such keys are not escaped, so they must be constants of ours. Write a key that comes from
 * the input with mt_json_key(). */
#ifndef MT_IO_JSON_WRITER_H
#define MT_IO_JSON_WRITER_H

#include "base/buf.h"

struct mt_json {
    struct mt_buf *buf;
    int broken_depth; /* containers down to this depth put each member on a line; 0 for one line */
    /* The rest is private and starts as zero. */
    int depth;
    bool has_member;
    bool has_key;
};

/* Appends a quoted and escaped string, without a key or separator. */
void mt_json_quote(struct mt_buf *buf, struct mt_str text);

/* `bracket` is { or [ to open, } or ] to close. Closing the outermost one ends the line. */
void mt_json_open(struct mt_json *json, const char *key, char bracket);
void mt_json_close(struct mt_json *json, char bracket);

/* Writes an escaped key. Pass NULL as the key of the value that follows. It may be called with no
 * container open, to write members whose braces the caller supplies. */
void mt_json_key(struct mt_json *json, struct mt_str key);

void mt_json_str(struct mt_json *json, const char *key, struct mt_str value);
void mt_json_str_if(struct mt_json *json, const char *key, struct mt_str value); /* empty is null */
void mt_json_text(struct mt_json *json, const char *key, const char *value);     /* NULL is null */
void mt_json_int(struct mt_json *json, const char *key, int64_t value);
void mt_json_int_if(struct mt_json *json, const char *key, bool known, int64_t value);
void mt_json_double(struct mt_json *json, const char *key, double value); /* null unless finite */
void mt_json_rounded(struct mt_json *json, const char *key, double value, int decimals);
void mt_json_bool(struct mt_json *json, const char *key, bool value);
void mt_json_raw(struct mt_json *json, const char *key, struct mt_str valid_json);

#endif
