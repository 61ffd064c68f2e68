#include "plain.h"

#include <math.h>
#include <string.h>

#include "extractor/grid/descriptor/brief_pattern.h"

typedef struct patch {
    const efv_level *level;
    long left, top, side;
    bool root;
} patch;

static long clamp(long i, size_t size) { return i < 0 ? 0 : i < (long)size ? i : (long)size - 1; }

/* In the patch's coordinates. */
static double channel(const patch *p, int c, long x, long y) {
    const efv_plane *plane = &p->level->planes[c];
    return plane->pixels[clamp(p->top + y, plane->height) * (long)plane->stride +
                         clamp(p->left + x, plane->width)];
}

static double grey(const patch *p, long x, long y) { return channel(p, 0, x, y); }

static double length(const double *values, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += values[i] * values[i];
    return sqrt(sum);
}

static double tent(double x) { return fmax(0, 1 - fabs(x)); }

static void vote(const patch *p, long x, long y, double *to) {
    const efv_plane *plane = p->level->planes;
    const long u = clamp(p->left + x, plane->width) - p->left;
    const long v = clamp(p->top + y, plane->height) - p->top;
    const double dx = (grey(p, u + 1, v) - grey(p, u - 1, v)) / 2;
    const double dy = (grey(p, u, v + 1) - grey(p, u, v - 1)) / 2;
    const double angle = atan2(dy, dx) * 4 / M_PI + 8, cell = (double)p->side / 4;
    const double magnitude = sqrt(dx * dx + dy * dy) / (cell * cell);
    const int below = (int)angle;
    const double i = ((double)x + 0.5) / cell - 0.5, j = ((double)y + 0.5) / cell - 0.5;
    for (int row = (int)floor(j); row < j + 1; row++)
        for (int column = (int)floor(i); column < i + 1; column++)
            for (int o = below; o < below + 2 && row >= 0 && row < 4 && column >= 0 && column < 4;
                 o++)
                to[(row * 4 + column) * 8 + o % 8] +=
                    magnitude * tent(angle - o) * tent(i - column) * tent(j - row);
}

static void sift(const patch *p, double *to) {
    for (long y = -p->side / 8; y < p->side + p->side / 8; y++)
        for (long x = -p->side / 8; x < p->side + p->side / 8; x++)
            vote(p, x, y, to);
    double window = 0, gradient = 0, sum = 0;
    for (int cell = 0; cell < 16; cell++) {
        const int row = cell / 4, column = cell % 4;
        const double weight = exp(-(pow(row - 1.5, 2) + pow(column - 1.5, 2)) / 8);
        window += weight;
        for (int o = 0; o < 8; o++)
            gradient += to[cell * 8 + o] *= weight;
    }
    if (gradient == 0)
        return;
    const double norm = length(to, 128), fade = fmin(1, gradient / window / 0.002);
    for (int i = 0; i < 128; i++)
        sum += to[i] = fmin(to[i] / norm, 0.2);
    const double clamped = length(to, 128);
    for (int i = 0; i < 128; i++)
        to[i] = fade * (p->root ? sqrt(to[i] / sum) : to[i] / clamped);
}

static double is_positive(double value) { return fabs(value) < 3e-7 ? NAN : (double)(value > 0); }

static double smoothed(const patch *p, long x, long y) {
    static const double taps[] = {1, 4, 6, 4, 1};
    double sum = 0;
    for (long j = 0; j < 5; j++)
        for (long i = 0; i < 5; i++)
            sum += taps[i] * taps[j] * grey(p, x + i - 2, y + j - 2);
    return sum / 256;
}

static void brief(const patch *p, double *to) {
    efv_brief_pair pairs[EFV_BRIEF_BITS];
    efv_brief_pattern((size_t)p->side, pairs);
    for (int i = 0; i < EFV_BRIEF_BITS; i++)
        to[i] = is_positive(smoothed(p, pairs[i].x[1], pairs[i].y[1]) -
                            smoothed(p, pairs[i].x[0], pairs[i].y[0]) - 0x1p-17);
}

