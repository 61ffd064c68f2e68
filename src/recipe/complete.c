#include "recipe/complete.h"

#include <math.h>
#include <string.h>

#include "extractor/image/pixels.h"
#include "recipe/fields.h"
#include "recipe/json.h"
#include "recipe/network.h"
#include "recipe/pooling.h"

enum { IMAGE_ITERATIONS = 10, OWN_ITERATIONS = 100, JOINED_PCA = 64 };

/* The first descriptor whose natural family is the channel's, or else the first of all. */
static size_t descriptor_for_family(size_t family) {
    for (size_t i = 0; family != EFV_AUTO && efv_descriptor(i); i++)
        if (efv_descriptor(i)->family == efv_family_at(family))
            return i;
    return 0;
}

static efv_status complete_sampling(efv_context *context, efv_channel_recipe *channel,
                                    bool one_of_several) {
    efv_sampling *sampling = &channel->sampling;
    efv_mixture_settings *mixture = &channel->mixture;
    if (sampling->descriptor == EFV_AUTO)
        sampling->descriptor = descriptor_for_family(mixture->family);
    const efv_descriptor_info *descriptor = efv_descriptor(sampling->descriptor);
    if (sampling->patch == EFV_AUTO)
        sampling->patch = descriptor->patch;
    if (sampling->step == EFV_AUTO) /* the default's overlap, whatever the patch */
        sampling->step = EFV_MAX(1, descriptor->step * sampling->patch / descriptor->patch);
    if (mixture->family == EFV_AUTO)
        mixture->family = efv_family_number(descriptor->family);
    EFV_TRY(efv_sampling_check(context, sampling));

    const bool real = efv_family_of(channel)->real;
    if (channel->pca == EFV_AUTO && real && !descriptor->pca && sampling->planes &&
        efv_raw_shape(sampling).dimension > JOINED_PCA)
        channel->pca = JOINED_PCA; /* joining bands must not lengthen the vector with each one */
    if (channel->pca == EFV_AUTO)
        channel->pca = real || descriptor->binarised ? descriptor->pca : 0;
    if (one_of_several) /* one --pca serves descriptors of several lengths */
        channel->pca = EFV_MIN(channel->pca, efv_raw_shape(sampling).dimension);
    if (descriptor->binarised && !channel->pca)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "%s needs a PCA", descriptor->name);
    if (channel->encoding.encoder == EFV_ENCODER_HISTOGRAM && !descriptor->binarised &&
        efv_raw_shape(sampling).type != EFV_ROWS_BITS)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "the histogram encoder counts binary codes such as lbp's, which %s does "
                        "not give; the bow encoder takes any descriptors",
                        descriptor->name);
    if (sampling->position && !real)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "'position' needs the gaussian family");

    /* Our own covariances have known degrees of freedom, and carry their ridge already. */
    if (descriptor->degrees > 0 && efv_family_of(channel) == descriptor->family) {
        if (isnan(mixture->degrees))
            mixture->degrees = descriptor->degrees * (double)(sampling->patch * sampling->patch);
        if (isnan(mixture->smoothing))
            mixture->smoothing = 0;
    }
    return EFV_OK;
}

static size_t family_for_own(efv_material material, const efv_channel_recipe *channel) {
    const bool needs_real = channel->pca || channel->encoding.layout != EFV_LAYOUT_EFV;
    return efv_family_taking(material == EFV_MATRICES,
                             channel->packed_bits || (material == EFV_BOOLEANS && !needs_real));
}

/* A layer of a field is one level of a square image, whose rows are only what their patches show.
 */
