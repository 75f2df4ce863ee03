ow_add_layer(runtime LIBRARIES Threads::Threads)
