#include "fuzz/exercise.hpp"

#include "api/rules/case.h"
#include "frontends/tensors/tensors.h"
#include "ir/sparse.h"
#include "runtime/runtime.h"
#include "support/tensors.hpp"

#include <algorithm>
#include <openwork/rules.h>
#include <vector>

// The linker sends the library's reads here. AddressSanitizer sees a read past the end of a copy,
// but not past that of a mapped file.
extern "C" GBytes *__real_ow_read_file(const char *path, OwError **error);
extern "C" GBytes *__wrap_ow_read_file(const char *path, OwError **error)
{
    g_autoptr(GBytes) bytes = __real_ow_read_file(path, error);
    return bytes ? g_bytes_new(g_bytes_get_data(bytes, nullptr), g_bytes_get_size(bytes)) : nullptr;
}

// Saved files need not outlast a crash of the machine.
extern "C" int __wrap_fsync(int)
{
    return 0;
}

// Reading the rules of `cpu` anew for each program would take most of a target's time.
extern "C" OwRuleSet *__real_ow_rule_set_new_for_backend(const OwBackend *backend, OwError **error);
extern "C" OwRuleSet *__wrap_ow_rule_set_new_for_backend(const OwBackend *backend, OwError **)
{
    static OwRuleSet *const rules = or_throw(__real_ow_rule_set_new_for_backend, backend);
    g_assert_cmpstr(backend->name, ==, "cpu");
    return ow_rule_set_ref(rules);
}

// A large allocation fails, which the library must survive if a file chose its size. g_error
// traps, and libFuzzer keeps the input only if a sanitizer sees that.
extern "C" const char *__asan_default_options()
{
    return "allocator_may_return_null=1:max_allocation_size_mb=64:handle_sigtrap=1";
}

