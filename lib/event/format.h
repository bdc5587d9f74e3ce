/* format.h: what an input format implements. Each format defines one struct mt_format, which is a
 * row of the table in open/formats.c. */
#ifndef MT_EVENT_FORMAT_H
#define MT_EVENT_FORMAT_H

#include "base/option.h"
#include "event/reader.h"
#include "io/input.h"

struct mt_image;
struct mt_record_observer;

/* How to read an input. Zero is the default of each member. */
struct mt_read_options {
    const char *format; /* a format's name, or NULL to find the format from the content */
    const char *elf_path;
    struct mt_image *elf; /* see struct mt_source */
    bool ignore_build_id;
    bool all_recordings; /* if the input holds several, read them all unless an option picks one */
    bool prefers_crash;  /* of several, read the last one that a crash ended */
    /* Each event is wanted as soon as its bytes have arrived, so the reader infers nothing from
     * later ones. */
    bool live;
    bool only_streams_live; /* `live` applies only to a pipe that starts with a stream */
    /* With `live`: the events at the start and after a loss may wait briefly for the description
     * that follows them, so that they are read as they would be from a file. */
    bool patient;
    bool unhurried; /* With `patient`: the first events may wait for as many more as in a file. */
    /* With `live`: the events after a loss wait for those that show which calls outlast it.
     * Otherwise, a call ends at the loss unless the same block shows that it goes on. */
    bool waits_after_loss;
    const struct mt_record_observer *record_observer; /* borrowed; see hitrace/record.h */

    struct mt_option_values of_formats; /* the options that formats declare in their rows */
};

enum mt_format_content {
    MT_HOLDS_EVENTS,
    MT_HOLDS_REPORT,   /* written by `report --format json` */
    MT_HOLDS_DATABASE, /* written by `export --format sqlite` */
};

enum { MT_MAX_FORMAT_OPTION_GROUPS = 4 };

struct mt_record_reader;

/* Describes the start of an input, by which a format has recognized it early. */
struct mt_early_match {
    size_t size;        /* of that start, or 0 if there is no match */
    bool follows_zeros; /* it has a run of them, as an archive has */
};

struct mt_format {
    const char *name;   /* for --input-format. Without a name or a family, it is always probed. */
    const char *family; /* what the report calls the input, if that is not `name` */
    enum mt_format_content content;
    /* Its first bytes may happen to equal a byte order mark, so it is probed before the input is
     * decoded as text. */
    bool binary;
    /* Its data can follow any amount of other text, so it is tried when no probe matches. Its
     * reader then fails with MT_ERROR_NO_MATCH if it finds nothing. */
    bool searches;
    const struct mt_option_group *options[MT_MAX_FORMAT_OPTION_GROUPS];

    /* Optional, and called before any probe. If the input is this format's data inside a wrapper,
     * it removes the wrapper. Otherwise it consumes nothing. */
    struct mt_error *(*unwrap)(struct mt_input *input);

    /* Optional, for data that may come slowly. It is like `probe`, but waits for no more bytes than
     * it needs. It is called after this format's `unwrap`, and before those of other formats. */
    struct mt_error *(*probe_early)(struct mt_input *input, const struct mt_read_options *options,
                                    struct mt_early_match *match);

    /* Optional. Tells whether the input looks like this format. It peeks and consumes nothing. */
    struct mt_error *(*probe)(struct mt_input *input, bool *matches);

    /* Borrows the input, the options and the source, which must all outlive the reader. If it
     * sets *out, the caller closes that reader even after an error. */
    struct mt_error *(*open)(struct mt_input *input, const struct mt_read_options *options,
                             struct mt_source *source, struct mt_reader **out);

    /* A format of kernel records has this instead of `open`; see hitrace/record.h. */
    struct mt_error *(*open_records)(struct mt_input *input, const struct mt_read_options *options,
                                     struct mt_source *source, struct mt_record_reader **out);

    /* A format that only sometimes holds kernel records has this too. It sets one of the two
     * readers, and is used unless the caller needs records. */
    struct mt_error *(*open_either)(struct mt_input *input, const struct mt_read_options *options,
                                    struct mt_source *source, struct mt_record_reader **records,
                                    struct mt_reader **events);
};

#endif
