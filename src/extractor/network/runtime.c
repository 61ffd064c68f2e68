/* The runtime's C API is one table of functions, to which its releases only ever append. Its PyPI
 * package has no header, so the few entries that we call are declared here by their places. That
 * also lets efv be built without it. */
#include "extractor/network/runtime.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <time.h>

#include "base/module.h"

enum { API_VERSION = 16, FATAL_ERRORS_ONLY = 4, FLOAT32 = 1 };

// clang-format off
enum {
    GET_ERROR_MESSAGE = 2, CREATE_ENV = 3, DISABLE_TELEMETRY = 6, CREATE_SESSION_FROM_ARRAY = 8,
    RUN = 9, CREATE_SESSION_OPTIONS = 10, SET_SESSION_LOG_LEVEL = 22, SET_INTRA_OP_THREADS = 24,
    SET_INTER_OP_THREADS = 25, GET_INPUT_COUNT = 30, GET_OUTPUT_COUNT = 31, GET_INPUT_TYPE = 33,
    GET_INPUT_NAME = 36, GET_OUTPUT_NAME = 37, CREATE_RUN_OPTIONS = 39, SET_RUN_LOG_LEVEL = 41,
    SET_TERMINATE = 46, CREATE_TENSOR = 49, IS_TENSOR = 50, GET_TENSOR_DATA = 51,
    TYPE_TO_TENSOR_TYPE = 55, GET_ELEMENT_TYPE = 60, GET_RANK = 61, GET_SHAPE = 62,
    GET_TENSOR_TYPE = 65, CREATE_CPU_MEMORY_INFO = 69, ALLOCATOR_FREE = 76, GET_ALLOCATOR = 78,
    RELEASE_STATUS = 93, RELEASE_SESSION = 95, RELEASE_VALUE = 96, RELEASE_RUN_OPTIONS = 97,
    RELEASE_TYPE = 98, RELEASE_TENSOR_TYPE = 99, RELEASE_SESSION_OPTIONS = 100, GET_METADATA = 111,
    LOOK_UP_METADATA = 116, RELEASE_METADATA = 118, ADD_SESSION_CONFIG = 130
};
// clang-format on

typedef void (*entry)(void);

/* These are made once, and last as long as the process. */
static struct {
    pthread_mutex_t lock;
    const entry *api;
    void *environment, *allocator, *cpu_memory;
} ort = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Calls the entry at `place`, whose parameters have these `types`. Most return a status or NULL. */
#define CALL(place, types, ...) ((void *(*)types)ort.api[place])(__VA_ARGS__)
#define CHECK(context, ...) EFV_TRY(check(context, CALL(__VA_ARGS__)))

typedef struct owned {
    size_t release; /* the place of the entry that does so */
    void *handle;
} owned;

static void release(const owned *object) {
    if (object->handle)
        ((void (*)(void *))ort.api[object->release])(object->handle);
}

#define OWNED(name, releaser) EFV_CLEANUP(release) owned name = {releaser, NULL}

static efv_status check(efv_context *context, void *failure) {
    OWNED(status, RELEASE_STATUS);
    status.handle = failure;
    if (!failure)
        return EFV_OK;
    const char *text = CALL(GET_ERROR_MESSAGE, (void *), failure);
    return EFV_FAIL(
        context,
        strstr(text, "bad_alloc") || strstr(text, "Failed to allocate") ? EFV_ERROR_MEMORY
                                                                        : EFV_ERROR_INPUT,
        "ONNX Runtime cannot run this network: %.*s", (int)EFV_MIN(strcspn(text, "\n"), 400), text);
}

static void *open_library(void) {
    static const char *const places[] = {
        "/libonnxruntime.so*", "/../lib/efv/libonnxruntime.so*", /* beside efv's own modules */
        "/../onnxruntime/capi/libonnxruntime.so.*",              /* beside the Python package */
        "/../lib/python3*/site-packages/onnxruntime/capi/libonnxruntime.so.*", NULL};
    char path[EFV_MODULE_PATH_SIZE];
    const char *chosen = getenv("EFV_ONNXRUNTIME");
    if (!chosen || !*chosen)
        chosen = efv_find_beside_efv(places, path) ? path : "libonnxruntime.so.1";
    return dlopen(chosen, RTLD_NOW | RTLD_LOCAL);
}

