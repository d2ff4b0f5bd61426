//! Damaged and large command lines and config files.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use fuzz::{Fuzzer, assert_linear, numbered};

use super::Request;
use super::flags::{self, Flag};
use crate::plan::Plan;

/// What the most hosts that the programs may list take.
const HOSTS_MIB: usize = 1024;

const COMMAND_LINES: [&str; 5] = [
    "-n 2 -host a:2,n[1-3] -env A=1 app x : -soft 1,16:4:-4 -wdir / -envlist A,B -- other",
    "--map-by ppr:2:socket:PE=2 --rank-by fill --bind-to core --cpu-set 0-3 -usize 9 app",
    "--pset a=0-3,7 --stdin none -x A=1 -x B* -genv C 3 -memory-alloc-kinds system app",
    "--output tag,file=f:nocopy,dir=d -prepend-pattern %r@%h%% -outfile=o.%g --display map app",
    "--mca plm_rsh_agent 'ssh' --mca btl_tcp_if_exclude lo -arch linux --timeout=0.5 app",
];

fn fuzzer(samples: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Fuzzer {
    // These would read whatever file a mutation names.
    let is_safe = |flag: &&Flag| !flag.spellings().any(|it| it == "-configfile");
    let spellings = flags::all().filter(is_safe).flat_map(Flag::spellings);
    let fuzzer = Fuzzer::new(samples).words(spellings.map(|it| format!(" {it} ")));
    fuzzer.slowness(3).allow_mib(HOSTS_MIB)
}

fn check(arguments: Vec<OsString>) -> Option<()> {
    let request = Request::parse(arguments).ok()?;
    assert!(request.query.is_some() || !request.blocks.is_empty());
    assert!(request.blocks.iter().all(|block| !block.command.is_empty()));
    Some(())
}

#[test]
fn fuzz_command_lines() {
    fuzzer(COMMAND_LINES).bytes(|line| {
        let words = line.split(|&byte| byte == b' ');
        check(words.map(|word| OsStr::from_bytes(word).into()).collect())
    });
}

#[test]
fn fuzz_config_files() {
    let sample = "# job\r\n-l\r\n-n 2 \\\r\n app 'a b' \":\" K='x' # two\r\n";
    let samples = COMMAND_LINES.into_iter().chain([sample]);
    fuzzer(samples).file(|path| check(vec!["-configfile".into(), path.into()]));
}

#[test]
fn a_plan_costs_in_proportion_to_its_programs_and_hosts() {
    for (flags, each) in [
        ("", ": -n 1 app{} "),
        ("", ": -host n{} app "),
        ("", ": -soft 1 -genv A {} app "),
        ("--map-by node --rank-by slot", ": -n 9 app "),
    ] {
        let line = |size| {
            let programs = numbered(each, size);
            format!("--launcher fork -genvnone {flags} -host n[0-{size}]:4 -n 1 app {programs}")
        };
        assert_linear(30, line, |line| {
            let arguments = line.split_whitespace().map(Into::into).collect();
            Plan::new(Request::parse(arguments).unwrap()).unwrap();
        });
    }
}
