/* The table of settings. values.c stores and reads what it describes. */
#include "recipe/fields.h"

#include <string.h>

#include "vectors/search/whitening.h"

static const char *descriptor_name(size_t index) {
    return efv_descriptor(index) ? efv_descriptor(index)->name : NULL;
}

static const char *family_name(size_t index) {
    return efv_family_at(index) ? efv_family_at(index)->name : NULL;
}

#define FIELD(name) offsetof(efv_channel_recipe, name)
#define FLAG(name, value, help)                                                                    \
    { name, EFV_OPTION_FLAG, "", value, help }
#define INTEGER(name, value, help)                                                                 \
    { name, EFV_OPTION_INTEGER, "N", value, help }
#define REAL(name, value, help)                                                                    \
    { name, EFV_OPTION_REAL, "X", value, help }
#define TEXT(name, argument, value, help)                                                          \
    { name, EFV_OPTION_TEXT, argument, value, help }

// clang-format off
static const efv_field table[] = {
    {TEXT("descriptor", "NAME", "auto", "use one channel of sift, sift-bin, brief, lbp, covariance, "
          "colour-histogram, lhs, contrast or colour"),
     FIELD(sampling.descriptor), EFV_FOR_IMAGES | EFV_LEARNED, 0, 0, descriptor_name},
    {TEXT("layer", "NAME|N", "", "use one channel, of this output of the network; -1 is the last"),
     FIELD(layer), EFV_FOR_IMAGES | EFV_LEARNED | EFV_FREE_TEXT, 0, 0, NULL},
    {FLAG("average", "false", "take the layer's mean, centred and of unit length, for the vector"),
     FIELD(tap.average), EFV_FOR_IMAGES | EFV_LEARNED | EFV_NOT_FOR_ANOMALY, 0, 0, NULL},
    {TEXT("network-input", "MEAN,STD", "auto", "how the network's input is normalised; auto is as "
          "its file says, or else as for ImageNet"),
     offsetof(efv_recipe, network_input), EFV_WHOLE_RECIPE | EFV_FOR_IMAGES | EFV_LEARNED | EFV_FREE_TEXT, 0, 0, NULL},
    {TEXT("family", "NAME", "auto", "gaussian, bernoulli, exponential, poisson, dirichlet or "
          "wishart; auto suits the descriptor"),
     FIELD(mixture.family), EFV_LEARNED | EFV_NOT_FOR_ANOMALY, 0, 0, family_name},
    {INTEGER("components", "auto", "K, the mixture's size; auto is up to 256, as the data allows"),
     FIELD(mixture.components), EFV_LEARNED, 1, EFV_MAX_COMPONENTS, NULL},
    {INTEGER("pca", "auto", "dimensions to keep, 0 for no PCA; auto is 64 for SIFT and none for "
             "your own descriptors"),
     FIELD(pca), EFV_LEARNED, 0, EFV_MAX_PCA_DIMENSION, NULL},
    {TEXT("encoder", "fisher|vlad|bow|histogram|field", "fisher", "how a set becomes a vector; "
          "anomaly and spots use field"),
     FIELD(encoding.encoder), EFV_FOR_VECTORS | EFV_LEARNED, 0, 0, NULL},
    {TEXT("normalizer", "block|diagonal", "block", "form of the Fisher information"),
     FIELD(encoding.normalizer), EFV_FOR_VECTORS, 0, 0, NULL},
    {TEXT("layout", "efv|vlfeat|skimage", "efv", "order and scale of a Gaussian Fisher vector"),
     FIELD(encoding.layout), EFV_FOR_VECTORS, 0, 0, NULL},
    {REAL("power", "0.5", "exponent of the signed power step; 1 leaves it out"),
     FIELD(encoding.power), EFV_FOR_VECTORS, 0.01, 1, NULL},
    {FLAG("intra", "false", "give each component's block unit length"),
     FIELD(encoding.intra), EFV_FOR_VECTORS, 0, 0, NULL},
    {FLAG("l2", "true", "give the vector unit length"), FIELD(encoding.l2), EFV_FOR_VECTORS, 0, 0, NULL},
    {FLAG("cardinality", "auto", "add a term for the set's size; auto bounds it"),
     FIELD(encoding.cardinality), EFV_FOR_VECTORS, 0, 0, NULL},
    {TEXT("fidelity", "exact|fast", "exact", "fast rounds and prunes the posteriors in fitting and "
          "encoding, as far as a classifier does not notice"),
     FIELD(mixture.fidelity), EFV_NOT_FOR_ANOMALY, 0, 0, NULL},
    {TEXT("pooling", "GRIDS", "1x1", "rows x columns of regions encoded apart, as in 1x1,3x1"),
     FIELD(pooling), EFV_FOR_IMAGES | EFV_FREE_TEXT | EFV_NOT_FOR_ANOMALY, 0, 0, NULL},
    {INTEGER("reduce", "auto", "whiten the vectors that encode gives, and shorten them to N entries; "
             "auto is 192 for an index, and otherwise leaves them whole"),
     offsetof(efv_recipe, reduce), EFV_WHOLE_RECIPE | EFV_FOR_VECTORS, 1, EFV_MAX_REDUCED, NULL},
    {REAL("weight", "1", "a channel's share of the dot product, against the others'"),
     FIELD(weight), EFV_FOR_VECTORS, 1e-6, 1e6, NULL},
    {TEXT("range", "LO,HI", "auto", "the values of black and white, for all bands or for each; auto "
          "is 0,255 for 8-bit images and is otherwise learned"),
     offsetof(efv_recipe, range), EFV_WHOLE_RECIPE | EFV_FOR_IMAGES | EFV_FREE_TEXT | EFV_ADJUSTABLE, 0, 0, NULL},
    {TEXT("bands", "LIST", "auto", "the bands to use, from 1, as in 4,3,2 or 1-6; three are taken for "
          "RGB; auto is all"),
     offsetof(efv_recipe, band_list), EFV_WHOLE_RECIPE | EFV_FOR_IMAGES | EFV_FREE_TEXT | EFV_ADJUSTABLE, 0, 0, NULL},
    {REAL("scale", "auto", "resize every image by this factor, whatever its size"),
     FIELD(sampling.scale), EFV_FOR_IMAGES | EFV_FOR_GRID | EFV_ADJUSTABLE | EFV_NOT_FOR_ANOMALY, 1e-4, 64, NULL},
    {FLAG("crop", "true", "describe a box as an image of its own, and hide what a mask hides"),
     offsetof(efv_recipe, crop), EFV_WHOLE_RECIPE | EFV_FOR_IMAGES, 0, 0, NULL},
    {INTEGER("min-pixels", "100000", "enlarge smaller images to this area"),
     FIELD(sampling.min_pixels), EFV_FOR_IMAGES | EFV_FOR_GRID | EFV_NOT_FOR_ANOMALY, 0, EFV_MAX_WORKING_PIXELS, NULL},
    {INTEGER("max-pixels", "250000", "reduce larger images to this area"),
     FIELD(sampling.max_pixels), EFV_FOR_IMAGES | EFV_FOR_GRID, 1, EFV_MAX_WORKING_PIXELS, NULL},
    {REAL("max-zoom", "4", "enlarge by at most this factor"),
     FIELD(sampling.max_zoom), EFV_FOR_IMAGES | EFV_FOR_GRID | EFV_NOT_FOR_ANOMALY, 1, 64, NULL},
    {INTEGER("levels", "5", "levels of the pyramid"), FIELD(sampling.levels), EFV_FOR_IMAGES | EFV_FOR_GRID | EFV_NOT_FOR_ANOMALY, 1, 16, NULL},
    {REAL("level-factor", "0.7071067811865476", "each level's side over the last one's"),
     FIELD(sampling.level_factor), EFV_FOR_IMAGES | EFV_FOR_GRID | EFV_NOT_FOR_ANOMALY, 0.25, 0.95, NULL},
    {REAL("level-blur", "0", "make levels by a Gaussian of this deviation, 0.5 or more; 0 for a cubic"),
     FIELD(sampling.level_blur), EFV_FOR_IMAGES | EFV_FOR_GRID | EFV_NOT_FOR_ANOMALY, 0, 8, NULL},
    {INTEGER("patch", "auto", "side of a patch in pixels; auto is 24 for most descriptors"),
     FIELD(sampling.patch), EFV_FOR_IMAGES | EFV_FOR_GRID | EFV_LEARNED, 1, 256, NULL},
    {INTEGER("step", "auto", "pixels between patches; auto is 6 for most descriptors"),
     FIELD(sampling.step), EFV_FOR_IMAGES | EFV_FOR_GRID, 1, 256, NULL},
    {FLAG("thin", "false", "double the step at the largest level, which costs most"),
     FIELD(sampling.thin), EFV_FOR_IMAGES | EFV_FOR_GRID | EFV_NOT_FOR_ANOMALY, 0, 0, NULL},
    {FLAG("root", "false", "use RootSIFT"), FIELD(sampling.root), EFV_FOR_IMAGES | EFV_LEARNED, 0, 0, NULL},
    {FLAG("position", "false", "append each patch's position to its descriptor"),
     FIELD(sampling.position), EFV_FOR_IMAGES | EFV_LEARNED | EFV_NOT_FOR_ANOMALY, 0, 0, NULL},
    {FLAG("level", "false", "with the position, append the patch's level of the pyramid"),
     FIELD(sampling.level), EFV_FOR_IMAGES | EFV_FOR_GRID | EFV_LEARNED | EFV_NOT_FOR_ANOMALY, 0, 0, NULL},
    {FLAG("mirror", "false", "describe the mirror image too"),
     FIELD(sampling.mirror), EFV_FOR_IMAGES | EFV_FOR_GRID | EFV_NOT_FOR_ANOMALY, 0, 0, NULL},
    {FLAG("poses", "false", "turn each patch to a standard pose, and pool the poses apart"),
     FIELD(sampling.poses), EFV_FOR_IMAGES | EFV_FOR_GRID | EFV_LEARNED | EFV_NOT_FOR_ANOMALY, 0, 0, NULL},
    {FLAG("turns", "auto", "make quarter-turns of an image all alike; with poses, auto leaves "
          "that to training"),
     offsetof(efv_recipe, turns), EFV_WHOLE_RECIPE | EFV_FOR_IMAGES | EFV_NOT_FOR_ANOMALY, 0, 0, NULL},
    {FLAG("packed-bits", "false", "each byte of your descriptors holds 8 bits, highest first"),
     FIELD(packed_bits), EFV_FOR_DESCRIPTORS, 0, 0, NULL},
    {INTEGER("samples", "1000000", "descriptors drawn to fit the mixture; 0 for all of them"),
     FIELD(samples), 0, 0, 1e15, NULL},
    {INTEGER("iterations", "auto", "most EM iterations; auto is 10 for images and otherwise 100"),
     FIELD(iterations), EFV_NOT_FOR_ANOMALY, 0, 1e6, NULL},
    {REAL("tolerance", "0.001", "stop EM when a descriptor's log-likelihood gains less"),
     FIELD(tolerance), EFV_NOT_FOR_ANOMALY, 0, 1e6, NULL},
    {FLAG("density", "false", "fit for likelihood: several starts and lower floors; "
          "on for one array of up to 10,000 rows"),
     FIELD(mixture.density), EFV_NOT_FOR_ANOMALY, 0, 0, NULL},
    {INTEGER("starts", "auto", "starts of EM to take the best of; auto is 1, or up to 10 for a small density"),
     FIELD(mixture.starts), EFV_NOT_FOR_ANOMALY, 1, 1000, NULL},
    {REAL("floor", "auto", "least variance or mean over the data's, or least probability"),
     FIELD(mixture.floor), EFV_LEARNED | EFV_NOT_FOR_ANOMALY, 1e-15, 0.49, NULL},
    {REAL("smoothing", "auto", "uniform share mixed into histograms, or relative ridge of matrices"),
     FIELD(mixture.smoothing), EFV_LEARNED | EFV_NOT_FOR_ANOMALY, 0, 0.99, NULL},
    {REAL("concentration", "auto", "cap on the sum of a Dirichlet component's parameters"),
     FIELD(mixture.concentration), EFV_LEARNED | EFV_NOT_FOR_ANOMALY, 1, 1e12, NULL},
    {REAL("degrees", "auto", "the Wishart family's degrees of freedom, n"),
     FIELD(mixture.degrees), EFV_LEARNED | EFV_NOT_FOR_ANOMALY, 1e-3, 1e9, NULL},
    {REAL("c", "auto", "the SVM's cost; auto chooses it by cross-validation"),
     offsetof(efv_recipe, head.c), EFV_WHOLE_RECIPE | EFV_FOR_CLASSES, 1e-12, 1e12, NULL},
    {TEXT("loss", "hinge|squared|auto", "hinge", "the SVM's loss; hinge is the squared hinge, "
          "squared is least squares, and auto is the one that validates better"),
     offsetof(efv_recipe, head.loss), EFV_WHOLE_RECIPE | EFV_FOR_CLASSES, 0, 0, NULL},
    {FLAG("reweigh", "false", "let training change the channels' weights where validation is clear"),
     offsetof(efv_recipe, head.reweigh), EFV_WHOLE_RECIPE | EFV_FOR_CLASSES, 0, 0, NULL},
    {FLAG("balance", "false", "weigh every class equally, however few inputs it has"),
     offsetof(efv_recipe, head.balance), EFV_WHOLE_RECIPE | EFV_FOR_CLASSES, 0, 0, NULL},
    {FLAG("spots", "auto", "classify by what shows in a small part of the image; with a network or "
          "balance, auto leaves that to training"),
     offsetof(efv_recipe, head.spots), EFV_WHOLE_RECIPE | EFV_FOR_IMAGES | EFV_FOR_CLASSES, 0, 0, NULL},
    {FLAG("anomaly", "false", "learn from good images alone, and answer good or anomalous"),
     offsetof(efv_recipe, head.anomaly), EFV_WHOLE_RECIPE | EFV_FOR_IMAGES | EFV_FOR_ANOMALY, 0, 0, NULL},
    {REAL("reject", "auto", "the share of ordinary inputs that get no label, or are called anomalous, "
          "such as 0.02; auto is none, or 0.01 with anomaly"),
     offsetof(efv_recipe, head.reject), EFV_WHOLE_RECIPE | EFV_FOR_ANSWERS, 0, 0.5, NULL},
    {INTEGER("seed", "0", "seed of every random choice"),
     offsetof(efv_recipe, seed), EFV_WHOLE_RECIPE, 0, 0x1p53, NULL},
};
// clang-format on

