#include "hitrace/graph_line.h"

#include "base/number.h"

bool mt_graph_duration_parse(struct mt_str column, int64_t *dur_ns)
{
    column = mt_str_trim(column);
    *dur_ns = MT_UNKNOWN_NS;
    if (!column.size)
        return true;
    if (mt_str_find_char(MT_STR("+!#*@$"), column.data[0]) != MT_STR_NOWHERE)
        column = mt_str_trim(mt_str_tail(column, 1));
    return mt_take_scaled(&column, 3, dur_ns) && *dur_ns >= 0 &&
           mt_str_is(mt_str_trim(column), "us");
}

static bool is_name_char(char c)
{
    return mt_is_word(c) || c == '.' || c == '$';
}

/* Returns the word that follows `key`, or an empty string. */
static struct mt_str word_after(struct mt_str text, const char *key)
{
    text = mt_str_tail(text, mt_str_find(text, mt_str_of(key)));
    mt_str_eat(&text, key);
    struct mt_str value = text;
    mt_str_eat(&text, "-");
    mt_str_take(&text, is_name_char);
    return mt_str_head(value, value.size - text.size);
}

/* trace-cmd's raw form has addresses without 0x, and times with it. */
static bool time_after(struct mt_str text, const char *key, uint64_t *ns)
{
    struct mt_str word = word_after(text, key);
    unsigned base = mt_str_eat(&word, "0x") ? 16 : 10;
    return mt_take_uint(&word, base, ns);
}

static bool parse_fields(struct mt_str text, struct mt_graph_line *line)
{
    uint64_t call_ns, return_ns;
    line->name = word_after(text, "func=");
    if (time_after(text, " calltime=", &call_ns) && time_after(text, " rettime=", &return_ns)) {
        line->step = MT_GRAPH_LEAVES;
        line->result = word_after(text, " retval=");
        if (return_ns - call_ns <= INT64_MAX)
            line->dur_ns = (int64_t)(return_ns - call_ns);
    }
    return line->name.size && mt_parse_int(word_after(text, " depth="), &line->depth);
}

/* Kernels write "= 0x0" or "ret=0x0" in a comment, and trace-cmd writes "(ret=0x0)". */
static struct mt_str result_in(struct mt_str tail)
{
    struct mt_str result = word_after(tail, "ret=");
    return result.size ? result : word_after(tail, " = ");
}

bool mt_graph_body_parse(struct mt_str body, struct mt_graph_line *line)
{
    *line = (struct mt_graph_line){.step = MT_GRAPH_ENTERS, .dur_ns = MT_UNKNOWN_NS};
    line->depth = (int64_t)mt_str_take(&body, mt_is_blank).size;
    body = mt_str_trim_end(body);
    if (mt_str_eat(&body, "/*")) {
        line->step = MT_GRAPH_NOTE;
        body.size -= mt_str_ends(body, "*/") ? 2 : 0;
        line->name = mt_str_trim(body);
        return true;
    }
    if (mt_str_eat(&body, "}")) {
        line->step = MT_GRAPH_LEAVES;
        line->result = result_in(body);
        if (mt_str_eat(&body, " /* ") && !mt_str_starts(body, "ret="))
            line->name = mt_str_take(&body, is_name_char);
        return true;
    }
    line->name = mt_str_take(&body, is_name_char);
    if (mt_str_eat(&body, " ["))
        mt_str_split(&body, ']');
    if (!line->name.size || !mt_str_starts(body, "("))
        return false;
    size_t end = mt_str_find(body, MT_STR(");"));
    if (end == MT_STR_NOWHERE)
        return mt_str_has(body, " {");
    line->step = MT_GRAPH_LEAF;
    line->result = result_in(mt_str_tail(body, end));
    return true;
}

bool mt_graph_line_parse(struct mt_str content, struct mt_graph_line *line)
{
    *line = (struct mt_graph_line){.step = MT_GRAPH_ENTERS, .dur_ns = MT_UNKNOWN_NS};
    if (mt_str_starts(content, "func="))
        return parse_fields(content, line);
    struct mt_str column = mt_str_split(&content, '|');
    return mt_graph_body_parse(content, line) && mt_graph_duration_parse(column, &line->dur_ns);
}
