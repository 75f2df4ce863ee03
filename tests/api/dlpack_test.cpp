// Dense tensors to and from DLPack.
#include "ir/sparse.h"
#include "support/tensors.hpp"

#include <cstring>
#include <dlpack/dlpack.h>
#include <gmock/gmock.h>
#include <openwork/dlpack.h>

namespace
{

using testing::HasSubstr;

// Another library's i32 array over the numbers from 0.
struct Array {
    int32_t numbers[8] = {0, 1, 2, 3, 4, 5, 6, 7};
    std::vector<int64_t> shape, strides;
    int deletions = 0;
    DLManagedTensor managed;

    explicit Array(std::vector<int64_t> sizes, std::vector<int64_t> steps = {}, uint64_t first = 0)
        : shape(std::move(sizes)), strides(std::move(steps))
    {
        managed = {
            {numbers,
             {kDLCPU, 0},
             static_cast<int>(shape.size()),
             {kDLInt, 32, 1},
             shape.data(),
             strides.empty() ? nullptr : strides.data(),
             first * sizeof(int32_t)},
            this,
            [](DLManagedTensor *self) { static_cast<Array *>(self->manager_ctx)->deletions++; }};
    }

    Tensor take()
    {
        return own(or_throw(ow_tensor_new_from_dlpack, &managed));
    }
};

void expect_elements(const Tensor &tensor, const char *text)
{
    EXPECT_EQ(text_of(tensor), text_of(parse_tensor(text)));
}

TEST(Dlpack, SharesRowMajorElementsUntilTheTensorEnds)
{
    Array array({2, 1, 3}, {3, 99, 1}, 2);
    Tensor tensor = array.take();
    EXPECT_EQ(tensor->view.data, array.numbers + 2);
    expect_elements(tensor, "i32[2,1,3]{2, 3, 4, 5, 6, 7}");
    EXPECT_EQ(array.deletions, 0);
    tensor.reset();
    EXPECT_EQ(array.deletions, 1);
}

TEST(Dlpack, CopiesWhatIsStridedOrNotAligned)
{
    Array transposed({3, 2}, {1, 3}), reversed({2, 2}, {-4, -1}, 7), repeated({2, 2}, {0, 2});
    expect_elements(transposed.take(), "i32[3,2]{0, 3, 1, 4, 2, 5}");
    expect_elements(reversed.take(), "i32[2,2]{7, 6, 3, 2}");
    expect_elements(repeated.take(), "i32[2,2]{0, 2, 0, 2}");
    EXPECT_EQ(transposed.deletions, 1);

    Array shifted({});
    shifted.managed.dl_tensor.byte_offset = 1;
    const int32_t number = -5;
    std::memcpy(reinterpret_cast<char *>(shifted.numbers) + 1, &number, sizeof number);
    const Tensor scalar = shifted.take();
    EXPECT_EQ(shifted.deletions, 1);
    expect_elements(scalar, "i32[]{-5}");
}

TEST(Dlpack, RefusesWhatItCannotReadAndStillDeletesIt)
{
    const std::pair<void (*)(DLTensor &), const char *> cases[] = {
        {[](DLTensor &t) { t.device.device_type = kDLCUDA; }, "copy it to the CPU"},
        {[](DLTensor &t) { t.dtype.lanes = 4; }, "4 lanes"},
        {[](DLTensor &t) {
             t.dtype = {kDLComplex, 64, 1};
         },
         "type code 5"},
        {[](DLTensor &t) { t.dtype.bits = 4; }, "4 bits"},
        {[](DLTensor &t) { t.ndim = 13; }, "rank 13"},
        {[](DLTensor &t) { t.shape = nullptr; }, "impossible shape"},
        {[](DLTensor &t) { t.shape[0] = -2; }, "impossible shape"},
        {[](DLTensor &t) { t.shape[0] = INT64_MAX; }, "impossible shape"},
        {[](DLTensor &t) { t.data = nullptr; }, "no data"},
    };
    for (const auto &[spoil, message] : cases) {
        Array array({2, 3});
        spoil(array.managed.dl_tensor);
        EXPECT_THAT(error_of([&] { array.take(); }), HasSubstr(message));
        EXPECT_EQ(array.deletions, 1) << message;
    }
}

TEST(Dlpack, LendsATensorOfEachElementTypeBeyondItsLastReference)
{
    for (const std::string dtype : {"f16", "bf16", "f32", "f64", "i8", "i16", "i32", "i64", "u8",
                                    "u16", "u32", "u64", "bool"}) {
        const std::string text = dtype + "[2,3]{1, 0, 0, 1, 1, 0}";
        DLManagedTensor *lent = or_throw(ow_tensor_to_dlpack, parse_tensor(text).get());
        const void *data = lent->dl_tensor.data;
        EXPECT_EQ(lent->dl_tensor.strides[0], 3);
        const Tensor back = own(or_throw(ow_tensor_new_from_dlpack, lent));
        EXPECT_EQ(back->view.data, data);
        expect_elements(back, text.c_str());
    }
    DLManagedTensor *empty = or_throw(ow_tensor_to_dlpack, parse_tensor("f32[0,3]{}").get());
    expect_elements(own(or_throw(ow_tensor_new_from_dlpack, empty)), "f32[0,3]{}");
}

TEST(Dlpack, RefusesASparseTensor)
{
    const Tensor dense = parse_tensor("f32[1,2]{0, 1}");
    const Tensor sparse = own(or_throw(ow_tensor_convert, dense.get(), OW_CSR, nullptr));
    EXPECT_THAT(error_of([&] { or_throw(ow_tensor_to_dlpack, sparse.get()); }),
                HasSubstr("the tensor is csr"));
}

} // namespace