static efv_status complete_field(efv_context *context, efv_channel_recipe *channel) {
    efv_sampling *sampling = &channel->sampling;
    efv_pool_whole(channel);
    channel->encoding = (efv_encoding){EFV_ENCODER_FIELD, .power = 1};
    sampling->position = channel->tap.position = false;
    if (channel->layer[0])
        return EFV_OK;
    sampling->levels = 1;
    sampling->thin = sampling->mirror = sampling->poses = sampling->level = false;
    sampling->square = (size_t)round(sqrt((double)sampling->max_pixels));
    if (sampling->scale > 0)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "anomaly and spots see each image at max-pixels; set that, and not scale");
    if (efv_described_shape(sampling, &(efv_describe_request){0}).type == EFV_ROWS_BITS ||
        efv_descriptor(sampling->descriptor)->binarised)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "anomaly and spots take no binary descriptors");
    if (sampling->square < sampling->patch || sampling->square / sampling->step > EFV_MOST_PLACES)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "max-pixels, patch and step must give from 1 to %d places along a side",
                        EFV_MOST_PLACES);
    return EFV_OK;
}

static efv_status check_head(efv_context *context, const efv_recipe *recipe) {
    const efv_head_settings *head = &recipe->head;
    if (head->anomaly && head->spots == true)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "anomaly learns good images alone and spots learn classes; choose one");
    if (head->anomaly && head->reject == 0)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "reject: the rate of false alarms must be above 0");
    if (efv_wants_fields(head) && (recipe->reduce != EFV_AUTO || recipe->turns == true))
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "anomaly and spots take neither reduce nor turns");
    for (size_t i = 0; i < recipe->channel_count; i++)
        if (efv_is_field(&recipe->channels[i]) && !efv_wants_fields(head))
            return EFV_FAIL(context, EFV_ERROR_USAGE, "the field encoder is for anomaly and spots");
    return EFV_OK;
}

static efv_status complete_channel(efv_context *context, efv_material material,
                                   const efv_recipe *recipe, efv_channel_recipe *channel) {
    const bool on_grid = material == EFV_IMAGES && !channel->layer[0];
    if (channel->layer[0])
        EFV_TRY(efv_complete_tap(context, recipe, channel));
    if (on_grid)
        EFV_TRY(complete_sampling(context, channel, recipe->channel_count > 1));
    if (efv_wants_fields(&recipe->head))
        EFV_TRY(complete_field(context, channel));
    efv_pooling checked;
    EFV_TRY(efv_pooling_of(context, recipe, channel, &checked));
    if (channel->pca == EFV_AUTO)
        channel->pca = 0;
    if (channel->mixture.family == EFV_AUTO)
        channel->mixture.family = family_for_own(material, channel);
    if (channel->iterations == EFV_AUTO)
        channel->iterations = material == EFV_IMAGES ? IMAGE_ITERATIONS : OWN_ITERATIONS;

    const bool real = efv_family_of(channel)->real;
    const bool signs = on_grid && efv_descriptor(channel->sampling.descriptor)->binarised;
    if (channel->pca && !real && !signs)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "PCA gives real numbers of either sign, which the %s family cannot take; "
                        "leave out 'pca' or use the gaussian family",
                        efv_family_of(channel)->name);
    efv_encoding *encoding = &channel->encoding;
    if (encoding->layout != EFV_LAYOUT_EFV && (efv_family_of(channel)->lift != EFV_LIFT_QUADRATIC ||
                                               encoding->encoder != EFV_ENCODER_FISHER))
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "another tool's layout is only for Gaussian Fisher vectors");
    channel->mixture.hard =
        encoding->encoder == EFV_ENCODER_VLAD || encoding->encoder == EFV_ENCODER_BOW;
    return EFV_OK;
}

