/* record.h: records a live source into a capture directory. This module implements `mtrace record`.
 *
 * The caller fills in a struct mt_recorder_options and calls mt_recorder_run(), which returns when
 * the source has ended, a limit is reached or the user interrupts. The work is split between two
 * threads, so that a slow disk never makes a serial port overflow. The calling thread polls the
 * source and the image helper, and queues what they deliver. The writer thread takes it from the
 * queue and stores it through lib/capture, which defines the stored format.
 *
 *   record.c          the poll loop: when to send lines, when to stop, and the status line
 *   live_source.c     reads, sends to and stops any source; source_kind.h connects it to:
 *   port_source.c     a serial port, which is reopened when it is lost
 *   command_source.c  a command
 *   tcp_source.c      a TCP server, with tcp_address.c, tcp_dialer.c and telnet.c
 *   serial.c          opens, locks and configures a serial port
 *   child.c           runs a command so that none of its processes outlives mtrace
 *   sender.c          paces the lines of --send
 *   image_helper.c    runs the command of --images
 *   image_stream.c    splits the helper's output into frames, each with one image
 *   image_check.c     checks that a PNG or JPEG file is complete
 *   live_summary.c    --keep derived for a stream, and the moments in which budgets broke
 *   writer_thread.c   the queue and the thread that empties it
 *   capture_writer.c  enforces the limits, summarizes, and publishes checkpoints
 *   live_analysis.c   reads the stored bytes as a trace, on a further thread, if anything needs
 * that live_budgets.c    the messages and verdicts of --budget live_figures.c    adds up the
 * figures of the live table live_table.c      lays that table out */
#ifndef MT_RECORD_RECORD_H
#define MT_RECORD_RECORD_H

#include "capture/manifest.h"
#include "record/live_source.h"
#include "record/live_table.h"

/* The options of mtrace-record(1). `directory`, the output directory, is required. Any other member
 * may be zero, which selects its default. */
struct mt_recorder_options {
    const char *directory;
    struct mt_live_source_options source;
    struct mt_text_list lines; /* the lines of --send */
    struct mt_time_bound every;
    struct mt_time_bound duration;
    struct mt_time_bound checkpoint;
    size_t dumps;
    size_t max_bytes;
    const char *elf_path;
    enum mt_keep keep;
    const char *images_command;
    size_t max_images_bytes;
    struct mt_budgets *budgets;     /* to watch and to judge */
    const struct mt_screen *screen; /* for the live table, in place of the status line */
};

/* Records until the source ends or is stopped. Cancellation through the context is a normal stop,
 * not an error. A message through the context reports that the capture is ready. If the source
 * fails, the function returns that error, but still completes the capture with the data received so
 * far. *failed is set if a budget is not met. */
struct mt_error *mt_recorder_run(struct mt_context *context,
                                 const struct mt_recorder_options *options, bool *failed);

#endif
