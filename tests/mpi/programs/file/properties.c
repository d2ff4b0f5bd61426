/* What a file knows of itself, on a communicator of a session and with no MPI_Init. */

#include <dirent.h>
#include <sys/stat.h>

#include "files.h"
#include "hints.h"

static void set_hints(MPI_File file, MPI_Info info)
{
    CHECK_OK(MPI_File_set_info(file, info));
    CHECK_OK(MPI_Info_free(&info));
}

static void hints(void)
{
    MPI_Info info = HINTS("cb_buffer_size", rank == 0 ? "8192" : "1", "cb_nodes", "1000",
                          "romio_cb_write", "enable", "ind_rd_buffer_size", "-5", "colour", "red");
    MPI_File file = open_with("ufs:data", SCRATCH, info);
    CHECK(access("data", F_OK) == 0);
    char ranks[16];
    sprintf(ranks, "%d", size);
    CHECK_OK(MPI_File_get_info(file, &info));
    set_hints(file, info);
    CHECK_HINT(MPI_File_get_info, file, "cb_buffer_size", "8192");
    CHECK_HINT(MPI_File_get_info, file, "cb_nodes", ranks);
    CHECK_HINT(MPI_File_get_info, file, "romio_cb_write", "enable");
    CHECK_HINT(MPI_File_get_info, file, "ind_rd_buffer_size", "1048576");
    CHECK_HINT(MPI_File_get_info, file, "colour", ABSENT);
    CHECK_HINT(MPI_File_get_info, file, "filename", "ufs:data");
    CHECK_HINT(MPI_File_get_info, file, "mpi_memory_alloc_kinds", "mpi,system");
    set_hints(file, HINTS("collective_buffering", "false", "mpi_assert_memory_alloc_kinds", "system"));
    CHECK_HINT(MPI_File_get_info, file, "mpi_assert_memory_alloc_kinds", "system");
    CHECK_HINT(MPI_File_get_info, file, "romio_cb_write", "disable");
    CHECK_HINT(MPI_File_get_info, file, "collective_buffering", "false");
    CHECK_HINT(MPI_File_get_info, file, "cb_buffer_size", "8192");
    CHECK_OK(MPI_File_close(&file));
}

static void identity(MPI_Group members)
{
    MPI_File file = open_file("data", SCRATCH | MPI_MODE_EXCL);
    MPI_Group group;
    int mode, likeness, is_atomic;
    CHECK_OK(MPI_File_get_amode(file, &mode));
    CHECK_EQ(mode, SCRATCH | MPI_MODE_EXCL);
    CHECK_OK(MPI_File_get_group(file, &group));
    CHECK_OK(MPI_Group_compare(group, members, &likeness));
    CHECK_EQ(likeness, MPI_IDENT);
    CHECK_OK(MPI_Group_free(&group));
    CHECK(MPI_File_fromint(MPI_File_toint(file)) == file);
    CHECK(MPI_File_fromint(MPI_File_toint(MPI_FILE_NULL)) == MPI_FILE_NULL);
    for (int step = 0; step < 3; step++) {
        CHECK_OK(MPI_File_get_atomicity(file, &is_atomic));
        CHECK_EQ(is_atomic, step % 2);
        CHECK_OK(MPI_File_set_atomicity(file, step % 2 ? 0 : 1 + rank));
    }
    /* The right file is deleted, wherever the program has gone since. */
    char home[4096];
    CHECK(getcwd(home, sizeof home) && chdir("/") == 0);
    CHECK_OK(MPI_File_close(&file));
    CHECK(chdir(home) == 0 && access("data", F_OK) != 0);
}

static void sizes(void)
{
    MPI_File file = open_file("data", SCRATCH);
    struct stat facts;
    char text[8] = "";
    MPI_Status status;
    CHECK_OK(MPI_File_write_all(file, "abcdef", 6, MPI_CHAR, IGNORE));
    CHECK_OK(MPI_File_sync(file));
    CHECK_OK(MPI_File_preallocate(file, 0));
    CHECK_OK(MPI_File_preallocate(file, 2));
    CHECK_EQ(length_of(file), 6);
    CHECK_OK(MPI_File_preallocate(file, 1 << 20));
    CHECK_EQ(length_of(file), 1 << 20);
    CHECK(stat("data", &facts) == 0 && facts.st_blocks * 512 >= 1 << 20);
    CHECK_OK(MPI_File_set_size(file, 4));
    CHECK_EQ(position_of(file), 6);
    CHECK_OK(MPI_File_read_at(file, 0, text, 7, MPI_CHAR, &status));
    CHECK_EQ(count_of(&status, MPI_CHAR), 4);
    CHECK_STR(text, "abcd");
    CHECK_OK(MPI_File_close(&file));
}

