//! What the variables and options ask for, before it is checked against any node.

use std::fmt;

use crate::{MAX_RANKS, parse_count};

/// How much of a value a message repeats.
const SHOWN_CHARS: usize = 40;

/// One thing that a variable or an option can say.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    Map,
    Np,
    AllCpus,
    AllNodes,
    AllLocal,
    NoLocal,
    Exclude,
    NoOver,
}

use Choice::{AllCpus, AllLocal, AllNodes, Exclude, Map, NoLocal, NoOver, Np};

impl Choice {
    pub const ALL: [Self; 8] = [
        Map, Np, AllCpus, AllNodes, AllLocal, NoLocal, Exclude, NoOver,
    ];

    pub fn variable(self) -> &'static str {
        match self {
            Map => "BEOWULF_JOB_MAP",
            Np => "NP",
            AllCpus => "ALL_CPUS",
            AllNodes => "ALL_NODES",
            AllLocal => "ALL_LOCAL",
            NoLocal => "NO_LOCAL",
            Exclude => "EXCLUDE",
            NoOver => "NO_OVER",
        }
    }

    fn contradicts(self, other: Self) -> bool {
        let is_pair = |pair| {
            matches!(
                pair,
                (Map, Np | AllCpus | AllNodes | AllLocal | NoLocal | Exclude)
                    | (Np, AllCpus | AllNodes)
                    | (AllCpus, AllNodes)
                    | (AllLocal, NoLocal)
            )
        };
        is_pair((self, other)) || is_pair((other, self))
    }

    fn is_switch(self) -> bool {
        matches!(self, AllCpus | AllNodes | AllLocal | NoOver)
    }
}

/// A choice as the user made it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Given {
    pub choice: Choice,
    /// Empty for an option that takes none.
    pub value: String,
    /// The option that made it, or `None` for its variable.
    pub(crate) option: Option<String>,
}

impl Given {
    pub fn by_option(choice: Choice, option: impl Into<String>, value: impl ToString) -> Self {
        Self {
            choice,
            value: value.to_string(),
            option: Some(option.into()),
        }
    }

    /// `None` if this value is the same as none.
    fn by_variable(choice: Choice, value: String) -> Option<Self> {
        let is_off = choice.is_switch() && is_among(&value, &["0", "no", "false", "off"]);
        let is_unset = choice != NoLocal && (value.is_empty() || is_off);
        (!is_unset).then_some(Self {
            choice,
            value,
            option: None,
        })
    }

    pub(super) fn refuse(&self, problem: impl Into<String>) -> ChoiceError {
        ChoiceError::Bad {
            culprit: self.to_string(),
            problem: problem.into(),
        }
    }

    fn node_numbers(&self) -> Result<Vec<i32>, ChoiceError> {
        let number = |item: &str| {
            let number = item.trim().parse().ok().filter(|&number| number >= -1);
            number.ok_or_else(|| {
                self.refuse(format!(
                    "{:?} is not a node; write numbers joined by colons, as in -1:0:2",
                    shortened(item)
                ))
            })
        };
        if self.value.split(':').count() > MAX_RANKS as usize {
            return Err(self.refuse(format!("it is longer than the limit of {MAX_RANKS}")));
        }
        self.value.split(':').map(number).collect()
    }
}

impl fmt::Display for Given {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = shortened(&self.value);
        match &self.option {
            None => write!(f, "{}={value}", self.choice.variable()),
            Some(option) if value.is_empty() => write!(f, "{option}"),
            Some(option) => write!(f, "{option} {value}"),
        }
    }
}

fn is_among(value: &str, words: &[&str]) -> bool {
    (words.iter()).any(|word| value.trim().eq_ignore_ascii_case(word))
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(SHOWN_CHARS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.into(),
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ChoiceError {
    #[error("{culprit}: {problem}")]
    Bad { culprit: String, problem: String },
    #[error("{0} and {1} contradict each other; keep one")]
    Conflict(String, String),
}

/// How many ranks a job has.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Size {
    Ranks(u32),
    AllCpus,
    AllNodes,
    /// The number of each rank's node.
    Exact(Vec<i32>),
}

/// The choices in force, which do not contradict each other.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Choices {
    given: Vec<Given>,
    /// `None` is one rank, unless the caller knows better.
    pub size: Option<Size>,
    pub(super) excluded: Vec<i32>,
}

