/* Part of lanescope_log.h: writes records and messages, in both languages. */

#define LANESCOPE_SEED_ ((lanescope_word_)0x9E3779B97F4A7C15UL)
/* An argument's type, in a byte: its kind, the size of a lane, and the number of lanes. */
#define LANESCOPE_TYPE_(kind, size, lanes)                                                         \
    ((kind) | ((size) == 8 ? 3 : (size) / 2) << 3 |                                                \
     ((lanes) > 4 ? 3 + (lanes) / 8 : (lanes) - 1) << 5)
enum {
    LANESCOPE_SIGNED_ = 1,
    LANESCOPE_UNSIGNED_,
    LANESCOPE_FLOAT_,
    LANESCOPE_POINTER_,
    LANESCOPE_STRING_
};

typedef struct {
    lanescope_word_ types, more_types;
    unsigned arguments, words;
} lanescope_shape_;

#ifdef LANESCOPE_OPENCL_
#define LANESCOPE_ID_(axis, letter) ((ulong)get_global_id(axis))
#define LANESCOPE_CAS_ atomic_cmpxchg
#if defined(cl_khr_int64_base_atomics) && !defined(LANESCOPE_LOG_ATOMICS_32)
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
LANESCOPE_INLINE_ ulong lanescope_ticket_(volatile __global ulong *count)
{
    return atom_add(count, (ulong)1);
}
#else
LANESCOPE_INLINE_ ulong lanescope_ticket_(volatile __global ulong *count)
{
    volatile __global uint *halves = (volatile __global uint *)count;
    ulong high = halves[1];
    uint low = atomic_inc(halves);
    if (low == 0xFFFFFFFFu)
        atomic_inc(halves + 1);
    else if (low < 0x80000000u) /* The carry may have come since `high` was read. */
        high = halves[1];
    return high << 32 | low;
}
#endif
#else
#define LANESCOPE_ID_(axis, letter)                                                                \
    ((lanescope_word_)blockIdx.letter * blockDim.letter + threadIdx.letter)
#define LANESCOPE_CAS_(place, old, value) atomicCAS((unsigned *)(place), old, value)
LANESCOPE_INLINE_ lanescope_word_ lanescope_ticket_(lanescope_word_ *count)
{
    return atomicAdd(count, 1ull);
}
#endif

LANESCOPE_INLINE_ lanescope_word_ lanescope_mix_(lanescope_word_ hash, lanescope_word_ word)
{
    hash = (hash ^ word) * LANESCOPE_SEED_;
    return hash ^ hash >> 32;
}

LANESCOPE_INLINE_ void lanescope_add_type_(lanescope_shape_ *shape, lanescope_word_ type)
{
    if (shape->arguments < 8)
        shape->types |= type << 8 * shape->arguments;
    else
        shape->more_types |= type << 8 * (shape->arguments - 8);
    shape->arguments++;
}

/* Memory that no host has made a ring of version 1 is left alone. */
LANESCOPE_INLINE_ int lanescope_is_ring_(lanescope_ring ring)
{
    return ring && ring[0] == 0x0A0D474E4952534CUL && (unsigned)ring[1] == 1;
}

LANESCOPE_INLINE_ lanescope_ring lanescope_entry_(lanescope_ring ring, unsigned number)
{
    return ring + 8 + ring[2] * (ring[1] >> 32) + 64 * number;
}

/* The number of the key's entry, or the table's size if it is full. An entry is claimed one half
 * of the key at a time, and whoever sets the second half must fill it. Nobody waits for that. */
LANESCOPE_INLINE_ unsigned lanescope_find_(lanescope_ring ring, lanescope_word_ key, int *must_fill)
{
    unsigned size = (unsigned)ring[7], low = (unsigned)key, high = (unsigned)(key >> 32);
    for (unsigned step = 0; step < size; step++) {
        unsigned number = ((low >> 1) + step) % size;
        volatile LANESCOPE_GLOBAL_ unsigned *halves =
            (volatile LANESCOPE_GLOBAL_ unsigned *)lanescope_entry_(ring, number);
        unsigned seen = halves[0];
        if (!seen) seen = LANESCOPE_CAS_(halves, 0u, low);
        if (seen && seen != low) continue;
        seen = halves[1];
        if (!seen) seen = LANESCOPE_CAS_(halves + 1, 0u, high);
        if (seen && seen != high) continue;
        *must_fill = !seen;
        return number;
    }
    return size;
}

/* A writer whose slot has a newer owner could only tear that one's record. */
LANESCOPE_INLINE_ int lanescope_is_lapped_(lanescope_ring ring, lanescope_word_ ticket,
                                           lanescope_word_ capacity)
{
    unsigned since = *(volatile LANESCOPE_GLOBAL_ unsigned *)(ring + 5) - (unsigned)ticket;
    return since > capacity && since < 0x80000000u;
}

