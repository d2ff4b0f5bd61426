/* Correct calls whose arguments differ between the ranks. */
#include "check.h"

#define WORLD MPI_COMM_WORLD

static int rank;

static void one_signature_has_many_datatypes(void)
{
    struct {
        double value;
        int index;
    } pairs[6] = {{0}};
    MPI_Datatype pair, two, four_ints;
    MPI_Type_create_struct(3, (int[]){1, 0, 1}, (MPI_Aint[]){0, 8, 8},
                           (MPI_Datatype[]){MPI_DOUBLE, MPI_CHAR, MPI_INT}, &pair);
    MPI_Type_contiguous(2, pair, &two);
    MPI_Type_vector(2, 2, 3, MPI_INT, &four_ints);
    MPI_Type_commit(&pair), MPI_Type_commit(&two), MPI_Type_commit(&four_ints);

    pairs[5].index = rank == 0 ? 7 : 0;
    MPI_Datatype mixed[] = {MPI_DOUBLE_INT, pair, two};
    MPI_Bcast(pairs, rank == 2 ? 3 : 6, mixed[rank], 0, WORLD);
    CHECK_EQ(pairs[5].index, 7);

    int ints[5] = {rank + 1}, counts[] = {4, 2, 1};
    MPI_Datatype plain[] = {MPI_INT, MPI_2INT, four_ints};
    MPI_Bcast(ints, counts[rank], plain[rank], 2, WORLD);
    CHECK_EQ(ints[0], 3);
    MPI_Type_free(&pair), MPI_Type_free(&two), MPI_Type_free(&four_ints);
}

static void packed_data_matches_any_type_and_no_data_has_none(void)
{
    char packed[64];
    int position = 0, words[2] = {rank, 5};
    MPI_Pack(words, 2, MPI_INT, packed, sizeof packed, &position, WORLD);
    if (rank == 0)
        MPI_Bcast(packed, position, MPI_PACKED, 0, WORLD);
    else
        MPI_Bcast(words, 2, MPI_INT, 0, WORLD);
    CHECK_EQ(words[0], 0);
    MPI_Bcast(NULL, 0, rank ? MPI_INT : MPI_DOUBLE, 0, WORLD);
}

static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
    for (int at = 0; at < *count; at++)
        ((int *)inout)[at] += ((int *)in)[at];
}

static void a_users_operation_has_another_handle_on_each_rank(void)
{
    MPI_Op ops[3];
    int sum = rank;
    for (int at = 0; at < 3; at++)
        MPI_Op_create(add, 1, &ops[at]);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, ops[rank], WORLD);
    CHECK_EQ(sum, 3);
    for (int at = 0; at < 3; at++)
        MPI_Op_free(&ops[at]);
}

/* Each rank starts only after the one before it has returned from its own start. */
static void nonblocking_calls_wait_for_nobody(void)
{
    MPI_Request requests[2];
    MPI_Comm copy;
    int sum = rank;
    if (rank > 0)
        MPI_Recv(NULL, 0, MPI_INT, rank - 1, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Comm_idup(WORLD, &copy, &requests[0]);
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, WORLD, &requests[1]);
    if (rank < 2)
        MPI_Send(NULL, 0, MPI_INT, rank + 1, 0, WORLD);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK_EQ(sum, 3);
    MPI_Barrier(copy);
    MPI_Comm_free(&copy);
}

static int meet(MPI_Comm comm, int key, void *value, void *extra)
{
    return MPI_Barrier(WORLD);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    rank = rank_in(WORLD);
    CHECK_EQ(size_of(WORLD), 3);
    one_signature_has_many_datatypes();
    packed_data_matches_any_type_and_no_data_has_none();
    a_users_operation_has_another_handle_on_each_rank();
    nonblocking_calls_wait_for_nobody();

    /* On the other ranks this barrier is a part of finalizing. */
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, meet, &key, NULL);
    if (rank == 0)
        MPI_Barrier(WORLD);
    else
        MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    return MPI_Finalize();
}
