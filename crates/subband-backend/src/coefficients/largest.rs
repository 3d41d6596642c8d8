//! Keeping the largest coefficients.

use super::edit::{put_out, reduce};
use crate::device::host;
use crate::op::{Expr, Gather, Map, Statistic};
use crate::{Coefficients, DType, Element, Result, Span};

impl<T: Element> Coefficients<T> {
    /// Zeroes all but the `count` coefficients of largest magnitude, the lowpass included, in each
    /// picture of the batch. Of equal ones the first are kept. A GPU does it all, unless it has to choose among those.
    pub fn keep_largest(&mut self, count: usize) -> Result<()> {
        let batch = self.layout().shape().batch();
        if count >= self.layout().coefficients() / batch {
            return Ok(());
        }
        let on_gpu = self.buffers[0].on_host().is_none() && T::DTYPE != DType::I32;
        // A device that has no room for a copy leaves it to the host too.
        if on_gpu && self.keep_largest_on_device(count) == Ok(true) {
            return Ok(());
        }
        let mut groups = Vec::new();
        for buffer in &self.buffers {
            let mut samples = host::zeros::<T>(buffer.bytes() / size_of::<T>())?;
            buffer.read(Span::whole(buffer.bytes()), bytemuck::cast_slice_mut(&mut samples))?;
            groups.push(samples);
        }
        for item in 0..batch {
            let shares = groups.iter_mut().map(|group| {
                let samples = group.len() / batch;
                &mut group[item * samples..][..samples]
            });
            keep_largest(&mut shares.collect::<Vec<_>>(), count)?;
        }
        self.buffers.iter_mut().zip(&groups).try_for_each(|(buffer, samples)| {
            buffer.write(Span::whole(size_of_val(&samples[..])), bytemuck::cast_slice(samples))
        })
    }

    /// [`Self::keep_largest`], unless the last that is kept equals the first that is not. Returns whether it did.
    fn keep_largest_on_device(&mut self, count: usize) -> Result<bool> {
        const LINE: usize = 1024;
        let (mut program, bands) = self.program();
        let (mut planes, samples) = (
            Vec::from_iter(bands.iter().map(|(_, &plane)| plane)),
            self.layout().coefficients() / program.batch(),
        );
        // Zeros fill the last row, and rank below everything that matters.
        let (rows, zeros) = (samples / LINE + 1, program.temporary_plane(1, LINE - samples % LINE));
        program.push(Map::new([(zeros, 0.0.into())]))?;
        planes.push(zeros);
        let all = program.temporary(rows * LINE);
        let places = all.planes(&Vec::from_iter(planes.iter().map(|plane| plane.size())));
        program.push(Gather::copying(planes.into_iter().zip(places)))?;
        let mut ranked = |above: usize| {
            reduce(
                &mut program,
                Statistic::Ranked(rows * LINE - 1 - above),
                all.plane(0, rows, LINE),
            )
        };
        let [kept, dropped] = [ranked(count.saturating_sub(1))?, ranked(count)?];
        Self::edit(&mut program, &bands, |_, plane| {
            Ok(Expr::from(dropped).less(Expr::from(plane).abs()).choose(plane, 0.0))
        })?;
        put_out(&mut program, &[kept, dropped])?;

        let mut outputs = self.run(&program)?;
        let ends = self.numbers(&*outputs.pop().expect("it was just put out"))?;
        let clear = ends.outer_iter().all(|ends| ends[0] > ends[1] || ends[1] == 0.0);
        if clear {
            self.buffers = outputs;
        }
        Ok(clear)
    }
}

/// `count` is less than the number of samples.
fn keep_largest<T: Element>(groups: &mut [&mut [T]], count: usize) -> Result<()> {
    let magnitude = |sample: &T| f64::abs((*sample).into());
    let mut sorted = host::zeros::<T>(groups.iter().map(|group| group.len()).sum())?;
    sorted
        .iter_mut()
        .zip(groups.iter().flat_map(|group| group.iter()))
        .for_each(|(to, from)| *to = *from);
    let (kept, first_dropped, _) =
        sorted.select_nth_unstable_by(count, |a, b| magnitude(b).total_cmp(&magnitude(a)));
    let threshold = magnitude(first_dropped);
    let mut ties = kept.iter().filter(|kept| magnitude(kept) == threshold).count();
    for sample in groups.iter_mut().flat_map(|group| group.iter_mut()) {
        if magnitude(sample) == threshold && ties > 0 {
            ties -= 1;
        } else if magnitude(sample) <= threshold {
            *sample = T::default();
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn ties_go_to_the_first() {
        let (mut a, mut b) = ([1.0, -3.0, 2.0], [-2.0, 5.0, 2.0]);
        super::keep_largest::<f32>(&mut [&mut a, &mut b], 4).unwrap();
        assert_eq!((a, b), ([0.0, -3.0, 2.0], [-2.0, 5.0, 0.0]));
    }
}
