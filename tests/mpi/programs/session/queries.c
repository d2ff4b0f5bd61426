/* Process sets, hints and errors of a session, with no world model at all. */
#include "sessions.h"

static MPI_Session blamed;
static int last_code;

static void note_error(MPI_Session *session, int *code, ...)
{
    blamed = *session;
    last_code = *code;
}

static void check_process_sets(MPI_Session session)
{
    char name[MPI_MAX_PSET_NAME_LEN] = "untouched";
    int count, length = 0, size;
    MPI_Info info;
    CHECK_OK(MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count));
    /* World, self and node; the node roots for rank 0; the program if there is a launcher. */
    CHECK_EQ(count, getenv("PMI_RANK") && launch_rank() == 0 ? 5 : 4);
    CHECK_OK(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, &length, name));
    CHECK_EQ(length, sizeof "mpi://WORLD");
    CHECK_STR(name, "untouched");
    length = 4;
    CHECK_OK(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, &length, name));
    CHECK_STR(name, "mpi");
    length = sizeof name;
    CHECK_OK(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 1, &length, name));
    CHECK_STR(name, "mpi://SELF");
    CHECK_CLASS(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, count, &length, name),
                MPI_ERR_ARG);

    CHECK_OK(MPI_Group_size(group_of(session, 0, NULL), &size));
    CHECK_OK(MPI_Session_get_pset_info(session, "mpi://WORLD", &info));
    CHECK_EQ(atoi(value_of(info, "mpi_size")), size);
}

static void check_communicators(MPI_Session session)
{
    char tag[MPI_MAX_STRINGTAG_LEN + 1] = {0};
    MPI_Group alone;
    MPI_Comm comm;
    CHECK_OK(MPI_Group_from_session_pset(session, "mpi://SELF", &alone));
    CHECK_OK(MPI_Comm_create_from_group(alone, "", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
    check_members(comm, 9, 1, (int[]){9});
    CHECK_OK(MPI_Comm_free(&comm));
    CHECK_OK(MPI_Comm_create_from_group(MPI_GROUP_EMPTY, "none", MPI_INFO_NULL, MPI_ERRORS_RETURN,
                                        &comm));
    CHECK(comm == MPI_COMM_NULL);

    memset(tag, ' ', MPI_MAX_STRINGTAG_LEN);
    CHECK_CLASS(MPI_Comm_create_from_group(alone, tag, MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm),
                MPI_ERR_ARG);
    comm = comm_of(session, 0, NULL, tag + 1);
    check_everyone(comm);
    CHECK_OK(MPI_Comm_free(&comm));
}

int main(void)
{
    MPI_Session session;
    MPI_Info info;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Errhandler handler;
    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_level", "many");
    CHECK_CLASS(MPI_Session_init(info, MPI_ERRORS_RETURN, &session), MPI_ERR_INFO_VALUE);
    MPI_Info_set(info, "thread_level", "MPI_THREAD_FUNNELED");
    CHECK_OK(MPI_Session_create_errhandler(note_error, &handler));
    CHECK_OK(MPI_Session_init(info, handler, &session));
    MPI_Info_free(&info);
    CHECK_OK(MPI_Session_get_info(session, &info));
    CHECK_STR(value_of(info, "thread_level"), "MPI_THREAD_FUNNELED");

    CHECK_CLASS(MPI_Group_from_session_pset(session, "mpi://NONE", &group), MPI_ERR_ARG);
    CHECK(blamed == session && last_code == MPI_ERR_ARG);
    CHECK_OK(MPI_Session_call_errhandler(session, MPI_ERR_OTHER));
    CHECK_EQ(last_code, MPI_ERR_OTHER);

    check_process_sets(session);
    check_communicators(session);

    group = group_of(session, 0, NULL);
    CHECK_OK(MPI_Session_finalize(&session));
    CHECK_CLASS(MPI_Comm_create_from_group(group, "late", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm),
                MPI_ERR_SESSION);
    return 0;
}
