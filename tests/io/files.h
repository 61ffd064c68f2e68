/* Tests that run in an empty folder of their own. */
#pragma once

#include "support.h"

int enter_folder(void **state);
int leave_folder(void **state);
#define FOLDER_TEST(test) cmocka_unit_test_setup_teardown(test, enter_folder, leave_folder)

/* These make the folders on the way, and a path that ends in a slash makes only those. */
void put_bytes(const char *path, const void *bytes, size_t size);
void put_text(const char *path, const char *text);
/* Empty files, with spaces between their paths. */
void put_files(const char *paths);
