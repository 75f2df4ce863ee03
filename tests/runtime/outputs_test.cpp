// Outputs that the caller may write.
#include "ir/sparse.h"
#include "runtime/runtime.h"
#include "support/tensors.hpp"

#include <gtest/gtest.h>
#include <set>
#include <vector>

namespace
{

class IsolatedOutputs : public testing::Test
{
  protected:
    void compile(const std::string &text)
    {
        const Model model = parse_model(text);
        count = ow_model_count_outputs(model.get());
        program = or_throw(ow_program_new, model.get(), nullptr);
        runner = ow_runner_new(program);
        ow_runner_isolate_outputs(runner);
    }

    std::vector<Tensor> run(const Tensor &input)
    {
        OwTensor *sample = input.get();
        std::vector<OwTensor *> outputs(count);
        or_throw(ow_runner_execute, runner, &sample, outputs.data());
        std::vector<Tensor> owned;
        for (OwTensor *output : outputs)
            owned.push_back(own(output));
        return owned;
    }

    void TearDown() override
    {
        ow_runner_free(runner);
        ow_program_free(program);
    }

    size_t count = 0;
    OwProgram *program = nullptr;
    OwRunner *runner = nullptr;
};

TEST_F(IsolatedOutputs, ShareNothingWithInputsWeightsOrEachOther)
{
    compile("graph(x: dense<f32>[2]) { w = dense<f32>[2]{5, 6}; y = Neg(x); z = Identity(y);"
            "return x, w, y, z }");
    const Tensor input = parse_tensor("dense<f32>[2]{1, 2}");
    const std::vector<Tensor> first = run(input), second = run(first[2]);
    std::set<void *> arrays = {input->view.data};
    for (const auto &outputs : {first, second})
        for (const Tensor &output : outputs)
            EXPECT_TRUE(arrays.insert(output->view.data).second);
    EXPECT_EQ(text_of(second[0]), text_of(parse_tensor("dense<f32>[2]{-1, -2}")));
    EXPECT_EQ(text_of(second[1]), text_of(parse_tensor("dense<f32>[2]{5, 6}")));
    EXPECT_EQ(text_of(second[3]), text_of(input));
}

TEST_F(IsolatedOutputs, DoNotShareAnInputsPattern)
{
    compile("graph(a: csr<f32>[1,2]) { v = sparse.Values(a); n = Neg(v);"
            "y = sparse.WithValues(a, n); return y }");
    const Tensor dense = parse_tensor("dense<f32>[1,2]{0, 3}");
    const Tensor input = own(or_throw(ow_tensor_convert, dense.get(), OW_CSR, nullptr));
    const Tensor output = run(input)[0];
    EXPECT_NE(output->view.indptr.data, input->view.indptr.data);
    EXPECT_NE(output->view.indices.data, input->view.indices.data);
    EXPECT_EQ(ow_index_get(output->view.indices, 0), 1);
    EXPECT_EQ(*static_cast<float *>(output->view.data), -3);
}

} // namespace
