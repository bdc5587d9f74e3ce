#include "registry/match.h"

#include "base/number.h"
#include "base/short_text.h"
#include "registry/key_value.h"

/* A string value may contain the literal that follows it, so matching has to backtrack. The work is
 * limited to PASSES passes over the text, which keeps the time linear. */
enum { PASSES = 32, EXTRA_BUDGET = 4096, SHORT_LITERAL = 64 };

struct matcher {
    const struct mt_program *program;
    struct mt_str content;
    struct mt_extent *extents;
    struct mt_str *rest;
    size_t budget;
};

static bool spend(struct matcher *matcher, size_t cost)
{
    matcher->budget -= MT_MIN(cost + 1, matcher->budget);
    return matcher->budget > 0;
}

static bool is_blank(char c)
{
    return c == ' ';
}

static struct mt_str literal_at(const struct mt_program *program, size_t index)
{
    return index < program->step_count  ? program->steps[index].literal
           : program->last_literal.size ? mt_str_trim_end(program->last_literal)
                                        : program->last_literal;
}

/* Returns the size of the number that starts the text, or 0 if there is none. `abuts` means that
 * the next conversion follows without a separator. */
static size_t number_size(const struct mt_conversion *conversion, struct mt_str text, bool abuts)
{
    struct mt_str rest = text;
    if (conversion->letter == 'd' && !conversion->width && mt_str_take(&rest, mt_is_digit).size)
        return text.size - rest.size; /* the usual case */
    bool padded = conversion->width || conversion->width_star || conversion->sign;
    if (abuts && conversion->width)
        text = mt_str_head(text, conversion->width);
    rest = text;
    if (padded)
        mt_str_take(&rest, is_blank);
    bool hex = (conversion->letter | 0x20) == 'x';
    if (hex && !mt_str_eat(&rest, "0x"))
        mt_str_eat(&rest, "0X");
    if (!hex && !mt_str_eat(&rest, "-"))
        mt_str_eat(&rest, "+");
    if (!(hex ? mt_str_take(&rest, mt_is_hex) : mt_str_take(&rest, mt_is_digit)).size)
        return 0;
    while (conversion->left && text.size - rest.size < conversion->width && mt_str_eat(&rest, " "))
        continue;
    return text.size - rest.size;
}

static bool match_from(struct matcher *matcher, size_t index, size_t at);

/* Matches a conversion that can print any text. The shortest match is tried first. */
static bool match_text(struct matcher *matcher, size_t index, size_t at)
{
    const struct mt_program *program = matcher->program;
    struct mt_str content = matcher->content, next = literal_at(program, index + 1);
    struct mt_extent *extent = &matcher->extents[index];
    if (index + 1 == program->step_count && !next.size) {
        /* The spaces that end the format are not part of the value. */
        struct mt_str value = mt_str_tail(content, at);
        extent->end = at + (program->last_literal.size ? mt_str_trim_end(value) : value).size;
        return true;
    }
    for (size_t end = at; end <= content.size; end++) {
        size_t skip = next.size ? mt_str_find_char(mt_str_tail(content, end), next.data[0]) : 0;
        if (!spend(matcher, MT_MIN(skip, content.size - end)) || skip == MT_STR_NOWHERE)
            return false;
        extent->end = end += skip;
        if (match_from(matcher, index + 1, end))
            return true;
    }
    return false;
}

static bool match_end(struct matcher *matcher, size_t at)
{
    struct mt_str rest = mt_str_tail(matcher->content, at), name;
    size_t spaces = mt_str_take(&rest, mt_is_space).size;
    if (!spend(matcher, spaces) || (rest.size && !(spaces && mt_key_value_prefix(rest, &name))))
        return false;
    *matcher->rest = rest;
    return true;
}

static bool match_from(struct matcher *matcher, size_t index, size_t at)
{
    const struct mt_program *program = matcher->program;
    struct mt_str literal = literal_at(program, index), text = mt_str_tail(matcher->content, at);
    size_t untrimmed_size = index < program->step_count ? literal.size : program->last_literal.size;
    if ((untrimmed_size > SHORT_LITERAL && !spend(matcher, untrimmed_size / SHORT_LITERAL)) ||
        !mt_short_equal(mt_str_head(text, literal.size), literal))
        return false;
    at += literal.size;
    text = mt_str_tail(text, literal.size);
    if (index == program->step_count)
        return match_end(matcher, at);
    const struct mt_conversion *conversion = &program->steps[index].conversion;
    matcher->extents[index].begin = at;
    if (conversion->letter == 's' || conversion->letter == 'p' || conversion->letter == '?')
        return match_text(matcher, index, at);
    bool abuts = index + 1 < program->step_count && !program->steps[index + 1].literal.size;
    size_t size =
        conversion->letter == 'c' ? MT_MIN(text.size, 1) : number_size(conversion, text, abuts);
    matcher->extents[index].end = at + size;
    return size && spend(matcher, size) && match_from(matcher, index + 1, at + size);
}

bool mt_program_match(const struct mt_program *program, struct mt_str content,
                      struct mt_extent *extents, struct mt_str *rest)
{
    struct matcher matcher = {program, content, extents, rest,
                              content.size * PASSES + EXTRA_BUDGET};
    if (!program->usable)
        return false;
    *rest = MT_STR("");
    return match_from(&matcher, 0, 0);
}
