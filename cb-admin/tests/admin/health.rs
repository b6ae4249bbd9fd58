use std::time::Duration;

use cb_admin::{Admin, SetupError};
use cb_core::testing::sandbox;
use cb_core::{Breaker, Mode, Outcome};
use serde_json::{Value, json};

use crate::{HOUR, Server, register, trip};

const SECOND: Duration = Duration::from_secs(1);

async fn health(server: &Server) -> (u16, Value) {
    let response = server.get("/health").await;
    (response.status().as_u16(), response.json::<Value>().await.unwrap()["status"].take())
}

#[tokio::test]
async fn health_fails_only_while_a_critical_circuit_is_open() {
    let sandbox = sandbox();
    let (db, mail) = (register("db"), register("mail"));
    let server = Server::start(Admin::new().critical("db")).await;
    assert_eq!(health(&server).await, (200, json!("ok")));
    trip(&mail);
    assert_eq!(health(&server).await, (200, json!("degraded")));
    trip(&db);
    assert_eq!(health(&server).await, (503, json!("down")));
    sandbox.advance(HOUR);
    assert_eq!(
        health(&server).await,
        (200, json!("degraded")),
        "half-open needs traffic to recover"
    );
}

#[tokio::test]
async fn critical_keyed_name_is_down_only_when_every_key_is_open() {
    let sandbox = sandbox();
    let shards = register("shards");
    let server = Server::start(Admin::new().critical("shards")).await;
    let (a, b) = (shards.keyed("a"), shards.keyed("b"));
    trip(&a);
    assert_eq!(health(&server).await.0, 200);
    trip(&b);
    assert_eq!(health(&server).await.0, 503);
    sandbox.advance(HOUR);
    assert_eq!(health(&server).await.0, 200);
}

#[test]
fn misspelt_critical_name_is_refused() {
    let _sandbox = sandbox();
    assert!(matches!(
        Admin::new().critical("payment").router(),
        Err(SetupError::UnknownBreaker(_))
    ));
}

#[tokio::test]
async fn outage_is_down_through_its_probes_until_the_traffic_stops() {
    let sandbox = sandbox();
    let db = Breaker::builder("db").threshold(1).cooldown(2 * SECOND).register().unwrap();
    let server = Server::start(Admin::new().critical("db")).await;
    trip(&db);
    for _ in 0..60 {
        sandbox.advance(2 * SECOND);
        assert_eq!(health(&server).await.0, 503, "a probe is due");
        let probe = db.try_acquire().unwrap();
        assert_eq!(health(&server).await.0, 503, "a probe is running");
        probe.record(Outcome::Failure);
    }
    sandbox.advance(60 * SECOND);
    assert_eq!(health(&server).await, (200, json!("degraded")));
}

#[tokio::test]
async fn tripped_key_that_is_never_called_again_is_forgotten() {
    let sandbox = sandbox();
    let hooks = register("hooks");
    let server = Server::start(Admin::new()).await;
    trip(&hooks.keyed("gone"));
    assert_eq!(health(&server).await, (200, json!("degraded")));
    sandbox.advance(HOUR);
    assert_eq!(health(&server).await, (200, json!("ok")));
    trip(&hooks.keyed("gone"));
    assert_eq!(health(&server).await, (200, json!("degraded")));
}

#[tokio::test]
async fn shadow_never_fails_the_check() {
    let _sandbox = sandbox();
    let db = Breaker::builder("db").threshold(1).shadow(true).register().unwrap();
    let server = Server::start(Admin::new().critical("db")).await;
    trip(&db);
    trip(&db.keyed("eu"));
    assert_eq!(health(&server).await, (200, json!("ok")));
    db.set_mode(Mode::ForcedOpen);
    assert_eq!(health(&server).await, (200, json!("degraded")));
}

#[tokio::test]
async fn dependency_that_takes_part_of_the_load_is_degraded_and_never_down() {
    let sandbox = sandbox();
    let api = Breaker::builder("api").register().unwrap();
    let server = Server::start(Admin::new().critical("api")).await;
    // A quota of 30 calls a second, with 100 offered.
    let mut quota = 0;
    for call in 0..6000 {
        sandbox.advance(SECOND / 100);
        quota = (quota + 3).min(50);
        if let Ok(permit) = api.try_acquire() {
            permit.record(if quota >= 10 { Outcome::Success } else { Outcome::Failure });
            quota -= if quota >= 10 { 10 } else { 0 };
        }
        if call > 1000 && call % 100 == 0 {
            assert_eq!(health(&server).await, (200, json!("degraded")), "call {call}");
        }
    }
    let row = &server.json("/api/breaker?name=api").await["breaker"];
    assert_eq!(row["concerns"][0], "throttled");
    assert!((0.2..0.7).contains(&row["admitted_ratio"].as_f64().unwrap()), "{row}");
}
