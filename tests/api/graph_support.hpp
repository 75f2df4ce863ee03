// What the tests of <openwork/graph.h> share.
#pragma once

#include "support/tensors.hpp"

#include <gtest/gtest.h>
#include <openwork/graph.h>
#include <vector>

inline OwType f32(std::vector<OwDim> dims, OwFormat format = OW_DENSE)
{
    OwType type = ow_type_dense(OW_F32, static_cast<int>(dims.size()), dims.data());
    type.format = format;
    return type;
}

// The tests' tags are strings.
inline void *tag(const char *text)
{
    return const_cast<char *>(text);
}

inline const OwValue *add(OwBuilder *builder, const char *op, std::vector<const OwValue *> inputs,
                          OwNodeOptions options = {})
{
    options.version = OW_OPTIONS_VERSION;
    return ow_node_get_output(
        ow_builder_add_node(builder, op, inputs.data(), inputs.size(), &options), 0);
}

class Builder
{
  public:
    explicit Builder(OwRuleSet *rules = nullptr)
    {
        const OwBuilderOptions options{OW_OPTIONS_VERSION, rules};
        builder.reset(or_throw(ow_builder_new, &options));
    }
    operator OwBuilder *() const
    {
        return builder.get();
    }
    const OwValue *input(const char *name, const OwType &type) const
    {
        return ow_builder_add_input(*this, name, &type);
    }
    const OwValue *constant(const char *text) const
    {
        return ow_builder_add_constant(*this, nullptr, parse_tensor(text).get());
    }
    Model finish(const OwValue *y) const
    {
        ow_builder_add_output(*this, "y", y);
        return {or_throw(ow_model_new_from_builder, builder.get()), ow_model_free};
    }

  private:
    std::unique_ptr<OwBuilder, decltype(&ow_builder_free)> builder{nullptr, ow_builder_free};
};

inline RuleSet shipped_rules()
{
    return {or_throw(ow_rule_set_new_shipped), ow_rule_set_unref};
}

inline Model sparsified(const Model &model, OwSparsifyOptions options = {},
                        OwReport **report = nullptr)
{
    options.version = OW_OPTIONS_VERSION;
    return {or_throw(ow_model_sparsify, model.get(), &options, report), ow_model_free};
}

// The nodes but for constants, as "Op:tag", with their graphs in braces.
inline std::string outline(const OwGraph *graph)
{
    std::string text;
    for (const OwNode *node = ow_graph_get_first_node(graph); node; node = ow_node_get_next(node)) {
        if (std::string(ow_node_get_op(node)) == "Constant")
            continue;
        text += (text.empty() ? "" : " ") + std::string(ow_node_get_op(node));
        if (ow_node_get_tag(node))
            text += std::string(":") + static_cast<const char *>(ow_node_get_tag(node));
        for (size_t i = 0; i < ow_node_count_graphs(node); i++)
            text += "{" + outline(ow_node_get_graph(node, i)) + "}";
    }
    return text;
}

inline std::string outline(const Model &model)
{
    return outline(ow_model_get_graph(model.get()));
}

// Whether the model's one output is `expected`. All are tensors in the text form.
inline testing::AssertionResult gives(const Model &model, std::vector<const char *> inputs,
                                      const char *expected, const OwBackend *backend = nullptr)
{
    const OwBackend *const backends[] = {backend, nullptr};
    const OwProgramOptions options{.version = OW_OPTIONS_VERSION, .own_backends = backends};
    const std::shared_ptr<OwProgram> program(or_throw(ow_program_new, model.get(), &options),
                                             ow_program_free);
    const std::shared_ptr<OwRunner> runner(ow_runner_new(program.get()), ow_runner_free);
    std::vector<Tensor> tensors;
    std::vector<OwTensor *> sample;
    for (const char *text : inputs)
        sample.push_back(tensors.emplace_back(parse_tensor(text)).get());
    OwTensor *output = nullptr;
    or_throw(ow_runner_execute, runner.get(), sample.data(), &output);
    const std::string actual = text_of(own(output));
    if (actual == text_of(parse_tensor(expected)))
        return testing::AssertionSuccess();
    return testing::AssertionFailure() << "it gives " << actual;
}
