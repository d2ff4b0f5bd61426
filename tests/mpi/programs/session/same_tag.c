/* Communicators of one group and one tag keep their messages apart, whichever of them a rank has
 * freed by the time it makes the next. */
#include "sessions.h"

enum { COUNT = 40 };

int main(void)
{
    static MPI_Comm comms[COUNT];
    static MPI_Request sends[COUNT];
    static int numbers[COUNT];
    MPI_Session session = new_session();
    for (int i = 0; i < COUNT; i++) {
        MPI_Comm passing = comm_of(session, 0, NULL, "same");
        int frees_first = rank_in(passing) % 2;
        if (frees_first)
            CHECK_OK(MPI_Comm_free(&passing));
        MPI_Comm comm = comms[i] = comm_of(session, 0, NULL, "same");
        if (!frees_first)
            CHECK_OK(MPI_Comm_free(&passing));
        numbers[i] = i;
        int next = (rank_in(comm) + 1) % size_of(comm);
        CHECK_OK(MPI_Isend(&numbers[i], 1, MPI_INT, next, 0, comm, &sends[i]));
    }
    for (int i = COUNT - 1, got; i >= 0; i--) {
        CHECK_OK(MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, 0, comms[i], MPI_STATUS_IGNORE));
        CHECK_EQ(got, i);
    }
    for (int i = 0; i < COUNT; i++) {
        CHECK_OK(MPI_Wait(&sends[i], MPI_STATUS_IGNORE));
        CHECK_OK(MPI_Comm_free(&comms[i]));
    }
    return MPI_Session_finalize(&session);
}
