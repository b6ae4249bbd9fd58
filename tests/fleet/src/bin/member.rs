//! One process of a fleet, with no async runtime. It shares one breaker and does as its input says.
//!
//! It keeps to the API of release 0.1, as `build-released.sh` builds it against that too.

use std::io::{self, Read};
use std::net::{SocketAddr, TcpStream};
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use cb_core::{Breaker, FleetError, Mode, Overrides, State, circuit_breaker, registry};
use cb_fleet::protocol::{Ask, Seen, Setup};
use cb_redis::{Config, Server};

static OPENED: Mutex<Option<SystemTime>> = Mutex::new(None);

#[circuit_breaker(name = "dependency")]
fn call(body: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    body()
}

#[circuit_breaker(name = "dependency", key = key)]
fn call_keyed(key: &str, body: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    body()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    tracing_subscriber::fmt().with_writer(io::stderr).init();
    let mut lines = io::stdin().lines();
    let setup: Setup = serde_json::from_str(&lines.next().ok_or("no setup")??)?;
    let breaker = register(&setup)?;
    let _listener = breaker.subscribe(|transition| {
        if transition.to == State::Open {
            *OPENED.lock().unwrap() = Some(SystemTime::now());
        }
    });
    for ask in &setup.before_start {
        serve(&breaker, ask.clone()).1?;
    }
    let guard = config(setup).start()?;

    for line in lines {
        let started = Instant::now();
        let (seen, result) = serve(&breaker, serde_json::from_str(&line?)?);
        let (took, snapshot) = (started.elapsed(), seen.snapshot());
        let seen = Seen {
            state: snapshot.state.to_string(),
            mode: snapshot.mode.to_string(),
            sharing: snapshot.sharing.as_str().to_owned(),
            retry_after: snapshot.retry_after,
            successes: snapshot.successes,
            failures: snapshot.failures,
            rejected: snapshot.rejected,
            opened: *OPENED.lock().unwrap(),
            took,
            error: result.err().map(|error| error.to_string()),
            problem: guard.problem(),
        };
        println!("{}", serde_json::to_string(&seen)?);
    }
    Ok(())
}

fn register(setup: &Setup) -> Result<Breaker, cb_core::ConfigError> {
    let mut builder = Breaker::builder("dependency");
    if setup.self_tuning {
        return builder.register();
    }
    builder = builder
        .success_threshold(setup.success_threshold.unwrap_or(1))
        .cooldown(setup.cooldown.unwrap_or(Duration::from_secs(30)));
    if let Some(threshold) = setup.threshold.or(setup.rate_over.is_none().then_some(5)) {
        builder = builder.threshold(threshold);
    }
    if let Some(calls) = setup.rate_over {
        builder = builder.failure_rate(50.0).window(calls).min_calls(calls);
    }
    if let Some(calls) = setup.first_probes {
        builder = builder.probes(10).first_probes(calls);
    }
    builder.register()
}

fn config(mut setup: Setup) -> Config {
    let mut server = match setup.master {
        Some(master) => Server::sentinel(setup.urls, master),
        None if setup.cluster => Server::cluster(setup.urls),
        None => setup.urls.remove(0).into(),
    };
    if let Some(pem) = setup.root_certificate {
        server = server.root_certificates(pem);
    }
    let config =
        Config::new(server, setup.namespace.as_deref().unwrap_or("test")).share("dependency");
    setup.expire_after.into_iter().fold(config, Config::expire_after)
}

/// Returns the breaker that `ask` was about.
fn serve(breaker: &Breaker, ask: Ask) -> (Breaker, Result<(), FleetError>) {
    let about =
        |key: Option<String>| key.map_or_else(|| breaker.clone(), |key| breaker.keyed(&key));
    match ask {
        Ask::Play { key, outcomes } => {
            for outcome in outcomes.chars() {
                let body = || if outcome == 'S' { Ok(()) } else { Err(io::Error::other("down")) };
                let _ = key.as_ref().map_or_else(|| call(body), |key| call_keyed(key, body));
            }
            (about(key), Ok(()))
        }
        Ask::KeepCalling { dependency, pause } => {
            thread::spawn(move || {
                loop {
                    let _ = call(|| dependency.map_or(Ok(()), request));
                    thread::sleep(pause);
                }
            });
            (about(None), Ok(()))
        }
        Ask::Look { key } => (about(key), Ok(())),
        Ask::Steer { key, command, confirmed } => {
            let breaker = about(key);
            let result = match Mode::ALL.into_iter().find(|mode| mode.as_str() == command) {
                Some(mode) if confirmed => breaker.set_mode_confirmed(mode),
                Some(mode) => {
                    breaker.set_mode(mode);
                    Ok(())
                }
                None => breaker.reset_confirmed(),
            };
            (breaker, result)
        }
        Ask::Apply { option, value } => {
            let variable = (format!("CB_DEPENDENCY_{}", option.to_uppercase()), value);
            registry().apply(Overrides::from_vars("CB_", [variable]).unwrap()).unwrap();
            (about(None), Ok(()))
        }
    }
}

fn request(dependency: SocketAddr) -> io::Result<()> {
    TcpStream::connect(dependency)?.read_exact(&mut [0])
}
