/* symbol_files.h: finds symbols outside the recording. It searches the paths of --symbols first.
 * For a recording of Linux perf, it then tries this machine's own files and running kernel. */
#ifndef MT_PERF_SYMBOL_FILES_H
#define MT_PERF_SYMBOL_FILES_H

#include "event/format.h"
#include "perf/file.h"
#include "perf/symbol_table.h"
#include "symbol/libraries.h"

/* --symbols, for the row of each format that holds a perf.data. */
extern const struct mt_option_group mt_perf_symbol_option_group;

/* It starts zeroed. */
struct mt_perf_symbol_files {
    struct mt_source *source;
    bool tries_this_machine;
    bool recorded_here; /* the recording has this machine's host name */
    struct mt_libraries given;
    MT_VEC(struct mt_libraries *) local; /* one for each file of this machine */
    int64_t unchecked;                   /* how many of those were used without a build ID */
    struct mt_intern lists;              /* the paths of kallsyms and perf-PID.map files */
    bool tried_kallsyms;
    struct mt_perf_symbol_table kallsyms;
    uint64_t kallsyms_bias;
};

/* What a recording tells about its kernel. */
struct mt_perf_kernel {
    struct mt_build_id build_id;
    struct mt_str anchor;    /* a symbol such as "_text", or empty */
    uint64_t anchor_address; /* where it was; the kernel moves at each boot */
};

struct mt_error *mt_perf_symbol_files_init(struct mt_perf_symbol_files *files,
                                           struct mt_perf_file *file,
                                           const struct mt_read_options *options);

/* Finds the ELF file of a map, or sets *image to NULL. Warns about one that is of another build. */
struct mt_error *mt_perf_find_image(struct mt_perf_symbol_files *files, struct mt_str path,
                                    const struct mt_build_id *build_id, struct mt_image **image);

/* Finds vmlinux, and what to add to an address in memory to get that in the file. */
struct mt_error *mt_perf_find_vmlinux(struct mt_perf_symbol_files *files,
                                      const struct mt_perf_kernel *kernel, struct mt_image **image,
                                      uint64_t *bias);

/* Fills `kallsyms` and `kallsyms_bias`, if there is a list for this kernel. Only the first call
 * does anything. */
struct mt_error *mt_perf_find_kallsyms(struct mt_perf_symbol_files *files,
                                       const struct mt_perf_kernel *kernel);

/* Fills the table from the JIT compiler's list with this base name, if there is one. */
struct mt_error *mt_perf_find_jit_map(struct mt_perf_symbol_files *files, struct mt_str name,
                                      struct mt_perf_symbol_table *table);

/* Warns about the files of this machine whose build could not be checked. */
void mt_perf_symbol_files_finish(const struct mt_perf_symbol_files *files);

void mt_perf_symbol_files_deinit(struct mt_perf_symbol_files *files);

#endif
