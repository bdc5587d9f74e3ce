/* budget_rules.h: reads budgets as the user writes them, and finds those that apply to a name. */
#ifndef MT_ANALYSIS_BUDGET_RULES_H
#define MT_ANALYSIS_BUDGET_RULES_H

#include "analysis/aliases.h"
#include "analysis/budget_metrics.h"

struct mt_budget_rule {
    const char *text;
    struct mt_str name; /* followed by a NUL */
    const struct mt_budget_metric *metric;
    struct mt_limit limit;
    uint32_t earlier; /* the index + 1 of the previous rule for this name, or 0 */
};

/* How closely a name fits a rule. A rule applies only to the names that fit it best, so a name that
 * contains * is a glob only if nothing has that very name, and a glob takes the kernel's spans only
 * if it matches none of the program's. */
enum mt_rule_fit {
    MT_FITS_NOT,
    MT_FITS_KERNEL_GLOB,
    MT_FITS_GLOB,
    MT_FITS_SPELLING,
    MT_FITS_EXACTLY
};

static inline bool mt_fits_by_glob(enum mt_rule_fit fit)
{
    return fit == MT_FITS_GLOB || fit == MT_FITS_KERNEL_GLOB;
}

struct mt_rule_match {
    uint32_t rule; /* an index into `list` */
    enum mt_rule_fit fit;
};

/* A zeroed struct is empty. */
struct mt_budget_rules {
    MT_VEC(struct mt_budget_rule) list;
    MT_VEC(struct mt_rule_match) matches; /* the result of mt_budget_rules_match() */
    /* The rest is private. */
    struct mt_arena arena;
    struct mt_intern names;  /* as mt_name_spell() writes them */
    MT_VEC(uint32_t) latest; /* for each of `names`, the index + 1 of its last rule */
    MT_VEC(uint32_t) globs;  /* indexes into `list` */
    struct mt_buf spelled;
};

/* Adds one budget, or for "@FILE" the budget on each line of that file. The text is copied. A
 * malformed budget is a usage error. */
struct mt_error *mt_budget_rules_add(struct mt_budget_rules *rules, struct mt_context *context,
                                     const char *text);

/* `copy` must be zeroed, and borrows the texts of `rules`. */
struct mt_error *mt_budget_rules_copy(struct mt_budget_rules *copy,
                                      const struct mt_budget_rules *rules);

/* Sets `matches` to the rules for this kind of subject that the name fits. A NUL must follow it. */
struct mt_error *mt_budget_rules_match(struct mt_budget_rules *rules, enum mt_subject_kind kind,
                                       struct mt_str name);
/* Adds those that another name of the same subject fits. */
struct mt_error *mt_budget_rules_match_also(struct mt_budget_rules *rules,
                                            enum mt_subject_kind kind, struct mt_str name);
/* Sets `matches` to the rules that a name of the trace, or its alias, fits. */
struct mt_error *mt_budget_rules_match_name(struct mt_budget_rules *rules,
                                            enum mt_subject_kind kind, const struct mt_trace *trace,
                                            struct mt_aliases *aliases, mt_name_id name);

void mt_budget_rules_deinit(struct mt_budget_rules *rules);

#endif
