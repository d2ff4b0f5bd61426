//! Real sockets on loopback, with both ends driven by one thread.

use std::io::Write;
use std::net::{TcpListener, TcpStream};

use super::*;
use crate::InterfaceFilter;
use crate::recorder::{Recorder, header, pattern};

struct End {
    tcp: Tcp,
    sink: Recorder,
}

fn end(rank: u32, interfaces: &str) -> End {
    let config = Config {
        me: Identity { world: 1, rank },
        interfaces: InterfaceFilter::new(interfaces),
        timeout: Duration::from_secs(20),
    };
    End {
        tcp: Tcp::listen(config).unwrap(),
        sink: Recorder::default(),
    }
}

impl End {
    fn call(&mut self, peer: Identity, listing: &Listing) -> LinkId {
        let (node, process) = &listing.encode();
        self.tcp.connect(peer, Address { node, process }).unwrap()
    }

    fn call_end(&mut self, other: &End) -> LinkId {
        self.call(other.tcp.config.me, &other.tcp.listing)
    }
}

fn drive<const N: usize>(ends: &mut [End; N], mut is_done: impl FnMut(&mut [End; N]) -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !is_done(ends) {
        assert!(Instant::now() < deadline, "nothing moves");
        for End { tcp, sink } in &mut *ends {
            tcp.poll(sink);
            tcp.tend(sink);
        }
    }
}

/// Sends packets of many lengths both ways at once, more than the kernel buffers.
fn exchange(ends: &mut [End; 2], links: [LinkId; 2]) {
    let lengths = [0, 1, 40, 41, 2048, 2049, 70_000, 1 << 20, (1 << 20) - 1];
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
                let Some(ticket) = ends[side].tcp.write(links[side], *header, payload) else {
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

/// Has the first end call the second, which learns of the link by being called.
fn call_and_exchange(ends: &mut [End; 2], listing: &Listing) {
    let [caller, callee] = [0, 1].map(|side| ends[side].tcp.config.me);
    let link = ends[0].call(callee, listing);
    drive(ends, |ends| ends[1].tcp.link_to(caller).is_some());
    let back = ends[1].tcp.link_to(caller).unwrap();
    exchange(ends, [link, back]);
}

#[test]
fn either_rank_may_call_the_other() {
    for ranks in [[0, 1], [1, 0]] {
        let mut ends = ranks.map(|rank| end(rank, "lo"));
        let listing = ends[1].tcp.listing.clone();
        call_and_exchange(&mut ends, &listing);
    }
}

#[test]
fn two_ranks_that_call_at_once_keep_one_connection() {
    for ranks in [[0, 1], [1, 0]] {
        let [mut one, mut other] = ranks.map(|rank| end(rank, "lo"));
        let links = [one.call_end(&other), other.call_end(&one)];
        let mut ends = [one, other];
        exchange(&mut ends, links);
        assert!(ends.iter().all(|end| end.tcp.openings.is_empty()));
    }
}

#[test]
fn a_silent_stranger_at_the_best_address_is_passed_over() {
    let mut ends = [end(0, "lo"), end(1, "lo")];
    let mut listing = ends[1].tcp.listing.clone();
    let decoy = Ipv4Addr::new(127, 0, 0, 2);
    let _stranger = TcpListener::bind((decoy, listing.port)).unwrap();
    listing.addresses.insert(0, decoy.into());
    call_and_exchange(&mut ends, &listing);
}

#[test]
fn stray_and_garbled_connections_harm_nothing() {
    let mut ends = [end(0, "lo"), end(1, "lo")];
    let listing = ends[1].tcp.listing.clone();
    let mut strays = Vec::new();
    for number in 0..300 {
        let mut stray = TcpStream::connect((listing.addresses[0], listing.port)).unwrap();
        stray
            .write_all(&pattern(number, number as usize % 4 * 25))
            .unwrap();
        strays.push(stray);
        let End { tcp, sink } = &mut ends[1];
        assert!(!tcp.tend(sink));
        assert!(tcp.openings.len() <= 128);
    }
    call_and_exchange(&mut ends, &listing);
}

#[test]
fn a_caller_without_the_key_is_turned_away() {
    let mut ends = [end(0, "lo"), end(1, "lo")];
    let (callee, mut listing) = (ends[1].tcp.config.me, ends[1].tcp.listing.clone());
    listing.key[0] ^= 1;
    ends[0].call(callee, &listing);
    drive(&mut ends, |ends| !ends[0].sink.closures.is_empty());
    assert!(matches!(
        ends[0].sink.closures[0].1,
        Closure::Unreachable(_)
    ));
    assert!(ends[1].tcp.links.is_empty());
}

#[test]
fn a_closed_port_is_reported_with_its_address() {
    let (mut caller, gone) = (end(0, "lo"), end(1, "lo"));
    let (callee, listing) = (gone.tcp.config.me, gone.tcp.listing.clone());
    drop(gone);
    caller.call(callee, &listing);
    let mut ends = [caller];
    drive(&mut ends, |ends| !ends[0].sink.closures.is_empty());
    let text = ends[0].sink.closures[0].1.to_string().to_lowercase();
    assert!(
        text.contains(&format!(":{}: connection refused", listing.port)),
        "{text}"
    );
}

#[test]
fn the_last_words_of_a_peer_come_before_its_end() {
    let (mut one, other) = (end(0, "lo"), end(1, "lo"));
    let link = one.call_end(&other);
    let mut ends = [one, other];
    drive(&mut ends, |ends| {
        ends[0]
            .tcp
            .write(link, header(3), Payload::Bytes(b"bye"))
            .is_some()
    });
    let [one, other] = ends;
    let peer = one.tcp.config.me;
    drop(one);
    let mut ends = [other];
    drive(&mut ends, |ends| !ends[0].sink.closures.is_empty());
    assert_eq!(ends[0].sink.packets, [(header(3), b"bye".to_vec())]);
    assert_eq!(ends[0].sink.closures, [(peer, Closure::Ended)]);
}
