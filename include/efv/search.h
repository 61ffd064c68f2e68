/* Short vectors, and finding the inputs that are most alike. efv.h includes this, and what its
 * opening says holds here too. Only efv_reduce can be shared by a team. */
#ifndef EFV_SEARCH_H
#define EFV_SEARCH_H

#include "efv/efv.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Adds a whitening to a vocabulary, so that efv_encode gives short vectors of unit length. efv_fit
 * and efv_train do the same for the vocabulary that they learn.
 * @param settings    must give "reduce", and must not contradict the vocabulary
 * @param vocabulary  a model whose descriptors, PCA and mixtures are reused
 * @param inputs      to learn from; up to 2,048 of them are read
 * @param count       of the inputs, which may be fewer than the entries that are asked for
 * @param[out] model  the vocabulary with its whitening */
EFV_API efv_status efv_reduce(efv_context *context, const efv_settings *settings,
                              const efv_model *vocabulary, const efv_input *inputs, size_t count,
                              efv_model **model);

/* A model, and the short vector and path of each item of a collection. Never changed after it is
 * made, so any number of calls may share it. */
typedef struct efv_index efv_index;

/* Leave what you do not use zero. */
typedef struct efv_index_options {
    /* A model to reuse, with its whitening if it has one. */
    const efv_model *vocabulary;
    /* An index to bring up to date. Inputs whose contents it knows are not encoded again, unless
     * the collection has outgrown its model (docs/search.md). `settings` and `vocabulary` may then
     * be NULL, and must otherwise be those that it was made with. */
    const efv_index *previous;
    /* Hears of each input that cannot be read. With NULL, the option "skip-unreadable" decides. */
    efv_failure_handler *fail;
    void *user;
} efv_index_options;

/* Indexes a collection. After efv_context_save_to, it also saves the index, and keeps checkpoints.
 * @param settings    as for efv_fit, but images are described by the recipe "search" unless
 *                    something else is asked for, and "reduce" is 192
 * @param inputs      the whole collection; the readable ones become the items, in order
 * @param count       of the inputs
 * @param options     NULL for none
 * @param[out] index  a new one */
EFV_API efv_status efv_index_build(efv_context *context, const efv_settings *settings,
                                   const efv_input *inputs, size_t count,
                                   const efv_index_options *options, efv_index **index);

/* Indexes vectors of your own, by their directions, in 16 bits an entry.
 * @param vectors     items x dimension, of at most 4,096 dimensions
 * @param[out] index  one without a model or paths */
EFV_API efv_status efv_index_from_vectors(efv_context *context, const efv_array *vectors,
                                          efv_index **index);

/* These are as for models. efv_model_load also reads an index file, and gives its model. */
EFV_API efv_status efv_index_load(efv_context *context, const char *path, efv_index **index);
EFV_API efv_status efv_index_save(efv_context *context, const efv_index *index, const char *path);
EFV_API efv_status efv_index_from_bytes(efv_context *context, const void *bytes, size_t size,
                                        efv_index **index);
EFV_API efv_status efv_index_to_bytes(efv_context *context, const efv_index *index, void **bytes,
                                      size_t *size);
EFV_API void efv_index_free(efv_index *index);

typedef struct efv_index_summary {
    size_t count, dimension; /* of the items, and of their vectors */
    size_t learned_from;     /* how many inputs its whitening saw; 0 if that was given */
    /* How many items the call that made it had to encode, and how many of the previous index's it
     * has no more. Both are 0 for an index that was loaded. */
    size_t encoded, forgotten;
} efv_index_summary;

EFV_API const efv_index_summary *efv_index_summarize(const efv_index *index);

/* @return the model that makes the vectors of `index`; NULL if they were given. */
EFV_API const efv_model *efv_index_model(const efv_index *index);

/* @param item      from 0
 * @param[out] set  as in efv_input; for an array, 1 + its place among the inputs
 * @return its path, or NULL if it was an array. A relative path starts from the folder that was
 * current when the index was built or loaded, even if index and files have moved together. */
EFV_API const char *efv_index_path(const efv_index *index, size_t item, size_t *set);

/* Gives the vectors that search compares, which have unit length.
 * @param first         item
 * @param count         of the items
 * @param[out] vectors  count x dimension */
EFV_API efv_status efv_index_vectors(efv_context *context, const efv_index *index, size_t first,
                                     size_t count, float *vectors);

typedef struct efv_match {
    size_t item;      /* SIZE_MAX where the index has too few items */
    float similarity; /* the cosine, from -1 to 1; NaN where there is no item */
} efv_match;

/* The next calls compare each of `count` queries with every item. `matches` is count x `top`, and
 * receives each query's best first; of two that tie, the earlier item. */

/* @param queries  images or sets of descriptors. One that is in the index finds itself. */
EFV_API efv_status efv_search(efv_context *context, const efv_index *index,
                              const efv_input *queries, size_t count, size_t top,
                              efv_match *matches);

/* @param queries  count x dimension, as efv_encode gives them for efv_index_model */
EFV_API efv_status efv_search_vectors(efv_context *context, const efv_index *index,
                                      const float *queries, size_t count, size_t top,
                                      efv_match *matches);

/* @param first  the queries are the items from this one on, and none finds itself */
EFV_API efv_status efv_search_neighbours(efv_context *context, const efv_index *index, size_t first,
                                         size_t count, size_t top, efv_match *matches);

/* Groups the items that are near-duplicates, as validation does.
 * @param[out] firsts  for each item, the first of its group, which is itself if it stands alone */
EFV_API efv_status efv_search_duplicates(efv_context *context, const efv_index *index,
                                         size_t *firsts);

#ifdef __cplusplus
}
#endif

#endif
