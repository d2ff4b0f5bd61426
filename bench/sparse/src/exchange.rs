//! A pattern's exchange as persistent MPI requests, with the buffers that they use.

use std::ffi::{c_int, c_void};
use std::marker::PhantomData;
use std::ptr::null_mut;

use muster_bench_kit::mpi::c::{self, MPI_Comm, MPI_Datatype, MPI_Info, MPI_Request};
use muster_bench_kit::mpi::{self, Comm, Info, Parts, calls, check, int};
use muster_sparse::{Channel, Edge, Pattern, Side};

use crate::mode::Mode;

/// Not `MPI_DOUBLE`, which a setting may let a library round.
const WORD: MPI_Datatype = c::MPI_UINT64_T;

type IndexedInit = unsafe extern "C" fn(
    *const c_void,
    *const i64,
    *const isize,
    *const i64,
    MPI_Datatype,
    *mut c_void,
    *const i64,
    *const isize,
    *const i64,
    MPI_Datatype,
    MPI_Comm,
    MPI_Info,
    *mut MPI_Request,
) -> c_int;

fn indexed_init() -> Option<IndexedInit> {
    // SAFETY: the type is that of the declaration in Muster's `mpi.h`.
    unsafe { mpi::symbol(c"MPIX_Neighbor_alltoallv_indexed_init") }
}

pub(crate) fn has_indexed() -> bool {
    indexed_init().is_some()
}

/// One direction's words, and the arrays that describe them. None of its vectors is ever resized.
struct Buffer {
    words: Vec<u64>,
    parts: Parts,
    /// The same parts and the index of each word, as the indexed call takes them.
    large: (Vec<i64>, Vec<isize>, Vec<i64>),
}

impl Buffer {
    fn new(edges: &[Edge]) -> Self {
        let parts = Parts::new(edges.iter().map(|edge| edge.words));
        Self {
            words: vec![0; parts.total()],
            parts,
            large: Default::default(),
        }
    }

    fn index(&mut self, side: &Side) -> (*const i64, *const isize, *const i64) {
        assert_eq!(side.indices.len(), self.words.len());
        self.large = (
            self.parts.counts().iter().map(|&it| it.into()).collect(),
            self.parts.offsets().iter().map(|&it| it as isize).collect(),
            side.indices.iter().map(|it| it.cast_signed()).collect(),
        );
        let (counts, offsets, indices) = &self.large;
        (counts.as_ptr(), offsets.as_ptr(), indices.as_ptr())
    }

    fn arguments(&mut self) -> (*mut c_void, *const c_int, *const c_int) {
        let (counts, offsets) = (self.parts.counts(), self.parts.offsets());
        (
            self.words.as_mut_ptr().cast(),
            counts.as_ptr(),
            offsets.as_ptr(),
        )
    }

    fn part(&mut self, part: usize) -> *mut c_void {
        let start = self.parts.range(part).start;
        self.words.as_mut_ptr().wrapping_add(start).cast()
    }
}

pub(crate) struct Exchange<'a> {
    sent: Buffer,
    received: Buffer,
    /// A collective has none if the MPI has no persistent one.
    requests: Vec<MPI_Request>,
    graph: Option<Comm>,
    /// While it is, the buffers are the library's.
    is_active: bool,
    world: PhantomData<&'a Comm>,
}

impl<'a> Exchange<'a> {
    /// Collective.
    pub(crate) fn new(world: &'a Comm, pattern: &Pattern, mode: Mode) -> Self {
        let (targets, sources) = (&pattern.sent.edges, &pattern.received.edges);
        if mode == Mode::PointToPoint {
            return Self::point_to_point(world, targets, sources);
        }
        let info = Info::new(&[("muster_node_aware", mode.node_aware())]);
        let mut exchange = Self::idle(targets, sources);
        let graph = exchange.graph.insert(graph(world, targets, sources)).raw();
        let (from, sent_counts, sent_offsets) = exchange.sent.arguments();
        let (into, counts, offsets) = exchange.received.arguments();
        let mut request = c::MPI_REQUEST_NULL;
        if mode == Mode::Indexed {
            let init = indexed_init().expect("the mode is only chosen where it exists");
            let (sent_counts, sent_offsets, sent_indices) = exchange.sent.index(&pattern.sent);
            let (counts, offsets, indices) = exchange.received.index(&pattern.received);
            // SAFETY: the arrays describe the buffers, with a part for each neighbour and an index for
            // each word, and all outlive the request.
            let code = unsafe {
                init(
                    from,
                    sent_counts,
                    sent_offsets,
                    sent_indices,
                    WORD,
                    into,
                    counts,
                    offsets,
                    indices,
                    WORD,
                    graph,
                    info.raw(),
                    &mut request,
                )
            };
            check("MPIX_Neighbor_alltoallv_indexed_init", code);
        } else {
            // SAFETY: the arrays describe the buffers, with a part for each neighbour, and all outlive
            // the request.
            let code = unsafe {
                (calls().Neighbor_alltoallv_init)(
                    from,
                    sent_counts,
                    sent_offsets,
                    WORD,
                    into,
                    counts,
                    offsets,
                    WORD,
                    graph,
                    info.raw(),
                    &mut request,
                )
            };
            if code == c::MPI_ERR_UNSUPPORTED_OPERATION {
                return exchange;
            }
            check("MPI_Neighbor_alltoallv_init", code);
        }
        exchange.requests.push(request);
        exchange
    }

