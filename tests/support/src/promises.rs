//! The lists of what users may rely on, in `tests/compatibility/lists`.
//!
//! A list has an entry on each line, and comments that start with `#`. No program takes a line out.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;
use std::{env, fs};

use crate::repository;

const UPDATE_VARIABLE: &str = "UPDATE_PROMISES";

fn path(list: &str) -> PathBuf {
    repository(format!("tests/compatibility/lists/{list}.txt"))
}

/// The entries of a list. One that has not been written yet has none.
pub fn listed(list: &str) -> BTreeSet<String> {
    let text = fs::read_to_string(path(list)).unwrap_or_default();
    let lines = text
        .lines()
        .filter(|it| !it.is_empty() && !it.starts_with('#'));
    lines.map(String::from).collect()
}

/// Fails unless the list has exactly what this build offers. With `UPDATE_PROMISES` set, what is
/// new is added first.
#[track_caller]
pub fn keep(list: &str, offered: impl IntoIterator<Item = String>) {
    let (path, listed) = (path(list), listed(list));
    let offered = BTreeSet::from_iter(offered);
    let lines = |from: &BTreeSet<String>, without| {
        String::from_iter(from.difference(without).map(|entry| format!("{entry}\n")))
    };
    let (broken, new) = (lines(&listed, &offered), lines(&offered, &listed));
    assert!(
        broken.is_empty(),
        "users rely on these entries of {}, which no longer work:\n{broken}\
         help: restore them; see docs/compatibility.md",
        path.display()
    );
    if new.is_empty() {
        return;
    }
    assert!(
        env::var_os(UPDATE_VARIABLE).is_some(),
        "these are not in {} yet:\n{new}\
         help: if they are meant to stay, run `{UPDATE_VARIABLE}=1 cargo test promised_`",
        path.display()
    );
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let file = fs::File::options().append(true).create(true).open(path);
    file.unwrap().write_all(new.as_bytes()).unwrap();
}
