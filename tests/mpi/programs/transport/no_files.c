/* After traffic of every kind, no shared mapping of this process is backed by a named file. So a
 * small /dev/shm cannot run out, and a killed job can leave nothing there. */
#include "transport.h"

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int size = size_of(MPI_COMM_WORLD), block = 1 << 16;
    char *out = calloc(size, block), *in = calloc(size, block), line[4096];
    for (int round = 0; round < 20; round++)
        MPI_Alltoall(out, round < 19 ? 1 : block, MPI_BYTE, in, round < 19 ? 1 : block, MPI_BYTE,
                     MPI_COMM_WORLD);
    FILE *maps = fopen("/proc/self/maps", "r");
    int shared = 0;
    while (fgets(line, sizeof line, maps))
        if (strstr(line, " rw-s ")) {
            if (!strstr(line, " /memfd:muster."))
                FAIL("a file is mapped: %s", line);
            shared++;
        }
    CHECK(shared > 1);
    return MPI_Finalize();
}
