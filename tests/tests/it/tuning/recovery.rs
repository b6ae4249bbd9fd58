//! A short outage costs little, and so does a long one.

use cb_core::{Breaker, Outcome, State};
use cb_tests::{millis, paused, play, secs, ways};
use tokio::time::{Instant, advance};

use super::sim::{AT_ONCE, Answer, Sim, fail, failing, ok};

#[test]
fn after_a_blip_traffic_is_back_in_a_fraction_of_its_length() {
    for (rate, latency, blip) in
        [(1000.0, millis(20), 1.0), (20.0, secs(10), 5.0), (1.0, millis(200), 30.0)]
    {
        let mut sim = Sim::bare().warm(rate, latency);
        assert!(sim.traffic(rate, blip, failing(1.0, latency)).refused_share() > 0.4);
        let missed = sim.traffic(rate, 3.0 * blip, |_| ok(latency)).refused;
        assert!(f64::from(missed) < rate * blip / 3.0, "{missed} missed at {rate} a second");
        assert_eq!(sim.breaker.state(), State::Closed);
    }
}

#[test]
fn a_long_outage_is_probed_less_and_less_but_at_least_every_thirty_seconds() {
    let mut sim = Sim::bare().warm(5.0, millis(50));
    let outage = sim.traffic(5.0, 7200.0, failing(1.0, millis(50)));
    assert!((240..400).contains(&outage.wasted()), "{outage:?}");
    sim.wait(secs(30));
    sim.in_turn(1, fail(AT_ONCE));
    assert_eq!(sim.breaker.retry_after(), Some(secs(30).saturating_sub(AT_ONCE)));
}

#[test]
fn the_first_wait_is_short_unless_a_rule_was_stated_or_a_hint_asks_for_more() {
    let cases = [
        (ways!([]), millis(100)),
        (ways!([threshold = 5]), secs(1)),
        (ways!([cooldown = secs(7)]), secs(7)),
        (ways!([probes = 2]), secs(30)),
    ];
    for (ways, wait) in cases {
        ways.check(async |way| {
            assert_eq!(way.run("FFFFFS").await, "FFFFFo");
            assert_eq!(way.breaker.retry_after(), Some(wait));
            advance(wait).await;
            assert_eq!(way.run("SS").await, "SS");
            assert_eq!(way.breaker.state(), State::Closed);
        });
    }
    let mut sim = Sim::bare();
    sim.in_turn(5, Answer(Some(Outcome::RetryAfter(secs(90))), AT_ONCE));
    assert_eq!(sim.breaker.retry_after(), Some(secs(90)));
}

#[test]
fn ready_follows_the_wait() {
    paused(async {
        let jobs = Breaker::builder("jobs").build().unwrap();
        play(&jobs, "FFFFF");
        for _ in 0..50 {
            let (wait, started) = (jobs.retry_after().unwrap(), Instant::now());
            jobs.ready().await;
            assert!((millis(100)..=secs(30)).contains(&wait));
            assert!((wait..wait + millis(2)).contains(&started.elapsed()));
            play(&jobs, "F");
        }
    });
}

#[test]
fn a_probe_that_hangs_holds_up_no_other() {
    let mut sim = Sim::bare().warm(100.0, millis(20));
    sim.traffic(100.0, 20.0, |_| fail(secs(10)));
    assert!(sim.traffic(100.0, 5.0, |_| ok(millis(20))).refused < 100);
}

#[test]
fn a_dependency_that_flaps_gets_its_traffic_back_each_time() {
    let mut sim = Sim::bare().warm(200.0, millis(20));
    for _ in 0..5 {
        assert!(sim.traffic(200.0, 5.0, failing(1.0, millis(20))).wasted() < 60);
        assert!(sim.traffic(200.0, 5.0, |_| ok(millis(20))).refused < 60);
    }
}

#[test]
fn an_old_outage_costs_a_later_burst_nothing() {
    for (idle, admitted) in [(secs(30), 1), (secs(3600), 100)] {
        let mut sim = Sim::bare();
        sim.in_turn(5, fail(AT_ONCE));
        sim.wait(idle);
        assert_eq!((0..100).filter_map(|_| sim.call(|_| ok(millis(50)))).count(), admitted);
    }
}
