/* Helpers for the tests that make communicators. */
#include "hints.h"

/* `members` holds, by rank, the label that each process passes as `me`. */
static inline void check_members(MPI_Comm comm, int me, int size, const int *members)
{
    int rank = rank_in(comm), before = (rank + size - 1) % size, got = -1, all[size];
    CHECK_EQ(size_of(comm), size);
    CHECK_EQ(members[rank], me);
    CHECK_OK(MPI_Sendrecv(&me, 1, MPI_INT, (rank + 1) % size, 0, &got, 1, MPI_INT, before, 0, comm,
                          MPI_STATUS_IGNORE));
    CHECK_EQ(got, members[before]);
    CHECK_OK(MPI_Allgather(&me, 1, MPI_INT, all, 1, MPI_INT, comm));
    CHECK(memcmp(all, members, sizeof all) == 0);
}

/* Likewise for the remote group of an intercommunicator. */
static inline void check_remote(MPI_Comm comm, int me, int size, const int *members)
{
    int remote_size, is_inter, got;
    MPI_Request sends[size];
    CHECK_OK(MPI_Comm_test_inter(comm, &is_inter));
    CHECK(is_inter);
    CHECK_OK(MPI_Comm_remote_size(comm, &remote_size));
    CHECK_EQ(remote_size, size);
    for (int peer = 0; peer < size; peer++)
        CHECK_OK(MPI_Isend(&me, 1, MPI_INT, peer, 0, comm, &sends[peer]));
    for (int peer = 0; peer < size; peer++) {
        CHECK_OK(MPI_Recv(&got, 1, MPI_INT, peer, 0, comm, MPI_STATUS_IGNORE));
        CHECK_EQ(got, members[peer]);
    }
    CHECK_OK(MPI_Waitall(size, sends, MPI_STATUSES_IGNORE));
}

/* Writes first, first + step, ... while they lie in 0..size, and returns how many there are. */
static inline int sequence(int *into, int first, int step, int size)
{
    int count = 0;
    for (int value = first; value >= 0 && value < size; value += step)
        into[count++] = value;
    return count;
}

static inline int comparison(MPI_Comm one, MPI_Comm other)
{
    int result;
    CHECK_OK(MPI_Comm_compare(one, other, &result));
    return result;
}

static inline void init_returning_errors(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}

