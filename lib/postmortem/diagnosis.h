/* diagnosis.h: says why a device stopped, from its fault registers, the instruction that faulted,
 * and the functions on its stack. */
#ifndef MT_POSTMORTEM_DIAGNOSIS_H
#define MT_POSTMORTEM_DIAGNOSIS_H

#include "postmortem/threads.h"

/* A zeroed struct says that no fault is known. The caller frees `text`. */
struct mt_diagnosis {
    struct mt_fault_meaning fault;
    bool estimated;     /* the reason or the address comes from the instruction, not a register */
    struct mt_buf text; /* one or more sentences, with the device's text made printable */
    size_t first_sentence; /* its size */
    /* The innermost call that is not part of reporting the failure, or NULL if there is none.
     * Without a fault, it is where the device was stopped. */
    const struct mt_call_frame *culprit;
    const struct mt_thread *overflowed; /* the thread whose stack the fault shows to have done so */
};

struct mt_error *mt_diagnose(const struct mt_device *device, const struct mt_threads *threads,
                             struct mt_diagnosis *diagnosis);

#endif
