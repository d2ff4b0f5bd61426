/* Rank 1 ends its session and exits without receiving. Rank 0's send must fail, not hang. */
#include "transport.h"

int main(void)
{
    static char data[1 << 20];
    MPI_Session session;
    MPI_Comm comm = start_session(&session);
    if (rank_in(comm) == 0)
        CHECK_CLASS(MPI_Send(data, sizeof data, MPI_BYTE, 1, 0, comm), MPI_ERR_PROC_ABORTED);
    CHECK_OK(MPI_Comm_free(&comm));
    return MPI_Session_finalize(&session);
}
