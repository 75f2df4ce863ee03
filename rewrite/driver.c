/* The driver. It always takes the best match in the whole graph, yet tries a rule at a node only
 * when a change near that node could have made it match. */
#include "rewrite/apply.h"
#include "rewrite/settle.h"

#include <limits.h>

/* The budget: so many rewrites, and so many more for each node. */
enum { BASE_BUDGET = 20000, BUDGET_PER_NODE = 20, N_RECENT = 64 };
/* One rewrite may make many values, so those have a budget too. */
enum { BASE_VALUES = 500000, VALUES_PER_NODE = 100 };
/* A value with more readers than this does not release a held-back rule by losing one. */
enum { FEW_READERS = 8 };

typedef struct OpRules {
    GPtrArray *rules; /* Those whose root it is; the best first, once it has been seen. */
    bool seen;        /* In the graph. Only then do its rules count for `depth`. */
    int depth;        /* How far below a root it stands in any pattern. */
    /* One of its rules may depend on more than the nodes under its first root: on other roots, on
     * counts of readers, or on anything at all if it is in C. */
    bool looks_far;
} OpRules;

typedef struct Turn {
    guint next_rule; /* One more than the index of the rule that the node waits to try, or 0. */
    bool is_watched;
} Turn;

typedef struct Driver {
    OwRewrite rewrite;
    OwSettler *settler;
    /* The active rules with one root, as a chain through the set's list: from its name to the last
     * rule's index plus one, and from there to the one before. Most roots never turn up. */
    GHashTable *last_rule;
    guint *earlier_rule;
    GHashTable *by_name;
    OpRules *by_id[OW_N_OPS];
    OwQueue queue;
    GArray *turns;      /* Of Turn, by node id. */
    GPtrArray *watched; /* The nodes of the operators that look far. */
    size_t count, budget, most_values;
    const OwRule *recent[N_RECENT];
} Driver;

static void op_rules_free(void *data)
{
    g_ptr_array_unref(((OpRules *)data)->rules);
    g_free(data);
}

static void driver_clear(Driver *driver)
{
    g_clear_pointer(&driver->settler, ow_settler_free);
    g_clear_pointer(&driver->last_rule, g_hash_table_unref);
    g_free(driver->earlier_rule);
    g_clear_pointer(&driver->by_name, g_hash_table_unref);
    g_clear_pointer(&driver->turns, g_array_unref);
    g_clear_pointer(&driver->watched, g_ptr_array_unref);
    ow_queue_clear(&driver->queue);
    ow_rewrite_clear(&driver->rewrite);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Driver, driver_clear)

static OpRules *rules_by_name(Driver *driver, const char *name)
{
    OpRules *entry = g_hash_table_lookup(driver->by_name, name);
    if (!entry) {
        entry = g_new0(OpRules, 1);
        entry->rules = g_ptr_array_new();
        const GPtrArray *all = ow_rule_set_get_rules(driver->rewrite.rules);
        for (guint i = GPOINTER_TO_UINT(g_hash_table_lookup(driver->last_rule, name)); i > 0;
             i = driver->earlier_rule[i - 1])
            g_ptr_array_insert(entry->rules, 0, all->pdata[i - 1]);
        g_hash_table_insert(driver->by_name, (char *)name, entry);
    }
    return entry;
}

/* Lower is better: by priority, and then a user's rule before a shipped one. */
static int64_t rank_of(const OwRule *rule)
{
    return -2 * (int64_t)rule->priority + rule->shipped;
}

static int by_rank(const void *a, const void *b)
{
    const int64_t x = rank_of(*(OwRule *const *)a), y = rank_of(*(OwRule *const *)b);
    return (x > y) - (x < y);
}

static void note_depths(Driver *driver, const OwExpr *call, int depth)
{
    OpRules *entry = rules_by_name(driver, call->text);
    entry->depth = MAX(entry->depth, depth);
    for (size_t i = 0; i < call->n_args; i++)
        if (ow_pattern_get_call(call->args[i]))
            note_depths(driver, ow_pattern_get_call(call->args[i]), depth + 1);
}

