/* How long double and IEEE binary128 lie in a buffer, which need not be aligned. */

#include <float.h>
#include <string.h>

_Static_assert(sizeof(long double) == 16, "the table of datatypes gives long double 16 bytes");

#if LDBL_MANT_DIG == 113
typedef long double quad;
#define LONG_DOUBLE_BYTES 16
#else
typedef __float128 quad;
#define LONG_DOUBLE_BYTES 10
#endif

/* Padding is stored as zeros, so that equal results are equal bytes on every rank. */
#define ACCESSORS(name, type, significant)                 \
    static type load_##name(const char *from) {            \
        type value;                                        \
        memcpy(&value, from, sizeof value);                \
        return value;                                      \
    }                                                      \
    static void store_##name(char *to, type value) {       \
        memset(to, 0, sizeof value);                       \
        memcpy(to, &value, significant);                   \
    }
