//! The results as Markdown.

use crate::libraries::Contender;
use crate::results::{Figures, Results, Row};
use crate::scenario::SCENARIOS;

pub fn report(contenders: &[Contender], held_out: &Results, tuning: &Results) -> String {
    let avoidable = format!(
        "{}\n\nCounting only what the ideal breaker does not lose, the ratio of the totals is {:.2}.",
        verdicts(held_out),
        held_out.avoidable_ratio(),
    );
    let split = |cell: &Figures| format!("{:.0} + {:.0}", cell.wasted, cell.refused);
    let peak = |cell: &Figures| format!("{:.0}", cell.peak_in_flight);
    let recovery = |cell: &Figures| {
        cell.recovery.map_or("never".into(), |time| format!("{:.1}", time.as_secs_f64()))
    };
    let sections = [
        ("Calls lost", scores(held_out)),
        ("Targets", avoidable),
        ("Wasted + refused", detail(held_out, split)),
        ("Peak of calls in flight", detail(held_out, peak)),
        ("Seconds to recover", detail(held_out, recovery)),
        ("Calls lost on the tuning seeds", scores(tuning)),
        ("Configurations", configurations(contenders)),
    ];
    sections.map(|(title, body)| format!("### {title}\n\n{body}\n")).join("\n")
}

/// The score of every contender in every scenario.
fn scores(results: &Results) -> String {
    let head = SCENARIOS.iter().map(|scenario| scenario.name).chain(["total"]);
    grid(results, head, |row| {
        let lost = row.scenarios.iter().map(Figures::lost).chain([row.lost()]);
        lost.map(|lost| format!("{lost:.0}")).collect()
    })
}

/// One figure of every contender in every scenario.
fn detail(results: &Results, cell: fn(&Figures) -> String) -> String {
    let head = SCENARIOS.iter().map(|scenario| scenario.name);
    grid(results, head, |row| row.scenarios.iter().map(cell).collect())
}

fn verdicts(results: &Results) -> String {
    let rows = results.verdicts().into_iter().map(|verdict| {
        vec![
            verdict.name.into(),
            verdict.best_peer.into(),
            format!("{:.2}", verdict.ratio),
            format!("{:.2}", verdict.target),
            if verdict.is_met() { "met" } else { "**missed**" }.into(),
        ]
    });
    table(["Scenario", "Best peer", "cb / best peer", "At most", "Target"], rows)
}

fn configurations(contenders: &[Contender]) -> String {
    let rows = contenders
        .iter()
        .filter(|contender| !contender.options.0.is_empty())
        .map(|contender| vec![contender.library.name.into(), format!("`{}`", contender.options)]);
    table(["Library", "Configuration"], rows)
}

fn grid<'a>(
    results: &Results,
    head: impl Iterator<Item = &'a str>,
    cells: impl Fn(&Row) -> Vec<String>,
) -> String {
    let rows = results.0.iter().map(|row| [vec![row.name.into()], cells(row)].concat());
    table(std::iter::once("Library").chain(head), rows)
}

fn table<'a>(
    head: impl IntoIterator<Item = &'a str>,
    rows: impl Iterator<Item = Vec<String>>,
) -> String {
    let head: Vec<String> = head.into_iter().map(Into::into).collect();
    let rule = vec!["---".into(); head.len()];
    let lines = [head, rule].into_iter().chain(rows).map(|row| format!("| {} |", row.join(" | ")));
    lines.collect::<Vec<_>>().join("\n")
}
