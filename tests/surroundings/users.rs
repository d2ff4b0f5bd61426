//! An ordinary user, and two on one machine.

use libtest_mimic::Trial;

use crate::site::{ANN, BOB, FROM_CARGO, ROOT, Site};
use crate::trial;
use crate::workout::{TWO_NODES, assert_all_found, fact, hold, release};

pub fn trials() -> Vec<Trial> {
    vec![
        trial(a_user_with_no_account_compiles_starts_and_queues_jobs),
        trial(a_job_is_out_of_another_users_reach),
        trial(a_queue_is_out_of_another_users_reach),
        trial(a_name_that_another_user_has_published_is_not_found),
        trial(sockets_that_another_user_has_taken_stop_no_job),
        trial(directories_that_another_user_has_taken_stop_no_job),
        trial(settings_that_another_user_has_left_are_not_obeyed),
    ]
}

pub const COMPILE: &str = "mpicc -O1 -I/run/source/tests/mpi/programs -o app \
                           /run/source/tests/surroundings/programs/workout.c";

/// The queue counts CPUs, and the machine may have but one.
pub const TWO_CPUS: &str = "echo node1:2 >/var/tmp/hosts.$UID; \
                            export MUSTER_HOSTFILE=/var/tmp/hosts.$UID MUSTER_SURVEY_TIMEOUT=200";

pub const QUEUE_WORKOUT: &str = "id=$(muster at -- mpiexec -n 2 workout); \
                                 muster queue wait $id; muster queue output $id";

fn a_user_with_no_account_compiles_starts_and_queues_jobs(site: &Site<'_>) {
    site.run(ANN, "id -un").assert_failure();
    site.ask(ANN, "grep -q '^CapEff:.0*$' /proc/self/status");
    let run = |script: &str| site.run(ANN, &format!("{FROM_CARGO}; {script}"));
    run(COMPILE).assert_success().assert_stderr("");
    for start in ["mpiexec -n 3", &format!("mpiexec {TWO_NODES}")] {
        let outcome = run(&format!("{start} ./app"));
        assert_all_found(outcome.assert_stderr(""), 3, "user", ANN);
    }
    assert_all_found(&run("NP=3 ./app"), 3, "user", ANN);
    let queued = site.run(ANN, &format!("{TWO_CPUS}; {QUEUE_WORKOUT}"));
    assert_all_found(&queued, 2, "user", ANN);
}

