//! What `start` refuses. None of this needs a server.

use cb_core::{Breaker, Sharing};
use cb_fleet::free_port;
use cb_redis::{Config, Error, Server};

fn nowhere() -> String {
    format!("redis://127.0.0.1:{}", free_port())
}

fn config(server: impl Into<Server>) -> Config {
    Config::new(server, "shop").share_breakers([Breaker::builder("own").build().unwrap()])
}

#[test]
fn mistakes_are_errors_that_name_the_cause() {
    Breaker::builder("payments").register().unwrap();
    let message = |config: Config| config.start().unwrap_err().to_string();
    assert!(message(Config::new(nowhere(), "").share("payments")).contains("namespace"));
    assert!(message(Config::new(nowhere(), "shop")).contains("no breaker to share"));
    let unknown = message(config(nowhere()).share("paymnets"));
    assert!(unknown.contains("`paymnets`") && unknown.contains("\"payments\""));
    assert!(message(config(Server::cluster(Vec::<String>::new()))).contains("no URL"));
}

#[test]
fn a_bad_url_is_refused_without_being_quoted() {
    let urls = [
        "http://:hunter2@127.0.0.1",
        "redis://:hunter2@127.0.0.1:port",
        "redis://:hunter2@127.0.0.1/db",
        "hunter2",
    ];
    for url in urls {
        for server in [url.into(), Server::cluster([url]), Server::sentinel([nowhere()], url)] {
            let config = config(server);
            let shown = format!("{config:?}");
            let error = config.start().unwrap_err();
            assert!(matches!(error, Error::Server(_)));
            assert!(!format!("{shown} {error} {error:?}").contains("hunter2"));
        }
    }
}

#[test]
fn a_breaker_is_shared_by_one_guard_and_only_while_that_lives() {
    let breaker = Breaker::builder("once").build().unwrap();
    let start = || Config::new(nowhere(), "shop").share_breakers([breaker.clone()]).start();
    let guard = start().unwrap();
    assert_eq!(breaker.keyed("eu").snapshot().sharing, Sharing::CutOff);
    assert!(matches!(start(), Err(Error::AlreadyShared(_))));
    drop(guard);
    assert_eq!(
        [breaker.keyed("eu"), breaker.clone()].map(|shared| shared.snapshot().sharing),
        [Sharing::Local; 2]
    );
    assert!(start().is_ok());
}
