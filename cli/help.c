/* Help and version texts, on standard output. */
#include <ctype.h>

#include "cli.h"

enum { WIDTH = 100, HELP_COLUMN = 30 };

/* A command's help shows these; "efv help settings" shows all. */
static const char main_settings[] =
    " recipe network descriptor family components pca power l2 seed ";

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

static void print_option(const efv_option *option) {
    const char letter = cli_option_letter(option), *preset = option->default_value;
    const bool flag = option->type == EFV_OPTION_FLAG;
    int column = letter ? printf("  -%c, ", letter) : printf("      ");
    column += printf("--%s%s%s%s", flag && *preset ? "[no-]" : "", option->name, flag ? "" : " ",
                     flag ? "" : option->argument);
    if (column > HELP_COLUMN - 2)
        column = printf("\n") - 1;
    printf("%*s", HELP_COLUMN - column, "");
    if (flag && *preset && strcmp(preset, "auto") != 0)
        preset = strcmp(preset, "true") == 0 ? "on" : "off";
    char text[1024];
    snprintf(text, sizeof text, "%s%s%s%s", option->help, *preset ? " (default: " : "", preset,
             *preset ? ")" : "");
    print_wrapped(text, HELP_COLUMN);
}

static void print_recipes(void) {
    char text[1024] = "";
    for (size_t i = 0; efv_recipe_name(i); i++) {
        const size_t used = strlen(text);
        snprintf(text + used, sizeof text - used, "%s%s", i ? ", " : "", efv_recipe_name(i));
    }
    print_wrapped(text, printf("  Recipes: "));
}

static bool is_main_setting(const efv_option *option) {
    char word[64];
    snprintf(word, sizeof word, " %s ", option->name);
    return strstr(main_settings, word);
}

void cli_print_overview(void) {
    puts("efv: classify images, and encode sets of descriptors, with exponential family Fisher "
         "vectors\n\nUsage:");
    for (const cli_command *command = cli_commands; command->name; command++)
        printf("  efv %-8s %-32s%s\n", command->name, command->usage, command->summary);
    puts("  efv --version\n\n"
         "Example:\n"
         "  efv train photos/ -o photos.efv     photos/ has one sub-folder for each class\n"
         "  efv predict photos.efv new.jpg\n\n"
         "'efv COMMAND --help' gives a command's options, and 'efv help settings' all settings.");
}

void cli_print_command_help(const cli_command *command) {
    printf("Usage: efv %s %s [options]\n\n%c%s.\n", command->name, command->usage,
           toupper((unsigned char)command->summary[0]), command->summary + 1);
    print_wrapped(command->details, 0);
    printf("\nExample:\n  %s\n\nOptions:\n", command->example);
    char brief[256] = ""; /* the options that are only named here */
    for (cli_option i = 0; i < CLI_HELP; i++)
        if (cli_takes(command, i) && i >= CLI_BOXES && i <= CLI_MULTILABEL)
            sprintf(brief + strlen(brief), "--%s, ", cli_own_option(i)->name);
        else if (cli_takes(command, i))
            print_option(cli_own_option(i));
    const bool learns = command->run == cli_train || command->run == cli_fit;
    const bool computes = command->run != cli_info && command->run != cli_import;
    const efv_option *option;
    for (size_t i = 0; computes && (option = efv_run_option(i)); i++)
        if (learns || strncmp(option->name, "checkpoint", strlen("checkpoint")) != 0)
            print_option(option);
    if (computes)
        puts("  For images: --range, --bands, --scale, as in 'efv help settings'");
    if (*brief) {
        snprintf(brief + strlen(brief), sizeof brief - strlen(brief), "as in 'efv help data'");
        print_wrapped(brief, printf("  For data sets: "));
    }
    if (!command->takes_settings)
        return;
    puts("\nMain settings ('efv help settings' lists all):");
    for (size_t i = 0; (option = efv_setting(i)); i++)
        if (is_main_setting(option))
            print_option(option);
    print_recipes();
}

void cli_print_data_help(void) {
    puts("Options that say how a data set is read:");
    for (cli_option i = CLI_SPLIT; i <= CLI_MULTILABEL; i++)
        print_option(cli_own_option(i));
}

void cli_print_settings_help(void) {
    print_wrapped("Settings say what is learned, and are stored in the model. One given on the "
                  "command line replaces the recipe's value in every channel; the defaults below "
                  "hold where the recipe is silent.",
                  0);
    puts("\nExample:\n  efv train photos/ --recipe paper-sift -k 128 --no-l2 -o photos.efv\n\n"
         "Settings:");
    for (size_t i = 0; efv_setting(i); i++)
        print_option(efv_setting(i));
    print_recipes();
}

void cli_print_version(const efv_context *context) {
    printf("efv %s\ninstruction set: %s\nMPI: %s\nCUDA: %s\n", efv_version(),
           efv_context_isa(context), efv_has_module("mpi") ? "yes" : "no",
           efv_has_module("cuda") ? "yes" : "no");
}
