//! The manual holds together: its links resolve, and the README leads to every page.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

#[derive(Default)]
struct Page {
    anchors: BTreeSet<String>,
    /// The destinations that are within the repository.
    links: Vec<String>,
}

impl Page {
    fn parse(markdown: &str) -> Self {
        let mut page = Self::default();
        let mut heading = String::new();
        for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Heading { .. }) => heading.clear(),
                Event::Text(text) | Event::Code(text) => heading += &text,
                Event::End(TagEnd::Heading(_)) => page.add_anchor(&heading),
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. })
                    if !dest_url.contains("://") =>
                {
                    page.links.push(dest_url.into_string());
                }
                _ => {}
            }
        }
        page
    }

    /// As GitHub names them: punctuation goes, and a repeated heading gets a number.
    fn add_anchor(&mut self, heading: &str) {
        let mut name = heading.to_lowercase().replace(' ', "-");
        name.retain(|letter| letter.is_alphanumeric() || "-_".contains(letter));
        let mut anchor = name.clone();
        let mut repeats = 0;
        while !self.anchors.insert(anchor) {
            repeats += 1;
            anchor = format!("{name}-{repeats}");
        }
    }
}

/// Every Markdown file under a directory, by its canonical path.
struct Manual {
    root: PathBuf,
    pages: BTreeMap<PathBuf, Page>,
}

impl Manual {
    fn read(root: &Path) -> Self {
        let root = root.canonicalize().unwrap();
        let mut pages = BTreeMap::new();
        let mut directories = vec![root.clone()];
        while let Some(directory) = directories.pop() {
            for entry in fs::read_dir(directory).unwrap().map(Result::unwrap) {
                let (name, path) = (entry.file_name(), entry.path());
                if name == "target" || name.as_encoded_bytes().starts_with(b".") {
                    continue;
                }
                if entry.file_type().unwrap().is_dir() {
                    directories.push(path);
                } else if path.extension().is_some_and(|ending| ending == "md") {
                    let page = Page::parse(&fs::read_to_string(&path).unwrap());
                    pages.insert(path, page);
                }
            }
        }
        Self { root, pages }
    }

    /// The file that a link leads to, if it is in the tree and has the link's anchor.
    fn follow(&self, from: &Path, link: &str) -> Option<PathBuf> {
        let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
        let target = match file {
            "" => from.to_owned(),
            _ => from.with_file_name(file).canonicalize().ok()?,
        };
        let has_anchor = anchor.is_empty() || self.pages.get(&target)?.anchors.contains(anchor);
        (has_anchor && target.starts_with(&self.root)).then_some(target)
    }

    fn faults(&self) -> Vec<String> {
        let reached = self.reached_from(self.root.join("README.md"));
        let mut faults = Vec::new();
        for (path, page) in &self.pages {
            let name = path.strip_prefix(&self.root).unwrap().display();
            if !reached.contains(path) {
                faults.push(format!("{name}: no link leads here from the README"));
            }
            for link in &page.links {
                if self.follow(path, link).is_none() {
                    faults.push(format!("{name}: {link} leads nowhere"));
                }
            }
        }
        faults
    }

    fn reached_from(&self, start: PathBuf) -> BTreeSet<PathBuf> {
        let mut reached = BTreeSet::new();
        let mut ahead = vec![start];
        while let Some(path) = ahead.pop() {
            if let Some(page) = self.pages.get(&path)
                && reached.insert(path.clone())
            {
                let links = page.links.iter();
                ahead.extend(links.filter_map(|link| self.follow(&path, link)));
            }
        }
        reached
    }
}

#[test]
fn every_link_resolves_and_the_readme_leads_to_every_page() {
    let manual = Manual::read(&support::repository(""));
    assert!(manual.pages.contains_key(&manual.root.join("README.md")));
    let faults = manual.faults();
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn a_missing_file_a_missing_anchor_and_a_lost_page_are_found() {
    let tree = tempfile::tempdir().unwrap();
    let readme = "[a](a.md#the-mpi_t-calls) [again](a.md#the-mpi_t-calls-1) [gone](gone.md)\n\
                  [no heading](a.md#comment) `[code](code.md)`";
    for (name, text) in [
        ("README.md", readme),
        (
            "a.md",
            "# The `MPI_T` calls\n# The MPI_T calls!\n```\n# comment\n```",
        ),
        ("lost.md", "# Lost\n[itself](#lost) [outside](..)"),
    ] {
        fs::write(tree.path().join(name), text).unwrap();
    }
    assert_eq!(
        Manual::read(tree.path()).faults(),
        [
            "README.md: gone.md leads nowhere",
            "README.md: a.md#comment leads nowhere",
            "lost.md: no link leads here from the README",
            "lost.md: .. leads nowhere",
        ]
    );
}
