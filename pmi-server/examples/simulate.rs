//! Drives the real servers of a large job in one process, and counts what passes between them.
//!
//!     cargo run --release -p muster-pmi-server --example simulate [NODES [RANKS_PER_NODE [FAN_OUT]]]
//!
//! In each step the ranks send their requests at once. A *round* then delivers every message that is
//! on its way, so the rounds of a step are the longest chain of messages in it.

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use muster_pmi_server::{Action, Config, ConnectionId, Layout, NodeMap, RankSet, Server};

const DEFAULTS: [u32; 3] = [10_000, 96, 32];

/// What a step has cost. An agent's figures count both directions.
#[derive(Debug, Default)]
struct Cost {
    rounds: u32,
    messages: u64,
    most_messages: u64,
    most_bytes: u64,
}

struct Simulation {
    layout: Arc<Layout>,
    servers: Vec<Server>,
    /// By rank.
    connections: Vec<ConnectionId>,
    /// Sender, receiver and message.
    in_flight: Vec<(u32, u32, Vec<u8>)>,
    now: Instant,
}

impl Simulation {
    /// As when `mpiexec` runs on a login node, the root has no ranks.
    fn new(map: NodeMap, fan_out: u32) -> Self {
        let layout = Arc::new(Layout::new(map, fan_out, None));
        let mut connections = Vec::new();
        let servers = (0..layout.agents()).map(|agent| {
            let ranks = layout.ranks_of(agent);
            let config = Config {
                kvs_name: "job".into(),
                app_nums: vec![0; ranks.len()],
                universe_size: None,
                port_ids: Vec::new(),
            };
            let mut server = Server::in_tree(config, layout.clone(), agent);
            connections.extend(ranks.iter().map(|rank| server.connect(rank)));
            server
        });
        let servers = servers.collect();
        Self {
            layout,
            servers,
            connections,
            in_flight: Vec::new(),
            now: Instant::now(),
        }
    }

    /// Each of `ranks` sends its request, and must get one reply that holds `expected`.
    fn step(&mut self, ranks: &RankSet, request: impl Fn(u32) -> String, expected: &str) -> Cost {
        let before: Vec<_> = self.servers.iter().map(Server::traffic).collect();
        let (mut cost, mut replies) = (Cost::default(), 0);
        for rank in ranks.iter() {
            let agent = self.layout.agent_of(self.layout.nodes().node_of(rank));
            let (connection, line) = (self.connections[rank as usize], request(rank) + "\n");
            self.servers[agent as usize].handle_input(self.now, connection, line.as_bytes());
            replies += self.collect(agent, expected);
        }
        while !self.in_flight.is_empty() {
            cost.rounds += 1;
            for (from, to, bytes) in std::mem::take(&mut self.in_flight) {
                let handled = self.servers[to as usize].handle_message(self.now, from, &bytes);
                handled.expect("a server understands its neighbour");
                replies += self.collect(to, expected);
            }
        }
        assert_eq!(replies, ranks.len(), "every rank is answered");
        for (after, before) in self.servers.iter().map(Server::traffic).zip(before) {
            let sent = after.messages_sent - before.messages_sent;
            let messages = sent + after.messages_received - before.messages_received;
            let bytes =
                after.bytes_sent + after.bytes_received - before.bytes_sent - before.bytes_received;
            cost.messages += sent;
            cost.most_messages = cost.most_messages.max(messages);
            cost.most_bytes = cost.most_bytes.max(bytes);
        }
        cost
    }

    /// Carries out the actions of an agent, and counts its replies.
    fn collect(&mut self, from: u32, expected: &str) -> usize {
        let mut replies = 0;
        while let Some(action) = self.servers[from as usize].poll_action() {
            match action {
                Action::Forward { agent, bytes } => self.in_flight.push((from, agent, bytes)),
                Action::Send { bytes, .. } => {
                    let reply = String::from_utf8_lossy(&bytes);
                    assert!(reply.contains(expected), "{reply:?} lacks {expected:?}");
                    replies += 1;
                }
                other => panic!("agent {from} asks for {other:?}"),
            }
        }
        replies
    }
}

