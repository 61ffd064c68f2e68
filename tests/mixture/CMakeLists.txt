# A fit counts as sound only if it gives finite vectors.
target_link_libraries(support_mixture PUBLIC efv_encoder)
