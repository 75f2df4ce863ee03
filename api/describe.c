/* What a tensor, a file of tensors or a model holds, as JSON. */
#include "api/common.h"
#include "api/labels.h"
#include "frontends/tensors/tensors.h"

#include <math.h>

static void add_size(json_object *object, OwTensor *tensor)
{
    ow_json_take_text(object, "type", ow_type_to_string(NULL, &tensor->view.type));
    ow_json_add_int(object, "stored", tensor->view.count);
    ow_json_add_int(object, "bytes", (int64_t)ow_view_bytes(&tensor->view));
    ow_json_add_number(object, "zeros", ow_tensor_get_zero_share(tensor));
}

/* Of the stored values. */
static void add_range(json_object *object, const OwView *view)
{
    double least = HUGE_VAL, most = -HUGE_VAL;
    int64_t not_finite = 0;
    for (int64_t i = 0; i < view->count; i++) {
        const double number = ow_load_float(view->type.dtype, view->data, i);
        if (isfinite(number)) {
            least = MIN(least, number);
            most = MAX(most, number);
        } else {
            not_finite++;
        }
    }
    ow_json_add_number(object, "min", least);
    ow_json_add_number(object, "max", most);
    ow_json_add_int(object, "not_finite", not_finite);
}

char *ow_tensor_describe(OwTensor *tensor)
{
    g_autoptr(json_object) object = json_object_new_object();
    add_size(object, tensor);
    add_range(object, &tensor->view);
    return ow_json_to_string(object);
}

/* `tensor` is NULL if it could not be read, and `fault` then says why. */
static void add_tensor(json_object *tensors, const char *name, OwTensor *tensor,
                       const OwError *fault)
{
    json_object *row = ow_json_add_object(tensors, NULL);
    ow_json_add_text(row, "name", name);
    if (tensor) {
        add_size(row, tensor);
        add_range(row, &tensor->view);
    } else {
        ow_json_add_text(row, "error", fault->message);
    }
}

/* A file may hold what is not a tensor, such as a pickle, beside others. Damage is an error. */
static bool add_tensors(json_object *tensors, OwTensorFile *file, OwError **error)
{
    const char *const *keys = ow_tensor_file_get_keys(file);
    for (const char *const *key = keys; *key; key++) {
        g_autoptr(GError) fault = NULL;
        g_autoptr(OwTensor) tensor = ow_tensor_file_read(file, *key, &fault);
        if (!tensor && (!keys[1] || fault->code != OW_ERROR_UNSUPPORTED)) {
            g_propagate_error(error, g_steal_pointer(&fault));
            return false;
        }
        add_tensor(tensors, *key, tensor, fault);
    }
    return true;
}

char *ow_file_describe_tensors(const char *path, OwError **error)
{
    g_autoptr(json_object) object = json_object_new_object();
    const char *key;
    g_autofree char *whole = ow_split_tensor_spec(path, &key);
    if (key) {
        g_autoptr(OwTensor) tensor = ow_tensor_new_from_file(path, error);
        if (!tensor)
            return NULL;
        add_tensor(ow_json_add_array(object, "tensors"), key, tensor, NULL);
        return ow_json_to_string(object);
    }
    g_autoptr(OwTensorFile) file = ow_tensor_file_new(whole, error);
    if (!file)
        return NULL;
    ow_json_add_text(object, "format", ow_tensor_file_get_format(file));
    if (!add_tensors(ow_json_add_array(object, "tensors"), file, error))
        return NULL;
    return ow_json_to_string(object);
}

json_object *ow_json_add_value(json_object *array, const char *name, const OwValue *value)
{
    json_object *port = ow_json_add_object(array, NULL);
    ow_json_add_text(port, "name", name);
    ow_json_take_text(port, "type",
                      ow_type_to_string(value->graph->model->symbols, &value->fact.type));
    return port;
}

static void add_ports(json_object *object, const OwModel *model)
{
    json_object *inputs = ow_json_add_array(object, "inputs");
    for (size_t i = 0; i < ow_model_count_inputs(model); i++) {
        const OwValue *input = ow_model_input(model, i);
        ow_json_add_bool(ow_json_add_value(inputs, input->name, input), "optional",
                         input->fallback != NULL);
    }
    json_object *outputs = ow_json_add_array(object, "outputs");
    for (size_t i = 0; i < ow_model_count_outputs(model); i++)
        ow_json_add_value(outputs, ow_model_get_output_name(model, i),
                          model->graph->results->in[i]);
}

/* Lists the matrices, and counts the bytes of all constants. */
static void add_weights(json_object *object, const GPtrArray *nodes)
{
    json_object *weights = ow_json_add_array(object, "weights");
    uint64_t bytes = 0;
    for (size_t i = 0; i < nodes->len; i++) {
        const OwNode *node = nodes->pdata[i];
        if (node->op->id != OW_OP_CONSTANT)
            continue;
        const OwValue *value = node->out[0];
        bytes += ow_view_bytes(&value->fact.constant->view);
        if (!ow_value_is_weight(value))
            continue;
        json_object *row = ow_json_add_object(weights, NULL);
        ow_json_add_text(row, "name", value->name);
        ow_json_take_text(row, "label", ow_weight_make_label(value));
        add_size(row, value->fact.constant);
    }
    ow_json_add_int(object, "weight_bytes", (int64_t)bytes);
}

static void add_operators(json_object *object, const char *key, const GPtrArray *nodes,
                          bool only_unknown)
{
    g_autoptr(OwCounts) counts = ow_counts_new();
    for (size_t i = 0; i < nodes->len; i++) {
        const OwOp *op = ((const OwNode *)nodes->pdata[i])->op;
        if (only_unknown ? op->id == OW_OP_FOREIGN : op->id != OW_OP_CONSTANT)
            ow_counts_add(counts, op->name);
    }
    ow_json_add_counts(object, key, counts);
}

void ow_json_add_unknown_operators(json_object *object, const GPtrArray *nodes)
{
    add_operators(object, "unknown_operators", nodes, true);
}

char *ow_model_describe(const OwModel *model)
{
    g_autoptr(json_object) object = json_object_new_object();
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(model);
    ow_json_add_text(object, "format", ow_model_get_format(model));
    add_ports(object, model);
    add_operators(object, "operators", nodes, false);
    ow_json_add_unknown_operators(object, nodes);
    add_weights(object, nodes);
    return ow_json_to_string(object);
}
