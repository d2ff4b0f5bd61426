//! The public items of this crate stay as they are.
//!
//! They are read from the source, which rustfmt has laid out: an item starts in the first column,
//! and its members are indented once.

use std::collections::BTreeSet;
use std::fs;

use muster::{Communicator, Element, Error, ErrorClass, Group, Session};
use support::{promises, repository};

fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|it: char| !it.is_alphanumeric() && it != '_');
    words.filter(|word| !word.is_empty())
}

/// The declaration that `text` starts with, on one line and without the names of its parameters.
fn declaration(text: &str) -> String {
    let is_function = text.lines().next().unwrap().contains("fn ");
    let text = text[..text.find(['{', ';']).unwrap()].split(" =\n").next();
    let text = text.unwrap().replace('(', "( ");
    let text = text.replace("( mut ", "( ").replace(", mut ", ", ");
    let is_name = |word: &str| {
        word.ends_with(':') && !word.contains(['<', '\'']) && word.starts_with(char::is_lowercase)
    };
    let words = text.split_whitespace();
    let words = words.filter(|word| !(is_function && is_name(word)));
    let line = Vec::from_iter(words).join(" ").replace("( ", "(");
    let line = line.replace(", )", ")");
    match line.starts_with("pub const") && !is_function {
        true => line.split(" = ").next().unwrap().into(),
        false => line.split("(pub(crate)").next().unwrap().into(),
    }
}

fn items(source: &str, exported: &BTreeSet<&str>) -> Vec<String> {
    let (mut items, mut derived) = (Vec::new(), Vec::new());
    // The exported item whose members follow.
    let mut owner: Option<String> = None;
    let mut rest = source;
    while let Some((line, after)) = rest.split_once('\n') {
        if let Some(traits) = line.strip_prefix("#[derive") {
            derived = identifiers(traits).collect();
        } else if line.starts_with(char::is_alphabetic) {
            let is_item = ["pub ", "impl", "unsafe impl"]
                .iter()
                .any(|it| line.starts_with(it));
            owner = (is_item && !line.starts_with("pub use")).then(|| declaration(rest));
            owner = owner.filter(|head| is_exported(head, exported));
            if let Some(head) = &owner {
                items.extend(derived.iter().map(|it| format!("{head}: derives {it}")));
                let is_inherent = head.starts_with("impl") && !head.contains(" for ");
                items.extend((!is_inherent).then(|| head.clone()));
            }
            derived.clear();
        } else if let (Some(head), Some(member)) = (&owner, line.strip_prefix("    ")) {
            let is_public = member.starts_with("pub ");
            if head.starts_with("pub enum") && member.starts_with(char::is_uppercase)
                || head.starts_with("pub struct") && is_public
            {
                items.push(format!("{head}: {}", member.trim_end_matches(',')));
            } else if is_public {
                items.push(format!("{head}: {}", declaration(rest)));
            }
        }
        rest = after;
    }
    items
}

/// An `impl` counts as the type that it is for.
fn is_exported(head: &str, exported: &BTreeSet<&str>) -> bool {
    let name = match head.strip_prefix("pub ") {
        Some(item) => identifiers(item).nth(1),
        None => {
            let subject = head.rsplit_once(" for ").map(|(_, subject)| subject);
            let subject = subject.or(head.split_once("> ").map(|(_, subject)| subject));
            identifiers(subject.unwrap_or(head)).find(|word| *word != "impl")
        }
    };
    name.is_some_and(|name| exported.contains(name))
}

#[test]
fn promised_items_are_public() {
    let root = fs::read_to_string(repository("rust/src/lib.rs")).unwrap();
    let uses = root.split("\npub use ").skip(1);
    let uses = uses.map(|it| &it[it.find("::").unwrap()..it.find(';').unwrap()]);
    let exported = BTreeSet::from_iter(uses.flat_map(identifiers));
    let mut offered = Vec::from_iter(exported.iter().map(|name| format!("muster::{name}")));
    for file in fs::read_dir(repository("rust/src")).unwrap() {
        let source = fs::read_to_string(file.unwrap().path()).unwrap();
        offered.extend(items(&source, &exported));
    }
    let classes = (0..1000).filter_map(ErrorClass::from_code);
    offered.extend(classes.map(|class| format!("ErrorClass::{class:?} = {}", class as i32)));
    promises::keep("rust", offered);
}

/// What the source does not spell out. If one of these goes, this file does not compile.
const _: fn() = || {
    fn is_element<T: Element>() {}
    fn is_send<T: Send>() {}
    fn is_send_and_sync<T: Send + Sync>() {}
    fn is_plain_value<T: Copy + Eq + std::fmt::Debug>() {}
    let _ = [is_element::<i8>, is_element::<i16>, is_element::<i32>];
    let _ = [is_element::<u8>, is_element::<u16>, is_element::<u32>];
    let _ = [is_element::<i64>, is_element::<u64>, is_element::<isize>];
    let _ = [is_element::<usize>, is_element::<f32>, is_element::<f64>];
    is_send::<Communicator<'_>>();
    is_send_and_sync::<(Session, Group, Error)>();
    is_plain_value::<ErrorClass>();
    let _: fn(ErrorClass) -> &'static str = ErrorClass::description;
    fn is_plain<T: Copy + Eq + std::fmt::Debug>() {}
    is_plain::<ErrorClass>();
};
