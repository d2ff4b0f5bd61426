//! Checks what `docs/architecture.md` says about who may use whom.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Who uses whom.
type Uses = BTreeSet<(String, String)>;

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_else(|cause| panic!("{}: {cause}", path.display()))
}

/// The workspace's packages and their direct dependencies, also for building and testing.
fn package_uses() -> Uses {
    let output = Command::new(env!("CARGO"))
        .args("tree --locked --workspace --no-dedupe --depth 1 --prefix depth".split(' '))
        .current_dir(repository(""))
        .output()
        .unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{errors}");
    let (mut uses, mut user) = (Uses::new(), "");
    let listing = String::from_utf8(output.stdout).unwrap();
    for word in listing.lines().filter_map(|line| line.split(' ').next()) {
        match word.split_at_checked(1) {
            Some(("0", name)) => user = name,
            Some(("1", name)) => _ = uses.insert((user.into(), name.into())),
            _ => {}
        }
    }
    uses
}

fn reached_from<'a>(uses: &'a Uses, start: &'a str) -> BTreeSet<&'a str> {
    let (mut reached, mut pending) = (BTreeSet::new(), vec![start]);
    while let Some(next) = pending.pop() {
        let direct = uses.iter().filter(|(user, _)| user == next);
        let direct = direct.map(|(_, used)| used.as_str());
        pending.extend(direct.filter(|used| reached.insert(*used)));
    }
    reached
}

#[test]
fn packages_form_no_circle_and_the_two_halves_are_apart() {
    let uses = package_uses();
    for (package, _) in &uses {
        let reached = reached_from(&uses, package);
        assert!(!reached.contains(&**package), "{package} needs itself");
    }
    let halves = ["muster-launcher", "muster-core"];
    for half in halves {
        let reached = reached_from(&uses, half);
        assert!(reached.contains("muster-pmi-wire"), "{half}: {reached:?}");
        assert!(!halves.iter().any(|it| reached.contains(it)), "{half}");
    }
}

/// The names in backquotes in each cell of each row of the page's table that starts with `heading`.
fn table(heading: &str) -> Vec<Vec<Vec<String>>> {
    let page = read(&repository("docs/architecture.md"));
    let lines = page.lines().skip_while(|line| !line.starts_with(heading));
    let rows = lines.take_while(|line| line.starts_with('|')).skip(2);
    let names = |cell: &str| Vec::from_iter(cell.split('`').skip(1).step_by(2).map(String::from));
    rows.map(|row| row.split('|').skip(1).map(names).collect())
        .collect()
}

/// The Rust at or below `path`, without comments and tests.
fn code_at(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    if stem == "tests" || stem.ends_with("_tests") {
        return String::new();
    }
    if let Ok(entries) = fs::read_dir(path) {
        return entries.map(|it| code_at(&it.unwrap().path())).collect();
    }
    let text = read(path);
    let lines = text.lines().take_while(|line| *line != "mod tests {");
    let code = lines.filter(|line| !line.trim_start().starts_with("//"));
    code.flat_map(|line| [line, "\n"]).collect()
}

fn first_word(text: &str) -> &str {
    let mut words = text
        .trim_start()
        .split(|c: char| !c.is_alphanumeric() && c != '_');
    words.next().unwrap_or_default()
}

/// The first names of the paths that `text` starts with: `a` and `d` for `{a::{b, c}, d}`.
fn first_names(text: &str) -> Vec<&str> {
    if !text.starts_with('{') {
        return vec![first_word(text)];
    }
    let (mut names, mut depth) = (Vec::new(), 0);
    for (at, mark) in text.match_indices(['{', ',', '}']) {
        depth += i32::from(mark == "{") - i32::from(mark == "}");
        match (depth, mark) {
            (0, _) => break,
            (1, "{" | ",") => names.push(first_word(&text[at + 1..])),
            _ => {}
        }
    }
    names
}

/// The top-level modules of the package in `directory`, each with its code.
fn modules_of(directory: &str) -> BTreeMap<String, String> {
    let entries = fs::read_dir(repository(directory).join("src")).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    let name = |path: &Path| path.file_stem().unwrap().to_string_lossy().into_owned();
    let mut modules = BTreeMap::<_, String>::new();
    for path in paths {
        // A module may be both a file and a directory.
        *modules.entry(name(&path)).or_default() += &code_at(&path);
    }
    modules
}

/// `root` is `lib.rs`, through which an item may be named without its module.
fn module_uses(root: &str, modules: &BTreeMap<String, String>) -> Uses {
    let mut homes: BTreeMap<&str, &str> = modules.keys().map(|it| (&**it, &**it)).collect();
    let exports = root.split("use ").skip(1);
    for (module, items) in exports.filter_map(|export| export.split_once("::")) {
        for item in first_names(items) {
            homes.entry(item).or_insert(module);
        }
    }
    let mut uses = Uses::new();
    for (user, code) in modules {
        let names = code.split("crate::").skip(1).flat_map(first_names);
        let used = names.filter_map(|name| homes.get(name));
        uses.extend(used.map(|used| (user.clone(), used.to_string())));
    }
    uses
}

