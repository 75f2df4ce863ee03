#include "prune/harness.hpp"

#include <random>
#include <sstream>

using std::string;

Numbers Pruned::weight(const string &name) const
{
    for (const OwNode *node = model->graph->first; node; node = node->next) {
        if (node->op->id == OW_OP_CONSTANT && node->out[0]->name && node->out[0]->name == name)
            return numbers_of(node->out[0]->fact.constant);
    }
    throw std::runtime_error("no constant " + name);
}

string Pruned::text(const string &pointer) const
{
    json_object *part = nullptr;
    if (json_pointer_get(description.get(), pointer.c_str(), &part) != 0)
        throw std::runtime_error("no member " + pointer);
    return part ? json_object_get_string(part) : "null";
}

double Pruned::number(const string &pointer) const
{
    return std::stod(text(pointer));
}

std::vector<string> Pruned::fates() const
{
    std::vector<string> fates;
    const json_object *rows = json_object_object_get(description.get(), "weights");
    for (size_t i = 0; i < json_object_array_length(rows); i++) {
        const string row = "/weights/" + std::to_string(i);
        const string method = text(row + "/method"), reason = text(row + "/reason");
        fates.push_back(text(row + "/name") + ": " + (method == "null" ? reason : method) +
                        (method == "null" || reason == "null" ? "" : ", " + reason));
    }
    return fates;
}

Model load_text(const string &text)
{
    return {or_throw(ow_model_new_from_memory, text.data(), text.size(), nullptr), ow_model_free};
}

namespace
{

struct Borrowed {
    explicit Borrowed(const std::vector<Sample> &samples) : tensors(samples.size())
    {
        for (size_t i = 0; i < samples.size(); i++) {
            for (const Tensor &tensor : samples[i])
                tensors[i].push_back(tensor.get());
            rows.push_back(tensors[i].data());
        }
    }
    std::vector<std::vector<OwTensor *>> tensors;
    std::vector<OwTensor *const *> rows;
};

} // namespace

Pruned prune(const string &text, OwPruneOptions options, const std::vector<Sample> &calibration,
             const std::vector<Sample> &samples)
{
    const Borrowed fitted(calibration), measured(samples);
    options.version = OW_OPTIONS_VERSION;
    options.calibration = fitted.rows.data();
    options.n_calibration = calibration.size();
    options.samples = measured.rows.data();
    options.n_samples = samples.size();
    OwModel *pruned = nullptr;
    char *description = nullptr;
    or_throw(ow_model_prune, load_text(text).get(), &options, &pruned, &description);
    return {{pruned, ow_model_free},
            {json_tokener_parse(own(description).c_str()), json_object_put}};
}

Numbers numbers_of(const OwTensor *tensor)
{
    Numbers numbers(tensor->view.count);
    for (int64_t i = 0; i < tensor->view.count; i++)
        numbers[i] = ow_load_float(tensor->view.type.dtype, tensor->view.data, i);
    return numbers;
}

string literal(const string &type, const Numbers &numbers)
{
    std::ostringstream text;
    text.precision(17);
    text << type << '{';
    for (size_t i = 0; i < numbers.size(); i++)
        text << (i ? "," : "") << numbers[i];
    return text.str() + '}';
}

string random_literal(const string &type, uint32_t seed)
{
    std::istringstream dims(type.substr(type.find('[')));
    size_t count = 1, size = 0;
    for (char mark = 0; dims >> mark >> size;)
        count *= size;
    std::mt19937 rng(seed);
    Numbers numbers(count);
    for (double &number : numbers)
        number = (static_cast<double>(rng() % 1024) * 2 - 1023) / 1024;
    return literal(type, numbers);
}
