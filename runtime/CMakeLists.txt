ow_add_layer(runtime LIBRARIES ${PTHREADPOOL_LIBRARY})
