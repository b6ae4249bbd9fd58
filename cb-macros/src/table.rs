//! The one table of settings.
//!
//! The attribute needs each setting's name and unit, and cb-core needs all of it. The table is here
//! because only cb-core can depend on the other. From it, cb-core makes `Setting`, `Settings`, `Plan`,
//! the builders' methods, the limits and the reading of overrides.
//!
//! A row is: `Variant name: Unit => field's type = default, [limits], [other libraries' names];`

/// Hands the rows to the macro `$define`.
macro_rules! table {
    ($define:ident) => {
        $define! {
            breaker {
                /// Opens on this many failures in a row. With neither this nor `failure_rate`, the
                /// circuit opens by its own judgement.
                Threshold threshold: Count => Option<u32> = Off, [MayBeAuto], [
                    "failure_threshold", "fail_max", "max_failures", "consecutive_failures",
                    "failures", "error_threshold"
                ];
                /// Opens when this share of the window has failed, in percent: `50.0` is half.
                FailureRate failure_rate: Percent => Option<f64> = Off, [], [
                    "failure_rate_threshold", "failure_ratio", "error_rate",
                    "error_threshold_percentage", "rate"
                ];
                /// What `failure_rate` looks at: a number of calls or a duration. Default: 100 calls.
                Window window: CountOrTime => Window = Count(100), [
                    Largest(1_000_000, "`window` holds at most 1,000,000 calls: lower it, or give a duration such as \"60s\""),
                    Needs(&[Setting::FailureRate], "`window` needs `failure_rate`: add one, such as \"50%\"")
                ], ["sliding_window", "sliding_window_size", "window_size", "sampling_duration", "interval"];
                /// Calls in the window before the rate counts. Default: 10, or the window if smaller.
                MinCalls min_calls: Count => u32 = Count(10), [
                    Needs(&[Setting::FailureRate], "`min_calls` needs `failure_rate`: add one, such as \"50%\""),
                    AtMost(Setting::Window, "`min_calls` is above `window` (100 by default), so the rate would never count: lower `min_calls` or raise `window`")
                ], ["minimum_number_of_calls", "minimum_throughput", "min_throughput", "request_volume_threshold"];
                /// A call that runs longer counts as a failure, while it is still running.
                SlowCall slow_call: Time => Option<Duration> = Off, [], [
                    "slow_call_duration_threshold", "slow_call_duration"
                ];
                /// Time open before probing. With no recovery option, the circuit recovers by its own
                /// judgement. With any other, this is 30 s.
                Cooldown cooldown: Time => Duration = seconds(30), [MayBeAuto], [
                    "recovery_timeout", "reset_timeout", "sleep_window", "break_duration",
                    "wait_duration_in_open_state", "open_wait"
                ];
                /// Doubles the cooldown after each failed recovery, up to this.
                MaxCooldown max_cooldown: Time => Option<Duration> = Off, [
                    AtLeast(Setting::Cooldown, "`max_cooldown` is below `cooldown` (30s by default): raise it, or lower `cooldown`")
                ], ["max_wait_duration_in_open_state"];
                /// Calls in flight at once while half-open. Default: 1.
                Probes probes: Count => u32 = Count(1), [], [
                    "max_requests", "half_open_max_calls", "permitted_number_of_calls_in_half_open_state"
                ];
                /// Lets only so many probes go ahead, while the others wait for a sign that the
                /// dependency is back. Needs `probes`.
                FirstProbes first_probes: Count => Option<u32> = Off, [
                    Needs(&[Setting::Probes], "`first_probes` needs `probes`: add how many may be in flight after a good sign"),
                    AtMost(Setting::Probes, "`first_probes` is above `probes`: lower it, or raise `probes`")
                ], [];
                /// Probe successes that close the circuit. Default: 1.
                SuccessThreshold success_threshold: Count => u32 = Count(1), [], ["successes"];
                /// Lets traffic back evenly over this time after probes close the circuit.
                RampUp ramp_up: Time => Option<Duration> = Off, [], ["slow_start"];
                /// Keeps `ramp_up`, which it needs, for the recovery from a relapse: a trip within this
                /// time of closing, or during a ramp. Any other recovery is at full traffic.
                Probation probation: Time => Option<Duration> = Off, [
                    Needs(&[Setting::RampUp], "`probation` needs `ramp_up`: add how long traffic takes to return after a relapse")
                ], [];
                /// So many attempts may start in any stretch of this length, for each key if keyed.
                RateLimit rate_limit: Rate => Option<(u32, Duration)> = Off, [
                    Largest(1_000_000, "`rate_limit` counts at most 1,000,000 attempts: give fewer, in a shorter time")
                ], ["rate_limiter", "limit_for_period", "quota", "throttle"];
                /// The bulkhead's size: calls in flight at once, for each key if keyed.
                MaxConcurrent max_concurrent: Count => Option<u32> = Off, [], [
                    "bulkhead", "max_concurrent_calls", "concurrency_limit"
                ];
                /// How long a call may queue for the rate limit and the bulkhead. Default: not at all.
                MaxWait max_wait: Time => Duration = seconds(0), [
                    MayBeZero,
                    Needs(&[Setting::MaxConcurrent, Setting::RateLimit], "`max_wait` needs `max_concurrent` or `rate_limit`: add the limit to wait for")
                ], ["max_wait_duration"];
                /// Retries and hedges add at most this share to recent calls, in percent, beyond a
                /// reserve of 1,000 that refills at ten a second. `"off"` lifts it. Default: 20%.
                RetryBudget retry_budget: Percent => Option<f64> = Percent(20.0), [], ["retry_ratio", "retry_throttling"];
                /// Decides and reports, but lets every call run.
                Shadow shadow: Flag => bool = Flag(false), [], ["dry_run", "metrics_only", "observe_only"];
                /// The most keyed breakers under this name. Default: 10,000.
                MaxKeys max_keys: Count => u32 = Count(10_000), [], [];
            }
            function {
                /// Limits each async attempt. Running out is a failure.
                Timeout timeout: Time => Option<Duration> = Off, [], ["timeout_duration", "call_timeout"];
                /// Limits a whole async call, with its queueing, retries and backoff.
                Deadline deadline: Time => Option<Duration> = Off, [], ["total_timeout"];
                /// Further attempts after a failure. Default: none.
                Retries retries: Count => Option<u32> = Off, [MayBeZero], [
                    "max_retries", "max_attempts", "max_retry_attempts"
                ];
                /// The wait before the first retry, which doubles for each later one. Default: 100 ms.
                Backoff backoff: Time => Duration = Time(Duration::from_millis(100)), [
                    MayBeZero,
                    Needs(&[Setting::Retries], "`backoff` needs `retries`: add how many, such as 2")
                ], ["delay", "base_delay", "wait_duration"];
                /// The longest step between attempts. Default: 10 s, or `backoff` if longer.
                MaxBackoff max_backoff: Time => Duration = seconds(10), [
                    MayBeZero,
                    Needs(&[Setting::Retries], "`max_backoff` needs `retries`: add how many, such as 2"),
                    AtLeastStated(Setting::Backoff, "`max_backoff` is below `backoff`: raise it, or lower `backoff`")
                ], ["max_delay"];
                /// Starts one more attempt if an async call has no answer after this long. The first
                /// success wins.
                Hedge hedge: TimeOrAuto => Option<Hedge> = Off, [MayBeAuto], ["hedging", "hedge_delay", "hedging_delay"];
                /// The longest wait for the next item of a stream or a response body.
                IdleTimeout idle_timeout: Time => Option<Duration> = Off, [], ["read_timeout", "stream_timeout"];
            }
        }
    };
}

pub(crate) use table;
