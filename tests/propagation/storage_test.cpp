// Building, checking and converting sparse tensors, and the operators on every format.
#include "harness.hpp"

#include "ir/sparse.h"

#include <array>
#include <gmock/gmock.h>
#include <map>
#include <random>

namespace
{

using testing::HasSubstr;
using Numbers = std::vector<int64_t>;

OwType sparse_type(OwFormat format, const Numbers &dims)
{
    OwType type = ow_type_dense(OW_I32, static_cast<int>(dims.size()), dims.data());
    type.format = format;
    type.block[0] = type.block[1] = format == OW_BSR ? 2 : 0;
    return type;
}

Tensor from_coo(const OwType &type, const Numbers &coords, const std::vector<int32_t> &values,
                OwDuplicates duplicates = OW_DUPLICATES_ADD)
{
    return {or_throw(ow_sparse_new_from_coo, &type, static_cast<int64_t>(values.size()),
                     coords.data(), values.data(), duplicates),
            ow_tensor_unref};
}

std::map<Numbers, int32_t> nonzeros_of(const Tensor &tensor)
{
    const OwView &view = tensor->view;
    Numbers coords(view.type.rank * view.count);
    ow_sparse_get_coords(&view, coords.data());
    std::map<Numbers, int32_t> entries;
    for (int64_t i = 0; i < view.count; i++) {
        Numbers at;
        for (int axis = 0; axis < view.type.rank; axis++)
            at.push_back(coords[axis * view.count + i]);
        if (const int32_t value = static_cast<const int32_t *>(view.data)[i])
            entries[at] = value;
    }
    return entries;
}

bool is_canonical(const Tensor &tensor)
{
    return Tensor(or_throw(ow_sparse_canonicalize, tensor.get()), ow_tensor_unref) == tensor;
}

// `limits` bound the coordinates, so that some of a huge tensor's entries coincide.
void check_building(OwFormat format, const Numbers &dims, const Numbers &limits, size_t count)
{
    std::mt19937_64 rng(count);
    Numbers coords(dims.size() * count);
    std::vector<int32_t> values;
    std::map<Numbers, int32_t> sums, lasts;
    for (size_t i = 0; i < count; i++) {
        Numbers at;
        for (size_t axis = 0; axis < dims.size(); axis++) {
            at.push_back(static_cast<int64_t>(rng() % limits[axis]) * (dims[axis] / limits[axis]));
            coords[axis * count + i] = at.back();
        }
        values.push_back(static_cast<int32_t>(1 + rng() % 100));
        sums[at] += lasts[at] = values.back();
    }
    const Tensor added = from_coo(sparse_type(format, dims), coords, values);
    EXPECT_TRUE(is_canonical(added));
    EXPECT_EQ(nonzeros_of(added), sums);
    EXPECT_EQ(nonzeros_of(from_coo(sparse_type(format, dims), coords, values, OW_DUPLICATES_LAST)),
              lasts);
}

TEST(SparseStorage, SortsEntriesAndMergesDuplicates)
{
    for (const OwFormat format : {OW_CSR, OW_CSC, OW_COO, OW_BSR}) {
        for (const size_t count : {0, 1, 7, 3000}) {
            SCOPED_TRACE(std::string(ow_format_name(format)) + " " + std::to_string(count));
            check_building(format, {6, 40}, {6, 40}, count);
            check_building(format, {3, 2, 4, 6}, {3, 2, 4, 6}, count);
            check_building(format, {1000, 1000}, {1, 1000}, count);
        }
    }
}

TEST(SparseStorage, CooTakesNoMemoryForItsSizes)
{
    const int64_t huge = INT64_C(1) << 50;
    check_building(OW_COO, {huge, huge, huge}, {5, 5, 5}, 400);
}

TEST(SparseStorage, ConvertsBetweenAllFormats)
{
    const Tensor dense = parse_tensor("i32[2,2,4]{0,1,0,0, 0,0,0,2, 0,0,0,0, 3,4,0,0}");
    const std::array<int32_t, 2> block{2, 2};
    const auto in_format = [&](const Tensor &tensor, OwFormat format) {
        return Tensor(or_throw(ow_tensor_convert, tensor.get(), format, block.data()),
                      ow_tensor_unref);
    };
    for (const OwFormat from : {OW_CSR, OW_CSC, OW_COO, OW_BSR}) {
        for (const OwFormat to : {OW_CSR, OW_CSC, OW_COO, OW_BSR}) {
            const Tensor converted = in_format(in_format(dense, from), to);
            EXPECT_EQ(converted->view.count, from == OW_BSR || to == OW_BSR ? 12 : 4);
            EXPECT_EQ(difference(converted, dense), "") << from << " to " << to;
        }
    }
}

TEST(SparseStorage, NamesTheEntryAtFault)
{
    const OwType type = sparse_type(OW_CSR, {2, 3});
    EXPECT_THAT(error_of([&] {
                    from_coo(type, {0, 1, 2, 3}, {5, 6});
                }),
                HasSubstr("entry 1 has the index 3, which is out of range for axis 1"));
    EXPECT_THAT(error_of([&] {
                    from_coo(type, {1, 0, 1, 2, 0, 2}, {5, 6, 7}, OW_DUPLICATES_ERROR);
                }),
                HasSubstr("entry 2 is a duplicate of entry 0"));
    EXPECT_THAT(error_of([&] {
                    from_coo(sparse_type(OW_BSR, {2, 3}), {}, {});
                }),
                HasSubstr("do not divide"));
    EXPECT_THAT(error_of([&] { from_coo(sparse_type(OW_CSC, {3}), {}, {}); }),
                HasSubstr("use coo for a vector"));
}

Tensor checked_csr(Numbers indptr, Numbers indices)
{
    std::vector<int32_t> values{1, 2, 3};
    const OwView view{
        sparse_type(OW_CSR, {2, 3}), 3, values.data(), {indptr.data(), 8}, {indices.data(), 8}};
    const Tensor given(ow_tensor_new_from_view(&view, nullptr, nullptr, nullptr), ow_tensor_unref);
    return convert({or_throw(ow_sparse_canonicalize, given.get()), ow_tensor_unref}, OW_DENSE);
}

TEST(SparseStorage, ChecksTensorsFromOutside)
{
    EXPECT_EQ(difference(checked_csr({0, 3, 3}, {2, 0, 2}), parse_tensor("i32[2,3]{2,0,4,0,0,0}")),
              "");
    EXPECT_THAT(error_of([] { checked_csr({1, 2, 3}, {0, 1, 2}); }), HasSubstr("starts at 1"));
    EXPECT_THAT(error_of([] {
                    checked_csr({0, 9, 3}, {0, 1, 2});
                }),
                HasSubstr("falls from 9 to 3"));
    EXPECT_THAT(error_of([] { checked_csr({0, 1, 2}, {0, 1, 2}); }), HasSubstr("ends at 2"));
    EXPECT_THAT(error_of([] { checked_csr({0, 1, 3}, {0, -1, 2}); }), HasSubstr("out of range"));
}

// An expression of `s`, which holds [[1, ., ., .], [., ., -2, 3]] in each format in turn.
struct Case {
    const char *expression, *expected;
};

const std::vector<Case> cases_for_any_format{
    {"sparse.MatMul(s, [1.0, 10.0, 100.0, 1000.0])", "f32[2]{1, 2800}"},
    {"sparse.MatMul(f32[2,1,2]{1, 0, 1, 2}, s)", "f32[2,1,4]{1,0,0,0, 1,0,-4,6}"},
    {"sparse.SpGEMM(s, sparse.Transpose(s))", "f32[2,2]{1, 0, 0, 13}"},
    {"sparse.Conv(f32[1,2,3]{1,2,3, 4,5,6}, s, [10.0, 20.0], kernel_shape=[2])",
     "f32[1,2,2]{11, 12, 27, 28}"},
    {"sparse.WithValues(s, Mul(sparse.Values(s), sparse.Sample(s, [1.0, 2.0, 3.0, 4.0])))",
     "f32[2,4]{1,0,0,0, 0,0,-6,12}"},
    {"sparse.WithValues(s, Mul(sparse.Values(s), sparse.SDDMM(s, f32[2,1]{1, 2}, "
     "f32[1,4]{1,2,3,4})))",
     "f32[2,4]{1,0,0,0, 0,0,-12,24}"},
    {"sparse.Sample(csr<f32>[2,4]{0,1,0,0, 0,0,0,1}, s)", "f32[2]{0, 3}"},
    {"sparse.Union(s, csr<f32>[2,4]{0,9,0,0, 0,0,0,9})", "f32[2,4]{1,0,0,0, 0,0,-2,3}"},
    {"sparse.Intersect(s, csr<f32>[2,4]{0,9,0,0, 0,0,0,9})", "f32[2,4]{0,0,0,0, 0,0,0,3}"},
    {"sparse.Reduce(s, op=\"min\", axes=[1])", "f32[2,1]{0, -2}"},
    {"sparse.Reduce(s, op=\"argmin\", axes=[-1], keepdims=0, last=1)", "i64[2]{3, 2}"},
    {"sparse.Reshape(s, [4, 2])", "f32[4,2]{1,0,0,0, 0,0,-2,3}"},
    {"sparse.Expand(s, [2, 1, 1])", "f32[2,2,4]{1,0,0,0, 0,0,-2,3, 1,0,0,0, 0,0,-2,3}"},
    {"sparse.Slice(s, [3], [-9], [1], [-3])", "f32[2,2]{0, 1, 3, 0}"},
    {"sparse.Concat(s, coo<f32>[2,1]{0, 7}, axis=1)", "f32[2,5]{1,0,0,0,0, 0,0,-2,3,7}"},
    {"sparse.Gather(s, [-1, 0, 3], axis=1)", "f32[2,3]{0, 1, 0, 3, 0, 3}"},
};

Tensor evaluate(const std::string &expression, const std::string &format, const char *backend)
{
    const Model model =
        parse_model("graph(x: f32[2,4]) { s = sparse.FromDense(x, format=" + format +
                    "); y = " + expression + "; return y }");
    return run(model, {parse_tensor("f32[2,4]{1,0,0,0, 0,0,-2,3}")}, backend)[0];
}

TEST(SparseOperators, TakeEveryFormat)
{
    for (const char *format : {R"("csr")", R"("csc")", R"("coo")", R"("bsr", block=[2, 2])"})
        for (const char *backend : {"reference", "cpu"})
            for (const Case &c : cases_for_any_format)
                EXPECT_EQ(
                    difference(evaluate(c.expression, format, backend), parse_tensor(c.expected)),
                    "")
                    << c.expression << " as " << format << " on " << backend;
}

TEST(SparseOperators, GiveTheirDocumentedResults)
{
    const std::vector<Case> cases{
        {"sparse.FromCoo([1.0, 2.0, 4.0], [2, 2], [-1, 0, 1], [0, 1, -2], wrap=1)",
         "f32[2,2]{0, 2, 5, 0}"},
        {"sparse.FromCoo([1.0, 2.0], [2], [1, 1], duplicates=\"last\")", "f32[2]{0, 2}"},
        {"sparse.FromCsr(1.0, [2, 1, 2], [1, 3, 3], [9, 1, 1, 9])", "f32[2,1,2]{0, 2, 0, 0}"},
        {"sparse.Indices(sparse.Convert(s, format=\"csc\"))", "i64[2,3]{0, 1, 1, 0, 2, 3}"},
        {"sparse.Pool(csr<f32>[2,2]{-5, 9, 0, 0}, x, op=\"max\")",
         "f32[2,4]{1,0,0,3, -inf,-inf,-inf,-inf}"},
        {"sparse.MatMul(csr<i8>[1,2]{-100, 100}, u8[2]{255, 1})", "i32[1]{-25400}"},
        {"sparse.MatMul([0.5, 2.0], csr<i16>[2,1]{300, 0})", "f32[1]{150}"},
        {"sparse.Reduce(sparse.WithValues(s, sparse.Values(s), fill=2), op=\"prod\", axes=[1])",
         "f32[2,1]{8, -24}"},
        // An absent entry ignores NaN, a stored one spreads it, and a stored zero is stored.
        {"sparse.MatMul(s, [2.0, nan, nan, 1.0])", "f32[2]{2, nan}"},
        {"sparse.MatMul(sparse.FromCoo(0.0, [1, 1], [0], [0]), [inf])", "f32[1]{nan}"},
    };
    for (const char *backend : {"reference", "cpu"})
        for (const Case &c : cases)
            EXPECT_EQ(
                difference(evaluate(c.expression, R"("csr")", backend), parse_tensor(c.expected)),
                "")
                << c.expression << " on " << backend;
}

TEST(SparseOperators, RefuseWhatDoesNotFit)
{
    const std::vector<Case> cases{
        {"sparse.FromCoo(1.0, [2], [-1])", "out of range"},
        {"sparse.FromCoo(1.0, [2], [-3], wrap=1)", "the index -3"},
        {"sparse.FromCoo(1.0, [-2], [0])", "negative size"},
        {"sparse.FromCoo([1.0, 2.0], [2], [0])", "one value for each entry"},
        {"sparse.FromCoo(1.0, [2, 2], [0], [0, 1])", "as many coordinates"},
        {"sparse.FromCoo(1.0, [2], [0, 0], duplicates=\"error\")", "duplicate"},
        {"sparse.FromCoo(1.0, [4000000000000000, 2], [0], [0], format=\"csr\")", "memory"},
        {"sparse.FromCsr(1.0, [2, 2], [0, 1], [0])", "one element more"},
        {"sparse.FromCsr(1.0, [2, 2], [1, 0, 1], [0])", "offsets never fall"},
        {"sparse.FromCsr(1.0, [1, 2], [0, 2], [0])", "between 0 and 1"},
        {"sparse.WithValues(s, [1.0])", "1 values for 3 entries"},
        {"sparse.Sample(s, [1.0, 2.0])", "broadcasts"},
        {"sparse.MatMul(s, s)", "one sparse operand and one dense"},
        {"sparse.MatMul(sparse.WithValues(s, sparse.Values(s), fill=1), Transpose(x))", "fill 0"},
        {"sparse.Conv(f32[1,1,3]{1,2,3}, s, kernel_shape=[3])", "kernel_shape"},
        {"sparse.Concat(s, sparse.WithValues(s, sparse.Values(s), fill=1), axis=0)", "one fill"},
        {"sparse.Gather(s, [2])", "out of range"},
        {"sparse.Values(x)", "sparse first operand"},
    };
    for (const Case &c : cases)
        EXPECT_THAT(error_of([&] { evaluate(c.expression, R"("csr")", "reference"); }),
                    HasSubstr(c.expected))
            << c.expression;
}

// The runner reuses its buffers, which the first run leaves full of NaN.
TEST(SparseOperators, OverwriteTheirResults)
{
    const Model model = sparsify(parse_model("graph(a: f32[2,2], x: f32[2,3]) {"
                                             " y = MatMul(Transpose(a), x); return y }"),
                                 {"csr"});
    const Tensors spoilt{parse_tensor("f32[2,2]{1, 1, 1, 1}"),
                         parse_tensor("f32[2,3]{nan,nan,nan, 1,2,3}")};
    const Tensors clean{parse_tensor("f32[2,2]{0, 0, 0, 2}"), spoilt[1]};
    for (const char *backend : {"reference", "cpu"})
        EXPECT_EQ(difference(run_in_turn(model, {spoilt, clean}, backend)[0],
                             parse_tensor("f32[2,3]{0,0,0, 2,4,6}")),
                  "");
}

} // namespace
