/* A round of point-to-point messages, of any size, mode and datatype, with or without wildcards. */
#include "traffic.h"

enum { TAGS = 3, MOST_MESSAGES = 4 * MOST_RANKS, GAP = 8, UNTOUCHED = 0xA5 };

/* How a buffer holds its units of bytes: side by side, or with gaps, by one datatype or another. */
typedef enum { BYTES, CONTIGUOUS, RESIZED, VECTOR, BACKWARDS, LAYOUTS } Layout;
typedef enum { RECEIVES_FIRST, READY, SENDS_FIRST, ORDERS } Order;
typedef enum { ISEND, ISSEND, BSEND, IBSEND, PERSISTENT, SEND, SSEND, RSEND, IRSEND, MODES } Mode;
typedef enum { POSTED, PROBED, MATCHED, RECEIVED, WAYS } Way;

/* Modes that block need the receives to be posted, and ready ones need to know that they are. */
static const int modes_allowed[] = {[SENDS_FIRST] = SEND, [RECEIVES_FIRST] = RSEND, [READY] = MODES};

typedef struct {
    int from, to, tag, unit, units, has_arrived;
    Mode mode;
    Way way;
    Layout sent_as, received_as;
    uint64_t key;
} Message;

typedef struct {
    unsigned char *memory;
    size_t span;
    Layout layout;
    MPI_Datatype type;
    int count;
} Buffer;

typedef struct {
    MPI_Comm comm;
    int rank, count, is_any_source, is_any_tag, most_bytes;
    Message messages[MOST_MESSAGES];
} Plan;

static int bytes_of(const Message *message)
{
    return message->unit * message->units;
}

static Buffer new_buffer(Layout layout, int unit, int units)
{
    Buffer it = {.layout = layout, .span = (size_t)units * (unit + GAP * (layout >= RESIZED)) + GAP};
    it.memory = memset(allocate(it.span, 1), UNTOUCHED, it.span);
    it.count = layout == BYTES ? unit * units : layout <= RESIZED ? units : 1;
    MPI_Datatype one;
    MPI_Type_contiguous(unit, MPI_BYTE, &one);
    if (layout == BYTES) {
        it.type = MPI_BYTE;
    } else if (layout == CONTIGUOUS) {
        MPI_Type_dup(one, &it.type);
    } else if (layout == RESIZED) {
        MPI_Type_create_resized(one, 0, unit + GAP, &it.type);
    } else if (layout == VECTOR) {
        MPI_Type_vector(units, unit, unit + GAP, MPI_BYTE, &it.type);
    } else {
        MPI_Aint *offsets = allocate(units, sizeof *offsets);
        for (int i = 0; i < units; i++)
            offsets[i] = (MPI_Aint)(units - 1 - i) * (unit + GAP);
        MPI_Type_create_hindexed_block(units, 1, offsets, one, &it.type);
        free(offsets);
    }
    if (layout != BYTES)
        MPI_Type_commit(&it.type);
    MPI_Type_free(&one);
    return it;
}

static void free_buffer(Buffer *buffer)
{
    if (buffer->layout != BYTES)
        MPI_Type_free(&buffer->type);
    free(buffer->memory);
}

/* Lays a message out without the help of MPI. */
static void write_message(unsigned char *memory, Layout layout, const Message *message)
{
    size_t stride = message->unit + GAP * (layout >= RESIZED), at = 0;
    for (int i = 0; i < message->units; i++) {
        unsigned char *unit = memory + stride * (layout == BACKWARDS ? message->units - 1 - i : i);
        for (int byte = 0; byte < message->unit; byte++)
            unit[byte] = word(message->key, 0, at++);
    }
}

static void draw_plan(Plan *plan, Round *round, Order order)
{
    static const int units[] = {1, 4, 8, 24, 1000};
    plan->comm = round->comm, plan->rank = round->rank, plan->most_bytes = 0;
    plan->count = 1 + below(round, 4 * round->size);
    plan->is_any_source = below(round, 3) == 0;
    plan->is_any_tag = below(round, 3) == 0;
    for (Message *it = plan->messages; it < plan->messages + plan->count; it++) {
        it->from = below(round, round->size);
        it->to = below(round, round->size);
        it->tag = below(round, TAGS);
        it->mode = below(round, modes_allowed[order]);
        it->way = below(round, WAYS);
        it->sent_as = below(round, LAYOUTS);
        it->received_as = below(round, LAYOUTS);
        it->key = draw(round);
        it->has_arrived = 0;
        int bytes = draw_size(round, below(round, 16) ? 17 : 22);
        /* Millions of small units would take most of the time. */
        it->unit = bytes > 1 << 18 ? 4096 : units[below(round, LENGTH(units))];
        it->units = bytes / it->unit;
        if (it->to == plan->rank && bytes_of(it) > plan->most_bytes)
            plan->most_bytes = bytes_of(it);
    }
}

