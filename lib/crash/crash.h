/* crash.h: symbolizes crash reports. The module finds native and ArkTS stack frames in fault logs,
 * tombstones, hiAppEvent JSON and microcontroller fault printouts, resolves them through
 * lib/symbol and lib/arkts, and rewrites each report with the results.
 *
 * Call mt_symbolizer_init() with the places to search for symbols, list the reports with
 * mt_crash_inputs_add_operand(), and pass both to mt_symbolize_all(), which hands each report to a
 * struct mt_crash_sink. mt_tally_sum_up() then tells the user what stayed unresolved.
 *
 * This header defines the resolved crash and the sink. It, signature.h and groups.h are all that
 * code which prints results may include. The files are, from the top down:
 *
 *   batch           reads the reports and drives the rest; its header is the one that callers need
 *   inputs          expands operands into a list of reports
 *   app_event       rewrites hiAppEvent JSON
 *   rewrite         rewrites lines of text, and single addresses
 *   fault           annotates the addresses in a microcontroller's fault printout
 *   source          reads the source lines around a frame
 *   location_text   formats locations as text
 *   modules         finds the libraries of frames that a sanitizer has resolved
 *   symbolizer      collects the symbol files and resolves one frame
 *   scan            finds the frames and build IDs in a report's text
 *   build_ids       the build IDs that a report gives for its files
 *   frame           finds the frames in one line
 *   native_frame    parses the shapes of native frames
 *   script_frame    parses ArkTS and JavaScript frames
 *   printed_frame   a frame as the report prints it
 *   groups          groups equal crashes
 *   signature       identifies a crash by its top functions
 *   crashed_stack   chooses the frames that a signature is made from
 *   tally           counts frames by status
 *   crash           stores the resolved frames of one report
 *   register_dump   reads the registers and the memory in a fault printout
 *   register_names  the names that printouts give to registers
 *   registers       the registers of a Cortex-M or RV32 processor
 *   fault_phrases   the words that printouts have in place of the fault registers
 *   labels          what the words of a fault printout say about its numbers
 *   words           splits a line of a fault printout
 *   facts           a report's signal, message and time
 *   return_address  infers whether an address is a return address
 *   calls           recognizes call instructions
 */
#ifndef MT_CRASH_CRASH_H
#define MT_CRASH_CRASH_H

#include "base/arena.h"
#include "crash/facts.h"
#include "crash/labels.h"
#include "crash/register_dump.h"
#include "crash/return_address.h"
#include "io/output.h"
#include "symbol/location.h"

enum mt_frame_kind { MT_FRAME_NATIVE, MT_FRAME_ARKTS };

/* What a frame is to its report. All but the first are addresses in a fault printout. */
enum mt_frame_use {
    MT_USE_STACK,  /* a frame of a known shape */
    MT_USE_LISTED, /* a frame of a backtrace */
    MT_USE_PC,
    MT_USE_RETURN, /* the link register */
    MT_USE_PLACE,  /* as in "assertion failed at" */
    MT_USE_VALUE,  /* any other, such as a word in a dump of the stack */
};

struct mt_resolved_frame {
    enum mt_frame_kind kind;
    enum mt_frame_use use;
    enum mt_frame_status status;
    struct mt_str text;
    struct mt_str note;
    struct mt_str module; /* the library or script, without parts that vary between builds */
    struct mt_str symbol; /* the function name that the device printed */
    struct mt_str name;   /* the same, demangled */
    uint64_t pc_or_line;  /* the pc of a native frame, or the line of an ArkTS one */
    bool is_user_code;    /* false for system and runtime code */
    bool is_runtime;      /* it is in a library of C, C++, Node.js or a sanitizer */
    bool estimated;       /* the address to look up was inferred from the instructions */
    bool interrupted;     /* a signal arrived here, so the frames above belong to its handler */
    bool may_end_handler; /* it looks like the C library's return from a signal handler */
    uint32_t list;        /* in a printout, the number of backtraces that have begun */
    uint32_t boot;        /* in a printout, the number of restarts above */
    uint32_t stack;       /* 0 is the first in the report, which is the one that crashed */
    const struct mt_location *locations;
    size_t location_count;
};

enum { MT_MAX_COLUMNS = 20 };

/* What the lines of a fault printout have shown so far. */
struct mt_printout {
    bool has_pc;
    uint64_t pc;
    int64_t outside_pcs; /* program counters that are not in the ELF file's code */
    bool under_heading;  /* the lines since one such as "Backtrace:" all had numbers */
    size_t list_size;    /* the frames of the latest backtrace; 0 once it has ended */
    uint32_t lists;      /* the backtraces that have begun */
    uint32_t pc_lists;   /* how many had begun at the latest pc */
    uint32_t pcs;        /* the different program counters in dumps of registers */
    uint32_t boots;
    bool after_handler; /* the previous frame is the return from a signal handler */
    size_t column_count;
    enum mt_label_role columns[MT_MAX_COLUMNS]; /* from a line that has only registers' names */
    struct mt_backtrace backtrace;
    struct mt_register_scan registers;
};

