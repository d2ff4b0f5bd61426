/* Many exchanges under way at once, in the mode of the environment. */
#include "modes.h"
#include <pthread.h>
#include <unistd.h>

enum { CALLS = 12 };

/* They end in an order of each rank's own, and blocking calls cross them. */
static void complete_in_any_order(MPI_Comm comm, int rounds)
{
    int sent[CALLS][MOST_RANKS], got[CALLS][MOST_RANKS], rank = rank_in(comm);
    MPI_Request requests[CALLS];
    for (int call = 0; call < CALLS; call += 3)
        CHECK_OK(MPI_Neighbor_alltoall_init(sent[call], 1, MPI_INT, got[call], 1, MPI_INT, comm,
                                            MPI_INFO_NULL, &requests[call]));
    for (int round = 0; round < rounds; round++) {
        for (int call = 0; call < CALLS; call++) {
            fill(sent[call], round * CALLS + call);
            if (call % 3 == 1)
                CHECK_OK(MPI_Ineighbor_alltoall(sent[call], 1, MPI_INT, got[call], 1, MPI_INT, comm, &requests[call]));
            else if (call % 3 == 2)
                CHECK_OK(MPI_Ialltoall(sent[call], 1, MPI_INT, got[call], 1, MPI_INT, comm, &requests[call]));
            if (call == rank % CALLS)
                exchange(comm, round);
        }
        /* Persistent requests may start in any order too. */
        for (int step = 0; step < CALLS; step += 3)
            CHECK_OK(MPI_Start(&requests[(step + 3 * rank) % CALLS]));
        for (int step = 0; step < CALLS; step++) {
            int call = (5 * step + rank + round) % CALLS;
            CHECK_OK(MPI_Wait(&requests[call], MPI_STATUS_IGNORE));
            check_parts(got[call], round * CALLS + call);
        }
    }
    for (int call = 0; call < CALLS; call += 3)
        CHECK_OK(MPI_Request_free(&requests[call]));
}

/* Each rank starts only when the one before it has, so none may wait in its start. The last is late
 * enough for the others to fall asleep, and the communicator is freed meanwhile. */
static void start_one_by_one(void)
{
    MPI_Comm comm = complete_graph(NULL);
    int sent[2][MOST_RANKS], got[2][MOST_RANKS], rank = rank_in(comm), last = size_of(comm) - 1;
    MPI_Request requests[2];
    if (rank > 0)
        CHECK_OK(MPI_Recv(NULL, 0, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    for (int call = 0; call < 2; call++) {
        if (rank == last)
            usleep(30000);
        fill(sent[call], call);
        CHECK_OK(MPI_Ineighbor_alltoall(sent[call], 1, MPI_INT, got[call], 1, MPI_INT, comm, &requests[call]));
    }
    if (rank < last)
        CHECK_OK(MPI_Send(NULL, 0, MPI_INT, rank + 1, 0, MPI_COMM_WORLD));
    CHECK_OK(MPI_Comm_free(&comm));
    CHECK_OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    check_parts(got[0], 0);
    check_parts(got[1], 1);
}

static void *in_thread(void *comm)
{
    complete_in_any_order(*(MPI_Comm *)comm, 3);
    return NULL;
}

int main(void)
{
    int provided;
    pthread_t threads[2];
    CHECK_OK(MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided));
    MPI_Comm comms[2] = {complete_graph(NULL), complete_graph(NULL)};
    /* Enough for `auto` to survey with calls behind it and before it. */
    complete_in_any_order(comms[0], 18);
    start_one_by_one();
    for (int at = 0; at < 2; at++)
        CHECK_EQ(pthread_create(&threads[at], NULL, in_thread, &comms[at]), 0);
    for (int at = 0; at < 2; at++)
        CHECK_EQ(pthread_join(threads[at], NULL), 0);
    return MPI_Finalize();
}
