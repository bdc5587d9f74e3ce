/* manifest.h: the manifest describes a capture and lists its files. During a recording, it also
 * serves as the checkpoint. mtrace-capture(5) gives the format. Host times count from the start of
 * the recording. */
#ifndef MT_CAPTURE_MANIFEST_H
#define MT_CAPTURE_MANIFEST_H

#include "base/buf.h"
#include "base/list.h"
#include "base/sha256.h"
#include "io/json_writer.h"

#define MT_CAPTURE_SCHEMA "mtrace-capture/1"
#define MT_MANIFEST_FILE "manifest.json"
#define MT_CHECKSUMS_FILE "SHA256SUMS"
#define MT_NOTES_FILE "notes.jsonl"
#define MT_JOURNAL_FILE "journal.jsonl"
#define MT_PICTURES_FILE "pictures.bin"

#define MT_STOPPED_BY_RECOVERY "recovery"
#define MT_STOPPED_BY_FAILURE "a failure of the source"

enum mt_keep { MT_KEEP_RAW, MT_KEEP_DERIVED };

/* Returns the name of an enum mt_keep, or NULL if the index is past the last one. */
const char *mt_keep_name(size_t index);

/* A capture has at most one file for each role. */
enum mt_role {
    MT_ROLE_RAW,
    MT_ROLE_ARRIVALS,
    MT_ROLE_JOURNAL,
    MT_ROLE_PICTURES,
    MT_ROLE_ELF,
    MT_ROLE_SUMMARY,
    MT_ROLES
};

/* A checksum covers the first `bytes` of a file. */
struct mt_file_checksum {
    char name[48]; /* This is never a path. It is empty if there is no such file. */
    int64_t bytes;
    struct mt_sha256_text sha256;
};

struct mt_capture_counts {
    int64_t duration_ns;
    int64_t received_bytes;
    int64_t dumps;
    int64_t damaged_dumps;
    int64_t streams;
    int64_t streamed_events;
    int64_t dropped_events; /* The firmware had no room for these. */
    int64_t lost_blocks;    /* These are blocks of streams. */
    int64_t skipped_bytes;  /* The analysis that made the summary had no time for these. */
    int64_t broken_limits;  /* This counts the cases that broke a budget. */
    int64_t moments;
    int64_t outages;
    int64_t clock_resets; /* These are resets of a kernel's clock. */
    int64_t pictures;
    int64_t pictures_bad;     /* These were damaged, out of order or missing. */
    int64_t pictures_dropped; /* These were intact, but exceeded the size limit. */
    int64_t helper_deaths;
    int64_t left_out_bytes; /* A recovery did not copy these. */
};

struct mt_manifest {
    bool ready;
    enum mt_keep keep;
    char source[256];      /* This is a description for people to read. */
    char stopped_by[64];   /* So is this. It is empty until the recording stops. */
    char input_format[16]; /* This names a reader, or is empty if the recorder could not tell. */
    int64_t started_unix_ns;
    /* Adding the offset to a host time gives the time on the trace's clock. Without an offset, host
     * times count from the trace's first event. */
    bool has_clock_offset;
    int64_t clock_offset_ns;
    struct mt_capture_counts counts;
    struct mt_file_checksum files[MT_ROLES];
};

static inline struct mt_time_bound mt_manifest_map_time(const struct mt_manifest *manifest,
                                                        int64_t host_ns)
{
    return (struct mt_time_bound){true, !manifest->has_clock_offset,
                                  mt_add_clamped(host_ns, manifest->clock_offset_ns)};
}

/* Writes the members of the manifest's JSON object, which the caller opens and closes. */
void mt_manifest_put(struct mt_json *json, const struct mt_manifest *manifest);

/* Returns whether a file of this name belongs in the directory. */
bool mt_manifest_has_name(const struct mt_manifest *manifest, struct mt_str name);

/* Appends a text such as "1.2 MiB, 40 dumps (1 damaged), 2 outages". */
void mt_capture_counts_describe(struct mt_buf *buf, const struct mt_capture_counts *counts);

/* Parses and validates a manifest. `path` is used only in error messages. */
struct mt_error *mt_manifest_parse(struct mt_str text, const char *path,
                                   struct mt_manifest *manifest);

/* Appends a line in the format of sha256sum(1) for each file, and then one for the manifest itself,
 * whose contents are `text`. */
void mt_manifest_add_checksums(struct mt_buf *buf, const struct mt_manifest *manifest,
                               struct mt_str text);

#endif
