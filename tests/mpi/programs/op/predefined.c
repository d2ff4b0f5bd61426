/* MPI_Reduce_local on floating-point, complex and pair types, against the C compiler's arithmetic. */
#include "check.h"
#include <float.h>

enum { COUNT = 1001 };

/* `fraction` gives the numbers bits that a narrower type would lose. */
#define REAL(type, c_type, fraction, op, expression)                                           \
    do {                                                                                       \
        static c_type in[COUNT], old[COUNT], inout[COUNT];                                     \
        for (int i = 0; i < COUNT; i++) {                                                      \
            in[i] = i % 7 - 3 + (c_type)(fraction);                                            \
            old[i] = inout[i] = i % 5 - 2;                                                     \
        }                                                                                      \
        CHECK_OK(MPI_Reduce_local(in, inout, COUNT, type, op));                                \
        for (int i = 0; i < COUNT; i++) {                                                      \
            c_type a = in[i], b = old[i], expected = expression;                               \
            if (inout[i] != expected)                                                          \
                FAIL("element %d of %s on %s is wrong", i, #op, #c_type);                      \
        }                                                                                      \
    } while (0)

/* With `c_type` as each half, since C has no complex form of every real type. */
#define COMPLEX(type, c_type)                                                                  \
    do {                                                                                       \
        c_type in[] = {1, 2, -3, 0.5}, sum[] = {3, 4, 2, -2}, product[] = {3, 4, 2, -2};       \
        CHECK_OK(MPI_Reduce_local(in, sum, 2, type, MPI_SUM));                                 \
        CHECK(sum[0] == 4 && sum[1] == 6 && sum[2] == -1 && sum[3] == -1.5);                   \
        CHECK_OK(MPI_Reduce_local(in, product, 2, type, MPI_PROD));                            \
        CHECK(product[0] == -5 && product[1] == 10 && product[2] == -5 && product[3] == 7);    \
    } while (0)

#define FLOATING(type, complex_type, c_type, fraction)                                         \
    REAL(type, c_type, fraction, MPI_SUM, a + b);                                              \
    REAL(type, c_type, fraction, MPI_PROD, a * b);                                             \
    REAL(type, c_type, fraction, MPI_MIN, a < b ? a : b);                                      \
    REAL(type, c_type, fraction, MPI_MAX, a > b ? a : b);                                      \
    COMPLEX(complex_type, c_type)

#define LOCATED(type, c_type, op, beats)                                                       \
    do {                                                                                       \
        static struct { c_type value; int index; } in[COUNT], inout[COUNT];                    \
        for (int i = 0; i < COUNT; i++) {                                                      \
            in[i].value = i % 3 - 1, in[i].index = i % 7;                                      \
            inout[i].value = i % 4 - 2, inout[i].index = i % 5;                                \
        }                                                                                      \
        CHECK_OK(MPI_Reduce_local(in, inout, COUNT, type, op));                                \
        for (int i = 0; i < COUNT; i++) {                                                      \
            int a = i % 3 - 1, b = i % 4 - 2, in_wins = a == b ? i % 7 < i % 5 : a beats b;    \
            CHECK_EQ(inout[i].value, in_wins ? a : b);                                         \
            CHECK_EQ(inout[i].index, in_wins ? i % 7 : i % 5);                                 \
        }                                                                                      \
    } while (0)

#define PAIR(type, c_type)                                                                     \
    LOCATED(type, c_type, MPI_MINLOC, <);                                                      \
    LOCATED(type, c_type, MPI_MAXLOC, >)

int main(void)
{
    CHECK_OK(MPI_Init(NULL, NULL));
    FLOATING(MPI_FLOAT, MPI_C_FLOAT_COMPLEX, float, 0x1p-20);
    FLOATING(MPI_DOUBLE, MPI_C_DOUBLE_COMPLEX, double, 0x1p-50);
    FLOATING(MPI_LONG_DOUBLE, MPI_C_LONG_DOUBLE_COMPLEX, long double, 0x1p-60);
#ifdef __FLT16_MANT_DIG__
    FLOATING(MPI_REAL2, MPI_COMPLEX4, _Float16, 0x1p-6);
#endif
#if LDBL_MANT_DIG == 113
    FLOATING(MPI_REAL16, MPI_COMPLEX32, long double, 0x1p-100);
#else
    FLOATING(MPI_REAL16, MPI_COMPLEX32, __float128, 0x1p-100);
#endif
    PAIR(MPI_SHORT_INT, short);
    PAIR(MPI_2INT, int);
    PAIR(MPI_LONG_INT, long);
    PAIR(MPI_FLOAT_INT, float);
    PAIR(MPI_DOUBLE_INT, double);
    PAIR(MPI_LONG_DOUBLE_INT, long double);
    return MPI_Finalize();
}
