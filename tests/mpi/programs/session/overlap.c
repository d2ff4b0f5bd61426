/* Sessions overlap with each other and with MPI_Init, and outlive one another in any order. */
#include "sessions.h"

static void check_apart(MPI_Comm one, MPI_Comm other)
{
    int size = size_of(one), next = (rank_in(one) + 1) % size, values[] = {1, 2}, got;
    MPI_Request sends[2];
    CHECK_OK(MPI_Isend(&values[0], 1, MPI_INT, next, 0, one, &sends[0]));
    CHECK_OK(MPI_Isend(&values[1], 1, MPI_INT, next, 0, other, &sends[1]));
    CHECK_OK(MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, other, MPI_STATUS_IGNORE));
    CHECK_EQ(got, 2);
    CHECK_OK(MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, one, MPI_STATUS_IGNORE));
    CHECK_EQ(got, 1);
    CHECK_OK(MPI_Waitall(2, sends, MPI_STATUSES_IGNORE));
}

static void finish(MPI_Session session, MPI_Comm comm)
{
    check_everyone(comm);
    CHECK_OK(MPI_Comm_free(&comm));
    CHECK_OK(MPI_Session_finalize(&session));
    CHECK(session == MPI_SESSION_NULL);
}

int main(void)
{
    MPI_Session first = new_session();
    MPI_Comm of_first = comm_of(first, 0, NULL, "same tag");
    MPI_Init(NULL, NULL);
    MPI_Session second = new_session();
    MPI_Comm of_second = comm_of(second, 0, NULL, "same tag");
    check_apart(of_first, of_second);
    check_apart(MPI_COMM_WORLD, of_first);

    finish(first, of_first);
    check_everyone(MPI_COMM_WORLD);
    MPI_Finalize();
    finish(second, of_second);
    return 0;
}
