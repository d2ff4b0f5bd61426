//! Damaged and large inputs for every reader of the crate.

use fuzz::{Fuzzer, assert_linear, numbered};

use crate::beowulf::{Choice, Choices, Mapper, Nodes, Reading, State};
use crate::{BindTo, CpuSet, Demand, Hosts, JobMap, MapBy, Namesakes, Placement};

/// What the longest list of the longest names takes, with its copies.
const HOSTS_MIB: usize = 512;

/// No name can be an option or a command, and the hosts can be written and read again.
fn check(hosts: &Hosts) {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._:%".contains(c);
    for host in hosts.iter().take(50) {
        assert!(host.name.chars().all(is_plain) && !host.name.starts_with('-'));
        let again = Hosts::from_hostfile(&format!("{} slots={}", host.name, host.slots)).unwrap();
        assert!(
            again
                .iter()
                .map(|it| (&it.name, it.slots))
                .eq([(&host.name, host.slots)])
        );
    }
}

#[test]
fn fuzz_host_lists() {
    let samples = [
        "a,b:4,bob@c.lab",
        "r[1-2]n[08-10,15]-ib:2",
        "[fe80::1%eth0]:4,::1,10.0.0.1",
    ];
    let fuzzer = Fuzzer::new(samples).allow_mib(HOSTS_MIB);
    fuzzer.text(|text| text.parse().ok().as_ref().map(check));
}

#[test]
fn fuzz_hostfiles() {
    let samples = [
        "# lab\na\n\tb:4 user=bob ifhn=c\nn[1-3] cpu=2\n",
        "ann@c slots = 2 max_slots=8 port=22 // c\n/* off\nd\n*/ [::2]:5",
    ];
    let fuzzer = Fuzzer::new(samples).words(["count", "binding", "/*", "*/"]);
    let read = |text: &str| Hosts::from_hostfile(text).ok().as_ref().map(check);
    fuzzer.allow_mib(HOSTS_MIB).text(read);
}

#[test]
fn fuzz_cpu_sets() {
    Fuzzer::new(["0-3,8", "7, 2-5,4\n"]).text(|text| {
        let cpus: CpuSet = text.parse().ok()?;
        assert_eq!(cpus.to_string().parse(), Ok(cpus));
        Some(())
    });
}

#[test]
fn fuzz_policies() {
    let samples = ["ppr:2:socket:PE=4:span", "node:nolocal,hwtcpus", "l3cache"];
    Fuzzer::new(samples).text(|text| text.parse::<MapBy>().ok().map(drop));
    let samples = ["core:2:overload-allowed", "user:0+1,2-3", "none"];
    let fuzzer = Fuzzer::new(samples).allow_mib(32);
    fuzzer.text(|text| text.parse::<BindTo>().ok().map(drop));
}

/// From words such as `NP=2`, on three idle nodes and the master.
fn job_map(words: &str) -> Option<String> {
    let variable = |choice: Choice| {
        let mut pairs = words.split(' ').filter_map(|word| word.split_once('='));
        Some(pairs.find(|(name, _)| *name == choice.variable())?.1.into())
    };
    let choices = Choices::read(Vec::new(), variable).ok()?;
    let listed = Hosts::from_hostfile("a\nmaster\nb max_slots=2\nc").unwrap();
    let nodes = Nodes::new("master", &listed);
    let states = vec![State::Up(Reading::at_rest(4096)); 4];
    let map = Mapper::new(&choices, &nodes).ok()?.map(&states).ok()?;
    Some(nodes.format(&map))
}

#[test]
fn fuzz_job_maps() {
    let samples = [
        "BEOWULF_JOB_MAP=-1:0:2:2",
        "NP=6 EXCLUDE=0:2 NO_LOCAL=",
        "ALL_NODES=yes NO_OVER=1",
    ];
    let fuzzer = Fuzzer::new(samples).words(Choice::ALL.map(Choice::variable));
    // The most ranks take 8 bytes each, in a vector that doubles.
    fuzzer.allow_mib(512).text(|words| {
        let map = job_map(words)?;
        if map.len() < 1000 {
            assert_eq!(job_map(&format!("BEOWULF_JOB_MAP={map}")), Some(map));
        }
        Some(())
    });
}

#[test]
fn a_job_map_costs_in_proportion_to_its_ranks() {
    let map = |ranks| format!("BEOWULF_JOB_MAP=0{}", numbered(":3:-1", ranks));
    assert_linear(500, map, |words| drop(job_map(&words).unwrap()));
}

#[test]
fn as_many_programs_as_hosts_cost_in_proportion_to_their_sum() {
    let hostfile = |hosts| (numbered("10.0.0.{} slots=4 max_slots=6\n", hosts), hosts);
    assert_linear(100, hostfile, |(text, programs)| {
        let hosts = &Hosts::from_hostfile(&text).unwrap();
        let namesakes = Namesakes::among(hosts.iter());
        assert!(hosts.iter().all(|it| namesakes.find(&it.name) == Some(it)));
        let ranks = Some(5);
        let demands = vec![Demand { ranks, hosts }; programs];
        JobMap::place(&demands, Placement::default()).unwrap();
    });
}
