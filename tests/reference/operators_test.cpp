// The dense operators: shape functions and reference kernels, on the cases in data/operators.
#include "backends/evaluate.h"
#include "ir/text.h"
#include "support/agreement.hpp"
#include "support/paths.hpp"

#include <algorithm>
#include <cmath>
#include <gmock/gmock.h>
#include <memory>
#include <set>
#include <sstream>

namespace
{

using Tensor = std::shared_ptr<OwTensor>;

struct Case {
    std::string call, expected;
};

std::vector<Case> read_cases(const std::string &name)
{
    std::istringstream text(read_text(source_dir() / "tests/data/operators" / name));
    std::vector<Case> cases;
    for (std::string line; std::getline(text, line);) {
        const size_t arrow = line.find(" => ");
        if (!line.empty() && line[0] != '#')
            cases.push_back({line.substr(0, arrow), line.substr(arrow + 4)});
    }
    EXPECT_FALSE(cases.empty()) << name;
    return cases;
}

std::vector<Tensor> parse_tensors(const std::string &list)
{
    std::istringstream text(list);
    std::vector<Tensor> tensors;
    for (std::string item; std::getline(text, item, ';');) {
        g_autoptr(GError) error = nullptr;
        if (OwTensor *tensor = ow_tensor_new_from_text(item.c_str(), &error))
            tensors.emplace_back(tensor, ow_tensor_unref);
        else
            ADD_FAILURE() << item << ": " << error->message;
    }
    return tensors;
}

// A model whose last node is the call.
OwModel *parse_call(const std::string &call, size_t n_results, GError **error)
{
    std::string results = "y";
    for (size_t i = 1; i < n_results; i++)
        results += ", y" + std::to_string(i);
    const std::string text = "graph(x: f32[b,s,768], v: f32[n], image: f32[b,3,2*h,w], "
                             "table: f32[512,8], row: f32[8], ids: i64[k], two: i64[2], "
                             "any: f32[*]) {" +
                             results + " = " + call + "; return " + results + "}";
    return ow_model_new_from_text(text.data(), text.size(), error);
}

std::vector<Tensor> evaluate(const OwOp *op, const OwAttrs &attrs,
                             const std::vector<OwTensor *> &inputs, size_t n_results,
                             GError **error)
{
    std::vector<OwTensor *> outputs(n_results);
    std::vector<Tensor> results;
    if (ow_evaluate(op, &attrs, inputs.data(), inputs.size(), outputs.data(), n_results, 1 << 24,
                    error))
        for (OwTensor *output : outputs)
            results.emplace_back(output, ow_tensor_unref);
    return results;
}

std::vector<Tensor> evaluate(const OwNode *node, GError **error)
{
    std::vector<OwTensor *> inputs(node->n_in);
    for (size_t i = 0; i < node->n_in; i++)
        inputs[i] = node->in[i] ? node->in[i]->fact.constant : nullptr;
    return evaluate(node->op, node->attrs, inputs, node->n_out, error);
}

std::string text_of(const Tensor &tensor)
{
    g_autofree char *text = ow_tensor_to_text(tensor.get(), 0);
    return text;
}

// The files hold floats to six digits, and ONNX Runtime sums in single precision.
constexpr double tolerance = 1e-5;

// Whatever part of the inputs is unknown, inference has to accept them and claim nothing false.
void check_partial_inference(const OwNode *node, const std::vector<Tensor> &results)
{
    for (size_t hidden = 0; hidden < 3 * node->n_in; hidden++) {
        const size_t index = hidden / 3, level = hidden % 3;
        if (!node->in[index])
            continue;
        std::vector<const OwFact *> in(node->n_in);
        for (size_t i = 0; i < node->n_in; i++)
            in[i] = node->in[i] ? &node->in[i]->fact : nullptr;
        const OwType &known = in[index]->type;
        const OwType type = ow_type_dense(known.dtype, level == 2 ? OW_RANK_UNKNOWN : known.rank,
                                          level == 0 ? known.dims : nullptr);
        OwFact vague;
        ow_fact_init(&vague, &type);
        in[index] = &vague;

        std::vector<OwFact> out(node->n_out);
        const OwInfer infer = {node->op,   &node->attrs, node->graph->model->symbols,
                               node->n_in, node->n_out,  in.data(),
                               out.data()};
        g_autoptr(GError) error = nullptr;
        ASSERT_TRUE(ow_infer(&infer, &error)) << error->message;
        for (size_t i = 0; i < node->n_out; i++)
            EXPECT_TRUE(ow_types_agree(&out[i].type, &results[i]->view.type)) << "input " << index;
    }
}

void check_values(const std::string &file)
{
    for (const Case &c : read_cases(file)) {
        SCOPED_TRACE(c.call);
        const std::vector<Tensor> expected = parse_tensors(c.expected);
        g_autoptr(GError) error = nullptr;
        g_autoptr(OwModel) model = parse_call(c.call, expected.size(), &error);
        ASSERT_TRUE(model) << error->message;
        const std::vector<Tensor> actual = evaluate(model->graph->last, &error);
        ASSERT_EQ(actual.size(), expected.size()) << error->message;
        for (size_t i = 0; i < actual.size(); i++)
            EXPECT_TRUE(elements_agree(actual[i]->view, expected[i]->view, tolerance))
                << text_of(actual[i]) << " should be " << text_of(expected[i]);
        check_partial_inference(model->graph->last, actual);
    }
}

TEST(Operators, MatchOnnxRuntime)
{
    check_values("onnxruntime.txt");
}

TEST(Operators, FollowTheSpecificationInCorners)
{
    check_values("edges.txt");
}

TEST(Operators, EachHasACase)
{
    std::set<std::string> tested = {"Return", "Constant", "If", "Loop"};
    for (const Case &c : read_cases("onnxruntime.txt"))
        tested.insert(c.call.substr(0, c.call.find('(')));
    for (int id = OW_OP_FOREIGN + 1; id < OW_N_OPS; id++) {
        const std::string name = ow_op_table[id].name;
        EXPECT_TRUE(name.starts_with("sparse.") || tested.contains(name)) << name;
    }
}

TEST(Operators, RefuseBadOperands)
{
    for (const Case &c : read_cases("errors.txt")) {
        g_autoptr(GError) error = nullptr;
        g_autoptr(OwModel) model = parse_call(c.call, 1, &error);
        if (model)
            evaluate(model->graph->last, &error);
        EXPECT_THAT(error ? error->message : "", testing::HasSubstr(c.expected)) << c.call;
    }
}

TEST(Operators, InferSymbolicSizes)
{
    for (const Case &c : read_cases("shapes.txt")) {
        g_autoptr(GError) error = nullptr;
        g_autoptr(OwModel) model = parse_call(c.call, 1, &error);
        ASSERT_TRUE(model) << c.call << ": " << error->message;
        const OwFact &fact = model->graph->last->out[0]->fact;
        g_autoptr(GString) text = g_string_new("");
        ow_type_append(text, model->symbols, &fact.type);
        for (int i = 0; i < fact.n_ints; i++)
            ow_dim_append(g_string_append(text, " "), model->symbols, fact.ints[i]);
        EXPECT_EQ(text->str, c.expected) << c.call;
    }
}

// Small integers, which sum exactly in any order.
Tensor patterned(OwDtype dtype, const std::vector<OwDim> &dims)
{
    const OwType type = ow_type_dense(dtype, static_cast<int>(dims.size()), dims.data());
    Tensor tensor(ow_tensor_new(&type, 0, nullptr, nullptr), ow_tensor_unref);
    for (int64_t i = 0; i < tensor->view.count; i++)
        ow_store_int(dtype, tensor->view.data, i, i * i % 101 % 7 - 3);
    return tensor;
}

int64_t at(const Tensor &tensor, int64_t i)
{
    return ow_load_int(tensor->view.type.dtype, tensor->view.data, i);
}

Tensor apply(OwOpId id, OwAttrs *attrs, const std::vector<OwTensor *> &inputs)
{
    EXPECT_TRUE(ow_op_complete_attrs(&ow_op_table[id], attrs, nullptr));
    return evaluate(&ow_op_table[id], *attrs, inputs, 1, nullptr).at(0);
}

TEST(Operators, MultiplyAcrossTiles)
{
    const int64_t m = 67, k = 131, n = 83;
    for (const OwDtype dtype : {OW_F32, OW_I64}) {
        const Tensor a = patterned(dtype, {m, k}), b = patterned(dtype, {k, n});
        g_auto(OwAttrs) attrs = {};
        const Tensor y = apply(OW_OP_MATMUL, &attrs, {a.get(), b.get()});
        for (int64_t i = 0; i < m * n; i++) {
            int64_t sum = 0;
            for (int64_t p = 0; p < k; p++)
                sum += at(a, i / n * k + p) * at(b, p * n + i % n);
            ASSERT_EQ(at(y, i), sum) << i;
        }
    }
}

TEST(Operators, ConvolveAcrossBlocks)
{
    const int64_t length = 700, pads[] = {1, 1};
    const Tensor x = patterned(OW_F32, {1, 1, length}), w = patterned(OW_F32, {1, 1, 3});
    for (const OwOpId id : {OW_OP_CONV, OW_OP_CONV_TRANSPOSE}) {
        g_auto(OwAttrs) attrs = {};
        ow_attrs_set_ints(&attrs, "pads", pads, 2);
        const Tensor y = apply(id, &attrs, {x.get(), w.get()});
        for (int64_t i = 0; i < length; i++) {
            int64_t sum = 0;
            for (int64_t j = std::max<int64_t>(i - 1, 0); j < std::min(i + 2, length); j++)
                sum += at(x, j) * at(w, 1 + (id == OW_OP_CONV ? j - i : i - j));
            ASSERT_EQ(at(y, i), sum) << i;
        }
    }
}

TEST(Operators, BroadcastAcrossChunks)
{
    const int64_t rows = 3, columns = 1100;
    const Tensor a = patterned(OW_I32, {rows, 1}), b = patterned(OW_I32, {columns});
    g_auto(OwAttrs) attrs = {};
    const Tensor y = apply(OW_OP_SUB, &attrs, {a.get(), b.get()});
    for (int64_t i = 0; i < rows * columns; i++)
        ASSERT_EQ(at(y, i), at(a, i / columns) - at(b, i % columns)) << i;
}

} // namespace
