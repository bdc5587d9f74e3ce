/* postmortem.h: finds why a device stopped, and what each of its tasks was doing.
 *
 * Open the firmware with mt_program_open(), fill a device from an input with mt_device_load()
 * (load.h), and call mt_postmortem_examine(). This builds on lib/device, lib/unwind and lib/rtos.
 * The files are, from the top down:
 *
 *   diagnosis    the fault in words, with the help of `instruction`
 *   threads      a backtrace for the running code and for each task
 *   backtrace    the source lines and arguments of a frame
 *   expression   what --print takes
 *   load         the kinds of input: `core_file`, `crash_record`, `printout`, and a raw dump, whose
 *                address `ram_base` finds
 *   elf_check    whether the ELF file is the input's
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
