//! The command line.

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use crate::contender::Library;
use crate::scenario::EVENTS;
use crate::service::{self, Service};

/// Draws the services that no change to cb was tried on.
const HELD_OUT: u64 = 0;

pub fn command() -> Command {
    let option = |name, value, help| Arg::new(name).long(name).value_name(value).help(help);
    let flag = |name, help| Arg::new(name).long(name).help(help).action(ArgAction::SetTrue);
    let names = crate::libraries().into_iter().map(|library| library.name);
    let timeline = Command::new("timeline").about("Prints one run, slice by slice").args([
        Arg::new("event").required(true).value_parser(EVENTS.map(|event| event.name)),
        option("seed", "N", "Which run").value_parser(value_parser!(u64)).default_value("0"),
        option("slices", "N", "Slices in a beat")
            .value_parser(value_parser!(u16).range(1..))
            .default_value("1"),
    ]);
    let command = Command::new("outage-lab")
        .about("Plays the same outages through cb and its rivals")
        .subcommand(timeline)
        .args([
            flag("check", "Fail if cb misses a target").conflicts_with("only"),
            flag("quick", "Play the fewer runs that the rivals were tuned on"),
            option(
                "services",
                "SETS",
                "`named`, `held-out`, a service, or a seed to draw ten with",
            )
            .value_parser(services)
            .value_delimiter(',')
            .default_value("named,held-out")
            .global(true),
            option("only", "NAMES", "Play only these")
                .value_parser(PossibleValuesParser::new(names))
                .value_delimiter(',')
                .global(true),
        ]);
    #[cfg(feature = "rivals")]
    let command = command.subcommands([
        Command::new("tune").about("Searches for the rivals' best options, and prints tuned.txt"),
        Command::new("plot").about("Prints the SVG of an overload"),
    ]);
    command
}

pub fn services(text: &str) -> Result<Vec<Service>, String> {
    let seed = |text: &str| text.parse().ok();
    match (text, seed(text)) {
        ("named", _) => Ok(service::named()),
        ("held-out", _) => Ok(service::drawn(HELD_OUT)),
        (_, Some(seed)) => Ok(service::drawn(seed)),
        (name, None) => {
            let among = name.split('-').find_map(seed).map_or_else(service::named, service::drawn);
            let names = among.iter().map(|it| it.name.as_str()).collect::<Vec<_>>().join(", ");
            let found = among.into_iter().find(|service| service.name == name);
            Ok(vec![
                found.ok_or(format!("it is not `named`, `held-out`, a seed or one of {names}"))?,
            ])
        }
    }
}

pub fn sets(arguments: &ArgMatches) -> impl Iterator<Item = &Vec<Service>> {
    arguments.get_many("services").into_iter().flatten()
}

pub fn chosen(arguments: &ArgMatches) -> Vec<&'static Library> {
    let is_chosen = |library: &&Library| {
        arguments.get_many::<String>("only").is_none_or(|mut it| it.any(|it| it == library.name))
    };
    crate::libraries().into_iter().filter(is_chosen).collect()
}
