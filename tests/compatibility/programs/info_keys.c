/* Prints each info key that an object reports, and each other key whose effect it has seen.
 * It runs as one rank on the simulated node "first", beside a file "hosts" that names "listed". */
#include "check.h"

#include <libgen.h>
#include <stdint.h>
#include <unistd.h>

enum { TEXT = 8192 };

static MPI_Info one(const char *key, const char *value)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    return info;
}

static void print_if(int works, const char *use, const char *key)
{
    if (works)
        printf("%s %s\n", use, key);
}

static void print_keys(const char *use, MPI_Info info)
{
    int count;
    char key[MPI_MAX_INFO_KEY];
    MPI_Info_get_nkeys(info, &count);
    for (int at = 0; at < count; at++) {
        MPI_Info_get_nthkey(info, at, key);
        print_if(1, use, key);
    }
}

static void reported_keys(void)
{
    /* These two are reported only if they were given. */
    MPI_Info used, given = one("mpi_assert_memory_alloc_kinds", "system");
    MPI_Info_set(given, "mpi_minimum_memory_alignment", "64");

    MPI_Comm comm;
    MPI_Comm_dup_with_info(MPI_COMM_SELF, given, &comm);
    MPI_Comm_get_info(comm, &used);
    print_keys("communicator", used);
    MPI_Comm_free(&comm);

    MPI_Win window;
    void *base;
    MPI_Win_allocate(64, 1, given, MPI_COMM_SELF, &base, &window);
    MPI_Win_get_info(window, &used);
    print_keys("window", used);
    MPI_Win_free(&window);

    MPI_File file;
    CHECK_OK(MPI_File_open(MPI_COMM_SELF, "file", MPI_MODE_CREATE | MPI_MODE_RDWR, given, &file));
    MPI_File_get_info(file, &used);
    print_keys("file", used);
    MPI_File_close(&file);

    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Session_get_info(session, &used);
    print_keys("session", used);
    MPI_Session_get_pset_info(session, "mpi://SELF", &used);
    print_keys("process-set", used);
    MPI_Session_finalize(&session);
}

static int is_shared(const void *address)
{
    char line[TEXT], mode[5] = "";
    uintptr_t start = 0, end = 0, wanted = (uintptr_t)address;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (!(start <= wanted && wanted < end) && fgets(line, sizeof line, maps))
        sscanf(line, "%lx-%lx %4s", &start, &end, mode);
    fclose(maps);
    return mode[3] == 's';
}

static void memory_keys(void)
{
    void *first, *second;
    MPI_Info aligned = one("mpi_minimum_memory_alignment", "1048576");
    MPI_Alloc_mem(8, aligned, &first);
    MPI_Alloc_mem(8, aligned, &second);
    int are_aligned = ((uintptr_t)first | (uintptr_t)second) % 1048576 == 0;
    print_if(are_aligned, "memory", "mpi_minimum_memory_alignment");

    MPI_Alloc_mem(1 << 20, MPI_INFO_NULL, &first);
    MPI_Alloc_mem(1 << 20, one("alloc_shm", "false"), &second);
    print_if(is_shared(first) && !is_shared(second), "memory", "alloc_shm");
}

static void split_key(const char *key, const char *value)
{
    MPI_Comm part;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_RESOURCE_GUIDED, 0, one(key, value), &part);
    print_if(part != MPI_COMM_NULL, "split", key);
}

/* Without the key, the wait would outlast the test. */
static void connect_key(void)
{
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm other;
    MPI_Open_port(MPI_INFO_NULL, port);
    CHECK_CLASS(MPI_Comm_connect(port, one("timeout", "1"), 0, MPI_COMM_SELF, &other), MPI_ERR_PORT);
    MPI_Close_port(port);
    print_if(1, "connect", "timeout");
}

static void describe_self(MPI_Comm parent)
{
    char text[TEXT], directory[TEXT / 2], host[MPI_MAX_PROCESSOR_NAME];
    int length;
    MPI_Errhandler handler;
    MPI_Get_processor_name(host, &length);
    MPI_Comm_get_errhandler(MPI_COMM_SELF, &handler);
    snprintf(text, sizeof text, "size=%d; host=%s; directory=%s; greeting=%s; returns=%d;",
             size_of(MPI_COMM_WORLD), host, getcwd(directory, sizeof directory),
             getenv("GREETING") ?: "", handler == MPI_ERRORS_RETURN);
    if (rank_in(MPI_COMM_WORLD) == 0)
        MPI_Send(text, sizeof text, MPI_CHAR, 0, 0, parent);
    MPI_Comm_disconnect(&parent);
}

static void spawn_key(const char *program, const char *key, const char *value, const char *effect)
{
    char text[TEXT] = "";
    MPI_Comm children = MPI_COMM_NULL;
    MPI_Comm_spawn(program, MPI_ARGV_NULL, 2, one(key, value), 0, MPI_COMM_SELF, &children,
                   MPI_ERRCODES_IGNORE);
    if (children == MPI_COMM_NULL)
        return;
    MPI_Recv(text, sizeof text, MPI_CHAR, 0, 0, children, MPI_STATUS_IGNORE);
    MPI_Comm_disconnect(&children);
    print_if(strstr(text, effect) != NULL, "spawn", key);
}

int main(int argc, char **argv)
{
    MPI_Comm parent;
    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL) {
        describe_self(parent);
        return MPI_Finalize();
    }
    reported_keys();
    memory_keys();
    split_key("mpi_hw_resource_type", "mpi_shared_memory");
    split_key("mpi_pset_name", "mpi://SELF");
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    connect_key();
    const char *self = argv[0];
    spawn_key(self, "wdir", "/", "directory=/;");
    spawn_key(self, "host", "other", "host=other;");
    spawn_key(self, "hosts", "other", "host=other;");
    spawn_key(self, "hostfile", "hosts", "host=listed;");
    spawn_key(self, "soft", "1", "size=1;");
    spawn_key(self, "env", "GREETING=hello", "greeting=hello;");
    spawn_key(self, "mpi_initial_errhandler", "mpi_errors_return", "returns=1;");
    spawn_key(basename(strdup(self)), "path", dirname(strdup(self)), "size=2;");
    return MPI_Finalize();
}
