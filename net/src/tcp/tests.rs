//! Real sockets on loopback, with both ends driven by one thread.

use std::io::Write;
use std::net::{TcpListener, TcpStream};

use super::*;
use crate::InterfaceFilter;
use crate::recorder::{self, Recorder, drive, exchange, header, pattern};

type End = recorder::End<Tcp>;

fn end(rank: u32, interfaces: &str) -> End {
    let config = Config {
        me: Identity { world: 1, rank },
        interfaces: InterfaceFilter::new(interfaces),
        timeout: Duration::from_secs(20),
    };
    End {
        transport: Tcp::listen(config).unwrap(),
        sink: Recorder::default(),
    }
}

impl End {
    fn call(&mut self, peer: Identity, listing: &Listing) -> LinkId {
        let (node, process) = &listing.encode();
        self.transport
            .connect(peer, Address { node, process })
            .unwrap()
    }

    fn call_end(&mut self, other: &End) -> LinkId {
        self.call(other.transport.config.me, &other.transport.listing)
    }
}

/// Has the first end call the second, which learns of the link by being called.
fn call_and_exchange(ends: &mut [End; 2], listing: &Listing) {
    let [caller, callee] = [0, 1].map(|side| ends[side].transport.config.me);
    let link = ends[0].call(callee, listing);
    drive(ends, |ends| ends[1].transport.link_to(caller).is_some());
    let back = ends[1].transport.link_to(caller).unwrap();
    exchange(ends, [link, back]);
}

#[test]
fn either_rank_may_call_the_other() {
    for ranks in [[0, 1], [1, 0]] {
        let mut ends = ranks.map(|rank| end(rank, "lo"));
        let listing = ends[1].transport.listing.clone();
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
        assert!(ends.iter().all(|end| end.transport.openings.is_empty()));
    }
}

#[test]
fn a_silent_stranger_at_the_best_address_is_passed_over() {
    let mut ends = [end(0, "lo"), end(1, "lo")];
    let mut listing = ends[1].transport.listing.clone();
    let decoy = Ipv4Addr::new(127, 0, 0, 2);
    let _stranger = TcpListener::bind((decoy, listing.port)).unwrap();
    listing.addresses.insert(0, decoy.into());
    call_and_exchange(&mut ends, &listing);
}

#[test]
fn stray_and_garbled_connections_harm_nothing() {
    let mut ends = [end(0, "lo"), end(1, "lo")];
    let listing = ends[1].transport.listing.clone();
    let mut strays = Vec::new();
    for number in 0..300 {
        let mut stray = TcpStream::connect((listing.addresses[0], listing.port)).unwrap();
        stray
            .write_all(&pattern(number, number as usize % 4 * 25))
            .unwrap();
        strays.push(stray);
        let End { transport, sink } = &mut ends[1];
        assert!(!transport.tend(sink));
        assert!(transport.openings.len() <= 128);
    }
    call_and_exchange(&mut ends, &listing);
}

#[test]
fn a_caller_without_the_key_is_turned_away() {
    let mut ends = [end(0, "lo"), end(1, "lo")];
    let (callee, mut listing) = (
        ends[1].transport.config.me,
        ends[1].transport.listing.clone(),
    );
    listing.key[0] ^= 1;
    ends[0].call(callee, &listing);
    drive(&mut ends, |ends| !ends[0].sink.closures.is_empty());
    assert!(matches!(
        ends[0].sink.closures[0].1,
        Closure::Unreachable(_)
    ));
    assert!(ends[1].transport.links.is_empty());
}

#[test]
fn a_closed_port_is_reported_with_its_address() {
    let (mut caller, gone) = (end(0, "lo"), end(1, "lo"));
    let (callee, listing) = (gone.transport.config.me, gone.transport.listing.clone());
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
            .transport
            .write(link, header(3), Payload::Bytes(b"bye"))
            .is_some()
    });
    let [one, other] = ends;
    let peer = one.transport.config.me;
    drop(one);
    let mut ends = [other];
    drive(&mut ends, |ends| !ends[0].sink.closures.is_empty());
    assert_eq!(ends[0].sink.packets, [(header(3), b"bye".to_vec())]);
    assert_eq!(ends[0].sink.closures, [(peer, Closure::Ended)]);
}
