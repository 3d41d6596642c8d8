use subband_backend::Plane;
use subband_backend::op::{Direction, Stationary, Stencil};

/// A line between the two passes of a [`Stationary`] op, which filters down the columns first.
/// Bands that have a filter in common share the work for it.
#[derive(Debug, Clone)]
pub struct Channel<'a> {
    /// The planes that are summed into it, all of one width.
    pub down: Vec<(Plane, &'a Stencil)>,
    /// The planes that it is added to, all by one extension.
    pub across: Vec<(Plane, &'a Stencil)>,
}

pub fn channels(op: &Stationary) -> Vec<Channel<'_>> {
    let mut channels: Vec<Channel<'_>> = Vec::new();
    let split = op.direction == Direction::Split;
    for (band, [down, across]) in &op.bands {
        let (source, sink) = if split { (op.image, *band) } else { (*band, op.image) };
        let shares = |channel: &&mut Channel<'_>| match split {
            true => channel.down[0].1 == down,
            false => channel.across[0].1 == across && channel.down[0].0.cols == source.cols,
        };
        match channels.iter_mut().find(shares) {
            Some(channel) if split => channel.across.push((sink, across)),
            Some(channel) => channel.down.push((source, down)),
            None => {
                channels.push(Channel { down: vec![(source, down)], across: vec![(sink, across)] })
            }
        }
    }
    channels
}