static OpRules *rules_of(Driver *driver, const OwOp *op)
{
    if (driver->by_id[op->id])
        return driver->by_id[op->id];
    OpRules *entry = rules_by_name(driver, op->name);
    if (op->id != OW_OP_FOREIGN)
        driver->by_id[op->id] = entry;
    if (entry->seen)
        return entry;
    entry->seen = true;
    g_ptr_array_sort(entry->rules, by_rank);
    for (guint i = 0; i < entry->rules->len; i++) {
        const OwRule *rule = entry->rules->pdata[i];
        entry->looks_far |= rule->n_roots != 1 || rule->n_conditions > 0;
        for (size_t r = 0; r < rule->n_roots; r++)
            note_depths(driver, ow_pattern_get_call(rule->roots[r]), 0);
    }
    return entry;
}

static Turn *turn_of(Driver *driver, const OwNode *node)
{
    if (node->id >= driver->turns->len)
        g_array_set_size(driver->turns, (guint)driver->rewrite.model->n_nodes);
    return &g_array_index(driver->turns, Turn, node->id);
}

/* Has `node` wait for its turn with the rules from `index` on. */
static void schedule(Driver *driver, OwNode *node, guint index)
{
    const OpRules *entry = rules_of(driver, node->op);
    const GPtrArray *rules = entry->rules;
    if (index >= rules->len)
        return;
    Turn *turn = turn_of(driver, node);
    if (turn->next_rule == index + 1)
        return;
    turn->next_rule = index + 1;
    if (entry->looks_far && !turn->is_watched) {
        turn->is_watched = true;
        g_ptr_array_add(driver->watched, node);
    }
    ow_queue_push(&driver->queue, (OwQueueEntry){rank_of(rules->pdata[index]),
                                                 ow_settler_get_position(driver->settler, node),
                                                 (uint32_t)node->id, node});
}

/* Schedules the nodes whose patterns could reach down to `node`, at most `reach` levels up. A
 * pattern sees through a ToDense, which takes no level. */
static void schedule_readers(Driver *driver, const OwNode *node, int reach)
{
    if (node->op->id != OW_OP_SPARSE_TO_DENSE)
        reach = MIN(reach, rules_of(driver, node->op)->depth);
    for (size_t i = 0; i < node->n_out && reach > 0; i++) {
        for (const OwUse *use = node->out[i]->uses; use; use = use->next) {
            schedule(driver, use->node, 0);
            schedule_readers(driver, use->node,
                             reach - (use->node->op->id != OW_OP_SPARSE_TO_DENSE));
        }
    }
}

static void on_settled(OwNode *node, bool altered, void *data)
{
    Driver *driver = data;
    schedule(driver, node, 0);
    /* Until the first rewrite, every node is on its way here. */
    if (driver->count > 0 && (altered || node->out[0]->n_uses <= FEW_READERS))
        schedule_readers(driver, node, node->op->id == OW_OP_SPARSE_TO_DENSE ? 1 : INT_MAX);
}

static size_t position_of(const OwNode *node, void *data)
{
    return ow_settler_get_position(data, node);
}

static bool check_budget(const Driver *driver, OwError **error)
{
    if (driver->count <= driver->budget && driver->rewrite.model->n_values <= driver->most_values)
        return true;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < MIN(driver->count, N_RECENT); i++) {
        const OwRule *rule = driver->recent[i];
        if (!g_hash_table_add(seen, rule->name))
            continue;
        g_string_append_printf(names, "%s'%s'", names->len > 0 ? ", " : "", rule->name);
        if (rule->file)
            g_string_append_printf(names, " (%s:%u)", rule->file, rule->line);
    }
    return ow_fail(error, OW_ERROR_RULE,
                   "the rules loop: after %zu rewrites, these still fire: %s; narrow a pattern so "
                   "that it does not match what they emit, or turn one off with --disable-rule",
                   driver->count, names->str);
}

