/* Checking rows against a family's support, and the few changes that rows ever undergo. */
#pragma once

#include "mixture/mixture.h"

/* Checks the rows, and brings them to the form that a mixture takes, such as bits for zeros and
 * ones: a view of `rows` where possible, and otherwise a copy in the caller's scope. A message
 * names the value at fault, its row counted from `first_row`, and the family that would fit. */
efv_status efv_validate_rows(efv_context *context, const efv_family *family, const efv_rows *rows,
                             size_t first_row, efv_rows *valid);

/* The same for a whole set that goes straight to an accumulate or assign call. Where the support is
 * all finite numbers it does not read the rows: that call then names any row that is not finite. */
efv_status efv_validate_lazily(efv_context *context, const efv_family *family, const efv_rows *rows,
                               efv_rows *valid);

/* Whether float or double rows on the GPU can go to an accumulate call as they are. If not, they
 * have to be validated on the host. `lazily` is as above. */
efv_status efv_validate_in_place(efv_context *context, const efv_family *family,
                                 const efv_rows *rows, bool lazily, bool *valid);

/* Checks the shape of valid rows and applies selective smoothing, in the caller's scope. */
efv_status efv_prepare_rows(efv_context *context, const efv_mixture *mixture, const efv_rows *rows,
                            efv_rows *prepared);
/* Fails, naming the row that made a result not finite. */
efv_status efv_blame_rows(efv_context *context, const efv_family *family, const efv_rows *rows);

void efv_read_row(const efv_rows *rows, size_t index, double *x);
