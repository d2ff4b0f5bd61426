/* Says whether the launcher offers it PMIx, or runs the command that it is given. */

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int flag;
    MPI_Initialized(&flag);
    if (argc > 1)
        return execv(argv[1], argv + 1);
    puts(getenv("PMIX_SERVER_URI41") ? "open" : "closed");
    return 0;
}
