//! The file, however the job ends.

use serde_json::json;
use support::process::{descendants, signal};
use support::{Running, Scratch};

use super::page::{FILE, Page, profile};
use super::scene;
use crate::mpis::{MUSTER, mpiexec};

crate::trials! {
    a_killed_rank_keeps_its_calls: [];
    an_abort_is_a_call_that_never_returns: [];
    an_interrupted_job_shows_where_it_was_stuck: [];
    a_lost_node_is_missing: [];
    a_killed_launcher_leaves_a_page_without_results: [];
    an_unwritable_file_is_refused_before_the_job_starts: [];
    a_program_is_not_overwritten_with_results: [];
    a_full_device_fails_the_job: [];
    the_users_words_stay_text: [];
    other_jobs_get_no_profiler: [];
}

const A_NODE_EACH: [&str; 4] = ["--launcher", "fork", "--hosts", "a,b"];

#[track_caller]
fn assert_rank_0_is_stranded(page: &Page) {
    assert_eq!(page.line("MPI_Sendrecv"), "1 0");
    assert_eq!(page.line("MPI_Recv"), "0 1/0/1");
    let unfinished = &page.of_ranks("unfinished")[0];
    let [_, lasted, ..] = page.totals("MPI_Sendrecv", 0);
    assert_eq!(*unfinished, json!([["MPI_Sendrecv", lasted]]));
    assert!(lasted >= 100_000_000, "{lasted}");
}

fn a_killed_rank_keeps_its_calls() {
    for nodes in [&[][..], &A_NODE_EACH] {
        let (outcome, page) = profile(mpiexec().args(nodes), scene(&MUSTER, "kill"));
        outcome.assert_code(137);
        assert_eq!(page.data["status"], 137);
        assert_eq!(page.of_ranks("status")[1], 137);
        assert_rank_0_is_stranded(&page);
    }
}

fn an_abort_is_a_call_that_never_returns() {
    let (outcome, page) = profile(mpiexec(), scene(&MUSTER, "abort"));
    outcome.assert_code(7);
    assert_eq!(page.data["status"], 7);
    assert_eq!(page.of_ranks("unfinished")[1][0][0], "MPI_Abort");
    assert_rank_0_is_stranded(&page);
}

fn stuck_job(scratch: &Scratch, flags: &[&str]) -> Running {
    let job = mpiexec().current_dir(scratch.path()).args(flags);
    let job = scene(&MUSTER, "hang")(job.args(["--profile", FILE])).spawn();
    assert_eq!(job.wait_for_lines(1), ["stuck"]);
    job
}

fn an_interrupted_job_shows_where_it_was_stuck() {
    let scratch = Scratch::new();
    let job = stuck_job(&scratch, &A_NODE_EACH);
    job.signal(libc::SIGTERM);
    job.wait().assert_failure();
    let page = Page::read(&scratch.join(FILE));
    assert_eq!(page.data["status"], 143);
    assert_rank_0_is_stranded(&page);
}

fn a_lost_node_is_missing() {
    let scratch = Scratch::new();
    let job = stuck_job(&scratch, &A_NODE_EACH);
    let read = |pid: u32, file| std::fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    let is_rank_1 =
        |&pid: &u32| (read(pid, "environ").split(|&it| it == 0)).any(|it| it == b"PMI_RANK=1");
    let mut all = descendants(job.pid()).into_iter();
    let agent = all.find(|&pid| descendants(pid).iter().any(is_rank_1));
    signal(agent.unwrap(), libc::SIGKILL);
    job.wait().assert_failure();
    let page = Page::read(&scratch.join(FILE));
    assert_eq!(page.of_ranks("coverage"), json!(["complete", "missing"]));
    assert_eq!(page.line("MPI_Sendrecv"), "1 0");
}

fn a_killed_launcher_leaves_a_page_without_results() {
    let scratch = Scratch::new();
    scratch.write(FILE, "an earlier page");
    let job = stuck_job(&scratch, &[]);
    job.signal(libc::SIGKILL);
    job.wait().assert_failure();
    let page = Page::read(&scratch.join(FILE));
    assert_eq!(page.data["status"], json!(null));
    page.assert_calls("");
}

fn an_unwritable_file_is_refused_before_the_job_starts() {
    let scratch = Scratch::new();
    for (file, why) in [("no/page", "No such file"), (".", "Is a directory")] {
        let job = mpiexec().current_dir(scratch.path()).args(A_NODE_EACH);
        let outcome = job.args(["--profile", file, "touch", "started"]).run();
        let message = format!("--profile: cannot write {file}: {why}");
        outcome.assert_code(2).assert_stderr_contains(&message);
        assert!(!scratch.join("started").exists());
    }
}

fn a_program_is_not_overwritten_with_results() {
    let scratch = Scratch::new();
    let binary = scratch.write("binary", std::fs::read("/bin/true").unwrap());
    for program in [scratch.script("wrapper", "exec \"$@\""), binary] {
        let before = std::fs::read(&program).unwrap();
        for flag in ["-profile", "--report"] {
            let outcome = mpiexec().arg(flag).arg(&program).arg("true").run();
            (outcome.assert_code(2)).assert_stderr_contains("it is a program");
            assert!(std::fs::read(&program).unwrap() == before);
        }
    }
}

fn a_full_device_fails_the_job() {
    let outcome = mpiexec().args(["--profile", "/dev/full", "true"]).run();
    (outcome.assert_code(1)).assert_stderr_contains("cannot write /dev/full: No space");
}

fn the_users_words_stay_text() {
    let words = ["true", "</script><b>", "<!--", "@SCRIPT@ @DATA@", "\"\\\n"];
    let (outcome, page) = profile(mpiexec(), |job| job.ranks(1).args(words));
    outcome.assert_success().assert_stderr("");
    assert_eq!(page.data["programs"], json!([words]));
    assert_eq!(page.of_ranks("coverage"), json!(["no_library"]));
    for text in ["<b>", "<!--", "innerHTML", "://"] {
        assert!(!page.html.contains(text), "{text}");
    }
}

fn other_jobs_get_no_profiler() {
    let script = "echo \"[$LD_AUDIT$MUSTER_PROFILE_RECORD]\"; ls -l /proc/$PPID/fd | grep profile";
    let outcome = mpiexec().ranks(1).args(["sh", "-c", script]).run();
    outcome.assert_stdout("[]\n");
}
