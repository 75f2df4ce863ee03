// The table of targets, and how an input stands for several files.
#include "fuzz/targets.hpp"

#include "fuzz/harvest.hpp"
#include "support/paths.hpp"

#include <algorithm>
#include <glib.h>

namespace fs = std::filesystem;

namespace
{

const std::string separator = "\n--- next file ---\n";
constexpr size_t max_seed_bytes = 32 << 10;

std::vector<std::string> split(std::string_view input, size_t count)
{
    std::vector<std::string> files;
    while (files.size() + 1 < count) {
        const size_t end = std::min(input.find(separator), input.size());
        files.emplace_back(input.substr(0, end));
        input.remove_prefix(std::min(end + separator.size(), input.size()));
    }
    files.emplace_back(input);
    return files;
}

std::string join(const std::vector<std::string> &files)
{
    std::string input = files[0];
    for (size_t i = 1; i < files.size(); i++)
        input += separator + files[i];
    return input;
}

std::vector<std::string> list_files(const fs::path &folder)
{
    std::vector<std::string> paths;
    for (const fs::directory_entry &entry : fs::recursive_directory_iterator(folder))
        if (entry.is_regular_file())
            paths.push_back(entry.path());
    std::sort(paths.begin(), paths.end());
    return paths;
}

std::string read_match(const std::vector<std::string> &paths, const std::string &pattern)
{
    for (const std::string &path : paths)
        if (g_pattern_match_simple(pattern.c_str(), path.c_str()))
            return read_text(path);
    return "";
}

} // namespace

const std::vector<Target> &fuzz_targets()
{
    static const std::vector<Target> targets = {
        {"onnx",
         {{"model.onnx", mutate_protobuf, ".onnx"}, {"weights.bin", mutate_binary, ".bin"}},
         exercise_model},
        {"tflite", {{"model.tflite", mutate_binary, ".tflite"}}, exercise_model},
        {"graphdef", {{"model.pb", mutate_protobuf, ".pb"}}, exercise_model},
        {"pbtxt", {{"model.pbtxt", mutate_text, ".pbtxt"}}, exercise_model},
        {"savedmodel",
         {{"saved_model.pb", mutate_protobuf, "saved_model.pb"},
          {"variables/variables.index", mutate_binary, "variables/variables.index"},
          {"variables/variables.data-00000-of-00001", mutate_binary, "variables/*.data-00000-*"}},
         exercise_model},
        {"mxnet",
         {{"model-symbol.json", mutate_text, "-symbol.json"},
          {"model-0000.params", mutate_binary, "-0*.params"}},
         exercise_model},
        {"mindir", {{"model.mindir", mutate_protobuf, ".mindir"}}, exercise_model},
        {"openvino",
         {{"model.xml", mutate_text, ".xml"}, {"model.bin", mutate_binary, ".bin"}},
         exercise_model},
        {"ow", {{"model.ow", mutate_safetensors, ".ow"}}, exercise_model},
        {"owt", {{"model.owt", mutate_graph, ".owt"}}, exercise_model, harvest_graphs},
        {"npy", {{"tensor.npy", mutate_npy, ".npy"}}, exercise_tensors},
        {"npz", {{"tensors.npz", mutate_npz, ".npz"}}, exercise_tensors},
        {"params", {{"tensors.params", mutate_binary, ".params"}}, exercise_tensors},
        {"safetensors",
         {{"tensors.safetensors", mutate_safetensors, ".safetensors"}},
         exercise_tensors},
        {"mtx", {{"matrix.mtx", mutate_text, ".mtx"}}, exercise_tensors},
        {"gzip", {{"matrix.mtx.gz", mutate_gzip, ".gz"}}, exercise_tensors},
        {"smtx", {{"matrix.smtx", mutate_text, ".smtx"}}, exercise_tensors},
        {"table", {{"table.csv", mutate_text, ".csv"}}, exercise_tensors},
        {"edges", {{"edges.txt", mutate_text, ".edges"}}, exercise_edges},
        {"rules_xml", {{"rules.xml", mutate_text, ".rules.xml"}}, exercise_rules, harvest_rules},
        {"rules_json", {{"rules.json", mutate_text, ".rules.json"}}, exercise_rules},
        {"manifest", {{"manifest.json", mutate_text, ".manifest.json"}}, exercise_manifest},
    };
    return targets;
}

bool Target::run(const std::string &input, Effort effort) const
{
    g_log_set_always_fatal(GLogLevelFlags(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING));
    const TempDir folder;
    const std::vector<std::string> files = split(input, parts.size());
    for (size_t i = 0; i < parts.size(); i++) {
        folder.write(parts[i].name, files[i]);
    }
    // The input seeds the choices, so that it always does the same.
    Session session{folder.path(parts[0].name), effort, Dice(std::hash<std::string>()(input))};
    return exercise(session);
}

std::string Target::mutate(const std::string &input, const std::string &donor, Dice &dice) const
{
    std::vector<std::string> files = split(input, parts.size());
    size_t i = dice.one_in(3) ? dice.below(parts.size()) : 0;
    i = files[i].empty() ? 0 : i;
    files[i] = parts[i].mutate(files[i], split(donor, parts.size())[i], dice);
    return join(files);
}

std::vector<std::string> Target::find_seeds(const fs::path &folder) const
{
    const std::vector<std::string> paths = list_files(folder);
    std::vector<std::string> seeds;
    for (const std::string &path : paths) {
        const std::string extension = fs::path(path).extension();
        if (harvest && (extension == ".owt" || extension == ".cases" || extension == ".txt" ||
                        extension == ".xml")) {
            for (const std::string &seed : harvest(read_text(path)))
                seeds.push_back(seed);
        } else if (path.ends_with(parts[0].ending) && fs::file_size(path) <= max_seed_bytes) {
            const std::string stem = path.substr(0, path.size() - parts[0].ending.size());
            std::vector<std::string> files = {read_text(path)};
            for (size_t i = 1; i < parts.size(); i++)
                files.push_back(read_match(paths, stem + parts[i].ending));
            seeds.push_back(join(files));
        }
    }
    std::erase_if(seeds, [](const std::string &seed) { return seed.size() > max_seed_bytes; });
    return seeds;
}

std::vector<std::string> Target::find_seeds() const
{
    std::vector<std::string> folders = {"tests/data", "tests/fuzz/seeds"};
    if (harvest)
        folders.insert(folders.end(),
                       {"tests/golden", "tests/cpu", "tests/exporters", "rules", "examples/rules"});
    std::vector<std::string> seeds;
    for (const std::string &folder : folders)
        for (const std::string &seed : find_seeds(source_dir() / folder))
            seeds.push_back(seed);
    return seeds;
}
