// Checking the indices of a compressed tensor that comes from outside.
#include "ir/sparse.h"
#include "support/tensors.hpp"

#include <gtest/gtest.h>
#include <random>
#include <vector>

namespace
{

enum class Verdict { Canonical, Unsorted, OutOfRange };

template <typename Index> struct Pattern {
    int64_t columns;
    std::vector<Index> indptr{0}, indices;

    Verdict by_definition() const
    {
        Verdict verdict = Verdict::Canonical;
        for (size_t row = 0; row + 1 < indptr.size(); row++) {
            for (Index i = indptr[row]; i < indptr[row + 1]; i++) {
                if (indices[i] < 0 || indices[i] >= columns)
                    return Verdict::OutOfRange;
                if (i > indptr[row] && indices[i] <= indices[i - 1])
                    verdict = Verdict::Unsorted;
            }
        }
        return verdict;
    }

    Verdict by_library()
    {
        std::vector<float> values(indices.size(), 1);
        OwView view = {.count = std::ssize(indices),
                       .data = values.data(),
                       .indptr = {indptr.data(), sizeof(Index)},
                       .indices = {indices.data(), sizeof(Index)}};
        view.type = {OW_F32, OW_CSR, 2, 0, {}, 0, {std::ssize(indptr) - 1, columns}};
        const Tensor given = own(ow_tensor_new_from_view(&view, nullptr, nullptr, nullptr));
        const Tensor result = own(ow_sparse_canonicalize(given.get(), nullptr));
        if (!result)
            return Verdict::OutOfRange;
        return result == given ? Verdict::Canonical : Verdict::Unsorted;
    }
};

template <typename Index> void check_with_one_index_changed()
{
    using Limits = std::numeric_limits<Index>;
    for (uint32_t seed = 0; seed < 1000; seed++) {
        std::mt19937 rng(seed);
        Pattern<Index> pattern = {.columns = static_cast<int64_t>(1 + rng() % 30)};
        for (size_t rows = 1 + rng() % 120; rows > 0; rows--) {
            for (Index column = rng() % 40; column < pattern.columns; column += 1 + rng() % 3)
                pattern.indices.push_back(column);
            pattern.indptr.push_back(static_cast<Index>(pattern.indices.size()));
        }
        ASSERT_EQ(pattern.by_library(), Verdict::Canonical) << "seed " << seed;
        if (pattern.indices.empty())
            continue;
        Index &index = pattern.indices[rng() % pattern.indices.size()];
        const Index changes[] = {index - 1, index + 1,     static_cast<Index>(pattern.columns),
                                 -1,        Limits::min(), Limits::max()};
        index = changes[rng() % std::size(changes)];
        ASSERT_EQ(pattern.by_library(), pattern.by_definition()) << "seed " << seed;
    }
}

TEST(Canonical, FindsAnySingleFaultAtBothWidths)
{
    check_with_one_index_changed<int32_t>();
    check_with_one_index_changed<int64_t>();
}

} // namespace
