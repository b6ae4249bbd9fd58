//! Plays the same outages through cb and its peers, and counts the calls that each one loses.
//! `docs/protection.md` has the method and the current figures.

mod arguments;
mod dependency;
mod libraries;
mod options;
mod plot;
mod record;
mod results;
mod run;
mod scenario;
mod search;
mod tables;
#[cfg(test)]
mod tests;
mod traffic;

use std::error::Error;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::ArgMatches;

use arguments::Change;
use libraries::{Contender, IDEAL, Library, NO_BREAKER, tunable};
use record::Record;
use results::{Figures, Results, Row, Verdict};
use run::{LATE, Run};
use scenario::SCENARIOS;
use traffic::{LENGTH, Traffic};

const TUNING_SEEDS: Range<u64> = 1..9;
const HELD_OUT_SEEDS: Range<u64> = 101..113;

/// One seed's traffic, and the record of each contender in each scenario.
struct Played {
    traffic: Traffic,
    records: Vec<[Record; SCENARIOS.len()]>,
}

fn main() -> ExitCode {
    match run(&arguments::command().get_matches()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &ArgMatches) -> Result<(), Box<dyn Error>> {
    let libraries = [&NO_BREAKER].into_iter().chain(tunable()).chain([&IDEAL]);
    let mut contenders: Vec<_> = libraries.map(Library::tuned).collect();
    for change in arguments.get_many::<Change>("set").into_iter().flatten() {
        change.apply(&mut contenders);
    }
    if let Some(name) = arguments.get_one::<String>("tune") {
        let present = contenders.iter().find(|contender| contender.library.name == name);
        let budget = arguments.get_one("budget").expect("it has a default");
        return tune(present.expect("the name was checked"), *budget);
    }
    let met = compare(&contenders, arguments.get_one::<PathBuf>("out").expect("it has a default"))?;
    if arguments.get_flag("check") && !met {
        return Err("cb missed a target".into());
    }
    Ok(())
}

fn tune(present: &Contender, budget: usize) -> Result<(), Box<dyn Error>> {
    if !time_is_virtual() {
        return Err("in real time a search takes days: run it through virtual-time.sh".into());
    }
    let traffic: Vec<_> = TUNING_SEEDS.map(Traffic::new).collect();
    let found = search::search(present, &traffic, budget);
    println!("{} loses {} with {}", present.library.name, found.lost(), found.contender.options);
    Ok(())
}

/// Only a virtual sleep takes exactly as long as was asked.
fn time_is_virtual() -> bool {
    let (started, nap) = (Instant::now(), Duration::from_millis(1));
    std::thread::sleep(nap);
    started.elapsed() == nap
}

/// Writes the tables and timelines, and says whether every target was met.
fn compare(contenders: &[Contender], out: &Path) -> Result<bool, Box<dyn Error>> {
    std::fs::create_dir_all(out)
        .map_err(|error| format!("cannot create {}: {error}", out.display()))?;
    eprintln!("Playing {LENGTH:?} of traffic through every library, scenario and seed at once");
    let played = play(contenders, TUNING_SEEDS.chain(HELD_OUT_SEEDS));
    let (tuning, held_out) = played.split_at(TUNING_SEEDS.count());

    let results = summarise(contenders, held_out);
    let report = tables::report(contenders, &results, &summarise(contenders, tuning));
    print!("{report}");
    std::fs::write(out.join("results.md"), report)?;

    let Played { traffic, records } = &held_out[0];
    for (index, scenario) in SCENARIOS.iter().enumerate() {
        let names = contenders.iter().map(|contender| contender.library.name);
        let strips: Vec<_> = names.zip(records.iter().map(|records| &records[index])).collect();
        plot::timeline(&out.join(format!("{}.svg", scenario.name)), scenario, traffic, &strips)?;
    }
    eprintln!("The tables and timelines are in {}", out.display());
    Ok(results.verdicts().iter().all(Verdict::is_met))
}

fn play(contenders: &[Contender], seeds: impl Iterator<Item = u64>) -> Vec<Played> {
    let traffic: Vec<_> = seeds.map(Traffic::new).collect();
    run::seed_libraries();
    let mut runs = Vec::new();
    for traffic in &traffic {
        runs.extend(contenders.iter().map(|contender| Run::each_scenario(contender, traffic)));
    }
    let late = run::play(runs.as_flattened_mut());
    eprintln!("The machine was over {LATE:?} behind for {:.1}% of the run", late * 100.0);
    if late > 0.01 {
        eprintln!("That can shift the figures by a few percent: virtual-time.sh gives exact ones");
    }
    let records: Vec<_> = runs.into_iter().map(|runs| runs.map(|run| run.record)).collect();
    let mut records = records.into_iter();
    let played =
        |traffic| Played { traffic, records: records.by_ref().take(contenders.len()).collect() };
    traffic.into_iter().map(played).collect()
}

fn summarise(contenders: &[Contender], seeds: &[Played]) -> Results {
    let rows = contenders.iter().enumerate().map(|(row, contender)| Row {
        name: contender.library.name,
        scenarios: std::array::from_fn(|column| {
            let runs = seeds.iter().map(|seed| (&seed.traffic, &seed.records[row][column]));
            Figures::new(&SCENARIOS[column], &runs.collect::<Vec<_>>())
        }),
    });
    Results(rows.collect())
}
