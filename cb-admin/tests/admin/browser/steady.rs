//! Nothing moves under the user, and a view can be had again.

use cb_core::testing::sandbox;
use cb_core::{Mode, Outcome};

use super::{open, services};
use crate::{HOUR, register, trip};

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn rows_wait_for_the_pointer_to_leave_and_the_news_is_told() {
    let _sandbox = sandbox();
    let services = services(80);
    let page = open("").await;
    page.point_at("[data-id=service-0002] .row").await;
    trip(&services[70]);
    page.reads("#order", "Open: service-0070").await;
    page.click_where_it_points().await;
    page.reads("[aria-expanded=true] .name", "service-0002").await;

    page.point_at("h1").await;
    trip(&services[5]);
    page.reads("[data-id=service-0005] .pill", "Open").await;
    page.reads(".row .name", "payments").await;
    page.click("#order button").await;
    page.sees(".row .name", |names| names[..2] == ["service-0005", "service-0070"]).await;
    page.reads("[aria-expanded=true] .name", "service-0002").await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn among_hundreds_of_keys_the_worst_come_first_and_a_click_hits_the_key_it_aimed_at() {
    let _sandbox = sandbox();
    let api = cb_core::Breaker::builder("api").threshold(5).cooldown(HOUR).register().unwrap();
    let keys: Vec<_> = (0..400).map(|number| api.keyed(&format!("eu-{number:03}"))).collect();
    let fail = |key: usize, times| (0..times).for_each(|_| trip(&keys[key]));
    fail(100, 1);
    fail(200, 4);
    fail(300, 5);
    let other = register("other");
    let page = open("").await;
    page.reads(".row .status", "1 of 400 keys rejecting callsWorst: eu-300").await;
    page.click(".row").await;
    page.sees(".key .name", |keys| keys.len() == 20 && keys[..3] == ["eu-300", "eu-200", "eu-100"])
        .await;
    page.reads(".key[data-id=eu-200]", "4 of 4 failedThe last 4 calls failed").await;
    page.click("[data-do=moreKeys]").await;
    page.reads(".keys .empty", "120 of 400").await;

    page.type_in("#key-filter", "eu-0").await;
    page.reads(".key .name", "eu-000").await;
    page.point_at(".key[data-id=eu-015] [data-action=force_open]").await;
    let scrolled = page.evaluate("scrollY").await;
    fail(50, 5);
    trip(&other);
    page.reads(".keys .order", "Open: eu-050").await;
    page.reads("[data-id=other] .pill", "Open").await;
    assert_eq!(page.evaluate("document.activeElement.value").await, "eu-0");
    assert_eq!(page.evaluate("scrollY").await, scrolled);
    page.click_where_it_points().await;
    page.confirm().await;
    page.reads("#results", "Force open: api / eu-015. Applied").await;
    assert_eq!(keys[15].snapshot().mode, Mode::ForcedOpen);

    page.type_in("#filter", "EU-399").await;
    page.sees(".row .title", |rows| rows.len() == 1 && rows[0].ends_with("finds 1 key")).await;
    page.click(".row").await;
    page.sees(".key .name", |keys| keys == ["eu-399"]).await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn one_of_two_thousand_stays_in_view_when_it_recovers_or_is_reset() {
    let sandbox = sandbox();
    let services = services(2000);
    services[1900..1960].iter().for_each(trip);
    let page = open("").await;
    page.sees(".row .name", |names| names.len() == 50 && names[1] == "service-1901").await;
    sandbox.advance(HOUR);
    services[1901].try_acquire().unwrap().record(Outcome::Success);
    page.reads("article:nth-child(2)", "service-1901").await;
    page.reads("article:nth-child(2) .status", "Closed again").await;

    page.click("[data-id=service-1930] .row").await;
    page.command("[data-action=reset]").await;
    page.reads("[data-id=service-1930] .pill", "Closed").await;
    page.reads("#results", "Reset: service-1930. Applied").await;
    assert!(page.shows("[data-id=service-1930] .row").await && page.shows("#results").await);
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn address_brings_back_the_view() {
    let _sandbox = sandbox();
    let services = services(400);
    let _keys = ["eu", "us"].map(|key| services[170].keyed(key));
    let page = open("").await;
    page.type_in("#filter", "ICE-01").await;
    page.reads("#more", "50 of 100").await;
    page.click("[data-do=more]").await;
    page.click("[data-id=service-0170] .row").await;
    page.type_in("#key-filter", "us").await;
    page.sees(".key .name", |keys| keys == ["us"]).await;

    let address = page.client.current_url().await.unwrap();
    page.client.goto("about:blank").await.unwrap();
    page.client.goto(address.as_str()).await.unwrap();
    page.sees(".key .name", |keys| keys == ["us"]).await;
    page.sees(".row .name", |names| names.len() == 100).await;
    assert_eq!(page.evaluate("document.getElementById('filter').value").await, "ICE-01");
    assert!(page.shows("[data-id=service-0170] .row").await);
}
