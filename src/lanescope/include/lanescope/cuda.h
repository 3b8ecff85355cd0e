/* Part of lanescope_log.h: checks a format, and turns CUDA's arguments into words. */

namespace lanescope_ {
#define LANESCOPE_BOTH_ __host__ __device__ constexpr

/* Any struct with members x, y and perhaps z and w, all of one type, is a vector. */
template <class E, int N> struct lanes { E at[N]; };
template <int N> struct rank : rank<N - 1> {};
template <> struct rank<1> {};
template <class E> LANESCOPE_BOTH_ lanes<E, 2> pack(E x, E y) { return {{x, y}}; }
template <class E> LANESCOPE_BOTH_ lanes<E, 3> pack(E x, E y, E z) { return {{x, y, z}}; }
template <class E> LANESCOPE_BOTH_ lanes<E, 4> pack(E x, E y, E z, E w) { return {{x, y, z, w}}; }
template <class T> LANESCOPE_BOTH_ lanes<T, 1> split(T v, rank<1>) { return {{v}}; }
#define LANESCOPE_SPLIT_(n, ...)                                                                   \
    template <class T> LANESCOPE_BOTH_ auto split(T v, rank<n>)->decltype(pack(__VA_ARGS__)) { return pack(__VA_ARGS__); }
LANESCOPE_SPLIT_(2, v.x, v.y)
LANESCOPE_SPLIT_(3, v.x, v.y, v.z)
LANESCOPE_SPLIT_(4, v.x, v.y, v.z, v.w)

template <int K> struct kind_is { static constexpr int kind = K; };
template <class T, bool = __is_enum(T)> struct lane : kind_is<0> {};
template <class T> struct lane<T, true> : lane<__underlying_type(T)> {};
template <class T> struct lane<T *, false> : kind_is<LANESCOPE_POINTER_> {};
#define LANESCOPE_KIND_(type, kind) template <> struct lane<type> : kind_is<kind> {};
#define LANESCOPE_INTEGERS_(type)                                                                  \
    LANESCOPE_KIND_(signed type, LANESCOPE_SIGNED_) LANESCOPE_KIND_(unsigned type, LANESCOPE_UNSIGNED_)
LANESCOPE_INTEGERS_(char) LANESCOPE_INTEGERS_(short) LANESCOPE_INTEGERS_(int)
LANESCOPE_INTEGERS_(long) LANESCOPE_INTEGERS_(long long)
LANESCOPE_KIND_(char, ((int)(char)255 == 255 ? LANESCOPE_UNSIGNED_ : LANESCOPE_SIGNED_))
LANESCOPE_KIND_(bool, LANESCOPE_UNSIGNED_)
LANESCOPE_KIND_(float, LANESCOPE_FLOAT_) LANESCOPE_KIND_(double, LANESCOPE_FLOAT_)
LANESCOPE_KIND_(char *, LANESCOPE_STRING_) LANESCOPE_KIND_(const char *, LANESCOPE_STRING_)

struct type { int kind, size, count; };
template <class E, int N> LANESCOPE_BOTH_ type type_of(const lanes<E, N> *)
{
    return {N > 1 && lane<E>::kind > LANESCOPE_FLOAT_ ? 0 : lane<E>::kind, (int)sizeof(E), N};
}

LANESCOPE_BOTH_ bool among(char letter, const char *letters)
{
    while (*letters && *letters != letter) letters++;
    return *letters != 0;
}

LANESCOPE_BOTH_ bool is_integer(type t) { return t.kind == LANESCOPE_SIGNED_ || t.kind == LANESCOPE_UNSIGNED_; }

/* A bit for each argument under `%s`, or -1 if the format does not fit. `t` ends with kind 0. */
LANESCOPE_BOTH_ int strings_in(const char *f, const type *t, int count)
{
    int strings = 0, n = 0;
    while (*f) {
        if (*f++ != '%') continue;
        if (*f == '%') { f++; continue; }
        while (among(*f, "-+ #0")) f++;
        for (int part = 0; part == 0 || (part == 1 && *f == '.'); part++) {
            f += part;
            if (*f == '*') {
                if (!is_integer(t[n]) || t[n].count > 1) return -1;
                f++, n++;
            } else {
                for (int digits = 0; digits < 3 && among(*f, "0123456789"); digits++) f++;
            }
        }
        int wanted = 1, size = 0;
        if (f[0] == 'v' && among(f[1], "234")) wanted = f[1] - '0', f += 2;
        if (f[0] == 'h' && among(f[1], "hl")) size = f[1] == 'h' ? 1 : 4, f += 2;
        else if (f[0] == 'l' && f[1] == 'l') size = 8, f += 2;
        else if (among(*f, "hlztj")) size = *f++ == 'h' ? 2 : 8;
        bool fits = among(*f, "fFeEgGaA") ? t[n].kind == LANESCOPE_FLOAT_
                    : among(*f, "diouxXc") ? is_integer(t[n]) && !(t[n].size == 8 && size % 8)
                    : *f == 's' ? t[n].kind == LANESCOPE_STRING_
                                : *f == 'p' && t[n].kind >= LANESCOPE_POINTER_;
        if (!fits || t[n].count != wanted) return -1;
        if (wanted > 1 && (*f == 'c' || (size && size != t[n].size))) return -1;
        strings |= (*f++ == 's') << n++;
    }
    return n == count ? strings : -1;
}

template <class... L> struct list {
    static constexpr int count = sizeof...(L);
    static LANESCOPE_BOTH_ int strings(const char *format)
    {
        const type types[] = {type_of((const L *)0)..., {0, 0, 0}};
        return strings_in(format, types, count);
    }
};
template <class... A>
__host__ __device__ auto list_of(const char *, A... a) -> list<decltype(split(a, rank<4>()))...>;

template <class T> LANESCOPE_INLINE_ lanescope_word_ bits(T value) { return (lanescope_word_)value; }
LANESCOPE_INLINE_ lanescope_word_ bits(float value) { return __float_as_uint(value); }
LANESCOPE_INLINE_ lanescope_word_ bits(double value) { return (lanescope_word_)__double_as_longlong(value); }

template <class E, int N>
LANESCOPE_INLINE_ void add(lanescope_shape_ *shape, lanescope_word_ *words, int strings, lanes<E, N> value)
{
    if (strings >> shape->arguments & 1) {
        const char *text = (const char *)bits(value.at[0]);
        LANESCOPE_ADD_STRING_(shape, words, text);
        return;
    }
    const int kind = lane<E>::kind == LANESCOPE_STRING_ ? (int)LANESCOPE_POINTER_ : lane<E>::kind;
    lanescope_add_type_(shape, LANESCOPE_TYPE_(kind, sizeof(E), N));
    for (int i = 0; i < N; i++) words[shape->words++] = bits(value.at[i]);
}

template <class... A>
LANESCOPE_INLINE_ lanescope_shape_ add_all(lanescope_word_ *words, int strings, const char *, A... a)
{
    lanescope_shape_ shape = {0, 0, 0, 0};
    const int in_order[] = {(add(&shape, words, strings, split(a, rank<4>())), 0)..., 0};
    (void)in_order, (void)words, (void)strings;
    return shape;
}
} // namespace lanescope_

