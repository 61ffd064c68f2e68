/* Help and version texts, on standard output. */
#include <ctype.h>

#include "cli.h"

enum { WIDTH = 100, HELP_COLUMN = 30 };

/* A command's help shows one of these lists; "efv help settings" shows all. */
static const char training_settings[] =
    " recipe network components balance spots anomaly reject seed ";
static const char other_settings[] =
    " recipe network descriptor family components pca l2 reduce seed ";

/* The cursor is at `indent`, which is also where further lines start. */
static void print_wrapped(const char *text, int indent) {
    for (int column = indent; *text; text += strspn(text, " ")) {
        const int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length > WIDTH)
            column = printf("\n%*s", indent, "") - 1;
        column += printf("%s%.*s", column > indent ? " " : "", length, text);
        text += length;
    }
    putchar('\n');
}

/* The settings of a preset as a run on images uses them. The caller releases them. */
static json_t *resolve_preset(cli_run *run, const char *name) {
    efv_settings *settings;
    char *text;
    cli_check(run, efv_settings_new(run->context, &settings));
    cli_check(run, efv_settings_set(run->context, settings, "recipe", name));
    cli_check(run, efv_settings_describe(run->context, settings, &text));
    json_t *recipe = json_loads(text, 0, NULL);
    json_object_set_new(recipe, "recipe", json_string(name));
    efv_free(text);
    efv_settings_free(settings);
    return recipe;
}

static void put_value(FILE *file, const json_t *value) {
    if (json_is_boolean(value))
        fputs(json_is_true(value) ? "on" : "off", file);
    else if (json_is_number(value))
        fprintf(file, "%.7g", json_number_value(value));
    else
        fputs(json_string_value(value), file);
}

/* Writes one value, or one for each channel if they differ. Returns false, and writes nothing, if
 * the recipe leaves the setting at its default. */
static bool put_values(FILE *file, const efv_option *setting, const json_t *recipe) {
    const json_t *channels = json_object_get(recipe, "channels");
    const json_t *whole = cli_changed_setting(recipe, setting);
    const json_t *first = json_array_get(channels, 0);
    bool differ = false;
    for (size_t i = 1; i < json_array_size(channels); i++) {
        const json_t *value = json_object_get(json_array_get(channels, i), setting->name);
        differ |= value && !json_equal(value, json_object_get(first, setting->name));
    }
    if (!differ) {
        const json_t *value = whole ?: cli_changed_setting(first, setting);
        if (value)
            put_value(file, value);
        return value;
    }
    for (size_t i = 0; i < json_array_size(channels); i++) {
        fputs(i ? " / " : "", file);
        put_value(file, json_object_get(json_array_get(channels, i), setting->name));
    }
    return true;
}

static const char *plain_default(const efv_option *option) {
    const char *value = option->default_value;
    if (option->type != EFV_OPTION_FLAG || !*value || strcmp(value, "auto") == 0)
        return value;
    return strcmp(value, "true") == 0 ? "on" : "off";
}

/* `recipe` is the one that holds unless another is asked for, or NULL. */
static void print_option(const efv_option *option, const json_t *recipe) {
    const char letter = cli_option_letter(option), *plain = plain_default(option);
    const bool flag = option->type == EFV_OPTION_FLAG;
    int column = letter ? printf("  -%c, ", letter) : printf("      ");
    column += printf("--%s%s%s%s", flag && *plain ? "[no-]" : "", option->name, flag ? "" : " ",
                     flag ? "" : option->argument);
    if (column > HELP_COLUMN - 2)
        column = printf("\n") - 1;
    printf("%*s", HELP_COLUMN - column, "");

    char text[1024] = "";
    FILE *file = cli_need(fmemopen(text, sizeof text - 1, "w"));
    fputs(option->help, file);
    if (*plain) {
        fputs(" (default: ", file);
        if (!put_values(file, option, recipe))
            fputs(plain, file);
        else if (strcmp(option->name, "recipe") != 0)
            fprintf(file, "; otherwise %s", plain);
        fputc(')', file);
    }
    fclose(file);
    print_wrapped(text, HELP_COLUMN);
}

static bool is_listed(const efv_option *option, const char *list) {
    char word[64];
    snprintf(word, sizeof word, " %s ", option->name);
    return strstr(list, word);
}

