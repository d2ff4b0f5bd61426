//! Jobs on several nodes.

use std::time::Instant;

use muster_pmi_server::{GarbledMessage, Layout, NodeMap, RankSet};

use crate::job::{Job, NOTHING};

/// Two ranks on each of six nodes. Agent `n + 1` serves node `n`, and the tree is 0(1(2 3) 4(5 6)).
fn six_nodes() -> Job {
    Job::spread(&[0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5], 2, None)
}

fn barrier(job: &mut Job, members: &str) {
    let (ranks, line) = (
        RankSet::parse(members).unwrap(),
        format!("cmd=barrier_in group={members}:1"),
    );
    let mut replies: Vec<_> = ranks.iter().map(|rank| job.send(rank, &line)).collect();
    assert_eq!(replies.pop().unwrap().len(), ranks.len());
    assert_eq!(replies.concat(), NOTHING);
}

fn put(job: &mut Job, rank: u32, fields: &str) {
    assert_eq!(
        job.send(rank, &format!("cmd=put quiet=1 kvsname=job {fields}")),
        NOTHING
    );
}

fn get(job: &mut Job, rank: u32, fields: &str) -> Option<String> {
    let [reply] = &job.send(rank, &format!("cmd=get kvsname=job {fields}"))[..] else {
        panic!("not one reply");
    };
    reply.split_once(" value=").map(|(_, value)| value.into())
}

fn total(job: &Job) -> u64 {
    job.messages().iter().sum()
}

#[test]
fn every_tree_holds_each_node_once_and_is_as_low_as_its_fan_out_allows() {
    for (nodes, fan_out) in (1..40).flat_map(|nodes| (2..6).map(move |fan_out| (nodes, fan_out))) {
        for root_node in [None, Some(0), Some(nodes / 2)] {
            let map = NodeMap::from_nodes(&Vec::from_iter(0..nodes)).unwrap();
            let layout = Layout::new(map, fan_out, root_node);
            assert!((0..nodes).all(|node| layout.node_of(layout.agent_of(node)) == Some(node)));
            let (mut level, mut reached, mut room) = (vec![0], 0, 1);
            loop {
                reached += level.len() as u32;
                for &agent in &level {
                    assert!(layout.children(agent).count() <= fan_out as usize);
                    assert!(
                        layout
                            .children(agent)
                            .all(|child| layout.parent(child) == Some(agent))
                    );
                }
                let next: Vec<_> = level
                    .iter()
                    .flat_map(|&agent| layout.children(agent))
                    .collect();
                if next.is_empty() {
                    break;
                }
                assert!(room < layout.agents(), "a lower tree would do");
                (level, room) = (next, room * fan_out + 1);
            }
            assert_eq!(reached, nodes + u32::from(root_node.is_none()));
        }
    }
}

#[test]
fn a_barrier_costs_two_messages_on_each_link_between_its_members_and_none_elsewhere() {
    for (members, messages) in [
        ("2-3", [0, 0, 0, 0, 0, 0, 0]),
        ("2,4-5", [0, 2, 1, 1, 0, 0, 0]),
        ("6,8", [0, 0, 0, 0, 1, 1, 0]),
        ("2,11", [2, 2, 1, 0, 2, 0, 1]),
        ("0-11", [2, 3, 1, 1, 3, 1, 1]),
    ] {
        let mut job = six_nodes();
        barrier(&mut job, members);
        assert_eq!(job.messages(), messages, "{members}");
        assert_eq!(job.next_deadline(), None);
    }
}

#[test]
fn a_node_barrier_has_the_senders_node_for_members() {
    let mut job = Job::spread(&[0, 1, 0, 1], 2, Some(1));
    assert_eq!(job.send(0, "cmd=barrier_in group=NODE:5"), NOTHING);
    assert_eq!(job.send(1, "cmd=barrier_in group=NODE:5"), NOTHING);
    let replies = job.send(2, "cmd=barrier_in group=NODE:5");
    assert_eq!(
        replies,
        ["0< cmd=barrier_out tag=5", "2< cmd=barrier_out tag=5"]
    );
    assert_eq!((job.advance(1000).len(), total(&job)), (0, 0));
}

#[test]
fn a_member_that_exits_on_a_node_where_nobody_waits_is_found() {
    let stranded = ["rank 11 exited after finalizing MPI, while rank 2 waits for it in a barrier"];
    let mut job = six_nodes();
    job.send(11, "cmd=finalize");
    job.exit(11);
    assert_eq!(total(&job), 0);
    job.send(2, "cmd=barrier_in group=2,11:0");
    assert_eq!(job.advance(200), stranded);

    let mut job = six_nodes();
    job.send(2, "cmd=barrier_in group=2,11:0");
    job.send(11, "cmd=finalize");
    assert_eq!(job.advance(1 << 30), NOTHING);
    assert_eq!(job.exit(11), stranded);
}

#[test]
fn those_who_are_waited_for_are_known_across_nodes() {
    let mut job = six_nodes();
    for rank in [0, 1, 2, 7, 10, 11] {
        job.send(rank, "cmd=barrier_in");
    }
    assert_eq!(job.waiting_for(10).unwrap(), "3-6,8-9");
    assert_eq!(job.waiting_for(3), None);
}

