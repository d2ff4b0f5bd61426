/* Rank 0 takes a broadcast's lead, so that in the checking mode it waits for the others first. With
 * arguments, it spawns that command too. */
#include "check.h"

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm other;
    MPI_Comm_get_parent(&other);
    if (argc > 1) {
        char text[MPI_MAX_ERROR_STRING];
        int length;
        MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
        int code = MPI_Comm_spawn(argv[1], argv + 2, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other,
                                  MPI_ERRCODES_IGNORE);
        MPI_Error_string(code, text, &length);
        if (code != MPI_SUCCESS)
            FAIL("%s", text);
    }
    if (other != MPI_COMM_NULL)
        MPI_Comm_disconnect(&other);
    int word = rank_in(MPI_COMM_WORLD) == 0 ? 7 : 0;
    MPI_Bcast(&word, 1, MPI_INT, 0, MPI_COMM_WORLD);
    CHECK_EQ(word, 7);
    return MPI_Finalize();
}