#[test]
fn a_module_of_the_library_uses_only_those_before_it_on_the_page() {
    let mut modules = modules_of("mpi");
    let root = modules.remove("lib").unwrap();
    modules.retain(|name, _| !name.ends_with("_tests"));
    let rows = table("| Layer |");
    let order = Vec::from_iter(rows.iter().flat_map(|row| &row[1]));
    let mut placed = order.clone();
    placed.sort();
    let hint = "the code is on the left, and the page on the right";
    assert_eq!(Vec::from_iter(modules.keys()), placed, "{hint}");

    let place = |module: &String| order.iter().position(|it| *it == module);
    let mut uses = module_uses(&root, &modules);
    assert!(uses.contains(&("p2p".into(), "request".into())), "{uses:?}");
    uses.retain(|(user, used)| place(used) > place(user));
    assert_eq!(uses, Uses::new(), "each of these uses a later module");
}

/// The code at `path`, where `crate::` stands for the module `parent` and for nothing else.
/// `depth` is how many `super::` lead there from a file at `path`.
fn code_seen_from(parent: &str, path: &Path, depth: usize) -> String {
    let code = code_at(path);
    if code.is_empty() {
        return code;
    }
    if let Ok(entries) = fs::read_dir(path) {
        let below = |path: PathBuf| {
            let depth = depth + usize::from(!path.ends_with("mod.rs"));
            code_seen_from(parent, &path, depth)
        };
        return entries.map(|entry| below(entry.unwrap().path())).collect();
    }
    let further = (depth + 1..depth + 5).rev().map(|it| "super::".repeat(it));
    further
        .fold(code, |code, prefix| code.replace(&prefix, ""))
        .replace(&"super::".repeat(depth), "parent::")
        .replace(&format!("crate::{parent}"), "parent::")
        .replace("crate::", "")
        .replace("parent::", "crate::")
}

/// The modules that lead back to themselves through their siblings, at any depth below `directory`.
/// `parent` is the path of that directory's module, such as `remote::`.
fn in_circles(directory: &Path, parent: &str) -> Vec<String> {
    let (mut found, mut modules) = (Vec::new(), BTreeMap::<_, String>::new());
    for entry in fs::read_dir(directory).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_string_lossy().into_owned();
        if path.is_dir() {
            found.extend(in_circles(&path, &format!("{parent}{name}::")));
        }
        *modules.entry(name).or_default() += &code_seen_from(parent, &path, 1);
    }
    let mut roots = ["lib", "main", "mod"].into_iter();
    let beside = || fs::read_to_string(directory.with_extension("rs")).unwrap_or_default();
    let root = roots
        .find_map(|it| modules.remove(it))
        .unwrap_or_else(beside);
    let mut uses = module_uses(&root, &modules);
    uses.retain(|(user, used)| user != used);
    let circling = (modules.keys()).filter(|it| reached_from(&uses, it).contains(it.as_str()));
    found.extend(circling.map(|module| format!("{parent}{module}")));
    found.sort();
    found
}

#[test]
fn no_modules_form_a_circle() {
    let manifest = read(&repository("Cargo.toml"));
    let (_, members) = manifest.split_once("members = [").unwrap();
    let (members, _) = members.split_once(']').unwrap();
    let directories = members.split('"').skip(1).step_by(2);
    let mut found = BTreeMap::new();
    for directory in directories {
        found.insert(
            directory,
            in_circles(&repository(directory).join("src"), ""),
        );
    }
    let in_library = found.get_mut("mpi").unwrap();
    for row in table("| Module | Why its files") {
        let parent = &row[0][0];
        let is_its_file = |it: &mut String| it.rsplit_once("::").is_some_and(|it| it.0 == parent);
        let excused = in_library.extract_if(.., is_its_file).count();
        assert!(excused > 0, "{parent} has no circle; take it off the page");
    }
    found.retain(|_, modules| !modules.is_empty());
    assert!(
        found.is_empty(),
        "these use each other; move what they share below them: {found:#?}"
    );
}

#[test]
fn a_circle_is_found_at_any_depth_and_through_an_export() {
    let source = support::Scratch::new();
    for (path, code) in [
        ("lib.rs", "pub use b::B;"),
        ("a.rs", "use crate::{B, c::x::X};"),
        ("b/mod.rs", "use super::a::A;"),
        ("c/mod.rs", "use y::Y;"),
        ("c/x.rs", "use super::Y;"),
        ("c/y/inner.rs", "use super::super::x::X; use super::z;"),
        ("c/z.rs", "use crate::c::x::X;"),
    ] {
        let path = source.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, code).unwrap();
    }
    assert_eq!(in_circles(source.path(), ""), ["a", "b", "c::x", "c::y"]);
}
