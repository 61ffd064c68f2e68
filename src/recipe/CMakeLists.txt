file(GLOB recipe_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/recipes/*.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${recipe_files})
foreach(recipe_file IN LISTS recipe_files)
  get_filename_component(name ${recipe_file} NAME_WE)
  file(READ ${recipe_file} text HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" text "${text}")
  string(APPEND presets "    {\"${name}\", \"${text}\"},\n")
endforeach()
file(CONFIGURE OUTPUT presets.c CONTENT
     "#include \"recipe/presets.h\"\nconst efv_preset efv_presets[] = {\n@presets@    {0}};\n" @ONLY)

efv_module(recipe LINKS efv_encoder efv_extractor efv_head)
target_sources(efv_recipe PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/presets.c)
