/* A send that has been received ends, although later ones still fill the link: the receiver waits
 * outside MPI until the sender has seen that. */
#include "transport.h"
#include <signal.h>

enum { MESSAGES = 1500, RECEIVED_FIRST = 300, BYTES = 60000 };

int main(int argc, char **argv)
{
    static char data[BYTES];
    static MPI_Request requests[MESSAGES];
    sigset_t go;
    sigemptyset(&go);
    sigaddset(&go, SIGRTMIN);
    sigprocmask(SIG_BLOCK, &go, NULL);
    MPI_Init(&argc, &argv);
    int sends = rank_in(MPI_COMM_WORLD) == 0, pid = getpid();
    MPI_Bcast(&pid, 1, MPI_INT, 1, MPI_COMM_WORLD);
    if (sends) {
        for (int i = 0; i < MESSAGES; i++)
            MPI_Isend(data, BYTES, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[i]);
        MPI_Waitall(RECEIVED_FIRST, requests, MPI_STATUSES_IGNORE);
        kill(pid, SIGRTMIN);
        MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
    } else {
        usleep(100000);
        for (int i = 0; i < MESSAGES; i++) {
            if (i == RECEIVED_FIRST)
                CHECK_EQ(sigwaitinfo(&go, NULL), SIGRTMIN);
            MPI_Recv(data, BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
    return MPI_Finalize();
}
