//! Plays the same outages through cb and its rivals, and counts the calls that each one loses.
//! `docs/protection.md` has the method and the current figures.

mod arguments;
mod clock;
mod contender;
mod dependency;
#[cfg_attr(not(feature = "rivals"), expect(dead_code))]
mod options;
#[cfg(feature = "rivals")]
mod plot;
mod random;
mod results;
#[cfg(feature = "rivals")]
mod rivals;
mod run;
mod scenario;
mod score;
mod service;
#[cfg(all(test, target_os = "linux"))]
mod tests;
mod timeline;
mod traffic;

use std::error::Error;
use std::process::ExitCode;

use clap::ArgMatches;

use arguments::{chosen, sets};
use contender::{CB, Contender, Library, NO_BREAKER};
use results::{Results, Row};
use scenario::{EVENTS, Scenario};
use score::{Course, Seeds};
use service::Service;

type Fallible<T = ()> = Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    let arguments = arguments::command().get_matches();
    let done = match arguments.subcommand() {
        Some(("timeline", arguments)) => timelines(arguments),
        #[cfg(feature = "rivals")]
        Some(("plot", _)) => plot::overload().map(|svg| print!("{svg}")),
        #[cfg(feature = "rivals")]
        Some(("tune", arguments)) => {
            let mut rivals = chosen(arguments);
            rivals.retain(|library| !library.knobs.is_empty());
            sets(arguments).for_each(|services| rivals::search::tune(&rivals, services));
            Ok(())
        }
        _ => compare(&arguments),
    };
    done.inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn libraries() -> Vec<&'static Library> {
    let libraries = [&CB, &NO_BREAKER].into_iter();
    #[cfg(feature = "rivals")]
    let libraries = libraries.chain(rivals::all());
    libraries.collect()
}

/// A rival as it was tuned for `service`. The others have no options.
#[cfg_attr(not(feature = "rivals"), expect(unused_variables, clippy::unnecessary_wraps))]
fn enter(library: &'static Library, service: &Service) -> Fallible<Contender> {
    #[cfg(feature = "rivals")]
    if !library.knobs.is_empty() {
        return Ok(rivals::tuned(library, service)?);
    }
    Ok(Contender::bare(library))
}

fn compare(arguments: &ArgMatches) -> Fallible {
    let check = arguments.get_flag("check");
    if check && !cfg!(feature = "rivals") {
        return Err("`--check` needs the `rivals` feature".into());
    }
    let seeds = if arguments.get_flag("quick") { Seeds::Tuning } else { Seeds::Scoring };
    let libraries = chosen(arguments);
    let mut misses = Vec::new();
    println!("Figures are in calls for every 1,000 that a service makes. Lower is better.\n");
    for services in sets(arguments) {
        let mut rows = Vec::new();
        for service in services {
            println!("{:<12} {service}", service.name);
            let course = Course::new(service, seeds);
            let losses = libraries.iter().map(|it| Ok(course.losses(&enter(it, service)?)));
            rows.push(Row {
                service: service.name.clone(),
                losses: losses.collect::<Fallible<_>>()?,
            });
        }
        let results = Results { contenders: libraries.iter().map(|it| it.name).collect(), rows };
        print!("\n{}", results.tables());
        if check {
            misses.extend(results.misses());
        }
    }
    if misses.is_empty() { Ok(()) } else { Err(misses.join(";\n       ").into()) }
}

fn timelines(arguments: &ArgMatches) -> Fallible {
    let name = arguments.get_one::<String>("event").expect("it is required");
    let event = EVENTS.into_iter().find(|event| event.name == name).expect("it was checked");
    let seed = *arguments.get_one("seed").expect("it has a default");
    let slices: u16 = *arguments.get_one("slices").expect("it has a default");
    let library = chosen(arguments)[0];
    for service in sets(arguments).flatten() {
        let (scenario, step) =
            (Scenario::new(service, event, seed), service.beat() / f64::from(slices));
        timeline::print(&enter(library, service)?, &scenario, step);
    }
    Ok(())
}
