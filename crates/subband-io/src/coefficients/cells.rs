//! Coefficients as the MATLAB toolboxes nest them: the lowpass, then the scales from the coarsest.

use std::any::Any;
use std::collections::HashMap;
use std::io::{BufRead, Write};
use std::sync::Arc;

use subband_backend::{Band, Described, Layout, Rows, SamplesMut, Shape, Source};
use subband_transforms::{
    Boundary, Contourlet, DirectionalBank, DirectionalFilter, Nsct, NsctDirectional, NsctPyramid,
    NsctTree, PyramidFilter,
};

use crate::coefficients::layers::Layer;
use crate::coefficients::meta;
use crate::coefficients::parameters::Parameters;
use crate::formats::mat::{self, Matrix, Node, Value};
use crate::fs::file::Fault;
use crate::{Channels, Origin, SampleType};

/// MATLAB has the planes last, and drops a last axis of 1. The slices of all volumes share that axis.
pub(crate) fn matrix_dims(shape: Shape) -> Vec<usize> {
    [shape.rows(), shape.cols()]
        .into_iter()
        .chain(Some(shape.batch()).filter(|&planes| planes > 1))
        .collect()
}

pub(crate) fn write(
    writer: &mut impl Write,
    layout: &Layout,
    origin: &Origin,
    bands: &dyn Source,
) -> Result<(), Fault> {
    fn array(source: &dyn Source, band: Option<Band>, shape: Shape) -> Node<'_> {
        let columns = move |emit: &mut dyn FnMut(f64) -> Result<(), Fault>| {
            let (rows, cols) = (shape.rows(), shape.cols());
            let mut samples = crate::fs::file::zeros(rows * cols)?;
            for plane in 0..shape.batch() {
                source.read(&Rows::new(band, plane, 0..rows), SamplesMut::F64(&mut samples))?;
                (0..cols).try_for_each(|col| {
                    samples[col..].iter().step_by(cols).try_for_each(|&x| emit(x))
                })?;
            }
            Ok(())
        };
        Node::Doubles(matrix_dims(shape), Box::new(columns))
    }
    let node = |band| layout.band_shape(band).map(|shape| array(bands, Some(band), shape));
    let layers = Layer::of(origin);
    let mut y = Vec::from_iter(layout.sizes().lowpass.map(|_| node(Band::Lowpass)).transpose()?);
    for (scale, sizes) in layout.sizes().scales.iter().enumerate().rev() {
        let bands = (0..sizes.len()).map(|k| node(Band::Detail(scale, k)));
        let bands = bands.collect::<Result<Vec<_>, _>>()?;
        if is_nested(layout, scale) { y.push(Node::Cells(bands)) } else { y.extend(bands) }
    }

    let (parameters, json) = (Parameters::of(layout.transform())?, meta::to_json(layout, origin)?);
    let mut variables =
        vec![(variable(layout), Node::Cells(y)), ("meta", Node::Text(str::from_utf8(&json)?))];
    let filters = FILTERS.into_iter().zip(parameters.filters());
    variables.extend(filters.filter_map(|(name, filter)| Some((name, Node::Text(filter?)))));
    if let Parameters::Contourlet { depths, .. } | Parameters::Nsct { depths, .. } = &parameters {
        let numbers = |emit: &mut dyn FnMut(f64) -> Result<(), Fault>| {
            depths.iter().rev().try_for_each(|&depth| emit(depth as f64))
        };
        variables.push(("nlevs", Node::Doubles(vec![1, depths.len()], Box::new(numbers))));
    }
    for (layer, samples) in &layers {
        variables.push((layer.name(), array(&**samples, None, layer.shape(layout.shape()))));
    }
    mat::write(writer, &variables)
}

/// The cells' name. It is `y` unless a toolbox would take them, and silently invert them to a wrong image.
fn variable(layout: &Layout) -> &'static str {
    let (any, shape): (&dyn Any, _) = (layout.transform(), layout.shape());
    let of_bank = |depth: usize, filter: DirectionalFilter, boundary| {
        // So far, the two boundaries agree on a square.
        let alike = shape.rows() == shape.cols() && depth <= if filter.is_ladder() { 2 } else { 3 };
        match depth {
            0 => "y",
            _ if boundary != Boundary::Toolbox && !alike => PERIODIC,
            _ if filter == DirectionalFilter::Haar => HAAR,
            _ => "y",
        }
    };
    let deepest = |depths: &[usize]| depths.iter().copied().max().unwrap_or(0);
    if let Some(contourlet) = any.downcast_ref::<Contourlet>() {
        of_bank(deepest(contourlet.depths()), contourlet.directional(), contourlet.boundary())
    } else if let Some(bank) = any.downcast_ref::<DirectionalBank>() {
        of_bank(bank.depth(), bank.filter(), bank.boundary())
    } else if let Some(nsct) = any.downcast_ref::<Nsct>()
        && nsct.tree() != NsctTree::Toolbox
        && deepest(nsct.depths()) > 3
    {
        WEDGE
    } else {
        "y"
    }
}

