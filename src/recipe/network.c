#include "recipe/network.h"

#include <stdio.h>
#include <string.h>

#include "base/number.h"
#include "recipe/json.h"
#include "recipe/pooling.h"

/* docs/networks.md says how these were chosen. */
enum { MOST_MAPS = 3, COMPONENTS = 32, WIDEST_ROW = 128, SAMPLES = 50000, ITERATIONS = 10 };
enum { DEEPEST_FIELD = 384, COARSE_PLACES = 100 };
static const double COARSE_WEIGHT = 0.5;
static const double GLOBAL_WEIGHT = 1.5, FUSED_WEIGHT = 4, COLOUR_SHARE = 0.04;

/* Networks are trained to overlook colour, which tells stains and materials apart. A thumbnail is
 * enough for it, and adds little time. */
static const char COLOUR[] =
    "{\"descriptor\": \"colour\", \"min-pixels\": 25000, \"max-pixels\": 25000, \"patch\": 12,"
    " \"step\": 6, \"levels\": 4, \"poses\": true, \"mirror\": true, \"position\": true,"
    " \"level\": true, \"intra\": true, \"pca\": 29, \"components\": 32, \"samples\": 50000,"
    " \"iterations\": 4, \"fidelity\": \"fast\"}";

static double total_weight(const efv_recipe *recipe) {
    double total = 0;
    for (size_t i = 0; i < recipe->channel_count; i++)
        total += recipe->channels[i].weight;
    return total;
}

static void add_channel(efv_recipe *own, efv_channel_recipe channel, size_t layer) {
    snprintf(channel.layer, sizeof channel.layer, "%zu", layer);
    own->channels[own->channel_count++] = channel;
}

static efv_status add_colour(efv_context *context, efv_recipe *recipe) {
    EFV_JSON settings = json_loads(COLOUR, 0, NULL);
    efv_recipe colour;
    if (!settings)
        return EFV_OUT_OF_MEMORY(context);
    EFV_TRY(efv_recipe_init(context, 1, &colour));
    EFV_TRY(efv_recipe_apply(context, settings, &colour));
    colour.channels[0].weight = COLOUR_SHARE * total_weight(recipe);
    colour.channels[0].chosen_components = false;
    recipe->channels[recipe->channel_count++] = colour.channels[0];
    return EFV_OK;
}

static bool is_map(const efv_network *network, size_t layer) {
    return efv_layer_places(&network->layers[layer]) > 1;
}

/* A vector as wide as the last map is its summary. Failing that, the widest of that map and the
 * vectors is taken, which passes over the few scores of a classifier. */
static size_t global_layer(const efv_network *network) {
    const efv_layer *layers = network->layers;
    size_t last = network->layer_count - 1;
    while (last > 0 && !is_map(network, last))
        last--;
    size_t widest = last;
    for (size_t i = 0; i < network->layer_count; i++) {
        if (is_map(network, i))
            continue;
        if (is_map(network, last) && layers[i].dimension == layers[last].dimension)
            return i;
        widest = layers[i].dimension > layers[widest].dimension ? i : widest;
    }
    return widest;
}

static size_t count_maps(const efv_network *network) {
    size_t maps = 0;
    for (size_t i = 0; i < network->layer_count; i++)
        maps += is_map(network, i);
    return maps;
}

static void list_fisher_channels(efv_context *context, const efv_network *network,
                                 efv_channel_recipe channel, efv_recipe *own) {
    channel.samples = SAMPLES;
    channel.mixture.fidelity = EFV_FIDELITY_FAST;
    channel.encoding.cardinality = false;
    /* Fisher vectors of the last map add nothing to the global feature. */
    const size_t maps = count_maps(network);
    for (size_t i = 0, later = maps; i < network->layer_count; i++) {
        later -= is_map(network, i);
        if (is_map(network, i) && later <= MOST_MAPS && (later > 0 || maps == 1))
            add_channel(own, channel, i);
    }
    if (!own->channel_count)
        efv_notice(context, "the network gives only a vector; with feature maps among its outputs, "
                            "it would do better");
    channel.tap.average = true;
    channel.weight = GLOBAL_WEIGHT;
    add_channel(own, channel, global_layer(network));
}

/* A coarse map sees a fault as well as a fine one, but blurs where it is. */
static void list_field_channels(const efv_network *network, efv_channel_recipe channel,
                                efv_recipe *own) {
    for (size_t i = 0, later = count_maps(network); i < network->layer_count; i++) {
        later -= is_map(network, i);
        channel.weight = efv_layer_places(&network->layers[i]) < COARSE_PLACES ? COARSE_WEIGHT : 1;
        if (is_map(network, i) && later < MOST_MAPS)
            add_channel(own, channel, i);
    }
}

