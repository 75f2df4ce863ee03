#include "onnx/running.hpp"
#include "support/agreement.hpp"
#include "support/paths.hpp"

#include "exporters/export.h"
#include "ir/sparse.h"
#include "ir/text.h"
#include "runtime/runtime.h"

Model load(const std::string &path, const OwLoadOptions &options, OwLoadInfo *info)
{
    static const RuleSet rules(ow_rule_set_new(), ow_rule_set_unref);
    Model model(or_throw(ow_load_file, path.c_str(), &options, rules.get(), info), ow_model_free);
    or_throw(ow_model_verify, model.get());
    return model;
}

Model through_onnx(const OwModel *model)
{
    const TempDir folder;
    const std::string path = folder.path("model.onnx");
    or_throw(ow_export_model, model, path.c_str(), nullptr);
    return load(path);
}

Tensors run(const OwModel *model, const Tensors &inputs)
{
    std::vector<OwTensor *> sample;
    for (size_t i = 0; i < model->graph->arguments->len; i++) {
        const auto given =
            inputs.find(static_cast<OwValue *>(model->graph->arguments->pdata[i])->name);
        sample.push_back(given == inputs.end() ? nullptr : given->second.get());
    }
    const OwRuntimeOptions options = {.threads = 1};
    g_autoptr(OwProgram) program = or_throw(ow_program_compile, model, &options);
    g_autoptr(OwRunner) runner = ow_runner_new(program);
    std::vector<OwTensor *> results(model->output_names->len);
    or_throw(ow_runner_execute, runner, sample.data(), results.data());
    Tensors outputs;
    for (size_t i = 0; i < results.size(); i++) {
        const Tensor result = own(results[i]);
        outputs[static_cast<const char *>(model->output_names->pdata[i])] =
            own(or_throw(ow_tensor_convert, result.get(), OW_DENSE, nullptr));
    }
    return outputs;
}

testing::AssertionResult agree(const Tensor &actual, const Tensor &expected, double tolerance)
{
    if (elements_agree(actual->view, expected->view, tolerance))
        return testing::AssertionSuccess();
    g_autofree char *got = ow_tensor_to_text(actual.get(), 0);
    g_autofree char *wanted = ow_tensor_to_text(expected.get(), 0);
    return testing::AssertionFailure() << got << "\nshould be\n" << wanted;
}
