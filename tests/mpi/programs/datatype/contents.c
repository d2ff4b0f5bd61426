/* Every constructor's arguments come back from MPI_Type_get_contents, sorted by their C types. */
#include "check.h"

#define INTS(...) ((int[]){__VA_ARGS__})
#define AINTS(...) ((MPI_Aint[]){__VA_ARGS__})
#define COUNTS(...) ((MPI_Count[]){__VA_ARGS__})

/* `expected` lists the integers, the addresses and the large counts, each followed by a bar. */
static void check(MPI_Datatype type, int expected_combiner, const char *expected)
{
    int integers[16], combiner;
    MPI_Aint addresses[16];
    MPI_Count counts[16], n[4];
    MPI_Datatype types[2];
    CHECK_OK(MPI_Type_get_envelope_c(type, &n[0], &n[1], &n[2], &n[3], &combiner));
    CHECK_EQ(combiner, expected_combiner);
    CHECK_OK(MPI_Type_get_contents_c(type, n[0], n[1], n[2], n[3], integers, addresses, counts,
                                     types));
    char text[256], *end = text;
    for (int array = 0; array < 3; array++) {
        for (int i = 0; i < n[array]; i++) {
            long long value = array == 0 ? integers[i] : array == 1 ? addresses[i] : counts[i];
            end += sprintf(end, "%lld ", value);
        }
        end += sprintf(end, "|");
    }
    CHECK_STR(text, expected);
    CHECK_EQ(n[3], combiner == MPI_COMBINER_STRUCT ? 2 : 1);
    CHECK(types[n[3] - 1] == MPI_INT);

    int m[3];
    CHECK_CLASS(MPI_Type_get_envelope(type, &m[0], &m[1], &m[2], &combiner),
                n[2] > 0 ? MPI_ERR_TYPE : MPI_SUCCESS);
    CHECK(n[2] > 0 || (m[0] == n[0] && m[1] == n[1] && m[2] == n[3]));
    CHECK_OK(MPI_Type_free(&type));
}

#define CASE(combiner, expected, constructor, ...)                                             \
    do {                                                                                       \
        MPI_Datatype type;                                                                     \
        CHECK_OK(MPI_Type_##constructor(__VA_ARGS__, &type));                                  \
        check(type, MPI_COMBINER_##combiner, expected);                                        \
    } while (0)

/* The texts below spell out these values of the standard ABI. */
_Static_assert(MPI_ORDER_C == 12 && MPI_ORDER_FORTRAN == 15, "orders");
_Static_assert(MPI_DISTRIBUTE_BLOCK == 17 && MPI_DISTRIBUTE_CYCLIC == 18, "distributions");
_Static_assert(MPI_DISTRIBUTE_DFLT_DARG == 19, "default block length");

int main(void)
{
    CHECK_OK(MPI_Init(NULL, NULL));
    CHECK_OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
    MPI_Datatype members[] = {MPI_CHAR, MPI_INT};
    int ways[] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
    int lengths[] = {MPI_DISTRIBUTE_DFLT_DARG, 2};

    CASE(DUP, "|||", dup, MPI_INT);
    CASE(CONTIGUOUS, "3 |||", contiguous, 3, MPI_INT);
    CASE(CONTIGUOUS, "||5000000000 |", contiguous_c, 5000000000, MPI_INT);
    CASE(VECTOR, "3 2 -4 |||", vector, 3, 2, -4, MPI_INT);
    CASE(VECTOR, "||3 2 -4 |", vector_c, 3, 2, -4, MPI_INT);
    CASE(HVECTOR, "3 2 |-40 ||", create_hvector, 3, 2, -40, MPI_INT);
    CASE(HVECTOR, "||3 2 -40 |", create_hvector_c, 3, 2, -40, MPI_INT);
    CASE(INDEXED, "2 0 3 7 -1 |||", indexed, 2, INTS(0, 3), INTS(7, -1), MPI_INT);
    CASE(INDEXED, "||2 0 3 7 -1 |", indexed_c, 2, COUNTS(0, 3), COUNTS(7, -1), MPI_INT);
    CASE(INDEXED, "0 |||", indexed, 0, NULL, NULL, MPI_INT);
    CASE(HINDEXED, "2 1 3 |8 -4 ||", create_hindexed, 2, INTS(1, 3), AINTS(8, -4), MPI_INT);
    CASE(HINDEXED, "||2 1 3 8 -4 |", create_hindexed_c, 2, COUNTS(1, 3), COUNTS(8, -4), MPI_INT);
    CASE(INDEXED_BLOCK, "2 3 9 1 |||", create_indexed_block, 2, 3, INTS(9, 1), MPI_INT);
    CASE(INDEXED_BLOCK, "||2 3 9 1 |", create_indexed_block_c, 2, 3, COUNTS(9, 1), MPI_INT);
    CASE(HINDEXED_BLOCK, "2 3 |40 4 ||", create_hindexed_block, 2, 3, AINTS(40, 4), MPI_INT);
    CASE(HINDEXED_BLOCK, "||2 3 40 4 |", create_hindexed_block_c, 2, 3, COUNTS(40, 4), MPI_INT);
    CASE(STRUCT, "2 1 3 |0 4 ||", create_struct, 2, INTS(1, 3), AINTS(0, 4), members);
    CASE(STRUCT, "||2 1 3 0 4 |", create_struct_c, 2, COUNTS(1, 3), COUNTS(0, 4), members);
    CASE(RESIZED, "|-4 12 ||", create_resized, MPI_INT, -4, 12);
    CASE(RESIZED, "||-4 12 |", create_resized_c, MPI_INT, -4, 12);
    CASE(SUBARRAY, "2 8 9 3 4 1 0 12 |||", create_subarray, 2, INTS(8, 9), INTS(3, 4), INTS(1, 0),
         MPI_ORDER_C, MPI_INT);
    CASE(SUBARRAY, "2 15 ||8 9 3 4 1 0 |", create_subarray_c, 2, COUNTS(8, 9), COUNTS(3, 4),
         COUNTS(1, 0), MPI_ORDER_FORTRAN, MPI_INT);
    CASE(DARRAY, "6 5 2 8 9 17 18 19 2 2 3 12 |||", create_darray, 6, 5, 2, INTS(8, 9), ways,
         lengths, INTS(2, 3), MPI_ORDER_C, MPI_INT);
    CASE(DARRAY, "6 5 2 17 18 19 2 2 3 12 ||8 9 |", create_darray_c, 6, 5, 2, COUNTS(8, 9), ways,
         lengths, INTS(2, 3), MPI_ORDER_C, MPI_INT);
    return MPI_Finalize();
}
