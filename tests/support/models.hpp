// Models and rules from text, and back. A library error is thrown with its message.
#pragma once

#include "rewrite/rewrite.h"

#include <memory>
#include <stdexcept>
#include <string>

using Model = std::unique_ptr<OwModel, decltype(&ow_model_free)>;
using RuleSet = std::unique_ptr<OwRuleSet, decltype(&ow_rule_set_unref)>;

struct LibraryError : std::runtime_error {
    explicit LibraryError(const OwError *error)
        : std::runtime_error(error->message), code(static_cast<OwErrorCode>(error->code))
    {
    }
    OwErrorCode code;
};

// Calls a function whose last parameter is the error, which it supplies.
template <typename Function, typename... Args> auto or_throw(Function function, Args... args)
{
    g_autoptr(GError) error = nullptr;
    auto result = function(args..., &error);
    if (!result)
        throw LibraryError(error);
    return result;
}

// The message of the LibraryError that `action` throws; empty if it throws none.
template <typename Action> std::string error_of(Action action)
{
    try {
        action();
    } catch (const LibraryError &error) {
        return error.what();
    }
    return "";
}

Model parse_model(const std::string &text);
RuleSet parse_rules(const std::string &text);

// Verifies a model and prints it so that equal graphs read alike, whatever the order of their nodes
// and the names of their inner values.
std::string canonical_text(OwModel *model);
std::string canonical_text(const std::string &text);
