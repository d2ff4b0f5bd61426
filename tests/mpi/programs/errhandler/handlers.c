/* Error handlers of communicators, and error codes that the program adds. */
#include "communicators.h"

static MPI_Comm blamed;
static int last_code;

static void note_error(MPI_Comm *comm, int *code, ...)
{
    blamed = *comm;
    last_code = *code;
    CHECK(size_of(*comm) > 0);
}

static void ignore_error(MPI_Session *session, int *code, ...) {}

static void handlers(void)
{
    MPI_Errhandler handler, found;
    MPI_Comm comm, child;
    int number;
    CHECK_OK(MPI_Comm_get_errhandler(MPI_COMM_WORLD, &found));
    CHECK(found == MPI_ERRORS_ARE_FATAL);
    CHECK_OK(MPI_Errhandler_free(&found));
    CHECK(found == MPI_ERRHANDLER_NULL);

    CHECK_OK(MPI_Comm_create_errhandler(note_error, &handler));
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    CHECK_OK(MPI_Comm_set_errhandler(comm, handler));
    CHECK_OK(MPI_Comm_get_errhandler(comm, &found));
    CHECK(found == handler);
    CHECK_OK(MPI_Errhandler_free(&found));
    CHECK_OK(MPI_Errhandler_free(&handler));

    MPI_Comm_split(comm, 0, 0, &child);
    CHECK_CLASS(MPI_Comm_remote_size(child, &number), MPI_ERR_COMM);
    CHECK(blamed == child && last_code == MPI_ERR_COMM);
    CHECK_OK(MPI_Comm_call_errhandler(comm, MPI_ERR_OTHER));
    CHECK(blamed == comm && last_code == MPI_ERR_OTHER);

    /* An error of no communicator goes to the world, until MPI_COMM_SELF is given a handler. */
    CHECK_OK(MPI_Comm_get_errhandler(child, &found));
    CHECK_OK(MPI_Comm_set_errhandler(MPI_COMM_WORLD, found));
    CHECK_CLASS(MPI_Info_free(NULL), MPI_ERR_ARG);
    CHECK(blamed == MPI_COMM_WORLD && last_code == MPI_ERR_ARG);
    CHECK_OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, found));
    CHECK_CLASS(MPI_Group_size(MPI_GROUP_NULL, &number), MPI_ERR_GROUP);
    CHECK(blamed == MPI_COMM_SELF && last_code == MPI_ERR_GROUP);

    CHECK_OK(MPI_Session_create_errhandler(ignore_error, &handler));
    CHECK_CLASS(MPI_Comm_set_errhandler(comm, handler), MPI_ERR_ERRHANDLER);
    CHECK_CLASS(MPI_Comm_set_errhandler(comm, MPI_ERRHANDLER_NULL), MPI_ERR_ERRHANDLER);
    CHECK_CLASS(MPI_Comm_create_errhandler(NULL, &handler), MPI_ERR_ARG);
}

static const char *text_of(int code)
{
    static char text[MPI_MAX_ERROR_STRING];
    int length;
    CHECK_OK(MPI_Error_string(code, text, &length));
    CHECK_EQ(length, strlen(text));
    return text;
}

static void codes(void)
{
    int class, code, found;
    CHECK_STR(text_of(MPI_ERR_RANK), "invalid rank");
    CHECK_CLASS(MPI_Cartdim_get(MPI_COMM_SELF, &found), MPI_ERR_TOPOLOGY);
    CHECK_STR(text_of(MPI_ERR_TOPOLOGY), "invalid topology (most recently in MPI_Cartdim_get: "
                                         "the communicator is not Cartesian)");
    CHECK_OK(MPI_Add_error_class(&class));
    CHECK(class > MPI_ERR_LASTCODE);
    CHECK_OK(MPI_Add_error_code(class, &code));
    CHECK_OK(MPI_Error_class(code, &found));
    CHECK_EQ(found, class);
    CHECK_STR(text_of(code), "");
    CHECK_OK(MPI_Add_error_string(code, "100% {broken}"));
    CHECK_STR(text_of(code), "100% {broken}");

    CHECK_CLASS(MPI_Add_error_code(code, &found), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Add_error_string(MPI_ERR_RANK, "mine"), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Remove_error_class(class), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Remove_error_code(code), MPI_ERR_ARG);
    CHECK_OK(MPI_Remove_error_string(code));
    CHECK_OK(MPI_Remove_error_code(code));
    CHECK_OK(MPI_Remove_error_class(class));
    CHECK_CLASS(MPI_Error_class(code, &found), MPI_ERR_ARG);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    handlers();
    codes();
    return MPI_Finalize();
}
