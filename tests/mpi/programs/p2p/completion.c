/* The calls that complete requests. One rank sends to itself, so what is complete is known. */
#include "messages.h"

static int inbox[3];

static void deliver(int tag) { MPI_Ssend(&tag, 1, MPI_INT, 0, tag, WORLD); }

static void post(MPI_Request requests[3])
{
    for (int tag = 0; tag < 3; tag++)
        MPI_Irecv(&inbox[tag], 1, MPI_INT, 0, tag, WORLD, &requests[tag]);
}

static void nothing_is_active(void)
{
    MPI_Request requests[2] = {MPI_REQUEST_NULL}, inactive;
    MPI_Status status, statuses[2];
    int index, flag, count, indices[2];

    MPI_Recv_init(inbox, 1, MPI_INT, 0, 0, WORLD, &inactive);
    requests[1] = inactive;
    for (int i = 0; i < 2; i++) {
        memset(&status, 1, sizeof status);
        MPI_Wait(&requests[i], &status);
        CHECK_EMPTY(status);
        CHECK_EQ(status.MPI_ERROR, MPI_SUCCESS);
        MPI_Test(&requests[i], &flag, &status);
        CHECK(flag);
        MPI_Request_get_status(requests[i], &flag, &status);
        CHECK(flag);
    }
    MPI_Waitany(2, requests, &index, &status);
    CHECK_EQ(index, MPI_UNDEFINED);
    CHECK_EMPTY(status);
    MPI_Testany(2, requests, &index, &flag, &status);
    CHECK(flag && index == MPI_UNDEFINED);
    MPI_Waitsome(2, requests, &count, indices, statuses);
    CHECK_EQ(count, MPI_UNDEFINED);
    MPI_Testsome(0, NULL, &count, NULL, NULL);
    CHECK_EQ(count, MPI_UNDEFINED);
    MPI_Waitall(2, requests, statuses);
    CHECK_EMPTY(statuses[1]);
    CHECK(requests[1] == inactive);
    MPI_Request_free(&inactive);
}

static void some_are_complete(void)
{
    MPI_Request requests[3];
    MPI_Status status, statuses[3];
    int index, flag, count, indices[3];

    post(requests);
    MPI_Testany(3, requests, &index, &flag, &status);
    CHECK(!flag && index == MPI_UNDEFINED);
    MPI_Testsome(3, requests, &count, indices, statuses);
    CHECK_EQ(count, 0);
    deliver(2);
    MPI_Testall(3, requests, &flag, statuses);
    CHECK(!flag && requests[2] != MPI_REQUEST_NULL);
    MPI_Request_get_status_any(3, requests, &index, &flag, &status);
    CHECK(flag && index == 2 && requests[2] != MPI_REQUEST_NULL);
    CHECK_STATUS(status, 0, 2, 1);
    deliver(1);
    MPI_Request_get_status_some(3, requests, &count, indices, statuses);
    CHECK(count == 2 && indices[0] == 1 && indices[1] == 2);
    MPI_Request_get_status_all(3, requests, &flag, statuses);
    CHECK(!flag);
    MPI_Waitsome(3, requests, &count, indices, statuses);
    CHECK(count == 2 && indices[0] == 1 && indices[1] == 2);
    CHECK_STATUS(statuses[0], 0, 1, 1);
    CHECK(requests[1] == MPI_REQUEST_NULL && requests[2] == MPI_REQUEST_NULL);
    deliver(0);
    MPI_Request_get_status_all(3, requests, &flag, statuses);
    CHECK(flag && requests[0] != MPI_REQUEST_NULL);
    CHECK_EMPTY(statuses[1]);
    status.MPI_ERROR = 77;
    MPI_Waitany(3, requests, &index, &status);
    CHECK(index == 0 && requests[0] == MPI_REQUEST_NULL);
    CHECK_EQ(status.MPI_ERROR, 77);
    CHECK(inbox[1] == 1 && inbox[2] == 2);
}

