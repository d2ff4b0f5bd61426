/* Hints that are set on a communicator later, or given to a nonblocking duplicate. */
#include "hints.h"

#define KEY "mpi_assert_no_any_tag"

int main(void)
{
    MPI_Info info;
    MPI_Comm comm;
    MPI_Request request;
    CHECK_OK(MPI_Init(NULL, NULL));
    CHECK_OK(MPI_Info_create(&info));
    CHECK_OK(MPI_Info_set(info, KEY, "true"));
    CHECK_OK(MPI_Comm_idup_with_info(MPI_COMM_WORLD, info, &comm, &request));
    CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK_HINT(MPI_Comm_get_info, comm, KEY, "true");
    CHECK_HINT(MPI_Comm_get_info, MPI_COMM_WORLD, KEY, "false");

    CHECK_OK(MPI_Info_set(info, KEY, "false"));
    CHECK_OK(MPI_Comm_set_info(comm, info));
    CHECK_HINT(MPI_Comm_get_info, comm, KEY, "false");
    CHECK_OK(MPI_Info_free(&info));
    CHECK_OK(MPI_Comm_free(&comm));
    return MPI_Finalize();
}
