/* efv: exponential family Fisher vectors.
 *
 * What follows holds for every call, and is not repeated below.
 *
 * Context and status. A call that can fail takes a `context` first, which says how it runs, and
 * returns an efv_status: EFV_OK, or the kind of failure. After a failure, efv_context_message names
 * the input, the fault and, where there is one, the remedy; no handle has been created, and the
 * context can be used again. The library never prints, exits or changes the state of the process,
 * except that it sets ORT_DISABLE_TELEMETRY in the environment when it first loads a network.
 *
 * Parameters. A pointer may be NULL only where its description says so. Those marked [out] are
 * written by the call. Text ends with a NUL, and is UTF-8 unless it is a path. `user` is handed to
 * your callback unchanged. Matrices that you provide are filled row by row.
 *
 * Ownership. A handle that a call creates belongs to the caller, who releases it with the matching
 * efv_*_free; those accept NULL. Text and bytes returned through a non-const pointer are released
 * with efv_free. Arguments are borrowed for the length of the call unless its comment says
 * otherwise. Const pointers that a call returns live as long as the handle they came from, and
 * those that a callback receives until it returns.
 *
 * Files. A file that a call writes appears whole or not at all: after a failure or a kill, the old
 * one is still there. A device or pipe, such as /dev/stdout, is written directly.
 *
 * Threads. A context serves one call at a time, so give each of your threads its own. Any number of
 * calls may share a const model, settings or data set at once. Callbacks run on the calling thread.
 * No thread outlives a call, so the process may fork between calls.
 *
 * Sizes. N counts descriptors, D is their length, and K counts a mixture's components.
 */
#ifndef EFV_EFV_H
#define EFV_EFV_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define EFV_VERSION "0.2.0"
#define EFV_API __attribute__((visibility("default")))

typedef enum efv_status {
    EFV_OK,
    EFV_ERROR_USAGE,       /* a wrong setting or argument */
    EFV_ERROR_INPUT,       /* data that is damaged, outside the family's support or past a limit */
    EFV_ERROR_SYSTEM,      /* a file could not be opened, read or written */
    EFV_ERROR_MEMORY,      /* an allocation failed, or the job cannot fit in the memory allowed */
    EFV_ERROR_UNAVAILABLE, /* this build or machine lacks what was asked for */
    EFV_ERROR_CANCELLED    /* by efv_context_cancel, or by a callback that returned false */
} efv_status;

/* @return the EFV_VERSION of the library that is running. */
EFV_API const char *efv_version(void);

/* @param memory  text or bytes that a call returned, or NULL */
EFV_API void efv_free(void *memory);

/* Looks for an optional module without loading it.
 * @param name  "cuda" or "mpi"
 * @return whether it is installed. */
EFV_API bool efv_has_module(const char *name);

/* Contexts: how calls run ------------------------------------------------------------------ */

/* The options of a run, working buffers and the last message. Reuse it, for its buffers' sake. */
typedef struct efv_context efv_context;

/* @return a context with the default options, or NULL if memory runs out. */
EFV_API efv_context *efv_context_new(void);
EFV_API void efv_context_free(efv_context *context);

/* @return why the last call failed; valid until the next call on the context. */
EFV_API const char *efv_context_message(const efv_context *context);

/* Sets an option of the run.
 * @param name   one that efv_run_option lists, such as "threads" or "memory"
 * @param value  as on the command line, such as "4" or "8G"; "true" or "false" for a flag */
EFV_API efv_status efv_context_set(efv_context *context, const char *name, const char *value);

/* @return the instruction set in use: "avx512", "avx2" or "baseline". A model keeps that of the
 * context that made or loaded it. */
EFV_API const char *efv_context_isa(const efv_context *context);

/* @return the bytes that a job stays under: the option "memory", or what "auto" comes to. */
EFV_API size_t efv_context_memory(efv_context *context);

/* This alone may be called from another thread or a signal handler.
 * @param cancelled  while true, calls on the context end promptly with EFV_ERROR_CANCELLED */
EFV_API void efv_context_cancel(efv_context *context, bool cancelled);

/* Either function may be NULL. */
typedef struct efv_observer {
    /* `done` of the `total` steps of `stage` are over. `total` is 0 where it is unknown. */
    void (*progress)(void *user, const char *stage, size_t done, size_t total);
    /* Something the user should know, such as a lowered K or a skipped file. */
    void (*notice)(void *user, const char *text);
    void *user;
} efv_observer;

/* @param observer  hears of all later calls, and is copied; NULL for silence */
EFV_API void efv_context_observe(efv_context *context, const efv_observer *observer);

/* Makes efv_fit, efv_fit_batches and efv_train save their model. They then keep checkpoints in
 * `path`.resume, unless the option "checkpoint" is set, and remove them only once the model is
 * safe. In a team, rank 0 saves.
 * @param path  of the model file, or NULL to save no more */
EFV_API efv_status efv_context_save_to(efv_context *context, const char *path);

/* Teams: one job in several processes ---------------------------------------------------------- */

typedef enum efv_reduction {
    EFV_SUM_DOUBLES, /* the elements are doubles, to be added */
    EFV_OR_BYTES     /* they are bytes, to be joined by a bitwise or */
} efv_reduction;

/* Processes that share a job: a call that learns from, applies a model to or measures many inputs.
 * Each makes the same call with the same arguments, reads its share of the inputs, and ends with
 * the same result or the same error. */
typedef struct efv_team {
    size_t rank, size; /* this process's number, from 0, and how many there are */
    /* Combines `count` elements of `data` in place over all processes; false on failure. */
    bool (*all_reduce)(void *user, void *data, size_t count, efv_reduction reduction);
    void *user;
} efv_team;