namespace
{

constexpr uint64_t max_value_bytes = 1 << 18, max_elements = 1 << 12;
constexpr int max_events = 2000, max_polls = 2000;

// Calls a function whose last parameter is the error, which it must set exactly when it fails.
template <typename Function, typename... Args> auto attempt(Function function, Args... args)
{
    g_autoptr(GError) error = nullptr;
    const auto result = function(args..., &error);
    if (!result == !error)
        g_error("%s", error ? error->message : "a function failed without an error");
    if (error)
        g_debug("%s", error->message);
    return result;
}

// The same for one that must not fail, though it may meet a limit.
template <typename Function, typename... Args> auto require(Function function, Args... args)
{
    g_autoptr(GError) error = nullptr;
    const auto result = function(args..., &error);
    if (!result && error->code != OW_ERROR_LIMIT)
        g_error("%s", error->message);
    return result;
}

bool count_event(const OwEvent *, void *count)
{
    return ++*static_cast<int *>(count) < max_events;
}

bool count_poll(void *count)
{
    return ++*static_cast<int *>(count) > max_polls;
}

OwRuleSet *shipped_rules()
{
    static OwRuleSet *const rules = or_throw(ow_rule_set_new_shipped);
    return rules;
}

OwModelOptions model_options(OwRuleSet *rules, int *events)
{
    return {.version = OW_OPTIONS_VERSION,
            .rules = rules,
            .observer = count_event,
            .observer_data = events};
}

// Small whole numbers, half of them zeros, which serve as indices too. Null if it is too large.
OwTensor *make_input(const OwProgram *program, const OwType &wanted, Dice &dice)
{
    OwType type =
        ow_type_dense(wanted.dtype ? wanted.dtype : OW_F32, std::max(wanted.rank, 0), wanted.dims);
    for (int axis = 0; axis < type.rank; axis++)
        type.dims[axis] = type.dims[axis] < 0 ? 4 : type.dims[axis];
    if (!ow_program_check_size(program, &type, nullptr))
        return nullptr;
    OwTensor *tensor = attempt(ow_tensor_new, &type, 0, nullptr);
    const bool wild = dice.one_in(8) && type.dtype != OW_BOOL;
    for (int64_t i = 0; tensor && i < tensor->view.count; i++)
        ow_store_float(type.dtype, tensor->view.data, i,
                       wild ? double(dice.below(256)) - 128 : double(dice.below(2)));
    return tensor;
}

bool has_loop(const OwModel *model)
{
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(model);
    for (size_t i = 0; i < nodes->len; i++)
        if (static_cast<const OwNode *>(nodes->pdata[i])->op->id == OW_OP_LOOP)
            return true;
    return false;
}

bool run(Session &session, const OwModel *model, const char *backend)
{
    const OwProgramOptions options = {.version = OW_OPTIONS_VERSION,
                                      .backend = backend,
                                      .threads = 1,
                                      .max_memory = max_value_bytes};
    g_autoptr(OwProgram) program = attempt(ow_program_new, model, &options);
    if (!program)
        return false;
    std::vector<OwTensor *> sample(ow_model_count_inputs(model));
    std::vector<OwTensor *> outputs(ow_model_count_outputs(model));
    // The library's generator gives a loop seconds to end.
    if (session.dice.one_in(8) && !has_loop(model))
        attempt(ow_model_generate_inputs, model, program, 3, sample.data());
    for (size_t i = 0; i < sample.size(); i++)
        if (!sample[i])
            sample[i] = make_input(program, *ow_model_get_input_type(model, i), session.dice);

    int polls = 0;
    g_autoptr(OwRunner) runner = ow_runner_new(program);
    ow_runner_watch(runner, count_poll, &polls);
    const bool ran = attempt(ow_runner_execute, runner, sample.data(), outputs.data());
    std::for_each(sample.begin(), sample.end(), ow_tensor_unref);
    std::for_each(outputs.begin(), outputs.end(), ow_tensor_unref);
    return ran;
}

void save(Session &session, const OwModel *model)
{
    for (const std::string extension : {".ow", ".owt", ".onnx", ".mlir", ".dot"}) {
        const std::string path = session.path + ".saved" + extension;
        if (!session.affords(extension == ".onnx" ? 16 : 6) ||
            !attempt(ow_model_save, model, path.c_str(), nullptr))
            continue;
        const OwModelOptions options = {.version = OW_OPTIONS_VERSION, .rules = shipped_rules()};
        if (extension == ".ow" || extension == ".owt")
            ow_model_free(require(ow_model_new_from_file, path.c_str(), &options));
    }
}

OwModel *sparsify(Session &session, const OwModel *model)
{
    static const char *const formats[] = {"csr", "csr", "coo", "csc"};
    std::vector<const char *> arguments;
    const bool declares = session.dice.one_in(2);
    for (size_t i = 0; declares && i < ow_model_count_inputs(model); i++) {
        const bool fits = ow_model_get_input_type(model, i)->rank >= 2;
        arguments.push_back(fits && session.dice.one_in(2) ? session.dice.pick(formats) : "dense");
    }
    arguments.push_back(nullptr);
    int events = 0;
    const OwSparsifyOptions options = {.version = OW_OPTIONS_VERSION,
                                       .arguments = arguments.data(),
                                       .min_sparsity = 0.01,
                                       .strict = session.dice.one_in(8),
                                       .observer = count_event,
                                       .observer_data = &events};
    OwReport *report = nullptr;
    OwModel *sparse =
        attempt(ow_model_sparsify, model, &options, session.affords(6) ? &report : nullptr);
    if (report) {
        ow_string_free(ow_report_describe(report));
        ow_string_free(attempt(ow_report_explain_values, report, nullptr));
    }
    ow_report_free(report);
    return sparse;
}

// Makes weights of some inputs, since a graph in the text form seldom spells any out.
bool freeze_inputs(Session &session, OwModel *model)
{
    const OwProgramOptions options = {
        .version = OW_OPTIONS_VERSION, .backend = "reference", .max_memory = max_value_bytes};
    g_autoptr(OwProgram) program = attempt(ow_program_new, model, &options);
    bool frozen = false;
    for (size_t i = program ? model->graph->arguments->len : 0; i-- > 1;) {
        auto *argument = static_cast<OwValue *>(model->graph->arguments->pdata[i]);
        const OwType &type = argument->fact.type;
        if (!ow_type_is_static(&type) || type.fill != 0 || session.dice.one_in(8))
            continue;
        g_autoptr(OwTensor) dense = make_input(program, type, session.dice);
        g_autoptr(OwTensor) weight =
            dense && ow_type_count(&type) > 0
                ? attempt(ow_tensor_convert, dense, type.format, type.block)
                : nullptr;
        if (!weight)
            continue;
        ow_value_replace(argument, ow_graph_add_constant(model->graph, weight));
        ow_graph_remove_argument(model->graph, i);
        frozen = true;
    }
    return frozen && attempt(ow_model_tidy, model) && attempt(ow_model_infer, model);
}

// Converts it, multiplies by it, and reads back what it saves.
void use_tensor(Session &session, OwTensor *tensor)
{
    ow_string_free(ow_tensor_describe(tensor));
    const OwType &type = tensor->view.type;
    double elements = 1;
    for (int axis = 0; axis < type.rank; axis++)
        elements *= double(std::max<OwDim>(type.dims[axis], 1));
    if (elements > max_elements)
        return;
    static const int32_t block[] = {1, 1};
    for (const OwFormat format : {OW_DENSE, OW_CSR, OW_CSC, OW_COO, OW_BSR})
        ow_tensor_unref(attempt(ow_tensor_convert, tensor, format, block));
    for (const char *extension : {".npy", ".npz", ".mtx", ".safetensors"}) {
        const std::string path = session.path + ".saved" + extension;
        if (session.affords(8) && attempt(ow_tensor_save, tensor, path.c_str(), nullptr))
            ow_tensor_unref(require(ow_tensor_new_from_file, path.c_str()));
    }
    if (!session.affords(64))
        return;
    const std::string text =
        "graph() { a = " + own(ow_tensor_to_text(tensor, 0)) + "; return MatMul(a, Transpose(a)) }";
    const OwModelOptions options = {.version = OW_OPTIONS_VERSION, .rules = shipped_rules()};
    g_autoptr(OwModel) model =
        attempt(ow_model_new_from_memory, text.data(), text.size(), &options);
    g_autoptr(OwModel) sparse = model ? sparsify(session, model) : nullptr;
    if (sparse)
        run(session, sparse, "cpu");
}

// One of the thousands of cases that `rules check` would try.
void try_rule(Session &session, OwRuleSet *rules, const OwRule *rule)
{
    const size_t index = session.dice.below(rule->n_examples + 1);
    const OwExample *example = index < rule->n_examples ? &rule->examples[index] : nullptr;
    OwDice dice = ow_dice_new(session.dice.below(UINT32_MAX), 3);
    g_autoptr(OwRuleCase) test = example && example->graph
                                     ? attempt(ow_rule_case_new_from_graph, rules, example, &dice)
                                     : attempt(ow_rule_case_generate, rule, example, &dice);
    if (test) {
        OwTrial trial = ow_rule_case_try(test, rules, rule);
        ow_trial_clear(&trial);
    }
}

bool is_no_rule(const OwRule *)
{
    return false;
}

} // namespace

