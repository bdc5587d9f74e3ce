/* diagnosis.h: says why a device stopped, from its fault registers, the instruction that faulted,
 * and the functions on its stack. */
#ifndef MT_POSTMORTEM_DIAGNOSIS_H
#define MT_POSTMORTEM_DIAGNOSIS_H

#include "postmortem/deadlock.h"
#include "postmortem/threads.h"

/* A zeroed struct says that no fault is known. */
struct mt_diagnosis {
    struct mt_fault_meaning fault;
    bool estimated;     /* the reason or the address comes from the instruction, not a register */
    struct mt_buf text; /* one or more sentences, with the device's text made printable */
    size_t first_sentence; /* its size */
    /* The innermost call that is not part of reporting the failure, or NULL if there is none.
     * Without a fault, it is where the device was stopped. */
    const struct mt_call_frame *culprit;
    struct mt_location place;  /* the culprit's, or the one that it passed to a failure function */
    struct mt_buf passed_file; /* holds the name of that file */
    const struct mt_thread *overflowed; /* the thread whose stack the fault shows to have done so */
    bool kernel_noticed; /* that overflow, so the culprit is only the kernel's check */
    struct mt_deadlock deadlock;
    bool is_deadlock; /* nothing but the deadlock explains why the device stopped */
};

/* Also corrects the tasks, where the fault shows whose stack overflowed into whose. */
struct mt_error *mt_diagnose(const struct mt_device *device, struct mt_threads *threads,
                             struct mt_diagnosis *diagnosis);

void mt_diagnosis_deinit(struct mt_diagnosis *diagnosis);

#endif
