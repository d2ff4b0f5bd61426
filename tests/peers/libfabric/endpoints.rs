//! Endpoints in this process, driven by one thread.

use std::ffi::CString;
use std::io::Write;
use std::net::{Ipv4Addr, TcpStream};
use std::os::unix::ffi::OsStringExt;
use std::time::Duration;

use libtest_mimic::Trial;

use super::recorder::{self, Recorder, drive, exchange, header, pattern};
use super::{
    Address, Closure, Config, Identity, InterfaceFilter, LinkId, Ofi, Payload, Tcp, Transport,
};
use crate::trial;

type End = recorder::End<Ofi>;

macro_rules! named {
    ($($test:ident),* $(,)?) => { [$((stringify!($test), $test as fn())),*] };
}

pub fn trials() -> impl Iterator<Item = Trial> {
    let tests = named![
        packets_cross_in_order_with_their_tickets,
        flushed_packets_arrive_though_their_sender_has_gone,
        a_stalled_peer_leaves_buffers_for_the_others,
        strangers_are_not_heard_and_harm_nothing,
        a_peer_that_has_gone_is_reported,
        a_peer_that_only_tcp_reaches_is_given_up,
        an_address_of_another_kind_is_refused,
    ];
    tests.into_iter().map(|(name, test)| {
        trial(
            format!("libfabric::{name}"),
            ["mpich-5"],
            move |[prefix]| {
                let path = prefix.join("lib/libfabric.so.1").into_os_string();
                let path = CString::new(path.into_vec()).unwrap();
                // SAFETY: the path is a C string. The transport then finds the library by its name.
                assert!(!unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW) }.is_null());
                test();
            },
        )
    })
}

fn identity(rank: u32) -> Identity {
    Identity { world: 1, rank }
}

fn config(rank: u32) -> Config {
    Config {
        me: identity(rank),
        interfaces: InterfaceFilter::new("lo"),
        timeout: Duration::from_secs(1),
    }
}

fn ends<const N: usize>() -> [End; N] {
    std::array::from_fn(|rank| End {
        transport: Ofi::open(config(rank as u32)).unwrap(),
        sink: Recorder::default(),
    })
}

/// Connects to the address of `to`, once `change` has had its process's part.
fn call_changed(
    ends: &mut [End],
    from: usize,
    to: usize,
    change: impl FnOnce(&mut [u8]),
) -> LinkId {
    let address = ends[to].transport.address();
    let (node, process) = (&address.node.to_vec(), &mut address.process.to_vec());
    change(process);
    ends[from]
        .transport
        .connect(identity(to as u32), Address { node, process })
        .unwrap()
}

fn call(ends: &mut [End], from: usize, to: usize) -> LinkId {
    call_changed(ends, from, to, |_| {})
}

fn write(end: &mut End, link: LinkId, number: u32) -> bool {
    let bytes = pattern(number, end.transport.max_payload());
    end.transport
        .write(link, header(number), Payload::Bytes(&bytes))
        .is_some()
}

fn call_and_exchange(ends: &mut [End; 2]) {
    let links = [call(ends, 0, 1), call(ends, 1, 0)];
    exchange(ends, links);
}

fn packets_cross_in_order_with_their_tickets() {
    call_and_exchange(&mut ends());
}

fn flushed_packets_arrive_though_their_sender_has_gone() {
    let mut ends = ends::<2>();
    let (link, mut sent) = (call(&mut ends, 0, 1), 0);
    drive(&mut ends, |[sender, _]| {
        while sent < 200 && write(sender, link, sent) {
            assert!(!sender.transport.is_flushed(link));
            sent += 1;
        }
        sent == 200 && sender.transport.is_flushed(link)
    });
    let [sender, receiver] = ends;
    drop(sender);
    let mut ends = [receiver];
    drive(&mut ends, |[receiver]| receiver.sink.packets.len() == 200);
    // It has been written to, and has no address to answer to yet.
    assert_eq!(ends[0].transport.link_to(identity(0)), None);
}

