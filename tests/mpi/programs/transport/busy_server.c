/* Rank 0 always finds a message of its own waiting, and must still hear the last rank. */
#include "transport.h"

int main(int argc, char **argv)
{
    sandbox_if_asked(argc, argv);
    MPI_Init(&argc, &argv);
    int me = rank_in(MPI_COMM_WORLD), last = size_of(MPI_COMM_WORLD) - 1;
    MPI_Status status = {0};
    if (me == last) {
        usleep(50000);
        MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    } else if (me == 0) {
        while (status.MPI_SOURCE != last) {
            MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
            MPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
        }
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &status);
    }
    return MPI_Finalize();
}
