#include "job/run.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/device.h"
#include "base/limits.h"
#include "base/machine.h"
#include "base/number.h"
#include "model/model.h"

static const efv_job_options defaults = {.checkpoint_interval = 60};

const efv_job_options *efv_job_options_of(const efv_context *context) {
    return context->job_options ? context->job_options : &defaults;
}

static efv_status own_job_options(efv_context *context) {
    if (!context->job_options) {
        EFV_NEW_RAW(context, context->job_options, 1);
        *context->job_options = defaults;
    }
    return EFV_OK;
}

static bool is_auto(const char *value) { return strcmp(value, "auto") == 0; }

static efv_status refuse(efv_context *context, const char *value, const char *expected) {
    return EFV_FAIL(context, EFV_ERROR_USAGE, "'%s' is not %s", value, expected);
}

static efv_status set_threads(efv_context *context, const char *value) {
    double count = 0;
    if (!is_auto(value) && (!efv_parse_number(value, &count) || count < 0 ||
                            count > EFV_MAX_THREADS || count != floor(count)))
        return refuse(context, value, "auto or a whole number up to 1024");
    context->job_options->threads_chosen = count > 0;
    context->threads = count > 0 ? (size_t)count : efv_machine_cores();
    return EFV_OK;
}

static efv_status set_memory(efv_context *context, const char *value) {
    static const char prefixes[] = "KMGT";
    char digits[32];
    const size_t length = strspn(value, "0123456789.");
    snprintf(digits, sizeof digits, "%.*s", (int)EFV_MIN(length, sizeof digits - 1), value);
    const char *unit = value + length + strspn(value + length, " ");
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    const char *rest = prefix ? unit + 1 : unit;
    double size = 0;
    if (!is_auto(value)) {
        if (!efv_parse_number(digits, &size) ||
            (*rest && strcasecmp(rest, "b") != 0 && strcasecmp(rest, "ib") != 0))
            return refuse(context, value, "a size such as 500M or 8G");
        size = ldexp(size, prefix ? 10 * (int)(prefix - prefixes + 1) : 0);
        if (size < 0x1p25 || size > 0x1p60)
            return refuse(context, value, "a usable size: the least is 32M");
    }
    context->job_options->memory_chosen = size > 0;
    context->memory = (size_t)size;
    return EFV_OK;
}

size_t efv_context_memory(efv_context *context) { return efv_memory_budget(context); }

static efv_status set_isa(efv_context *context, const char *value) {
    for (efv_isa isa = EFV_ISA_BASELINE; isa <= EFV_ISA_AVX512; isa++) {
        if (is_auto(value) ? isa != efv_best_isa() : strcmp(value, efv_isa_name(isa)) != 0)
            continue;
        if (isa > efv_best_isa())
            return EFV_FAIL(context, EFV_ERROR_UNAVAILABLE, "this processor has no %s", value);
        context->isa = isa;
        return EFV_OK;
    }
    return refuse(context, value, "one of auto, baseline, avx2 and avx512");
}

static efv_status set_device(efv_context *context, const char *value) {
    if (strcmp(value, "cpu") == 0)
        return efv_use_device(context, 0);
    double number = 0;
    if (strcmp(value, "cuda") != 0 &&
        (strncmp(value, "cuda:", 5) != 0 || !efv_parse_number(value + 5, &number) || number < 0 ||
         number > INT16_MAX || number != floor(number)))
        return refuse(context, value, "cpu, cuda, or cuda:N with the number of a GPU");
    return efv_use_device(context, 1 + (size_t)number);
}

static efv_status set_skip_unreadable(efv_context *context, const char *value) {
    if (strcmp(value, "true") != 0 && strcmp(value, "false") != 0)
        return refuse(context, value, "true or false");
    context->job_options->skip_unreadable = value[0] == 't';
    return EFV_OK;
}

static efv_status use_checkpoint_folder(efv_context *context, const char *path,
                                        const char *ending) {
    char *folder = context->job_options->checkpoint;
    size_t length = strlen(path);
    if (length >= EFV_PATH_SIZE - 64)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "the path is too long");
    while (length > 1 && path[length - 1] == '/')
        length--;
    snprintf(folder, EFV_PATH_SIZE, "%.*s%s", (int)length, path, length ? ending : "");
    context->spill_prefix = length ? folder : NULL;
    return EFV_OK;
}

