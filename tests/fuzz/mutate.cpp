// Mutations of numbers, text and arrays of integers.
#include "fuzz/mutate.hpp"

#include <algorithm>
#include <cstring>
#include <glib.h>
#include <vector>

namespace
{

using Span = std::string_view;

bool is_in_word(char c)
{
    return g_ascii_isalnum(c) || c == '_' || c == '.' || c == '-';
}

bool is_number(Span word)
{
    return g_ascii_isdigit(word[word.size() > 1 && word[0] == '-']);
}

std::vector<Span> find_words(Span text, bool numbers)
{
    std::vector<Span> words;
    const char *at = text.data(), *const end = at + text.size();
    while (at < end) {
        const char *start = at;
        while (at < end && is_in_word(*at))
            at++;
        if (at == start)
            at++;
        else if (is_number({start, at}) == numbers)
            words.emplace_back(start, at);
    }
    return words;
}

// What stands between two of the `marks`, with the second one.
Span pick_phrase(Span text, Span marks, Dice &dice)
{
    const size_t middle = dice.below(text.size());
    const size_t start = middle ? text.find_last_of(marks, middle - 1) + 1 : 0;
    const size_t end = text.find_first_of(marks, middle);
    return text.substr(start, end == text.npos ? end : end + 1 - start);
}

std::string replace(const std::string &text, Span old, Span with)
{
    return std::string(text).replace(old.data() - text.data(), old.size(), with);
}

std::string spell_number(Span old, Dice &dice)
{
    static const char *const odd[] = {"nan",   "inf",  "-inf",   "1e39",
                                      "-1e30", "1e19", "1e-320", "0.5",
                                      "-0.0",  "?",    "",       "18446744073709551616"};
    if (dice.one_in(8))
        return dice.pick(odd);
    return std::to_string(
        mutate_number(g_ascii_strtoll(std::string(old).c_str(), nullptr, 10), dice));
}

// Prefers a word that stands where `old` does: between the same two characters.
Span pick_like(const std::string &text, Span old, const std::string &donor, Dice &dice)
{
    const auto before = [](const std::string &whole, Span word) {
        return word.data() > whole.data() ? word.data()[-1] : '\n';
    };
    const std::vector<Span> words = find_words(donor, false);
    Span word;
    for (int tries = 0; tries < 16 && !words.empty(); tries++) {
        word = dice.pick(words);
        if (word != old && *word.end() == *old.end() && before(donor, word) == before(text, old) &&
            g_ascii_isupper(word[0]) == g_ascii_isupper(old[0]))
            break;
    }
    return word;
}

std::vector<Span> find_sizes(const std::string &graph)
{
    std::vector<Span> sizes;
    for (size_t open = 0; (open = graph.find('[', open + 1)) != graph.npos;) {
        const Span list = Span(graph).substr(open, graph.find_first_of("[]", open + 1) - open);
        for (const bool numbers : {true, false})
            for (const Span size : find_words(list, numbers))
                sizes.push_back(size);
    }
    std::ranges::sort(sizes, std::greater(), &Span::data);
    return sizes;
}

// Changes a size wherever it stands in brackets, so that operands still fit each other.
std::string resize(const std::string &graph, int64_t size, Dice &dice)
{
    const std::vector<Span> sizes = find_sizes(graph);
    const Span old = sizes.empty() ? "" : dice.pick(sizes);
    std::string resized = graph;
    for (const Span each : sizes)
        if (each == old && !dice.one_in(16))
            resized.replace(each.data() - graph.data(), each.size(), std::to_string(size));
    return resized;
}

} // namespace

int64_t mutate_number(int64_t number, Dice &dice)
{
    static const int bits[] = {7, 8, 15, 16, 31, 31, 32, 32, 40, 61, 62, 62, 63, 63, 63};
    const uint64_t step = dice.below(3) - 1;
    switch (dice.below(4)) {
    case 0:
        return int64_t(uint64_t(number) + (step ? step : number));
    case 1:
        return int64_t(dice.below(3)) - 1;
    case 2:
        return int64_t(dice.below(24)) - 6;
    default:
        const uint64_t edge = (UINT64_C(1) << dice.pick(bits)) + step;
        return int64_t(dice.one_in(4) ? -edge : edge);
    }
}

std::string mutate_text(const std::string &file, const std::string &donor, Dice &dice)
{
    const uint64_t kind = dice.below(10);
    const std::vector<Span> words = find_words(file, kind < 5);
    if (kind < 8 && !words.empty()) {
        const Span old = dice.pick(words);
        if (kind < 5)
            return replace(file, old, spell_number(old, dice));
        return replace(file, old, pick_like(file, old, donor, dice));
    }
    static const char *const marks[] = {"\n", "\n", ",", ",([{", " ", ">", ";\n"};
    const char *mark = dice.pick(marks);
    const Span old = pick_phrase(file, mark, dice);
    const std::string other(pick_phrase(donor, mark, dice));
    const std::string choices[] = {"", other, std::string(old).append(old),
                                   other + std::string(old)};
    return replace(file, old, dice.pick(choices));
}

// Only a tensor that is empty or sparse can have a huge size, so some changes bring a 0 along.
std::string mutate_graph(const std::string &file, const std::string &donor, Dice &dice)
{
    if (!dice.one_in(3))
        return mutate_text(file, donor, dice);
    const std::string resized = resize(file, mutate_number(16, dice) & INT64_MAX, dice);
    return dice.one_in(2) ? resize(resized, 0, dice) : resized;
}

std::string mutate_binary(const std::string &file, const std::string &donor, Dice &dice)
{
    static const size_t widths[] = {1, 1, 2, 4, 4, 4, 4, 8};
    const size_t width = dice.pick(widths);
    if (file.size() < width || dice.one_in(64))
        return file.substr(0, dice.below(file.size())) + donor.substr(dice.below(donor.size()));
    // A small number is more likely a size or an index than a weight.
    size_t place = 0;
    int64_t number = 0;
    for (uint64_t tries = dice.below(6) + 1; tries > 0; tries--) {
        place = dice.one_in(4) ? dice.below(file.size() - width + 1)
                               : dice.below(file.size() / width) * width;
        std::memcpy(&number, &file[place], width);
        if (number > 0 && number < 64)
            break;
    }
    number = mutate_number(number, dice);
    return std::string(file).replace(place, width, reinterpret_cast<const char *>(&number), width);
}