efv_status efv_add_network_channels(efv_context *context, bool fields, bool colour,
                                    efv_recipe *recipe) {
    efv_recipe own;
    EFV_TRY(efv_recipe_init(context, 1, &own));
    own.channel_count = 0;
    if (fields)
        list_field_channels(recipe->network, own.channels[0], &own);
    else
        list_fisher_channels(context, recipe->network, own.channels[0], &own);
    if (!own.channel_count)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "anomaly and spots need feature maps, but the network gives only a vector");
    if (recipe->channel_count + own.channel_count > EFV_MAX_CHANNELS)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "with the network's %zu, there would be over %d channels",
                        own.channel_count, EFV_MAX_CHANNELS);
    const double factor =
        recipe->channel_count ? FUSED_WEIGHT * total_weight(recipe) / total_weight(&own) : 1;
    for (size_t i = 0; i < own.channel_count; i++) {
        own.channels[i].weight = fmin(fmax(own.channels[i].weight * factor, 1e-6), 1e6);
        recipe->channels[recipe->channel_count++] = own.channels[i];
    }
    return colour && !fields ? add_colour(context, recipe) : EFV_OK;
}

static efv_status find_layer(efv_context *context, const efv_network *network, const char *text,
                             size_t *layer) {
    const double count = (double)network->layer_count;
    double number;
    if (efv_parse_number(text, &number) && number == floor(number) && number >= -count &&
        number < count) {
        *layer = (size_t)(number < 0 ? count + number : number);
        return EFV_OK;
    }
    char known[EFV_MESSAGE_SIZE / 2] = "";
    for (*layer = 0; *layer < network->layer_count; ++*layer) {
        if (strcmp(text, efv_layer_name(network, *layer)) == 0)
            return EFV_OK;
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s%zu %s",
                 *layer ? ", " : "", *layer, efv_layer_name(network, *layer));
    }
    return EFV_FAIL(context, EFV_ERROR_USAGE, "layer: the network has no '%s', only %s", text,
                    known);
}

static efv_status read_normalisation(efv_context *context, const char *text,
                                     efv_normalisation *normalisation) {
    double numbers[6];
    const size_t count = efv_parse_numbers(text, numbers, EFV_COUNT(numbers)), each = count / 2;
    bool sound = count == 2 || count == 6;
    for (size_t i = 0; sound && i < 3; i++) {
        normalisation->mean[i] = numbers[i % each];
        normalisation->deviation[i] = numbers[each + i % each];
        sound = normalisation->deviation[i] > 0;
    }
    return sound
               ? EFV_OK
               : EFV_FAIL(context, EFV_ERROR_USAGE,
                          "network-input: '%s' is not MEAN,STD or three of each, with STD above 0",
                          text);
}

efv_status efv_complete_tap(efv_context *context, const efv_recipe *recipe,
                            efv_channel_recipe *channel) {
    const efv_network *network = recipe->network;
    efv_tap *tap = &channel->tap;
    if (!network)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "'layer' is a layer of a network; give one with --network");
    if (recipe->bands)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "a network takes grey or RGB, but the images have %zu separate bands; "
                        "choose one or three with --bands",
                        recipe->bands);
    EFV_TRY(find_layer(context, network, channel->layer, &tap->layer));
    tap->normalisation = network->normalisation;
    if (strcmp(recipe->network_input, "auto") != 0)
        EFV_TRY(read_normalisation(context, recipe->network_input, &tap->normalisation));

    const size_t dimension = network->layers[tap->layer].dimension;
    channel->sampling.descriptor = EFV_AUTO;
    const bool field = efv_wants_fields(&recipe->head);
    const size_t widest = field ? DEEPEST_FIELD : WIDEST_ROW;
    if (channel->mixture.components == EFV_AUTO && !field)
        channel->mixture.components = COMPONENTS;
    if (channel->iterations == EFV_AUTO)
        channel->iterations = ITERATIONS;
    if (channel->pca == EFV_AUTO)
        channel->pca = dimension > widest && dimension <= EFV_MAX_PCA_DIMENSION ? widest : 0;
    channel->pca = EFV_MIN(channel->pca, dimension);
    /* VLAD with one centre, over the one mean row, is that row less the training set's mean. Its
     * channel passes over the settings that are meant for the others. */
    tap->average |= efv_layer_places(&network->layers[tap->layer]) == 1;
    if (tap->average) {
        channel->encoding = (efv_encoding){.encoder = EFV_ENCODER_VLAD, .power = 1, .l2 = true};
        channel->mixture.family = efv_family_taking(false, false);
        channel->mixture.components = 1;
        channel->pca = channel->iterations = 0;
        channel->sampling.position = false;
        efv_pool_whole(channel);
    }
    tap->position = channel->sampling.position;
    return EFV_OK;
}
