//! SVG plots. Each has a white ground of its own, so it reads in any theme.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::Result;

/// Okabe and Ito's, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
];
const FONT: (&str, i32) = ("sans-serif", 15);
const GRID: RGBColor = RGBColor(225, 225, 225);

pub(crate) type Series = (String, Vec<(f64, f64)>);

/// One chart of lines. Its vertical axis is logarithmic.
pub(crate) struct Panel<'a> {
    pub title: String,
    /// Of the horizontal axis, and of the vertical one.
    pub labels: [&'a str; 2],
    /// Whether the horizontal axis goes by powers of two.
    pub doubling: bool,
    pub series: Vec<Series>,
}

fn draw(
    size: (u32, u32),
    paint: impl FnOnce(&DrawingArea<SVGBackend<'_>, Shift>) -> Result<()>,
) -> Result<String> {
    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, size).into_drawing_area();
    area.fill(&WHITE)?;
    paint(&area)?;
    area.present()?;
    drop(area);
    Ok(svg)
}

/// From a power of ten below `numbers` to one above, as exponents.
fn decades(numbers: impl Iterator<Item = f64> + Clone) -> std::ops::Range<f64> {
    let [least, most] = [f64::min, f64::max]
        .map(|pick| numbers.clone().map(f64::log10).reduce(pick).unwrap_or_default());
    least.floor()..most.ceil().max(least.floor() + 1.0)
}

fn power(exponent: f64) -> String {
    if exponent.fract() == 0.0 {
        format!("{:.*}", (-exponent).max(0.0) as usize, 10f64.powf(exponent))
    } else {
        String::new()
    }
}

