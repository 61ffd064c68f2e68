/* efv: exponential family Fisher vectors.
 *
 * Errors. A call that can fail takes a context and returns a status. After a failure,
 * efv_context_message names the input, the fault and, where there is one, the remedy, and no handle
 * has been created. The library never prints, exits or changes the state of the process.
 *
 * Ownership. A handle that a call creates belongs to the caller, who releases it with the matching
 * efv_*_free; those accept NULL. Text and bytes returned through a non-const pointer are released
 * with efv_free. Arguments are borrowed for the length of the call unless its comment says
 * otherwise. Const pointers that a call returns live as long as the handle they came from.
 *
 * Threads. A context serves one call at a time, so give each of your threads its own. Any number of
 * calls may share a const model, settings or data set at once. Callbacks run on the calling thread.
 * No thread outlives a call, so the process may fork between calls.
 */
#ifndef EFV_EFV_H
#define EFV_EFV_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define EFV_VERSION "0.1.0"
#define EFV_API __attribute__((visibility("default")))

typedef enum efv_status {
    EFV_OK,
    EFV_ERROR_USAGE,       /* a wrong setting or argument */
    EFV_ERROR_INPUT,       /* data that is damaged, outside the family's support or past a limit */
    EFV_ERROR_SYSTEM,      /* a file could not be opened, read or written */
    EFV_ERROR_MEMORY,      /* an allocation failed, or the job cannot fit in the memory allowed */
    EFV_ERROR_UNAVAILABLE, /* this build or machine lacks what was asked for */
    EFV_ERROR_CANCELLED
} efv_status;

EFV_API const char *efv_version(void);
EFV_API void efv_free(void *memory);
/* Whether the optional module "cuda" or "mpi" is installed. It is not loaded. */
EFV_API bool efv_has_module(const char *name);

/* Contexts: how calls run ------------------------------------------------------------------ */

typedef struct efv_context efv_context;

/* Returns NULL if memory runs out. A context keeps working buffers, so reuse it. */
EFV_API efv_context *efv_context_new(void);
EFV_API void efv_context_free(efv_context *context);
EFV_API const char *efv_context_message(const efv_context *context);

/* Sets one of the options that efv_run_option lists, such as "threads" or "memory". */
EFV_API efv_status efv_context_set(efv_context *context, const char *name, const char *value);

/* "avx512", "avx2" or "baseline". A model keeps that of the context that made or loaded it. */
EFV_API const char *efv_context_isa(const efv_context *context);

/* While set, calls on the context end promptly with EFV_ERROR_CANCELLED. This alone may be called
 * from another thread or a signal handler. */
EFV_API void efv_context_cancel(efv_context *context, bool cancelled);

typedef struct efv_observer {
    void (*progress)(void *user, const char *stage, size_t done, size_t total);
    /* Something the user should know, such as a lowered K or a skipped file. */
    void (*notice)(void *user, const char *text);
    void *user;
} efv_observer;

/* The record is copied. It may be NULL, as may either function. */
EFV_API void efv_context_observe(efv_context *context, const efv_observer *observer);

typedef enum efv_reduction { EFV_SUM_DOUBLES, EFV_OR_BYTES } efv_reduction;

/* Processes that share a job. Each makes the same calls with the same arguments, reads its share of
 * the inputs, and ends with the same model or the same error. */
typedef struct efv_team {
    size_t rank, size;
    /* Combines `count` elements in place over all processes; returns false on failure. */
    bool (*all_reduce)(void *user, void *data, size_t count, efv_reduction reduction);
    void *user;
} efv_team;

/* The record is copied. With NULL, the context works alone again. */
EFV_API void efv_context_join(efv_context *context, const efv_team *team);

/* Makes efv_fit, efv_fit_batches and efv_train save their model to `path`, or with NULL not. They
 * then keep checkpoints in `path`.resume, unless the option "checkpoint" is set, and remove them
 * only once the model is safe. In a team, rank 0 saves. */
EFV_API efv_status efv_context_save_to(efv_context *context, const char *path);

/* Settings: what is learned ------------------------------------------------------------------ */

typedef enum efv_option_type {
    EFV_OPTION_FLAG,    /* "true" or "false" */
    EFV_OPTION_INTEGER, /* also "auto" where that is the default */
    EFV_OPTION_REAL,    /* likewise */
    EFV_OPTION_TEXT
} efv_option_type;

typedef struct efv_option {
    const char *name; /* lower case with hyphens */
    efv_option_type type;
    const char *argument; /* a placeholder such as "N", or choices such as "block|diagonal" */
    const char *default_value;
    const char *help;
} efv_option;

/* These list what efv_settings_set and efv_context_set accept, and the built-in recipes. Each
 * returns NULL past the end. */