#[test]
fn a_value_is_fetched_from_its_owner_with_no_barrier_and_only_once_per_node() {
    let mut job = six_nodes();
    assert_eq!(get(&mut job, 2, "key=a owner=11"), None);
    put(&mut job, 11, "unlisted=1 key=a value=x y");
    assert_eq!(get(&mut job, 2, "key=a owner=11").unwrap(), "x y");
    assert_eq!(total(&job), 16);
    assert_eq!(get(&mut job, 3, "key=a owner=11").unwrap(), "x y");
    assert_eq!(total(&job), 16);
    barrier(&mut job, "0-11");
    assert_eq!(get(&mut job, 2, "key=a"), None);
    let actions = job.send(0, "cmd=get kvsname=job key=a owner=12");
    assert!(actions[0].ends_with("a job of size 12 has no rank 12"));
}

#[test]
fn a_plain_get_finds_what_was_put_before_a_barrier_and_is_cached() {
    let mut job = six_nodes();
    for rank in 0..12 {
        put(
            &mut job,
            rank,
            &format!("key=k{rank} value={}", "v".repeat(500 + rank as usize)),
        );
    }
    barrier(&mut job, "0-11");
    assert!(
        job.servers
            .iter()
            .all(|server| server.traffic().bytes_sent < 100)
    );
    for asker in 0..12 {
        let before = total(&job);
        for owner in 0..12 {
            assert_eq!(
                get(&mut job, asker, &format!("key=k{owner}"))
                    .unwrap()
                    .len(),
                500 + owner
            );
        }
        assert_eq!(total(&job) == before, asker % 2 == 1);
    }
    let before = total(&job);
    assert_eq!(get(&mut job, 4, "key=PMI_hwloc_xmlfile"), None);
    assert_eq!(get(&mut job, 4, &format!("key={}", "k".repeat(5000))), None);
    assert_eq!(total(&job), before);
    assert_eq!(get(&mut job, 4, "key=absent"), None);
}

#[test]
fn the_newest_put_wins_whichever_nodes_had_the_key() {
    let mut job = six_nodes();
    for writer in [2, 2, 11, 0, 4, 6, 2, 8, 10, 3] {
        let value = format!("{}", total(&job));
        put(&mut job, writer, &format!("key=a value={value}"));
        barrier(&mut job, "0-11");
        for reader in 0..12 {
            assert_eq!(get(&mut job, reader, "key=a").unwrap(), value);
        }
    }
}

#[test]
fn a_put_is_visible_through_a_chain_of_barriers() {
    let mut job = six_nodes();
    put(&mut job, 2, "key=a value=1");
    barrier(&mut job, "2,4");
    barrier(&mut job, "4,10");
    assert_eq!(get(&mut job, 10, "key=a").unwrap(), "1");
}

#[test]
fn requests_behind_one_that_left_the_node_keep_their_order() {
    let mut job = six_nodes();
    put(&mut job, 11, "key=a value=1");
    job.holds_messages = true;
    let requests = "cmd=get kvsname=job key=a owner=11\ncmd=get_appnum";
    assert_eq!(
        [job.send(2, requests), job.send(3, requests)].concat(),
        NOTHING
    );
    let mut replies = job.carry_all();
    replies.retain(|reply| reply.starts_with('3'));
    assert_eq!(
        replies,
        [
            "3< cmd=get_result rc=0 msg=success value=1",
            "3< cmd=appnum rc=0 appnum=1"
        ]
    );
    assert_eq!(total(&job), 8, "the two share a trip");
}

#[test]
fn more_keys_than_fit_a_message_all_arrive() {
    let mut job = six_nodes();
    for number in 0..2000 {
        put(&mut job, 2, &format!("key={number:060} value={number}"));
    }
    barrier(&mut job, "2,11");
    for number in 0..2000 {
        assert_eq!(
            get(&mut job, 11, &format!("key={number:060}")),
            Some(number.to_string())
        );
    }
}

#[test]
fn service_names_are_the_same_on_every_node() {
    let mut job = six_nodes();
    for (rank, request, ending) in [
        (2, "publish_name service=s port=p", "msg=success"),
        (11, "publish_name service=s port=q", "msg=already_present"),
        (6, "lookup_name service=s", "port=p"),
        (8, "unpublish_name service=s", "msg=success"),
        (6, "lookup_name service=s", "msg=not_found"),
        (
            6,
            &format!("publish_name service=s port={:2000}x", ""),
            "msg=value_too_long",
        ),
    ] {
        let replies = job.send(rank, &format!("cmd={request}"));
        assert!(replies[0].ends_with(ending), "{replies:?}");
    }
}

#[test]
fn a_mapping_too_long_for_a_value_reaches_only_musters_client() {
    let mapping = get(&mut six_nodes(), 5, "key=PMI_process_mapping");
    assert_eq!(mapping.unwrap(), "(vector,(0,6,2))");
    let mut job = Job::spread(&[0, 1].repeat(200), 2, None);
    assert_eq!(get(&mut job, 5, "key=PMI_process_mapping"), None);
    let replies = job.send(5, "cmd=init pmi_version=1 pmi_subversion=1 muster=1");
    assert!(replies[4].ends_with(&format!("value=(vector{})", ",(0,2,1)".repeat(200))));
}

#[test]
fn garbled_messages_and_strangers_are_refused() {
    let receive =
        |from, bytes: &[u8]| six_nodes().servers[1].handle_message(Instant::now(), from, bytes);
    assert_eq!(receive(2, b"\0h\x01a"), Ok(()));
    for (from, bytes) in [
        (4, &b"\0h\x01a"[..]),
        (99, b"\0h\x01a"),
        (0, b"\0h\x01a"),
        (2, b""),
        (2, b"\0h\x02a"),
        (2, b"\0y\x07\x00"),
        (2, b"\0A\x00\x01\x00\x0d\x01"),
        (0, b"\0R\x00\x01\x00\x0c\x01"),
    ] {
        assert_eq!(receive(from, bytes), Err(GarbledMessage), "{bytes:?}");
    }
}
