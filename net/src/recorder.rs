//! A sink for tests, which checks the promises made to sinks and keeps what it is given.

use std::collections::HashMap;

use crate::{Closure, Header, Identity, LinkId, Piece, Sink, Ticket, WHOLE_BYTES};

pub(crate) fn header(number: u32) -> Header {
    Header {
        kind: number as u8,
        context: u64::MAX - u64::from(number),
        source: number,
        tag: -(number as i32),
    }
}

pub(crate) fn pattern(seed: u32, length: usize) -> Vec<u8> {
    (0..length)
        .map(|at| ((at + seed as usize) % 251) as u8)
        .collect()
}

#[derive(Default)]
pub(crate) struct Recorder {
    pub packets: Vec<(Header, Vec<u8>)>,
    pub closures: Vec<(Identity, Closure)>,
    open: HashMap<LinkId, Vec<u8>>,
    tickets: HashMap<LinkId, Ticket>,
    place: Vec<u8>,
}

impl Sink for Recorder {
    fn deliver(&mut self, piece: Piece, bytes: &[u8]) {
        let earlier = self.open.remove(&piece.link);
        let is_cut = earlier.is_some() || piece.continues;
        let mut all = earlier.unwrap_or_default();
        all.extend_from_slice(bytes);
        let ticket = self.tickets.entry(piece.link).or_default();
        assert_eq!(piece.ticket, *ticket);
        if piece.continues {
            self.open.insert(piece.link, all);
        } else {
            assert!(!is_cut || all.len() > WHOLE_BYTES);
            *ticket += 1;
            self.packets.push((piece.header, all));
        }
    }

    fn place(&mut self, link: LinkId, header: Header, length: usize) -> Option<&mut [u8]> {
        assert!(self.open.contains_key(&link));
        self.place.resize(length, 0);
        header.source.is_multiple_of(2).then_some(&mut self.place)
    }

    fn placed(&mut self, piece: Piece, length: usize) {
        let place = std::mem::take(&mut self.place);
        self.deliver(piece, &place[..length]);
    }

    fn closed(&mut self, _: LinkId, peer: Identity, why: Closure) {
        self.closures.push((peer, why));
    }

    fn failed(&mut self, cause: String) {
        panic!("{cause}");
    }
}
