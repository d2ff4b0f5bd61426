/* Sizes, extents and names of the predefined types, against what the C compiler says. */
#include "check.h"
#include <stddef.h>
#include <stdint.h>

static void check_type(MPI_Datatype type, const char *name, int size, MPI_Aint true_extent,
                       MPI_Aint extent)
{
    char actual_name[MPI_MAX_OBJECT_NAME];
    int number;
    MPI_Aint lb, span;
    CHECK_OK(MPI_Type_get_name(type, actual_name, &number));
    CHECK_STR(actual_name, name);
    CHECK_EQ(number, strlen(name));
    CHECK_OK(MPI_Type_size(type, &number));
    CHECK_EQ(number, size);
    CHECK_OK(MPI_Type_get_extent(type, &lb, &span));
    CHECK(lb == 0 && span == extent);
    CHECK_OK(MPI_Type_get_true_extent(type, &lb, &span));
    CHECK(lb == 0 && span == true_extent);
}

/* A structure of `type` and a char is padded to the alignment of `type`. */
static void check_alignment(MPI_Datatype type, MPI_Aint size, MPI_Aint alignment)
{
    MPI_Datatype padded;
    MPI_Aint lb, extent;
    CHECK_OK(MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, size},
                                    (MPI_Datatype[]){type, MPI_CHAR}, &padded));
    CHECK_OK(MPI_Type_get_extent(padded, &lb, &extent));
    CHECK_EQ(extent, size + alignment);
    CHECK_OK(MPI_Type_free(&padded));
}

#define BASIC(type, c_type)                                                                    \
    check_type(type, #type, sizeof(c_type), sizeof(c_type), sizeof(c_type));                   \
    check_alignment(type, sizeof(c_type), _Alignof(c_type))

#define PAIR(type, value_type, c_type)                                                         \
    do {                                                                                       \
        struct pair { c_type value; int index; };                                              \
        MPI_Datatype found;                                                                    \
        check_type(type, #type, sizeof(c_type) + sizeof(int),                                  \
                   offsetof(struct pair, index) + sizeof(int), sizeof(struct pair));           \
        CHECK_OK(MPI_Type_get_value_index(value_type, MPI_INT, &found));                       \
        CHECK(found == type);                                                                  \
    } while (0)

static void check_fortran_kinds(void)
{
    MPI_Datatype type, again;
    int size;
    CHECK_OK(MPI_Type_match_size(MPI_TYPECLASS_COMPLEX, 16, &type));
    CHECK(type == MPI_COMPLEX16);
    CHECK_OK(MPI_Type_create_f90_integer(10, &type));
    CHECK_OK(MPI_Type_size(type, &size));
    CHECK_EQ(size, 8);
    CHECK_OK(MPI_Type_create_f90_complex(MPI_UNDEFINED, 37, &type));
    CHECK_OK(MPI_Type_size(type, &size));
    CHECK_EQ(size, 8);

    CHECK_OK(MPI_Type_create_f90_real(7, MPI_UNDEFINED, &type));
    CHECK_OK(MPI_Type_create_f90_real(7, MPI_UNDEFINED, &again));
    CHECK(type == again);
    double addend = 0.5, sum = 2;
    CHECK_OK(MPI_Reduce_local(&addend, &sum, 1, type, MPI_SUM));
    CHECK(sum == 2.5);
}

int main(void)
{
    CHECK_OK(MPI_Init(NULL, NULL));
    BASIC(MPI_CHAR, char);
    BASIC(MPI_WCHAR, wchar_t);
    BASIC(MPI_SHORT, short);
    BASIC(MPI_INT, int);
    BASIC(MPI_LONG, long);
    BASIC(MPI_LONG_LONG_INT, long long);
    BASIC(MPI_UNSIGNED_LONG, unsigned long);
    BASIC(MPI_UINT16_T, uint16_t);
    BASIC(MPI_INT64_T, int64_t);
    BASIC(MPI_C_BOOL, _Bool);
    BASIC(MPI_FLOAT, float);
    BASIC(MPI_DOUBLE, double);
    BASIC(MPI_LONG_DOUBLE, long double);
    BASIC(MPI_C_COMPLEX, float _Complex);
    BASIC(MPI_C_DOUBLE_COMPLEX, double _Complex);
    BASIC(MPI_C_LONG_DOUBLE_COMPLEX, long double _Complex);
    BASIC(MPI_AINT, MPI_Aint);
    BASIC(MPI_OFFSET, MPI_Offset);
    BASIC(MPI_COUNT, MPI_Count);
    PAIR(MPI_SHORT_INT, MPI_SHORT, short);
    PAIR(MPI_2INT, MPI_INT, int);
    PAIR(MPI_LONG_INT, MPI_LONG, long);
    PAIR(MPI_FLOAT_INT, MPI_FLOAT, float);
    PAIR(MPI_DOUBLE_INT, MPI_DOUBLE, double);
    PAIR(MPI_LONG_DOUBLE_INT, MPI_LONG_DOUBLE, long double);

    MPI_Datatype none;
    CHECK_OK(MPI_Type_get_value_index(MPI_C_BOOL, MPI_DOUBLE, &none));
    CHECK(none == MPI_DATATYPE_NULL);
    check_fortran_kinds();
    return MPI_Finalize();
}
