/* The functions of openwork._native: one for each of the library's that the package needs.
 * _native.pyi documents them. The package sees to it that one thread at a time uses a handle. */
#include "native.h"

#include <openwork/prune.h>
#include <openwork/rules.h>

/* PyArg_ParseTupleAndKeywords takes `char **` before Python 3.13, and writes nothing. */
#define KEYWORDS(...) ((char **)(const char *[]){__VA_ARGS__, NULL})
#define STRINGS(list) ((const char *const *)(list))

/* These end a call, and return what it made. */

static PyObject *give_handle(Call *call, HandleKind kind, void *object)
{
    if (call_end(call))
        return handle_take(kind, object, NULL);
    handle_end(kind, object);
    return NULL;
}

static PyObject *give_text(Call *call, char *text)
{
    PyObject *object = call_end(call) ? text_new(text) : NULL;
    ow_string_free(text);
    return object;
}

static PyObject *give_none(Call *call)
{
    return call_end(call) ? Py_NewRef(Py_None) : NULL;
}

/* The pair of a model or None, and what one of the above gave. */
static PyObject *give_with_model(PyObject *given, OwModel *model)
{
    if (!given) {
        ow_model_free(model);
        return NULL;
    }
    return Py_BuildValue("NN", model ? handle_take(MODEL, model, NULL) : Py_NewRef(Py_None), given);
}

/* Rules */

static PyObject *new_rules(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    Call call;
    call_begin(&call);
    return give_handle(&call, RULES, ow_rule_set_new_shipped(&call.error));
}

static PyObject *change_rules(PyObject *args, bool (*change)(OwRuleSet *, const char *, OwError **))
{
    OwRuleSet *rules;
    g_autofree char *text = NULL;
    if (!PyArg_ParseTuple(args, "O&O&", to_rules, &rules, to_text, &text))
        return NULL;
    Call call;
    call_begin(&call);
    change(rules, text, &call.error);
    return give_none(&call);
}

static bool add_text(OwRuleSet *rules, const char *text, OwError **error)
{
    return ow_rule_set_add_text(rules, "<rules>", text, error);
}

static PyObject *add_rule_text(PyObject *Py_UNUSED(module), PyObject *args)
{
    return change_rules(args, add_text);
}

static PyObject *add_rule_path(PyObject *Py_UNUSED(module), PyObject *args)
{
    return change_rules(args, ow_rule_set_add_path);
}

static PyObject *disable_rule(PyObject *Py_UNUSED(module), PyObject *args)
{
    return change_rules(args, ow_rule_set_disable);
}

/* Models */

static PyObject *load(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords)
{
    Call call;
    OwModelOptions options = {
        .version = OW_OPTIONS_VERSION, .observer = call_observe, .observer_data = &call};
    g_autofree char *path = NULL, *weights = NULL, *signature = NULL;
    g_auto(GStrv) inputs = NULL, outputs = NULL, shapes = NULL, dtypes = NULL;
    Py_buffer content;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O&y*|$O&O&O&O&O&O&O&",
                                     KEYWORDS("path", "content", "rules", "inputs", "outputs",
                                              "shapes", "dtypes", "weights", "signature"),
                                     to_text, &path, &content, to_rules, &options.rules, to_texts,
                                     &inputs, to_texts, &outputs, to_texts, &shapes, to_texts,
                                     &dtypes, to_text, &weights, to_text, &signature))
        return NULL;
    options.inputs = STRINGS(inputs);
    options.outputs = STRINGS(outputs);
    options.shapes = STRINGS(shapes);
    options.dtypes = STRINGS(dtypes);
    options.weights = weights;
    options.signature = signature;

    call_begin(&call);
    OwModel *model =
        path ? ow_model_new_from_file(path, &options, &call.error)
             : ow_model_new_from_memory(content.buf, (size_t)content.len, &options, &call.error);
    PyObject *handle = give_handle(&call, MODEL, model);
    PyBuffer_Release(&content);
    return handle;
}

static PyObject *list_names(PyObject *handle, const char *(*get_name)(const OwModel *, size_t))
{
    OwModel *model;
    g_autoptr(PyObject) names = to_model(handle, &model) ? PyList_New(0) : NULL;
    for (size_t i = 0; names && get_name(model, i); i++) {
        g_autoptr(PyObject) name = text_new(get_name(model, i));
        if (!name || PyList_Append(names, name) < 0)
            return NULL;
    }
    return g_steal_pointer(&names);
}

static PyObject *input_names(PyObject *Py_UNUSED(module), PyObject *model)
{
    return list_names(model, ow_model_get_input_name);
}

static PyObject *output_names(PyObject *Py_UNUSED(module), PyObject *model)
{
    return list_names(model, ow_model_get_output_name);
}

