/* Sessions start again after the last one has ended, and leave no descriptors behind. */
#include "proc.h"
#include "sessions.h"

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
    int before = entries_of("/proc/self/fd");
    for (int round = 0; round < 50; round++)
        use_a_session();
    CHECK_EQ(entries_of("/proc/self/fd"), before);
    /* A rank that left now would close a connection that one on another node has yet to count. */
    use_a_session();
    return 0;
}
