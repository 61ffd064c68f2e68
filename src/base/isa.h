/* Instruction sets. A file named *_simd.c is built once for each. It defines one constant table of
 * functions named EFV_ISA_SYMBOL(table), which callers reach by EFV_ISA_SELECT(isa, table). */
#pragma once

typedef enum efv_isa {
    EFV_ISA_BASELINE, /* SSE2 or NEON */
    EFV_ISA_AVX2,     /* with FMA, F16C and BMI2 */
    EFV_ISA_AVX512    /* F, BW, DQ, VL and VNNI */
} efv_isa;

/* Every instruction set up to this one runs here. */
efv_isa efv_best_isa(void);
const char *efv_isa_name(efv_isa isa);

#define EFV_PASTE_(a, b) a##_##b
#define EFV_PASTE(a, b) EFV_PASTE_(a, b)
#define EFV_ISA_SYMBOL(table) EFV_PASTE(table, EFV_ISA_SUFFIX)

#ifdef __x86_64__
#define EFV_ISA_DECLARE(type, table)                                                               \
    extern const type table##_baseline, table##_avx2, table##_avx512
#define EFV_ISA_SELECT(isa, table)                                                                 \
    ((isa) == EFV_ISA_AVX512 ? &table##_avx512                                                     \
     : (isa) == EFV_ISA_AVX2 ? &table##_avx2                                                       \
                             : &table##_baseline)
#else
#define EFV_ISA_DECLARE(type, table) extern const type table##_baseline
#define EFV_ISA_SELECT(isa, table) ((void)(isa), &table##_baseline)
#endif