static PyObject *describe_model(PyObject *Py_UNUSED(module), PyObject *handle)
{
    OwModel *model;
    if (!to_model(handle, &model))
        return NULL;
    Call call;
    call_begin(&call);
    return give_text(&call, ow_model_describe(model));
}

static PyObject *save(PyObject *Py_UNUSED(module), PyObject *args)
{
    OwModel *model;
    g_autofree char *path = NULL;
    Call call;
    OwSaveOptions options = {
        .version = OW_OPTIONS_VERSION, .observer = call_observe, .observer_data = &call};
    if (!PyArg_ParseTuple(args, "O&O&O&", to_model, &model, to_text, &path, to_bool,
                          &options.dense_weights))
        return NULL;
    call_begin(&call);
    ow_model_save(model, path, &options, &call.error);
    return give_none(&call);
}

static PyObject *sparsify(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords)
{
    OwModel *model;
    g_auto(GStrv) arguments = NULL;
    g_autoptr(Inputs) inputs = NULL;
    Call call;
    OwSparsifyOptions options = {
        .version = OW_OPTIONS_VERSION, .observer = call_observe, .observer_data = &call};
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O&O&O&dO&O&O&",
                                     KEYWORDS("model", "arguments", "sample", "min_sparsity",
                                              "strict", "no_densify", "dense_outputs"),
                                     to_model, &model, to_texts, &arguments, to_inputs, &inputs,
                                     &options.min_sparsity, to_bool, &options.strict, to_bool,
                                     &options.no_densify, to_bool, &options.dense_outputs))
        return NULL;

    call_begin(&call);
    options.arguments = STRINGS(arguments);
    options.sample = inputs_bind(inputs, model, &call.error);
    OwReport *report = NULL;
    OwModel *result =
        options.sample ? ow_model_sparsify(model, &options, &report, &call.error) : NULL;
    return give_with_model(give_handle(&call, REPORT, report), result);
}

/* Running */

static int to_program_options(PyObject *tuple, void *data)
{
    OwProgramOptions *options = data;
    Py_ssize_t threads;
    long long max_memory;
    if (!PyArg_Parse(tuple, "(O&nL)", to_lent_bytes, &options->backend, &threads, &max_memory))
        return false;
    options->version = OW_OPTIONS_VERSION;
    options->threads = (size_t)threads;
    options->max_memory = (uint64_t)max_memory;
    return true;
}

static PyObject *new_program(PyObject *Py_UNUSED(module), PyObject *args)
{
    OwModel *model;
    OwProgramOptions options = {0};
    if (!PyArg_ParseTuple(args, "O&O&", to_model, &model, to_program_options, &options))
        return NULL;
    Call call;
    call_begin(&call);
    return give_handle(&call, PROGRAM, ow_program_new(model, &options, &call.error));
}

static PyObject *new_runner(PyObject *Py_UNUSED(module), PyObject *handle)
{
    OwProgram *program;
    if (!to_program(handle, &program))
        return NULL;
    OwRunner *runner = ow_runner_new(program);
    ow_runner_isolate_outputs(runner);
    return handle_take(RUNNER, runner, handle);
}

static PyObject *run(PyObject *Py_UNUSED(module), PyObject *args)
{
    OwModel *model;
    OwRunner *runner;
    g_autoptr(Inputs) inputs = NULL;
    if (!PyArg_ParseTuple(args, "O&O&O&", to_model, &model, to_runner, &runner, to_inputs, &inputs))
        return NULL;
    g_autoptr(GPtrArray) outputs = tensor_array_new(ow_model_count_outputs(model));

    Call call;
    call_begin(&call);
    ow_runner_watch(runner, call_is_cancelled, &call);
    OwTensor **sample = inputs_bind(inputs, model, &call.error);
    if (sample)
        ow_runner_execute(runner, sample, (OwTensor **)outputs->pdata, &call.error);
    ow_runner_watch(runner, NULL, NULL);

    g_autoptr(PyObject) list = call_end(&call) ? PyList_New(outputs->len) : NULL;
    for (guint i = 0; list && i < outputs->len; i++) {
        PyObject *output = output_new(outputs->pdata[i]);
        if (!output || PyList_SetItem(list, i, output) < 0)
            return NULL;
    }
    return g_steal_pointer(&list);
}

/* Pruning */

