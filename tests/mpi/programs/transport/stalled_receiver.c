/* Rank 0 overfills the inbox of rank 1, which stays outside MPI until rank 0 has had a long
 * exchange with rank 2. Afterwards everything must reach rank 1, in order. */
#include "transport.h"
#include <signal.h>

enum { MESSAGES = 3000, BYTES = 2000, LONG = 1 << 20 };

int main(int argc, char **argv)
{
    sigset_t go;
    sigemptyset(&go);
    sigaddset(&go, SIGRTMIN);
    sigprocmask(SIG_BLOCK, &go, NULL);
    MPI_Init(&argc, &argv);
    int me = rank_in(MPI_COMM_WORLD), pid = getpid();
    MPI_Bcast(&pid, 1, MPI_INT, 1, MPI_COMM_WORLD);
    unsigned char *data = patterned(1, LONG);
    static MPI_Request requests[MESSAGES];

    if (me == 0)
        for (int i = 0; i < MESSAGES; i++)
            MPI_Isend(data, BYTES, MPI_BYTE, 1, i, MPI_COMM_WORLD, &requests[i]);
    if (me != 1) {
        for (int i = 0; i < 5; i++)
            MPI_Sendrecv_replace(data + BYTES, LONG - BYTES, MPI_BYTE, 2 - me, 0, 2 - me, 0,
                                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        check_pattern(data, 1, LONG);
    }
    if (me == 0) {
        kill(pid, SIGRTMIN);
        MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
    } else if (me == 1) {
        CHECK_EQ(sigwaitinfo(&go, NULL), SIGRTMIN);
        for (int i = 0; i < MESSAGES; i++) {
            MPI_Status status;
            MPI_Recv(memset(data, 0, BYTES), BYTES, MPI_BYTE, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
            CHECK_EQ(status.MPI_TAG, i);
            check_pattern(data, 1, BYTES);
        }
    }
    return MPI_Finalize();
}
