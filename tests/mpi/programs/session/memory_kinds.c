/* The info keys for kinds of memory. The launcher has been asked for "cuda,mpi:alloc_mem". */
#include "hints.h"

#define KINDS "mpi_memory_alloc_kinds"
#define ASSERTION "mpi_assert_memory_alloc_kinds"

static void check_and_free(MPI_Info *info, const char *key, const char *expected)
{
    CHECK_STR(value_or_absent(*info, key), expected);
    MPI_Info_free(info);
}

int main(void)
{
    MPI_Info hints, info;
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    CHECK_OK(MPI_Init(NULL, NULL));
    CHECK_OK(MPI_Comm_get_info(MPI_COMM_WORLD, &info));
    check_and_free(&info, KINDS, "mpi,system,mpi:alloc_mem");

    MPI_Info_create(&hints);
    MPI_Info_set(hints, KINDS, "system,mpi:win_allocate,mpi:other,rocm:device");
    MPI_Info_set(hints, ASSERTION, "system,mpi:alloc_mem");
    CHECK_OK(MPI_Session_init(hints, MPI_ERRORS_ARE_FATAL, &session));
    CHECK_OK(MPI_Session_get_info(session, &info));
    check_and_free(&info, KINDS, "mpi,system,mpi:win_allocate");
    CHECK_OK(MPI_Group_from_session_pset(session, "mpi://WORLD", &group));
    CHECK_OK(MPI_Comm_create_from_group(group, "kinds", hints, MPI_ERRORS_ARE_FATAL, &comm));
    CHECK_OK(MPI_Comm_get_info(comm, &info));
    check_and_free(&info, KINDS, "mpi,system,mpi:win_allocate");
    CHECK_OK(MPI_Comm_get_info(comm, &info));
    check_and_free(&info, ASSERTION, "system,mpi:alloc_mem");
    MPI_Info_set(hints, ASSERTION, "system,cuda");
    CHECK_OK(MPI_Comm_set_info(comm, hints));
    CHECK_OK(MPI_Comm_get_info(comm, &info));
    check_and_free(&info, ASSERTION, ABSENT);
    MPI_Comm_free(&comm), MPI_Group_free(&group), MPI_Info_free(&hints);
    CHECK_OK(MPI_Session_finalize(&session));
    return MPI_Finalize();
}