/// Gives `None` if no job can have that many ranks.
fn simulate([nodes, per_node, fan_out]: [u32; 3]) -> Option<Vec<(&'static str, Cost)>> {
    let map = NodeMap::parse(&format!("(vector,(0,{nodes},{per_node}))"))?;
    let size = map.rank_count();
    let (world, roots) = (RankSet::all(size), map.first_ranks(size));
    let pair = RankSet::all(size.min(2 * per_node));
    let mut job = Simulation::new(map, fan_out);
    let mut fence = |members: &RankSet, group: &str| {
        let request = |rank| {
            let put =
                format!("cmd=put quiet=1 unlisted=1 kvsname=job key=at-{rank} value={rank:0>96}");
            format!("{put}\ncmd=barrier_in group={group}:1")
        };
        job.step(members, request, "cmd=barrier_out tag=1\n")
    };
    let mut costs = vec![
        ("fence of all ranks", fence(&world, "WORLD")),
        ("fence of each node", fence(&world, "NODE")),
        (
            "fence of two neighbouring nodes",
            fence(&pair, &pair.to_string()),
        ),
        ("fence of the node roots", fence(&roots, &roots.to_string())),
    ];
    // The library's roots form a binomial tree, in which each looks up its parent.
    let look_up = |rank: u32| {
        let node = rank / per_node;
        let owner = (node & node.wrapping_sub(1)) * per_node;
        format!("cmd=get kvsname=job key=at-{owner} owner={owner}")
    };
    costs.push((
        "each root looks up another",
        job.step(&roots, look_up, " value="),
    ));
    let publish = |rank| match rank % per_node {
        0 => format!(
            "cmd=put quiet=1 kvsname=job key=node-{rank} value={rank:0>1000}\ncmd=barrier_in"
        ),
        _ => "cmd=barrier_in".into(),
    };
    costs.push((
        "fence after a plain put per node",
        job.step(&world, publish, "cmd=barrier_out\n"),
    ));
    let get = |_| "cmd=get kvsname=job key=node-0".into();
    costs.push((
        "all ranks get one such value",
        job.step(&world, get, " value="),
    ));
    Some(costs)
}

fn shape() -> Option<[u32; 3]> {
    let mut shape = DEFAULTS;
    for (index, argument) in std::env::args().skip(1).enumerate() {
        *shape.get_mut(index)? = argument.parse().ok().filter(|&number| number > 0)?;
    }
    Some(shape)
}

fn main() -> ExitCode {
    let Some((shape, costs)) = shape().and_then(|shape| Some((shape, simulate(shape)?))) else {
        eprintln!("usage: simulate [NODES [RANKS_PER_NODE [FAN_OUT]]], with at most 2^24 ranks");
        return ExitCode::FAILURE;
    };
    let [nodes, per_node, fan_out] = shape;
    println!("{nodes} nodes of {per_node} ranks, fan-out {fan_out}\n");
    println!(
        "{:33} {:>6} {:>9} {:>23} {:>9}",
        "step", "rounds", "messages", "busiest agent: messages", "bytes"
    );
    for (
        name,
        Cost {
            rounds,
            messages,
            most_messages,
            most_bytes,
        },
    ) in costs
    {
        println!("{name:33} {rounds:6} {messages:9} {most_messages:23} {most_bytes:9}");
    }
    ExitCode::SUCCESS
}

#[test]
fn a_fence_takes_two_rounds_per_level_and_no_agent_is_busier_in_a_larger_job() {
    for (nodes, levels) in [(4, 1), (20, 2), (84, 3), (340, 4)] {
        let costs = simulate([nodes, 8, 4]).unwrap();
        let [world, node, _, roots, ..] = &costs[..] else {
            unreachable!()
        };
        for (name, cost) in [world, roots] {
            assert_eq!(
                (cost.rounds, cost.messages),
                (2 * levels, 2 * u64::from(nodes)),
                "{name}"
            );
            assert!(
                cost.most_messages <= 2 * (4 + 1) && cost.most_bytes <= 120,
                "{name}: {cost:?}"
            );
        }
        assert_eq!(node.1.messages, 0);
    }
}
