//! Reads the values of flags that have a grammar of their own.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use muster_mapping::{MAX_RANKS, MapBy, Spread, parse_count};
use muster_pmi_server::{RankSet, check_process_set_name};
use muster_settings::text::not_one_of;
use muster_settings::{FAN_OUT, INTERFACE, LAUNCHER_EXEC};

use super::Block;
use super::{Environment, Request, Universe, config_file};
use crate::destinations::{Files, Pattern};

pub(super) type Outcome = Result<(), String>;

pub(super) fn text(value: &OsStr) -> Result<&str, String> {
    value
        .to_str()
        .ok_or_else(|| format!("{value:?} is not UTF-8 text"))
}

pub(super) fn count(value: &OsStr) -> Result<u32, String> {
    parse_count(text(value)?)
}

/// Stores a value that was read, so that a flag's effect is one expression.
pub(super) fn put<T>(place: &mut Option<T>, value: T) -> Outcome {
    *place = Some(value);
    Ok(())
}

pub(super) fn split_at_equals(word: &OsStr) -> Option<(&OsStr, &OsStr)> {
    let bytes = word.as_bytes();
    let at = memchr::memchr(b'=', bytes)?;
    Some((
        OsStr::from_bytes(&bytes[..at]),
        OsStr::from_bytes(&bytes[at + 1..]),
    ))
}

/// The standard's triplets: `4`, `2:8` or `2:16:2`, joined by commas.
pub(super) fn soft_sizes(request: &mut Request, value: &OsStr) -> Outcome {
    add_soft_sizes(&mut request.block, text(value)?)
}

pub(crate) fn add_soft_sizes(block: &mut Block, list: &str) -> Outcome {
    for triplet in list.split(',') {
        let numbers: Result<Vec<i32>, _> = triplet.split(':').map(str::parse).collect();
        let (first, last, step) = match numbers.as_deref() {
            Ok(&[only @ (0..)]) => (only, only, 1),
            Ok(&[first @ (0..), last]) if first <= last => (first, last, 1),
            Ok(&[first @ (0..), last, step @ (1..)]) if first <= last => (first, last, step),
            Ok(&[first, last @ (0..), step @ (..0)]) if first >= last => {
                (first - (first - last) / step * step, first, step)
            }
            _ => {
                return Err(format!(
                    "{triplet:?} is not N, FIRST:LAST or FIRST:LAST:STEP"
                ));
            }
        };
        let sizes = (
            first.unsigned_abs(),
            last.unsigned_abs(),
            step.unsigned_abs(),
        );
        block.soft_sizes.push(sizes);
    }
    Ok(())
}

pub(super) fn architecture(_: &mut Request, value: &OsStr) -> Outcome {
    let own = env::consts::ARCH;
    let name = text(value)?
        .to_lowercase()
        .replace("amd64", "x86_64")
        .replace("arm64", "aarch64");
    match name == "linux" || name.contains(own) {
        true => Ok(()),
        false => Err(format!("this machine is {own}, not {name}")),
    }
}

impl Environment {
    pub(super) fn set(&mut self, name: &OsStr, value: &OsStr) -> Outcome {
        if name.is_empty() {
            return Err("the variable has no name".into());
        }
        self.set.insert(name.into(), value.into());
        Ok(())
    }

    pub(super) fn inherit_only(&mut self, names: &OsStr) -> Outcome {
        let names = names.as_bytes().split(|&byte| byte == b',');
        let list = self.inherits.get_or_insert(None).get_or_insert_default();
        list.extend(names.map(|name| OsStr::from_bytes(name.trim_ascii()).into()));
        Ok(())
    }
}

/// Open MPI's `-x`: `NAME=VALUE`, `NAME` or `PREFIX*`.
pub(super) fn export(request: &mut Request, value: &OsStr) -> Outcome {
    let environment = match request.blocks.is_empty() {
        true => &mut request.environment,
        false => &mut request.block.environment,
    };
    if let Some((name, value)) = split_at_equals(value) {
        return environment.set(name, value);
    }
    let is_wanted = |name: &OsString| match value.as_bytes().strip_suffix(b"*") {
        Some(prefix) => name.as_bytes().starts_with(prefix),
        None => name == value,
    };
    let found = Vec::from_iter(env::vars_os().filter(|(name, _)| is_wanted(name)));
    let is_unset = found.is_empty();
    environment.set.extend(found);
    if is_unset {
        request
            .ignored
            .push(format!("-x {} (not set)", value.display()));
    }
    Ok(())
}

