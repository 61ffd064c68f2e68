pkg_check_modules(text_libraries REQUIRED IMPORTED_TARGET GLOBAL freetype2 fribidi)
efv_module(job LINKS efv_model PkgConfig::text_libraries)

# The fonts of pictures become part of the library, so that they are the same on every machine.
set(font_folders truetype/dejavu opentype/unifont truetype/unifont dejavu-sans-fonts unifont TTF)
find_file(EFV_MAIN_FONT DejaVuSans.ttf PATHS /usr/share/fonts PATH_SUFFIXES ${font_folders} REQUIRED)
find_file(EFV_WIDE_FONT NAMES unifont.otf unifont.ttf Unifont.otf PATHS /usr/share/fonts
          PATH_SUFFIXES ${font_folders} REQUIRED)
set_property(SOURCE draw/text.c PROPERTY COMPILE_DEFINITIONS EFV_MAIN_FONT="${EFV_MAIN_FONT}"
             EFV_WIDE_FONT="${EFV_WIDE_FONT}")
