#include "harness.hpp"

#include "ir/sparse.h"
#include "rewrite/sparsify/sparsify.h"
#include "runtime/runtime.h"

#include <stdexcept>

namespace
{

// Passes for an `OwError **`, and throws at the end of the statement if that was set.
class Throwing
{
  public:
    ~Throwing() noexcept(false) // NOLINT(bugprone-exception-escape)
    {
        if (!error)
            return;
        const std::string message = error->message;
        g_error_free(error);
        throw std::runtime_error(message);
    }

    operator OwError **()
    {
        return &error;
    }

  private:
    OwError *error = nullptr;
};

std::string take(char *text)
{
    std::string copy = text ? text : "";
    g_free(text);
    return copy;
}

OwRuleSet *shipped_rules()
{
    static const std::shared_ptr<OwRuleSet> rules(ow_rule_set_new_shipped(Throwing()),
                                                  ow_rule_set_unref);
    return rules.get();
}

} // namespace

Model parse_model(const std::string &text)
{
    return {ow_model_new_from_text(text.data(), text.size(), Throwing()), ow_model_free};
}

Tensor parse_tensor(const std::string &text)
{
    return {ow_tensor_new_from_text(text.c_str(), Throwing()), ow_tensor_unref};
}

Tensor convert(const Tensor &tensor, OwFormat format)
{
    return {ow_tensor_convert(tensor.get(), format, nullptr, Throwing()), ow_tensor_unref};
}

std::string to_text(const Model &model)
{
    return take(ow_model_to_text_full(model.get(), OW_TEXT_NO_NODE_NAMES, nullptr));
}

std::string to_text(const Tensor &tensor)
{
    return take(ow_tensor_to_text(tensor.get(), 0));
}

Model sparsify(const Model &model, const std::vector<std::string> &formats, bool strict)
{
    Model copy(ow_model_clone(model.get()), ow_model_free);
    for (size_t i = 0; i < formats.size(); i++) {
        OwFormat format = OW_DENSE;
        ow_format_from_name(formats[i].c_str(), &format);
        auto *argument = static_cast<OwValue *>(copy->graph->arguments->pdata[i]);
        ow_sparsify_declare_argument(argument, format, Throwing());
    }
    const OwRewriteOptions options{.phase = OW_PHASE_SPARSIFY, .strict = strict, .min_sparsity = 0.5};
    ow_rewrite(copy.get(), shipped_rules(), &options, nullptr, Throwing());
    ow_sparsify_finish(copy.get(), false, Throwing());
    ow_model_verify(copy.get(), Throwing());
    return copy;
}

Tensors run(const Model &model, const Tensors &inputs, const char *backend, bool strict)
{
    const OwProgramOptions options{OW_OPTIONS_VERSION, backend, 1, 0, strict};
    const std::shared_ptr<OwProgram> program(ow_program_new(model.get(), &options, Throwing()),
                                             ow_program_free);
    const std::shared_ptr<OwRunner> runner(ow_runner_new(program.get()), ow_runner_free);
    std::vector<OwTensor *> sample, results(ow_model_count_outputs(model.get()));
    for (const Tensor &input : inputs)
        sample.push_back(input.get());
    ow_runner_execute(runner.get(), sample.data(), results.data(), Throwing());
    Tensors outputs;
    for (OwTensor *result : results)
        outputs.emplace_back(result, ow_tensor_unref);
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
        const Tensor canonical(ow_sparse_canonicalize(actual.get(), Throwing()), ow_tensor_unref);
        if (canonical != actual)
            return "the entries are not sorted and distinct";
    }
    if (actual->view.type.dtype != expected->view.type.dtype)
        return "the element types differ";
    const OwTolerance within{0, tolerance};
    char *sentence = nullptr;
    ow_tensor_compare(convert(actual, OW_DENSE).get(), convert(expected, OW_DENSE).get(), &within,
                      &sentence, Throwing());
    return take(sentence);
}
