// Tensors from text, and back.
#pragma once

#include "ir/text.h"
#include "support/models.hpp"

using Tensor = std::shared_ptr<OwTensor>;

inline Tensor own(OwTensor *tensor)
{
    return {tensor, ow_tensor_unref};
}

// Frees `text`.
inline std::string own(char *text)
{
    const std::unique_ptr<char, decltype(&g_free)> owner(text, g_free);
    return text;
}

inline Tensor parse_tensor(const std::string &text)
{
    return own(or_throw(ow_tensor_new_from_text, text.c_str()));
}

inline std::string text_of(const Tensor &tensor)
{
    return own(ow_tensor_to_text(tensor.get(), 0));
}
