//! What the commands need of a cluster, and how one picture's transform is spread over it.
//!
//! Rank 0 runs a command as it would alone. The other ranks follow its orders until there are none.

use std::cell::{Cell, RefCell};
use std::path::Path;
use std::rc::Rc;

use subband::backend::op::Direction;
use subband::backend::partition::{Partition, Share, Source};
use subband::io::{self, RowReader};
use subband::{DType, Error, Layout, Result, Selector};

use crate::session::Session;

/// The ranks that run one command. All of them make each call that is not a question.
pub trait Crew {
    /// The number of ranks.
    fn size(&self) -> usize;
    /// Whether this is rank 0.
    fn leads(&self) -> bool;
    /// What opens this rank's device.
    fn selector(&self) -> Selector;
    /// The first error of any rank.
    fn agree(&self, own: Result<()>) -> Result<()>;
    /// Of all ranks' numbers.
    fn sum(&self, own: usize) -> usize;
    /// The text of rank 0.
    fn announce(&self, text: &str) -> String;
    /// Runs each job on some rank, until one fails.
    fn share(&self, count: usize, job: &mut dyn FnMut(usize) -> Result<()>) -> Result<()>;
    /// One transform. Returns the least and the greatest sample of a stored source.
    fn transform(&self, share: Result<Share<'_, '_>>) -> Result<([f64; 2], Partition)>;
}

thread_local! {
    static CREW: RefCell<Option<Rc<dyn Crew>>> = const { RefCell::new(None) };
    static MET: Cell<bool> = const { Cell::new(false) };
}

pub fn current() -> Option<Rc<dyn Crew>> {
    CREW.with_borrow(Clone::clone)
}

pub fn set(crew: Option<Rc<dyn Crew>>) {
    CREW.set(crew);
}

/// Until the ranks have met they all do the same, so only rank 0 speaks.
pub fn is_muted() -> bool {
    !MET.get() && current().is_some_and(|crew| !crew.leads())
}

/// Each rank comes here once: when its work is about to start, or with what kept it from that.
pub fn meet(own: Result<()>) -> Result<()> {
    match current() {
        Some(crew) if !MET.replace(true) => {
            // Unlike an agreement, this waits without keeping a core busy.
            crew.announce("");
            crew.agree(own)
        }
        _ => own,
    }
}

const DTYPES: [DType; 3] = [DType::F32, DType::F64, DType::I32];

/// Has the other ranks join in `share`.
pub fn lead(crew: &dyn Crew, share: Share<'_, '_>) -> Result<([f64; 2], Partition)> {
    let by_rows = matches!(share.source, Some(Source::Stored(_)));
    let layout = io::describe(&share.layout, &Default::default())?;
    crew.announce(&format!("{} {by_rows} {layout}", share.dtype));
    crew.transform(Ok(share))
}

/// Ends [`Follower::follow`].
pub fn dismiss(crew: &dyn Crew) {
    crew.announce("");
}

/// How a rank joins in a command's transforms.
pub struct Follower<'a> {
    pub direction: Direction,
    /// From rank 0's layout as a file would store it, to the layout itself.
    pub layout: &'a dyn Fn(Layout) -> Result<Layout>,
    /// The input, if this rank can read its own rows.
    pub open: &'a dyn Fn(&Path) -> Option<RowReader>,
}

impl Follower<'_> {
    /// Rank 0 reports any error.
    pub fn follow(&self, crew: &dyn Crew, session: &mut Session, input: &Path) {
        while let [dtype, by_rows, layout] =
            crew.announce("").splitn(3, ' ').collect::<Vec<_>>()[..]
        {
            let reader = (by_rows == "true").then(|| (self.open)(input)).flatten();
            let dtype = DTYPES.into_iter().find(|known| known.to_string() == dtype);
            let share =
                io::described(layout).and_then(|named| (self.layout)(named.0)).and_then(|layout| {
                    let dtype = dtype
                        .ok_or_else(|| Error::Invalid("the ranks run different releases".into()))?;
                    session.share(&layout, self.direction, dtype)
                });
            let _ = crew.transform(share.map(|share| io::between(share, reader.as_ref(), None)));
        }
    }
}
