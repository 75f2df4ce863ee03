// Seeded random choices.
#pragma once

#include <iterator>
#include <random>

class Dice
{
  public:
    explicit Dice(uint64_t seed) : engine(seed)
    {
    }

    // 0 if `limit` is.
    uint64_t below(uint64_t limit)
    {
        return limit ? engine() % limit : 0;
    }

    bool one_in(uint64_t count)
    {
        return below(count) == 0;
    }

    template <typename Items> auto &pick(Items &items)
    {
        return items[below(std::size(items))];
    }

  private:
    std::mt19937_64 engine;
};
