//! Everything but barriers.

use muster_pmi_server::Stage;

use crate::job::{Job, NOTHING};

const INIT: &str = "cmd=init pmi_version=1 pmi_subversion=1";

#[test]
fn pipelined_requests_are_answered_in_order() {
    let requests = "cmd=init pmi_version=1 pmi_subversion=0\ncmd=get_maxes\ncmd=get_appnum\n\
        cmd=get_my_kvsname\ncmd=get kvsname=job key=PMI_process_mapping\ncmd=get_universe_size\ncmd=finalize";
    assert_eq!(
        Job::new(3).send(2, requests),
        [
            "2< cmd=response_to_init rc=0 pmi_version=1 pmi_subversion=2",
            "2< cmd=maxes rc=0 kvsname_max=256 keylen_max=64 vallen_max=1024",
            "2< cmd=appnum rc=0 appnum=1",
            "2< cmd=my_kvsname rc=0 kvsname=job",
            "2< cmd=get_result rc=0 msg=success value=(vector,(0,1,3))",
            "2< cmd=universe_size rc=0 size=9",
            "2< cmd=finalize_ack rc=0",
        ]
    );
}

#[test]
fn init_may_repeat_and_the_stage_follows() {
    let mut job = Job::new(1);
    assert_eq!(job.servers[0].stage(0), Stage::Uninitialized);
    for (line, stage) in [
        (INIT, Stage::Initialized),
        (INIT, Stage::Initialized),
        ("cmd=finalize", Stage::Finalized),
        (INIT, Stage::Initialized),
    ] {
        assert!(job.send(0, line)[0].contains("rc=0"));
        assert_eq!(job.servers[0].stage(0), stage);
    }
}

#[test]
fn an_unknown_version_is_declined_with_the_version_on_offer() {
    let mut job = Job::new(1);
    let replies = job.send(0, "cmd=init pmi_version=3 pmi_subversion=0");
    assert_eq!(
        replies,
        ["0< cmd=response_to_init rc=-1 pmi_version=1 pmi_subversion=2"]
    );
    assert_eq!(job.servers[0].stage(0), Stage::Uninitialized);
}

#[test]
fn the_store_and_the_names_keep_their_rules() {
    let mut job = Job::new(2);
    job.servers[0].preset("PMI_kinds", "system").unwrap();
    assert_eq!(
        job.servers[0].preset("PMI_kinds", "a\ncmd=x"),
        Err("invalid_value")
    );
    let long_key = format!("put kvsname=job key={} value=1", "k".repeat(65));
    let long_value = format!("put kvsname=job key=a value={}", "v".repeat(1025));
    let steps = [
        ("get kvsname=job key=a", "get_result rc=1 msg=not_found"),
        (
            "put kvsname=job key=a value=1",
            "put_result rc=0 msg=success",
        ),
        (
            "put kvsname=job key=a value=b=2",
            "put_result rc=0 msg=success",
        ),
        (
            "put kvsname=other key=a value=3",
            "put_result rc=1 msg=unknown_kvsname",
        ),
        (
            "put kvsname=job key=PMI_kinds value=3",
            "put_result rc=1 msg=reserved_key",
        ),
        (&long_key, "put_result rc=1 msg=invalid_key_length"),
        (&long_value, "put_result rc=1 msg=value_too_long"),
        (
            "get kvsname=job key=a",
            "get_result rc=0 msg=success value=b=2",
        ),
        (
            "get kvsname=other key=a",
            "get_result rc=1 msg=unknown_kvsname",
        ),
        (
            "get kvsname=job key=PMI_kinds",
            "get_result rc=0 msg=success value=system",
        ),
        (
            "publish_name service=a b port=p q",
            "publish_result rc=0 msg=success",
        ),
        (
            "publish_name service=a b port=r",
            "publish_result rc=1 msg=already_present",
        ),
        ("lookup_name service=a", "lookup_result rc=1 msg=not_found"),
        (
            "lookup_name service=a b",
            "lookup_result rc=0 msg=success port=p q",
        ),
        (
            "unpublish_name service=a b",
            "unpublish_result rc=0 msg=success",
        ),
        (
            "unpublish_name service=a b",
            "unpublish_result rc=1 msg=not_found",
        ),
    ];
    for (rank, (request, reply)) in (0..2).cycle().zip(steps) {
        assert_eq!(
            job.send(rank, &format!("cmd={request}")),
            [format!("{rank}< cmd={reply}")]
        );
    }
}

#[test]
fn dead_processes_are_listed_in_order_of_death_as_far_as_a_value_holds() {
    let mut job = Job::new(1000);
    let dead = |job: &mut Job| {
        let reply = job
            .send(0, "cmd=get kvsname=job key=PMI_dead_processes")
            .remove(0);
        reply.split_once("value=").unwrap().1.to_owned()
    };
    job.exit(1);
    assert_eq!(dead(&mut job), "");
    for rank in (2..1000).rev() {
        job.send(rank, INIT);
        job.exit(rank);
    }
    let expected: Vec<String> = (744..1000).rev().map(|rank| rank.to_string()).collect();
    assert_eq!(dead(&mut job), expected.join(","));
}

