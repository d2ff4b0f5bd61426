/* Short sends are cancelled before the network has acknowledged them. The one that no receive has
 * matched is withdrawn, and the other arrives. */
#include "check.h"

enum { UNWANTED, WANTED };

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int me = rank_in(MPI_COMM_WORLD), value = me == 0 ? 42 : 0, flag;
    MPI_Request request;
    MPI_Status status;
    if (me == 1)
        MPI_Irecv(&value, 1, MPI_INT, 0, WANTED, MPI_COMM_WORLD, &request);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int tag = UNWANTED; me == 0 && tag <= WANTED; tag++) {
        MPI_Isend(&value, 1, MPI_INT, 1, tag, MPI_COMM_WORLD, &request);
        MPI_Cancel(&request);
        MPI_Wait(&request, &status);
        MPI_Test_cancelled(&status, &flag);
        CHECK_EQ(flag, tag == UNWANTED);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (me == 1) {
        MPI_Wait(&request, &status);
        CHECK_EQ(value, 42);
        MPI_Iprobe(0, UNWANTED, MPI_COMM_WORLD, &flag, &status);
        CHECK_EQ(flag, 0);
    }
    return MPI_Finalize();
}
