/* The last rank but one strays from the others, in the way that the argument names. */
#include "check.h"

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm world = MPI_COMM_WORLD;
    int strays = rank_in(world) == size_of(world) - 2, word = 0;
    MPI_Barrier(world);
    if (strcmp(argv[1], "root") == 0) {
        MPI_Bcast(&word, 1, MPI_INT, strays, world);
    } else if (strcmp(argv[1], "type") == 0) {
        MPI_Bcast(&word, 1, strays ? MPI_FLOAT : MPI_INT, 0, world);
    } else if (strays) {
        if (strcmp(argv[1], "extra-returning") == 0)
            MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
        CHECK_CLASS(MPI_Barrier(world), MPI_ERR_NOT_SAME);
        CHECK_CLASS(MPI_Barrier(world), MPI_ERR_NOT_SAME);
    }
    return MPI_Finalize();
}
