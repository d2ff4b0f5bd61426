//! Every file that `mpiexec` reads, as Windows and editors save it.

use support::{Outcome, Scratch};

use crate::shell::{assert_refused, with_flags};

/// The flags or the variable that name the file, and what it holds. All give the same map.
const FILES: [(&str, &str, &str); 5] = [
    ("-f file app", "", "# café\na slots=2\nb:1\n"),
    (
        "-configfile file",
        "",
        "# café\n-n 3 \\\n-host 'a:2,b' app\n",
    ),
    (
        "app",
        "MUSTER_CONFIG",
        "# café\nversion = 1\nhostfile = 'hosts'\n",
    ),
    ("app", "PBS_NODEFILE", "a\na\nb\n"),
    (
        "app",
        "PE_HOSTFILE",
        "a 2 all.q@a UNDEFINED\nb 1 café@b UNDEFINED\n",
    ),
];
const MAP: &str = "ranks 0-1 on a run app\nrank 2 on b runs app\n";

fn map(flags: &str, variable: &str, contents: impl AsRef<[u8]>) -> Outcome {
    let scratch = Scratch::new();
    scratch.write("hosts", "a:2\nb");
    scratch.write("file", contents);
    let job = with_flags(&format!("--dry-run {flags}")).current_dir(scratch.path());
    match variable {
        "" => job.run(),
        _ => job.env(variable, "file").run(),
    }
}

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

fn latin1(text: &str) -> Vec<u8> {
    text.chars().map(|c| c as u8).collect()
}

#[test]
fn the_way_of_saving_does_not_matter() {
    for (flags, variable, text) in FILES {
        let notepad = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        for saved in [
            text.into(),
            text.trim_end().into(),
            text.replace('\n', "\r").into(),
            text.replace(' ', "\t").replace('\n', " \t\n  ").into(),
            format!("\n \n{text}\n\n\x1a").into(),
            utf16(&notepad, u16::to_le_bytes),
            utf16(&notepad, u16::to_be_bytes),
            notepad.into(),
        ] {
            let outcome = map(flags, variable, saved);
            outcome.assert_success().assert_stdout(MAP);
        }
    }
}

#[test]
fn latin_1_and_no_break_spaces_are_read_unless_toml_forbids_them() {
    for (flags, variable, text) in FILES {
        for saved in [latin1(text), text.replace(' ', "\u{a0}").into()] {
            let outcome = map(flags, variable, saved);
            match variable {
                "MUSTER_CONFIG" => assert_refused(&outcome, "mpiexec: file:"),
                _ => drop(outcome.assert_success().assert_stdout(MAP)),
            }
        }
    }
}

#[test]
fn what_could_be_misread_is_refused() {
    for (flags, variable, text) in FILES {
        let unmarked = map(flags, variable, utf16(text, u16::to_le_bytes));
        assert_refused(&unmarked, "it is not text; save it as UTF-8");
    }
    for (flags, saved, complaint) in [
        (
            "-configfile file",
            "\napp “a b”".into(),
            "file:2: a word starts with a typographic quote",
        ),
        (
            "-configfile file",
            latin1("app a\u{a0}b"),
            "file:1: a word holds a no-break space",
        ),
        ("-f file app", latin1("a\u{a0}slots=2"), "is not a host"),
        (
            "-f file app",
            "a\u{200b}".into(),
            "\"a\\u{200b}\" is not a host",
        ),
        (
            "-f file app",
            "n[1\u{2013}4]".into(),
            "is not a number or a range",
        ),
        (
            "-f file app",
            "a,2\nb,1".into(),
            "file:1: \"a,2\" is not a host",
        ),
    ] {
        assert_refused(&map(flags, "", saved), complaint);
    }
}