EFV_API const efv_option *efv_setting(size_t index);
EFV_API const efv_option *efv_run_option(size_t index);
EFV_API const char *efv_recipe_name(size_t index);

enum {
    EFV_FAMILY_REAL = 1,        /* its descriptors are rows of any real numbers */
    EFV_FAMILY_MATRICES = 2,    /* they are symmetric matrices */
    EFV_FAMILY_NON_NEGATIVE = 4 /* they hold no negative number */
};

/* The EFV_FAMILY_* flags of the family with this name; 0 if there is no such family. */
EFV_API unsigned efv_family_traits(const char *name);

/* A recipe and changes to it. A change holds for every channel, whenever "recipe" is set. A job
 * that is given NULL for its settings uses the defaults. */
typedef struct efv_settings efv_settings;

EFV_API efv_status efv_settings_new(efv_context *context, efv_settings **settings);
EFV_API void efv_settings_free(efv_settings *settings);
EFV_API efv_status efv_settings_set(efv_context *context, efv_settings *settings, const char *name,
                                    const char *value);

/* Inputs --------------------------------------------------------------------------------------- */

typedef enum efv_type {
    EFV_BOOL,
    EFV_UINT8,
    EFV_INT8,
    EFV_UINT16,
    EFV_INT16,
    EFV_UINT32,
    EFV_INT32,
    EFV_UINT64,
    EFV_INT64,
    EFV_FLOAT16,
    EFV_FLOAT32,
    EFV_FLOAT64
} efv_type;

/* A view of aligned numbers in the machine's byte order. */
typedef struct efv_array {
    const void *data;
    efv_type type;
    size_t rank; /* 1 to 3 */
    size_t shape[3];
    ptrdiff_t strides[3]; /* in bytes; all zero means C order without gaps */
    /* 0 for host memory. Descriptors may also lie on the context's GPU: 1 + N for "cuda:N". They
     * are read once the work queued on CUDA's legacy default stream is done. */
    size_t device;
} efv_array;

typedef struct efv_named_array {
    const char *name;
    efv_array array;
} efv_named_array;

/* In pixels of the upright image; right and bottom are exclusive. */
typedef struct efv_box {
    float left, top, right, bottom;
} efv_box;

typedef enum efv_input_kind {
    EFV_INPUT_FILE,       /* `path` names an image or a descriptor file */
    EFV_INPUT_PIXELS,     /* `array` is height x width, or x 1 to 4: grey or RGB, then alpha */
    EFV_INPUT_DESCRIPTORS /* `array` is N x D, or N x D x D symmetric matrices */
} efv_input_kind;

/* One image or one set of descriptors. Leave what you do not use zero. */
typedef struct efv_input {
    efv_input_kind kind;
    const char *path;
    efv_array array;
    /* A patch counts only if it lies inside one of the boxes (where `boxes` is not NULL) and its
     * centre is non-zero in the mask (where there is one). Section 6.1. */
    const efv_box *boxes;
    size_t box_count;
    const char *mask_path;
    efv_array mask;
} efv_input;

/* Inputs in order, with their labels and groups if they have any. */
typedef struct efv_dataset efv_dataset;

typedef struct efv_dataset_options {
    const char *split;  /* of a VOC root or manifest: "trainval", "test", ... */
    const char *groups; /* NULL, "subfolder" or "column" */
    bool boxes;         /* take a VOC root's bounding boxes as masks */
} efv_dataset_options;

/* Reads a folder of class folders, a CSV manifest or a VOC root. `options` may be NULL. */
EFV_API efv_status efv_dataset_open(efv_context *context, const char *path,
                                    const efv_dataset_options *options, efv_dataset **dataset);
EFV_API efv_status efv_dataset_new(efv_context *context, efv_dataset **dataset);
EFV_API void efv_dataset_free(efv_dataset *dataset);

/* Text and boxes are copied, but the input's arrays must outlive the data set. `group` may be NULL.
 * Classes are numbered in the byte order of their names. */
EFV_API efv_status efv_dataset_add(efv_context *context, efv_dataset *dataset,
                                   const efv_input *input, const char *const *labels,
                                   size_t label_count, const char *group);
/* Adds, unlabelled, a file, the inputs that a manifest lists, or every image and descriptor file
 * below a folder in sorted order. */
EFV_API efv_status efv_dataset_add_path(efv_context *context, efv_dataset *dataset,
                                        const char *path);
/* Adds the file or folder on each line of a text file; "-" is standard input. */
EFV_API efv_status efv_dataset_add_list(efv_context *context, efv_dataset *dataset,
                                        const char *list_path);
EFV_API size_t efv_dataset_count(const efv_dataset *dataset);
/* Valid until the next addition. */
EFV_API const efv_input *efv_dataset_inputs(const efv_dataset *dataset);

/* Models --------------------------------------------------------------------------------------- */