void cli_print_overview(void) {
    puts("efv: classify, inspect, map and search images with exponential family Fisher "
         "vectors\n\nUsage:");
    for (const cli_command *command = cli_commands; command->name; command++)
        printf("  efv %-8s %-32s%s\n", command->name, command->usage, command->summary);
    puts("  efv --version\n\n"
         "Example:\n"
         "  efv train photos/ -o photos.efv     photos/ has one sub-folder for each class\n"
         "  efv predict photos.efv new.jpg\n\n"
         "'efv COMMAND --help' gives a command's options. 'efv help settings' lists all settings, "
         "and\n"
         "'efv help recipes' says what each preset is for.");
}

void cli_print_command_help(cli_run *run, const cli_command *command) {
    printf("Usage: efv %s %s [options]\n\n%c%s.\n", command->name, command->usage,
           toupper((unsigned char)command->summary[0]), command->summary + 1);
    print_wrapped(command->details, 0);
    printf("\nExample:\n  %s\n\nOptions:\n", command->example);
    char brief[256] = ""; /* the options that are only named here */
    for (cli_option i = 0; i < CLI_HELP; i++)
        if (cli_takes(command, i) && i >= CLI_BOXES && i <= CLI_MULTILABEL)
            sprintf(brief + strlen(brief), "--%s, ", cli_own_option(i)->name);
        else if (cli_takes(command, i))
            print_option(cli_own_option(i), NULL);
    const bool learns = command->run == cli_train || command->run == cli_fit;
    const bool computes = command->run != cli_info && command->run != cli_import;
    const efv_option *option;
    for (size_t i = 0; computes && (option = efv_run_option(i)); i++)
        if (learns || strncmp(option->name, "checkpoint", strlen("checkpoint")) != 0)
            print_option(option, NULL);
    if (computes)
        puts("  For images: --range, --bands, --scale, as in 'efv help settings'");
    if (*brief) {
        snprintf(brief + strlen(brief), sizeof brief - strlen(brief), "as in 'efv help data'");
        print_wrapped(brief, printf("  For data sets: "));
    }
    if (!command->takes_settings)
        return;
    puts("\nMain settings ('efv help settings' explains all, and 'efv help recipes' the presets):");
    const bool trains = command->run == cli_train || command->run == cli_crossval;
    const char *usual = command->run == cli_index ? "search" : "default";
    json_t *recipe = command->run == cli_import ? NULL : resolve_preset(run, usual);
    for (size_t i = 0; (option = efv_setting(i)); i++)
        if (is_listed(option, trains ? training_settings : other_settings))
            print_option(option, recipe);
    json_decref(recipe);
}

void cli_print_data_help(void) {
    puts("Options that say how a data set is read:");
    for (cli_option i = CLI_SPLIT; i <= CLI_MULTILABEL; i++)
        print_option(cli_own_option(i), NULL);
}

void cli_print_settings_help(cli_run *run) {
    print_wrapped("Settings say what is learned, and are stored in the model. The defaults below "
                  "are those of a run on images, which follows the recipe 'default'. Where its "
                  "channels differ, slashes part their values. A value that you give holds for "
                  "every channel. The one after 'otherwise' holds for your own descriptors, for "
                  "--descriptor, and where another recipe is silent.",
                  0);
    puts("\nExample:\n  efv train photos/ --recipe paper-sift -k 128 --no-l2 -o photos.efv\n\n"
         "Settings:");
    json_t *recipe = resolve_preset(run, "default");
    for (size_t i = 0; efv_setting(i); i++)
        print_option(efv_setting(i), recipe);
    json_decref(recipe);
}

void cli_print_recipes_help(cli_run *run) {
    print_wrapped("A recipe says how images are described. --recipe takes one of these presets, or "
                  "a JSON file. Those named paper-* are the systems of Sanchez and Redolfi.",
                  0);
    puts("\nExample:\n  efv train fabrics/ --recipe texture -o fabrics.efv\n\nPresets:");
    for (size_t i = 0; efv_recipe_name(i); i++) {
        json_t *recipe = resolve_preset(run, efv_recipe_name(i));
        print_wrapped(json_string_value(json_object_get(recipe, "about")) ?: "",
                      printf("  %-16s", efv_recipe_name(i)));
        json_decref(recipe);
    }
}

void cli_print_version(const efv_context *context) {
    printf("efv %s\ninstruction set: %s\nMPI: %s\nCUDA: %s\n", efv_version(),
           efv_context_isa(context), efv_has_module("mpi") ? "yes" : "no",
           efv_has_module("cuda") ? "yes" : "no");
}