/* Joins a team that communicates by your own means.
 * @param team  is copied; with NULL, the context works alone again */
EFV_API void efv_context_join(efv_context *context, const efv_team *team);

/* Starts MPI, which a process can do once, and joins the team of all that mpirun started. Set the
 * options of the run first: "threads" and "memory", where left at "auto", are divided among the
 * processes of a machine, and all then use the least memory and oldest instruction set among them.
 * A process that was started by the launcher of another MPI than efv's is refused.
 * @param[out] rank  this process's number, from 0
 * @param[out] size  how many processes there are. Both are set if MPI starts, even on failure. */
EFV_API efv_status efv_context_join_mpi(efv_context *context, size_t *rank, size_t *size);

/* Once MPI has started, waits for all the processes, ends MPI and works alone again. */
EFV_API void efv_context_leave_mpi(efv_context *context);

/* Lets a team stop together after work of your own. Every process calls it, before a job or after
 * the last.
 * @param status   how this process has fared
 * @param message  why it has failed, which may be efv_context_message; not read with EFV_OK
 * @return EFV_OK, or the status of the lowest rank that has failed, whose message all then have. */
EFV_API efv_status efv_context_agree(efv_context *context, efv_status status, const char *message);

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
    const char *argument;      /* a placeholder such as "N", or choices such as "block|diagonal" */
    const char *default_value; /* empty if there is none */
    const char *help;
} efv_option;

/* These list what efv_settings_set and efv_context_set accept, and the built-in recipes.
 * @param index  from 0
 * @return a constant, or NULL past the end. */
EFV_API const efv_option *efv_setting(size_t index);
EFV_API const efv_option *efv_run_option(size_t index);
EFV_API const char *efv_recipe_name(size_t index);

/* What a setting needs in order to have an effect. One with none of these shapes the mixture. */
enum {
    EFV_FOR_IMAGES = 1,
    EFV_FOR_DESCRIPTORS = 2,  /* inputs that are your own descriptors */
    EFV_FOR_VECTORS = 4,      /* it says how a set becomes a vector */
    EFV_FOR_ANSWERS = 8,      /* a model that labels its inputs, of whichever kind */
    EFV_FOR_CLASSES = 16,     /* a classifier */
    EFV_FOR_ANOMALY = 32,     /* a model of good inputs alone */
    EFV_NOT_FOR_ANOMALY = 64, /* any other model */
    EFV_ADJUSTABLE = 128      /* not a need: efv_model_set may change it in a finished model */
};

/* @param name  one that efv_setting lists
 * @return those of its flags; 0 if there is no such setting. */
EFV_API unsigned efv_setting_traits(const char *name);

enum {
    EFV_FAMILY_REAL = 1,        /* its descriptors are rows of any real numbers */
    EFV_FAMILY_MATRICES = 2,    /* they are symmetric matrices */
    EFV_FAMILY_NON_NEGATIVE = 4 /* they hold no negative number */
};

/* @param name  a value of the setting "family", such as "gaussian"
 * @return its EFV_FAMILY_* flags; 0 if there is no such family. */
EFV_API unsigned efv_family_traits(const char *name);

/* A recipe and changes to it. Wherever a job takes `settings`, NULL stands for the defaults. */
typedef struct efv_settings efv_settings;

/* @param[out] settings  the defaults */
EFV_API efv_status efv_settings_new(efv_context *context, efv_settings **settings);
EFV_API void efv_settings_free(efv_settings *settings);

/* Changes a setting in every channel, whether "recipe" is set before or after it.
 * @param settings  to change
 * @param name      one that efv_setting lists, such as "components"
 * @param value     as on the command line; for "recipe", a built-in name, a path or JSON */
EFV_API efv_status efv_settings_set(efv_context *context, efv_settings *settings, const char *name,
                                    const char *value);

/* The same as setting "network", from memory.
 * @param settings  those to change.
 * @param bytes     the contents of an ONNX file, which are copied.
 * @param size      how many there are. */
EFV_API efv_status efv_settings_set_network(efv_context *context, efv_settings *settings,
                                            const void *bytes, size_t size);

/* Tells what a run on ordinary images would use, before any data is seen.
 * @param settings   NULL for the defaults
 * @param[out] json  a recipe file with every setting, and with the recipe's "about" if it has one
 */
EFV_API efv_status efv_settings_describe(efv_context *context, const efv_settings *settings,
                                         char **json);

/* @return whether `settings` or their recipe ask for "anomaly". */
EFV_API bool efv_settings_is_anomaly(const efv_settings *settings);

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
    const void *data; /* the element whose indices are all 0 */
    efv_type type;
    size_t rank;          /* 1 to 3 */
    size_t shape[3];      /* the length of each of the first `rank` axes */
    ptrdiff_t strides[3]; /* in bytes, perhaps negative; all zero means C order without gaps */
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
    size_t set; /* 0 for all of a file, or 1 + N for set N of a descriptor file that holds many */
} efv_input;

/* @param path  of a file, which need not exist
 * @return whether its ending makes it a descriptor file; any other is taken for an image. */
EFV_API bool efv_is_descriptor_path(const char *path);

/* Makes an input of each set of descriptors in one array.
 * @param descriptors  the sets one after another, or padded to S x N x D
 * @param offsets      S + 1 numbers of rows, rising from 0; or NULL
 * @param lengths      S numbers of rows; or NULL. If both are NULL, `descriptors` is S x N x D, and
 *                     rows of zeros that plainly pad a set are left out.
 * @param[out] inputs  for efv_free; their arrays point into `descriptors`
 * @param[out] count   S */
