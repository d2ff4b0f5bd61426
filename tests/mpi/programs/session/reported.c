/* Rank 0 sends rank r that many messages of 100 bytes, after a first session that has ended. */
#include "sessions.h"

int main(void)
{
    char bytes[100] = {0};
    MPI_Session session = new_session();
    CHECK_OK(MPI_Session_finalize(&session));
    session = new_session();
    MPI_Comm world = comm_of(session, 0, NULL, "world");
    int rank = rank_in(world), is_sending = getenv("SEND") != NULL;
    for (int peer = 1; is_sending && peer < size_of(world); peer++)
        for (int count = 0; count < peer; count++)
            if (rank == 0)
                CHECK_OK(MPI_Send(bytes, sizeof bytes, MPI_BYTE, peer, 0, world));
            else if (rank == peer)
                CHECK_OK(MPI_Recv(bytes, sizeof bytes, MPI_BYTE, 0, 0, world, MPI_STATUS_IGNORE));
    CHECK_OK(MPI_Session_finalize(&session));
    return 0;
}
