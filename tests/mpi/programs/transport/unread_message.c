/* Rank 1 exits with a message unread. Rank 0, which calls MPI only now and then, must learn that
 * its send has failed, and must not take the exit for a broken network. */
#include "transport.h"

int main(void)
{
    MPI_Session session;
    MPI_Comm comm = start_session(&session);
    CHECK_OK(MPI_Barrier(comm));
    if (rank_in(comm) == 0) {
        MPI_Request request;
        int code = MPI_SUCCESS, flag = 0;
        usleep(100000);
        CHECK_OK(MPI_Issend(NULL, 0, MPI_BYTE, 1, 0, comm, &request));
        for (; code == MPI_SUCCESS && !flag; usleep(100000))
            code = MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
        CHECK_CLASS(code, MPI_ERR_PROC_ABORTED);
        for (int look = 0; look < 10; look++, usleep(100000))
            CHECK_OK(MPI_Iprobe(MPI_ANY_SOURCE, 0, comm, &flag, MPI_STATUS_IGNORE));
    } else {
        usleep(400000);
    }
    CHECK_OK(MPI_Comm_free(&comm));
    return MPI_Session_finalize(&session);
}