EFV_API efv_status efv_split_sets(efv_context *context, const efv_array *descriptors,
                                  const efv_array *offsets, const efv_array *lengths,
                                  efv_input **inputs, size_t *count);

/* Inputs in order, with their labels and groups if they have any. */
typedef struct efv_dataset efv_dataset;

typedef struct efv_dataset_options {
    const char *split;  /* of a VOC root or manifest: "trainval", "test", ... */
    const char *groups; /* NULL, "subfolder", "column", or "none" for efv_dataset_ungroup */
    bool boxes;         /* take a VOC root's bounding boxes as masks */
    /* The names of a manifest's columns, or NULL to detect them. `label_column` may list several
     * columns of 0 and 1, with commas between them. */
    const char *path_column, *label_column, *group_column;
    bool multilabel;             /* even if no input has two labels */
    const char *label_separator; /* between the labels in one cell; NULL means "|" */
} efv_dataset_options;

/* Reads labelled data.
 * @param path          a folder of class folders, a CSV manifest or a VOC root
 * @param options       NULL for none
 * @param[out] dataset  its inputs, labels and groups */
EFV_API efv_status efv_dataset_open(efv_context *context, const char *path,
                                    const efv_dataset_options *options, efv_dataset **dataset);

/* Reads inputs that need have no labels.
 * @param path           as for efv_dataset_add_path or, with a split, for efv_dataset_open
 * @param options        NULL for none
 * @param[out] labelled  NULL if labels are not wanted; else whether `path` was labelled data, whose
 *                       labels have then been read too
 * @param[out] dataset   the inputs, of which there may be none */
EFV_API efv_status efv_dataset_open_inputs(efv_context *context, const char *path,
                                           const efv_dataset_options *options, bool *labelled,
                                           efv_dataset **dataset);

/* Reads the data of an anomaly model. A root with the folders "train" and "test", as MVTec's are,
 * gives one of those, and for a test also the masks in "ground_truth".
 * @param path          as for efv_dataset_open_inputs while `learning`, else efv_dataset_open
 * @param options       NULL for none
 * @param learning      whether the data is to be learned from, rather than to measure a model
 * @param[out] dataset  its inputs, and their labels if they have any */
EFV_API efv_status efv_dataset_open_inspection(efv_context *context, const char *path,
                                               const efv_dataset_options *options, bool learning,
                                               efv_dataset **dataset);

/* @param[out] dataset  an empty one */
EFV_API efv_status efv_dataset_new(efv_context *context, efv_dataset **dataset);
EFV_API void efv_dataset_free(efv_dataset *dataset);

/* Adds one input.
 * @param dataset      to add to
 * @param input        its text and boxes are copied, but its arrays must outlive the data set
 * @param labels       the names of its classes; may be NULL if there are none
 * @param label_count  how many; two or more make the data set multi-label
 * @param group        a name shared by inputs that no fold may part, or NULL */
EFV_API efv_status efv_dataset_add(efv_context *context, efv_dataset *dataset,
                                   const efv_input *input, const char *const *labels,
                                   size_t label_count, const char *group);

/* @param dataset  whose inputs may then have no label or several, even if none has two */
EFV_API void efv_dataset_set_multilabel(efv_dataset *dataset);

/* Says how much each input counts in learning a classifier: one of weight 2 as if it were there
 * twice, and one of weight 0 as if it were not. The vocabulary, and the figures of efv_measure and
 * efv_measure_folds, count every input once. An anomaly model heeds only weights of 0.
 * @param dataset  whose inputs weigh 1 until then, as do those that are added later
 * @param weights  finite and not negative; they are copied
 * @param count    as efv_dataset_count gives it */
EFV_API efv_status efv_dataset_set_weights(efv_context *context, efv_dataset *dataset,
                                           const double *weights, size_t count);

/* Multiplies the weights of a class's inputs, after the setting "balance" has done so. In
 * multi-label data it does that only in the learning of this class.
 * @param dataset  whose classes weigh 1 until then
 * @param label    a class that some input has
 * @param weight   finite and not negative */
EFV_API efv_status efv_dataset_set_class_weight(efv_context *context, efv_dataset *dataset,
                                                const char *label, double weight);

/* Makes validation treat every input as independent. Otherwise it keeps the given groups whole or,
 * if there are none, the near-duplicates that it finds.
 * @param dataset  whose groups, if it has any, are then ignored */
EFV_API void efv_dataset_ungroup(efv_dataset *dataset);

/* Adds inputs without labels. A file of many sets gives an input for each.
 * @param dataset  to add to
 * @param path     a file, a manifest that lists files, or a folder, which gives every image and
 *                 descriptor file below it in sorted order */
EFV_API efv_status efv_dataset_add_path(efv_context *context, efv_dataset *dataset,
                                        const char *path);

/* Adds inputs without labels.
 * @param dataset    to add to
 * @param list_path  a text file that names a file or folder on each line; "-" is standard input */
EFV_API efv_status efv_dataset_add_list(efv_context *context, efv_dataset *dataset,
                                        const char *list_path);

/* The same for some lines of a list that you read yourself, as they arrive.
 * @param dataset      to add to
 * @param text         whole lines, which need not end with a NUL
 * @param size         of the text, in bytes
 * @param name         of the list, for messages
 * @param line_number  of the first of these lines, from 1; it is advanced past them */
EFV_API efv_status efv_dataset_add_lines(efv_context *context, efv_dataset *dataset,
                                         const char *text, size_t size, const char *name,
                                         size_t *line_number);

/* @param dataset    all of whose present inputs get the mask
 * @param mask_path  a readable image, as in efv_input; the text is copied */
EFV_API efv_status efv_dataset_set_mask(efv_context *context, efv_dataset *dataset,
                                        const char *mask_path);

