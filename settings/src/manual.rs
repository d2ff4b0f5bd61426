//! Generates `docs/settings.md` from the table.

use crate::{CONFIG_VARIABLE, Compression, FILE_VERSION, Kind, SETTINGS, Setting};

/// The settings page, in Markdown.
fn manual() -> String {
    let rows: String = SETTINGS.iter().copied().map(row).collect();
    format!(
        "\
<!-- Generated from settings/src/table.rs by `UPDATE_DOCS=1 cargo test -p muster-settings`. -->
# Settings

A flag of `mpiexec` beats a variable, which beats `muster.toml`. `muster info` lists the values in
force, each with its source. A bad value stops the command with status 2. An unknown `MUSTER_*`
variable or key gets a warning, which names a valid one if any is near. An empty variable counts as unset.
In the file, `true` and `false` may stand for `on` and `off`.

| Key | Flag | Variable | Values | Default | Meaning |
|---|---|---|---|---|---|
{rows}
## muster.toml

```toml
version = {FILE_VERSION}
timeout = 3600
bind-to = \"core\"
```

`version` is the format of the file. It is {FILE_VERSION} if left out, and any other is refused.
A relative path is taken from the file's directory. Three files are read, and for each setting the
first that has it wins:

1. `muster.toml` in the working directory
2. `$XDG_CONFIG_HOME/muster/muster.toml`, by default under `~/.config`
3. `/etc/muster/muster.toml`

A file is ignored, with a warning, unless it belongs to you, to root or to the owner of its directory.
If `{CONFIG_VARIABLE}` is set, only the file that it names is read; `{CONFIG_VARIABLE}=/dev/null` reads none.
"
    )
}

fn row(setting: &Setting) -> String {
    let code = |text: &str| format!("`{text}`");
    let variables = match setting.foreign_variable {
        Some(foreign) => format!("`{}`, else `{foreign}`", setting.variable),
        None => code(setting.variable),
    };
    let values = match setting.kind {
        Kind::Path => "a path".into(),
        Kind::Seconds => "seconds".into(),
        Kind::Mebibytes => "MiB".into(),
        Kind::Text => "text".into(),
        Kind::Compression => format!("`{}`", Compression::FORMS.join("`, `")),
        Kind::Choice(choices) => format!("`{}`", choices.join("`, `")),
        Kind::ChoiceOrPath(choices) => format!("`{}`, or a path", choices.join("`, `")),
    };
    let default = setting.default.map_or("unset".into(), code);
    let (name, help) = (setting.name, setting.help);
    let flag = if setting.has_flag {
        code(&format!("--{name}"))
    } else {
        "".into()
    };
    format!("| `{name}` | {flag} | {variables} | {values} | {default} | {help} |\n")
}

#[cfg(test)]
mod tests {
    use std::{env, fs};

    #[test]
    fn the_settings_page_is_current() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/settings.md");
        if env::var_os("UPDATE_DOCS").is_some() {
            fs::write(path, super::manual()).unwrap();
        }
        assert!(
            fs::read_to_string(path).unwrap() == super::manual(),
            "docs/settings.md is stale: run UPDATE_DOCS=1 cargo test -p muster-settings"
        );
    }
}
