/* Linked with the traffic, this gives its job the defect that DEFECT names. Each is one that a check
 * of the campaign must find. */
#include "check.h"
#include <fcntl.h>
#include <unistd.h>

static int has_defect(const char *name)
{
    const char *defect = getenv("DEFECT");
    return defect && strcmp(defect, name) == 0;
}

int MPI_Recv(void *buffer, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
             MPI_Status *status)
{
    int code = PMPI_Recv(buffer, count, type, source, tag, comm, status);
    if (has_defect("wrong data"))
        *(char *)buffer ^= 1;
    return code;
}

int MPI_Finalize(void)
{
    if (rank_in(MPI_COMM_WORLD) != 0)
        return PMPI_Finalize();
    if (has_defect("hang"))
        pause();
    if (has_defect("file left"))
        close(open("/dev/shm/left", O_CREAT | O_WRONLY, 0600));
    if (has_defect("status 0 for a failed job"))
        MPI_Abort(MPI_COMM_WORLD, 0);
    if (has_defect("needless failure"))
        MPI_Abort(MPI_COMM_WORLD, 3);
    /* Only a process that leaves its rank's group outlives the job. */
    if (has_defect("orphan"))
        CHECK_EQ(system("setsid sh -c 'sleep 60 &' </dev/null >/dev/null 2>&1"), 0);
    return PMPI_Finalize();
}
