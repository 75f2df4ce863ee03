add_dependencies(docs_test openwork)