/* Says where in an image its class shows. Training then learns spots from that, and measuring gives
 * the pixel AUROC. Once a data set has regions, an image without a mask is all background.
 * @param dataset  of images
 * @param index    of one of its inputs
 * @param mask     a file or pixels in the image's proportions, which are not zero where the class
 *                 shows; or NULL for none. Its text is copied, but an array must outlive the data.
 */
EFV_API efv_status efv_dataset_set_region(efv_context *context, efv_dataset *dataset, size_t index,
                                          const efv_input *mask);

/* Sets the regions of all present inputs from files.
 * @param dataset  of image files
 * @param folder   in which CLASS/NAME.* or CLASS/NAME_mask.* is the mask of .../CLASS/NAME.* */
EFV_API efv_status efv_dataset_find_regions(efv_context *context, efv_dataset *dataset,
                                            const char *folder);

/* @return how many inputs `dataset` has. */
EFV_API size_t efv_dataset_count(const efv_dataset *dataset);

/* @return the inputs of `dataset`; valid until the next addition. */
EFV_API const efv_input *efv_dataset_inputs(const efv_dataset *dataset);

typedef struct efv_label {
    uint32_t class_index; /* into `class_names` */
    bool ignored;         /* the input is neither for nor against the class, as VOC's "difficult" */
} efv_label;

/* The classes and groups of a list of inputs. Both are numbered in the byte order of their names.
 */
typedef struct efv_labels {
    size_t count, class_count, group_count; /* `count` is that of the inputs */
    bool multilabel;
    /* Input i has items[starts[i]] up to, but without, items[starts[i + 1]]. That is exactly one
     * label, unless `multilabel`. */
    const size_t *starts;
    const efv_label *items;
    const uint32_t *groups; /* each input's index into `group_names`; NULL without groups */
    const char *const *class_names, *const *group_names;
    const double *weights, *class_weights; /* of each input and class; NULL if all are 1 */
} efv_labels;

/* @param dataset      in which every input has a label, unless it is multi-label
 * @param[out] labels   its labels as they are now; their names live as long as the data set */
EFV_API efv_status efv_labels_new(efv_context *context, const efv_dataset *dataset,
                                  efv_labels **labels);
EFV_API void efv_labels_free(efv_labels *labels);

/* Models --------------------------------------------------------------------------------------- */

/* A vocabulary for each channel and, once trained, a classifier. Never changed after it is made. */
typedef struct efv_model efv_model;

/* Learns a vocabulary. One array of up to 10,000 descriptors is fitted as a "density", unless the
 * settings say otherwise.
 * @param settings    what to learn
 * @param inputs      all images, or all sets of descriptors
 * @param count       of the inputs
 * @param[out] model  the vocabulary */
EFV_API efv_status efv_fit(efv_context *context, const efv_settings *settings,
                           const efv_input *inputs, size_t count, efv_model **model);

/* Gives one of a sequence of sets, which is read from its start several times over.
 * @param index       of the set, from 0
 * @param[out] batch  its descriptors, valid until the next call; a rank of 0 past the end
 * @return false to cancel the job. */
typedef bool efv_batch_reader(void *user, size_t index, efv_array *batch);

/* Learns a vocabulary from descriptors that need not fit in memory together.
 * @param settings    what to learn
 * @param read        gives the descriptors
 * @param[out] model  the vocabulary */
EFV_API efv_status efv_fit_batches(efv_context *context, const efv_settings *settings,
                                   efv_batch_reader *read, void *user, efv_model **model);

/* efv_fit and efv_fit_batches, with the same parameters, but EM goes on from a given vocabulary.
 * @param start  its mixtures are the first, and its PCA and floors are kept. `settings` change its
 *               recipe, and must not contradict it. With NULL, EM starts afresh. */
EFV_API efv_status efv_fit_from(efv_context *context, const efv_settings *settings,
                                const efv_model *start, const efv_input *inputs, size_t count,
                                efv_model **model);
EFV_API efv_status efv_fit_batches_from(efv_context *context, const efv_settings *settings,
                                        const efv_model *start, efv_batch_reader *read, void *user,
                                        efv_model **model);

/* Takes one step of online EM. An imported mixture counts as 1,000 rows for each component.
 * @param model         a vocabulary of descriptors
 * @param batch         more descriptors
 * @param[out] updated  a new vocabulary that blends the two */
EFV_API efv_status efv_fit_more(efv_context *context, const efv_model *model,
                                const efv_array *batch, efv_model **updated);

/* Learns a classifier or, with the setting "anomaly", what good inputs are like. Those are the
 * inputs without labels or of a class named good, ok or normal; failing those, all.
 * @param settings    what to learn; they must not contradict a given vocabulary
 * @param vocabulary  a model whose descriptors, PCA and mixtures are reused, or NULL to learn them
 * @param dataset     labelled inputs
 * @param[out] model  the vocabulary and the classifier */
EFV_API efv_status efv_train(efv_context *context, const efv_settings *settings,
                             const efv_model *vocabulary, const efv_dataset *dataset,
                             efv_model **model);

/* Makes a vocabulary from given parameters.
 * @param settings    the family, and how to encode
 * @param arrays      "weights" (K), perhaps "theta" (the usual size of a set), and the family's:
 *                    "mean" and "var" (gaussian), "p" (bernoulli), "rate" (exponential, poisson) or
 *                    "alpha" (dirichlet), each K x D; or "scale" (K x D x D) and "n" (wishart).
 *                    Others are ignored.
 * @param count       of the arrays
 * @param path        of an .npz file that holds such arrays
 * @param[out] model  the vocabulary */
