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

fn generated(command: Command) -> String {
    let mut text = Vec::new();
    let manual = Man::new(command).source(format!("Muster {VERSION}"));
    manual.render(&mut text).expect("a vector takes any write");
    String::from_utf8_lossy(&text).replace("\n.SH EXTRA\n", "\n.SH NOTES\n")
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
