//! It leaves a working dependency alone.

use cb_tests::{millis, secs};

use super::sim::{Sim, dropped, fail, failing, ok};

const RATES: [f64; 4] = [1.0 / 60.0, 1.0, 50.0, 5000.0];

#[test]
fn a_tenth_of_calls_failing_by_chance_refuses_under_one_in_ten_thousand() {
    for rate in RATES {
        let counts = Sim::bare().traffic(rate, 30_000.0 / rate, failing(0.1, millis(50)));
        assert!(counts.refused_share() < 1e-4, "{rate} a second: {counts:?}");
    }
}

#[test]
fn three_tenths_of_calls_failing_by_chance_refuses_under_one_in_a_hundred() {
    for rate in RATES {
        let mut sim = Sim::bare().warm(rate.min(50.0), millis(50));
        let quick = sim.traffic(rate, 5000.0 / rate, failing(0.3, millis(50)));
        let late = sim.traffic(rate, 5000.0 / rate, |call| {
            if call.luck < 0.3 { fail(millis(50)) } else { ok(millis(50)) }
        });
        assert!(quick.refused + late.refused < 100, "{rate} a second: {quick:?} {late:?}");
    }
}

#[test]
fn scattered_errors_refuse_nothing_when_only_a_sample_of_calls_is_timed() {
    let breaker = cb_core::Breaker::builder("flat out").build().unwrap();
    for call in 1..=300_000 {
        _ = breaker.call(|| (call % 4 > 0).then_some(()).ok_or(()));
    }
    let seen = breaker.snapshot();
    assert_eq!((seen.rejected, seen.transitions.total()), (0, 0));
}

#[test]
fn ten_times_the_traffic_and_bursts_all_pass() {
    let mut sim = Sim::bare().warm(50.0, millis(200));
    assert_eq!(sim.traffic(500.0, 10.0, failing(0.02, millis(200))).refused, 0);
    assert_eq!(sim.bursts(500, 100.0, 60.0, failing(0.1, millis(200))).refused, 0);
}

#[test]
fn a_mix_of_quick_and_slow_calls_passes_from_a_cold_start() {
    for slow_share in [0.02, 0.3, 0.8] {
        let counts = Sim::bare().traffic(50.0, 60.0, |call| {
            ok(if call.luck < slow_share { secs(5) } else { millis(5) })
        });
        assert_eq!(counts.refused, 0, "{slow_share} slow");
    }
}

#[test]
fn a_dependency_that_is_somewhat_slower_gets_all_its_calls() {
    for (usual, slower) in [(2, 502), (200, 700), (400, 1000), (4000, 10_000)] {
        let mut sim = Sim::bare().warm(20.0, millis(usual));
        sim.traffic(20.0, 30.0, |_| ok(millis(usual)));
        assert_eq!(sim.traffic(20.0, 60.0, |_| ok(millis(slower))).refused, 0, "from {usual} ms");
    }
}

#[test]
fn a_pause_of_under_a_second_refuses_nothing_whether_callers_wait_or_leave() {
    for patience in [millis(100), secs(5)] {
        let mut sim = Sim::bare().warm(500.0, millis(10));
        let resumes = sim.now + millis(950);
        let counts = sim.traffic(500.0, 5.0, |call| {
            let takes = resumes.saturating_sub(call.at) + millis(10);
            if takes > patience { dropped(patience) } else { ok(takes) }
        });
        assert_eq!(counts.refused, 0, "callers wait {patience:?}");
    }
}

#[test]
fn callers_who_lose_interest_are_no_evidence() {
    let mut sim = Sim::bare().warm(50.0, secs(2));
    let counts = sim.traffic(50.0, 60.0, |call| match call.luck {
        ..0.05 => fail(millis(2)),
        ..0.65 => dropped(secs(2).mul_f64(call.luck)),
        _ => ok(secs(2)),
    });
    assert_eq!(counts.refused, 0);
}

#[test]
fn most_callers_may_leave_early_and_a_hang_among_them_still_opens() {
    for (rate, leaving) in [(2.0, 0.8), (10.0, 0.9), (30.0, 0.95)] {
        let mut sim = Sim::bare().warm(rate, millis(300));
        let counts = sim.traffic(rate, 1200.0, |call| {
            if call.luck < leaving { dropped(millis(100)) } else { ok(millis(300)) }
        });
        assert!(counts.refused < 20, "{} refused with {leaving} leaving", counts.refused);
        assert!(sim.traffic(rate, 60.0, |_| dropped(millis(100))).refused > 0, "{leaving}");
    }
}
