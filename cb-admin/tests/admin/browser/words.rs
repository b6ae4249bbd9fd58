//! What the page says is wrong, and whether it can be read.

use std::time::Duration;

use cb_admin::Admin;
use cb_core::testing::sandbox;
use cb_core::{Breaker, Mode, Outcome, Overrides, registry};

use super::chromium::Chromium;
use super::network::{Network, behind_a_network};
use super::{open, services};
use crate::{HOUR, charge, register, trip};

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn outage_is_one_entry_with_its_evidence_date_and_length() {
    let sandbox = sandbox();
    register("accounts");
    let page = open("").await;
    page.sees(".row .name", |names| names == ["accounts", "payments"]).await;

    charge(false).unwrap_err();
    let evidence = registry().get("payments").unwrap().snapshot().trip_evidence.unwrap();
    page.sees(".row .pill", |states| states == ["Open", "Closed"]).await;
    page.reads(".row .status", "Next probe in 59m").await;
    page.find(".chart .failures[d^=M]").await;
    page.sees(".row .scale", |scales| scales[1] == "1/s0").await;
    for _ in 0..12 {
        sandbox.advance(HOUR);
        charge(false).unwrap_err();
    }
    page.reads(".row .status", &format!("Tripped 12h 0m ago: {evidence}")).await;
    page.click(".row").await;
    page.reads(".group", "admin::charge").await;
    page.reads(".settings .code", "main.rs:").await;

    sandbox.advance(HOUR);
    charge(true).unwrap();
    let story = format!("{evidence}Lasted 13h 0m12 failed probes");
    page.sees("#outages li", |all| all.len() == 1 && all[0].ends_with(&story)).await;
    let year = page.evaluate("new Date().getFullYear()").await;
    page.reads("#outages time", &year.to_string()).await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn forced_keys_are_counted_and_marked() {
    let _sandbox = sandbox();
    let api = register("api");
    let keys = ["eu", "us", "za"].map(|key| api.keyed(key));
    keys[1].set_mode(Mode::ForcedClosed);
    (0..4).for_each(|_| trip(&keys[1]));
    let page = open("#open=api").await;
    page.reads("#counts .violet", "1Forced").await;
    page.reads(".row", "Keys failingapi1 key forced").await;
    page.reads(".key", "usforced closed").await;
    page.reads(".key .status", "The last 4 calls failedForced closed").await;

    api.set_mode(Mode::ForcedOpen);
    page.reads(".row .status", "Rejecting every call").await;
    page.command(".key [data-action=auto]").await;
    page.reads(".row .status", "2 of 3 keys still forced open").await;
}

/// A breaker for each way in which a closed circuit can be no good news.
fn troubled() -> cb_core::Permit {
    let builder = |name| Breaker::builder(name).threshold(1).cooldown(HOUR);
    let full = builder("full").max_concurrent(1).register().unwrap();
    let held = full.try_acquire().unwrap();
    full.try_acquire().unwrap_err();
    let limited = builder("limited").rate_limit(1, HOUR).register().unwrap();
    limited.try_acquire().unwrap().record(Outcome::Success);
    limited.try_acquire().unwrap_err();
    let trial = builder("trial").shadow(true).register().unwrap();
    (0..3).for_each(|_| trip(&trial));
    held
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn closed_circuit_that_rejects_and_open_one_that_does_not_both_say_so() {
    let sandbox = sandbox();
    let page = open("").await;
    let second = Duration::from_secs(1);
    let ramp = Breaker::builder("ramp").threshold(1).cooldown(second).ramp_up(HOUR);
    let ramp = ramp.register().unwrap();
    trip(&ramp);
    sandbox.advance(second);
    ramp.try_acquire().unwrap().record(Outcome::Success);
    sandbox.advance(HOUR / 2);
    let _held = troubled();

    page.reads("[data-id=full] .status", "The bulkhead is rejecting calls1 call in the last").await;
    page.reads("[data-id=limited] .status", "The rate limit is rejecting calls").await;
    page.reads("[data-id=ramp] .status", "Admitting 5").await;
    page.reads("[data-id=trial] .status", "Would have rejected 2 calls").await;
    page.sees(".row:has(.pill.green) .name", |names| names == ["payments"]).await;
}

/// The least contrast between a pill's text and its ground, as WCAG defines it.
const LEAST_CONTRAST: &str = "Math.min(...[...document.querySelectorAll('.pill')].map((pill) => {
    const canvas = document.createElement('canvas').getContext('2d');
    const [text, ground] = ['color', 'backgroundColor'].map((property) => {
        canvas.fillStyle = getComputedStyle(pill)[property];
        canvas.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) => byte / 255)
            .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    });
    return Math.max(text / ground, ground / text);
}))";

/// Words of the settings that are broken across lines.
const BROKEN_WORDS: &str = r"[...document.querySelectorAll('.settings :is(th, td)')]
    .flatMap(({ firstChild: text }) => [...text.data.matchAll(/\w+/g)].filter((word) => {
        const range = new Range();
        range.setStart(text, word.index);
        range.setEnd(text, word.index + word[0].length);
        return range.getClientRects().length > 1;
    })).join()";

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn page_is_legible_in_both_themes_and_at_320_pixels() {
    let sandbox = sandbox();
    trip(&register("idle"));
    sandbox.advance(2 * HOUR);
    trip(&register("open"));
    register("forced").set_mode(Mode::ForcedOpen);
    let variable = [("CB_PAYMENTS_SUCCESS_THRESHOLD", "2")];
    registry().apply(Overrides::from_vars("CB_", variable).unwrap()).unwrap();
    let page = open("").await;
    let _held = troubled();
    for tone in ["red", "amber", "green", "violet", "blue", "grey"] {
        page.find(&format!(".pill.{tone}")).await;
    }
    page.click("[data-id=payments] .row").await;
    for theme in ["light", "dark"] {
        page.emulate(320, theme).await;
        let contrast = page.evaluate(LEAST_CONTRAST).await.as_f64().unwrap();
        assert!(contrast >= 4.5, "{theme}: {contrast}");
    }
    page.reads(".settings .override", "CB_PAYMENTS_SUCCESS_THRESHOLD").await;
    assert_eq!(page.evaluate(BROKEN_WORDS).await, "");
    let overflowing = "[...document.querySelectorAll('html, .list, .detail, .settings')]
        .filter((it) => it.scrollWidth > it.clientWidth || it.clientWidth > 320).length";
    assert_eq!(page.evaluate(overflowing).await, 0);
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn page_says_in_view_what_is_amiss_with_the_service() {
    let _sandbox = sandbox();
    services(60);
    let (server, network) = behind_a_network(Admin::new()).await;
    let page = Chromium::open(&format!("{}#open=service-0040", server.url)).await;
    page.reads(".detail", "started without an admin token").await;
    page.sees("[data-action]", <[String]>::is_empty).await;

    let reload = |text| registry().reload(|| Overrides::from_toml(text));
    reload("[breakers.payments]\ncooldown = 10s").unwrap_err();
    page.reads("#warnings", "refused").await;
    page.reads("#warnings", "line 2").await;
    reload("").unwrap();

    for (trouble, words) in [(Network::Hung, "is not answering"), (Network::Down, "HTTP 502")] {
        page.sees("#warnings .notice", <[String]>::is_empty).await;
        network.send_replace(trouble);
        page.reads("#warnings", words).await;
        page.reads("#link", "Not live").await;
        assert!(page.shows("#warnings").await && !page.shows("#link").await);
        network.send_replace(Network::Fine);
    }
    page.reads("#link", "Live, read-only").await;
}
