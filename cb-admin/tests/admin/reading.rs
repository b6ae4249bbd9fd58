use std::time::{Duration, Instant, SystemTime};

use axum::Router;
use cb_admin::Admin;
use cb_core::testing::sandbox;
use cb_core::{Breaker, Mode, Outcome, Overrides, registry};
use reqwest::Url;
use serde_json::{Value, json};

use crate::{HOSTILE, HOUR, Server, charge, register, trip};

fn column<'a>(rows: &'a Value, field: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| row[field].as_str().unwrap()).collect()
}

#[tokio::test]
async fn router_works_at_the_root_and_nested() {
    let _sandbox = sandbox();
    let router = || Admin::new().router().unwrap();
    for server in [
        Server::of(router(), "").await,
        Server::of(Router::new().nest("/a/b", router()), "/a/b").await,
        Server::start(Admin::new()).await,
    ] {
        let page = server.get("").await;
        assert_eq!(page.headers()["content-type"], "text/html; charset=utf-8");
        assert_eq!(page.headers()["cache-control"], "no-store");
        let metrics = server.get("/metrics").await;
        assert_eq!(metrics.headers()["content-type"], "text/plain; version=0.0.4; charset=utf-8");
        assert_eq!(metrics.text().await.unwrap(), registry().prometheus());
    }
}

#[tokio::test]
async fn list_puts_unhealthy_first_and_filters() {
    let _sandbox = sandbox();
    register("a-fine");
    register("b-forced").set_mode(Mode::ForcedClosed);
    trip(&register("c-keyed").keyed("eu"));
    trip(&register("d-Open"));
    let server = Server::start(Admin::new()).await;

    let list = server.json("/api/breakers").await;
    assert_eq!(
        column(&list["breakers"], "name"),
        ["d-Open", "c-keyed", "b-forced", "a-fine", "payments"]
    );
    let counts = json!({"total": 5, "open": 1, "half_open": 0, "closed": 4, "shadow": 0, "forced": 1, "open_keys": 1, "forced_keys": 0});
    assert_eq!(list["counts"], counts);
    assert_eq!(list["breakers"][0]["last_trip"], "consecutive_failures");
    assert!(
        (3000.0..=3600.0).contains(&list["breakers"][0]["next_probe_seconds"].as_f64().unwrap())
    );

    let list = server.json("/api/breakers?filter=-o").await;
    assert_eq!((column(&list["breakers"], "name"), &list["counts"]), (vec!["d-Open"], &counts));
    let list = server.json("/api/breakers?filter=-F&limit=1").await;
    assert_eq!(
        (column(&list["breakers"], "name"), &list["matched"]),
        (vec!["b-forced"], &json!(2))
    );
}

#[tokio::test]
async fn detail_has_sources_functions_and_keys() {
    let _sandbox = sandbox();
    registry().apply(Overrides::from_vars("CB_", [("CB_PAYMENTS_RETRIES", "4")]).unwrap()).unwrap();
    let payments = registry().get("payments").unwrap();
    let _ = payments.keyed("eu");
    trip(&payments.keyed("us"));
    let server = Server::start(Admin::new()).await;

    let detail = server.json("/api/breaker?name=payments").await;
    assert_eq!(column(&detail["settings"], "source")[..2], ["code", "default"]);
    assert_eq!(detail["settings"][0]["place"], detail["functions"][0]["place"]);
    assert_eq!(column(&detail["functions"], "path"), ["admin::charge"]);
    assert_eq!(
        detail["functions"][0]["options"][0],
        json!({"name": "retries", "value": "4", "source": "override", "place": "variable `CB_PAYMENTS_RETRIES`"})
    );
    assert_eq!(column(&detail["keys"], "key"), ["us", "eu"]);
    let detail = server.json("/api/breaker?name=payments&filter=e").await;
    assert_eq!(column(&detail["keys"], "key"), ["eu"]);
    assert_eq!(server.get("/api/breaker?name=nope").await.status(), 404);
}

#[tokio::test]
async fn transitions_are_the_latest_thousand_newest_first() {
    let _sandbox = sandbox();
    let db = register("db");
    let server = Server::start(Admin::new()).await;
    for _ in 0..600 {
        trip(&db);
        db.reset();
    }
    charge(false).unwrap_err();

    let all = server.json("/api/transitions").await;
    assert_eq!(column(&all, "name").len(), 1000);
    assert_eq!(column(&all, "name")[..2], ["payments", "db"]);
    let at = humantime::parse_rfc3339(column(&all, "at")[0]).unwrap();
    assert!(SystemTime::now().duration_since(at).unwrap() < Duration::from_secs(60));
    let latest = server.json("/api/transitions?name=db&limit=2").await;
    assert_eq!(column(&latest, "reason"), ["reset", "consecutive_failures"]);
}

