/* Calls. A call of a Switch becomes If, and tail recursion becomes Loop.
 *
 * The Loop runs the recursive function for as long as it calls itself, and so finds the arguments
 * of the call that returns. Behind it the function is built once more, on those, without the paths
 * that would call it again. Thus no branch has to make up a result that it does not have. */
#include "frontends/mindir/reader.h"

static const MsLoop *find_loop(const MsLoop *loop, const MsFunction *header)
{
    while (loop && loop->header != header)
        loop = loop->outer;
    return loop;
}

/* Whether `from` can call `target`, other than by way of the header of one of `loops`. */
static bool can_reach(MsReader *reader, const MsFunction *from, const MsFunction *target,
                      const MsLoop *loops)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    g_ptr_array_add(stack, (MsFunction *)from);
    while (stack->len > 0) {
        const MsFunction *function = g_ptr_array_steal_index(stack, stack->len - 1);
        reader->steps++;
        for (guint i = 0; i < function->callees->len; i++) {
            MsFunction *callee = function->callees->pdata[i];
            if (callee == target)
                return true;
            if (!find_loop(loops, callee) && g_hash_table_add(seen, callee))
                g_ptr_array_add(stack, callee);
        }
    }
    return false;
}

static const MsItem *make_jump(MsReader *reader, const MsLoop *loop, bool goes_on,
                               const MsItem *arguments, OwError **error)
{
    MsItem *jump = ow_ms_compound(
        reader, MS_JUMP, (const MsItem *[]){ow_ms_truth(reader, goes_on), arguments}, 2, error);
    if (jump)
        jump->loop = loop;
    return jump;
}

static const MsItem *leave_loop(MsReader *reader, const MsLoop *loop, OwError **error)
{
    return make_jump(reader, loop, false, loop->arguments, error);
}

static bool are_alike(const MsItem *a, const MsItem *b)
{
    if (ow_ms_is_tensor(a) || ow_ms_is_tensor(b))
        return ow_ms_is_tensor(a) && ow_ms_is_tensor(b);
    if (a->kind != b->kind || a->count != b->count || a->function != b->function ||
        a->loop != b->loop || g_strcmp0(a->text, b->text) != 0)
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (!are_alike(a->items[i], b->items[i]))
            return false;
    return true;
}

static void list_tensors(const MsItem *item, GPtrArray *tensors)
{
    if (ow_ms_is_tensor(item))
        g_ptr_array_add(tensors, (MsItem *)item);
    for (size_t i = 0; i < item->count; i++)
        list_tensors(item->items[i], tensors);
}

static GPtrArray *tensors_of(const MsItem *item)
{
    GPtrArray *tensors = g_ptr_array_new();
    list_tensors(item, tensors);
    return tensors;
}

/* `model` with the items from `*next` on in place of its tensors. */
static const MsItem *with_tensors(MsReader *reader, const MsItem *model, void ***next)
{
    if (ow_ms_is_tensor(model))
        return *(*next)++;
    const MsItem **items = ow_ms_alloc(reader, model->count, sizeof(MsItem *));
    for (size_t i = 0; i < model->count; i++)
        items[i] = with_tensors(reader, model->items[i], next);
    MsItem *copy = ow_ms_item(reader, model->kind);
    *copy = *model;
    copy->items = items;
    copy->names = NULL;
    return copy;
}

static const MsItem *refilled(MsReader *reader, const MsItem *model, const GPtrArray *tensors)
{
    void **next = tensors->pdata;
    return with_tensors(reader, model, &next);
}

static bool append_value(GPtrArray *values, const MsItem *item, OwGraph *graph, OwError **error)
{
    OwValue *value = NULL;
    const bool made = ow_ms_to_value(item, graph, &value, error);
    g_ptr_array_add(values, value);
    return made;
}

static const MsItem *fail_unlike(OwError **error)
{
    return ow_ms_fail(error, OW_ERROR_UNSUPPORTED,
                      "its branches or iterations give values of different kinds");
}

