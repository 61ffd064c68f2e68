#include "recipe/pooling.h"

#include <string.h>

#include "extractor/grid/pose.h"

/* Every border is a multiple of 1 / UNITS, the least common multiple of 1 to MOST_PARTS. */
enum { MOST_PARTS = 6, UNITS = 60 };

static bool is_part_count(char digit) { return digit >= '1' && digit <= '0' + MOST_PARTS; }

/* Lists the inner borders, and turns each mark into the number of the cell that starts there. */
static size_t number_borders(size_t *marks, double *cuts) {
    size_t count = 0;
    for (size_t unit = 1; unit < UNITS; unit++)
        if (marks[unit]) {
            cuts[count++] = (double)unit / UNITS;
            marks[unit] = count;
        }
    marks[0] = 0;
    marks[UNITS] = count + 1;
    return count;
}

/* From grids of rows by columns, such as "1x1,3x1". */
static efv_status parse_grids(efv_context *context, const char *text, efv_pooling *pooling) {
    size_t y_marks[UNITS + 1] = {0}, x_marks[UNITS + 1] = {0};
    efv_region *end = pooling->regions;
    for (const char *grid = text;; grid += 4 + strspn(grid + 4, " ")) {
        if (!is_part_count(grid[0]) || grid[1] != 'x' || !is_part_count(grid[2]) ||
            (grid[3] && grid[3] != ','))
            return EFV_FAIL(context, EFV_ERROR_USAGE,
                            "pooling: '%s' is not a list of grids from 1x1 to 6x6, such as 1x1,3x1",
                            text);
        const size_t height = UNITS / (size_t)(grid[0] - '0'),
                     width = UNITS / (size_t)(grid[2] - '0');
        for (size_t top = 0; top < UNITS; top += height)
            for (size_t left = 0; left < UNITS; left += width) {
                if (end == pooling->regions + EFV_MAX_REGIONS)
                    return EFV_FAIL(context, EFV_ERROR_USAGE, "pooling: '%s' has over %d regions",
                                    text, EFV_MAX_REGIONS);
                *end++ = (efv_region){top,  top + height,
                                      left, left + width,
                                      1,    .area = (double)(height * width) / (UNITS * UNITS)};
                y_marks[top] = x_marks[left] = 1;
            }
        if (!grid[3])
            break;
    }
    pooling->cuts.y_count = number_borders(y_marks, pooling->cuts.y);
    pooling->cuts.x_count = number_borders(x_marks, pooling->cuts.x);
    pooling->region_count = (size_t)(end - pooling->regions);
    for (efv_region *r = pooling->regions; r < end; r++)
        *r = (efv_region){y_marks[r->top],
                          y_marks[r->bottom],
                          x_marks[r->left],
                          x_marks[r->right],
                          r->poses,
                          r->area,
                          (double)pooling->region_count};
    return EFV_OK;
}

static efv_region of_poses(efv_region region, unsigned poses, size_t sharers) {
    region.poses = poses;
    region.area *= __builtin_popcount(poses) / (double)EFV_POSES;
    region.sharers = (double)sharers;
    return region;
}

/* Splits each region by pose, keeping mirror images together if `mirror`, and adds the whole image
 * with its turns together. Where there are both kinds, each has half of the weight. */
static void split_by_pose(efv_pooling *pooling, bool mirror, size_t turns) {
    /* Each step to the standard pose is a reflection, so a turn keeps their number even or odd. */
    enum { EVEN = 0x69, ODD = 0x96 };
    const size_t kinds = turns == EFV_AUTO ? 2 : 1, splits = mirror ? EFV_POSES / 2 : EFV_POSES;
    if (turns == true)
        *pooling = (efv_pooling){0};
    pooling->cuts.posed = true;
    pooling->mirror = mirror;
    const size_t bound = pooling->region_count *= splits;
    for (size_t i = bound; i-- > 0;)
        pooling->regions[i] =
            of_poses(pooling->regions[i / splits], mirror ? 3U << i % splits * 2 : 1U << i % splits,
                     kinds * bound);
    const efv_region whole = {0, pooling->cuts.y_count + 1, 0, pooling->cuts.x_count + 1,
                              .area = 1};
    pooling->turned_count = !turns ? 0 : mirror ? 1 : 2;
    for (size_t i = 0; i < pooling->turned_count; i++)
        pooling->regions[pooling->region_count++] = of_poses(whole,
                                                             mirror ? EVEN | ODD
                                                             : i    ? ODD
                                                                    : EVEN,
                                                             kinds * pooling->turned_count);
}

/* Recipes are compared byte by byte, so nothing of a longer text may stay behind. */
void efv_pool_whole(efv_channel_recipe *channel) {
    memset(channel->pooling, 0, sizeof channel->pooling);
    memcpy(channel->pooling, "1x1", sizeof "1x1");
}

efv_status efv_pooling_of(efv_context *context, const efv_recipe *recipe,
                          const efv_channel_recipe *channel, efv_pooling *pooling) {
    pooling->cuts.posed = pooling->mirror = false;
    EFV_TRY(parse_grids(context, channel->pooling, pooling));
    pooling->turned_count = recipe->turns == true ? pooling->region_count : 0;
    if (efv_is_posed(&channel->sampling))
        split_by_pose(pooling, channel->sampling.mirror, recipe->turns);
    pooling->cell_count = efv_cell_count(&pooling->cuts);
    return EFV_OK;
}

bool efv_region_has_cell(const efv_pooling *pooling, const efv_region *region, size_t cell) {
    const size_t poses = pooling->cuts.posed ? EFV_POSES : 1, columns = pooling->cuts.x_count + 1;
    const size_t y = cell / poses / columns, column = cell / poses % columns;
    const size_t x = pooling->mirror && cell & EFV_FLIP_X ? columns - 1 - column : column;
    return region->poses >> cell % poses & 1 && y >= region->top && y < region->bottom &&
           x >= region->left && x < region->right;
}

/* `to` may be `a`. */
static void add_cells(const double *a, const double *b, size_t length, double *to) {
    typedef double four __attribute__((vector_size(32), aligned(8), may_alias));
    size_t i = 0;
    for (; i + 4 <= length; i += 4)
        *(four *)(to + i) = *(const four *)(a + i) + *(const four *)(b + i);
    for (; i < length; i++)
        to[i] = a[i] + b[i];
}

const double *efv_region_statistics(const efv_pooling *pooling, const efv_region *region,
                                    const double *cells, size_t length, double *room) {
    const double *sum = NULL;
    for (size_t cell = 0; cell < pooling->cell_count; cell++) {
        if (!efv_region_has_cell(pooling, region, cell))
            continue;
        const double *part = cells + cell * length;
        if (sum)
            add_cells(sum, part, length, room);
        sum = sum ? room : part;
    }
    return sum;
}
