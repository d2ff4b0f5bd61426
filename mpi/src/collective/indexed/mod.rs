//! An exchange with neighbours whose values have names: `MPIX_Neighbor_alltoallv_indexed_init`.
//!
//! Planning starts with a discovery, in which each sender offers its indices to the other end of
//! each edge. So a `pattern` whose ends disagree is found whatever is wrong with it, even the graph.
//! Then a sender's values for one node go into one of its `parcels`, once each, and the node-aware
//! relay brings that to shared memory where every receiver picks its own. Other edges go directly.

mod parcels;
mod pattern;
mod picks;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex};

use super::node_aware::{Parcel, Relay, Site, Wishes};
use super::team::Form;
use super::{RecvParts, SendParts, Team};
use crate::lock::lock;
use crate::{Channel, Info, PersistentRequest, Request, Result, SendBuffer, Status};
use crate::{error, progress};
use parcels::{Packing, Unpacking};
use pattern::{Accepted, Offer};
pub use pattern::{IndexedEdge, IndexedPattern, IndexedSide};

/// A planned exchange. Its buffers must have the parts of its pattern.
pub struct IndexedExchange(Arc<Mutex<Option<Box<Plan>>>>);

struct Plan {
    wire: (Channel, i32),
    /// The parts that have messages of their own, each with its rank, in the order of matching.
    direct_sends: Vec<(usize, usize)>,
    direct_recvs: Vec<(usize, usize)>,
    relayed: Option<Relayed>,
}

struct Relayed {
    relay: Relay,
    packings: Vec<Packing>,
    unpackings: Vec<Unpacking>,
}

impl Team {
    /// A collective that checks the ranks' patterns against each other, and plans their exchange.
    ///
    /// A rank whose arguments are bad passes its error as `pattern`, and the call fails on all.
    pub fn plan_indexed(
        &self,
        pattern: Result<IndexedPattern>,
        info: &Info,
    ) -> Result<IndexedExchange> {
        let (wire, site) = (self.next_wire(Form::Persistent), self.site(info));
        let prepared = site.and_then(|site| {
            let pattern = pattern?;
            pattern.send.check_ranks(self.peers())?;
            pattern.recv.check_ranks(self.peers())?;
            let packings = match &site {
                Some(site) if !site.is_off() => {
                    let longest = |node| site.longest_part(node);
                    Packing::all(&pattern.send, |rank| site.node_of(rank), longest)
                }
                _ => Vec::new(),
            };
            Ok((site, pattern, packings))
        });
        let offers = (prepared.as_ref().map_err(Clone::clone))
            .map(|(_, pattern, packings)| offers(&pattern.send, packings));
        // A discovery that runs out of memory late fails on some ranks only.
        let checked = self.swap_offers(offers, info).and_then(|offers| {
            let (site, pattern, packings) = prepared?;
            Ok((
                pattern.accept(self.rank(), offers)?,
                site,
                pattern,
                packings,
            ))
        });
        let (accepted, site, pattern, packings) = self.agree(checked)?;
        let relayed = match &site {
            Some(site) => progress::block_on(Relayed::open(site, &pattern, packings, &accepted))?,
            None => None,
        };
        let plan = Plan::new(wire, &pattern.send, &accepted, relayed);
        Ok(IndexedExchange(Arc::new(Mutex::new(Some(Box::new(plan))))))
    }

    fn swap_offers(
        &self,
        offers: Result<Vec<(usize, Offer)>>,
        info: &Info,
    ) -> Result<Vec<(usize, Offer)>> {
        let encode = |(rank, offer): (usize, Offer)| (rank, offer.to_bytes());
        let encoded = offers.map(|all| Vec::from_iter(all.into_iter().map(encode)));
        let parts = encoded.as_ref().map_err(Clone::clone).map(|all| {
            Vec::from_iter((all.iter()).map(|(rank, bytes)| (*rank, SendBuffer::from_bytes(bytes))))
        });
        let letters = self.discover(parts, info)?;
        let decoded = letters.iter().map(|letter| {
            let data = letter.data();
            let bytes = data.as_bytes().expect("an offer is plain bytes");
            (letter.source(), Offer::from_bytes(bytes))
        });
        Ok(decoded.collect())
    }
}

/// One for each edge on which anything moves, with its destination.
fn offers(send: &IndexedSide, packings: &[Packing]) -> Vec<(usize, Offer)> {
    let mut slots = vec![&[][..]; send.edges.len()];
    for (part, places) in packings.iter().flat_map(|packing| &packing.slots) {
        slots[*part] = places;
    }
    let offer = |(part, slots): (usize, &[usize])| {
        let (rank, indices) = send.busy(part)?;
        let offer = Offer {
            element_size: send.element_size,
            indices: indices.to_vec(),
            slots: slots.to_vec(),
        };
        Some((rank, offer))
    };
    slots.into_iter().enumerate().filter_map(offer).collect()
}

