#include "analysis/calltree.h"

#include <assert.h>

#include "base/number.h"

struct named_node {
    struct mt_str name;
    mt_path_id node;
};

struct mt_error *mt_calltree_note(struct mt_calltree *tree, const struct mt_event *event)
{
    tree->has_samples |= event->kind == MT_EVENT_SAMPLE;
    return NULL;
}

mt_name_id mt_calltree_name(const struct mt_calltree *tree, mt_path_id node)
{
    assert(node && node < tree->nodes.count);
    const struct mt_path *path = &tree->trace->paths.items[node];
    return path->parent ? path->name : mt_track_label(mt_trace_track(tree->trace, path->track));
}

static bool is_in_tree(const struct mt_calltree *tree, mt_path_id id)
{
    const struct mt_path *path = &tree->trace->paths.items[id];
    return path->sampled == tree->of_samples &&
           mt_track_runs(mt_trace_track(tree->trace, path->track));
}

/* A parent has a lower number than its children, so counting down sees the children first. */
static void weigh(struct mt_calltree *tree, bool by_cpu)
{
    for (mt_path_id id = (mt_path_id)tree->nodes.count - 1; id; id--) {
        if (!is_in_tree(tree, id))
            continue;
        const struct mt_path *path = &tree->trace->paths.items[id];
        struct mt_calltree_node *node = &tree->nodes.items[id];
        struct mt_calltree_node *parent = &tree->nodes.items[path->parent];
        bool sampled = path->sampled;
        int64_t self = by_cpu && !sampled ? path->self_cpu_ns : path->self_ns;
        node->self = MT_MAX(self, 0);
        node->total = mt_add_clamped(node->total, node->self);
        node->calls += path->calls;
        parent->total = mt_add_clamped(parent->total, node->total);
        parent->calls += sampled ? node->calls : 0;
    }
}

static int compare_names(const void *left, const void *right)
{
    const struct named_node *a = left;
    const struct named_node *b = right;
    int order = mt_str_compare(a->name, b->name);
    return order ? order : MT_COMPARE(a->node, b->node);
}

static struct mt_error *link_children(struct mt_calltree *tree)
{
    const struct mt_trace *trace = tree->trace;
    struct mt_calltree_node *nodes = tree->nodes.items;
    MT_VEC(struct named_node) order = {0};
    MT_TRY(MT_VEC_RESERVE(&order, tree->nodes.count));
    for (mt_path_id id = 1; id < tree->nodes.count; id++) {
        nodes[id].depth = nodes[trace->paths.items[id].parent].depth + 1;
        if (is_in_tree(tree, id))
            order.items[order.count++] =
                (struct named_node){mt_trace_name(trace, mt_calltree_name(tree, id)), id};
    }
    MT_VEC_SORT(&order, compare_names);
    while (order.count) {
        mt_path_id id = order.items[--order.count].node;
        struct mt_calltree_node *parent = &nodes[trace->paths.items[id].parent];
        nodes[id].next_sibling = parent->first_child;
        parent->first_child = id;
    }
    MT_VEC_FREE(&order);
    return NULL;
}

struct mt_error *mt_calltree_build(struct mt_calltree *tree, const struct mt_trace *trace,
                                   bool by_cpu)
{
    assert(!tree->trace);
    MT_TRY(mt_trace_check_sums(trace));
    tree->trace = trace;
    tree->of_samples |= tree->has_samples && !trace->has_calls;
    MT_TRY(MT_VEC_COVER(&tree->nodes, MT_MAX(trace->paths.count, 1) - 1));
    weigh(tree, by_cpu);
    return link_children(tree);
}

mt_path_id mt_calltree_next(const struct mt_calltree *tree, mt_path_id top, mt_path_id node)
{
    const struct mt_calltree_node *nodes = tree->nodes.items;
    if (nodes[node].first_child)
        return nodes[node].first_child;
    while (node != top && !nodes[node].next_sibling)
        node = tree->trace->paths.items[node].parent;
    return node == top ? 0 : nodes[node].next_sibling;
}

void mt_calltree_deinit(struct mt_calltree *tree)
{
    MT_VEC_FREE(&tree->nodes);
}
