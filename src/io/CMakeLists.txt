pkg_check_modules(io_libraries REQUIRED IMPORTED_TARGET GLOBAL libjpeg libpng libtiff-4 libwebp
                  libwebpdemux libexif libdeflate libzip expat jansson libutf8proc)

# Not every system has pkg-config files for these.
find_library(GIF_LIBRARY gif REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

efv_module(io LINKS efv_base PkgConfig::io_libraries ${GIF_LIBRARY} ${CSV_LIBRARY})

# libheif is loaded on demand, so only its header is used.
find_path(HEIF_INCLUDE_DIR libheif/heif.h REQUIRED)
target_include_directories(efv_io SYSTEM PRIVATE ${HEIF_INCLUDE_DIR})
