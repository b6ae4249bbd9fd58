//! What a test and a member say to each other, one line of JSON at a time.

#![expect(missing_docs, reason = "the fields are cb's own options and readings")]

use std::net::SocketAddr;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

/// How a member starts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Setup {
    pub urls: Vec<String>,
    /// With this, `urls` are Sentinels.
    pub master: Option<String>,
    pub cluster: bool,
    pub root_certificate: Option<String>,
    /// Default: `test`.
    pub namespace: Option<String>,
    pub environment: Vec<(String, String)>,
    /// Whether the breaker has no options. If not, those left out are five in a row and 30 s.
    pub self_tuning: bool,
    pub threshold: Option<u32>,
    /// 50% of so many calls, with `min_calls` the same.
    pub rate_over: Option<u32>,
    pub cooldown: Option<Duration>,
    /// With ten `probes`.
    pub first_probes: Option<u32>,
    pub success_threshold: Option<u32>,
    pub expire_after: Option<Duration>,
    /// What it does before it shares the breaker.
    pub before_start: Vec<Ask>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Ask {
    /// Make one call for each letter: `S` succeeds and `F` fails.
    Play {
        key: Option<String>,
        outcomes: String,
    },
    /// Keep calling this dependency, or with none keep succeeding, with a pause between calls.
    KeepCalling {
        dependency: Option<SocketAddr>,
        pause: Duration,
    },
    Look {
        key: Option<String>,
    },
    /// `reset`, or a mode's name.
    Steer {
        key: Option<String>,
        command: String,
        confirmed: bool,
    },
    /// Override one option.
    Apply {
        option: String,
        value: String,
    },
}

/// How a member's breaker stands after an [`Ask`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Seen {
    pub state: String,
    pub mode: String,
    pub sharing: String,
    pub retry_after: Option<Duration>,
    pub successes: u64,
    pub failures: u64,
    pub rejected: u64,
    /// When it last opened.
    pub opened: Option<SystemTime>,
    /// How long the request took inside the member.
    pub took: Duration,
    pub error: Option<String>,
    pub problem: Option<String>,
}
