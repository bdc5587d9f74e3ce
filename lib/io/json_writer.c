#include "io/json_writer.h"

#include <assert.h>
#include <math.h>

#include "base/number.h"
#include "base/utf8.h"

static bool is_plain(char c)
{
    return c >= ' ' && c <= '~' && c != '"' && c != '\\';
}

void mt_json_quote(struct mt_buf *buf, struct mt_str text)
{
    mt_buf_char(buf, '"');
    for (;;) {
        mt_buf_add(buf, mt_str_take(&text, is_plain));
        if (!text.size)
            break;
        uint32_t code = mt_utf8_take(&text);
        if (code == '"' || code == '\\' || code == '\n' || code == '\t') {
            mt_buf_char(buf, '\\');
            mt_buf_char(buf, (char)(code == '\n' ? 'n' : code == '\t' ? 't' : code));
        } else if (code < 0xA0 || code == 0x2028 || code == 0x2029) {
            mt_buf_printf(buf, "\\u%04x", code);
        } else {
            mt_utf8_add(buf, code);
        }
    }
    mt_buf_char(buf, '"');
}

static void break_line(struct mt_json *json)
{
    mt_buf_char(json->buf, '\n');
    mt_buf_repeat(json->buf, ' ', (size_t)json->depth * 2);
}

static void end_key(struct mt_json *json)
{
    mt_buf_add(json->buf, json->broken_depth ? MT_STR(": ") : MT_STR(":"));
}

static void begin_member(struct mt_json *json, const char *key)
{
    if (json->has_key) {
        json->has_key = false;
        return;
    }
    if (json->has_member)
        mt_buf_char(json->buf, ',');
    if (json->depth && json->depth <= json->broken_depth)
        break_line(json);
    else if (json->has_member && json->broken_depth)
        mt_buf_char(json->buf, ' ');
    json->has_member = true;
    if (key) {
        mt_buf_char(json->buf, '"');
        mt_buf_puts(json->buf, key);
        mt_buf_char(json->buf, '"');
        end_key(json);
    }
}

void mt_json_key(struct mt_json *json, struct mt_str key)
{
    assert(!json->has_key);
    begin_member(json, NULL);
    mt_json_quote(json->buf, key);
    end_key(json);
    json->has_key = true;
}

void mt_json_open(struct mt_json *json, const char *key, char bracket)
{
    assert(bracket == '{' || bracket == '[');
    begin_member(json, key);
    mt_buf_char(json->buf, bracket);
    json->depth++;
    json->has_member = false;
}

void mt_json_close(struct mt_json *json, char bracket)
{
    assert(bracket == '}' || bracket == ']');
    assert(json->depth > 0 && !json->has_key);
    if (json->depth-- <= json->broken_depth && json->has_member)
        break_line(json);
    mt_buf_char(json->buf, bracket);
    json->has_member = json->depth > 0;
    if (!json->depth)
        mt_buf_char(json->buf, '\n');
}

void mt_json_raw(struct mt_json *json, const char *key, struct mt_str valid_json)
{
    begin_member(json, key);
    mt_buf_add(json->buf, valid_json);
}

void mt_json_str(struct mt_json *json, const char *key, struct mt_str value)
{
    begin_member(json, key);
    mt_json_quote(json->buf, value);
}

void mt_json_str_if(struct mt_json *json, const char *key, struct mt_str value)
{
    if (value.size)
        mt_json_str(json, key, value);
    else
        mt_json_text(json, key, NULL);
}

void mt_json_text(struct mt_json *json, const char *key, const char *value)
{
    if (value)
        mt_json_str(json, key, mt_str_of(value));
    else
        mt_json_raw(json, key, MT_STR("null"));
}

void mt_json_int(struct mt_json *json, const char *key, int64_t value)
{
    begin_member(json, key);
    mt_buf_int(json->buf, value);
}

void mt_json_int_if(struct mt_json *json, const char *key, bool known, int64_t value)
{
    if (known)
        mt_json_int(json, key, value);
    else
        mt_json_text(json, key, NULL);
}

void mt_json_double(struct mt_json *json, const char *key, double value)
{
    mt_json_raw(json, key, mt_str_of(isfinite(value) ? mt_label_double(value).text : "null"));
}

void mt_json_rounded(struct mt_json *json, const char *key, double value, int decimals)
{
    begin_member(json, key);
    if (isfinite(value))
        mt_buf_printf(json->buf, "%.*f", decimals, value);
    else
        mt_buf_puts(json->buf, "null");
}

void mt_json_bool(struct mt_json *json, const char *key, bool value)
{
    mt_json_raw(json, key, value ? MT_STR("true") : MT_STR("false"));
}
