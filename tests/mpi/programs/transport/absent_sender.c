/* Rank 0 starts long sends and then waits outside MPI until rank 1 has received them. */
#include "transport.h"
#include <signal.h>

enum { BYTES = 3000001 };

int main(int argc, char **argv)
{
    sigset_t received;
    sigemptyset(&received);
    sigaddset(&received, SIGRTMIN);
    sigprocmask(SIG_BLOCK, &received, NULL);
    MPI_Init(&argc, &argv);
    int pid = getpid();
    MPI_Bcast(&pid, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (rank_in(MPI_COMM_WORLD) == 0) {
        /* Where Yama restricts tracing to ancestors, let the sibling in. */
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        unsigned char *data = patterned(5, BYTES);
        MPI_Request requests[2];
        MPI_Isend(data, BYTES, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(data, BYTES, MPI_BYTE, 1, 1, MPI_COMM_WORLD, &requests[1]);
        CHECK_EQ(sigwaitinfo(&received, NULL), SIGRTMIN);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    } else {
        unsigned char *data = calloc(2, BYTES);
        MPI_Recv(data, BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        check_pattern(data, 5, BYTES);
        MPI_Datatype every_other;
        MPI_Type_vector(BYTES, 1, 2, MPI_BYTE, &every_other);
        MPI_Type_commit(&every_other);
        MPI_Recv(data, 1, every_other, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (size_t at = 0; at < BYTES; at++)
            data[at] = data[2 * at];
        check_pattern(data, 5, BYTES);
        kill(pid, SIGRTMIN);
    }
    return MPI_Finalize();
}
