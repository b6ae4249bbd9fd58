use cb_admin::{Admin, SetupError};
use cb_core::testing::sandbox;
use cb_core::{Mode, State};
use reqwest::Response;
use serde_json::{Value, json};

use crate::{Server, TOKEN, register, share_with_no_server, trip};

impl Server {
    async fn post(&self, authorization: Option<&str>, command: Value) -> Response {
        let mut request = self.client.post(format!("{}/api/control", self.url)).json(&command);
        if let Some(authorization) = authorization {
            request = request.header("authorization", authorization);
        }
        request.send().await.unwrap()
    }

    async fn steer(&self, command: Value) -> Response {
        self.post(Some(&format!("Bearer {TOKEN}")), command).await
    }
}

fn force_open() -> Value {
    json!({"name": "db", "action": "force_open"})
}

#[tokio::test]
async fn controls_do_not_exist_without_a_token() {
    let _sandbox = sandbox();
    let db = register("db");
    let server = Server::start(Admin::new()).await;
    assert_eq!(server.steer(force_open()).await.status(), 404);
    assert_eq!(server.json("/api/breakers").await["can_control"], false);
    assert_eq!(db.state(), State::Closed);
}

#[tokio::test]
async fn only_the_whole_token_as_a_bearer_is_accepted() {
    let _sandbox = sandbox();
    let db = register("db");
    let server = Server::start(Admin::new().token(format!("{TOKEN}\n"))).await;
    let wrong = [
        "",
        "Bearer",
        "Bearer correct",
        "Bearer correct-horsE",
        "Bearer correct-horse2",
        "Basic correct-horse",
        TOKEN,
    ];
    for authorization in wrong.map(Some).into_iter().chain([None]) {
        let response = server.post(authorization, force_open()).await;
        assert_eq!(response.status(), 401, "{authorization:?}");
        assert_eq!(response.headers()["www-authenticate"], "Bearer");
    }
    assert_eq!(db.state(), State::Closed);
    assert_eq!(server.post(Some("bearer  correct-horse"), force_open()).await.status(), 200);
    assert_eq!(db.state(), State::Open);
}

#[test]
fn unusable_token_is_refused_and_no_token_is_printed() {
    for token in ["", " \n", "two words", "pässword"] {
        assert!(matches!(Admin::new().token(token).router(), Err(SetupError::Token)), "{token}");
    }
    assert!(!format!("{:?}", Admin::new().token(TOKEN)).contains(TOKEN));
}

#[tokio::test]
async fn each_action_has_its_effect() {
    let _sandbox = sandbox();
    let db = register("db");
    let server = Server::start(Admin::new().token(TOKEN)).await;
    trip(&db);
    for (action, state, mode) in [
        ("reset", State::Closed, Mode::Auto),
        ("force_open", State::Open, Mode::ForcedOpen),
        ("force_closed", State::Closed, Mode::ForcedClosed),
        ("auto", State::Closed, Mode::Auto),
    ] {
        let answer: Value =
            server.steer(json!({"name": "db", "action": action})).await.json().await.unwrap();
        assert_eq!((db.state(), db.snapshot().mode), (state, mode));
        assert_eq!(
            (&answer["mode"], &answer["next_probe_seconds"]),
            (&json!(mode.as_str()), &Value::Null)
        );
    }
}

#[tokio::test]
async fn key_is_steered_alone_and_a_mistake_steers_nothing() {
    let _sandbox = sandbox();
    let db = register("db");
    let (eu, us) = (db.keyed("eu"), db.keyed("us"));
    let server = Server::start(Admin::new().token(TOKEN)).await;
    for (command, status) in [
        (json!({"name": "db", "key": "asia", "action": "force_open"}), 404),
        (json!({"name": "bd", "action": "force_open"}), 404),
        (json!({"name": "db", "keys": "us", "action": "force_open"}), 422),
        (json!({"name": "db", "action": "open"}), 422),
        (json!({"name": "db", "key": "eu", "action": "force_open"}), 200),
    ] {
        assert_eq!(server.steer(command).await.status(), status);
    }
    assert_eq!([db.state(), eu.state(), us.state()], [State::Closed, State::Open, State::Closed]);
    assert_eq!(db.snapshot().keys, 2);
}

#[tokio::test]
async fn a_shared_breaker_shows_as_such_and_an_unconfirmed_action_fails_visibly() {
    let _sandbox = sandbox();
    let db = register("db");
    let _guard = share_with_no_server("db");
    let server = Server::start(Admin::new().token(TOKEN)).await;
    assert_eq!(server.json("/api/breaker?name=db").await["breaker"]["sharing"], "cut_off");
    let metrics = server.get("/metrics").await.text().await.unwrap();
    assert!(metrics.contains("circuit_breaker_shared{name=\"db\"} 1"));
    assert!(metrics.contains("circuit_breaker_cut_off{name=\"db\"} 1"));

    let refused = server.steer(force_open()).await;
    assert_eq!(refused.status(), 503);
    assert!(refused.text().await.unwrap().contains("not confirmed"));
    assert_eq!(db.state(), State::Closed);
}

#[tokio::test]
async fn command_can_be_asked_after_by_its_id() {
    let _sandbox = sandbox();
    register("db");
    let server = Server::start(Admin::new().token(TOKEN)).await;
    server.steer(json!({"id": "a", "name": "db", "action": "force_open"})).await;
    server.steer(json!({"id": "b", "name": "db", "key": "x://u:secret@h", "action": "auto"})).await;
    assert_eq!(server.json("/api/command?id=a").await["breaker"]["mode"], "forced_open");
    assert_eq!(
        server.json("/api/command?id=b").await,
        json!({"status": 404, "breaker": null, "error": "there is no key `x://***@h`"})
    );
    assert_eq!(server.json("/api/command?id=c").await["status"], Value::Null);
}
