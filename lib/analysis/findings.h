/* findings.h: the faults that a report puts first, each in a sentence, with a time to look at. */
#ifndef MT_ANALYSIS_FINDINGS_H
#define MT_ANALYSIS_FINDINGS_H

#include "base/buf.h"
#include "event/trace.h"

/* These are ordered from the gravest. */
enum mt_finding_kind {
    MT_DEADLOCK,
    MT_PRIORITY_INVERSION,
    MT_LONG_WAIT,
    MT_STARVATION,
    MT_FULL_QUEUE,
    MT_HEAP_GROWTH,
    MT_FINDING_KINDS
};

/* Returns the kind as the JSON has it, such as "priority_inversion". */
const char *mt_finding_kind_key(enum mt_finding_kind kind);

/* All occurrences with the same kind, thread and subject are one finding, which describes the
 * longest of them. */
struct mt_finding {
    enum mt_finding_kind kind;
    mt_name_id thread;  /* the name of the one that suffers, or 0 */
    mt_name_id subject; /* the name of the object, or of the function that allocates, or 0 */
    int64_t count;      /* 0 once it has been withdrawn */
    int64_t ts_ns;
    int64_t dur_ns;
    enum mt_quality quality; /* not valid if an edge of the data cuts it */
    bool goes_on;            /* it began before a gap, so it may have been counted then */
    struct mt_buf text;
};

/* A zeroed struct is empty. */
struct mt_findings {
    MT_VEC(struct mt_finding) rows;
    struct mt_map index[MT_FINDING_KINDS]; /* (thread, subject) to row + 1, until sorted */
    bool keeps_each; /* each occurrence that has ended is a finding of its own */
};

/* Adds the occurrences of a finding, whose own text is ignored. If they are the longest so far,
 * sets *text to an empty buffer, which the caller fills at once. Otherwise sets it to NULL. */
struct mt_error *mt_findings_add(struct mt_findings *findings, struct mt_finding finding,
                                 struct mt_buf **text);

/* Drops the findings for which `wanted` returns false, to bound the memory of `keeps_each`. */
struct mt_error *mt_findings_keep(struct mt_findings *findings,
                                  bool (*wanted)(const void *state, const struct mt_finding *),
                                  const void *state);

/* Withdraws a thread's MT_LONG_WAIT, because later data shows that it was woken. */
void mt_findings_end_long_wait(struct mt_findings *findings, mt_name_id thread);

/* Append "'NAME'", and " in FUNCTION" unless the name is 0. A very long name is shortened. */
void mt_findings_quote(struct mt_buf *text, const struct mt_trace *trace, mt_name_id name);
void mt_findings_say_where(struct mt_buf *text, const struct mt_trace *trace, mt_name_id function);

/* Drops the withdrawn ones, and puts the gravest first. It fails if a text ran out of memory. */
struct mt_error *mt_findings_finish(struct mt_findings *findings);

void mt_findings_deinit(struct mt_findings *findings);

#endif
