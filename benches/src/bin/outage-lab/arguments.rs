//! The command line.

use std::path::PathBuf;

use clap::{Arg, ArgAction, Command, value_parser};

use crate::libraries::{Contender, tunable};
use crate::options::Knob;

pub fn command() -> Command {
    let option = |name, value, help| Arg::new(name).long(name).value_name(value).help(help);
    let libraries: Vec<_> = tunable().map(|library| library.name).collect();
    Command::new("outage-lab").about("Plays the same outages through cb and its peers").args([
        Arg::new("check")
            .long("check")
            .help("Fail if cb misses a target on the held-out seeds")
            .action(ArgAction::SetTrue),
        option("out", "DIR", "Where to write the tables and timelines")
            .value_parser(value_parser!(PathBuf))
            .default_value("target/outage-lab"),
        option("set", "LIBRARY.OPTION=N", "Change options. Times are in ms, and 0 is off")
            .value_parser(Change::parse)
            .num_args(1..)
            .action(ArgAction::Append),
        option("tune", "LIBRARY", "Search for its best options. Needs virtual-time.sh")
            .value_parser(libraries)
            .conflicts_with_all(["check", "out"]),
        option("budget", "N", "Configurations to try in each of the search's five stages")
            .value_parser(value_parser!(usize))
            .default_value("400"),
    ])
}

/// A new value for one option of one library.
#[derive(Clone, Debug)]
pub struct Change {
    library: &'static str,
    knob: Knob,
}

impl Change {
    pub fn parse(text: &str) -> Result<Self, String> {
        let parts =
            text.split_once('=').and_then(|(path, value)| Some((path.split_once('.')?, value)));
        let ((library, option), value) = parts.ok_or("write it like `cb.cooldown=500`")?;
        let library = pick(tunable(), |library| library.name, library)?;
        let knob = *pick(library.knobs.iter(), |knob| knob.name, option)?;
        let value = *pick(knob.choices.iter(), ToString::to_string, value)?;
        Ok(Self { library: library.name, knob: Knob { value, ..knob } })
    }

    pub fn apply(&self, contenders: &mut [Contender]) {
        let named = contenders.iter_mut().filter(|it| it.library.name == self.library);
        for knob in named.flat_map(|contender| &mut contender.options.0) {
            if knob.name == self.knob.name {
                *knob = self.knob;
            }
        }
    }
}

fn pick<T: Copy, N: AsRef<str>>(
    items: impl Iterator<Item = T>,
    name: impl Fn(T) -> N,
    wanted: &str,
) -> Result<T, String> {
    let mut others = Vec::new();
    for item in items {
        if name(item).as_ref() == wanted {
            return Ok(item);
        }
        others.push(name(item).as_ref().to_owned());
    }
    Err(format!("`{wanted}` is not one of {}", others.join(", ")))
}
