//! The parts that go directly, while the others are relayed.

use super::edges::{Edge, Exchange, Pattern};
use crate::collective::link::Link;
use crate::collective::wire::Wire;
use crate::compression::typed_copy;

/// Sends and receives that are under way.
pub(super) struct Transfers<'a, W: Wire> {
    link: &'a Link<'a, W>,
    exchange: &'a Exchange<'a>,
    sends: Vec<W::Transfer<'a>>,
    receives: Vec<(Edge, W::Transfer<'a>)>,
    /// In place, nothing is received before all has been packed.
    postponed: Vec<Edge>,
}

/// In place, what goes directly is sent from a copy.
pub(super) fn set_aside(
    link: &Link<'_, impl Wire>,
    exchange: &Exchange<'_>,
    edges: &[Edge],
) -> Vec<Vec<u8>> {
    let edges = edges.iter().filter(|_| exchange.is_in_place());
    let copy = |&edge| link.note(exchange.outgoing(edge).to_vec());
    edges.map(copy).map(Option::unwrap_or_default).collect()
}

impl<'a, W: Wire> Transfers<'a, W> {
    /// `copies` is what [`set_aside`] has made of `outgoing`.
    pub fn start(
        link: &'a Link<'a, W>,
        exchange: &'a Exchange<'a>,
        (outgoing, copies): (&[Edge], &'a [Vec<u8>]),
        incoming: impl Iterator<Item = Edge>,
    ) -> Self {
        let mut transfers = Self {
            link,
            exchange,
            sends: Vec::new(),
            receives: Vec::new(),
            postponed: Vec::new(),
        };
        incoming.for_each(|edge| transfers.expect(edge));
        for (index, &edge) in outgoing.iter().enumerate() {
            let data = match copies.get(index) {
                Some(copy) => typed_copy(copy, exchange.outgoing(edge).datatype()),
                None => exchange.outgoing(edge),
            };
            transfers.sends.push(link.start_send(data, edge.rank()));
        }
        transfers
    }

    pub fn expect(&mut self, edge: Edge) {
        match self.exchange.is_in_place() {
            true => self.postponed.push(edge),
            false => self.receive(edge),
        }
    }

    fn receive(&mut self, edge: Edge) {
        let room = self.exchange.recv.part(edge.part());
        (self.receives).push((edge, self.link.start_recv(room, edge.rank())));
    }

    /// Follows the relay. The link gets any failure.
    pub async fn finish(mut self) {
        for edge in std::mem::take(&mut self.postponed) {
            self.receive(edge);
        }
        let (link, exchange) = (self.link, self.exchange);
        link.note(exchange.keep_own_part(link.rank));
        for (edge, receive) in self.receives {
            let (outcome, room) = (receive.await, exchange.recv.view(edge.part()).len());
            match exchange.pattern() {
                // Only neighbours send empty parts. From others, one tells of a failure.
                Pattern::Neighbours => drop(link.note(outcome)),
                _ => link.check_arrival(outcome, room, exchange.recv.is_exact()),
            }
        }
        for send in self.sends {
            link.note(send.await);
        }
    }
}
