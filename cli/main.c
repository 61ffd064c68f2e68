/* The efv program: sets up the process and runs one command. */
#include <malloc.h>

#include "cli.h"

static cli_run run;

static void cancel(int number) {
    run.signal = number;
    efv_context_cancel(run.context, true); // NOLINT(bugprone-signal-handler): it is made for this
}

static void handle_signals(void) {
    /* A closed pipe and a file size limit become errors of the write that meets them. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < CLI_COUNT(endings); i++) {
        /* The same signal a second time ends the process at once. */
        struct sigaction old, action = {.sa_handler = cancel, .sa_flags = SA_RESETHAND};
        if (sigaction(endings[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(endings[i], &action, NULL);
    }
}

/* glibc would otherwise keep freed blocks of up to 32 MB for each thread, which breaks --memory. */
static void return_freed_memory(void) {
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, 256 << 10);
    mallopt(M_TRIM_THRESHOLD, 1 << 20);
#endif
}

/* A large model or image can take the process past --memory. The peak is read from /proc, because
 * getrusage would also count that of the program that started this one. */
static void report_excess_memory(void) {
    static const char key[] = "VmHWM:";
    FILE *status = fopen("/proc/self/status", "re");
    if (!status)
        return;
    size_t kilobytes = 0;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, key, strlen(key)) == 0)
            kilobytes = strtoull(line + strlen(key), NULL, 10);
    fclose(status);
    if (kilobytes > efv_context_memory(run.context) / 1024)
        cli_notice("this run needed %zuM at its peak, which is more than --memory",
                   (kilobytes + 1023) / 1024);
}

static void check_team(void) {
    const char *launched = getenv("OMPI_COMM_WORLD_SIZE") ?: getenv("PMI_SIZE") ?: getenv("SLURM_STEP_NUM_TASKS");
    if (!run.ranks && cli_takes(run.command, CLI_MPI) && launched && strcmp(launched, "1") != 0)
        cli_notice("without --mpi, each of the %s processes does all the work", launched);
    if (run.ranks > 1 && cli_lists_stdin(&run))
        cli_fail(&run, EFV_ERROR_USAGE,
                 "only one process gets standard input, so with --mpi give --list a file");
}

static void execute(void) {
    cli_join(&run);
    if (run.rank == 0 && !run.options[CLI_QUIET])
        cli_observe(run.context);
    check_team();
    if (run.memory_given)
        return_freed_memory();
    run.command->run(&run);
    if (run.memory_given && !run.failures)
        report_excess_memory();
}

static const cli_command *find_command(const char *name) {
    for (const cli_command *command = cli_commands; command->name; command++)
        if (strcmp(name, command->name) == 0)
            return command;
    cli_fail(&run, EFV_ERROR_USAGE, "unknown command '%s'; see 'efv --help'", name);
}

static void help(const char *topic) {
    if (!topic)
        cli_print_overview();
    else if (strcmp(topic, "settings") == 0)
        cli_print_settings_help(&run);
    else if (strcmp(topic, "recipes") == 0)
        cli_print_recipes_help(&run);
    else if (strcmp(topic, "data") == 0)
        cli_print_data_help();
    else
        cli_print_command_help(&run, find_command(topic));
}

int main(int argc, char **argv) {
    setvbuf(stderr, NULL, _IOLBF, 0);
    run.context = cli_need(efv_context_new());
    json_set_alloc_funcs(cli_allocate, free); /* so that no call of Jansson's can fail */
    handle_signals();
    if (argc < 2)
        cli_fail(&run, EFV_ERROR_USAGE, "a command is missing; see 'efv --help'");
    const char *name = argv[1];
    if (strcmp(name, "--version") == 0) {
        cli_print_version(run.context);
    } else if (strcmp(name, "help") == 0 || strcmp(name, "--help") == 0 || !strcmp(name, "-h")) {
        help(argv[2]);
    } else {
        run.command = find_command(name);
        cli_parse(&run, argc - 1, argv + 1);
        if (run.options[CLI_HELP])
            help(name);
        else
            execute();
    }

    fflush(stdout);
    if (cli_stdout_fault())
        cli_fail(&run, EFV_ERROR_SYSTEM, "%s", cli_stdout_fault());
    if (run.failures && run.input_count == 1) /* its own message has said it all */
        cli_fail(&run, EFV_ERROR_INPUT, "%s", "");
    if (run.failures)
        cli_fail(&run, EFV_ERROR_INPUT, "%zu of %zu inputs failed", run.failures, run.input_count);
    cli_end(&run, efv_context_agree(run.context, EFV_OK, NULL));
}
