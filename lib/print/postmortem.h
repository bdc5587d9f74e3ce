/* postmortem.h: prints the postmortem of a device. mtrace-postmortem(5) specifies the JSON and CSV.
 */
#ifndef MT_PRINT_POSTMORTEM_H
#define MT_PRINT_POSTMORTEM_H

#include "postmortem/postmortem.h"
#include "print/last_events.h"

#define MT_POSTMORTEM_CSV_HEADER                                                                   \
    "input,thread,running,state,frame,function,file,line,address,found_by,inlined,guess\n"

void mt_postmortem_put_text(struct mt_buf *buf, const struct mt_postmortem *postmortem,
                            const struct mt_last_events *last);

/* Writes one line. */
void mt_postmortem_put_json(struct mt_buf *buf, const struct mt_postmortem *postmortem,
                            const struct mt_last_events *last);

/* Writes a row for each frame, and one for a thread that has none. */
void mt_postmortem_put_csv(struct mt_buf *buf, const struct mt_postmortem *postmortem);

/* Returns the kernel's word for a thread's state, or "running" for the one that was. */
static inline const char *mt_thread_state_word(const struct mt_thread *thread)
{
    return mt_task_state_name(thread->task && !thread->running ? thread->task->state
                                                               : MT_TASK_RUNNING);
}

#endif
