// Element types, symbolic sizes, and the editing and inference of graphs.
#include "support/models.hpp"

#include <cmath>
#include <gmock/gmock.h>

namespace
{

using testing::HasSubstr;

TEST(Dtype, EveryHalfSurvivesWidening)
{
    for (uint32_t bits = 0; bits <= UINT16_MAX; bits++) {
        const float f16 = ow_f16_to_float(bits), bf16 = ow_bf16_to_float(bits);
        ASSERT_TRUE(std::isnan(f16) || ow_f16_from_double(f16) == bits) << bits;
        ASSERT_TRUE(std::isnan(bf16) || ow_bf16_from_double(bf16) == bits) << bits;
    }
}

TEST(Dtype, HalvesRoundOnceToEven)
{
    EXPECT_EQ(ow_dtype_round(OW_F16, 2049), 2048);
    EXPECT_EQ(ow_dtype_round(OW_F16, 2051), 2052);
    EXPECT_EQ(ow_dtype_round(OW_F16, 2049 + 1e-9), 2050);
    EXPECT_EQ(ow_dtype_round(OW_F16, 65519), 65504);
    EXPECT_EQ(ow_dtype_round(OW_F16, 65520), INFINITY);
    EXPECT_EQ(ow_dtype_round(OW_F16, 0x1p-25), 0);
    EXPECT_EQ(ow_dtype_round(OW_BF16, -257), -256);
}

TEST(Dtype, FloatsSaturateIntoIntegers)
{
    EXPECT_EQ(ow_dtype_round(OW_I8, 300), 127);
    EXPECT_EQ(ow_dtype_round(OW_I8, -INFINITY), -128);
    EXPECT_EQ(ow_dtype_round(OW_U8, -3), 0);
    EXPECT_EQ(ow_dtype_round(OW_I32, -2.9), -2);
    EXPECT_EQ(ow_dtype_round(OW_I64, NAN), 0);
    EXPECT_EQ(ow_dtype_round(OW_U64, 1e19), 1e19);
    EXPECT_EQ(ow_dtype_round(OW_BOOL, 0.25), 1);
}

class Dims : public testing::Test
{
  protected:
    ~Dims() override
    {
        ow_symbols_unref(s);
    }
    OwSymbols *s = ow_symbols_new();
    OwDim m = ow_dim_named(s, "m"), n = ow_dim_named(s, "n");
};

TEST_F(Dims, EqualPolynomialsAreOneSymbol)
{
    const OwDim sum = ow_dim_add(s, m, n), product = ow_dim_mul(s, sum, ow_dim_sub(s, m, n));
    EXPECT_EQ(product, ow_dim_sub(s, ow_dim_mul(s, m, m), ow_dim_mul(s, n, n)));
    EXPECT_EQ(ow_dim_div(s, product, sum), ow_dim_sub(s, m, n));
    EXPECT_EQ(ow_dim_sub(s, sum, n), m);
    g_autoptr(GString) text = g_string_new(nullptr);
    ow_dim_append(text, s, ow_dim_sub(s, ow_dim_mul(s, 2, ow_dim_mul(s, n, m)), 1));
    EXPECT_STREQ(text->str, "2*m*n-1");
}

TEST_F(Dims, WhatCannotBeProvedIsUnknown)
{
    EXPECT_EQ(ow_dim_div(s, ow_dim_add(s, n, 1), 2), OW_DIM_UNKNOWN);
    EXPECT_EQ(ow_dim_div(s, 4, 0), OW_DIM_UNKNOWN);
    EXPECT_EQ(ow_dim_mul(s, INT64_MAX, 2), OW_DIM_UNKNOWN);
    EXPECT_EQ(ow_dim_add(s, n, INT64_MIN), OW_DIM_UNKNOWN);
    EXPECT_EQ(ow_dim_mul(s, n, INT64_MIN), OW_DIM_UNKNOWN);
    EXPECT_TRUE(ow_dim_at_least(s, ow_dim_add(s, n, 2), 1));
    EXPECT_FALSE(ow_dim_at_least(s, n, 1));
    EXPECT_FALSE(ow_dims_same(OW_DIM_UNKNOWN, OW_DIM_UNKNOWN));
}

TEST_F(Dims, BroadcastOfSymbolsIsNeitherOfThem)
{
    const OwDim both = ow_dim_broadcast(s, m, n);
    EXPECT_THAT(both, testing::Not(testing::AnyOf(m, n, OW_DIM_UNKNOWN)));
    EXPECT_EQ(ow_dim_broadcast(s, n, both), both);
    EXPECT_EQ(ow_dim_broadcast(s, 1, n), n);
}

TEST(Tensor, AnyByteButZeroIsTrue)
{
    const OwDim size = 3;
    const OwType type = ow_type_dense(OW_BOOL, 1, &size);
    g_autoptr(GBytes) bytes = g_bytes_new_static("\0\2\xff", size);
    g_autoptr(OwTensor) tensor = ow_tensor_new_from_bytes(&type, bytes, nullptr);
    EXPECT_EQ(std::string(static_cast<const char *>(tensor->view.data), size),
              std::string("\0\1\1", size));
}

TEST(Tensor, AnEmptyOneNeedsAllItsSizesToo)
{
    const OwDim dims[] = {0, OW_DIM_UNKNOWN};
    const OwType type = ow_type_dense(OW_F32, 2, dims);
    EXPECT_EQ(error_of([&] { or_throw(ow_tensor_new, &type, 0, nullptr); }),
              "a tensor cannot have the type dense<f32>[0,?]");
}

TEST(Tensor, HugeSizesAreErrors)
{
    const OwDim dims[] = {INT64_C(1) << 40, INT64_C(1) << 40};
    for (const int rank : {1, 2}) {
        OwType type = ow_type_dense(OW_F32, rank, dims);
        type.dims[0] <<= 22;
        EXPECT_THAT(error_of([&] { or_throw(ow_tensor_new, &type, 0, nullptr); }),
                    HasSubstr("too"));
    }
}

std::string result_type(const std::string &text)
{
    const Model model = parse_model(text);
    g_autofree char *type =
        ow_type_to_string(model->symbols, &model->graph->results->in[0]->fact.type);
    return type;
}

TEST(Inference, ControlFlowKeepsOnlyWhatEveryPathHas)
{
    const std::string inputs = "graph(x: f32[n,2], c: bool[], t: i64[]) ";
    EXPECT_EQ(result_type(inputs + "{ y = If(c) { return x } else { return Concat(x, x, axis=1) };"
                                   "return y }"),
              "dense<f32>[n,?]");
    EXPECT_EQ(result_type(inputs + "{ y = Loop(t, _, x) graph(i, k, v) { return k, Neg(v) };"
                                   "return y }"),
              "dense<f32>[n,2]");
    EXPECT_EQ(result_type(inputs + "{ y = Loop(t, _, x) graph(i, k, v) { return k, Transpose(v) };"
                                   "return y }"),
              "dense<f32>[?,?]");
    EXPECT_EQ(result_type(inputs + "{ y = Loop(t) graph(i, k) { return k, x }; return y }"),
              "dense<f32>[?,n,2]");
}

TEST(Inference, ErrorNamesTheNode)
{
    EXPECT_THAT(error_of([] {
                    parse_model("graph(a: f32[2], b: i32[2]) { y = Add(a, b) @sum; return y }");
                }),
                AllOf(HasSubstr("'sum'"), HasSubstr("one element type")));
}

TEST(Graph, TidyFindsACycle)
{
    const Model model = parse_model("graph(x: f32[2]) { y = Cos(Sin(x)); return y }");
    ow_node_set_input(model->graph->first, 0, model->graph->last->out[0]);
    EXPECT_THAT(error_of([&] { or_throw(ow_model_verify, model.get()); }), HasSubstr("before"));
    EXPECT_THAT(error_of([&] { or_throw(ow_model_tidy, model.get()); }), HasSubstr("own result"));
}

TEST(Graph, CloneOutlivesItsOriginal)
{
    const char *text = "graph(x: f32[n], c: bool[]) { s = com.acme.F(x, mode=\"a\");"
                       "y = If(c) { return s } else { return Add(x, 1.5) }; return y }";
    const Model clone(ow_model_clone(parse_model(text).get()), ow_model_free);
    EXPECT_EQ(canonical_text(clone.get()), canonical_text(text));
}

// Or each program that is compiled from a model would leave its backend's rules behind.
TEST(Graph, WhatACloneKeepsGoesWithItAndItsOwnClones)
{
    const Model original = parse_model("graph(x: f32[2]) { return x }");
    Model clone(ow_model_clone(original.get()), ow_model_free);
    bool gone = false;
    ow_model_keep(clone.get(), &gone, [](void *flag) { *static_cast<bool *>(flag) = true; });
    Model second(ow_model_clone(clone.get()), ow_model_free);
    clone.reset();
    EXPECT_FALSE(gone);
    second.reset();
    EXPECT_TRUE(gone);
}

} // namespace