/* Only what differs between the branches goes through the If. */
static const MsItem *join(MsReader *reader, const MsItem *condition, OwGraph *const branches[2],
                          const MsItem *const results[2], OwError **error)
{
    if (!are_alike(results[0], results[1]))
        return fail_unlike(error);
    g_autoptr(GPtrArray) first = tensors_of(results[0]), second = tensors_of(results[1]);
    g_autoptr(GPtrArray) taken = g_ptr_array_new(), other = g_ptr_array_new();
    for (guint i = 0; i < first->len; i++)
        if (first->pdata[i] != second->pdata[i] &&
            (!append_value(taken, first->pdata[i], branches[0], error) ||
             !append_value(other, second->pdata[i], branches[1], error)))
            return NULL;
    OwGraph *graph = branches[0]->parent;
    OwValue *test = NULL;
    if (taken->len == 0)
        return results[0];
    if (!ow_ms_to_value(condition, graph, &test, error))
        return NULL;
    OwNode *node =
        ow_graph_add_node(graph, &ow_op_table[OW_OP_IF], &test, 1, NULL, taken->len, error);
    if (!node)
        return NULL;
    ow_graph_set_results(branches[0], (OwValue **)taken->pdata, taken->len);
    ow_graph_set_results(branches[1], (OwValue **)other->pdata, other->len);
    ow_node_take_graph(node, branches[0]);
    ow_node_take_graph(node, branches[1]);
    for (guint i = 0, made = 0; i < first->len; i++)
        if (first->pdata[i] != second->pdata[i])
            first->pdata[i] = (MsItem *)ow_ms_value(reader, node->out[made++]);
    return refilled(reader, results[0], first);
}

/* Whether calling `callee` may lead to the next iteration of the loop that is being built. */
static bool may_go_on(MsReader *reader, const MsItem *callee, const MsLoop *loop)
{
    if (!loop || !loop->arguments || callee->kind != MS_CLOSURE)
        return loop && loop->arguments;
    return callee->function == loop->header ||
           (!find_loop(loop, callee->function) &&
            can_reach(reader, callee->function, loop->header, loop));
}

static const MsItem *call_choice(MsReader *reader, const MsItem *choice, const MsItem *arguments,
                                 const MsFrame *caller, OwGraph *graph, OwError **error)
{
    const bool goes_on[] = {may_go_on(reader, choice->items[1], caller->loop),
                            may_go_on(reader, choice->items[2], caller->loop)};
    OwGraph *branches[2];
    const MsItem *results[2];
    for (size_t i = 0; i < 2; i++) {
        const guint n_overwritten = reader->overwritten->len;
        if (!(branches[i] = ow_graph_new(graph, error)))
            return NULL;
        results[i] =
            goes_on[1 - i] && !goes_on[i]
                ? leave_loop(reader, caller->loop, error)
                : ow_ms_call(reader, choice->items[i + 1], arguments, caller, branches[i], error);
        if (!results[i])
            return NULL;
        /* A path that is never taken changes nothing. */
        for (guint j = n_overwritten; results[i]->kind == MS_NEVER && j < reader->overwritten->len;
             j++)
            ((MsItem *)reader->overwritten->pdata[j])->overwritten_in = NULL;
    }
    for (size_t i = 0; i < 2; i++) {
        if (results[1 - i]->kind == MS_NEVER) {
            while (branches[i]->first)
                ow_node_move(branches[i]->first, graph);
            return results[i];
        }
    }
    for (size_t i = 0; i < 2; i++)
        if (results[1 - i]->kind == MS_JUMP && results[i]->kind != MS_JUMP &&
            !(results[i] = leave_loop(reader, results[1 - i]->loop, error)))
            return NULL;
    return join(reader, choice->items[0], branches, results, error);
}

/* Gives the Loop's inputs and its body's results, but for the values that an iteration hands on as
 * it got them: the body reads those from outside. They are NULL in `next` afterwards. */
static bool carry_changes(OwGraph *body, const GPtrArray *first, const GPtrArray *own,
                          GPtrArray *next, GPtrArray *inputs, OwError **error)
{
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    if (!append_value(results, next->pdata[0], body, error))
        return false;
    for (guint i = 0; i < own->len; i++)
        if (next->pdata[i + 1] != own->pdata[i] &&
            (!append_value(inputs, first->pdata[i], body->parent, error) ||
             !append_value(results, next->pdata[i + 1], body, error)))
            return false;
    ow_graph_set_results(body, (OwValue **)results->pdata, results->len);
    for (guint i = own->len; i-- > 0;) {
        OwValue *argument = ((const MsItem *)own->pdata[i])->value, *outside = NULL;
        if (next->pdata[i + 1] != own->pdata[i])
            continue;
        if (!ow_ms_to_value(first->pdata[i], body->parent, &outside, error))
            return false;
        ow_value_replace(argument, outside);
        ow_graph_remove_argument(body, argument->index);
        next->pdata[i + 1] = NULL;
    }
    return true;
}

