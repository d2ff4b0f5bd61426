//! Finds and reads `muster.toml`.

use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use toml::de::{DeTable, DeValue};

use crate::{
    CONFIG_VARIABLE, Error, FILE_VERSION, Kind, SETTINGS, Settings, Source, ownership, text,
};

fn path_from(variable: &str) -> Option<PathBuf> {
    let value = env::var_os(variable).filter(|value| !value.is_empty());
    value.map(PathBuf::from)
}

/// The weakest comes first.
fn usual_files() -> impl Iterator<Item = PathBuf> {
    let personal = path_from("XDG_CONFIG_HOME")
        .or_else(|| Some(path_from("HOME")?.join(".config")))
        .map(|directory| directory.join("muster/muster.toml"));
    let site = PathBuf::from("/etc/muster/muster.toml");
    [Some(site), personal, Some("muster.toml".into())]
        .into_iter()
        .flatten()
}

/// A file names programs to run, and in a directory such as `/tmp` anybody could have put it there.
fn is_trusted(owner: u32, path: &Path) -> bool {
    let directory = || fs::metadata(path.with_file_name("."));
    [0, ownership::user()].contains(&owner) || directory().is_ok_and(|it| it.uid() == owner)
}

impl Settings {
    pub(crate) fn read_files(&mut self) -> Result<(), Error> {
        if let Some(path) = path_from(CONFIG_VARIABLE) {
            return self.read_toml(&path, &text::read(&path)?);
        }
        for path in usual_files() {
            // A directory that cannot be searched, such as another user's home, holds no file.
            let Ok(owner) = fs::symlink_metadata(&path).map(|file| file.uid()) else {
                continue;
            };
            if !is_trusted(owner, &path) {
                let path = path.display();
                self.warnings.push(format!(
                    "{path} is ignored, since it belongs to user {owner}; \
                     {CONFIG_VARIABLE}={path} would read it"
                ));
                continue;
            }
            match text::read(&path) {
                Ok(bytes) => self.read_toml(&path, &bytes)?,
                // It is a link that leads nowhere.
                Err(error) if error.cause.kind() == ErrorKind::NotFound || !path.exists() => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    fn read_toml(&mut self, path: &Path, bytes: &[u8]) -> Result<(), Error> {
        let line_ends: Vec<usize> = (0..bytes.len()).filter(|&i| bytes[i] == b'\n').collect();
        let line_of = |offset: usize| line_ends.partition_point(|&end| end < offset) + 1;
        let at = |offset: usize| Source::File {
            path: path.into(),
            line: line_of(offset),
        };
        let invalid = |offset, problem: String| Error::Invalid {
            origin: at(offset),
            problem,
        };
        let contents = str::from_utf8(bytes).map_err(|error| {
            let problem = "this is not UTF-8 text; save the file as UTF-8";
            invalid(error.valid_up_to(), problem.into())
        })?;
        let table = DeTable::parse(contents).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            let remark = text::look_alike_in(bytes, line_of(offset));
            invalid(offset, error.message().replace('\n', "; ") + remark)
        })?;
        let table = table.get_ref();

        if let Some(version) = table.get("version")
            && scalar(version.get_ref()).as_deref() != Some(FILE_VERSION)
        {
            let given = &contents[version.span()];
            let problem = format!(
                "the file has version {given}, and this Muster reads version {FILE_VERSION}"
            );
            return Err(invalid(version.span().start, problem));
        }
        for (key, value) in table.iter().filter(|(key, _)| key.get_ref() != "version") {
            let (name, offset) = (key.get_ref(), key.span().start);
            let spelling = name.replace('_', "-");
            let Some(setting) = SETTINGS.iter().find(|s| s.name == spelling) else {
                let names = SETTINGS.iter().map(|s| s.name).chain(["version"]);
                self.warnings.push(format!(
                    "{}: {name:?} is not a setting and is ignored{}",
                    at(offset),
                    text::did_you_mean(text::nearest(name, names))
                ));
                continue;
            };
            let mut value = value_of(value.get_ref(), setting.kind)
                .ok_or_else(|| invalid(offset, format!("{name} takes one string or number")))?;
            if let Some(directory) = path.parent().filter(|_| setting.kind.is_path(&value)) {
                value = directory.join(value).to_string_lossy().into_owned();
            }
            self.set(setting, value, at(offset))?;
        }
        Ok(())
    }
}

/// A switch also takes TOML's own words.
fn value_of(value: &DeValue<'_>, kind: Kind) -> Option<String> {
    match (value, kind) {
        (DeValue::Boolean(true), Kind::Choice(["on", "off"])) => Some("on".into()),
        (DeValue::Boolean(false), Kind::Choice(["on", "off"])) => Some("off".into()),
        _ => scalar(value),
    }
}

fn scalar(value: &DeValue<'_>) -> Option<String> {
    match value {
        DeValue::String(text) => Some(text.to_string()),
        DeValue::Integer(number) => Some(number.to_string()),
        DeValue::Float(number) => Some(number.to_string()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{CHECK, GRACE_PERIOD, HOSTFILE, TIMEOUT, USE_MPI};

    fn read(contents: &str) -> Result<Settings, String> {
        let mut settings = Settings::default();
        let outcome = settings.read_toml(Path::new("/site/muster.toml"), contents.as_bytes());
        outcome.map(|()| settings).map_err(|e| e.to_string())
    }

    #[test]
    fn values_are_read_with_their_lines() {
        let text = "version = 1\ntimeout = 1_000\ngrace_period = 0.5\nhostfile = 'hosts'\n";
        let settings = read(text).unwrap();
        assert_eq!(settings.text(&TIMEOUT), Some("1000"));
        assert_eq!(settings.text(&GRACE_PERIOD), Some("0.5"));
        assert_eq!(settings.text(&HOSTFILE), Some("/site/hosts"));
        let source = settings.source(&HOSTFILE);
        assert_eq!(source.to_string(), "/site/muster.toml:4");
    }

    #[test]
    fn only_a_switch_takes_a_boolean() {
        for (given, value) in [("true", "on"), ("false", "off")] {
            let settings = read(&format!("check = {given}")).unwrap();
            assert_eq!(settings.text(&CHECK), Some(value));
        }
        assert!(read("hostfile = true").is_err());
    }

    #[test]
    fn what_only_looks_like_ascii_is_named() {
        for (line, remark) in [
            ("timeout =\u{a0}1", "no-break space"),
            ("check = “on”", "typographic quote"),
            ("grace–period = 1", "typographic dash"),
        ] {
            let message = read(&format!("# it’s ours\n{line}")).err().unwrap();
            assert!(message.contains(remark), "{message}");
        }
        let message = read("# it’s ours\ncheck = on").err().unwrap();
        assert!(!message.contains("typographic"), "{message}");
    }

    #[test]
    fn a_choice_stays_a_word_and_a_path_starts_at_the_file() {
        for (given, value) in [("muster", "muster"), ("bin/mpicc", "/site/bin/mpicc")] {
            let settings = read(&format!("use-mpi = '{given}'")).unwrap();
            assert_eq!(settings.text(&USE_MPI), Some(value));
        }
        let message = read("use-mpi = 'musetr'").unwrap_err();
        assert!(message.contains("did you mean muster?"), "{message}");
    }

    #[test]
    fn faults_are_named_by_file_and_line() {
        for (text, expected) in [
            ("\nversion = 2", ":2: the file has version 2"),
            ("\n\ntimeout = 'soon'", ":3: \"soon\" is not a number"),
            ("timeout = [1]", ":1: timeout takes one string or number"),
            ("\nbind-to = core", "muster.toml:2: "),
        ] {
            let message = read(text).unwrap_err();
            assert!(message.contains(expected), "{message}");
        }
    }

    #[test]
    fn an_unknown_key_is_answered_with_the_nearest() {
        assert_eq!(
            read("timout = 3").unwrap().warnings(),
            [
                "/site/muster.toml:1: \"timout\" is not a setting and is ignored; did you mean timeout?"
            ]
        );
    }

    #[test]
    fn fuzz_settings_files() {
        let samples = [
            "version = 1\ntimeout = 1_000 # s\ngrace_period = 0.5\nhostfile = 'hosts'\n",
            "compress = \"zfp:rate=6.5\"\nuse-mpi = 'bin/mpicc'\n[site]\nlist = [1, {a = 2}]\n",
        ];
        let fuzzer = fuzz::Fuzzer::new(samples).words(SETTINGS.iter().map(|it| it.name));
        fuzzer.slowness(3).bytes(|bytes| {
            let mut settings = Settings::default();
            settings.read_toml(Path::new("muster.toml"), bytes).ok()?;
            assert!(settings.duration(&TIMEOUT).is_some());
            Some(())
        });
    }

    #[test]
    fn a_file_costs_in_proportion_to_its_length_however_it_nests() {
        let keys = |count| fuzz::numbered("key{} = 1\n", count);
        fuzz::assert_linear(30, keys, |text| drop(read(&text).unwrap()));
        for opening in ["[", "{a="] {
            assert!(read(&format!("a = {}", opening.repeat(20_000))).is_err());
        }
    }
}
