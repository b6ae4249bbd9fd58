//! Files as version 0.1.0 read them still open whole.

use cb_core::testing::sandbox;
use cb_core::{Source, registry};

use crate::{apply, register};

/// Every option that it had, with a value as it prints.
const STATED: [(&str, &str); 20] = [
    ("threshold", "10"),
    ("failure_rate", "0.5%"),
    ("window", "40"),
    ("min_calls", "20"),
    ("slow_call", "250ms"),
    ("cooldown", "4s"),
    ("max_cooldown", "8s"),
    ("probes", "7"),
    ("first_probes", "2"),
    ("success_threshold", "3"),
    ("ramp_up", "6s"),
    ("probation", "9s"),
    ("max_concurrent", "70"),
    ("max_wait", "50ms"),
    ("max_keys", "99"),
    ("timeout", "2s"),
    ("deadline", "5s"),
    ("retries", "2"),
    ("backoff", "20ms"),
    ("max_backoff", "3s"),
];

const MAY_BE_OFF: &str = "threshold failure_rate slow_call max_cooldown first_probes ramp_up \
    probation max_concurrent timeout deadline retries";

#[test]
fn every_option_keeps_its_name_and_value() {
    let _sandbox = sandbox();
    register("api.example.com");
    let turned_off = MAY_BE_OFF.split(' ').map(|option| (option, "off")).collect();
    for options in [STATED.to_vec(), turned_off] {
        let mut lines: Vec<_> =
            options.iter().map(|(name, value)| format!("{name} = '{value}'")).collect();
        apply(&format!("[breakers.\"api.example.com\"]\n{}", lines.join("\n"))).unwrap();

        let in_force = registry().describe("api.example.com").unwrap().settings;
        let mut overridden: Vec<_> = (in_force.iter())
            .filter(|it| matches!(it.source, Source::Override(_)))
            .map(|it| format!("{} = '{}'", it.setting.name(), it.value))
            .collect();
        overridden.sort();
        lines.sort();
        assert_eq!(overridden, lines);
    }
}