static Buffer start_send(const Plan *plan, const Message *message, MPI_Request *request)
{
    Buffer it = new_buffer(message->sent_as, message->unit, message->units);
    write_message(it.memory, it.layout, message);
#define ENVELOPE it.memory, it.count, it.type, message->to, message->tag, plan->comm
    switch (message->mode) {
    case ISEND: MPI_Isend(ENVELOPE, request); break;
    case ISSEND: MPI_Issend(ENVELOPE, request); break;
    case BSEND: MPI_Bsend(ENVELOPE); break;
    case IBSEND: MPI_Ibsend(ENVELOPE, request); break;
    case PERSISTENT: MPI_Send_init(ENVELOPE, request), MPI_Start(request); break;
    case SEND: MPI_Send(ENVELOPE); break;
    case SSEND: MPI_Ssend(ENVELOPE); break;
    case RSEND: MPI_Rsend(ENVELOPE); break;
    default: MPI_Irsend(ENVELOPE, request);
    }
    /* A send that has returned no longer needs its buffer. */
    if (*request == MPI_REQUEST_NULL)
        memset(it.memory, 0, it.span);
    return it;
}

/* Messages do not overtake each other, so a receive has matched the first of its source's that no
 * earlier receive has. `wanted` is the message for whose sake it was made. */
static Message *identify(Plan *plan, const Message *wanted, const MPI_Status *status)
{
    int bytes, source = status->MPI_SOURCE;
    MPI_Get_count(status, MPI_BYTE, &bytes);
    EXPECT(plan->is_any_source || source == wanted->from, "a message from rank %d", source);
    Message *it = plan->messages, *end = it + plan->count;
    while (it < end && (it->has_arrived || it->to != plan->rank || it->from != source ||
                        (!plan->is_any_tag && it->tag != wanted->tag)))
        it++;
    EXPECT(it < end, "one message too many from rank %d", source);
    EXPECT(status->MPI_TAG == it->tag, "tag %d, not %d", status->MPI_TAG, it->tag);
    EXPECT(bytes == bytes_of(it), "%d bytes, not %d", bytes, bytes_of(it));
    return it;
}

/* A receive from any source that has not been probed for must have room for any message. */
static Buffer start_receive(Plan *plan, const Message *wanted, Way way, MPI_Request *request,
                            MPI_Status *status)
{
    int source = plan->is_any_source ? MPI_ANY_SOURCE : wanted->from;
    int tag = plan->is_any_tag ? MPI_ANY_TAG : wanted->tag;
    const Message *known = plan->is_any_source ? NULL : wanted;
    MPI_Message handle;
    if (way == PROBED)
        MPI_Probe(source, tag, plan->comm, status);
    if (way == MATCHED)
        MPI_Mprobe(source, tag, plan->comm, &handle, status);
    if (way == PROBED || way == MATCHED) {
        known = identify(plan, wanted, status);
        source = known->from, tag = known->tag;
    }
    Buffer it = known ? new_buffer(known->received_as, known->unit, known->units)
                      : new_buffer(BYTES, 1, plan->most_bytes);
    if (way == POSTED)
        MPI_Irecv(it.memory, it.count, it.type, source, tag, plan->comm, request);
    else if (way == MATCHED)
        MPI_Mrecv(it.memory, it.count, it.type, &handle, status);
    else
        MPI_Recv(it.memory, it.count, it.type, source, tag, plan->comm, status);
    return it;
}

/* The gaps, and whatever follows the message, must be as they were. */
static void finish_receive(Plan *plan, const Message *wanted, Buffer *buffer, MPI_Request *request,
                           MPI_Status *status)
{
    if (*request != MPI_REQUEST_NULL)
        MPI_Wait(request, status);
    Message *message = identify(plan, wanted, status);
    message->has_arrived = 1;
    unsigned char *expected = memset(allocate(buffer->span, 1), UNTOUCHED, buffer->span);
    write_message(expected, buffer->layout, message);
    EXPECT(memcmp(buffer->memory, expected, buffer->span) == 0,
           "%d units of %d bytes from rank %d, in mode %d, from layout %d to %d", message->units,
           message->unit, message->from, message->mode, message->sent_as, buffer->layout);
    free(expected);
    free_buffer(buffer);
}

void exchange_messages(Round *round)
{
    static Plan plan;
    static Buffer sent[MOST_MESSAGES], received[MOST_MESSAGES];
    static MPI_Request sends[MOST_MESSAGES], receives[MOST_MESSAGES];
    Message *messages = plan.messages;
    MPI_Status status;
    Order order = below(round, ORDERS);
    draw_plan(&plan, round, order);
    for (int i = 0; i < plan.count; i++) {
        sends[i] = receives[i] = MPI_REQUEST_NULL;
        if (messages[i].to == plan.rank && order != SENDS_FIRST)
            received[i] = start_receive(&plan, &messages[i], POSTED, &receives[i], &status);
    }
    if (order == READY)
        MPI_Barrier(plan.comm);
    for (int i = 0; i < plan.count; i++)
        if (messages[i].from == plan.rank)
            sent[i] = start_send(&plan, &messages[i], &sends[i]);
    for (int i = 0; i < plan.count; i++) {
        if (messages[i].to != plan.rank)
            continue;
        if (order == SENDS_FIRST)
            received[i] = start_receive(&plan, &messages[i], messages[i].way, &receives[i], &status);
        finish_receive(&plan, &messages[i], &received[i], &receives[i], &status);
    }
    MPI_Waitall(plan.count, sends, MPI_STATUSES_IGNORE);
    for (int i = 0; i < plan.count; i++) {
        if (sends[i] != MPI_REQUEST_NULL)
            MPI_Request_free(&sends[i]);
        if (messages[i].from == plan.rank)
            free_buffer(&sent[i]);
    }
    /* Otherwise a message of the next round could match a wildcard of this one. */
    if (plan.is_any_source)
        MPI_Barrier(plan.comm);
}