#ifdef __CUDA_ARCH__
#define LANESCOPE_ON_DEVICE_(ring, format, ...)                                                    \
    lanescope_ring lanescope_to_ = (ring);                                                         \
    lanescope_word_ lanescope_words_[1 + 8 * lanescope_list_::count];                              \
    lanescope_shape_ lanescope_shape_of_ = lanescope_::add_all(lanescope_words_, lanescope_strings_, __VA_ARGS__); \
    LANESCOPE_EMIT_(lanescope_to_, format, lanescope_shape_of_, lanescope_words_)
#else /* The host's copy of a `__host__ __device__` function logs nothing. */
#define LANESCOPE_ON_DEVICE_(ring, format, ...) (void)(ring);
#endif

#define LANESCOPE_FIRST_(a, ...) a
#define LANESCOPE_LOG_(ring, format, ...)                                                          \
    do {                                                                                           \
        typedef decltype(lanescope_::list_of(__VA_ARGS__)) lanescope_list_;                        \
        static_assert(sizeof(format) <= 401 && lanescope_list_::count <= 12,                       \
                      "LANESCOPE_LOG takes a format of up to 400 bytes, and up to 12 arguments");  \
        constexpr int lanescope_strings_ = lanescope_list_::strings(format);                       \
        static_assert(lanescope_strings_ >= 0, "LANESCOPE_LOG: the format does not fit its arguments"); \
        LANESCOPE_ON_DEVICE_(ring, format, __VA_ARGS__)                                            \
    } while (0)
#define LANESCOPE_LOG(ring, ...) LANESCOPE_LOG_(ring, LANESCOPE_FIRST_(__VA_ARGS__, 0), __VA_ARGS__)
