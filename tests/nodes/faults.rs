//! Signals, and the death of a rank, an agent or the launcher.

use std::thread::sleep;
use std::time::Duration;

use libc::{SIGCONT, SIGKILL, SIGSTOP, SIGTERM, SIGTSTP};
use support::Running;
use support::process::{assert_all_end, descendants, eventually, signal};

use crate::on_chain;
use crate::shell::{SOON, assert_message, process_status};

struct Idle {
    job: Running,
    /// By rank, its process and that of its agent.
    ranks: Vec<u32>,
    agents: Vec<u32>,
    /// With a child of each rank.
    everything: Vec<u32>,
}

fn idle(flags: &str, setup: &str) -> Idle {
    let script = format!("{setup}\nsleep 999 & echo $rank $$ $PPID; wait");
    let job = on_chain(flags, &script).spawn();
    let mut lines = job.wait_for_lines(4);
    lines.sort();
    let column = |index| {
        let field = |line: &String| line.split(' ').nth(index).unwrap().parse().unwrap();
        lines.iter().map(field).collect()
    };
    Idle {
        ranks: column(1),
        agents: column(2),
        everything: descendants(job.pid()),
        job,
    }
}

impl Idle {
    #[track_caller]
    fn assert_ends(self, status: i32, message: &str) {
        assert_message(&self.job.wait(), status, message);
        assert_all_end(&self.everything);
    }
}

#[test]
fn a_killed_rank_ends_every_node() {
    let idle = idle("", "");
    signal(idle.ranks[3], SIGKILL);
    idle.assert_ends(137, "rank 3 on c was killed by SIGKILL");
}

#[test]
fn a_killed_agent_ends_the_nodes_above_and_below_it() {
    let idle = idle("", "");
    signal(idle.agents[2], SIGKILL);
    idle.assert_ends(1, "lost the agent on b (from a): it was killed by SIGKILL");
}

#[test]
fn an_agent_that_falls_silent_is_given_up() {
    let idle = idle("--network-timeout 1.5", "");
    signal(idle.agents[3], SIGSTOP);
    idle.assert_ends(
        1,
        "lost the agent on c (from b): it has been silent for 1.5 s",
    );
}

#[test]
fn a_silent_agent_does_not_hold_a_job_that_has_failed() {
    let idle = idle("--network-timeout 0", "");
    signal(idle.agents[3], SIGSTOP);
    signal(idle.ranks[0], SIGKILL);
    idle.assert_ends(137, "rank 0 on a was killed by SIGKILL");
}

#[test]
fn a_launcher_that_is_killed_or_falls_silent_takes_everything() {
    for (flags, fate) in [("", SIGKILL), ("--network-timeout 1.5", SIGSTOP)] {
        let idle = idle(flags, "trap '' HUP TERM");
        idle.job.signal(fate);
        assert_all_end(&idle.everything);
    }
}

#[test]
fn a_suspended_job_is_no_partition() {
    let idle = idle("--network-timeout 1.5", "");
    let are_in = |state| {
        let is_in = |&pid: &u32| process_status(pid, "State").starts_with(state);
        eventually(SOON, || idle.ranks.iter().all(is_in))
    };
    idle.job.signal(SIGTSTP);
    assert!(are_in('T'));
    sleep(Duration::from_millis(2500));
    idle.job.signal(SIGCONT);
    assert!(are_in('S'));
    idle.job.signal(SIGTERM);
    idle.assert_ends(143, "the job was ended by SIGTERM");
}

#[test]
fn ranks_that_save_their_work_after_sigterm_make_a_job_that_succeeded() {
    let idle = idle(
        "--grace-period 999",
        "trap 'sleep 1.2; echo saved; exit 0' TERM",
    );
    idle.job.signal(SIGTERM);
    let outcome = idle.job.wait();
    outcome.assert_success().assert_stderr("");
    assert_eq!(outcome.stdout.matches("saved\n").count(), 4);
}

#[test]
fn sigterm_to_an_agent_is_sigterm_to_the_job() {
    let idle = idle("", "");
    signal(idle.agents[2], SIGTERM);
    idle.job.wait().assert_code(143).assert_stderr(
        "mpiexec: the agent on b received SIGTERM\nmpiexec: the job was ended by SIGTERM\n",
    );
    assert_all_end(&idle.everything);
}

#[test]
fn the_time_limit_says_who_waits_for_whom() {
    let outcome = on_chain(
        "--timeout 2",
        "[ $rank = 2 ] && exec sleep 999; init; barrier",
    )
    .run();
    outcome.assert_code(124).assert_stderr(
        "mpiexec: time limit of 2 s reached on 3 nodes\n\
         mpiexec:   ranks 0-1,3 in a start-up or shutdown barrier, waiting for rank 2\n\
         mpiexec:   rank 2 outside MPI, not initialized\n",
    );
}

#[test]
fn nobody_waits_for_a_node_whose_ranks_have_left() {
    let mpich_init = "pmi get_my_kvsname
        pmi get kvsname=${reply##*kvsname=} key=PMI_hwloc_xmlfile; exec sleep 999";
    for wait in ["barrier", mpich_init] {
        let outcome = on_chain("", &format!("[ $rank = 3 ] && exit; init; {wait}")).run();
        assert_message(&outcome, 1, "rank 3 on c exited without initializing MPI");
    }
}

#[test]
fn every_status_is_listed_when_the_others_may_go_on() {
    let outcome = on_chain(
        "-disable-auto-cleanup -print-all-exitcodes",
        "exit $((rank / 3 * 5))",
    );
    outcome.run().assert_code(5).assert_stderr(
        "mpiexec: rank 3 on c exited with status 5\nmpiexec: exit statuses by rank: 0,0,0,5\n",
    );
}
