/* Reductions on long double, and on IEEE binary16 and binary128 where the compiler has them.
 * Operands are packed and may be unaligned; `out` may be either of them. See wide.rs. */

#include <stddef.h>
#include <string.h>

#include "../datatype/long_double.h"

enum number { HALF, LONG_DOUBLE, QUAD };
enum operation { SUM, PROD, COMPLEX_PROD, MIN, MAX, MINLOC, MAXLOC };

#define PARAMETERS const char *left, const char *right, char *out, size_t bytes, int vectors
typedef void loop(PARAMETERS);

/* Runs `body` on each element of `step` bytes, whose first numbers are `a` and `b`. */
#define LOOP(function, name, type, step, body)                               \
    static void function##_##name(PARAMETERS) {                              \
        (void)vectors;                                                       \
        for (size_t at = 0; at + (step) <= bytes; at += (step)) {            \
            type a = load_##name(left + at), b = load_##name(right + at);    \
            body;                                                            \
        }                                                                    \
    }

#define ARITHMETIC(name, type, significant)                                       \
    ACCESSORS(name, type, significant)                                            \
    LOOP(sum, name, type, sizeof(type), store_##name(out + at, a + b))            \
    LOOP(prod, name, type, sizeof(type), store_##name(out + at, a * b))           \
    LOOP(min, name, type, sizeof(type), store_##name(out + at, a < b ? a : b))    \
    LOOP(max, name, type, sizeof(type), store_##name(out + at, a > b ? a : b))    \
    LOOP(complex_prod, name, type, 2 * sizeof(type), {                            \
        type a_imaginary = load_##name(left + at + sizeof(type));                 \
        type b_imaginary = load_##name(right + at + sizeof(type));                \
        store_##name(out + at, a * b - a_imaginary * b_imaginary);                \
        store_##name(out + at + sizeof(type), a * b_imaginary + a_imaginary * b); \
    })                                                                            \
    static loop *select_##name(enum operation operation) {                        \
        switch (operation) {                                                      \
        case SUM: return sum_##name;                                              \
        case PROD: return prod_##name;                                            \
        case COMPLEX_PROD: return complex_prod_##name;                            \
        case MIN: return min_##name;                                              \
        case MAX: return max_##name;                                              \
        default: return NULL;                                                     \
        }                                                                         \
    }

ARITHMETIC(long_double, long double, LONG_DOUBLE_BYTES)
ARITHMETIC(quad, quad, 16)
#ifdef __FLT16_MANT_DIG__
ARITHMETIC(half, _Float16, 2)
#endif

#define PAIR_BYTES (sizeof(long double) + sizeof(int))

static int index_of(const char *pair) {
    int index;
    memcpy(&index, pair + sizeof(long double), sizeof index);
    return index;
}

#define LOCATED(function, beats)                                                               \
    LOOP(function, long_double, long double, PAIR_BYTES, {                                     \
        int left_wins = a beats b || (a == b && index_of(left + at) < index_of(right + at));   \
        memmove(out + at, (left_wins ? left : right) + at, PAIR_BYTES);                        \
    })

LOCATED(minloc, <)
LOCATED(maxloc, >)

loop *muster_wide_loop(enum number number, enum operation operation) {
    switch (number) {
    case LONG_DOUBLE:
        if (operation == MINLOC) return minloc_long_double;
        if (operation == MAXLOC) return maxloc_long_double;
        return select_long_double(operation);
    case QUAD: return select_quad(operation);
#ifdef __FLT16_MANT_DIG__
    case HALF: return select_half(operation);
#endif
    default: return NULL;
    }
}