#[tokio::test]
async fn traffic_is_sampled_before_anyone_looks() {
    let _sandbox = sandbox();
    let server = Server::start(Admin::new()).await;
    for works in [true, true, true, false, true, true] {
        let _ = charge(works);
    }
    let started = Instant::now();
    loop {
        let mut list = server.json("/api/breakers?traffic=true").await;
        let steps: Vec<[u64; 3]> =
            serde_json::from_value(list["breakers"][0]["traffic"].take()).unwrap();
        if [0, 1, 2].map(|kind| steps.iter().map(|step| step[kind]).sum::<u64>()) == [3, 1, 2] {
            break;
        }
        assert!(started.elapsed() < Duration::from_secs(30), "{steps:?}");
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

#[tokio::test]
async fn outages_are_one_entry_each_and_those_that_go_on_come_first() {
    let sandbox = sandbox();
    let (early, db) = (register("early"), register("db"));
    trip(&early);
    let server = Server::start(Admin::new()).await;
    for _ in 0..3 {
        trip(&db);
        sandbox.advance(HOUR);
    }
    db.reset();
    let _keys = ["eu", "us"].map(|key| db.keyed(key));
    db.set_mode(Mode::ForcedOpen);

    let outages = server.json("/api/outages").await;
    assert_eq!(column(&outages, "name"), ["db", "early", "db"]);
    assert_eq!(column(&outages, "reason")[..2], ["mode_changed", "consecutive_failures"]);
    assert_eq!(
        [&outages[2]["failed_probes"], &outages[2]["ended_by"]],
        [&json!(2), &json!("reset")]
    );
    for outage in [&outages[1], &outages[2]] {
        assert!((10_800.0..10_860.0).contains(&outage["seconds"].as_f64().unwrap()), "{outage}");
    }
}

#[tokio::test]
async fn relapse_is_part_of_its_outage_and_an_evicted_key_ends_one() {
    let sandbox = sandbox();
    let db = Breaker::builder("db").threshold(1).cooldown(HOUR).max_keys(1).register().unwrap();
    let server = Server::start(Admin::new()).await;
    for calm in [Duration::ZERO, HOUR, HOUR] {
        trip(&db);
        sandbox.advance(HOUR);
        db.try_acquire().unwrap().record(Outcome::Success);
        sandbox.advance(calm);
    }
    trip(&db.keyed("gone"));
    sandbox.advance(3 * HOUR);
    let _next = db.keyed("next");

    let outages = server.json("/api/outages").await;
    assert_eq!(column(&outages, "ended_by"), ["evicted", "probes_succeeded", "probes_succeeded"]);
    assert_eq!([&outages[1]["relapses"], &outages[2]["relapses"]], [0, 1]);
}

#[tokio::test]
async fn credentials_in_a_key_are_in_no_answer() {
    let _sandbox = sandbox();
    let server = Server::start(Admin::new().per_key_metrics()).await;
    trip(&register("hooks").keyed("https://ann:hunter2@example.com/"));
    for path in
        ["metrics", "api/breakers", "api/breaker?name=hooks", "api/outages", "api/transitions"]
    {
        let text = server.get(&format!("/{path}")).await.text().await.unwrap();
        assert!(text.contains("@example.com/") && !text.contains("hunter2"), "{text}");
    }
    assert_eq!(server.json("/api/breakers?filter=hunter").await["matched"], 0);
}

#[tokio::test]
async fn hostile_name_and_key_stay_text_in_json_and_metrics() {
    let _sandbox = sandbox();
    trip(&register(HOSTILE).keyed(HOSTILE));
    let server = Server::start(Admin::new().per_key_metrics()).await;

    let url = Url::parse_with_params(&format!("{}/api/breaker", server.url), [("name", HOSTILE)])
        .unwrap();
    let response = server.client.get(url).send().await.unwrap();
    assert_eq!(response.headers()["content-type"], "application/json");
    assert_eq!(response.headers()["x-content-type-options"], "nosniff");
    let keyed = &response.json::<Value>().await.unwrap()["keys"][0];
    assert_eq!([&keyed["name"], &keyed["key"]], [HOSTILE; 2]);

    let label = r#"<script>\"\\<img src=x onerror=\"document.title='run'\">/../?&#"#;
    let sample =
        format!(r#"circuit_breaker_key_state{{name="{label}",key="{label}",state="open"}} 1"#);
    assert!(server.get("/metrics").await.text().await.unwrap().lines().any(|line| line == sample));
}
