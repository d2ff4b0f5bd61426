/* Each rank prints which MPI it is on, once it has met the others.
 * With the argument "spawn", the job first spawns one more such process. */

#include <mpi.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    static char version[8192];
    int length, rank, size, one = 1, met = 0;
    MPI_Comm others;
    MPI_Init(&argc, &argv);
    MPI_Get_library_version(version, &length);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Allreduce(&one, &met, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Comm_get_parent(&others);
    if (argc > 1 && !strcmp(argv[1], "spawn"))
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others,
                       MPI_ERRCODES_IGNORE);
    if (others != MPI_COMM_NULL) {
        MPI_Barrier(others);
        MPI_Comm_disconnect(&others);
    }
    const char *name = strstr(version, "Muster")     ? "Muster"
                       : strstr(version, "Open MPI") ? "Open MPI"
                       : strstr(version, "MPICH")    ? "MPICH"
                       : strstr(version, "Intel")    ? "Intel(R) MPI"
                                                     : version;
    printf("%d of %d on %s\n", rank, met, name);
    MPI_Finalize();
    return met != size;
}