EFV_API efv_status efv_import(efv_context *context, const efv_settings *settings,
                              const efv_named_array *arrays, size_t count, efv_model **model);
EFV_API efv_status efv_import_file(efv_context *context, const efv_settings *settings,
                                   const char *path, efv_model **model);

/* @param path        of a model file
 * @param[out] model  what it holds */
EFV_API efv_status efv_model_load(efv_context *context, const char *path, efv_model **model);

/* @param model  to write
 * @param path   of the file */
EFV_API efv_status efv_model_save(efv_context *context, const efv_model *model, const char *path);

/* @param bytes       the contents of a model file
 * @param size        how many there are
 * @param[out] model  what they hold */
EFV_API efv_status efv_model_from_bytes(efv_context *context, const void *bytes, size_t size,
                                        efv_model **model);

/* @param model       to write
 * @param[out] bytes  the contents of its file
 * @param[out] size   how many there are */
EFV_API efv_status efv_model_to_bytes(efv_context *context, const efv_model *model, void **bytes,
                                      size_t *size);
/* Changes how a model reads images, for inputs that differ from its training set. No other call may
 * be using the model.
 * @param model  one that takes images; a failure leaves it as it was.
 * @param name   "range", "bands" or "scale"; or "label-type", for any model, which is a short note
 * that the header keeps for a language whose labels are not all text.
 * @param value  as for efv_settings_set; "auto" changes nothing. */
EFV_API efv_status efv_model_set(efv_context *context, efv_model *model, const char *name,
                                 const char *value);
EFV_API void efv_model_free(efv_model *model);

/* @return the length of the vectors that `model` makes. */
EFV_API size_t efv_model_dimension(const efv_model *model);

/* @return how many classes `model` knows; 0 for a vocabulary without a classifier. */
EFV_API size_t efv_model_class_count(const efv_model *model);

/* @param index  of one of the classes of `model`, from 0
 * @return its name. */
EFV_API const char *efv_model_class_name(const efv_model *model, size_t index);

/* Looks up classes by name, in whichever Unicode form the names are spelled.
 * @param model         whose classes are searched
 * @param names         to look for
 * @param count         of the names
 * @param[out] indices  each name's class, or SIZE_MAX if the model has none of that name */
EFV_API efv_status efv_model_find_classes(efv_context *context, const efv_model *model,
                                          const char *const *names, size_t count, size_t *indices);

/* @return whether `model` learned good inputs alone. Its classes are "anomalous" and "good". The
 * first's score rises with the anomaly and the second's is 1, the threshold. A prediction has the
 * first score, whatever its label. */
EFV_API bool efv_model_is_anomaly(const efv_model *model);

/* @return whether `model` may give an input any number of classes, and not exactly one. */
EFV_API bool efv_model_is_multilabel(const efv_model *model);

/* @param model      to describe
 * @param[out] json  {"format", "images" (or else it takes descriptors), "dimension", "classes",
 *                   "multilabel", "c", "lookup", "chosen" (if training had a choice: {"loss",
 *                   "turns", "oriented" and "channels", which are factors on weights}),
 *                   "recipe": the settings as a recipe file,
 *                   "channels": [{"input_dimension", "dimension", "components", "parameters" (how
 *                   many are free), "theta", "iterations", "converged", "log_likelihood" (per row,
 *                   without log h)}]} */
EFV_API efv_status efv_model_describe(efv_context *context, const efv_model *model, char **json);

/* Lists the arrays in the file of `model`, such as "channel0/mean".
 * @param index  from 0
 * @return the array, or NULL past the end. */
EFV_API const efv_named_array *efv_model_array(const efv_model *model, size_t index);

/* Applying a model -----------------------------------------------------------------------------
 *
 * In this section, `model` is the model to apply, and `inputs` are `count` images or sets of
 * descriptors of the kind that it learned from. Predictions and scores need a classifier. A call
 * that fills your array stops at the first bad input. One that takes a callback reports each input
 * in order and goes on past bad ones; in a team, only rank 0 is called. */

typedef struct efv_prediction {
    const char *label;  /* NULL if the input is rejected or of no class; the model owns it */
    size_t class_index; /* of that class, or else of the one that scores best */
    float score;        /* likewise: the SVM's decision value, which is no probability */
    float probability;  /* likewise, as from efv_probabilities; NaN if the model gives none */
    float familiarity;  /* of the input, as from efv_assess */
} efv_prediction;

/* @param[out] predictions  `count` of them: the best class of each input */
EFV_API efv_status efv_predict(efv_context *context, const efv_model *model,
                               const efv_input *inputs, size_t count, efv_prediction *predictions);

/* @param index        of the input
 * @param predictions  its classes, best first; NULL if it has failed
 * @param count        of the predictions, or 0 if it has failed. An input of no class has one,
 *                     whose label is NULL. A rejected one has as many as `top` asks for, or one,
 *                     and none of them has a label.
 * @param failure      why it has failed, or NULL
 * @return false to cancel the job. */
typedef bool efv_prediction_writer(void *user, size_t index, const efv_prediction *predictions,
                                   size_t count, const char *failure);

/* @param top    0 for the classes that the model predicts; else that many of the best, or all
 * @param write  receives each input's predictions */
EFV_API efv_status efv_predict_each(efv_context *context, const efv_model *model,
                                    const efv_input *inputs, size_t count, size_t top,
                                    efv_prediction_writer *write, void *user);

/* @param[out] vectors  count x efv_model_dimension */
EFV_API efv_status efv_encode(efv_context *context, const efv_model *model, const efv_input *inputs,
                              size_t count, float *vectors);

