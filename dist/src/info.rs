//! `muster info`: what a bug report or a puzzled user needs to know.

use std::{fs, thread};

use muster_settings::Settings;

use crate::error::{Result, print};
use crate::{VERSION, payload, tree};

pub(crate) fn print_info() -> Result<()> {
    let settings = Settings::load()?;
    for warning in settings.warnings() {
        eprintln!("muster: {warning}");
    }
    let libraries = match tree::root() {
        Ok(root) => root.join("lib").display().to_string(),
        Err(error) => error.to_string(),
    };
    let mut text = format!("Muster {VERSION}\n");
    text += &row("build", payload::build_id());
    text += &row("commands", &tree::bin_directory()?.to_string_lossy());
    text += &row("libraries", &libraries);

    text += "\nSettings\n";
    for entry in settings.in_force() {
        let value = match entry.value {
            Some(value) => format!("{value} ({})", entry.source),
            None => "not set".into(),
        };
        text += &row(entry.setting.name, &value);
    }

    text += "\nThis machine\n";
    for (name, fact) in [
        ("usable CPUs", usable_cpus()),
        ("open files", limit("Max open files")),
        ("processes", limit("Max processes")),
    ] {
        text += &row(name, fact.as_deref().unwrap_or("unknown"));
    }
    print(text)
}

fn row(name: &str, value: &str) -> String {
    format!("  {name:<20} {value}\n")
}

/// After the affinity mask and any cgroup quota.
fn usable_cpus() -> Option<String> {
    Some(thread::available_parallelism().ok()?.to_string())
}

fn limit(name: &str) -> Option<String> {
    let limits = fs::read_to_string("/proc/self/limits").ok()?;
    let line = limits.lines().find_map(|line| line.strip_prefix(name))?;
    let mut values = line.split_whitespace();
    let (soft, hard) = (values.next()?, values.next()?);
    Some(format!("{soft} (hard limit: {hard})"))
}
