//! Large jobs, and small limits.

use crate::shell::{assert_message, assert_refused, ranks, shell};

#[test]
fn a_thousand_ranks_meet_in_a_barrier() {
    let outcome = ranks("-n 1000 -q", "init; barrier; echo $rank; finalize").run();
    outcome
        .assert_success()
        .assert_lines((0..1000).map(|rank| rank.to_string()));
}

#[test]
fn a_low_soft_limit_on_files_is_raised_for_the_launcher_only() {
    let outcome = shell(r#"ulimit -Sn 64; "$mpiexec" -n 200 sh -c 'ulimit -Sn'"#).run();
    outcome
        .assert_success()
        .assert_lines(["64"; 200])
        .assert_stderr("");
}

#[test]
fn a_low_hard_limit_is_answered_with_the_number_needed() {
    let with_limit = |limit: u32| {
        let rank = "echo cmd=barrier_in >&$PMI_FD; read -r _ <&$PMI_FD";
        shell(&format!(
            r#"ulimit -n {limit}; "$mpiexec" -n 100 sh -c '{rank}'"#
        ))
        .run()
    };
    assert_refused(
        &with_limit(64),
        "100 ranks need 532 open files and the hard limit (ulimit -Hn) is 64",
    );
    with_limit(532).assert_success().assert_stderr("");
    assert_message(
        &with_limit(332),
        0,
        "processes that ranks start may outlive the job",
    );
}

#[test]
fn a_rank_that_asks_and_never_listens_holds_up_only_itself() {
    let script = "[ $rank = 0 ] && exec yes cmd=get_maxes >&$PMI_FD; sleep 0.3; init; exit 6";
    ranks("-n 2", script).run().assert_code(6);
}

/// Serving PMIx would take 200 more descriptors. `yes` ends once the launcher has hung up on it.
#[test]
fn strangers_at_the_pmix_port_cost_a_job_neither_descriptors_nor_a_process() {
    let rank = r#"if [ $PMI_RANK = 0 ]; then
            port=/dev/tcp/127.0.0.1/${PMIX_SERVER_URI41##*:}
            for i in {1..50}; do exec {silent}<>$port {talker}<>$port; echo hello >&$talker; done
            yes >$port 2>/dev/null
            grep -ls "^PPid:.$PPID$" /proc/[0-9]*/status | wc -l
        fi
        echo cmd=barrier_in >&$PMI_FD; read -r _ <&$PMI_FD"#;
    let job = shell(r#"ulimit -n 532; "$mpiexec" -n 100 bash -c "$rank""#);
    let outcome = job.env("rank", rank).run();
    (outcome.assert_success().assert_stderr("")).assert_stdout("100\n");
}
