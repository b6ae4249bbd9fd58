//! The prompt, and what the page says of a command.

use cb_admin::Admin;
use cb_core::testing::sandbox;
use cb_core::{Mode, State};

use super::chromium::Chromium;
use super::network::{Network, behind_a_network};
use super::{ENTER, open};
use crate::{HOSTILE, Server, TOKEN, register, share_with_no_server, trip};

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn prompt_warns_of_health_takes_a_second_token_and_does_not_answer_itself() {
    let _sandbox = sandbox();
    let db = register("db");
    let server = Server::start(Admin::new().token(TOKEN).critical("db")).await;
    let page = Chromium::open(&format!("{}#open=db", server.url)).await;
    page.click("[data-action=force_closed]").await;
    page.find("#proceed:enabled").await;
    page.type_in("#token", &format!("wrong{ENTER}")).await;
    page.reads("#progress", "token is wrong").await;
    page.type_in("#token", &format!("{TOKEN}{ENTER}")).await;
    page.reads("[data-id=db] .badge.violet", "forced closed").await;

    page.type_in("[data-action=force_open]", &ENTER.repeat(30)).await;
    page.find("dialog[open] #proceed:enabled").await;
    page.press(ENTER).await;
    page.reads("#caution", "/health will fail").await;
    page.click("dialog[open] #cancel").await;

    // The second tap lands wherever the prompt has put its button.
    let double_tap =
        "['[data-action=force_open]', '#proceed'].map((it) => document.querySelector(it).click())";
    page.evaluate(double_tap).await;
    page.find("dialog[open] #proceed:enabled").await;
    assert_eq!(db.snapshot().mode, Mode::ForcedClosed);
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn slow_or_lost_answer_is_reported_truly_and_leaves_the_next_prompt_alone() {
    let _sandbox = sandbox();
    let db = register("db");
    let (server, network) = behind_a_network(Admin::new().token(TOKEN)).await;
    let page = Chromium::open(&format!("{}#open=db", server.url)).await;

    network.send_replace(Network::HoldingCommands);
    page.click("[data-action=force_open]").await;
    page.confirm().await;
    page.reads("#progress", "can no longer be cancelled").await;
    page.reads("#cancel", "Close").await;
    page.click("#cancel").await;
    page.reads("#results", "Force open: db. Sent").await;
    page.click("[data-action=force_closed]").await;
    network.send_replace(Network::LosingAnswers);
    page.reads("#results", "Force open: db. Applied. It is now forced open").await;
    page.reads("dialog[open] #question", "Force closed: db").await;

    page.confirm().await;
    page.reads("#results", "Force closed: db. Applied. It is now forced closed").await;

    network.send_replace(Network::LosingCommands);
    page.click("[data-action=reset]").await;
    page.confirm().await;
    page.reads("#progress", "has no record of it").await;
    assert_eq!(db.snapshot().mode, Mode::ForcedClosed);
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn cut_off_breaker_says_so_and_its_command_is_not_confirmed() {
    let _sandbox = sandbox();
    let db = register("db");
    let _guard = share_with_no_server("db");
    let page = open("#open=db").await;
    page.reads(".row", "Cut offdbshared, cut offDeciding alone").await;
    page.click("[data-action=force_open]").await;
    page.reads("#effect", "every process").await;
    page.confirm().await;
    page.reads("#progress", "the change was not confirmed").await;
    page.click("#cancel").await;
    page.reads("#results", "Force open: db. Uncertain").await;
    assert_eq!(db.state(), State::Closed);
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn hostile_name_and_key_stay_text_and_can_be_steered() {
    let _sandbox = sandbox();
    let breaker = register(HOSTILE);
    let (hostile, blank) = (breaker.keyed(HOSTILE), breaker.keyed(""));
    trip(&hostile);
    let page = open("/").await;

    page.reads(".row .name", HOSTILE).await;
    page.click(".row").await;
    page.sees(".key .name", |keys| keys == [HOSTILE, ""]).await;
    page.reads("#outages li", &format!("{HOSTILE} / {HOSTILE}")).await;

    page.command(".key[data-id=''] [data-action=force_closed]").await;
    assert_eq!((blank.snapshot().mode, hostile.state()), (Mode::ForcedClosed, State::Open));

    page.click("#outages a").await;
    page.sees(".key .name", |keys| keys == [HOSTILE]).await;
    page.command(".key [data-action=reset]").await;
    page.reads(".key .pill", "Closed").await;
    assert_eq!(page.evaluate("document.querySelectorAll('img, script').length").await, 1);
}
