//! The means over each group's calmest blocks.

use super::{PIECE, Stores};
use crate::op::{Calmest, Store, Table};

fn parity_of(frequency: usize) -> usize {
    (frequency / 8 + frequency) % 2
}

/// A [`Calmest`] with the places of its tables.
struct Places<'a> {
    step: &'a Calmest,
    blocks: usize,
    /// It is that of the table of blocks.
    pitch: usize,
}

impl Places<'_> {
    fn start(&self, table: Table) -> usize {
        table.start.of(self.blocks)
    }

    fn row<'w>(&self, work: &'w [f32], table: Table) -> &'w [f32] {
        &work[self.start(table)..][..table.cols.of(self.blocks)]
    }

    fn group_of(&self, label: f32) -> Option<usize> {
        (label >= 0.0).then(|| (label as usize).min(self.step.output.rows - 1))
    }

    /// Each block that has a group, with that and its key.
    fn members(&self, work: &[f32]) -> impl Iterator<Item = (usize, usize, u32)> {
        let pairs = self.row(work, self.step.groups).iter().zip(self.row(work, self.step.keys));
        pairs
            .enumerate()
            .filter_map(|(block, (&label, &key))| Some((block, self.group_of(label)?, key as u32)))
    }

    /// Writes the keys that rank the frequencies of one parity.
    #[inline(always)]
    fn score(&self, work: &mut [f32], parity: usize) {
        let (len, groups) = (self.step.groups.cols.of(self.blocks), self.step.output.rows);
        for first in (0..len).step_by(PIECE) {
            let (mut scores, piece) = ([0.0; PIECE], PIECE.min(len - first));
            let labels = &self.row(work, self.step.groups)[first..][..piece];
            let one = labels.iter().find_map(|&label| self.group_of(label)).unwrap_or(0);
            let same = labels.iter().all(|&label| label < 0.0 || label == one as f32);
            for frequency in (1..64).filter(|&frequency| parity_of(frequency) != parity) {
                let weight = |group: usize| self.row(work, self.step.weights.row(group))[frequency];
                let terms = scores.iter_mut().zip(&work[frequency * self.pitch + first..][..piece]);
                // One weight for the whole piece vectorises.
                if same || (0..groups).all(|group| weight(group) == weight(one)) {
                    let weight = weight(one);
                    terms.for_each(|(score, energy)| *score += weight * energy);
                } else {
                    for ((score, energy), &label) in terms.zip(labels) {
                        *score += weight(self.group_of(label).unwrap_or(0)) * energy;
                    }
                }
            }
            for (key, score) in
                work[self.start(self.step.keys) + first..][..piece].iter_mut().zip(scores)
            {
                *key = (score.abs().to_bits() >> (31 - Calmest::KEY_BITS)) as f32;
            }
        }
    }

    /// Lists what `entry` makes of the members, each group's from its place in `starts` on. Returns where those end.
    fn list(
        &self,
        work: &[f32],
        starts: Starts,
        list: &mut [u32],
        entry: impl Fn(usize, usize, u32) -> Option<u32>,
    ) -> Starts {
        let mut ends = starts;
        for (block, group, key) in self.members(work) {
            if let Some(entry) = entry(block, group, key) {
                list[ends[group]] = entry;
                ends[group] += 1;
            }
        }
        ends
    }

    /// Writes one of a group's two rows of means, at the frequencies of one parity.
    fn average(&self, work: &mut [f32], [group, cut, parity]: [usize; 3], chosen: &[u32]) {
        for frequency in (0..64).filter(|&frequency| parity_of(frequency) == parity) {
            let row = &work[if frequency == 0 {
                self.start(self.step.first)
            } else {
                frequency * self.pitch
            }..];
            // Four sums do not wait for each other.
            let (fours, rest) = chosen.as_chunks::<4>();
            let add = |sums: [f32; 4], four: &[u32; 4]| {
                std::array::from_fn(|n| sums[n] + row[four[n] as usize])
            };
            let sums = fours.iter().fold([0.0; 4], add);
            let sum: f32 =
                sums.into_iter().chain(rest.iter().map(|&block| row[block as usize])).sum();
            work[self.start(self.step.output.row(group)) + 64 * cut + frequency] =
                sum / chosen.len().max(1) as f32;
        }
    }
}

/// A place in a list for each group.
type Starts = [usize; Calmest::GROUPS + 1];

impl Stores<'_> {
    /// `pitch` is that of the table of blocks, and `list` has room for all of them.
    #[inline(always)]
    pub fn calmest(&mut self, step: &Calmest, pitch: usize, list: &mut [u32]) {
        let (places, work) =
            (Places { step, blocks: self.blocks, pitch }, &mut *self.all[Store::Work as usize]);
        let (groups, mut starts) = (0..step.output.rows, Starts::default());
        places.members(work).for_each(|(_, group, _)| starts[group + 1] += 1);
        groups.clone().for_each(|group| starts[group + 1] += starts[group]);
        for parity in 0..2 {
            places.score(work, parity);
            places.list(work, starts, list, |_, _, key| Some(key));
            let mut cuts = [[0; 2]; Calmest::GROUPS];
            for group in groups.clone().filter(|&group| starts[group] < starts[group + 1]) {
                let keys = &mut list[starts[group]..starts[group + 1]];
                for (cut, &count) in
                    cuts[group].iter_mut().zip(places.row(work, step.counts.row(group)))
                {
                    *cut = *keys.select_nth_unstable((count as usize).clamp(1, keys.len()) - 1).1;
                }
            }
            for cut in 0..2 {
                let ends = places.list(work, starts, list, |block, group, key| {
                    let [calm, next] = cuts[group];
                    [0..=calm, next.min(calm + 1)..=next][cut]
                        .contains(&key)
                        .then_some(block as u32)
                });
                for group in groups.clone() {
                    places.average(work, [group, cut, parity], &list[starts[group]..ends[group]]);
                }
            }
        }
    }
}
