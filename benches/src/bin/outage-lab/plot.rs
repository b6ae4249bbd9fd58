//! A scenario's timeline: one strip for each contender, showing what became of its calls.

use std::error::Error;
use std::path::Path;
use std::time::Duration;

use plotters::coord::Shift;
use plotters::prelude::*;

use crate::record::{Fate, Record};
use crate::scenario::Scenario;
use crate::traffic::{LENGTH, Traffic};

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), Box<dyn Error>>;

const WIDTH: u32 = 860;
const HEADER: u32 = 58;
const STRIP: u32 = 52;
const AXIS: u32 = 24;
const NAMES: u32 = 170;
const SLICE: Duration = Duration::from_millis(250);
const FONT: &str = "sans-serif";

/// From the bottom of a strip up. The colours stay apart for colour-blind readers.
const LAYERS: [(Fate, &str, RGBColor); 4] = [
    (Fate::Wasted, "wasted", RGBColor(178, 24, 43)),
    (Fate::Refused, "good, but refused", RGBColor(240, 160, 20)),
    (Fate::Served, "served", RGBColor(166, 206, 227)),
    (Fate::Spared, "rightly rejected", RGBColor(228, 228, 228)),
];

pub fn timeline(
    path: &Path,
    scenario: &Scenario,
    traffic: &Traffic,
    records: &[(&str, &Record)],
) -> Drawn {
    let strips = STRIP * u32::try_from(records.len())?;
    let page = SVGBackend::new(path, (WIDTH, HEADER + strips + AXIS)).into_drawing_area();
    page.fill(&WHITE)?;
    let (header, rest) = page.split_vertically(HEADER);
    let (body, axis) = rest.split_vertically(strips);
    draw_header(&header, scenario)?;
    for (area, (name, record)) in body.split_evenly((records.len(), 1)).iter().zip(records) {
        let (label, strip) = area.split_horizontally(NAMES);
        label.draw(&Text::new(*name, (12, 10), (FONT, 17)))?;
        let lost = format!("{} wasted or refused", record.lost());
        label.draw(&Text::new(lost, (12, 28), (FONT, 14)))?;
        draw_strip(&strip, traffic, record)?;
    }
    let mut ticks = ChartBuilder::on(&axis)
        .margin_left(NAMES)
        .margin_right(12)
        .x_label_area_size(AXIS - 1)
        .build_cartesian_2d(0..LENGTH.as_secs(), 0..1)?;
    let seconds = |second: &u64| format!("{second} s");
    ticks
        .configure_mesh()
        .disable_mesh()
        .set_all_tick_mark_size(4)
        .label_style((FONT, 14))
        .x_label_formatter(&seconds)
        .draw()?;
    Ok(page.present()?)
}

fn draw_header(area: &Area<'_>, scenario: &Scenario) -> Drawn {
    area.draw(&Text::new(scenario.title, (12, 10), (FONT, 21)))?;
    area.draw(&Text::new("Share of calls:", (12, 38), (FONT, 15)))?;
    for (x, (_, name, colour)) in (i32::try_from(NAMES)?..).step_by(150).zip(LAYERS) {
        area.draw(&Rectangle::new([(x, 37), (x + 12, 49)], colour.filled()))?;
        area.draw(&Text::new(name, (x + 18, 38), (FONT, 15)))?;
    }
    Ok(())
}

/// Stacks the layers by painting the tallest first.
#[expect(clippy::cast_precision_loss, reason = "a few dozen calls")]
fn draw_strip(area: &Area<'_>, traffic: &Traffic, record: &Record) -> Drawn {
    let mut chart = ChartBuilder::on(area)
        .margin_right(12)
        .margin_top(6)
        .build_cartesian_2d(0.0..LENGTH.as_secs_f64(), 0.0..1.0)?;
    let calls: Vec<_> = traffic.calls.iter().map(|call| call.at).zip(&record.fates).collect();
    let slice_of = |at: Duration| at.as_millis() / SLICE.as_millis();
    for (top, (_, _, colour)) in LAYERS.iter().enumerate().rev() {
        let is_below = |fate: &Fate| LAYERS[..=top].iter().any(|layer| layer.0 == *fate);
        let mut points = Vec::new();
        for slice in calls.chunk_by(|a, b| slice_of(a.0) == slice_of(b.0)) {
            let below = slice.iter().filter(|(_, fate)| is_below(fate)).count();
            let share = below as f64 / slice.len() as f64;
            let starts = SLICE.as_secs_f64() * slice_of(slice[0].0) as f64;
            // A level stretch needs only its ends, which keeps the file small.
            match points.last_mut() {
                Some((ends, level)) if share.total_cmp(level).is_eq() => {
                    *ends += SLICE.as_secs_f64();
                }
                _ => points.extend([(starts, share), (starts + SLICE.as_secs_f64(), share)]),
            }
        }
        chart.draw_series(AreaSeries::new(points, 0.0, colour.filled()))?;
    }
    Ok(())
}