/* A vocabulary for each channel and, once trained, a classifier. Never changed after it is made. */
typedef struct efv_model efv_model;

/* Learns a vocabulary. One array of descriptors does not tell the usual size of a set, so its
 * vocabulary has no cardinality term unless the settings ask for it. */
EFV_API efv_status efv_fit(efv_context *context, const efv_settings *settings,
                           const efv_input *inputs, size_t count, efv_model **model);

/* Gives set `index` of a sequence that is read from 0 several times over, or a rank of 0 past its
 * end. The array must stay valid until the next call. Returning false cancels the job. */
typedef bool efv_batch_reader(void *user, size_t index, efv_array *batch);

/* Learns a vocabulary from descriptors that need not fit in memory together. */
EFV_API efv_status efv_fit_batches(efv_context *context, const efv_settings *settings,
                                   efv_batch_reader *read, void *user, efv_model **model);

/* One step of online EM: a new vocabulary that blends `model` with one more batch. */
EFV_API efv_status efv_fit_more(efv_context *context, const efv_model *model,
                                const efv_array *batch, efv_model **updated);

/* Learns a classifier, and its vocabulary unless one is given. */
EFV_API efv_status efv_train(efv_context *context, const efv_settings *settings,
                             const efv_model *vocabulary, const efv_dataset *dataset,
                             efv_model **model);

/* Makes a vocabulary from "weights", the family's parameter arrays and, if present, "theta". Other
 * arrays are ignored. The second form reads them from an .npz file. */
EFV_API efv_status efv_import(efv_context *context, const efv_settings *settings,
                              const efv_named_array *arrays, size_t count, efv_model **model);
EFV_API efv_status efv_import_file(efv_context *context, const efv_settings *settings,
                                   const char *path, efv_model **model);

EFV_API efv_status efv_model_load(efv_context *context, const char *path, efv_model **model);
/* Leaves the old file or the new one, whole, whatever happens. */
EFV_API efv_status efv_model_save(efv_context *context, const efv_model *model, const char *path);
EFV_API efv_status efv_model_from_bytes(efv_context *context, const void *bytes, size_t size,
                                        efv_model **model);
EFV_API efv_status efv_model_to_bytes(efv_context *context, const efv_model *model, void **bytes,
                                      size_t *size);
/* Changes how a model reads images, for inputs that differ from its training set. No other call may
 * be using the model.
 * @param model  one that takes images; a failure leaves it as it was.
 * @param name   "range", "bands" or "scale".
 * @param value  as for efv_settings_set; "auto" changes nothing. */
EFV_API efv_status efv_model_set(efv_context *context, efv_model *model, const char *name,
                                 const char *value);
EFV_API void efv_model_free(efv_model *model);

/* The length of the vectors that the model makes. */
EFV_API size_t efv_model_dimension(const efv_model *model);
/* Zero for a vocabulary without a classifier. */
EFV_API size_t efv_model_class_count(const efv_model *model);
EFV_API const char *efv_model_class_name(const efv_model *model, size_t index);
EFV_API bool efv_model_is_multilabel(const efv_model *model);

/* JSON: {"format", "images" (or else it takes descriptors), "dimension", "classes", "multilabel",
 * "c", "lookup", "recipe": the settings as a recipe file, "channels": [{"input_dimension",
 * "dimension", "components", "parameters" (how many are free), "theta", "iterations", "converged",
 * "log_likelihood" (per row, without log h)}]}. */
EFV_API efv_status efv_model_describe(efv_context *context, const efv_model *model, char **json);

/* Lists the arrays of the model file, such as "channel0/mean"; NULL past the end. */
EFV_API const efv_named_array *efv_model_array(const efv_model *model, size_t index);

/* Applying a model ----------------------------------------------------------------------------- */

/* Fill count x dimension vectors or count x classes scores, stopping at the first bad input. */
EFV_API efv_status efv_encode(efv_context *context, const efv_model *model, const efv_input *inputs,
                              size_t count, float *vectors);
EFV_API efv_status efv_score(efv_context *context, const efv_model *model, const efv_input *inputs,
                             size_t count, float *scores);

typedef struct efv_prediction {
    const char *label;  /* NULL if the input is of no class; it lives as long as the model */
    size_t class_index; /* of the best class */
    float score;        /* likewise */
} efv_prediction;

/* Fills `count` predictions, stopping at the first bad input. */
EFV_API efv_status efv_predict(efv_context *context, const efv_model *model,
                               const efv_input *inputs, size_t count, efv_prediction *predictions);

/* The steps of efv_encode, for a set that arrives in parts or lies in several places. Statistics
 * are this many doubles, which start as zeros. */
EFV_API size_t efv_model_statistics_length(const efv_model *model);
/* Adds an input's descriptors to `statistics`, which a failure leaves as they were. */
EFV_API efv_status efv_accumulate(efv_context *context, const efv_model *model,
                                  const efv_input *input, double *statistics);