const PERIODIC: &str = "y_periodic";
const HAAR: &str = "y_haar";
const WEDGE: &str = "y_wedge";
const FILTERS: [&str; 2] = ["pfilt", "dfilt"];

/// A scale of one band is a bare array, and a directional bank alone is a flat row.
fn is_nested(layout: &Layout, scale: usize) -> bool {
    layout.sizes().lowpass.is_some() && layout.sizes().scales[scale].len() > 1
}

pub(crate) struct Cells {
    /// Each with its name in MATLAB.
    bands: HashMap<Band, (String, Value)>,
    pub assumption: Option<String>,
    inferred: bool,
}

impl Cells {
    /// `filters` stand in for those that the file does not name.
    pub fn read(
        reader: impl BufRead,
        filters: [Option<&str>; 2],
    ) -> Result<(Self, Layout, Origin), Fault> {
        let mut variables = mat::read(reader)?;
        let (name, y) = take_cells(&mut variables)?;
        let text = |wanted: &str| match variables.iter().find(|(name, _)| name == wanted) {
            Some((_, Value::Text(text))) => Some(text.as_str()),
            _ => None,
        };
        let mut layers = Vec::new();
        let (layout, mut origin, assumption) = match text("meta") {
            Some(json) => {
                let (layout, origin, own) = meta::from_json(json.as_bytes())?;
                layers = own;
                (layout, origin, None)
            }
            None => infer(&name, &y, [0, 1].map(|kind| text(FILTERS[kind]).or(filters[kind])))?,
        };
        for layer in layers {
            let (name, shape) = (layer.name(), layer.shape(layout.shape()));
            let matrix = variables.iter().find_map(|variable| match variable {
                (own, Value::Matrix(matrix)) if own == name => Some(matrix),
                _ => None,
            });
            let matrix = matrix.filter(|matrix| matrix.header.dims == matrix_dims(shape));
            let matrix = matrix.ok_or_else(|| {
                format!("'meta' names an array '{name}' of {shape}, which is missing")
            })?;
            let mut samples = subband_backend::zeros::<f32>(shape)?;
            matrix
                .header
                .raw(&matrix.data, true)
                .unpack(samples.as_slice_mut().unwrap_or_default().into())?;
            // Alpha has the image's type, though the file has doubles.
            let samples = Described::new(
                Box::new(samples),
                Origin::new(origin.sample_type(), Channels::Gray),
            )?;
            origin = layer.join(origin, Arc::new(samples))?;
        }

        let (scales, mut bands) = (layout.sizes().scales.len(), HashMap::new());
        for (number, cell) in y.into_iter().enumerate() {
            let place = format!("{name}{{{}}}", number + 1);
            let scale = scales.checked_sub(number);
            let found = match (layout.sizes().lowpass.and(Some(number)), scale, cell) {
                (None, _, cell) => vec![(Band::Detail(0, number), (place, cell))],
                (Some(0), _, cell) => vec![(Band::Lowpass, (place, cell))],
                (_, Some(scale), Value::Cells(cells)) => {
                    Vec::from_iter((cells.into_iter().enumerate()).map(|(k, cell)| {
                        (Band::Detail(scale, k), (format!("{place}{{{}}}", k + 1), cell))
                    }))
                }
                (_, Some(scale), cell) => vec![(Band::Detail(scale, 0), (place, cell))],
                (_, None, _) => return Err(surplus(&place)),
            };
            bands.extend(found);
        }
        let extra = bands.iter().filter(|(band, _)| layout.sizes().get(**band).is_none());
        if let Some(place) = extra.map(|(_, (place, _))| place).min() {
            return Err(surplus(place));
        }
        Ok((Self { bands, assumption, inferred: text("meta").is_none() }, layout, origin))
    }

    /// Gives `band` to `read`, and names it in any fault.
    pub fn band<T>(
        &self,
        band: Band,
        read: impl FnOnce(&Matrix) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let (place, value) = self.bands.get(&band).ok_or(format!("band {band} is missing"))?;
        let result = match value {
            Value::Matrix(matrix) => read(matrix),
            _ => Err("it must be a full array of real numbers".into()),
        };
        let hint = if self.inferred {
            " (without 'meta', cells are a contourlet's or an NSCT's)"
        } else {
            ""
        };
        result.map_err(|fault| format!("band {band}, {place}: {fault}{hint}").into())
    }
}

fn surplus(place: &str) -> Fault {
    format!("{place} is no band of the transform that 'meta' names: save the cells without it")
        .into()
}