/// What other flags have said about oversubscription and CPUs stays, unless this says otherwise.
pub(super) fn map_by(request: &mut Request, value: &OsStr) -> Outcome {
    let (new, old): (MapBy, _) = (text(value)?.parse()?, &request.map_by);
    request.map_by = MapBy {
        cpus_per_rank: new.cpus_per_rank.or(old.cpus_per_rank),
        oversubscribe: new.oversubscribe.or(old.oversubscribe),
        count_hwthreads: new.count_hwthreads || old.count_hwthreads,
        no_local: new.no_local || old.no_local,
        ..new
    };
    Ok(())
}

pub(super) fn rank_by(request: &mut Request, value: &OsStr) -> Outcome {
    let spread;
    (spread, request.fills_domains) = match &*text(value)?.to_lowercase() {
        "fill" | "core" => (Spread::BySlot, true),
        "slot" => (Spread::BySlot, false),
        "node" => (Spread::ByNode, false),
        "span" => (Spread::Span, false),
        other => return Err(not_one_of(other, &["slot", "node", "fill", "core", "span"])),
    };
    put(&mut request.rank_by, spread)
}

pub(super) fn universe(request: &mut Request, value: &OsStr) -> Outcome {
    request.universe = match &*text(value)?.to_lowercase() {
        "infinite" => None,
        "system" => Some(Universe::Slots),
        size => Some(Universe::Size(parse_count(size)?)),
    };
    Ok(())
}

pub(super) fn stdin_rank(request: &mut Request, value: &OsStr) -> Outcome {
    let rank = match text(value)? {
        "none" => None,
        rank => Some(
            rank.parse()
                .map_err(|_| format!("{rank:?} is not one rank, or none"))?,
        ),
    };
    put(&mut request.stdin_rank, rank)
}

/// Hydra's files, which take the place of the launcher's own stream.
pub(super) fn files(value: &OsStr) -> Result<Files, String> {
    Ok(Files {
        pattern: Pattern::parse(value)?,
        is_copy: false,
    })
}

/// Open MPI's `--output`: a list of directives, then qualifiers after colons.
pub(super) fn output(request: &mut Request, value: &OsStr) -> Outcome {
    const DIRECTIVES: &[&str] = &[
        "tag",
        "timestamp",
        "merge-stderr-to-stdout",
        "file=",
        "dir=",
    ];
    for directive in value.as_bytes().split(|&byte| byte == b',') {
        let directive = OsStr::from_bytes(directive);
        let (name, path) = split_at_equals(directive).unwrap_or((directive, OsStr::new("")));
        match &*text(name)?.to_lowercase() {
            "tag" => request.destinations.labels.tag = true,
            "timestamp" => request.destinations.labels.timestamp = true,
            "merge" | "merge-stderr-to-stdout" => request.merges_stderr = true,
            "file" => output_files(request, path)?,
            "dir" | "directory" => copy_to(request, path, "/rank.", ["/stdout", "/stderr"])?,
            other => return Err(not_one_of(other, DIRECTIVES)),
        }
    }
    Ok(())
}

pub(super) fn output_files(request: &mut Request, prefix: &OsStr) -> Outcome {
    copy_to(request, prefix, ".", [".out", ".err"])
}

fn copy_to(request: &mut Request, path: &OsStr, before_rank: &str, endings: [&str; 2]) -> Outcome {
    let path = path.as_bytes();
    let (path, is_copy) = match memchr::memrchr(b':', path).map(|at| path.split_at(at)) {
        Some((path, qualifier)) if qualifier.eq_ignore_ascii_case(b":nocopy") => (path, false),
        Some((path, qualifier)) if qualifier.eq_ignore_ascii_case(b":copy") => (path, true),
        _ => (path, true),
    };
    if path.is_empty() {
        return Err("the path is empty".into());
    }
    let [stdout, stderr] = endings.map(|ending| {
        let pattern = Pattern::around_rank([path, before_rank.as_bytes()].concat(), ending);
        Some(Files { pattern, is_copy })
    });
    request.destinations.stdout_files = stdout;
    request.destinations.stderr_files = stderr;
    Ok(())
}

