#include "support/models.hpp"

#include "ir/text.h"

Model parse_model(const std::string &text)
{
    return {or_throw(ow_model_new_from_text, text.data(), text.size()), ow_model_free};
}

RuleSet parse_rules(const std::string &text)
{
    RuleSet rules(ow_rule_set_new(), ow_rule_set_unref);
    or_throw(ow_rule_set_read, rules.get(), "test.xml", text.data(), text.size(), false);
    return rules;
}

static std::string print(OwModel *model)
{
    or_throw(ow_model_tidy, model);
    or_throw(ow_model_verify, model);
    g_autoptr(GPtrArray) nodes = or_throw(ow_graph_list_live, model->graph);
    for (guint i = 0; i < nodes->len; i++) {
        auto *node = static_cast<OwNode *>(nodes->pdata[i]);
        if (node->op->id != OW_OP_RETURN)
            ow_node_move(node, node->graph);
    }
    g_autofree char *text =
        ow_model_to_text_full(model, OW_TEXT_NO_NODE_NAMES | OW_TEXT_NO_VALUE_NAMES, nullptr);
    return text;
}

std::string canonical_text(OwModel *model)
{
    // Reading it back drops what the text cannot say, such as which constants are shared.
    return canonical_text(print(model));
}

std::string canonical_text(const std::string &text)
{
    return print(parse_model(text).get());
}
