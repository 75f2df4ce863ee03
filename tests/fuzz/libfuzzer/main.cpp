// The fuzz targets under libFuzzer, which leaves the flags that start with two dashes to this file:
//
//   fuzzer --list
//   fuzzer --target=NAME --collect=CORPUS [FOLDER...]   writes the seeds of the tree and the
//   folders fuzzer --target=NAME [--all] [libFuzzer's arguments]   --all skips no costly step
#include "fuzz/targets.hpp"

#include <cstring>
#include <fstream>
#include <glib.h>
#include <iostream>

extern "C" size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

namespace
{

const Target *target;
Effort effort = Effort::some;

const char *find_flag(char **argv, const char *prefix)
{
    for (; *argv; argv++)
        if (g_str_has_prefix(*argv, prefix))
            return *argv + std::strlen(prefix);
    return nullptr;
}

void collect(const std::filesystem::path &corpus, char **arguments)
{
    std::vector<std::string> seeds = target->find_seeds();
    for (; *arguments; arguments++)
        if (**arguments != '-')
            for (const std::string &seed : target->find_seeds(*arguments))
                seeds.push_back(seed);
    std::filesystem::create_directories(corpus);
    for (const std::string &seed : seeds)
        std::ofstream(corpus / ("seed-" + std::to_string(std::hash<std::string>()(seed)))) << seed;
}

std::string text_of(const uint8_t *data, size_t size)
{
    return {reinterpret_cast<const char *>(data), size};
}

size_t deliver(const std::string &input, uint8_t *out, size_t capacity)
{
    return input.copy(reinterpret_cast<char *>(out), capacity);
}

} // namespace

extern "C" int LLVMFuzzerInitialize(int *, char ***arguments)
{
    char **argv = *arguments + 1;
    const char *name = find_flag(argv, "--target=");
    for (const Target &each : fuzz_targets()) {
        if (!name)
            std::cout << each.name << std::endl;
        else if (each.name == name)
            target = &each;
    }
    if (name && !target)
        std::cerr << "fuzzer: there is no target '" << name << "'; see --list\n";
    if (!target)
        std::quick_exit(find_flag(argv, "--list") ? EXIT_SUCCESS : EXIT_FAILURE);
    if (const char *corpus = find_flag(argv, "--collect=")) {
        collect(corpus, argv);
        std::quick_exit(EXIT_SUCCESS);
    }
    if (find_flag(argv, "--all"))
        effort = Effort::all;
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    target->run(text_of(data, size), effort);
    return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity,
                                          unsigned seed)
{
    Dice dice(seed);
    if (dice.one_in(5))
        return LLVMFuzzerMutate(data, size, capacity);
    const std::string input = text_of(data, size);
    return deliver(target->mutate(input, input, dice), data, capacity);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *donor,
                                            size_t donor_size, uint8_t *out, size_t capacity,
                                            unsigned seed)
{
    Dice dice(seed);
    return deliver(target->mutate(text_of(data, size), text_of(donor, donor_size), dice), out,
                   capacity);
}