static void lhs(const patch *p, double *to) {
    for (int n = 0; n < 8; n++) {
        const double x = 1 + cos(n * M_PI / 4), y = 1 - sin(n * M_PI / 4);
        to[n] = -grey(p, 1, 1);
        for (int j = 0; j < 3; j++)
            for (int i = 0; i < 3; i++)
                to[n] += tent(x - i) * tent(y - j) * grey(p, i, j);
    }
}

static void lbp(const patch *p, double *to) {
    double differences[8];
    lhs(p, differences);
    for (int n = 0; n < 8; n++)
        to[7 - n] = is_positive(differences[n] + 0x1p-17);
}

static void covariance(const patch *p, double *to) {
    double sums[9] = {0}, products[9][9] = {{0}};
    const double count = (double)(p->side * p->side);
    for (long y = 0; y < p->side; y++)
        for (long x = 0; x < p->side; x++) {
            const double centre = grey(p, x, y), left = grey(p, x - 1, y),
                         right = grey(p, x + 1, y);
            const double up = grey(p, x, y - 1), down = grey(p, x, y + 1);
            const double mixed = grey(p, x + 1, y + 1) + grey(p, x - 1, y - 1) -
                                 grey(p, x + 1, y - 1) - grey(p, x - 1, y + 1);
            const double f[9] = {(double)x,
                                 (double)y,
                                 1,
                                 centre,
                                 fabs(right - left) / 2,
                                 fabs(down - up) / 2,
                                 fabs(left - 2 * centre + right),
                                 fabs(mixed) / 4,
                                 fabs(up - 2 * centre + down)};
            for (int i = 0; i < 9; i++) {
                sums[i] += f[i];
                for (int j = i; j < 9; j++)
                    products[i][j] += f[i] * f[j];
            }
        }
    for (int i = 0; i < 9; i++)
        for (int j = i; j < 9; j++)
            *to++ = (products[i][j] - sums[i] * sums[j] / count) / count + (i == j ? 1e-6 : 0);
}

static long cell_of(const patch *p, long x, long y) {
    return 4 * y / p->side * 4 + 4 * x / p->side;
}

static void colour_histogram(const patch *p, double *to) {
    for (long y = 0; y < p->side; y++)
        for (long x = 0; x < p->side; x++)
            for (int c = 0; c < 3; c++)
                to[cell_of(p, x, y) * 12 + c * 4 + (long)fmin(3, 4 * channel(p, c, x, y))] +=
                    1 / (double)(3 * p->side * p->side);
}

static void colour(const patch *p, double *to) {
    const double share = 16 / (double)(p->side * p->side);
    for (long y = 0; y < p->side; y++)
        for (long x = 0; x < p->side; x++)
            for (int c = 0; c < 3; c++) {
                const double value = channel(p, c, x, y);
                to[cell_of(p, x, y) * 6 + c] += share * value;
                to[cell_of(p, x, y) * 6 + 3 + c] += share * value * value;
            }
    for (int i = 0; i < 96; i++)
        if (i % 6 >= 3)
            to[i] = sqrt(fmax(0, to[i] - to[i - 3] * to[i - 3]));
}

static void contrast(const patch *p, double *to) {
    const int count = (int)(p->side * p->side);
    double mean = 0;
    for (int i = 0; i < count; i++)
        mean += (to[i] = log(grey(p, i % p->side, i / p->side) + 0.02)) / count;
    for (int i = 0; i < count; i++)
        to[i] -= mean;
    const double r = length(to, count);
    for (int i = 0; i < count && r > 0; i++)
        to[i] *= log1p(r / 0.03) / r;
}

void plain_descriptor(const efv_sampling *sampling, const efv_level *level, long left, long top,
                      double *to) {
    static void (*const definitions[])(const patch *, double *) = {
        sift, sift, brief, lbp, covariance, colour_histogram, lhs, contrast, colour};
    memset(to, 0, PLAIN_MAX_DIMENSION * sizeof *to);
    definitions[sampling->descriptor](
        &(patch){level, left, top, (long)sampling->patch, sampling->root}, to);
}
