/* profile.h: what the writers that weigh stacks have in common. */
#ifndef MT_EXPORT_PROFILE_H
#define MT_EXPORT_PROFILE_H

#include "analysis/calltree.h"
#include "export/writer.h"

#define MT_MISSING_NAME "[missing]"

/* `event` and `release` for a writer whose state is a struct mt_calltree. */
struct mt_error *mt_profile_event(void *writing, const struct mt_event *event,
                                  const struct mt_span *span);
void mt_profile_release(void *tree);

/* Builds the tree, unless an earlier file of the same writer did. */
struct mt_error *mt_profile_build(struct mt_calltree *tree, const struct mt_export_job *job);

/* "CPU time", "wall time" or "sample weight". */
const char *mt_profile_basis(const struct mt_calltree *tree, const struct mt_export_job *job);

/* Appends "CPU time, degraded, 3 estimated calls, 1.250 ms missing". */
void mt_profile_describe(struct mt_buf *buf, const struct mt_calltree *tree,
                         const struct mt_export_job *job);

/* Appends a name as one printable line that is never empty. */
void mt_profile_add_name(struct mt_buf *buf, const struct mt_trace *trace, mt_name_id name);

#endif
