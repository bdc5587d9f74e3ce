#include "analysis/findings.h"

#include "base/long_name.h"
#include "base/number.h"

const char *mt_finding_kind_key(enum mt_finding_kind kind)
{
    static const char *const keys[] = {"deadlock",   "priority_inversion", "long_wait",
                                       "starvation", "full_queue",         "heap_growth"};
    return keys[kind];
}

/* A thread has at most one long wait, whatever it waits for. A failed send takes no time, and is
 * kept apart from the waits for the same queue, which would hide it. */
static uint64_t key_of(const struct mt_finding *finding)
{
    if (finding->kind == MT_FULL_QUEUE && !finding->dur_ns)
        return mt_map_key(finding->thread, ~finding->subject);
    return mt_map_key(finding->thread, finding->kind == MT_LONG_WAIT ? 0 : finding->subject);
}

struct mt_error *mt_findings_add(struct mt_findings *findings, struct mt_finding finding,
                                 struct mt_buf **text)
{
    struct mt_map *index = &findings->index[finding.kind];
    bool is_apart = findings->keeps_each && finding.kind != MT_LONG_WAIT && finding.dur_ns;
    size_t number = is_apart ? 0 : mt_map_get(index, key_of(&finding));
    if (!number) {
        MT_TRY(MT_VEC_COVER(&findings->rows, findings->rows.count));
        number = findings->rows.count;
        MT_TRY(mt_map_put(index, key_of(&finding), (uint32_t)number));
    }
    struct mt_finding *row = &findings->rows.items[number - 1];
    int64_t count =
        finding.goes_on && row->count ? row->count : mt_add_clamped(row->count, finding.count);
    *text = NULL;
    if (!row->count || finding.dur_ns > row->dur_ns) {
        finding.text = row->text;
        *row = finding;
        row->goes_on = false;
        row->text.size = 0;
        *text = &row->text;
    }
    row->count = count;
    return NULL;
}

struct mt_error *mt_findings_keep(struct mt_findings *findings,
                                  bool (*wanted)(const void *state, const struct mt_finding *),
                                  const void *state)
{
    size_t kept = 0;
    for (size_t i = 0; i < findings->rows.count; i++) {
        struct mt_finding *row = &findings->rows.items[i];
        mt_map_remove(&findings->index[row->kind], key_of(row));
        if (wanted(state, row))
            findings->rows.items[kept++] = *row;
        else
            mt_buf_deinit(&row->text);
    }
    findings->rows.count = kept;
    for (size_t i = 0; i < kept; i++) {
        const struct mt_finding *row = &findings->rows.items[i];
        MT_TRY(mt_map_put(&findings->index[row->kind], key_of(row), (uint32_t)i + 1));
    }
    return NULL;
}

void mt_findings_end_long_wait(struct mt_findings *findings, mt_name_id thread)
{
    size_t number = mt_map_get(&findings->index[MT_LONG_WAIT], mt_map_key(thread, 0));
    if (number)
        findings->rows.items[number - 1].count = 0;
}

void mt_findings_quote(struct mt_buf *text, const struct mt_trace *trace, mt_name_id name)
{
    char room[MT_SHORT_NAME_SIZE];
    mt_buf_char(text, '\'');
    mt_buf_add(text, mt_shorten_long_name(mt_trace_name(trace, name), room));
    mt_buf_char(text, '\'');
}

void mt_findings_say_where(struct mt_buf *text, const struct mt_trace *trace, mt_name_id function)
{
    char room[MT_SHORT_NAME_SIZE];
    mt_buf_puts(text, function ? " in " : "");
    mt_buf_add(text, mt_shorten_long_name(mt_trace_name(trace, function), room));
}

static int compare_gravity(const void *left, const void *right)
{
    const struct mt_finding *a = left;
    const struct mt_finding *b = right;
    if (!a->count != !b->count)
        return a->count ? -1 : 1;
    if (a->kind != b->kind)
        return MT_COMPARE(a->kind, b->kind);
    return a->dur_ns != b->dur_ns ? MT_COMPARE(b->dur_ns, a->dur_ns)
                                  : mt_str_compare(mt_buf_str(&a->text), mt_buf_str(&b->text));
}

struct mt_error *mt_findings_finish(struct mt_findings *findings)
{
    MT_VEC_SORT(&findings->rows, compare_gravity);
    while (findings->rows.count && !MT_VEC_LAST(&findings->rows)->count)
        mt_buf_deinit(&findings->rows.items[--findings->rows.count].text);
    for (int kind = 0; kind < MT_FINDING_KINDS; kind++)
        mt_map_deinit(&findings->index[kind]);
    for (size_t i = 0; i < findings->rows.count; i++)
        MT_TRY(mt_buf_error(&findings->rows.items[i].text));
    return NULL;
}

void mt_findings_deinit(struct mt_findings *findings)
{
    for (size_t i = 0; i < findings->rows.count; i++)
        mt_buf_deinit(&findings->rows.items[i].text);
    MT_VEC_FREE(&findings->rows);
    for (int kind = 0; kind < MT_FINDING_KINDS; kind++)
        mt_map_deinit(&findings->index[kind]);
}
