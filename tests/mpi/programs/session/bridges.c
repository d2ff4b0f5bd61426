/* Intercommunicators between groups that have never been in one communicator. Needs 5 ranks. */
#include "sessions.h"

static const int sides[2][3] = {{4, 0, 2}, {3, 1}}, sizes[2] = {3, 2};

static void check_and_free(MPI_Comm inter, int me)
{
    MPI_Comm merged;
    int other = 1 - me % 2;
    check_remote(inter, me, sizes[other], sides[other]);
    CHECK_OK(MPI_Intercomm_merge(inter, me % 2, &merged));
    check_members(merged, me, 5, (int[]){4, 0, 2, 3, 1});
    CHECK_OK(MPI_Comm_free(&merged));
    CHECK_OK(MPI_Comm_free(&inter));
}

int main(void)
{
    int me = launch_rank(), side = me % 2;
    MPI_Session session = new_session();
    MPI_Comm local = comm_of(session, sizes[side], sides[side], "side");
    MPI_Comm leaders = me < 2 ? comm_of(session, 2, (int[]){0, 1}, "leaders") : MPI_COMM_NULL;
    MPI_Comm inter;
    CHECK_OK(MPI_Intercomm_create(local, 1, leaders, 1 - side, 7, &inter));
    check_and_free(inter, me);

    MPI_Group ours = group_of(session, sizes[side], sides[side]);
    MPI_Group theirs = group_of(session, sizes[1 - side], sides[1 - side]);
    CHECK_CLASS(MPI_Intercomm_create_from_groups(ours, 0, ours, 0, "overlap", MPI_INFO_NULL,
                                                 MPI_ERRORS_RETURN, &inter),
                MPI_ERR_GROUP);
    CHECK_OK(MPI_Intercomm_create_from_groups(ours, 0, theirs, 0, "a = b\n\xff", MPI_INFO_NULL,
                                              MPI_ERRORS_RETURN, &inter));
    check_and_free(inter, me);

    CHECK_OK(MPI_Comm_free(&local));
    if (me < 2)
        CHECK_OK(MPI_Comm_free(&leaders));
    CHECK_OK(MPI_Session_finalize(&session));
    return 0;
}
