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
            // A package names itself only to turn a feature on for its tests.
            Some(("1", name)) if name != user => _ = uses.insert((user.into(), name.into())),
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
fn the_library_uses_a_later_layer_only_where_the_page_says_so() {
    let mut modules = modules_of("mpi");
    let root = modules.remove("lib").unwrap();
    let mut layers = BTreeMap::new();
    for (layer, row) in table("| Layer |").into_iter().enumerate() {
        layers.extend(row[1].iter().map(|module| (module.clone(), layer)));
    }
    let hint = "the code is on the left, and the page on the right";
    let placed = Vec::from_iter(layers.keys());
    assert_eq!(Vec::from_iter(modules.keys()), placed, "{hint}");

    let mut stated = Uses::new();
    for row in table("| Module | Uses |") {
        for user in &row[0] {
            stated.extend(row[1].iter().map(|used| (user.clone(), used.clone())));
        }
    }
    let mut found = module_uses(&root, &modules);
    found.retain(|(user, used)| layers[used] > layers[user]);
    assert_eq!(found, stated, "{hint}");
}

#[test]
fn other_packages_have_a_circle_of_modules_only_where_the_page_says_so() {
    let manifest = read(&repository("Cargo.toml"));
    let (_, members) = manifest.split_once("members = [").unwrap();
    let (members, _) = members.split_once(']').unwrap();
    let directories = members.split('"').skip(1).step_by(2);
    let mut found = BTreeMap::<String, BTreeSet<String>>::new();
    for directory in directories.filter(|it| *it != "mpi") {
        let mut modules = modules_of(directory);
        let root = modules.remove("lib").or_else(|| modules.remove("main"));
        let mut uses = module_uses(&root.unwrap_or_default(), &modules);
        uses.retain(|(user, used)| user != used);
        for module in modules.keys() {
            if reached_from(&uses, module).contains(&**module) {
                let circle = found.entry(directory.into()).or_default();
                circle.insert(module.clone());
            }
        }
    }
    let rows = table("| Directory | Modules in a circle |").into_iter();
    let stated = rows.map(|row| (row[0][0].clone(), BTreeSet::from_iter(row[1].clone())));
    let hint = "the code is on the left, and the page on the right";
    assert_eq!(found, BTreeMap::from_iter(stated), "{hint}");
}
