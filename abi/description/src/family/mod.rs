//! One description for several releases, so that one adapter serves the programs of all.

mod fortran;

use std::collections::btree_map::Entry;

use crate::Description;

/// These say what a release implements. No call takes or returns them.
const VERSIONS: [&str; 2] = ["MPI_VERSION", "MPI_SUBVERSION"];

impl Description {
    /// Whether the two have one ABI, so that programs of either need no adapter on the other.
    pub fn agrees_with(&self, other: &Self) -> bool {
        self.clone().merge(other).is_ok()
    }

    /// Adds what only `other` has, and keeps this one's name and versions. It fails if a program of
    /// one would misunderstand a library of the other.
    pub(crate) fn merge(&mut self, other: &Self) -> Result<(), String> {
        let conflict = |what: &str| format!("{} and {} differ in {what}", self.name, other.name);
        if self.status != other.status {
            return Err(conflict("MPI_Status"));
        }
        for (name, handle) in &other.handles {
            if self.handles.entry(name.clone()).or_insert(*handle) != handle {
                return Err(conflict(name));
            }
        }
        for (name, theirs) in &other.constants {
            match self.constants.entry(name.clone()) {
                Entry::Vacant(entry) => drop(entry.insert(theirs.clone())),
                Entry::Occupied(_) if VERSIONS.contains(&name.as_str()) => {}
                // Programs size their buffers by it, so the least is what a library may need.
                Entry::Occupied(mut entry) if name == "MPI_BSEND_OVERHEAD" => {
                    let ours = &mut entry.get_mut().value;
                    *ours = ours.clone().min(theirs.value.clone());
                }
                Entry::Occupied(mut entry) => {
                    let ours = entry.get_mut();
                    ours.fortran = ours.fortran.or(theirs.fortran);
                    let in_fortran = theirs.fortran.or(ours.fortran);
                    if ours.value != theirs.value || ours.fortran != in_fortran {
                        return Err(conflict(name));
                    }
                }
            }
        }
        for (name, size) in &other.data {
            if self.data.entry(name.clone()).or_insert(*size) != size {
                return Err(conflict(name));
            }
        }
        let mut counts =
            (self.large_count_functions).symmetric_difference(&other.large_count_functions);
        if let Some(name) =
            counts.find(|it| self.functions.contains(*it) && other.functions.contains(*it))
        {
            return Err(conflict(name));
        }
        match (&mut self.fortran, &other.fortran) {
            (Some(ours), Some(theirs)) => ours.merge(theirs)?,
            (ours, theirs) => *ours = ours.take().or(theirs.clone()),
        }
        for soname in &other.library.sonames {
            if !self.library.sonames.contains(soname) {
                self.library.sonames.push(soname.clone());
            }
        }
        self.functions.extend(other.functions.clone());
        self.helpers.extend(other.helpers.clone());
        self.large_count_functions
            .extend(other.large_count_functions.clone());
        Ok(())
    }

    /// Removes all that is true only on the machine that was inspected.
    pub fn forget_paths(&mut self) {
        self.library.path = None;
        if let Some(fortran) = &mut self.fortran {
            fortran.forget_paths();
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Value, ready_made};

    #[test]
    fn releases_that_disagree_are_no_family() {
        let [mpich, openmpi] = ["mpich-5", "openmpi-5"].map(|it| ready_made(it).unwrap());
        let problem = mpich.clone().merge(&openmpi).unwrap_err();
        assert!(problem.ends_with("differ in MPI_Status"), "{problem}");

        let mut other = mpich.clone();
        other.constants.get_mut("MPI_ROOT").unwrap().value = Value::Integer(-9);
        let problem = mpich.clone().merge(&other).unwrap_err();
        assert!(problem.ends_with("differ in MPI_ROOT"), "{problem}");
    }
}
