//! Every contender's losses on a set of services, as tables and against the targets.

use std::fmt::Write;

use crate::contender::{CB, NO_BREAKER};
use crate::scenario::EVENTS;
use crate::score::Loss;

pub struct Row {
    pub service: String,
    /// For each contender, its loss in each event.
    pub losses: Vec<[Loss; EVENTS.len()]>,
}

pub struct Results {
    pub contenders: Vec<&'static str>,
    pub rows: Vec<Row>,
}

type Measure = fn(Loss) -> f64;
const TOTAL: Measure = |loss| loss.total;
const MISSED: Measure = |loss| loss.missed;

impl Row {
    fn of(&self, contender: usize, measure: Measure) -> f64 {
        measure(self.losses[contender].into_iter().sum())
    }
}

impl Results {
    pub fn tables(&self) -> String {
        let mut tables = vec![
            ("Calls lost", self.by_service(TOTAL)),
            ("Answers missed", self.by_service(MISSED)),
            ("Calls lost, by event", self.by_event(TOTAL)),
            ("Answers missed, by event", self.by_event(MISSED)),
        ];
        if let Some(cb) = self.place(CB.name) {
            tables.push(("Calls that cb lost", self.in_detail(cb, TOTAL)));
            tables.push(("Answers that cb missed", self.in_detail(cb, MISSED)));
        }
        tables.iter().fold(String::new(), |all, (title, table)| all + "### " + title + "\n" + table)
    }

    /// The targets that cb misses, in words.
    pub fn misses(&self) -> Vec<String> {
        let [cb, none] = [CB.name, NO_BREAKER.name].map(|name| self.place(name).expect("it plays"));
        let best_rival = |loss: &dyn Fn(usize) -> f64| {
            let rivals = (0..self.contenders.len()).filter(|&rival| rival != cb);
            let best = rivals.min_by(|&a, &b| loss(a).total_cmp(&loss(b))).unwrap_or(none);
            (loss(cb), self.contenders[best], loss(best))
        };
        let mut misses = Vec::new();
        let (ours, rival, theirs) = best_rival(&|it| self.mean(|row| row.of(it, TOTAL)));
        if ours > theirs / 2.0 {
            misses.push(format!("cb loses {ours:.1}, which is over half of {rival}'s {theirs:.1}"));
        }
        for row in &self.rows {
            let (ours, rival, theirs) = best_rival(&|it| row.of(it, TOTAL));
            if ours > theirs {
                misses.push(format!(
                    "on {} cb loses {ours:.1} to {rival}'s {theirs:.1}",
                    row.service
                ));
            }
        }
        let [ours, theirs] = [cb, none].map(|it| self.mean(|row| row.of(it, MISSED)));
        if ours >= theirs {
            misses.push(format!("cb misses {ours:.1} answers, and no breaker {theirs:.1}"));
        }
        misses
    }

    fn place(&self, name: &str) -> Option<usize> {
        self.contenders.iter().position(|&contender| contender == name)
    }

    #[expect(clippy::cast_precision_loss, reason = "a few services")]
    fn mean(&self, figure: impl Fn(&Row) -> f64) -> f64 {
        self.rows.iter().map(figure).sum::<f64>() / self.rows.len() as f64
    }

    fn by_service(&self, measure: Measure) -> String {
        self.each_service(&self.contenders, |row, contender| row.of(contender, measure))
    }

    fn in_detail(&self, contender: usize, measure: Measure) -> String {
        let events = EVENTS.map(|event| event.name);
        self.each_service(&events, |row, event| measure(row.losses[contender][event]))
    }

    fn each_service(&self, head: &[&str], cell: impl Fn(&Row, usize) -> f64) -> String {
        let names = self.rows.iter().map(|row| row.service.as_str()).chain(["mean"]);
        table(head, names, |line, column| match self.rows.get(line) {
            Some(row) => cell(row, column),
            None => self.mean(|row| cell(row, column)),
        })
    }

    fn by_event(&self, measure: Measure) -> String {
        table(&self.contenders, EVENTS.iter().map(|event| event.name), |event, contender| {
            self.mean(|row| measure(row.losses[contender][event]))
        })
    }
}

fn table<'a>(
    head: &[&str],
    names: impl Iterator<Item = &'a str>,
    cell: impl Fn(usize, usize) -> f64,
) -> String {
    let line = |name: &str, cell: &dyn Fn(usize) -> String| {
        head.iter().enumerate().fold(format!("{name:<12}"), |mut line, (column, title)| {
            let _ = write!(line, " {:>1$}", cell(column), title.len().max(6));
            line
        }) + "\n"
    };
    let body =
        names.enumerate().map(|(row, name)| line(name, &|at| format!("{:.1}", cell(row, at))));
    line("", &|column| head[column].into()) + &body.collect::<String>() + "\n"
}
