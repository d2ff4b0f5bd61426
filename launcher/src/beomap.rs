//! What the `beomap` command prints.

use muster_mapping::beowulf::{Choices, Given, Mapper, Nodes};
use muster_settings::Setting;

use crate::cli::Request;
use crate::job_map::{Site, tenant, variable};
use crate::plan;
use crate::refusal::Refusal;
use crate::wish::Unmet;

pub struct Beomap {
    /// Such as `-1:0:2`.
    pub map: Result<String, Unmet>,
    /// The table of nodes, if it was asked for.
    pub explanation: Option<String>,
    pub warnings: Vec<String>,
}

/// The map that these options and this process's variables ask for. It claims nothing.
pub fn beomap(
    options: Vec<Given>,
    settings: Vec<(&'static Setting, String)>,
    explains: bool,
) -> Result<Beomap, Unmet> {
    let mut request = Request::of_no_flags();
    (request.settings, request.is_dry_run) = (settings, true);
    let choices = Choices::read(options, variable).map_err(Refusal::usage)?;
    let (settings, own_name) = (plan::settings(&request)?, plan::own_name());
    let (mut lists, method) = plan::hosts_of_programs(&request, &settings, &own_name)?;
    let nodes = Nodes::new(&own_name, &lists.remove(0).unwrap_or_default());
    let mapper = Mapper::new(&choices, &nodes).map_err(Refusal::usage)?;
    let site = Site {
        request: &request,
        settings: &settings,
        method,
        tenant: tenant(&request, Some(&choices)),
    };
    let allowed = (0..nodes.hosts().len()).filter(|&node| mapper.allows(node));
    let findings = match explains {
        true => site.survey(&mapper, allowed.collect())?,
        false => site.map(&mapper)?,
    };
    let map = findings.map.as_deref().unwrap_or_default();
    let mut warnings = settings.warnings().to_vec();
    warnings.extend(findings.warning.filter(|_| !explains && !map.is_empty()));
    Ok(Beomap {
        explanation: explains.then(|| mapper.explain(&findings.states, map)),
        map: (findings.map.map(|map| nodes.format(&map))).map_err(Unmet::from),
        warnings,
    })
}
