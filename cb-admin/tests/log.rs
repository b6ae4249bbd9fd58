//! The record of who used the controls. It has a process to itself, for its global subscriber.

use std::net::SocketAddr;

use cb_admin::Admin;
use cb_core::Breaker;
use serde_json::json;

#[tokio::test]
async fn each_use_and_refusal_is_logged_without_the_token() {
    let file = tempfile::NamedTempFile::new().unwrap();
    tracing_subscriber::fmt().with_writer(file.reopen().unwrap()).with_ansi(false).init();
    Breaker::builder("db").register().unwrap();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/api/control", listener.local_addr().unwrap());
    let router = Admin::new().token("secret-a").router().unwrap();
    tokio::spawn(
        axum::serve(listener, router.into_make_service_with_connect_info::<SocketAddr>())
            .into_future(),
    );

    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    for (token, name) in [("secret-b", "db"), ("secret-a", "db"), ("secret-a", "no\nsuch")] {
        let command = json!({"name": name, "action": "force_open"});
        client.post(&url).bearer_auth(token).json(&command).send().await.unwrap();
    }

    let log = std::fs::read_to_string(&file).unwrap();
    let lines: Vec<_> = log.lines().filter(|line| line.contains("cb_admin")).collect();
    let [refused, used, failed] = lines[..] else { panic!("{log}") };
    assert!(refused.contains("control refused") && refused.contains("127.0.0.1:"), "{refused}");
    assert!(used.contains(r#"control used name="db" action=ForceOpen peer="127.0.0.1:"#), "{used}");
    assert!(failed.contains(r#"error="there is no breaker `no\nsuch`""#), "{failed}");
    assert!(!log.contains("secret"), "{log}");
}
