#include "analysis/budget_rules.h"

#include <assert.h>
#include <inttypes.h>

#include "io/input.h"

static bool parse_percentile(struct mt_str text, int64_t *per_million)
{
    return mt_str_eat(&text, "p") && mt_take_scaled(&text, 4, per_million) && !text.size &&
           *per_million > 0 && *per_million <= MT_MILLION;
}

static bool parse_metric(struct mt_str text, struct mt_budget_rule *rule)
{
    struct mt_limit *limit = &rule->limit;
    limit->per_million = MT_MILLION;
    rule->metric = mt_budget_metric_named(text);
    if (rule->metric)
        return true;
    if (parse_percentile(text, &limit->per_million)) {
        rule->metric = mt_budget_metrics;
        return true;
    }
    struct mt_str prefix = mt_str_split(&text, '_');
    rule->metric = mt_budget_metric_named(text);
    limit->of_mean = mt_str_is(prefix, "mean");
    return rule->metric && rule->metric->is_about_delays &&
           (limit->of_mean || mt_str_is(prefix, "max") ||
            parse_percentile(prefix, &limit->per_million));
}

static bool parse_limit(struct mt_str text, enum mt_budget_unit unit, struct mt_value *value)
{
    switch (unit) {
    case MT_UNIT_NS:
        return mt_parse_duration(text, &value->integer) && value->integer >= 0;
    case MT_UNIT_BYTES:
        return mt_parse_size(text, &value->integer);
    case MT_UNIT_CALLS:
    case MT_UNIT_COUNT:
        return mt_parse_int(text, &value->integer) && value->integer >= 0;
    case MT_UNIT_PERCENT:
    case MT_UNIT_FPS:
        text.size -= unit == MT_UNIT_PERCENT && mt_str_ends(text, "%");
        value->is_real = true;
        return mt_parse_double(mt_str_trim(text), &value->real) && value->real >= 0;
    default:
        value->is_real = !mt_parse_int(text, &value->integer);
        return !value->is_real || mt_parse_double(text, &value->real);
    }
}

static bool has_share(const struct mt_budget_metric *metric)
{
    return metric[1].name && strcmp(metric[1].name, metric->name) == 0;
}

/* Parses from the right, because a name can contain colons and angle brackets. */
static bool parse(struct mt_str text, struct mt_budget_rule *rule)
{
    size_t end = text.size;
    while (end && text.data[end - 1] != '<' && text.data[end - 1] != '>')
        end--;
    size_t colon = mt_str_find_last(mt_str_head(text, end), ':');
    if (colon == MT_STR_NOWHERE)
        return false;
    rule->name = mt_str_trim(mt_str_head(text, colon));
    struct mt_str metric = mt_str_between(text.data + colon + 1, text.data + end - 1);
    struct mt_str limit = mt_str_tail(text, end);
    rule->limit.is_lower = text.data[end - 1] == '>';
    rule->limit.is_high = mt_str_eat(&limit, "=") == rule->limit.is_lower;
    if (!rule->name.size || !parse_metric(mt_str_trim(metric), rule))
        return false;
    rule->metric += has_share(rule->metric) && mt_str_ends(mt_str_trim(limit), "%");
    return parse_limit(mt_str_trim(limit), rule->metric->unit, &rule->limit.value);
}

static struct mt_error *spell(struct mt_budget_rules *rules, struct mt_str name)
{
    rules->spelled.size = 0;
    mt_name_spell(&rules->spelled, name);
    return mt_buf_error(&rules->spelled);
}

static struct mt_error *push(struct mt_budget_rules *rules, struct mt_budget_rule rule)
{
    uint32_t name = 0;
    MT_TRY(spell(rules, rule.name));
    MT_TRY(mt_intern_add(&rules->names, mt_buf_str(&rules->spelled), &name));
    MT_TRY(MT_VEC_COVER(&rules->latest, name));
    rule.earlier = rules->latest.items[name];
    if (strpbrk(rule.name.data, "*?"))
        MT_TRY(MT_VEC_PUSH(&rules->globs, (uint32_t)rules->list.count));
    MT_TRY(MT_VEC_PUSH(&rules->list, rule));
    rules->latest.items[name] = (uint32_t)rules->list.count;
    return NULL;
}

/* Returns the budget of a line without the comment after it. A name may contain " # " too. */
static struct mt_str without_comment(struct mt_str line)
{
    for (size_t at = 1; at < line.size; at++)
        if (mt_is_space(line.data[at - 1]) && mt_str_starts(mt_str_tail(line, at), "# ") &&
            parse(mt_str_head(line, at - 1), &(struct mt_budget_rule){0}))
            return mt_str_trim(mt_str_head(line, at));
    return mt_str_trim(line);
}

static struct mt_error *malformed(const char *text, const char *place)
{
    struct mt_buf metrics = {0};
    for (const struct mt_budget_metric *metric = mt_budget_metrics; metric->name; metric++)
        if (!has_share(metric))
            mt_buf_printf(&metrics, "%s%s", metric[1].name ? ", " : " or ", metric->name);
    struct mt_error *error =
        mt_error_usage("%s: cannot read the budget '%.200s'; write NAME:METRIC<=LIMIT or "
                       "NAME:METRIC>=LIMIT, as in 'loop:p99<=200us', where METRIC is pNN%s",
                       place, text, mt_buf_c_str(&metrics));
    mt_buf_deinit(&metrics);
    return error;
}

static struct mt_error *add_one(struct mt_budget_rules *rules, struct mt_str text,
                                const char *place)
{
    struct mt_budget_rule rule = {.text = mt_arena_copy(&rules->arena, text)};
    if (!rule.text)
        return mt_error_no_memory();
    if (!parse(mt_str_of(rule.text), &rule))
        return malformed(rule.text, place);
    rule.name.data = mt_arena_copy(&rules->arena, rule.name);
    return rule.name.data ? push(rules, rule) : mt_error_no_memory();
}

