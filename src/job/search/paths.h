/* The paths of an index's items, which stay right when it is used from another folder, or moves
 * with its files. */
#pragma once

#include "io/file/path.h"
#include "job/search/index.h"

/* Gives a new index the paths and sets of its inputs. */
efv_status efv_index_name_items(efv_context *context, const efv_input *inputs, size_t count,
                                efv_index *index);

/* Where relative paths start: from the folder of the index file, and from the root. */
typedef struct efv_anchors {
    efv_path relative, absolute;
} efv_anchors;

/* In both, `file` is the index file, or NULL if there is none. The anchors are empty if no path is
 * relative. The second makes the paths of an index that has been read start from the current
 * folder. */
void efv_index_anchors(const efv_index *index, const char *file, efv_anchors *anchors);
efv_status efv_index_rebase(efv_context *context, const efv_anchors *anchors, const char *file,
                            efv_index *index);