static efv_status start(efv_context *context) {
    /* The makers' builds report their use to them. Only this variable stops the first report. */
    setenv("ORT_DISABLE_TELEMETRY", "1", true);
    void *library = open_library();
    const struct {
        const entry *(*get_api)(uint32_t version);
    } * (*const get_base)(void) = library ? dlsym(library, "OrtGetApiBase") : NULL;
    ort.api = get_base ? get_base()->get_api(API_VERSION) : NULL;
    if (!ort.api)
        return EFV_FAIL(
            context, EFV_ERROR_UNAVAILABLE,
            "a network needs ONNX Runtime 1.16 or later; run pip install 'efv[network]', or make "
            "networks in a checkout, or name its library in EFV_ONNXRUNTIME (%s)",
            get_base ? "this one is older" : dlerror());
    CHECK(context, GET_ALLOCATOR, (void **), &ort.allocator);
    CHECK(context, CREATE_CPU_MEMORY_INFO, (int, int, void **), 0, 0, &ort.cpu_memory);
    CHECK(context, CREATE_ENV, (int, const char *, void **), FATAL_ERRORS_ONLY, "efv",
          &ort.environment);
    return check(context, CALL(DISABLE_TELEMETRY, (void *), ort.environment));
}

/* `type` may be NULL, for a value that is no tensor. */
static efv_status read_shape(efv_context *context, const void *type, efv_tensor *tensor) {
    int element = 0;
    size_t rank = 0;
    *tensor = (efv_tensor){0};
    if (!type)
        return EFV_OK;
    CHECK(context, GET_ELEMENT_TYPE, (const void *, int *), type, &element);
    CHECK(context, GET_RANK, (const void *, size_t *), type, &rank);
    tensor->rank = element == FLOAT32 && rank <= EFV_MAX_AXES ? rank : 0;
    return check(context, CALL(GET_SHAPE, (const void *, int64_t *, size_t), type, tensor->shape,
                               tensor->rank));
}

static efv_status read_interface(efv_context *context, efv_session *session) {
    void *handle = session->handle;
    size_t inputs, outputs;
    CHECK(context, GET_INPUT_COUNT, (void *, size_t *), handle, &inputs);
    CHECK(context, GET_OUTPUT_COUNT, (void *, size_t *), handle, &outputs);
    if (inputs != 1 || outputs > EFV_MAX_OUTPUTS)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the network has %zu inputs and %zu outputs, but it must take an image "
                        "alone and give at most %d",
                        inputs, outputs, EFV_MAX_OUTPUTS);
    CHECK(context, GET_INPUT_NAME, (void *, size_t, void *, char **), handle, 0, ort.allocator,
          &session->input_name);
    for (size_t *i = &session->output_count; *i < outputs; ++*i)
        CHECK(context, GET_OUTPUT_NAME, (void *, size_t, void *, char **), handle, *i,
              ort.allocator, &session->output_names[*i]);
    OWNED(metadata, RELEASE_METADATA);
    CHECK(context, GET_METADATA, (void *, void **), handle, &metadata.handle);
    CHECK(context, LOOK_UP_METADATA, (void *, void *, const char *, char **), metadata.handle,
          ort.allocator, "efv", &session->metadata);
    OWNED(type, RELEASE_TYPE);
    const void *tensor_type;
    CHECK(context, GET_INPUT_TYPE, (void *, size_t, void **), handle, 0, &type.handle);
    CHECK(context, TYPE_TO_TENSOR_TYPE, (void *, const void **), type.handle, &tensor_type);
    return read_shape(context, tensor_type, &session->input);
}

efv_status efv_session_open(efv_context *context, const void *bytes, size_t size,
                            efv_session *session) {
    pthread_mutex_lock(&ort.lock);
    const efv_status started = ort.environment ? EFV_OK : start(context);
    pthread_mutex_unlock(&ort.lock);
    EFV_TRY(started);
    OWNED(options, RELEASE_SESSION_OPTIONS);
    CHECK(context, CREATE_SESSION_OPTIONS, (void **), &options.handle);
    CHECK(context, SET_INTRA_OP_THREADS, (void *, int), options.handle, 1);
    CHECK(context, SET_INTER_OP_THREADS, (void *, int), options.handle, 1);
    CHECK(context, SET_SESSION_LOG_LEVEL, (void *, int), options.handle, FATAL_ERRORS_ONLY);
    /* Its other format would escape the search for references to other files. */
    CHECK(context, ADD_SESSION_CONFIG, (void *, const char *, const char *), options.handle,
          "session.load_model_format", "ONNX");
    CHECK(context, CREATE_SESSION_FROM_ARRAY,
          (void *, const void *, size_t, void *, struct ort_session **), ort.environment, bytes,
          size, options.handle, &session->handle);
    return read_interface(context, session);
}