fn a_job_is_out_of_another_users_reach(site: &Site<'_>) {
    let start = format!("exec mpiexec {TWO_NODES} workout 100000 hold");
    let (job, lines) = hold(site, ANN, &start, 3);
    let names = site.ask(
        BOB,
        "grep -o '@muster.*' /proc/net/unix | cut -c2- | sort -u",
    );
    let named = |start: &str| Vec::from_iter(names.lines().filter(|it| it.starts_with(start)));
    let (desks, bells) = (named("muster-job."), named("muster."));
    assert_eq!((desks.len(), bells.len()), (1, 3), "{names}");
    let (own_job, _) = hold(site, BOB, &start, 3);

    let (desk, id) = (desks[0], desks[0].rsplit('.').next().unwrap());
    let jobs_of = |user| site.ask(user, "muster ps | awk '/workout/ { print $1 }' | uniq");
    assert_eq!(jobs_of(ANN), id);
    assert!(jobs_of(BOB).parse::<u32>().unwrap().to_string() != id);
    let list = format!(r#"neighbour ask {desk} '"list"'"#);
    assert!(site.ask(ANN, &list).contains("workout"));
    for stranger in [BOB, ROOT] {
        let refusal = site.run(stranger, &format!("muster kill -9 {id}"));
        (refusal.assert_code(1)).assert_stderr_contains("you have no job");
        assert_eq!(site.ask(stranger, &list), "");
    }

    for pid in lines.iter().map(|line| fact(line, "pid")) {
        let inbox = site.ask(
            ANN,
            &format!("find /proc/{pid}/fd -lname '/memfd:muster.*'"),
        );
        let read = format!("head -c 1 {}", inbox.lines().next().unwrap());
        site.run(ANN, &read).assert_success();
        (site.run(BOB, &read).assert_stdout("")).assert_stderr_contains("Permission denied");
    }

    for bell in bells {
        let (early, _) = hold(site, BOB, &format!("neighbour ring {bell} early"), 1);
        // A doorbell answers in order, so after this the other question has been dealt with.
        assert_eq!(site.ask(ANN, &format!("neighbour ring {bell}")), "inbox");
        release(early).assert_stdout("asked\nnothing\n");
    }

    // `ss` names the user's own processes only.
    let ports = r#"ss -Hltnp | awk '/"workout"/ { sub(/.*:/, "", $4); print $4 }'"#;
    let ports = site.ask(ANN, ports);
    assert!(ports.lines().count() >= 3, "{ports}");
    for port in ports.lines() {
        assert_eq!(site.ask(BOB, &format!("neighbour dial {port}")), "");
    }

    assert_all_found(release(job).assert_stderr(""), 3, "user", ANN);
    assert_all_found(release(own_job).assert_stderr(""), 3, "user", BOB);
}

fn a_queue_is_out_of_another_users_reach(site: &Site<'_>) {
    let run = |user, script: &str| {
        let shared = "export MUSTER_QUEUE_DIR=/var/tmp; umask 0";
        site.run(user, &format!("{TWO_CPUS}; {shared}; {script}"))
    };
    (run(ANN, "muster at now + 1 day -- echo secret").assert_success()).assert_stdout("1\n");
    for verb in ["show", "output", "cancel", "remove"] {
        let refusal = run(BOB, &format!("muster queue {verb} 1"));
        (refusal.assert_code(2)).assert_stderr_contains("there is no job 1");
    }
    let queue = format!("/var/tmp/node1.{ANN}");
    run(ANN, &format!("grep -q secret {queue}/1/job")).assert_success();
    for attempt in [format!("cat {queue}/1/job"), format!("mkdir {queue}/2")] {
        run(BOB, &attempt).assert_stderr_contains("Permission denied");
    }
    assert_all_found(&run(BOB, QUEUE_WORKOUT), 2, "user", BOB);
    run(ANN, "muster queue show 1").assert_stdout_contains("waiting");
    run(ANN, "muster queue cancel 1").assert_success();
}

fn a_name_that_another_user_has_published_is_not_found(site: &Site<'_>) {
    let service = |role| format!("MUSTER_NAME_DIR=/var/tmp mpiexec -n 1 service {role}");
    let (theirs, _) = hold(site, BOB, &service("server"), 1);
    site.ask(BOB, "chmod 644 /var/tmp/v1.*");
    site.ask(ANN, "grep -q muster1- /var/tmp/v1.*");
    assert_eq!(site.ask(BOB, &service("seeker")), "present");
    assert_eq!(site.ask(ANN, &service("seeker")), "absent");

    // The other's is the newest, and each client must still meet its own server.
    let (own, _) = hold(site, ANN, &service("server"), 1);
    site.ask(
        BOB,
        "touch -d tomorrow $(find /var/tmp -name 'v1.*' -user $UID)",
    );
    for (user, server) in [(ANN, own), (BOB, theirs)] {
        site.ask(user, &service("client"));
        server.wait().assert_success();
    }
}

fn sockets_that_another_user_has_taken_stop_no_job(site: &Site<'_>) {
    let script = format!(
        "{TWO_CPUS}; echo $$; until [ -e /var/tmp/go ]; do sleep 0.02; done; \
         NO_OVER=1 exec mpiexec -n 2 workout 100000 hold"
    );
    let (job, lines) = hold(site, ANN, &script, 1);
    let id = &lines[0];
    let take = format!("neighbour take muster-job.{ANN}.{id} muster-cpus/1/0/lock");
    let (squatter, _) = hold(site, BOB, &take, 1);
    site.ask(BOB, "touch /var/tmp/go");
    job.wait_for_lines(3);
    assert_eq!(site.ask(ANN, "muster ps | grep -c workout"), "2");
    site.ask(ANN, &format!("muster kill {id}"));
    job.wait().assert_code(128 + libc::SIGTERM);
    release(squatter).assert_success();
}

fn directories_that_another_user_has_taken_stop_no_job(site: &Site<'_>) {
    let taken = format!("muster-{ANN} muster-{ANN}.1 node1.{ANN}");
    site.ask(BOB, &format!("cd /var/tmp; mkdir -m 777 {taken}"));
    // The user's own directory, but whoever owns the link can turn it elsewhere.
    site.ask(
        BOB,
        &format!("ln -s /run/home/{ANN} /var/tmp/node1.{ANN}.1"),
    );
    let homeless = format!("HOME=/nowhere; {TWO_CPUS}; export MUSTER_QUEUE_DIR=/var/tmp");
    let run = |script: &str| site.run(ANN, &format!("{homeless}; {script}"));
    let outcome = run(&format!("{FROM_CARGO}; {COMPILE}; mpiexec -n 3 ./app"));
    outcome.assert_stderr_contains(&format!("from /var/tmp/muster-{ANN}.2/"));
    assert_all_found(&outcome, 3, "user", ANN);
    assert_all_found(&run(QUEUE_WORKOUT), 2, "user", ANN);
    assert_eq!(site.ask(ANN, "ls"), "app");

    // They are still empty, and with them gone nothing is forgotten.
    site.ask(BOB, &format!("cd /var/tmp; rmdir {taken}"));
    assert_all_found(&run("muster queue output 1"), 2, "user", ANN);
    let again = run(&format!("{FROM_CARGO}; mpicc -show"));
    (again.assert_stderr("")).assert_stdout_contains(&format!("/var/tmp/muster-{ANN}.2/"));
}

fn settings_that_another_user_has_left_are_not_obeyed(site: &Site<'_>) {
    let write = r#"echo 'cc = "their-cc"' >muster.toml"#;
    site.ask(
        BOB,
        &format!("cd /var/tmp; {write}; mkdir own; cd own; {write}"),
    );
    let obeys = |user, start| {
        let command = site.ask(user, &format!("cd /var/tmp; {start} mpicc -show"));
        command.starts_with("their-cc")
    };
    assert!(obeys(BOB, "") && !obeys(ANN, "") && !obeys(ROOT, ""));
    assert!(obeys(ANN, "MUSTER_CONFIG=muster.toml") && obeys(ANN, "cd own;"));
    let outcome = site.run(ANN, "cd /var/tmp; mpiexec -n 2 workout 1000");
    outcome.assert_stderr_contains(&format!("ignored, since it belongs to user {BOB}"));
    assert_all_found(&outcome, 2, "user", ANN);
}
