#include "metrics/spans.h"

#include "base/frame_events.h"
#include "trace/id_map.h"

struct node {
	struct id_entry entry; /* by its parent's number and its name */
	uint32_t number;       /* the root's is 0 */
	uint32_t name;
	uint64_t count;
	double total_ns, children_ns;
	int64_t max_ns;
	/* Guesses: frames tend to run their spans in one order. */
	struct node *last_child, *successor;
	ARRAY_OF(struct node *) children;
};

struct open_node {
	struct node *node;
	int64_t end_ns;
};

typedef ARRAY_OF(struct open_node) node_stack;

struct tree {
	const struct labelled *trace;
	const struct machine *machine;
	struct report *report;
	struct node root;
	struct id_entry *nodes;
	struct metric **metrics; /* by name */
	node_stack *stacks;      /* by track */
};

static void
release_node(void *node)
{
	free(((struct node *)node)->children.items);
}

static void
tree_deinit(struct tree *tree)
{
	for (size_t i = 0; tree->stacks && i < tree->trace->timeline->tracks.count; i++)
		free(tree->stacks[i].items);
	free(tree->stacks);
	free(tree->metrics);
	id_map_clear(&tree->nodes, release_node);
	release_node(&tree->root);
}

static struct node *
child_named(struct tree *tree, struct node *parent, uint32_t name)
{
	uint64_t id = (uint64_t)parent->number << 32 | name;
	struct node *last = parent->last_child, *child = last ? last->successor : NULL;

	if (child && child->name == name)
		return parent->last_child = child;
	child = id_map_find(tree->nodes, id);
	if (!child) {
		child = id_map_add(&tree->nodes, id, sizeof(*child));
		if (!child || ARRAY_APPEND(&parent->children, child) < 0)
			return NULL;
		child->number = HASH_COUNT(tree->nodes);
		child->name = name;
	}
	if (last)
		last->successor = child;
	return parent->last_child = child;
}

static int
add_to_tree(struct tree *tree, const struct timeline_event *span, uint32_t name, int64_t awake_ns)
{
	node_stack *stack = &tree->stacks[span->track];
	int64_t end_ns = span->ts_ns + span->duration_ns;
	struct node *parent, *node;
	bool nests;

	while (stack->count > 0 && stack->items[stack->count - 1].end_ns <= span->ts_ns)
		stack->count--;
	/* A span that does not nest stands alone, as it does once converted. */
	nests = stack->count == 0 || stack->items[stack->count - 1].end_ns >= end_ns;
	if (nests && stack->count == SPAN_TREE_MAX_DEPTH)
		return 0;
	parent = nests && stack->count ? stack->items[stack->count - 1].node : &tree->root;
	node = child_named(tree, parent, name);
	if (!node)
		return -ENOMEM;
	node->count++;
	node->total_ns += (double)awake_ns;
	node->max_ns = MAX(node->max_ns, awake_ns);
	parent->children_ns += (double)awake_ns;
	return nests ? ARRAY_APPEND(stack, (struct open_node){ node, end_ns }) : 0;
}

static int
add_span(struct tree *tree, const struct timeline_event *span)
{
	struct metric_set *set = &tree->report->set;
	uint32_t name = name_of(tree->trace, span);
	int64_t awake_ns = span->duration_ns;

	if (tree->machine->suspends.count > 0)
		awake_ns -= machine_slept_ns(tree->machine, span->ts_ns,
					     span->ts_ns + span->duration_ns);
	if (UNLIKELY(!tree->metrics[name]))
		tree->metrics[name] =
			metric_get_prefixed(set, "span/", name_text(tree->trace, name));
	metric_append(set, tree->metrics[name], ns_to_ms(awake_ns));
	return add_to_tree(tree, span, name, awake_ns);
}

static int
by_total(const void *a, const void *b, void *trace)
{
	const struct node *first = *(struct node *const *)a, *second = *(struct node *const *)b;

	return COMPARE(second->total_ns, first->total_ns)
		       ?: strcmp(name_text(trace, first->name), name_text(trace, second->name));
}

/* NOLINTBEGIN(misc-no-recursion): the tree's depth is limited. */
static int
list_children(struct tree *tree, struct node *parent, unsigned depth)
{
	if (parent->children.count > 1)
		qsort_r(parent->children.items, parent->children.count, sizeof(struct node *),
			by_total, (void *)tree->trace);
	ARRAY_FOR_EACH (child, &parent->children) {
		struct node *node = *child;
		struct span_node row = { .name = strdup(name_text(tree->trace, node->name)),
					 .depth = depth,
					 .count = node->count,
					 .total_ms = node->total_ns / 1e6,
					 .self_ms =
						 MAX(node->total_ns - node->children_ns, 0) / 1e6,
					 .max_ms = ns_to_ms(node->max_ns) };

		if (!row.name || ARRAY_APPEND(&tree->report->spans, row) < 0) {
			free(row.name);
			return -ENOMEM;
		}
		if (list_children(tree, node, depth + 1) < 0)
			return -ENOMEM;
	}
	return 0;
}
/* NOLINTEND(misc-no-recursion) */

int
spans_measure(const struct labelled *trace, const struct machine *machine,
	      const struct report_options *options, const bool *is_chosen, struct report *report)
{
	const struct timeline *timeline = trace->timeline;
	CLEANUP(tree_deinit)
	struct tree tree = { .trace = trace, .machine = machine, .report = report };
	uint32_t cut_key = timeline_key(timeline, ARG_CUT);
	uint64_t n_cut = 0;

	tree.metrics = calloc(timeline->labels.count + 1, sizeof(struct metric *));
	tree.stacks = calloc(timeline->tracks.count + 1, sizeof(*tree.stacks));
	if (!tree.metrics || !tree.stacks)
		return -ENOMEM;
	ARRAY_FOR_EACH (event, &timeline->events) {
		uint32_t process = timeline->tracks.items[event->track].process;

		if (event->kind != TIMELINE_SPAN || role_of(trace, event) >= ROLE_FRAME ||
		    !report_covers(report, options, event->ts_ns) ||
		    (is_chosen && (process == TIMELINE_NO_TRACK || !is_chosen[process])))
			continue;
		if (cut_key && has_flag(timeline, event, cut_key))
			n_cut++;
		else if (add_span(&tree, event) < 0)
			return -ENOMEM;
	}
	report_note_count(report, "spans left out because their ends were lost", n_cut);
	return list_children(&tree, &tree.root, 0);
}
