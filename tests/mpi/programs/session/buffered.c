/* Large buffered messages arrive although their sender goes straight on to finalize. */
#include "sessions.h"
#include <unistd.h>

enum { BYTES = 4 << 20 };
static char data[BYTES], buffer[BYTES + MPI_BSEND_OVERHEAD];

static void transfer(MPI_Comm comm, char fill)
{
    if (rank_in(comm) == 0) {
        memset(data, fill, BYTES);
        CHECK_OK(MPI_Bsend(data, BYTES, MPI_CHAR, 1, 0, comm));
        return;
    }
    usleep(100000);
    CHECK_OK(MPI_Recv(data, BYTES, MPI_CHAR, 0, 0, comm, MPI_STATUS_IGNORE));
    for (int i = 0; i < BYTES; i++)
        CHECK_EQ(data[i], fill);
}

int main(void)
{
    MPI_Session session = new_session();
    MPI_Comm comm = comm_of(session, 0, NULL, "buffered");
    CHECK_OK(MPI_Session_attach_buffer(session, buffer, sizeof buffer));
    transfer(comm, 1);
    CHECK_OK(MPI_Comm_free(&comm));
    CHECK_OK(MPI_Session_finalize(&session));
    memset(buffer, 0, sizeof buffer);

    MPI_Init(NULL, NULL);
    CHECK_OK(MPI_Buffer_attach(buffer, sizeof buffer));
    transfer(MPI_COMM_WORLD, 2);
    MPI_Finalize();
    memset(buffer, 0, sizeof buffer);
    return 0;
}
