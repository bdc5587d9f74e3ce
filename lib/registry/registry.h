/* registry.h: ftrace `format` blocks, compiled. They turn an event's bytes into its text and its
 * fields, and its text back into fields. One thread for each registry. */
#ifndef MT_REGISTRY_REGISTRY_H
#define MT_REGISTRY_REGISTRY_H

#include "base/buf.h"
#include "base/context.h"
#include "registry/fields.h"

enum { MT_FORMAT_TEXT_LIMIT = 256 * 1024 * 1024 }; /* for a file of formats, or a table */

struct mt_registry;
struct mt_event_format; /* lives as long as its registry */

/* Where two formats have one ID or name, the higher rank wins. */
enum mt_format_rank {
    MT_RANK_BUILT_IN, /* how well-known events read as text */
    MT_RANK_CAPTURE,
    MT_RANK_USER,
};

/* Borrows the context. Starts with the built-in formats. */
struct mt_error *mt_registry_create(struct mt_context *context, struct mt_registry **out);
void mt_registry_destroy(struct mt_registry *registry);

/* Joined blocks; the text is copied. `origin` names it in messages. */
struct mt_error *mt_registry_add_formats(struct mt_registry *registry, struct mt_str text,
                                         const char *origin, enum mt_format_rank rank);

/* A file of blocks or a tracefs `events` folder, at MT_RANK_USER. One without a block is an error.
 */
struct mt_error *mt_registry_add_path(struct mt_registry *registry, const char *path);

enum mt_registry_table { MT_TABLE_PRINTK_FORMATS, MT_TABLE_KALLSYMS, MT_TABLE_CMDLINES };

/* The text of the tracefs or procfs file of that name, which is copied. */
struct mt_error *mt_registry_add_table(struct mt_registry *registry, enum mt_registry_table table,
                                       struct mt_str text);

/* A thread's name from the cmdlines; empty if unknown. */
struct mt_str mt_registry_task_name(const struct mt_registry *registry, int64_t pid);

/* The size of the kernel's `long` as the formats show it: 4 or 8, or 0 if they do not. */
unsigned mt_registry_word_size(const struct mt_registry *registry);

/* The format of an event's bytes, by the ID that they start with, or NULL. */
struct mt_error *mt_registry_find(struct mt_registry *registry, struct mt_str payload,
                                  const struct mt_event_format **format);

bool mt_registry_has_name(const struct mt_registry *registry, struct mt_str name);

/* The format's name, with `print` as `tracing_mark_write`. */
struct mt_str mt_event_format_name(const struct mt_event_format *format);

/* Whether the bytes hold all that the format's fields take or refer to. */
bool mt_event_format_fits(const struct mt_event_format *format, struct mt_str payload);

struct mt_common_fields {
    int64_t pid;
    unsigned flags;
    unsigned preempt_count;
};

struct mt_common_fields mt_event_format_common(const struct mt_event_format *format,
                                               struct mt_str payload);

/* The CPU of the events that are rendered next. Some HongMeng kernels name idle threads by it. */
void mt_registry_set_cpu(struct mt_registry *registry, int cpu);

/* Appends the event's content, without a final line end, and leaves `content` as the owner of the
 * text that `fields` points to. What `print fmt` cannot give becomes name=value.
 * `fields` may be NULL; otherwise it is cleared and filled with the values as the bytes have them,
 * under the keys that mt_registry_parse() gives for the same content. */
struct mt_error *mt_registry_render(struct mt_registry *registry,
                                    const struct mt_event_format *format, struct mt_str payload,
                                    struct mt_buf *content, struct mt_fields *fields);

/* Clears `fields` and fills it from an event's text: by the format of that name if there is one
 * and the text fits it, and otherwise by key=value. */
struct mt_error *mt_registry_parse(struct mt_registry *registry, struct mt_str name,
                                   struct mt_str content, struct mt_fields *fields);

#endif