/* @param[out] scores  count x efv_model_class_count */
EFV_API efv_status efv_score(efv_context *context, const efv_model *model, const efv_input *inputs,
                             size_t count, float *scores);

/* Gives the scores of each input, and then its familiarity: the share of held-out training inputs
 * that were at least as strange, or NaN if the model was trained without the setting "reject".
 * @param[out] rows  count x (efv_model_class_count + 1) */
EFV_API efv_status efv_assess(efv_context *context, const efv_model *model, const efv_input *inputs,
                              size_t count, float *rows);

/* @return the setting "reject" of `model`, or NaN if it measures no familiarity. An input whose
 * familiarity is below it is rejected: efv_predict gives it no label. */
EFV_API float efv_model_reject_rate(const efv_model *model);

/* @param index    of the input
 * @param values   its vector or scores; NULL if it has failed
 * @param failure  why it has failed, or NULL
 * @return false to cancel the job. */
typedef bool efv_row_writer(void *user, size_t index, const float *values, const char *failure);

/* @param write  receives each row of efv_encode, efv_score or efv_assess */
EFV_API efv_status efv_encode_each(efv_context *context, const efv_model *model,
                                   const efv_input *inputs, size_t count, efv_row_writer *write,
                                   void *user);
EFV_API efv_status efv_score_each(efv_context *context, const efv_model *model,
                                  const efv_input *inputs, size_t count, efv_row_writer *write,
                                  void *user);
EFV_API efv_status efv_assess_each(efv_context *context, const efv_model *model,
                                   const efv_input *inputs, size_t count, efv_row_writer *write,
                                   void *user);

/* @param scores        one row of efv_score
 * @param[out] ranking  the indices of all the classes, best first
 * @return how many of them are predicted: one, or for a multi-label model those that score above
 * zero, which may be none. Scores alone reject no input. */
EFV_API size_t efv_rank(const efv_model *model, const float *scores, size_t *ranking);

/* @return whether `model` gives probabilities. Training sees to that, given two inputs of a class
 * that are not in one group; models of version 0.1 give none. */
EFV_API bool efv_model_is_calibrated(const efv_model *model);

/* Turns scores into probabilities, which rank the classes in the same order. A row sums to 1,
 * unless the model is multi-label. It fails if the model is not calibrated, even for no rows.
 * @param scores              `count` rows of efv_score; with none, both arrays may be NULL
 * @param[out] probabilities  count x efv_model_class_count; it may be `scores` itself */
EFV_API efv_status efv_probabilities(efv_context *context, const efv_model *model,
                                     const float *scores, size_t count, float *probabilities);

/* @param index    of an input that cannot be read
 * @param message  why not
 * @return true to go on without it, or false to end the job with that failure. */
typedef bool efv_failure_handler(void *user, size_t index, const char *message);

typedef enum efv_vector_format {
    EFV_FORMAT_NPY, /* float32, count x efv_model_dimension; a failed input's row is NaN */
    /* A line of text for each input. That of a failed input is NaN too or, where there are labels,
     * a comment that starts with "#". */
    EFV_FORMAT_LIBSVM
} efv_vector_format;

/* Writes the vectors of efv_encode to a file, unless every input fails. In a team, rank 0 writes.
 * @param labels  of the inputs, for LIBSVM; NULL gives each the label 0. A class is numbered by its
 *                name if all names are integers; else from 1 by its place in the model, if that
 *                knows them all; else from 1 by its place here. A notice gives the numbering.
 * @param format  of the file
 * @param path    of the file
 * @param fail    hears of each bad input; with NULL, the first ends the job */
EFV_API efv_status efv_encode_file(efv_context *context, const efv_model *model,
                                   const efv_input *inputs, size_t count, const efv_labels *labels,
                                   efv_vector_format format, const char *path,
                                   efv_failure_handler *fail, void *user);

/* The next calls are the steps of efv_encode, for a set that arrives in parts or lies in several
 * places. Its `statistics` are an array of yours, which starts as zeros.
 * @return how many doubles that array has. */
EFV_API size_t efv_model_statistics_length(const efv_model *model);

/* @param input       one part of the set
 * @param statistics  gain its descriptors; a failure leaves them as they were */
EFV_API efv_status efv_accumulate(efv_context *context, const efv_model *model,
                                  const efv_input *input, double *statistics);

/* This is a plain sum, so a reduction over processes serves too.
 * @param part        the statistics of other descriptors
 * @param statistics  gain them */
EFV_API void efv_merge(const efv_model *model, const double *part, double *statistics);

/* @param statistics   of the whole set
 * @param[out] vector  its efv_model_dimension entries */
EFV_API efv_status efv_finish(efv_context *context, const efv_model *model,
                              const double *statistics, float *vector);

/* Measuring a classifier -----------------------------------------------------------------------
 *
 * Figures are fractions from 0 to 1, or NaN where they are undefined. */

enum { EFV_CURVE_POINTS = 101 };

typedef struct efv_class_figures {
    const char *name;
    size_t count; /* of the inputs that are of this class */
    double precision, recall;
    double ap; /* for multi-label data, VOC 2007's 11-point average precision */
    /* The precision at recalls 0, 0.01, ..., 1; NULL where `ap` is NaN. */
    const double *curve;
} efv_class_figures;

typedef struct efv_fold_figures {
    const char *name; /* of the group that it held out, if only one; else its number, from 1 */
    size_t count;     /* of the inputs that it held out */
    double c;         /* the SVM's C in this fold */
    double metric;    /* as in efv_evaluation */
} efv_fold_figures;

/* An input that was given a class that it is not of. */
typedef struct efv_mistake {
    size_t index; /* in the data set */
    /* NULL for an array. A byte that is not UTF-8 is \xNN, and set N of a file adds "#N". */
    const char *path;
    const char *truth; /* its labels, joined by ", " */
    const char *predicted;
    float score, probability; /* of the predicted class */
} efv_mistake;

