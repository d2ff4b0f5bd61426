/* The sender leaves MPI for about as long as the receiver waits before fetching, and overwrites
 * its buffer the moment that the send is over. The receiver must never see the new bytes. */
#include "transport.h"

enum { BYTES = 200000, ROUNDS = 600 };

int main(int argc, char **argv)
{
    sandbox_if_asked(argc, argv);
    MPI_Init(&argc, &argv);
    unsigned char *data = malloc(BYTES), *expected = malloc(BYTES);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank_in(MPI_COMM_WORLD) == 0) {
            MPI_Request request;
            memset(data, round % 200, BYTES);
            MPI_Isend(data, BYTES, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
            for (double start = MPI_Wtime(); MPI_Wtime() - start < 150e-6 + round * 0.4e-6;) {
            }
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            memset(data, 255, BYTES);
        } else {
            MPI_Recv(data, BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            CHECK_EQ(memcmp(data, memset(expected, round % 200, BYTES), BYTES), 0);
        }
    }
    return MPI_Finalize();
}