/* Adds `part` to `statistics`. This is a plain sum, so a reduction over processes serves too. */
EFV_API void efv_merge(const efv_model *model, const double *part, double *statistics);
/* Writes the vector of all descriptors behind `statistics`. */
EFV_API efv_status efv_finish(efv_context *context, const efv_model *model,
                              const double *statistics, float *vector);

/* Receives each input's row in order or, with NULL values, the message that says why it has none.
 * Returning false cancels the job. In a team only rank 0 is called. */
typedef bool efv_row_writer(void *user, size_t index, const float *values, const char *failure);

/* Stream the same rows, going on past bad inputs. */
EFV_API efv_status efv_encode_each(efv_context *context, const efv_model *model,
                                   const efv_input *inputs, size_t count, efv_row_writer *write,
                                   void *user);
EFV_API efv_status efv_score_each(efv_context *context, const efv_model *model,
                                  const efv_input *inputs, size_t count, efv_row_writer *write,
                                  void *user);

/* Orders all classes in `ranking`, best first, and returns how many of them are predicted: one, or
 * for a multi-label model those that score above zero, and at least one. */
EFV_API size_t efv_rank(const efv_model *model, const float *scores, size_t *ranking);

/* Results as JSON:
 *   "multilabel", "count", and "accuracy" with "balanced_accuracy", or "mean_ap", as fractions;
 *   "classes": [{"name", "count", "precision", "recall"}], where multi-label results add "ap" and
 *       "curve": [[recall, precision], ...];
 *   "confusion": counts by true and then predicted class, unless multi-label or there are over
 *       1,000 classes;
 *   "mistakes": [{"index", "path", "truth", "predicted", "score"}], most confident first;
 *   "folds": [{"name", "count", "c", and "accuracy" or "mean_ap"}], from efv_crossval, whose
 *       headline figure is the mean over them. */
EFV_API efv_status efv_evaluate(efv_context *context, const efv_model *model,
                                const efv_dataset *dataset, char **json);
/* Refits everything but a given vocabulary in each fold. No group is ever split. With 0 folds there
 * is one for each group, or 5 without groups or with over 20. */
EFV_API efv_status efv_crossval(efv_context *context, const efv_settings *settings,
                                const efv_model *vocabulary, const efv_dataset *dataset,
                                size_t folds, char **json);

/* The mixture of a model with one channel. Any output may be NULL: `posteriors` is N x K, and
 * `components` (the likeliest) and `log_likelihoods` have N entries. */
EFV_API efv_status efv_assign(efv_context *context, const efv_model *model,
                              const efv_array *descriptors, double *posteriors, int32_t *components,
                              double *log_likelihoods);

/* Arrays that a call made. */
typedef struct efv_result efv_result;

/* NULL if there is none of that name. */
EFV_API const efv_array *efv_result_array(const efv_result *result, const char *name);
EFV_API void efv_result_free(efv_result *result);

/* Draws from that mixture: "descriptors" (float64, N x D or N x D x D) and "components" (int32). */
EFV_API efv_status efv_sample(efv_context *context, const efv_model *model, size_t count,
                              uint64_t seed, efv_result **result);

/* The local descriptors of an image: "descriptors" (float32 N x D or N x D x D; binary ones are
 * bool N x D) and "positions" (float32 N x 3: centre x, centre y and side, in the image's pixels).
 * They are as a channel of `model` sees them, after its PCA, or with a NULL model as `settings`
 * describe them. There is then no PCA, unless "pca" is set or the descriptor needs one; that is
 * fitted on the input itself, with a notice. */
EFV_API efv_status efv_extract(efv_context *context, const efv_settings *settings,
                               const efv_model *model, size_t channel, const efv_input *input,
                               efv_result **result);

/* Writes the same two arrays of each input to an .npz file of `paths`, whose folders must exist. A
 * PCA is fitted on all the inputs. Unless it is NULL, `fail` is called for each input that cannot
 * be read or written, and the job goes on if it returns true. */
EFV_API efv_status efv_extract_files(efv_context *context, const efv_settings *settings,
                                     const efv_model *model, size_t channel,
                                     const efv_input *inputs, const char *const *paths,
                                     size_t count, efv_row_writer *fail, void *user);

#define EFV_BEST_CLASS SIZE_MAX

/* What each patch of each channel added to a class's score: "contributions" (float64, N) and, for
 * an image, "positions" as above and "size" (float64: width, height). With the float64 scalars
 * "bias" and "cardinality" the contributions sum to "score". "class" is the int64 class index. */
EFV_API efv_status efv_explain(efv_context *context, const efv_model *model, const efv_input *input,
                               size_t class_index, efv_result **result);

#ifdef __cplusplus
}
#endif

#endif
