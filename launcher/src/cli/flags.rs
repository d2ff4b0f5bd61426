//! Every flag of `mpiexec`. To add one, add a row, and bring the docs up to date with
//! `UPDATE_DOCS=1 cargo test -p muster-launcher`.

use std::collections::BTreeSet;
use std::ffi::OsStr;

use muster_mapping::{Level, Spread};
use muster_settings as settings;

use super::values::{self, Outcome, count, put, text};
use super::{Query, Request};
use crate::destinations::Pattern;
use Effect::{Pair, Switch, Value};

pub(super) struct Flag {
    /// Separated by spaces, with the dashes that their own MPI writes. Either number is accepted.
    names: &'static str,
    /// The names of its values, separated by spaces.
    pub values: &'static str,
    pub help: &'static str,
    pub effect: Effect,
}

pub(super) enum Effect {
    Switch(fn(&mut Request)),
    Value(fn(&mut Request, &OsStr) -> Outcome),
    /// Written `A B` or `A=B`.
    Pair(fn(&mut Request, &OsStr, &OsStr) -> Outcome),
    Setting(&'static settings::Setting),
    /// Gives a setting the value `on`.
    TurnOn(&'static settings::Setting),
    None,
}

impl Flag {
    pub fn spellings(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.names.split_ascii_whitespace()
    }

    pub fn value_count(&self) -> usize {
        self.values.split_ascii_whitespace().count()
    }
}

pub(super) struct Section {
    pub title: &'static str,
    pub flags: &'static [Flag],
}

pub(super) fn all() -> impl Iterator<Item = &'static Flag> {
    SECTIONS.iter().flat_map(|section| section.flags)
}

type Text = &'static str;

const fn flag(names: Text, values: Text, help: Text, effect: Effect) -> Flag {
    Flag {
        names,
        values,
        help,
        effect,
    }
}

const fn setting(names: Text, values: Text, setting: &'static settings::Setting) -> Flag {
    flag(names, values, setting.help, Effect::Setting(setting))
}

#[rustfmt::skip]
pub(super) const SECTIONS: &[Section] = &[
    Section { title: "For one program", flags: &[
        flag("-n -np -c", "N",
            "Start N ranks. The default is one in each listed slot, or else one.",
            Value(|r, n| put(&mut r.block.ranks, count(n)?))),
        flag("-soft", "SIZES",
            "Start the largest of these sizes that is not above `-n`, or else the slots: `1,4:16:4`.",
            Value(values::soft_sizes)),
        flag("-host -hosts -hostlist -H", "LIST",
            "Hosts and their slots, as `a,b:4,n[01-16]:8`. A program without a list uses that of the first. \
             With `--hostfile` it picks hosts from the file.",
            Value(|r, list| r.block.hosts.push_list(text(list)?))),
        flag("-wdir -wd", "DIR",
            "Run in this directory.",
            Value(|r, dir| put(&mut r.block.directory, dir.into()))),
        flag("-path", "DIRS",
            "Look for the program in these directories before those of `PATH`.",
            Value(|r, dirs| put(&mut r.block.search_path, dirs.into()))),
        flag("-arch", "NAME",
            "Refuse to run unless the machine has this architecture.",
            Value(values::architecture)),
        flag("-env", "NAME VALUE",
            "Set a variable; it wins over `-genv`. Also `NAME=VALUE`.",
            Pair(|r, name, value| r.block.environment.set(name, value))),
        flag("-envlist", "NAMES",
            "Inherit only these variables, separated by commas.",
            Value(|r, names| r.block.environment.inherit_only(names))),
        flag("-envnone", "",
            "Inherit no variable.",
            Switch(|r| r.block.environment.inherits = Some(Some(BTreeSet::new())))),
        flag("-envall", "",
            "Inherit every variable, whatever `-genvlist` or `-genvnone` says.",
            Switch(|r| r.block.environment.inherits = Some(None))),
    ]},
    Section { title: "Programs and environment", flags: &[
        flag("-configfile --app -file", "FILE",
            "Read the programs from a file, one on each line with its flags.",
            Value(|r, file| put(&mut r.config_file, file.into()))),
        flag("-genv", "NAME VALUE",
            "Set a variable for every program. Also `NAME=VALUE`.",
            Pair(|r, name, value| r.environment.set(name, value))),
        flag("-x", "NAME[=VALUE]",
            "Set a variable, or pass on `NAME` or all of `PREFIX*`. Before the first program it is \
             for the job, and later for one program.",
            Value(values::export)),
        flag("-genvlist", "NAMES",
            "Every program inherits only these variables.",
            Value(|r, names| r.environment.inherit_only(names))),
        flag("-genvnone", "",
            "No program inherits a variable.",
            Switch(|r| r.environment.inherits = Some(Some(BTreeSet::new())))),
        flag("-genvall", "",
            "Every program inherits every variable, which is the default.",
            Switch(|r| r.environment.inherits = Some(None))),
        setting("--rank-variables", "WHICH", &settings::RANK_VARIABLES),
    ]},
    Section { title: "Placement", flags: &[
        setting("--hostfile -f -machinefile", "FILE", &settings::HOSTFILE),
        flag("-ppn -N --npernode -perhost", "N",
            "Give each host N slots.",
            Value(|r, n| put(&mut r.per_node, count(n)?))),
        flag("--pernode", "",
            "Give each host one slot.",
            Switch(|r| r.per_node = Some(1))),
        flag("--map-by", "POLICY",
            "Deal ranks by `slot`, by `node` or over a level of `--bind-to`; `ppr:N:LEVEL` puts N on \
             each. May end with `:PE=N`, `:OVERSUBSCRIBE`, `:NOOVERSUBSCRIBE`, `:NOLOCAL`, \
             `:SPAN` or `:HWTCPUS`.",
            Value(values::map_by)),
        flag("--bynode -rr", "",
            "The same as `--map-by node`.",
            Switch(|r| r.map_by.spread = Spread::ByNode)),
        flag("--npersocket", "N",
            "The same as `--map-by ppr:N:socket`.",
            Value(|r, n| {
                r.map_by.level = Some(Level::Socket);
                put(&mut r.map_by.per_object, count(n)?)
            })),
        flag("--rank-by", "ORDER",
            "Number the ranks host by host (`slot`), one on each host in turn (`node`), socket by \
             socket (`fill`, `core`) or one on each socket in turn (`span`).",
            Value(values::rank_by)),
        flag("--oversubscribe", "",
            "Allow more ranks than slots, which is the default.",
            Switch(|r| r.map_by.oversubscribe = Some(true))),
        flag("--nooversubscribe", "",
            "Refuse more ranks than slots. With no hosts listed, the slots are the cores that the \
             job may use.",
            Switch(|r| r.map_by.oversubscribe = Some(false))),
        flag("--nolocal -skip-launch-node", "",
            "Put no rank on this machine.",
            Switch(|r| r.map_by.no_local = true)),
        flag("--display-map -verbose -v", "",
            "Print which ranks run what, and where.",
            Switch(|r| r.shows_map = true)),
        flag("--dry-run --do-not-launch", "",
            "Print that map on standard output, and start nothing.",
            Switch(|r| r.is_dry_run = true)),
    ]},
    Section { title: "Other nodes", flags: &[
        setting("--launcher -bootstrap", "NAME", &settings::LAUNCHER),
        setting("--launcher-exec -bootstrap-exec", "PROGRAM", &settings::LAUNCHER_EXEC),
        setting("--launcher-args -bootstrap-exec-args", "WORDS", &settings::LAUNCHER_ARGS),
        setting("--prefix", "DIR", &settings::PREFIX),
        setting("--fan-out", "N", &settings::FAN_OUT),
        setting("--network", "NAME", &settings::NETWORK),
        setting("--interface -iface", "LIST", &settings::INTERFACE),
        setting("--network-timeout", "SECONDS", &settings::NETWORK_TIMEOUT),
        setting("--buffer-limit", "MIB", &settings::BUFFER_LIMIT),
        setting("--compress", "CODEC", &settings::COMPRESS),
        setting("--compress-on-node", "WHETHER", &settings::COMPRESS_ON_NODE),
        setting("--survey-timeout", "SECONDS", &settings::SURVEY_TIMEOUT),
        setting("--stand-ins", "WHETHER", &settings::STAND_INS),
    ]},
    Section { title: "Binding", flags: &[
        setting("--bind-to", "LEVEL", &settings::BIND_TO),
        flag("--cpus-per-rank --cpus-per-proc", "N",
            "Pin each rank to N cores of its own.",
            Value(|r, n| put(&mut r.map_by.cpus_per_rank, count(n)?))),
        flag("--cpu-set --cpu-list", "CPUS",
            "Keep the job on these CPUs, numbered as `taskset` does: `0-3,8`.",
            Value(|r, cpus| put(&mut r.cpu_set, text(cpus)?.parse()?))),
        flag("--use-hwthread-cpus", "",
            "Count hardware threads, not cores, as CPUs.",
            Switch(|r| r.map_by.count_hwthreads = true)),
        flag("--report-bindings", "",
            "Print the CPUs of each rank.",
            Switch(|r| r.shows_bindings = true)),
        flag("--display", "WHAT",
            "`map` is `--display-map`, and `bind` is `--report-bindings`.",
            Value(values::display)),
    ]},
    Section { title: "Input and output", flags: &[
        flag("-l -prepend-rank", "",
            "Start each line with `[RANK] `.",
            Switch(|r| r.destinations.labels.pattern = Some(Pattern::around_rank("[", "] ")))),
        flag("-prepend-pattern", "PATTERN",
            "Start each line with this text, in which `%r` is the rank and `%h` the host.",
            Value(|r, pattern| put(&mut r.destinations.labels.pattern, Pattern::parse(pattern)?))),
        flag("--tag-output", "",
            "Start each line with `[1,RANK]<stdout>: ` or `[1,RANK]<stderr>: `.",
            Switch(|r| r.destinations.labels.tag = true)),
        flag("--timestamp-output", "",
            "Start each line with the time.",
            Switch(|r| r.destinations.labels.timestamp = true)),
        flag("-outfile-pattern -outfile", "FILE",
            "Send standard output to this file; with `%r` in its name, each rank has its own.",
            Value(|r, file| put(&mut r.destinations.stdout_files, values::files(file)?))),
        flag("-errfile-pattern -errfile", "FILE",
            "The same for standard error.",
            Value(|r, file| put(&mut r.destinations.stderr_files, values::files(file)?))),
        flag("--output-filename", "FILE",
            "Copy output to `FILE.RANK.out` and `FILE.RANK.err`. With `FILE:nocopy` it goes only there.",
            Value(values::output_files)),
        flag("--merge-stderr-to-stdout", "",
            "Send each rank's standard error where its standard output goes.",
            Switch(|r| r.merges_stderr = true)),
        flag("--output", "LIST",
            "Any of `tag`, `timestamp`, `merge-stderr-to-stdout`, `file=FILE`, and `dir=DIR`, which \
             copies to `DIR/rank.RANK/stdout` and `stderr`.",
            Value(values::output)),
        flag("--stdin", "RANK",
            "The rank that reads standard input, or `none`. The default is 0.",
            Value(values::stdin_rank)),
    ]},
    Section { title: "Ending", flags: &[
        setting("--timeout", "SECONDS", &settings::TIMEOUT),
        setting("--grace-period", "SECONDS", &settings::GRACE_PERIOD),
        setting("--deadlock", "ACTION", &settings::DEADLOCK),
        flag("-disable-auto-cleanup", "",
            "Let the other ranks go on when one fails. An abort, or a barrier that can never end, \
             still ends the job.",
            Switch(|r| r.keeps_going = true)),
        flag("-print-all-exitcodes", "",
            "Print every rank's exit status at the end.",
            Switch(|r| r.lists_statuses = true)),
    ]},
    Section { title: "MPI and PMI", flags: &[
        setting("--use-mpi", "WHICH", &settings::USE_MPI),
        setting("-initial-errhandler", "NAME", &settings::INITIAL_ERRHANDLER),
        flag("--check", "", settings::CHECK.help, Effect::TurnOn(&settings::CHECK)),
        flag("-memory-alloc-kinds", "KINDS",
            "The kinds of memory that the library is asked to support.",
            Value(values::memory_kinds)),
        flag("-usize", "SIZE",
            "`MPI_UNIVERSE_SIZE`: a number, `SYSTEM` for the slots, or `INFINITE`, which leaves it unset.",
            Value(values::universe)),
        flag("--pset", "NAME=RANKS",
            "Name a process set for MPI Sessions, such as `solvers=0-3,7`. May be repeated.",
            Value(values::process_set)),
        flag("--profile", "FILE",
            "Write a web page with the time and bytes of the job's MPI calls, and who sends to whom.",
            Value(|r, file| put(&mut r.profile, file.into()))),
        flag("--report", "FILE",
            "Write JSON with each rank's start-up stages, memory, connections and traffic.",
            Value(|r, file| put(&mut r.report, file.into()))),
        flag("-pmi-port", "",
            "Serve PMI on a loopback port, for programs behind a wrapper that closes descriptors.",
            Switch(|r| r.uses_pmi_port = true)),
    ]},
    Section { title: "Accepted for existing scripts", flags: &[
        flag("--report-state-on-timeout", "",
            "Muster always says what each rank was doing.",
            Effect::None),
        flag("--allow-run-as-root -enable-auto-cleanup", "",
            "Muster always does this.",
            Effect::None),
        flag("-localhost", "NAME",
            "How other machines reach this one, which they never need to.",
            Effect::None),
        flag("--mca --gmca --omca --prtemca", "KEY VALUE",
            "`btl_tcp_if_include`, `btl_tcp_if_exclude`, `plm_ssh_agent`, `plm_ssh_args` and \
             `plm_ssh_no_tree_spawn` work as in Open MPI. Its launcher's other parameters are \
             ignored, with one notice. Ranks get its library's as `OMPI_MCA_KEY`.",
            Pair(values::mca)),
        flag("--pmixmca", "KEY VALUE",
            "Ranks get this parameter of libpmix as `PMIX_MCA_KEY`.",
            Pair(values::pmix_mca)),
        flag("--get-stack-traces", "",
            "Ignored, with a notice.",
            Switch(|r| r.ignored.push("--get-stack-traces".into()))),
    ]},
    Section { title: "General", flags: &[
        flag("--quiet -q", "",
            "Leave out the notices about what is ignored.",
            Switch(|r| r.is_quiet = true)),
        flag("--help -h", "",
            "Print this list of flags.",
            Switch(|r| r.query = Some(Query::Help))),
        flag("--version -V -info", "",
            "Print the version.",
            Switch(|r| r.query = Some(Query::Version))),
    ]},
];

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_spelling_has_two_meanings() {
        let mut seen = HashSet::new();
        for spelling in all().flat_map(Flag::spellings) {
            assert!(seen.insert(spelling.trim_start_matches('-')), "{spelling}");
        }
    }

    #[test]
    fn each_flag_names_as_many_values_as_its_effect_takes() {
        for flag in all() {
            let expected = match flag.effect {
                Switch(_) | Effect::TurnOn(_) => 0..=0,
                Value(_) | Effect::Setting(_) => 1..=1,
                Pair(_) => 2..=2,
                Effect::None => 0..=1,
            };
            assert!(expected.contains(&flag.value_count()), "{}", flag.names);
        }
    }

    #[test]
    fn a_setting_has_a_flag_of_its_name_exactly_if_it_says_so() {
        for setting in settings::SETTINGS {
            let has_flag = all().any(|flag| {
                matches!(flag.effect, Effect::Setting(own) | Effect::TurnOn(own) if own.name == setting.name)
                    && flag
                        .spellings()
                        .any(|s| s.trim_start_matches('-') == setting.name)
            });
            assert_eq!(has_flag, setting.has_flag, "{}", setting.name);
        }
    }
}
