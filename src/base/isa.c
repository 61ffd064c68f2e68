#include "base/isa.h"

efv_isa efv_best_isa(void) {
#ifdef __x86_64__
    /* Every processor with these also has F16C, which older compilers cannot ask about. */
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi2"))
        return EFV_ISA_BASELINE;
    if (!__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512dq") ||
        !__builtin_cpu_supports("avx512vl") || !__builtin_cpu_supports("avx512vnni"))
        return EFV_ISA_AVX2;
    return EFV_ISA_AVX512;
#else
    return EFV_ISA_BASELINE;
#endif
}

const char *efv_isa_name(efv_isa isa) {
    static const char *const names[] = {"baseline", "avx2", "avx512"};
    return names[isa];
}