/* What an input was taken for while it was held out. */
typedef struct efv_held_out_answer {
    size_t index;                  /* in the data set */
    const char *path;              /* as in efv_mistake */
    const char *truth, *predicted; /* classes, joined by "|"; empty if there are none */
    float score, probability;      /* of the class that scored best */
    /* Of its label or, in multi-label data, the least of any class's being present or absent as
     * labelled. Wrong labels have low ones. */
    float truth_probability;
    bool correct, rejected;
    size_t fold;       /* an index into `folds` */
    const char *group; /* as given, or the number of its near-duplicates' group; else empty */
} efv_held_out_answer;

enum { EFV_SHOWN_DUPLICATES = 6 };

/* Inputs that were found to be near-duplicates of each other. */
typedef struct efv_duplicate_group {
    size_t count;
    const efv_held_out_answer *shown[EFV_SHOWN_DUPLICATES]; /* the first few; the rest are NULL */
} efv_duplicate_group;

/* A 95% interval, for which each group counts as one draw. */
typedef struct efv_confidence {
    double low, high;
} efv_confidence;

enum { EFV_RELIABILITY_BINS = 10, EFV_THRESHOLDS = 23 };

/* The answers whose probabilities lie in one tenth of the range. */
typedef struct efv_reliability_bin {
    size_t count;
    double probability, accuracy; /* their mean probability, and the share that came true */
} efv_reliability_bin;

typedef struct efv_threshold_figures {
    double threshold; /* the least probability that raises an alarm */
    size_t misses, false_alarms;
} efv_threshold_figures;

/* How well probabilities served. Rejected inputs have no part in it. */
typedef struct efv_probability_figures {
    /* Of each input's best class or, in multi-label data, of all its classes. */
    efv_reliability_bin reliability[EFV_RELIABILITY_BINS];
    double calibration_error; /* the mean gap between probability and accuracy, over those */
    /* The commoner of two classes, or one that has most of the inputs. An alarm then says that an
     * input is of any other. If this is NULL, each class of each input can raise its own. */
    const char *usual_class;
    size_t positives, negatives; /* the cases that should raise an alarm, and that should not */
    efv_threshold_figures thresholds[EFV_THRESHOLDS]; /* rising from 0.01 to 0.99 */
} efv_probability_figures;

/* It holds copies of all its text, so it may outlive the model and the data set. */
typedef struct efv_evaluation {
    bool multilabel;
    size_t count; /* of the inputs that were scored */
    /* Accuracy or, for multi-label data, the mean AP. With folds, it is the mean over them. */
    double metric;
    double balanced_accuracy; /* for single-label data, the mean recall of the classes */
    efv_confidence interval, balanced_interval;
    /* The chance that an anomalous image scores above a good one; and, with regions, the same for
     * pixels in and outside them. NaN unless the model and the data allow it. */
    double image_auroc, pixel_auroc;
    /* What always answering `majority_class` scores. For multi-label data that is NULL, and the
     * baseline is the mean AP of giving all inputs the same score. */
    double baseline, balanced_baseline;
    const char *majority_class;
    size_t group_count; /* an input that is in no group counts as one */
    /* Inputs that got no label for being unfamiliar. They lower accuracy and recall, and are left
     * out of the confusion. */
    size_t rejected_count;
    /* The inputs that have near-duplicates, and the groups that they form, if those were sought. */
    bool sought_duplicates;
    size_t duplicate_count, duplicate_group_count;

    size_t class_count, mistake_count, fold_count, duplicate_example_count;
    const efv_class_figures *classes; /* in the model's order */
    /* Counts by true (row) and predicted class; NULL if multi-label or over 1,000 classes. */
    const size_t *confusion;
    /* The 48 most confident, most probable first. Inputs of one group and label give only one. */
    const efv_mistake *mistakes;
    const efv_fold_figures *folds;
    const efv_duplicate_group *duplicate_examples; /* the largest, and up to five others */
    const efv_held_out_answer *answers; /* `count` in the data set's order; NULL without folds */
    const efv_probability_figures *probabilities; /* NULL if the model gives none */
    const char *recipe; /* the model's, or the first fold's, as the JSON of a recipe file */
} efv_evaluation;

/* @param model            a classifier
 * @param dataset          labelled inputs, all of whose classes the model knows
 * @param[out] evaluation  how well it did on them */
EFV_API efv_status efv_measure(efv_context *context, const efv_model *model,
                               const efv_dataset *dataset, efv_evaluation **evaluation);

/* Cross-validates, refitting everything but a given vocabulary in each fold. No group is split. If
 * the data set has none, near-duplicates are found and kept together.
 * @param settings, vocabulary, dataset  as for efv_train
 * @param folds            at least 2; or 0 for one a group, or 5 without groups or with over 20
 * @param[out] evaluation  of the answer that each input got while it was held out */
EFV_API efv_status efv_measure_folds(efv_context *context, const efv_settings *settings,
                                     const efv_model *vocabulary, const efv_dataset *dataset,
                                     size_t folds, efv_evaluation **evaluation);
EFV_API void efv_evaluation_free(efv_evaluation *evaluation);

/* @param evaluation  to write
 * @param[out] json   an object with the same names, and null for NaN. "metric" is called "accuracy"
 *                    or "mean_ap", a curve is [[recall, precision], ...], the confusion is a list
 *                    of rows, an interval is [low, high], and the answers and what does not apply
 *                    are left out. docs/validation.md lists the members. */