/* A record that is longer than a slot keeps its true count of words, so readers see the cut. */
LANESCOPE_INLINE_ void lanescope_write_(lanescope_ring ring, lanescope_word_ message,
                                        const lanescope_word_ *words, unsigned count)
{
    lanescope_word_ width = ring[1] >> 32, capacity = ring[2], keeps_first = ring[3],
                    seal = ring[4];
    lanescope_word_ head =
        (LANESCOPE_ID_(0, x) & 0xFFFFFFFFFFUL) | message << 40 | (lanescope_word_)count << 56;
    lanescope_word_ yz = (LANESCOPE_ID_(1, y) & 0xFFFFFFFFUL) | LANESCOPE_ID_(2, z) << 32;
    lanescope_word_ ticket = lanescope_ticket_(ring + 5);
    if (keeps_first && ticket >= capacity) return;
    if (!keeps_first && lanescope_is_lapped_(ring, ticket, capacity)) return;
    volatile LANESCOPE_GLOBAL_ lanescope_word_ *slot = ring + 8 + ticket % capacity * width;
    slot[1] = ticket + 1;
    slot[2] = head;
    slot[3] = yz;
    seal = lanescope_mix_(lanescope_mix_(lanescope_mix_(seal, ticket + 1), head), yz);
    for (unsigned i = 0; i < count; i++) {
        if (4 + i < width) {
            slot[4 + i] = words[i];
            seal = lanescope_mix_(seal, words[i]);
        }
    }
    slot[0] = seal;
}

/* A string takes 8 words, and is not read beyond its end. */
#define LANESCOPE_ADD_STRING_(shape, words, text)                                                  \
    lanescope_add_type_(shape, LANESCOPE_TYPE_(LANESCOPE_STRING_, 8, 1));                          \
    for (unsigned i = 0; i < 8; i++)                                                               \
        words[shape->words + i] = 0;                                                               \
    if (!text) words[shape->words] = 0x296C6C756E28UL; /* (null) */                                \
    for (unsigned i = 0; text && i < 64 && text[i]; i++)                                           \
        words[shape->words + i / 8] |= (lanescope_word_)(unsigned char)text[i] << i % 8 * 8;       \
    shape->words += 8

/* An entry's text is the format, and then as much of the end of the file's name as fits. */
#define LANESCOPE_BYTES_(text) (sizeof(text) - 1)
#define LANESCOPE_CUT_(format)                                                                     \
    (LANESCOPE_BYTES_(format __FILE__) > 480 ? LANESCOPE_BYTES_(format __FILE__) - 480 : 0)
#define LANESCOPE_FOR_TEXT_(format)                                                                \
    for (int lanescope_i_ = 0;                                                                     \
         lanescope_i_ < (int)(LANESCOPE_BYTES_(format __FILE__) - LANESCOPE_CUT_(format));         \
         lanescope_i_++)
#define LANESCOPE_LETTER_(format)                                                                  \
    (unsigned char)(format __FILE__)[lanescope_i_ + (lanescope_i_ < (int)LANESCOPE_BYTES_(format)  \
                                                         ? 0                                       \
                                                         : (int)LANESCOPE_CUT_(format))]

/* The key hashes the text and not its address, as several programs may share one ring. */
#define LANESCOPE_EMIT_(ring, format, shape, values)                                               \
    if (lanescope_is_ring_(ring)) {                                                                \
        lanescope_word_ lanescope_place_ = __LINE__ |                                              \
                                           (lanescope_word_)LANESCOPE_BYTES_(format) << 32 |       \
                                           (lanescope_word_)LANESCOPE_BYTES_(__FILE__) << 48;      \
        lanescope_word_ lanescope_key_ = lanescope_mix_(LANESCOPE_SEED_, lanescope_place_);        \
        lanescope_key_ =                                                                           \
            lanescope_mix_(lanescope_mix_(lanescope_key_, shape.types), shape.more_types);         \
        LANESCOPE_FOR_TEXT_(format)                                                                \
            lanescope_key_ = lanescope_mix_(lanescope_key_, LANESCOPE_LETTER_(format));            \
        int lanescope_is_new_ = 0;                                                                 \
        unsigned lanescope_number_ =                                                               \
            lanescope_find_(ring, lanescope_key_ | 0x100000001UL, &lanescope_is_new_);             \
        if (lanescope_is_new_) {                                                                   \
            lanescope_ring lanescope_at_ = lanescope_entry_(ring, lanescope_number_);              \
            lanescope_at_[1] = lanescope_place_;                                                   \
            lanescope_at_[2] = shape.types;                                                        \
            lanescope_at_[3] = shape.more_types;                                                   \
            LANESCOPE_FOR_TEXT_(format)                                                            \
                ((LANESCOPE_GLOBAL_ unsigned char *)lanescope_at_)[32 + lanescope_i_] =            \
                    LANESCOPE_LETTER_(format);                                                     \
        }                                                                                          \
        lanescope_write_(ring, lanescope_number_, values, shape.words);                            \
    }
