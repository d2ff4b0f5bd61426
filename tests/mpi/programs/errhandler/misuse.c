/* Makes the mistake that its argument names, and prints the class if the call returns. */
#include "check.h"

int main(int argc, char **argv)
{
    int code, number;
    if (strcmp(argv[1], "before") == 0) {
        code = MPI_Comm_rank(MPI_COMM_WORLD, &number);
    } else {
        MPI_Init(NULL, NULL);
        if (strcmp(argv[1], "during") == 0) {
            code = MPI_Cartdim_get(MPI_COMM_WORLD, &number);
            MPI_Finalize();
        } else {
            MPI_Finalize();
            code = MPI_Comm_rank(MPI_COMM_WORLD, &number);
        }
    }
    printf("returned %d\n", code);
    return 0;
}