/* The line that began a report. */
enum mt_report_kind {
    MT_REPORT_UNKNOWN,
    MT_REPORT_SYSTEM, /* a tombstone or a fault log, which may quote a sanitizer's report */
    MT_REPORT_EVENT,  /* a hiAppEvent */
    MT_REPORT_SANITIZER,
    MT_REPORT_FIRMWARE,
    MT_REPORT_RESTART, /* a firmware has started again, and may never crash */
};

/* The resolved frames of one report. It starts zeroed, and owns all its text. */
struct mt_crash {
    MT_VEC(struct mt_resolved_frame) frames;
    struct mt_buf source; /* the lines around the top frame of the user's code, or empty */
    MT_VEC(struct mt_str) external_logs;
    struct mt_arena arena;
    const char *damage; /* why frames may be missing, or NULL */
    bool has_stack;     /* it has frames other than the addresses of a fault printout */
    bool has_frames;    /* stays true after mt_crash_drop_frames() */
    bool has_fault;     /* it has a frame that is more than a value in a printout */
    enum mt_report_kind kind;
    int64_t later_reports; /* further reports in its text, which the signature does not cover */
    int64_t later_stacks;  /* further stacks without numbers, which may be of other crashes */
    uint32_t last_stack;
    int64_t last_number;
    bool stack_ended;              /* other text followed the last frame */
    struct mt_backtrace backtrace; /* of the last stack */
    struct mt_printout printout;
    struct mt_crash_heading heading;
    struct mt_crash_facts facts;
    int64_t unread_lines;       /* they look like frames, but could not be parsed */
    struct mt_buf first_unread; /* the start of the first of them */
    int64_t skipped_values;     /* small values in a printout that may be addresses of code */
    bool has_late_mismatch;     /* a build ID showed that earlier frames had the wrong library */
};

/* Appends a copy of the frame, with all its text. */
struct mt_error *mt_crash_add(struct mt_crash *crash, struct mt_resolved_frame frame);

/* Replaces the text with a copy that the crash owns. */
struct mt_error *mt_crash_copy_text(struct mt_crash *crash, struct mt_str *text);

/* Counts text that looks like a frame but could not be parsed. */
struct mt_error *mt_crash_add_unread(struct mt_crash *crash, struct mt_str text);

/* Frees the frames and log names so far, to bound memory. The numbering of stacks continues. */
void mt_crash_drop_frames(struct mt_crash *crash);

/* Frees everything and leaves the crash zeroed, ready for the next report. */
void mt_crash_deinit(struct mt_crash *crash);

/* Whether a function is of the C++ or Rust standard library, which programs hold parts of. `file`
 * may be empty. */
bool mt_is_standard_library(struct mt_str function, struct mt_str file);

/* Whether this is the function through which a signal handler returns. */
bool mt_is_signal_return(struct mt_str function);

/* Returns the function that holds the frame's code, or else the name that the report gives. */
struct mt_str mt_outermost_function(const struct mt_resolved_frame *frame);

/* Returns the frame's next location that is not in a standard library, or NULL. *from is
 * the iterator, and starts at 0 for the innermost location. */
const struct mt_location *mt_next_user_location(const struct mt_resolved_frame *frame,
                                                size_t *from);

/* Where a report comes from. */
struct mt_crash_origin {
    const char *name; /* for messages and headings */
    const char *path; /* NULL for text from the command line */
    size_t name_at;   /* where the part of `path` below the searched directory starts */
    bool attached;    /* it is a log that a hiAppEvent document named */
};

/* Receives the reports one at a time. Each successful `begin` is followed by an `end`, which gets
 * the error so far, if any, and returns the first error. Between them, `add` is called once for the
 * report, or once for each address if the input is a list of addresses. */
struct mt_crash_sink {
    /* Sets *output, which the caller flushes before it waits for input. If `wants_text` is set, the
     * caller writes the rewritten report there, and the crash given to `add` may lack its earlier
     * frames. */
    struct mt_error *(*begin)(void *state, struct mt_crash_origin origin,
                              struct mt_output **output);
    struct mt_error *(*add)(void *state, const struct mt_crash *crash, const char *name);
    struct mt_error *(*end)(void *state, struct mt_error *error);
    void *state;
    bool wants_text;
    bool counts_crashes; /* an event and the log that it names must arrive as one crash */
};

#endif
