/* registry.h: decodes kernel trace events by their ftrace formats.
 *
 * The kernel describes each kind of event in a tracefs `format` file, called a format block here.
 * A block gives the event's name, its ID, the layout of its fields, and a `print fmt`, which is a
 * printf format string followed by C expressions. A registry holds such blocks and compiles each
 * when it is first used. It turns an event's bytes (the payload) into the text that the kernel
 * would print (the content), and it turns either of those into typed fields.
 *
 * Call mt_registry_create(), and add the formats and tables with the mt_registry_add_ functions.
 * For a binary event, call mt_registry_find() and then mt_registry_render(). For an event that is
 * already text, call mt_registry_parse(). Finish with mt_registry_destroy(). Only one thread may
 * use a registry at a time.
 *
 * Other directories use this header, fields.h (the decoded fields) and profile.h (rules that give
 * fields a meaning). The other files are private:
 *
 *   loading     files finds format files, and block parses them. tables holds kernel symbols,
 *               strings and thread names. bit_names parses the lists of flags for a profile.
 *   compiling   compile turns a `print fmt` into a program (program.h). It uses conversion for the
 *               format string, and lexer, ctype and expression to make a tree (node.h) of each
 *               argument. keys finds the fields, and fast_paths marks the simple arguments.
 *   rendering   render runs a program. evaluate computes the arguments (value.h, environment.h),
 *               helpers provides the kernel's functions, and printf, pointers and hex print them.
 *   parsing     match finds a program's conversions in text. key_value reads any other text.
 *   picking     pick reads a few fields straight from a payload or from matched text. */
#ifndef MT_REGISTRY_REGISTRY_H
#define MT_REGISTRY_REGISTRY_H

#include "base/buf.h"
#include "base/context.h"
#include "registry/fields.h"

/* The largest size, in bytes, of a file of formats or of a table. */
enum { MT_FORMAT_TEXT_LIMIT = 256 * 1024 * 1024 };

struct mt_registry;
struct mt_event_format; /* lives as long as its registry */

/* If two formats have the same ID or name, the one of the higher rank takes precedence. */
enum mt_format_rank {
    MT_RANK_BUILT_IN, /* describes the text of well-known events, but not their bytes */
    MT_RANK_CAPTURE,  /* came with the trace */
    MT_RANK_USER,     /* came from --formats */
};

/* Creates a registry that holds the built-in formats. The context must outlive it. */
struct mt_error *mt_registry_create(struct mt_context *context, struct mt_registry **out);
void mt_registry_destroy(struct mt_registry *registry);

/* Adds any number of concatenated format blocks. The text is copied. A malformed block is skipped
 * with a warning, in which `origin` names the text. */
struct mt_error *mt_registry_add_formats(struct mt_registry *registry, struct mt_str text,
                                         const char *origin, enum mt_format_rank rank);

/* Adds a file of format blocks or a tracefs `events` directory, at MT_RANK_USER. It is an error if
 * the path holds no usable block. */
struct mt_error *mt_registry_add_path(struct mt_registry *registry, const char *path);

enum mt_registry_table { MT_TABLE_PRINTK_FORMATS, MT_TABLE_KALLSYMS, MT_TABLE_CMDLINES };

/* Adds the contents of the kernel's printk_formats, kallsyms or saved_cmdlines file. The text is
 * copied. */
struct mt_error *mt_registry_add_table(struct mt_registry *registry, enum mt_registry_table table,
                                       struct mt_str text);

/* Returns a thread's name from MT_TABLE_CMDLINES, or an empty string if it is unknown. */
struct mt_str mt_registry_task_name(const struct mt_registry *registry, int64_t pid);

/* Adds the symbols, strings and thread names that only `other` has, so that the registry can render
 * its events too. It must not do so once `other` is destroyed. */
struct mt_error *mt_registry_borrow_tables(struct mt_registry *registry,
                                           const struct mt_registry *other);

/* Returns the size of the kernel's `long`, which is 4 or 8, or 0 if no format reveals it. */
unsigned mt_registry_word_size(const struct mt_registry *registry);

/* Finds the format for the ID in the first two bytes of a payload. If there is none, it succeeds
 * and sets *format to NULL. */
struct mt_error *mt_registry_find(struct mt_registry *registry, struct mt_str payload,
                                  const struct mt_event_format **format);

/* Returns whether any format has this name, as mt_event_format_name() gives it. */
bool mt_registry_has_name(const struct mt_registry *registry, struct mt_str name);

/* Returns the event's name. As in the kernel's text, `print` is called `tracing_mark_write`. */
struct mt_str mt_event_format_name(const struct mt_event_format *format);

/* Returns whether the payload holds all of the format's fields and the dynamic arrays that they
 * refer to. A fixed array may be cut short. */
bool mt_event_format_fits(const struct mt_event_format *format, struct mt_str payload);

struct mt_common_fields {
    int64_t pid;
    unsigned flags;
    unsigned preempt_count;
};

/* Reads the fields that every event starts with. A field that lies outside the payload is 0. */
struct mt_common_fields mt_event_format_common(const struct mt_event_format *format,
                                               struct mt_str payload);

/* Sets the CPU of the events that are rendered next. Some HongMeng kernels put its number in the
 * name of the idle thread. */
void mt_registry_set_cpu(struct mt_registry *registry, int cpu);

/* Appends an event's text to `content`, without a final newline. `format` must come from
 * mt_registry_find(). If the `print fmt` cannot be evaluated, the text is name=value for each
 * field. Unless `fields` is NULL, it is cleared and filled with the event's values, under the keys
 * that mt_registry_parse() gives for the same text. The fields point into `content`, and are valid
 * until that changes. */
struct mt_error *mt_registry_render(struct mt_registry *registry,
                                    const struct mt_event_format *format, struct mt_str payload,
                                    struct mt_buf *content, struct mt_fields *fields);

/* Clears `fields` and fills it from an event's text. It uses the first format of that name that
 * matches the text. If none does, it looks for key=value pairs and sets fields->guessed. */
struct mt_error *mt_registry_parse(struct mt_registry *registry, struct mt_str name,
                                   struct mt_str content, struct mt_fields *fields);

/* These give the picked fields of a payload or of a text, much faster than mt_registry_render() and
 * mt_registry_parse() give all. They set the `type` of each value, and its `integer` or its `text`,
 * which is valid until the next pick or until the event changes. *picked is false unless the event
 * prints each of them as key=value with that type; the caller then needs those two functions. */
struct mt_error *mt_registry_pick(struct mt_registry *registry,
                                  const struct mt_event_format *format, struct mt_str payload,
                                  const struct mt_pick *pick, struct mt_field *values,
                                  bool *picked);
struct mt_error *mt_registry_pick_text(struct mt_registry *registry, struct mt_str name,
                                       struct mt_str content, const struct mt_pick *pick,
                                       struct mt_field *values, bool *picked);

#endif