void efv_session_close(efv_session *session) {
    char *texts[EFV_MAX_OUTPUTS + 2] = {session->input_name, session->metadata};
    memcpy(texts + 2, session->output_names, sizeof session->output_names);
    for (size_t i = 0; i < EFV_COUNT(texts); i++)
        if (texts[i])
            release(&(owned){RELEASE_STATUS,
                             CALL(ALLOCATOR_FREE, (void *, void *), ort.allocator, texts[i])});
    release(&(owned){RELEASE_SESSION, session->handle});
}

/* A run cannot look at the context, so a sleeping thread does, and ends a cancelled one. */
typedef struct watch {
    const atomic_bool *cancelled;
    void *run_options;
    pthread_mutex_t running; /* held until the run ends */
} watch;

static void *keep_watch(void *argument) {
    watch *w = argument;
    for (;;) {
        struct timespec next;
        clock_gettime(CLOCK_REALTIME, &next);
        next.tv_nsec += 50000000;
        next =
            (struct timespec){next.tv_sec + next.tv_nsec / 1000000000, next.tv_nsec % 1000000000};
        if (pthread_mutex_timedlock(&w->running, &next) == 0)
            return pthread_mutex_unlock(&w->running), NULL;
        if (*w->cancelled)
            release(&(owned){RELEASE_STATUS, CALL(SET_TERMINATE, (void *), w->run_options)});
    }
}

static efv_status run_watched(efv_context *context, const efv_session *session, void *input,
                              void **outputs) {
    OWNED(options, RELEASE_RUN_OPTIONS);
    CHECK(context, CREATE_RUN_OPTIONS, (void **), &options.handle);
    CHECK(context, SET_RUN_LOG_LEVEL, (void *, int), options.handle, FATAL_ERRORS_ONLY);
    watch w = {&(context->parent ? context->parent : context)->cancelled, options.handle,
               PTHREAD_MUTEX_INITIALIZER};
    pthread_t watcher;
    pthread_mutex_lock(&w.running);
    const bool watched = pthread_create(&watcher, NULL, keep_watch, &w) == 0;
    const efv_status status = check(
        context,
        CALL(RUN, (void *, void *, char *const *, void **, size_t, char *const *, size_t, void **),
             session->handle, options.handle, &session->input_name, &input, 1,
             session->output_names, session->output_count, outputs));
    pthread_mutex_unlock(&w.running);
    if (watched)
        pthread_join(watcher, NULL);
    EFV_TRY(efv_check_cancelled(context));
    return status;
}

static void release_values(void *(*values)[EFV_MAX_OUTPUTS]) {
    for (size_t i = 0; i < EFV_MAX_OUTPUTS; i++)
        release(&(owned){RELEASE_VALUE, (*values)[i]});
}

efv_status
efv_session_run(efv_context *context, const efv_session *session, const efv_tensor *input,
                efv_status (*use)(efv_context *context, const efv_tensor *outputs, void *user),
                void *user) {
    size_t size = sizeof(float);
    for (size_t axis = 0; axis < input->rank; axis++)
        size *= (size_t)input->shape[axis];
    OWNED(image, RELEASE_VALUE);
    CHECK(context, CREATE_TENSOR, (void *, void *, size_t, const int64_t *, size_t, int, void **),
          ort.cpu_memory, input->data, size, input->shape, input->rank, FLOAT32, &image.handle);
    EFV_CLEANUP(release_values) void *values[EFV_MAX_OUTPUTS] = {0};
    EFV_TRY(run_watched(context, session, image.handle, values));

    efv_tensor outputs[EFV_MAX_OUTPUTS];
    for (size_t i = 0; i < session->output_count; i++) {
        OWNED(type, RELEASE_TENSOR_TYPE);
        int is_tensor = 0;
        if (values[i])
            CHECK(context, IS_TENSOR, (void *, int *), values[i], &is_tensor);
        if (is_tensor)
            CHECK(context, GET_TENSOR_TYPE, (void *, void **), values[i], &type.handle);
        EFV_TRY(read_shape(context, type.handle, &outputs[i]));
        if (outputs[i].rank)
            CHECK(context, GET_TENSOR_DATA, (void *, float **), values[i], &outputs[i].data);
    }
    return use(context, outputs, user);
}
