//! Settings, the other variables that Muster reads, and those that it gives to ranks.

use std::fs;

use muster_settings::{Kind, SETTINGS, Setting};
use support::{Job, Scratch, beomap, mpicc, mpicxx, mpiexec, mpifort, muster, promises};

use crate::samples::queue_of_version_1;

/// Values that a setting takes. All but the last are choices.
fn values(setting: &Setting) -> Vec<&'static str> {
    match setting.kind {
        Kind::Choice(choices) => [choices, &choices[..1]].concat(),
        Kind::ChoiceOrPath(choices) => [choices, &["/a/path"]].concat(),
        Kind::Compression => vec![
            "off",
            "lz4",
            "zfp:accuracy=0.001",
            "zfp:rate=8",
            "zfp:precision=16",
            "sz:accuracy=0.001",
            "off",
        ],
        _ => vec![setting.default.unwrap_or("1")],
    }
}

/// Whether `muster info` shows that the setting has come from `source`.
fn is_taken(setting: &Setting, variable: &str, value: &str, source: &str) -> bool {
    let info = muster().arg("info").env(variable, value).run().stdout;
    let mut rows = info.lines();
    let row = rows.find(|row| row.split_whitespace().next() == Some(setting.name));
    row.is_some_and(|row| row.ends_with(&format!("({source})")))
}

#[test]
fn promised_settings_are_read() {
    let scratch = Scratch::new();
    let mut offered = Vec::new();
    for setting in SETTINGS {
        let (name, mut choices) = (setting.name, values(setting));
        let value = choices.pop().unwrap();
        let file = scratch.write("muster.toml", format!("{name} = '{value}'"));
        let file = file.to_str().unwrap();
        if is_taken(setting, "MUSTER_CONFIG", file, &format!("{file}:1")) {
            offered.push(name.to_owned());
        }
        for variable in setting
            .foreign_variable
            .into_iter()
            .chain([setting.variable])
        {
            if is_taken(setting, variable, value, variable) {
                offered.push(format!("{name} from {variable}"));
            }
        }
        choices.retain(|choice| is_taken(setting, setting.variable, choice, setting.variable));
        offered.extend(choices.iter().map(|choice| format!("{name} = {choice}")));
    }
    promises::keep("settings", offered);
}

/// The variables that say where Muster's files are, each with its place below that directory.
fn directories_that_are_used() -> Vec<String> {
    let scratch = Scratch::new();
    let mut used = Vec::new();
    let file = scratch.write("muster/muster.toml", "timeout = 7");
    let file = file.to_str().unwrap();
    let info = || muster().arg("info").env_remove("MUSTER_CONFIG");
    let mut shows = |entry: &str, job: Job, text: &str| {
        used.extend(job.run().stdout.contains(text).then(|| entry.to_owned()));
    };
    shows("MUSTER_CONFIG", info().env("MUSTER_CONFIG", file), file);
    let job = info().env("XDG_CONFIG_HOME", scratch.path());
    shows("XDG_CONFIG_HOME muster/muster.toml", job, file);

    let job = info().env("XDG_DATA_HOME", scratch.join("data"));
    let unpacked = scratch.join("data/muster");
    shows("XDG_DATA_HOME muster", job, unpacked.to_str().unwrap());

    fs::rename(queue_of_version_1(&scratch), scratch.join("muster/queue")).unwrap();
    let job = muster().args(["queue", "list"]);
    let job = job.env("XDG_STATE_HOME", scratch.path());
    shows("XDG_STATE_HOME muster/queue", job, "cancelled");
    used
}

#[test]
fn promised_variables_that_are_no_settings_are_read() {
    let mut offered = Vec::new();
    // The help has each variable of a job map in brackets. Alone on its machine, no job can
    // meet `NO_LOCAL`, and the others refuse the value.
    let page = beomap().arg("--help").run().stdout;
    let bracketed = page
        .lines()
        .filter_map(|it| it.strip_suffix(']')?.rsplit_once(" ["));
    for (_, name) in bracketed.filter(|(_, name)| !name.starts_with("MUSTER_")) {
        let outcome = beomap().env(name, "?").run();
        let is_read = outcome.status.code() == Some(2) && outcome.stderr.contains(name);
        offered.extend(is_read.then(|| name.to_owned()));
    }
    for (wrapper, name) in [
        (mpicc(), "OMPI_CC"),
        (mpicxx(), "OMPI_CXX"),
        (mpifort(), "OMPI_FC"),
    ] {
        let answer = wrapper.env(name, "mine").arg("-showme:command").run();
        offered.extend((answer.stdout == "mine\n").then(|| name.to_owned()));
    }
    offered.extend(directories_that_are_used());
    promises::keep("variables", offered);
}

#[test]
fn promised_variables_reach_the_ranks() {
    const BUFFERING: &str = "GFORTRAN_UNBUFFERED_PRECONNECTED";
    const PUBLIC: [&str; 4] = ["PMI_", "MPI_LOCAL", "OMPI_COMM_WORLD_", BUFFERING];
    let mut offered = Vec::new();
    for flags in [&[][..], &["-pmi-port"]] {
        let outcome = mpiexec().env_remove(BUFFERING).args(flags).arg("env").run();
        let lines = outcome.assert_success().stdout.lines();
        let names = lines.filter_map(|line| Some(line.split_once('=')?.0));
        let names = names.filter(|name| PUBLIC.iter().any(|start| name.starts_with(start)));
        offered.extend(names.map(String::from));
    }
    promises::keep("rank-variables", offered);
}