static efv_status set_checkpoint(efv_context *context, const char *value) {
    context->job_options->checkpoint_chosen = true;
    return use_checkpoint_folder(context, value, "");
}

static efv_status set_checkpoint_interval(efv_context *context, const char *value) {
    double seconds;
    if (!efv_parse_number(value, &seconds) || !(seconds >= 0))
        return refuse(context, value, "a number of seconds");
    context->job_options->checkpoint_interval = seconds;
    return EFV_OK;
}

static const struct {
    efv_option option;
    efv_status (*set)(efv_context *context, const char *value);
} run_options[] = {
    {{"threads", EFV_OPTION_INTEGER, "N", "auto",
      "threads to use; auto is one for each core that may be used"},
     set_threads},
    {{"memory", EFV_OPTION_TEXT, "SIZE", "auto",
      "memory to stay under, such as 8G; auto is half of what the machine or container allows"},
     set_memory},
    {{"isa", EFV_OPTION_TEXT, "auto|baseline|avx2|avx512", "auto", "instruction set to use"},
     set_isa},
    {{"device", EFV_OPTION_TEXT, "cpu|cuda|cuda:N", "cpu",
      "where to fit mixtures, encode and compare vectors; cuda is the first NVIDIA GPU"},
     set_device},
    {{"skip-unreadable", EFV_OPTION_FLAG, "", "false",
      "learn and evaluate without the inputs that cannot be read, naming each"},
     set_skip_unreadable},
    {{"checkpoint", EFV_OPTION_TEXT, "DIR", "",
      "folder in which a long fit or training run keeps what it needs to resume"},
     set_checkpoint},
    {{"checkpoint-interval", EFV_OPTION_REAL, "SECONDS", "60", "time between checkpoints"},
     set_checkpoint_interval},
};

const efv_option *efv_run_option(size_t index) {
    return index < EFV_COUNT(run_options) ? &run_options[index].option : NULL;
}

efv_status efv_context_set(efv_context *context, const char *name, const char *value) {
    EFV_TRY(own_job_options(context));
    for (size_t i = 0; i < EFV_COUNT(run_options); i++)
        if (strcmp(name, run_options[i].option.name) == 0) {
            EFV_TRY_IN(context, run_options[i].set(context, value), "%s", name);
            return EFV_OK;
        }
    return EFV_FAIL(context, EFV_ERROR_USAGE, "there is no run option '%s'", name);
}

efv_status efv_context_save_to(efv_context *context, const char *path) {
    EFV_TRY(own_job_options(context));
    efv_job_options *options = context->job_options;
    path = path ? path : "";
    if (snprintf(options->output, EFV_PATH_SIZE, "%s", path) >= EFV_PATH_SIZE)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "the path is too long");
    /* Beside a device or pipe is no place for a checkpoint, even if it leads to a file. */
    struct stat link, file;
    const bool streamed = lstat(path, &link) == 0 && stat(path, &file) == 0 &&
                          (!S_ISREG(file.st_mode) || link.st_dev != file.st_dev);
    return options->checkpoint_chosen
               ? EFV_OK
               : use_checkpoint_folder(context, streamed ? "" : path, ".resume");
}

efv_status efv_skip_or_fail(efv_context *context, size_t item, efv_status status, void *job) {
    (void)item, (void)job;
    if (!efv_job_options_of(context)->skip_unreadable) {
        efv_extend_message(context,
                           "if few inputs are like this, skip-unreadable goes on without them");
        return status;
    }
    efv_notice(context, "skipping %s", context->message);
    return EFV_OK;
}

efv_status efv_pass_over(efv_context *context, size_t item, efv_status status, void *job) {
    (void)context, (void)item, (void)status, (void)job;
    return EFV_OK;
}

size_t efv_model_array_bytes(const efv_model *model) {
    size_t size = 0;
    for (const efv_named_array *a = model->arrays; a < model->arrays + model->array_count; a++)
        size += efv_array_count(&a->array) * efv_type_size(a->array.type);
    return size;
}

size_t efv_memory_share(efv_context *context, const efv_model *model) {
    const efv_network *network = model->recipe.network;
    size_t budget = efv_memory_budget(context);
    if (network)
        budget -= EFV_MIN(budget / 4 * 3, efv_network_footprint(network));
    return (budget - EFV_MIN(budget / 2, 2 * (size_t)EFV_WORKER_BYTES)) / (network ? 4 : 3);
}