EFV_API efv_status efv_evaluation_to_json(efv_context *context, const efv_evaluation *evaluation,
                                          char **json);

/* @param evaluation  whose `answers` to write
 * @param[out] json   a list of objects with their names, and each fold's name for its index */
EFV_API efv_status efv_answers_to_json(efv_context *context, const efv_evaluation *evaluation,
                                       char **json);

/* efv_measure and efv_measure_folds, with the same parameters.
 * @param[out] json  as from efv_evaluation_to_json */
EFV_API efv_status efv_evaluate(efv_context *context, const efv_model *model,
                                const efv_dataset *dataset, char **json);
EFV_API efv_status efv_crossval(efv_context *context, const efv_settings *settings,
                                const efv_model *vocabulary, const efv_dataset *dataset,
                                size_t folds, char **json);

/* Looking inside: mixtures, descriptors and explanations --------------------------------------- */

/* Applies a mixture to descriptors. Any of the three outputs may be NULL.
 * @param model                 one with a single channel
 * @param descriptors           N x D, or N x D x D: raw, or as efv_extract gives them for `model`
 * @param[out] posteriors       N x K
 * @param[out] components       N: the likeliest for each descriptor
 * @param[out] log_likelihoods  N */
EFV_API efv_status efv_assign(efv_context *context, const efv_model *model,
                              const efv_array *descriptors, double *posteriors, int32_t *components,
                              double *log_likelihoods);

/* Named arrays that a call made, in C order. A scalar is an array of one element. */
typedef struct efv_result efv_result;

/* @param name  of one of the arrays of `result`
 * @return that array, or NULL if there is none. */
EFV_API const efv_array *efv_result_array(const efv_result *result, const char *name);
EFV_API void efv_result_free(efv_result *result);

/* Draws descriptors from a mixture.
 * @param model        one with a single channel
 * @param count        N
 * @param seed         the same seed gives the same draws
 * @param[out] result  "descriptors" (float64, N x D or N x D x D) and "components" (int32, N) */
EFV_API efv_status efv_sample(efv_context *context, const efv_model *model, size_t count,
                              uint64_t seed, efv_result **result);

/* Channel 0, with a notice if there are others. */
#define EFV_DEFAULT_CHANNEL SIZE_MAX

/* Gives the local descriptors of an image.
 * @param settings     describe them if `model` is NULL. There is then no PCA, unless "pca" is set
 *                     or the descriptor needs one; that is fitted on the input, with a notice.
 * @param model        NULL, or one that describes images; its PCA is applied
 * @param channel      of the model or recipe, from 0, or EFV_DEFAULT_CHANNEL
 * @param input        the image
 * @param[out] result  "descriptors" (float32 N x D or N x D x D; binary ones are bool N x D) and
 *                     "positions" (float32 N x 3: centre x, centre y and side, in its pixels) */
EFV_API efv_status efv_extract(efv_context *context, const efv_settings *settings,
                               const efv_model *model, size_t channel, const efv_input *input,
                               efv_result **result);

/* Writes those two arrays for each of many images. A PCA is fitted on them all.
 * @param settings, model, channel  as for efv_extract
 * @param inputs  the images
 * @param paths   an .npz file for each; folders are made as they are needed
 * @param count   of the inputs
 * @param fail    hears of each image that cannot be read; with NULL, the first ends the job */
EFV_API efv_status efv_extract_files(efv_context *context, const efv_settings *settings,
                                     const efv_model *model, size_t channel,
                                     const efv_input *inputs, const char *const *paths,
                                     size_t count, efv_failure_handler *fail, void *user);

#define EFV_BEST_CLASS SIZE_MAX

/* Splits a class's score among the descriptors of all channels.
 * @param model        a classifier
 * @param input        an image or a set of descriptors
 * @param class_index  of one of the model's classes, or EFV_BEST_CLASS
 * @param[out] result  "contributions" (float64, N), which with the float64 scalars "bias" and
 *                     "cardinality" sum to "score"; "probability" (NaN if the model gives none);
 *                     "class" (the int64 index); and for an image
 *                     "positions", as from efv_extract, and "size" (float64: width, height) */
EFV_API efv_status efv_explain(efv_context *context, const efv_model *model, const efv_input *input,
                               size_t class_index, efv_result **result);

typedef struct efv_drawing {
    /* Bounds on the longer side in pixels, from 1 to 65,535. An image below `least` is
     * enlarged by a whole factor, and one above `most` is reduced. */
    size_t least, most;
    bool jpeg; /* or else PNG */

} efv_drawing;

/* Draws an image for people to look at, upright and in 8-bit colour.
 * @param path        of the image
 * @param drawing     how
 * @param[out] bytes  the contents of a PNG or JPEG file
 * @param[out] size   how many there are */
EFV_API efv_status efv_draw(efv_context *context, const char *path, const efv_drawing *drawing,
                            void **bytes, size_t *size);

/* Output files --------------------------------------------------------------------------------- */

/* Makes sure, before long work, that its result can be written. Nothing on disk changes.
 * @param path   of the output
 * @param input  NULL, or one of the job's inputs. An existing output is then refused if it looks
 *               like an input too: if it is an image, or has descriptors as long as this one's.
 * @param model  NULL, or the job's model: a file of its vectors is not taken for descriptors */
EFV_API efv_status efv_check_output(efv_context *context, const char *path, const efv_input *input,
                                    const efv_model *model);

/* @param path   of the file
 * @param bytes  its contents
 * @param size   how many there are */
EFV_API efv_status efv_write_file(efv_context *context, const char *path, const void *bytes,
                                  size_t size);

#ifdef __cplusplus
}
#endif

#include "efv/map.h"
#include "efv/search.h"

#endif