pub(super) fn display(request: &mut Request, value: &OsStr) -> Outcome {
    for topic in text(value)?.to_lowercase().split(',') {
        match topic {
            "map" => request.shows_map = true,
            "bind" | "bindings" => request.shows_bindings = true,
            other => return Err(not_one_of(other, &["map", "bind"])),
        }
    }
    Ok(())
}

/// Splits at spaces, with quotes as in a config file.
pub(crate) fn split_words(text: &str) -> Result<Vec<OsString>, &'static str> {
    let lines: Result<Vec<_>, _> = config_file::split(text.as_bytes()).collect();
    let lines = lines.map_err(|(_, why)| why)?;
    Ok(lines.into_iter().flatten().map(|word| word.text).collect())
}

pub(super) fn mca(request: &mut Request, key: &OsStr, value: &OsStr) -> Outcome {
    const OF_ITS_LAUNCHER: [&str; 11] = [
        "hwloc", "iof", "odls", "oob", "orte", "plm", "prte", "ras", "rmaps", "routed", "state",
    ];
    let framework = text(key)?.split('_').next().unwrap_or_default();
    let is_for_ranks = !OF_ITS_LAUNCHER.contains(&framework);
    if is_for_ranks {
        pass_parameter(request, "OMPI_MCA_", key, value)?;
    }
    match &*key.to_string_lossy().replace("plm_rsh_", "plm_ssh_") {
        "btl_tcp_if_include" => request.settings.push((&INTERFACE, text(value)?.into())),
        "btl_tcp_if_exclude" => request
            .settings
            .push((&INTERFACE, format!("^{}", text(value)?))),
        "plm_ssh_agent" => {
            // Alternatives may follow a colon.
            let words = split_words(text(value)?)?.into_iter();
            let mut words = words.take_while(|word| word != ":");
            let program = words.next().ok_or("plm_ssh_agent names no program")?;
            request
                .settings
                .push((&LAUNCHER_EXEC, text(&program)?.into()));
            request.shell_arguments.extend(words);
        }
        "plm_ssh_args" => request.shell_arguments.extend(split_words(text(value)?)?),
        "plm_ssh_no_tree_spawn" if value != "0" && value != "false" => {
            request.settings.push((&FAN_OUT, MAX_RANKS.to_string()));
        }
        // These ask for what Muster does anyway.
        "plm_ssh_no_tree_spawn" | "rmaps_base_oversubscribe" => {}
        _ if is_for_ranks => {}
        _ => request.ignored.push(format!("--mca {}", key.display())),
    }
    Ok(())
}

pub(super) fn pmix_mca(request: &mut Request, key: &OsStr, value: &OsStr) -> Outcome {
    pass_parameter(request, "PMIX_MCA_", key, value)
}

fn pass_parameter(request: &mut Request, prefix: &str, key: &OsStr, value: &OsStr) -> Outcome {
    let name = format!("{prefix}{}", text(key)?);
    request.environment.set(name.as_ref(), value)
}

/// `NAME=RANKS`.
pub(super) fn process_set(request: &mut Request, value: &OsStr) -> Outcome {
    let value = text(value)?;
    let parts = value.rsplit_once('=');
    let set = parts.and_then(|(name, ranks)| Some((name, RankSet::parse(ranks)?)));
    let (name, ranks) = (set.filter(|(_, ranks)| !ranks.is_empty()))
        .ok_or_else(|| format!("{value:?} is not NAME=RANKS, such as solvers=0-3,7"))?;
    check_process_set_name(name).map_err(|rule| format!("bad name {name:?}: {rule}"))?;
    if !request.process_set_names.insert(name.into()) {
        return Err(format!("{name} is named twice"));
    }
    request.process_sets.push((name.into(), ranks));
    Ok(())
}

pub(super) fn memory_kinds(request: &mut Request, value: &OsStr) -> Outcome {
    let kinds = text(value)?;
    if !(1..=256).contains(&kinds.len()) || !kinds.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(format!(
            "{kinds:?} is not a list such as system,mpi:alloc_mem"
        ));
    }
    put(&mut request.memory_kinds, kinds.into())
}