impl Relayed {
    /// Gives `None`, as all ranks then do, if the exchange is to be direct.
    async fn open(
        site: &Site,
        pattern: &IndexedPattern,
        packings: Vec<Packing>,
        accepted: &[Accepted],
    ) -> Result<Option<Self>> {
        let mut load = site.load();
        for packing in &packings {
            // Carrying the longest part that is worth staging costs about as much as a message.
            let saved = packing.saved / site.longest_part(packing.node);
            (0..packing.slots.len() + saved).for_each(|_| load.add_message(packing.node));
            load.add_bytes(packing.node, packing.len);
        }
        let Some(steps) = site.choose(&load).await? else {
            return Ok(None);
        };
        let unpackings = Unpacking::all(accepted, pattern.recv.element_size);
        let parcel = |packing: &Packing| Parcel {
            node: packing.node,
            len: packing.len,
            spare: 0,
            label: Vec::new(),
        };
        let wishes = Wishes {
            parcels: packings.iter().map(parcel).collect(),
            sources: unpackings.iter().map(|it| it.source).collect(),
        };
        Ok(site.open(steps, wishes).await?.map(|(relay, _)| Self {
            relay,
            packings,
            unpackings,
        }))
    }
}

impl Plan {
    fn new(
        wire: (Channel, i32),
        send: &IndexedSide,
        accepted: &[Accepted],
        mut relayed: Option<Relayed>,
    ) -> Self {
        let mut is_direct = vec![true; send.edges.len()];
        for packing in relayed.iter_mut().flat_map(|it| &mut it.packings) {
            for (part, _) in std::mem::take(&mut packing.slots) {
                is_direct[part] = false;
            }
        }
        let sends = (0..send.edges.len()).filter(|&part| is_direct[part]);
        let recvs = (accepted.iter()).filter(|edge| relayed.is_none() || edge.slots.is_empty());
        Self {
            wire,
            direct_sends: Vec::from_iter(sends.filter_map(|part| Some((part, send.busy(part)?.0)))),
            direct_recvs: recvs.map(|edge| (edge.part, edge.source)).collect(),
            relayed,
        }
    }

    async fn run(&mut self, send: &SendParts<'_>, recv: &RecvParts<'_>) -> Result<()> {
        let (channel, tag) = &self.wire;
        let recvs = (self.direct_recvs.iter())
            .map(|&(part, source)| channel.start_recv(recv.part(part), source, *tag));
        let sends = (self.direct_sends.iter())
            .map(|&(part, destination)| channel.start_send(send.part(part), destination, *tag));
        let transfers = Vec::from_iter(recvs.chain(sends));
        let mut outcome = Ok(());
        if let Some(relayed) = &mut self.relayed {
            let (packings, unpackings) = (&relayed.packings, &relayed.unpackings);
            let fill = |index: usize, parcel: &mut [u8]| packings[index].fill(send, parcel);
            let empty = |index: usize, parcel: &[u8]| unpackings[index].empty(parcel, recv);
            outcome = relayed.relay.run(fill, empty).await;
        }
        for transfer in transfers {
            outcome = outcome.and(transfer.await.map(drop));
        }
        outcome
    }
}

impl IndexedExchange {
    /// Runs it once, and waits for that.
    pub fn run(&self, send: &SendParts<'_>, recv: &RecvParts<'_>) -> Result<()> {
        let mut plan = self.take()?;
        let outcome = progress::block_on(plan.run(send, recv));
        *lock(&self.0) = Some(plan);
        outcome
    }

    /// Starts one run.
    pub fn start(&self, send: SendParts<'static>, recv: RecvParts<'static>) -> Result<Request> {
        self.start_on(Arc::new((send, recv)))
    }

    /// A request that runs it on these buffers at each start.
    pub fn bind(self, send: SendParts<'static>, recv: RecvParts<'static>) -> PersistentRequest {
        let buffers = Arc::new((send, recv));
        PersistentRequest::new(move || self.start_on(Arc::clone(&buffers)))
    }

    fn start_on(&self, buffers: Arc<(SendParts<'static>, RecvParts<'static>)>) -> Result<Request> {
        let (mut plan, home) = (self.take()?, Arc::clone(&self.0));
        Ok(Request::spawn(async move {
            let outcome = plan.run(&buffers.0, &buffers.1).await;
            *lock(&home) = Some(plan);
            outcome.map(|()| Status::empty())
        }))
    }

    /// A run takes the plan out, and puts it back for the next.
    fn take(&self) -> Result<Box<Plan>> {
        let plan = lock(&self.0).take();
        plan.ok_or_else(|| error!(Request, "the exchange is still active"))
    }
}