const efv_field *efv_field_at(size_t index) {
    return index < EFV_COUNT(table) ? &table[index] : NULL;
}

const efv_option *efv_setting(size_t index) {
    /* These two name files, and so are not fields of a recipe. */
    static const efv_option files[] = {
        TEXT("recipe", "NAME|FILE.json", "default",
             "a preset such as texture, objects or paper-sift, or a recipe file; the settings "
             "below change each of its channels"),
        TEXT("network", "FILE.onnx", "",
             "describe images by this frozen network; with a recipe, by both")};
    if (index < EFV_COUNT(files))
        return &files[index];
    index -= EFV_COUNT(files);
    return index < EFV_COUNT(table) ? &table[index].option : NULL;
}

static const efv_field *field_named(const char *name) {
    for (const efv_field *field = table; field < table + EFV_COUNT(table); field++)
        if (strcmp(field->option.name, name) == 0)
            return field;
    return NULL;
}

unsigned efv_setting_traits(const char *name) {
    const efv_field *field = field_named(name);
    if (field)
        return field->traits & EFV_PUBLIC_TRAITS;
    return strcmp(name, "network") == 0 ? EFV_FOR_IMAGES : 0;
}

efv_status efv_field_find(efv_context *context, const char *name, const efv_field **found) {
    *found = field_named(name);
    return *found ? EFV_OK : EFV_FAIL(context, EFV_ERROR_USAGE, "there is no setting '%s'", name);
}
