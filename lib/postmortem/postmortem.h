/* postmortem.h: finds why a device stopped, and what each of its tasks was doing.
 *
 * Open the firmware with mt_program_open(), fill a device from an input with mt_device_load()
 * (load.h), and call mt_postmortem_examine(). The files are, from the top down:
 *
 *   diagnosis    the fault in words, with the help of `instruction`, `assertion`, `overrun` and
 *                `deadlock`
 *   threads      a backtrace for the running code and for each task
 *   backtrace    the source lines and arguments of a frame
 *   tasks        the table of RTOS kernels; each has a file, and `kernel` is what they share
 *   unwind       the frames of one stack
 *   expression   what --print takes; `value` and `location` find typed values
 *   load         the kinds of input
 *   device       the memory and registers that every kind of input gives
 */
#ifndef MT_POSTMORTEM_POSTMORTEM_H
#define MT_POSTMORTEM_POSTMORTEM_H

#include "base/list.h"
#include "postmortem/diagnosis.h"

struct mt_postmortem_options {
    struct mt_text_list expressions;
    struct mt_text_list source_directories;
};

/* The caller fills the device, and zeroes the rest. */
struct mt_postmortem {
    struct mt_device device;
    struct mt_threads threads;
    struct mt_diagnosis diagnosis;
    MT_VEC(struct mt_argument) values; /* each is named by its expression */
    struct mt_buf source;              /* the lines around the culprit, or empty */
    struct mt_buf description;         /* as from mt_crash_describe() */
};

/* Borrows the expressions. */
struct mt_error *mt_postmortem_examine(struct mt_postmortem *postmortem,
                                       const struct mt_postmortem_options *options);

void mt_postmortem_deinit(struct mt_postmortem *postmortem);

#endif