/// The variable `y`, or else one that subband writes in its place, or else the only one of cells.
fn take_cells(variables: &mut Vec<(String, Value)>) -> Result<(String, Vec<Value>), Fault> {
    let (cells, rest): (Vec<_>, _) =
        variables.drain(..).partition(|(_, value)| matches!(value, Value::Cells(_)));
    *variables = rest;
    let only = cells.len() == 1;
    let known = cells
        .into_iter()
        .filter(|(name, _)| only || ["y", PERIODIC, WEDGE, HAAR].contains(&name.as_str()));
    match known.min_by_key(|(name, _)| name != "y") {
        Some((name, Value::Cells(cells))) => Ok((name, cells)),
        _ => Err("it needs a cell array named y, or only one cell array".into()),
    }
}

/// What `pdfbdec` or `nsctdec` made these cells with, unless their `name` says that they are of another variant.
fn infer(
    name: &str,
    y: &[Value],
    [pyramid, directional]: [Option<&str>; 2],
) -> Result<(Layout, Origin, Option<String>), Fault> {
    let [Value::Matrix(lowpass), scales @ ..] = y else {
        return Err("the first cell must be the lowpass, a full array of real numbers".into());
    };
    let scales = Vec::from_iter(scales.iter().rev().map(|scale| match scale {
        Value::Cells(bands) => &bands[..],
        band => std::slice::from_ref(band),
    }));
    let (rows, cols, planes) = match lowpass.header.dims[..] {
        [rows, cols] => (rows, cols, None),
        [rows, cols, planes] => (rows, cols, Some(planes)),
        ref dims => return Err(format!("the lowpass has the shape {dims:?}").into()),
    };
    let shape = |factor: usize| {
        let sides = [rows, cols].map(|side| side.saturating_mul(factor));
        Shape::from_dims(&Vec::from_iter(planes.into_iter().chain(sides)))
    };
    let depth = |bands: &&[Value]| bands.len().next_power_of_two().ilog2() as usize;

    let like_lowpass = |band: &Value| matches!(band, Value::Matrix(band) if band.header.dims == lowpass.header.dims);
    let undecimated = scales.iter().all(|bands| bands.first().is_some_and(like_lowpass));
    // A contourlet's only scale of 3 or 4 bands has the lowpass's size too.
    let either = matches!(scales[..], [bands] if matches!(bands.len(), 3 | 4));
    let nsct = pyramid.map_or(undecimated && !either, |name| name.parse::<NsctPyramid>().is_ok())
        || directional
            .is_some_and(|name| name.parse::<DirectionalFilter>().is_err() && undecimated);
    let tree = if name == WEDGE { NsctTree::Wedge } else { NsctTree::Toolbox };
    let boundary = if name == PERIODIC { Boundary::Periodic } else { Boundary::Toolbox };
    let layout = if nsct {
        let mut nsct = Nsct::new(Vec::from_iter(scales.iter().map(depth))).with_tree(tree);
        nsct = pyramid.map(str::parse).transpose()?.into_iter().fold(nsct, Nsct::with_pyramid);
        let directional = directional.map(str::parse).transpose()?;
        Layout::new(directional.into_iter().fold(nsct, Nsct::with_directional), shape(1)?)
    } else {
        let depths =
            scales.iter().map(|bands| if bands.len() == 3 { 0 } else { depth(bands).max(1) });
        let plain = Contourlet::new(Vec::from_iter(depths)).with_boundary(boundary);
        let filtered =
            pyramid.map(str::parse).transpose()?.into_iter().fold(plain, Contourlet::with_pyramid);
        let directional = directional.map(str::parse).transpose()?;
        let contourlet = directional.into_iter().fold(filtered, Contourlet::with_directional);
        Layout::new(contourlet, shape(2usize.saturating_pow(scales.len() as u32))?)
    }?;

    let parameters = Parameters::of(layout.transform())?;
    let assumption = pyramid.and(directional).is_none().then(|| {
        let kind = if (layout.transform() as &dyn Any).is::<Nsct>() { "an NSCT" } else { "a contourlet" };
        let [pyramid, directional] = parameters.filters().map(Option::unwrap_or_default);
        format!("its transform is not named, so it is read as {kind} with the pyramid {pyramid} and the directional filter {directional}")
    });
    let channels =
        if planes == Some(3) { Channels::Rgb } else { Channels::of(false, planes.unwrap_or(1)) };
    Ok((layout, Origin::new(SampleType::Float64, channels), assumption))
}

/// A filter may have several spellings.
pub(crate) fn same_filter(first: &str, second: &str) -> bool {
    fn same<F: std::str::FromStr + PartialEq>(first: &str, second: &str) -> bool {
        matches!((first.parse::<F>(), second.parse()), (Ok(first), Ok(second)) if first == second)
    }
    [same::<PyramidFilter>, same::<DirectionalFilter>, same::<NsctPyramid>, same::<NsctDirectional>]
        .iter()
        .any(|same| same(first, second))
}
