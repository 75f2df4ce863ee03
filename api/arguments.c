/* Declaring the formats of a model's inputs: by name, by index, or all in order. */
#include "api/pipeline.h"
#include "frontends/names.h"
#include "rewrite/sparsify/sparsify.h"

#include <string.h>

typedef enum Naming { BY_NAME, BY_INDEX, IN_ORDER } Naming;

typedef struct Choice {
    bool made;
    OwFormat format;
} Choice;

static char *list_inputs(const OwModel *model)
{
    enum { MOST = 8 };
    const size_t count = ow_model_count_inputs(model);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "the model has %zu input%s", count, count == 1 ? "" : "s");
    for (size_t i = 0; i < MIN(count, MOST); i++)
        g_string_append_printf(text, "%s%s", i ? ", " : " (", ow_model_get_input_name(model, i));
    if (count)
        g_string_append(text, count > MOST ? ", ...)" : ")");
    return g_string_free(text, FALSE);
}

/* Some exporters number their inputs. Such a name is a name. */
static Naming naming_of(const OwModel *model, const char *key)
{
    if (!key)
        return IN_ORDER;
    for (size_t i = 0; i < ow_model_count_inputs(model); i++) {
        if (g_str_equal(key, ow_model_get_input_name(model, i)))
            return BY_NAME;
    }
    const char *digits = key + (*key == '-');
    return *digits && !digits[strspn(digits, "0123456789")] ? BY_INDEX : BY_NAME;
}

static bool find_index(const OwModel *model, Naming naming, const char *key, size_t *index,
                       OwError **error)
{
    if (naming == BY_NAME) {
        const OwValue *input = ow_model_require_input(model, key, error);
        *index = input ? input->index : 0;
        return input != NULL;
    }
    guint64 number;
    if (g_ascii_string_to_unsigned(key, 10, 0, SIZE_MAX, &number, NULL) &&
        number < ow_model_count_inputs(model)) {
        *index = number;
        return true;
    }
    g_autofree char *inputs = list_inputs(model);
    return ow_fail(error, OW_ERROR_ARGUMENT,
                   "the argument index %s is out of range: %s, counted from 0", key, inputs);
}

static bool choose(Choice *choice, const char *input, const char *format, OwError **error)
{
    if (choice->made)
        return ow_fail(error, OW_ERROR_ARGUMENT, "input '%s' is given a format twice", input);
    choice->made = true;
    if (ow_format_from_name(format, &choice->format) && choice->format != OW_BSR)
        return true;
    return ow_fail(error, OW_ERROR_ARGUMENT,
                   "input '%s' cannot have the format '%s'; choose dense, csr, csc or coo", input,
                   format);
}

static bool read_choices(const OwModel *model, const char *const *specs, Choice *choices,
                         OwError **error)
{
    static const char *const namings[] = {"names", "indices", "formats in order"};
    const size_t count = g_strv_length((char **)specs);
    Naming first = BY_NAME;
    for (size_t i = 0; i < count; i++) {
        const char *equals = strrchr(specs[i], '=');
        g_autofree char *key = equals ? g_strndup(specs[i], equals - specs[i]) : NULL;
        const Naming naming = naming_of(model, key);
        first = i ? first : naming;
        if (naming != first)
            return ow_fail(error, OW_ERROR_ARGUMENT,
                           "the arguments '%s' and '%s' mix %s with %s; use one kind", specs[0],
                           specs[i], namings[first], namings[naming]);
        if (naming == IN_ORDER && count != ow_model_count_inputs(model)) {
            g_autofree char *inputs = list_inputs(model);
            return ow_fail(error, OW_ERROR_ARGUMENT, "%s, but the list has %zu format%s", inputs,
                           count, count == 1 ? "" : "s");
        }
        if (key && ow_model_has_sparse_parts(model, key))
            return ow_fail(error, OW_ERROR_ARGUMENT,
                           "'%s' is a tf.SparseTensor, which is sparse already; give it a sparse "
                           "file, and no format",
                           key);
        size_t index = i;
        if ((key && !find_index(model, naming, key, &index, error)) ||
            !choose(&choices[index], ow_model_get_input_name(model, index),
                    equals ? equals + 1 : specs[i], error))
            return false;
    }
    return true;
}

/* A sparse file is only a hint, so a matrix gets the format that most kernels want. */
static Choice choice_for_tensor(const OwValue *input, const OwTensor *tensor)
{
    if (!tensor || !ow_type_is_sparse(&tensor->view.type) || ow_type_is_sparse(&input->fact.type))
        return (Choice){0};
    const OwType *type = &tensor->view.type;
    const bool compress = type->format == OW_BSR || (type->format == OW_COO && type->rank == 2);
    return (Choice){true, compress ? OW_CSR : type->format};
}

bool ow_declare_arguments(OwModel *model, const OwSparsifyOptions *options, OwError **error)
{
    const size_t count = ow_model_count_inputs(model);
    g_autofree Choice *choices = g_new0(Choice, count + 1);
    if (options->arguments && !read_choices(model, options->arguments, choices, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        OwValue *input = ow_model_input(model, i);
        if (!choices[i].made && options->sample && !options->simplify_only)
            choices[i] = choice_for_tensor(input, options->sample[i]);
        if (choices[i].made && choices[i].format != input->fact.type.format &&
            !ow_sparsify_declare_argument(input, choices[i].format, error))
            return false;
    }
    return true;
}
