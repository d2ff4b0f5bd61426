//! Reads the files in `data/`, whose heads describe their formats.

use crate::model::{Constant, Direction, Extent, Family, Function, Meaning, Parameter, Table};

type Text = &'static str;

impl Table {
    /// Parses the table.
    pub fn load() -> Self {
        let meanings: Vec<_> = lines(include_str!("../data/meanings.txt"))
            .map(|(heading, line)| meaning(heading, line))
            .collect();
        let mut known = meanings.clone();
        let callbacks = functions(include_str!("../data/callbacks.txt"), &known);
        known.extend(callback_meanings(&callbacks));
        Self {
            functions: functions(include_str!("../data/functions.txt"), &known),
            extensions: functions(include_str!("../data/extensions.txt"), &known),
            constants: lines(include_str!("../data/constants.txt"))
                .map(|(heading, line)| constant(heading, line, &known))
                .collect(),
            meanings,
            callbacks,
        }
    }
}

/// The lines that say something, each with the `[heading]` above it.
fn lines(file: Text) -> impl Iterator<Item = (Text, Text)> {
    let mut heading = "";
    file.lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .filter_map(move |line| match line.strip_prefix('[') {
            Some(rest) => {
                heading = rest.strip_suffix(']').unwrap_or_else(|| malformed(line));
                None
            }
            None => Some((heading, line)),
        })
}

fn malformed(text: &str) -> ! {
    panic!("cannot read `{text}` in the table")
}

fn meaning(heading: Text, line: Text) -> Meaning {
    let columns: Vec<_> = line.split('|').map(str::trim).collect();
    let [name, c_type, large_type, error_class] = columns[..] else {
        malformed(line)
    };
    Meaning {
        name,
        family: match heading {
            "Enumerations" => Family::Enumeration,
            "Handles" => Family::Handle,
            "Tool handles" => Family::ToolHandle,
            "Addressed" => Family::Addressed,
            "Pointers" => Family::Pointer,
            _ => Family::Value,
        },
        c_type: c_type.to_owned(),
        large_type: (!large_type.is_empty()).then(|| large_type.to_owned()),
        error_class,
    }
}

fn callback_meanings(callbacks: &[Function]) -> impl Iterator<Item = Meaning> {
    callbacks
        .chunk_by(|a, b| a.base == b.base)
        .map(|forms| Meaning {
            name: forms[0].base,
            family: Family::Callback,
            c_type: format!("MPI_{}", forms[0].name),
            large_type: forms.get(1).map(|large| format!("MPI_{}", large.name)),
            error_class: "Arg",
        })
}

fn find(known: &[Meaning], name: &str, large: bool) -> Meaning {
    let found = known.iter().find(|meaning| meaning.name == name);
    let mut meaning = found.unwrap_or_else(|| malformed(name)).clone();
    if let (true, Some(large_type)) = (large, &meaning.large_type) {
        meaning.c_type = large_type.clone();
    }
    meaning
}

fn functions(file: Text, known: &[Meaning]) -> Vec<Function> {
    let mut all = Vec::new();
    for (chapter, line) in lines(file) {
        let plain = function(chapter, line, known, false);
        let widens = |parameter: &Parameter| parameter.meaning.large_type.is_some();
        let large =
            (plain.parameters.iter().any(widens)).then(|| function(chapter, line, known, true));
        all.push(plain);
        all.extend(large);
    }
    all
}

fn function(chapter: Text, line: Text, known: &[Meaning], large: bool) -> Function {
    let (base, rest) = line.split_once('(').unwrap_or_else(|| malformed(line));
    let (list, result) = rest.split_once(')').unwrap_or_else(|| malformed(line));
    let parameters = list
        .split(", ")
        .filter(|text| !matches!(*text, "" | "..."))
        .filter_map(|text| match text.strip_prefix("large ") {
            Some(rest) => large.then_some(rest),
            None => Some(text),
        })
        .map(|text| parameter(text, known, large));
    Function {
        name: format!("{base}{}", if large { "_c" } else { "" }),
        base,
        chapter,
        parameters: parameters.collect(),
        variadic: list.ends_with("..."),
        result: match result.strip_prefix(" -> ").unwrap_or("error") {
            "nothing" => None,
            name => Some(find(known, name, large)),
        },
    }
}

fn parameter(text: Text, known: &[Meaning], large: bool) -> Parameter {
    let (direction, text) = match text.split_once(' ') {
        Some(("out", rest)) => (Direction::Out, rest),
        Some(("inout", rest)) => (Direction::InOut, rest),
        _ => (Direction::In, text),
    };
    let (text, extent) = match text.strip_suffix(']').and_then(|t| t.split_once('[')) {
        None => (text, Extent::Single),
        Some((head, "*")) => (head, Extent::Implied),
        Some((head, extent)) => match extent.split_once(" x ") {
            Some((count, datatype)) => (head, Extent::Elements { count, datatype }),
            None => (head, Extent::Length(extent)),
        },
    };
    let (name, meaning) = text.split_once(": ").unwrap_or((text, text));
    Parameter {
        name,
        meaning: find(known, meaning, large),
        direction,
        extent,
    }
}

fn constant(heading: Text, line: Text, known: &[Meaning]) -> Constant {
    let (name, value) = line.split_once(' ').unwrap_or_else(|| malformed(line));
    let meaning = heading.trim_end_matches("[]");
    let large = meaning.strip_suffix("_c");
    Constant {
        name,
        meaning: find(known, large.unwrap_or(meaning), large.is_some()),
        replaces_array: meaning != heading,
        value,
    }
}
