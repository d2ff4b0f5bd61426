/* Spawning again and again leaves no descriptor or mapping behind, here or in the launcher. */
#include "proc.h"
#include "worlds.h"


/* A few children may not have exited yet. */
enum { SPAWNS = 100, SLACK = 60 };

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm other = parent_comm();
    int own = descriptors_of(getpid()), launchers = descriptors_of(getppid()), round = 0;
    if (other != MPI_COMM_NULL) {
        MPI_Bcast(&round, 1, MPI_INT, 0, other);
        printf("%d\n", round);
        round % 2 ? MPI_Comm_free(&other) : MPI_Comm_disconnect(&other);
        return MPI_Finalize();
    }
    for (; round < SPAWNS; round++) {
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other, NULL);
        MPI_Bcast(&round, 1, MPI_INT, MPI_ROOT, other);
        round % 2 ? MPI_Comm_free(&other) : MPI_Comm_disconnect(&other);
    }
    CHECK(descriptors_of(getpid()) < own + SLACK / 3);
    CHECK(descriptors_of(getppid()) < launchers + SLACK);
    CHECK(segments() < SLACK / 3);
    return MPI_Finalize();
}