/// Panels side by side, two to a row, over one legend.
pub(crate) fn lines(panels: &[Panel<'_>]) -> Result<String> {
    let (cols, rows, mut names) =
        (panels.len().min(2), panels.len().div_ceil(2), Vec::<&str>::new());
    panels.iter().flat_map(|panel| &panel.series).for_each(|(name, _)| {
        names.extend((!names.contains(&name.as_str())).then_some(name.as_str()))
    });
    let colour = |name: &str| {
        COLOURS[names.iter().position(|known| *known == name).unwrap_or(0) % COLOURS.len()]
    };
    let (height, across) = (310 * rows as u32, 2 * cols);
    draw((480 * cols as u32, height + 10 + 22 * names.len().div_ceil(across) as u32), |area| {
        let (charts, legend) = area.split_vertically(height);
        for (n, name) in names.iter().enumerate() {
            let (x, y) = (30 + 230 * (n % across) as i32, 10 + 22 * (n / across) as i32);
            legend.draw(&PathElement::new([(x, y), (x + 22, y)], colour(name).stroke_width(4)))?;
            legend.draw(&Text::new(*name, (x + 28, y - 6), FONT))?;
        }
        for (panel, area) in panels.iter().zip(charts.split_evenly((rows, cols))) {
            let place = |x: f64| if panel.doubling { x.log2() } else { x };
            let points = || panel.series.iter().flat_map(|series| &series.1);
            let [left, right] = [f64::min, f64::max]
                .map(|pick| points().map(|point| place(point.0)).reduce(pick).unwrap_or_default());
            let (margin, heights) =
                (0.03 * (right - left).max(1.0), decades(points().map(|point| point.1)));
            let mut chart = ChartBuilder::on(&area);
            chart
                .caption(&panel.title, (FONT.0, 17))
                .margin(12)
                .x_label_area_size(42)
                .y_label_area_size(70);
            let mut chart =
                chart.build_cartesian_2d(left - margin..right + margin, heights.clone())?;
            chart
                .configure_mesh()
                .max_light_lines(0)
                .bold_line_style(GRID)
                .x_labels(if panel.doubling { (right - left) as usize + 1 } else { 7 })
                .y_labels((heights.end - heights.start) as usize + 1)
                .x_label_formatter(&|&x| {
                    format!("{:.0}", if panel.doubling { x.exp2() } else { x })
                })
                .y_label_formatter(&|&y| power(y))
                .x_desc(panel.labels[0])
                .y_desc(panel.labels[1])
                .label_style(FONT)
                .draw()?;
            for (name, points) in &panel.series {
                let (line, style) = (
                    points.iter().map(|&(x, y)| (place(x), y.log10())),
                    colour(name).filled().stroke_width(2),
                );
                chart.draw_series(
                    LineSeries::new(line, style).point_size(if points.len() > 12 { 0 } else { 3 }),
                )?;
            }
        }
        Ok(())
    })
}

/// A row of dots for each case: one of each of `kinds`, where it has that.
pub(crate) fn dots(
    title: &str,
    label: &str,
    kinds: &[&str],
    rows: &[(String, Vec<Option<f64>>)],
) -> Result<String> {
    let height = 17 * rows.len() as u32 + 110;
    draw((960, height), |area| {
        let widths = decades(rows.iter().flat_map(|row| &row.1).flatten().copied());
        let mut chart = ChartBuilder::on(area);
        chart
            .caption(title, (FONT.0, 18))
            .margin(20)
            .margin_bottom(30)
            .margin_right(32)
            .margin_left(340)
            .x_label_area_size(40);
        let mut chart = chart.build_cartesian_2d(widths.clone(), rows.len() as f64 - 0.5..-0.5)?;
        let ticks = (widths.end - widths.start) as usize + 1;
        let mut mesh = chart.configure_mesh();
        mesh.disable_y_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID)
            .x_labels(ticks)
            .x_label_formatter(&|&x| power(x))
            .x_desc(label)
            .label_style(FONT)
            .draw()?;
        let dot = |at, kind: usize| {
            Circle::new(
                at,
                4,
                if kind == 0 { BLACK.stroke_width(1) } else { COLOURS[kind - 1].filled() },
            )
        };
        for (row, (name, values)) in rows.iter().enumerate() {
            let [(left, y), right] =
                [widths.start, widths.end].map(|x| chart.backend_coord(&(x, row as f64)));
            area.draw(&PathElement::new([(left, y), right], GRID))?;
            area.draw(&Text::new(
                name.as_str(),
                (left - 8, y),
                TextStyle::from(FONT).pos(Pos::new(HPos::Right, VPos::Center)),
            ))?;
            for (kind, value) in values.iter().enumerate() {
                value.iter().try_for_each(|value| {
                    area.draw(&dot(chart.backend_coord(&(value.log10(), row as f64)), kind))
                })?;
            }
        }
        for (kind, name) in kinds.iter().enumerate() {
            let at = (40 + 180 * kind as i32, height as i32 - 14);
            area.draw(&dot(at, kind))?;
            area.draw(&Text::new(*name, (at.0 + 10, at.1 - 6), FONT))?;
        }
        Ok(())
    })
}

/// A named dot for each point, with a logarithmic horizontal axis. `labels` are as a [`Panel`]'s.
pub(crate) fn scatter(
    title: &str,
    labels: [&str; 2],
    points: &[(&str, (f64, f64))],
) -> Result<String> {
    draw((960, 480), |area| {
        let widths =
            decades(points.iter().flat_map(|point| [1.0, 3.0].map(|room| room * point.1.0)));
        let [least, most] = [f64::min, f64::max]
            .map(|pick| points.iter().map(|point| point.1.1).reduce(pick).unwrap_or_default());
        let mut chart = ChartBuilder::on(area);
        chart.caption(title, (FONT.0, 18)).margin(20).x_label_area_size(42).y_label_area_size(60);
        chart.margin_right(40);
        let mut chart = chart.build_cartesian_2d(widths.clone(), least - 0.2..most + 0.2)?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID)
            .x_labels((widths.end - widths.start) as usize + 1)
            .x_label_formatter(&|&x| power(x))
            .x_desc(labels[0])
            .y_desc(labels[1])
            .label_style(FONT)
            .draw()?;
        for &(name, (x, y)) in points {
            let at = chart.backend_coord(&(x.log10(), y));
            area.draw(&Circle::new(at, 4, COLOURS[0].filled()))?;
            area.draw(&Text::new(name, (at.0 + 8, at.1 - 6), FONT))?;
        }
        Ok(())
    })
}
