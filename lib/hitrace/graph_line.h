/* graph_line.h: parses what the function_graph tracer writes about one call. A record of it is
 * called funcgraph_entry or funcgraph_exit, and its content has one of two forms:
 *
 *     func=NAME depth=N [calltime=NS rettime=NS] [retval=N]     from binary data
 *     [MARK] [DURATION us] | INDENT BODY                        from the kernel's or trace-cmd's
 * text
 *
 * The body is "NAME() {", "NAME();" for a call that made no others, or "}". Arguments, a module's
 * name and comments may be added to it. */
#ifndef MT_HITRACE_GRAPH_LINE_H
#define MT_HITRACE_GRAPH_LINE_H

#include "event/event.h"

#define MT_GRAPH_ENTRY "funcgraph_entry"
#define MT_GRAPH_EXIT "funcgraph_exit"
/* A comment between calls in text without times, which only its neighbors can place. */
#define MT_GRAPH_COMMENT "funcgraph_comment"

enum mt_graph_step { MT_GRAPH_ENTERS, MT_GRAPH_LEAVES, MT_GRAPH_LEAF, MT_GRAPH_NOTE };

/* The strings point into the parsed text, and are empty if it lacks them. */
struct mt_graph_line {
    enum mt_graph_step step;
    struct mt_str name; /* of the function; for a note, its text */
    struct mt_str result;
    int64_t depth;  /* only to be compared with that of the thread's other lines */
    int64_t dur_ns; /* or MT_UNKNOWN_NS */
};

/* Parses a record's content. Returns false if it has neither form. */
bool mt_graph_line_parse(struct mt_str content, struct mt_graph_line *line);

/* Parses an indented body, which has no duration. */
bool mt_graph_body_parse(struct mt_str body, struct mt_graph_line *line);

/* Parses a duration's column, such as "+ 12.5 us ". A blank one gives MT_UNKNOWN_NS. */
bool mt_graph_duration_parse(struct mt_str column, int64_t *dur_ns);

#endif