bool exercise_model(Session &session)
{
    int events = 0;
    const OwModelOptions options = model_options(shipped_rules(), &events);
    g_autoptr(OwModel) model = attempt(ow_model_new_from_file, session.path.c_str(), &options);
    if (!model)
        return false;
    if (session.affords(4)) {
        ow_string_free(ow_model_describe(model));
        attempt(ow_file_verify, session.path.c_str());
    }
    const bool ran = run(session, model, "reference");
    g_autoptr(OwModel) sparse = session.affords(2) ? sparsify(session, model) : nullptr;
    if (!sparse)
        return ran;
    if (session.affords(2))
        run(session, sparse, "reference");
    if (session.affords(3))
        run(session, sparse, "cpu");
    save(session, sparse);
    if (session.affords(2) && freeze_inputs(session, model)) {
        g_autoptr(OwModel) pruned = sparsify(session, model);
        if (pruned)
            run(session, pruned, "cpu");
    }
    return ran;
}

bool exercise_tensors(Session &session)
{
    if (session.affords(4))
        ow_string_free(attempt(ow_file_describe_tensors, session.path.c_str()));
    g_autoptr(OwTensorFile) file = attempt(ow_tensor_file_new, session.path.c_str());
    if (!file)
        return false;
    bool accepted = false;
    const char *const *keys = ow_tensor_file_get_keys(file);
    const size_t count = g_strv_length(const_cast<char **>(keys));
    for (size_t i = 0; i < count; i++) {
        g_autoptr(OwTensor) tensor = attempt(ow_tensor_file_read, file, keys[i]);
        if (tensor && session.affords(count))
            use_tensor(session, tensor);
        accepted = accepted || tensor;
    }
    return accepted;
}

bool exercise_edges(Session &session)
{
    const OwEdgeListOptions options = {.version = OW_OPTIONS_VERSION,
                                       .nodes = session.dice.one_in(4) ? 16 : 0,
                                       .undirected = session.dice.one_in(2),
                                       .edge_index = session.dice.one_in(2)};
    g_autoptr(OwTensor) tensor = attempt(ow_tensor_new_from_edges, session.path.c_str(), &options);
    if (tensor)
        use_tensor(session, tensor);
    return tensor;
}

bool exercise_rules(Session &session)
{
    static const std::string graph = R"(
        graph(a: csr<f32>[n,n], x: f32[n,4], w: f32[4,4], bias: f32[4]) {
            h = Relu(Add(MatMul(sparse.ToDense(a), MatMul(x, w)), bias))
            return Softmax(Mul(h, Sigmoid(h))), ReduceSum(Transpose(Exp(h)), [1])
        })";
    // It has the shipped functions, without the cost of reading them again.
    g_autoptr(OwRuleSet) rules = ow_rule_set_new_subset(shipped_rules(), is_no_rule);
    if (!attempt(ow_rule_set_add_path, rules, session.path.c_str()))
        return false;
    ow_string_free(ow_rule_set_describe(rules));
    ow_string_free(ow_rule_set_lint(rules));
    const GPtrArray *all = ow_rule_set_get_rules(rules);
    if (all->len > 0)
        try_rule(session, rules, static_cast<OwRule *>(all->pdata[session.dice.below(all->len)]));
    if (!session.affords(3))
        return true;

    int events = 0;
    const OwModelOptions options = model_options(rules, &events);
    g_autoptr(OwModel) model =
        attempt(ow_model_new_from_memory, graph.data(), graph.size(), &options);
    g_autoptr(OwModel) sparse = model ? sparsify(session, model) : nullptr;
    if (sparse)
        run(session, sparse, "reference");
    return true;
}
