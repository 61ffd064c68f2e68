#include "extractor/network/cache.h"

#include <string.h>
#include <sys/statvfs.h>

#include "base/spill.h"

struct efv_output_cache {
    efv_spill spill;
    size_t size;        /* of one entry, in bytes */
    atomic_size_t used; /* bytes */
    atomic_bool closed;
    efv_intensity_range ranges[3]; /* under which the entries were made */
    size_t entries;
    size_t *starts;  /* each input's first entry */
    size_t *offsets; /* of each entry in the spill, plus one; 0 if it is absent */
};

void efv_output_cache_free(efv_output_cache *cache) {
    if (!cache)
        return;
    efv_spill_close(&cache->spill);
    free(cache->starts);
    free(cache->offsets);
    free(cache);
}

efv_status efv_output_cache_new(efv_context *context, const efv_input *inputs, size_t count,
                                size_t turns, size_t length, size_t memory,
                                efv_output_cache **cache) {
    EFV_OWNED(efv_output_cache) made = NULL;
    EFV_NEW(context, made, 1);
    EFV_NEW(context, made->starts, count + 1);
    for (size_t i = 0; i < count; i++)
        made->starts[i + 1] =
            made->starts[i] + turns * (inputs[i].boxes ? EFV_MAX(inputs[i].box_count, 1) : 1);
    const size_t entries = made->entries = made->starts[count],
                 size = made->size = length * sizeof(float);
    EFV_NEW(context, made->offsets, entries);
    efv_spill *spill = &made->spill;
    EFV_TRY(efv_spill_open(context, "the temporary file of a network's outputs",
                           efv_product(entries, size), EFV_MIN(entries, memory / size) * size,
                           spill));
    /* It only saves time, so it leaves half of the disk to what the job cannot do without. */
    struct statvfs disk;
    if (spill->size > spill->resident && fstatvfs(spill->file, &disk) == 0)
        spill->size = EFV_MIN(spill->size, spill->resident + 1 + disk.f_bavail * disk.f_frsize / 2);
    *cache = EFV_TAKE(made);
    return EFV_OK;
}

void efv_output_cache_expect(efv_output_cache *cache, const efv_radiometry *radiometry) {
    bool same = true;
    for (size_t i = 0; cache && i < EFV_COUNT(cache->ranges); i++) {
        same &= cache->ranges[i].black == radiometry->ranges[i].black &&
                cache->ranges[i].white == radiometry->ranges[i].white;
        cache->ranges[i] = radiometry->ranges[i];
    }
    if (same)
        return;
    cache->used = 0;
    cache->closed = false;
    memset(cache->offsets, 0, cache->entries * sizeof *cache->offsets);
}

void efv_output_cache_close(efv_output_cache *cache) {
    if (cache)
        cache->closed = true;
}

efv_status efv_output_cache_get(efv_context *context, const efv_output_cache *cache, size_t input,
                                size_t view, const float **values) {
    const size_t offset = cache ? cache->offsets[cache->starts[input] + view] : 0;
    const void *bytes = NULL;
    if (offset)
        EFV_TRY(efv_spill_read(context, &cache->spill, offset - 1, cache->size, NULL, &bytes));
    *values = bytes;
    return EFV_OK;
}

void efv_output_cache_put(efv_context *context, efv_output_cache *cache, size_t input, size_t view,
                          const float *values) {
    if (!cache || cache->closed)
        return;
    const size_t offset = atomic_fetch_add(&cache->used, cache->size);
    if (offset + cache->size <= cache->spill.size &&
        efv_spill_write(context, &cache->spill, offset, cache->size, values) == EFV_OK)
        cache->offsets[cache->starts[input] + view] = offset + 1;
    else
        cache->closed = true;
}
