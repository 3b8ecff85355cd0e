/* Part of lanescope_log.h: turns OpenCL's arguments into words, by overloading. */

/* The size of the result tells a vector from the rest at compile time. */
#define LANESCOPE_ADD_(result, type)                                                               \
    LANESCOPE_INLINE_ __attribute__((overloadable)) result lanescope_add_(                         \
        lanescope_shape_ *shape, ulong *words, type value)
#define LANESCOPE_LANES_(result, type, lane, bits, kind, count)                                    \
    LANESCOPE_ADD_(result, type)                                                                   \
    {                                                                                              \
        union {                                                                                    \
            type whole;                                                                            \
            bits lanes[count];                                                                     \
        } parts;                                                                                   \
        parts.whole = value;                                                                       \
        lanescope_add_type_(shape, LANESCOPE_TYPE_(kind, sizeof(lane), count));                    \
        for (unsigned i = 0; i < count; i++)                                                       \
            words[shape->words++] = parts.lanes[i];                                                \
        return 0;                                                                                  \
    }
#define LANESCOPE_NUMBERS_(lane, bits, kind)                                                       \
    LANESCOPE_LANES_(char, lane, lane, bits, kind, 1)                                              \
    LANESCOPE_LANES_(int, lane##2, lane, bits, kind, 2)                                            \
    LANESCOPE_LANES_(int, lane##3, lane, bits, kind, 3)                                            \
    LANESCOPE_LANES_(int, lane##4, lane, bits, kind, 4)                                            \
    LANESCOPE_LANES_(int, lane##8, lane, bits, kind, 8)                                            \
    LANESCOPE_LANES_(int, lane##16, lane, bits, kind, 16)
#define LANESCOPE_POINTERS_(space)                                                                 \
    LANESCOPE_ADD_(char, const volatile space void *)                                              \
    {                                                                                              \
        lanescope_add_type_(shape, LANESCOPE_TYPE_(LANESCOPE_POINTER_, 8, 1));                     \
        words[shape->words++] = (size_t)value;                                                     \
        return 0;                                                                                  \
    }

LANESCOPE_NUMBERS_(char, uchar, LANESCOPE_SIGNED_)
LANESCOPE_NUMBERS_(uchar, uchar, LANESCOPE_UNSIGNED_)
LANESCOPE_NUMBERS_(short, ushort, LANESCOPE_SIGNED_)
LANESCOPE_NUMBERS_(ushort, ushort, LANESCOPE_UNSIGNED_)
LANESCOPE_NUMBERS_(int, uint, LANESCOPE_SIGNED_)
LANESCOPE_NUMBERS_(uint, uint, LANESCOPE_UNSIGNED_)
LANESCOPE_NUMBERS_(long, ulong, LANESCOPE_SIGNED_)
LANESCOPE_NUMBERS_(ulong, ulong, LANESCOPE_UNSIGNED_)
LANESCOPE_NUMBERS_(float, uint, LANESCOPE_FLOAT_)
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
LANESCOPE_NUMBERS_(double, ulong, LANESCOPE_FLOAT_)
#endif
LANESCOPE_POINTERS_(__global)
LANESCOPE_POINTERS_(__local)
LANESCOPE_POINTERS_(__constant)
LANESCOPE_POINTERS_() /* Private, and generic from OpenCL C 2.0 on. */
LANESCOPE_ADD_(char, const __constant char *)
{
    LANESCOPE_ADD_STRING_(shape, words, value);
    return 0;
}

#define LANESCOPE_CALL_(a) lanescope_add_(&lanescope_shape_of_, lanescope_words_, (a))
#define LANESCOPE_STATEMENT_(a) LANESCOPE_CALL_(a);
#define LANESCOPE_ROOM_(a) +16
#define LANESCOPE_IS_VECTOR_(a) || sizeof(LANESCOPE_CALL_(a)) > 1

#if defined(__clang_major__) && __clang_major__ >= 10 && !defined(__NV_CL_C_VERSION)
/* Clang checks a printf that never runs. It would refuse `%v4f`, so the host checks vectors. */
#define LANESCOPE_REST_(a) , (a)
#define LANESCOPE_CHECK_(format, all...)                                                           \
    _Pragma("clang diagnostic push")                                                               \
    _Pragma("clang diagnostic error \"-Wformat\"")                                                 \
    _Pragma("clang diagnostic ignored \"-Wformat-zero-length\"")                                   \
    _Pragma("clang diagnostic ignored \"-Wunevaluated-expression\"")                               \
    if (0)                                                                                         \
        printf((0 LANESCOPE_EACH_(LANESCOPE_IS_VECTOR_, all))                                      \
                   ? (__constant char *)lanescope_words_[0]                                        \
                   : format LANESCOPE_EACH_(LANESCOPE_REST_, all));                                \
    _Pragma("clang diagnostic pop")
/* On x86, Clang warns of a vector wider than the registers, though the call is inlined. */
#define LANESCOPE_ADD_ALL_(all...)                                                                 \
    _Pragma("clang diagnostic push")                                                               \
    _Pragma("clang diagnostic ignored \"-Wunknown-warning-option\"")                               \
    _Pragma("clang diagnostic ignored \"-Wpsabi\"")                                                \
    LANESCOPE_EACH_(LANESCOPE_STATEMENT_, all)                                                     \
    _Pragma("clang diagnostic pop")
#else
#define LANESCOPE_CHECK_(format, all...)
#define LANESCOPE_ADD_ALL_(all...) LANESCOPE_EACH_(LANESCOPE_STATEMENT_, all)
#endif

#define LANESCOPE_LOG_(ring, format, all...)                                                       \
    do {                                                                                           \
        typedef char lanescope_format_is_too_long_[sizeof(format) > 401 ? -1 : 1]                  \
            __attribute__((unused));                                                               \
        lanescope_ring lanescope_to_ = (ring);                                                     \
        lanescope_shape_ lanescope_shape_of_ = {0, 0, 0, 0};                                       \
        ulong lanescope_words_[1 LANESCOPE_EACH_(LANESCOPE_ROOM_, all)];                           \
        LANESCOPE_CHECK_(format, all)                                                              \
        LANESCOPE_ADD_ALL_(all)                                                                    \
        LANESCOPE_EMIT_(lanescope_to_, format, lanescope_shape_of_, lanescope_words_)              \
    } while (0)
#define LANESCOPE_LOG(ring, all...) LANESCOPE_LOG_(ring, LANESCOPE_FIRST_(all, 0), all)
