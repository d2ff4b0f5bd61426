/* Rank 1 ends its session and exits without receiving. Rank 0's send must fail, not hang. */
#include "transport.h"

int main(void)
{
    static char data[1 << 20];
    MPI_Session session;
    MPI_Group world;
    MPI_Comm comm;
    CHECK_OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session));
    CHECK_OK(MPI_Group_from_session_pset(session, "mpi://WORLD", &world));
    CHECK_OK(MPI_Comm_create_from_group(world, "test", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
    if (rank_in(comm) == 0)
        CHECK_CLASS(MPI_Send(data, sizeof data, MPI_BYTE, 1, 0, comm), MPI_ERR_PROC_ABORTED);
    CHECK_OK(MPI_Comm_free(&comm));
    return MPI_Session_finalize(&session);
}
