//! The settings as the library sees them: the environment, and what a tool has changed since.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::Mutex;
use std::time::Duration;

use muster_settings::{NETWORK_TIMEOUT, Setting, Settings, Source};

use crate::{Result, error, lock};

/// By variable.
static CHANGED: Mutex<BTreeMap<&str, String>> = Mutex::new(BTreeMap::new());

/// All of them, checked.
pub(crate) fn in_force() -> Result<Settings> {
    let changed = lock(&CHANGED);
    let kept = std::env::vars_os()
        .filter(|(name, _)| name.to_str().is_none_or(|name| !changed.contains_key(name)));
    let new = (changed.iter()).map(|(name, value)| (OsString::from(name), value.into()));
    Settings::from_variables(kept.chain(new)).map_err(|cause| error!(Other, "{cause}"))
}

/// One of them, unchecked. It is empty if it has no value.
pub(crate) fn text(setting: &Setting) -> String {
    let changed = lock(&CHANGED).get(setting.variable).cloned();
    let own = changed.or_else(|| std::env::var(setting.variable).ok());
    let foreign = || std::env::var(setting.foreign_variable?).ok();
    let given = own.filter(|value| !value.is_empty()).or_else(foreign);
    given.unwrap_or_else(|| setting.default.unwrap_or_default().into())
}

/// One of them, checked. This is quicker than [`in_force`].
pub(crate) fn checked_text(setting: &Setting) -> Result<String> {
    let value = text(setting);
    if Some(value.as_str()) != setting.default {
        let origin = Source::Variable(setting.variable);
        let checked = Settings::default().set(setting, value.clone(), origin);
        checked.map_err(|cause| error!(Other, "{cause}"))?;
    }
    Ok(value)
}

/// One that is given in MiB.
pub(crate) fn bytes(setting: &Setting) -> Result<usize> {
    let mebibytes: usize = checked_text(setting)?.parse().expect("it has been checked");
    Ok(mebibytes.saturating_mul(1 << 20))
}

/// How long another machine may stay silent. "For ever" is a time that can be added to an instant.
pub(crate) fn network_timeout(settings: &Settings) -> Duration {
    let timeout = settings.duration(&NETWORK_TIMEOUT);
    (timeout.filter(|limit| !limit.is_zero())).unwrap_or(Duration::from_secs(u32::MAX.into()))
}

/// Replaces a value for this process. An empty one restores the default.
pub(crate) fn change(setting: &Setting, value: String) -> Result<()> {
    if !value.is_empty() {
        let origin = Source::Variable(setting.variable);
        let checked = Settings::default().set(setting, value.clone(), origin);
        checked.map_err(|cause| error!(Arg, "{cause}"))?;
    }
    lock(&CHANGED).insert(setting.variable, value);
    Ok(())
}
