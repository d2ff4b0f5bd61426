//! Damaged conversations, from ranks and from other agents.

use std::iter::from_fn;
use std::time::{Duration, Instant};

use fuzz::{Fuzzer, assert_linear, numbered};
use muster_pmi_server::{Action, Waits};

use crate::job::Job;

const PMI1: &str = "cmd=init pmi_version=1 pmi_subversion=1 muster=1
cmd=put kvsname=job key=a value=b
cmd=barrier_in group=0-2:7 timeout_ms=10 fallible=1
cmd=get kvsname=job key=a owner=2
cmd=publish_name service=s port=p
cmd=lookup_name service=s
cmd=report last=1 piece={}
mcmd=spawn
nprocs=1
totspawns=1
spawnssofar=1
endcmd
cmd=barrier_in
cmd=finalize
";

const PMI2: [&str; 7] = [
    "cmd=fullinit;thrid=1;",
    "cmd=kvs-put;key=a;value=b;;c;",
    "cmd=info-putnodeattr;key=n;value=1;",
    "cmd=info-getnodeattr;key=n;wait=TRUE;",
    "cmd=kvs-get;jobid=job;key=a;",
    "cmd=name-publish;name=s;port=p;",
    "cmd=kvs-fence;",
];

/// Agent 1 stands between the other two.
fn chain() -> Job {
    Job::spread(&[0, 1, 2], 1, Some(0))
}

/// Every rank says the same, and one is left in a barrier. The servers must never garble what they
/// tell each other, which `Job` checks.
fn converse(bytes: &[u8]) -> Option<()> {
    let mut job = chain();
    let mut actions = Vec::from_iter((0..3).flat_map(|rank| job.send_bytes(rank, bytes)));
    actions.extend(job.advance(1000));
    job.waiting_for(0);
    job.exit(2);
    actions
        .iter()
        .all(|it| !it.starts_with("rank "))
        .then_some(())
}

#[test]
fn fuzz_pmi1_conversations() {
    let words = [
        "WORLD",
        "NODE",
        "abort",
        "ties",
        "initack pmiid=1001",
        " quiet=1",
        " unlisted=1",
    ];
    Fuzzer::new([PMI1]).words(words).slowness(3).bytes(converse);
}

#[test]
fn fuzz_pmi2_conversations() {
    let words = [
        "abort",
        "finalize",
        "job-getid",
        "getjobattr",
        "lookup",
        "unpublish",
    ];
    // A length that no longer fits would end every conversation at its first mutation.
    Fuzzer::new([PMI2.join("\n")])
        .words(words)
        .slowness(3)
        .text(|text| {
            let framed = text.lines().map(|line| format!("{:6}{line}", line.len()));
            let init = String::from("cmd=init pmi_version=2 pmi_subversion=0\n");
            converse((init + &String::from_iter(framed)).as_bytes())
        });
}

#[test]
fn fuzz_messages_between_agents() {
    // Each starts with its sender. Rank 1 waits in a barrier of all, and for the answer to query 0.
    let samples: [&[u8]; 5] = [
        b"\x02\0h\x01aA\0\x01\0\x03\x01S\0\x01\0\x03\x01C\0\x01\0\x03\x01",
        b"\x02\0g\x01a\x07f\0\x01a\x08p\x01s\x01p\x09l\x01s\x0au\x01s\x0b",
        b"\x02\0L\x02\x01\0\x01\0\x03\x01",
        b"\0\0y\0\x01vs\x01aW\0\x01\0\x03\x01D\0\x01\0\x03\x01",
        b"\0\0n\0\x02no",
    ];
    Fuzzer::new(samples).words(["R", "D", "W"]).bytes(|bytes| {
        let (&from, message) = bytes.split_first()?;
        let mut job = chain();
        job.holds_messages = true;
        job.send(1, "cmd=barrier_in\ncmd=get kvsname=job key=a");
        let (server, now) = (&mut job.servers[1], Instant::now());
        server.handle_message(now, from.into(), message).ok()?;
        server.handle_timeout(now + Duration::from_secs(1));
        for action in from_fn(|| server.poll_action()) {
            assert!(!matches!(action, Action::Forward { agent, .. } if agent != 0 && agent != 2));
        }
        Some(())
    });
}

#[test]
fn fuzz_waits() {
    let mut job = Job::new(9);
    job.send(0, "cmd=barrier_in\ncmd=barrier_in group=0,2,4,7-8:5");
    // Every other one of the most ranks takes 8 bytes, in several vectors.
    let fuzzer = Fuzzer::new([job.servers[0].waits()])
        .allow_mib(600)
        .slowness(10);
    fuzzer.bytes(|bytes| {
        Waits::parse(bytes)
            .ok()
            .map(|waits| drop(waits.waiting_for(0)))
    });
}

#[test]
fn a_conversation_costs_in_proportion_to_its_length() {
    let turn = "cmd=put kvsname=job key=k{} value=v\ncmd=get kvsname=job key=k{} owner=0\n";
    let conversation = |turns| numbered(turn, turns);
    assert_linear(100, conversation, |text| converse(text.as_bytes()).unwrap());
}
