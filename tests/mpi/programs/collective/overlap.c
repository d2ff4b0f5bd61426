/* Collectives that are under way together do not mix, and do not need their arguments to last. */
#include "forms.h"

#define WORLD MPI_COMM_WORLD
enum { MANY = 50 };

static int rank, size;

static void nonblocking_ones_end_in_any_order(void)
{
    int values[MANY], blocking;
    MPI_Request requests[MANY];
    for (int call = 0; call < MANY; call++) {
        values[call] = call + rank;
        if (call % 2)
            MPI_Ibcast(&values[call], 1, MPI_INT, call % size, WORLD, &requests[call]);
        else
            MPI_Iallreduce(MPI_IN_PLACE, &values[call], 1, MPI_INT, MPI_MAX, WORLD, &requests[call]);
        MPI_Allreduce(&call, &blocking, 1, MPI_INT, MPI_SUM, WORLD);
        CHECK_EQ(blocking, call * size);
    }
    for (int turn = 0; turn < MANY; turn++) {
        int call = rank % 2 ? turn : MANY - 1 - turn;
        MPI_Wait(&requests[call], MPI_STATUS_IGNORE);
        CHECK_EQ(values[call], call + (call % 2 ? call % size : size - 1));
    }
}

static void persistent_ones_start_in_any_order_and_see_new_data(void)
{
    int in[2], out[2];
    MPI_Request requests[2];
    for (int call = 0; call < 2; call++)
        MPI_Allreduce_init(&in[call], &out[call], 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL,
                           &requests[call]);
    for (int turn = 0; turn < MANY; turn++) {
        in[0] = turn, in[1] = -3 * turn;
        MPI_Start(&requests[rank % 2]);
        MPI_Start(&requests[1 - rank % 2]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        CHECK_EQ(out[0], turn * size);
        CHECK_EQ(out[1], -3 * turn * size);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static void arrays_and_handles_may_go_once_the_call_returns(void)
{
    MPI_Count counts[size];
    MPI_Aint starts[size];
    int all[size];
    for (int peer = 0; peer < size; peer++)
        counts[peer] = 1, starts[peer] = size - 1 - peer;
    MPI_Comm comm;
    MPI_Datatype type;
    MPI_Request request;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Type_contiguous(1, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Iallgatherv_c(&rank, 1, type, all, counts, starts, type, comm, &request);
    memset(counts, 0xff, sizeof counts), memset(starts, 0xff, sizeof starts);
    MPI_Type_free(&type);
    MPI_Comm_free(&comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int peer = 0; peer < size; peer++)
        CHECK_EQ(all[peer], size - 1 - peer);
}

static void a_barrier_waits_for_the_last_and_hides_its_messages(void)
{
    MPI_Request request;
    int flag;
    if (rank == 1)
        MPI_Recv(NULL, 0, MPI_INT, 0, 5, WORLD, MPI_STATUS_IGNORE);
    MPI_Ibarrier(WORLD, &request);
    if (rank == 0) {
        for (int look = 0; look < MANY; look++) {
            MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
            CHECK(!flag);
            MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &flag, MPI_STATUS_IGNORE);
            CHECK(!flag);
        }
        MPI_Send(NULL, 0, MPI_INT, 1, 5, WORLD);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    rank = rank_in(WORLD), size = size_of(WORLD);
    nonblocking_ones_end_in_any_order();
    persistent_ones_start_in_any_order_and_see_new_data();
    arrays_and_handles_may_go_once_the_call_returns();
    a_barrier_waits_for_the_last_and_hides_its_messages();
    return MPI_Finalize();
}