static struct mt_error *add_lines(struct mt_budget_rules *rules, struct mt_input *input,
                                  struct mt_buf *place)
{
    for (size_t before = rules->list.count;;) {
        struct mt_str line;
        MT_TRY(mt_input_line(input, &line));
        if (!line.data && mt_input_damage(input))
            return mt_error_new("%s: %s, so budgets may be missing; copy it again",
                                mt_input_name(input), mt_input_damage(input));
        if (!line.data)
            return rules->list.count > before
                       ? NULL
                       : mt_error_usage("%s: the file has no budget; write one on each line",
                                        mt_input_name(input));
        line = without_comment(line);
        if (!line.size || line.data[0] == '#')
            continue;
        line = mt_str_tail(line, mt_str_starts(line, "\\#"));
        place->size = 0;
        mt_buf_printf(place, "%s:%" PRId64, mt_input_name(input), mt_input_line_number(input));
        MT_TRY(add_one(rules, line, mt_buf_c_str(place)));
    }
}

struct mt_error *mt_budget_rules_add(struct mt_budget_rules *rules, struct mt_context *context,
                                     const char *text)
{
    /* A name may start with @ too, as those of ArkTS modules do. */
    if (text[0] != '@' || parse(mt_str_of(text), &(struct mt_budget_rule){0}))
        return add_one(rules, mt_str_of(text), "--budget");
    struct mt_input *input;
    MT_TRY(mt_input_open(context, text + 1, &input));
    struct mt_buf place = {0};
    struct mt_error *error = add_lines(rules, input, &place);
    mt_buf_deinit(&place);
    mt_input_close(input);
    return error;
}

struct mt_error *mt_budget_rules_copy(struct mt_budget_rules *copy,
                                      const struct mt_budget_rules *rules)
{
    assert(!copy->list.count);
    for (size_t i = 0; i < rules->list.count; i++)
        MT_TRY(push(copy, rules->list.items[i]));
    return NULL;
}

static bool has_match(const struct mt_budget_rules *rules, size_t among, uint32_t rule)
{
    while (among && rules->matches.items[among - 1].rule != rule)
        among--;
    return among > 0;
}

struct mt_error *mt_budget_rules_match(struct mt_budget_rules *rules, enum mt_subject_kind kind,
                                       struct mt_str name)
{
    rules->matches.count = 0;
    return mt_budget_rules_match_also(rules, kind, name);
}

struct mt_error *mt_budget_rules_match_also(struct mt_budget_rules *rules,
                                            enum mt_subject_kind kind, struct mt_str name)
{
    const struct mt_budget_rule *list = rules->list.items;
    size_t before = rules->matches.count;
    MT_TRY(spell(rules, name));
    uint32_t spelling = mt_intern_find(&rules->names, mt_buf_str(&rules->spelled));
    for (uint32_t at = spelling ? rules->latest.items[spelling] : 0; at;
         at = list[at - 1].earlier) {
        enum mt_rule_fit fit =
            mt_str_equal(name, list[at - 1].name) ? MT_FITS_EXACTLY : MT_FITS_SPELLING;
        if (list[at - 1].metric->subject == kind && !has_match(rules, before, at - 1))
            MT_TRY(MT_VEC_PUSH(&rules->matches, (struct mt_rule_match){at - 1, fit}));
    }
    size_t by_spelling = rules->matches.count;
    for (size_t i = 0; i < rules->globs.count; i++) {
        uint32_t rule = rules->globs.items[i];
        if (list[rule].metric->subject == kind &&
            mt_name_matches(list[rule].name.data, name.data) &&
            !has_match(rules, by_spelling, rule))
            MT_TRY(MT_VEC_PUSH(&rules->matches, (struct mt_rule_match){rule, MT_FITS_GLOB}));
    }
    return NULL;
}

/* A glob of nothing but wildcards never takes a kernel's span. Otherwise it would pass on a trace
 * in which the program has marked nothing. */
static void demote_globs(struct mt_budget_rules *rules)
{
    size_t kept = 0;
    for (size_t i = 0; i < rules->matches.count; i++) {
        struct mt_rule_match match = rules->matches.items[i];
        struct mt_str name = rules->list.items[match.rule].name;
        if (match.fit == MT_FITS_GLOB)
            match.fit = strspn(name.data, "*?") < name.size ? MT_FITS_KERNEL_GLOB : MT_FITS_NOT;
        if (match.fit)
            rules->matches.items[kept++] = match;
    }
    rules->matches.count = kept;
}

struct mt_error *mt_budget_rules_match_name(struct mt_budget_rules *rules,
                                            enum mt_subject_kind kind, const struct mt_trace *trace,
                                            struct mt_aliases *aliases, mt_name_id name)
{
    mt_name_id alias;
    MT_TRY(mt_aliases_find(aliases, trace, name, &alias));
    MT_TRY(mt_budget_rules_match(rules, kind, mt_trace_name(trace, name)));
    if (alias)
        MT_TRY(mt_budget_rules_match_also(rules, kind, mt_trace_name(trace, alias)));
    if (kind == MT_SUBJECT_SPAN && mt_trace_is_kernel_span(trace, name))
        demote_globs(rules);
    return NULL;
}

void mt_budget_rules_deinit(struct mt_budget_rules *rules)
{
    MT_VEC_FREE(&rules->list);
    MT_VEC_FREE(&rules->matches);
    mt_arena_deinit(&rules->arena);
    mt_intern_deinit(&rules->names);
    MT_VEC_FREE(&rules->latest);
    MT_VEC_FREE(&rules->globs);
    mt_buf_deinit(&rules->spelled);
}
