//! PMI-2.

use muster_pmi_server::Stage;

use crate::job::{Job, NOTHING};

/// Ranks 0 and 1 share a node, and rank 2 has another.
fn started() -> Job {
    let mut job = Job::spread(&[0, 0, 1], 2, Some(0));
    for rank in 0..3 {
        let reply = format!("{rank}< cmd=response_to_init rc=0 pmi_version=2 pmi_subversion=0");
        assert_eq!(
            job.send(rank, "cmd=init pmi_version=2 pmi_subversion=0"),
            [reply]
        );
    }
    job
}

/// Sends a message byte by byte. Gives the replies without their lengths, which it checks.
fn send(job: &mut Job, rank: u32, message: &str) -> Vec<String> {
    let framed = format!("{:6}{message}", message.len());
    let actions = framed
        .bytes()
        .flat_map(|byte| job.send_bytes(rank, &[byte]));
    let unframe = |action: String| match action.split_once("< ") {
        Some((rank, reply)) => {
            assert_eq!(reply[..6].trim().parse(), Ok(reply.len() - 6));
            format!("{rank}< {}", &reply[6..])
        }
        None => action,
    };
    actions.map(unframe).collect()
}

#[test]
fn values_cross_nodes_in_a_fence_and_keep_their_semicolons() {
    let mut job = started();
    let replies = send(&mut job, 2, "cmd=kvs-put;thrid=7;key=a;value=x;;y z=1;;;");
    assert_eq!(replies, ["2< cmd=kvs-put-response;thrid=7;rc=0;"]);
    let fenced = [0, 1, 2].map(|rank| send(&mut job, rank, "cmd=kvs-fence;").len());
    assert_eq!(fenced, [0, 0, 3]);
    let replies = send(&mut job, 0, "cmd=kvs-get;jobid=job;srcid=-1;key=a;");
    assert_eq!(
        replies,
        ["0< cmd=kvs-get-response;rc=0;found=TRUE;value=x;;y z=1;;;"]
    );
    let replies = send(&mut job, 0, "cmd=kvs-get;jobid=;srcid=2;key=b;");
    assert_eq!(replies, ["0< cmd=kvs-get-response;rc=0;found=FALSE;"]);
}

#[test]
fn a_node_attribute_is_waited_for_and_stays_on_its_node() {
    let mut job = started();
    assert_eq!(
        send(&mut job, 1, "cmd=info-getnodeattr;key=a;wait=TRUE;"),
        NOTHING
    );
    assert_eq!(
        send(&mut job, 0, "cmd=info-putnodeattr;key=a;value=1;"),
        [
            "1< cmd=info-getnodeattr-response;rc=0;found=TRUE;value=1;",
            "0< cmd=info-putnodeattr-response;rc=0;"
        ]
    );
    let replies = send(&mut job, 2, "cmd=info-getnodeattr;key=a;wait=FALSE;");
    assert_eq!(
        replies,
        ["2< cmd=info-getnodeattr-response;rc=0;found=FALSE;"]
    );
}

#[test]
fn finalize_and_exits_count_as_in_pmi_1() {
    let mut job = started();
    assert_eq!(job.servers[0].stage(1), Stage::Initialized);
    send(&mut job, 1, "cmd=finalize;");
    job.exit(1);
    assert_eq!(
        send(&mut job, 0, "cmd=kvs-fence;"),
        ["rank 1 exited after finalizing MPI, while rank 0 waits for it in a barrier"]
    );
}

#[test]
fn spawn_is_refused_and_a_bad_message_fails_the_job() {
    let replies = send(&mut started(), 0, "cmd=spawn;ncmds=1;");
    assert_eq!(
        replies,
        ["0< cmd=spawn-response;rc=1;errmsg=not_supported;"]
    );
    for (bytes, problem) in [
        ("10    cmd=dance;", "unknown command"),
        ("12    cmd=kvs-put;", "it has no key field"),
        ("9     cmd=abort", "it is not cmd=NAME"),
        ("0     ", "it is not cmd=NAME"),
        ("cmd=finalize\n", "it is no PMI-2 length"),
        ("999999", "oversized"),
    ] {
        let actions = started().send_bytes(0, bytes.as_bytes());
        assert!(
            actions[0].starts_with("rank 0 sent") && actions[0].contains(problem),
            "{actions:?}"
        );
    }
}
