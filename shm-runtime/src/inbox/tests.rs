use std::time::Duration;

use super::*;
use crate::Caller;

fn endpoint() -> (Inbox, Doorbell) {
    let inbox = Inbox::new().unwrap();
    let doorbell = Doorbell::new(Bell::of(&inbox.address())).unwrap();
    (inbox, doorbell)
}

fn header(source: u32) -> Header {
    Header {
        kind: 3,
        context: u64::MAX - 1,
        source,
        tag: -7,
    }
}

fn pattern(seed: usize, length: usize) -> Vec<u8> {
    (0..length).map(|at| ((at + seed) % 251) as u8).collect()
}

fn write(outlet: &Outlet, doorbell: &Doorbell, source: u32, bytes: &[u8]) -> Option<Ticket> {
    outlet.write_bytes(doorbell, header(source), bytes)
}

fn read_burst(inbox: &mut Inbox, doorbell: &Doorbell) -> (Header, Vec<u8>) {
    let mut bytes = Vec::new();
    loop {
        let Some(packet) = inbox.peek() else {
            std::thread::yield_now();
            continue;
        };
        bytes.extend_from_slice(packet.payload);
        let (header, continues) = (packet.header, packet.continues);
        inbox.pop(doorbell);
        if !continues {
            return (header, bytes);
        }
    }
}

const LENGTHS: [usize; 11] = [0, 1, 40, 41, 64, 1000, 16384, 16385, 16425, 65535, 65536];

#[test]
fn bursts_of_three_senders_arrive_whole_and_in_order() {
    const ROUNDS: usize = 300;
    let (mut inbox, doorbell) = endpoint();
    let address = inbox.address();
    let burst = |round: usize| pattern(round, LENGTHS[round % LENGTHS.len()]);
    for source in 0..3 {
        std::thread::spawn(move || {
            let (outlet, (_, own)) = (Outlet::open(&address).unwrap(), endpoint());
            for bytes in (0..ROUNDS).map(burst) {
                while write(&outlet, &own, source, &bytes).is_none() {
                    std::thread::yield_now();
                }
            }
        });
    }
    let mut rounds = [0; 3];
    for _ in 0..3 * ROUNDS {
        let (received, bytes) = read_burst(&mut inbox, &doorbell);
        assert_eq!(received, header(received.source));
        assert!(bytes == burst(rounds[received.source as usize]));
        rounds[received.source as usize] += 1;
    }
    assert!(inbox.has_passed(inbox.end()));
}

#[test]
fn positions_wrap_after_four_gibibytes() {
    let (mut inbox, doorbell) = endpoint();
    let outlet = Outlet::open(&inbox.address()).unwrap();
    for round in 0..70_000_u32 {
        let mark = |_, piece: &mut [u8]| piece[..4].copy_from_slice(&round.to_ne_bytes());
        outlet.write(&doorbell, header(0), 65_000, mark).unwrap();
        while let Some(packet) = inbox.peek() {
            assert_eq!(packet.payload[..4], round.to_ne_bytes());
            inbox.pop(&doorbell);
        }
    }
}

#[test]
fn a_full_inbox_refuses_and_later_rings_the_sender() {
    let ((mut inbox, doorbell), (_, sender)) = (endpoint(), endpoint());
    let outlet = Outlet::open(&inbox.address()).unwrap();
    let written = std::iter::from_fn(|| write(&outlet, &sender, 0, b"x")).count();
    assert_eq!(written, SLOTS);
    assert!(outlet.request_ring(&sender));
    for _ in 0..SLOTS / 4 {
        inbox.pop(&doorbell);
    }
    assert!(sender.sleep([None; 2], Duration::from_secs(30)));
}

#[test]
fn an_inbox_can_be_handed_over_the_doorbell() {
    let ((mut inbox, owner), (_, asker)) = (endpoint(), endpoint());
    asker.ask(owner.bell()).unwrap();
    let Some(Caller::Asks(bell)) = owner.answer() else {
        panic!("the question did not arrive");
    };
    inbox.offer(&owner, bell).unwrap();
    let Some(Caller::Offers(bell, descriptor)) = asker.answer() else {
        panic!("the offer did not arrive");
    };
    assert_eq!(bell, owner.bell());
    let outlet = Outlet::from_offer(descriptor, &inbox.address()).unwrap();
    write(&outlet, &asker, 5, b"hello").unwrap();
    let expected = (header(5), b"hello".to_vec());
    assert_eq!(read_burst(&mut inbox, &owner), expected);
}

#[test]
fn a_reply_goes_back_in_the_shuttle_that_brought_the_burst() {
    let mut ends = [endpoint(), endpoint()];
    let outlets = [1, 0].map(|to| Outlet::open(&ends[to].0.address()).unwrap());
    let mut places = Vec::new();
    for turn in 0..6 {
        let (from, bytes) = (turn % 2, pattern(turn, 50_000));
        let own = (&ends[from].0, &ends[from].1);
        outlets[from].write_in_turn(own, header(0), &bytes).unwrap();
        let (inbox, doorbell) = &mut ends[1 - from];
        places.push(inbox.peek().unwrap().payload.as_ptr());
        assert!(read_burst(inbox, doorbell).1 == bytes);
    }
    assert_eq!(places[..4], places[2..]);
}

#[test]
fn bursts_among_more_processes_than_shuttles_arrive_whole_and_in_order() {
    const ENDS: usize = 7;
    let mut ends: Vec<_> = (0..ENDS).map(|_| endpoint()).collect();
    let open = |pair: usize| Outlet::open(&ends[pair % ENDS].0.address()).unwrap();
    let outlets: Vec<_> = (0..ENDS * ENDS).map(open).collect();
    let mut expected = vec![std::collections::VecDeque::new(); ENDS];
    for (step, choice) in pattern(0, 2000).chunks(2).enumerate() {
        let pair = (usize::from(choice[0]) * (step + 3) / 5) % (ENDS * ENDS);
        let (from, to) = (pair / ENDS, pair % ENDS);
        let bytes = pattern(step, LENGTHS[5 + usize::from(choice[1]) % 6]);
        let own = (&ends[from].0, &ends[from].1);
        if (outlets[pair].write_in_turn(own, header(0), &bytes)).is_some() {
            expected[to].push_back(bytes);
        }
        let (inbox, doorbell) = &mut ends[step % ENDS];
        for bytes in expected[step % ENDS].drain(..) {
            assert!(read_burst(inbox, doorbell).1 == bytes, "at step {step}");
        }
    }
}

#[test]
fn a_process_that_has_only_mapped_an_inbox_does_not_pass_for_its_owner() {
    let (mut inbox, _) = endpoint();
    let (word, mut copy) = (7_u64, [0; 8]);
    let address = (&raw const word).expose_provenance() as u64;
    let mut reads_from = |inbox: &Inbox| {
        let mut outlet = Outlet::open(&inbox.address()).unwrap();
        outlet.read_memory(address, &mut copy)
    };
    let may_read = crate::remote_memory::read(std::process::id(), address, &mut [0; 8]);
    assert_eq!(reads_from(&inbox), may_read);
    // This is all that a peer has of it.
    *inbox.witness = inbox.address().nonce;
    assert!(!reads_from(&inbox));
}
