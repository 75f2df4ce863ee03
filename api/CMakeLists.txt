ow_add_layer(api)
