//! The lab's own bookkeeping.

use crate::arguments::services;
use crate::contender::{CB, Contender, IDEAL, Library, NO_BREAKER, flight};
use crate::results::{Results, Row};
use crate::scenario::{EVENTS, Scenario};
use crate::score::{Course, Loss, Seeds, Tally};
use crate::service::Service;

const SHUT: Library =
    Library { name: "shut", knobs: &[], build: |_| Box::new(|_| flight(async {})) };

fn service(name: &str) -> Service {
    services(name).unwrap().remove(0)
}

fn scenario<'a>(service: &'a Service, name: &str) -> Scenario<'a> {
    Scenario::new(service, EVENTS.into_iter().find(|event| event.name == name).unwrap(), 1)
}

fn tally(library: &'static Library, scenario: &Scenario<'_>) -> Tally {
    Tally::of(&Contender::bare(library), scenario)
}

#[test]
fn a_run_repeats_exactly() {
    let service = service("scraper");
    let scenario = scenario(&service, "flapping");
    assert!(tally(&CB, &scenario).rejected > 0);
    assert_eq!(tally(&CB, &scenario), tally(&CB, &scenario));
}

#[test]
fn no_seed_is_both_tuned_on_and_scored() {
    for service in services("named").unwrap() {
        assert!(Seeds::Tuning.of(&service).end <= Seeds::Scoring.of(&service).start);
    }
}

#[test]
fn callers_keep_their_rate() {
    for name in ["fan-out", "workers", "search"] {
        let service = service(name);
        let scenario = scenario(&service, "30%");
        let calls = f64::from(tally(&SHUT, &scenario).calls());
        let rate = calls / (scenario.end - scenario.span.start);
        assert!((rate / service.rate() - 1.0).abs() < 0.25, "{name}: {rate}");
    }
}

#[test]
fn the_ideal_breaker_rejects_what_an_outage_would_waste() {
    let service = Service { errors: crate::service::Errors::Late(0.0), ..service("scraper") };
    for event in ["blip", "outage", "dead", "flapping", "hang", "quota"] {
        let scenario = scenario(&service, event);
        let Tally { served, wasted, .. } = tally(&NO_BREAKER, &scenario);
        assert!(wasted > 0, "{event}");
        assert_eq!(
            tally(&IDEAL, &scenario),
            Tally { served, wasted: 0, rejected: wasted },
            "{event}"
        );
    }
}

#[test]
fn the_ideal_breaker_leaves_a_working_dependency_alone() {
    let service = service("scraper");
    for event in ["nothing", "surge", "slower", "pause", "30%"] {
        assert_eq!(tally(&IDEAL, &scenario(&service, event)).rejected, 0, "{event}");
    }
}

#[test]
fn an_overloaded_dependency_serves_more_if_it_is_sent_less() {
    let service = service("scraper");
    for event in ["queue", "cold"] {
        let scenario = scenario(&service, event);
        let [ideal, all] = [&IDEAL, &NO_BREAKER].map(|it| tally(it, &scenario));
        assert!(ideal.served > all.served && ideal.wasted < all.wasted, "{event}");
    }
}

#[test]
fn the_score_is_zero_for_the_ideal_breaker_and_counts_each_refused_answer() {
    let service = service("search");
    let course = Course::new(&service, Seeds::Tuning);
    let ideal = course.losses(&Contender::bare(&IDEAL));
    assert!(ideal.iter().all(|loss| loss.total == 0.0));
    let shut: Loss = course.losses(&Contender::bare(&SHUT)).into_iter().sum();
    assert!((600.0..900.0).contains(&shut.missed), "{shut:?}");
}

#[test]
fn each_target_is_against_the_rival_that_did_best_there() {
    let row = |service: &str, losses: [f64; 3]| Row {
        service: service.into(),
        losses: losses.map(|total| [Loss { total, missed: total }; EVENTS.len()]).into(),
    };
    let misses = |rows: [Row; 2]| {
        Results { contenders: vec![CB.name, NO_BREAKER.name, "peer"], rows: rows.into() }.misses()
    };
    assert!(misses([row("a", [1.0, 9.0, 1.0]), row("b", [1.0, 9.0, 3.0])]).is_empty());
    assert_eq!(
        misses([row("a", [2.0, 9.0, 1.0]), row("b", [1.0, 9.0, 9.0])]),
        ["on a cb loses 28.0 to peer's 14.0"]
    );
    assert_eq!(
        misses([row("a", [1.0, 1.0, 9.0]), row("b", [1.0, 1.0, 9.0])]),
        [
            "cb loses 14.0, which is over half of no-breaker's 14.0",
            "cb misses 14.0 answers, and no breaker 14.0"
        ]
    );
}

#[cfg(feature = "rivals")]
#[test]
fn every_rival_is_tuned_for_every_service() {
    for service in ["named", "held-out"].into_iter().flat_map(|set| services(set).unwrap()) {
        for library in crate::rivals::all() {
            crate::rivals::tuned(library, &service).unwrap();
        }
    }
}

#[cfg(feature = "rivals")]
#[test]
fn every_rival_follows_the_simulated_clock_through_a_hang() {
    let service = service("scraper");
    let scenario = scenario(&service, "hang");
    let all = tally(&NO_BREAKER, &scenario);
    for library in crate::rivals::all() {
        let tally = Tally::of(&crate::rivals::tuned(library, &service).unwrap(), &scenario);
        let protects = tally.wasted < all.wasted && tally.served > all.served / 2;
        assert!(protects, "{}: {tally:?}", library.name);
    }
}