/* Tries the rules of the entry's rank, and leaves the node waiting for the next rank. */
static bool take_turn(Driver *driver, OwQueueEntry entry, OwError **error)
{
    OwNode *node = entry.node;
    ow_node_prefetch_following(node);
    const GPtrArray *rules = rules_of(driver, node->op)->rules;
    guint *next = &turn_of(driver, node)->next_rule, index = *next - 1;
    if (node->removed || *next == 0 || rank_of(rules->pdata[index]) != entry.rank)
        return true;
    *next = 0;
    if (!ow_settler_node_fits(driver->settler, node))
        return true;
    for (; index < rules->len && rank_of(rules->pdata[index]) == entry.rank; index++) {
        const OwRule *rule = rules->pdata[index];
        const OwOutcome outcome = ow_rewrite_try(&driver->rewrite, rule, node, NULL, error);
        if (outcome == OW_DECLINED)
            continue;
        driver->recent[driver->count++ % N_RECENT] = rule;
        g_ptr_array_add(driver->rewrite.model->journal, node);
        return outcome == OW_DONE && check_budget(driver, error) &&
               ow_settler_run(driver->settler, ow_settler_get_position(driver->settler, node),
                              error);
    }
    schedule(driver, node, index);
    return true;
}

static bool drain(Driver *driver, OwError **error)
{
    const size_t most = driver->rewrite.eval.options->max_rewrites;
    for (OwQueueEntry entry;
         (most == 0 || driver->count < most) && ow_queue_pop(&driver->queue, &entry);)
        if (!take_turn(driver, entry, error) ||
            !ow_folder_go_on(&driver->rewrite.eval.folder, error))
            return false;
    return true;
}

static bool run(Driver *driver, OwError **error)
{
    if (!ow_settler_run(driver->settler, 0, error))
        return false;
    for (size_t before = 0;; before = driver->count) {
        if (!drain(driver, error))
            return false;
        if (driver->count == before)
            return true;
        for (guint i = 0; i < driver->watched->len; i++)
            if (!((OwNode *)driver->watched->pdata[i])->removed)
                schedule(driver, driver->watched->pdata[i], 0);
    }
}

static void index_rules(Driver *driver, const GPtrArray *all, const OwRewriteOptions *options)
{
    driver->last_rule = g_hash_table_new(g_str_hash, g_str_equal);
    driver->earlier_rule = g_new0(guint, all->len + 1);
    for (guint i = 0; i < all->len; i++) {
        const OwRule *rule = all->pdata[i];
        if (!ow_rule_is_active(rule, options))
            continue;
        driver->earlier_rule[i] =
            GPOINTER_TO_UINT(g_hash_table_lookup(driver->last_rule, rule->root_op));
        g_hash_table_insert(driver->last_rule, rule->root_op, GUINT_TO_POINTER(i + 1));
    }
}

static bool drive(OwModel *model, OwRuleSet *rules, const OwRewriteOptions *options, size_t *count,
                  OwError **error)
{
    g_auto(Driver) driver = {
        .by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, op_rules_free),
        .turns = g_array_new(FALSE, TRUE, sizeof(Turn)),
        .watched = g_ptr_array_new(),
    };
    if (!ow_rewrite_begin(&driver.rewrite, model, rules, options, error))
        return false;
    index_rules(&driver, ow_rule_set_get_rules(rules), options);
    OwFolder *folder = &driver.rewrite.eval.folder;
    *folder = (OwFolder){
        .account = ow_fold_update_account(model), .tick = options->tick, .data = options->data};
    driver.settler = ow_settler_new(model, folder, !options->keep_constants, on_settled, &driver);
    const size_t nodes = ow_settler_get_position(driver.settler, model->graph->results);
    driver.budget = BASE_BUDGET + BUDGET_PER_NODE * nodes;
    driver.most_values = model->n_values + BASE_VALUES + VALUES_PER_NODE * nodes;
    driver.rewrite.position = position_of;
    driver.rewrite.position_data = driver.settler;
    const bool done = run(&driver, error);
    if (count)
        *count = driver.count;
    return done;
}

bool ow_rewrite(OwModel *model, OwRuleSet *rules, const OwRewriteOptions *options, size_t *count,
                OwError **error)
{
    return ow_model_tidy(model, error) && drive(model, rules, options, count, error) &&
           ow_model_tidy(model, error);
}
