//! A persistent call plans at its first start. Its parcels hold nothing but parts: their labels
//! have told each reader where its own lie.

use std::ops::Range;
use std::sync::Mutex;

use super::edges::{Edge, Edges, Exchange};
use super::model::{LONGEST_PART, Load};
use super::packing::{Note, Packing, part_at, parts_for};
use super::transfers::{Transfers, set_aside};
use super::{Mode, Parcel, Relay, Wishes, opening, survey};
use crate::collective::link::Link;
use crate::collective::schedule::OwnGroup;
use crate::collective::wire::Wire;
use crate::{Result, lock};

pub(in crate::collective) struct Persistent<W> {
    mode: Mode,
    /// Absent before the first start, and during each.
    planned: Mutex<Option<Planning<W>>>,
}

/// It holds no plan if the call goes directly.
type Planning<W> = Result<Option<Box<Planned<W>>>>;

struct Planned<W> {
    relay: Relay<W>,
    packing: Packing,
    /// Where each source's parcel has parts for this rank.
    staged: Vec<Vec<(Edge, Range<usize>)>>,
    /// The other incoming parts.
    empty: Vec<Edge>,
    direct: Vec<Edge>,
}

impl<W: Wire> Persistent<W> {
    pub(super) fn new(mode: Mode) -> Self {
        let planned = Mutex::new(None);
        Self { mode, planned }
    }

    pub(super) async fn try_run(
        &self,
        group: &OwnGroup<'_, W>,
        link: &Link<'_, W>,
        exchange: &Exchange<'_>,
    ) -> Result<bool> {
        let earlier = lock(&self.planned).take();
        let mut planned = match earlier {
            Some(planned) => planned,
            None => Box::pin(Planned::new(group, link, exchange, self.mode)).await,
        };
        let outcome = match &mut planned {
            Ok(Some(planned)) => {
                planned.run(link, exchange).await;
                Ok(true)
            }
            Ok(None) => Ok(false),
            Err(error) => Err(error.clone()),
        };
        *lock(&self.planned) = Some(planned);
        outcome
    }
}

impl<W: Wire> Planned<W> {
    async fn new(
        group: &OwnGroup<'_, W>,
        link: &Link<'_, W>,
        exchange: &Exchange<'_>,
        mode: Mode,
    ) -> Result<Option<Box<Self>>> {
        let nodes = &group.levels().nodes;
        let edges = Edges::new(exchange, nodes, link.rank, true);
        // Bundles are not compressed.
        let longest = mode.longest_part().min(link.longest_plain());
        let mut load = Load::new(nodes.count(), edges.home);
        exchange.weigh(&edges, longest, link.size, &mut load);
        let way = survey::choose(group, mode, &load).await?;
        let Some(steps) = way.filter(|_| !exchange.stays_direct(mode)) else {
            return Ok(None);
        };

        let (mut parcels, mut packing) = (Vec::new(), Packing::default());
        for target in edges.outgoing.groups() {
            let node = target[0].node();
            // A long part within the node is copied in a pipeline, while the bundles travel.
            let longest = if node == edges.home {
                longest.min(LONGEST_PART)
            } else {
                longest
            };
            let len = packing.add_parcel(exchange, target, longest, usize::MAX);
            let label = packing.notes(parcels.len()).map(|note| note.0).collect();
            parcels.push(Parcel {
                node,
                len,
                spare: 0,
                label,
            });
        }
        let sources = edges.sources();
        let opened = opening::open(group, steps, false, Wishes { parcels, sources }).await?;
        Ok(opened.map(|(relay, labels)| {
            let mut planned = Box::new(Self {
                relay,
                packing,
                staged: Vec::new(),
                empty: Vec::new(),
                direct: Vec::new(),
            });
            for (source, label) in edges.incoming.groups().zip(labels) {
                planned.add_source(source, &label, edges.position);
            }
            planned
        }))
    }

    fn add_source(&mut self, edges: &[Edge], label: &[u64], position: usize) {
        let (mut parts, mut staged) = (parts_for(position, label, Note), Vec::new());
        for &edge in edges {
            match parts.next().unwrap_or(Some(0..0)) {
                None => self.direct.push(edge),
                Some(range) if range.is_empty() => self.empty.push(edge),
                Some(range) => staged.push((edge, range)),
            }
        }
        self.staged.push(staged);
    }

    /// The link gets any failure.
    async fn run(&mut self, link: &Link<'_, W>, exchange: &Exchange<'_>) {
        let (outgoing, incoming) = (&self.packing.direct, &self.direct);
        let copies = set_aside(link, exchange, outgoing);
        let transfers = Transfers::start(
            link,
            exchange,
            (outgoing, &copies),
            incoming.iter().copied(),
        );
        let pack = |parcel: usize, into: &mut [u8]| {
            self.packing.pack(exchange, parcel, into);
        };
        let unpack = |source: usize, parcel: &[u8]| {
            for (edge, range) in &self.staged[source] {
                link.note(part_at(parcel, range.clone()).and_then(|it| exchange.store(*edge, it)));
            }
        };
        link.note(self.relay.run(pack, unpack).await);
        for &edge in &self.empty {
            link.note(exchange.check_len(edge, 0));
        }
        transfers.finish().await;
    }
}
