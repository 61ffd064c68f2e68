/* The channels that read a network. */
#pragma once

#include "recipe/recipe.h"

/* Adds the usual channels of the recipe's network to any that it has, which may be none. With
 * `colour`, that of a thumbnail comes last. */
efv_status efv_add_network_channels(efv_context *context, bool fields, bool colour,
                                    efv_recipe *recipe);

/* Finds a channel's layer, and decides what it leaves to us. */
efv_status efv_complete_tap(efv_context *context, const efv_recipe *recipe,
                            efv_channel_recipe *channel);
