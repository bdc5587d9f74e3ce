#include "print/budget_why.h"

#include "io/escape.h"
#include "print/shell_command.h"

bool mt_budget_why_can_run(const struct mt_budget *budget)
{
    enum mt_origin_kind kind = budget->worst_case.origin->kind;
    return kind == MT_FROM_TRACE || kind == MT_FROM_SUMMARY;
}

void mt_budget_add_why(struct mt_buf *buf, const struct mt_budget *budget)
{
    const struct mt_budget_case *worst = &budget->worst_case;
    const struct mt_origin *origin = worst->origin;
    bool can_run = mt_budget_why_can_run(budget);
    char id[MT_NUMBER_SIZE];
    struct mt_why_command command = {
        .path = can_run ? origin->name : NULL,
        .options = origin->options,
        .track =
            worst->by_id ? (struct mt_str){id, mt_format_int(id, worst->track_id)} : worst->track,
        .begin_ns = worst->begin_ns,
        .end_ns = worst->end_ns};
    if (worst->kind == MT_CASE_CALL)
        command.name = worst->name.size ? worst->name : budget->name;
    mt_why_command_add(buf, &command);
    if (can_run)
        return;
    bool saved = origin->kind == MT_FROM_SAVED_REPORT;
    mt_buf_puts(buf, saved ? " # FILE is the trace of the report in " : " # FILE is a copy of ");
    mt_escape_line(buf, mt_str_of(origin->name));
    mt_buf_puts(buf, saved ? "; add the options that read it" : "");
}

void mt_budget_add_why_hint(struct mt_buf *buf, const struct mt_budget *budget)
{
    mt_buf_puts(buf, "to see why, run: ");
    mt_budget_add_why(buf, budget);
}
