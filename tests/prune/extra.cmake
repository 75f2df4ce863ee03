add_dependencies(prune_test openwork)
