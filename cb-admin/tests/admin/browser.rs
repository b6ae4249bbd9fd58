use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::map_request;
use cb_admin::Admin;
use cb_core::testing::sandbox;
use cb_core::{Mode, State, registry};

use crate::chromium::Chromium;
use crate::{HOSTILE, HOUR, Server, TOKEN, charge, register, trip};

const ENTER: &str = "\u{e007}";

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn page_sees_a_circuit_open_and_recover_and_forces_it() {
    let sandbox = sandbox();
    register("accounts");
    let payments = registry().get("payments").unwrap();
    let server = Server::start(Admin::new().token(TOKEN)).await;
    let page = Chromium::open(&server.url).await;
    page.sees(".row .name", |names| names == ["accounts", "payments"]).await;

    charge(false).unwrap_err();
    page.sees(".row .pill", |states| states == ["Open", "Closed"]).await;
    page.reads(".row .status", "Next probe in 59m").await;
    page.reads(".row .status", "failures in a row").await;
    page.reads("#transitions li", "payments").await;
    page.find(".chart .failures[d^=M]").await;

    page.click(".row").await;
    page.reads(".function", "admin::charge").await;
    page.reads(".settings .code", "main.rs:").await;

    sandbox.advance(HOUR);
    page.reads("[data-id=payments] .pill", "Half-open").await;
    charge(true).unwrap();
    page.reads("[data-id=payments] .pill", "Closed").await;

    page.click("[data-action=force_open]").await;
    page.type_in("#token", &format!("wrong{ENTER}")).await;
    page.reads("#refusal", "token is wrong").await;
    assert_eq!(payments.state(), State::Closed);
    page.find("#token").await.clear().await.unwrap();
    page.type_in("#token", &format!("{TOKEN}{ENTER}")).await;
    page.reads("[data-id=payments] .badge", "forced open").await;
    assert_eq!(payments.snapshot().mode, Mode::ForcedOpen);

    page.click("[data-action=auto]").await;
    page.click("#proceed").await;
    page.reads("[data-id=payments] .pill", "Closed").await;
    assert_eq!(payments.snapshot().mode, Mode::Auto);
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn hostile_name_and_key_stay_text_and_can_be_steered() {
    let _sandbox = sandbox();
    let server = Server::start(Admin::new().token(TOKEN)).await;
    let breaker = register(HOSTILE);
    let (hostile, blank) = (breaker.keyed(HOSTILE), breaker.keyed(""));
    trip(&hostile);
    let page = Chromium::open(&format!("{}/", server.url)).await;

    page.reads(".row .name", HOSTILE).await;
    page.click(".row").await;
    page.sees(".key .name", |keys| keys == [HOSTILE, ""]).await;
    page.reads("#transitions li", &format!("{HOSTILE} / {HOSTILE}")).await;

    page.click(".key[data-id=''] [data-action=force_closed]").await;
    page.type_in("#token", &format!("{TOKEN}{ENTER}")).await;
    page.reads(".key .badge", "forced closed").await;
    assert_eq!((blank.snapshot().mode, hostile.state()), (Mode::ForcedClosed, State::Open));

    page.type_in("#key-filter", "<img").await;
    page.sees(".key .name", |keys| keys == [HOSTILE]).await;
    assert_eq!(page.evaluate("document.activeElement.id").await, "key-filter");
    page.click(".key [data-action=reset]").await;
    page.click("#proceed").await;
    page.reads(".key .pill", "Closed").await;
    assert_eq!(page.evaluate("document.querySelectorAll('img, script').length").await, 1);
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn read_only_page_finds_one_of_a_thousand_and_says_when_it_is_stale() {
    let _sandbox = sandbox();
    let breakers: Vec<_> =
        (1..1000).map(|number| register(&format!("service-{number:03}"))).collect();
    trip(&breakers[776]);
    let is_up = Arc::new(AtomicBool::new(true));
    let gate = Arc::clone(&is_up);
    let proxy = map_request(move |request: Request| {
        std::future::ready(gate.load(Relaxed).then_some(request).ok_or(StatusCode::BAD_GATEWAY))
    });
    let app: Router = Admin::new().router().unwrap().layer(proxy);
    let page = Chromium::open(&Server::of(app, "").await.url).await;

    page.sees(".row .name", |names| names.len() == 50 && names[0] == "service-777").await;
    page.click("#show-more").await;
    page.reads("#more", "250 of 1,000").await;
    page.type_in("#filter", "ICE-998").await;
    page.sees(".row .name", |names| names == ["service-998"]).await;
    page.click(".row").await;
    page.reads(".detail", "No annotated function").await;
    page.sees("[data-action]", <[String]>::is_empty).await;

    is_up.store(false, Relaxed);
    page.reads("#link", "No data since").await;
    is_up.store(true, Relaxed);
    page.reads("#link", "Live, read-only").await;
}
