/* Part of lanescope_log.h: checks a format, and turns CUDA's arguments into words. */

/* Template parameters have long names, as programs define macros such as N and T. */
namespace lanescope_
{
#define LANESCOPE_BOTH_ __host__ __device__ constexpr

/* Any struct with members x, y and perhaps z and w, all of one type, is a vector. */
template <class Lane_, int Count_> struct lanes {
    Lane_ at[Count_];
};
template <int Count_> struct rank : rank<Count_ - 1> {};
template <> struct rank<1> {};
template <class Lane_> LANESCOPE_BOTH_ lanes<Lane_, 2> pack(Lane_ x, Lane_ y) { return {{x, y}}; }
template <class Lane_> LANESCOPE_BOTH_ lanes<Lane_, 3> pack(Lane_ x, Lane_ y, Lane_ z)
{
    return {{x, y, z}};
}
template <class Lane_> LANESCOPE_BOTH_ lanes<Lane_, 4> pack(Lane_ x, Lane_ y, Lane_ z, Lane_ w)
{
    return {{x, y, z, w}};
}
template <class Type_> LANESCOPE_BOTH_ lanes<Type_, 1> split(Type_ v, rank<1>) { return {{v}}; }
#define LANESCOPE_SPLIT_(n, ...)                                                                   \
    template <class Type_>                                                                         \
    LANESCOPE_BOTH_ auto split(Type_ v, rank<n>) -> decltype(pack(__VA_ARGS__))                    \
    {                                                                                              \
        return pack(__VA_ARGS__);                                                                  \
    }
LANESCOPE_SPLIT_(2, v.x, v.y)
LANESCOPE_SPLIT_(3, v.x, v.y, v.z)
LANESCOPE_SPLIT_(4, v.x, v.y, v.z, v.w)

template <int Kind_> struct kind_is {
    static constexpr int kind = Kind_;
};
template <class Type_, bool = __is_enum(Type_)> struct lane : kind_is<0> {};
template <class Type_> struct lane<Type_, true> : lane<__underlying_type(Type_)> {};
template <class Type_> struct lane<Type_ *, false> : kind_is<LANESCOPE_POINTER_> {};
#define LANESCOPE_KIND_(type, kind)                                                                \
    template <> struct lane<type> : kind_is<kind> {};
#define LANESCOPE_INTEGERS_(type)                                                                  \
    LANESCOPE_KIND_(signed type, LANESCOPE_SIGNED_)                                                \
    LANESCOPE_KIND_(unsigned type, LANESCOPE_UNSIGNED_)
LANESCOPE_INTEGERS_(char)
LANESCOPE_INTEGERS_(short)
LANESCOPE_INTEGERS_(int)
LANESCOPE_INTEGERS_(long)
LANESCOPE_INTEGERS_(long long)
LANESCOPE_KIND_(char, ((int)(char)255 == 255 ? LANESCOPE_UNSIGNED_ : LANESCOPE_SIGNED_))
LANESCOPE_KIND_(bool, LANESCOPE_UNSIGNED_)
LANESCOPE_KIND_(float, LANESCOPE_FLOAT_)
LANESCOPE_KIND_(double, LANESCOPE_FLOAT_)
LANESCOPE_KIND_(char *, LANESCOPE_STRING_)
LANESCOPE_KIND_(const char *, LANESCOPE_STRING_)

struct type {
    int kind, size, count;
};
template <class Lane_, int Count_> LANESCOPE_BOTH_ type type_of(const lanes<Lane_, Count_> *)
{
    return {Count_ > 1 && lane<Lane_>::kind > LANESCOPE_FLOAT_ ? 0 : lane<Lane_>::kind,
            (int)sizeof(Lane_), Count_};
}

LANESCOPE_BOTH_ bool among(char letter, const char *letters)
{
    while (*letters && *letters != letter)
        letters++;
    return *letters != 0;
}

LANESCOPE_BOTH_ bool is_integer(type t)
{
    return t.kind == LANESCOPE_SIGNED_ || t.kind == LANESCOPE_UNSIGNED_;
}

/* A bit for each argument under `%s`, or -1 if the format does not fit. `t` ends with kind 0. */
LANESCOPE_BOTH_ int strings_in(const char *f, const type *t, int count)
{
    int strings = 0, n = 0;
    while (*f) {
        if (*f++ != '%') continue;
        if (*f == '%') {
            f++;
            continue;
        }
        while (among(*f, "-+ #0"))
            f++;
        for (int part = 0; part == 0 || (part == 1 && *f == '.'); part++) {
            f += part;
            if (*f == '*') {
                if (!is_integer(t[n]) || t[n].count > 1) return -1;
                f++, n++;
            } else {
                for (int digits = 0; digits < 3 && among(*f, "0123456789"); digits++)
                    f++;
            }
        }
        int wanted = 1, size = 0;
        if (f[0] == 'v' && among(f[1], "234")) wanted = f[1] - '0', f += 2;
        if (f[0] == 'h' && among(f[1], "hl"))
            size = f[1] == 'h' ? 1 : 4, f += 2;
        else if (f[0] == 'l' && f[1] == 'l')
            size = 8, f += 2;
        else if (among(*f, "hlztj"))
            size = *f++ == 'h' ? 2 : 8;
        bool fits = among(*f, "fFeEgGaA")  ? t[n].kind == LANESCOPE_FLOAT_
                    : among(*f, "diouxXc") ? is_integer(t[n]) && !(t[n].size == 8 && size % 8)
                    : *f == 's'            ? t[n].kind == LANESCOPE_STRING_
                                           : *f == 'p' && t[n].kind >= LANESCOPE_POINTER_;
        if (!fits || t[n].count != wanted) return -1;
        if (wanted > 1 && (*f == 'c' || (size && size != t[n].size))) return -1;
        strings |= (*f++ == 's') << n++;
    }
    return n == count ? strings : -1;
}

template <class... Lanes_> struct list {
    static constexpr int count = sizeof...(Lanes_);
    static LANESCOPE_BOTH_ int strings(const char *format)
    {
        const type types[] = {type_of((const Lanes_ *)0)..., {0, 0, 0}};
        return strings_in(format, types, count);
    }
};
template <class... Each_>
__host__ __device__ auto list_of(const char *, Each_... a)
    -> list<decltype(split(a, rank<4>()))...>;

template <class Type_> LANESCOPE_INLINE_ lanescope_word_ bits(Type_ value)
{
    return (lanescope_word_)value;
}
LANESCOPE_INLINE_ lanescope_word_ bits(float value) { return __float_as_uint(value); }
LANESCOPE_INLINE_ lanescope_word_ bits(double value)
{
    return (lanescope_word_)__double_as_longlong(value);
}

template <class Lane_, int Count_>
LANESCOPE_INLINE_ void add(lanescope_shape_ *shape, lanescope_word_ *words, int strings,
                           lanes<Lane_, Count_> value)
{
    if (strings >> shape->arguments & 1) {
        const char *text = (const char *)bits(value.at[0]);
        LANESCOPE_ADD_STRING_(shape, words, text);
        return;
    }
    const int kind =
        lane<Lane_>::kind == LANESCOPE_STRING_ ? (int)LANESCOPE_POINTER_ : lane<Lane_>::kind;
    lanescope_add_type_(shape, LANESCOPE_TYPE_(kind, sizeof(Lane_), Count_));
    for (int i = 0; i < Count_; i++)
        words[shape->words++] = bits(value.at[i]);
}

template <class... Each_>
LANESCOPE_INLINE_ lanescope_shape_ add_all(lanescope_word_ *words, int strings, const char *,
                                           Each_... a)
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
    lanescope_shape_ lanescope_shape_of_ =                                                         \
        lanescope_::add_all(lanescope_words_, lanescope_strings_, __VA_ARGS__);                    \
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
        static_assert(lanescope_strings_ >= 0,                                                     \
                      "LANESCOPE_LOG: the format does not fit its arguments");                     \
        LANESCOPE_ON_DEVICE_(ring, format, __VA_ARGS__)                                            \
    } while (0)
#define LANESCOPE_LOG(ring, ...) LANESCOPE_LOG_(ring, LANESCOPE_FIRST_(__VA_ARGS__, 0), __VA_ARGS__)
