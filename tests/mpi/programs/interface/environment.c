/* Versions, the clock, memory, and handles as integers. */
#include "check.h"
#include <unistd.h>

static void versions(void)
{
    char text[MPI_MAX_LIBRARY_VERSION_STRING];
    int major, minor, length, flag;
    MPI_Info info;

    MPI_Get_version(&major, &minor);
    CHECK(major == 5 && minor == 0);
    MPI_Abi_get_version(&major, &minor);
    CHECK(major == 1 && minor == 0);
    MPI_Get_library_version(text, &length);
    CHECK(strncmp(text, "Muster ", 7) == 0);
    CHECK_EQ(length, strlen(text));
    MPI_Abi_get_info(&info);
    MPI_Info_get_string(info, "mpi_count_size", &length, text, &flag);
    CHECK(flag);
    CHECK_EQ(atoi(text), sizeof(MPI_Count));
    MPI_Info_free(&info);
}

static void memory(void)
{
    MPI_Info info;
    char *block;

    MPI_Alloc_mem(0, MPI_INFO_NULL, &block);
    MPI_Free_mem(block);
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "65536");
    MPI_Alloc_mem(100, info, &block);
    CHECK_EQ((uintptr_t)block % 65536, 0);
    memset(block, 1, 100);
    CHECK_EQ(MPI_Aint_diff(MPI_Aint_add((MPI_Aint)block, 7), (MPI_Aint)block), 7);
    MPI_Free_mem(block);
    MPI_Info_free(&info);
}

static void handles_as_integers(void)
{
    /* Enough to need several chunks of the table. */
    static MPI_Fint types[3000];
    MPI_Datatype datatype;
    int size;

    CHECK_EQ(MPI_Comm_toint(MPI_COMM_WORLD), 257);
    CHECK(MPI_Comm_f2c(257) == MPI_COMM_WORLD);
    for (int i = 0; i < LENGTH(types); i++) {
        MPI_Type_contiguous(i, MPI_BYTE, &datatype);
        types[i] = MPI_Type_c2f(datatype);
        CHECK(types[i] >= 4096);
    }
    for (int i = 0; i < LENGTH(types); i++) {
        datatype = MPI_Type_fromint(types[i]);
        MPI_Type_size(datatype, &size);
        CHECK_EQ(size, i);
        MPI_Type_free(&datatype);
    }
}

int main(void)
{
    char name[MPI_MAX_PROCESSOR_NAME], host[256];
    double start = MPI_Wtime();
    int length;

    versions();
    MPI_Init(NULL, NULL);
    MPI_Get_processor_name(name, &length);
    gethostname(host, sizeof host);
    CHECK_STR(name, host);
    CHECK_EQ(length, strlen(host));
    memory();
    handles_as_integers();
    CHECK_OK(MPI_Pcontrol(1, "anything", 2.0));
    usleep(20000);
    CHECK(MPI_Wtime() - start >= 0.02 && MPI_Wtime() - start < 1000);
    CHECK(MPI_Wtick() > 0 && MPI_Wtick() <= 0.01);
    MPI_Finalize();
    versions();
    return 0;
}