#[test]
fn mpich_is_known_by_what_it_asks() {
    let mut job = Job::new(1);
    job.send(0, &format!("{INIT} muster=1"));
    assert!(!job.servers[0].expects_every_rank());
    job.send(0, "cmd=get kvsname=job key=PMI_hwloc_xmlfile");
    assert!(job.servers[0].expects_every_rank());
}

#[test]
fn abort_passes_on_its_code_and_a_printable_message() {
    let mut job = Job::new(2);
    assert_eq!(
        job.send(1, "cmd=abort exitcode=7 message=abort"),
        ["rank 1 aborts with 7: None"]
    );
    let actions = job.send(0, "cmd=abort exitcode=0 message=bad\x1bx y=2");
    assert_eq!(actions, ["rank 0 aborts with 0: Some(\"bad x y=2\")"]);
}

#[test]
fn spawn_is_refused_once_and_the_conversation_goes_on() {
    let mut job = Job::new(1);
    let block =
        |number| format!("mcmd=spawn\ntotspawns=2\nspawnssofar={number}\narg1=cmd=abort\nendcmd");
    assert_eq!(job.send(0, &block(1)), NOTHING);
    assert_eq!(
        job.send(0, &block(2)),
        ["0< cmd=spawn_result rc=1 msg=spawn_is_not_supported"]
    );
    assert_eq!(job.send(0, "cmd=finalize"), ["0< cmd=finalize_ack rc=0"]);
}

#[test]
fn a_port_connection_learns_its_rank_from_its_id() {
    let mut job = Job::new(3);
    let client = job.accept();
    assert_eq!(
        job.send(client, "cmd=initack pmiid=1002\ncmd=get_appnum"),
        [
            "3< cmd=initack",
            "3< cmd=set size=3",
            "3< cmd=set rank=2",
            "3< cmd=set debug=0",
            "3< cmd=appnum rc=0 appnum=1"
        ]
    );
}

#[test]
fn the_id_of_a_running_rank_cannot_be_used_again() {
    let mut job = Job::new(3);
    let (rank, child) = (job.accept(), job.accept());
    job.send(
        rank,
        "cmd=initack pmiid=1002\ncmd=init pmi_version=1 pmi_subversion=1",
    );
    let expected = [format!("close {child}")];
    assert_eq!(job.send(child, "cmd=initack pmiid=1002"), expected);
}

#[test]
fn a_stranger_is_shut_out_and_harms_no_job() {
    let mut job = Job::new(2);
    for line in [
        "cmd=initack pmiid=0",
        "cmd=abort exitcode=1",
        "GET / HTTP/1.1",
        &"x".repeat(99_999),
    ] {
        let stranger = job.accept();
        assert_eq!(job.send(stranger, line), [format!("close {stranger}")]);
        assert_eq!(job.send(stranger, "cmd=initack pmiid=1000"), NOTHING);
    }
}

#[test]
fn a_malformed_line_fails_the_job_and_ends_the_conversation() {
    for (line, problem) in [
        (&b""[..], "it does not start with cmd="),
        (b"hello cmd=finalize", "it does not start with cmd="),
        (b"cmd=dance", "unknown command"),
        (b"cmd=\xff", "it is not text"),
        (b"cmd=put kvsname=job key=a value=\0", "it is not text"),
        (b"cmd=put kvsname=job key=a", "it has no value field"),
        (
            b"cmd=put quiet=1 kvsname=job key=PMI_a value=1",
            "reserved key",
        ),
        (
            b"cmd=init pmi_version=one pmi_subversion=1",
            "pmi_version is not a valid number",
        ),
        (b"cmd=barrier_in group=1,,0:0", "RANK,RANK,...:TAG"),
        (b"cmd=barrier_in group=-1,1:0", "RANK,RANK,...:TAG"),
        (
            b"cmd=barrier_in group=0-4294967295:0",
            "a job of size 2 has no rank 4294967295",
        ),
        (
            b"cmd=barrier_in group=0:0",
            "the group leaves out the sender, rank 1",
        ),
        (
            b"mcmd=spawn\nendcmd",
            "the spawn lacks spawnssofar or totspawns",
        ),
    ] {
        let mut job = Job::new(2);
        let actions = job.send_bytes(1, &[line, b"\ncmd=get_maxes\n"].concat());
        let [failure] = &actions[..] else {
            panic!("{actions:?}")
        };
        assert!(
            failure.starts_with("rank 1 sent a malformed PMI line") && failure.ends_with(problem),
            "{failure}"
        );
        assert_eq!(job.send(1, "cmd=get_maxes"), NOTHING);
    }
}

#[test]
fn an_oversized_line_fails_the_job_before_it_ends() {
    let mut job = Job::new(2);
    assert_eq!(job.send_bytes(0, &[b'x'; 16_402]), NOTHING);
    assert_eq!(
        job.send_bytes(0, b"x"),
        ["rank 0 sent an oversized PMI line (the limit is 16402 bytes)"]
    );
}
