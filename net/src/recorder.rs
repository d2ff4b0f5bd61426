//! For the tests of every transport: a sink that checks the promises made to sinks and keeps what
//! it is given, and a way to drive several ends from one thread.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::{
    Closure, Header, Identity, LinkId, Payload, Piece, Sink, Ticket, Transport, WHOLE_BYTES,
};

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

pub(crate) struct End<T> {
    pub transport: T,
    pub sink: Recorder,
}

pub(crate) fn drive<T: Transport, const N: usize>(
    ends: &mut [End<T>; N],
    mut is_done: impl FnMut(&mut [End<T>; N]) -> bool,
) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !is_done(ends) {
        assert!(Instant::now() < deadline, "nothing moves");
        for End { transport, sink } in &mut *ends {
            transport.poll(sink);
            transport.tend(sink);
        }
    }
}

/// Sends packets of many lengths both ways at once, more than the kernel buffers.
pub(crate) fn exchange<T: Transport>(ends: &mut [End<T>; 2], links: [LinkId; 2]) {
    let most = ends[0].transport.max_payload();
    let lengths = [0, 1, 40, 41, 2048, 2049, most.min(70_000), most, most - 1];
    let packet = |number: u32| {
        (
            header(number),
            pattern(number, lengths[number as usize % 9]),
        )
    };
    let packets: Vec<_> = (0..45).map(packet).collect();
    let mut sent = [0; 2];
    drive(ends, |ends| {
        for side in 0..2 {
            while let Some((header, bytes)) = packets.get(sent[side]) {
                let pack = &mut |into: &mut [u8]| into.copy_from_slice(bytes);
                let payload = match sent[side] % 4 {
                    0 => Payload::Packed(bytes.len(), pack),
                    _ => Payload::Bytes(bytes),
                };
                let Some(ticket) = ends[side].transport.write(links[side], *header, payload) else {
                    break;
                };
                assert_eq!(ticket as usize, sent[side]);
                sent[side] += 1;
            }
        }
        ends.iter()
            .all(|end| end.sink.packets.len() == packets.len())
    });
    for end in ends {
        assert!(end.sink.packets == packets);
        assert_eq!(end.sink.closures, []);
    }
}
