//! Ranks of one protocol must choose the same algorithm, whatever their release.

use std::fmt::Write;

use super::super::schedule::Route;
use super::super::{exchange, hierarchy, reduce, rooted};
use super::world::{FakeWire, group, on_nodes};
use super::*;
use crate::ContextId;

const CALLS: [&str; 7] = [
    "barrier",
    "bcast",
    "gather",
    "allgather",
    "alltoall",
    "allreduce",
    "scan",
];

async fn run(route: Route<FakeWire>, name: &str, (rank, size): (usize, usize), count: usize) {
    let counts = Counts::new(size, count, true, 0);
    let [mut one, mut all, mut more] =
        [count, counts.total(), counts.total()].map(|words| Data::blank(0, words));
    let mut call = match name {
        "barrier" => Collective::Barrier,
        "bcast" => Collective::bcast(one.recv(), rank, 1),
        "gather" if rank == 1 => Collective::GatherRoot {
            send: None,
            recv: all.recv_parts(&counts),
        },
        "gather" => Collective::Gather {
            send: one.send(),
            root: 1,
            even: true,
        },
        "allgather" => Collective::Allgather {
            send: None,
            recv: all.recv_parts(&counts),
        },
        "alltoall" => Collective::Alltoall {
            send: Some(more.send_parts(&counts)),
            recv: all.recv_parts(&counts),
        },
        "allreduce" => Collective::Allreduce(operands(&mut one, None)),
        _ => Collective::Scan(operands(&mut one, None)),
    };
    route.run(&mut call).await.unwrap();
}

#[test]
fn promised_collectives_send_the_same_messages() {
    let thresholds = [
        exchange::LONGEST_GATHERED_PART,
        exchange::LONGEST_SHUFFLED_PART,
        hierarchy::LONGEST_BUNDLED_PART,
        reduce::PASS_LEN,
        reduce::SHORTEST_SLICE,
        rooted::LONGEST_RELAYED_PART,
        rooted::SEGMENT_LEN,
    ];
    let mut text = format!("thresholds {thresholds:?}\n");
    for name in CALLS {
        for (size, nodes, count) in [(4, 1, 2), (9, 1, 2), (5, 1, 3000), (9, 3, 2)] {
            let body = async |route, rank| run(route, name, (rank, size), count).await;
            let mut traffic = match nodes {
                1 => group(size, body),
                _ => on_nodes(&Vec::from_iter((0..nodes).cycle().take(size)), body),
            };
            traffic.delivered.sort();
            let routes = ContextId::from_bits(0).derive(&traffic.delivered).to_bits();
            let case = format!("{name} of {count} words, {size} ranks on {nodes} nodes");
            writeln!(text, "{case}: {} bytes by routes {routes:x}", traffic.bytes).unwrap();
        }
    }
    fuzz::pin(muster_shm::PROTOCOL, "collectives", &text);
}
