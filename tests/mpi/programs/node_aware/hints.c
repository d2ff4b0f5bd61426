/* The info key, ranks that disagree, and what a stage costs. The environment says 2step. */
#include "../collective/forms.h"
#include "hints.h"
#include "modes.h"
#include <sys/resource.h>

#define TWO "muster_two_step_exchanges"
#define THREE "muster_three_step_exchanges"

enum { BARRIERS_FOR_A_BOARD = 5 };

static void check_steps(MPI_Comm comm, int two, int three)
{
    long long before[] = {counter(TWO), counter(THREE)};
    exchange(comm, 0);
    CHECK_EQ(counter(TWO) - before[0], two);
    CHECK_EQ(counter(THREE) - before[1], three);
}

static void the_key_beats_the_variable(MPI_Comm comm)
{
    int sent[MOST_RANKS], got[MOST_RANKS];
    MPI_Request request;
    MPI_Info bad = hint("3steps");
    CHECK_HINT(MPI_Comm_get_info, comm, KEY, "2step");
    check_steps(comm, 1, 0);
    set_mode(comm, "3step");
    set_mode(comm, NULL);
    CHECK_CLASS(MPI_Comm_set_info(comm, bad), MPI_ERR_INFO_VALUE);
    CHECK_CLASS(MPI_Alltoall_init(sent, 1, MPI_INT, got, 1, MPI_INT, comm, bad, &request), MPI_ERR_INFO_VALUE);
    CHECK_HINT(MPI_Comm_get_info, comm, KEY, "3step");
    check_steps(comm, 0, 1);
    set_mode(comm, "off");
    check_steps(comm, 0, 0);
    CHECK_OK(MPI_Info_free(&bad));
}

static void one_rank_differs(MPI_Comm comm)
{
    int sent[MOST_RANKS], got[MOST_RANKS];
    const char *mode = rank_in(comm) == 1 ? "3step" : NULL;
    MPI_Request request;
    MPI_Info info = hint(mode);
    CHECK_OK(MPI_Alltoall_init(sent, 1, MPI_INT, got, 1, MPI_INT, comm, info, &request));
    set_mode(comm, mode);
    for (int round = 0; round < 2; round++) {
        CHECK_OK(MPI_Start(&request));
        CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_INFO_VALUE);
        CHECK_CLASS(MPI_Neighbor_alltoall(sent, 1, MPI_INT, got, 1, MPI_INT, comm), MPI_ERR_INFO_VALUE);
    }
    set_mode(comm, "3step");
    check_steps(comm, 0, 1);
    CHECK_OK(MPI_Request_free(&request));
    CHECK_OK(MPI_Info_free(&info));
}

/* That rank keeps its mode while the others change theirs. */
static void one_rank_misspells(MPI_Comm comm)
{
    int sent[MOST_RANKS], got[MOST_RANKS], is_wrong = rank_in(comm) == 1;
    MPI_Info info = hint(is_wrong ? "of" : "off");
    CHECK_CLASS(MPI_Comm_set_info(comm, info), is_wrong ? MPI_ERR_INFO_VALUE : MPI_SUCCESS);
    CHECK_CLASS(MPI_Neighbor_alltoall(sent, 1, MPI_INT, got, 1, MPI_INT, comm), MPI_ERR_INFO_VALUE);
    CHECK_OK(MPI_Info_free(&info));
}

static void a_refused_request_keeps_later_ones_in_step(MPI_Comm comm)
{
    int sent[MOST_RANKS], got[MOST_RANKS], is_wrong = rank_in(comm) == 1;
    MPI_Request request;
    MPI_Info first = hint(is_wrong ? "3steps" : "3step"), second = hint("3step");
    CHECK_CLASS(MPI_Alltoall_init(sent, 1, MPI_INT, got, 1, MPI_INT, comm, first, &request),
                is_wrong ? MPI_ERR_INFO_VALUE : MPI_SUCCESS);
    if (!is_wrong)
        CHECK_OK(MPI_Request_free(&request));
    CHECK_OK(MPI_Alltoall_init(sent, 1, MPI_INT, got, 1, MPI_INT, comm, second, &request));
    fill(sent, 1);
    CHECK_OK(MPI_Start(&request));
    CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    check_parts(got, 1);
    CHECK_OK(MPI_Request_free(&request));
    CHECK_OK(MPI_Info_free(&first));
    CHECK_OK(MPI_Info_free(&second));
}

/* The earlier exchanges have mapped all the inboxes. */
static void a_stage_lasts_from_the_first_exchange_to_the_free(void)
{
    int before = segments();
    MPI_Comm comm = complete_graph("3step");
    CHECK_EQ(segments(), before);
    for (int round = 0; round < BARRIERS_FOR_A_BOARD; round++)
        CHECK_OK(MPI_Barrier(comm));
    int with_board = segments();
    exchange(comm, 0);
    CHECK_EQ(segments(), with_board + 1);
    CHECK_OK(MPI_Comm_free(&comm));
    CHECK_EQ(segments(), before);
}

static void all_go_directly_if_one_node_has_no_stage(void)
{
    struct rlimit small = {4096, 4096};
    if (rank_in(MPI_COMM_WORLD) == 0)
        CHECK_EQ(setrlimit(RLIMIT_FSIZE, &small), 0);
    MPI_Comm comm = complete_graph("3step");
    check_steps(comm, 0, 0);
    check_steps(comm, 0, 0);
}

int main(void)
{
    CHECK_OK(MPI_Init(NULL, NULL));
    MPI_Comm comm = complete_graph(NULL);
    CHECK_OK(MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN));
    the_key_beats_the_variable(comm);
    one_rank_differs(comm);
    one_rank_misspells(comm);
    a_refused_request_keeps_later_ones_in_step(comm);
    a_stage_lasts_from_the_first_exchange_to_the_free();
    all_go_directly_if_one_node_has_no_stage();
    return MPI_Finalize();
}