/* What the body changes in place is changed for the caller too. */
static bool hand_on_overwrites(MsReader *reader, const GPtrArray *first, const GPtrArray *own,
                               const OwGraph *graph, OwError **error)
{
    for (guint i = 0; i < own->len; i++) {
        if (!((const MsItem *)own->pdata[i])->overwritten_in)
            continue;
        for (guint j = 0; j < own->len; j++)
            if (j != i && first->pdata[j] == first->pdata[i] &&
                ((MsItem *)first->pdata[i])->kind == MS_VALUE)
                return ow_ms_refuse_alias(error);
        if (((MsItem *)first->pdata[i])->kind == MS_VALUE)
            ow_ms_overwrite(reader, first->pdata[i], graph);
    }
    return true;
}

/* Gives the arguments of the call that returns. */
static const MsItem *build_loop(MsReader *reader, const MsFunction *header, const MsItem *arguments,
                                const MsFrame *caller, OwGraph *graph, OwError **error)
{
    OwGraph *body = ow_graph_new(graph, error);
    if (!body)
        return NULL;
    ow_graph_add_argument(body, NULL, NULL);
    ow_graph_add_argument(body, NULL, NULL);
    g_autoptr(GPtrArray) first = tensors_of(arguments), own = g_ptr_array_new();
    for (guint i = 0; i < first->len; i++)
        g_ptr_array_add(own,
                        (MsItem *)ow_ms_value(reader, ow_graph_add_argument(body, NULL, NULL)));
    const MsLoop loop = {header, refilled(reader, arguments, own), caller->loop};
    const MsItem *jump = ow_ms_inline(reader, header, loop.arguments, caller, &loop, body, error);
    if (!jump)
        return NULL;
    if (jump->kind != MS_JUMP || jump->loop != &loop || !are_alike(jump->items[1], arguments))
        return fail_unlike(error);

    g_autoptr(GPtrArray) next = tensors_of(jump), inputs = g_ptr_array_new();
    g_ptr_array_add(inputs, NULL);
    if (!append_value(inputs, ow_ms_truth(reader, true), graph, error) ||
        !carry_changes(body, first, own, next, inputs, error) ||
        !hand_on_overwrites(reader, first, own, graph, error))
        return NULL;
    OwNode *node = ow_graph_add_node(graph, &ow_op_table[OW_OP_LOOP], (OwValue **)inputs->pdata,
                                     inputs->len, NULL, inputs->len - 2, error);
    if (!node)
        return NULL;
    ow_node_take_graph(node, body);
    node->name = ow_model_intern(reader->model, header->name);
    for (guint i = 0, made = 0; i < first->len; i++)
        if (next->pdata[i + 1])
            first->pdata[i] = (MsItem *)ow_ms_value(reader, node->out[made++]);
    return refilled(reader, arguments, first);
}

static const MsItem *call_function(MsReader *reader, const MsFunction *function,
                                   const MsItem *arguments, const MsFrame *caller, OwGraph *graph,
                                   OwError **error)
{
    const MsLoop *active = find_loop(caller->loop, function);
    if (active)
        return active->arguments ? make_jump(reader, active, true, arguments, error)
                                 : ow_ms_item(reader, MS_NEVER);
    if (!can_reach(reader, function, function, caller->loop))
        return ow_ms_inline(reader, function, arguments, caller, caller->loop, graph, error);
    const MsItem *last = build_loop(reader, function, arguments, caller, graph, error);
    const MsLoop behind = {function, NULL, caller->loop};
    return last ? ow_ms_inline(reader, function, last, caller, &behind, graph, error) : NULL;
}

const MsItem *ow_ms_call(MsReader *reader, const MsItem *callee, const MsItem *arguments,
                         const MsFrame *caller, OwGraph *graph, OwError **error)
{
    if (callee->kind == MS_CHOICE)
        return call_choice(reader, callee, arguments, caller, graph, error);
    if (callee->kind != MS_CLOSURE)
        return ow_ms_fail(error, OW_ERROR_UNSUPPORTED,
                          "it calls a function that is chosen by index, or is no function");
    const size_t count = callee->count + arguments->count;
    g_autofree const MsItem **items = g_new(const MsItem *, count);
    for (size_t i = 0; i < count; i++)
        items[i] = i < callee->count ? callee->items[i] : arguments->items[i - callee->count];
    const MsItem *all = ow_ms_compound(reader, MS_TUPLE, items, count, error);
    return all ? call_function(reader, callee->function, all, caller, graph, error) : NULL;
}
