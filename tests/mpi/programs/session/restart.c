/* Sessions start again after the last one has ended, and leave no descriptors behind. */
#include "sessions.h"
#include <dirent.h>

static int open_descriptors(void)
{
    int count = 0;
    DIR *directory = opendir("/proc/self/fd");
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

static void use_a_session(void)
{
    MPI_Session session = new_session();
    MPI_Comm comm = comm_of(session, 0, NULL, "again");
    check_everyone(comm);
    CHECK_OK(MPI_Comm_free(&comm));
    CHECK_OK(MPI_Session_finalize(&session));
}

int main(void)
{
    use_a_session();
    MPI_Init(NULL, NULL);
    check_everyone(MPI_COMM_WORLD);
    MPI_Finalize();
    int before = open_descriptors();
    for (int round = 0; round < 50; round++)
        use_a_session();
    CHECK_EQ(open_descriptors(), before);
    /* A rank that left now would close a connection that one on another node has yet to count. */
    use_a_session();
    return 0;
}