static void views_and_seeks(void)
{
    MPI_File file = open_file("data", SCRATCH);
    MPI_Datatype pairs, etype, filetype;
    MPI_Offset offset;
    MPI_Aint lower, extent;
    char datarep[MPI_MAX_DATAREP_STRING];
    CHECK_OK(MPI_Type_vector(2, 2, 5, MPI_INT, &pairs));
    CHECK_OK(MPI_File_set_view(file, 100, MPI_INT, committed(pairs), "internal", MPI_INFO_NULL));
    CHECK_OK(MPI_Type_free(&pairs));
    CHECK_OK(MPI_File_get_view(file, &offset, &etype, &filetype, datarep));
    CHECK(offset == 100 && etype == MPI_INT);
    CHECK_STR(datarep, "internal");
    CHECK_OK(MPI_Type_get_extent(filetype, &lower, &extent));
    CHECK_EQ(extent, 28);
    CHECK_OK(MPI_Type_free(&filetype));

    /* The view shows the ints 0, 1, 5, 6, 7, 8, 12, 13... from byte 100 on. */
    CHECK_OK(MPI_File_get_byte_offset(file, 6, &offset));
    CHECK_EQ(offset, 100 + 12 * 4);
    CHECK_OK(MPI_File_set_size(file, 100 + 10 * 4));
    CHECK_OK(MPI_File_seek(file, -1, MPI_SEEK_END));
    CHECK_OK(MPI_File_seek(file, -2, MPI_SEEK_CUR));
    CHECK_EQ(position_of(file), 3);
    CHECK_OK(MPI_File_seek_shared(file, 1, MPI_SEEK_END));
    CHECK_OK(MPI_File_seek_shared(file, 2, MPI_SEEK_CUR));
    CHECK_EQ(position_shared_of(file), 9);
    CHECK_OK(MPI_File_seek_shared(file, 4, MPI_SEEK_SET));
    CHECK_EQ(position_shared_of(file), 4);
    CHECK_OK(MPI_File_close(&file));
}

/* A read-only view may show a byte twice, within a filetype or from one copy to the next. */
static void overlapping_views(void)
{
    MPI_File file = open_file("data", MPI_MODE_CREATE | MPI_MODE_WRONLY);
    CHECK_OK(MPI_File_write_all(file, "abcdefgh", 8, MPI_CHAR, IGNORE));
    CHECK_OK(MPI_File_close(&file));
    int mode = MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE;
    file = open_with("data", mode, HINTS("romio_cb_read", "enable"));
    MPI_Datatype twice;
    char text[16] = "";
    CHECK_OK(MPI_Type_indexed(2, (int[]){3, 2}, (int[]){0, 2}, MPI_CHAR, &twice));
    CHECK_OK(MPI_File_set_view(file, 0, MPI_CHAR, resized(twice, 3), "native", MPI_INFO_NULL));
    CHECK_OK(MPI_File_read_all(file, text, 15, MPI_CHAR, IGNORE));
    CHECK_STR(text, "abccddeffggh");
    CHECK_OK(MPI_File_close(&file));
}

static void append_and_sequential(void)
{
    MPI_File file = open_file("log", MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL);
    int numbers[2 * size], mine = 10 + rank, entries = 0;
    CHECK_OK(MPI_File_write_ordered(file, "head", rank == size - 1 ? 4 : 0, MPI_CHAR, IGNORE));
    CHECK_OK(MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
    CHECK_OK(MPI_File_write_ordered(file, &rank, 1, MPI_INT, IGNORE));
    CHECK_CLASS(MPI_File_write(file, &rank, 1, MPI_INT, IGNORE), MPI_ERR_UNSUPPORTED_OPERATION);
    CHECK_CLASS(MPI_File_seek_shared(file, 0, MPI_SEEK_SET), MPI_ERR_UNSUPPORTED_OPERATION);
    CHECK_CLASS(MPI_File_set_size(file, 0), MPI_ERR_UNSUPPORTED_OPERATION);
    CHECK_CLASS(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL), MPI_ERR_ARG);

    /* The shared pointer has no file that a killed job could leave. */
    DIR *directory = opendir(".");
    while (readdir(directory))
        entries++;
    CHECK(entries == 3 && closedir(directory) == 0);
    CHECK_OK(MPI_File_close(&file));

    file = open_file("log", MPI_MODE_WRONLY | MPI_MODE_APPEND);
    CHECK_EQ(position_of(file), 4 + 4 * size);
    CHECK_EQ(position_shared_of(file), 4 + 4 * size);
    CHECK_OK(MPI_File_write_ordered(file, &mine, 1, MPI_INT, IGNORE));
    CHECK_OK(MPI_File_close(&file));
    CHECK_EQ(peek("log", 4, numbers, sizeof numbers), sizeof numbers);
    for (int i = 0; i < size; i++)
        CHECK(numbers[i] == i && numbers[size + i] == 10 + i);
    CHECK_OK(MPI_Barrier(comm));
    if (rank == 0)
        CHECK_OK(MPI_File_delete("log", MPI_INFO_NULL));
}

int main(void)
{
    MPI_Session session;
    MPI_Group group;
    CHECK_OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session));
    CHECK_OK(MPI_Group_from_session_pset(session, "mpi://WORLD", &group));
    CHECK_OK(MPI_Comm_create_from_group(group, "files", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
    rank = rank_in(comm);
    size = size_of(comm);
    hints();
    identity(group);
    sizes();
    views_and_seeks();
    overlapping_views();
    append_and_sequential();

    /* A file outlives its communicator. */
    MPI_File file = open_file("data", SCRATCH);
    CHECK_OK(MPI_Comm_free(&comm));
    CHECK_OK(MPI_File_write_ordered(file, &rank, 1, MPI_INT, IGNORE));
    CHECK_EQ(position_shared_of(file), 4 * size);
    CHECK_OK(MPI_File_close(&file));
    return MPI_Session_finalize(&session);
}
