//! Barriers, and what exits and time do to them.

use crate::job::{Job, NOTHING};

#[test]
fn each_member_is_answered_in_the_form_that_it_used() {
    let mut job = Job::new(4);
    assert_eq!(job.send(0, "cmd=barrier_in"), NOTHING);
    assert_eq!(job.send(1, "cmd=barrier_in group=WORLD:0"), NOTHING);
    assert_eq!(job.send(2, "cmd=barrier_in group=NODE:0"), NOTHING);
    assert_eq!(
        job.send(3, "cmd=barrier_in group=3,1,2,0:0"),
        [
            "0< cmd=barrier_out",
            "1< cmd=barrier_out tag=0",
            "2< cmd=barrier_out tag=0",
            "3< cmd=barrier_out tag=0"
        ]
    );
}

#[test]
fn those_who_ask_get_the_same_number_for_a_round_and_another_for_the_next() {
    let mut job = Job::new(3);
    for round in [3, 6] {
        assert_eq!(job.send(0, "cmd=barrier_in numbered=1"), NOTHING);
        assert_eq!(job.send(1, "cmd=barrier_in"), NOTHING);
        assert_eq!(
            job.send(2, "cmd=barrier_in numbered=1"),
            [
                format!("0< cmd=barrier_out round={round}"),
                "1< cmd=barrier_out".into(),
                format!("2< cmd=barrier_out round={round}")
            ]
        );
    }
}

#[test]
fn tagged_barriers_overlap_and_other_requests_go_on() {
    let mut job = Job::new(3);
    let replies = job.send(
        0,
        "cmd=barrier_in group=0,1:1\ncmd=barrier_in group=2,0:2\ncmd=get_appnum",
    );
    assert_eq!(replies, ["0< cmd=appnum rc=0 appnum=0"]);
    assert_eq!(job.waiting_for(0).unwrap(), "1-2");
    assert_eq!(job.waiting_for(1), None);
    assert_eq!(
        job.send(2, "cmd=barrier_in group=0,2:2"),
        ["0< cmd=barrier_out tag=2", "2< cmd=barrier_out tag=2"]
    );
    assert_eq!(job.send(1, "cmd=barrier_in group=0,1:3"), NOTHING);
    assert_eq!(
        job.send(1, "cmd=barrier_in group=0,1:1"),
        ["0< cmd=barrier_out tag=1", "1< cmd=barrier_out tag=1"]
    );
}

#[test]
fn a_rank_that_no_barrier_includes_may_exit() {
    let mut job = Job::new(3);
    assert_eq!(job.send(0, "cmd=barrier_in group=0,2:0"), NOTHING);
    assert_eq!(job.exit(1), NOTHING);
    assert_eq!(job.send(2, "cmd=barrier_in group=0,2:0").len(), 2);
}

#[test]
fn an_exit_fails_the_job_once_whether_the_waiters_come_before_or_after() {
    let mut job = Job::new(3);
    job.send(0, "cmd=barrier_in");
    job.send(2, "cmd=barrier_in");
    assert_eq!(
        job.exit(1),
        ["rank 1 exited without initializing MPI, while rank 0 waits for it in a barrier"]
    );

    let mut job = Job::new(3);
    job.send(1, "cmd=finalize");
    assert_eq!(job.exit(1), NOTHING);
    let actions = job.send(2, "cmd=barrier_in");
    assert_eq!(
        actions,
        ["rank 1 exited after finalizing MPI, while rank 2 waits for it in a barrier"]
    );
}

#[test]
fn nobody_is_stranded_if_the_waiter_has_exited_too() {
    let mut job = Job::new(2);
    job.send(0, "cmd=barrier_in");
    assert_eq!(job.exit(0), NOTHING);
    assert_eq!(job.exit(1), NOTHING);
}

#[test]
fn a_rank_cannot_pile_up_barriers_without_end() {
    let mut job = Job::new(2);
    assert_eq!(
        job.send_bytes(0, "cmd=barrier_in\n".repeat(4096).as_bytes()),
        NOTHING
    );
    assert!(job.send(0, "cmd=barrier_in")[0].ends_with("at most 4096 barriers at once"));
}

#[test]
fn a_timeout_too_long_for_the_clock_is_harmless() {
    let mut job = Job::new(2);
    assert_eq!(
        job.send(0, &format!("cmd=barrier_in timeout_ms={}", u64::MAX)),
        NOTHING
    );
    assert_eq!(job.advance(1 << 40), NOTHING);
    assert_eq!(job.send(1, "cmd=barrier_in").len(), 2);
}

/// At a cost per arrival that grew with the job, this would take hours.
#[test]
fn a_hundred_thousand_ranks_pass_a_barrier() {
    let mut job = Job::new(100_000);
    let released = (0..100_000).map(|rank| job.send(rank, "cmd=barrier_in").len());
    assert!(released.eq(std::iter::repeat_n(0, 99_999).chain([100_000])));
}

#[test]
fn the_longest_list_fits_a_line() {
    let mut job = Job::new(20_000);
    let ranks: Vec<String> = (0..20_000).rev().map(|rank| rank.to_string()).collect();
    assert_eq!(
        job.send(5, &format!("cmd=barrier_in group={}:1", ranks.join(","))),
        NOTHING
    );
    assert_eq!(job.waiting_for(5).unwrap(), "0-4,6-19999");
}
