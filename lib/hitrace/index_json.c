#include "hitrace/index_json.h"

#include <inttypes.h>

#include "base/number.h"
#include "base/utf8.h"

enum { DEPTH_LIMIT = 512, LONGEST_ESCAPE = 12 };

void mt_index_json_expected(struct mt_index_json *json, const char *what)
{
    if (!json->error)
        json->error = mt_error_new("%s:%" PRId64 ": expected %s; the index is cut off or damaged, "
                                   "or is none. Make it with 'mtrace hitrace index'",
                                   mt_input_name(json->input), json->line_ends + 1, what);
}

/* Makes the window hold that many bytes, if the input has them. Says whether it has any. */
static bool fill(struct mt_index_json *json, size_t wanted)
{
    if (!json->error && json->window.size < wanted) {
        mt_input_skip(json->input, json->peeked - json->window.size);
        json->error = mt_input_peek(json->input, wanted, &json->window);
        json->peeked = json->window.size;
    }
    return !json->error && json->window.size;
}

int mt_index_json_look(struct mt_index_json *json)
{
    for (; fill(json, 1); json->window = mt_str_tail(json->window, 1)) {
        if (!mt_is_space(json->window.data[0]))
            return (unsigned char)json->window.data[0];
        json->line_ends += json->window.data[0] == '\n';
    }
    return -1;
}

static bool eat(struct mt_index_json *json, char c)
{
    bool found = mt_index_json_look(json) == c;
    json->window = mt_str_tail(json->window, found);
    return found;
}

void mt_index_json_open(struct mt_index_json *json, char bracket)
{
    if (!eat(json, bracket))
        mt_index_json_expected(json, bracket == '{' ? "an object" : "an array");
    json->after_opening = true;
}

bool mt_index_json_more(struct mt_index_json *json, char closing)
{
    bool first = json->after_opening;
    json->after_opening = false;
    if (eat(json, closing))
        return false;
    if (!first && !eat(json, ','))
        mt_index_json_expected(json, "a comma or a closing bracket");
    if (closing == '}') {
        mt_index_json_string(json);
        if (!eat(json, ':'))
            mt_index_json_expected(json, "a colon");
    }
    return !json->error;
}

static inline void take_while(struct mt_index_json *json, bool (*test)(char))
{
    while (fill(json, 1)) {
        mt_buf_add(&json->text, mt_str_take(&json->window, test));
        if (json->text.size > MT_INPUT_LINE_LIMIT)
            mt_index_json_expected(json, "a value within the limit of 64 MiB");
        if (json->window.size)
            break;
    }
    json->error = mt_error_first(json->error, mt_buf_error(&json->text));
}

static bool take_code_unit(struct mt_str *text, uint64_t *unit)
{
    struct mt_str digits = mt_str_head(mt_str_tail(*text, 2), 4);
    if (!mt_str_starts(*text, "\\u") || digits.size < 4 || !mt_take_uint(&digits, 16, unit) ||
        digits.size)
        return false;
    *text = mt_str_tail(*text, 6);
    return true;
}

static void take_escape(struct mt_index_json *json)
{
    if (!fill(json, LONGEST_ESCAPE) || json->window.size < 2 || json->window.data[0] != '\\') {
        mt_index_json_expected(json, "the end of a string");
        return;
    }
    size_t simple = mt_str_find_char(MT_STR("\"\\/bfnrt"), json->window.data[1]);
    uint64_t code;
    if (simple != MT_STR_NOWHERE) {
        mt_buf_char(&json->text, "\"\\/\b\f\n\r\t"[simple]);
        json->window = mt_str_tail(json->window, 2);
    } else if (take_code_unit(&json->window, &code)) {
        struct mt_str rest = json->window;
        uint64_t low;
        if (code >> 10 == 0xD800 >> 10 && take_code_unit(&rest, &low) &&
            low >> 10 == 0xDC00 >> 10) {
            code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
            json->window = rest;
        }
        mt_utf8_add(&json->text, code >> 11 == 0xD800 >> 11 ? MT_UTF8_REPLACEMENT : (uint32_t)code);
    } else {
        mt_index_json_expected(json, "a valid escape");
    }
}

static bool is_plain(char c)
{
    return c != '"' && c != '\\' && (unsigned char)c >= ' ';
}

struct mt_str mt_index_json_string(struct mt_index_json *json)
{
    json->text.size = 0;
    if (!eat(json, '"'))
        mt_index_json_expected(json, "a string");
    while (!json->error) {
        take_while(json, is_plain);
        if (!json->error && mt_str_eat(&json->window, "\""))
            break;
        take_escape(json);
    }
    return mt_buf_str(&json->text);
}

static bool is_in_word(char c)
{
    return mt_is_word(c) || c == '-' || c == '+' || c == '.';
}

struct mt_str mt_index_json_word(struct mt_index_json *json)
{
    json->text.size = 0;
    mt_index_json_look(json);
    take_while(json, is_in_word);
    if (!json->text.size)
        mt_index_json_expected(json, "a value");
    return mt_buf_str(&json->text);
}

void mt_index_json_skip(struct mt_index_json *json)
{
    char closings[DEPTH_LIMIT];
    size_t depth = 0;
    do {
        int first = mt_index_json_look(json);
        if (first == '"') {
            mt_index_json_string(json);
        } else if (first != '{' && first != '[') {
            mt_index_json_word(json);
        } else if (depth == DEPTH_LIMIT) {
            mt_index_json_expected(json, "nesting within the limit of 512");
        } else {
            mt_index_json_open(json, (char)first);
            closings[depth++] = first == '{' ? '}' : ']';
        }
        while (depth && !mt_index_json_more(json, closings[depth - 1]))
            depth--;
    } while (depth);
}