    pub(crate) fn point_to_point(world: &'a Comm, targets: &[Edge], sources: &[Edge]) -> Self {
        let mut exchange = Self::idle(targets, sources);
        let mut request = c::MPI_REQUEST_NULL;
        for (part, edge) in sources.iter().enumerate() {
            let (into, words, rank) = (
                exchange.received.part(part),
                int(edge.words),
                int(edge.rank),
            );
            // SAFETY: the part has that many words, and outlives the request.
            let code = unsafe {
                (calls().Recv_init)(into, words, WORD, rank, 0, world.raw(), &mut request)
            };
            check("MPI_Recv_init", code);
            exchange.requests.push(request);
        }
        for (part, edge) in targets.iter().enumerate() {
            let (from, words, rank) = (exchange.sent.part(part), int(edge.words), int(edge.rank));
            // SAFETY: as above.
            let code = unsafe {
                (calls().Send_init)(from, words, WORD, rank, 0, world.raw(), &mut request)
            };
            check("MPI_Send_init", code);
            exchange.requests.push(request);
        }
        exchange
    }

    fn idle(targets: &[Edge], sources: &[Edge]) -> Self {
        Self {
            sent: Buffer::new(targets),
            received: Buffer::new(sources),
            requests: Vec::new(),
            graph: None,
            is_active: false,
            world: PhantomData,
        }
    }
}

fn graph(world: &Comm, targets: &[Edge], sources: &[Edge]) -> Comm {
    let [targets, sources] =
        [targets, sources].map(|it| Vec::from_iter(it.iter().map(|edge| int(edge.rank))));
    let (unweighted, mut graph) = (c::MPI_UNWEIGHTED as *const c_int, c::MPI_COMM_NULL);
    // SAFETY: each list has the length that is given, and the new handle has no other owner.
    unsafe {
        let code = (calls().Dist_graph_create_adjacent)(
            world.raw(),
            int(sources.len()),
            sources.as_ptr(),
            unweighted,
            int(targets.len()),
            targets.as_ptr(),
            unweighted,
            c::MPI_INFO_NULL,
            0,
            &mut graph,
        );
        check("MPI_Dist_graph_create_adjacent", code);
        Comm::from_raw(graph)
    }
}

impl Channel for Exchange<'_> {
    fn outgoing(&mut self) -> &mut [u64] {
        assert!(!self.is_active);
        &mut self.sent.words
    }

    fn start(&mut self) {
        assert!(!std::mem::replace(&mut self.is_active, true));
        if !self.requests.is_empty() {
            let (count, requests) = (int(self.requests.len()), self.requests.as_mut_ptr());
            // SAFETY: the requests are inactive, and nothing borrows their buffers.
            check("MPI_Startall", unsafe {
                (calls().Startall)(count, requests)
            });
        }
    }

    fn wait(&mut self) -> &[u64] {
        assert!(std::mem::take(&mut self.is_active));
        if !self.requests.is_empty() {
            let (count, requests) = (int(self.requests.len()), self.requests.as_mut_ptr());
            // SAFETY: the requests are live. Null is `MPI_STATUSES_IGNORE`.
            check("MPI_Waitall", unsafe {
                (calls().Waitall)(count, requests, null_mut())
            });
        } else if let Some(graph) = &self.graph {
            let (from, sent_counts, sent_offsets) = self.sent.arguments();
            let (into, counts, offsets) = self.received.arguments();
            // SAFETY: the arrays describe the buffers, with a part for each neighbour.
            let code = unsafe {
                (calls().Neighbor_alltoallv)(
                    from,
                    sent_counts,
                    sent_offsets,
                    WORD,
                    into,
                    counts,
                    offsets,
                    WORD,
                    graph.raw(),
                )
            };
            check("MPI_Neighbor_alltoallv", code);
        }
        &self.received.words
    }
}

impl Drop for Exchange<'_> {
    fn drop(&mut self) {
        if self.is_active {
            self.wait();
        }
        for request in &mut self.requests {
            // SAFETY: the request is live and inactive, and this is its only owner.
            check("MPI_Request_free", unsafe {
                (calls().Request_free)(request)
            });
        }
    }
}