static PyObject *prune(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords)
{
    OwModel *model;
    g_autofree char *pattern = NULL;
    g_auto(GStrv) only = NULL, skip = NULL;
    g_autoptr(Samples) calibration = NULL, samples = NULL;
    OwProgramOptions program = {0};
    Call call;
    OwPruneOptions options = {.version = OW_OPTIONS_VERSION,
                              .program = &program,
                              .observer = call_observe,
                              .observer_data = &call};
    if (!PyArg_ParseTupleAndKeywords(
            args, keywords, "O&dO&O&O&O&O&O&dO&",
            KEYWORDS("model", "sparsity", "pattern", "together", "only", "skip", "calibration",
                     "samples", "max_drift", "program"),
            to_model, &model, &options.sparsity, to_text, &pattern, to_bool, &options.global,
            to_texts, &only, to_texts, &skip, to_samples, &calibration, to_samples, &samples,
            &options.max_drift, to_program_options, &program))
        return NULL;
    options.pattern = pattern;
    options.only = STRINGS(only);
    options.skip = STRINGS(skip);
    options.n_calibration = samples_count(calibration);
    options.n_samples = samples_count(samples);

    call_begin(&call);
    OwModel *pruned = NULL;
    char *description = NULL;
    options.calibration = samples_bind(calibration, model, &call.error);
    options.samples = options.calibration ? samples_bind(samples, model, &call.error) : NULL;
    if (options.samples)
        ow_model_prune(model, &options, &pruned, &description, &call.error);
    return give_with_model(give_text(&call, description), pruned);
}

/* Reports */

static PyObject *render_report(PyObject *handle, char *(*render)(OwReport *))
{
    OwReport *report;
    if (!to_report(handle, &report))
        return NULL;
    Call call;
    call_begin(&call);
    return give_text(&call, render(report));
}

static PyObject *describe_report(PyObject *Py_UNUSED(module), PyObject *report)
{
    return render_report(report, ow_report_describe);
}

static PyObject *report_to_html(PyObject *Py_UNUSED(module), PyObject *report)
{
    return render_report(report, ow_report_to_html);
}

static PyObject *explain(PyObject *args, char *(*tell)(OwReport *, const char *, OwError **))
{
    OwReport *report;
    g_autofree char *subject = NULL;
    if (!PyArg_ParseTuple(args, "O&O&", to_report, &report, to_text, &subject))
        return NULL;
    Call call;
    call_begin(&call);
    return give_text(&call, tell(report, subject, &call.error));
}

static PyObject *explain_values(PyObject *Py_UNUSED(module), PyObject *args)
{
    return explain(args, ow_report_explain_values);
}

static PyObject *explain_rule(PyObject *Py_UNUSED(module), PyObject *args)
{
    return explain(args, ow_report_explain_rule);
}

static PyObject *check(PyObject *Py_UNUSED(module), PyObject *args)
{
    OwReport *report;
    OwModel *model;
    g_autoptr(Samples) samples = NULL;
    OwProgramOptions program = {0};
    OwTolerance tolerance;
    if (!PyArg_ParseTuple(args, "O&O&O&O&dd", to_report, &report, to_model, &model, to_samples,
                          &samples, to_program_options, &program, &tolerance.relative,
                          &tolerance.absolute))
        return NULL;

    Call call;
    call_begin(&call);
    const OwCheckOptions options = {
        .version = OW_OPTIONS_VERSION,
        .program = &program,
        .samples = samples_bind(samples, model, &call.error),
        .n_samples = samples_count(samples),
        .tolerance = &tolerance,
        .observer = call_observe,
        .observer_data = &call,
    };
    bool passed;
    if (options.samples)
        ow_report_check(report, &options, &passed, &call.error);
    return give_none(&call);
}

#define FUNCTION(name, flags)                                                                      \
    {                                                                                              \
#name, (PyCFunction)(void (*)(void))(name), flags, NULL                                    \
    }

static PyMethodDef functions[] = {
    FUNCTION(new_rules, METH_NOARGS),
    FUNCTION(add_rule_text, METH_VARARGS),
    FUNCTION(add_rule_path, METH_VARARGS),
    FUNCTION(disable_rule, METH_VARARGS),
    FUNCTION(load, METH_VARARGS | METH_KEYWORDS),
    FUNCTION(input_names, METH_O),
    FUNCTION(output_names, METH_O),
    FUNCTION(describe_model, METH_O),
    FUNCTION(save, METH_VARARGS),
    FUNCTION(sparsify, METH_VARARGS | METH_KEYWORDS),
    FUNCTION(new_program, METH_VARARGS),
    FUNCTION(new_runner, METH_O),
    FUNCTION(run, METH_VARARGS),
    FUNCTION(prune, METH_VARARGS | METH_KEYWORDS),
    FUNCTION(describe_report, METH_O),
    FUNCTION(report_to_html, METH_O),
    FUNCTION(explain_values, METH_VARARGS),
    FUNCTION(explain_rule, METH_VARARGS),
    FUNCTION(check, METH_VARARGS),
    {0},
};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "openwork._native",
                                     .m_methods = functions};
    g_autoptr(PyObject) module = PyModule_Create(&definition);
    if (!module || PyModule_AddStringConstant(module, "version", ow_get_version()) < 0)
        return NULL;
    return g_steal_pointer(&module);
}
