//! The man pages.

use clap::Command;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use super::all_commands;
use crate::files::Entry;
use crate::{VERSION, examples};

/// The line of a handwritten page that stands for its examples.
const EXAMPLES_MARK: &str = "@EXAMPLES@\n";

pub(crate) fn pages() -> Vec<Entry> {
    let page = |name: &str, text: String| {
        let path = format!("share/man/man1/{}.1", name.replace(' ', "-"));
        Entry::data(path, text.into_bytes())
    };
    let by_hand = |text: &str, names| text.replace(EXAMPLES_MARK, &example_section(names));
    let mpicc = by_hand(include_str!("../../man/mpicc.1"), &["mpicc", "mpicxx"][..]);
    let mpifort = by_hand(include_str!("../../man/mpifort.1"), &["mpifort"]);
    let mut pages = vec![
        page("mpiexec", muster_launcher::man_page()),
        page("mpicc", mpicc),
        page("mpifort", mpifort),
    ];
    for (name, command) in all_commands() {
        pages.push(page(&name, generated(command) + &example_section(&[&name])));
    }
    pages
}

pub(super) fn generated(mut command: Command) -> String {
    let synopsis = synopsis(&mut command);
    let (mut whole, mut own_synopsis) = (Vec::new(), Vec::new());
    let manual = Man::new(command).source(format!("Muster {VERSION}"));
    (manual.render(&mut whole))
        .and_then(|()| manual.render_synopsis_section(&mut own_synopsis))
        .expect("a vector takes any write");
    let own_synopsis = String::from_utf8_lossy(&own_synopsis);
    let section = own_synopsis.find(".SH").expect("a section has a heading");
    let text = String::from_utf8_lossy(&whole).replace(&own_synopsis[section..], &synopsis);
    text.replace("\n.SH EXTRA\n", "\n.SH NOTES\n")
}

/// As in `--help`. The generator's own lacks the options' values, and a `--` that must be typed.
fn synopsis(command: &mut Command) -> String {
    let mut section = Roff::new();
    section.control("SH", ["SYNOPSIS"]);
    let usage = command.render_usage().to_string();
    for line in usage.trim_start_matches("Usage:").lines() {
        section.text([roman(line.trim())]).control("br", []);
    }
    section.to_roff()
}

fn example_section(names: &[&str]) -> String {
    let mut section = Roff::new();
    section.control("SH", ["EXAMPLES"]);
    for &(line, purpose) in names.iter().flat_map(|name| examples::of(name)) {
        section.control("TP", []);
        section.text([bold(line)]).text([roman(purpose)]);
    }
    section.to_roff()
}
