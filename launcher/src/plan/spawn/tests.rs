//! Where spawned programs go, and what planning them costs.

use fuzz::{Fuzzer, assert_linear, numbered, stated_limit};

use super::*;
use crate::cli::Request;

/// A job of one rank.
fn parent(flags: &str) -> Plan {
    let line = format!("--launcher fork -genvnone {flags} -n 1 app");
    Plan::new(Request::parse(line.split(' ').map(Into::into).collect()).unwrap()).unwrap()
}

fn command(ranks: u32, hint: Option<(&str, &str)>) -> String {
    let hint = hint.map(|(key, value)| format!("info_key_0={key}\ninfo_val_0={value}\n"));
    let hint = hint.unwrap_or_default();
    format!("mcmd=spawn\nnprocs={ranks}\nexecname=app\n{hint}endcmd\n")
}

fn spawn(parent: &Plan, request: &str) -> Result<JobPlan, String> {
    let (job, request) = (&parent.job, request.trim_end());
    let birth = Birth::plan(parent, 1, (job, 0), request, [job].into_iter());
    birth.map(|it| it.job).map_err(|refusal| refusal.message)
}

#[test]
fn each_program_sees_the_slots_that_those_before_it_took() {
    let commands = [
        command(2, None),
        command(1, Some(("host", "b"))),
        command(9, Some(("soft", "1:9"))),
        command(3, None),
    ];
    let job = spawn(&parent("-host a:2,b:2,c:2"), &commands.concat()).unwrap();
    let hosts = String::from_iter((0..job.size()).map(|rank| job.host_of(rank)));
    assert_eq!(hosts, ["ab", "b", "cc", "aab"].concat());
}

#[test]
fn a_spawn_costs_in_proportion_to_its_programs_and_hosts() {
    for hint in [None, Some(("soft", "1")), Some(("host", "n{}"))] {
        let input = |size| {
            let parent = parent(&format!("-host n[0-{size}]:2"));
            (parent, numbered(&command(1, hint), size))
        };
        assert_linear(100, input, |(parent, request)| {
            spawn(&parent, &request).unwrap();
        });
    }
}

#[test]
fn a_short_request_cannot_stand_for_more_than_is_stated() {
    let (hosts, range) = ("Hosts in the lists", "Hosts that ranges");
    let [hosts, range] = [hosts, range].map(stated_limit);
    let list = format!("n[1-{range}]");
    let request = command(1, Some(("host", &list))).repeat(hosts / range + 1);
    let complaint = spawn(&parent("-host a"), &request).unwrap_err();
    assert!(complaint.contains(&format!("{hosts} hosts")), "{complaint}");

    let bytes = stated_limit("A job's hosts");
    let parent = parent(&format!("-genv A {}", "x".repeat(bytes / 100)));
    let complaint = spawn(&parent, &command(1, None).repeat(100)).unwrap_err();
    assert!(complaint.contains(&format!("{} MiB", bytes >> 20)));
}

#[test]
fn fuzz_hints_of_spawns() {
    let parent = parent("--nooversubscribe -host a:2,b:4");
    let hints = [
        ("soft", "1:3,5"),
        ("env", "A=1"),
        ("wdir", "x"),
        ("mpi_initial_errhandler", "mpi_errors_return"),
    ];
    let samples = hints.map(|hint| command(3, Some(hint)) + &command(1, None));
    // A soft spawn of the most ranks has a code for each.
    let fuzzer = Fuzzer::new(samples).slowness(3).allow_mib(1024);
    fuzzer.text(|request| {
        let job = spawn(&parent, request).ok()?;
        assert!(job.is_consistent() && job.size() <= 5);
        Some(())
    });
}
