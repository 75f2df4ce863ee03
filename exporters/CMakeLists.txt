ow_add_layer(exporters)
