add_dependencies(rules_test openwork)