efv_status efv_recipe_complete(efv_context *context, efv_material material, efv_recipe *recipe) {
    recipe->images = material == EFV_IMAGES;
    if (!recipe->images) {
        efv_recipe defaults;
        EFV_TRY(efv_recipe_init(context, recipe->channel_count, &defaults));
        const char *name =
            recipe->network ? "network" : efv_first_difference(recipe, &defaults, EFV_FOR_IMAGES);
        if (name)
            return EFV_FAIL(context, EFV_ERROR_USAGE,
                            "'%s' is a setting for images, but the inputs are descriptors", name);
    }
    EFV_TRY(check_head(context, recipe));
    /* Paint over a mask would itself be unusual, so masks and boxes only choose among places. */
    recipe->crop &= !efv_wants_fields(&recipe->head);
    efv_radiometry radiometry;
    EFV_TRY(efv_radiometry_choose_bands(context, recipe->band_list, &radiometry));
    if (radiometry.chosen_count && radiometry.chosen_count != recipe->bands)
        recipe->bands = efv_bands_described(radiometry.chosen_count, true);
    for (size_t i = 0; i < recipe->channel_count; i++) {
        recipe->channels[i].sampling.planes = EFV_MIN(recipe->bands, (size_t)EFV_MAX_PLANES);
        EFV_TRY(complete_channel(context, material, recipe, &recipe->channels[i]));
    }
    return EFV_OK;
}

static efv_status check_used(efv_context *context, const char *name, bool set, bool used,
                             const char *user) {
    if (!set || used)
        return EFV_OK;
    return EFV_FAIL(context, EFV_ERROR_USAGE, "'%s' would have no effect: it is only for %s", name,
                    user);
}

/* A setting may pass over some channels, as long as one takes it. */
efv_status efv_recipe_check_all_used(efv_context *context, const efv_recipe *recipe) {
    bool root = false, packed = false, smoothing = false, concentration = false, degrees = false;
    bool poses = false, posed = false, grid = false, layers = false, average = false;
    bool sift = false, smoothed = false, concentrated = false, has_degrees = false;
    for (size_t i = 0; i < recipe->channel_count; i++) {
        const efv_channel_recipe *channel = &recipe->channels[i];
        root |= channel->sampling.root;
        poses |= channel->sampling.poses;
        posed |= efv_is_posed(&channel->sampling);
        grid |= !channel->layer[0];
        layers |= channel->layer[0] != 0;
        average |= channel->tap.average;
        packed |= channel->packed_bits;
        smoothing |= channel->mixture.smoothing > 0;
        concentration |= !isnan(channel->mixture.concentration);
        degrees |= !isnan(channel->mixture.degrees);
        sift |= recipe->images && !channel->layer[0] &&
                efv_descriptor(channel->sampling.descriptor)->rooted;
        smoothed |= efv_family_of(channel)->smoothed;
        concentrated |= efv_family_of(channel)->concentrated;
        has_degrees |= efv_family_of(channel)->degrees != NULL;
    }
    efv_recipe defaults;
    EFV_TRY(efv_recipe_init(context, recipe->channel_count, &defaults));
    const char *for_grid = efv_first_difference(recipe, &defaults, EFV_FOR_GRID);
    EFV_TRY(check_used(context, for_grid, for_grid, grid, "efv's own descriptors"));
    EFV_TRY(check_used(context, "c", !isnan(recipe->head.c), !recipe->head.anomaly, "classifiers"));
    EFV_TRY(
        check_used(context, "balance", recipe->head.balance, !recipe->head.anomaly, "classifiers"));
    EFV_TRY(check_used(context, "average", average, layers, "a network's layers"));
    EFV_TRY(check_used(context, "network-input", strcmp(recipe->network_input, "auto") != 0, layers,
                       "a network"));
    EFV_TRY(check_used(context, "poses", poses, posed, "sift, contrast and colour"));
    EFV_TRY(check_used(context, "root", root, sift, "SIFT"));
    EFV_TRY(check_used(context, "packed-bits", packed, !recipe->images, "your own descriptors"));
    EFV_TRY(check_used(context, "smoothing", smoothing, smoothed,
                       "the dirichlet and wishart families"));
    EFV_TRY(
        check_used(context, "concentration", concentration, concentrated, "the dirichlet family"));
    return check_used(context, "degrees", degrees, has_degrees, "the wishart family");
}