impl Choices {
    /// An option overrules its own variable and any that contradicts it, whose value is then not
    /// even checked. Between equals, a map replaces `NP`.
    pub fn read(
        mut options: Vec<Given>,
        variable: impl Fn(Choice) -> Option<String>,
    ) -> Result<Self, ChoiceError> {
        let by_variable = |choice| Given::by_variable(choice, variable(choice)?);
        let mut variables: Vec<_> = Choice::ALL.into_iter().filter_map(by_variable).collect();
        let has_map = |given: &[Given]| given.iter().any(|given| given.choice == Map);
        if has_map(&options) {
            options.retain(|option| option.choice != Np);
        }
        // A size says nothing against a map of that size.
        if let Some(map) = variables.iter().find(|given| given.choice == Map) {
            let length = Ok(map.value.split(':').count() as u32);
            let is_length =
                |given: &Given| given.choice == Np && parse_count(&given.value) == length;
            if options.iter().all(|o| is_length(o) || o.choice == NoOver) {
                options.retain(|option| option.choice == NoOver);
            }
        }
        variables.retain(|&Given { choice, .. }| {
            !(options.iter()).any(|o| o.choice == choice || o.choice.contradicts(choice))
        });
        if has_map(&variables) {
            variables.retain(|variable| variable.choice != Np);
        }
        options.append(&mut variables);
        let mut choices = Self::default();
        options
            .into_iter()
            .try_for_each(|given| choices.add(given))?;
        Ok(choices)
    }

    fn add(&mut self, given: Given) -> Result<(), ChoiceError> {
        let is_word = given.choice.is_switch() && given.option.is_none();
        if is_word && !is_among(&given.value, &["1", "yes", "true", "on"]) {
            return Err(given.refuse("write 1 to turn it on, or 0"));
        }
        match given.choice {
            Np => {
                let ranks = parse_count(&given.value).map_err(|_| {
                    given.refuse(format!("write a whole number from 1 to {MAX_RANKS}"))
                })?;
                self.size = Some(Size::Ranks(ranks));
            }
            Map => self.size = Some(Size::Exact(given.node_numbers()?)),
            AllCpus => self.size = Some(Size::AllCpus),
            AllNodes => self.size = Some(Size::AllNodes),
            Exclude => self.excluded = given.node_numbers()?,
            AllLocal | NoLocal | NoOver => {}
        }
        let mut earlier = self.given.iter();
        if let Some(other) = earlier.find(|other| other.choice.contradicts(given.choice)) {
            return Err(ChoiceError::Conflict(other.to_string(), given.to_string()));
        }
        self.given.push(given);
        Ok(())
    }

    pub fn get(&self, choice: Choice) -> Option<&Given> {
        self.given.iter().find(|given| given.choice == choice)
    }

    pub fn has(&self, choice: Choice) -> bool {
        self.get(choice).is_some()
    }

    /// The variables that have an effect.
    pub fn variables(&self) -> impl Iterator<Item = &Given> {
        self.given.iter().filter(|given| given.option.is_none())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Words such as `NP=2`, and `--NP=2` for the option.
    fn read(words: &str) -> Result<Choices, String> {
        let value = |prefix: &str, choice: Choice| {
            let start = format!("{prefix}{}=", choice.variable());
            let mut words = words.split(' ');
            words.find_map(|word| word.strip_prefix(&start).map(String::from))
        };
        let option = |choice| Some(Given::by_option(choice, "--option", value("--", choice)?));
        let options = Choice::ALL.into_iter().filter_map(option).collect();
        Choices::read(options, |choice| value("", choice)).map_err(|error| error.to_string())
    }

    #[test]
    fn options_beat_variables_and_a_map_replaces_np() {
        let exact = || Size::Exact(vec![-1, 0]);
        for (words, size) in [
            ("NP=3", Size::Ranks(3)),
            ("NP=x --NP=2", Size::Ranks(2)),
            ("ALL_CPUS=1 --NP=2", Size::Ranks(2)),
            ("NP=3 --ALL_NODES=", Size::AllNodes),
            ("NP=3 ALL_CPUS=0 ALL_NODES=", Size::Ranks(3)),
            ("NP=3 BEOWULF_JOB_MAP=-1:0", exact()),
            ("--NP=2 BEOWULF_JOB_MAP=-1:0", exact()),
            ("--NP=3 BEOWULF_JOB_MAP=-1:0", Size::Ranks(3)),
            ("NO_LOCAL=1 --BEOWULF_JOB_MAP=-1:0", exact()),
        ] {
            assert_eq!(read(words).unwrap().size, Some(size), "{words}");
        }
    }

    #[test]
    fn no_local_counts_with_any_value() {
        for words in ["NO_LOCAL=1", "NO_LOCAL=0", "NO_LOCAL="] {
            assert!(read(words).unwrap().has(NoLocal), "{words}");
        }
        assert!(!read("NO_OVER=0").unwrap().has(NoOver));
    }

    #[test]
    fn every_culprit_is_named() {
        for words in [
            "NP=0",
            "NP=-1",
            "NP=16777217",
            "NP=99999999999999999999",
            "NO_OVER=maybe",
            "EXCLUDE=*.o",
            "BEOWULF_JOB_MAP=0::1",
            "BEOWULF_JOB_MAP=-2",
            "NP=2 ALL_CPUS=1",
            "ALL_CPUS=1 ALL_NODES=1",
            "ALL_LOCAL=1 NO_LOCAL=0",
            "BEOWULF_JOB_MAP=0 EXCLUDE=1",
        ] {
            let message = read(words).unwrap_err();
            assert!(words.split(' ').all(|w| message.contains(w)), "{message}");
        }
    }
}
