/* Generalized requests run their callbacks when the standard says, and those may call MPI. */
#include "messages.h"

typedef struct {
    char log[16];
    int query_result;
} State;

static void note(State *state, const char *event)
{
    MPI_Request request;
    int out = 1, in = 0;
    MPI_Isend(&out, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    MPI_Recv(&in, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQ(in, 1);
    strcat(state->log, event);
}

static int query(void *state, MPI_Status *status)
{
    note(state, "q");
    status->MPI_SOURCE = 5;
    status->MPI_TAG = 6;
    MPI_Status_set_elements(status, MPI_INT, 7);
    MPI_Status_set_cancelled(status, 0);
    return ((State *)state)->query_result;
}

static int release(void *state)
{
    note(state, "f");
    return MPI_SUCCESS;
}

static int cancel(void *state, int complete)
{
    note(state, complete ? "C" : "c");
    return MPI_SUCCESS;
}

static MPI_Request start(State *state, int query_result)
{
    MPI_Request request;
    *state = (State){"", query_result};
    CHECK_OK(MPI_Grequest_start(query, release, cancel, state, &request));
    return request;
}

int main(void)
{
    MPI_Request request, copy;
    MPI_Status status;
    State state;
    int flag;

    MPI_Init(NULL, NULL);
    request = start(&state, MPI_SUCCESS);
    MPI_Test(&request, &flag, &status);
    CHECK(!flag);
    MPI_Cancel(&request);
    MPI_Grequest_complete(request);
    MPI_Cancel(&request);
    MPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE);
    CHECK(flag);
    MPI_Wait(&request, &status);
    CHECK_STATUS(status, 5, 6, 7);
    CHECK_STR(state.log, "cCqqf");

    copy = request = start(&state, MPI_SUCCESS);
    MPI_Request_free(&request);
    CHECK_STR(state.log, "");
    MPI_Grequest_complete(copy);
    CHECK_STR(state.log, "f");

    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    request = start(&state, MPI_ERR_IO);
    MPI_Grequest_complete(request);
    CHECK_CLASS(MPI_Grequest_complete(request), MPI_ERR_REQUEST);
    CHECK_CLASS(MPI_Waitall(1, &request, &status), MPI_ERR_IN_STATUS);
    CHECK_EQ(status.MPI_ERROR, MPI_ERR_IO);
    CHECK_STR(state.log, "qf");
    return MPI_Finalize();
}
