//! The lab's own bookkeeping. None of these tests waits: a run is advanced to its end at once.

use std::collections::HashMap;
use std::time::Duration;

use crate::libraries::{CB, IDEAL, Library, NO_BREAKER, PEERS, tunable};
use crate::record::{Fate, Record};
use crate::results::{Figures, Results, Row};
use crate::run::Run;
use crate::scenario::{SCENARIOS, Scenario};
use crate::traffic::{LENGTH, Traffic};
use crate::{HELD_OUT_SEEDS, TUNING_SEEDS};

const SHUT: Library =
    Library { name: "shut", knobs: &[], build: |_| Box::new(|_| Box::pin(async {})) };

fn scenario(name: &str) -> &'static Scenario {
    SCENARIOS.iter().find(|scenario| scenario.name == name).unwrap()
}

fn record(library: &'static Library, name: &str, traffic: &Traffic) -> Record {
    let mut run = Run::new(&library.tuned(), scenario(name), traffic);
    run.advance(LENGTH);
    run.record
}

fn calls_during(name: &str, traffic: &Traffic) -> usize {
    let span = scenario(name).span(traffic);
    traffic.calls.iter().filter(|call| span.contains(&call.at)).count()
}

#[test]
fn a_seed_fixes_the_traffic() {
    assert_eq!(Traffic::new(1), Traffic::new(1));
    assert_ne!(Traffic::new(1), Traffic::new(2));
}

#[test]
fn no_seed_is_both_tuned_on_and_held_out() {
    assert!(HELD_OUT_SEEDS.into_iter().all(|seed| !TUNING_SEEDS.contains(&seed)));
}

#[test]
fn without_a_breaker_every_call_of_an_outage_is_wasted() {
    let traffic = Traffic::new(1);
    for name in ["short-outage", "long-outage", "slow"] {
        let record = record(&NO_BREAKER, name, &traffic);
        assert_eq!(record.count(Fate::Wasted), calls_during(name, &traffic), "{name}");
        assert_eq!(record.count(Fate::Refused), 0, "{name}");
    }
}

#[test]
fn a_breaker_that_stays_open_refuses_exactly_the_good_calls() {
    let traffic = Traffic::new(1);
    for name in ["long-outage", "slow", "fails-60", "fails-10"] {
        let good = record(&NO_BREAKER, name, &traffic).count(Fate::Served);
        assert_eq!(record(&SHUT, name, &traffic).count(Fate::Refused), good, "{name}");
    }
}

#[test]
fn a_cold_dependency_never_recovers_under_full_load() {
    let traffic = Traffic::new(1);
    let ends = scenario("cold-start").span(&traffic).end;
    assert_eq!(record(&NO_BREAKER, "cold-start", &traffic).recovery(&traffic.calls, ends), None);
}

#[test]
fn a_cold_dependency_serves_all_that_fits_its_capacity() {
    let traffic = Traffic::new(1);
    let ideal = record(&IDEAL, "cold-start", &traffic);
    assert_eq!(ideal.lost(), 0);
    assert_eq!(record(&SHUT, "cold-start", &traffic).lost(), ideal.count(Fate::Served));
}

#[test]
fn recovery_counts_from_the_end_of_the_fault() {
    let traffic = Traffic::new(1);
    let back = Duration::from_secs(12);
    let fates = traffic.calls.iter().map(|call| call.at < back);
    let fates = fates.map(|early| if early { Fate::Refused } else { Fate::Served }).collect();
    let record = Record { fates, ..Record::default() };
    let recovery = record.recovery(&traffic.calls, Duration::from_secs(10)).unwrap();
    assert!((1900..2000).contains(&recovery.as_millis()), "{recovery:?}");
}

#[test]
fn every_library_passes_healthy_calls_and_rejects_in_an_outage() {
    let traffic = Traffic::new(1);
    for library in tunable() {
        let mut contender = library.tuned();
        // No real time passes here, so a window of time would never let its successes go.
        for knob in contender.options.0.iter_mut().filter(|knob| knob.name.contains("consecutive"))
        {
            knob.value = 5;
        }
        let mut run = Run::new(&contender, scenario("long-outage"), &traffic);
        run.advance(Duration::from_secs(5));
        assert!(run.record.count(Fate::Served) > 900, "{}", library.name);
        run.advance(Duration::from_secs(30));
        assert!(run.record.count(Fate::Spared) > 0, "{}", library.name);
    }
}

#[test]
fn each_target_is_against_the_peer_that_did_best_there() {
    let row = |name, lost: [f64; 6]| Row {
        name,
        scenarios: lost.map(|wasted| Figures { wasted, ..Figures::default() }),
    };
    let mut rows = vec![row(CB.name, [11.0, 12.0, 1.0, 1.0, 1.0, 194.0])];
    rows.push(row(PEERS[0].name, [10.0, 10.0, 200.0, 200.0, 200.0, 200.0]));
    rows.extend(
        PEERS[1..].iter().map(|peer| row(peer.name, [100.0, 100.0, 20.0, 20.0, 20.0, 180.0])),
    );
    let verdicts = Results(rows).verdicts();
    let missed: HashMap<_, _> =
        verdicts.iter().filter(|it| !it.is_met()).map(|it| (it.name, it.best_peer)).collect();
    assert_eq!(missed, HashMap::from([("long-outage", PEERS[0].name)]));
}

#[test]
fn every_configuration_is_one_that_the_search_could_find() {
    for knob in tunable().flat_map(|library| library.knobs) {
        assert!(knob.choices.contains(&knob.value), "{}", knob.name);
    }
}

#[test]
fn cb_plays_with_exactly_the_recommended_settings() {
    let page = include_str!("../../../../docs/choosing-settings.md");
    let (_, section) = page.split_once("## A busy service").unwrap();
    let (_, attribute) = section.split_once("#[circuit_breaker(").unwrap();
    let (attribute, _) = attribute.split_once(")]").unwrap();
    let stated = attribute.lines().map(|line| line.trim().trim_end_matches(','));
    let settings: Vec<_> = stated
        .filter(|line| {
            !(line.is_empty() || line.starts_with("name") || line.starts_with("is_failure"))
        })
        .collect();
    assert_eq!(settings.join(", "), CB.tuned().options.to_string());
}
