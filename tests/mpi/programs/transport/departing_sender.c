/* Rank 0 ends its session and exits with sends under way that it never waits for. */
#include "transport.h"

enum { BYTES = 1 << 20 };

int main(int argc, char **argv)
{
    MPI_Session session;
    MPI_Comm comm = start_session(&session);
    unsigned char *data = patterned(rank_in(comm), BYTES);
    MPI_Request request;
    CHECK_EQ(argc, 2);
    if (rank_in(comm) == 1) {
        usleep(100000);
        CHECK_OK(MPI_Recv(data, BYTES, MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE));
        check_pattern(data, 0, BYTES);
    } else if (strcmp(argv[1], "buffered") == 0) {
        CHECK_OK(MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0));
        CHECK_OK(MPI_Bsend(data, BYTES, MPI_BYTE, 1, 0, comm));
    } else {
        CHECK_OK(MPI_Isendrecv(data, BYTES, MPI_BYTE, 1, 0, NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, comm,
                               &request));
        CHECK_OK(MPI_Request_free(&request));
    }
    CHECK_OK(MPI_Comm_free(&comm));
    return MPI_Session_finalize(&session);
}