static void receives_are_cancelled(void)
{
    MPI_Request request;
    MPI_Status status;
    int cancelled;

    MPI_Recv_init(inbox, 1, MPI_INT, 0, 8, WORLD, &request);
    MPI_Start(&request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK(cancelled);
    MPI_Start(&request);
    deliver(8);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    CHECK_STATUS(status, 0, 8, 1);
    MPI_Request_free(&request);
}

static void a_freed_request_goes_on(void)
{
    MPI_Request request;
    int flag;

    MPI_Irecv(inbox, 1, MPI_INT, 0, 9, WORLD, &request);
    MPI_Request_free(&request);
    deliver(9);
    /* A synchronous send is over once the receive has begun, which may still need progress. */
    MPI_Iprobe(0, 9, WORLD, &flag, MPI_STATUS_IGNORE);
    CHECK(!flag);
    CHECK_EQ(inbox[0], 9);
}

/* Only the communicator returns errors, so one raised anywhere else ends the job. */
static void errors_go_to_the_requests_communicator(int free_it_first)
{
    int two[2] = {1, 2}, count, indices[3];
    MPI_Request requests[3];
    MPI_Status statuses[3];
    MPI_Comm comm;

    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    for (int tag = 0; tag < 4; tag++)
        MPI_Send(two, tag == 0 ? 1 : 2, MPI_INT, 0, tag, comm);
    MPI_Request some, single;
    MPI_Irecv(&inbox[0], 1, MPI_INT, 0, 0, comm, &requests[0]);
    MPI_Irecv(&inbox[1], 1, MPI_INT, 0, 1, comm, &requests[1]);
    MPI_Irecv(&inbox[2], 1, MPI_INT, 0, 2, comm, &some);
    MPI_Irecv(&count, 1, MPI_INT, 0, 3, comm, &single);
    requests[2] = MPI_REQUEST_NULL;
    if (free_it_first)
        MPI_Comm_free(&comm);

    CHECK_CLASS(MPI_Wait(&single, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    CHECK(single == MPI_REQUEST_NULL);
    memset(statuses, 1, sizeof statuses);
    CHECK_CLASS(MPI_Waitall(3, requests, statuses), MPI_ERR_IN_STATUS);
    CHECK_EQ(statuses[0].MPI_ERROR, MPI_SUCCESS);
    CHECK_CLASS(statuses[1].MPI_ERROR, MPI_ERR_TRUNCATE);
    CHECK_EQ(statuses[2].MPI_ERROR, MPI_SUCCESS);
    CHECK_CLASS(MPI_Waitsome(1, &some, &count, indices, statuses), MPI_ERR_IN_STATUS);
    CHECK_EQ(count, 1);
    CHECK_CLASS(statuses[0].MPI_ERROR, MPI_ERR_TRUNCATE);
    if (!free_it_first)
        MPI_Comm_free(&comm);
}

static void statuses_can_be_edited(void)
{
    MPI_Status status;
    MPI_Count count;
    int value;

    MPI_Status_set_source(&status, 3);
    MPI_Status_set_tag(&status, 4);
    MPI_Status_set_error(&status, MPI_ERR_IO);
    MPI_Status_set_elements_c(&status, MPI_BYTE, INT64_MAX);
    MPI_Status_set_cancelled(&status, 1);
    MPI_Status_get_source(&status, &value);
    CHECK_EQ(value, 3);
    MPI_Status_get_tag(&status, &value);
    CHECK_EQ(value, 4);
    MPI_Status_get_error(&status, &value);
    CHECK_EQ(value, MPI_ERR_IO);
    MPI_Test_cancelled(&status, &value);
    CHECK(value);
    MPI_Get_count_c(&status, MPI_BYTE, &count);
    CHECK_EQ(count, INT64_MAX);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    nothing_is_active();
    some_are_complete();
    receives_are_cancelled();
    a_freed_request_goes_on();
    errors_go_to_the_requests_communicator(0);
    errors_go_to_the_requests_communicator(1);
    statuses_can_be_edited();
    return MPI_Finalize();
}
