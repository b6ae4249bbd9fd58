//! An overload, as one strip for each contender that shows what became of its calls.

use plotters::coord::Shift;
use plotters::prelude::*;

use crate::clock::Seconds;
use crate::contender::{CB, Contender, NO_BREAKER};
use crate::rivals::{PEERS, tuned};
use crate::scenario::{EVENTS, Fault, Scenario};
use crate::score::{Course, Seeds, Tally};
use crate::timeline::slices;
use crate::{Fallible, arguments};

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
/// A name, a colour, and the calls that reach its top when the layers are stacked.
type Layer = (&'static str, RGBColor, fn(Tally) -> u32);

const SERVICE: &str = "api";
const WIDTH: u32 = 860;
const HEADER: u32 = 84;
const STRIP: u32 = 84;
const AXIS: u32 = 28;
const NAMES: u32 = 200;
const FONT: &str = "sans-serif";
const SLICE: Seconds = 0.25;
/// How much is shown before the fault.
const LEAD: Seconds = 4.0;

/// From the bottom up. The colours stay apart for colour-blind readers.
const LAYERS: [Layer; 3] = [
    ("served", RGBColor(103, 169, 207), |tally| tally.served),
    ("sent, and timed out or failed", RGBColor(178, 24, 43), |tally| tally.served + tally.wasted),
    ("rejected at once", RGBColor(222, 222, 222), Tally::calls),
];

/// The first scoring run of the queue, through no breaker, the service's best peer and cb.
pub fn overload() -> Fallible<String> {
    let service = &arguments::services(SERVICE)?[0];
    let event = EVENTS.into_iter().find(|event| event.fault == Fault::Queue).expect("it is listed");
    let scenario = Scenario::new(service, event, Seeds::Scoring.of(service).start);
    let course = Course::new(service, Seeds::Scoring);
    let mut peers = Vec::new();
    for library in PEERS {
        let peer = tuned(library, service)?;
        peers.push((course.losses(&peer).iter().map(|loss| loss.total).sum::<f64>(), peer));
    }
    let (_, peer) = peers.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are peers");
    let strips = [
        ("no breaker".into(), Contender::bare(&NO_BREAKER)),
        (format!("{}, tuned", peer.library.name), peer),
        ("cb, no options".into(), Contender::bare(&CB)),
    ];

    let mut svg = String::new();
    {
        let size = (WIDTH, HEADER + 3 * STRIP + AXIS);
        let page = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        page.fill(&WHITE)?;
        let (header, rest) = page.split_vertically(HEADER);
        let (body, axis) = rest.split_vertically(3 * STRIP);
        draw_header(&header, &scenario)?;
        for (area, (name, contender)) in body.split_evenly((3, 1)).iter().zip(&strips) {
            draw_strip(area, name, contender, &scenario)?;
        }
        ChartBuilder::on(&axis)
            .margin_left(NAMES)
            .margin_right(16)
            .x_label_area_size(AXIS - 1)
            .build_cartesian_2d(-LEAD..scenario.end - scenario.span.start, 0..1)?
            .configure_mesh()
            .disable_mesh()
            .set_all_tick_mark_size(4)
            .label_style((FONT, 15))
            .x_label_formatter(&|second| format!("{second:.0} s"))
            .draw()?;
        page.present()?;
    }
    Ok(svg)
}

fn draw_header(area: &Area<'_>, scenario: &Scenario<'_>) -> Fallible {
    let title = format!(
        "An overload: for {:.0} s a dependency can serve only {:.0}% of {:.0} calls a second",
        scenario.length(),
        scenario.capacity * 100.0,
        scenario.service.rate(),
    );
    let note = format!(
        "It queues the rest, and callers leave after {:.0} ms. Simulated.",
        scenario.service.time_limit() * 1000.0
    );
    area.draw(&Text::new(title, (12, 10), (FONT, 21)))?;
    area.draw(&Text::new(note, (12, 34), (FONT, 16)))?;
    area.draw(&Text::new("Share of calls:", (12, 66), (FONT, 16)))?;
    for (x, (name, colour, _)) in [200, 300, 540].into_iter().zip(LAYERS) {
        area.draw(&Rectangle::new([(x, 65), (x + 12, 77)], colour.filled()))?;
        area.draw(&Text::new(name, (x + 18, 66), (FONT, 16)))?;
    }
    Ok(())
}

/// Stacks the layers by painting the tallest first.
fn draw_strip(area: &Area<'_>, name: &str, who: &Contender, scenario: &Scenario<'_>) -> Fallible {
    let (label, strip) = area.split_horizontally(NAMES);
    let Tally { served, wasted, .. } = Tally::of(who, scenario);
    label.draw(&Text::new(name, (12, 16), (FONT, 18)))?;
    label.draw(&Text::new(format!("{served} served"), (12, 38), (FONT, 15)))?;
    label.draw(&Text::new(format!("{wasted} wasted"), (12, 56), (FONT, 15)))?;
    let mut chart = ChartBuilder::on(&strip)
        .margin_right(16)
        .margin_top(10)
        .build_cartesian_2d(-LEAD..scenario.end - scenario.span.start, 0.0..1.0)?;
    let slices = slices(who, scenario, scenario.span.start - LEAD, SLICE);
    for (_, colour, top) in LAYERS.into_iter().rev() {
        let points = slices.iter().zip(0..).flat_map(|(slice, number)| {
            let share = f64::from(top(slice.tally)) / f64::from(slice.tally.calls().max(1));
            [number, number + 1].map(|edge| (f64::from(edge) * SLICE - LEAD, share))
        });
        chart.draw_series(AreaSeries::new(points, 0.0, colour.filled()))?;
    }
    Ok(())
}
