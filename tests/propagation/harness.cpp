#include "harness.hpp"

#include "ir/sparse.h"
#include "ir/text.h"
#include "rewrite/sparsify/sparsify.h"
#include "runtime/runtime.h"

namespace
{

OwRuleSet *shipped_rules()
{
    static const RuleSet rules(or_throw(ow_rule_set_new_shipped), ow_rule_set_unref);
    return rules.get();
}

} // namespace

uint32_t from_environment(const char *name, uint32_t otherwise)
{
    const char *text = g_getenv(name);
    return text ? static_cast<uint32_t>(g_ascii_strtoull(text, nullptr, 10)) : otherwise;
}

Tensor convert(const Tensor &tensor, OwFormat format)
{
    return {or_throw(ow_tensor_convert, tensor.get(), format, nullptr), ow_tensor_unref};
}

std::string to_text(const Model &model)
{
    return own(ow_model_to_text_full(model.get(), OW_TEXT_NO_NODE_NAMES, nullptr));
}

std::string to_text(const Tensor &tensor)
{
    return own(ow_tensor_to_text(tensor.get(), 0));
}

Model sparsify(const Model &model, const std::vector<std::string> &formats, bool strict)
{
    Model copy(ow_model_clone(model.get()), ow_model_free);
    for (size_t i = 0; i < formats.size(); i++) {
        OwFormat format = OW_DENSE;
        ow_format_from_name(formats[i].c_str(), &format);
        auto *argument = static_cast<OwValue *>(copy->graph->arguments->pdata[i]);
        or_throw(ow_sparsify_declare_argument, argument, format);
    }
    const OwRewriteOptions options{
        .phase = OW_PHASE_SPARSIFY, .strict = strict, .min_sparsity = 0.5};
    or_throw(ow_rewrite, copy.get(), shipped_rules(), &options, nullptr);
    or_throw(ow_sparsify_finish, copy.get(), false, nullptr);
    or_throw(ow_model_verify, copy.get());
    return copy;
}

Tensors run(const Model &model, const Tensors &inputs, const char *backend, bool strict)
{
    return run_in_turn(model, {inputs}, backend, strict);
}

Tensors run_in_turn(const Model &model, const std::vector<Tensors> &samples, const char *backend,
                    bool strict)
{
    const OwProgramOptions options{OW_OPTIONS_VERSION, backend, 1, 0, strict};
    const std::shared_ptr<OwProgram> program(or_throw(ow_program_new, model.get(), &options),
                                             ow_program_free);
    const std::shared_ptr<OwRunner> runner(ow_runner_new(program.get()), ow_runner_free);
    Tensors outputs;
    for (const Tensors &inputs : samples) {
        outputs.clear();
        std::vector<OwTensor *> sample, results(ow_model_count_outputs(model.get()));
        for (const Tensor &input : inputs)
            sample.push_back(input.get());
        or_throw(ow_runner_execute, runner.get(), sample.data(), results.data());
        for (OwTensor *result : results)
            outputs.emplace_back(result, ow_tensor_unref);
    }
    return outputs;
}

size_t count_nodes(const Model &model, OwOpId id)
{
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(model.get());
    size_t count = 0;
    for (guint i = 0; i < nodes->len; i++)
        count += static_cast<const OwNode *>(nodes->pdata[i])->op->id == id;
    return count;
}

std::string difference(const Tensor &actual, const Tensor &expected, double tolerance)
{
    if (actual->view.type.format != OW_DENSE) {
        const Tensor canonical(or_throw(ow_sparse_canonicalize, actual.get()), ow_tensor_unref);
        if (canonical != actual)
            return "the entries are not sorted and distinct";
    }
    if (actual->view.type.dtype != expected->view.type.dtype)
        return "the element types differ";
    const OwTolerance within{0, tolerance};
    char *sentence = nullptr;
    or_throw(ow_tensor_compare, convert(actual, OW_DENSE).get(), convert(expected, OW_DENSE).get(),
             &within, &sentence);
    return sentence ? own(sentence) : "";
}
