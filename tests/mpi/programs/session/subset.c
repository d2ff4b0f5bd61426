/* Ranks 0, 2 and 4 make a communicator while 1 and 3 never call MPI. Those two exit at once or,
 * given a file's name, stay until rank 0 has finished and made that file. */
#include "sessions.h"
#include <unistd.h>

int main(int argc, char **argv)
{
    const int members[] = {0, 2, 4};
    int me = launch_rank(), initialized;
    if (me % 2 == 1) {
        while (argc > 1 && access(argv[1], F_OK) != 0)
            usleep(10000);
        return 0;
    }
    MPI_Session session = new_session();
    MPI_Comm comm = comm_of(session, 3, members, "the even ranks"), reversed;
    check_members(comm, me, 3, members);
    CHECK_OK(MPI_Comm_split(comm, 0, -me, &reversed));
    check_members(reversed, me, 3, (int[]){4, 2, 0});
    CHECK_OK(MPI_Initialized(&initialized));
    CHECK(!initialized);
    CHECK_OK(MPI_Comm_free(&reversed));
    CHECK_OK(MPI_Comm_disconnect(&comm));
    CHECK_OK(MPI_Session_finalize(&session));
    if (me == 0 && argc > 1)
        CHECK(fopen(argv[1], "w") != NULL);
    return 0;
}
