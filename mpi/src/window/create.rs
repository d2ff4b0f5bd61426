//! Making a window (MPI-5.0 section 12.2).
//!
//! The ranks tell each other what memory they have. Each node's ranks then share a segment, find the
//! best way to each other's memory, and all learn whether anybody needs letters.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use muster_shm::window::Seats;

use super::card::{Card, Wish};
use super::gather::{allgather, cause_on};
use super::node::Node;
use super::{Flavour, Hints, Part, Peer, Settings, Site, State, Window, dynamic, remote, sync};
use crate::{Attributes, Communicator, ErrorHandler, Exclusive, Info, Result, error, memory};

/// What letters are to a rank, as an origin.
#[derive(Clone, Copy)]
enum Letters {
    Useless,
    /// For what the kernel would copy slowly.
    Useful,
    Needed,
}

impl Window {
    /// A window over `size` bytes at `base`. Every rank of `comm` calls this.
    ///
    /// # Safety
    /// Until the window is freed the memory stays valid, and other ranks may read and write it.
    pub unsafe fn create(
        comm: &Communicator,
        base: *mut u8,
        size: isize,
        unit: isize,
        info: &Info,
    ) -> Result<Self> {
        let base = base.expose_provenance();
        Self::make(comm, Flavour::Create, base, (size, unit), info)
    }

    /// A window over new memory, which is zeroed.
    pub fn allocate(comm: &Communicator, size: isize, unit: isize, info: &Info) -> Result<Self> {
        Self::make(comm, Flavour::Allocate, 0, (size, unit), info)
    }

    /// As [`Window::allocate`], for ranks of one node, whose parts lie one after another.
    pub fn allocate_shared(
        comm: &Communicator,
        size: isize,
        unit: isize,
        info: &Info,
    ) -> Result<Self> {
        Self::make(comm, Flavour::Shared, 0, (size, unit), info)
    }

    /// A window with no memory until some is [attached](Window::attach).
    pub fn create_dynamic(comm: &Communicator, info: &Info) -> Result<Self> {
        Self::make(comm, Flavour::Dynamic, 0, (0, 1), info)
    }

    fn make(
        parent: &Communicator,
        flavour: Flavour,
        base: usize,
        (size, unit): (isize, isize),
        info: &Info,
    ) -> Result<Self> {
        let wish = Wish {
            flavour,
            base,
            size,
            unit,
            info,
        };
        let comm = parent.private_copy()?;
        let (job, me) = (comm.session().runtime()?.job(), comm.rank());
        let hints = Hints::of(info);
        let cards = wish.exchange(parent, job, &hints)?;
        let (node, segment) = Node::join(parent, job, &cards, &wish)?;
        let seat = node.seat_of(me).expect("a rank is on its own node");
        let start = segment.as_ptr().expose_provenance();
        let base = match start + node.rooms[seat] {
            _ if !wish.allocates() => base,
            room if node.is_contiguous => room,
            _ if size == 0 => 0,
            room => room.next_multiple_of(cards[me].alignment),
        };

        let reach = |(rank, card)| Peer::reach(card, node.seat_of(rank), rank == me, flavour);
        let mut peers: Box<[_]> = cards.iter().enumerate().map(reach).collect();
        let needs_letters = peers.iter().enumerate().any(|(rank, peer)| {
            let is_mapped = match flavour {
                Flavour::Dynamic => rank == me,
                _ => wish.allocates() || peer.mapped.len() == peer.memory.len(),
            };
            peer.seat.is_none() || !is_mapped && peer.pid.is_none()
        });
        let offset = base.wrapping_sub(start);
        let needs = match needs_letters {
            true => Letters::Needed,
            false if peers.iter().any(|peer| peer.pid.is_some()) => Letters::Useful,
            false => Letters::Useless,
        };
        let answers = allgather(parent, [base as u64, offset as u64, needs as u64])?;
        if wish.allocates() {
            for (peer, &[base, offset, _]) in peers.iter_mut().zip(&answers) {
                let size = peer.memory.len();
                peer.memory = bytes(base as usize, size);
                if peer.seat.is_some() && base != 0 {
                    peer.mapped = bytes(start + offset as usize, size);
                }
            }
        }

        let anybody = |need: Letters| answers.iter().any(|&[.., needs]| needs >= need as u64);
        let uses_letters = anybody(Letters::Useful);
        let window = Self(Arc::new(State {
            site: Arc::new(Site {
                seats: Seats::new(segment, node.plan, seat),
                memory: (flavour != Flavour::Dynamic).then(|| peers[me].memory.clone()),
            }),
            peers,
            is_open_to_all: false.into(),
            long_put_bytes: 0.into(),
            effort: 0.into(),
            effort_per_call: if uses_letters { sync::SLOW_CALL } else { 1 },
            uses_letters,
            depends_on_letters: anybody(Letters::Needed),
            prefers_letters: false.into(),
            epochs: Exclusive::default(),
            comm,
            flavour,
            own: Part {
                base,
                size: size as usize,
                unit: unit as i32,
            },
            attributes: Attributes::new(),
            error_handler: Mutex::new(ErrorHandler::Fatal),
            settings: Mutex::new(Settings {
                name: Default::default(),
                hints,
                empty_regions: Vec::new(),
            }),
        }));
        if uses_letters {
            window.await_letters(parent)?;
        }
        Ok(window)
    }

    /// Returns once every rank can be written to.
    fn await_letters(&self, parent: &Communicator) -> Result<()> {
        let opened = remote::open(self.0.comm.channel(), &self.0.site);
        let opened = opened.and_then(|()| self.set_info(&Info::new()));
        let outcomes = allgather(parent, [opened.is_ok().into()])?;
        let Some(rank) = outcomes.iter().position(|&[is_open]| is_open == 0) else {
            return Ok(());
        };
        let cause = cause_on(parent, rank, opened.as_ref().err())?;
        opened?;
        Err(error!(Other, "the call failed on rank {rank}: {cause}"))
    }
}

fn bytes(start: usize, len: usize) -> Range<usize> {
    start..start + len
}

impl Peer {
    /// Finds the way to memory that is the program's own.
    fn reach(card: &Card, seat: Option<usize>, is_me: bool, flavour: Flavour) -> Self {
        let is_neighbour = seat.is_some() && !is_me;
        let special = card.chunk.filter(|_| is_neighbour && card.size > 0);
        let chunk = special.and_then(|chunk| memory::map(chunk.address));
        let mapped = match special.zip(chunk.as_ref()) {
            Some((theirs, ours)) => {
                let start = ours.as_ptr().expose_provenance();
                bytes(start + (card.base - theirs.start), card.size)
            }
            None if is_me => bytes(card.base, card.size),
            None => 0..0,
        };
        let is_dynamic = flavour == Flavour::Dynamic;
        let is_private = is_dynamic || flavour == Flavour::Create && mapped.len() < card.size;
        Self {
            mapped,
            unit: card.unit,
            access: 0.into(),
            memory: bytes(card.base, card.size),
            seat,
            pid: (is_neighbour && is_private && card.is_open_to_kernel()).then_some(card.pid),
            _chunk: chunk,
            chunks: dynamic::Chunks::new(is_neighbour && is_dynamic),
        }
    }
}