fn a_stalled_peer_leaves_buffers_for_the_others() {
    let mut all = ends::<11>();
    let links: Vec<_> = (2..11).map(|to| call(&mut all, 0, to)).collect();
    assert!(links.iter().all(|&link| write(&mut all[0], link, 0)));
    drive(&mut all, |all| {
        links.iter().all(|&link| all[0].transport.is_flushed(link))
    });
    let mut taken = 0;
    for &link in &links {
        taken += (0..100).take_while(|_| write(&mut all[0], link, 0)).count();
    }
    assert_eq!(taken, 256 + 1);
    let [one, other, _stalled @ ..] = all;
    call_and_exchange(&mut [one, other]);
}

fn strangers_are_not_heard_and_harm_nothing() {
    let mut ends = ends::<3>();
    // The process's part is a length, a `sockaddr_in`, the key, and more.
    let mut port = 0;
    let link = call_changed(&mut ends, 2, 1, |process| {
        assert_eq!(process[5..9], Ipv4Addr::LOCALHOST.octets());
        port = u16::from_be_bytes([process[3], process[4]]);
        process[17] ^= 1;
    });
    let mut sent = 0;
    drive(&mut ends, |[.., keyless]| {
        sent += u32::from(sent < 100 && write(keyless, link, sent));
        sent == 100 && keyless.transport.is_flushed(link)
    });
    let stray = |number: u32| {
        let mut stray = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
        stray
            .write_all(&pattern(number, number as usize % 4 * 25))
            .unwrap();
        stray
    };
    let _strays: Vec<_> = (0..12).map(stray).collect();
    let [one, other, _] = ends;
    call_and_exchange(&mut [one, other]);
}

/// Waits as a send does, but without pauses.
fn wait_for_closure<const N: usize>(ends: &mut [End; N], link: LinkId) -> Closure {
    drive(ends, |ends| {
        std::thread::sleep(Duration::from_millis(1));
        ends[0].transport.probe(link);
        !ends[0].sink.closures.is_empty()
    });
    assert!(!ends[0].transport.is_flushed(link) && !write(&mut ends[0], link, 0));
    let (peer, why) = ends[0].sink.closures.remove(0);
    assert_eq!((peer, ends[0].sink.closures.len()), (identity(1), 0));
    why
}

fn a_peer_that_has_gone_is_reported() {
    for has_talked in [false, true] {
        let mut ends = ends();
        if has_talked {
            call_and_exchange(&mut ends);
        }
        let link = call(&mut ends, 0, 1);
        let [mut sender, gone] = ends;
        drop(gone);
        assert!(write(&mut sender, link, 0));
        let why = wait_for_closure(&mut [sender], link);
        assert!(
            matches!(&why, Closure::Unreachable(text) if text.contains("refused")),
            "{why}"
        );
    }
}

fn a_peer_that_only_tcp_reaches_is_given_up() {
    let mut all = ends::<3>();
    // The third end is never driven, so its endpoint takes nothing.
    let deaf = all[2].transport.address().process[..17].to_vec();
    let link = call_changed(&mut all, 0, 1, |process| {
        process[..17].copy_from_slice(&deaf)
    });
    let [mut sender, peer, _deaf] = all;
    assert!(write(&mut sender, link, 0));
    let why = wait_for_closure(&mut [sender, peer], link);
    assert!(
        matches!(&why, Closure::Unreachable(text) if text.contains("answers over TCP")),
        "{why}"
    );
}

fn an_address_of_another_kind_is_refused() {
    let ([mut end, other], tcp) = (ends(), Tcp::listen(config(1)).unwrap());
    let mut refusal = |address| {
        end.transport
            .connect(identity(1), address)
            .unwrap_err()
            .to_string()
    };
    assert!(refusal(tcp.address()).contains("not one of the ofi network"));
    let Address { node, process } = other.transport.address();
    let node = &[&node[..1], b"efa", &node[4..]].concat();
    assert!(refusal(Address { node, process }).contains("provider efa"));
}
