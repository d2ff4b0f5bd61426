/* Prints a line without flushing it, and then waits for a message that never comes. */
#include "check.h"

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    printf("last words\n");
    MPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
