#include "support/oracle.hpp"

#include <openwork/openwork.h>
#include <vector>

namespace
{

struct Tensors : std::vector<OwTensor *> {
    using vector::vector;
    ~Tensors()
    {
        for (OwTensor *tensor : *this)
            ow_tensor_unref(tensor);
    }
};

} // namespace

Model load_model(const std::string &path)
{
    return {or_throw(ow_model_new_from_file, path.c_str(), nullptr), ow_model_free};
}

std::string differences_from_oracle(const Model &model, const std::string &stem, bool by_place)
{
    const std::unique_ptr<OwProgram, decltype(&ow_program_free)> program(
        or_throw(ow_program_new, model.get(), nullptr), ow_program_free);
    const std::unique_ptr<OwRunner, decltype(&ow_runner_free)> runner(ow_runner_new(program.get()),
                                                                      ow_runner_free);
    Tensors inputs(ow_model_count_inputs(model.get())),
        outputs(ow_model_count_outputs(model.get()));
    or_throw(ow_model_bind_file, model.get(), (stem + ".in.npz").c_str(), inputs.data());
    or_throw(ow_runner_execute, runner.get(), inputs.data(), outputs.data());
    std::string report;
    for (size_t i = 0; i < outputs.size(); i++) {
        const std::string name =
            by_place ? std::to_string(i) : ow_model_get_output_name(model.get(), i);
        g_autoptr(OwTensor) expected =
            or_throw(ow_tensor_new_from_file, (stem + ".out.npz#").append(name).c_str());
        g_autofree char *difference = nullptr;
        or_throw(ow_tensor_compare, outputs[i], expected, nullptr, &difference);
        if (difference)
            report.append(name).append(": ").append(difference).append("\n");
    }
    return report;
}
