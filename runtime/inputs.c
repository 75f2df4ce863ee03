/* The run boundary: checks a caller's tensors against the model's arguments. */
#include "ir/sparse.h"
#include "runtime/program.h"

static char *describe_input(const OwValue *argument)
{
    return argument->name ? g_strdup_printf("input '%s'", argument->name)
                          : g_strdup_printf("input %zu", argument->index);
}

static bool check_type(const OwValue *argument, const OwType *given, OwError **error)
{
    const OwType *wanted = &argument->fact.type;
    if (ow_types_agree(wanted, given) && !given->layout)
        return true;
    g_autofree char *input = describe_input(argument);
    g_autofree char *have = ow_type_to_string(NULL, given);
    g_autofree char *want = ow_type_to_string(argument->graph->model->symbols, wanted);
    const bool same_element = wanted->dtype == OW_DTYPE_UNKNOWN || wanted->dtype == given->dtype;
    return ow_fail(error, OW_ERROR_ARGUMENT, "%s is %s, but the model takes %s: the %s differs",
                   input, have, want, same_element ? "shape" : "element type");
}

/* The first axis of any input that has a symbol for its size. */
typedef struct Witness {
    OwDim symbol;
    const OwValue *argument;
    int axis;
    int64_t size;
} Witness;

static bool refuse_sizes(const Witness *first, const Witness *second, OwError **error)
{
    g_autofree char *first_input = describe_input(first->argument);
    g_autofree char *second_input = describe_input(second->argument);
    g_autoptr(GString) name = g_string_new(NULL);
    ow_dim_append(name, first->argument->graph->model->symbols, first->symbol);
    return ow_fail(error, OW_ERROR_ARGUMENT,
                   "%s has size %" G_GINT64_FORMAT " on axis %d, but the model calls that size "
                   "'%s', which is %" G_GINT64_FORMAT " on axis %d of %s",
                   second_input, second->size, second->axis, name->str, first->size, first->axis,
                   first_input);
}

/* Rewrites have relied on a symbol being one size, so inputs that disagree cannot be run. */
static bool check_symbols(GArray *witnesses, const OwValue *argument, const OwType *given,
                          OwError **error)
{
    const OwType *wanted = &argument->fact.type;
    for (int axis = 0; axis < wanted->rank; axis++) {
        const Witness here = {wanted->dims[axis], argument, axis, given->dims[axis]};
        if (!ow_dim_is_symbol(here.symbol))
            continue;
        unsigned i = 0;
        while (i < witnesses->len && g_array_index(witnesses, Witness, i).symbol != here.symbol)
            i++;
        if (i == witnesses->len)
            g_array_append_val(witnesses, here);
        else if (g_array_index(witnesses, Witness, i).size != here.size)
            return refuse_sizes(&g_array_index(witnesses, Witness, i), &here, error);
    }
    return true;
}

static OwTensor *convert(const OwHost *host, OwTensor *tensor, const OwType *wanted,
                         OwError **error)
{
    const OwType *given = &tensor->view.type;
    if (wanted->format == OW_DENSE && given->format != OW_DENSE &&
        !ow_host_check_size(host, (uint64_t)ow_type_count(given), ow_dtype_size(given->dtype),
                            error)) {
        g_prefix_error(error, "the model takes it dense (--arg makes an argument sparse), which ");
        return NULL;
    }
    g_autoptr(OwTensor) converted = ow_tensor_convert(tensor, wanted->format, wanted->block, error);
    if (!converted)
        return NULL;
    OwType expected = converted->view.type;
    expected.fill = wanted->fill;
    if (ow_type_is_sparse(wanted) && !ow_types_equal(&expected, &converted->view.type)) {
        g_set_error(error, OW_ERROR, OW_ERROR_ARGUMENT,
                    "its absent entries stand for another value than the argument's fill");
        return NULL;
    }
    return g_steal_pointer(&converted);
}

bool ow_runner_bind_inputs(OwRunner *runner, OwTensor *const *inputs, OwError **error)
{
    const GPtrArray *arguments = runner->program->model->graph->arguments;
    g_autoptr(GArray) witnesses = g_array_new(false, false, sizeof(Witness));
    for (unsigned i = 0; i < arguments->len; i++) {
        const OwValue *argument = arguments->pdata[i];
        OwTensor *tensor = inputs[i] ? inputs[i] : argument->fallback;
        if (!tensor) {
            g_autofree char *input = describe_input(argument);
            g_autofree char *type =
                ow_type_to_string(argument->graph->model->symbols, &argument->fact.type);
            return ow_fail(error, OW_ERROR_ARGUMENT, "%s is missing; the model takes %s for it",
                           input, type);
        }
        if (!check_type(argument, &tensor->view.type, error) ||
            !check_symbols(witnesses, argument, &tensor->view.type, error))
            return false;
        runner->values[argument->id] = convert(&runner->host, tensor, &argument->fact.type, error);
        if (!runner->values[argument->id]) {
            g_autofree char *input = describe_input(argument);
            g_prefix_error(error, "%s: ", input);
            return false;
        }
    }
    return true;
}
