//! Turns a rank's request to spawn into the plan of a job.

mod known;
mod pool;
#[cfg(test)]
mod tests;
mod turns;

use std::cell::OnceCell;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use muster_mapping::{Binding, MAX_RANKS};
use muster_pmi_wire::{ESCAPED_INFO_KEY, Spawn, SpawnCommand, unescape};
use muster_settings::{INITIAL_ERRHANDLER, INTERFACE, Settings, Source};

use super::{Plan, within_limit};
use crate::job::{JobPlan, MOST_PROGRAMS, Origin, ProgramPlan, UseMpi};
use crate::load::Tenant;
use crate::refusal::Refusal;
use crate::remote::check_job_bytes;
use known::Known;
use pool::Pool;

pub(crate) struct Birth {
    pub job: JobPlan,
    /// For each process that was asked for, 0 if it is to run; nothing if all are.
    pub codes: String,
}

impl Birth {
    /// `parent` is the job and rank that ask, and `running` are all jobs that have not ended.
    pub fn plan<'a>(
        first: &Plan,
        number: u32,
        (parent, rank): (&JobPlan, u32),
        request: &str,
        running: impl Iterator<Item = &'a JobPlan>,
    ) -> Result<Self, Refusal> {
        let request = Spawn::parse(request).map_err(Refusal::usage)?;
        let asked = request.commands.iter().map(|it| u64::from(it.processes));
        if !(1..=u64::from(MAX_RANKS)).contains(&asked.sum()) {
            return Err(Refusal::usage(format!(
                "a job has from 1 to {MAX_RANKS} ranks"
            )));
        }
        if request.commands.len() > MOST_PROGRAMS {
            let problem = format!("a job has at most {MOST_PROGRAMS} programs");
            return Err(Refusal::usage(problem));
        }
        let inherited = &parent.programs[parent.app_nums[rank as usize] as usize];
        let commands = Vec::from_iter(request.commands.iter().map(Command::new));
        check_job_bytes(commands.len() * inherited.inherited_bytes()).map_err(Refusal::usage)?;
        let mut programs = within_limit(commands.iter().map(|it| it.program(inherited)))?;
        let known = Known::new(first)?;
        let mut pool = Pool::new(first, &known, running);
        let (mut app_nums, mut codes) = (Vec::new(), Vec::new());
        for (app_num, command) in (0..).zip(&commands) {
            let size = pool.place(command)?;
            app_nums.extend((0..size).map(|_| app_num));
            codes.extend((0..command.given.processes).map(|at| if at < size { "0" } else { "1" }));
        }
        let own_node = pool.used.iter().position(|host| pool.is_own(host));
        let reach = (pool.used.len() > 1 || own_node.is_none()).then(|| pool.reach());
        let reach = reach.transpose()?;
        if reach
            .as_ref()
            .is_some_and(|reach| reach.shell.simulates_nodes())
        {
            for program in &mut programs {
                (program.variables)
                    .entry(INTERFACE.variable.into())
                    .or_insert("lo".into());
            }
        }
        let presets = request.preput.iter();
        let presets = presets.map(|&(key, value)| (key.into(), value.into()));
        let first = &first.job;
        let job = JobPlan {
            name: format!("{}_{number}", first.name),
            hosts: pool.used,
            own_node: own_node.map(|node| node as u32),
            reach,
            programs,
            node_of: pool.node_of,
            app_nums,
            // They would be pinned to the CPUs of the first ranks.
            binding: Binding::default(),
            cpu_set: first.cpu_set.clone(),
            tenant: Tenant::new(Some(first.tenant.ticket)),
            stdin_rank: None,
            merges_stderr: first.merges_stderr,
            shows_bindings: false,
            uses_pmi_port: first.uses_pmi_port,
            pmix_secret: first.pmix_secret,
            pmix_library: first.pmix_library.clone(),
            sets_open_mpi_variables: first.sets_open_mpi_variables,
            wants_profile: false,
            wants_report: false,
            is_debugged: false,
            is_launcherless: false,
            universe_size: first.universe_size,
            memory_kinds: first.memory_kinds.clone(),
            process_sets: Vec::new(),
            origin: Some(Origin {
                number,
                presets: presets.collect(),
            }),
            use_mpi: UseMpi::after(parent),
            has_adapted: false.into(),
            tree: OnceCell::new(),
        };
        if !codes.contains(&"1") {
            codes.clear();
        }
        Ok(Self {
            job,
            codes: codes.join(","),
        })
    }
}

struct Command<'a> {
    given: &'a SpawnCommand<'a>,
    is_escaped: bool,
}

impl<'a> Command<'a> {
    fn new(given: &'a SpawnCommand<'a>) -> Self {
        let is_escaped = given.info.iter().any(|(key, _)| *key == ESCAPED_INFO_KEY);
        Self { given, is_escaped }
    }

    fn text(&self, text: &str) -> OsString {
        let mut bytes = if self.is_escaped {
            unescape(text)
        } else {
            text.into()
        };
        bytes.retain(|&byte| byte != 0);
        OsString::from_vec(bytes)
    }

    fn hint(&self, wanted: &str) -> Option<OsString> {
        let (_, value) = self.given.info.iter().find(|(key, _)| *key == wanted)?;
        Some(self.text(value))
    }

    fn text_hint(&self, key: &str) -> Option<String> {
        Some(self.hint(key)?.to_string_lossy().trim().to_owned())
    }

    /// What is not in the hints is as the parent's program has it.
    fn program(&self, parent: &ProgramPlan) -> Result<ProgramPlan, Refusal> {
        let mut variables = parent.variables.clone();
        let assignments = self.hint("env").unwrap_or_default();
        for line in assignments.as_bytes().split(|&byte| byte == b'\n') {
            match line.iter().position(|&byte| byte == b'=') {
                _ if line.is_empty() => {}
                Some(at @ 1..) => {
                    let [name, value] = [&line[..at], &line[at + 1..]].map(OsStr::from_bytes);
                    variables.insert(name.into(), value.into());
                }
                _ => return Err(bad_hint("env", "write a NAME=VALUE on each line")),
            }
        }
        variables.retain(|name, _| !crate::inherited::is_from_another_job(name.as_bytes()));
        if let Some(handler) = self.text_hint("mpi_initial_errhandler") {
            let source = Source::Variable("mpi_initial_errhandler");
            let checked = Settings::default().set(&INITIAL_ERRHANDLER, handler.clone(), source);
            checked.map_err(Refusal::usage)?;
            variables.insert(INITIAL_ERRHANDLER.variable.into(), handler.into());
        }
        let base = Path::new(parent.directory.as_deref().unwrap_or_default());
        let directory = self.hint("wdir").map(|it| base.join(it).into_os_string());
        let words = [&self.given.program]
            .into_iter()
            .chain(&self.given.arguments);
        Ok(ProgramPlan {
            command: words.map(|word| self.text(word)).collect(),
            executable: None,
            variables,
            directory: directory.or_else(|| parent.directory.clone()),
            search_path: self.hint("path").or_else(|| parent.search_path.clone()),
        })
    }
}

fn bad_hint(key: &str, problem: impl std::fmt::Display) -> Refusal {
    Refusal::usage(format!("info key {key}: {problem}"))
}
