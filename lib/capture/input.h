/* input.h: opens a capture directory as a source of a trace, as open/open.h opens a file. */
#ifndef MT_CAPTURE_INPUT_H
#define MT_CAPTURE_INPUT_H

#include "capture/carry.h"
#include "capture/journal.h"
#include "capture/summary.h"
#include "open/open.h"

/* This is the state of an open capture besides its struct mt_source_input. It starts zeroed and
 * must not move. Close it after that struct, whether or not opening succeeded. */
struct mt_capture_input {
    struct mt_capture capture;
    struct mt_read_options options; /* The capture fills in what the caller left unset. */
    struct mt_arrivals arrivals;
    struct mt_report report; /* This holds the summary's unfinished report, if any. */
    struct mt_slowest slowest;
    struct mt_moments moments;
    struct mt_carry carry;
};

/* Works like mt_open_source() on a trace that has no source yet. The capture must be ready, and its
 * files are compared with their checksums.
 *
 * If the capture has only a summary, the source is flagged `summarized`. Its events are then only
 * the moments, or else the slowest calls, so the caller takes input->report instead of making a
 * report from them. That does not apply to a time range of the moments, which is measured anew. */
struct mt_error *mt_open_capture(struct mt_capture_input *input, struct mt_trace *trace,
                                 const char *directory, const struct mt_read_options *options,
                                 struct mt_source_input *opened);

/* This variant is for the recorder, which sets input->capture itself. It loads the summary so far,
 * if there is one, and opens the raw bytes as its continuation. */
struct mt_error *mt_open_capture_files(struct mt_capture_input *input, struct mt_trace *trace,
                                       const struct mt_read_options *options,
                                       struct mt_source_input *opened);

void mt_capture_input_close(struct mt_capture_input *input);

#endif
